"""Constants, and the ops that only move elements."""

from typing import Any

from spvforge import limits
from spvforge.front.dialects.tosa import operands
from spvforge.front.dialects.tosa.operands import Shape, as_result, bounded, require_rank, rule
from spvforge.front.dialects.tosa.syntax import parse_functional
from spvforge.front.dialects.tosa.windows import padded
from spvforge.front.lower import slices, tensor_algorithms, tensors
from spvforge.front.lower.constants import expanded
from spvforge.front.lower.lowering import Lowering
from spvforge.front.lower.tensor_checks import (
    agreed_shape,
    agreed_size,
    dimension,
    dimensions,
    joinable,
    one_element_type,
)
from spvforge.front.lower.tensor_values import Tensor
from spvforge.front.syntax.attributes import Dense
from spvforge.front.syntax.tree import ANY, Operation, Rule
from spvforge.ir import types as ir
from spvforge.ir.builder import Values
from spvforge.ir.nodes import Value
from spvforge.tensors import build
from spvforge.tensors.algorithms.scatters import Placement

_INFERRED = -1  # as a size in a shape


def _lower_const(lowering: Lowering, op: Operation) -> Tensor:
    """The values of a quantised type may be written with another signedness."""
    values, element = expanded(lowering.types, op.attrs.get("values")), operands.result_element(op)
    if not isinstance(values, Dense) or values.type.kind != "tensor":
        raise op.error("needs a tensor of dense elements as 'values'")
    tensor = tensors.constant(lowering, values)
    is_alike = tensor.element.kind == element.kind == "int" and tensor.element.bits == element.bits
    return as_result(lowering, op, tensor._replace(element=element) if is_alike else tensor)


def _lower_const_shape(lowering: Lowering, op: Operation, args: list[Any]) -> Shape:
    type = op.results[0].type
    op.require(type.kind == "tosa", f"gives a !tosa.shape, not {type}")
    return operands.numbers(op, "values", type.payload)


def _rearranged(lowering: Lowering, op: Operation, x: Tensor, sizes: Values, origin: tensors.Body) -> Tensor:
    return operands.make_result(lowering, op, x.element, sizes, lambda at: x.read(lowering.b, origin(at)))


def _lower_concat(lowering: Lowering, op: Operation, *pieces: Tensor) -> Tensor:
    op.require(len({len(piece.sizes) for piece in pieces}) == 1, "needs tensors of one rank")
    one_element_type(op, pieces)
    axis = dimension(op, "axis", len(pieces[0].sizes))
    alike = joinable(lowering, op, pieces, axis, "has operands that differ in another dimension than the joined one")
    return as_result(lowering, op, slices.concatenated(lowering, alike, axis))


def _lower_pad(lowering: Lowering, op: Operation, x: Tensor, amounts: Shape, fill: Tensor) -> Tensor:
    is_alike = fill.element is x.element or (fill.element.kind == x.element.kind == "int")
    op.require(is_alike and fill.element.bits == x.element.bits, f"cannot pad {x.element} with {fill.element}")
    bounded(op, amounts, "its padding", 2 * len(x.sizes), 0)
    return as_result(lowering, op, padded(lowering, op, x, amounts, operands.single(lowering, op, fill, "padding")))


def _lower_reshape(lowering: Lowering, op: Operation, x: Tensor, shape: Shape) -> Tensor:
    b, index = lowering.b, lowering.types.index_constant
    op.require(len(shape) <= limits.RANK, f"has a rank above the limit of {limits.RANK}")
    op.require(bounded(op, shape, "its shape", len(shape), _INFERRED).count(_INFERRED) < 2, "can infer only one size")
    count = build.product(b, x.sizes, ir.I64)
    given = build.checked_count(b, [index(size) for size in shape if size != _INFERRED], lowering.types.index)
    rest = b("udiv", count, b("umax", given, 1))
    whole = b("mul", given, rest) if _INFERRED in shape else given
    agreed_size(lowering, op, [count, whole], "cannot change the number of elements")
    sizes = [_inferred(lowering, op, x, given, rest) if size == _INFERRED else index(size) for size in shape]
    stated = as_result(lowering, op, x._replace(sizes=tuple(sizes))).sizes
    return tensors.reshaped(lowering, x, stated)


def _inferred(lowering: Lowering, op: Operation, x: Tensor, given: Value, rest: Value) -> Value:
    """Where it is plainly the one dynamic size of `x`, it is that value, so later ops know that the two agree."""
    dynamic = [size for size in x.sizes if size.op != "const"]
    static = build.product(lowering.b, [size for size in x.sizes if size.op == "const"], ir.I64)
    return dynamic[0] if len(dynamic) == 1 and static is given else operands.as_size(lowering, op, rest)


def _lower_reverse(lowering: Lowering, op: Operation, x: Tensor) -> Tensor:
    b, axis = lowering.b, dimension(op, "axis", len(x.sizes))
    last = b("sub", x.sizes[axis], 1)
    return _rearranged(lowering, op, x, x.sizes, lambda at: build.replaced(at, axis, b("sub", last, at[axis])))


