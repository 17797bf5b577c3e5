"""Describes a module's kernels as JSON. docs/abi.md gives the keys."""

import json
import math
from collections.abc import Sequence
from operator import itemgetter
from typing import Any

from spvforge.back.spirv.launch_constants import LaunchConstants, specializations_in
from spvforge.back.spirv.writer import Binary
from spvforge.ir.analysis.pointers import read_and_written
from spvforge.ir.attributes import Launch, Specialization
from spvforge.ir.floats import float_value
from spvforge.ir.interface import SIZE_NAMES, Argument, Kernel, Program
from spvforge.ir.nodes import Function, Module, Value, all_functions, instructions_in, signed
from spvforge.ir.types import BOOL
from spvforge.options import Options, kernel_symbol
from spvforge.passes.workgroups.device_limits import workgroup_memory
from spvforge.target import Target
from spvforge.weights.format import end_of, layout_digest

_VERSION = 1
# The keys are public for good, so a new field of the IR must not become one by itself.
_VALUE_KEYS = tuple("name kind type element element_count shape offset strides restrict".split())
_ARGUMENT_KEYS = (*_VALUE_KEYS, "storage")
_ACCESS = {(False, False): "none", (True, False): "read", (False, True): "write", (True, True): "read_write"}
_CONSTANT_KEYS = ("argument", "role", "dimension", "byte_offset")
# Any other storage has a set and a binding.
_PLACE_KEYS = {"push_constant": ("byte_offset",), "pointer": (), "value": (), "workgroup": (), "unused": ()}


def write_reflection(module: Module, legal: Module, binary: Binary, options: Options) -> bytes:
    """`module` has its calls inlined, and is not yet legalised. `legal` is, which can add workgroup memory."""
    memory = {function.name: workgroup_memory(function) for function in legal.functions if function.kernel}
    kernels = [
        _kernel(module, function, function.kernel, memory[function.name], binary.launch, options)
        for function in module.functions
        if function.kernel
    ]
    document = describe_module(module.target, module.index_type.bits, binary.capabilities, binary.extensions, kernels)
    if programs := [_program(each, each.program, options) for each in module.functions if each.program]:
        document["programs"] = programs
    if options.weights:
        document["weights"] = {"size": end_of(options.weights), "layout": layout_digest(options.weights).hex()}
    return encode(document)


def describe_module(
    target: Target, index_bits: int, capabilities: Sequence[str], extensions: Sequence[str], kernels: list[Any]
) -> dict[str, Any]:
    return {
        "version": _VERSION,
        "api": target.api,
        "spirv_version": f"1.{target.spirv_minor}",
        "index_bits": index_bits,
        "capabilities": capabilities,
        "extensions": extensions,
        "kernels": kernels,
    }


def encode(document: dict[str, Any]) -> bytes:
    return (json.dumps(document, indent=2) + "\n").encode()


def _program(function: Function, program: Program, options: Options) -> dict[str, Any]:
    def described(argument: Argument, read: bool, written: bool) -> dict[str, Any]:
        return {**_fields(argument, _VALUE_KEYS), "access": _ACCESS[read, written]}

    launched = {value.attribute(Launch).name for value in instructions_in(function.block) if value.op == "dispatch"}
    return {
        "name": function.name,
        "symbol": kernel_symbol(options, function.name),
        "arguments": [described(each, True, i in program.written) for i, each in enumerate(program.arguments)],
        "constants": [_fields(constant, _CONSTANT_KEYS) for constant in program.constants],
        "results": [described(each, False, True) for each in program.results],
        "has_sizes": program.has_sizes,
        "has_weights": "weights" in function.ops,
        "kernels": [name for name in program.gpu_kernels or () if name in launched],
    }


