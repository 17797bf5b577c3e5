"""Lowers functions other than kernels, and calls to them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from spvforge import limits
from spvforge.diagnostics import SourceError
from spvforge.front.lower import memory
from spvforge.front.lower.converter import Converter, MemRef, unknowns
from spvforge.front.lower.layouts import space_of, strided_layout
from spvforge.front.lower.lowering import Lowering
from spvforge.front.lower.scopes import Scope
from spvforge.front.syntax.attributes import DialectAttribute, plain
from spvforge.front.syntax.tree import Operation
from spvforge.front.syntax.types import SourceType
from spvforge.ir import types as ir
from spvforge.ir.nodes import Function, Value

if TYPE_CHECKING:
    from spvforge.front.lower.program import Program


def function_type(op: Operation) -> SourceType:
    type = op.attribute("function_type", SourceType)
    op.require(type.kind == "function", "needs a function type")
    return type


def linkage(op: Operation) -> tuple[str, str]:
    """The name by which others know a function or variable, and the kind of linkage that it states, if any."""
    stated = op.attrs.get("linkage_attributes")
    if not isinstance(stated, DialectAttribute):
        return op.attribute("sym_name", str), ""
    name = stated.fields.get("linkage_name")
    if not isinstance(name, str) or not name.isprintable() or not 0 < len(name.encode()) <= limits.NAME_BYTES:
        raise op.error(f"needs a linkage name of 1 to {limits.NAME_BYTES:,} bytes of printable UTF-8")
    kinds = [stated.fields.get("linkage_type"), *stated.items]
    return name, "Import" if "Import" in map(plain, kinds) else "Export"


def lower_body(lowering: Lowering, op: Operation, arguments: Sequence[Any]) -> list[Any]:
    """Gives the returned values. The region's arguments past the function's are its memory attributions."""
    signature = function_type(op)
    if op.name == "spirv.func":
        from spvforge.front.spirv.lower.bodies import prepare

        prepare(op)
    attributions = op.regions[0][0].args[len(arguments) :] if op.name == "gpu.func" else []
    shared = op.attribute("workgroup_attributions", int, 0)
    values = list(arguments)
    for i, attribution in enumerate(attributions):
        lowering.b.at = attribution.at
        try:
            op.require(attribution.type.kind == "memref", "needs memrefs as its attributions")
            space = ir.WORKGROUP if i < shared else ir.FUNCTION
            values.append(memory.allocate(lowering.b, lowering.types, attribution.type, space))
        except SourceError as error:
            raise error.locate(attribution.at) from None
    inputs = [*signature.inputs, *(attribution.type for attribution in attributions)]
    end = "spirv.Return" if op.name == "spirv.func" else op.name.replace(".func", ".return")
    return lowering.region(op, op.regions[0], inputs, values, end, signature.outputs)


def lower_internal(program: "Program", scope: Scope, op: Operation) -> Function:
    """The form that calls within the file use: all values flat."""
    signature, types = function_type(op), program.types
    params, results = types.flat_types(signature.inputs), types.flat_types(signature.outputs)
    function = Function(op.attribute("sym_name", str), params, results, at=op.at)
    lowering = Lowering(program, scope, function)
    returned = lower_body(lowering, op, lowering.unflatten(signature.inputs, function.block.params))
    return lowering.b.finish(lowering.flatten(signature.outputs, returned))


def lower_linked(program: "Program", scope: Scope, op: Operation) -> Function:
    """The form that a library exports or declares: a memref is a pointer and its constants; others are packed."""
    signature, types = function_type(op), program.types
    op.require(all(type.kind != "memref" for type in signature.outputs), "cannot return a memref from a library")
    params = [param for type in signature.inputs for param in _linked_params(types, type)]
    results = [types.packed_type(type) for type in signature.outputs]
    function = Function(program.linked_name(op), params, results, "export" if op.regions[0] else "import", at=op.at)
    if not op.regions[0]:
        return function
    lowering = Lowering(program, scope, function)
    b, remaining = lowering.b, iter(function.block.params)
    arguments = [
        types.memref(b, type, next(remaining), remaining)
        if type.kind == "memref"
        else types.unpack(b, type, next(remaining))
        for type in signature.inputs
    ]
    returned = lower_body(lowering, op, arguments)
    return b.finish([types.pack(b, type, value) for type, value in zip(signature.outputs, returned)])


def _linked_params(types: Converter, type: SourceType) -> list[ir.Type]:
    if type.kind != "memref":
        return [types.packed_type(type)]
    (element, count), space, dynamic = types.stored(type.element), space_of(type), unknowns(type)
    if space != ir.BUFFER and dynamic:
        raise SourceError(f"{type} needs a static size, as it is not in a buffer")
    length = 0 if space == ir.BUFFER else max(1, memory.extent(type) * count)
    return [ir.elements_pointer(element, length, space), *[types.index] * len(dynamic)]


def call_linked(lowering: Lowering, callee: Function, signature: SourceType, arguments: Sequence[Any]) -> list[Any]:
    b, types = lowering.b, lowering.types
    flat: list[Value] = []
    for type, value in zip(signature.inputs, arguments):
        if isinstance(value, MemRef):
            layout = strided_layout(type)
            offset = layout.offset if layout else 0
            fits = value.base.type is callee.block.params[len(flat)].type and (
                offset is None or value.offset.is_literal(offset)
            )
            # The callee works out the strides of the row-major layout, but a corner of a memref may have that type.
            if not fits or (not layout and value.strides != types.row_major(b, value.sizes)):
                raise SourceError(
                    f"this memref cannot be passed to '@{callee.name}', which is only declared, as {type}; "
                    "give the declaration a strided<...> layout with a ? for the offset and each stride"
                )
            flat += (value.base, *types.unknown_values(type, value))
        else:
            flat.append(types.pack(b, type, value))
    return [types.unpack(b, type, value) for type, value in zip(signature.outputs, b.call(callee, flat))]
