"""What upstream cannot lower, or lowers against the specification, is compared with NumPy."""

import itertools

import numpy as np

from harness.programs import check_program
from tosa.graphs import Graph, one, rescale

F, I8, I16, I32, I64 = np.float32, np.int8, np.int16, np.int32, np.int64
ZERO = one(0, F)


def _transposed_convolution(x, weights, stride, pad):
    (_, height, width, _), (_, *window, _) = x.shape, weights.shape
    sizes = (np.array([height, width]) - 1) * stride + window
    full = np.zeros((len(x), *sizes, len(weights)), x.dtype)
    for i, j in np.ndindex(*window):
        full[:, i :: stride[0], j :: stride[1]][:, :height, :width] += x @ weights[:, i, j].T
    top, bottom, left, right = np.array(pad) + 9
    return np.pad(full, [(0, 0), (top, bottom), (left, right), (0, 0)])[:, 9:-9, 9:-9]


def test_transposed_convolutions():
    g = Graph()
    for window, stride, pad in (
        ((4, 3), [2, 2], [-1, -1, 0, 2]),
        ((2, 6), [4, 3], [1, 0, -2, 0]),
        ((3, 1), [1, 1], [0] * 4),
    ):
        x, weights, bias = g.random((2, 3, 4, 2), I8), g.random((3, *window, 2), I8), g.random(3, I32, -99, 99)
        sums = _transposed_convolution(I32(x) + 5, I32(weights) - 9, stride, pad) + bias
        attributes = {"stride": stride, "out_pad": pad, "acc_type": "i32"}
        g.out("transpose_conv2d", g.input(x), weights, bias, one(-5, I8), one(9, I8), gives=sums, **attributes)
    g.check()


def test_48_bit_sums_and_4_bit_weights():
    g, window = Graph(), {"pad": [0] * 4, "stride": [1, 1], "dilation": [1, 1]}
    x, weights, bias = (
        g.random((1, 2, 2, 3000), I16, 20000),
        g.random((2, 1, 1, 3000), I8, 100),
        I64([-(1 << 40), 1 << 33]),
    )
    sums = I64(x) @ I64(weights[:, 0, 0]).T + bias
    operands = g.input(x), weights, g.const(bias, "i48"), one(0, I16), one(0, I8)
    wide = g.op("conv2d", *operands, shape=sums.shape, to="i48", acc_type="i48", **window)
    scaled = (sums * [30001, 17] + [1 << 24, 1 << 9]) >> [25, 10]
    rescale(g.out, wide, I16([30001, 17]), I8([25, 10]), g.const(I64([0]), "i48"), one(0, I32), gives=I32(scaled))
    x, weights = g.random((1, 2, 2, 600), I8), g.random((2, 1, 1, 600), I8, -7, 7)
    operands = g.input(x), g.const(weights, "i4"), one(1, I32), one(3, I8), g.const(I8([0]), "i4")
    g.out("conv2d", *operands, acc_type="i32", gives=(I32(x) - 3) @ I32(weights[:, 0, 0]).T + 1, **window)
    g.check()


def test_zero_points_and_scales_that_only_the_run_knows():
    g = Graph()
    x, y, point = g.random((1, 4, 5), I8), g.random((1, 5, 3), I8), g.input(one(-77, I8))
    sums = (I32(x) + 77) @ (I32(y) + 77)
    product = g.out("matmul", g.input(x), g.input(y), point, point, gives=sums)
    attributes = {"scale32": True, "per_channel": False, "input_unsigned": False, "output_unsigned": False}
    scale = g.input(one(1_500_000_001, I32)), g.input(one(40, I8))
    scaled = I8(np.clip(((I64(sums) * 1_500_000_001 + (1 << 39)) >> 40) - 77, -128, 127))
    g.out("rescale", product, *scale, one(0, I32), point, rounding_mode="INEXACT_ROUND", gives=scaled, **attributes)
    g.out("mul", product, product, g.input(one(0, I8)), gives=sums * sums)
    g.out("mul", product, product, g.input(one(9, I8)), gives=I32((I64(sums) ** 2 + 256) >> 9))
    g.check()


