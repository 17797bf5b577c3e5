"""The speed of nine kernels, against the same kernels in C, OpenCL C and GLSL, and their size against upstream's."""

import argparse
import ctypes
import json
import multiprocessing
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import launchers
import numpy as np
from launchers import Launcher
from measuring import CORES, at_least, at_most
from problems import PEERS, Problem, problems

from build import ANY_TARGET, Upstream

PROGRAMS = Path(__file__).parent / "programs"

_OP_FUNCTION, _OP_FUNCTION_END = 54, 56


def check(problem: Problem, label: str, launcher: Launcher) -> None:
    launcher.result[:] = problem.arguments[-1]
    launcher.launch()
    if not np.allclose(launcher.result, problem.expected, rtol=1e-5, atol=problem.tolerance):
        sys.exit(f"{problem.name}: {label} gives a wrong result")


def race(problem: Problem, runners: dict[str, Launcher], clock: Callable[[], float], seconds: float) -> float:
    """Checks both runners, and lets them take turns. Gives the speed of the first, as a multiple of the second's."""
    times: dict[str, list[float]] = {label: [] for label in runners}
    for label, launcher in runners.items():
        check(problem, label, launcher)
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline or min(map(len, times.values())) < 5:
        for label, launcher in runners.items():
            start = clock()
            launcher.launch()
            times[label].append(clock() - start)
    ours, theirs = map(min, times.values())
    shown = "".join(f"{label:>10}{min(taken) * 1000:8.3f} ms" for label, taken in times.items())
    print(f"  {problem.name:<18}{shown}{theirs / ours:8.2f} x", flush=True)
    return theirs / ours


def instructions(binary: bytes) -> int:
    """How many stand in the module's functions."""
    words, position, count, inside = memoryview(binary).cast("I"), 5, 0, False
    while position < len(words):
        opcode = words[position] & 0xFFFF
        count += inside and opcode != _OP_FUNCTION_END
        inside = opcode == _OP_FUNCTION or (inside and opcode != _OP_FUNCTION_END)
        position += words[position] >> 16
    return count


