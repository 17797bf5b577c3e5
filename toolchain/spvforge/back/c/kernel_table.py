"""Writes the table that describes a kernel to C hosts. runtime/spvforge.h declares its types."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from spvforge.back.c.text import braces, string

Reflected = dict[str, Any]

_DYNAMIC = "SPVFORGE_DYNAMIC"
_NEEDS = ("capabilities", "extensions", "features")
_DESCRIPTOR_TYPES = {
    "sampler": 0, "combined_image_sampler": 1, "sampled_image": 2, "storage_image": 3, "uniform_texel_buffer": 4,
    "storage_texel_buffer": 5, "uniform_buffer": 6, "storage_buffer": 7, "acceleration_structure": 1000150000,
    "tensor": 1000460000,
}  # fmt: skip  # as VkDescriptorType numbers them


class KernelCode(NamedTuple):
    """A kernel, or a program, as compiled for one target."""

    target: str
    module: Reflected
    kernel: Reflected
    words: str  # the C name of the array
    size: int  # of the words, in bytes


def is_index(argument: Reflected) -> bool:
    return bool(argument["type"] == "index")


def is_struct(argument: Reflected) -> bool:
    """Whether it is a struct of OpenCL that is passed by value."""
    return bool(argument["kind"] == "scalar" and argument["type"].startswith(("!spirv.struct", "!spirv.array")))


def workgroup_arguments(kernel: Reflected) -> list[int]:
    """The positions of OpenCL's `local` parameters."""
    return [i for i, argument in enumerate(kernel["arguments"]) if argument["storage"] == "workgroup"]


def public_kernels(module: Reflected) -> list[Reflected]:
    """Without those that only programs launch."""
    return [kernel for kernel in module["kernels"] if not kernel.get("internal")]


def passed_arguments(kernel: Reflected) -> list[Reflected]:
    """Without the bindings that a kernel from SPIR-V skips."""
    return [argument for argument in kernel["arguments"] if argument.get("storage") != "unused"]


def why_gpu_only(codes: Sequence[KernelCode]) -> str:
    """For a shader that has no CPU code, and that the runtime does not launch. Empty for any other."""
    return next((str(code.kernel["gpu_only"]) for code in codes if "gpu_only" in code.kernel), "")


def push_block_size(kernel: Reflected) -> int:
    """Push constants that are neither constants nor arguments come from SPIR-V, and are passed as bytes."""
    described = kernel["constants"] or any(each["storage"] == "push_constant" for each in kernel["arguments"])
    return 0 if described else int(kernel["push_constants_size"])


def element_size(argument: Reflected) -> int:
    """Scalars that share a byte count one each."""
    bits = int(argument["element"].lstrip("ibf").partition("E")[0]) if argument["element"] else 0
    return max(bits, 8) // 8 * int(argument["element_count"]) if bits else 0


def host_sizes(kernel: Reflected) -> tuple[list[int], list[int]]:
    """The default workgroup size, and the specialisation id of each dimension that the host chooses, else -1."""
    if kernel["workgroup_size"]:
        return kernel["workgroup_size"], [-1, -1, -1]
    named = {each["name"]: each["id"] for each in kernel["specialization_constants"] if "value" not in each}
    ids = [named.get(f"workgroup_size_{axis}", -1) for axis in "xyz"]
    return kernel["default_workgroup_size"], ids if max(ids) >= 0 else [0, 1, 2]  # OpenCL has no such constants.


def check_same_data(codes: Sequence[KernelCode]) -> None:
    """The runtime converts indices that it is passed, but not those inside data. Raises ValueError."""
    first = codes[0]
    on_vulkan = [code for code in codes if code.module["api"] == "vulkan" and "results" not in code.kernel]
    for code in on_vulkan[1:]:  # The table has one set of ids, and rewriting may give several kernels new ones.
        if host_sizes(code.kernel) != host_sizes(on_vulkan[0].kernel):
            raise ValueError(
                f"other constants size the workgroup of '{first.kernel['name']}' for {code.target} than for "
                f"{on_vulkan[0].target}; give each entry point a file of its own"
            )
    for code in codes[1:]:
        for ours, theirs in zip(*(each.kernel["arguments"] + each.kernel.get("results", []) for each in (first, code))):
            if ours["element"] != theirs["element"] and not is_index(ours):
                raise ValueError(
                    f"'{ours['name']}' of the {'program' if 'results' in first.kernel else 'kernel'} "
                    f"'{first.kernel['name']}' holds indices, which have "
                    f"{first.module['index_bits']} bits for {first.target} and {code.module['index_bits']} for "
                    f"{code.target}; set SPVFORGE_INDEX_BITS"
                )


class Arrays:
    """The static arrays that one table points to."""

    def __init__(self, table: str) -> None:
        self._table = table
        self.lines: list[str] = []

    def define(self, type: str, part: str, items: Sequence[object], one_a_line: bool = False) -> str:
        """Gives the expression that points to them."""
        if not items:
            return "NULL"
        content = "{\n" + "".join(f"    {item},\n" for item in items) + "}" if one_a_line else braces(items)
        self.lines.append(f"static {type} const {self._table}_{part}[] = {content};")
        return f"{self._table}_{part}"


