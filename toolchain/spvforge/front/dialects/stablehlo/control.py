"""Loops, branches and calls. The host runs them, with the counters and conditions that `known` keeps for it."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

from spvforge.front.dialects.builtin import RETURN
from spvforge.front.dialects.stablehlo import known, reductions, rules, syntax
from spvforge.front.dialects.stablehlo.rules import END
from spvforge.front.lower.bodies import rebind, values_in
from spvforge.front.lower.functions import call_inline, checked_signature
from spvforge.front.lower.lowering import Lowering, set_results, types_of
from spvforge.front.lower.tensor_values import Tensor
from spvforge.front.syntax import forms
from spvforge.front.syntax.attributes import Symbol
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import ANY, Operation, Region, Rule, SourceValue
from spvforge.front.syntax.types import I1, I32, SourceType, tensor_type
from spvforge.ir.builder import Values
from spvforge.ir.nodes import Value

_BOOLEAN = tensor_type((), I1)


class _Carrier:
    """How tensors cross control flow. Those at the positions `as_scalars` travel as their one element."""

    def __init__(self, lowering: Lowering, types: Sequence[SourceType], as_scalars: Collection[int] = ()) -> None:
        self._lowering = lowering
        self._types = [
            type.element if i in as_scalars or not (type.shape or lowering.on_host) else type
            for i, type in enumerate(types)
        ]

    def flatten(self, tensors: Sequence[Tensor]) -> list[Value]:
        values = [x if t.kind == "tensor" else known.only(self._lowering, x) for t, x in zip(self._types, tensors)]
        return self._lowering.flatten(self._types, values)

    def unflatten(self, flat: Values) -> list[Tensor]:
        values = self._lowering.unflatten(self._types, flat)
        return [x if t.kind == "tensor" else known.scalar(self._lowering, t, x) for t, x in zip(self._types, values)]


# while


def _parse_while(p: Parser, op: Operation) -> forms.Types:
    names, uses = forms.assignments(p)
    types = p.separated(p.type) if p.accept(":") else []
    op.operands = p.resolve_all(uses, types)
    forms.keyword_attributes(p, op)
    regions = []
    for keyword in ("cond", "do"):
        p.expect(keyword)
        regions.append(p.region(list(zip(names, types))))
    op.regions = regions
    return types


class _OnDevice(dict[Operation, set[int]]):
    """For each loop, the positions of the integers whose next value has turned out to come from the device."""


def _is_scalar_integer(type: SourceType) -> bool:
    return type.kind == "tensor" and not type.shape and type.element.kind == "int"


def _unchanged(body: Region) -> set[int]:
    """The positions of the values that a loop's body hands on as it got them."""
    given = body[0].ops[-1].operands if len(body) == 1 and body[0].ops else []
    return {i for i, value in enumerate(given) if body[0].args[i : i + 1] == [value]}


