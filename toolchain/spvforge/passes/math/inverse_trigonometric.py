"""The inverse trigonometric functions. Vulkan's may be off by 4,096 ULP, and Atan2 is undefined at the origin."""

import math

from spvforge.ir.formulas.terms import Term
from spvforge.passes.math.coefficients import ASIN, ATAN
from spvforge.passes.math.representation import LARGE_DIVISOR, at_most, high_word, polynomial, with_sign_of


def _small_angle(x: Term) -> tuple[Term, Term]:
    """Whether the size of `x` is above 1/2; then half its arccosine, or else its arcsine."""
    size = abs(x)
    steep = size > 0.5
    z = steep.select((1 - size) * 0.5, x * x)
    s = steep.select(z.op("sqrt"), size)
    return steep, (size > 1).select(math.nan, s + s * z * polynomial(ASIN, z))


def asin(x: Term) -> Term:
    steep, angle = _small_angle(x)
    return with_sign_of(steep.select(math.pi / 2 - 2 * angle, angle), x)


def acos(x: Term) -> Term:
    steep, angle = _small_angle(x)
    return steep.select((x < 0).select(math.pi - 2 * angle, 2 * angle), math.pi / 2 - with_sign_of(angle, x))


def _first_quadrant(steep: Term, t: Term) -> Term:
    """The arctangent of 1 / t if `steep`, or else of `t`, which is at most 1."""
    z = t * t
    angle = t + t * z * polynomial(ATAN, z)
    return steep.select(math.pi / 2 - angle, angle)


def atan(x: Term) -> Term:
    size = abs(x)
    steep = size > 1
    return with_sign_of(_first_quadrant(steep, steep.select(1 / at_most(size, LARGE_DIVISOR), size)), x)


def atan2(y: Term, x: Term) -> Term:
    steep = abs(y) > abs(x)
    less, more = steep.select(abs(x), abs(y)), steep.select(abs(y), abs(x))
    # Division is bounded only for a divisor whose reciprocal is normal.
    factor = (more > 4).select(0.25, (more < 2.0**-64).select(2.0**64, x.constant(1)))
    ratio = less.equals(more).select(more.equals(0).select(0, x.constant(1)), less * factor / (more * factor))
    angle = _first_quadrant(steep, ratio)
    return with_sign_of((high_word(x) < 0).select(math.pi - angle, angle), y)
