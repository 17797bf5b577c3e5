"""The vector dialect. A vector is a list of scalars, its *lanes*, in row-major order; or see `loops`."""

from spvforge.front.dialects.vector import access, elements, masks, printing, products, reductions, shuffles, transfers
from spvforge.front.dialects.vector.lanes import counted
from spvforge.front.lower.dialect import Dialect

_RULES = (
    access.RULES | elements.RULES | masks.RULES | products.RULES | reductions.RULES | shuffles.RULES | transfers.RULES
)

DIALECT = Dialect({name: counted(rule) for name, rule in _RULES.items()} | printing.RULES)
