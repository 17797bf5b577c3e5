"""Ops that tell a tensor's shape, or give its elements another shape or type."""

from typing import Any

from spvforge import limits
from spvforge.front.dialects.memref import access, views
from spvforge.front.lower import tensors
from spvforge.front.lower.lowering import Lowering
from spvforge.front.lower.tensor_checks import agreed_size, ranked, require_sizes, stated_shape
from spvforge.front.lower.tensor_values import Tensor
from spvforge.front.syntax import forms
from spvforge.front.syntax.tree import Operation, Rule
from spvforge.front.syntax.types import INDEX, SourceType
from spvforge.ir import types as ir
from spvforge.ir.builder import Values
from spvforge.ir.formulas import compound
from spvforge.ir.nodes import Value
from spvforge.tensors import build


def _any_rank(op: Operation, type: SourceType) -> SourceType:
    op.require(type.kind in ("tensor", "unranked_tensor"), f"needs a tensor, not {type}")
    return type


def _source(op: Operation) -> Tensor:
    """The first operand. A lowered tensor has a rank, even if its type has none."""
    op.require(op.operands, "needs a tensor")
    _any_rank(op, op.operands[0].type)
    tensor: Tensor = op.operands[0].lowered
    return tensor


def _result_shape(lowering: Lowering, op: Operation, sizes: Values, element: SourceType) -> tuple[Value, ...]:
    type = _any_rank(op, op.results[0].type)
    op.require(type.element is element, "cannot change the element type")
    return stated_shape(lowering, op, sizes, type.shape) if type.kind == "tensor" else tuple(sizes)


def _lower_dim(lowering: Lowering, op: Operation, args: list[Any]) -> Value:
    b, sizes, dimension = lowering.b, _source(op).sizes, args[1]
    op.require_types([op.operands[1], *op.results], [INDEX, INDEX], "its dimension and result")
    tensors.require(lowering, op, b("ult", dimension, len(sizes)), f"asks for a dimension beyond rank {len(sizes)}")
    return compound.choose(b, dimension, sizes) if sizes else dimension


def _lower_rank(lowering: Lowering, op: Operation, args: list[Any]) -> Value:
    op.require_types(op.results, [INDEX], "its result")
    return lowering.types.index_constant(len(_source(op).sizes))


def _lower_cast(lowering: Lowering, op: Operation, args: list[Any]) -> Tensor:
    source = _source(op)
    return source._replace(sizes=_result_shape(lowering, op, source.sizes, source.element))


def _lower_bitcast(lowering: Lowering, op: Operation, args: list[Any]) -> Tensor:
    b, source, element = lowering.b, _source(op), _any_rank(op, op.results[0].type).element
    op.require(element.bits == source.element.bits > 0, f"cannot convert {source.element} to {element}")
    sizes, scalar = _result_shape(lowering, op, source.sizes, element), lowering.types.scalar(element)
    return tensors.make(lowering, element, sizes, lambda at: b.convert("bitcast", source.read(b, at), scalar))


def _require_same_count(lowering: Lowering, op: Operation, first: Values, second: Values) -> None:
    counts = [build.product(lowering.b, sizes, ir.I64) for sizes in (first, second)]
    agreed_size(lowering, op, counts, "cannot change the number of elements")


def _lower_collapse_shape(lowering: Lowering, op: Operation, args: list[Any]) -> Tensor:
    b, source = lowering.b, _source(op)
    groups = views.reassociation(op, ranked(op, op.results[0].type), ranked(op, op.operands[0].type))
    parts = [[source.sizes[i] for i in group] for group in groups]
    sizes = [build.product(b, part, lowering.types.index) for part in parts]

    def origin(indices: list[Value]) -> Values:
        if not groups:
            return [lowering.types.index_constant(0)] * len(source.sizes)
        return [inner for index, part in zip(indices, parts) for inner in build.delinearize(b, index, part)]

    return tensors.rearranged(lowering, source, _result_shape(lowering, op, sizes, source.element), origin)


def _lower_expand_shape(lowering: Lowering, op: Operation, args: list[Any]) -> Tensor:
    b, source = lowering.b, _source(op)
    groups = views.reassociation(op, ranked(op, op.operands[0].type), ranked(op, op.results[0].type))
    sizes = _result_shape(lowering, op, views.expanded_sizes(lowering, op, source.sizes, groups), source.element)
    require_sizes(lowering, op, sizes)
    parts = [[sizes[i] for i in group] for group in groups]
    for whole, part in zip(source.sizes, parts):
        _require_same_count(lowering, op, [whole], part)

    def origin(indices: list[Value]) -> Values:
        grouped = ([indices[i] for i in group] for group in groups)
        return [build.linearize(b, inner, part, lowering.types.index) for inner, part in zip(grouped, parts)]

    return tensors.rearranged(lowering, source, sizes, origin)


def _lower_reshape(lowering: Lowering, op: Operation, args: list[Any]) -> Tensor:
    b, types, source, shape = lowering.b, lowering.types, _source(op), args[1]
    type = ranked(op, op.operands[1].type)
    op.require(len(type.shape) == 1 and type.element.kind in ("int", "index"), "needs a row of integers as its shape")
    op.require(shape.sizes[0].op == "const", "needs a shape whose length is known when compiling")
    op.require(shape.sizes[0].literal <= limits.RANK, f"has a rank above the limit of {limits.RANK}")
    given = [shape.read(b, [types.index_constant(i)]) for i in range(shape.sizes[0].literal)]
    sizes = _result_shape(lowering, op, [b.resize(size, types.index, signed=True) for size in given], source.element)
    require_sizes(lowering, op, sizes)
    _require_same_count(lowering, op, source.sizes, sizes)
    return tensors.reshaped(lowering, source, sizes)


RULES = {
    "dim": Rule(access.parse_dim, _lower_dim, 2),
    "rank": Rule(access.parse_rank, _lower_rank, 1),
    "cast": Rule(forms.conversion, _lower_cast, 1),
    "bitcast": Rule(forms.conversion, _lower_bitcast, 1),
    "collapse_shape": Rule(views.parse_regrouping, _lower_collapse_shape, 1).reading("reassociation"),
    "expand_shape": Rule(views.parse_regrouping, _lower_expand_shape).reading("reassociation static_output_shape"),
    "reshape": Rule(views.parse_reshape, _lower_reshape, 2),
}
