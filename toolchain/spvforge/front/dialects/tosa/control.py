"""Branches and loops. Where a tensor enters or leaves a region, its two types need only be compatible."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from spvforge.front.dialects.builtin import YIELD
from spvforge.front.dialects.tosa import operands
from spvforge.front.lower.lowering import Lowering, Types, types_of
from spvforge.front.lower.tensor_values import Tensor
from spvforge.front.syntax import forms
from spvforge.front.syntax.parser import Parameter, Parser
from spvforge.front.syntax.tree import ANY, Operation, Region
from spvforge.front.syntax.types import I1, tensor_type
from spvforge.ir.builder import Values
from spvforge.ir.nodes import Value


def _parse_yield(p: Parser, op: Operation) -> forms.Types:
    uses = p.uses()
    p.attribute_dictionary(op.attrs)
    has_types = p.accept(":") and uses
    op.operands = p.resolve_all(uses, p.separated(p.type) if has_types else [])
    return ()


def _parse_region(p: Parser, parameters: Sequence[Parameter]) -> Region:
    """Its arguments may be named again, in a label."""
    return p.region(() if p.peek(1)[:1] == "^" else parameters)


def _parse_if(p: Parser, op: Operation) -> forms.Types:
    """`%c -> (types)` in MLIR 21; then `%c : type -> types`, or `%c (%a = %x) : type (types) -> types`."""
    condition = p.use()
    names, uses = forms.assignments(p) if p.peek() == "(" else ([], [])
    if p.accept(":"):
        type = p.type()
    else:
        defined = p.values.get(p.tokens[condition].removesuffix("#0"))
        type = defined.type if defined else tensor_type([], I1)
    inputs = p.bracketed("(", p.type) if p.peek() == "(" else []
    op.operands = p.resolve_all([condition, *uses], [type, *inputs])
    results, parameters = forms.arrow_types(p), list(zip(names, inputs))
    op.regions = [_parse_region(p, parameters), _parse_region(p, parameters) if p.accept("else") else []]
    p.attribute_dictionary(op.attrs)
    return results


def _parse_while(p: Parser, op: Operation) -> forms.Types:
    names, uses = forms.assignments(p) if p.peek() == "(" else ([], [])
    p.expect(":")
    type = p.type()
    op.require(type.kind == "function", "needs a function type")
    op.operands = p.resolve_all(uses, type.inputs)
    condition = _parse_region(p, list(zip(names, type.inputs)))
    p.expect("do")
    op.regions = [condition, p.region()]
    forms.keyword_attributes(p, op)
    return type.outputs


def _conformed(lowering: Lowering, op: Operation, values: Sequence[Tensor], types: Types) -> list[Tensor]:
    op.require(len(values) == len(types), f"passes {len(values)} tensors where {len(types)} are needed")
    return [operands.conformed(lowering, op, value, type) for value, type in zip(values, types)]


def _yielded(lowering: Lowering, op: Operation, region: Region, arguments: Sequence[Tensor]) -> list[Tensor]:
    """Lowers a region, and gives what it yields. One without arguments uses the values around it instead."""
    if not region:
        return []
    inputs, last = types_of(region[0].args), region[-1].ops[-1:]
    outputs = types_of(last[0].operands) if last and last[0].rule.terminator else []
    for type in outputs:
        operands.require_tensor(lowering, op, type)
    arguments = _conformed(lowering, op, arguments, inputs) if inputs else []
    return lowering.region(op, region, inputs, arguments, "tosa.yield", outputs)


def _flat(lowering: Lowering, op: Operation, values: Sequence[Tensor]) -> Values:
    """The flat form of values that have the types of the op's results."""
    return lowering.flatten(types_of(op.results), _conformed(lowering, op, values, types_of(op.results)))


def _truth(lowering: Lowering, op: Operation, given: Sequence[Tensor]) -> Value:
    op.require(len(given) == 1 and given[0].element is I1, "needs one tensor of i1 as its condition")
    return operands.single(lowering, op, given[0], "condition")()


def _lower_if(lowering: Lowering, op: Operation, *args: Tensor) -> None:
    def arm(region: Region) -> Values:
        return _flat(lowering, op, _yielded(lowering, op, region, args[1:]))

    condition = _truth(lowering, op, args[:1])
    then, otherwise = (partial(arm, region) for region in op.regions)
    if condition.op == "const":
        lowering.b.arm(otherwise if condition.literal else then)  # never run, but checked all the same
    lowering.bind(op.results, lowering.b.if_(condition, then, otherwise))


def _lower_while(lowering: Lowering, op: Operation, *args: Tensor) -> None:
    def run(region: Region, flat: Values) -> list[Any]:
        return _yielded(lowering, op, region, lowering.unflatten(types_of(op.results), flat))

    results = lowering.b.loop(
        _flat(lowering, op, args),
        lambda flat: (_truth(lowering, op, run(op.regions[0], flat)), flat),
        lambda _, flat: _flat(lowering, op, run(op.regions[1], flat)),
    )
    lowering.bind(op.results, results)


RULES = {
    "cond_if": operands.rule(_lower_if, ANY, ANY)._replace(parse=_parse_if, regions=2),
    "while_loop": operands.rule(_lower_while, ANY, ANY)._replace(parse=_parse_while, regions=2),
    "yield": YIELD._replace(parse=_parse_yield),
}
