"""IREE, through its own commands. Its wheels hold them, so no Python runs in what is timed."""

import json
import subprocess
import time
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from model_parts.timing import Timer
from model_parts.workspace import Workspace

_TARGETS = {
    "cpu": ["--iree-hal-target-device=local", "--iree-hal-local-target-device-backends=llvm-cpu"]
    + ["--iree-llvmcpu-target-cpu=host", "--iree-llvmcpu-stack-allocation-limit=262144"],  # AVX-512 passes the default
    "vulkan": ["--iree-hal-target-device=vulkan"],
}
_SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1}


class Failed(Exception):
    """IREE cannot compile or run a model, or gives a wrong result."""


class Module(NamedTuple):
    path: str
    seconds: float  # that it took to compile


def _device(device: str, threads: int) -> list[str]:
    if device == "vulkan":
        return ["--device=vulkan"]
    return (
        ["--device=local-sync"] if threads == 1 else ["--device=local-task", f"--task_topology_group_count={threads}"]
    )


@cache
def _tool(python: str, name: str) -> Path:
    packages = subprocess.check_output([python, "-c", "import sysconfig; print(sysconfig.get_path('platlib'))"])
    return next(Path(packages.decode().strip(), "iree").glob(f"**/_*_libs/{name}"))


class Iree:
    """It has failed if a run, with its loading, takes over `limit` seconds."""

    def __init__(self, python: str, model: Workspace, limit: float) -> None:
        self._python, self._model, self._limit = python, model, limit
        self._modules: dict[str, Module | Failed] = {}

    def _run(self, name: str, *arguments: str | Path, limit: float | None = None) -> tuple[float, str]:
        command, start = [_tool(self._python, name), *arguments], time.perf_counter()
        try:
            done = subprocess.run(command, cwd=self._model.folder, capture_output=True, timeout=limit)
        except subprocess.TimeoutExpired:
            raise Failed(f"{name} takes over {limit:g} s") from None
        if done.returncode:
            raise Failed(f"{name} ends with {done.returncode}: {done.stderr[:200].decode(errors='replace')!r}")
        return time.perf_counter() - start, done.stdout.decode(errors="replace")

    def _module(self, device: str) -> Module:
        if device not in self._modules:
            arguments = self._model.source, "--iree-opt-level=O3", *_TARGETS[device], "-o", f"{device}.vmfb"
            try:
                self._modules[device] = Module(f"{device}.vmfb", self._run("iree-compile", *arguments)[0])
            except Failed as failure:
                self._modules[device] = failure
        if isinstance(module := self._modules[device], Failed):
            raise module
        return module

    def _call(self, device: str, threads: int) -> list[str]:
        inputs = [f"--input=@{name}" for name in self._model.inputs]
        return [f"--module={self._module(device).path}", "--function=main", *_device(device, threads), *inputs]

    def _check(self, call: list[str]) -> float:
        outputs = [f"iree{number}.npy" for number in range(len(self._model.arrays.results))]
        seconds, _ = self._run("iree-run-module", *call, *(f"--output=@{name}" for name in outputs), limit=self._limit)
        try:
            self._model.check_files(outputs, "IREE")
        except AssertionError as error:
            raise Failed(error) from None
        return seconds

    def _time(self, call: list[str], seconds: float) -> float:
        options = f"--benchmark_min_time={seconds}s", f"--benchmark_min_warmup_time={seconds / 10}"
        _, report = self._run("iree-benchmark-module", *call, *options, "--benchmark_format=json")
        (figures,) = json.loads(report)["benchmarks"]
        return figures["real_time"] * _SECONDS[figures["time_unit"]]

    def first_result(self, threads: int) -> float | None:
        """The seconds of compiling and of one run. None, with a note, if IREE fails."""
        try:
            return self._module("cpu").seconds + self._check(self._call("cpu", threads))
        except Failed as failure:
            print(f"  IREE fails on {self._model.name}: {failure}")
            return None

    def timer(self, device: str, threads: int = 1) -> Timer | None:
        """None, with a note, if IREE fails."""
        try:
            self._check(call := self._call(device, threads))
        except Failed as failure:
            print(f"  IREE fails on {self._model.name}: {failure}")
            return None
        return partial(self._time, call)
