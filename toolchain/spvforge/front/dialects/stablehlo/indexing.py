"""The ops whose indices are data: dynamic slices, gather and scatter.

A slice that would stick out is moved back in. Of a scatter's window, the elements that lie outside are dropped.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from spvforge.front.dialects.stablehlo import known, rules, scalars, shapes, syntax
from spvforge.front.dialects.stablehlo.rules import MISMATCH, others, picked, placed, rule
from spvforge.front.lower import slices, tensor_algorithms, tensor_checks, tensors
from spvforge.front.lower.lowering import Lowering
from spvforge.front.lower.slices import Slice
from spvforge.front.lower.tensor_checks import dimensions, one_element_type
from spvforge.front.lower.tensor_values import Tensor
from spvforge.front.syntax.tree import ANY, Operation
from spvforge.front.syntax.types import SourceType
from spvforge.ir.builder import Values
from spvforge.ir.nodes import Value, signed
from spvforge.tensors import build
from spvforge.tensors.algorithms.scatters import Placement


def _clamped(lowering: Lowering, start: Value, type: SourceType, most: Value) -> Value:
    """A start as an index from 0 to `most`."""
    b, index = lowering.b, lowering.types.index
    if most.is_literal(0):
        return most
    wide = start.type if start.type.bits > index.bits else index
    start = b("smax", start, 0) if scalars.kind_of(type) == scalars.SIGNED else start
    return b.resize(b("umin", b.resize(start, wide), b.resize(most, wide)), index)


def _room(lowering: Lowering, op: Operation, sizes: Values, wholes: Values) -> list[Value]:
    """The highest start of a slice in each dimension."""
    b = lowering.b
    op.require(len(sizes) == len(wholes), "needs a slice of its operand's rank")
    for size, whole in zip(sizes, wholes):
        if size is not whole:
            tensors.require(lowering, op, b("ule", size, whole), "has a slice that is larger than its operand")
    return [lowering.types.index_constant(0) if x is y else b("sub", y, x) for x, y in zip(sizes, wholes)]


def _slice_at(
    lowering: Lowering, op: Operation, whole: Tensor, sizes: Values, starts: list[Tensor]
) -> Slice | Callable[[], Slice]:
    """The slice, or a function that finds it in a kernel if the host lacks a start."""
    are_valid = len(starts) == len(whole.sizes) and all(x.element.kind == "int" and not x.sizes for x in starts)
    op.require(are_valid, "needs an integer of rank 0 as its start in each dimension")
    room = _room(lowering, op, sizes, whole.sizes)

    def find() -> Slice:
        offsets = [_clamped(lowering, known.only(lowering, x), x.element, most) for x, most in zip(starts, room)]
        return Slice(offsets, sizes, [lowering.types.index_constant(1)] * len(sizes))

    are_known = all(most.is_literal(0) or known.elements(lowering, start) for start, most in zip(starts, room))
    return find() if are_known or not lowering.on_host else find


def _dynamic_slice(lowering: Lowering, op: Operation, args: list[Tensor]) -> Tensor:
    op.require(args, "needs an operand")
    source, *starts = args
    sizes = rules.constants(lowering, op, "slice_sizes", len(source.sizes))
    slice = _slice_at(lowering, op, source, sizes, starts)
    if isinstance(slice, Slice):
        return slices.extracted(lowering, source, slice)
    return tensors.rearranged(lowering, source, sizes, lambda at: slice().place(lowering.b, at))


def _dynamic_update_slice(lowering: Lowering, op: Operation, args: list[Tensor]) -> Tensor:
    op.require(len(args) >= 2, "needs an operand and an update")
    b, (target, piece, *starts) = lowering.b, args
    one_element_type(op, [target, piece])
    slice = _slice_at(lowering, op, target, piece.sizes, starts)
    if isinstance(slice, Slice):
        return slices.inserted(lowering, piece, target, slice)

    def change(drafts: list[tensors.Draft]) -> None:
        tensors.parallel(lowering, piece.sizes, lambda at: drafts[0].store(slice().place(b, at), piece.read(b, at)))

    return tensors.update(lowering, [target], change)[0]


class _Windows(NamedTuple):
    """Where the windows of a gather or a scatter lie. A *batch* index picks one of them."""

    indices: Tensor
    vector: int  # the dimension of `indices` that runs along one start, or their rank if there is none
    moved: Sequence[int]  # for each number of a start, the operand's dimension
    paired: dict[int, int]  # for a batching dimension of the operand, its position in the batch
    spanned: Sequence[int]  # the operand's dimensions that a window has
    offsets: Sequence[int]  # the window's dimensions in the gathered tensor, or in the updates
    batch: Values  # its sizes

    def starts(self, lowering: Lowering, batch: Values) -> dict[int, Value]:
        """The numbers of one window's start, by the operand's dimension and in the type of the indices."""
        index, is_fixed = lowering.types.index_constant, all(at.op == "const" for at in batch)
        source = known.view(lowering, self.indices) if is_fixed else self.indices

        def number(position: int) -> Value:
            column = [index(position)] if self.vector < len(source.sizes) else []
            start: Value = source.read(lowering.b, [*batch[: self.vector], *column, *batch[self.vector :]])
            return start

        return {dimension: number(position) for position, dimension in enumerate(self.moved)}

    def unmoved(self, lowering: Lowering, rank: int, batch: Values, offsets: Values) -> list[Value]:
        """An element's indices in the operand, if all starts were 0."""
        given = dict(zip(self.spanned, offsets)) | {dimension: batch[i] for dimension, i in self.paired.items()}
        return [given.get(dimension, lowering.types.index_constant(0)) for dimension in range(rank)]


