"""The kernels in examples/kernels give NumPy's values on every target."""

from pathlib import Path

import numpy as np

from harness import check

FOLDER = Path(__file__).parents[2] / "examples" / "kernels"
TARGETS = ("vulkan", "vulkan1.0", "opencl", "cpu", "object")


def test_matmul():
    random = np.random.default_rng(1)
    a, b = (np.float32(random.integers(-9, 9, shape)) for shape in ((20, 37), (37, 33)))
    check(FOLDER / "matmul.mlir", [a, b, np.zeros((20, 33), np.float32)], a @ b + 0, (3, 2, 1), TARGETS)


def test_prefix_sum():
    data = np.random.default_rng(2).integers(-1000, 1000, (3, 150), np.int32)
    check(FOLDER / "prefix_sum.mlir", [data], data.cumsum(1, np.int32), 3, TARGETS)


def test_softmax():
    x = np.float32(np.random.default_rng(3).normal(200, 3, (4, 100)))
    weights = np.exp(np.float64(x) - x.max(1, keepdims=True))
    expected = np.float32(weights / weights.sum(1, keepdims=True))
    check(FOLDER / "softmax.mlir", [x, np.zeros_like(x)], expected, 4, TARGETS, rtol=1e-5)


def test_histogram():
    data = np.uint8(np.random.default_rng(4).binomial(255, 0.5, 5001))
    expected = np.int32(np.bincount(data, minlength=256))
    check(FOLDER / "histogram.mlir", [data.view(np.int8), np.zeros(256, np.int32)], expected, 5, TARGETS)
