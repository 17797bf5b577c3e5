"""The ub dialect."""

from typing import Any

from spvforge.front.dialects.builtin import UNREACHABLE
from spvforge.front.lower import tensors
from spvforge.front.lower.dialect import Dialect
from spvforge.front.lower.lowering import Lowering, types_of
from spvforge.front.lower.tensor_values import Tensor
from spvforge.front.syntax import forms
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import Operation, Rule
from spvforge.ir.nodes import undefined


def _parse_poison(p: Parser, op: Operation) -> forms.Types:
    p.attribute_dictionary(op.attrs)
    if p.peek() == "<":
        p.skip_brackets()
    return (p.trailing_type(op),)


def _lower_poison(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    flat = lowering.types.flat_types(types_of(op.results))
    lowering.b.count(len(flat))
    lowering.bind(op.results, map(undefined, flat))


def _lower_poison_tensor(lowering: Lowering, op: Operation, args: list[Any]) -> Tensor:
    type = op.results[0].type
    return tensors.empty(lowering, type.element, [lowering.types.index_constant(size) for size in type.dimensions])


RULES = {
    "poison": Rule(_parse_poison, _lower_poison, 0, on_tensors=_lower_poison_tensor),
    "unreachable": UNREACHABLE,
}

DIALECT = Dialect(RULES, ignored={"value": "Tells which parts are poison, and any value will do for those."})
