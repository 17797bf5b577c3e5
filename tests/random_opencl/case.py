"""Runs one kernel at one level of optimisation, and tells our faults from those of clang's SPIR-V back end."""

import re
import subprocess
from typing import NamedTuple

import numpy as np

from harness import Program, build
from harness.devices.process import DeviceError
from harness.tools import validate_spirv
from random_opencl.writer import GROUPS, REGION, WORKGROUP
from spirv_input.binaries import opencl_c, rewritten
from spvforge.diagnostics import CompileError

DEVICES = ("cpu", "object", "opencl", "vulkan")
LEVELS = range(4)

_VULKAN_TARGETS = (
    "vulkan1.1+Float64",
    "vulkan1.2+Int8+Int16+Int64+Float64+StorageBuffer8BitAccess+StorageBuffer16BitAccess",
)
# A pointer that may lead into either buffer is compared with another, or walks.
_MAY_COMPARE_BUFFERS = re.compile(r"(global|generic)\d ==|\*(end|low) =")
_SETTINGS_BYTES = 48
_CANNOT_COMPARE = "Vulkan cannot tell whether those overlap"


class Verdict(NamedTuple):
    culprit: str  # "" if all is well; else "clang" or "spvforge"
    detail: str = ""


def _arguments():
    random, invocations = np.random.default_rng(0), WORKGROUP * GROUPS
    first, second, input = random.integers(0, 1 << 32, (3, invocations * REGION // 4), np.uint32)
    settings = np.frombuffer(random.bytes(_SETTINGS_BYTES), np.uint8)
    local = WORKGROUP * REGION
    return [first, second, input, local, local, settings, np.zeros(2 * invocations + 2, np.uint32), 5]


def _run(program):
    return [output.tobytes() for output in program.run(_arguments(), GROUPS, block=WORKGROUP)]


def _program(binary, device, level):
    if device == "vulkan":
        return rewritten(binary, target=_VULKAN_TARGETS[level % 2])
    return rewritten(binary) if device == "opencl" else build(binary, device)


def _agrees_with(program, outputs):
    try:
        return _run(program) == outputs
    except DeviceError:
        return False


def judge(source, level, devices=DEVICES):
    try:
        binary = opencl_c(source, level)
        validate_spirv(binary, "spv1.6")
    except (AssertionError, subprocess.TimeoutExpired) as error:
        return Verdict("clang", str(error))
    expected = None
    for device in devices:
        try:
            program = _program(binary, device, level)
            reflection = build(binary, "cpu").reflection
            expected = expected or _run(Program("opencl", source, reflection))
            found = _run(program)
        except (CompileError, AssertionError) as error:
            if device == "vulkan" and _CANNOT_COMPARE in str(error) and _MAY_COMPARE_BUFFERS.search(source):
                continue
            return Verdict("spvforge", f"{device}: {error}")
        if found != expected:
            is_in_binary = _agrees_with(Program("opencl", binary, reflection), found)
            return Verdict("clang" if is_in_binary else "spvforge", f"{device}: wrong values")
    return Verdict("")
