"""IEEE 754's arithmetic and conversions in any rounding mode, built from integer instructions.

No target lets one instruction choose its rounding. Integers give the exact result on all of them, also on a device
that flushes subnormals or divides approximately. Where bits are shifted out, the lowest one that stays is set if any of
those was: it is *sticky*, and is all that rounding needs of them.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from spvforge.ir.builder import Builder
from spvforge.ir.floats import FRACTION_BITS, exponent_bias, infinity_bits
from spvforge.ir.formulas import small_floats, word_pairs
from spvforge.ir.formulas.terms import Term
from spvforge.ir.formulas.word_pairs import Pair
from spvforge.ir.nodes import Value, constant
from spvforge.ir.types import BOOL, F32, I32, I64, SMALL_FLOATS, Type, integer

ARITHMETIC = frozenset({"fadd", "fsub", "fmul", "fdiv", "fma"})
CONVERSIONS = frozenset({"fptrunc", "sitofp", "uitofp"})

_EXPONENT_OF_ZERO = -(1 << 14)  # below that of any product
_MOST_INSTRUCTIONS = 200  # that one op takes


class _Number(NamedTuple):
    """If it is finite, its size is `significand * 2^exponent`. The significand's top two bits are clear."""

    negative: Term
    significand: Pair
    exponent: Term
    is_infinite: Term
    is_nan: Term

    @property
    def is_zero(self) -> Term:
        return Term(self.exponent.b, self.significand.high).equals(0)


def arithmetic(b: Builder, op: str, operands: list[Value], mode: str) -> Value:
    """Builds an op of ARITHMETIC that rounds by `mode`, which is MLIR's name for it, such as "upward"."""
    b.count(_MOST_INSTRUCTIONS)
    type = operands[0].type
    if type in SMALL_FLOATS:
        wide = [b.convert("fpext", operand, F32) for operand in operands]
        return _through_f32(b, partial(arithmetic, b, op, wide), type, mode)
    x, y, *addend = (_unpack(b, operand) for operand in operands)
    if op == "fdiv":
        result = _quotient(b, x, y, FRACTION_BITS[type] + 1)
    elif op == "fmul":
        result = _product(b, x, y)
    elif op == "fma":
        result = _sum(b, _product(b, x, y), addend[0], mode)
    else:
        result = _sum(b, x, y._replace(negative=~y.negative) if op == "fsub" else y, mode)
    return _pack(b, result, type, mode)


