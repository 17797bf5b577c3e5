"""Steps that only move elements."""

import math

import numpy as np

from random_programs.operands import cast, empty, operand, reshaped, scalar
from random_programs.writer import Value, names, need, step, types


def _data(index):
    return index.data if isinstance(index, Value) else index


@step
def transpose(w):
    x = w.pick(lambda tensor: tensor.rank > 1)
    transposed(w, x, w.random.sample(range(x.rank), x.rank))


def transposed(w, x, order):
    room = empty(w, x.element, [x.shape[i] for i in order], [x.dynamic[i] for i in order])
    text = f"linalg.transpose ins({x.typed}) outs({room.typed}) permutation = {order}"
    return w.define(w.like(room), text, lambda: x.data.transpose(order))


@step
def broadcast(w):
    x = w.pick()
    added = w.random.randint(0, x.rank)
    room = empty(w, x.element, [*x.shape[:added], w.random.choice((1, 2, 5)), *x.shape[added:]])
    text = f"linalg.broadcast ins({x.typed}) outs({room.typed}) dimensions = [{added}]"
    w.define(w.like(room), text, lambda: np.broadcast_to(np.expand_dims(x.data, added), room.shape))


def _factors(w, number):
    divisor = w.random.choice([n for n in range(1, min(number, 200) + 1) if number % n == 0] or [2])
    return w.random.sample([divisor, number // divisor], 2)


@step
def collapse(w):
    x = w.pick(lambda tensor: tensor.rank > 1)
    starts = [0, *(i for i in range(1, x.rank) if w.chance(0.4))]
    groups = [list(range(start, stop)) for start, stop in zip(starts, [*starts[1:], x.rank])]
    need(len(groups) < x.rank)
    shape = [math.prod(x.shape[i] for i in group) for group in groups]
    result = w.value(x.element, shape, [any(x.dynamic[i] for i in group) for group in groups])
    w.define(result, f"tensor.collapse_shape {x} {groups} : {x.type} into {result.type}", lambda: x.data.reshape(shape))


@step
def expand(w):
    x = w.pick(lambda tensor: tensor.rank)
    shape, dynamic, groups = [], [], []
    for size, is_dynamic in zip(x.shape, x.dynamic):
        parts = _factors(w, size) if w.chance(0.6) else [size]
        groups.append(list(range(len(shape), len(shape) + len(parts))))
        shape += parts
        dynamic += w.random.sample([is_dynamic, is_dynamic and w.chance(0.3)][: len(parts)], len(parts))
    result = w.value(x.element, shape, dynamic)
    text = f"tensor.expand_shape {x} {groups} output_shape [{names(w.size_list(result))}] : {x.type} into {result.type}"
    w.define(result, text, lambda: x.data.reshape(shape))


@step
def reshape(w):
    x = w.pick()
    first, rest = _factors(w, x.data.size)
    reshaped(w, x, [first, *(_factors(w, rest) if w.chance(0.5) else [rest])])


@step
def forget_or_state_sizes(w):
    x = w.pick()
    cast(w, x, [w.chance(0.5) for _ in x.shape])


def _slice(w, x):
    """Its text, a tensor like it that may lack sizes of 1, and a function that gives it as NumPy's index."""
    offsets, sizes, strides = [], [], []
    for whole in x.shape:
        stride = w.random.choice((1, 1, 1, 2, 3))
        most = -(-whole // stride)
        size = most if w.chance(0.4) else w.random.randint(0 if w.chance(0.1) else min(1, most), most)
        slack = whole - (size - 1) * stride - 1 if size else 0
        offsets.append(w.offset(slack) if w.chance(0.7 if w.counters else 0.2) else w.random.randint(0, slack))
        sizes.append(w.index(size) if w.chance(0.2) else size)
        strides.append(w.index(stride) if w.chance(0.05) else stride)
    kept = [size for size in sizes if size != 1 or w.chance(0.6)]
    piece = w.value(x.element, list(map(_data, kept)), [isinstance(size, Value) for size in kept])

    def index():
        parts = zip(*(map(_data, each) for each in (offsets, sizes, strides)))
        return tuple(slice(offset, offset + size * stride, stride) for offset, size, stride in parts)

    return f"[{names(offsets)}] [{names(sizes)}] [{names(strides)}]", piece, index


@step
def extract_slice(w):
    x = w.pick(lambda tensor: tensor.rank)
    text, piece, index = _slice(w, x)
    text = f"tensor.extract_slice {x}{text} : {x.type} to {piece.type}"
    w.define(piece, text, lambda: x.data[index()].reshape(piece.shape))


@step
def insert_slice(w, x=None):
    x = x or w.pick(lambda tensor: tensor.rank)
    text, model, index = _slice(w, x)
    piece = cast(w, operand(w, x.element, model.shape), model.dynamic)

    def meaning():
        whole = x.data.copy()
        whole[index()] = piece.data.reshape(whole[index()].shape)
        return whole

    return w.define(w.like(x), f"tensor.insert_slice {piece} into {x}{text} : {piece.type} into {x.type}", meaning)


@step
def pad(w):
    x = w.pick(lambda tensor: tensor.rank)
    low, high = ([w.random.choice((0, 0, 1, 3)) for _ in x.shape] for _ in range(2))
    padded(w, x, low, high, scalar(w, x.element))


def padded(w, x, low, high, value):
    stated = [w.index(amount) if w.chance(w.dynamic_share / 2) else amount for amount in low]
    dynamic = [is_dynamic or isinstance(amount, Value) for is_dynamic, amount in zip(x.dynamic, stated)]
    result = w.value(x.element, list(map(sum, zip(x.shape, low, high))), dynamic)
    indices = ", ".join(f"%i{i}: index" for i in range(x.rank))
    text = f"""tensor.pad {x} low[{names(stated)}] high{high} {{
^bb0({indices}):
  tensor.yield {value.typed}
}} : {x.type} to {result.type}"""
    return w.define(result, text, lambda: np.pad(x.data, list(zip(low, high)), constant_values=value.data))


@step
def concat(w):
    x = w.pick(lambda tensor: tensor.rank)
    along = w.random.randrange(x.rank)
    lengths = [w.random.choice((0, 1, 3, x.shape[along])) for _ in range(w.random.choice((1, 1, 2, 9)))]
    pieces = [x, *(operand(w, x.element, [*x.shape[:along], n, *x.shape[along + 1 :]]) for n in lengths)]
    w.random.shuffle(pieces)
    result = w.value(x.element, [*x.shape[:along], x.shape[along] + sum(lengths), *x.shape[along + 1 :]])
    text = f"tensor.concat dim({along}) {names(pieces)} : ({types(pieces)}) -> {result.type}"
    w.define(result, text, lambda: np.concatenate([piece.data for piece in pieces], along))


def extract(w, x):
    at = [w.offset(size - 1) for size in x.shape]
    text = f"tensor.extract {x}[{names(at)}] : {x.type}"
    return w.define(w.value(x.element), text, lambda: x.data[tuple(map(_data, at))])


@step
def move_one_element(w):
    x = w.pick(lambda tensor: tensor.data.size)
    element = extract(w, w.pick(lambda tensor: tensor.data.size and tensor.element == x.element))
    at = [w.offset(size - 1) for size in x.shape]

    def meaning():
        whole = x.data.copy()
        whole[tuple(map(_data, at))] = element.data
        return whole

    w.define(w.like(x), f"tensor.insert {element} into {x}[{names(at)}] : {x.type}", meaning)


@step
def from_elements(w):
    x = w.pick(lambda tensor: tensor.data.size)
    shape = w.random.choice([(), (1,), (3,), (2, 2), (2, 5)])
    elements = w.random.choices([extract(w, x), extract(w, x), scalar(w, x.element)], k=math.prod(shape))
    result = w.value(x.element, shape, [False] * len(shape))
    text = f"tensor.from_elements {names(elements)} : {result.type}"
    w.define(result, text, lambda: np.reshape([element.data for element in elements], shape))


@step
def gather(w):
    x, rows = w.pick(lambda tensor: tensor.rank and tensor.shape[0]), operand(w, "i32", [w.random.choice((1, 4, 9))])
    result, count = w.value(x.element, [*rows.shape, *x.shape[1:]]), x.shape[0]
    indices = [f"%i{i}" for i in range(x.rank)]
    text = f"""tensor.generate {w.dynamic_sizes(result)} {{
^bb0({", ".join(f"{index}: index" for index in indices)}):
  %given = tensor.extract {rows}[%i0] : {rows.type}
  %count = arith.constant {count} : i32
  %wrapped = arith.remui %given, %count : i32
  %row = arith.index_cast %wrapped : i32 to index
  %e = tensor.extract {x}[{names(["%row", *indices[1:]])}] : {x.type}
  tensor.yield %e : {x.element}
}} : {result.type}"""
    w.define(result, text, lambda: x.data[rows.data.view(np.uint32) % count])
