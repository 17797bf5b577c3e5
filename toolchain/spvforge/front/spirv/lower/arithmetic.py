"""SPIR-V's core instructions on scalars and vectors: arithmetic, bits, comparisons and conversions."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

from spvforge.front.lower.lowering import Lowering
from spvforge.front.spirv.lower import floats, integers
from spvforge.front.spirv.lower.meanings import (
    ONE_FLOAT,
    ONE_INT,
    TWO_FLOATS,
    TWO_INTS,
    Meaning,
    Scalars,
    each,
    whole,
    words,
)
from spvforge.front.syntax.tree import Operation
from spvforge.ir import types as ir
from spvforge.ir.builder import Builder
from spvforge.ir.formulas import compound
from spvforge.ir.nodes import Value

_PAIR = "i: T T > T,T"
_ORDERS = {"LessThan": "lt", "LessThanEqual": "le", "GreaterThan": "gt", "GreaterThanEqual": "ge"}
_RELATIONS = {"Equal": "eq", "NotEqual": "ne", **_ORDERS}
_EXACT_MODULO, _SHADER_MODULO = each(TWO_FLOATS, floats.exact_modulo), each(TWO_FLOATS, floats.shader_modulo)


def _shift(op: str) -> Meaning:
    return each("i: T I > T", lambda b, x, amount: integers.shift(b, op, x, amount))


def _lower_modulo(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    """Vulkan defines it by a formula that rounds; OpenCL wants it exact."""
    return (_EXACT_MODULO if lowering.target.api == "opencl" else _SHADER_MODULO).lower(lowering, op, args)


_DIRECTIONS = {"RTZ": "toward_zero", "RTP": "upward", "RTN": "downward"}


def _conversion(signature: str, build: Callable[[Builder, Value, ir.Type], Value]) -> Meaning:
    def rounded(mode: str, b: Builder, x: Value, type: ir.Type) -> Value:
        if type.kind == "int":
            return build(b, b({"RTE": "roundeven", "RTP": "ceil", "RTN": "floor"}.get(mode, "ftrunc"), x), type)
        nearest = build(b, x, type)
        if mode == "RTE" or type.bits > x.type.bits:
            return nearest
        wide = floats.convert(b, x, ir.F32) if x.type.bits < 32 else x  # neither 16-bit type holds all of the other
        return compound.round_directed(b, wide, nearest, _DIRECTIONS[mode])

    def lower(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
        op.require("saturated_conversion" not in op.attrs, "has SaturatedConversion, which is not supported")
        modes = words(op, "fp_rounding_mode")
        if signature[0] == "f" and modes:
            op.require(modes[0] in ("RTE", "RTZ", "RTP", "RTN"), f"has the unknown rounding mode {modes[0]}")
            return each(signature, partial(rounded, modes[0]), typed=True).lower(lowering, op, args)
        op.require(modes in ([], ["RTE"]), "can round an integer only to the nearest float (RTE)")
        return plain.lower(lowering, op, args)

    plain = each(signature, build, typed=True)
    return plain._replace(lower=lower)


def _converts(op: str) -> Callable[[Builder, Value, ir.Type], Value]:
    return lambda b, x, type: b.convert(op, x, type)


def _integer_dots(name: str, signs: tuple[bool, bool]) -> dict[str, Meaning]:
    def accumulate(b: Builder, xs: Scalars, ys: Scalars, start: Scalars) -> Scalars:
        product = integers.dot(b, xs, ys, signs, start[0].type)
        if signs[0]:
            return [integers.saturate(b, "add", product, start[0])]
        return [integers.add_unsigned_saturating(b, product, start[0])]

    plain = whole("i: T T > i", lambda b, xs, ys, type: [integers.dot(b, xs, ys, signs, type)], typed=True)
    rows = {name: plain, f"{name}AccSat": whole("i: T T i > i", accumulate)}
    return {name: row._replace(attributes=("format",)) for name, row in rows.items()}


MEANINGS = {
    "IAdd": each(TWO_INTS, "add"),
    "ISub": each(TWO_INTS, "sub"),
    "IMul": each(TWO_INTS, "mul"),
    "SNegate": each(ONE_INT, lambda b, x: b("sub", 0, x)),
    "UDiv": each(TWO_INTS, lambda b, x, y: b("udiv", x, integers.divisor(b, y))),
    "UMod": each(TWO_INTS, lambda b, x, y: b("urem", x, integers.divisor(b, y))),
    "SDiv": each(TWO_INTS, integers.divide),
    "SRem": each(TWO_INTS, integers.remainder),
    "SMod": each(TWO_INTS, integers.modulo),
    "IAddCarry": each(_PAIR, integers.add_with_carry),
    "ISubBorrow": each(_PAIR, lambda b, x, y: (b("sub", x, y), b.resize(b("ult", x, y), x.type))),
    "UMulExtended": each(_PAIR, lambda b, x, y: (b("mul", x, y), b("umulhi", x, y))),
    "SMulExtended": each(_PAIR, lambda b, x, y: (b("mul", x, y), b("smulhi", x, y))),
    **_integer_dots("SDot", (True, True)),
    **_integer_dots("UDot", (False, False)),
    **_integer_dots("SUDot", (True, False)),
    "FAdd": each(TWO_FLOATS, "fadd"),
    "FSub": each(TWO_FLOATS, "fsub"),
    "FMul": each(TWO_FLOATS, "fmul"),
    "FDiv": each(TWO_FLOATS, "fdiv"),
    "FRem": each(TWO_FLOATS, "frem"),
    "FMod": _EXACT_MODULO._replace(lower=_lower_modulo),
    "FNegate": each(ONE_FLOAT, "fneg"),
    "VectorTimesScalar": each("f: T s > T", "fmul"),
    "Dot": whole("f: T T > s", lambda b, xs, ys: [floats.dot(b, xs, ys)]),
    # Bits
    "BitwiseAnd": each(TWO_INTS, "and"),
    "BitwiseOr": each(TWO_INTS, "or"),
    "BitwiseXor": each(TWO_INTS, "xor"),
    "Not": each(ONE_INT, Builder.not_),
    "ShiftLeftLogical": _shift("shl"),
    "ShiftRightLogical": _shift("lshr"),
    "ShiftRightArithmetic": _shift("ashr"),
    "BitFieldInsert": each("i: T T i i > T", integers.insert_field),
    "BitFieldUExtract": each("i: T i i > T", integers.extract_field),
    "BitFieldSExtract": each("i: T i i > T", integers.extract_signed_field),
    "BitReverse": each(ONE_INT, integers.reverse_bits),
    "BitCount": each("i: T > I", "ctpop"),
    # Comparisons and logic
    "IEqual": each("i: T T > B", "eq"),
    "INotEqual": each("i: T T > B", "ne"),
    **{sign + name: each("i: T T > B", sign.lower() + op) for sign in "SU" for name, op in _ORDERS.items()},
    **{f"FOrd{name}": each("f: T T > B", f"fo{op}") for name, op in _RELATIONS.items()},
    **{f"FUnord{name}": each("f: T T > B", f"fu{op}") for name, op in _RELATIONS.items()},
    "Ordered": each("f: T T > B", lambda b, x, y: b.not_(floats.unordered(b, x, y))),
    "Unordered": each("f: T T > B", floats.unordered),
    "IsNan": each("f: T > B", "isnan"),
    "IsInf": each("f: T > B", compound.is_infinite),
    "IsFinite": each("f: T > B", compound.is_finite),
    "IsNormal": each("f: T > B", compound.is_normal),
    "SignBitSet": each("f: T > B", compound.sign_bit),
    "LogicalAnd": each("b: T T > T", "and"),
    "LogicalOr": each("b: T T > T", "or"),
    "LogicalEqual": each("b: T T > T", "eq"),
    "LogicalNotEqual": each("b: T T > T", "ne"),
    "LogicalNot": each("b: T > T", Builder.not_),
    "Any": whole("b: T > b", lambda b, xs: [reduce(partial(b, "or"), xs)]),
    "All": whole("b: T > b", lambda b, xs: [reduce(partial(b, "and"), xs)]),
    # Conversions
    "UConvert": _conversion("i: T > I", Builder.resize),
    "SConvert": _conversion("i: T > I", partial(Builder.resize, signed=True)),
    "FConvert": _conversion("f: T > F", floats.convert),
    "ConvertFToS": _conversion("f: T > I", _converts("fptosi")),
    "ConvertFToU": _conversion("f: T > I", _converts("fptoui")),
    "ConvertSToF": _conversion("i: T > F", _converts("sitofp")),
    "ConvertUToF": _conversion("i: T > F", _converts("uitofp")),
    "QuantizeToF16": each(ONE_FLOAT, floats.quantize_to_half),
}
