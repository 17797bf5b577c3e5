"""The table of the formulas that compute a float op from plain arithmetic, on any target."""

from collections.abc import Callable

from spvforge.ir.builder import Builder
from spvforge.ir.formulas.terms import Term
from spvforge.ir.nodes import Function
from spvforge.ir.types import Type
from spvforge.passes.math import (
    error_function,
    exponential,
    inverse_trigonometric,
    logarithmic,
    powers,
    rounding,
    trigonometric,
)

Formula = Callable[..., Term]

FORMULAS: dict[str, Formula] = {
    "exp": exponential.exp,
    "exp2": exponential.exp2,
    "expm1": exponential.expm1,
    "sinh": exponential.sinh,
    "cosh": exponential.cosh,
    "tanh": exponential.tanh,
    "log": logarithmic.log,
    "log2": logarithmic.log2,
    "log10": logarithmic.log10,
    "log1p": logarithmic.log1p,
    "asinh": logarithmic.asinh,
    "acosh": logarithmic.acosh,
    "atanh": logarithmic.atanh,
    "pow": powers.pow,
    "cbrt": powers.cbrt,
    "sin": trigonometric.sin,
    "cos": trigonometric.cos,
    "tan": trigonometric.tan,
    "asin": inverse_trigonometric.asin,
    "acos": inverse_trigonometric.acos,
    "atan": inverse_trigonometric.atan,
    "atan2": inverse_trigonometric.atan2,
    "erf": error_function.erf,
    "erfc": error_function.erfc,
    "round": rounding.round,
    "roundeven": rounding.roundeven,
    "ftrunc": rounding.ftrunc,
    "frem": rounding.frem,
}


def as_function(formula: Formula, type: Type, operands: int, at: int = -1) -> Function:
    b = Builder(Function(f"{formula.__name__}_{type}", [type] * operands, [type], at=at))
    return b.finish([formula(*(Term(b, param) for param in b.function.block.params)).value])
