"""The extended instruction sets GLSL.std.450 (`GL.`) and OpenCL.std (`CL.`), on scalars and vectors."""

import math
from collections.abc import Callable
from functools import partial

from spvforge.diagnostics import SourceError
from spvforge.front.spirv.lower import floats, integers
from spvforge.front.spirv.lower.meanings import (
    ONE_FLOAT,
    ONE_INT,
    THREE_FLOATS,
    THREE_INTS,
    TWO_FLOATS,
    TWO_INTS,
    Meaning,
    Scalars,
    each,
    whole,
)
from spvforge.ir import types as ir
from spvforge.ir.builder import Builder
from spvforge.ir.formulas import compound
from spvforge.ir.nodes import Value, number

_COMMON = "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh exp log exp2 log2 sqrt floor ceil".split()


def _clamp(sign: str) -> Meaning:
    return each(THREE_INTS, lambda b, x, low, high: b(f"{sign}min", b(f"{sign}max", x, low), high))


def _times(factor: float) -> Meaning:
    return each(ONE_FLOAT, lambda b, x: b("fmul", x, factor))


def _cross(b: Builder, xs: Scalars, ys: Scalars) -> Scalars:
    if len(xs) not in (3, 4):
        raise SourceError("a cross product needs vectors of three")
    return floats.cross(b, xs, ys)


def _normalised(name: str, count: int, signed: bool) -> dict[str, Meaning]:
    return {
        f"Pack{name}": whole(f"f: {count}xf32 > i32", lambda b, xs: [floats.pack(b, xs, signed)]),
        f"Unpack{name}": whole(f"i: i32 > {count}xf32", lambda b, xs: floats.unpack(b, xs[0], count, signed)),
    }


def _pack_halves(b: Builder, xs: Scalars) -> Scalars:
    return [integers.join(b, [b.bits(floats.convert(b, x, ir.F16)) for x in xs])]


def _unpack_halves(b: Builder, xs: Scalars) -> Scalars:
    return [floats.convert(b, b.convert("bitcast", half, ir.F16), ir.F32) for half in integers.split(b, xs[0], ir.I16)]


