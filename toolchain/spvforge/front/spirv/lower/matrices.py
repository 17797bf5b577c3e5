"""SPIR-V's instructions on matrices."""

from collections.abc import Callable, Sequence
from typing import Any

from spvforge.front.lower.lowering import Lowering, types_of
from spvforge.front.spirv.lower.floats import dot
from spvforge.front.spirv.lower.meanings import Meaning, Scalars, mistyped
from spvforge.front.spirv.lower.types import details, scalar_types
from spvforge.front.spirv.lower.values import from_scalars, scalars_of
from spvforge.front.syntax.tree import Operation
from spvforge.front.syntax.types import SourceType
from spvforge.ir.builder import Builder
from spvforge.ir.nodes import Value

Columns = Sequence[Sequence[Value]]


def _shape(type: SourceType) -> tuple[int, ...] | None:
    found = details(type)
    if found.form == "matrix":
        return found.element.element_count, found.length
    return type.dimensions if type.scalar.kind == "float" and found.form != "refused" else None


def _shaped(shapes: str, build: Callable[..., Scalars]) -> Meaning:
    """`shapes` has a word for each operand and the result: letters for its rows and columns, or `-` for a scalar.

    `build(b, *operands)` is given each as its columns. A vector is one column.
    """
    expected = [word.strip("-") for word in shapes.split()]

    def lower(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
        given = types_of([*op.operands, *op.results])
        sizes: dict[str, int] = {}
        for type, letters in zip(given, expected):
            scalar, shape = scalar_types(type)[:1], _shape(type)
            if shape is None or len(shape) != len(letters) or scalar != scalar_types(given[0])[:1]:
                raise mistyped(op)
            if any(sizes.setdefault(letter, size) != size for letter, size in zip(letters, shape)):
                raise mistyped(op)
        heights = [sizes[letters[0]] if letters else 1 for letters in expected]
        columns = [
            [values[start : start + height] for start in range(0, len(values), height)]
            for values, height in zip(map(scalars_of, args), heights)
        ]
        return from_scalars(given[-1], build(lowering.b, *columns))

    return Meaning(lower, len(expected) - 1)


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
    determinant, lines = _determinant(b, matrix), range(len(matrix))
    return [b("fdiv", _cofactor(b, matrix, row, column), determinant) for column in lines for row in lines]


MEANINGS = {
    "Transpose": _shaped("mn nm", lambda b, matrix: [x for row in zip(*matrix) for x in row]),
    "MatrixTimesScalar": _shaped("mn - mn", lambda b, matrix, s: [b("fmul", x, s[0][0]) for c in matrix for x in c]),
    "MatrixTimesVector": _shaped("mn n m", _product),
    "VectorTimesMatrix": _shaped("m mn n", lambda b, vector, matrix: [dot(b, vector[0], column) for column in matrix]),
    "MatrixTimesMatrix": _shaped("mk kn mn", _product),
    "OuterProduct": _shaped("m n mn", lambda b, xs, ys: [b("fmul", x, y) for y in ys[0] for x in xs[0]]),
    "GL.Determinant": _shaped("nn -", lambda b, matrix: [_determinant(b, matrix)]),
    "GL.MatrixInverse": _shaped("nn nn", _inverse),
}