def describe_argument(arrays: Arrays, position: int, argument: Reflected, has_extent: bool = True) -> str:
    """A `spvforge_argument`. Its extent is unknown if it has a `?` that no constant gives."""
    shape, strides = ([_number(n) for n in argument[key] or ()] for key in ("shape", "strides"))
    size = 8 if is_index(argument) else element_size(argument)
    fields = [
        string(argument["name"]),
        string(argument["type"]),
        "SPVFORGE_INDEX"
        if is_index(argument)
        else "SPVFORGE_SCALAR"
        if argument["kind"] == "scalar"
        else "SPVFORGE_BUFFER",
        *(str(flag).lower() for flag in (*_access(argument), argument["restrict"])),
        size if has_extent else 0,
        len(shape),
        arrays.define("int64_t", f"shape{position}", shape),
        arrays.define("int64_t", f"strides{position}", strides),
        _number(argument["offset"]),
        argument.get("fixed_size", 0),
    ]
    return braces(fields)


def define_kernel(codes: Sequence[KernelCode], name: str, storage: str, cpu: str) -> list[str]:
    """Defines the `spvforge_kernel` of that name. `cpu` is the expression for its CPU entry."""
    kernel = codes[0].kernel
    arrays = Arrays(name)
    array = arrays.define
    with_constants = {constant["argument"] for constant in kernel["constants"]}
    arguments = [
        describe_argument(arrays, i, argument, i in with_constants or None not in argument["shape"])
        for i, argument in enumerate(kernel["arguments"])
    ]
    described = []
    properties = [_properties(code.kernel) for code in codes]
    for i, code in enumerate(codes):
        needs = [*map(string, (name for key in _NEEDS for name in code.module.get(key, ()))), "NULL"]
        if any(properties):
            rows = [
                ", ".join(map(str, [f"SPVFORGE_{key}", len(values), *values])) for key, values in properties[i].items()
            ]
            needs.append("(const char *)" + array("uint32_t", f"properties{i}", [*rows, 0], True))
        fields = [
            string(code.target),
            f"SPVFORGE_{code.module['api'].upper()}",
            code.words,
            code.size,
            code.module["index_bits"],
            code.kernel["push_constants_size"],
            code.kernel["workgroup_memory"],
            array("const char *", f"needs{i}", needs),
            array("spvforge_place", f"places{i}", [_place(argument) for argument in code.kernel["arguments"]], True),
        ]
        described.append(braces(fields))
    on_vulkan = next((code.kernel for code in codes if code.module["api"] == "vulkan"), kernel)
    fields = [
        "SPVFORGE_VERSION_WITH_PROPERTIES" if any(properties) else 1,  # Any runtime can launch the latter.
        string(kernel["symbol"]),
        string(kernel["name"]),
        len(arguments),
        array("spvforge_argument", "arguments", arguments, True),
        len(kernel["constants"]),
        push_block_size(kernel),
        *map(braces, host_sizes(on_vulkan)),
        braces(kernel["known_grid_size"] or (0, 0, 0)),
        len(codes),
        array("spvforge_code", "codes", described, True),
        cpu,
    ]
    return [*arrays.lines, f"{storage}const spvforge_kernel {name} = {braces(fields)};"]


def _properties(kernel: Reflected) -> dict[str, list[int]]:
    """What a launch must know beyond the fields of the structs, by key. This is where the table grows."""
    properties: dict[str, list[int]] = {}
    constants = kernel["specialization_constants"]
    if kernel["subgroup_size"]:
        properties["SUBGROUP_SIZE"] = [kernel["subgroup_size"]]
    if kernel["least_subgroup_size"] > 1:
        properties["LEAST_SUBGROUP_SIZE"] = [kernel["least_subgroup_size"]]
    if kernel["full_subgroups"]:
        properties["FULL_SUBGROUPS"] = []
    if fixed := [number for each in constants if "value" in each for number in (each["id"], each["value"])]:
        properties["FIXED_SIZES"] = fixed
    if (position := kernel["dynamic_memory_argument"]) is not None:
        properties["DYNAMIC_MEMORY"] = [position, *(each["id"] for each in constants if "argument" in each)]
    if positions := workgroup_arguments(kernel):
        ids = {each["argument"]: each["id"] for each in constants if "argument" in each}
        properties["WORKGROUP_ARGUMENTS"] = [number for i in positions for number in (i, ids.get(i, 0))]
    if "subgroup_sizes" in kernel:
        properties["SUBGROUP_SIZE_IDS"] = [each["id"] for each in constants if each.get("is_subgroup_size")]
        properties["SUBGROUP_SIZES"] = [
            n for each in kernel["subgroup_sizes"] for n in (each["size"], each["workgroup_memory"])
        ]
    if "gpu_only" in kernel:
        properties["DESCRIPTORS"] = [number for each in passed_arguments(kernel) for number in _descriptor(each)]
    return properties


def _descriptor(argument: Reflected) -> tuple[int, int, int, int]:
    type, count = _DESCRIPTOR_TYPES[argument["storage"]], argument.get("descriptor_count", 1)
    return argument["set"], argument["binding"], type, count or 0


def _access(argument: Reflected) -> tuple[bool, bool]:
    return "read" in argument["access"], "write" in argument["access"]


def _number(number: int | None) -> str:
    return _DYNAMIC if number is None else str(number)


def _place(argument: Reflected) -> str:
    numbers = (argument.get(key, 0) for key in ("set", "binding", "byte_offset"))
    storage = "value" if argument["storage"] == "workgroup" else argument["storage"]  # a property tells them apart
    storage = "opaque" if argument["kind"] == "opaque" else storage
    return braces([f"SPVFORGE_{storage.upper()}", *numbers])
