"""A memref type's layout as strides and an offset, and its memory space."""

from spvforge.diagnostics import SourceError
from spvforge.front.syntax.affine import AffineMap, Expression, Input
from spvforge.front.syntax.attributes import plain
from spvforge.front.syntax.types import Size, SourceType, Strided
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
    """The strides and offset that a memref type states. None for the row-major layout."""
    layout: Strided | AffineMap | None = type.layout
    if not isinstance(layout, AffineMap):
        return layout
    terms = linear_terms(layout.results[0], layout.dimensions) if len(layout.results) == 1 else None
    if terms is None:
        raise SourceError(f"the layout of {type} is not strided; run mlir-opt --normalize-memrefs first")
    return Strided(tuple(terms.get(i, 0) for i in range(layout.dimensions)), terms.get(CONSTANT_TERM, 0))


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