def _windows(lowering: Lowering, op: Operation, operand: Tensor, indices: Tensor, names: str) -> _Windows:
    """Checks the dimension numbers, which are `op`'s attributes. Gather and scatter differ only in their `names`."""
    offsets_name, collapsed_name, batching_name, partners_name, moved_name = names.split()
    rank, index_rank = len(operand.sizes), len(indices.sizes)
    op.require(indices.element.kind == "int", "needs integers as its indices")
    vector = op.attribute("index_vector_dim", int, 0)
    op.require(0 <= vector <= index_rank, f"needs an 'index_vector_dim' of at most {index_rank}")
    collapsed, batching, moved = (
        dimensions(op, name, rank, ()) for name in (collapsed_name, batching_name, moved_name)
    )
    partners, along = dimensions(op, partners_name, index_rank, ()), others(index_rank, [vector])
    op.require(len(partners) == len(batching) and vector not in partners, "has batching dimensions that do not pair up")
    op.require(set(batching).isdisjoint((*collapsed, *moved)), "uses a batching dimension in a second way")
    lengths = [indices.sizes[vector] if vector < index_rank else lowering.types.index_constant(1)]
    message = f"needs a dimension in '{moved_name}' for each number of an index"
    tensor_checks.agreed_size(lowering, op, [*lengths, lowering.types.index_constant(len(moved))], message)
    tensor_checks.agreed_shape(
        lowering, op, [picked(operand.sizes, batching), picked(indices.sizes, partners)], MISMATCH
    )
    spanned = others(rank, collapsed, batching)
    offsets = dimensions(op, offsets_name, len(along) + len(spanned), ())
    is_valid = len(offsets) == len(spanned) and list(offsets) == sorted(offsets)
    op.require(is_valid, f"needs {len(spanned)} rising dimensions as '{offsets_name}'")
    paired = {dimension: along.index(partner) for dimension, partner in zip(batching, partners)}
    return _Windows(indices, vector, moved, paired, spanned, offsets, picked(indices.sizes, along))


def _gather(lowering: Lowering, op: Operation, args: list[Tensor]) -> Tensor:
    b, (source, indices), rank = lowering.b, args[:2], len(args[0].sizes)
    names = "offset_dims collapsed_slice_dims operand_batching_dims start_indices_batching_dims start_index_map"
    windows = _windows(lowering, rules.fields(op, "dimension_numbers"), source, indices, names)
    if len(args) == 3:
        window = rules.indices_in(lowering, op, args, 2, rank)
    else:
        window = rules.constants(lowering, op, "slice_sizes", rank)
    room = _room(lowering, op, window, source.sizes)
    batch_dimensions = others(len(windows.batch) + len(windows.spanned), windows.offsets)
    sizes = placed([*batch_dimensions, *windows.offsets], [*windows.batch, *picked(window, windows.spanned)])
    is_empty = b.not_(build.all_of(b, [b("ne", size, 0) for size in sizes]))
    for dimension in others(rank, windows.spanned):
        fits = b("or", b("eq", window[dimension], 1), b("and", b("eq", window[dimension], 0), is_empty))
        tensors.require(lowering, op, fits, "needs a size of 1 in each dimension that its slices leave out")

    def origin(at: list[Value]) -> Values:
        batch = picked(at, batch_dimensions)
        place = windows.unmoved(lowering, rank, batch, picked(at, windows.offsets))
        for dimension, start in windows.starts(lowering, batch).items():
            place[dimension] = b("add", _clamped(lowering, start, indices.element, room[dimension]), place[dimension])
        return place

    return tensors.rearranged(lowering, source, sizes, origin)


