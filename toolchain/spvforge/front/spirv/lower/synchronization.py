"""Atomics and barriers. The IR's atomics are relaxed, so a stronger order becomes fences around one."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

from spvforge.front.lower.lowering import Lowering, types_of
from spvforge.front.spirv.lower.enumerants import enumerant, enumerants
from spvforge.front.spirv.lower.memory import place_of, pointee
from spvforge.front.spirv.lower.rules import InstructionRule
from spvforge.front.spirv.lower.signatures import (
    Kind,
    alike,
    kind_of,
    mistyped,
)
from spvforge.front.syntax.tree import Operation
from spvforge.ir.attributes import Scope, Update
from spvforge.ir.builder import Builder
from spvforge.ir.nodes import Value, constant
from spvforge.ir.types import VOID

_FENCES = {
    "CrossDevice": "Device", "Device": "Device", "QueueFamily": "Device", "Workgroup": "Workgroup",
    "Subgroup": "Subgroup", "Invocation": "",
}  # fmt: skip
_WIDTHS = ("Invocation", "Subgroup", "Workgroup", "Device")
_BOTH_WAYS = ("AcquireRelease", "SequentiallyConsistent")
AtomicOp = Callable[..., Value]  # (b, address, *operands) gives the old value


def _fence_scope(op: Operation) -> str:
    """The IR's scope for the op's memory scope. Empty if that is the invocation, which needs no fence."""
    return _FENCES[enumerant(op, "memory_scope", _FENCES)]


def _fence(b: Builder, scope: str, semantics: Collection[str] = (), memory: tuple[bool, bool] = (True, True)) -> None:
    workgroup_memory, buffers = memory
    among = "Workgroup" if scope == "Device" and not buffers else scope  # no one else sees a workgroup's memory
    if among:
        b.effect("fence", VOID, attr=Scope(among, workgroup_memory, buffers, "SequentiallyConsistent" in semantics))


def _atomic(
    update: AtomicOp, values: int, kind: Kind | None = Kind.INTEGER, semantics: Sequence[str] = ("semantics",)
) -> InstructionRule:
    """`values` is the number of operands after the pointer. Without a `kind`, it only moves the bits of a number."""
    kinds = [kind] if kind else [Kind.INTEGER, Kind.FLOAT]

    def lower(lowering: Lowering, op: Operation, args: list[Any]) -> Value | None:
        b = lowering.b
        type = pointee(op, op.operands[0])
        given = types_of([*op.operands[1:], *op.results])
        if type.shape or kind_of(type) not in kinds or not all(alike(type, other) for other in given):
            raise mistyped(op)
        scalar = lowering.types.scalar(type)
        address = place_of(lowering, op, args[0], scalar, writes=True)
        held = address.type.element
        op.require(held is scalar or kind is None, f"does arithmetic on memory that holds {held}")
        order = {flag for name in semantics for flag in enumerants(op, name)}
        scope = _fence_scope(op)
        if order & {"Release", *_BOTH_WAYS}:
            _fence(b, scope, order)
        old = update(b, address, *(b.convert("bitcast", value, held) for value in args[1:]))
        if order & {"Acquire", *_BOTH_WAYS}:
            _fence(b, scope, order)
        return b.convert("bitcast", old, scalar) if op.results else None

    return InstructionRule(lower, 1 + values, attributes=("memory_scope", *semantics))


def _combine(reduction: str) -> AtomicOp:
    return lambda b, address, value: b.effect("atomic", value.type, (address, value), Update(reduction))


def _count(step: int) -> InstructionRule:
    return _atomic(lambda b, address: _combine("add")(b, address, constant(address.type.element, step)), 0)


def _ordered_memory(op: Operation) -> tuple[bool, bool]:
    """Whether a barrier's semantics name workgroup memory, and whether they name buffers."""
    flags = enumerants(op, "memory_semantics")
    return "WorkgroupMemory" in flags, "UniformMemory" in flags or "CrossWorkgroupMemory" in flags


def _lower_control_barrier(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    b = lowering.b
    scope = enumerant(op, "execution_scope", ("Workgroup", "Subgroup", "Invocation"))
    ordered = _fence_scope(op)
    workgroup_memory, buffers = _ordered_memory(op)
    # A barrier of the IR orders memory within its own group. Only more than that needs fences.
    beyond = (workgroup_memory and scope != "Workgroup", buffers)
    needs_fences = any(beyond) and _WIDTHS.index(ordered or "Invocation") > _WIDTHS.index(scope)
    if needs_fences:
        _fence(b, ordered, memory=beyond)
    if scope != "Invocation":
        b.effect("barrier", VOID, attr=Scope(scope, workgroup_memory, buffers))
        if needs_fences:
            _fence(b, ordered, memory=beyond)


def _lower_memory_barrier(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    """One that names neither kind of memory is taken to order both."""
    orders = set(enumerants(op, "memory_semantics")) - {"None", "Relaxed"}
    scope = _fence_scope(op)
    named = _ordered_memory(op)
    if orders:
        _fence(lowering.b, scope, orders, named if any(named) else (True, True))


def _load(b: Builder, address: Value) -> Value:
    return b.effect("atomic_load", address.type.element, (address,))


def _compare_exchange(b: Builder, address: Value, new: Value, expected: Value) -> Value:
    return b.effect("cmpxchg", new.type, (address, expected, new))


_COMPARE_EXCHANGE = _atomic(_compare_exchange, 2, kind=None, semantics=("equal_semantics", "unequal_semantics"))

RULES = {
    "AtomicIAdd": _atomic(_combine("add"), 1),
    "AtomicISub": _atomic(lambda b, address, value: _combine("add")(b, address, b("sub", 0, value)), 1),
    "AtomicIIncrement": _count(1),
    "AtomicIDecrement": _count(-1),
    **{f"Atomic{name}": _atomic(_combine(name.lower()), 1) for name in "And Or Xor SMin SMax UMin UMax".split()},
    "AtomicExchange": _atomic(_combine("exchange"), 1, kind=None),
    "AtomicCompareExchange": _COMPARE_EXCHANGE,
    "AtomicCompareExchangeWeak": _COMPARE_EXCHANGE,
    "AtomicLoad": _atomic(_load, 0, kind=None),
    "AtomicStore": _atomic(_combine("exchange"), 1, kind=None)._replace(results=0),
    "EXT.AtomicFAdd": _atomic(_combine("fadd"), 1, Kind.FLOAT),
    "EXT.AtomicFMin": _atomic(_combine("minnum"), 1, Kind.FLOAT),
    "EXT.AtomicFMax": _atomic(_combine("maxnum"), 1, Kind.FLOAT),
    "ControlBarrier": InstructionRule(
        _lower_control_barrier,
        operands=0,
        results=0,
        attributes=("execution_scope", "memory_scope", "memory_semantics"),
    ),
    "MemoryBarrier": InstructionRule(
        _lower_memory_barrier, operands=0, results=0, attributes=("memory_scope", "memory_semantics")
    ),
}