class Benchmark:
    def __init__(self, folder: Path, chosen: list[Problem], cpu: str, seconds: float) -> None:
        self.folder, self.problems, self.seconds = folder, chosen, seconds
        sources = [PROGRAMS / f"{problem.name}.mlir" for problem in chosen]
        self.run("spvforge", "compile", *sources, "--emit", "spv,json,o", "--cpu", cpu, "--no-cache", "--validate")
        self.run("cc", "-shared", *(f"{problem.name}.o" for problem in chosen), "-lm", "-o", "ours.so")
        self.run(
            "clang", "-c", "-O3", f"-march={cpu}", "-ffp-contract=off", "-fno-math-errno", "-fPIC", PROGRAMS / "peers.c"
        )
        self.run("cc", "-shared", "peers.o", "-lm", "-o", "peers.so")
        self.ours, self.peers = (ctypes.CDLL(str(folder / name)) for name in ("ours.so", "peers.so"))

    def run(self, *command: str | Path) -> None:
        result = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        if result.returncode:
            sys.exit(f"{command[0]} failed:\n{result.stdout}{result.stderr}")

    def read(self, problem: Problem, suffix: str) -> bytes:
        return (self.folder / f"{problem.name}.{suffix}").read_bytes()

    def described(self, problem: Problem) -> dict:
        return json.loads(self.read(problem, "json"))["kernels"][0]

    def c(self) -> None:
        print("\nOne thread, against C under clang -O3 (CPU time)")
        speeds = {}
        for problem in self.problems:
            arrays = [launchers.aligned(argument) for argument in problem.arguments]
            ours = launchers.in_object(self.ours, problem, arrays, 1)
            theirs = launchers.in_c(self.peers, problem, arrays)
            speeds[problem.name] = race(problem, {"spvforge": ours, "clang": theirs}, time.thread_time, self.seconds)
        at_least("geometric mean", statistics.geometric_mean(speeds.values()), 1)
        at_least("slowest kernel", min(speeds.values()), 0.9)
        if "softmax" in speeds:
            at_least("softmax", speeds["softmax"], 3)

    def opencl(self) -> None:
        print(f"\n{CORES} threads, against OpenCL C on PoCL")
        speeds, source = [], (PROGRAMS / "peers.cl").read_text(encoding="utf-8")
        for problem in self.problems:
            ours = launchers.in_object(self.ours, problem, [*map(launchers.aligned, problem.arguments)], CORES)
            with ExitStack() as cleanup:
                theirs = launchers.on_opencl(source, problem, self.described(problem)["workgroup_size"], cleanup)
                speeds.append(race(problem, {"spvforge": ours, "PoCL": theirs}, time.perf_counter, self.seconds))
        print(f"  {'geometric mean':<58}{statistics.geometric_mean(speeds):8.2f} x")

    def vulkan(self) -> None:
        print("\nOn lavapipe, against GLSL through glslang (CPU time of all threads)")
        speeds = []
        for problem in self.problems:
            flags = ("--target-env", "vulkan1.1", f"-D{problem.name.upper()}", "-o", f"{problem.name}.glsl.spv")
            self.run("glslang", *flags, PROGRAMS / "peers.comp")
            modules = [(self.read(problem, "spv"), problem.name), (self.read(problem, "glsl.spv"), "main")]
            with ExitStack() as cleanup:
                ours, theirs = launchers.on_vulkan(modules, problem, self.described(problem), cleanup)
                speeds.append(race(problem, {"spvforge": ours, "GLSL": theirs}, time.process_time, self.seconds))
        at_least("slowest kernel", min(speeds), 0.95)

    def size(self) -> None:
        upstream, ratios = Upstream(""), []
        print(f"\nInstructions in functions, against upstream MLIR {upstream.version()}")
        for problem in self.problems:
            source = (PROGRAMS / f"{problem.name}.mlir").read_text(encoding="utf-8")
            marked = source.replace("gpu.container_module", f"gpu.container_module, spirv.target_env = {ANY_TARGET}")
            (self.folder / "upstream.mlir").write_text(marked, encoding="utf-8")
            self.run("bash", "-o", "pipefail", "-c", upstream.pipe("upstream.mlir", f"{problem.name}.upstream.spv"))
            ours, theirs = (instructions(self.read(problem, suffix)) for suffix in ("spv", "upstream.spv"))
            print(f"  {problem.name:<18}{'spvforge':>10}{ours:8}{'upstream':>13}{theirs:8}{ours / theirs:11.2f} x")
            ratios.append(ours / theirs)
        at_most("largest kernel", max(ratios), 1)


def main() -> None:
    def words(text: str) -> list[str]:
        return text.split(",")

    every = list(problems())
    parser = argparse.ArgumentParser(prog="./dev bench generated_code", description=__doc__)
    parser.add_argument("--parts", type=words, default=PEERS, help=f"some of {','.join(PEERS)}")
    parser.add_argument("--kernels", type=words, help=f"some of {','.join(problem.name for problem in every)}")
    parser.add_argument("--cpu", default="native", help="the CPU that we and clang compile for")
    parser.add_argument("--seconds", type=float, default=2, help="for each comparison; the fastest run counts")
    arguments = parser.parse_args()
    chosen = [problem for problem in every if problem.name in (arguments.kernels or [problem.name])]
    if not chosen or not set(arguments.parts) <= set(PEERS):
        parser.error("unknown part or kernel")
    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(Path(scratch), chosen, arguments.cpu, arguments.seconds)
        for part in arguments.parts:
            benchmark.problems = [problem for problem in chosen if part in problem.peers]
            if not benchmark.problems:
                continue
            # In a process of its own, because PoCL and lavapipe each bring their own LLVM.
            process = multiprocessing.get_context("fork").Process(target=getattr(benchmark, part))
            process.start()
            process.join()
            if process.exitcode:
                sys.exit(f"the part '{part}' failed with status {process.exitcode}")


if __name__ == "__main__":
    main()
