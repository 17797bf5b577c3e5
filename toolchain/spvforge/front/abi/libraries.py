"""The functions that a library exports or declares: their names, their signatures, and calls to them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from spvforge import limits
from spvforge.diagnostics import SourceError
from spvforge.front.lower import memory
from spvforge.front.lower.converter import Converter, MemRef, unknowns
from spvforge.front.lower.file import FileLowering
from spvforge.front.lower.functions import function_type, lower_body
from spvforge.front.lower.layouts import memory_type, space_of, strided_layout
from spvforge.front.lower.lowering import Lowering
from spvforge.front.lower.outline import RootKind
from spvforge.front.lower.scopes import Scope
from spvforge.front.syntax.attributes import DialectAttribute, plain
from spvforge.front.syntax.tree import Operation
from spvforge.front.syntax.types import SourceType
from spvforge.ir import types as ir
from spvforge.ir.nodes import Function, Value


class Linkage(NamedTuple):
    name: str  # by which others know a function or variable
    kind: str | None  # "import" or "export", if the source states it


def linkage(op: Operation) -> Linkage:
    stated = op.attrs.get("linkage_attributes")
    if not isinstance(stated, DialectAttribute):
        return Linkage(op.attribute("sym_name", str), None)
    name = stated.fields.get("linkage_name")
    if not isinstance(name, str) or not name.isprintable() or not 0 < len(name.encode()) <= limits.NAME_BYTES:
        raise op.error(f"needs a linkage name of 1 to {limits.NAME_BYTES:,} bytes of printable UTF-8")
    kinds = [stated.fields.get("linkage_type"), *stated.items]
    return Linkage(name, "import" if "Import" in map(plain, kinds) else "export")


def linked_name(file: FileLowering, op: Operation) -> str:
    """The name of a library's function or variable in the output."""
    return file.renamed.get(op) or linkage(op).name


def lower_linked(file: FileLowering, scope: Scope, op: Operation) -> Function:
    """Builds a function in the form that others see: a memref is a pointer and its `?`s, and the rest is packed."""
    signature = function_type(op)
    types = file.types
    op.require(all(type.kind != "memref" for type in signature.outputs), "cannot return a memref from a library")
    params = [param for type in signature.inputs for param in _linked_params(types, type)]
    results = [types.packed_type(type) for type in signature.outputs]
    function = Function(linked_name(file, op), params, results, "export" if op.regions[0] else "import", at=op.at)
    if not op.regions[0]:
        return function
    lowering = Lowering(file, scope, function)
    b = lowering.b
    remaining = iter(function.block.params)
    arguments = []
    for type in signature.inputs:
        if type.kind == "memref":
            arguments.append(types.memref(b, type, base=next(remaining), unknown=remaining))
        else:
            arguments.append(types.unpack(b, type, next(remaining)))
    returned = lower_body(lowering, op, arguments)
    return b.finish([types.pack(b, type, value) for type, value in zip(signature.outputs, returned)])


def _linked_params(types: Converter, type: SourceType) -> list[ir.Type]:
    if type.kind != "memref":
        return [types.packed_type(type)]
    element, count = types.stored(type.element)
    space = space_of(type)
    dynamic = unknowns(type)
    if space != ir.BUFFER and dynamic:
        raise SourceError(f"{type} needs a static size, as it is not in a buffer")
    length = 0 if space == ir.BUFFER else max(1, memory.extent(type) * count)
    return [ir.elements_pointer(element, length, space)] + [types.index] * len(dynamic)


def call_linked(lowering: Lowering, callee: Function, signature: SourceType, arguments: Sequence[Any]) -> list[Any]:
    """Calls what `lower_linked` has built."""
    b = lowering.b
    types = lowering.types
    flat: list[Value] = []
    for type, value in zip(signature.inputs, arguments):
        if not isinstance(value, MemRef):
            flat.append(types.pack(b, type, value))
        elif value.base.type is callee.block.params[len(flat)].type and _is_as_stated(lowering, value, type):
            flat += (value.base, *types.unknown_values(type, value))
        else:
            raise SourceError(
                f"this memref cannot be passed to '@{callee.name}', which is only declared, as {type}; "
                "give the declaration a strided<...> layout with a ? for the offset and each stride"
            )
    return [types.unpack(b, type, value) for type, value in zip(signature.outputs, b.call(callee, flat))]


def _is_as_stated(lowering: Lowering, memref: MemRef, type: SourceType) -> bool:
    """Whether a callee that knows only `type` would work out the offset and the strides that `memref` really has."""
    if memref.map:
        held = memory_type(type)
        sizes = [lowering.types.index_constant(size) for size in held.dimensions]
        return None not in held.shape and memref.strides == lowering.types.row_major(lowering.b, sizes)
    layout = strided_layout(type)
    if layout:
        return layout.offset is None or memref.offset.is_literal(layout.offset)
    # A corner of a larger memref may have the row-major type too.
    return memref.offset.is_literal(0) and memref.strides == lowering.types.row_major(lowering.b, memref.sizes)


LIBRARY_FUNCTION = RootKind(
    name=linked_name,
    lower=lambda file, scope, op, name: file.function(op, scope, op, lower_linked),
    is_kernel=False,
)