_GLSL = {
    **{name.title(): each(ONE_FLOAT, name) for name in _COMMON},
    "Round": each(ONE_FLOAT, "roundeven"),  # the direction of a tie is the implementation's choice
    "RoundEven": each(ONE_FLOAT, "roundeven"),
    "Trunc": each(ONE_FLOAT, "ftrunc"),
    "FAbs": each(ONE_FLOAT, "fabs"),
    "InverseSqrt": each(ONE_FLOAT, "rsqrt"),
    "Atan2": each(TWO_FLOATS, "atan2"),
    "Pow": each(TWO_FLOATS, "pow"),
    "Fma": each(THREE_FLOATS, "fma"),
    "FSign": each(ONE_FLOAT, floats.sign),
    "Fract": each(ONE_FLOAT, lambda b, x: b("fsub", x, b("floor", x))),
    "Radians": _times(math.pi / 180),
    "Degrees": _times(180 / math.pi),
    **dict.fromkeys(("FMin", "NMin"), each(TWO_FLOATS, compound.minnum)),
    **dict.fromkeys(("FMax", "NMax"), each(TWO_FLOATS, compound.maxnum)),
    **dict.fromkeys(("FClamp", "NClamp"), each(THREE_FLOATS, floats.clamp)),
    "FMix": each(THREE_FLOATS, floats.mix),
    "Step": each(TWO_FLOATS, floats.step),
    "SmoothStep": each(THREE_FLOATS, floats.smooth_step),
    "ModfStruct": each("f: T > T,T", floats.fraction_and_whole),
    "FrexpStruct": each("f: T > T,I", floats.significand_and_exponent),
    "Ldexp": each("f: T I > T", floats.scale),
    "SAbs": each(ONE_INT, compound.absolute),
    "SSign": each(ONE_INT, lambda b, x: b("smin", b("smax", x, -1), 1)),
    **{name: each(TWO_INTS, name.lower()) for name in ("SMin", "SMax", "UMin", "UMax")},
    "SClamp": _clamp("s"),
    "UClamp": _clamp("u"),
    "FindILsb": each("i: T > I", integers.lowest_bit),
    "FindUMsb": each("i: T > I", integers.highest_bit),
    "FindSMsb": each("i: T > I", lambda b, x: integers.highest_bit(b, b("xor", x, b("ashr", x, x.type.bits - 1)))),
    **_normalised("Snorm4x8", 4, True),
    **_normalised("Unorm4x8", 4, False),
    **_normalised("Snorm2x16", 2, True),
    **_normalised("Unorm2x16", 2, False),
    "PackHalf2x16": whole("f: 2xf32 > i32", _pack_halves),
    "UnpackHalf2x16": whole("i: i32 > 2xf32", _unpack_halves),
    "PackDouble2x32": whole("i: 2xi32 > f64", lambda b, xs: [b.convert("bitcast", integers.join(b, xs), ir.F64)]),
    "UnpackDouble2x32": whole("f: f64 > 2xi32", lambda b, xs: integers.split(b, b.bits(xs[0]), ir.I32)),
    "Length": whole("f: T > s", lambda b, xs: [floats.length(b, xs)]),
    "Distance": whole("f: T T > s", lambda b, xs, ys: [floats.length(b, floats.difference(b, xs, ys))]),
    "Cross": whole(TWO_FLOATS, _cross),
    "Normalize": whole(ONE_FLOAT, floats.normalize),
    "FaceForward": whole(THREE_FLOATS, floats.face_forward),
    "Reflect": whole(TWO_FLOATS, floats.reflect),
    "Refract": whole("f: T T f > T", floats.refract),
}


def _halving(shift: str, rounds_up: bool) -> Meaning:
    def build(b: Builder, x: Value, y: Value) -> Value:
        half = b(shift, b("xor", x, y), 1)
        return b("sub", b("or", x, y), half) if rounds_up else b("add", b("and", x, y), half)

    return each(TWO_INTS, build)


def _then_add(multiply: str, add: str = "add") -> Callable[..., Value]:
    return lambda b, x, y, z: b(add, b(multiply, x, y), z)


def _saturating(op: str) -> Meaning:
    return each(TWO_INTS, lambda b, x, y: integers.saturate(b, op, x, y))


def _for_sign(sign: str) -> dict[str, Meaning]:
    rows = {
        "min": each(TWO_INTS, f"{sign}min"),
        "max": each(TWO_INTS, f"{sign}max"),
        "clamp": _clamp(sign),
        "abs_diff": each(TWO_INTS, lambda b, x, y: b("sub", b(f"{sign}max", x, y), b(f"{sign}min", x, y))),
        "mul_hi": each(TWO_INTS, f"{sign}mulhi"),
        "mad_hi": each(THREE_INTS, _then_add(f"{sign}mulhi")),
        "mul24": each(TWO_INTS, "mul"),
        "mad24": each(THREE_INTS, _then_add("mul")),
        "hadd": _halving("ashr" if sign == "s" else "lshr", rounds_up=False),
        "rhadd": _halving("ashr" if sign == "s" else "lshr", rounds_up=True),
    }
    return {f"{sign}_{name}": row for name, row in rows.items()}


def _rotate(b: Builder, x: Value, amount: Value) -> Value:
    return b("or", integers.shift(b, "shl", x, amount), integers.shift(b, "lshr", x, b("sub", 0, amount)))


def _select_bits(b: Builder, x: Value, y: Value, mask: Value) -> Value:
    bits = b("xor", b.bits(x), b("and", b("xor", b.bits(x), b.bits(y)), b.bits(mask)))
    return b.convert("bitcast", bits, x.type)


