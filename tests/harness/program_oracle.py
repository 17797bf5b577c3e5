"""The oracle for programs: upstream MLIR bufferises `@main`, and lowers it to loops that run in order."""

import re
import shutil
from pathlib import Path

import numpy as np

from harness.comparison import assert_same
from harness.devices.process import execute
from harness.memory import DTYPES
from harness.programs import DEVICES, run_program
from harness.tools import mlir_opt, output_of

_BUFFERIZE = (
    "--convert-elementwise-to-linalg",
    "--convert-tensor-to-linalg",
    "--one-shot-bufferize=bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map "
    "copy-before-write allow-return-allocs-from-loops",
    "--convert-bufferization-to-memref",
)
_TO_LLVM = """
--llvm-request-c-wrappers --convert-linalg-to-loops --convert-complex-to-standard --memref-expand --expand-realloc
--scf-forall-to-for --convert-vector-to-scf --convert-vector-to-llvm
--expand-strided-metadata --lower-affine --convert-scf-to-cf --convert-math-to-funcs --arith-expand
--convert-math-to-llvm --convert-math-to-libm --convert-to-llvm --reconcile-unrealized-casts
"""
_FOR_THE_RUNNER = """
--one-shot-bufferize=bufferize-function-boundaries --convert-vector-to-scf --expand-strided-metadata --lower-affine
--convert-scf-to-cf --convert-func-to-llvm --convert-vector-to-llvm --convert-to-llvm --reconcile-unrealized-casts
"""
_DTYPES = DTYPES | {"index": np.dtype(np.int64), "complex<f32>": np.dtype("c8"), "complex<f64>": np.dtype("c16")}
_NUMBERS = [number for number in range(-9, 10) if number]
_SHAPED = r"(?:tensor|memref)<((?:[\d?]+x)*)(complex<\w+>|\w+)>"

# Upstream calls its runtime for a copy with gaps. This does the same with a loop.
_COPY = r"memref\.copy (\S+), (\S+) : (.*) to (.*)", r"linalg.copy ins(\1 : \3) outs(\2 : \4)"


def _signature(source):
    return re.search(r"@main\((.*?)\)\s*(?:->(.*?))?\{", source, re.S).groups("")


def random_arguments(source, size, seed=0):
    """Small whole numbers but 0, whose sums are exact. Each `?` is `size`, and so is each `index` argument."""
    random, arguments = np.random.default_rng(seed), []
    for shape, element in re.findall(rf": (?:{_SHAPED}|index)", _signature(source)[0]):
        sizes = [size if each == "?" else int(each) for each in shape.split("x")[:-1]]
        values = random.integers(0, 2, sizes) if element == "i1" else random.choice(_NUMBERS, sizes)
        if "complex" in element:
            values = values + 1j * random.choice(_NUMBERS, sizes)
        arguments.append(np.array(values).astype(_DTYPES[element]) if element else size)
    return arguments


def lower_upstream(source):
    bufferised = mlir_opt(source.replace("@main(", "@program("), "--mlir-disable-threading", *_BUFFERIZE)
    lowered = mlir_opt(re.sub(*_COPY, bufferised), "--mlir-disable-threading", *_TO_LLVM.split())
    return output_of(["mlir-translate", "--mlir-to-llvmir"], lowered)


def printed_by_upstream(source):
    """What `@main` prints under mlir-runner, with 0 for each address."""
    tools = Path(shutil.which("mlir-opt")).resolve().parent
    libraries = [next(tools.parent.glob(f"lib/libmlir_{name}_utils.so*")) for name in ("runner", "c_runner")]
    lowered = mlir_opt(source, *_FOR_THE_RUNNER.split())
    command = [tools / "mlir-runner", "-entry-point-result=void", *(f"-shared-libs={each}" for each in libraries)]
    return re.sub(r"0x[0-9a-f]+", "0x0", output_of(command, lowered).decode())


def check_with_upstream(source, sizes=(5,), devices=DEVICES, ours=None, rtol=0, **options):
    """Compares the results and memrefs for each of the dynamic `sizes`. `ours` is another spelling to compile."""
    code = lower_upstream(source)
    types = [(_DTYPES[element], shape.count("x")) for shape, element in re.findall(_SHAPED, _signature(source)[1])]
    for size in sizes:
        arguments = random_arguments(source, size)
        (results, memrefs), _ = execute("upstream_program", (code, arguments, types), 60)
        for device in devices:
            outcome = run_program(ours or source, arguments, device, **options)
            for number, pair in enumerate(zip(outcome.results + outcome.arguments, results + memrefs, strict=True)):
                actual, expected = map(np.asarray, pair)
                what = f"value {number} for size {size} on {device}"
                assert actual.shape == expected.shape, what
                assert_same(actual, expected, what, rtol=rtol, atol=rtol)
