"""The instructions that go through pointers: access chains, loads, stores and casts."""

import math
from collections.abc import Callable
from typing import Any

from spvforge.diagnostics import SourceError
from spvforge.front.lower.lowering import Lowering
from spvforge.front.spirv.lower import addresses, floats, layouts, pointers
from spvforge.front.spirv.lower.enumerants import enumerants
from spvforge.front.spirv.lower.pointers import (
    ZERO,
    Address,
    AnyPointer,
    BuiltinPointer,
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
from spvforge.front.spirv.lower.types import details, holds_pointer, is_pointer
from spvforge.front.spirv.lower.values import from_scalars, ir_scalars, scalars_of, stored_scalars
from spvforge.front.syntax.tree import Operation, SourceValue
from spvforge.front.syntax.types import SourceType
from spvforge.ir import types as ir
from spvforge.ir.nodes import Value, constant, literal_or_zero

_OWN = (ir.FUNCTION, ir.WORKGROUP, ir.CONSTANT)


def pointee(op: Operation, pointer: SourceValue) -> SourceType:
    op.require(is_pointer(pointer.type), f"needs a pointer, not {pointer.type}")
    return details(pointer.type).element


def read(lowering: Lowering, pointer: AnyPointer, type: SourceType, alignment: int = 0) -> Any:
    """`alignment` is that of an address, if it is stated."""
    b, types = lowering.b, lowering.types
    if isinstance(pointer, PointerVariable):
        return lowering.unflatten([type], map(b.load, pointer.variables))[0]
    if lowering.types.address_bits and holds_pointer(type):
        pointer = addresses.of_pointer(b, pointer)
    if not isinstance(pointer, Address):
        return from_scalars(type, pointers.load(b, pointer, type, ir_scalars(types, type)))
    layout = _layout_at(lowering, pointer, type)
    wanted = [layout] if is_pointer(type) else ir_scalars(types, type)
    return from_scalars(
        type, addresses.load(b, pointer, layout, alignment or _implied_alignment(type, pointer), wanted)
    )


def write(lowering: Lowering, pointer: AnyPointer, type: SourceType, value: Any, alignment: int = 0) -> None:
    b = lowering.b
    if isinstance(pointer, PointerVariable):
        for variable, part in zip(pointer.variables, lowering.flatten([type], [value])):
            b.store(variable, part)
    elif isinstance(pointer, Address) or (lowering.types.address_bits and holds_pointer(type)):
        pointer = addresses.of_pointer(b, pointer)
        layout = _layout_at(lowering, pointer, type)
        alignment = alignment or _implied_alignment(type, pointer)
        addresses.store(b, pointer, layout, alignment, stored_scalars(b, type, value))
    else:
        pointers.store(b, pointer, type, scalars_of(value))


def _layout_at(lowering: Lowering, address: Address, type: SourceType) -> ir.Type:
    if address.space in (ir.BUFFER, ir.CONSTANT) and holds_pointer(type):
        raise SourceError("a buffer cannot hold a pointer; store an index instead")
    return addresses.layout_of(lowering.types, type)


def _implied_alignment(type: SourceType, *places: Address) -> int:
    return math.gcd(layouts.c_alignment(type), *(place.grain for place in places))


def _alignment(op: Operation, attribute: str = "alignment") -> int:
    stated = op.attribute(attribute, int, 0)
    op.require(stated >= 0 and stated.bit_count() <= 1, "needs a power of two as its alignment")
    return stated


def accessed(op: Operation, pointer: AnyPointer, attribute: str = "memory_access") -> AnyPointer:
    """`pointer` as `op` goes through it: volatile, if its memory operand `attribute` says so."""
    if isinstance(pointer, Unusable):
        raise SourceError(pointer.reason)
    if attribute not in op.attrs or "Volatile" not in enumerants(op, attribute):
        return pointer
    return pointer._replace(volatile=True) if isinstance(pointer, Pointer | Address) else pointer


def _lower_load(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    type = pointee(op, op.operands[0])
    if not alike(type, op.results[0].type):
        raise mistyped(op)
    return read(lowering, accessed(op, args[0]), type, _alignment(op))


def _lower_store(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    type = pointee(op, op.operands[0])
    if not alike(type, op.operands[1].type):
        raise mistyped(op)
    write(lowering, accessed(op, args[0]), type, args[1], _alignment(op))


def _copied(op: Operation, args: list[Any]) -> tuple[AnyPointer, AnyPointer]:
    """The target and the source of a copy. The source has the target's memory operand, unless it has its own."""
    of_source = "source_memory_access" if "source_memory_access" in op.attrs else "memory_access"
    return accessed(op, args[0]), accessed(op, args[1], of_source)


def _copy_alignment(op: Operation) -> int:
    """What is stated of both pointers, or 0."""
    target = _alignment(op)
    source = _alignment(op, "source_alignment") if "source_memory_access" in op.attrs else target
    return min(target, source)


def _lower_copy(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    type = pointee(op, op.operands[0])
    if not alike(type, pointee(op, op.operands[1])):
        raise mistyped(op)
    target, source = _copied(op, args)
    alignment = _copy_alignment(op)
    if isinstance(target, Address) and isinstance(source, Address) and details(type).form in ("struct", "array"):
        addresses.layout_of(lowering.types, type)  # refuses what has no size
        size = constant(ir.I64, layouts.c_size(type))  # with its padding, which in a union may hold another member
        addresses.copy(lowering.b, target, source, size, alignment or _implied_alignment(type, target, source))
    else:
        write(lowering, target, type, read(lowering, source, type, alignment), alignment)


def _lower_sized_copy(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    op.require(all(is_pointer(operand.type) for operand in op.operands[:2]), "needs two pointers")
    require_integer(op, 2)
    target, source = (addresses.of_pointer(lowering.b, pointer) for pointer in _copied(op, args))
    addresses.copy(lowering.b, target, source, args[2], _copy_alignment(op) or 1)


def neighbour(lowering: Lowering, pointer: AnyPointer, type: SourceType, distance: Value) -> AnyPointer:
    """C's `pointer + distance`, for a pointer to a `type`."""
    is_in_opencl = isinstance(pointer, Pointer) and pointer.root.type.space in _OWN and lowering.types.address_bits
    if isinstance(pointer, Address) or (is_in_opencl and not distance.is_literal(0)):
        addresses.layout_of(lowering.types, type)  # refuses what has no size
        return addresses.moved(lowering.b, addresses.of_pointer(lowering.b, pointer), distance, layouts.c_size(type))
    return pointers.advance(lowering.b, into_memory(pointer), distance)


def _part(lowering: Lowering, pointer: AnyPointer, type: SourceType, index: Value) -> AnyPointer:
    """The pointer to a member or element of the `type` that `pointer` leads to."""
    if isinstance(pointer, BuiltinPointer):
        return BuiltinPointer([pointers.pick(lowering.b, pointer.values, index)])
    if isinstance(pointer, Address):
        found = details(type)
        is_volatile = pointer.volatile or (found.form == "struct" and found.members[index.literal].volatile)
        inner = addresses.into_part(lowering.b, pointer, addresses.layout_of(lowering.types, type), index)
        return inner._replace(volatile=is_volatile)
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
                pointer = neighbour(lowering, pointer, type, index)
                continue
            op.require(found.members and found.form != "pointer", f"cannot index into {type}")
            if found.form == "struct":
                op.require(index.op == "const" and index.literal < found.length, f"needs a constant member of {type}")
                index = constant(ir.I32, index.literal)
            pointer = _part(lowering, pointer, type, index)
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
    """A logical pointer stays one if the new type starts the old one, or is a scalar as wide."""
    source = op.operands[0].type
    result = op.results[0].type
    if not is_pointer(source) or not is_pointer(result):
        raise mistyped(op)
    wanted = details(result).element
    type = details(source).element
    pointer: AnyPointer = args[0]
    if isinstance(pointer, PointerVariable) and is_pointer(wanted):
        fits = lowering.types.flat_types([wanted]) == lowering.types.flat_types([type])
        return pointer if fits else Unusable(f"this goes through a {source} that was cast to {result}")
    if not addresses.is_address(lowering.types, result):
        while isinstance(pointer, Pointer) and not alike(type, wanted) and details(type).members:
            found = details(type)
            if found.form == "struct" and found.members[0].offset:
                break
            pointer = pointer.step(type, ZERO)
            type = found.element
        if not isinstance(pointer, Address) and (alike(type, wanted) or type.bits == wanted.bits > 1):
            return pointer
    try:
        address = addresses.of_pointer(lowering.b, pointer)
    except SourceError as error:  # which matters only once memory is touched
        return pointer if alike(type, wanted) else Unusable(error.message)
    # A Generic pointer keeps the space that it is known to lead into.
    return address if details(result).storage == "Generic" else address._replace(space=addresses.space_of(result))


def place_of(lowering: Lowering, op: Operation, pointer: AnyPointer, scalar: ir.Type, writes: bool) -> Value:
    """The IR's pointer to what `pointer` leads to, which is a `scalar` or as wide as one."""
    if isinstance(pointer, Address):
        if writes:
            pointers.require_writable(pointer.space)
        return addresses.pointer_to(lowering.b, pointer, scalar)
    plain = into_memory(pointer, writes)
    op.require(plain.root.op != "undef", "goes through an undefined pointer")
    return plain.address(lowering.b)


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


_ACCESS = ("memory_access",)
_ACCESSES = ("memory_access", "source_memory_access")
_ALIGNMENTS = "alignment source_alignment"

RULES = {
    "Load": InstructionRule(_lower_load, 1, attributes=_ACCESS, decorations="alignment"),
    "Store": InstructionRule(_lower_store, 2, results=0, attributes=_ACCESS, decorations="alignment"),
    "CopyMemory": InstructionRule(_lower_copy, 2, results=0, attributes=_ACCESSES, decorations=_ALIGNMENTS),
    "CopyMemorySized": InstructionRule(_lower_sized_copy, 3, results=0, attributes=_ACCESSES, decorations=_ALIGNMENTS),
    **dict.fromkeys(("AccessChain", "InBoundsAccessChain"), _access_chain(has_element=False)),
    **dict.fromkeys(("PtrAccessChain", "InBoundsPtrAccessChain"), _access_chain(has_element=True)),
    "ArrayLength": InstructionRule(_lower_array_length, 1, attributes=("array_member",)),
    **dict.fromkeys(("PtrCastToGeneric", "GenericCastToPtr"), InstructionRule(cast_pointer, 1)),
    **dict.fromkeys(("GL.Modf", "CL.modf"), _with_output(floats.fraction_and_whole, Kind.FLOAT)),
    **dict.fromkeys(("GL.Frexp", "CL.frexp"), _with_output(floats.significand_and_exponent, Kind.INTEGER)),
    "CL.sincos": _with_output(lambda b, x: (b("sin", x), b("cos", x)), Kind.FLOAT),
}
