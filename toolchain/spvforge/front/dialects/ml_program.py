"""The globals of the ml_program dialect. A mutable one, such as torch's random seed, lasts between runs."""

from dataclasses import dataclass, field
from typing import Any

from spvforge.diagnostics import SourceError
from spvforge.front.dialects.builtin import misplaced
from spvforge.front.lower import destinations, tensors
from spvforge.front.lower.converter import MemRef
from spvforge.front.lower.dialect import Dialect
from spvforge.front.lower.lowering import Lowering
from spvforge.front.lower.tensor_checks import agreed_shape, stated_shape
from spvforge.front.lower.tensor_values import interleaved
from spvforge.front.syntax import forms
from spvforge.front.syntax.attributes import UNIT, Dense, Number, Symbol
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import Operation, Rule, SourceValue
from spvforge.front.syntax.types import SourceType, memref_type, tensor_type
from spvforge.ir import types as ir
from spvforge.ir.attributes import Global
from spvforge.ir.nodes import Function, Value
from spvforge.tensors import build


@dataclass
class _Users:
    """The program that has each mutable global, and the buffer that it has there."""

    programs: dict[Operation, tuple[Function, Value]] = field(default_factory=dict)


def _parse_global(p: Parser, op: Operation) -> forms.Types:
    if p.peek() in ("private", "public", "nested"):
        op.attrs["sym_visibility"] = p.take()
    if p.accept("mutable"):
        op.attrs["is_mutable"] = UNIT
    op.attrs["sym_name"] = p.symbol()
    if p.accept("("):
        op.attrs["value"] = p.attribute()
        p.expect(")")
    op.attrs["type"] = p.trailing_type(op)
    return forms.nothing(p, op)


def _parse_load(p: Parser, op: Operation) -> forms.Types:
    op.attrs["global"] = Symbol((p.symbol(),))
    type = p.trailing_type(op)
    p.attribute_dictionary(op.attrs)
    return (type,)


def _parse_store(p: Parser, op: Operation) -> forms.Types:
    op.attrs["global"] = Symbol((p.symbol(),))
    p.expect("=")
    op.operands = [p.resolve(p.use(), p.trailing_type(op))]
    return forms.nothing(p, op)


def _definition(lowering: Lowering, op: Operation, value: SourceValue) -> tuple[Operation, Dense]:
    """The global that `op` loads or stores `value` of, and its first value. A scalar's has rank 0."""
    definition = lowering.scope.lookup(op, op.symbol("global"))
    op.require(definition.name == "ml_program.global", f"needs an 'ml_program.global', not an '{definition.name}'")
    type, initial = definition.attribute("type", SourceType), definition.attrs.get("value")
    op.require_types([value], [type], "its value")
    if isinstance(initial, Number) and initial.type is type:
        return definition, Dense([initial.value], tensor_type([], type), splat=True)
    if not isinstance(initial, Dense) or not initial.type.kind == type.kind == "tensor":
        raise definition.error("needs a number or a tensor of dense elements as its value")
    is_static = None not in initial.type.shape
    definition.require(is_static and initial.type.element is type.element, f"has a value that is no {type}")
    return definition, initial


def lasting_memory(lowering: Lowering, op: Operation, name: str, definition: Operation, initial: Dense) -> MemRef:
    """Where the mutable global that `op` uses lies between runs."""
    type, users = initial.type, lowering.file.states[_Users].programs
    op.require(lowering.on_host, "can use a mutable global only in a program's host code")
    if definition not in users:
        with lowering.at_entry(definition.at):
            b, first = lowering.b, interleaved(lowering.b, lowering.types, tensors.constant(lowering, initial))
            buffer, count = build.buffer_of(b, first), build.product(b, build.sizes_of(first), ir.I64)
            users[definition] = (b.function, b.pure("state", buffer.type, (buffer, count), Global(name)))
    program, base = users[definition]
    if program is not lowering.b.function:
        raise SourceError(f"'@{name}' is mutable, so only one program can use it; name one with --program NAME")
    return lowering.types.memref(lowering.b, memref_type(type.shape, type.element), base, iter(()))


def _lower_load(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    type = op.results[0].type
    definition, initial = _definition(lowering, op, op.results[0])
    if "is_mutable" in definition.attrs:
        memref = lasting_memory(lowering, op, op.symbol("global"), definition, initial)
        tensor = destinations.snapshot(lowering, initial.type.element, memref)
    else:
        tensor = tensors.constant(lowering, initial)
    if type.kind != "tensor":
        return tensor.read(lowering.b, ())
    return tensor._replace(sizes=stated_shape(lowering, op, tensor.sizes, type.shape))


def _lower_store(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    type = op.operands[0].type
    definition, initial = _definition(lowering, op, op.operands[0])
    op.require("is_mutable" in definition.attrs, "needs a mutable global")
    memref = lasting_memory(lowering, op, op.symbol("global"), definition, initial)
    tensor = args[0] if type.kind == "tensor" else tensors.make(lowering, type, (), lambda _: args[0])
    sizes = agreed_shape(lowering, op, [memref.sizes, tensor.sizes], "cannot change the shape of a global")
    destinations.write(lowering, tensor._replace(sizes=sizes), memref)


_LOAD = Rule(_parse_load, _lower_load, 0, makes_a_program=True).reading("global")
RULES = {
    "global": Rule(_parse_global, misplaced, 0, 0).reading("sym_name type value is_mutable"),
    "global_load": _LOAD,
    "global_load_const": _LOAD,
    "global_store": Rule(_parse_store, _lower_store, 1, 0, makes_a_program=True).reading("global"),
}

DIALECT = Dialect(RULES)
