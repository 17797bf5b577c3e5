"""Globals: constant tables, and workgroup memory that has a name."""

from dataclasses import dataclass, field
from typing import Any

from spvforge.diagnostics import SourceError
from spvforge.front.dialects.builtin import misplaced
from spvforge.front.dialects.memref.access import ranked
from spvforge.front.lower import memory
from spvforge.front.lower.constant_memory import constant_memory
from spvforge.front.lower.constants import expanded
from spvforge.front.lower.converter import MemRef, unknowns
from spvforge.front.lower.layouts import space_of
from spvforge.front.lower.lowering import Lowering
from spvforge.front.syntax import forms
from spvforge.front.syntax.attributes import Dense, Symbol
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import Operation, Rule
from spvforge.front.syntax.types import SourceType, tensor_type
from spvforge.ir import types as ir
from spvforge.ir.attributes import Global
from spvforge.ir.nodes import Value


@dataclass
class _Globals:
    """The globals of a file that are in use."""

    bases: dict[Operation, Value] = field(default_factory=dict)


def _parse_global(p: Parser, op: Operation) -> forms.Types:
    if p.peek()[:1] == '"':
        op.attrs["sym_visibility"] = p.string()
    if p.accept("constant"):
        op.attrs["constant"] = True
    op.attrs["sym_name"] = p.symbol()
    p.expect(":")
    type = op.attrs["type"] = ranked(op, p.type())
    if p.accept("="):
        op.attrs["initial_value"] = p.accept("uninitialized") or _parse_elements(p, type)
    p.properties(op)
    return forms.nothing(p, op)


def _parse_elements(p: Parser, type: SourceType) -> Any:
    """Reads an alias, or elements that are written without their type."""
    return p.attribute() if p.peek().startswith("#") else p.elements_of(tensor_type(type.shape, type.element))


def _define_global(lowering: Lowering, op: Operation) -> Value:
    """Gives a global's base."""
    type = ranked(op, op.attribute("type", SourceType))
    initial = expanded(lowering.types, op.attrs.get("initial_value"))
    op.require(None not in type.shape and not unknowns(type), "needs a static shape and layout")
    name = Global(op.attribute("sym_name", str))
    if space_of(type) == ir.WORKGROUP and not isinstance(initial, Dense):
        unnamed = memory.allocate(lowering.b, lowering.types, type, ir.WORKGROUP).base
        return Value("global", unnamed.type, (), name, op.at)
    if not isinstance(initial, Dense):
        raise op.error("needs dense elements or the workgroup memory space; pass other memory as a kernel's argument")
    op.require(initial.type is tensor_type(type.shape, type.element), f"needs elements of the shape and type of {type}")
    return constant_memory(lowering.types, type, initial, name, op.at)


def _parse_get_global(p: Parser, op: Operation) -> forms.Types:
    op.attrs["name"] = Symbol((p.symbol(),))
    type = p.trailing_type(op)
    p.attribute_dictionary(op.attrs)
    return (type,)


def _lower_get_global(lowering: Lowering, op: Operation, args: list[Any]) -> MemRef:
    definition = lowering.scope.lookup(op, op.symbol("name"))
    bases = lowering.file.states[_Globals].bases
    op.require(definition.name == "memref.global", f"needs a 'memref.global', not a '{definition.name}'")
    if definition not in bases:
        try:
            bases[definition] = _define_global(lowering, definition)
        except SourceError as error:
            raise error.locate(definition.at) from None
    op.require_types(op.results, [definition.attrs["type"]], "its result")
    return lowering.types.memref(lowering.b, op.results[0].type, bases[definition], iter(()))


RULES = {
    "global": Rule(_parse_global, misplaced, 0, 0).reading("sym_name type initial_value constant"),
    "get_global": Rule(_parse_get_global, _lower_get_global, 0).reading("name"),
}
