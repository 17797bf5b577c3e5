"""Conversions between numbers, with their rounding modes and saturation."""

from collections.abc import Callable
from functools import partial
from typing import Any

from spvforge.front.lower.lowering import Lowering
from spvforge.front.spirv.lower import floats
from spvforge.front.spirv.lower.enumerants import enumerants
from spvforge.front.spirv.lower.rules import InstructionRule, componentwise, with_signature
from spvforge.front.spirv.lower.signatures import (
    FLOAT_UNARY,
    INT_TO_INT,
    Kind,
    Signature,
    as_many_floats,
    as_many_ints,
    same,
)
from spvforge.front.syntax.tree import Operation
from spvforge.ir import types as ir
from spvforge.ir.builder import Builder
from spvforge.ir.formulas import compound, soft_floats
from spvforge.ir.nodes import Value

Convert = Callable[[Builder, Value, ir.Type], Value]

_TO_INTEGER = {"RTE": "roundeven", "RTZ": "ftrunc", "RTP": "ceil", "RTN": "floor"}
_DIRECTIONS = {"RTZ": "toward_zero", "RTP": "upward", "RTN": "downward"}


def rounding_mode(op: Operation) -> str | None:
    modes = enumerants(op, "fp_rounding_mode")
    op.require(not modes or modes[0] in _TO_INTEGER, f"has the unknown rounding mode {'|'.join(modes)}")
    return modes[0] if modes else None


def _range(type: ir.Type, signed: bool) -> tuple[int, int]:
    """The lowest and the highest integer."""
    return (-(1 << type.bits - 1), (1 << type.bits - 1) - 1) if signed else (0, (1 << type.bits) - 1)


def _clamp_integer(from_signed: bool, to_signed: bool, b: Builder, x: Value, type: ir.Type) -> Value:
    (least, most), (low, high) = _range(x.type, from_signed), _range(type, to_signed)
    x = b("smax", x, low) if low > least else x
    x = b("smin" if from_signed else "umin", x, high) if high < most else x
    return b.resize(x, type, from_signed)


def _clamp_float(signed: bool, b: Builder, x: Value, type: ir.Type) -> Value:
    """NaN gives 0. A float may not hold the highest integer, so it is compared with the power of two after that."""
    x = x if x.type.bits >= 32 else compound.convert_float(b, x, ir.F32)
    low, high = _range(type, signed)
    converted = b.convert("fptosi" if signed else "fptoui", x, type)
    within = b.select(b("fole", x, low), low, b.select(b("isnan", x), 0, converted))
    return b.select(b("foge", x, high + 1), high, within)


def to_float(op: str, mode: str | None, b: Builder, x: Value, type: ir.Type) -> Value:
    """The IR's conversion `op`, in one of SPIR-V's rounding modes or else the default."""
    if op == "fptrunc" and (not mode or type.bits > x.type.bits or type is x.type):
        return compound.convert_float(b, x, type)
    return (
        soft_floats.convert(b, op, x, type, _DIRECTIONS.get(mode, "to_nearest_even"))
        if mode
        else b.convert(op, x, type)
    )


def _rule(signature: Signature, choose: Callable[[str | None, bool], Convert]) -> InstructionRule:
    """`choose` is given the rounding mode, and whether the result saturates."""

    def converting(convert: Convert) -> InstructionRule:
        return with_signature(signature, lambda b, operands, type: [convert(b, x, type) for x in operands[0]])

    def lower(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
        saturates = "saturated_conversion" in op.attrs
        op.require(not saturates or signature.result is as_many_ints, "can saturate only to integers")
        return converting(choose(rounding_mode(op), saturates)).lower(lowering, op, args)

    return InstructionRule(lower, 1, signature=signature, decorations="fp_rounding_mode saturated_conversion")


def _resizes(signed: bool) -> InstructionRule:
    clamp, wrap = partial(_clamp_integer, signed, signed), partial(Builder.resize, signed=signed)
    return _rule(INT_TO_INT, lambda _, saturates: clamp if saturates else wrap)


def _to_integer(signed: bool) -> InstructionRule:
    def convert(mode: str | None, saturates: bool, b: Builder, x: Value, type: ir.Type) -> Value:
        x = b(_TO_INTEGER[mode], x) if mode else x
        return _clamp_float(signed, b, x, type) if saturates else b.convert("fptosi" if signed else "fptoui", x, type)

    return _rule(Signature(Kind.FLOAT, [same], as_many_ints), lambda mode, saturates: partial(convert, mode, saturates))


def _to_float(op: str, source: Kind) -> InstructionRule:
    return _rule(Signature(source, [same], as_many_floats), lambda mode, _: partial(to_float, op, mode))


RULES = {
    "UConvert": _resizes(signed=False),
    "SConvert": _resizes(signed=True),
    "SatConvertSToU": _rule(INT_TO_INT, lambda *_: partial(_clamp_integer, True, False)),
    "SatConvertUToS": _rule(INT_TO_INT, lambda *_: partial(_clamp_integer, False, True)),
    "FConvert": _to_float("fptrunc", Kind.FLOAT),
    "ConvertFToS": _to_integer(signed=True),
    "ConvertFToU": _to_integer(signed=False),
    "ConvertSToF": _to_float("sitofp", Kind.INTEGER),
    "ConvertUToF": _to_float("uitofp", Kind.INTEGER),
    "QuantizeToF16": componentwise(FLOAT_UNARY, floats.quantize_to_half),
}
