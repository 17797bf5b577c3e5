"""Cholesky and LU factors, and triangular solves, of batches of matrices.

The host steps along the diagonal, and a kernel works on all that one step changes. Half floats are computed in `f32`.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from spvforge.front.dialects.stablehlo import rules, scalars, shapes, syntax
from spvforge.front.dialects.stablehlo.rules import rule
from spvforge.front.lower import tensor_checks, tensors
from spvforge.front.lower.lowering import Lowering
from spvforge.front.lower.tensor_checks import one_element_type
from spvforge.front.lower.tensor_values import Tensor, joined, scalars_of
from spvforge.front.lower.tensors import Draft
from spvforge.front.syntax.tree import Operation
from spvforge.front.syntax.types import F32, I32, INDEX, SourceType
from spvforge.ir import types as ir
from spvforge.ir.builder import Values
from spvforge.ir.nodes import Value, number

_TRANSPOSITIONS = ("TRANSPOSE_INVALID", "NO_TRANSPOSE", "TRANSPOSE", "ADJOINT")


class _Field:
    """Arithmetic on the elements of one real or complex type."""

    def __init__(self, lowering: Lowering, type: SourceType) -> None:
        b = self._b = lowering.b
        self.type = type
        self.subtract, self.multiply, self.divide = (
            partial(scalars.apply, name, b, type) for name in ("subtract", "multiply", "divide")
        )
        self.zero = scalars.of_value(lowering, type, 0)

    def conjugate(self, x: Any) -> Any:
        return [x[0], self._b("fneg", x[1])] if self.type.kind == "complex" else x

    def is_zero(self, x: Any) -> Value:
        return scalars.compare(self._b, scalars.kind_of(self.type), "EQ", x, self.zero)

    def size(self, x: Any) -> Value:
        """The sum of the parts' sizes, by which LAPACK picks a pivot."""
        first, *rest = (self._b("fabs", part) for part in scalars_of(x))
        return self._b("fadd", first, rest[0]) if rest else first


def _matrices(lowering: Lowering, op: Operation, tensor: Tensor, are_square: bool) -> Tensor:
    op.require(len(tensor.sizes) >= 2 and tensor.element.kind != "int", "needs matrices of floats or complex numbers")
    if are_square:
        size = tensor_checks.agreed_size(lowering, op, tensor.sizes[-2:], "needs square matrices")
        tensor = tensor._replace(sizes=(*tensor.sizes[:-2], size, size))
    return rules.converted(lowering, tensor, F32) if 0 < tensor.element.bits < 32 else tensor


def _transposed(lowering: Lowering, matrices: Tensor) -> Tensor:
    rank = len(matrices.sizes)
    return shapes.transposed(lowering, matrices, [*range(rank - 2), rank - 1, rank - 2])


def _by_steps(
    lowering: Lowering, operands: list[Tensor], count: Value, step: Callable[[list[Draft], Value], None]
) -> list[Tensor]:
    zero, one = map(lowering.types.index_constant, (0, 1))
    return tensors.update(
        lowering, operands, lambda drafts: lowering.b.for_((zero, count, one), (), lambda j, _: step(drafts, j))
    )


