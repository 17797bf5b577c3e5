"""Steps as a model has them: a product or a convolution with weights and an epilogue, and sums along rows.

They are large enough to fill a schedule's blocks, and odd enough to leave edges.
"""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from random_programs.computation import binary, broadcast_op, generic, reduce, reduced
from random_programs.movement import padded, transposed
from random_programs.operands import converted, empty, filled, operand, scalar, weights
from random_programs.writer import INTEGERS, exact, names, need, step, typed

_SIZES = (1, 2, 3, 5, 7, 8, 13, 16, 17, 24, 31, 32, 33, 48, 49, 63, 64, 65, 80, 97, 100, 128, 130, 197, 300, 520, 1100)
_CHANNELS = (1, 2, 3, 4, 5, 8, 13, 16, 17, 24, 32, 33, 48, 64, 70, 100)
_MOST_PRODUCTS = 5_000_000
_TYPES = (  # of the factors, and of the sum
    *[("f32", "f32")] * 12,
    *[("i8", "i32")] * 3,
    *[("i16", "i32"), ("f16", "f32"), ("bf16", "f32"), ("i8", "f32")],
    *[(element, element) for element in ("i8", "i32", "i64", "f16", "f64")],
)
_PRODUCTS = {
    "matmul": "mk,kn->mn",
    "quantized_matmul": "mk,kn->mn",
    "matmul_transpose_a": "km,kn->mn",
    "matmul_transpose_b": "mk,nk->mn",
    "matvec": "mk,k->m",
    "vecmat": "k,kn->n",
    "batch_matmul": "bmk,bkn->bmn",
    "batch_matmul_transpose_b": "bmk,bnk->bmn",
    "batch_matvec": "bmk,bk->bm",
    "batch_reduce_matmul": "bmk,bkn->mn",
    "mmt4d": "mkbc,nkdc->mnbd",
}
_EINSUMS = ("mk,kn->mn", "bmk,kn->bmn", "bcmk,bckn->bcmn", "mkc,kcn->mn", "bmk,ckn->bcmn", "mk,mk->m")
_CONVOLUTIONS = (  # Each name ends with the layouts of its image and its weights.
    *["conv_2d_nchw_fchw"] * 6,
    *["conv_2d_nhwc_hwcf", "conv_2d_nhwc_fhwc", "depthwise_conv_2d_nchw_chw", "depthwise_conv_2d_nhwc_hwc"] * 2,
    *["conv_2d_ngchw_gfchw", "conv_2d_ngchw_fgchw", "conv_2d_nhwgc_gfhwc", "depthwise_conv_2d_nhwc_hwcm"],
    *["conv_1d_ncw_fcw", "conv_1d_nwc_wcf", "depthwise_conv_1d_nwc_wc", "conv_3d_ncdhw_fcdhw", "conv_3d_ndhwc_dhwcf"],
)
_POOLINGS = {"max": np.maximum, "sum": np.add}


def _types(w, x):
    fitting = [pair for pair in _TYPES if x is None or pair[0] == x.element]
    need(fitting)
    return w.random.choice(fitting)


def _input(w, element, shape):
    if len(shape) > 1 and w.chance(0.2):
        order = w.random.sample(range(len(shape)), len(shape))
        return transposed(w, operand(w, element, [shape[i] for i in np.argsort(order)]), order)
    return operand(w, element, shape) if w.chance(0.4) else w.argument(element, shape)


def _weights(w, element, shape):
    if w.chance(0.35):
        return _input(w, element, shape)
    if len(shape) == 2 and w.chance(0.5):
        return transposed(w, weights(w, element, shape[::-1]), [1, 0])
    return weights(w, element, shape)


def _start(w, element, shape):
    """Zeros, a bias, or anything."""
    if not shape or w.chance(0.6):
        return filled(w, element, shape, 0)
    if w.chance(0.3):
        return operand(w, element, shape)
    along = w.random.randrange(len(shape))
    bias, room = _weights(w, element, [shape[along]]), empty(w, element, shape)
    others = [i for i in range(len(shape)) if i != along]
    text = f"linalg.broadcast ins({bias.typed}) outs({room.typed}) dimensions = {others}"
    return w.define(w.like(room), text, lambda: np.broadcast_to(np.expand_dims(bias.data, others), shape))


def _summed(formula, start, x, y):
    if start.element in INTEGERS:
        return start.data + np.einsum(formula, x.astype(np.int64), y.astype(np.int64))
    exact(start.element, abs(start.data) + np.einsum(formula, abs(x * 1.0), abs(y * 1.0), optimize=True))
    return start.data + np.einsum(formula, x * 1.0, y * 1.0, optimize=True)


