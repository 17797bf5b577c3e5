"""Lowers a structured op. It means what its loops compute when they run in order.

Where each index of an output is a loop's own or a constant, an element of it is a `fold` over the other loops. That is
the form that fusion and the schedules know. Any other op stores in place, and only loops that write apart are parallel.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from spvforge.front.dialects.linalg.indexing import loop_extents, place, separating_loops
from spvforge.front.dialects.linalg.structured import Operand, Structured, element_type
from spvforge.front.lower import destinations, memory, slices, tensors
from spvforge.front.lower.converter import MemRef
from spvforge.front.lower.lowering import Lowering, set_results
from spvforge.front.lower.tensor_values import Tensor, scalars_of
from spvforge.front.syntax.affine import Input
from spvforge.ir.builder import Values
from spvforge.ir.nodes import Value, instructions_in
from spvforge.ir.ops import EFFECTS
from spvforge.tensors import build
from spvforge.tensors.dataflow import dependents

Store = Callable[[Values, Any], None]
_ALLOCATIONS = ("argument", "new_buffer", "state", "data", "weights")


def lower_structured(lowering: Lowering, nest: Structured) -> None:
    extents = loop_extents(lowering, nest)
    if nest.op.results:
        set_results(nest.op, _on_tensors(lowering, nest, extents))
    elif lowering.on_host:
        _on_host_memrefs(lowering, nest, extents)
    else:
        _in_place(lowering, nest, extents, _memref_stores(lowering, nest), ())


def _on_tensors(lowering: Lowering, nest: Structured, extents: Values) -> list[Tensor]:
    if _can_fold(lowering, nest):
        folded = _fold_outputs(lowering, nest, extents)
        return [_spread(lowering, output, totals) for output, totals in zip(nest.outputs, folded)]

    def change(drafts: list[tensors.Draft]) -> None:
        outputs = [
            output._replace(value=Tensor(draft.element, draft.sizes, (), draft.load))
            for output, draft in zip(nest.outputs, drafts)
        ]
        stores: list[Store] = [draft.store for draft in drafts]
        _in_place(lowering, nest._replace(outputs=outputs), extents, stores, _apart(nest, extents))

    return tensors.update(lowering, [output.value for output in nest.outputs], change)


def _on_host_memrefs(lowering: Lowering, nest: Structured, extents: Values) -> None:
    """Lowers an op on memrefs in host code.

    An input that may share memory with an output is read before anything is written, unless it is a recurrence.
    """
    stores, apart = _memref_stores(lowering, nest), _apart(nest, extents)
    parallel = [loop for loop in apart if loop not in nest.reductions]
    is_map = len(parallel) == nest.rank
    overlaps = [any(_may_overlap(input, output, is_map) for output in nest.outputs) for input in nest.inputs]
    carries = any(loop in nest.reductions and not extents[loop].is_literal(1) for loop in apart)
    if carries and any(overlaps):
        _in_place(lowering, nest, extents, stores, parallel)
    elif is_map or _Probe.of(lowering, nest).uses_memory or not _can_fold(lowering, nest):
        inputs = [_frozen(lowering, input) if overlap else input for input, overlap in zip(nest.inputs, overlaps)]
        _in_place(lowering, nest._replace(inputs=inputs), extents, stores, parallel)
    else:
        if any(input.map and len(input.dimensions) < nest.rank for input in nest.inputs):  # as in a matmul
            frozen = [_frozen(lowering, operand) for operand in nest.operands]
            nest = nest._replace(inputs=frozen[: len(nest.inputs)], outputs=frozen[len(nest.inputs) :])
        for output, store, totals in zip(nest.outputs, stores, _fold_outputs(lowering, nest, extents)):
            tensors.parallel(lowering, totals.sizes, partial(_store_total, lowering, output, store, totals))


def _read(lowering: Lowering, operand: Operand, indices: Values) -> Any:
    value = operand.value
    if isinstance(value, MemRef):
        value = destinations.viewed(lowering, operand.type.element, value)
    return value.read(lowering.b, place(lowering, operand, indices)) if isinstance(value, Tensor) else value


class _Probe(NamedTuple):
    """What a payload does, from code that is built and thrown away."""

    uses_memory: bool
    sources: list[set[int]]  # for each output, the outputs whose elements it depends on

    @staticmethod
    def of(lowering: Lowering, nest: Structured) -> "_Probe":
        types = [element_type(operand.type) for operand in nest.operands]
        given: list[Any] = []
        taken: list[Any] = []

        def run(params: list[Value]) -> None:
            given.extend(lowering.unflatten(types, params[nest.rank :]))
            taken.extend(nest.payload(params[: nest.rank], given))

        with lowering.in_kernel():
            block = lowering.b.block([lowering.types.index] * nest.rank + lowering.types.flat_types(types), run)
        reached = [dependents(block.body, scalars_of(element)) for element in given[len(nest.inputs) :]]
        return _Probe(
            any(value.op == "load" or value.op in EFFECTS - {"assert"} for value in instructions_in(block)),
            [{n for n, values in enumerate(reached) if values.intersection(scalars_of(each))} for each in taken],
        )


# Outputs as folds


def _groups(nest: Structured) -> list[list[int]]:
    """The outputs, by the loops that tell their elements apart."""
    groups: dict[frozenset[int], list[int]] = {}
    for number, output in enumerate(nest.outputs):
        groups.setdefault(frozenset(output.dimensions), []).append(number)
    return list(groups.values())


def _can_fold(lowering: Lowering, nest: Structured) -> bool:
    """Whether the outputs can be folds. Each group runs the payload by itself, so none may need another's totals."""
    if not all(output.is_plain for output in nest.outputs):
        return False
    groups = _groups(nest)
    if len(groups) < 2:
        return True
    probe = _Probe.of(lowering, nest)
    running = {number for number, output in enumerate(nest.outputs) if len(output.dimensions) < nest.rank}
    return not probe.uses_memory and all(probe.sources[n] & running <= set(group) for group in groups for n in group)


