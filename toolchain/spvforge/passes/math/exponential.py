"""The exponential and the hyperbolic functions."""

import math

from spvforge.ir.floats import exponent_bias
from spvforge.ir.formulas.terms import Term, exact_sum
from spvforge.ir.types import F32, I32
from spvforge.passes.math.coefficients import EXP, EXP2, LN2
from spvforge.passes.math.representation import (
    at_most,
    clamp,
    exponent_shift,
    nearest,
    nearest_in_low_bits,
    polynomial,
    power_of_two,
    precision,
    scale,
    with_sign_of,
)

_LN2 = math.log(2)
_ONE_SIDED = 20  # from here on, exp(-x) is lost beside exp(x)


def _widest_exponent(x: Term) -> int:
    """2 to this power overflows, and its reciprocal rounds to 0."""
    return exponent_bias(x.type) + precision(x.type) + 8


def _reduce(x: Term) -> tuple[Term, Term, Term]:
    """`x` as k * log(2) + high + low, with `high` exact (Cody and Waite, 1980)."""
    k = nearest(x * (1 / _LN2))
    high, low = LN2[x.type.bits]
    return k.convert("fptosi", I32), k.times_plus(-high, x), k * -low


def _parts(x: Term) -> tuple[Term, Term]:
    """exp(x) as 2^k * (1 + rest)."""
    k, high, low = _reduce(x)
    r = high + low
    return k, r + r * r * polynomial(EXP, r)


def _near_one(r: Term, low: Term) -> Term:
    """exp(r + low). Only the last addition rounds by much, so a result that the type can hold comes out exactly."""
    head = 1 + r
    return head + ((r - (head - 1)) + (low * head + r * r * polynomial(EXP, r)))


def exp(x: Term, small: Term | None = None) -> Term:
    """exp(x + small), where `small` carries bits that `x` has no room for."""
    limit = _widest_exponent(x) * _LN2
    k, high, low = _reduce(clamp(x, -limit, limit))
    if small is not None:
        low = (abs(x) < limit).select(low + small, low)
    return scale(_near_one(*exact_sum(high, low)), k)


def exp2(x: Term) -> Term:
    x = clamp(x, -_widest_exponent(x), _widest_exponent(x))
    k = nearest(x)
    high, low = LN2[x.type.bits]
    return scale(_near_one(*exact_sum((x - k) * high, (x - k) * low)), k.convert("fptosi", I32))


def _scale_by_low_bits(x: Term, word: Term) -> Term:
    """x * 2^k, where the low bits of `word` are k plus twice the bias. Zero bits give 0 without an underflow."""
    shift = exponent_shift(F32)
    half = word >> 1 << shift
    return x * half.convert("bitcast", F32) * ((word << shift) - half).convert("bitcast", F32)


def short_exp(x: Term) -> Term:
    """`exp` for an `f32` on the CPU, in half the steps."""
    bias, (high, low) = exponent_bias(F32), LN2[32]
    x = clamp(x, -2 * bias * _LN2, (bias + 2) * _LN2)
    k, word = nearest_in_low_bits(x, 1 / _LN2, 2 * bias)
    r = k.times_plus(-low, k.times_plus(-high, x))
    return _scale_by_low_bits(polynomial(EXP, r).times_plus(r, 1).times_plus(r, 1), word)


def short_exp2(x: Term) -> Term:
    """Like `short_exp`."""
    bias = exponent_bias(F32)
    x = clamp(x, -2 * bias, bias + 2)
    k, word = nearest_in_low_bits(x, 1, 2 * bias)
    return _scale_by_low_bits(polynomial(EXP2, x - k).times_plus(x - k, 1), word)


def moderate_exp2(x: Term) -> Term:
    """Like `short_exp2`, where the result is a normal number."""
    k, word = nearest_in_low_bits(x, 1, exponent_bias(F32))
    return polynomial(EXP2, x - k).times_plus(x - k, 1) * (word << exponent_shift(F32)).convert("bitcast", F32)


def _less_one(k: Term, rest: Term) -> Term:
    power = power_of_two(k, rest)
    return power.times_plus(rest, power - 1)


def expm1(x: Term) -> Term:
    k, rest = _parts(clamp(x, -2 * _ONE_SIDED, (exponent_bias(x.type) + 1.25) * _LN2))
    half = power_of_two(k - 1, x)  # 2^k itself may overflow where the result does not
    return (abs(x) < 2.0 ** -precision(x.type)).select(x, 2 * half.times_plus(rest, half - 0.5))


def sinh(x: Term) -> Term:
    k, rest = _parts(at_most(abs(x), _widest_exponent(x) * _LN2))
    e = _less_one(k, rest)
    return with_sign_of((abs(x) < _ONE_SIDED).select(0.5 * (e + e / (e + 1)), scale(1 + rest, k - 1)), x)


def cosh(x: Term) -> Term:
    k, rest = _parts(at_most(abs(x), _widest_exponent(x) * _LN2))
    half = scale(1 + rest, k - 1)
    return (abs(x) < _ONE_SIDED).select(half + 0.25 / half, half)


def tanh(x: Term) -> Term:
    e = _less_one(*_parts(2 * at_most(abs(x), _ONE_SIDED)))
    # A division may be off by 2.5 ULP. Taken from 1, it still cannot give more than 1.
    large = e > 2
    quotient = large.select(2, e) / (e + 2)
    return with_sign_of(large.select(1 - quotient, quotient), x)


def approximate_tanh(x: Term) -> Term:
    """Vulkan's Tanh, of a clamped `x`: it may divide two exponentials that have overflowed."""
    return clamp(x, -10, 10).op("tanh")
