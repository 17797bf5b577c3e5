"""Allocates, fills and copies memrefs. In a program's host code their memory is a buffer, and the work a kernel."""

from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

from spvforge.front.lower import memory, tensors
from spvforge.front.lower.affine_maps import results_at
from spvforge.front.lower.converter import MemRef
from spvforge.front.lower.layouts import as_map, layout_map, space_of
from spvforge.front.lower.lowering import Lowering
from spvforge.front.syntax.affine import AffineMap, Binary, Expression, Input
from spvforge.front.syntax.types import SourceType
from spvforge.ir import types as ir
from spvforge.ir.analysis.ranges import Ranges
from spvforge.ir.builder import Builder, Values
from spvforge.ir.nodes import Value, constant
from spvforge.tensors import build

_LEAST_BYTES = 16
_Range = tuple[Value, Value]  # the least and the greatest value, as i64


def allocate(lowering: Lowering, type: SourceType, operands: Values) -> MemRef:
    """Allocates a memref. `operands` are the dynamic sizes, and then the layout's symbols.

    In a kernel, memory that is not the workgroup's can reach no other invocation, so it is private.
    """
    b = lowering.b
    space = ir.WORKGROUP if space_of(type) == ir.WORKGROUP else ir.FUNCTION
    if lowering.on_host:
        return _in_buffer(lowering, type, operands)
    # Tiling gives the last tile the size `min(tile, rest)`, and the tiles of its inputs sizes made from that.
    memref = memory.allocate(b, lowering.types, type, space, operands, Ranges(lowering.counters, b.function.kernel))
    may_run_again = b.function.linkage == "internal" or b.body is not b.function.block.body
    if may_run_again:
        b.effect("allocate", ir.VOID, (memref.base,))
    return memref


def _in_buffer(lowering: Lowering, type: SourceType, operands: Values) -> MemRef:
    b, types, given = lowering.b, lowering.types, iter(operands)
    sizes = [next(given) if size is None else types.index_constant(size) for size in type.shape]
    extents = _extents(lowering, type, sizes, list(given)) if type.layout else sizes
    scalar, count = types.stored(type.element)
    scalars = build.checked_count(b, [*extents, types.index_constant(count)], types.index, "memref")
    if scalars.op == "const":  # as from malloc, on whose slack some sources rely
        scalars = b("umax", scalars, 8 * _LEAST_BYTES // ir.bits_in_array(scalar))
    in_index = [b.resize(extent, types.index) for extent in extents] if layout_map(type) else []
    base = b.effect("new_buffer", ir.elements_pointer(scalar, 0, ir.BUFFER), (scalars,))
    return memory.in_new_memory(b, types, type, base, operands, in_index)


def _extents(lowering: Lowering, type: SourceType, sizes: Values, symbols: Values) -> list[Value]:
    """The sizes of the row-major memory that the layout indexes, as i64."""
    b, map = lowering.b, as_map(type)
    wide = partial(b.resize, type=ir.I64, signed=True)
    inputs = [(constant(ir.I64, 0), b("sub", wide(size), 1)) for size in sizes]
    inputs += [(wide(symbol), wide(symbol)) for symbol in symbols]
    is_empty = b("eq", build.checked_count(b, sizes, ir.I64, "memref"), 0)
    extents = []
    for result in map.results:
        low, high = _range(b, result, inputs)
        if not layout_map(type):
            message = f"{type} reaches before the start of its memory"
            build.require(b, b("or", is_empty, b("sge", low, 0)), message)
        extents.append(b.select(is_empty, 0, b("add", high, 1)))
    return extents


def _range(b: Builder, expression: Expression, inputs: Sequence[_Range]) -> _Range:
    if isinstance(expression, int):
        return constant(ir.I64, expression), constant(ir.I64, expression)
    if isinstance(expression, Input):
        return inputs[expression.number]
    left, right = _range(b, expression.left, inputs), _range(b, expression.right, inputs)
    if expression.operator == "mod":
        return constant(ir.I64, 0), b("sub", right[1], 1)
    step = AffineMap(2, 0, (Binary(expression.operator, Input(0), Input(1)),))
    corners = [results_at(b, ir.I64, step, [x, y])[0] for x in left for y in right]
    return reduce(partial(b, "smin"), corners), reduce(partial(b, "smax"), corners)


def fill(lowering: Lowering, target: MemRef, element: Any) -> None:
    b = lowering.b
    (target,) = _merged(b, [target], target.sizes)
    tensors.parallel(lowering, target.sizes, lambda at: memory.store_at(b, element, target, at))


def copy(lowering: Lowering, element: SourceType, origin: MemRef, target: MemRef, sizes: Values) -> None:
    """Copies the elements whose indices are below `sizes`."""
    b = lowering.b
    origin, target = _merged(b, [origin, target], sizes)

    def move(indices: list[Value]) -> None:
        value = memory.load_at(b, lowering.types, element, origin, indices)
        memory.store_at(b, value, target, indices)

    tensors.parallel(lowering, target.sizes, move)


def _merged(b: Builder, memrefs: Sequence[MemRef], sizes: Values) -> list[MemRef]:
    """Views of the same elements, in which dimensions without a gap between them are one."""
    if any(memref.map for memref in memrefs):
        return [memref._replace(sizes=tuple(sizes)) for memref in memrefs]
    lengths: list[Value] = []
    strides: list[list[Value]] = []  # for each merged dimension, those of all memrefs
    for dimension in reversed(range(len(sizes))):
        own = [memref.strides[dimension] for memref in memrefs]
        if lengths and own == [b("mul", stride, lengths[0]) for stride in strides[0]]:
            lengths[0] = b("mul", lengths[0], sizes[dimension])
        elif not sizes[dimension].is_literal(1):
            lengths.insert(0, sizes[dimension])
            strides.insert(0, own)
    return [
        MemRef(memref.base, memref.offset, tuple(lengths), tuple(own[i] for own in strides))
        for i, memref in enumerate(memrefs)
    ]
