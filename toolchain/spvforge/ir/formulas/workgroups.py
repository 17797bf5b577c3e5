"""Builds what a whole workgroup does together, from workgroup memory and barriers."""

from collections.abc import Callable

from spvforge.ir import types
from spvforge.ir.attributes import Global, Scope
from spvforge.ir.builder import Builder, Values
from spvforge.ir.nodes import Value, constant
from spvforge.ir.types import BOOL, I32, VOID, Type

Combine = Callable[[Value, Value], Value]
_MOST_SLOTS = 256
_SHARED = Scope("Workgroup", buffers=False)
_ZERO, _ONE, _TRUE = constant(I32, 0), constant(I32, 1), constant(BOOL, 1)


def _dimensions(b: Builder, builtin: str, type: Type) -> list[Value]:
    return [b.resize(b.builtin(builtin, dimension, type), I32) for dimension in range(3)]


def invocation_count(b: Builder, id_type: Type = I32) -> Value:
    """The invocations of a workgroup, as an i32. `id_type` is the type of the target's builtins."""
    x, y, z = _dimensions(b, "WorkgroupSize", id_type)
    return b("mul", b("mul", x, y), z)


def invocation_index(b: Builder, id_type: Type = I32) -> Value:
    x, y, z = _dimensions(b, "LocalInvocationId", id_type)
    width, height, _ = _dimensions(b, "WorkgroupSize", id_type)
    return b("add", x, b("mul", b("add", y, b("mul", z, height)), width))


def workgroup_array(b: Builder, element: Type, count: int) -> Value:
    return Value("global", types.elements_pointer(element, count, types.WORKGROUP), (), Global(), b.at)


def each_halving(b: Builder, count: Value, fold: Callable[[Value, Value], object]) -> None:
    """Halves `count` slots until one is left. `fold(folded, kept)` folds slot `kept + i` into `i`, for `i < folded`."""

    def halve(params: Values, _: Values) -> Values:
        folded = b("lshr", params[0], 1)
        kept = b("sub", params[0], folded)
        fold(folded, kept)
        return [kept]

    b.loop([count], lambda params: (b("ugt", params[0], 1), ()), halve)


def reduce_workgroup(
    b: Builder, value: Value, index: Value, count: Value, combine: Combine, takes_part: Value = _TRUE
) -> Value:
    """Combines `count` values, each held by the invocation that takes part with that `index`. All get the result."""
    room = min(count.literal, _MOST_SLOTS) if count.op == "const" else _MOST_SLOTS
    slots = workgroup_array(b, value.type, room)

    def step(condition: Value, slot: Value, new: Callable[[Value], Value]) -> None:
        b.if_(b("and", condition, takes_part), lambda: b.store(b.access(slots, slot), new(b.access(slots, slot))))
        b.effect("barrier", VOID, attr=_SHARED)

    def add_overflow(turn: Value, _: Values) -> None:
        step(b("eq", b("udiv", index, room), turn), b("urem", index, room), lambda slot: combine(b.load(slot), value))

    def fold(folded: Value, kept: Value) -> None:
        step(
            b("ult", index, folded),
            index,
            lambda slot: combine(b.load(slot), b.load(b.access(slots, b("add", index, kept)))),
        )

    step(b("ult", index, room), index, lambda _: value)
    turns = b("udiv", b("add", count, room - 1), room)
    if turns is not _ONE:
        b.for_((_ONE, turns, _ONE), (), add_overflow)
    each_halving(b, b("umin", count, room), fold)
    result = b.load(b.access(slots, _ZERO))
    b.effect("barrier", VOID, attr=_SHARED)  # in a loop, the slots are soon written again
    return result
