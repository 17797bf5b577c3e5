"""The JAX programs of `./dev bench jax`: five models, and then algorithms on a million elements."""

import jax
import jax.numpy as jnp
from jax import lax, nn

from frameworks import jax_export
from frameworks.jax_export import floats, integers

prepare = jax_export.prepare
CASES = jax_export.Cases()
case = CASES.add

MILLION = 1_000_000


def _dense(inputs, outputs):
    return floats(inputs, outputs, scale=inputs**-0.5), floats(outputs)


def _filters(inputs, outputs):
    return floats(3, 3, inputs, outputs, scale=(9 * inputs) ** -0.5), floats(outputs)


@case(lambda: [[_dense(784, 1024), _dense(1024, 512), _dense(512, 10)], floats(128, 784)])
def perceptron(layers, x):
    for weights, bias in layers[:-1]:
        x = nn.gelu(x @ weights + bias)
    return nn.log_softmax(x @ layers[-1][0] + layers[-1][1])


@case(lambda: [[_filters(3, 32), _filters(32, 64), _filters(64, 128)], _dense(2048, 10), floats(16, 32, 32, 3)])
def convnet(convolutions, last, x):
    for kernel, bias in convolutions:
        x = nn.relu(
            lax.conv_general_dilated(x, kernel, (1, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC")) + bias
        )
        x = lax.reduce_window(x, -jnp.inf, lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")
    return x.reshape(len(x), -1) @ last[0] + last[1]


@case(lambda: [[floats(256, 256, scale=1 / 16) for _ in range(4)], floats(2, 256, 256)])
def attention(weights, x):
    q, k, v = ((x @ each).reshape(2, 256, 8, 32) for each in weights[:3])
    scores = jnp.where(jnp.tri(256, dtype=bool), jnp.einsum("bqhd,bkhd->bhqk", q, k) / 32**0.5, -jnp.inf)
    return x + jnp.einsum("bhqk,bkhd->bqhd", nn.softmax(scores), v).reshape(x.shape) @ weights[3]


@case(lambda: [floats(512, 512)])
def stencil(u):
    """Heat, with periodic edges and then with fixed ones."""

    def periodic(_, u):
        return u + 0.2 * (jnp.roll(u, 1, 0) + jnp.roll(u, -1, 0) + jnp.roll(u, 1, 1) + jnp.roll(u, -1, 1) - 4 * u)

    def fixed(_, u):
        return u.at[1:-1, 1:-1].set(0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]))

    return lax.fori_loop(0, 10, fixed, lax.fori_loop(0, 10, periodic, u))


@case(lambda: [[_dense(784, 512), _dense(512, 256), _dense(256, 10)], floats(128, 784), integers(0, 10, 128)])
def training(layers, x, labels):
    loss, gradients = jax.value_and_grad(lambda w: -(perceptron(w, x) * nn.one_hot(labels, 10)).sum(1).mean())(layers)
    return loss, jax.tree.map(lambda w, g: w - 0.1 * g, layers, gradients)


@case(lambda: [floats(MILLION)])
def sort(x):
    return jnp.sort(x)


@case(lambda: [floats(MILLION)])
def top_k(x):
    return lax.top_k(x, 100)


@case(lambda: [floats(MILLION), integers(0, 10_000, MILLION)])
def scatter_add(x, groups):
    return jax.ops.segment_sum(x, groups, 10_000)


@case(lambda: [floats(MILLION)])
def cumsum(x):
    return jnp.cumsum(x)


@case(lambda: [floats(MILLION)])
def argmax(x):
    return x.argmax()


@case(lambda: [floats(10_000, 8)])
def small_steps(xs):
    return lax.scan(lambda state, x: (jnp.tanh(0.5 * state + x), state.sum()), xs[0], xs)
