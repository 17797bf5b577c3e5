"""A source compiled for one device, whose kernels can be launched."""

import json
import platform
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from harness.compiling import compiled
from harness.devices.launch import Launch
from harness.devices.process import execute
from harness.memory import Memory
from harness.tools import source_bytes

_ARTIFACTS = {"vulkan": "spv", "opencl": "spv", "cpu": "ll", "object": "o"}
# The default object would run its code for a newer CPU, which tests name when they want it.
BASELINE = {"cpu": "x86-64"} if platform.machine() == "x86_64" else {}
_SPIRV_MAGIC = b"\x03\x02\x23\x07"
_SIZE_NAMES = ("workgroup_size_x", "workgroup_size_y", "workgroup_size_z")


class Outputs(list):
    """Every argument after a run, as an array. `printed` is what the kernel printed."""

    printed = ""


def three(size):
    """`8` and `(8, 2)` as sizes in three dimensions."""
    return (*(int(extent) for extent in np.atleast_1d(size)), 1, 1)[:3]


class Program(NamedTuple):
    """Code for one device, with its reflection."""

    device: str  # "vulkan", "opencl", "cpu", "object" or "upstream"
    code: bytes
    reflection: dict

    def run(
        self, arguments, grid=1, *, kernel=None, block=None, constants=None, specialization=None, groups=(), timeout=60
    ):
        """Launches a kernel on copies of `arguments`.

        `block` is the workgroup size of a kernel that states none. `constants` replaces the push-constant bytes, and
        `specialization` has NumPy scalars by id, for Vulkan. On the CPU, `groups` is the range of workgroups to run.
        """
        described = self._find(kernel)
        memory = Memory(arguments, described["arguments"])
        sized_by = described.get("dynamic_memory_argument")
        launch = Launch(
            code=self.code,
            entry=described["symbol" if self.device in ("cpu", "object") else "name"],
            memory=memory.allocations,
            arguments=memory.arguments,
            constants=self._constants(described, memory) if constants is None else bytes(constants),
            index_bits=self.reflection["index_bits"],
            grid=three(grid),
            block=three(described["workgroup_size"] or block or 1),
            host_chooses_block=block is not None and described["workgroup_size"] is None,
            specialization=self._launch_constants(described, memory, block)
            | {key: value.tobytes() for key, value in (specialization or {}).items()},
            dynamic_memory=None if sized_by is None else int(memory.arrays[sized_by]),
            groups=groups,
        )
        allocations, printed = execute(self.device, launch, timeout)
        outputs = Outputs(memory.read(allocations))
        outputs.printed = printed
        return outputs

    def _find(self, name):
        kernels = {kernel["name"]: kernel for kernel in self.reflection["kernels"]}
        if name is None and len(kernels) != 1:
            raise TypeError(f"pass kernel= to choose among {list(kernels)}")
        return kernels[name or next(iter(kernels))]

    def _launch_constants(self, described, memory, block):
        """The specialisation constants that a Vulkan host must set."""
        sizes = dict(zip(_SIZE_NAMES, three(block or described.get("default_workgroup_size", 1))))
        usual = [] if described["workgroup_size"] else [{"id": id, "name": name} for id, name in enumerate(sizes)]
        values = {}
        for each in described.get("specialization_constants") or usual:  # A test's own reflection may list none.
            if "argument" in each:
                values[each["id"]] = memory.arrays[each["argument"]].tobytes()
            elif each["name"] in sizes:
                values[each["id"]] = np.uint32(each.get("value", sizes[each["name"]])).tobytes()
        return values

    def _constants(self, described, memory):
        block = bytearray(described["push_constants_size"])

        def put(place, content):
            assert place["byte_offset"] + len(content) <= len(block), "push_constants_size is too small"
            block[place["byte_offset"] : place["byte_offset"] + len(content)] = content

        width = self.reflection["index_bits"] // 8
        for constant in described["constants"]:
            put(constant, memory.constant(constant).to_bytes(width, "little", signed=True))
        for argument, array in zip(described["arguments"], memory.arrays):
            if argument["storage"] == "push_constant":
                put(argument, array.tobytes())
        return bytes(block)


def build(source, target="vulkan", **options):
    """Compiles text, bytes or a Path. docs/testing.md lists the targets; `options` are fields of `Options`."""
    device, colon, name = target.partition(":")
    if not colon and target not in _ARTIFACTS:
        device, name = "opencl" if target.startswith("opencl") else "vulkan", target
    source = source_bytes(source)
    if target == "opencl" and b"#spirv.vce" not in source and not source.startswith(_SPIRV_MAGIC):
        name = "opencl1.2+Float64"
    return _build(source, device, name, **(BASELINE | options if device == "object" else options))


@lru_cache(maxsize=64)
def _build(source, device, target, **options):
    kind = _ARTIFACTS[device]
    runs_as_given = kind == "spv" and source.startswith(_SPIRV_MAGIC)
    artifacts = compiled(source, target, emit=["json"] if runs_as_given else [kind, "json"], **options)
    reflection = json.loads(artifacts["json"])
    if kind == "spv":
        assert reflection["api"] == device, f"the source is for {reflection['api']}, not {device}"
    return Program(device, source if runs_as_given else artifacts[kind], reflection)
