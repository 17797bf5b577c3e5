"""The tm_tensor dialect, in which torch-mlir writes what linalg cannot: scans, sorts, scatters and attention."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from spvforge.front.dialects.builtin import YIELD
from spvforge.front.dialects.linalg.softmax import softmax, working_type
from spvforge.front.dialects.linalg.structured import parse_operands, parse_results
from spvforge.front.lower import destinations, slices, tensor_algorithms, tensor_checks, tensors
from spvforge.front.lower.bodies import region_body
from spvforge.front.lower.dialect import Dialect
from spvforge.front.lower.lowering import Lowering
from spvforge.front.lower.tensor_algorithms import CompareElements
from spvforge.front.lower.tensor_checks import agreed_shape
from spvforge.front.lower.tensor_values import Tensor
from spvforge.front.syntax import forms
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import ANY, Operation, Rule
from spvforge.front.syntax.types import I1
from spvforge.ir import types as ir
from spvforge.ir.builder import Builder, Values
from spvforge.ir.nodes import Value, number
from spvforge.tensors import build
from spvforge.tensors.algorithms.scatters import Placement
from spvforge.tensors.build import replaced, without

_END = "tm_tensor.yield"
_MISMATCH = "has operands whose shapes do not match"
Compute = Callable[[Lowering, Operation, list[Tensor], list[Tensor]], list[Tensor]]  # from the inputs and the outputs


def _parse(p: Parser, op: Operation) -> forms.Types:
    p.attribute_dictionary(op.attrs)
    while (keyword := p.peek()) in ("dimension", "inclusive", "unique_indices"):
        op.attrs[keyword] = forms.keyword_number(p, keyword)
    parse_operands(p, op)
    if p.peek() == "{":
        op.regions = [p.region()]
    return parse_results(p)


def _rule(compute: Compute, attributes: str = "") -> Rule:
    def lower(lowering: Lowering, op: Operation, args: list[Any]) -> None:
        groups = op.segments(op.operands, 2)
        inputs, outputs = ([destinations.contents(lowering, op, operand) for operand in group] for group in groups)
        destinations.deliver(lowering, op, groups[1], compute(lowering, op, inputs, outputs))

    return Rule(_parse, lower, ANY, ANY, regions=ANY, makes_a_program=True).reading(attributes)


def _require_one_element_type(op: Operation, operands: Sequence[Tensor]) -> None:
    op.require(len({tensor.element for tensor in operands}) == 1, "has operands of different element types")


def _scan(lowering: Lowering, op: Operation, inputs: list[Tensor], outputs: list[Tensor]) -> list[Tensor]:
    """An exclusive scan starts with the accumulator. That becomes the last total, if there is a step to make one."""
    op.require((len(inputs), len(outputs)) == (1, 2), "needs one input, and an output and an accumulator")
    b, (source,), (output, accumulator) = lowering.b, inputs, outputs
    _require_one_element_type(op, inputs + outputs)
    type, along = source.element, tensor_checks.dimension(op, "dimension", len(source.sizes))
    sizes = agreed_shape(lowering, op, [source.sizes, output.sizes], _MISMATCH)
    rows = agreed_shape(lowering, op, [without(sizes, along), accumulator.sizes], _MISMATCH)

    def shifted(at: list[Value]) -> Any:
        earlier = partial(source.read, b, replaced(at, along, b("sub", at[along], 1)))
        return slices.either(
            lowering, b("sgt", at[along], 0), type, earlier, partial(accumulator.read, b, without(at, along))
        )

    terms = (
        source._replace(sizes=sizes) if op.attribute("inclusive", int) else tensors.make(lowering, type, sizes, shifted)
    )
    body = region_body(lowering, op, [type, type], _END, [type])
    (totals,) = tensor_algorithms.scan(lowering, [terms], along, lambda total, term: body(total + term))

    def last(row: list[Value]) -> Any:
        total = partial(totals.read, b, [*row[:along], b("sub", sizes[along], 1), *row[along:]])
        return slices.either(lowering, b("sgt", sizes[along], 1), type, total, partial(accumulator.read, b, row))

    return [totals, tensors.make(lowering, type, rows, last)]


def _strict(b: Builder, compare: CompareElements) -> CompareElements:
    """A strict order from `compare`, which may be `<` or `<=`.

    Where it cannot order a NaN in the first operand, that is the greatest number, as it is in PyTorch.
    """

    def precedes(x: list[Any], y: list[Any]) -> Value:
        forward, backward = compare(x, y), compare(y, x)
        strictly = b("and", forward, b.not_(backward))
        if not isinstance(x[0], Value) or x[0].type.kind != "float":
            return strictly
        are_nan = [b("isnan", each[0]) for each in (x, y)]
        x, y = ([b.convert("uitofp", is_nan, each[0].type), *each[1:]] for each, is_nan in zip((x, y), are_nan))
        is_unordered = b("and", b("or", *are_nan), b("eq", forward, backward))
        return b.select(is_unordered, b("and", compare(x, y), b.not_(compare(y, x))), strictly)

    return precedes


def _sort(lowering: Lowering, op: Operation, inputs: list[Tensor], outputs: list[Tensor]) -> list[Tensor]:
    op.require(outputs and not inputs, "sorts its outputs, and takes no inputs")
    sizes = agreed_shape(lowering, op, [output.sizes for output in outputs], _MISMATCH)
    body = region_body(lowering, op, [output.element for output in outputs for _ in range(2)], _END, [I1])
    precedes = _strict(lowering.b, lambda x, y: body([element for pair in zip(x, y) for element in pair])[0])
    operands = [output._replace(sizes=sizes) for output in outputs]
    return tensor_algorithms.sort(lowering, operands, tensor_checks.dimension(op, "dimension", len(sizes)), precedes)


def _top_k(lowering: Lowering, op: Operation, inputs: list[Tensor], outputs: list[Tensor]) -> list[Tensor]:
    """What the outputs hold competes too. Of equal values, the one with the lower index comes first."""
    op.require(len(inputs) in (1, 2) and len(outputs) == 2, "needs values, and values and indices as its outputs")
    b, values, index = lowering.b, inputs[0], outputs[1].element
    op.require(index.kind == "int", "needs integers as its indices")
    along, scalar = tensor_checks.dimension(op, "dimension", len(values.sizes)), lowering.types.scalar(index)
    if len(inputs) == 1:
        inputs = [values, tensors.make(lowering, index, values.sizes, lambda at: b.resize(at[along], scalar))]
    for group in (inputs, outputs):
        agreed_shape(lowering, op, [tensor.sizes for tensor in group], _MISMATCH)
    op.require(len(outputs[0].sizes) == len(values.sizes), _MISMATCH)
    agreed_shape(lowering, op, [without(tensor.sizes, along) for tensor in (values, outputs[0])], _MISMATCH)
    for pair in zip(outputs, inputs):
        _require_one_element_type(op, pair)
    body = region_body(lowering, op, [values.element] * 2, _END, [I1])
    is_better = _strict(b, lambda x, y: body([x[0], y[0]])[0])

    def precedes(x: list[Any], y: list[Any]) -> Value:
        return b("or", is_better(x, y), b("and", b.not_(is_better(y, x)), b("slt", x[1], y[1])))

    candidates = [slices.concatenated(lowering, pair, along) for pair in zip(outputs, inputs)]
    return tensor_algorithms.top_k(lowering, candidates, along, outputs[0].sizes[along], precedes)


def _scatter(lowering: Lowering, op: Operation, inputs: list[Tensor], outputs: list[Tensor]) -> list[Tensor]:
    """Each update is a window in the output's last dimensions, moved by a row of indices. Outside, it is dropped."""
    op.require((len(inputs), len(outputs)) == (2, 1), "needs updates and indices, and one output")
    b, types, (updates, starts), (target,) = lowering.b, lowering.types, inputs, outputs
    _require_one_element_type(op, [updates, target])
    rank, window = len(target.sizes), len(updates.sizes) - 1
    op.require(len(starts.sizes) == 2 and starts.element.kind == "int", "needs rows of integers as its indices")
    depth = starts.sizes[1].literal if starts.sizes[1].op == "const" else 0
    moved = tensor_checks.dimensions(op, "dimension_map", rank, tuple(range(min(depth, rank))))
    op.require(0 <= window <= rank and set(moved) >= set(range(rank - window)), "does not place its updates in full")
    agreed_shape(lowering, op, [starts.sizes, [updates.sizes[0], types.index_constant(len(moved))]], _MISMATCH)
    extents = [types.index_constant(1)] * (rank - window) + list(updates.sizes[1:])
    for extent, size in zip(extents[rank - window :], target.sizes[rank - window :]):
        tensors.require(lowering, op, b("sle", extent, size), "has updates that are larger than its output")

    def place(at: list[Value]) -> tuple[Value, Values]:
        indices, inside = [types.index_constant(0)] * (rank - window) + at[1:], []
        for column, dimension in enumerate(moved):
            start = starts.read(b, [at[0], types.index_constant(column)])
            wide = start.type if start.type.bits > types.index.bits else types.index
            moved_index = b("add", b.resize(start, wide, signed=True), b.resize(indices[dimension], wide))
            inside.append(b("ult", moved_index, b.resize(target.sizes[dimension], wide)))
            indices[dimension] = b.resize(moved_index, types.index)
        return build.all_of(b, inside), indices

    is_aligned = all(extents[dimension].is_literal(1) for dimension in moved)
    placement = Placement(place, window if is_aligned else 0, bool(op.attribute("unique_indices", int, 1)))
    body = region_body(lowering, op, [target.element] * 2, _END, [target.element])
    return tensor_algorithms.scatter(lowering, outputs, [updates], placement, lambda old, new: body(new + old))


