"""TOSA's ops give what upstream's lowering gives: integers and exact floats bit for bit."""

import numpy as np
import pytest

from harness.tools import mlir_opt
from tosa.graphs import RUNS, Graph, one, rescale

F, I8, I16, I32 = np.float32, np.int8, np.int16, np.int32
ZERO, NO_SHIFT = one(0, F), one(0, I8)
SPECIAL = F([np.nan, -np.inf, np.inf, -1.0, 0.0, 1.5, -2.5, 3e38])


def test_float_functions():
    g = Graph()
    x, positive = g.input(g.random(40, F)), g.input(g.random(40, F, 1, 9))
    for name in "abs ceil cos erf exp floor sigmoid sin tanh".split():
        g.out(name, x)
    for name in ("log", "rsqrt", "reciprocal"):
        g.out(name, positive)
    g.out("pow", positive, x)
    g.out("pow", x, one(2, F))
    g.check(tolerance=1e-5)


def test_floats_at_their_edges():
    g = Graph()
    x, y = g.input(SPECIAL[:, None]), g.input(SPECIAL[None])
    for name in ("add", "sub"):
        g.out(name, x, y, shape=(8, 8))
    g.out("mul", x, y, NO_SHIFT, shape=(8, 8))
    g.out("negate", x, ZERO, ZERO)
    for name in ("equal", "greater", "greater_equal"):
        condition = g.out(name, x, y, shape=(8, 8), to="i1")
    g.out("select", condition, x, y, to="f32")
    for mode in ("PROPAGATE", "IGNORE"):
        g.out("maximum", x, y, shape=(8, 8), nan_mode=mode)
        g.out("minimum", x, y, shape=(8, 8), nan_mode=mode)
        g.out("clamp", x, min_val="0.0 : f32", max_val="6.0 : f32", nan_mode=mode)
    g.check()


@pytest.mark.parametrize("dtype", [I8, I32])
def test_integers(dtype):
    g, bits = Graph(), np.iinfo(dtype).bits
    x, y, amounts = (g.input(g.random(64, dtype, *limits)) for limits in ((), (), (0, bits - 1)))
    for name in "add sub maximum minimum bitwise_and bitwise_or bitwise_xor".split():
        g.out(name, x, y)
    for name in ("abs", "bitwise_not"):
        g.out(name, x)
    g.out("logical_left_shift", x, amounts)
    g.out("clz", g.out("logical_right_shift", x, amounts))
    g.out("arithmetic_right_shift", x, amounts, round=False)
    g.out("arithmetic_right_shift", x, g.input(g.random(64, dtype, 1, bits - 1)), round=True)
    g.out("mul", x, y, NO_SHIFT, to="i32")
    g.out("clamp", x, min_val=f"-100 : i{bits}", max_val=f"7 : i{bits}")
    above, below = g.out("greater", x, y, to="i1"), g.out("greater_equal", amounts, x, to="i1")
    for name in ("logical_and", "logical_or", "logical_xor"):
        g.out(name, above, g.op("logical_not", below))
    if dtype is I32:
        g.out("intdiv", x, g.input(g.random(64, I32, -9, 9) | 1))
        for shift in (1, 5, 31, 32, 47):
            g.out("mul", x, y, one(shift, I8))
    else:
        g.out("negate", x, one(-7, I8), one(100, I8))
    g.check()


def test_casts():
    g = Graph()
    floats = g.input(F([0.5, 1.5, 2.5, -0.5, -1.5, 127.5, -128.6, 4e4, -4e4, 2**31, -3e9, 2**31 - 128, 0, np.inf]))
    words = g.input(I32([0, 256, -1, 2**24 + 1, -(2**31), 40000]))
    for to in ("i1", "i8", "i16", "i32"):
        g.out("cast", floats, to=to)
    for to in ("i1", "i8", "i16", "f32"):
        g.out("cast", g.out("cast", words, to=to), to="i32")
    g.out("cast", g.out("cast", floats, to="f16"), to="f32")
    g.check()