def _fold_outputs(lowering: Lowering, nest: Structured, extents: Values) -> list[Tensor]:
    """For each output, the elements that the op writes. Where its map has a constant or repeats a loop, there is 1."""
    found: dict[int, Tensor] = {}
    for group in _groups(nest):
        layout = _layout(nest.outputs[group[0]])
        for number, totals in zip(group, _fold_group(lowering, nest, extents, group)):
            found[number] = _laid_out(lowering, totals, layout, _layout(nest.outputs[number]))
    return [found[number] for number in range(len(nest.outputs))]


def _layout(output: Operand) -> list[int | None]:
    """For each of its dimensions, the loop that first appears there."""
    return [
        result.number if isinstance(result, Input) and result not in output.map[:position] else None
        for position, result in enumerate(output.map)
    ]


def _loop_indices(lowering: Lowering, layout: Sequence[int | None], indices: Values, rank: int) -> list[Value]:
    """The indices of all loops: `indices` for those in `layout`, and 0 for the others."""
    known = dict(zip(layout, indices))
    return [known.get(loop, lowering.types.index_constant(0)) for loop in range(rank)]


def _laid_out(lowering: Lowering, tensor: Tensor, old: list[int | None], new: list[int | None]) -> Tensor:
    if old == new:
        return tensor
    zero, one = map(lowering.types.index_constant, (0, 1))
    sizes = [one if loop is None else tensor.sizes[old.index(loop)] for loop in new]
    return tensors.rearranged(
        lowering, tensor, sizes, lambda at: [zero if loop is None else at[new.index(loop)] for loop in old]
    )


def _fold_group(lowering: Lowering, nest: Structured, extents: Values, group: list[int]) -> list[Tensor]:
    layout = _layout(nest.outputs[group[0]])
    reduced = [loop for loop in range(nest.rank) if loop not in layout]
    types = [nest.outputs[number].type.element for number in group]

    def elements(outer: list[Value]) -> list[Any]:
        def step(inner: list[Value], totals: list[Any]) -> list[Any]:
            indices = _loop_indices(lowering, [*layout, *reduced], outer + inner, nest.rank)
            running = {len(nest.inputs) + number: total for number, total in zip(group, totals)}
            given = [running[n] if n in running else _read(lowering, x, indices) for n, x in enumerate(nest.operands)]
            taken = nest.payload(indices, given)
            return [taken[number] for number in group]

        start = _loop_indices(lowering, layout, outer, nest.rank)
        initial = [_read(lowering, nest.outputs[number], start) for number in group]
        return tensors.fold(lowering, [extents[loop] for loop in reduced], types, initial, step)

    sizes = [lowering.types.index_constant(1) if loop is None else extents[loop] for loop in layout]
    totals = tensors.make_all(lowering, types, sizes, elements)
    return [destinations.kept(lowering, each) for each in totals] if reduced else totals


