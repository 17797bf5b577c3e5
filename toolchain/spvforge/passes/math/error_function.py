"""The error function and its complement."""

from spvforge.ir.formulas.terms import Term
from spvforge.ir.types import F32
from spvforge.passes.math.coefficients import ERF, ERF_LIMIT, ERFC, ERFC_LIMIT, LOG_ERFC
from spvforge.passes.math.exponential import exp, moderate_exp2
from spvforge.passes.math.representation import at_most, exact_product, polynomial, with_sign_of


def _near_zero(x: Term) -> Term:
    excess = polynomial(ERF, x * x)
    return (abs(x) < 2.0**-64).select(x * (1 + excess), x + x * excess)  # a tiny x * excess may be flushed


def _scaled_tail(x: Term) -> Term:
    """erfc(x) * exp(x^2), from 1/2 on."""
    return polynomial(ERFC, (x - 2) / (x + 2)) / (x + 2)


def erf(x: Term) -> Term:
    size = at_most(abs(x), 6)  # the result rounds to 1 before that
    power = -(size * size)
    # The error of Exp grows more slowly than the tail shrinks.
    tail = (power.op("exp") if x.type is F32 else exp(power)) * _scaled_tail(size)
    return with_sign_of((size < 1).select(_near_zero(size), 1 - tail), x)


def short_erf(x: Term) -> Term:
    """For an `f32` on the CPU, without a division."""
    size = at_most(abs(x), ERF_LIMIT)
    near_zero = size.times_plus(polynomial(ERF, size * size), size)
    return with_sign_of((size < 1).select(near_zero, 1 - moderate_exp2(polynomial(LOG_ERFC, size - 1))), x)


def erfc(x: Term) -> Term:
    size = at_most(abs(x), ERFC_LIMIT[x.type.bits])
    square, lost = exact_product(size, size)
    tail = exp(-square, -lost) * _scaled_tail(size)
    return (size < 0.5).select(1 - _near_zero(x), (x < 0).select(2 - tail, tail))
