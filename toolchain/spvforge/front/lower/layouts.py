"""A memref type's layout, as strides and an offset or else as a map, and its memory space."""

from functools import lru_cache

from spvforge.diagnostics import SourceError
from spvforge.front.lower import layout_maps
from spvforge.front.syntax.affine import AffineMap, Binary, Expression, Input
from spvforge.front.syntax.attributes import plain
from spvforge.front.syntax.types import Size, SourceType, Strided, memref_type
from spvforge.interning import RECENT
from spvforge.ir import types as ir

# Upstream's numbers for memory spaces, gpu's address spaces, and SPIR-V's storage classes.
_SPACES = {
    None: ir.BUFFER, 1: ir.BUFFER, "global": ir.BUFFER, "StorageBuffer": ir.BUFFER, "CrossWorkgroup": ir.BUFFER,
    "Generic": ir.BUFFER, 4: ir.BUFFER, "Uniform": ir.BUFFER, "UniformConstant": ir.BUFFER, "constant": ir.BUFFER,
    3: ir.WORKGROUP, "workgroup": ir.WORKGROUP, "Workgroup": ir.WORKGROUP,
    5: ir.FUNCTION, 6: ir.FUNCTION, "private": ir.FUNCTION, "Private": ir.FUNCTION, "Function": ir.FUNCTION,
}  # fmt: skip

CONSTANT_TERM = -1  # the key of the constant term, beside the numbers of dimensions


def space_of(type: SourceType) -> str:
    space = plain(type.space)
    if not isinstance(space, int | str | None) or space not in _SPACES:
        raise SourceError(f"the memory space of {type} is not supported; use a global, workgroup or private one")
    return _SPACES[space]


def strided_layout(type: SourceType) -> Strided | None:
    """The strides and offset that a memref type states. None for the row-major layout; any other is an error."""
    layout: Strided | AffineMap | None = type.layout
    if not isinstance(layout, AffineMap):
        return layout
    if strided := _as_strided(layout):
        return strided
    raise SourceError(f"this needs a strided layout, which {type} lacks; copy it into a memref that has one")


def _as_strided(map: AffineMap) -> Strided | None:
    terms = linear_terms(map.results[0], map.dimensions) if len(map.results) == 1 else None
    if terms is None:
        return None
    return Strided(tuple(terms.get(i, 0) for i in range(map.dimensions)), terms.get(CONSTANT_TERM, 0))


def layout_map(type: SourceType) -> AffineMap | None:
    """The map of a memref type whose layout is not strided, such as a tiled one. None for any other type."""
    return _layout_map(type) if isinstance(type.layout, AffineMap) else None


@lru_cache(RECENT)
def _layout_map(type: SourceType) -> AffineMap | None:
    map: AffineMap = type.layout
    if _as_strided(map):
        return None
    layout_maps.check_map(map)
    return map


def as_map(type: SourceType) -> AffineMap:
    """Any layout as a map. The symbols of `strided<...>` are its `?`s, the offset first."""
    rank = len(type.shape)
    if not isinstance(type.layout, Strided):
        return type.layout or AffineMap(rank, 0, tuple(map(Input, range(rank))))
    stated = [type.layout.offset, *type.layout.strides]
    symbols = iter(range(rank, rank + len(stated)))
    offset, *strides = (Input(next(symbols)) if n is None else n for n in stated)
    total: Expression = offset
    for i, stride in enumerate(strides):
        total = Binary("+", total, Binary("*", Input(i), stride))
    return AffineMap(rank, stated.count(None), (total,))


@lru_cache(RECENT)
def memory_type(type: SourceType) -> SourceType:
    """What a host or another module passes for `type`: itself, or the row-major memref that its map indexes."""
    map = layout_map(type)
    if not map:
        return type
    if max(layout_maps.inputs_of(*map.results), default=-1) >= map.dimensions:
        raise SourceError(f"nothing here gives the symbols of {type} a value; write their numbers in the map")
    ranges = layout_maps.index_ranges(type.shape)
    shape = [0 if 0 in type.shape else layout_maps.extent_of(result, ranges) for result in map.results]
    return memref_type(shape, type.element, None, type.space)


def static_layout(type: SourceType) -> Strided:
    """Like `strided_layout`, but also for the row-major layout."""
    strides: list[Size] = [1]
    for size in reversed(type.shape[1:]):
        strides.append(_times(strides[-1], size))
    return strided_layout(type) or Strided(tuple(reversed(strides[: len(type.shape)])), 0)


def linear_terms(expression: Expression, dimensions: int) -> dict[int, Size] | None:
    """The factor of each dimension, and the constant term; or None if the expression is not linear.

    A factor that holds a symbol is dynamic.
    """
    if isinstance(expression, int):
        return {CONSTANT_TERM: expression}
    if isinstance(expression, Input):
        is_symbol = expression.number >= dimensions
        return {CONSTANT_TERM: None} if is_symbol else {expression.number: 1}
    left = linear_terms(expression.left, dimensions)
    right = linear_terms(expression.right, dimensions)
    if left is None or right is None:
        return None
    if expression.operator == "+":
        return {key: _plus(left.get(key, 0), right.get(key, 0)) for key in left | right}
    if expression.operator == "*" and right.keys() == {CONSTANT_TERM}:
        return {key: _times(term, right[CONSTANT_TERM]) for key, term in left.items()}
    if expression.operator == "*" and left.keys() == {CONSTANT_TERM}:
        return {key: _times(term, left[CONSTANT_TERM]) for key, term in right.items()}
    return None


def _plus(x: Size, y: Size) -> Size:
    return None if x is None or y is None else x + y


def _times(x: Size, y: Size) -> Size:
    return None if x is None or y is None else x * y