def _written_place(lowering: Lowering, output: Operand, indices: Values) -> list[Value]:
    """Where the total at `indices` lies in the output."""
    rank = max(output.dimensions, default=-1) + 1
    return place(lowering, output, _loop_indices(lowering, _layout(output), indices, rank))


def _spread(lowering: Lowering, output: Operand, totals: Tensor) -> Tensor:
    """The whole output. Beside a constant index, or off a diagonal, it keeps what it had."""
    b, layout, zero = lowering.b, _layout(output), lowering.types.index_constant(0)
    sizes = [size if loop is None else total for loop, size, total in zip(layout, output.value.sizes, totals.sizes)]
    if tuple(sizes) == totals.sizes:
        return totals

    def element(indices: list[Value]) -> Any:
        at = [zero if loop is None else index for loop, index in zip(layout, indices)]
        pairs = zip(indices, _written_place(lowering, output, at))
        is_written = build.all_of(b, [b("eq", index, written) for index, written in pairs if index is not written])
        return slices.either(
            lowering, is_written, totals.element, lambda: totals.read(b, at), lambda: output.value.read(b, indices)
        )

    return tensors.make(lowering, totals.element, sizes, element)


def _store_total(lowering: Lowering, output: Operand, store: Store, totals: Tensor, indices: Values) -> None:
    store(_written_place(lowering, output, indices), totals.read(lowering.b, indices))


# Stores in place


def _apart(nest: Structured, extents: Values) -> list[int]:
    return sorted(set(range(nest.rank)).intersection(*(separating_loops(each, extents) for each in nest.outputs)))


def _memref_stores(lowering: Lowering, nest: Structured) -> list[Store]:
    def store(memref: MemRef, indices: Values, element: Any) -> None:
        memory.store_at(lowering.b, element, memref, indices)

    return [partial(store, output.value) for output in nest.outputs]


def _in_place(
    lowering: Lowering, nest: Structured, extents: Values, stores: Sequence[Store], parallel: Sequence[int]
) -> None:
    b = lowering.b
    serial = [loop for loop in range(nest.rank) if loop not in parallel]

    def point(outer: Values, inner: Values) -> None:
        indices = _loop_indices(lowering, [*parallel, *serial], [*outer, *inner], nest.rank)
        taken = nest.payload(indices, [_read(lowering, operand, indices) for operand in nest.operands])
        for output, store, element in zip(nest.outputs, stores, taken):
            store(place(lowering, output, indices), element)

    outer_extents, inner_extents = ([extents[loop] for loop in loops] for loops in (parallel, serial))
    if lowering.on_host:
        with lowering.in_kernel():
            build.parallel_loops(b, outer_extents, inner_extents, point)
    else:
        tensors.parallel(lowering, outer_extents + inner_extents, lambda indices: point(indices, ()))


def _frozen(lowering: Lowering, operand: Operand) -> Operand:
    if not isinstance(operand.value, MemRef):
        return operand
    return operand._replace(value=destinations.snapshot(lowering, operand.type.element, operand.value))


def _may_overlap(input: Operand, output: Operand, is_map: bool) -> bool:
    """Whether a step may read what another one writes. Two arguments are taken to be the same view, or apart."""
    if not isinstance(input.value, MemRef) or (is_map and (input.value, input.map) == (output.value, output.map)):
        return False
    first, second = _allocation(input.value.base), _allocation(output.value.base)
    if first.op not in _ALLOCATIONS or second.op not in _ALLOCATIONS:
        return True
    return first is second or (first.op == second.op != "new_buffer" and first.attr == second.attr)


def _allocation(base: Value) -> Value:
    while base.op in ("access", "generic", "view", "reinterpret"):
        base = base.args[0]
    return base
