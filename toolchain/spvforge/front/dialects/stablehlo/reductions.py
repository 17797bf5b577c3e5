"""Reductions and sorts."""

from collections.abc import Callable, Sequence
from typing import Any

from spvforge.front.dialects.builtin import RETURN
from spvforge.front.dialects.stablehlo import known, rules, scalars, syntax
from spvforge.front.dialects.stablehlo.rules import picked, placed, rule
from spvforge.front.lower import tensor_algorithms, tensor_checks, tensors
from spvforge.front.lower.lowering import Lowering
from spvforge.front.lower.tensor_algorithms import CompareElements
from spvforge.front.lower.tensor_checks import one_element_type
from spvforge.front.lower.tensor_values import Tensor
from spvforge.front.syntax import forms
from spvforge.front.syntax.parser import Parameter, Parser
from spvforge.front.syntax.tree import ANY, Operation, Region, SourceBlock, SourceValue
from spvforge.front.syntax.types import I1, I32, SourceType
from spvforge.ir import types as ir
from spvforge.ir.nodes import Value


def _parse_reduce(p: Parser, op: Operation) -> forms.Types:
    def pair() -> tuple[int, int]:
        p.expect("(")
        source = p.use()
        p.expect("init")
        p.expect(":")
        initial = p.use()
        p.expect(")")
        return source, initial

    pairs = p.separated(pair)
    applied = p.bare_operation() if p.accept("applies") else None
    p.expect("across")
    op.attrs["dimensions"] = forms.keyword_list(p, "dimensions")
    results = forms.functional_type(p, op, [use for column in zip(*pairs) for use in column])
    if applied:
        op.regions = [_region_of(op, applied, op.operands[-1].type)]
        return results
    p.expect("reducer")
    parameters: list[list[Parameter]] = [p.bracketed("(", p.parameter) for _ in pairs]
    op.require(all(len(each) == 2 for each in parameters), "needs two arguments of its reducer for each input")
    op.regions = [p.region([parameter for column in zip(*parameters) for parameter in column])]
    return results


def _region_of(op: Operation, applied: Operation, type: SourceType) -> Region:
    """The region that `applies` stands for."""
    is_binary = (applied.rule.operands, applied.rule.results, applied.rule.regions) == (2, 1, 0)
    op.require(is_binary, f"cannot apply '{applied.name}', which is no binary op")
    block, end = SourceBlock(applied.at), Operation(rules.END, RETURN, applied.at)
    block.args = applied.operands = [SourceValue(type, applied.at) for _ in range(2)]
    applied.results = end.operands = [SourceValue(type, applied.at)]
    block.ops = [applied, end]
    return [block]


def inputs_and_initials(
    lowering: Lowering, op: Operation, args: Sequence[Tensor], types: list[SourceType]
) -> tuple[list[Tensor], list[Tensor]]:
    """The two halves of `args`, with the element types of the op's body."""
    inputs, initials = rules.one_shape(lowering, op, args[: len(types)]), args[len(types) :]
    op.require(len(initials) == len(inputs) and not any(x.sizes for x in initials), "needs initial values of rank 0")
    for pair in zip(inputs, initials):
        one_element_type(op, pair)
    return rules.promoted(lowering, op, inputs, types), rules.promoted(lowering, op, initials, types)


def _reduce(lowering: Lowering, op: Operation, args: list[Tensor]) -> list[Tensor]:
    types, combine = rules.combiner(lowering, op, op.regions[0], len(args) // 2)
    inputs, initials = inputs_and_initials(lowering, op, args, types)
    sizes = inputs[0].sizes
    reduced = sorted(tensor_checks.dimensions(op, "dimensions", len(sizes)))
    kept = rules.others(len(sizes), reduced)

    def totals(outer: list[Value]) -> list[Any]:
        def step(inner: list[Value], so_far: list[Any]) -> list[Any]:
            return combine(so_far, [x.read(lowering.b, placed(kept + reduced, outer + inner)) for x in inputs])

        return tensors.fold(lowering, picked(sizes, reduced), types, [known.only(lowering, x) for x in initials], step)

    return tensors.make_all(lowering, types, picked(sizes, kept), totals)


def comparator(body: Callable[[Sequence[Any]], list[Any]]) -> CompareElements:
    """A body as an order. It takes two elements of the first operand, then two of the second, and so on."""

    def precedes(x: list[Any], y: list[Any]) -> Value:
        result: Value = body([element for pair in zip(x, y) for element in pair])[0]
        return result

    return precedes


def _sort(lowering: Lowering, op: Operation, args: list[Tensor]) -> list[Tensor]:
    operands = rules.one_shape(lowering, op, args)
    rank, along = len(operands[0].sizes), op.attribute("dimension", int, -1)
    op.require(-rank <= along < rank, f"needs a dimension below {rank} as 'dimension'")
    body = rules.scalar_body(lowering, op, op.regions[0], [x.element for x in operands for _ in range(2)], [I1])
    return tensor_algorithms.sort(lowering, operands, along % rank, comparator(body))


def first_k(
    lowering: Lowering, op: Operation, operands: list[Tensor], along: int, k: Value, precedes: CompareElements
) -> list[Tensor]:
    tensors.require(lowering, op, lowering.b("ule", k, operands[0].sizes[along]), "needs a k within its operand's size")
    return tensor_algorithms.top_k(lowering, operands, along, k, precedes)


def top_k(lowering: Lowering, op: Operation, source: Tensor, k: Value) -> list[Tensor]:
    """The largest of each row, by the total order of floats, and their places. Of equal ones, the first comes first."""
    b, kind = lowering.b, scalars.kind_of(source.element)
    op.require(source.sizes and kind != scalars.COMPLEX, "needs rows of real numbers")

    def precedes(x: list[Any], y: list[Any]) -> Value:
        if kind == scalars.FLOAT:
            return b("sgt", scalars.total_order_key(b, x[0]), scalars.total_order_key(b, y[0]))
        return scalars.compare(b, kind, "GT", x[0], y[0])

    places = tensors.make(lowering, I32, source.sizes, lambda at: b.resize(at[-1], ir.I32))
    return first_k(lowering, op, [source, places], len(source.sizes) - 1, k, precedes)


def static_top_k(lowering: Lowering, op: Operation, args: list[Tensor]) -> list[Tensor]:
    op.require(len(args) == 1 and op.attribute("k", int) >= 0, "needs one operand, and a 'k' that is not negative")
    return top_k(lowering, op, args[0], lowering.types.index_constant(op.attribute("k", int)))


RULES = {
    "reduce": rule(_reduce, ANY, _parse_reduce, ANY, regions=1).reading("dimensions"),
    "sort": rule(_sort, ANY, syntax.generic_only, ANY, regions=1).reading("dimension"),
}