def _while(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    """Lowers a loop. The integers that its condition reads are fetched once, before it, so that no step has to wait."""
    rules.require_tensors(lowering, op, op.operands)
    op.require_types(op.results, types_of(op.operands), "its results")
    op.require(op.regions[0], "has an empty region")

    def fetched(tensor: Tensor) -> Tensor:
        return known.scalar(lowering, tensor.element, known.only(lowering, tensor))

    tested = [value for value in dict.fromkeys(values_in(op.regions[0])) if _is_scalar_integer(value.type)]
    for position, argument in enumerate(op.regions[0][0].args[: len(args)]):
        if argument in tested and argument.type is op.operands[position].type:
            args[position] = fetched(args[position])
    inner = _defined_in(op.regions[0])
    outer = rebind({value: fetched(value.lowered) for value in tested if value not in inner and value.lowered})
    on_device = lowering.states[_OnDevice].setdefault(op, set())
    while (results := _loop(lowering, op, args, on_device)) is None:
        lowering.b.body.pop()
    rebind(outer)
    set_results(op, results)


def _defined_in(region: Region) -> set[SourceValue]:
    values = {argument for block in region for argument in block.args}
    for op in (op for block in region for op in block.ops):
        values.update(op.results, *map(_defined_in, op.regions))
    return values


def _loop(lowering: Lowering, op: Operation, args: list[Tensor], on_device: set[int]) -> list[Tensor] | None:
    """Builds the loop, on the guess that the integers which the host has at first stay with it.

    None if that was wrong. Then `on_device` has grown, and the loop is the last instruction, which must be dropped.
    """
    types, (condition, body), unchanged = types_of(op.operands), op.regions, _unchanged(op.regions[1])
    carried = [position for position in range(len(args)) if position not in unchanged]
    counters = {i for i in carried if _is_scalar_integer(types[i]) and known.elements(lowering, args[i])} - on_device
    carrier = _Carrier(lowering, [types[i] for i in carried], [carried.index(i) for i in counters])

    def flat(tensors: Sequence[Tensor]) -> Values:
        return carrier.flatten([tensors[i] for i in carried])

    def whole(values: Values) -> list[Tensor]:
        changed = dict(zip(carried, carrier.unflatten(values)))
        return [changed.get(position, tensor) for position, tensor in enumerate(args)]

    def head(values: list[Value]) -> tuple[Value, Values]:
        (goes_on,) = lowering.region(op, condition, types, whole(values), END, [_BOOLEAN])
        return known.only(lowering, goes_on), values

    def step(values: list[Value], _: Values) -> Values:
        following = lowering.region(op, body, types, whole(values), END, types)
        on_device.update(i for i in counters if lowering.on_host and not known.elements(lowering, following[i]))
        return flat(following)

    results = lowering.b.loop(flat(args), head, step)
    return whole(results) if on_device.isdisjoint(counters) else None


# Branches


def _branch(
    lowering: Lowering, op: Operation, selector: Value, cases: Sequence[int], regions: Sequence[Region]
) -> None:
    """Lowers a choice among regions, of which the first is for any other case."""
    b, types = lowering.b, types_of(op.results)
    rules.require_tensors(lowering, op, op.results)
    carrier = _Carrier(lowering, types)

    def arm(region: Region) -> Values:
        return carrier.flatten(lowering.region(op, region, (), (), END, types))

    arms = [partial(arm, region) for region in regions]
    if selector.op == "const":
        for each in arms:
            b.arm(each)  # most never run, but all are checked
    if len(cases) == 1:
        results = b.if_(b("eq", selector, cases[0]), arms[1], arms[0])
    else:
        results = b.switch(selector, cases, arms)
    set_results(op, carrier.unflatten(results))


def _if(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    op.require_types(op.operands, [_BOOLEAN], "its condition")
    _branch(lowering, op, known.only(lowering, args[0]), [0], op.regions)


def _case(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    op.require_types(op.operands, [tensor_type((), I32)], "its index")
    op.require(op.regions, "needs a branch")
    *numbered, last = op.regions
    _branch(lowering, op, known.only(lowering, args[0]), range(len(numbered)), [last, *numbered])


# Calls, and ops that only hand values on


def _parse_composite(p: Parser, op: Operation) -> forms.Types:
    op.attrs["name"] = p.string()
    return forms.functional_type(p, op, p.uses())


def function_named(lowering: Lowering, op: Operation, symbol: object) -> Operation:
    op.require(isinstance(symbol, Symbol), "needs the name of a function")
    assert isinstance(symbol, Symbol)
    callee = lowering.scope.lookup(op, symbol.path[-1])
    has_body = callee.rule.function and (callee.regions[0] or lowering.file.is_broken(callee))
    op.require(has_body, f"calls '@{symbol.path[-1]}', which is not a function with a body")
    return callee


def _composite(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    callee = function_named(lowering, op, op.attrs.get("decomposition"))
    checked_signature(op, callee)
    attributes = op.attribute("composite_attributes", dict, {})
    if op.attribute("name", str) == "chlo.top_k" and list(attributes) == ["k"]:  # its decomposition sorts whole rows
        _TOP_K.lower(lowering, rules.with_attributes(op, attributes), args)
    else:
        set_results(op, call_inline(lowering, op, lowering.scope, callee, args))


def _parse_barrier(p: Parser, op: Operation) -> forms.Types:
    p.attribute_dictionary(op.attrs)
    op.operands = p.resolve_all(p.uses_in("("), []) if p.peek() == "(" else p.typed_uses()
    return types_of(op.operands)


def _barrier(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    op.require_types(op.results, types_of(op.operands), "its results")
    set_results(op, args)


def _parse_return(p: Parser, op: Operation) -> forms.Types:
    uses = p.uses()
    p.attribute_dictionary(op.attrs)
    op.operands = p.resolve_all(uses, forms.trailing_types(p, op)) if uses else []
    return ()


_TOP_K = rules.rule(reductions.static_top_k, 1, results=2)

RULES = {
    "while": Rule(_parse_while, _while, ANY, ANY, regions=2),
    "if": Rule(syntax.generic_only, _if, 1, ANY, regions=2),
    "case": Rule(syntax.generic_only, _case, 1, ANY, regions=ANY),
    "composite": Rule(_parse_composite, _composite, ANY, ANY).reading(
        "name composite_attributes decomposition version"
    ),
    "optimization_barrier": Rule(_parse_barrier, _barrier, ANY, ANY),
    "return": RETURN._replace(parse=_parse_return),
}
