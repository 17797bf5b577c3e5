"""The builtin dialect, and the pieces of rules that the other dialects share."""

from typing import Any

from spvforge.front.lower.dialect import Dialect
from spvforge.front.lower.lowering import Lowering, types_of
from spvforge.front.syntax import forms
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import ANY, Operation, Role, Rule
from spvforge.front.syntax.types import Size

# Its operands go to the region's owner, so there is nothing to lower.
YIELD = Rule(forms.yielded, lambda *_: None, results=0, terminator=True)
RETURN = YIELD._replace(role=Role.RETURN)
UNREACHABLE = YIELD._replace(parse=forms.nothing, operands=0, role=Role.UNREACHABLE)


def misplaced(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    """The `lower` of an op that belongs at the top of a module."""
    raise op.error("cannot be inside a function")


def _parse_module(p: Parser, op: Operation) -> forms.Types:
    if p.peek()[:1] == "@":
        op.attrs["sym_name"] = p.symbol()
    return forms.module_body(p, op)


def _parse_cast(p: Parser, op: Operation) -> forms.Types:
    op.operands = p.typed_uses()
    p.expect("to")
    results = p.separated(p.type)
    p.attribute_dictionary(op.attrs)
    return results


def _memref_shapes(types: forms.Types) -> list[tuple[Size, ...]]:
    return [type.shape for type in types if type.kind == "memref"]


def _lower_cast(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    """A partial conversion leaves these between types that are the same here, such as `index` and `i32`."""
    sources = types_of(op.operands)
    results = types_of(op.results)
    same = (
        lowering.types.flat_types(sources) == lowering.types.flat_types(results)
        and _memref_shapes(sources) == _memref_shapes(results)
        and all(type.layout is None for type in sources + results)
    )
    op.require(same, "has no meaning between these types; run mlir-opt --reconcile-unrealized-casts first")
    lowering.bind(op.results, lowering.flatten(sources, args))


RULES = {
    "module": Rule(_parse_module, misplaced, 0, 0, regions=1, role=Role.MODULE).reading("sym_name"),
    "unrealized_conversion_cast": Rule(_parse_cast, _lower_cast, ANY, ANY),
}

DIALECT = Dialect(RULES)
