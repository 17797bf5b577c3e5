"""The reflection of a shader that stays as it is, and the blocks in that of any kernel from SPIR-V."""

import json
from collections.abc import Collection
from operator import itemgetter
from typing import Any

from spvforge.back.reflection import describe_kernel, encode, json_number
from spvforge.front.lower.converter import Converter
from spvforge.ir.interface import SIZE_NAMES, Argument, Kernel
from spvforge.ir.nodes import constant
from spvforge.ir.types import I32
from spvforge.options import Options
from spvforge.shaders.descriptors import descriptors_in, push_block
from spvforge.shaders.interface import Interface, size_constants
from spvforge.shaders.layouts import Layouts, describe_block
from spvforge.shaders.shader import Constants, EntryPoint, Shader
from spvforge.shaders.usage import find_usage


def describe_entry(
    constants: Constants, interface: Interface, options: Options, tied: Collection[int]
) -> dict[str, Any]:
    """`tied` are the ids that a launch sets to its subgroup size."""
    entry, kernel, usage, descriptors, memory = interface

    def views(argument: Argument) -> list[int]:
        return [
            each.variable.id for each in descriptors if (each.set, each.binding) == (argument.set, argument.binding)
        ]

    positions = [i for i in range(len(kernel.arguments)) if kernel.position(i) == i]
    arguments = [kernel.arguments[i] for i in positions]
    access = [(not usage.read.isdisjoint(ids), not usage.written.isdisjoint(ids)) for ids in map(views, arguments)]
    specializations = _specializations(constants, entry, kernel, tied)
    described = describe_kernel(entry.name, kernel, access, memory, specializations, options)
    for argument, fields in zip(arguments, described["arguments"]):
        lengths = [each.length for each in descriptors if each.variable.id in views(argument)]
        if set(lengths) - {1}:
            fields["descriptor_count"] = max(lengths) if all(lengths) else None
    _add_blocks(constants, entry, described)
    return described


def with_blocks(reflection: bytes, constants: Constants) -> bytes:
    """Adds the members of the shader's blocks to the reflection of what it was lowered to."""
    document = json.loads(reflection)
    entries = {entry.name: entry for entry in constants.shader.entries}
    for kernel in document["kernels"]:
        _add_blocks(constants, entries[kernel["name"]], kernel)
    return encode(document)


def with_blocks_of(reflection: bytes, written: bytes) -> bytes:
    """The same for text, from the binary that was written for it."""
    shader = Shader(written)
    shader.declare_constants()
    return with_blocks(reflection, Constants(shader, Options()))


def _add_blocks(constants: Constants, entry: EntryPoint, kernel: dict[str, Any]) -> None:
    shader, layouts = constants.shader, Layouts(constants)
    used = find_usage(constants, entry).variables
    has_own = kernel["constants"] or any(each["storage"] == "push_constant" for each in kernel["arguments"])
    for variable in used:
        if variable.values[0] == "PushConstant" and not has_own:
            kernel["push_constants"] = describe_block(push_block(shader, layouts, variable), variable.at)
    uniforms = [each for each in descriptors_in(shader, layouts) if each.storage == "uniform_buffer"]
    uniforms.sort(key=lambda each: each.variable not in used)
    for argument in (each for each in kernel["arguments"] if each["storage"] == "uniform_buffer"):
        for view in uniforms:
            if (view.set, view.binding) == (argument["set"], argument["binding"]) and "block" not in argument:
                argument["block"] = describe_block(layouts.struct(view.type), view.variable.at)


def _specializations(
    constants: Constants, entry: EntryPoint, kernel: Kernel, tied: Collection[int]
) -> list[dict[str, Any]]:
    """The sizes that a launch chooses, and every other constant of the binary."""
    known = constants.shader.known
    entries: list[dict[str, Any]] = [
        {"id": id, "name": name, "type": "i32", "default": size}
        for id, name, size in zip(kernel.size_ids, SIZE_NAMES, kernel.workgroup_size)
        if id is not None
    ]
    dimensions = size_constants(constants, entry)
    listed = set(kernel.size_ids)
    named_first = sorted(constants.shader.specializations(), key=lambda pair: pair[1].id not in known.names)
    for id, instruction in named_first:
        if id in listed:
            continue
        listed.add(id)
        default, name = constants.default(instruction), known.symbol(instruction.id)
        value = constant(Converter(I32).scalar(default.type), int(default.value))
        fields = {"name": f"{name}_" if name in SIZE_NAMES else name, "type": value.type.name}
        entries.append({"id": id, **fields, "default": json_number(value)})
        if sized := [dimension for dimension, ids in enumerate(dimensions) if id in ids]:
            entries[-1]["workgroup_dimensions"] = sized
        if id in tied:
            entries[-1]["is_subgroup_size"] = True
    return sorted(entries, key=itemgetter("id"))
