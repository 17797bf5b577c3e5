"""The extended instruction sets GLSL.std.450 (`GL.`) and OpenCL.std (`CL.`), on scalars and vectors."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from spvforge.diagnostics import SourceError
from spvforge.front.lower.lowering import Lowering
from spvforge.front.spirv.lower import floats, integers
from spvforge.front.spirv.lower.pointers import pick
from spvforge.front.spirv.lower.rules import InstructionRule, Scalars, componentwise, on_vectors, with_signature
from spvforge.front.spirv.lower.signatures import (
    FLOAT_BINARY,
    FLOAT_NORM,
    FLOAT_PRODUCT,
    FLOAT_TERNARY,
    FLOAT_UNARY,
    INT_BINARY,
    INT_TERNARY,
    INT_TO_INT,
    INT_UNARY,
    Kind,
    Pair,
    Signature,
    alike,
    as_many_ints,
    exactly,
    kind_of,
    mistyped,
    one_float,
    same,
)
from spvforge.front.syntax.tree import Operation
from spvforge.front.syntax.types import F32, F64, I32, SourceType
from spvforge.ir import types as ir
from spvforge.ir.builder import Builder
from spvforge.ir.formulas import compound
from spvforge.ir.nodes import Value, number

# Both sets have these, under the names that they have in the IR.
_COMMON = "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh exp log exp2 log2 sqrt floor ceil".split()


def _clamp(sign: str) -> InstructionRule:
    """`sign` is "s" or "u"."""
    return componentwise(INT_TERNARY, lambda b, x, low, high: b(f"{sign}min", b(f"{sign}max", x, low), high))


def _times(factor: float) -> InstructionRule:
    return componentwise(FLOAT_UNARY, lambda b, x: b("fmul", x, factor))


def _cross(b: Builder, xs: Scalars, ys: Scalars) -> Scalars:
    if len(xs) not in (3, 4):
        raise SourceError("a cross product needs vectors of three")
    return floats.cross(b, xs, ys)


def _normalised(name: str, count: int, signed: bool) -> dict[str, InstructionRule]:
    """The instructions that pack `count` floats into a word, and unpack them."""
    packs = Signature(Kind.FLOAT, [exactly(F32, count)], exactly(I32))
    unpacks = Signature(Kind.INTEGER, [exactly(I32)], exactly(F32, count))
    return {
        f"Pack{name}": on_vectors(packs, lambda b, xs: [floats.pack(b, xs, signed)]),
        f"Unpack{name}": on_vectors(unpacks, lambda b, xs: floats.unpack(b, xs[0], count, signed)),
    }


def _pack_halves(b: Builder, xs: Scalars) -> Scalars:
    return [integers.join(b, [b.bits(compound.convert_float(b, x, ir.F16)) for x in xs])]


def _unpack_halves(b: Builder, xs: Scalars) -> Scalars:
    return [
        compound.convert_float(b, b.convert("bitcast", half, ir.F16), ir.F32)
        for half in integers.split(b, xs[0], ir.I16)
    ]


_GLSL = {
    **{name.title(): componentwise(FLOAT_UNARY, name) for name in _COMMON},
    "Round": componentwise(FLOAT_UNARY, "roundeven"),  # the direction of a tie is the implementation's choice
    "RoundEven": componentwise(FLOAT_UNARY, "roundeven"),
    "Trunc": componentwise(FLOAT_UNARY, "ftrunc"),
    "FAbs": componentwise(FLOAT_UNARY, "fabs"),
    "InverseSqrt": componentwise(FLOAT_UNARY, "rsqrt"),
    "Atan2": componentwise(FLOAT_BINARY, "atan2"),
    "Pow": componentwise(FLOAT_BINARY, "pow"),
    "Fma": componentwise(FLOAT_TERNARY, "fma"),
    "FSign": componentwise(FLOAT_UNARY, floats.sign),
    "Fract": componentwise(FLOAT_UNARY, lambda b, x: b("fsub", x, b("floor", x))),
    "Radians": _times(math.pi / 180),
    "Degrees": _times(180 / math.pi),
    **dict.fromkeys(("FMin", "NMin"), componentwise(FLOAT_BINARY, compound.minnum)),
    **dict.fromkeys(("FMax", "NMax"), componentwise(FLOAT_BINARY, compound.maxnum)),
    **dict.fromkeys(("FClamp", "NClamp"), componentwise(FLOAT_TERNARY, floats.clamp)),
    "FMix": componentwise(FLOAT_TERNARY, floats.mix),
    "Step": componentwise(FLOAT_BINARY, floats.step),
    "SmoothStep": componentwise(FLOAT_TERNARY, floats.smooth_step),
    "ModfStruct": componentwise(Signature(Kind.FLOAT, [same], Pair(same, same)), floats.fraction_and_whole),
    "FrexpStruct": componentwise(
        Signature(Kind.FLOAT, [same], Pair(same, as_many_ints)), floats.significand_and_exponent
    ),
    "Ldexp": componentwise(Signature(Kind.FLOAT, [same, as_many_ints], same), floats.scale),
    "SAbs": componentwise(INT_UNARY, compound.absolute),
    "SSign": componentwise(INT_UNARY, lambda b, x: b("smin", b("smax", x, -1), 1)),
    **{name: componentwise(INT_BINARY, name.lower()) for name in ("SMin", "SMax", "UMin", "UMax")},
    "SClamp": _clamp("s"),
    "UClamp": _clamp("u"),
    "FindILsb": componentwise(INT_TO_INT, integers.lowest_bit),
    "FindUMsb": componentwise(INT_TO_INT, integers.highest_bit),
    "FindSMsb": componentwise(
        INT_TO_INT, lambda b, x: integers.highest_bit(b, b("xor", x, b("ashr", x, x.type.bits - 1)))
    ),
    **_normalised("Snorm4x8", 4, signed=True),
    **_normalised("Unorm4x8", 4, signed=False),
    **_normalised("Snorm2x16", 2, signed=True),
    **_normalised("Unorm2x16", 2, signed=False),
    "PackHalf2x16": on_vectors(Signature(Kind.FLOAT, [exactly(F32, 2)], exactly(I32)), _pack_halves),
    "UnpackHalf2x16": on_vectors(Signature(Kind.INTEGER, [exactly(I32)], exactly(F32, 2)), _unpack_halves),
    "PackDouble2x32": on_vectors(
        Signature(Kind.INTEGER, [exactly(I32, 2)], exactly(F64)),
        lambda b, xs: [b.convert("bitcast", integers.join(b, xs), ir.F64)],
    ),
    "UnpackDouble2x32": on_vectors(
        Signature(Kind.FLOAT, [exactly(F64)], exactly(I32, 2)), lambda b, xs: integers.split(b, b.bits(xs[0]), ir.I32)
    ),
    "Length": on_vectors(FLOAT_NORM, lambda b, xs: [floats.length(b, xs)]),
    "Distance": on_vectors(FLOAT_PRODUCT, lambda b, xs, ys: [floats.length(b, floats.difference(b, xs, ys))]),
    "Cross": on_vectors(FLOAT_BINARY, _cross),
    "Normalize": on_vectors(FLOAT_UNARY, floats.normalize),
    "FaceForward": on_vectors(FLOAT_TERNARY, floats.face_forward),
    "Reflect": on_vectors(FLOAT_BINARY, floats.reflect),
    "Refract": on_vectors(Signature(Kind.FLOAT, [same, same, one_float], same), floats.refract),
}


def _halving(shift: str, rounds_up: bool) -> InstructionRule:
    """The mean of two integers, without an overflow on the way."""

    def build(b: Builder, x: Value, y: Value) -> Value:
        half = b(shift, b("xor", x, y), 1)
        return b("sub", b("or", x, y), half) if rounds_up else b("add", b("and", x, y), half)

    return componentwise(INT_BINARY, build)


def _then_add(multiply: str, add: str = "add") -> Callable[..., Value]:
    return lambda b, x, y, z: b(add, b(multiply, x, y), z)


def _saturating(op: str) -> InstructionRule:
    return componentwise(INT_BINARY, lambda b, x, y: integers.saturate(b, op, x, y))


def _upsample(b: Builder, operands: list[Scalars], type: ir.Type) -> Scalars:
    return [integers.join(b, [low, high]) for high, low in zip(*operands)]


def _for_sign(sign: str) -> dict[str, InstructionRule]:
    """OpenCL's integer functions that start with `s_` or `u_`, as `sign` says."""
    rows = {
        "min": componentwise(INT_BINARY, f"{sign}min"),
        "max": componentwise(INT_BINARY, f"{sign}max"),
        "clamp": _clamp(sign),
        "abs_diff": componentwise(INT_BINARY, lambda b, x, y: b("sub", b(f"{sign}max", x, y), b(f"{sign}min", x, y))),
        "mul_hi": componentwise(INT_BINARY, f"{sign}mulhi"),
        "mad_hi": componentwise(INT_TERNARY, _then_add(f"{sign}mulhi")),
        "mul24": componentwise(INT_BINARY, "mul"),
        "mad24": componentwise(INT_TERNARY, _then_add("mul")),
        "upsample": with_signature(Signature(Kind.INTEGER, [same, same], as_many_ints), _upsample),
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
    """OpenCL's `select`. A vector chooses by the sign bits of the mask, and a scalar by whether it is zero."""
    test = partial(b, "slt" if len(xs) > 1 else "ne")
    return [b.select(test(mask, 0), y, x) for x, y, mask in zip(xs, ys, masks)]


def _shuffle(sources: int) -> InstructionRule:
    """Only as many of a mask's low bits count as the lanes of the sources need."""

    def build(b: Builder, *operands: Scalars) -> Scalars:
        lanes = [lane for source in operands[:-1] for lane in source]
        return [pick(b, lanes, b("and", index, len(lanes) - 1)) for index in operands[-1]]

    def fits(type: SourceType, main: SourceType) -> bool:
        return bool(kind_of(type) and type.shape) and alike(type.scalar, main.scalar)

    def is_mask(type: SourceType, main: SourceType) -> bool:
        return kind_of(type) is Kind.INTEGER

    rule = on_vectors(Signature(None, [*[same] * sources, is_mask], fits), build)

    def lower(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
        if op.operands[-1].type.shape != op.results[0].type.shape:
            raise mistyped(op)
        return rule.lower(lowering, op, args)

    return rule._replace(lower=lower)


def _hypotenuse(b: Builder, x: Value, y: Value) -> Value:
    """It is infinite if either side is, even beside a NaN."""
    is_infinite = b("or", compound.is_infinite(b, x), compound.is_infinite(b, y))
    return b.select(is_infinite, math.inf, floats.full_range_length(b, [x, y]))


_OPENCL = {
    **{
        name: componentwise(FLOAT_UNARY, name)
        for name in (*_COMMON, *"fabs round rsqrt cbrt expm1 log10 log1p erf erfc".split())
    },
    "trunc": _GLSL["Trunc"],
    "rint": _GLSL["RoundEven"],
    "exp10": componentwise(FLOAT_UNARY, lambda b, x: b("pow", number(x.type, 10), x)),
    "atan2": _GLSL["Atan2"],
    "pow": _GLSL["Pow"],
    "powr": componentwise(FLOAT_BINARY, floats.real_power),
    "hypot": componentwise(FLOAT_BINARY, _hypotenuse),
    "fma": _GLSL["Fma"],
    "mad": componentwise(FLOAT_TERNARY, _then_add("fmul", "fadd")),
    "fmod": componentwise(FLOAT_BINARY, "frem"),
    "fdim": componentwise(FLOAT_BINARY, lambda b, x, y: b.select(b("fole", x, y), 0, b("fsub", x, y))),
    "copysign": componentwise(FLOAT_BINARY, compound.copy_sign),
    "ldexp": _GLSL["Ldexp"],
    **dict.fromkeys(("fmin", "fmin_common"), _GLSL["FMin"]),
    **dict.fromkeys(("fmax", "fmax_common"), _GLSL["FMax"]),
    "fclamp": _GLSL["FClamp"],
    "mix": componentwise(FLOAT_TERNARY, lambda b, x, y, share: b("fadd", x, b("fmul", b("fsub", y, x), share))),
    "smoothstep": _GLSL["SmoothStep"],
    "sign": _GLSL["FSign"],
    **{name: _GLSL[name.title()] for name in ("degrees", "radians", "step", "cross")},
    "length": on_vectors(FLOAT_NORM, lambda b, xs: [floats.full_range_length(b, xs)]),
    "distance": on_vectors(
        FLOAT_PRODUCT, lambda b, xs, ys: [floats.full_range_length(b, floats.difference(b, xs, ys))]
    ),
    "normalize": on_vectors(FLOAT_UNARY, floats.full_range_normalize),
    "fast_length": _GLSL["Length"],
    "fast_distance": _GLSL["Distance"],
    "fast_normalize": on_vectors(FLOAT_UNARY, floats.normalize_or_zero),
    **_for_sign("s"),
    **_for_sign("u"),
    "s_abs": _GLSL["SAbs"],
    "u_abs": componentwise(INT_UNARY, lambda b, x: x),
    "s_add_sat": _saturating("add"),
    "s_sub_sat": _saturating("sub"),
    "u_add_sat": componentwise(INT_BINARY, integers.add_unsigned_saturating),
    "u_sub_sat": componentwise(INT_BINARY, lambda b, x, y: b("sub", x, b("umin", x, y))),
    "clz": componentwise(INT_UNARY, "ctlz"),
    "ctz": componentwise(INT_UNARY, compound.count_trailing_zeros),
    "popcount": componentwise(INT_UNARY, "ctpop"),
    "rotate": componentwise(INT_BINARY, _rotate),
    "shuffle": _shuffle(1),
    "shuffle2": _shuffle(2),
    "prefetch": InstructionRule(lambda *_: None, 2, results=0),  # a hint
    "bitselect": componentwise(Signature(None, [same, same, same], same), _select_bits),
    "select": on_vectors(Signature(None, [same, same, as_many_ints], same), _select),
}
# These may be less accurate than the others, and here are not.
_RELAXED = {
    **{name: _OPENCL[name] for name in "cos exp exp2 exp10 log log2 log10 powr rsqrt sin sqrt tan".split()},
    "divide": componentwise(FLOAT_BINARY, "fdiv"),
    "recip": componentwise(FLOAT_UNARY, lambda b, x: b("fdiv", 1, x)),
}

RULES = {
    **{f"GL.{name}": row for name, row in _GLSL.items()},
    **{f"CL.{name}": row for name, row in _OPENCL.items()},
    **{f"CL.{prefix}_{name}": row for name, row in _RELAXED.items() for prefix in ("half", "native")},
}
