"""SPIR-V's instructions on matrices."""

from collections.abc import Callable, Sequence
from typing import Any

from spvforge.front.lower.lowering import Lowering, types_of
from spvforge.front.spirv.lower.floats import dot
from spvforge.front.spirv.lower.rules import InstructionRule, Scalars
from spvforge.front.spirv.lower.signatures import (
    mistyped,
)
from spvforge.front.spirv.lower.types import details, scalar_types
from spvforge.front.spirv.lower.values import from_scalars, scalars_of
from spvforge.front.syntax.tree import Operation
from spvforge.front.syntax.types import SourceType
from spvforge.ir.builder import Builder
from spvforge.ir.nodes import Value

Columns = Sequence[Sequence[Value]]

Shape = tuple[str, ...]  # names for a matrix's rows and columns, or for a vector's length; empty for a scalar


def _shape(type: SourceType) -> tuple[int, ...] | None:
    """The sizes of a matrix, vector or scalar of floats. None for any other type."""
    found = details(type)
    if found.form == "matrix":
        return found.element.element_count, found.length
    return type.dimensions if type.scalar.kind == "float" and found.form != "refused" else None


def _matrix_rule(operands: Sequence[Shape], result: Shape, build: Callable[..., Scalars]) -> InstructionRule:
    """Sizes of the same name must be equal. `build(b, *operands)` is given each as its columns; a vector is one."""

    def lower(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
        given = types_of([*op.operands, *op.results])
        sizes: dict[str, int] = {}
        for type, names in zip(given, [*operands, result]):
            has_same_scalar = scalar_types(type)[:1] == scalar_types(given[0])[:1]
            shape = _shape(type)
            if shape is None or len(shape) != len(names) or not has_same_scalar:
                raise mistyped(op)
            for name, size in zip(names, shape):
                if sizes.setdefault(name, size) != size:
                    raise mistyped(op)
        heights = [sizes[names[0]] if names else 1 for names in operands]
        columns = [_columns(scalars_of(arg), height) for arg, height in zip(args, heights)]
        return from_scalars(given[-1], build(lowering.b, *columns))

    return InstructionRule(lower, len(operands))


def _columns(scalars: Scalars, height: int) -> Columns:
    return [scalars[start : start + height] for start in range(0, len(scalars), height)]


def _transpose(b: Builder, matrix: Columns) -> Scalars:
    return [x for row in zip(*matrix) for x in row]


def _times_scalar(b: Builder, matrix: Columns, scalar: Columns) -> Scalars:
    return [b("fmul", x, scalar[0][0]) for column in matrix for x in column]


def _vector_times(b: Builder, vector: Columns, matrix: Columns) -> Scalars:
    return [dot(b, vector[0], column) for column in matrix]


def _outer_product(b: Builder, left: Columns, right: Columns) -> Scalars:
    return [b("fmul", x, y) for y in right[0] for x in left[0]]


def _product(b: Builder, left: Columns, right: Columns) -> Scalars:
    return [dot(b, row, column) for column in right for row in zip(*left)]


def _cofactor(b: Builder, matrix: Columns, column: int, row: int) -> Value:
    rest = [[*line[:row], *line[row + 1 :]] for i, line in enumerate(matrix) if i != column]
    minor = _determinant(b, rest)
    return b("fneg", minor) if (column + row) % 2 else minor


def _determinant(b: Builder, matrix: Columns) -> Value:
    """By Laplace's expansion. The builder shares the minors that repeat."""
    if len(matrix) == 1:
        return matrix[0][0]
    return dot(b, matrix[0], [_cofactor(b, matrix, 0, row) for row in range(len(matrix))])


def _inverse(b: Builder, matrix: Columns) -> Scalars:
    determinant = _determinant(b, matrix)
    lines = range(len(matrix))
    return [b("fdiv", _cofactor(b, matrix, row, column), determinant) for column in lines for row in lines]


RULES = {
    "Transpose": _matrix_rule([("m", "n")], ("n", "m"), _transpose),
    "MatrixTimesScalar": _matrix_rule([("m", "n"), ()], ("m", "n"), _times_scalar),
    "MatrixTimesVector": _matrix_rule([("m", "n"), ("n",)], ("m",), _product),
    "VectorTimesMatrix": _matrix_rule([("m",), ("m", "n")], ("n",), _vector_times),
    "MatrixTimesMatrix": _matrix_rule([("m", "k"), ("k", "n")], ("m", "n"), _product),
    "OuterProduct": _matrix_rule([("m",), ("n",)], ("m", "n"), _outer_product),
    "GL.Determinant": _matrix_rule([("n", "n")], (), lambda b, matrix: [_determinant(b, matrix)]),
    "GL.MatrixInverse": _matrix_rule([("n", "n")], ("n", "n"), _inverse),
}