def _finish(w, x, next_layer):
    """Scales, biases, clamps and residuals; often another layer follows."""
    for _ in range(w.random.choice((0, 1, 2, 3))):
        if w.chance(0.25):
            x = binary(w, x)
        else:
            used = w.random.sample(range(x.rank), min(x.rank, w.random.choice((0, 1, 1, 1))))
            x = broadcast_op(w, x, _weights(w, x.element, [x.shape[i] for i in used]), used, range(x.rank))
    if x.element == "i32" and w.chance(0.5):
        x = converted(w, x, w.random.choice(("i8", "f32")))
    if w.chance(0.35):
        next_layer(w, x)
    elif x.rank and w.chance(0.2):
        reduce(w, x)


def _einsum(w, letters, x, y, start):
    """A `linalg.generic`, whose loops have any order."""
    loops = sorted(set("".join(letters)))
    w.random.shuffle(loops)
    first, second, result = ([loops.index(letter) for letter in each] for each in letters)
    element, kind = start.element, "i" if start.element in INTEGERS else "f"
    factors, terms = (names(w.random.sample(pair, 2)) for pair in (["%e0", "%e1"], ["%e2", "%p"]))
    body = f"""%p = arith.mul{kind} {factors} : {element}
  %r = arith.add{kind} {terms} : {element}
  linalg.yield %r : {element}"""
    inputs = [(converted(w, x, element), first), (converted(w, y, element), second)]
    return generic(len(loops), inputs, [(start, result)], body)


@step
@step
def product(w, x=None):
    factor, total = _types(w, x)
    named = [*_PRODUCTS.items(), *[(name, _PRODUCTS[name]) for name in ("matmul", "batch_matmul")] * 3]
    choices = [each for each in [*named, *((None, f) for f in _EINSUMS)] if not x or each[1].index(",") == x.rank]
    need(choices)
    name, formula = w.random.choice(choices)
    letters = formula.replace("->", ",").split(",")
    if not name:
        letters = ["".join(w.random.sample(each, len(each))) if w.chance(0.3) else each for each in letters]
    sizes = {letter: w.random.choice((1, 2, 3, 6) if letter in "bcd" else _SIZES) for letter in "bcdmnk"}
    sizes |= dict(zip(letters[0], x.shape if x else ()))
    need(math.prod(sizes[letter] for letter in set("".join(letters))) <= _MOST_PRODUCTS)
    shapes = [[sizes[letter] for letter in each] for each in letters]
    x, y, start = x or _input(w, factor, shapes[0]), _weights(w, factor, shapes[1]), _start(w, total, shapes[2])
    zero_points = []
    if name == "quantized_matmul":
        need(total == "i32")
        zero_points = [scalar(w, total), scalar(w, total)]

    def meaning():
        factors = [each.data.astype(np.int64) - zero.data for each, zero in zip((x, y), zero_points)]
        return _summed("{},{}->{}".format(*letters), start, *(factors or (x.data, y.data)))

    text = name and f"linalg.{name} ins({typed([x, y, *zero_points])}) outs({start.typed}) -> {start.type}"
    _finish(w, w.define(w.like(start), text or _einsum(w, letters, x, y, start), meaning), product)


def _windows(image, axes, window, strides, dilations):
    """The image with a place for each output along `axes`, and the window's dimensions last."""
    views = sliding_window_view(image, (window - 1) * dilations + 1, axes)
    steps = dict(zip(axes, strides))
    return views[*(slice(None, None, each) for each in [*map(steps.get, range(image.ndim)), *dilations])]


@step
def convolve_what_is_at_hand(w):
    x = w.pick(lambda tensor: tensor.rank in (3, 4))
    convolution(w, x, w.random.choice(("ncw", "nwc") if x.rank == 3 else ("nchw", "nhwc")))


