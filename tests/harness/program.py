"""Compiles a source for one device, validates the result, and launches its kernels."""

import json
import subprocess
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from harness.devices.launch import Launch
from harness.devices.process import execute
from harness.memory import Memory
from spvforge.diagnostics import CompileError
from spvforge.options import Options
from spvforge.target import parse_target

_ARTIFACTS = {"vulkan": "spv", "opencl": "spv", "cpu": "ll", "object": "o"}
_SPIRV_MAGIC = b"\x03\x02\x23\x07"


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

    def run(self, arguments, grid=1, *, kernel=None, block=None, constants=None, specialization=None, timeout=60):
        """Launches a kernel on copies of `arguments`.

        `block` is the workgroup size of a kernel that states none. `constants` replaces the push-constant bytes, and
        `specialization` has NumPy scalars by id, for Vulkan.
        """
        described = self._find(kernel)
        memory = Memory(arguments, described["arguments"])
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
            specialization={key: value.tobytes() for key, value in (specialization or {}).items()},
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


def validate_spirv(binary, environment):
    command = ["spirv-val", "--target-env", environment, "-"]
    validator = subprocess.run(command, input=binary, capture_output=True)
    assert validator.returncode == 0, f"invalid SPIR-V for {environment}: {validator.stderr.decode()}"


def validate_llvm(text):
    from llvmlite import binding

    try:
        binding.parse_assembly(text.decode()).verify()
    except RuntimeError as error:
        raise AssertionError(f"invalid LLVM IR: {error}") from None


def source_bytes(source):
    return source.read_bytes() if isinstance(source, Path) else source.encode() if isinstance(source, str) else source


def build(source, target="vulkan", **options):
    """Compiles text, bytes or a Path. docs/testing.md lists the targets; `options` are fields of `Options`."""
    device, colon, name = target.partition(":")
    if not colon and target not in _ARTIFACTS:
        device, name = target[:6], target
    source = source_bytes(source)
    if target == "opencl" and b"#spirv.vce" not in source and not source.startswith(_SPIRV_MAGIC):
        name = "opencl1.2+Float64"
    return _build(source, device, Options(target=parse_target(name) if name else None, **options))


@lru_cache(maxsize=64)
def _build(source, device, options):
    from spvforge.compiler import compile_source

    kind = _ARTIFACTS[device]
    runs_as_given = kind == "spv" and source.startswith(_SPIRV_MAGIC)
    compilation = compile_source(source, options, ["json"] if runs_as_given else [kind, "json"])
    if not compilation.artifacts:
        raise CompileError(compilation.diagnostics)
    code = source if runs_as_given else compilation.artifacts[kind]
    reflection = json.loads(compilation.artifacts["json"])
    if kind == "spv":
        assert reflection["api"] == device, f"the source is for {reflection['api']}, not {device}"
        if not runs_as_given:
            validate_spirv(code, compilation.validator_environment)
    elif kind == "ll":
        validate_llvm(code)
    return Program(device, code, reflection)
