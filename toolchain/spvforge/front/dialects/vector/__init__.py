"""The vector dialect. A vector is a list of scalars, its *lanes*, in row-major order."""

from spvforge.front.dialects.vector import access, elements, masks, products, reductions, shuffles, transfers
from spvforge.front.dialects.vector.lanes import counted

RULES = {
    name: counted(rule)
    for module in (access, elements, masks, products, reductions, shuffles, transfers)
    for name, rule in module.RULES.items()
}
