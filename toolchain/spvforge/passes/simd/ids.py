"""The builtins that tell an invocation where it is in the grid."""

from spvforge.ir.attributes import Builtin
from spvforge.ir.nodes import Value

GROUP, LOCAL, GLOBAL = "WorkgroupId", "LocalInvocationId", "GlobalInvocationId"


def builtin_of(value: Value) -> tuple[str, int]:
    """The name and dimension of the builtin that `value` is, or an empty name.

    It looks through `zext` and `trunc`, since ids and sizes fit in 32 bits without a sign.
    """
    while value.op in ("zext", "trunc") and value.type.bits >= 32:
        value = value.args[0]
    return (value.attr.name, value.attr.dimension or 0) if isinstance(value.attr, Builtin) else ("", 0)