@pytest.mark.parametrize("mode", ["SINGLE_ROUND", "DOUBLE_ROUND"])
def test_rescale(mode):
    g = Graph()
    words, small = g.input(g.random((50, 8), I32) >> g.random((50, 8), I32, 1, 12)), g.input(np.arange(256).astype(I8))
    multipliers, shifts = g.random(8, I32, 1 << 30), I8([31, 32, 33, 40, 47, 52, 55, 62])
    for after in (one(-3, I8), one(0, I16), one(0, I32)):
        rescale(g.out, words, multipliers, shifts, one(0, I32), after, mode)
    for shift in (31, 32, 33):  # with ties, which is where the two modes differ
        rescale(g.out, small, one(1 << 30, I32), one(shift, I8), one(5, I8), one(-9, I8), mode)
    rescale(g.out, small, one(1518500250, I32), one(11, I8), one(-128, I8), one(0, I32), mode)
    by = one(1518500250, I32), one(30, I8)
    rescale(g.out, small, *by, one(200, I8), one(-3, I8), mode, input_unsigned=True)
    rescale(g.out, small, *by, one(-3, I8), one(130, I8), mode, output_unsigned=True)
    halves = g.input(g.random(99, I16))
    rescale(g.out, halves, *by, one(32768, I16), one(0, I16), mode, input_unsigned=True)
    rescale(g.out, halves, *by, one(0, I16), one(32768, I16), mode, output_unsigned=True)
    rescale(g.out, words, g.random(8, I16, 1 << 14), shifts - 15, one(0, I32), one(0, I32))
    g.check()


def test_tables():
    g = Graph()
    g.out("table", g.input(np.arange(256).astype(I8)), g.random(256, I8))
    halves = np.append(g.random(300, I16), I16([-32768, 32767]))
    g.out("table", g.input(halves), g.input(g.random(513, I16, -16000, 16000)), to="i32")
    g.check()


@pytest.mark.parametrize("dtype", [F, I8])
def test_contractions(dtype):
    g, (wide, to) = Graph(), (F, "f32") if dtype is F else (I32, "i32")
    points = (ZERO, ZERO) if dtype is F else (one(-11, I8), one(7, I8))

    def convolve(name, x, weights, shape, biases=None, **attributes):
        operands = g.input(g.random(x, dtype)), g.random(weights, dtype), g.random(biases or shape[-1], wide, -99, 99)
        g.out(name, *operands, *points, shape=shape, to=to, acc_type=to, **attributes)

    window = {"pad": [1, 2, 0, 1], "stride": [2, 1], "dilation": [1, 2]}
    convolve("conv2d", (2, 8, 7, 3), (5, 3, 2, 3), (2, 5, 6, 5), **window)
    convolve("conv2d", (2, 8, 7, 3), (5, 3, 2, 3), (2, 5, 6, 5), biases=1, **window)
    convolve("depthwise_conv2d", (2, 8, 7, 3), (3, 2, 3, 2), (2, 5, 6, 6), **window)
    window = {"pad": [1, 0, 0, 1, 2, 2], "stride": [1, 2, 1], "dilation": [2, 1, 1]}
    convolve("conv3d", (1, 4, 5, 3, 2), (3, 2, 2, 3, 2), (1, 3, 3, 5, 3), **window)
    left, right = g.input(g.random((2, 5, 7), dtype)), g.input(g.random((2, 7, 3), dtype))
    g.out("matmul", left, right, *points, shape=(2, 5, 3), to=to)
    g.check()


@pytest.mark.parametrize("dtype", [F, I8, I16])
def test_pools_and_reductions(dtype):
    g, sums = Graph(), "f32" if dtype is F else "i32"
    points = (one(-11, I8), one(70, I8)) if dtype is I8 else (one(0, dtype),) * 2
    x = g.input(g.random((2, 8, 7, 3), dtype))
    for kernel, stride, pad, shape in (([3, 3], [2, 1], [1, 2, 2, 0], (5, 7)), ([2, 7], [2, 1], [0] * 4, (4, 1))):
        window = {"kernel": kernel, "stride": stride, "pad": pad, "shape": (2, *shape, 3)}
        g.out("max_pool2d", x, **window)
        g.out("avg_pool2d", x, *points, acc_type=sums, **window)
    for name in ("sum", "min", "max"):
        g.out(f"reduce_{name}", x, axis=1, shape=(2, 1, 7, 3))
    g.out("reduce_product", x, axis=3, shape=(2, 8, 7, 1))
    g.out("argmax", x, axis=2, shape=(2, 8, 3), to="i32")
    positive = g.op("greater", x, np.zeros((1, 1, 1, 1), dtype), to="i1")
    for name in ("all", "any"):
        g.out(f"reduce_{name}", positive, axis=0, shape=(1, 8, 7, 3))
    g.check(tolerance=1e-6 if dtype is F else 0)


def test_moving_elements():
    g = Graph()
    x = g.input(g.random((2, 5, 3), I16))
    g.out("concat", x, g.random((2, 1, 3), I16), x, axis=1, shape=(2, 11, 3))
    g.out("pad", x, [0, 1, 2, 0, 1, 1], g.input(one(-7, I16)), shape=(3, 7, 5))
    g.out("reshape", x, [3, -1], shape=(3, 10))
    g.out("reverse", x, axis=1)
    g.out("reshape", g.out("slice", x, [1, 2, 1], [1, 1, 1], shape=(1, 1, 1)), [], shape=())
    g.out("tile", x, [2, 1, 3], shape=(4, 5, 9))
    g.out("transpose", x, perms=[1, 2, 0], shape=(5, 3, 2))
    g.out("identity", x)
    rows = g.input(I32([[4, 0, 2], [1, 3, 0]]))
    g.out("scatter", x, rows, g.op("reverse", g.out("gather", x, rows, shape=(2, 3, 3)), axis=2))
    g.check()