def _kernel(
    module: Module, function: Function, kernel: Kernel, memory: int, launch: LaunchConstants, options: Options
) -> dict[str, Any]:
    read, written = read_and_written(function)
    views: dict[int, list[Value]] = {}  # SPIR-V may view one binding through several parameters
    for i, param in enumerate(function.block.params[: len(kernel.arguments)]):
        views.setdefault(kernel.position(i), []).append(param)
        if param.type.kind != "pointer":
            read.add(param)
    access = [(not read.isdisjoint(params), not written.isdisjoint(params)) for params in views.values()]
    specializations = _specializations(module, function, kernel, launch)
    return describe_kernel(function.name, kernel, access, memory, specializations, options)


def describe_kernel(
    name: str,
    kernel: Kernel,
    access: Sequence[tuple[bool, bool]],
    memory: int,
    specializations: list[dict[str, Any]],
    options: Options,
) -> dict[str, Any]:
    """`access` says of each argument whether it is read and written. Further views of a binding have none."""
    return {
        "name": name,
        "symbol": kernel_symbol(options, name),
        **({"internal": True} if kernel.internal else {}),
        "workgroup_size": kernel.workgroup_size if kernel.sized else None,
        **({} if kernel.sized else {"default_workgroup_size": kernel.workgroup_size}),
        "known_grid_size": kernel.known_grid_size,
        "workgroup_memory": memory,
        "dynamic_memory_argument": kernel.dynamic_memory,
        "subgroup_size": kernel.subgroup_size if kernel.least_subgroup_size else None,
        "least_subgroup_size": kernel.least_subgroup_size or 1,
        "full_subgroups": kernel.least_subgroup_size > 0,
        "arguments": [_argument(argument, *flags) for argument, flags in zip(kernel.arguments, access)],
        "constants": [_fields(constant, _CONSTANT_KEYS) for constant in kernel.constants],
        "push_constants_size": kernel.push_constants_size,
        "specialization_constants": specializations,
    }


def _specializations(
    module: Module, function: Function, kernel: Kernel, launch: LaunchConstants
) -> list[dict[str, Any]]:
    """Hosts find the workgroup size here by name. So each dimension has an entry, and no other takes such a name."""
    entries: list[dict[str, Any]] = []
    for dimension, (id, name, default) in enumerate(zip(launch.size_ids, SIZE_NAMES, launch.sizes)):
        if id is not None:
            fixed = {"value": kernel.workgroup_size[dimension]} if kernel.size_ids[dimension] is None else {}
            entries.append({"id": id, "name": name, "type": "i32", "default": default, **fixed})
    sizes = {position: id for position, id in launch.argument_ids.items() if position in kernel.workgroup_arguments}
    if launch.memory_id is not None and kernel.dynamic_memory is not None:
        sizes[kernel.dynamic_memory] = launch.memory_id
    for position, id in sizes.items():
        name = kernel.arguments[position].name
        name = f"{name}_" if name in SIZE_NAMES else name
        entries.append({"id": id, "name": name, "type": "i32", "default": 0, "argument": position})
    used = specializations_in(all_functions(module._replace(functions=[function])))
    for id in used.keys() - {entry["id"] for entry in entries}:
        value = used[id]
        name = value.attribute(Specialization).name
        name = f"{name}_" if name in SIZE_NAMES else name
        entries.append({"id": id, "name": name, "type": value.type.name, "default": json_number(value.args[0])})
    return sorted(entries, key=itemgetter("id"))


def _argument(argument: Argument, read: bool, written: bool) -> dict[str, Any]:
    keys = (*_ARGUMENT_KEYS, *_PLACE_KEYS.get(argument.storage, ("set", "binding")), "fixed_size")
    return {**_fields(argument, keys), "access": _ACCESS[read, written]}


def _fields(record: object, keys: tuple[str, ...]) -> dict[str, Any]:
    return {key: getattr(record, key) for key in keys}


def json_number(value: Value) -> int | float | str:
    if value.type.kind == "int":
        return bool(value.literal) if value.type is BOOL else signed(value)
    number = float_value(value.literal, value.type)
    return number if math.isfinite(number) else str(number)
