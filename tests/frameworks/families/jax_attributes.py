"""StableHLO's ops with many attributes, each in a dozen random forms. Most compute on whole numbers, which is exact."""

import math
import random
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from frameworks import jax_export
from frameworks.jax_export import JaxCase, floats, integers

prepare = jax_export.prepare


def _whole(*shape):
    return integers(-9, 10, *shape).astype(np.float32)


def _numbers(pick, count, low, high):
    return tuple(pick.randint(low, high) for _ in range(count))


def _shuffled(pick, count):
    return tuple(pick.sample(range(count), count))


def _placed(order, sizes):
    return [sizes[order.index(dimension)] for dimension in range(len(order))]


def _convolution(pick):
    count, (features, batches) = pick.randint(1, 3), pick.choice([(1, 1), (2, 1), (3, 1), (1, 2)])
    layout = lax.ConvDimensionNumbers(*(_shuffled(pick, count + 2) for _ in range(3)))
    image = _placed(layout.lhs_spec, [2 * batches, 2 * features, *_numbers(pick, count, 4, 6)])
    kernel = _placed(layout.rhs_spec, [2 * features * batches, 2, *_numbers(pick, count, 1, 3)])
    strides, inner, outer = (_numbers(pick, count, 1, 2) for _ in range(3))
    padding = [_numbers(pick, 2, -1, 3) for _ in range(count)]
    settings = strides, padding, inner, outer, layout, features, batches
    return lambda x, y: lax.conv_general_dilated(x, y, *settings), _whole(*image), _whole(*kernel)


def _product(pick):
    batch, depth = (_numbers(pick, pick.randint(0, 2), 1, 3) for _ in range(2))
    sizes = [(*batch, *depth, *_numbers(pick, pick.randint(0, 2), 2, 4)) for _ in range(2)]
    orders = [_shuffled(pick, len(each)) for each in sizes]
    paired = [order[len(batch) : len(batch + depth)] for order in orders], [order[: len(batch)] for order in orders]
    return partial(lax.dot_general, dimension_numbers=paired), *(_whole(*_placed(*each)) for each in zip(orders, sizes))


def _window(pick):
    rank, (initial, combine) = pick.randint(1, 3), pick.choice([(0.0, lax.add), (-np.inf, lax.max)])
    window, strides, inner, outer = (_numbers(pick, rank, 1, most) for most in (3, 2, 2, 2))
    padding, x = [_numbers(pick, 2, 0, 2) for _ in range(rank)], _whole(*_numbers(pick, rank, 5, 7))
    return lambda x: lax.reduce_window(x, initial, combine, window, strides, padding, inner, outer), x


def _selection(pick):
    rank, (initial, combine) = pick.randint(1, 3), pick.choice([(np.inf, lax.min), (-np.inf, lax.max)])
    window, strides = (_numbers(pick, rank, 1, 3) for _ in range(2))
    padding = [_numbers(pick, 2, 0, size - 1) for size in window]
    gradient = jax.grad(lambda x: jnp.sum(lax.reduce_window(x, initial, combine, window, strides, padding) ** 2))
    return gradient, _whole(*_numbers(pick, rank, 4, 7))


def _slices(pick):
    """An operand, indices that may be out of range, a gather's dimension numbers, and its slices' sizes."""
    shape, batch = _numbers(pick, pick.randint(2, 4), 2, 5), list(_numbers(pick, pick.randint(0, 2), 1, 20))
    first, *rest = _shuffled(pick, len(shape))
    batching, partners = ((first,), (pick.randrange(len(batch)),)) if batch and pick.random() < 0.5 else ((), ())
    if batching:
        batch[partners[0]] = shape[first]
    free = rest if batching else [first, *rest]
    moved, collapsed = (
        pick.sample(free, pick.randint(1, len(free))),
        sorted(pick.sample(free, pick.randrange(len(free)))),
    )
    sizes = [1 if d in (*collapsed, *batching) else pick.randint(1, size) for d, size in enumerate(shape)]
    count = len(free) - len(collapsed)
    offsets = sorted(pick.sample(range(len(batch) + count), count))
    numbers = tuple(offsets), tuple(collapsed), tuple(moved), batching, partners
    return _whole(*shape), integers(-1, 4, *batch, len(moved)), numbers, sizes


def _gathering(numbers, sizes):
    numbers = lax.GatherDimensionNumbers(*numbers)
    return partial(lax.gather, dimension_numbers=numbers, slice_sizes=sizes, mode="promise_in_bounds")


def _gather(pick):
    x, indices, numbers, sizes = _slices(pick)
    return _gathering(numbers, sizes), x, indices


def _scatter(pick):
    """XLA drops a whole window that sticks out, which the specification does not, so each is inside or all outside."""
    x, indices, numbers, sizes = _slices(pick)
    room = np.int32([x.shape[d] - sizes[d] for d in numbers[2]])
    indices = np.where(indices < 0, np.int32(100), np.minimum(indices, room))
    updates = _whole(*jax.eval_shape(_gathering(numbers, sizes), x, indices).shape)
    scatter = pick.choice([lax.scatter_add, lax.scatter_max, lax.scatter])
    return partial(scatter, dimension_numbers=lax.ScatterDimensionNumbers(*numbers)), x, indices, updates


def _solution(pick):
    flags = {name: pick.random() < 0.5 for name in "left_side lower transpose_a conjugate_a unit_diagonal".split()}
    a = floats(2, 4, 4) + 1j * floats(2, 4, 4) + 4 * np.eye(4, dtype=np.float32)
    b = floats(2, 4, 3) + 1j * floats(2, 4, 3)
    return partial(lax.linalg.triangular_solve, **flags), a, b if flags["left_side"] else b.mT.copy()


def _transform(pick):
    shape = (2, *(pick.choice([1, 2, 6, 7, 16, 19, 45]) for _ in range(pick.randint(1, 2))))
    function, axes = pick.choice([jnp.fft.fftn, jnp.fft.ifftn, jnp.fft.rfftn, jnp.fft.irfftn]), range(1, len(shape))
    return partial(function, s=shape[1:], axes=tuple(axes)), floats(*shape, scale=1 / math.prod(shape))


def _case(form):
    pick = random.Random(0)
    forms = [form(pick) for _ in range(12)]
    functions, inputs = [function for function, *_ in forms], tuple(arguments for _, *arguments in forms)
    return JaxCase(lambda *groups: [function(*group) for function, group in zip(functions, groups)], inputs)


_FORMS = (_convolution, _product, _window, _selection, _gather, _scatter, _solution, _transform)
CASES = {f"jax{form.__name__}_forms": partial(_case, form) for form in _FORMS}
