"""Builds the ops on cooperative matrices, for the dialects that have such a type."""

from collections.abc import Callable

from spvforge import limits
from spvforge.diagnostics import SourceError
from spvforge.front.lower.lowering import Lowering
from spvforge.front.syntax.tree import Operation
from spvforge.ir import types as ir
from spvforge.ir.attributes import Order, Signs
from spvforge.ir.builder import Builder, Values
from spvforge.ir.nodes import Value

_ELEMENTS = (ir.I8, ir.I16, ir.I32, ir.I64, ir.F16, ir.BF16, ir.F32, ir.F64)


def checked_type(element: ir.Type, rows: int, columns: int, use: str) -> ir.Type:
    if element not in _ELEMENTS:
        raise SourceError(f"a cooperative matrix cannot have elements of {element}")
    if not 0 < rows * columns <= limits.VECTOR_ELEMENTS:
        raise SourceError(f"a cooperative matrix needs 1 to {limits.VECTOR_ELEMENTS:,} elements")
    return ir.matrix(element, rows, columns, use)


def splat(b: Builder, type: ir.Type, scalar: Value) -> Value:
    return b.pure("matrix_splat", type, (scalar,))


def extract(b: Builder, matrix: Value, index: Value) -> Value:
    return b.pure("matrix_extract", matrix.type.element, (matrix, b.resize(index, ir.I32)))


def insert(b: Builder, matrix: Value, index: Value, element: Value) -> Value:
    return b.pure("matrix_insert", matrix.type, (matrix, b.resize(index, ir.I32), element))


def mapped(b: Builder, op: Operation, type: ir.Type, matrices: Values, build: Callable[..., Value]) -> Value:
    """A matrix whose elements `build(*scalars)` gives, from those of `matrices`."""
    are_alike = all((each.type.shape, each.type.use) == (type.shape, type.use) for each in matrices)
    op.require(are_alike, "needs matrices of one shape and use")
    block = b.block([matrix.type.element for matrix in matrices], lambda scalars: [build(*scalars)])
    return b.nest("matrix_map", matrices, [block], [type])[0]


def read(b: Builder, type: ir.Type, stride: Value, by_columns: bool, element: Callable[[Value], Value]) -> Value:
    """Loads a matrix. `stride` and the offset that `element` is given count the matrix's elements."""
    block = b.block([ir.I32], lambda params: [element(params[0])])
    return b.nest("matrix_read", [b.resize(stride, ir.I32)], [block], [type], Order(by_columns))[0]


def write(b: Builder, matrix: Value, stride: Value, by_columns: bool, store: Callable[[Value, Value], None]) -> None:
    """Like `read`. `store` is given an offset and the element for it."""
    block = b.block([ir.I32, matrix.type.element], lambda params: store(*params))
    b.nest("matrix_write", [matrix, b.resize(stride, ir.I32)], [block], [], Order(by_columns))


def multiply(lowering: Lowering, op: Operation, type: ir.Type, operands: Values, signs: Signs) -> Value:
    a, b, c = (operand.type for operand in operands)
    uses = [each.use for each in (a, b, c, type)]
    op.require(uses == ["A", "B", "Accumulator", "Accumulator"], "needs an A, a B and an accumulator, in that order")
    fits = a.shape[1] == b.shape[0] and c.shape == type.shape == (a.shape[0], b.shape[1])
    op.require(fits, "has matrices whose shapes do not fit a product")
    op.require(len({each.element.kind for each in (a, b, c, type)}) == 1, "cannot mix integers and floats")
    return lowering.b.effect("matrix_multiply", type, tuple(operands), signs if a.element.kind == "int" else Signs())