def _scatter(lowering: Lowering, op: Operation, args: list[Tensor]) -> list[Tensor]:
    count = len(args) // 2
    op.require(count and len(args) % 2, "needs inputs, indices, and an update for each input")
    targets, updates = (rules.one_shape(lowering, op, group) for group in (args[:count], args[count + 1 :]))
    for pair in zip(targets, updates):
        one_element_type(op, pair)
    names = "update_window_dims inserted_window_dims input_batching_dims scatter_indices_batching_dims "
    names += "scatter_dims_to_operand_dims"
    windows = _windows(lowering, rules.fields(op, "scatter_dimension_numbers"), targets[0], args[count], names)
    rank = len(windows.batch) + len(windows.spanned)
    op.require(len(updates[0].sizes) == rank, f"needs updates of rank {rank}")
    types, combine = rules.combiner(lowering, op, op.regions[0], count)
    order = [*others(rank, windows.offsets), *windows.offsets]
    updates = [shapes.transposed(lowering, each, order) for each in rules.promoted(lowering, op, updates, types)]
    batch, window = updates[0].sizes[: len(windows.batch)], updates[0].sizes[len(windows.batch) :]
    tensor_checks.agreed_shape(lowering, op, [batch, windows.batch], "needs one update for each index")
    _room(lowering, op, window, picked(targets[0].sizes, windows.spanned))
    targets = rules.promoted(lowering, op, targets, types)
    if slice := _fixed_slice(lowering, windows, targets[0].sizes, window):
        return _update_slice(lowering, targets, updates, slice, combine)
    is_unique = bool(op.attribute("unique_indices", int, 0)) or len(windows.paired) == len(batch)
    is_aligned = all(size.is_literal(1) for d, size in zip(windows.spanned, window) if d in windows.moved)
    place = partial(_place, lowering, windows, targets[0].sizes)
    return tensor_algorithms.scatter(
        lowering, targets, updates, Placement(place, len(window) if is_aligned else 0, is_unique), combine
    )


def _place(lowering: Lowering, windows: _Windows, sizes: Values, at: list[Value]) -> tuple[Value, Values]:
    """Whether an update is within the targets, and where. `at` has the batch's indices, and then the window's."""
    b, index, batch = lowering.b, lowering.types.index, at[: len(windows.batch)]
    place, inside = windows.unmoved(lowering, len(sizes), batch, at[len(batch) :]), []
    is_signed = scalars.kind_of(windows.indices.element) == scalars.SIGNED
    for dimension, start in windows.starts(lowering, batch).items():
        wide = start.type if start.type.bits > index.bits else index
        start, size = b.resize(start, wide, is_signed), b.resize(sizes[dimension], wide)
        moved = b("add", start, b.resize(place[dimension], wide))
        inside += [b("ult", moved, size)] if is_signed else [b("ult", moved, size), b("ult", start, size)]
        place[dimension] = b.resize(moved, index)
    return build.all_of(b, inside), place


def _fixed_slice(lowering: Lowering, windows: _Windows, sizes: Values, window: Values) -> Slice | None:
    """The one window of a scatter, if it is known to lie within the targets. JAX writes `x.at[1:-1].set(y)` so."""
    if windows.batch or not known.elements(lowering, windows.indices):
        return None
    zero, one = map(lowering.types.index_constant, (0, 1))
    spans = dict(zip(windows.spanned, window))
    extents = [spans.get(dimension, one) for dimension in range(len(sizes))]
    last = [lowering.b("sub", size, 1) for size in window]
    (has_first, offsets), (has_last, _) = (_place(lowering, windows, sizes, at) for at in ([zero] * len(window), last))
    are_static = all(offset.op == "const" and signed(offset) >= 0 for offset in offsets)
    is_inside = are_static and has_first.is_literal(1) and has_last.is_literal(1)
    has_room = all(size.op == "const" and size.literal for d, size in enumerate(sizes) if d not in spans)
    return Slice(offsets, extents, [one] * len(sizes)) if is_inside and has_room else None


def _update_slice(
    lowering: Lowering, targets: list[Tensor], updates: list[Tensor], slice: Slice, combine: rules.Combine
) -> list[Tensor]:
    b, news = lowering.b, [tensors.reshaped(lowering, update, slice.sizes) for update in updates]

    def combined(at: list[Value]) -> list[Any]:
        return combine([target.read(b, slice.place(b, at)) for target in targets], [new.read(b, at) for new in news])

    pieces = tensors.make_all(lowering, [target.element for target in targets], slice.sizes, combined)
    return [slices.inserted(lowering, piece, target, slice) for piece, target in zip(pieces, targets)]


RULES = {
    "dynamic_slice": rule(_dynamic_slice, ANY, syntax.form(sizes="slice_sizes"), is_cheap=True).reading("slice_sizes"),
    "dynamic_update_slice": rule(_dynamic_update_slice, ANY),
    "gather": rule(_gather, 2, syntax.generic_only).reading("dimension_numbers slice_sizes"),
    "dynamic_gather": rule(_gather, 3, syntax.generic_only).reading("dimension_numbers"),
    "scatter": rule(_scatter, ANY, syntax.generic_only, ANY, regions=1).reading(
        "scatter_dimension_numbers unique_indices"
    ),
}
