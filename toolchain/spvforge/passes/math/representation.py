"""Exact steps on an `f32` or `f64`: its sign, its exponent, and products without rounding.

Bits are reached as 32-bit words, so that no expansion needs the capability Int64.
"""

from spvforge.ir import types
from spvforge.ir.floats import FRACTION_BITS, exponent_bias, float_bits
from spvforge.ir.formulas.terms import Term
from spvforge.ir.types import F32, I32, Type
from spvforge.passes.math.coefficients import Table

LARGE_DIVISOR = 2.0**100  # Vulkan bounds a division only for a divisor whose reciprocal is normal
_SIGN = 1 << 31


def precision(type: Type) -> int:
    return FRACTION_BITS[type] + 1


def exponent_shift(type: Type) -> int:
    """Where the exponent starts in the high word."""
    return FRACTION_BITS[type] % 32


def words(x: Term) -> list[Term]:
    """The bits of a float as 32-bit words, the low one first."""
    if x.type is F32:
        return [x.convert("bitcast", I32)]
    pair = x.convert("bitcast", types.vector(I32, 2))
    return [Term(x.b, x.b.extract(pair.value, i)) for i in range(2)]


def high_word(x: Term) -> Term:
    return words(x)[-1]


def with_high_word(x: Term, word: Term) -> Term:
    if x.type is not F32:
        low = word.constant(x.value.literal) if x.value.op == "const" else words(x)[0]
        word = Term(x.b, x.b.construct(types.vector(I32, 2), [low.value, word.value]))
    return word.convert("bitcast", x.type)


def flip_sign(x: Term, word: Term) -> Term:
    """Negates `x` if the top bit of `word` is set."""
    return with_high_word(x, high_word(x) ^ (word & _SIGN))


def with_sign_of(size: Term, x: Term) -> Term:
    """`size`, whose sign bit is clear, with the sign of `x`."""
    return flip_sign(size, high_word(x))


def power_of_two(k: Term, like: Term) -> Term:
    """2^k in the type of `like`. `k` is the exponent of a normal number."""
    return with_high_word(like.constant(0), (k + exponent_bias(like.type)) << exponent_shift(like.type))


def scale(x: Term, k: Term) -> Term:
    """x * 2^k, for a `k` up to twice the range of exponents."""
    half = k.op("ashr", 1)
    return x * power_of_two(half, x) * power_of_two(k - half, x)


def decompose(x: Term, lowest: float = 1) -> tuple[Term, Term]:
    """A positive, finite `x` as m * 2^e, where m is from `lowest` up to twice that."""
    type, shift = x.type, exponent_shift(x.type)
    one, start = (float_bits(value, type) >> type.bits - 32 for value in (1, lowest))
    # Arithmetic on a subnormal may see a zero, so this reads its bits as those of a number above 1.
    subnormal = high_word(x) < 1 << shift
    x = subnormal.select(with_high_word(x, high_word(x) | one) - 1, x)
    e = (high_word(x) - start).op("ashr", shift)
    return with_high_word(x, high_word(x) - (e << shift)), subnormal.select(e + (1 - exponent_bias(type)), e)


def nearest(x: Term) -> Term:
    """The nearest whole number, for an `x` small enough to have a fraction. A tie may go either way."""
    return (x + 0.5).op("floor")


def nearest_in_low_bits(x: Term, factor: float, offset: int) -> tuple[Term, Term]:
    """The whole number nearest to `x * factor`, and a word whose low bits are that number plus `offset`.

    For an `f32` on the CPU: a driver may simplify the sum and difference away.
    """
    no_fraction = 1.5 * 2.0 ** FRACTION_BITS[F32] + offset
    rounded = x + no_fraction if factor == 1 else x.times_plus(factor, no_fraction)
    return rounded - no_fraction, high_word(rounded)


def at_most(x: Term, limit: float) -> Term:
    """The lesser of `x` and `limit`. A NaN stays."""
    return (x > limit).select(limit, x)


def reciprocal(x: Term) -> Term:
    """1 / x, also past LARGE_DIVISOR."""
    factor = (abs(x) > LARGE_DIVISOR).select(0.25, x.constant(1))
    return factor / (x * factor)


def clamp(x: Term, low: float, high: float) -> Term:
    return (x < low).select(low, at_most(x, high))


def split(x: Term) -> tuple[Term, Term]:
    """Two halves whose products are exact (Veltkamp, in Dekker, 1971). `x` is far from overflow."""
    spread = x * ((1 << (precision(x.type) + 1) // 2) + 1)
    high = spread - (spread - x)
    return high, x - high


def exact_product(x: Term, y: Term) -> tuple[Term, Term]:
    """The rounded product, and what it lost (Dekker, 1971). Vulkan does not promise that Fma would tell."""
    (x_high, x_low), (y_high, y_low), product = split(x), split(y), x * y
    return product, x_high * y_high - product + x_high * y_low + x_low * y_high + x_low * y_low


def polynomial(table: Table, x: Term) -> Term:
    """The table's polynomial for the type of `x`, by Horner's rule."""
    *rest, leading = table[x.type.bits]
    total = x.constant(leading)
    for coefficient in reversed(rest):
        total = total.times_plus(x, coefficient)
    return total
