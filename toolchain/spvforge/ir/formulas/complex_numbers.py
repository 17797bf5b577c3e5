"""Arithmetic and elementary functions on complex numbers, as formulas in their parts."""

from functools import reduce
from math import inf, pi
from operator import or_
from typing import NamedTuple

from spvforge.ir.floats import exponent_bias
from spvforge.ir.formulas.terms import Term


class Complex(NamedTuple):
    re: Term
    im: Term


def _select(condition: Term, z: Complex, w: Complex) -> Complex:
    return Complex(condition.select(z.re, w.re), condition.select(z.im, w.im))


def _is_zero(z: Complex) -> Term:
    return z.re.equals(0) & z.im.equals(0)


def _is_infinite(z: Complex) -> Term:
    return abs(z.re).equals(inf) | abs(z.im).equals(inf)


def _is_finite(z: Complex) -> Term:
    return (abs(z.re) < inf) & (abs(z.im) < inf)


def _real(like: Term, value: float) -> Complex:
    return Complex(like.constant(value), like.constant(0))


def add(z: Complex, w: Complex) -> Complex:
    return Complex(z.re + w.re, z.im + w.im)


def subtract(z: Complex, w: Complex) -> Complex:
    return Complex(z.re - w.re, z.im - w.im)


def negate(z: Complex) -> Complex:
    return Complex(-z.re, -z.im)


def conjugate(z: Complex) -> Complex:
    return Complex(z.re, -z.im)


def equal(z: Complex, w: Complex) -> Term:
    return z.re.equals(w.re) & z.im.equals(w.im)


def multiply(z: Complex, w: Complex) -> Complex:
    return Complex(z.re * w.re - z.im * w.im, z.im * w.re + z.re * w.im)


def _with_room(*numbers: Complex) -> list[Complex]:
    """All of them halved, if the sum of the parts of any could overflow."""
    parts = [part for z in numbers for part in z]
    is_huge = reduce(or_, (abs(part) > 2.0 ** (exponent_bias(part.type) - 1) for part in parts))
    factor = is_huge.select(0.5, parts[0].constant(1))
    return [Complex(z.re * factor, z.im * factor) for z in numbers]


def divide(z: Complex, w: Complex) -> Complex:
    """Smith's method (1962), which squares nothing, with the zeros and infinities of C's Annex G.5.1."""
    steep = abs(w.re) < abs(w.im)
    top, bottom = (_select(steep, Complex(v.im, -v.re), v) for v in _with_room(z, w))
    ratio = bottom.im / bottom.re
    divisor = bottom.re + bottom.im * ratio
    quotient = Complex((top.re + top.im * ratio) / divisor, (top.im - top.re * ratio) / divisor)

    def direction(v: Complex) -> Complex:
        return Complex(*(abs(part).equals(inf).select(1, part.constant(0)).copy_sign(part) for part in v))

    def limit() -> Complex:
        huge = w.re.constant(inf).copy_sign(w.re)
        outwards, inwards = multiply(direction(z), conjugate(w)), multiply(z, conjugate(direction(w)))
        result = _select(_is_finite(z) & _is_infinite(w), Complex(inwards.re * 0, inwards.im * 0), quotient)
        result = _select(_is_infinite(z) & _is_finite(w), Complex(outwards.re * inf, outwards.im * inf), result)
        return _select(_is_zero(w), Complex(huge * z.re, huge * z.im), result)

    return Complex(*(quotient.re.op("isnan") & quotient.im.op("isnan")).branch(limit, quotient))


def _longer_side(z: Complex) -> tuple[Term, Term]:
    """The size of the larger part, and the square of the other's ratio to it."""
    steep = abs(z.re) < abs(z.im)
    less, more = steep.select(abs(z.re), abs(z.im)), steep.select(abs(z.im), abs(z.re))
    ratio = (_is_zero(z) | _is_infinite(z)).select(0, less / more)
    return _is_infinite(z).select(inf, more), ratio * ratio


def magnitude(z: Complex) -> Term:
    side, square = _longer_side(z)
    return side * (1 + square).op("sqrt")


def angle(z: Complex) -> Term:
    return z.im.op("atan2", z.re)


def sign(z: Complex) -> Complex:
    (w,) = _with_room(z)
    return _select(_is_zero(z), z, Complex(w.re / magnitude(w), w.im / magnitude(w)))


def sqrt(z: Complex) -> Complex:
    half = Complex(z.re * 0.5, z.im * 0.5)
    larger = (abs(half.re) + magnitude(half)).op("sqrt")
    smaller = larger.equals(0).select(0, abs(z.im).equals(inf).select(inf, abs(half.im) / larger))
    left = z.re < 0
    return Complex(left.select(smaller, larger), left.select(larger, smaller).copy_sign(z.im))


def rsqrt(z: Complex) -> Complex:
    return divide(_real(z.re, 1), sqrt(z))


