"""Globals: constant tables, workgroup memory that has a name, and what a program keeps from run to run."""

from dataclasses import dataclass, field
from typing import Any

from spvforge.diagnostics import SourceError
from spvforge.front.dialects.builtin import misplaced
from spvforge.front.dialects.memref.access import ranked
from spvforge.front.lower import memory, tensors
from spvforge.front.lower.constant_memory import constant_memory
from spvforge.front.lower.constants import expanded
from spvforge.front.lower.converter import MemRef, unknowns
from spvforge.front.lower.layouts import space_of
from spvforge.front.lower.lowering import Lowering
from spvforge.front.lower.tensor_values import interleaved
from spvforge.front.syntax import forms
from spvforge.front.syntax.attributes import Dense, Sparse, Symbol
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import Operation, Rule
from spvforge.front.syntax.types import SourceType, tensor_type
from spvforge.ir import types as ir
from spvforge.ir.attributes import Global, Text
from spvforge.ir.builder import Builder
from spvforge.ir.nodes import Value, constant
from spvforge.tensors import build


@dataclass
class _Globals:
    """The globals that are in use. Kernels share theirs, and each program has its own."""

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


def _is_workgroup_memory(op: Operation) -> bool:
    type = ranked(op, op.attribute("type", SourceType))
    return space_of(type) == ir.WORKGROUP and not isinstance(op.attrs.get("initial_value"), Dense | Sparse)


def _define_global(lowering: Lowering, op: Operation) -> Value:
    """Gives a global's base."""
    type = ranked(op, op.attribute("type", SourceType))
    initial = expanded(lowering.types, op.attrs.get("initial_value"))
    op.require(None not in type.shape and not unknowns(type), "needs a static shape and layout")
    name = Global(op.attribute("sym_name", str))
    if _is_workgroup_memory(op):
        unnamed = memory.allocate(lowering.b, lowering.types, type, ir.WORKGROUP).base
        return Value("global", unnamed.type, (), name, op.at)
    if isinstance(initial, Dense):
        fits = initial.type is tensor_type(type.shape, type.element)
        op.require(fits, f"needs elements of the shape and type of {type}")
    if lowering.in_program:
        op.require(initial, "is only declared; give it a value, or make it uninitialized")
        with lowering.at_entry(op.at):
            return _in_program(lowering, op, type, initial if isinstance(initial, Dense) else None)
    if not isinstance(initial, Dense):
        raise op.error("needs dense elements or the workgroup memory space; pass other memory as a kernel's argument")
    return constant_memory(lowering.types, type, initial, name, op.at)


def _in_program(lowering: Lowering, op: Operation, type: SourceType, initial: Dense | None) -> Value:
    """A buffer. One that is uninitialized starts as zeros, as it does under upstream."""
    b, types = lowering.b, lowering.types
    scalar, count = types.stored(type.element)
    length = types.index_constant(memory.extent(type) * count)
    if initial is None:
        buffer = build.buffer_of(b, build.generate(b, [length], lambda _: [constant(scalar, 0)])[0])
    elif type.layout:
        elements = constant_memory(types, type, initial, Global(), op.at).args[0].args
        data = b"".join(element.literal.to_bytes(ir.size_of(scalar), "little") for element in elements)
        buffer = b.pure("data", ir.buffer(scalar), (), Text(data))
    else:
        buffer = build.buffer_of(b, interleaved(b, types, tensors.constant(lowering, initial)))
    if scalar in ir.PACKED:
        buffer, length = _packed(b, buffer, scalar, length)
    if "constant" not in op.attrs:
        name = "::@".join(filter(None, [lowering.scope.name, op.attribute("sym_name", str)]))
        buffer = b.pure("state", buffer.type, (buffer, b.resize(length, ir.I64)), Global(name))
    base = ir.elements_pointer(scalar, 0, ir.BUFFER)
    return b.pure("reinterpret", base, (buffer,)) if scalar in ir.PACKED else buffer


def _packed(b: Builder, buffer: Value, scalar: ir.Type, length: Value) -> tuple[Value, Value]:
    """A memref's bytes and their number, from a buffer that has a byte for each of its `length` scalars."""
    elements, in_byte = build.stored(b, buffer, ir.I8, [length]), 8 // scalar.bits

    def byte(at: list[Value]) -> list[Value]:
        total = constant(ir.I8, 0)
        for i in range(in_byte):
            index = b("smin", b("add", b("mul", at[0], in_byte), i), length.literal - 1)
            total = b("or", total, b("shl", build.element(b, elements, [index]), i * scalar.bits))
        return [total]

    size = constant(length.type, -(-length.literal // in_byte))
    return build.buffer_of(b, build.generate(b, [size], byte)[0]), size


def _parse_get_global(p: Parser, op: Operation) -> forms.Types:
    op.attrs["name"] = Symbol((p.symbol(),))
    type = p.trailing_type(op)
    p.attribute_dictionary(op.attrs)
    return (type,)


def _lower_get_global(lowering: Lowering, op: Operation, args: list[Any]) -> MemRef:
    definition = lowering.scope.lookup(op, op.symbol("name"))
    bases = (lowering.states if lowering.in_program else lowering.file.states)[_Globals].bases
    op.require(definition.name == "memref.global", f"needs a 'memref.global', not a '{definition.name}'")
    if lowering.on_host:
        op.require(not _is_workgroup_memory(definition), "cannot give host code a global in workgroup memory")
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
