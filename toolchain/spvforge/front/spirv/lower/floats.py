"""Arithmetic on floats and vectors that takes several instructions, as GLSL.std.450 and OpenCL.std define it."""

import math
from collections.abc import Sequence
from functools import partial, reduce

from spvforge.front.spirv.lower import integers
from spvforge.ir import types
from spvforge.ir.builder import Builder
from spvforge.ir.floats import FRACTION_BITS, exponent_bias
from spvforge.ir.formulas import compound
from spvforge.ir.nodes import Value, number
from spvforge.ir.types import F16, F32, I32

Vector = Sequence[Value]


def unordered(b: Builder, x: Value, y: Value) -> Value:
    return b("or", b("isnan", x), b("isnan", y))


def quantize_to_half(b: Builder, x: Value) -> Value:
    """Rounds to the precision of `f16`. What would be subnormal there becomes zero."""
    rounded = compound.convert_float(b, compound.convert_float(b, x, F16), x.type)
    return b.select(b("folt", b("fabs", rounded), 2.0**-14), compound.copy_sign(b, number(x.type, 0), x), rounded)


def exact_modulo(b: Builder, x: Value, y: Value) -> Value:
    """The remainder that has the sign of `y`."""
    rest = b("frem", x, y)
    opposed = b("and", b("fone", rest, 0), b("ne", b("folt", rest, 0), b("folt", y, 0)))
    return b.select(opposed, b("fadd", rest, y), rest)


def shader_modulo(b: Builder, x: Value, y: Value) -> Value:
    return b("fsub", x, b("fmul", y, b("floor", b("fdiv", x, y))))


def sign(b: Builder, x: Value) -> Value:
    return b.select(b("fogt", x, 0), 1, b.select(b("folt", x, 0), -1, b.select(b("isnan", x), 0, x)))


def clamp(b: Builder, x: Value, low: Value, high: Value) -> Value:
    return compound.minnum(b, compound.maxnum(b, x, low), high)


def mix(b: Builder, x: Value, y: Value, share: Value) -> Value:
    return b("fadd", b("fmul", x, b("fsub", 1, share)), b("fmul", y, share))


def step(b: Builder, edge: Value, x: Value) -> Value:
    return b.select(b("folt", x, edge), number(x.type, 0), 1)


def smooth_step(b: Builder, low: Value, high: Value, x: Value) -> Value:
    t = clamp(b, b("fdiv", b("fsub", x, low), b("fsub", high, low)), number(x.type, 0), number(x.type, 1))
    return b("fmul", b("fmul", t, t), b("fsub", 3, b("fmul", t, 2)))


def fraction_and_whole(b: Builder, x: Value) -> tuple[Value, Value]:
    """C's `modf`."""
    whole = b("ftrunc", x)
    return compound.copy_sign(b, b.select(compound.is_infinite(b, x), 0, b("fsub", x, whole)), x), whole


def significand_and_exponent(b: Builder, x: Value) -> tuple[Value, Value]:
    """C's `frexp`: a significand of at least 0.5 and below 1. Zeros, infinities and NaNs stay, with the exponent 0."""
    fraction = FRACTION_BITS[x.type]
    bias = exponent_bias(x.type)
    field_mask = 2 * bias + 1
    field_of_half = bias - 1
    subnormal = b("folt", b("fabs", x), 2.0 ** (1 - bias))
    bits = b.bits(b.select(subnormal, b("fmul", x, 2.0**fraction), x))
    field = b("and", b.resize(b("lshr", bits, fraction), I32), field_mask)
    exponent = b("sub", field, b.select(subnormal, number(I32, field_of_half + fraction), field_of_half))
    significand = b("or", b("and", bits, ~(field_mask << fraction)), field_of_half << fraction)
    ordinary = b("and", b("fone", x, 0), compound.is_finite(b, x))
    return b.select(ordinary, b.convert("bitcast", significand, x.type), x), b.select(ordinary, exponent, 0)


def scale(b: Builder, x: Value, exponent: Value) -> Value:
    """x * 2^exponent. Only the last of the two multiplications can round."""
    fraction = FRACTION_BITS[x.type]
    bias = exponent_bias(x.type)

    def limited(n: Value, low: int, high: int) -> Value:
        return b("smin", b("smax", n, low), high)

    def power(n: Value) -> Value:
        return b.convert("bitcast", b("shl", b.resize(b("add", n, bias), types.integer(x.type.bits)), fraction), x.type)

    significand, own = significand_and_exponent(b, x)
    exponent = exponent if exponent.type.bits >= 32 else b.resize(exponent, I32, signed=True)
    total = b("add", own, b.resize(limited(exponent, -4 * bias, 4 * bias), I32))
    total = limited(total, -bias - fraction - 1, bias + 2)
    first = limited(total, 2 - bias, bias)
    return b("fmul", b("fmul", significand, power(first)), power(b("sub", total, first)))


def _largest(bits: int, signed: bool) -> int:
    return (1 << (bits - 1 if signed else bits)) - 1


