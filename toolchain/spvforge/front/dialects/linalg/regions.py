"""The structured ops whose payload the source writes: `generic`, `map` and `reduce`."""

from dataclasses import dataclass, field
from typing import Any

from spvforge.front.dialects.builtin import YIELD
from spvforge.front.dialects.linalg.schedule import lower_structured
from spvforge.front.dialects.linalg.structured import (
    Payload,
    element_type,
    parse_operands,
    parse_results,
    projection,
    rank_of,
    stated_maps,
    structured,
)
from spvforge.front.lower import destinations, tensor_checks
from spvforge.front.lower.bodies import region_body
from spvforge.front.lower.lowering import Lowering
from spvforge.front.syntax import forms
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import ANY, Operation, Rule, SourceBlock, SourceValue
from spvforge.front.syntax.types import INDEX
from spvforge.ir.nodes import Value

_END = "linalg.yield"


@dataclass
class _Loops:
    """The indices of the structured ops whose regions are being lowered, the innermost last."""

    stack: list[list[Value]] = field(default_factory=list)


def region_payload(lowering: Lowering, op: Operation, inputs: int, arguments: int | None = None) -> Payload:
    """The op's region as a payload. It takes the elements of the first `arguments` operands, or of all."""
    types = [element_type(operand.type) for operand in op.operands]
    body = region_body(lowering, op, types[:arguments], _END, types[inputs:])
    stack = lowering.states[_Loops].stack

    def payload(indices: list[Value], elements: list[Any]) -> list[Any]:
        stack.append(indices)
        results = body(elements[:arguments])
        stack.pop()
        return results

    return payload


def _parse_index(p: Parser, op: Operation) -> forms.Types:
    op.attrs["dim"] = p.integer()
    return (p.trailing_type(op),)


def _lower_index(lowering: Lowering, op: Operation, args: list[Any]) -> Value:
    stack = lowering.states[_Loops].stack
    op.require(stack, "must be in the region of a linalg op")
    op.require_types(op.results, [INDEX], "its result")
    return stack[-1][tensor_checks.dimension(op, "dim", len(stack[-1]))]


def _parse_generic(p: Parser, op: Operation) -> forms.Types:
    traits = p.attribute()
    op.require(isinstance(traits, dict), "needs a dictionary with its maps and iterator types")
    op.attrs.update(traits)
    parse_operands(p, op)
    if p.accept("attrs"):
        p.expect("=")
        notes: dict[str, Any] = {}  # the place for those that are no part of the op, so they get no warning
        p.attribute_dictionary(notes)
        op.attrs |= {name: notes[name] for name in notes if name in op.rule.attributes}
    op.regions = [p.region()]
    return parse_results(p)


def _lower_generic(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    inputs, kinds = len(op.segments(args, 2)[0]), op.attribute("iterator_types", tuple)
    op.require(
        all(kind in ("parallel", "reduction") for kind in kinds), "needs 'parallel' or 'reduction' for each loop"
    )
    reductions = frozenset(loop for loop, kind in enumerate(kinds) if kind == "reduction")
    nest = structured(op, inputs, stated_maps(op), region_payload(lowering, op, inputs), reductions)
    op.require(len(kinds) == nest.rank, f"has {len(kinds)} iterator types, but {nest.rank} loops")
    lower_structured(lowering, nest)


def _parse_with_payload(p: Parser, op: Operation) -> forms.Types:
    """Of `map` and `reduce`: `{ scalar.op } ins(...) outs(...)`, or `ins(...) outs(...) (%a: type) { ... }`"""
    is_reduce = op.name == "linalg.reduce"
    scalar = _parse_scalar_op(p) if p.peek() == "{" else None
    outputs = parse_operands(p, op)
    if is_reduce:
        op.attrs["dimensions"] = forms.keyword_list(p, "dimensions")
    p.attribute_dictionary(op.attrs)
    op.require(outputs and (is_reduce or len(outputs) == 1), "needs an output")
    if scalar:
        op.regions = [[_block_of(op, scalar, is_reduce)]]
    else:
        op.regions = [p.region(p.bracketed("(", p.parameter))]
    return destinations.result_types(outputs)


def _parse_scalar_op(p: Parser) -> Operation:
    p.expect("{")
    scalar = p.bare_operation()
    p.attribute_dictionary(scalar.attrs)
    p.expect("}")
    return scalar


def _block_of(op: Operation, scalar: Operation, is_reduce: bool) -> SourceBlock:
    """The block that the short form `{ scalar.op }` stands for. A reduction's op takes the total first."""
    block, end = SourceBlock(scalar.at), Operation(_END, YIELD, scalar.at)
    *inputs, output = (SourceValue(element_type(operand.type), scalar.at) for operand in op.operands)
    block.args = [*inputs, output] if is_reduce else inputs
    scalar.operands = [output, *inputs] if is_reduce else inputs
    scalar.results = end.operands = [SourceValue(output.type, scalar.at)]
    rule = scalar.rule
    fits = rule.operands == len(scalar.operands) and rule.results == 1 and not rule.regions and not rule.terminator
    scalar.require(fits, f"cannot be the payload of this '{op.name}'")
    block.ops = [scalar, end]
    return block


def _lower_map(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    """Since LLVM 22 the region takes the output's element too."""
    op.require(args and op.regions[0], "needs an output and a region")
    inputs, rank = len(args) - 1, rank_of(op.operands[-1])
    payload = region_payload(lowering, op, inputs, max(inputs, len(op.regions[0][0].args)))
    lower_structured(lowering, structured(op, inputs, [projection(rank, range(rank))] * len(args), payload))


def _lower_reduce(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    op.require(args and len(args) % 2 == 0, "needs an output for each input")
    inputs, rank = len(args) // 2, rank_of(op.operands[0])
    reduced = tensor_checks.dimensions(op, "dimensions", rank)
    kept = [loop for loop in range(rank) if loop not in reduced]
    maps = [projection(rank, range(rank))] * inputs + [projection(rank, kept)] * inputs
    lower_structured(lowering, structured(op, inputs, maps, region_payload(lowering, op, inputs)))


RULES = {
    "generic": Rule(_parse_generic, _lower_generic, ANY, ANY, regions=1).reading("indexing_maps iterator_types"),
    "map": Rule(_parse_with_payload, _lower_map, ANY, ANY, regions=1),
    "reduce": Rule(_parse_with_payload, _lower_reduce, ANY, ANY, regions=1).reading("dimensions"),
    "index": Rule(_parse_index, _lower_index, 0).reading("dim"),
    "yield": YIELD,
}
