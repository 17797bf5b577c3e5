"""Tuples, which only group values while a function is lowered. They cannot cross control flow."""

from typing import Any, NamedTuple

from spvforge.front.dialects.stablehlo import syntax
from spvforge.front.lower.lowering import Lowering, set_results, types_of
from spvforge.front.syntax import forms
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import ANY, Operation, Rule


class _Tuple(NamedTuple):
    types: forms.Types
    values: list[Any]


def _parse_tuple(p: Parser, op: Operation) -> forms.Types:
    """A tuple type keeps no members, so its text is read again for the operands' types."""
    uses = p.uses()
    p.attribute_dictionary(op.attrs)
    p.expect(":")
    start, type = p.at, p.type()
    p.at = start
    p.expect("tuple")
    op.operands = p.resolve_all(uses, p.bracketed("<", p.type))
    return (type,)


def _tuple(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    op.require(op.results[0].type.name.startswith("tuple<"), "needs a tuple as its result")
    set_results(op, [_Tuple(types_of(op.operands), args)])


def _parse_element(p: Parser, op: Operation) -> forms.Types:
    use = p.use()
    p.expect("[")
    op.attrs["index"] = p.integer()
    p.expect("]")
    return syntax.signature(p, op, [use])


def _element(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    (whole,), index = args, op.attribute("index", int)
    op.require(isinstance(whole, _Tuple) and 0 <= index < len(whole.values), f"needs a tuple with an element {index}")
    op.require_types(op.results, [whole.types[index]], "its result")
    set_results(op, [whole.values[index]])


RULES = {
    "tuple": Rule(_parse_tuple, _tuple, ANY),
    "get_tuple_element": Rule(_parse_element, _element, 1).reading("index"),
}
