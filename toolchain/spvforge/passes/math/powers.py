"""Powers and the cube root. Vulkan's Pow is undefined for a negative base, and its error grows with the exponent."""

import math

from spvforge.ir.floats import float_value
from spvforge.ir.formulas.powers import by_squaring
from spvforge.ir.formulas.terms import Term, exact_sum
from spvforge.ir.nodes import Value, splatted
from spvforge.ir.types import F32
from spvforge.passes.math.coefficients import CBRT, LN2, LONG_LOG, TWO_THIRDS
from spvforge.passes.math.exponential import exp
from spvforge.passes.math.logarithmic import around_one
from spvforge.passes.math.representation import (
    clamp,
    decompose,
    exact_product,
    polynomial,
    power_of_two,
    precision,
    reciprocal,
    with_sign_of,
)


def _atanh_tail(s: Term) -> tuple[Term, Term]:
    """2 atanh(s) - 2s, as a sum. It is a hundredth of the logarithm, and the result's error is up to 88 or 709 times
    the logarithm's: `f32` can bear its rounding, `f64` cannot."""
    high, low = TWO_THIRDS[s.type.bits]
    z, z_lost = exact_product(s, s)
    cube, cube_lost = exact_product(z, s)
    fifth = cube * z * polynomial(LONG_LOG, z)
    if s.type is F32:
        return cube * high, fifth + cube * low
    third, third_lost = exact_product(cube, s.constant(high))
    return third, fifth + (third_lost + (cube_lost + z_lost * s) * high + cube * low)


def _long_log(x: Term) -> tuple[Term, Term]:
    """log(x) as a sum of two floats."""
    m, e = around_one(x)
    divisor, divisor_lost = exact_sum(m, 1)
    inverse = 1 / divisor
    s = (m - 1) * inverse
    back, back_lost = exact_product(s, divisor)
    s_lost = (m - 1 - back - back_lost - s * divisor_lost) * inverse
    tail, tail_lost = _atanh_tail(s)
    high, low = LN2[x.type.bits]
    first, first_lost = exact_sum(e * high, 2 * s)
    second, second_lost = exact_sum(first, tail)
    slope = 2 + 2 * (s * s) * (1 + s * s)
    return exact_sum(second, first_lost + second_lost + s_lost * slope + tail_lost + e * low)


def _with_edges(x: Term, y: Term, result: Term) -> Term:
    """C's cases (Annex F.10.4.4), around the `result` for a base that is positive and finite."""
    size = abs(x)
    extreme = size.equals(0) | size.equals(math.inf) | abs(y).equals(math.inf)
    result = extreme.select((size > 1).equals(y > 0).select(math.inf, x.constant(0)), result)
    result = size.equals(1).select(1, result)
    whole = y.op("floor").equals(y)
    odd = whole & ~(y * 0.5).op("floor").equals(y * 0.5)
    result = odd.select(with_sign_of(result, x), result)
    invalid = x.op("isnan") | y.op("isnan") | ((x < 0) & (x > -math.inf) & ~whole)
    return (y.equals(0) | x.equals(1)).select(1, invalid.select(math.nan, result))


def pow(x: Term, y: Term) -> Term:
    limit = 2.0 ** (precision(x.type) + 12)  # takes even the neighbours of 1 out of range
    high, low = _long_log(abs(x))
    bounded = clamp(y, -limit, limit)
    product, lost = exact_product(high, bounded)
    return _with_edges(x, y, exp(product, lost + low * bounded))


def approximate_pow(x: Term, y: Term) -> Term:
    return _with_edges(x, y, abs(x).op("pow", y))


def constant_power(x: Term, y: Value) -> Term | None:
    """x^y in a few instructions, if `y` is a constant at which those are as accurate as `pow`."""
    y = splatted(y) or y
    exponent = float_value(y.literal, y.type) if y.op == "const" else math.nan
    if exponent == -1:
        return reciprocal(x)
    if exponent in (0, 1, 2, 3, 4):
        return Term(x.b, by_squaring(x.b, x.value, int(exponent)))
    if exponent == 0.5:
        return x.equals(-math.inf).select(math.inf, (x < 0).select(math.nan, abs(x.op("sqrt"))))
    return None


def cbrt(x: Term) -> Term:
    size = abs(x)
    m, e = decompose(size)
    thirds = (e + 3 * 400).op("udiv", 3) - 400  # rounds down
    rest = e - 3 * thirds
    cube = m * power_of_two(rest, x)
    root = polynomial(CBRT, m)
    root = rest.equals(0).select(root, root * rest.equals(1).select(2 ** (1 / 3), x.constant(4 ** (1 / 3))))
    for _ in range(1 if x.type is F32 else 2):  # each of Newton's steps doubles the 15 bits
        root = root + (cube / (root * root) - root) * (1 / 3)
    return ((size > 0) & (size < math.inf)).select(with_sign_of(root * power_of_two(thirds, x), x), x)