def test_edges_of_integers_and_floats():
    g = Graph()
    g.out("negate", g.input(I8([-128, 127])), one(0, I8), one(0, I8), gives=I8([127, -127]))
    g.out("arithmetic_right_shift", g.input(I8([-3, 5, 7])), g.input(I8([1, 0, 1])), round=True, gives=I8([-1, 5, 4]))
    g.out("intdiv", g.input(I32([7, 7, -(2**31)])), g.input(I32([0, -1, -1])), gives=I32([0, -7, -(2**31)]))
    g.out("cast", g.input(F([np.nan, -1e30, 1e30, 2**40])), gives=I64([0, -(2**63), 2**63 - 1, 2**40]))
    g.out("cast", g.input(np.float16([-np.inf, 65504, 2.5])), gives=I32([-(2**31), 65504, 2]))
    g.out("gather", g.input(I32([[[5], [6]]])), g.input(I32([[1, -1, 1 << 30]])), gives=I32([[[6], [5], [5]]]))
    halves = g.input(np.ones(5000, np.float16))
    g.out("reduce_sum", halves, axis=0, gives=np.float16([5000]))
    nan, inf = np.nan, np.inf
    x = g.input(F([[1, nan, 3, nan], [nan] * 4, [-inf] * 4, [nan, -inf, -inf, nan]]))
    image, window = g.op("reshape", x, [4, 1, 4, 1], shape=(4, 1, 4, 1)), {"kernel": [1, 5], "stride": [1, 1]}
    for mode, largest, at in (
        ("PROPAGATE", [nan, nan, -inf, nan], [1, 0, 0, 0]),
        ("IGNORE", [3, nan, -inf, -inf], [2, 0, 0, 1]),
    ):
        g.out("reduce_max", x, axis=1, nan_mode=mode, gives=F(largest)[:, None])
        g.out("max_pool2d", image, pad=[0, 0, 1, 0], nan_mode=mode, gives=F(largest).reshape(4, 1, 1, 1), **window)
        g.out("argmax", x, axis=1, nan_mode=mode, gives=I32(at))
    long = g.random(100_000, I32)
    g.out("argmax", g.input(long), axis=0, gives=np.array(long.argmax(), I32))
    g.check()


def test_resize_before_the_first_pixel():
    g = Graph()
    x = g.random((1, 4, 5, 1), I8)
    places = (np.arange(8) * 2 - 1) / 4, (np.arange(15) * 2 - 2) / 6
    down, across = ([np.interp(at, range(n), row) for row in np.eye(n)] for at, n in zip(places, (4, 5)))
    weighted = np.rint(24 * np.einsum("nyxc,yi,xj->nijc", x, down, across))
    g.out("resize", g.input(x), [4, 2, 6, 2], [-1, -2], [1, 2], mode="BILINEAR", gives=I32(weighted))
    g.check()


def test_fourier_transforms():
    pair = "(tensor<2x4x16xf32>, tensor<2x4x16xf32>)"
    types = ", ".join(["tensor<2x4x16xf32>"] * 4 + ["tensor<2x4x9xf32>"] * 2)
    source = f"""func.func @main(%x: tensor<2x4x16xf32>, %y: tensor<2x4x16xf32>) -> ({types}) {{
      %a:2 = tosa.fft2d %x, %y {{inverse = false}} : {pair} -> {pair}
      %b:2 = tosa.fft2d %x, %y {{inverse = true, local_bound = true}} : {pair} -> {pair}
      %c:2 = tosa.rfft2d %x : (tensor<2x4x16xf32>) -> (tensor<2x4x9xf32>, tensor<2x4x9xf32>)
      return %a#0, %a#1, %b#0, %b#1, %c#0, %c#1 : {types}
    }}"""
    x, y = Graph().random((2, 2, 4, 16), F)
    spectra = np.fft.fft2(x + 1j * y), np.fft.ifft2(x + 1j * y, norm="forward"), np.fft.rfft2(x)
    expected = [F(part(each)) for each, part in itertools.product(spectra, (np.real, np.imag))]
    check_program(source, [x, y], expected, ("standalone", "vulkan"), atol=1e-4)


def test_apply_scale():
    words, bytes = "tensor<4xi32>", "tensor<4xi8>"
    source = f"""func.func @main(%x: {words}, %m: {words}, %s: {bytes}) -> {words} {{
      %r = tosa.apply_scale %x, %m, %s {{rounding_mode = DOUBLE_ROUND}} : ({words}, {words}, {bytes}) -> {words}
      return %r : {words}
    }}"""
    # 1/4 rounds twice to 1, where once gives 0. Up to a shift of 31, ties round up.
    check_program(
        source, [I32([1, -3, -1, 3]), I32([1 << 30] * 4), I8([32, 32, 31, 31])], I32([1, -1, 0, 2]), ["vulkan"]
    )
