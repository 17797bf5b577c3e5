"""The interface of each entry point of a shader that stays as it is."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from spvforge import limits
from spvforge.diagnostics import SourceError
from spvforge.front.spirv.binary.words import Instruction
from spvforge.ir.interface import Argument, Kernel
from spvforge.ir.layout import round_up
from spvforge.shaders.descriptors import Descriptor, as_argument, descriptors_in, pointee, push_block
from spvforge.shaders.layouts import Layouts
from spvforge.shaders.shader import Constants, EntryPoint, ids_in
from spvforge.shaders.usage import Usage, find_usage


class Interface(NamedTuple):
    entry: EntryPoint
    kernel: Kernel
    usage: Usage
    descriptors: list[Descriptor]  # those that it uses come first
    workgroup_memory: int


def find_interface(constants: Constants, entry: EntryPoint, subgroup_size: int | None) -> Interface:
    shader = constants.shader
    if not entry.name or not entry.name.isprintable() or len(entry.name.encode()) > limits.NAME_BYTES:
        raise SourceError(f"this needs a name of 1 to {limits.NAME_BYTES:,} bytes of printable UTF-8", entry.at)
    if any(other.name == entry.name and other.at < entry.at for other in shader.entries):
        raise SourceError(f"two functions of this file are named '{entry.name}'", entry.at)
    layouts = Layouts(constants)
    usage = find_usage(constants, entry)
    used = {variable.id for variable in usage.variables}
    descriptors = [
        each
        for each in sorted(descriptors_in(shader, layouts), key=lambda each: each.variable.id not in used)
        if len(shader.entries) == 1 or each.variable.id in (*used, *entry.interface)
    ]
    for variable in usage.variables:
        if variable.values[0] in ("StorageBuffer", "Uniform") and "Binding" not in shader.known.decorated(variable.id):
            raise SourceError(f"this is in {variable.values[0]} memory, so it needs a binding", variable.at)
    pushed = [push_block(shader, layouts, each).size for each in usage.variables if each.values[0] == "PushConstant"]
    sizes, ids = _workgroup_size(constants, entry)
    kernel = Kernel(
        _arguments(constants, layouts, descriptors),
        push_constants_size=max(4, round_up(max(pushed), 4)) if pushed else 0,
        workgroup_size=(sizes[0], sizes[1], sizes[2]),
        size_ids=(ids[0], ids[1], ids[2]),
        subgroup_size=subgroup_size,
        least_subgroup_size=usage.least_subgroup_size,
    )
    return Interface(entry, kernel, usage, descriptors, workgroup_memory(constants, usage.variables))


def workgroup_memory(constants: Constants, variables: Sequence[Instruction]) -> int:
    """Blocks overlay each other. An array that has no length with these defaults counts as empty."""
    shader, layouts = constants.shader, Layouts(constants)
    types = [pointee(shader, layouts, each) for each in variables if each.values[0] == "Workgroup"]
    sizes = [layouts.workgroup_size_of(type) or 0 for type in types]
    return max(sizes) if any("Block" in shader.known.decorated(type.id) for type in types) else sum(sizes)


def size_constants(constants: Constants, entry: EntryPoint) -> list[set[int]]:
    """For each dimension of the workgroup, the ids of the constants that its size is made from."""
    stated = constants.shader.size_operands(entry)
    operands = stated.operands[-3:] if stated else []
    return [constants.ids_behind([value]) if kind == "IdRef" else set() for kind, value in operands]


def differing_defaults(constants: Constants) -> dict[int, Instruction]:
    """By id, a constant whose default differs from that of an earlier one with this id."""
    first: dict[int, object] = {}
    differing = {}
    for id, constant in constants.shader.specializations():
        default = constants.default(constant)
        if first.setdefault(id, (default.value, default.type)) != (default.value, default.type):
            differing[id] = constant
    return differing


def _workgroup_size(constants: Constants, entry: EntryPoint) -> tuple[list[int], list[int | None]]:
    """A launch may choose a size only if that changes nothing else that the reflection tells."""
    known = constants.shader.known
    stated = constants.shader.size_operands(entry)
    assert stated, "a shader without a size is rewritten"
    operands = stated.operands[-3:]
    sizes = [(constants.integer(value) or 0) if kind == "IdRef" else value for kind, value in operands]
    if len(sizes) != 3 or not all(sizes):
        raise SourceError("this needs three positive sizes", stated.at)
    if math.prod(sizes) > limits.WORKGROUP_INVOCATIONS:
        message = f"this has a workgroup above the limit of {limits.WORKGROUP_INVOCATIONS:,} invocations"
        raise SourceError(message, stated.at)
    ids = [known.decorated(value).get("SpecId", [None])[0] if kind == "IdRef" else None for kind, value in operands]
    derived = [value for (kind, value), id in zip(operands, ids) if kind == "IdRef" and id is None]
    in_types = [id for each in constants.shader.sections.globals if each.name.startswith("Type") for id in ids_in(each)]
    fixed = {*constants.ids_behind(in_types + derived), *differing_defaults(constants)}
    return sizes, [None if id in fixed else id for id in ids]


def _arguments(constants: Constants, layouts: Layouts, descriptors: list[Descriptor]) -> tuple[Argument, ...]:
    """One for each binding, and for each gap in those of set 0."""
    by_place: dict[tuple[int, int], Argument] = {}
    for each in descriptors:
        first = by_place.setdefault((each.set, each.binding), as_argument(constants.shader, layouts, each))
        if {first.storage, each.storage} == {"sampler", "sampled_image"}:
            by_place[each.set, each.binding] = first._replace(storage="combined_image_sampler")
    for binding in range(max((binding for set, binding in by_place if set == 0), default=0)):
        by_place.setdefault((0, binding), Argument("", "buffer", "", None, storage="unused", binding=binding))
    return tuple(by_place[place] for place in sorted(by_place))
