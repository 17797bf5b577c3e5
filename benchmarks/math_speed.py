"""The speed of the float functions in an object, against NumPy's, on one thread."""

import argparse
import ctypes
import math
import statistics
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import launchers
import numpy as np
from generated_code import race
from launchers import Launcher
from measuring import at_least
from problems import Problem

COUNT, BLOCK = 1 << 17, 64
GOAL = ("exp", "log", "tanh", "sin")
# NumPy's function, and the range of the arguments.
FUNCTIONS = {
    "exp": (np.exp, -20, 20),
    "log": (np.log, 0.001, 1000),
    "tanh": (np.tanh, -5, 5),
    "sin": (np.sin, -100, 100),
    "cos": (np.cos, -100, 100),
    "exp2": (np.exp2, -20, 20),
    "expm1": (np.expm1, -5, 5),
    "log2": (np.log2, 0.001, 1000),
    "log1p": (np.log1p, -0.9, 10),
    "atan": (np.arctan, -10, 10),
    "powf": (lambda x, out=None: np.power(x, x, out=out), 0.1, 10),
}


def kernel(op: str) -> str:
    buffer = "memref<?xf32>"
    return f"""gpu.func @{op}(%x: {buffer}, %y: {buffer}) kernel
        attributes {{known_block_size = array<i32: {BLOCK}, 1, 1>}} {{
      %i = gpu.global_id x
      %a = memref.load %x[%i] : {buffer}
      %r = math.{op} %a{", %a" * (op == "powf")} : f32
      memref.store %r, %y[%i] : {buffer}
      gpu.return
    }}"""


def load_kernels(folder: Path, cpu: str) -> ctypes.CDLL:
    source = "\n".join(["gpu.module @kernels {", *map(kernel, FUNCTIONS), "}"])
    (folder / "math.mlir").write_text(source, encoding="utf-8")
    subprocess.check_call(["spvforge", "compile", "math.mlir", "--emit", "o", "--cpu", cpu, "--no-cache"], cwd=folder)
    subprocess.check_call(["cc", "-shared", "math.o", "-lm", "-o", "math.so"], cwd=folder)
    return ctypes.CDLL(str(folder / "math.so"))


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench math_speed", description=__doc__)
    parser.add_argument("--cpu", default="native", help="the CPU that we compile for; NumPy uses all that this one has")
    parser.add_argument("--seconds", type=float, default=1, help="for each function; the fastest run counts")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        library = load_kernels(Path(scratch), arguments.cpu)
    print(f"{COUNT:,} elements of f32 on one thread, against NumPy {np.__version__} (CPU time)")
    random, speeds = np.random.default_rng(0), {}
    for op, (function, low, high) in FUNCTIONS.items():
        x = random.uniform(low, high, COUNT).astype(np.float32)
        problem = Problem(op, [x, np.zeros_like(x)], (math.ceil(COUNT / BLOCK), 1, 1), function(x.astype(float)))
        x, y = map(launchers.aligned, problem.arguments)
        runners = {
            "spvforge": launchers.in_object(library, problem, [x, y], 1),
            "NumPy": Launcher(partial(function, x, out=y), y),
        }
        speeds[op] = race(problem, runners, time.thread_time, arguments.seconds)
    at_least(f"geometric mean of {', '.join(GOAL)}", statistics.geometric_mean(speeds[op] for op in GOAL), 0.8)


if __name__ == "__main__":
    main()
