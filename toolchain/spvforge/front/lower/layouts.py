"""A memref type's layout as strides and an offset, and its memory space."""

from spvforge.diagnostics import SourceError
from spvforge.front.syntax.affine import AffineMap, Expression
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


def space_of(type: SourceType) -> str:
    space = plain(type.space)
    if not isinstance(space, int | str | None) or space not in _SPACES:
        raise SourceError(f"the memory space of {type} is not supported; use a global, workgroup or private one")
    return _SPACES[space]


def strided_layout(type: SourceType) -> Strided | None:
    """None for the row-major layout."""
    layout: Strided | AffineMap | None = type.layout
    if not isinstance(layout, AffineMap):
        return layout
    terms = _linear_terms(layout.results[0], layout.dimensions) if len(layout.results) == 1 else None
    if terms is None:
        raise SourceError(f"the layout of {type} is not strided; run mlir-opt --normalize-memrefs first")
    return Strided(tuple(terms.get(i, 0) for i in range(layout.dimensions)), terms.get(_CONSTANT, 0))


def static_layout(type: SourceType) -> Strided:
    """Also for the row-major layout."""
    strides: list[Size] = [1]
    for size in reversed(type.shape[1:]):
        strides.append(None if size is None or strides[-1] is None else strides[-1] * size)
    return strided_layout(type) or Strided(tuple(reversed(strides[: len(type.shape)])), 0)


_CONSTANT = -1


def _linear_terms(expression: Expression, dimensions: int) -> dict[int, Size] | None:
    """The factor of each dimension, and the constant term. A factor that holds a symbol is dynamic."""
    if isinstance(expression, int):
        return {_CONSTANT: expression}
    if len(expression) == 2:
        return {expression[1]: 1} if expression[1] < dimensions else {_CONSTANT: None}
    left, right = _linear_terms(expression[1], dimensions), _linear_terms(expression[2], dimensions)
    if left is None or right is None:
        return None
    if expression[0] == "+":
        pairs = {key: (left.get(key, 0), right.get(key, 0)) for key in left | right}
        return {key: None if x is None or y is None else x + y for key, (x, y) in pairs.items()}
    terms, factors = (left, right) if list(right) == [_CONSTANT] else (right, left)
    if expression[0] != "*" or list(factors) != [_CONSTANT]:
        return None
    factor = factors[_CONSTANT]
    return {key: None if term is None or factor is None else term * factor for key, term in terms.items()}
