"""The scf dialect: structured control flow, which stays structured in the kernel IR."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from spvforge.front.dialects import scf_parallel
from spvforge.front.dialects.builtin import YIELD
from spvforge.front.lower.dialect import Dialect
from spvforge.front.lower.elementwise import INTEGERS
from spvforge.front.lower.lowering import Lowering, types_of
from spvforge.front.lower.parallel_loops import HostLoops
from spvforge.front.syntax import forms
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import ANY, Operation, Region, Rule
from spvforge.front.syntax.types import I1, INDEX, SourceType
from spvforge.ir.builder import Values
from spvforge.ir.nodes import Value


def _parse_for(p: Parser, op: Operation) -> forms.Types:
    if p.accept("unsigned"):
        op.attrs["unsignedCmp"] = True
    counter = p.use()
    bounds = []
    for word in ("=", "to", "step"):
        p.expect(word)
        bounds.append(p.use())
    names, uses = forms.assignments(p) if p.accept("iter_args") else ([], [])
    results = forms.arrow_types(p)
    type = p.type() if p.accept(":") else INDEX
    op.operands = p.resolve_all(bounds, type) + p.resolve_all(uses, results)
    op.regions = [p.region([(counter, type), *zip(names, results)])]
    p.attribute_dictionary(op.attrs)
    return results


def lower_loop(
    lowering: Lowering, op: Operation, counter_type: SourceType, bounds: Values, initial: Sequence[Any], end: str
) -> None:
    """A counted loop, whose region takes the counter and the carried values."""
    start, stop, step = bounds
    carried = types_of(op.results)
    compare = "ult" if "unsignedCmp" in op.attrs else "slt"
    if lowering.on_host and (lowering.file.options.programs or lowering.states[HostLoops].enclosing):
        lowering.states[HostLoops].plain.add(op.at)

    def body(counter: Value, flat: Values) -> Values:
        if compare == "slt":
            lowering.counters[counter] = (start, stop)
        values = [counter, *lowering.unflatten(carried, flat)]
        return lowering.flat_region(op, op.regions[0], [counter_type, *carried], values, end, carried)

    results = lowering.b.for_((start, stop, step), lowering.flatten(carried, initial), body, compare)
    lowering.bind(op.results, results)


def _lower_for(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    op.require(len(args) >= 3 and op.operands[0].type.kind in INTEGERS, "needs integers as its bounds and step")
    op.require_types(op.operands, [op.operands[0].type] * 3 + types_of(op.results), "its operands")
    lower_loop(lowering, op, op.operands[0].type, args[:3], args[3:], "scf.yield")


def _parse_if(p: Parser, op: Operation) -> forms.Types:
    op.operands = [p.resolve(p.use(), I1)]
    return parse_then_else(p, op)


def parse_then_else(p: Parser, op: Operation) -> forms.Types:
    results = forms.arrow_types(p)
    op.regions = [p.region(), p.region() if p.accept("else") else []]
    p.attribute_dictionary(op.attrs)
    return results


def _arm(lowering: Lowering, op: Operation, region: Region, end: str) -> Values:
    op.require(region or not op.results, "has results, so each of its regions must yield them")
    return lowering.flat_region(op, region, (), (), end, types_of(op.results)) if region else ()


def lower_then_else(lowering: Lowering, op: Operation, condition: Value, end: str) -> None:
    then, otherwise = (partial(_arm, lowering, op, region, end) for region in op.regions)
    if condition.op == "const":
        lowering.b.arm(otherwise if condition.literal else then)  # never run, but checked all the same
    lowering.bind(op.results, lowering.b.if_(condition, then, otherwise))


def _lower_if(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    op.require_types(op.operands, [I1], "its condition")
    lower_then_else(lowering, op, args[0], "scf.yield")


def _parse_while(p: Parser, op: Operation) -> forms.Types:
    names, uses = forms.assignments(p) if p.peek() == "(" else ([], [])
    p.expect(":")
    type = p.type()
    op.require(type.kind == "function", "needs a function type")
    op.operands = p.resolve_all(uses, type.inputs)
    before = p.region(list(zip(names, type.inputs)))
    p.expect("do")
    op.regions = [before, p.region()]
    forms.keyword_attributes(p, op)
    return type.outputs


def _lower_while(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    inputs = types_of(op.operands)
    outputs = types_of(op.results)

    def head(flat: Values) -> tuple[Value, Values]:
        values = lowering.unflatten(inputs, flat)
        condition, *results = lowering.flat_region(op, op.regions[0], inputs, values, "scf.condition", [I1, *outputs])
        return condition, results

    def body(_: Values, flat: Values) -> Values:
        return lowering.flat_region(op, op.regions[1], outputs, lowering.unflatten(outputs, flat), "scf.yield", inputs)

    lowering.bind(op.results, lowering.b.loop(lowering.flatten(inputs, args), head, body))


def _parse_condition(p: Parser, op: Operation) -> forms.Types:
    condition = p.resolve_all(p.uses_in("("), [I1])
    forms.yielded(p, op)
    op.operands = condition + op.operands
    return ()


def _parse_index_switch(p: Parser, op: Operation) -> forms.Types:
    op.operands = [p.resolve(p.use(), INDEX)]
    p.attribute_dictionary(op.attrs)
    results: forms.Types = ()
    if p.accept("->"):
        results = p.bracketed("(", p.type) if p.peek() == "(" else p.separated(p.type)
    cases = []
    regions = []
    while p.accept("case"):
        cases.append(p.integer())
        regions.append(p.region())
    p.expect("default")
    op.attrs["cases"] = tuple(cases)
    op.regions = [p.region(), *regions]
    return results


def _lower_index_switch(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    op.require_types(op.operands, [INDEX], "its selector")
    cases = op.integers("cases")
    op.require(len(op.regions) == len(cases) + 1, "needs a default region, and one for each case")
    bits = [lowering.types.index_constant(case).literal for case in cases]
    op.require(len(set(bits)) == len(bits), "has the same case twice")
    arms = [partial(_arm, lowering, op, region, "scf.yield") for region in op.regions]
    lowering.bind(op.results, lowering.b.switch(args[0], bits, arms))


def _parse_execute_region(p: Parser, op: Operation) -> forms.Types:
    results = forms.arrow_types(p)
    p.accept("no_inline")
    op.regions = [p.region()]
    p.attribute_dictionary(op.attrs)
    return results


def _lower_execute_region(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    lowering.bind(op.results, _arm(lowering, op, op.regions[0], "scf.yield"))


RULES = {
    "for": Rule(_parse_for, _lower_for, results=ANY, regions=1).reading("unsignedCmp"),
    "if": Rule(_parse_if, _lower_if, 1, ANY, regions=2),
    "while": Rule(_parse_while, _lower_while, results=ANY, regions=2),
    "index_switch": Rule(_parse_index_switch, _lower_index_switch, 1, ANY, regions=ANY).reading("cases"),
    "execute_region": Rule(_parse_execute_region, _lower_execute_region, 0, ANY, regions=1),
    "condition": YIELD._replace(parse=_parse_condition),
    "yield": YIELD,
}

DIALECT = Dialect(RULES | scf_parallel.RULES)