def _attention(lowering: Lowering, op: Operation, inputs: list[Tensor], outputs: list[Tensor]) -> list[Tensor]:
    """softmax(query x key' / sqrt(depth) + mask) x value, where a row that is masked throughout gives zeros."""
    op.require(len(inputs) in (3, 4) and len(outputs) == 1, "needs a query, a key, a value and one output")
    b, (query, key, value, *masks), (output,) = lowering.b, inputs, outputs
    _require_one_element_type(op, [query, key, value, output, *(mask for mask in masks if mask.element is not I1)])
    op.require(query.element.kind == "float", "works on floats")
    op.require(all(len(each.sizes) == len(query.sizes) >= 2 for each in inputs + outputs), _MISMATCH)
    *batch, queries, depth = query.sizes
    keys, width = value.sizes[-2:]
    shapes = [(keys, depth), (keys, width), *[(queries, keys)] * len(masks), (queries, width)]
    for tensor, shape in zip(inputs[1:] + outputs, shapes):
        agreed_shape(lowering, op, [tensor.sizes, [*batch, *shape]], _MISMATCH)
    working = working_type(query.element)
    scalar = lowering.types.scalar(working)

    def read(tensor: Tensor, indices: Values) -> Value:
        return b.convert("fpext", tensor.read(b, indices), scalar)

    def dot(length: Value, factors: Callable[[Value], tuple[Value, Value]]) -> Value:
        def step(at: list[Value], totals: list[Value]) -> Values:
            return [b("fadd", totals[0], b("fmul", *factors(at[0])))]

        total: Value = tensors.fold(lowering, [length], [working], [number(scalar, 0)], step)[0]
        return total

    def score(at: list[Value]) -> Value:
        product = dot(depth, lambda k: (read(query, [*at[:-1], k]), read(key, [*at[:-2], at[-1], k])))
        scaled = b("fdiv", product, b("sqrt", b.convert("uitofp", b.resize(depth, ir.I32), scalar)))
        if not masks:
            return scaled
        if masks[0].element is I1:
            return b.select(masks[0].read(b, at), scaled, -math.inf)
        return b("fadd", scaled, read(masks[0], at))

    def attended(at: list[Value]) -> Value:
        total = dot(keys, lambda k: (read(weights, [*at[:-1], k]), read(value, [*at[:-2], k, at[-1]])))
        return b.convert("fptrunc", total, lowering.types.scalar(output.element))

    scores = tensors.make(lowering, working, [*batch, queries, keys], score)
    weights = softmax(lowering, scores, len(batch) + 1, allows_empty_rows=True)
    return [tensors.make(lowering, output.element, output.sizes, attended)]


DIALECT = Dialect(
    {
        "scan": _rule(_scan, "dimension inclusive"),
        "sort": _rule(_sort, "dimension"),
        "topk": _rule(_top_k, "dimension"),
        "scatter": _rule(_scatter, "dimension_map unique_indices"),
        "attention": _rule(_attention),
        "yield": YIELD,
    }
)
