"""The linalg dialect, on tensors and on memrefs.

All but `softmax`, `pack` and `unpack` are structured ops: a payload that runs in a loop nest, and an affine map for
each operand. `regions` and `named` say what those are for each op, and `schedule` lowers them.
"""

from spvforge.front.dialects.linalg import named, regions, softmax
from spvforge.front.dialects.tensor import packing
from spvforge.front.lower.dialect import Dialect

_RULES = regions.RULES | named.RULES | softmax.RULES | packing.RULES


def _why_unsupported(name: str) -> str | None:
    if name.startswith("winograd_"):
        return "it is a step of upstream's own lowering; keep the convolution that it came from"
    return None


DIALECT = Dialect(
    {name: rule._replace(makes_a_program=True) for name, rule in _RULES.items()},
    why_unsupported=_why_unsupported,
    ignored=dict.fromkeys(("doc", "library_call"), "Meant for upstream's own lowering."),
)
