"""Prints the tables of docs/math.md: the worst error of each float op, and what the Vulkan expansions cost."""

import argparse
import sys
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from harness import build, kernel
from spvforge.back.llvm.native import host_cpu
from values.math_errors import BINARY, BLOCK, OPS, measure

TARGETS = {"vulkan": "Vulkan", "opencl": "OpenCL", "cpu": "`.ll`"}
TIMED = "log log2 sin cos tan asin atan atan2 sinh tanh asinh powf".split()
CALLS, INVOCATIONS = 1000, 1 << 14


def row(*cells):
    print("| " + " | ".join(cells) + " |")


def heading(*cells):
    row(*cells)
    print("|" + "---|" * len(cells))


def worst(measured, op):
    error = measured[op][1].max()
    return "0" if error == 0 else f"{error:.1f}" if error < 1000 else "> 1000"


def in_objects(type, count):
    """The worse of the baseline CPU and this one. With all ops in one kernel, they would stay calls to libm."""
    cpus = [{}, dict(zip(("cpu", "cpu_features"), host_cpu()))]
    errors = {op: [measure(type, ["object"], count, [op], **cpu)["object"][op] for cpu in cpus] for op in OPS}
    return {"object": {op: max(both, key=lambda each: each[1].max()) for op, both in errors.items()}}


def print_errors(count):
    by_type = {type: measure(type, list(TARGETS), count) for type in ("f32", "f64", "f16", "bf16")}
    for type in ("f32", "f16", "bf16"):
        by_type[type] |= in_objects(type, count)
    columns = [("f32", *target) for target in (TARGETS | {"object": "object"}).items()]
    columns += [("f64", *target) for target in TARGETS.items()]
    heading("Op", *(f"`{type}` {name}" for type, _, name in columns), "`f16`", "`bf16`")
    for op in OPS:
        wide = [worst(by_type[type][target], op) for type, target, _ in columns]
        narrow = [worst(max(by_type[type].values(), key=lambda m: m[op][1].max()), op) for type in ("f16", "bf16")]
        row(f"`{op}`", *wide, *narrow)


def seconds(op, flags):
    """The best of five runs of a kernel that does nothing but call `op`, less a run without calls."""
    buffer = f"memref<{INVOCATIONS}xf32>"
    body = f"""%c0 = arith.constant 0 : i32
        %c1 = arith.constant 1 : i32
        %step = arith.constant 0.0004 : f32
        %first = memref.load %data[%i] : {buffer}
        %last:2 = scf.for %k = %c0 to %calls step %c1 iter_args(%x = %first, %sum = %first) -> (f32, f32) : i32 {{
          %y = math.{op} %x{", %first" * (op in BINARY)} {flags} : f32
          %next = arith.addf %x, %step : f32
          %more = arith.addf %sum, %y : f32
          scf.yield %next, %more : f32, f32
        }}
        memref.store %last#1, %data[%i] : {buffer}"""
    program = build(kernel(f"%data: {buffer}, %calls: i32", body, BLOCK))
    data = np.linspace(0.1, 0.5, INVOCATIONS, dtype=np.float32)

    def once(calls):
        start = time.perf_counter()
        program.run([data, np.int32(calls)], INVOCATIONS // BLOCK)
        return time.perf_counter() - start

    return min(once(CALLS) for _ in range(5)) - min(once(0) for _ in range(5))


def print_costs(count):
    bare = measure("f32", ["vulkan"], count, TIMED, "fastmath<afn>")["vulkan"]
    heading("Op", "Time, as a multiple of `afn`'s", "Worst error with `afn`, for arguments from 0.001 to 0.999")
    for op in TIMED:
        arguments, errors = bare[op]
        ordinary = np.all(abs(arguments - 0.5) < 0.499, axis=0)
        ratio = seconds(op, "") / seconds(op, "fastmath<afn>")
        row(f"`{op}`", f"{ratio:.1f}", f"{errors[ordinary].max():,.0f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--blocks", type=int, default=1024, help=f"arguments for each op, in blocks of {BLOCK}")
    samples = parser.parse_args().blocks * BLOCK
    print_errors(samples)
    print()
    print_costs(samples)