@step
@step
def convolution(w, x=None, layout=None):
    """Or a pooling. `layout` is that of `x`."""
    factor, total = _types(w, x)
    pooling = w.random.choice(list(_POOLINGS)) if w.chance(0.15) else None
    if pooling:
        layout, total = layout or w.random.choice(("nchw", "nchw", "nhwc", "ncw")), factor
        need("g" not in layout and layout != "ncdhw")
        name, taps = f"pooling_{layout}_{pooling}", layout.replace("n", "").replace("c", "")
    else:
        name = w.random.choice([each for each in _CONVOLUTIONS if layout in (None, each.split("_")[-2])])
        layout, taps = name.split("_")[-2:]
    space = [letter for letter in layout if letter in "dhw"]
    axes = [layout.index(letter) for letter in space]

    def along_space(*choices):
        return np.array(w.random.choices(choices, k=1 if w.chance(0.7) else len(space)) * len(space))[: len(space)]

    window, strides, dilations = (
        along_space(1, 1, 2, 3, 3, 3, 5, 7),
        along_space(1, 1, 2, 2, 3),
        along_space(1, 1, 1, 2),
    )
    sizes = {letter: w.random.choice(_CHANNELS) for letter in "cf"} | {"n": w.random.choice((1, 1, 2, 3))}
    sizes |= {letter: w.random.choice((1, 2, 3, 4)) for letter in "gm"}
    sizes |= dict(zip(space, along_space(1, 2, 4, 7, 7, 9, 14, 16, 19, 28, 35, 56, 100).tolist()))
    sizes |= dict(zip(layout, x.shape if x else ()))
    low, high = [0] * len(layout), [0] * len(layout)
    for axis, reach in zip(axes if w.chance(0.7) else (), ((window - 1) * dilations).tolist()):
        low[axis], high[axis] = (reach // 2,) * 2 if w.chance(0.7) else w.random.choices(range(3), k=2)
    image = np.array([sizes[layout[axis]] + low[axis] + high[axis] for axis in axes])
    outputs = sizes | dict(zip(space, ((image - (window - 1) * dilations - 1) // strides + 1).tolist()))
    result = layout.replace("c", "f") if "f" in taps else layout + "m" * ("m" in taps)
    need(min(map(outputs.get, space)) > 0)
    need(math.prod(map(outputs.get, set(layout + result))) * window.prod() <= _MOST_PRODUCTS)

    x = x or _input(w, factor, [*map(sizes.get, layout)])
    if any(low + high):
        x = padded(w, x, low, high, scalar(w, factor, 0 if w.chance(0.8) else None))
    y = _weights(w, factor, [*map((sizes | dict(zip(space, window.tolist()))).get, taps)])
    start = _start(w, total, [*map(outputs.get, result)])

    def meaning():
        views = _windows(x.data, axes, window, strides, dilations)
        if pooling:
            return reduced(total, _POOLINGS[pooling], start.data, views)
        upper = "".join(letter.upper() if letter in space else letter for letter in taps)
        return _summed(f"{layout}{''.join(space).upper()},{upper}->{result}", start, views, y.data)

    steps = [f"dense<{each.tolist()}> : tensor<{len(space)}xi64>" for each in (strides, dilations)]
    text = f"linalg.{name} {{strides = {steps[0]}, dilations = {steps[1]}}} ins({typed([x, y])}) outs({start.typed})"
    made = w.define(w.like(start), f"{text} -> {start.type}", meaning)
    _finish(w, made, lambda w, x: x.rank == len(layout) and convolution(w, x, layout))


def _rows(w):
    shape = [*w.random.choices((1, 2, 3, 7, 16, 33), k=w.random.randint(1, 2)), w.random.choice(_SIZES)]
    return _input(w, "f32", shape)


@step
def sums_along_rows(w):
    """Two in a row, as in a softmax or a layer norm."""
    x = reduce(w, _rows(w))
    need(x.rank)
    reduce(w, x)


def _rounded(w, result, text, meaning):
    """No other step may use a value that rounds."""
    need(not w.depth)
    result.rounds = True
    w.define(result, text, meaning)
    return w.tensors.pop()


def _softmax(w, x, along):
    def meaning():
        powers = np.exp(x.data - x.data.max(along, keepdims=True))
        return powers / powers.sum(along, keepdims=True)

    room = empty(w, "f32", x.shape, x.dynamic)
    text = f"linalg.softmax dimension({along}) ins({x.typed}) outs({room.typed}) -> {room.type}"
    return _rounded(w, w.like(x), text, meaning)


@step
def softmax_or_attention(w):
    if w.chance(0.4):
        x = _rows(w) if w.chance(0.5) else w.pick(lambda each: each.element == "f32" and each.rank and each.data.size)
        w.rounded.append(_softmax(w, x, w.random.choice((x.rank - 1, w.random.randrange(x.rank)))))
        return
    heads, (queries, keys, depth, width) = w.random.choice((1, 2, 3)), w.random.choices(_SIZES[:-3], k=4)
    q, k, v = (_input(w, "f32", [heads, *each]) for each in ((queries, depth), (depth, keys), (keys, width)))

    def multiplied(x, y):
        start = filled(w, "f32", [heads, queries, y.shape[2]], 0)
        text = f"linalg.batch_matmul ins({typed([x, y])}) outs({start.typed}) -> {start.type}"
        return w.like(start), text, lambda: _summed("bmk,bkn->bmn", start, x.data, y.data)

    scores = w.define(*multiplied(q, k))
    if w.chance(0.5):
        scores = broadcast_op(w, scores, operand(w, "f32", [queries, keys]), [1, 2], range(3))
    w.rounded.append(_rounded(w, *multiplied(_softmax(w, scores, 2), v)))