def _lower_slice(lowering: Lowering, op: Operation, x: Tensor, starts: Shape, lengths: Shape) -> Tensor:
    b, rank, sizes = lowering.b, len(x.sizes), []
    bounded(op, starts, "its start", rank, 0)
    for whole, start, length in zip(x.sizes, starts, bounded(op, lengths, "its size", rank, _INFERRED)):
        fits = b("sge", operands.wide(b, whole), start + max(length, 0))
        tensors.require(lowering, op, fits, "has a slice that does not lie inside its tensor")
        sizes.append(b("sub", whole, start) if length == _INFERRED else lowering.types.index_constant(length))
    return _rearranged(lowering, op, x, sizes, lambda at: [b("add", *pair) for pair in zip(at, starts)])


def _lower_tile(lowering: Lowering, op: Operation, x: Tensor, multiples: Shape) -> Tensor:
    bounded(op, multiples, "its multiples", len(x.sizes), 1)
    sizes = [operands.resized(lowering, op, size, times) for size, times in zip(x.sizes, multiples)]

    def origin(at: Values) -> Values:
        return [i if size is whole else build.modulo(lowering.b, i, size) for i, size, whole in zip(at, x.sizes, sizes)]

    return _rearranged(lowering, op, x, sizes, origin)


def _lower_transpose(lowering: Lowering, op: Operation, x: Tensor) -> Tensor:
    order = dimensions(op, "perms", len(x.sizes))
    op.require(len(order) == len(x.sizes), "needs each dimension in 'perms'")
    sizes = [x.sizes[i] for i in order]
    return _rearranged(lowering, op, x, sizes, lambda at: [at[order.index(i)] for i in range(len(order))])


def _batch(lowering: Lowering, op: Operation, values: Tensor, rows: Tensor) -> Value:
    require_rank(op, values, 3, "values")
    require_rank(op, rows, 2, "indices")
    operands.require_kind(op, "int", rows.element)
    return agreed_size(lowering, op, [values.sizes[0], rows.sizes[0]], "has operands that differ in their batch")


def _row(lowering: Lowering, values: Tensor, rows: Tensor, at: Values) -> tuple[Value, Value]:
    """Whether the index for `at` is in range, and that index."""
    b, index = lowering.b, lowering.types.index
    type = ir.I64 if rows.element.bits > index.bits else index
    row = operands.converted(b, rows.read(b, at[:2]), rows.element, type)
    return b("ult", row, b.resize(values.sizes[1], type)), b.resize(row, index)


def _lower_gather(lowering: Lowering, op: Operation, values: Tensor, rows: Tensor) -> Tensor:
    """TOSA leaves an index out of range unpredictable. It must not read other memory, so it stands for 0."""
    b, batch = lowering.b, _batch(lowering, op, values, rows)
    has_rows = b("or", b("ne", values.sizes[1], 0), b("eq", rows.sizes[1], 0))
    tensors.require(lowering, op, has_rows, "has indices, but no values")

    def origin(at: Values) -> Values:
        return [at[0], b.select(*_row(lowering, values, rows, at), 0), at[2]]

    return _rearranged(lowering, op, values, [batch, rows.sizes[1], values.sizes[2]], origin)


def _lower_scatter(lowering: Lowering, op: Operation, values: Tensor, rows: Tensor, updates: Tensor) -> Tensor:
    """TOSA forbids an index that repeats, but exporters rely on upstream, where the last wins."""
    batch = _batch(lowering, op, values, rows)
    one_element_type(op, [values, updates])
    shapes = [updates.sizes, (batch, rows.sizes[1], values.sizes[2])]
    agreed_shape(lowering, op, shapes, "needs a row of its input for each index")

    def place(at: Values) -> tuple[Value, Values]:
        is_inside, row = _row(lowering, values, rows, at)
        return is_inside, [at[0], row, at[2]]

    (changed,) = tensor_algorithms.scatter(
        lowering, [values], [updates], Placement(place, window=1), lambda _, new: new
    )
    return as_result(lowering, op, changed)


RULES = {
    "const": rule(_lower_const, 0).reading("values"),
    "const_shape": Rule(parse_functional, _lower_const_shape, 0).reading("values"),
    "identity": rule(as_result, 1),
    "concat": rule(_lower_concat, ANY).reading("axis"),
    "pad": rule(_lower_pad, 3, shapes=[1]),
    "reshape": rule(_lower_reshape, 2, shapes=[1]),
    "reverse": rule(_lower_reverse, 1).reading("axis"),
    "slice": rule(_lower_slice, 3, shapes=[1, 2]),
    "tile": rule(_lower_tile, 2, shapes=[1]),
    "transpose": rule(_lower_transpose, 1).reading("perms"),
    "gather": rule(_lower_gather, 2),
    "scatter": rule(_lower_scatter, 3),
}
