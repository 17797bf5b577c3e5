"""The instructions that go through pointers: access chains, loads, stores and casts."""

from collections.abc import Callable
from typing import Any

from spvforge.diagnostics import SourceError
from spvforge.front.lower.lowering import Lowering
from spvforge.front.spirv.lower import casts, floats, layouts, pointers
from spvforge.front.spirv.lower.enumerants import enumerants
from spvforge.front.spirv.lower.pointers import (
    ZERO,
    AnyPointer,
    BuiltinPointer,
    BytePointer,
    Pointer,
    PointerVariable,
    Unusable,
    as_index,
    into_memory,
)
from spvforge.front.spirv.lower.rules import InstructionRule
from spvforge.front.spirv.lower.signatures import (
    Kind,
    alike,
    is_integer_scalar,
    kind_of,
    mistyped,
    require_integer,
)
from spvforge.front.spirv.lower.types import details, is_pointer, scalar_types
from spvforge.front.spirv.lower.values import from_scalars, ir_scalars, scalars_of
from spvforge.front.syntax.tree import Operation, SourceValue
from spvforge.front.syntax.types import SourceType
from spvforge.ir import types as ir
from spvforge.ir.builder import Builder
from spvforge.ir.nodes import Value, constant, literal_or_zero


def pointee(op: Operation, pointer: SourceValue) -> SourceType:
    op.require(is_pointer(pointer.type), f"needs a pointer, not {pointer.type}")
    return details(pointer.type).element


def read(lowering: Lowering, pointer: AnyPointer, type: SourceType) -> Any:
    b = lowering.b
    if isinstance(pointer, PointerVariable):
        return lowering.unflatten([type], map(b.load, pointer.variables))[0]
    wanted = ir_scalars(lowering.types, type)
    if isinstance(pointer, BytePointer):
        return from_scalars(type, casts.load(b, pointer, type, wanted))
    return from_scalars(type, pointers.load(b, pointer, type, wanted))


def write(lowering: Lowering, pointer: AnyPointer, type: SourceType, value: Any) -> None:
    if isinstance(pointer, PointerVariable):
        for variable, part in zip(pointer.variables, lowering.flatten([type], [value])):
            lowering.b.store(variable, part)
    elif isinstance(pointer, BytePointer):
        scalar_types(type)  # refuses a pointer
        casts.store(lowering.b, pointer, type, scalars_of(value))
    else:
        pointers.store(lowering.b, pointer, type, scalars_of(value))


def accessed(op: Operation, pointer: AnyPointer, attribute: str = "memory_access") -> AnyPointer:
    """`pointer` as `op` goes through it: volatile, if its memory operand `attribute` says so."""
    if isinstance(pointer, Unusable):
        raise SourceError(pointer.reason)
    if attribute not in op.attrs or "Volatile" not in enumerants(op, attribute):
        return pointer
    if isinstance(pointer, BytePointer):
        return pointer._replace(start=pointer.start._replace(volatile=True))
    return pointer._replace(volatile=True) if isinstance(pointer, Pointer) else pointer


