"""Compiles a program with every check on, runs it, and compares its results."""

import json
from typing import NamedTuple

from harness.comparison import assert_same
from harness.compiling import compiled
from harness.devices.process import execute
from spvforge.back.llvm.native import host_cpu

DEVICES = ("standalone", "cpu", "vulkan")  # the `.ll` alone, and the runtime as `spvforge.load` uses it

_CPU, _FEATURES = host_cpu()
_FOR_DEVICE = {"cpu": {"devices": ("cpu",), "cpu": _CPU, "cpu_features": _FEATURES}, "vulkan": {"devices": ("gpu",)}}


class ProgramFailed(Exception):
    """The program ended with a message, as after a failed assertion."""


class Outcome(NamedTuple):
    results: list
    arguments: list  # as they are afterwards
    printed: str


def run_program(source, arguments=(), device="standalone", name="main", target=None, **options):
    """`options` are the compiler's. What is compiled is validated; only "cpu" has no SPIR-V of the program."""
    if device != "standalone":
        options = {"emit": ("spv", "json", "o"), **_FOR_DEVICE[device], **options}
    artifacts = compiled(source, target, **options)
    (program,) = [each for each in json.loads(artifacts["json"])["programs"] if each["name"] == name]
    process = "standalone" if device == "standalone" else "loaded"
    answer, printed = execute(process, (artifacts, program, list(arguments), device), 60)
    if isinstance(answer, str):
        raise ProgramFailed(answer)
    return Outcome(*answer, printed)


def check_program(source, arguments, expected, devices=DEVICES, *, ulps=0, rtol=0, atol=0, **options):
    """`expected` is the result, or a list of all. Their shapes must match too."""
    expected = expected if isinstance(expected, list) else [expected]
    for device in devices:
        results = run_program(source, arguments, device, **options).results
        assert [result.shape for result in results] == [each.shape for each in expected]
        for number, (result, wanted) in enumerate(zip(results, expected)):
            assert_same(result, wanted, f"result {number} on {device}", ulps=ulps, rtol=rtol, atol=atol)


def kernel_count(source, target=None, **options):
    return len(json.loads(compiled(source, target, emit=("spv", "json"), **options)["json"])["kernels"])
