"""Transfers between a vector and a block of a memref, which may be permuted, masked or partly out of bounds."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from spvforge.front.dialects.memref.access import check_access, ranked
from spvforge.front.dialects.vector import loops
from spvforge.front.dialects.vector.access import load_active, store_active
from spvforge.front.dialects.vector.lanes import (
    Lanes,
    all_true,
    any_long,
    as_lanes,
    mask_lanes,
    places,
    projected,
    strides_of,
    vector,
)
from spvforge.front.lower import long_vectors, memory
from spvforge.front.lower.lowering import Lowering
from spvforge.front.syntax import forms
from spvforge.front.syntax.affine import AffineMap
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import Operation, Rule, SourceValue
from spvforge.front.syntax.types import I1, INDEX, SourceType, vector_type
from spvforge.ir.nodes import Value, constant
from spvforge.ir.types import BOOL


class _Block(NamedTuple):
    """The part of a memref that is transferred. Its shape, like that of the mask, is in the memref's order."""

    dimensions: list[int]  # those of the memref that it spans
    shape: list[int]
    axes: list[int | None]  # for each dimension of the vector, that of the block, or None where it is broadcast


def _block(op: Operation, memref: SourceType, type: SourceType) -> _Block:
    """The block of `memref` that a vector of `type` is transferred from or to."""
    rank = len(ranked(op, memref).shape)
    inner = memref.element.shape
    outer = vector(op, type).dimensions[: max(0, len(type.shape) - len(inner))]
    fits = memref.element.scalar is type.element and outer + inner == type.shape
    op.require(fits, f"cannot access {type} in {memref}")
    # Without a map, the vector runs along the last dimensions.
    picked: Sequence[int | None] | None = [i if i >= 0 else None for i in range(rank - len(outer), rank)]
    if "permutation_map" in op.attrs:
        map = op.attribute("permutation_map", AffineMap)
        picked = map.picked_dimensions() if map.dimensions == rank else None
    elif len(outer) > rank and outer != (1,):
        picked = None
    if picked is None or len(picked) != len(outer):
        raise op.error(f"needs a 'permutation_map' that picks a dimension of {memref}, or 0, for each of {type}")
    dimensions = sorted(i for i in picked if i is not None)
    axes = [None if i is None else dimensions.index(i) for i in picked]
    return _Block(dimensions, [outer[picked.index(i)] for i in dimensions], axes)


def _parse_place(p: Parser, op: Operation) -> tuple[int, list[SourceValue], list[int], list[SourceType]]:
    """`%memref[%i], %more {attributes} : type, type`"""
    memref = p.use()
    indices = p.resolve_all(p.uses_in("["), INDEX)
    more = p.uses() if p.accept(",") else []
    types = forms.trailing_types(p, op)
    op.require(len(types) == 2, "needs the types of its memref and its vector")
    return memref, indices, more, types


def _resolve_mask(p: Parser, uses: list[int], block: _Block) -> list[SourceValue]:
    """The mask, if there is one. Its type is not written, so one that is defined later has the block's shape."""
    if not uses:
        return []
    known = p.values.get(p.tokens[uses[0]])
    return p.resolve_all(uses, [known.type if known else vector_type(block.shape or [1], I1)])


def _parse_read(p: Parser, op: Operation) -> forms.Types:
    memref, indices, more, (source, type) = _parse_place(p, op)
    mask = _resolve_mask(p, more[1:], _block(op, source, type))
    op.require(more, "needs a padding value")
    op.operands = [p.resolve(memref, source), *indices, p.resolve(more[0], source.element), *mask]
    op.attrs["operandSegmentSizes"] = (1, len(indices), 1, len(mask))
    return (type,)


def _parse_write(p: Parser, op: Operation) -> forms.Types:
    value = p.use()
    p.expect(",")
    memref, indices, more, (type, target) = _parse_place(p, op)
    mask = _resolve_mask(p, more, _block(op, target, type))
    op.operands = [p.resolve(value, type), p.resolve(memref, target), *indices, *mask]
    op.attrs["operandSegmentSizes"] = (1, 1, len(indices), len(mask))
    return ()


def _checked_axes(op: Operation, block: _Block) -> list[int]:
    """The axes along which the block may leave the memref."""
    promises = op.integers("in_bounds", (0,) * len(block.axes))
    op.require(len(promises) == len(block.axes), f"needs {len(block.axes)} booleans as 'in_bounds'")
    return [axis for axis, in_bounds in zip(block.axes, promises) if axis is not None and not in_bounds]