def _select(b: Builder, xs: Scalars, ys: Scalars, masks: Scalars) -> Scalars:
    """A vector chooses by the sign bits."""
    test = partial(b, "slt" if len(xs) > 1 else "ne")
    return [b.select(test(mask, 0), y, x) for x, y, mask in zip(xs, ys, masks)]


_OPENCL = {
    **{name: each(ONE_FLOAT, name) for name in (*_COMMON, *"fabs round rsqrt cbrt expm1 log10 log1p erf erfc".split())},
    "trunc": _GLSL["Trunc"],
    "rint": _GLSL["RoundEven"],
    "exp10": each(ONE_FLOAT, lambda b, x: b("pow", number(x.type, 10), x)),
    "atan2": _GLSL["Atan2"],
    "pow": _GLSL["Pow"],
    "powr": each(TWO_FLOATS, floats.real_power),
    "fma": _GLSL["Fma"],
    "mad": each(THREE_FLOATS, _then_add("fmul", "fadd")),
    "fmod": each(TWO_FLOATS, "frem"),
    "fdim": each(TWO_FLOATS, lambda b, x, y: b.select(b("fole", x, y), 0, b("fsub", x, y))),
    "copysign": each(TWO_FLOATS, compound.copy_sign),
    "ldexp": _GLSL["Ldexp"],
    **dict.fromkeys(("fmin", "fmin_common"), _GLSL["FMin"]),
    **dict.fromkeys(("fmax", "fmax_common"), _GLSL["FMax"]),
    "fclamp": _GLSL["FClamp"],
    "mix": each(THREE_FLOATS, lambda b, x, y, share: b("fadd", x, b("fmul", b("fsub", y, x), share))),
    "smoothstep": _GLSL["SmoothStep"],
    "sign": _GLSL["FSign"],
    **{name: _GLSL[name.title()] for name in ("degrees", "radians", "step", "cross")},
    "length": whole("f: T > s", lambda b, xs: [floats.full_range_length(b, xs)]),
    "distance": whole("f: T T > s", lambda b, xs, ys: [floats.full_range_length(b, floats.difference(b, xs, ys))]),
    "normalize": whole(ONE_FLOAT, floats.full_range_normalize),
    "fast_length": _GLSL["Length"],
    "fast_distance": _GLSL["Distance"],
    "fast_normalize": whole(ONE_FLOAT, floats.normalize_or_zero),
    **_for_sign("s"),
    **_for_sign("u"),
    "s_abs": _GLSL["SAbs"],
    "u_abs": each(ONE_INT, lambda b, x: x),
    "s_add_sat": _saturating("add"),
    "s_sub_sat": _saturating("sub"),
    "u_add_sat": each(TWO_INTS, integers.add_unsigned_saturating),
    "u_sub_sat": each(TWO_INTS, lambda b, x, y: b("sub", x, b("umin", x, y))),
    "clz": each(ONE_INT, "ctlz"),
    "ctz": each(ONE_INT, compound.count_trailing_zeros),
    "popcount": each(ONE_INT, "ctpop"),
    "rotate": each(TWO_INTS, _rotate),
    "bitselect": each("a: T T T > T", _select_bits),
    "select": whole("a: T T I > T", _select),
}
# These may be less accurate than the others, and here are not.
_RELAXED = {
    **{name: _OPENCL[name] for name in "cos exp exp2 exp10 log log2 log10 powr rsqrt sin sqrt tan".split()},
    "divide": each(TWO_FLOATS, "fdiv"),
    "recip": each(ONE_FLOAT, lambda b, x: b("fdiv", 1, x)),
}

MEANINGS = {
    **{f"GL.{name}": row for name, row in _GLSL.items()},
    **{f"CL.{name}": row for name, row in _OPENCL.items()},
    **{f"CL.{prefix}_{name}": row for name, row in _RELAXED.items() for prefix in ("half", "native")},
}