def cholesky(lowering: Lowering, op: Operation, source: Tensor, is_lower: bool, keeps_rest: bool = False) -> Tensor:
    """The Cholesky factor.

    The other triangle is zero, unless it `keeps_rest`. A matrix that is not positive definite gets NaNs.
    """
    b, a = lowering.b, _matrices(lowering, op, source, are_square=True)
    a = a if is_lower else _transposed(lowering, a)
    field, (*batch, size, _) = _Field(lowering, a.element), a.sizes

    def column(drafts: list[Draft], j: Value) -> None:
        def element(at: list[Value]) -> None:
            matrix, i = at[:-1], b("add", j, at[-1])

            def step(k: list[Value], rests: list[Any]) -> list[Any]:
                left = [drafts[0].load([*matrix, row, *k]) for row in (j, i)]
                return [field.subtract(x, field.multiply(y, field.conjugate(left[0]))) for x, y in zip(rests, left)]

            first = [a.read(b, [*matrix, row, j]) for row in (j, i)]
            square, rest = tensors.fold(lowering, [j], [a.element] * 2, first, step)
            root = b("sqrt", scalars_of(square)[0])
            below = joined(a.element, [b("fdiv", part, root) for part in scalars_of(rest)])
            diagonal = joined(a.element, [root, number(root.type, 0)])
            drafts[0].store([*matrix, i, j], lowering.select(b("eq", i, j), a.element, diagonal, below))

        tensors.parallel(lowering, [*batch, b("sub", size, j)], element)

    blank = a if keeps_rest else tensors.make(lowering, a.element, a.sizes, lambda _: field.zero)
    (factor,) = _by_steps(lowering, [blank], size, column)
    return rules.converted(lowering, factor if is_lower else _transposed(lowering, factor), source.element)


def solve(
    lowering: Lowering, op: Operation, args: list[Tensor], is_left: bool, is_lower: bool, is_unit: bool, form: str
) -> Tensor:
    """Solves op(a) x = b, or x op(a) = b. `form` says what op is, as `transpose_a` does.

    Transposing and reversing turn each case into that of a lower triangle on the left.
    """
    b, type = lowering.b, one_element_type(op, args)
    a, sides = (_matrices(lowering, op, tensor, are_square=i == 0) for i, tensor in enumerate(args))
    is_transposed = form != "NO_TRANSPOSE"
    if is_transposed == is_left:  # x a = b is the same as a' x' = b', so on the right side two transpositions cancel
        a, is_lower = _transposed(lowering, a), not is_lower
    sides = sides if is_left else _transposed(lowering, sides)
    *batch, size = tensor_checks.agreed_shape(lowering, op, [a.sizes[:-1], sides.sizes[:-1]], rules.MISMATCH)
    field = _Field(lowering, a.element)
    flipped = [] if is_lower else [len(batch), len(batch) + 1]
    a, sides = shapes.reversed_in(lowering, a, flipped), shapes.reversed_in(lowering, sides, flipped[:1])

    def coefficient(at: Values) -> Any:
        return field.conjugate(a.read(b, at)) if form == "ADJOINT" else a.read(b, at)

    def unknown(rest: Any, matrix: Values, row: Value) -> Any:
        return rest if is_unit else field.divide(rest, coefficient([*matrix, row, row]))

    def eliminate(drafts: list[Draft], j: Value) -> None:
        def element(at: list[Value]) -> None:
            matrix, i, column = at[:-2], b("add", b("add", j, 1), at[-2]), at[-1]
            term = field.multiply(
                coefficient([*matrix, i, j]), unknown(drafts[0].load([*matrix, j, column]), matrix, j)
            )
            drafts[0].store([*matrix, i, column], field.subtract(drafts[0].load([*matrix, i, column]), term))

        tensors.parallel(lowering, [*batch, b("sub", b("sub", size, j), 1), sides.sizes[-1]], element)

    (rests,) = _by_steps(lowering, [sides], b("sub", size, 1), eliminate)
    x = tensors.make(lowering, a.element, sides.sizes, lambda at: unknown(rests.read(b, at), at[:-2], at[-2]))
    x = shapes.reversed_in(lowering, x, flipped[:1])
    return rules.converted(lowering, x if is_left else _transposed(lowering, x), type)


