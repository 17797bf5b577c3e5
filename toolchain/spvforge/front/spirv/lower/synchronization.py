"""Atomics and barriers. The IR's atomics are relaxed, so a stronger order becomes fences around one."""

from collections.abc import Callable, Sequence
from typing import Any

from spvforge.front.lower.lowering import Lowering, types_of
from spvforge.front.spirv.lower.meanings import Meaning, alike, kind_of, mistyped, word, words
from spvforge.front.spirv.lower.memory import pointee
from spvforge.front.spirv.lower.pointers import into_memory
from spvforge.front.syntax.tree import Operation
from spvforge.ir.attributes import Scope, Update
from spvforge.ir.builder import Builder
from spvforge.ir.nodes import Value, constant
from spvforge.ir.types import VOID

_FENCES = {
    "CrossDevice": "Device", "Device": "Device", "QueueFamily": "Device", "Workgroup": "Workgroup",
    "Subgroup": "Subgroup", "Invocation": "",
}  # fmt: skip
_BOTH_WAYS = ("AcquireRelease", "SequentiallyConsistent")
AtomicOp = Callable[..., Value]  # (b, address, *operands) gives the old value


def _fence(b: Builder, op: Operation, needed: object) -> None:
    scope = _FENCES[word(op, "memory_scope", list(_FENCES))]
    if needed and scope:
        b.effect("fence", VOID, attr=Scope(scope))


def _atomic(update: AtomicOp, values: int, kinds: str = "i", semantics: Sequence[str] = ("semantics",)) -> Meaning:
    def lower(lowering: Lowering, op: Operation, args: list[Any]) -> Value | None:
        b, type = lowering.b, pointee(op, op.operands[0])
        given = types_of([*op.operands[1:], *op.results])
        if type.shape or kind_of(type) not in list(kinds) or not all(alike(type, other) for other in given):
            raise mistyped(op)
        pointer = into_memory(args[0], writes=True)
        op.require(pointer.root.op != "undef", "goes through an undefined pointer")
        address = pointer.address(b)
        held, scalar = address.type.element, lowering.types.scalar(type)
        op.require(held is scalar or kinds == "if", f"does arithmetic on memory that holds {held}")
        order = {flag for name in semantics for flag in words(op, name)}
        _fence(b, op, order & {"Release", *_BOTH_WAYS})
        old = update(b, address, *(b.convert("bitcast", value, held) for value in args[1:]))
        _fence(b, op, order & {"Acquire", *_BOTH_WAYS})
        return b.convert("bitcast", old, scalar) if op.results else None

    return Meaning(lower, 1 + values, attributes=("memory_scope", *semantics))


def _combine(reduction: str) -> AtomicOp:
    return lambda b, address, value: b.effect("atomic", value.type, (address, value), Update(reduction))


def _count(step: int) -> Meaning:
    return _atomic(lambda b, address: _combine("add")(b, address, constant(address.type.element, step)), 0)


def _lower_control_barrier(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    scope = word(op, "execution_scope", ("Workgroup", "Subgroup", "Invocation"))
    ordered = _FENCES[word(op, "memory_scope", list(_FENCES))]
    memories = {flag for flag in words(op, "memory_semantics") if flag.endswith("Memory")}
    # A barrier of the IR orders the memory of its own group. Only more than that needs fences.
    if scope == "Workgroup":
        memories.discard("WorkgroupMemory")
    wider = memories and ordered not in (scope, "Subgroup")
    _fence(lowering.b, op, wider)
    if scope != "Invocation":
        lowering.b.effect("barrier", VOID, attr=Scope(scope))
        _fence(lowering.b, op, wider)


def _lower_memory_barrier(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    _fence(lowering.b, op, set(words(op, "memory_semantics")) - {"None", "Relaxed"})


_COMPARE_EXCHANGE = _atomic(
    lambda b, address, new, expected: b.effect("cmpxchg", new.type, (address, expected, new)),
    2,
    "if",
    ("equal_semantics", "unequal_semantics"),
)

MEANINGS = {
    "AtomicIAdd": _atomic(_combine("add"), 1),
    "AtomicISub": _atomic(lambda b, address, value: _combine("add")(b, address, b("sub", 0, value)), 1),
    "AtomicIIncrement": _count(1),
    "AtomicIDecrement": _count(-1),
    **{f"Atomic{name}": _atomic(_combine(name.lower()), 1) for name in "And Or Xor SMin SMax UMin UMax".split()},
    "AtomicExchange": _atomic(_combine("exchange"), 1, "if"),
    "AtomicCompareExchange": _COMPARE_EXCHANGE,
    "AtomicCompareExchangeWeak": _COMPARE_EXCHANGE,
    "AtomicLoad": _atomic(lambda b, address: b.effect("atomic_load", address.type.element, (address,)), 0, "if"),
    "AtomicStore": _atomic(_combine("exchange"), 1, "if")._replace(results=0),
    "EXT.AtomicFAdd": _atomic(_combine("fadd"), 1, "f"),
    "EXT.AtomicFMin": _atomic(_combine("minnum"), 1, "f"),
    "EXT.AtomicFMax": _atomic(_combine("maxnum"), 1, "f"),
    "ControlBarrier": Meaning(_lower_control_barrier, 0, 0, ("execution_scope", "memory_scope", "memory_semantics")),
    "MemoryBarrier": Meaning(_lower_memory_barrier, 0, 0, ("memory_scope", "memory_semantics")),
}
