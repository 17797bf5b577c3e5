"""Describes the arguments of an entry point, which come from its parameters and from the variables that are bound."""

from typing import Any, NamedTuple

from spvforge import limits
from spvforge.diagnostics import SourceError
from spvforge.front.abi import kernels
from spvforge.front.lower.file import FileLowering
from spvforge.front.spirv.lower import addresses, layouts
from spvforge.front.spirv.lower.pointers import ZERO
from spvforge.front.spirv.lower.types import details, holds_pointer
from spvforge.front.spirv.lower.variables import binding_of, declared, is_coherent, space_of
from spvforge.front.syntax.attributes import plain
from spvforge.front.syntax.tree import Operation, SourceValue
from spvforge.front.syntax.types import SourceType, vector_type
from spvforge.ir import types as ir
from spvforge.ir.interface import Argument
from spvforge.ir.nodes import Value


class Slot(NamedTuple):
    """An argument of the kernel, and the parameter or variable that it is for."""

    argument: Argument
    type: ir.Type
    source: Operation | SourceValue | None = None
    path: tuple[Value, ...] = ()  # from the argument to what the source points to
    passed: SourceType | None = None  # the type of a number or a vector

    def with_argument(self, **changes: Any) -> "Slot":
        return self._replace(argument=self.argument._replace(**changes))


_BYTES = ir.elements_pointer(ir.I32, 0, ir.BUFFER)  # until `passes.memory.casts` knows what they are taken for
_UNUSED = Slot(Argument("", "buffer", "", None, storage="unused"), ir.elements_pointer(ir.I32, 0, ir.BUFFER))


def buffer_slot(file: FileLowering, name: str, type: SourceType, space: str) -> Slot:
    """The slot of a buffer that holds a `type`."""
    held = layouts.in_memory(file.types, type, space)
    if details(type).form == "array" and details(details(type).element).form == "struct" and not details(type).stride:
        raise SourceError("arrays of descriptors are not supported; give each buffer its own binding")
    if details(type).form != "struct":  # a host binds only blocks
        return _described(file, name, type, ir.pointer(ir.struct((held,), (0,)), space))._replace(path=(ZERO,))
    return _described(file, name, type, ir.pointer(held, space))


def _described(file: FileLowering, name: str, type: SourceType, pointer: ir.Type) -> Slot:
    """A buffer that is one packed array of scalars or vectors is described like a memref. Any other is bytes."""
    if file.target.api == "opencl":
        storage = "pointer"
    else:
        storage = "uniform_buffer" if pointer.space == ir.UNIFORM else "storage_buffer"
    argument = Argument(name, "buffer", type.name, None, storage=storage)
    held = pointer.element
    array = held.members[0] if held.offsets == (0,) else held
    if array.kind == "array" and ir.stride_of(array) == ir.size_of(array.element):
        element = array.element
        packed = element.kind in ("vector", "array") and ir.stride_of(element) == ir.size_of(element.element)
        scalar, count = (element.element, element.count) if packed else (element, 1)
        if scalar.bits:
            described = argument._replace(element=scalar.name, element_count=count, shape=(array.count or None,))
            return Slot(described, pointer)
    return Slot(argument._replace(fixed_size=ir.size_of(held)), pointer)


def _number_slot(file: FileLowering, function: Operation, position: int, source: SourceValue) -> Slot:
    """OpenCL passes a vector of three as one of four."""
    is_padded = source.type.shape == (3,) and file.target.api == "opencl"
    passed = SourceValue(vector_type([4], source.type.element), source.at) if is_padded else source
    argument = kernels.describe_argument(file, function, position, passed)
    return Slot(argument, kernels.param_type(file, passed.type, argument), source, passed=passed.type)


def _struct_slot(file: FileLowering, name: str, type: SourceType) -> Slot:
    """A struct that is passed by value is a scalar argument of as many bytes."""
    if holds_pointer(type):
        raise SourceError("a struct that a host passes cannot hold a pointer; pass that as a parameter of its own")
    size = layouts.c_size(type)
    if not 0 < size <= limits.STRUCT_ARGUMENT_BYTES:
        raise SourceError(f"a struct that is passed by value needs 1 to {limits.STRUCT_ARGUMENT_BYTES:,} bytes")
    argument = Argument(name, "scalar", type.name, "i8", element_count=size)
    if file.target.api == "opencl":
        return Slot(argument._replace(storage="value"), addresses.room_for(size, ir.FUNCTION))
    return Slot(argument, _BYTES)


