"""Widens the instructions that are neither loads, stores nor control flow."""

from spvforge.ir import ops, types
from spvforge.ir.attributes import FastMath
from spvforge.ir.builder import Builder, Values
from spvforge.ir.nodes import Value, signed
from spvforge.ir.ops import DIVISIONS
from spvforge.ir.types import F64
from spvforge.passes.simd.gang import Gang, Mask
from spvforge.passes.simd.ids import builtin_of
from spvforge.passes.simd.machine import Vectors
from spvforge.passes.simd.strides import QUOTIENTS, REMAINDERS, VARYING, period

INLINE_FLOAT_OPS = frozenset("fadd fsub fmul fdiv fneg fabs sqrt rsqrt".split())
ROUNDINGS = frozenset("floor ceil ftrunc round roundeven".split())


def runs_per_lane(value: Value, machine: Vectors) -> bool:
    """Whether the CPU has no vector instruction for `value`."""
    op = value.op
    if op in ops.FLOAT_ARITHMETIC:
        return not (op in INLINE_FLOAT_OPS or (op in ROUNDINGS and machine.rounding) or (op == "fma" and machine.fma))
    is_wide_op = (op in DIVISIONS or op in ("smulhi", "umulhi")) and value.type.bits > 32
    return is_wide_op or op in ops.ATOMIC


def widen(b: Builder, value: Value, vectors: Values) -> Value:
    """An elementwise instruction, with these vectors as its operands. Only a division of over 32 bits can trap."""
    op, flags = value.op, value.attr if isinstance(value.attr, FastMath) else None
    if op in ops.CONVERT:
        return b.convert(op, vectors[0], types.shaped_like(vectors[0].type, value.type), flags)
    if op in DIVISIONS and value.type.bits <= 32 and (value.args[1].op != "const" or signed(value.args[1]) in (0, -1)):
        return _divide(b, op, *vectors)
    return b.select(*vectors) if op == "select" else b(op, *vectors, flags=flags)


def _divide(b: Builder, op: str, left: Value, right: Value) -> Value:
    """Divides vectors of integers in doubles. A quotient of 32-bit integers never rounds across a whole number."""
    to_float, to_integer = ("sitofp", "fptosi") if op == "sdiv" else ("uitofp", "fptoui")
    exact = b("fdiv", b.convert(to_float, left, F64), b.convert(to_float, right, F64))
    quotient = b.convert(to_integer, exact, left.type)
    return b("sub", left, b("mul", quotient, right)) if op == "urem" else quotient


def compute(gang: Gang, value: Value, mask: Mask) -> None:
    """Gives `gang` each form that the shape of `value` calls for."""
    shape = gang.strides.of(value)
    if shape == VARYING:
        gang.vectors[value] = _for_all_lanes(gang, value, mask)
        return
    if shape.guessed and value.op in QUOTIENTS | REMAINDERS:
        first = _divide_first_lane(gang, value)
    else:
        first = for_first_lane(gang, value)
    gang.rewriter.values[value] = first
    if not shape.guessed:
        return
    holds = gang.guesses[value] = gang.all_of([*map(gang.holds, value.args), *_needs_of_guess(gang, value)])
    if value.op in DIVISIONS:  # too slow to compute in case it is needed
        (gang.vectors[value],) = gang.usually(
            holds,
            lambda: [gang.spread(first, gang.strides.stride(value))],
            lambda: [_for_all_lanes(gang, value, mask)],
        )
    else:
        gang.vectors[value] = _for_all_lanes(gang, value, mask)


def for_first_lane(gang: Gang, value: Value) -> Value:
    """Builds `value` as a scalar, for the first lane.

    That lane may be inactive, but no op that keeps a stride can trap or give poison.
    """
    return gang.rewriter.instruction(value, tuple(map(gang.first, value.args)))


def _for_all_lanes(gang: Gang, value: Value, mask: Mask) -> Value:
    b = gang.b
    if runs_per_lane(value, gang.machine):
        return gang.lane_by_lane([value], mask)[0]
    if value.op == "generic":
        return b.generic(gang.vector(value.args[0]))
    if value.op == "builtin":  # a global id, across workgroups whose size the host chooses
        size = b.splat(b.builtin("WorkgroupSize", builtin_of(value)[1], value.type), gang.lanes)
        return b("add", b.splat(for_first_lane(gang, value), gang.lanes), b("mul", size, gang.steps(value.type)))
    return widen(b, value, [gang.vector(arg) for arg in value.args])


def _divisor(gang: Gang, value: Value) -> Value | int:
    return period(value) or gang.first(value.args[1])


def _divide_first_lane(gang: Gang, value: Value) -> Value:
    """Divides the first lane without a sign, so it cannot trap. The guess holds only where that is the same."""
    return gang.b("urem" if value.op in REMAINDERS else "udiv", gang.first(value.args[0]), _divisor(gang, value))


def _needs_of_guess(gang: Gang, value: Value) -> list[Value]:
    """What the stride of `value` needs besides the strides of its operands."""
    b, op, left, right = gang.b, value.op, value.args[0], value.args[-1]
    stride = gang.strides.stride(left)
    if op in QUOTIENTS or op in REMAINDERS:
        divisor = _divisor(gang, value)
        room = b("sub", divisor, b("urem", gang.first(left), divisor))
        needs = [gang.keeps_order(left, is_signed=False), b("ugt", room, stride * (gang.lanes - 1))]
        return [*needs, b("sge", b("or", gang.last(left), divisor), 0)] if op in ops.SIGNED else needs
    if op in ("zext", "sext") and stride:
        return [gang.keeps_order(left, is_signed=op == "sext")]
    if op == "mul" and stride and right.op != "const":
        return [b("eq", gang.first(right), 1)]
    return []
