"""64-bit arithmetic on pairs of 32-bit words. The division is from Warren, "Hacker's Delight", sections 9-4 and 9-5.

Sums, comparisons, shifts and counts also take words of 64 bits. Nothing here loops: some drivers end a kernel
after a fixed number of iterations in all.
"""

from typing import NamedTuple

from spvforge.ir.builder import Builder
from spvforge.ir.nodes import Function, Value, constant
from spvforge.ir.types import F32, F64, I32, Type

_ZERO = constant(I32, 0)


class Pair(NamedTuple):
    low: Value
    high: Value


def widen(word: Value) -> Pair:
    return Pair(word, constant(word.type, 0))


def select(b: Builder, condition: Value, x: Pair, y: Pair) -> Pair:
    return Pair(b.select(condition, x.low, y.low), b.select(condition, x.high, y.high))


def add(b: Builder, x: Pair, y: Pair) -> Pair:
    low = b("add", x.low, y.low)
    return Pair(low, b("add", b("add", x.high, y.high), b.resize(b("ult", low, x.low), low.type)))


def subtract(b: Builder, x: Pair, y: Pair) -> Pair:
    low, high = b("sub", x.low, y.low), b("sub", x.high, y.high)
    return Pair(low, b("sub", high, b.resize(b("ult", x.low, y.low), low.type)))


def is_negative(b: Builder, x: Pair) -> Value:
    return b("slt", x.high, 0)


def negate_if(b: Builder, condition: Value, x: Pair) -> Pair:
    return select(b, condition, subtract(b, widen(constant(x.low.type, 0)), x), x)


def magnitude(b: Builder, x: Pair) -> Pair:
    return negate_if(b, is_negative(b, x), x)


def product(b: Builder, x: Value, y: Value) -> Pair:
    return Pair(b("mul", x, y), b("umulhi", x, y))


def multiply(b: Builder, x: Pair, y: Pair) -> Pair:
    low, carried = product(b, x.low, y.low)
    return Pair(low, b("add", carried, b("add", b("mul", x.low, y.high), b("mul", x.high, y.low))))


def multiply_high(b: Builder, x: Pair, y: Pair, signed: bool) -> Pair:
    first = add(b, product(b, x.high, y.low), widen(b("umulhi", x.low, y.low)))
    second = add(b, product(b, x.low, y.high), widen(first.low))
    high = add(b, add(b, product(b, x.high, y.high), widen(first.high)), widen(second.high))
    if signed:
        for one, other in ((x, y), (y, x)):
            high = subtract(b, high, select(b, is_negative(b, one), other, widen(_ZERO)))
    return high


def compare(b: Builder, predicate: str, x: Pair, y: Pair) -> Value:
    if predicate in ("eq", "ne"):
        return b("and" if predicate == "eq" else "or", b(predicate, x.low, y.low), b(predicate, x.high, y.high))
    return b.select(b("eq", x.high, y.high), b(f"u{predicate[1:]}", x.low, y.low), b(predicate, x.high, y.high))


def shift(b: Builder, op: str, x: Pair, count: Value) -> Pair:
    top, zero = count.type.bits - 1, constant(count.type, 0)
    within, beyond = b("and", count, top), b("uge", count, top + 1)
    rest = b("xor", within, top)  # the bits that cross move by 1 and then by this, as a shift by the width is undefined
    if op == "shl":
        low = b("shl", x.low, within)
        near = Pair(low, b("or", b("shl", x.high, within), b("lshr", b("lshr", x.low, 1), rest)))
        return select(b, beyond, Pair(zero, low), near)
    high = b(op, x.high, within)
    near = Pair(b("or", b("lshr", x.low, within), b("shl", b("shl", x.high, 1), rest)), high)
    return select(b, beyond, Pair(high, b("ashr", x.high, top) if op == "ashr" else zero), near)


def count_bits(b: Builder, op: str, x: Pair) -> Value:
    """`ctpop` or `ctlz`, as one word."""
    if op == "ctpop":
        return b("add", b("ctpop", x.low), b("ctpop", x.high))
    return b.select(b("eq", x.high, 0), b("add", b("ctlz", x.low), x.low.type.bits), b("ctlz", x.high))


def _divide_by_word(b: Builder, x: Pair, divisor: Value) -> Value:
    """Knuth's algorithm D on 16-bit digits. The quotient must fit in a word."""
    scale = b("and", b("ctlz", divisor), 31)
    divisor, (digits, rest) = b("shl", divisor, scale), shift(b, "shl", x, scale)
    top, bottom = b("lshr", divisor, 16), b("and", divisor, 0xFFFF)
    quotient = _ZERO
    for digit in (b("lshr", digits, 16), b("and", digits, 0xFFFF)):
        guess = b("udiv", rest, top)
        for _ in range(2):
            spare = b("sub", rest, b("mul", guess, top))
            is_no_digit = b("ugt", guess, 0xFFFF)
            too_high = b("or", is_no_digit, b("ugt", b("mul", guess, bottom), b("or", b("shl", spare, 16), digit)))
            guess = b("sub", guess, b.resize(b("and", b("ule", spare, 0xFFFF), too_high), I32))
        rest = b("sub", b("or", b("shl", rest, 16), digit), b("mul", guess, divisor))
        quotient = b("or", b("shl", quotient, 16), guess)
    return quotient


def division() -> Function:
    """A function from the words of a dividend and a divisor to those of their unsigned quotient."""
    b = Builder(Function("divide64", [I32] * 4, [I32] * 2))
    params = b.function.block.params
    x, y = Pair(*params[:2]), Pair(*params[2:])

    def by_word() -> Pair:
        return Pair(_divide_by_word(b, Pair(x.low, b("urem", x.high, y.low)), y.low), b("udiv", x.high, y.low))

    def by_pair() -> Pair:
        scale = b("ctlz", y.high)
        estimate = _divide_by_word(b, shift(b, "lshr", x, constant(I32, 1)), shift(b, "shl", y, scale).high)
        below = b("sub", b("umax", b("lshr", estimate, b("sub", 31, scale)), 1), 1)
        rest = subtract(b, x, multiply(b, widen(below), y))
        return widen(b("add", below, b.resize(compare(b, "uge", rest, y), I32)))

    return b.finish(b.if_(b("eq", y.high, 0), by_word, by_pair))


def to_float(b: Builder, x: Pair, type: Type) -> Value:
    """Converts an unsigned pair to a float, rounded once."""
    if type is F64:
        return b("fadd", b("fmul", b.convert("uitofp", x.high, F64), 2.0**32), b.convert("uitofp", x.low, F64))
    scale = b("ctlz", x.high)
    low, high = shift(b, "shl", x, scale)
    rounded = b.convert("uitofp", b("or", high, b.resize(b("ne", low, 0), I32)), F32)
    power = b.convert("bitcast", b("shl", b("sub", 127 + 32, scale), 23), F32)
    return b.convert("fptrunc", b("fmul", rounded, power), type)


def from_float(b: Builder, value: Value) -> Pair:
    """Converts a float that is not negative to a pair. Each step is exact."""
    value = value if value.type is F64 else b.convert("fpext", value, F32)
    high = b.convert("fptoui", b("fmul", value, 2.0**-32), I32)
    rest = b("fsub", value, b("fmul", b.convert("uitofp", high, value.type), 2.0**32))
    return Pair(b.convert("fptoui", rest, I32), high)
