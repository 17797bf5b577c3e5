"""Lays constant elements out in read-only memory, as a memref's type asks."""

from itertools import product

from spvforge import limits
from spvforge.diagnostics import SourceError
from spvforge.front.lower import memory
from spvforge.front.lower.constants import dense_constants
from spvforge.front.lower.converter import Converter, unknowns
from spvforge.front.lower.layout_maps import value_at
from spvforge.front.lower.layouts import as_map, layout_map, memory_type
from spvforge.front.syntax.attributes import Dense
from spvforge.front.syntax.types import SourceType
from spvforge.ir import types as ir
from spvforge.ir.attributes import Global
from spvforge.ir.nodes import Value, aggregate, constant


def constant_memory(types: Converter, type: SourceType, elements: Dense, name: Global, at: int) -> Value:
    """The base of a memref of `type`. `passes.memory.allocations` makes sure that it is never written."""
    if None in type.shape or unknowns(type):
        raise SourceError(f"a constant needs a static shape and layout, which {type} lacks")
    scalar, count = types.stored(type.element)
    parts = [
        part if part.type is scalar else constant(scalar, part.literal) for part in dense_constants(types, elements)
    ]
    if type.layout and parts:
        parts = _laid_out(type, parts, count)
    if not parts:  # no array is empty
        parts = [constant(scalar, 0)]
    pointer = ir.elements_pointer(scalar, len(parts), ir.CONSTANT)
    return Value("global", pointer, (aggregate(pointer.element, parts),), name, at)


def _laid_out(type: SourceType, scalars: list[Value], count: int) -> list[Value]:
    """Moves row-major scalars, `count` for each element, to their places in the layout. Its gaps are zeros."""
    extent = memory.extent(type)
    if extent * count > limits.CONSTANT_ELEMENTS:
        raise SourceError(f"{type} reaches over more than the limit of {limits.CONSTANT_ELEMENTS:,} elements")
    layout = as_map(type)
    sizes = memory_type(type).dimensions if layout_map(type) else (extent,)
    placed: dict[int, list[Value]] = {}
    for i, indices in enumerate(product(*map(range, type.dimensions))):
        position = 0
        for result, size in zip(layout.results, sizes):
            position = position * size + value_at(result, indices)
        element = scalars[i * count : (i + 1) * count]
        if position < 0:
            raise SourceError(f"{type} reaches before the start of its memory")
        if placed.setdefault(position, element) != element:
            raise SourceError(f"the layout of {type} puts the element {list(indices)} where another value is")
    gap = [constant(scalars[0].type, 0)] * count
    return [scalar for position in range(extent) for scalar in placed.get(position, gap)]
