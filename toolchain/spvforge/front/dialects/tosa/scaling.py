"""Scales integers by a multiplier and a shift, as quantised models do between their layers."""

from typing import Any

from spvforge.front.dialects.tosa import operands
from spvforge.front.dialects.tosa.operands import offset_by
from spvforge.front.dialects.tosa.syntax import enumerant, parse_functional
from spvforge.front.lower.elementwise import each
from spvforge.front.lower.lowering import Lowering
from spvforge.front.lower.mapped import lower_mapped
from spvforge.front.lower.tensor_checks import agreed_size
from spvforge.front.lower.tensor_values import Tensor
from spvforge.front.syntax.tree import Operation, Rule
from spvforge.front.syntax.types import with_scalar
from spvforge.ir.builder import Builder, Values
from spvforge.ir.nodes import Value
from spvforge.ir.types import I32, I64


def apply_scale(b: Builder, value: Value, multiplier: Value, shift: Value, rounds_twice: bool = False) -> Value:
    """`value * multiplier / 2 ** shift` as an i64, with ties rounded up.

    `rounds_twice` imitates gemmlowp, which first rounds the product to 31 bits less.
    """
    shift = b("umin", b.resize(shift, I32), 63)  # exporters write larger ones for scales that are as good as 0
    amount = b.resize(shift, I64)
    product = b("mul", b.resize(value, I64, signed=True), b.resize(multiplier, I64, signed=True))
    half = b("lshr", b("shl", 1, amount), 1)
    if rounds_twice:
        # Past a shift of 31, the first rounding moves the product by 2^30 away from zero.
        nudge = b.select(b("ugt", shift, 31), b("sub", 1 << 30, b("shl", b.resize(b("slt", value, 0), I32), 31)), 0)
        half = b("add", half, b.resize(nudge, I64, signed=True))
    return b("ashr", b("add", product, half), amount)


def reciprocal_scale(b: Builder, count: Value) -> tuple[Value, Value]:
    """The multiplier and the shift that divide by `count`, an i32 above 0."""
    bits = b("sub", 32, b("ctlz", b("sub", count, 1)))
    multiplier = b("udiv", b("shl", (1 << 30) + 1, b.resize(bits, I64)), b.resize(count, I64))
    return b.resize(multiplier, I32), b("add", bits, 30)


def _rounds_twice(op: Operation) -> bool:
    """Rounding once is within the bound of INEXACT_ROUND."""
    return enumerant(op, "rounding_mode", ("SINGLE_ROUND", "INEXACT_ROUND", "DOUBLE_ROUND")) == "DOUBLE_ROUND"


def _lower_apply_scale(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    values, rounds_twice = [*op.operands, *op.results], _rounds_twice(op)
    scalars = [value.type.scalar for value in values]
    operands.require_kind(op, "int", *scalars)
    op.require_types(values, [with_scalar(values[0].type, scalar) for scalar in scalars], "its operands and result")
    type = lowering.types.scalar(scalars[-1])
    return each(lowering, lambda b, x, by, shift: b.resize(apply_scale(b, x, by, shift, rounds_twice), type), args)


def _lower_rescale(
    lowering: Lowering, op: Operation, x: Tensor, multipliers: Tensor, shifts: Tensor, *points: Tensor
) -> Tensor:
    b, result, rounds_twice = lowering.b, operands.result_element(op), _rounds_twice(op)
    is_32, per_channel = op.attribute("scale32", int), op.attribute("per_channel", int)
    from_unsigned, to_unsigned = op.attribute("input_unsigned", int), op.attribute("output_unsigned", int)
    operands.require_kind(op, "int", x.element, multipliers.element, shifts.element, result)
    bits, most = (32, 32) if is_32 else (16, 48)
    op.require((multipliers.element.bits, shifts.element.bits) == (bits, 8), f"needs i{bits} multipliers and i8 shifts")
    op.require(x.element.bits <= most and result.bits <= 32, f"scales at most {most} bits to at most 32 here")
    op.require(is_32 or not rounds_twice, "needs 'scale32' for DOUBLE_ROUND")
    for unsigned, element in ((from_unsigned, x.element), (to_unsigned, result)):
        op.require(not unsigned or element.bits <= 16, f"cannot take {element} as unsigned")
    op.require(x.sizes or not per_channel, "needs a dimension for 'per_channel'")
    operands.require_rank(op, multipliers, 1, "multipliers")
    operands.require_rank(op, shifts, 1, "shifts")
    zero, one = map(lowering.types.index_constant, (0, 1))
    message = f"needs one multiplier and one shift{' for each channel' if per_channel else ''}"
    agreed_size(lowering, op, [x.sizes[-1] if per_channel else one, *multipliers.sizes, *shifts.sizes], message)
    before = operands.zero_point(lowering, op, points[0], x.element)
    after = operands.zero_point(lowering, op, points[1], result)

    def rescaled(at: Values) -> Value:
        value = b.resize(x.read(b, at), operands.accumulator(x.element), signed=not from_unsigned)
        channel = [at[-1] if per_channel else zero]
        multiplier, shift = (operands.known(each) or each.read(b, channel) for each in (multipliers, shifts))
        value = apply_scale(b, offset_by(b, "sub", value, before, bool(from_unsigned)), multiplier, shift, rounds_twice)
        value = offset_by(b, "add", b.resize(value, I32), after, bool(to_unsigned))
        return operands.saturated(b, value, lowering.types.scalar(result), bool(to_unsigned))

    return operands.make_result(lowering, op, result, x.sizes, rescaled)


RULES = {
    "apply_scale": Rule(parse_functional, _lower_apply_scale, 3, on_tensors=lower_mapped).reading("rounding_mode"),
    "rescale": operands.rule(_lower_rescale, 5).reading(
        "scale32 rounding_mode per_channel input_unsigned output_unsigned"
    ),
}