def parameter_slot(file: FileLowering, function: Operation, position: int, source: SourceValue) -> Slot:
    found = details(source.type)
    attributes = kernels.argument_attributes(function, position)
    try:
        if found.form in ("scalar", "vector"):
            return _number_slot(file, function, position, source)
        name = file.name_of(source)
        space = layouts.space_behind(found) if found.form == "pointer" else None
        if found.storage in ("CrossWorkgroup", "UniformConstant"):
            addresses.layout_of(file.types, found.element)  # refuses what has no size
            elements = layouts.elements_in_memory(file.types, found.element, ir.BUFFER)
            slot = _described(file, name, source.type, ir.pointer(elements, ir.BUFFER))._replace(type=_BYTES)
        elif space == ir.WORKGROUP and file.types.address_bits:
            return Slot(Argument(name, "scalar", source.type.name, "i32", storage="workgroup"), ir.I32, source)
        elif file.types.address_bits and (found.form in ("struct", "array") or "by_value" in attributes):
            slot = _struct_slot(file, name, found.element if space else source.type)
        elif space in (ir.BUFFER, ir.UNIFORM):
            slot = buffer_slot(file, name, found.element, space)
        else:
            raise SourceError(found.refusal or f"a host cannot pass {source.type}; pass scalars, vectors and buffers")
        set, binding = kernels.stated_binding(attributes, position)
    except SourceError as error:
        raise error.locate(source.at) from None
    is_apart = file.options.restrict or plain(attributes.get("spirv.decoration")) == "Restrict"
    restrict = is_apart and slot.argument.kind == "buffer"
    is_declared = plain(attributes.get("spirv.decoration")) in ("Coherent", "Volatile")
    coherent = is_declared or (bool(space) and any(member.coherent for member in details(found.element).members))
    return slot.with_argument(set=set, binding=binding, restrict=restrict, coherent=coherent)._replace(source=source)


def bound_slots(file: FileLowering, used: list[Operation], listed: list[Operation], fills_gaps: bool) -> list[Slot]:
    """The slots of the bound variables, by set and binding. Further views of a binding come last.

    A variable that is only `listed` has one if its binding has no other. With `fills_gaps`, so has each binding of set
    0 that is left out, below the highest.
    """
    views_at: dict[tuple[int, int], list[Slot]] = {}
    is_used = set(used)
    for variable in dict.fromkeys(used + listed):
        if "binding" in variable.attrs and declared(variable).storage in ("StorageBuffer", "Uniform"):
            place = binding_of(variable)
            if variable in is_used or place not in views_at:
                views_at.setdefault(place, []).append(_variable_slot(file, variable, place))
    views_at = {place: _sharing(file, views) for place, views in views_at.items()}
    if fills_gaps:
        highest = max((binding for set, binding in views_at if set == 0), default=0)
        for binding in range(highest):
            views_at.setdefault((0, binding), [_UNUSED.with_argument(binding=binding)])
    ordered = [views_at[place] for place in sorted(views_at)]
    return [views[0] for views in ordered] + [view for views in ordered for view in views[1:]]


def _variable_slot(file: FileLowering, variable: Operation, place: tuple[int, int]) -> Slot:
    try:
        slot = buffer_slot(file, variable.attrs["sym_name"], declared(variable).element, space_of(variable))
    except SourceError as error:
        raise error.locate(variable.at) from None
    restrict = file.options.restrict or "restrict" in variable.attrs
    slot = slot.with_argument(set=place[0], binding=place[1], restrict=restrict, coherent=is_coherent(variable))
    return slot._replace(source=variable)


def _sharing(file: FileLowering, views: list[Slot]) -> list[Slot]:
    """The slots of one binding. If there are several they overlap, so none is `restrict`."""
    if len(views) == 1:
        return views
    if file.target.api == "opencl" or len({view.type.space for view in views}) > 1:
        second = views[1].source
        raise SourceError("only buffers of one kind, on Vulkan, can share a binding", second.at if second else -1)
    return [view.with_argument(restrict=False) for view in views]
