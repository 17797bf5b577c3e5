"""What is run, with the values that NumPy or a framework gives."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from frameworks.checking import read_arrays
from harness import bfloat16, kernel

ROOT = Path(__file__).parents[2]
EXPORTS = ROOT / "tests/frameworks/exports"
COUNT = 256
RANDOM = np.random.default_rng(0)

FLOATS = {"f16": (np.float16, 2e-3), "bf16": (bfloat16, 2e-2), "f32": (np.float32, 1e-5), "f64": (np.float64, 1e-12)}
# Each becomes instructions or a call of the C library, as the platform has it.
FUNCTIONS = {
    **{f"math.{name} %x": getattr(np, name) for name in "sqrt cbrt exp exp2 expm1 log log2 log10 log1p".split()},
    **{f"math.{name} %x": getattr(np, name) for name in "sin cos tan sinh cosh tanh floor ceil trunc".split()},
    "math.atan %x": np.arctan,
    "math.asinh %x": np.arcsinh,
    "math.erf %x": np.vectorize(math.erf),
    "math.round %x": lambda x: np.floor(x + 0.5),
    "math.roundeven %x": np.rint,
    "math.fma %x, %x, %x": lambda x: x * x + x,
    "math.powf %x, %x": lambda x: x**x,
    "math.atan2 %x, %one": np.arctan,
    "arith.remf %x, %one": lambda x: x % 1,
    "arith.maximumf %x, %one": lambda x: np.maximum(x, 1),
    "arith.minnumf %x, %one": lambda x: np.minimum(x, 1),
}


class Case(NamedTuple):
    name: str  # of its file
    source: str
    arrays: list  # the arguments, and then room for a program's results
    check: Callable[[list, list[int]], None]  # takes the arrays after the run, and the dynamic sizes of results
    grid: tuple[int, int] = (1, 1)


def _last_is(expected, tolerance=1e-5):
    def check(arrays, _sizes):
        np.testing.assert_allclose(arrays[-1].astype(float), expected, tolerance, tolerance)

    return check


def _examples():
    def example(name, arrays, expected, grid):
        return Case(name, (ROOT / f"examples/kernels/{name}.mlir").read_text(), arrays, _last_is(expected), grid)

    a, b = RANDOM.random((37, 150), "f4"), RANDOM.random((150, 45), "f4")
    data = RANDOM.integers(0, 256, 10_001).astype("u1")
    yield example("matmul", [a, b, np.zeros((37, 45), "f4")], a @ b, (3, 3))
    yield example("softmax", [a, np.zeros_like(a)], np.exp(a) / np.exp(a).sum(1, keepdims=True), (37, 1))
    yield example("histogram", [data, np.zeros(256, "i4")], np.bincount(data, minlength=256), (9, 1))


def _functions(type):
    dtype, tolerance = FLOATS[type]
    given, made = f"memref<{COUNT}x{type}>", f"memref<{len(FUNCTIONS)}x{COUNT}x{type}>"
    lines = [f"%x = memref.load %in[%i] : {given}", f"%one = arith.constant 1.0 : {type}"]
    for n, op in enumerate(FUNCTIONS):
        lines += [f"%r{n} = {op} : {type}", f"%n{n} = arith.constant {n} : index"]
        lines.append(f"memref.store %r{n}, %out[%n{n}, %i] : {made}")
    x = RANDOM.uniform(0.1, 1.5, COUNT).astype(dtype)
    x[:4] = [0.5, 2.5, 3.5, 4]
    expected = np.array([function(x.astype(float)) for function in FUNCTIONS.values()])
    source = kernel(f"%in: {given}, %out: {made}", "\n".join(lines), block=64)
    arrays = [x, np.zeros(expected.shape, dtype)]
    return Case(f"functions_{type}", source, arrays, _last_is(expected, tolerance), (COUNT // 64, 1))


def _export(path):
    stored = read_arrays(path)

    def check(arrays, sizes):
        results = arrays[len(stored.inputs) :]
        assert set(sizes) <= {size for result in stored.results for size in result.shape}, sizes
        stored.compare(results, path.stem)

    room = [np.full(each.nbytes, 0xA5, "u1").view(each.dtype).reshape(each.shape) for each in stored.results]
    return Case(path.stem, path.read_text(encoding="utf-8"), stored.inputs + room, check)


def cases(exports):
    return [*_examples(), *map(_functions, FLOATS), *(_export(EXPORTS / f"{name}.mlir") for name in exports)]