def exp(z: Complex) -> Complex:
    size, root = z.re.op("exp"), (z.re * 0.5).op("exp")
    re, im = (size.equals(inf).select(root * part * root, size * part) for part in (z.im.op("cos"), z.im.op("sin")))
    vanishes = z.re.equals(-inf) & ~(abs(z.im) < inf)
    return _select(vanishes, _real(re, 0), Complex(re, z.im.equals(0).select(z.im, im)))


def expm1(z: Complex) -> Complex:
    whole, half_sine = exp(z), (z.im * 0.5).op("sin")
    near_zero = z.re.op("expm1") * z.im.op("cos") - 2 * half_sine * half_sine
    return Complex((abs(z.re) < 1).select(near_zero, whole.re - 1), whole.im)


def log(z: Complex) -> Complex:
    side, square = _longer_side(z)
    return Complex(side.op("log") + 0.5 * square.op("log1p"), angle(z))


def log1p(z: Complex) -> Complex:
    whole = log(Complex(1 + z.re, z.im))
    near_zero = 0.5 * (z.re * (2 + z.re) + z.im * z.im).op("log1p")
    return Complex((abs(z.re) + abs(z.im) < 0.5).select(near_zero, whole.re), whole.im)


def power(z: Complex, w: Complex) -> Complex:
    result = _select(_is_zero(z) & (w.re > 0), _real(z.re, 0), exp(multiply(w, log(z))))
    return _select(_is_zero(w), _real(z.re, 1), result)


def _times(factor: Term, growing: Term) -> Term:
    """A zero stays, even if the other factor has overflowed."""
    return factor * factor.equals(0).select(factor.constant(1).copy_sign(growing), growing)


def sin(z: Complex) -> Complex:
    return Complex(_times(z.re.op("sin"), z.im.op("cosh")), z.re.op("cos") * z.im.op("sinh"))


def cos(z: Complex) -> Complex:
    return Complex(z.re.op("cos") * z.im.op("cosh"), -_times(z.re.op("sin"), z.im.op("sinh")))


def tanh(z: Complex) -> Complex:
    """Kahan's formula, from "Branch Cuts for Complex Elementary Functions" (1987)."""
    tangent, sinh = z.im.op("tan"), z.re.op("sinh")
    secant_squared = 1 + tangent * tangent
    divisor = 1 + secant_squared * sinh * sinh
    near = Complex(secant_squared * z.re.op("cosh") * sinh / divisor, tangent / divisor)
    far = Complex(z.re.constant(1).copy_sign(z.re), 4 * tangent / secant_squared * (-2 * abs(z.re)).op("exp"))
    return _select(abs(z.re) > 20, far, near)


def tan(z: Complex) -> Complex:
    return _over_i(tanh(_times_i(z)))


def atan2(y: Complex, x: Complex) -> Complex:
    """-i log((x + iy) / sqrt(x^2 + y^2))"""
    return _over_i(log(divide(add(x, _times_i(y)), sqrt(add(multiply(x, x), multiply(y, y))))))


def _times_i(z: Complex) -> Complex:
    return Complex(-z.im, z.re)


def _over_i(z: Complex) -> Complex:
    return Complex(z.im, -z.re)


def sinh(z: Complex) -> Complex:
    return _over_i(sin(_times_i(z)))


def cosh(z: Complex) -> Complex:
    return cos(_times_i(z))


# The inverse functions are Kahan's, whose roots put each branch cut where C has it.


def asin(z: Complex) -> Complex:
    less, more = sqrt(Complex(1 - z.re, -z.im)), sqrt(Complex(1 + z.re, z.im))
    return Complex(z.re.op("atan2", multiply(less, more).re), multiply(conjugate(less), more).im.op("asinh"))


def acos(z: Complex) -> Complex:
    less, more = sqrt(Complex(1 - z.re, -z.im)), sqrt(Complex(1 + z.re, z.im))
    return Complex(2 * less.re.op("atan2", more.re), multiply(conjugate(more), less).im.op("asinh"))


def acosh(z: Complex) -> Complex:
    less, more = sqrt(Complex(z.re - 1, z.im)), sqrt(Complex(z.re + 1, z.im))
    return Complex(multiply(conjugate(less), more).re.op("asinh"), 2 * less.im.op("atan2", more.re))


def asinh(z: Complex) -> Complex:
    return _over_i(asin(_times_i(z)))


def atanh(z: Complex) -> Complex:
    x, y = abs(z.re), z.im
    re = 0.25 * (4 * x / ((1 - x) * (1 - x) + y * y)).op("log1p")
    near = Complex(re.copy_sign(z.re), 0.5 * (2 * y).op("atan2", (1 - x) * (1 + x) - y * y))
    far = Complex(divide(_real(x, 1), z).re, y.constant(pi / 2).copy_sign(y))
    return _select(x + abs(y) > 2.0 ** (exponent_bias(x.type) // 2 - 2), far, near)


def atan(z: Complex) -> Complex:
    return _over_i(atanh(_times_i(z)))
