"""Sine, cosine and tangent. Vulkan's may be off by 2^-11 within half a turn of 0, and by anything beyond."""

import math

from spvforge.ir.floats import exponent_bias
from spvforge.ir.formulas.terms import Term
from spvforge.ir.types import F32, I32
from spvforge.passes.math.coefficients import COS, HALF_PI, SIN, TWO_OVER_PI
from spvforge.passes.math.representation import (
    exponent_shift,
    flip_sign,
    high_word,
    nearest,
    polynomial,
    precision,
    words,
)

_LEADING_ZEROS = 64  # bits before those of 2 / pi, for arguments that have a fraction


def _window(start: Term, highest: int, count: int) -> list[Term]:
    """`count` words of 2 / pi from the bit `start`, the low one first. Selects need no memory, as a table would."""
    steps = [1 << i for i in reversed(range((highest // 32).bit_length()))]
    padded = [0] * (_LEADING_ZEROS // 32) + [*TWO_OVER_PI] + [0] * (2 * steps[0])
    table = [start.constant(word) for word in padded]
    for step in steps:
        stay = (start & 32 * step).equals(0)
        table = [stay.select(table[i], table[i + step]) for i in range(count + step)]
    offset = start & 31
    return [table[i] << offset | table[i + 1] >> 1 >> (31 - offset) for i in reversed(range(count))]


def _low_product(short: list[Term], long: list[Term]) -> list[Term]:
    """The low words of the product of two numbers, as many as `long` has. Each has its low word first."""
    zero = short[0].constant(0)
    total = [zero] * len(long)
    for i, factor in enumerate(short):
        carry = zero
        for j, word in enumerate(long[: len(long) - i]):
            low, high = factor * word, factor.op("umulhi", word)
            for addend in (carry, total[i + j]):
                if addend is not zero:
                    low = low + addend
                    high = high + low.op("ult", addend).convert("zext", I32)
            total[i + j], carry = low, high
    return total


def _reduce_large(x: Term) -> tuple[Term, Term]:
    """Multiplies by just those bits of 2 / pi that matter (Payne and Hanek, 1983)."""
    type, shift = x.type, exponent_shift(x.type)
    *significand, top = words(x)
    significand.append(top & (1 << shift) - 1 | 1 << shift)
    # Earlier bits would add whole turns.
    to_start = _LEADING_ZEROS - exponent_bias(type) - precision(type) - 1
    window = _window((top >> shift) + to_start, 2 * exponent_bias(type) + to_start, 3 * len(significand))
    *fraction, top = _low_product(significand, window)
    # The top two bits count quarter turns. If the next is set, the following quarter is nearer.
    back = (top << 2).op("ashr", 31)
    digits = [*(word ^ back for word in fraction), (top ^ back) & (1 << 29) - 1]
    size = digits[0].convert("uitofp", type)
    for digit in digits[1:]:
        size = size * 2.0**-32 + digit.convert("uitofp", type)
    return (top >> 30) - back, flip_sign(size * (math.pi / 2 * 2.0**-30), back)


def _reduce(x: Term) -> tuple[Term, Term, Term]:
    """The size of `x` as whole quarter turns, and the sine and cosine of the rest."""
    r = size = abs(x)
    k = nearest(size * (2 / math.pi))
    for piece in HALF_PI[x.type.bits]:
        r = k.times_plus(-piece, r)
    large = (size > (2.0**11 if x.type is F32 else 2.0**20)) & (size < math.inf)
    quarters, r = large.branch(lambda: _reduce_large(size), (k.convert("fptosi", I32), r))
    z = r * r
    return quarters, r + r * z * polynomial(SIN, z), 1 + z * (z * polynomial(COS, z) - 0.5)


def sin(x: Term) -> Term:
    quarters, sine, cosine = _reduce(x)
    return flip_sign((quarters & 1).equals(0).select(sine, cosine), quarters << 30 ^ high_word(x))


def cos(x: Term) -> Term:
    quarters, sine, cosine = _reduce(x)
    return flip_sign((quarters & 1).equals(0).select(cosine, sine), quarters + 1 << 30)


def tan(x: Term) -> Term:
    quarters, sine, cosine = _reduce(x)
    even = (quarters & 1).equals(0)
    return flip_sign(even.select(sine, cosine) / even.select(cosine, sine), quarters << 31 ^ high_word(x))