def _reach(
    lowering: Lowering, op: Operation, place: Sequence[SourceValue], block: _Block, masks: Sequence[SourceValue | None]
) -> tuple[list[Value], Lanes]:
    """The position of each element of the block, and whether it is in bounds and not masked off."""
    b = lowering.b
    memref, *indices = (value.lowered for value in place)
    at = memory.positions(b, memref, indices, block.dimensions, block.shape)
    active = all_true(len(at))
    for axis in _checked_axes(op, block):
        index = indices[block.dimensions[axis]]
        size = memref.sizes[block.dimensions[axis]]
        inside = [b("ult", b("add", index, i), size) for i in range(block.shape[axis])]
        active = [b("and", lane, inside[i]) for lane, i in zip(active, projected(block.shape, [axis]))]
    for mask in masks:
        active = [b("and", *pair) for pair in zip(active, mask_lanes(op, mask, block.shape))]
    return at, active


def _reach_in_loop(
    lowering: Lowering,
    op: Operation,
    type: SourceType,
    place: Sequence[SourceValue],
    block: _Block,
    masks: Sequence[SourceValue | None],
) -> loops.Reach:
    """Like `_reach`, for one lane of a long vector of `type`."""
    b, checked = lowering.b, _checked_axes(op, block)
    memref, *indices = (value.lowered for value in place)
    width = lowering.types.scalars(place[0].type.element)[1]
    vectors = [long_vectors.of(b, mask_lanes(op, mask, block.shape)) for mask in masks]

    def reach(index: Value) -> tuple[Value, Value]:
        *outer, lane = long_vectors.coordinates(b, index, [*type.dimensions[: len(block.axes)], width])
        in_block = [outer[block.axes.index(axis)] for axis in range(len(block.shape))]
        active = constant(BOOL, 1)
        for axis in checked:
            start = indices[block.dimensions[axis]]
            moved = b("add", start, b.resize(in_block[axis], start.type))
            active = b("and", active, b("ult", moved, memref.sizes[block.dimensions[axis]]))
        for mask in vectors:
            active = b("and", active, mask.read(long_vectors.place(b, in_block, block.shape)))
        at = loops.position(lowering, place[0], indices, dict(zip(block.dimensions, in_block)))
        return b("add", b("mul", at, width), b.resize(lane, at.type)), active

    return reach


def _order(block: _Block, type: SourceType) -> list[int]:
    """For each element of the vector, its place in the block."""
    strides = strides_of(block.shape)
    return places(type.dimensions, [0 if axis is None else strides[axis] for axis in block.axes])


def lower_read(lowering: Lowering, op: Operation, args: list[Any], mask: SourceValue | None = None) -> Any:
    source, indices, padding, own_mask = op.segments(op.operands, 4)
    op.require(len(source) == 1 and len(own_mask) <= 1, "takes one memref and at most one mask")
    op.require_types(padding, [check_access(op, [*source, *indices])], "its padding")
    type = op.results[0].type
    block = _block(op, source[0].type, type)
    if any_long(lowering, op):
        b, pad = lowering.b, long_vectors.of(lowering.b, padding[0].lowered)
        reach = _reach_in_loop(lowering, op, type, [*source, *indices], block, [*own_mask, mask])
        return loops.load_all(
            lowering, source[0], type.element_count, reach, lambda i: pad.read(b("urem", i, len(pad)))
        )
    at, active = _reach(lowering, op, [*source, *indices], block, [*own_mask, mask])
    elements = load_active(lowering, source[0], at, active, [as_lanes(padding[0].lowered)] * len(at))
    return [lane for place in _order(block, type) for lane in elements[place]]


def lower_write(lowering: Lowering, op: Operation, args: list[Any], mask: SourceValue | None = None) -> None:
    value, target, indices, own_mask = op.segments(op.operands, 4)
    op.require(len(value) == len(target) == 1 and len(own_mask) <= 1, "takes a vector, a memref and at most one mask")
    check_access(op, [*target, *indices])
    block = _block(op, target[0].type, value[0].type)
    sizes = value[0].type.dimensions
    op.require(all(axis is not None or size == 1 for axis, size in zip(block.axes, sizes)), "cannot broadcast")
    if any_long(lowering, op):
        reach = _reach_in_loop(lowering, op, value[0].type, [*target, *indices], block, [*own_mask, mask])
        loops.store_all(lowering.b, target[0], args[0], reach)
        return
    at, active = _reach(lowering, op, [*target, *indices], block, [*own_mask, mask])
    order = _order(block, value[0].type)
    store_active(lowering.b, args[1].base, [at[i] for i in order], [active[i] for i in order], args[0])


RULES = {
    "transfer_read": Rule(_parse_read, lower_read).reading("permutation_map in_bounds"),
    "transfer_write": Rule(_parse_write, lower_write, results=0).reading("permutation_map in_bounds"),
}