def convert(b: Builder, op: str, x: Value, type: Type, mode: str) -> Value:
    """Builds an op of CONVERSIONS that rounds by `mode`. "fptrunc" also takes one type of 16 bits to the other."""
    b.count(_MOST_INSTRUCTIONS // 2)
    if x.type in SMALL_FLOATS or (type in SMALL_FLOATS and op == "fptrunc" and x.type.bits <= 32):
        return small_floats.rounded(b, b.convert("fpext", x, F32), type, mode)
    if type in SMALL_FLOATS:
        return _through_f32(b, partial(convert, b, op, x, F32), type, mode)
    if op == "fptrunc":
        return _pack(b, _unpack(b, x), type, mode)
    whole = Term(b, b.resize(x, I64 if max(x.type.bits, type.bits) > 32 else I32, signed=op == "sitofp"))
    negative = whole < 0 if op == "sitofp" else Term(b, constant(BOOL, 0))
    size = round_size(negative, negative.select(0 - whole, whole), whole.constant(0), type, mode)
    return with_sign(negative, size, type)


def _through_f32(b: Builder, in_f32: Callable[[str], Value], type: Type, mode: str) -> Value:
    """Rounds twice, with the result of rounding once: in one direction, or first to the neighbour that is odd."""
    if not mode.startswith("to_nearest"):
        return small_floats.rounded(b, in_f32(mode), type, mode)
    below, above = in_f32("downward"), in_f32("upward")
    return small_floats.rounded(b, b.select(b.resize(b.bits(below), BOOL), below, above), type, mode)


def round_size(negative: Term, significand: Term, exponent: Term, type: Type, mode: str) -> Term:
    """The bits of `significand * 2^exponent` as a `type`. A sticky bit must lie at least two below those that fit."""
    width, fraction, bias = significand.type.bits, FRACTION_BITS[type], exponent_bias(type)
    zeros = significand.op("ctlz") & width - 1
    field = exponent - zeros + (width - 1 + bias)
    # The leading bit goes just below the top one, or lower for a subnormal result.
    aligned = _sticky_shift(significand << zeros, (2 - field).op("smax", 1).op("smin", width - 1))
    dropped = width - 2 - fraction
    half, infinity = 1 << dropped - 1, aligned.constant(infinity_bits(type))
    if mode == "to_nearest_even":
        increment, largest = (aligned >> dropped & 1) + (half - 1), infinity
    elif mode == "to_nearest_away":
        increment, largest = aligned.constant(half), infinity
    else:
        outwards = {"downward": negative, "upward": ~negative, "toward_zero": negative & 0}[mode]
        increment, largest = outwards.select(aligned.constant(2 * half - 1), 0), outwards.select(infinity, infinity - 1)
    # The leading bit adds 1 to the field of the exponent, and a carry out of the significand adds another.
    bits = (field.op("smax", 1).op("smin", 2 * bias + 1) - 1 << fraction) + (aligned + increment >> dropped)
    return significand.equals(0).select(0, bits.op("umin", largest))


def with_sign(negative: Term, size: Term, type: Type) -> Value:
    """The float whose other bits are `size`."""
    bits = size | negative.select(size.constant(1 << type.bits - 1), 0)
    return size.b.convert("bitcast", size.b.resize(bits.value, integer(type.bits)), type)


def _sticky(word: Term, lost: Term) -> Term:
    return word | lost.op("ne", 0).convert("zext", word.type)


def _sticky_shift(word: Term, count: Term) -> Term:
    return _sticky(word >> count, word & (word.constant(1) << count) - 1)


def _unpack(b: Builder, x: Value) -> _Number:
    """Takes a float apart. The significand is all in the high word, and starts at its third bit."""
    fraction, sign, infinity = FRACTION_BITS[x.type], 1 << x.type.bits - 1, infinity_bits(x.type)
    bits = Term(b, b.resize(b.bits(x), I64 if x.type.bits > 32 else I32))
    size = bits & sign - 1
    field = (size >> fraction).op("umax", 1)
    significand = size - (field - 1 << fraction)
    shift = significand.op("ctlz") - 2
    exponent = field - shift - (exponent_bias(x.type) + fraction + bits.type.bits)
    return _Number(
        negative=bits.op("uge", sign),
        significand=Pair(constant(bits.type, 0), (significand << shift).value),
        exponent=size.equals(0).select(_EXPONENT_OF_ZERO, exponent),
        is_infinite=size.equals(infinity),
        is_nan=size > infinity,
    )


def _pack(b: Builder, x: _Number, type: Type, mode: str) -> Value:
    """Rounds a number to a float. Its significand may start anywhere."""
    significand, exponent = x.significand, x.exponent
    width, infinity = exponent.type.bits, infinity_bits(type)
    if not significand.low.is_literal(0):
        zeros = b("and", word_pairs.count_bits(b, "ctlz", significand), 2 * width - 1)
        significand, exponent = word_pairs.shift(b, "shl", significand, zeros), exponent - Term(b, zeros)
    word = _sticky(Term(b, significand.high), Term(b, significand.low))
    size = x.is_infinite.select(infinity, round_size(x.negative, word, exponent + width, type, mode))
    return with_sign(x.negative, x.is_nan.select(infinity | infinity >> 1, size), type)


def _product(b: Builder, x: _Number, y: _Number) -> _Number:
    """The exact product. Its significand starts at the third or fourth bit."""
    left = b("shl", x.significand.high, 2)
    return _Number(
        negative=x.negative ^ y.negative,
        significand=word_pairs.product(b, left, y.significand.high),
        exponent=x.exponent + y.exponent + (2 * left.type.bits - 2),
        is_infinite=x.is_infinite | y.is_infinite,
        is_nan=x.is_nan | y.is_nan | (x.is_infinite & y.is_zero) | (x.is_zero & y.is_infinite),
    )


def _sum(b: Builder, x: _Number, y: _Number, mode: str) -> _Number:
    """The sum, with a sticky bit.

    Bits are lost only from an addend so much smaller than the other that few of the leading ones cancel.
    """
    x_leads = x.exponent > y.exponent
    large = word_pairs.select(b, x_leads.value, x.significand, y.significand)
    small = word_pairs.select(b, x_leads.value, y.significand, x.significand)
    exponent = x.exponent.op("smax", y.exponent)
    distance = (exponent - x.exponent.op("smin", y.exponent)).op("smin", 2 * exponent.type.bits - 1).value
    moved = word_pairs.shift(b, "lshr", small, distance)
    lost = word_pairs.compare(b, "ne", word_pairs.shift(b, "shl", moved, distance), small)
    moved = moved._replace(low=b("or", moved.low, b.resize(lost, exponent.type)))
    opposed = x.negative ^ y.negative
    total = word_pairs.add(b, large, word_pairs.negate_if(b, opposed.value, moved))
    negative = x_leads.select(x.negative, y.negative) ^ Term(b, word_pairs.is_negative(b, total))
    sign_of_zero = x.negative | y.negative if mode == "downward" else x.negative & y.negative
    negative = Term(b, b("or", *total)).equals(0).select(sign_of_zero, negative)
    return _Number(
        negative=x.is_infinite.select(x.negative, y.is_infinite.select(y.negative, negative)),
        significand=word_pairs.magnitude(b, total),
        exponent=exponent,
        is_infinite=x.is_infinite | y.is_infinite,
        is_nan=x.is_nan | y.is_nan | (x.is_infinite & y.is_infinite & opposed),
    )


def _quotient(b: Builder, x: _Number, y: _Number, precision: int) -> _Number:
    """Long division, by digits as long as a word has room for."""
    width = x.exponent.type.bits
    rest, divisor = (Term(b, number.significand.high) >> width - 2 - precision for number in (x, y))
    divisor = divisor.op("umax", 1)
    quotient, wanted = rest.constant(0), precision + 2
    for done in range(0, wanted, width - precision):
        step = min(width - precision, wanted - done)
        digit = (rest << step).op("udiv", divisor)
        quotient, rest = (quotient << step) + digit, (rest << step) - digit * divisor
    return _Number(
        negative=x.negative ^ y.negative,
        significand=Pair(constant(rest.type, 0), y.is_infinite.select(0, _sticky(quotient << 1, rest)).value),
        exponent=x.exponent - y.exponent - (wanted + 1 + width),
        is_infinite=x.is_infinite | y.is_zero,
        is_nan=x.is_nan | y.is_nan | (x.is_infinite & y.is_infinite) | (x.is_zero & y.is_zero),
    )
