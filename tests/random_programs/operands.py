"""Finds or makes an operand of a given shape and type."""

import math

import numpy as np
from ml_dtypes import bfloat16

from random_programs.scalars import conversion, literal
from random_programs.writer import COMPLEX, names, need

_STORED = {"bf16": bfloat16, "f16": np.float16, "f32": np.float32}


def scalar(w, element, number=None):
    if number is None and (w.chance(0.3) or element == COMPLEX):
        return w.argument(element)
    data = w.data(element, ()) if number is None else np.asarray(number)
    return w.define(
        w.value(element),
        f"arith.constant {literal(element, data)}{'' if element == 'i1' else f' : {element}'}",
        lambda: data,
    )


def empty(w, element, shape, dynamic=None):
    """Only for an output that is written in full."""
    result = w.value(element, shape, dynamic)
    w.define(result, f"tensor.empty({w.dynamic_sizes(result)}) : {result.type}", lambda: np.zeros(shape))
    return w.tensors.pop()


def filled(w, element, shape, number=None):
    value, room = scalar(w, element, number), empty(w, element, shape)
    text = f"linalg.fill ins({value.typed}) outs({room.typed}) -> {room.type}"
    return w.define(w.like(room), text, lambda: np.full(shape, value.data))


def constant(w, element, shape):
    def nested(data):
        return f"[{', '.join(map(nested, data))}]" if data.ndim else literal(element, data)

    result, data = w.value(element, shape, [False] * len(shape)), w.data(element, shape)
    return w.define(result, f"arith.constant dense<{nested(data)}> : {result.type}", lambda: data)


def weights(w, element, shape):
    """A constant in hexadecimal, as exporters write it."""
    result, data = w.value(element, shape, [False] * len(shape)), w.data(element, shape)
    need(data.size)
    digits = data.astype(_STORED.get(element, data.dtype)).tobytes().hex()
    return w.define(result, f'arith.constant dense<"0x{digits}"> : {result.type}', lambda: data)


def cast(w, x, dynamic):
    if x.dynamic == tuple(dynamic):
        return x
    result = w.value(x.element, x.shape, dynamic)
    return w.define(result, f"tensor.cast {x.typed} to {result.type}", lambda: x.data)


def converted(w, x, element):
    if x.element == element:
        return x
    result = w.like(x, element)
    text, meaning = conversion(x, result)
    return w.define(result, text, meaning)


def reshaped(w, x, shape):
    sizes, row = [w.index(size) for size in shape], w.value("index", [len(shape)], [False])
    result = w.value(x.element, shape)
    text = f"""tensor.reshape {x}({row}) : ({x.type}, {row.type}) -> {result.type}"""
    w.define(result, text, lambda: x.data.reshape(shape))
    w.statements[-1].text = f"{row} = tensor.from_elements {names(sizes)} : {row.type}\n{w.statements[-1].text}"
    return result


def _fitted(w, x, shape):
    """The first elements of `x`, in that shape."""
    row, count = reshaped(w, x, [x.data.size]), math.prod(shape)
    part = w.value(x.element, [count], [False])
    w.define(part, f"tensor.extract_slice {row}[0] [{count}] [1] : {row.type} to {part.type}", lambda: row.data[:count])
    return reshaped(w, part, shape)


def operand(w, element, shape):
    shape = tuple(shape)
    same = [
        tensor for tensor in w.tensors if tensor.shape == shape and (tensor.element == COMPLEX) == (element == COMPLEX)
    ]
    if same and w.chance(0.75):
        return converted(w, w.random.choice(same), element)
    larger = [tensor for tensor in w.tensors if tensor.element == element and tensor.data.size >= math.prod(shape)]
    if larger and w.chance(0.4):
        return _fitted(w, w.random.choice(larger), shape)
    if 0 < math.prod(shape) < 200 and w.chance(0.4):
        return constant(w, element, shape)
    return filled(w, element, shape) if w.chance(0.2) else w.argument(element, shape)


def alike(w, model, element=None):
    """An operand whose type has the sizes of `model`'s, dynamic ones too."""
    return cast(w, operand(w, element or model.element, model.shape), model.dynamic)
