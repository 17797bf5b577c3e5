"""Lowers loops whose steps may run in any order: to a `forall` in host code, and to plain loops inside a kernel."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from spvforge.front.lower import tensors
from spvforge.front.lower.lowering import Lowering, Types
from spvforge.front.lower.tensor_values import Tensor
from spvforge.front.syntax.tree import Operation, SourceValue
from spvforge.ir.builder import Values
from spvforge.ir.nodes import Generated, Value
from spvforge.tensors import build


class Range(NamedTuple):
    start: Value
    stop: Value
    step: Value


@dataclass
class HostLoops:
    """What a program's lowering knows of the loops of its host code."""

    plain: set[int] = field(default_factory=set)  # the places of those that may be found to be parallel
    enclosing: list[bool] = field(default_factory=list)  # for each parallel one around: whether a step is a workgroup
    outputs: dict[SourceValue, tensors.Draft] = field(default_factory=dict)  # that an `in_parallel` may insert into

    @property
    def is_in_workgroup(self) -> bool:
        """Whether each step of the innermost parallel loop is a workgroup."""
        return bool(self.enclosing) and self.enclosing[-1]


def lower_parallel(
    lowering: Lowering,
    op: Operation,
    ranges: Sequence[Range],
    types: Types,
    initial: Sequence[Any],
    body: Callable[[list[Value], list[Any]], Sequence[Any]],
    over_workgroups: bool = False,
) -> list[Any]:
    """Lowers a parallel loop. `body(indices, totals)` gives the next totals, which have `types`."""
    b, loops, flat = lowering.b, lowering.states[HostLoops], lowering.flatten(types, initial)
    for each in ranges:
        tensors.require(lowering, op, b("sgt", each.step, 0), "needs steps above 0")

    def step(indices: list[Value], totals: Values) -> Values:
        return lowering.flatten(types, body(indices, lowering.unflatten(types, totals)))

    def in_order(indices: list[Value], totals: Values) -> Values:
        if len(indices) == len(ranges):
            return step(indices, totals)

        def inner(counter: Value, carried: Values) -> Values:
            lowering.counters[counter] = ranges[len(indices)][:2]
            return in_order([*indices, counter], carried)

        return b.for_(ranges[len(indices)], totals, inner)

    def numbered(numbers: list[Value], totals: list[Value]) -> Values:
        return step([b("add", b("mul", n, each.step), each.start) for n, each in zip(numbers, ranges)], totals)

    if not lowering.on_host or not all(total.type.bits for total in flat):
        return lowering.unflatten(types, in_order([], flat))
    loops.enclosing.append(over_workgroups)
    results = build.forall(b, [build.trip_count(b, *each) for each in ranges], flat, numbered)
    loops.enclosing.pop()
    return lowering.unflatten(types, results)


def begin_output(lowering: Lowering, op: Operation, original: Tensor) -> tensors.Draft:
    """A copy of the tensor, for the steps of a loop to write. They go on reading the original."""
    b, index = lowering.b, lowering.types.index
    op.require(lowering.on_host, "cannot have shared_outs inside a kernel, which has no memory for them; use memrefs")
    count = build.checked_count(b, original.sizes, index)
    parts = [build.Mutable(b, build.new_buffer(b, part.type.element, count), part, index) for part in original.parts]
    draft = tensors.Draft(original, parts)
    if not all(map(_is_undefined, original.parts)):
        tensors.parallel(lowering, original.sizes, lambda at: draft.store(at, original.read(b, at)))
    return draft


def _is_undefined(tensor: Value) -> bool:
    return isinstance(tensor, Generated) and all(value.op == "undef" for value in tensor.nest.blocks[0].exit.args)


def finish_output(lowering: Lowering, draft: tensors.Draft) -> Tensor:
    parts = [build.stored(lowering.b, part.buffer, part.element_type, part.sizes) for part in draft.parts]
    return Tensor(draft.element, draft.sizes, tuple(parts))