@pytest.mark.parametrize("dtype", [F, I8])
def test_resize(dtype):
    g = Graph()
    x = g.input(g.random((2, 4, 5, 2), dtype))
    for *geometry, shape in (([4, 2, 6, 2], [1, 2], [3, 4], (8, 14)), ([2, 3, 7, 4], [0, 1], [0, -3], (3, 7))):
        g.out("resize", x, *geometry, mode="NEAREST_NEIGHBOR", shape=(2, *shape, 2))
        g.out("resize", x, *geometry, mode="BILINEAR", shape=(2, *shape, 2), to="f32" if dtype is F else "i32")
    g.check(tolerance=1e-6 if dtype is F else 0)


@pytest.mark.parametrize(("rows", "others"), [(3, 3), (1, 4), (4, 1)])
def test_dynamic_sizes_broadcast(rows, others):
    g = Graph()
    x, y = (g.input(g.random((count, 6), F), (None, 6)) for count in (rows, others))
    g.out("reshape", g.out("sub", x, y), [-1, 2], shape=(None, 2))
    g.out("tile", x, [2, 1])
    g.check()


def _quantised_network():
    """A stem, an inverted residual block with a table as its activation, and a classifier, as TensorFlow Lite has."""
    g, nothing = Graph(1), one(0, I32)

    def requantised(sums, shift, point):
        count = sums.shape[-1]
        scales = g.random(count, I32, 1 << 30), g.random(count, I8, shift, shift + 1)
        return rescale(g.op, sums, *scales, nothing, one(point, I8), "DOUBLE_ROUND")

    def layer(name, x, weights, shape, before, after, shift, pad=(0, 0, 0, 0), stride=1):
        constants = g.random(weights, I8, -127), g.random(shape[-1], I32, -3000, 3000), one(before, I8), one(0, I8)
        window = {"pad": list(pad), "stride": [stride] * 2, "dilation": [1, 1]}
        return requantised(g.op(name, x, *constants, shape=shape, to="i32", acc_type="i32", **window), shift, after)

    x = layer(
        "conv2d", g.input(g.random((2, 32, 32, 3), I8)), (16, 3, 3, 3), (2, 16, 16, 16), -1, -90, 39, (0, 1) * 2, 2
    )
    x = g.op("clamp", x, min_val="-90 : i8", max_val="127 : i8")
    x = g.op("max_pool2d", x, kernel=[2, 2], stride=[2, 2], pad=[0] * 4, shape=(2, 8, 8, 16))
    y = layer("conv2d", x, (48, 1, 1, 16), (2, 8, 8, 48), -90, 4, 39)
    y = layer("depthwise_conv2d", y, (3, 3, 48, 1), (2, 8, 8, 48), 4, -20, 38, (1,) * 4)
    y = g.op("table", y, (127 * np.tanh(np.arange(-128, 128) / 60)).astype(I8))
    y = layer("conv2d", y, (16, 3, 3, 48), (2, 8, 8, 16), 0, 9, 41, (1,) * 4)
    terms = [rescale(g.op, z, one(1 << 30, I32), one(11, I8), one(at, I8), nothing) for z, at in ((x, -90), (y, 9))]
    x = rescale(g.out, g.op("add", *terms), one(1482910400, I32), one(50, I8), nothing, one(-40, I8), "DOUBLE_ROUND")
    window = {"kernel": [4, 4], "stride": [4, 4], "pad": [0] * 4}
    x = g.op("avg_pool2d", x, one(-40, I8), one(-30, I8), acc_type="i32", shape=(2, 2, 2, 16), **window)
    x = g.op("reshape", x, [1, 2, 64], shape=(1, 2, 64))
    x = g.op("matmul", x, g.random((1, 64, 10), I8), one(-30, I8), one(3, I8), shape=(1, 2, 10), to="i32")
    g.out("argmax", g.out("identity", requantised(x, 40, 2)), axis=2, shape=(1, 2), to="i32")
    return g


def test_a_quantised_network():
    g = _quantised_network()
    features, scores, _ = g.check(runs=[*RUNS, ("cpu", None), ("vulkan", "vulkan1.2+Int64+Int8")])
    assert len(np.unique(features)) > 150 and len(np.unique(scores)) > 12  # so saturation hides nothing
    g.check(mlir_opt(g.source(), "--mlir-print-op-generic"), RUNS[:1])