def _lower_load(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    type = pointee(op, op.operands[0])
    if not alike(type, op.results[0].type):
        raise mistyped(op)
    return read(lowering, accessed(op, args[0]), type)


def _lower_store(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    type = pointee(op, op.operands[0])
    if not alike(type, op.operands[1].type):
        raise mistyped(op)
    write(lowering, accessed(op, args[0]), type, args[1])


def _copied(op: Operation, args: list[Any]) -> tuple[AnyPointer, AnyPointer]:
    """The target and the source of a copy. The source has the target's memory operand, unless it has its own."""
    of_source = "source_memory_access" if "source_memory_access" in op.attrs else "memory_access"
    return accessed(op, args[0]), accessed(op, args[1], of_source)


def _lower_copy(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    type = pointee(op, op.operands[0])
    if not alike(type, pointee(op, op.operands[1])):
        raise mistyped(op)
    target, source = _copied(op, args)
    write(lowering, target, type, read(lowering, source, type))


def in_bytes(lowering: Lowering, pointer: AnyPointer) -> BytePointer:
    if isinstance(pointer, BytePointer):
        return pointer
    plain = into_memory(pointer)
    if plain.is_transposed:
        raise SourceError("a row-major matrix cannot be addressed in bytes")
    return casts.in_bytes(lowering.b, plain, lowering.types.index)


def _lower_sized_copy(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    op.require(all(is_pointer(operand.type) for operand in op.operands[:2]), "needs two pointers")
    require_integer(op, 2)
    op.require(args[2].op == "const", "is supported only with a constant size")
    target, source = (in_bytes(lowering, pointer) for pointer in _copied(op, args))
    casts.copy(lowering.b, target, source, args[2].literal)


def _neighbour(lowering: Lowering, pointer: AnyPointer, type: SourceType, distance: Value) -> AnyPointer:
    """C's `pointer + distance`, for a pointer to a `type`."""
    b = lowering.b
    if isinstance(pointer, BytePointer) or (into_memory(pointer).was_cast and not distance.is_literal(0)):
        moved = casts.moved(b, in_bytes(lowering, pointer), distance, layouts.c_size(type))
        return casts.settled(b, moved, type)
    return pointers.advance(b, into_memory(pointer), distance)


def _part(b: Builder, pointer: AnyPointer, type: SourceType, index: Value) -> AnyPointer:
    """The pointer to a member or element of the `type` that `pointer` leads to."""
    if isinstance(pointer, BuiltinPointer):
        return BuiltinPointer([pointers.pick(b, pointer.values, index)])
    if isinstance(pointer, BytePointer):
        inner = casts.into_part(b, pointer, layouts.c_layout(type), index)
        return casts.settled(b, inner, details(type).part(literal_or_zero(index)))
    return into_memory(pointer).step(type, index)


def _access_chain(has_element: bool) -> InstructionRule:
    """With `has_element`, the first index counts whole pointees."""

    def lower(lowering: Lowering, op: Operation, args: list[Any]) -> AnyPointer:
        op.require(len(args) >= (2 if has_element else 1), "has too few operands")
        b = lowering.b
        type = pointee(op, op.operands[0])
        pointer: AnyPointer = args[0]
        for position in range(1, len(args)):
            require_integer(op, position)
            index = as_index(b, args[position])
            found = details(type)
            if has_element and position == 1:
                pointer = _neighbour(lowering, pointer, type, index)
                continue
            op.require(found.members and found.form != "pointer", f"cannot index into {type}")
            if found.form == "struct":
                op.require(index.op == "const" and index.literal < found.length, f"needs a constant member of {type}")
                index = constant(ir.I32, index.literal)
            pointer = _part(b, pointer, type, index)
            type = found.part(literal_or_zero(index))
        if not alike(type, pointee(op, op.results[0])):
            raise op.error(f"leads to {type}, but its result is {op.results[0].type}")
        return pointer

    return InstructionRule(lower)


def _lower_array_length(lowering: Lowering, op: Operation, args: list[Any]) -> Value:
    b = lowering.b
    block = details(pointee(op, op.operands[0]))
    pointer = into_memory(args[0])
    is_last = block.form == "struct" and op.integers("array_member") == (block.length - 1,)
    last = details(block.members[-1].type) if is_last and block.members else None
    op.require(last and last.form == "array" and not last.length, "needs a struct that ends in a runtime array")
    op.require(pointer.root in b.function.block.params and not pointer.path, "needs a buffer that is bound")
    op.require(lowering.target.api == "vulkan", "is not supported on OpenCL, where a buffer is a bare pointer")
    result = op.results[0].type
    if not is_integer_scalar(result):
        raise mistyped(op)
    return b.resize(b.pure("array_length", ir.I32, (pointer.root,)), lowering.types.scalar(result))


def cast_pointer(lowering: Lowering, op: Operation, args: list[Any]) -> AnyPointer:
    """Keeps a plain pointer if the new type starts the old one, or is a scalar as wide. Else it counts in bytes."""
    source = op.operands[0].type
    result = op.results[0].type
    if not is_pointer(source) or not is_pointer(result):
        raise op.error("converts between a pointer and a number; that is not supported")
    wanted = details(result).element
    type = details(source).element
    pointer: AnyPointer = args[0]
    if alike(type, wanted) or isinstance(pointer, Unusable):
        return pointer
    while isinstance(pointer, Pointer) and not alike(type, wanted) and details(type).members:
        found = details(type)
        if found.form == "struct" and found.members[0].offset:
            break
        pointer = pointer.step(type, ZERO)
        type = found.element
    if isinstance(pointer, Pointer) and (alike(type, wanted) or type.bits == wanted.bits > 1):
        return pointer._replace(was_cast=True)
    if isinstance(pointer, BytePointer) or (isinstance(pointer, Pointer) and not pointer.is_transposed):
        return casts.settled(lowering.b, in_bytes(lowering, pointer), wanted)
    return Unusable(f"this goes through a {source} that was cast to {result}; that is not supported")


def _lanes(lowering: Lowering, op: Operation, args: list[Any], vector: SourceType) -> list[AnyPointer]:
    """Where the last two operands, an offset in whole vectors and a pointer to scalars, lead."""
    b = lowering.b
    count = vector.element_count
    require_integer(op, len(args) - 2)
    if not kind_of(vector) or not vector.shape or not alike(vector.scalar, pointee(op, op.operands[-1])):
        raise mistyped(op)
    first = b("mul", as_index(b, args[-2]), count)
    return [_neighbour(lowering, args[-1], vector.scalar, b("add", first, i)) for i in range(count)]


def _lower_vector_load(lowering: Lowering, op: Operation, args: list[Any]) -> list[Value]:
    type = op.results[0].type
    return [read(lowering, lane, type.scalar) for lane in _lanes(lowering, op, args, type)]


def _lower_vector_store(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    type = op.operands[0].type
    for lane, value in zip(_lanes(lowering, op, args, type), args[0]):
        write(lowering, lane, type.scalar, value)


def _with_output(build: Callable[..., tuple[Value, Value]], second_kind: Kind) -> InstructionRule:
    """An instruction with two results, of which it stores the second."""

    def lower(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
        b = lowering.b
        type = op.operands[0].type
        second = pointee(op, op.operands[1])
        fits = kind_of(type) is Kind.FLOAT and op.results[0].type is type and kind_of(second) is second_kind
        if not fits or second.shape != type.shape or (second_kind is Kind.FLOAT and second is not type):
            raise mistyped(op)
        firsts, seconds = zip(*(build(b, x) for x in scalars_of(args[0])))
        scalar = lowering.types.scalar(second.scalar)
        write(lowering, args[1], second, [b.resize(value, scalar, signed=True) for value in seconds])
        return from_scalars(type, firsts)

    return InstructionRule(lower, 2)


RULES = {
    "Load": InstructionRule(_lower_load, 1, attributes=("memory_access",)),
    "Store": InstructionRule(_lower_store, 2, results=0, attributes=("memory_access",)),
    "CopyMemory": InstructionRule(_lower_copy, 2, results=0, attributes=("memory_access", "source_memory_access")),
    "CopyMemorySized": InstructionRule(
        _lower_sized_copy, 3, results=0, attributes=("memory_access", "source_memory_access")
    ),
    **dict.fromkeys(("AccessChain", "InBoundsAccessChain"), _access_chain(has_element=False)),
    **dict.fromkeys(("PtrAccessChain", "InBoundsPtrAccessChain"), _access_chain(has_element=True)),
    "ArrayLength": InstructionRule(_lower_array_length, 1, attributes=("array_member",)),
    **dict.fromkeys(("PtrCastToGeneric", "GenericCastToPtr"), InstructionRule(cast_pointer, 1)),
    **dict.fromkeys(("GL.Modf", "CL.modf"), _with_output(floats.fraction_and_whole, Kind.FLOAT)),
    **dict.fromkeys(("GL.Frexp", "CL.frexp"), _with_output(floats.significand_and_exponent, Kind.INTEGER)),
    "CL.vloadn": InstructionRule(_lower_vector_load, 2),
    "CL.vstoren": InstructionRule(_lower_vector_store, 3, results=0),
    "CL.sincos": _with_output(lambda b, x: (b("sin", x), b("cos", x)), Kind.FLOAT),
}