def lu(lowering: Lowering, op: Operation, source: Tensor) -> list[Tensor]:
    """Both factors in one matrix, and for each step the row that was swapped in, counted from 1 as in LAPACK."""
    b, a = lowering.b, _matrices(lowering, op, source, are_square=False)
    field, (*batch, rows, columns) = _Field(lowering, a.element), a.sizes
    steps = rows if rows is columns else b("umin", rows, columns)
    real = scalars.real_type(a.element)

    def multiplier(x: Any, pivot: Any) -> Any:
        return lowering.select(field.is_zero(pivot), a.element, x, field.divide(x, pivot))

    def column(drafts: list[Draft], j: Value) -> None:
        (matrix, pivots), following = drafts, b("add", j, 1)

        def find_pivot(at: list[Value]) -> None:
            def step(k: list[Value], best: list[Value]) -> Values:
                i = b("add", following, k[0])
                size = field.size(matrix.load([*at, i, j]))
                return [b.select(b("fogt", size, best[1]), *pair) for pair in zip((i, size), best)]

            first = [j, field.size(matrix.load([*at, j, j]))]
            row, _ = tensors.fold(lowering, [b("sub", rows, following)], [INDEX, real], first, step)
            pivots.store([*at, j], b.resize(b("add", row, 1), ir.I32))

        def swap(at: list[Value]) -> None:
            other = b("sub", b.resize(pivots.load([*at[:-1], j]), j.type), 1)
            places = [[*at[:-1], row, at[-1]] for row in (j, other)]
            for place, value in zip(places, [matrix.load(place) for place in reversed(places)]):
                matrix.store(place, value)

        def eliminate(at: list[Value]) -> None:
            def load(*place: Value) -> Any:
                return matrix.load([*at[:-2], *place])

            i, k = (b("add", following, index) for index in at[-2:])
            term = field.multiply(multiplier(load(i, j), load(j, j)), load(j, k))
            matrix.store([*at[:-2], i, k], field.subtract(load(i, k), term))

        tensors.parallel(lowering, batch, find_pivot)
        tensors.parallel(lowering, [*batch, columns], swap)
        tensors.parallel(lowering, [*batch, b("sub", rows, following), b("sub", columns, following)], eliminate)

    undivided, swaps = _by_steps(lowering, [a, tensors.empty(lowering, I32, [*batch, steps])], steps, column)

    def factors(at: list[Value]) -> Any:
        x, k = undivided.read(b, at), b("umin", at[-2], at[-1])
        below = multiplier(x, undivided.read(b, [*at[:-2], k, k]))
        return lowering.select(b("ugt", at[-2], at[-1]), a.element, below, x)

    return [rules.converted(lowering, tensors.make(lowering, a.element, a.sizes, factors), source.element), swaps]


def first_failure(lowering: Lowering, factors: Tensor, must_be_positive: bool) -> Tensor:
    """LAPACK's `info`: the first step, counted from 1, whose diagonal element is unfit. It is 0 if there is none."""
    b, field = lowering.b, _Field(lowering, factors.element)
    *batch, rows, columns = factors.sizes

    def info(at: list[Value]) -> Value:
        def step(k: list[Value], first: list[Value]) -> Values:
            x = factors.read(b, at + k + k)
            fails = b("fule", scalars_of(x)[0], 0) if must_be_positive else field.is_zero(x)
            return [b("umin", first[0], b.select(fails, b.resize(k[0], ir.I32), -1))]

        return b("add", tensors.fold(lowering, [b("umin", rows, columns)], [I32], [number(ir.I32, -1)], step)[0], 1)

    return tensors.make(lowering, I32, batch, info)


def _cholesky(lowering: Lowering, op: Operation, args: list[Tensor]) -> Tensor:
    return cholesky(lowering, op, args[0], bool(op.attribute("lower", int, 0)))


def _triangular_solve(lowering: Lowering, op: Operation, args: list[Tensor]) -> Tensor:
    is_left, is_lower, is_unit = (bool(op.attribute(name, int)) for name in ("left_side", "lower", "unit_diagonal"))
    form = op.choice("transpose_a", _TRANSPOSITIONS)
    op.require(form != "TRANSPOSE_INVALID", "needs a valid 'transpose_a'")
    return solve(lowering, op, args, is_left, is_lower, is_unit, form)


RULES = {
    "cholesky": rule(_cholesky, 1, syntax.form(lower="lower")).reading("lower"),
    "triangular_solve": rule(_triangular_solve, 2, syntax.generic_only).reading(
        "left_side lower unit_diagonal transpose_a"
    ),
}