def pack(b: Builder, xs: Vector, signed: bool) -> Value:
    """Packs floats into one word, as normalised integers."""
    part = types.integer(32 // len(xs))
    low = number(F32, -1 if signed else 0)
    fields = []
    for x in xs:
        scaled = b("fmul", clamp(b, x, low, number(F32, 1)), _largest(part.bits, signed))
        fields.append(b.resize(b.convert("fptosi", b("roundeven", scaled), I32), part))
    return integers.join(b, fields)


def unpack(b: Builder, word: Value, count: int, signed: bool) -> list[Value]:
    """Undoes `pack`."""
    bits = 32 // count
    xs = []
    for start in range(0, 32, bits):
        field = b("ashr" if signed else "lshr", b("shl", word, 32 - bits - start), 32 - bits)
        ratio = b("fdiv", b.convert("sitofp", field, F32), _largest(bits, signed))
        xs.append(compound.maxnum(b, ratio, number(F32, -1)) if signed else ratio)
    return xs


def dot(b: Builder, xs: Vector, ys: Vector) -> Value:
    return reduce(lambda x, y: b("fadd", x, y), (b("fmul", x, y) for x, y in zip(xs, ys)))


def length(b: Builder, xs: Vector) -> Value:
    return b("fabs", xs[0]) if len(xs) == 1 else b("sqrt", dot(b, xs, xs))


def difference(b: Builder, xs: Vector, ys: Vector) -> list[Value]:
    return [b("fsub", x, y) for x, y in zip(xs, ys)]


def normalize(b: Builder, xs: Vector) -> list[Value]:
    return [b("fdiv", x, length(b, xs)) for x in xs]


def _within_range(b: Builder, xs: Vector) -> tuple[list[Value], Value]:
    """`xs` in at least 32 bits, times a power of two that keeps their squares in range; and that power's inverse."""
    xs = [compound.convert_float(b, x, F32) if x.type.bits < 32 else x for x in xs]
    type = xs[0].type
    largest = reduce(partial(compound.maxnum, b), (b("fabs", x) for x in xs))
    half = (exponent_bias(type) + 1) // 2  # the exponent at which a square overflows
    huge = b("fogt", largest, 2.0 ** (half - 4))
    tiny = b("folt", largest, 2.0 ** -(half // 2))
    down = 2.0 ** -(half + 4)
    up = 2.0 ** (half + half // 2 - 4)
    factor = b.select(huge, down, b.select(tiny, up, number(type, 1)))
    return [b("fmul", x, factor) for x in xs], b.select(huge, 1 / down, b.select(tiny, 1 / up, number(type, 1)))


def full_range_length(b: Builder, xs: Vector) -> Value:
    """OpenCL's `length`, in which the squares neither overflow nor vanish."""
    scaled, inverse = _within_range(b, xs)
    return compound.convert_float(b, b("fmul", length(b, scaled), inverse), xs[0].type)


def full_range_normalize(b: Builder, xs: Vector) -> list[Value]:
    """OpenCL's `normalize`. Zeros stay zeros, and infinite components count as 1 beside others that count as 0."""
    unbounded = reduce(partial(b, "or"), (compound.is_infinite(b, x) for x in xs))
    limits = (
        b.select(compound.is_infinite(b, x), compound.copy_sign(b, number(x.type, 1), x), b("fmul", x, 0)) for x in xs
    )
    scaled = _within_range(b, [b.select(unbounded, limit, x) for limit, x in zip(limits, xs)])[0]
    return [compound.convert_float(b, x, xs[0].type) for x in normalize_or_zero(b, scaled)]


def normalize_or_zero(b: Builder, xs: Vector) -> list[Value]:
    size = length(b, xs)
    return [b("fdiv", x, b.select(b("foeq", size, 0), 1, size)) for x in xs]


def real_power(b: Builder, x: Value, y: Value) -> Value:
    """OpenCL's `powr`, which is NaN wherever exp(y * log(x)) is."""
    no_logarithm = b("or", b("fult", x, 0), b("isnan", y))
    zero_times_infinity = b("and", b("foeq", y, 0), b("or", b("foeq", x, 0), compound.is_infinite(b, x)))
    infinity_times_zero = b("and", compound.is_infinite(b, y), b("foeq", x, 1))
    undefined = b("or", no_logarithm, b("or", zero_times_infinity, infinity_times_zero))
    return b.select(undefined, math.nan, b("pow", b("fabs", x), y))


def cross(b: Builder, xs: Vector, ys: Vector) -> list[Value]:
    """The cross product. OpenCL also has it on vectors of four, whose last component is zero."""
    parts = [b("fsub", b("fmul", xs[i], ys[j]), b("fmul", ys[i], xs[j])) for i, j in ((1, 2), (2, 0), (0, 1))]
    return [*parts, number(xs[0].type, 0)] if len(xs) == 4 else parts


def face_forward(b: Builder, normal: Vector, incident: Vector, reference: Vector) -> list[Value]:
    faces = b("folt", dot(b, reference, incident), 0)
    return [b.select(faces, n, b("fneg", n)) for n in normal]


def reflect(b: Builder, incident: Vector, normal: Vector) -> list[Value]:
    twice = b("fmul", dot(b, normal, incident), 2)
    return [b("fsub", i, b("fmul", twice, n)) for i, n in zip(incident, normal)]


def refract(b: Builder, incident: Vector, normal: Vector, ratios: Vector) -> list[Value]:
    cosine = dot(b, normal, incident)
    ratio = compound.convert_float(b, ratios[0], normal[0].type)
    k = b("fsub", 1, b("fmul", b("fmul", ratio, ratio), b("fsub", 1, b("fmul", cosine, cosine))))
    along = b("fadd", b("fmul", ratio, cosine), b("sqrt", k))
    bent = (b("fsub", b("fmul", ratio, i), b("fmul", along, n)) for i, n in zip(incident, normal))
    return [b.select(b("folt", k, 0), 0, part) for part in bent]
