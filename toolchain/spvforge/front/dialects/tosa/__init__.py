"""The tosa dialect: TOSA 1.0, with its float and integer profiles.

Each op follows the pseudocode of the specification. Element types beyond its profiles are taken where the meaning is
plain, since exporters use them: torch-mlir has `i64` and `f64`.
"""

from spvforge.front.dialects.tosa import (
    control,
    convolutions,
    elementwise,
    fourier,
    layout,
    reductions,
    resize,
    scaling,
    syntax,
    variables,
)
from spvforge.front.lower.dialect import Dialect

_PARTS = (control, convolutions, elementwise, fourier, layout, reductions, resize, scaling, variables)
_UNSUPPORTED = {"custom": "TOSA leaves its meaning to the tool that wrote it"}

DIALECT = Dialect(
    {name: rule for part in _PARTS for name, rule in part.RULES.items()},
    parse_type=syntax.parse_type,
    find_roots=variables.name_variables,
    why_unsupported=_UNSUPPORTED.get,
    ignored={
        "acc_type": "Sums have at least 32 bits, and at least as many as their result.",
        "local_bound": "The tighter bound on the error always holds.",
    },
)
