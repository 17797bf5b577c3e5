"""Small JAX functions, each of another kind."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax, nn, random, scipy

from frameworks import jax_export
from frameworks.jax_export import floats, integers

prepare = jax_export.prepare
CASES = jax_export.Cases()
case = CASES.add


def _key():
    return integers(0, 1 << 32, 2, dtype=np.uint32)


def _positive_definite(*shape):
    a = floats(*shape)
    return a @ a.swapaxes(-1, -2) + shape[-1] * np.eye(shape[-1], dtype=np.float32)


# Training


def _adam(weights, gradients, means, squares, step):
    means = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, means, gradients)
    squares = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, squares, gradients)
    rate = 0.01 * jnp.sqrt(1 - 0.999**step) / (1 - 0.9**step)
    return jax.tree.map(lambda w, m, v: w - rate * m / (jnp.sqrt(v) + 1e-8), weights, means, squares), means, squares


def _cross_entropy(scores, labels):
    return -jnp.take_along_axis(nn.log_softmax(scores), labels[..., None], -1).mean()


def _layers():
    return [floats(6, 8), floats(8), floats(8, 3)]


@case(lambda: [_layers(), _layers(), [abs(each) for each in _layers()], np.int32(3), floats(5, 6), integers(0, 3, 5)])
def adam_step(weights, means, squares, step, x, labels):
    loss, gradients = jax.value_and_grad(lambda w: _cross_entropy(nn.gelu(x @ w[0] + w[1]) @ w[2], labels))(weights)
    return loss, _adam(weights, gradients, means, squares, step)


@case(lambda: [[floats(3, 3, 2, 4), floats(3, 3, 2, 4)], floats(2, 11, 10, 2)])
def convolution_gradient(kernels, x):
    def loss(kernels, x):
        layout = ("NHWC", "HWIO", "NHWC")
        y = nn.relu(lax.conv_general_dilated(x, kernels[0], (2, 1), "SAME", dimension_numbers=layout))
        y = lax.reduce_window(y, -jnp.inf, lax.max, (1, 3, 2, 1), (1, 2, 2, 1), "SAME")
        y = lax.conv_general_dilated(y, kernels[1], (1, 1), "SAME", None, (1, 2), layout, feature_group_count=2)
        return jnp.sum(lax.reduce_window(y, 0.0, lax.add, (1, 2, 2, 1), (1, 1, 2, 1), "VALID") ** 2)

    return jax.grad(loss, (0, 1))(kernels, x)


@case(lambda: [[floats(11, 8), floats(8, 3, 2, 4, scale=0.3), floats(8, 8, scale=0.3)], integers(0, 11, 2, 7)])
def transformer_gradient(weights, tokens):
    def loss(weights):
        table, projection, output = weights
        x = table[tokens[:, :-1]]
        q, k, v = jnp.einsum("btd,dchk->cbthk", nn.standardize(x), projection)
        x += nn.dot_product_attention(q, k, v, is_causal=True).reshape(x.shape) @ output
        return _cross_entropy(x @ table.T, tokens[:, 1:])

    return jax.value_and_grad(jax.checkpoint(loss))(weights)


@case(lambda: [floats(7, 16, scale=0.5), floats(9, 2, 3)])
def lstm_gradient(weights, sequence):
    def loss(weights):
        def step(state, x):
            i, f, g, o = jnp.split(jnp.concatenate([x, state[0]], 1) @ weights, 4, 1)
            cell = nn.sigmoid(f) * state[1] + nn.sigmoid(i) * jnp.tanh(g)
            return (nn.sigmoid(o) * jnp.tanh(cell), cell), cell

        return lax.scan(step, (jnp.zeros((2, 4)),) * 2, sequence)[1].var()

    return jax.value_and_grad(loss)(weights)


@case(lambda: [floats(4), floats(6, 4)])
def hessians(w, xs):
    return jax.vmap(jax.hessian(lambda w, x: nn.softplus(w @ x) * jnp.prod(jnp.cos(w))), (None, 0))(w, xs)


# Control flow


@case(lambda: [_positive_definite(8, 8), floats(8)])
def conjugate_gradients(a, b):
    return scipy.sparse.linalg.cg(lambda x: a @ x, b, tol=1e-6)[0]


@case(lambda: [integers(1, 200, 9)])
def collatz(starts):
    def length(n):
        return lax.while_loop(
            lambda s: s[0] != 1, lambda s: (jnp.where(s[0] % 2, 3 * s[0] + 1, s[0] // 2), s[1] + 1), (n, 0)
        )

    return jax.vmap(length)(starts)[1], length(starts[0])[1]


@case(lambda: [np.array([2, -1, 0, 7, 1], np.int32), floats(4)])
def branches(choices, x):
    def step(x, choice):
        x = lax.switch(choice, [jnp.sin, jnp.sort, lambda x: x[::-1] * 2], x)
        return lax.cond(x.sum() > 0, lambda: x - 1, lambda: jnp.cumsum(x)), x

    return lax.scan(step, x, choices, reverse=True)


@case(lambda: [floats(5, 3), floats(5, 3), np.int32(6)])
def orbits(places, speeds, steps):
    def step(_, state):
        apart = state[0][None] - state[0][:, None]
        speeds = state[1] + 0.01 * (apart * (jnp.sum(apart**2, -1, keepdims=True) + 0.1) ** -1.5).sum(1)
        return state[0] + 0.01 * speeds, speeds

    return lax.fori_loop(0, steps, lambda i, state: lax.fori_loop(0, i, step, state), (places, speeds))


@case(lambda: [floats(4, 4), floats(10, 4)])
def viterbi(moves, emissions):
    def forward(scores, emitted):
        return (scores[:, None] + moves).max(0) + emitted, (scores[:, None] + moves).argmax(0)

    scores, origins = lax.scan(forward, emissions[0], emissions[1:])
    return lax.scan(lambda state, origin: (origin[state], state), scores.argmax(), origins, reverse=True)


# Random numbers


@case(lambda: [_key()])
def random_bits(key):
    first, second = random.split(random.fold_in(key, 7))
    return random.bits(first, (3, 5)), random.bits(second, (7,), np.uint8), random.randint(key, (9,), -5, 1000)


@case(lambda: [_key(), floats(4, 6)])
def random_samples(key, scores):
    dropped = jnp.where(random.bernoulli(key, 0.7, scores.shape), scores, 0)
    return random.normal(key, (5, 3)), dropped, random.categorical(key, scores), random.permutation(key, 20)


@case(lambda: [_key(), abs(floats(5)) + 0.5])
def random_by_rejection(key, shapes):
    return random.gamma(key, shapes), random.poisson(key, shapes * 9), random.truncated_normal(key, -1, 2, (6,))


@case(lambda: [integers(0, 1 << 32, 4, dtype=np.uint32)])
def random_generators(data):
    algorithm = lax.RandomAlgorithm
    return (
        random.bits(random.wrap_key_data(data, impl="rbg"), (3, 7)),
        lax.rng_bit_generator(data, (5, 3), algorithm=algorithm.RNG_THREE_FRY),
        lax.rng_bit_generator(data, (9,), np.uint16, algorithm.RNG_PHILOX),
    )


# Indices and order


@case(lambda: [floats(6, 5), integers(-9, 9, 7), integers(0, 5, 6, 2)])
def gathers(x, rows, columns):
    modes = [x.at[rows].get(mode=mode, fill_value=9) for mode in ("clip", "fill")]
    return modes, jnp.take_along_axis(x, columns, 1), jax.vmap(lambda i: lax.dynamic_slice(x, (i, -i), (2, 3)))(rows)


@case(lambda: [floats(6, 5), integers(-9, 9, 7), floats(7, 5)])
def scatters(x, rows, updates):
    moved = jax.vmap(lambda i: lax.dynamic_update_slice(x, updates[:2, :3], (i, i)))(rows)
    return x.at[rows].add(updates), x.at[rows].max(updates, mode="clip"), x.at[1:-1, ::2].multiply(3), moved


@case(lambda: [floats(400), integers(0, 12, 400)])
def segments(x, groups):
    return jax.ops.segment_sum(x, groups, 10), jnp.bincount(groups, length=12), jnp.histogram(x, 8)[0]


@case(lambda: [np.array([[1, np.nan, -0.0, 0, -np.inf, 1, 3, -2]] * 2, np.float32), integers(0, 4, 2, 40)])
def sorts(x, keys):
    return jnp.sort(x), jnp.argsort(x, descending=True), jnp.lexsort(keys), lax.top_k(keys, 5), x.argmax(1)


@case(lambda: [floats(31), integers(0, 9, 20)])
def order_statistics(x, n):
    found = jnp.searchsorted(jnp.sort(x), x[:5] * 2)
    return jnp.percentile(x, 30), found, jnp.unique(n, size=10), jnp.nonzero(n > 4, size=8), lax.approx_max_k(x, 3)


@case(lambda: [floats(3, 37), integers(-9, 9, 1500)])
def cumulative(x, n):
    recurrence = lax.associative_scan(lambda a, b: (a[0] * b[0], a[1] * b[0] + b[1]), (x[0, :9], x[1, :9]))
    return jnp.cumsum(n), jnp.cumprod(x, 0), lax.cummax(x, 1, reverse=True), lax.cumlogsumexp(x, 1), recurrence


@case(lambda: [floats(4, 5)])
def layouts(x):
    padded = [jnp.pad(x, (2, 1), mode) for mode in ("reflect", "wrap")], lax.pad(x, 7.0, [(-1, 2, 1), (1, -3, 2)])
    return padded, jnp.roll(x, 2, 1), jnp.tile(x.T, (2, 1))[::-3], jnp.triu(x), jnp.diag(x), x[:0].sum(0)


@case(lambda: [floats(0, 40), floats(40, 24), floats(9, 0), integers(0, 1, 0)])
def empty_tensors(x, weights, y, rows):
    products = x @ weights, y @ x, jnp.pad(x, ((3, 2), (0, 0)), constant_values=2) @ weights, nn.softmax(x).T
    convolved = lax.conv(x[None, None], weights[None, None, :3, :3], (1, 1), ((2, 2), (0, 0)))
    moved = weights[rows], weights.at[rows].add(1), jnp.sort(y), jnp.cumsum(x, 0), lax.top_k(x, 2), jnp.fft.fft(x)
    return products, convolved, moved, y.max(1, initial=3), x.sum()


# Numbers


@case(lambda: [integers(-128, 128, 24, dtype=np.int8), integers(0, 1 << 32, 24, dtype=np.uint32), integers(-2, 35, 24)])
def integer_arithmetic(small, unsigned, counts):
    divided = lax.div(small, counts.astype(np.int8)), unsigned % counts.astype(np.uint32), jnp.gcd(counts, 12)
    bits = lax.population_count(unsigned), lax.clz(small), unsigned >> counts.astype(np.uint32), counts << counts
    return divided, bits, small * small, unsigned.max(), unsigned.view(np.uint8), (counts * 9.5).astype(np.uint8)


@case(lambda: [integers(-128, 128, 5, 9, dtype=np.int8), integers(-128, 128, 9, 4, dtype=np.int8)])
def quantised_layer(x, weights):
    sums = jnp.matmul(x, weights, preferred_element_type=np.int32)
    return sums, jnp.clip(jnp.round(sums / 256), -128, 127).astype(np.int8)


@case(lambda: [floats(5, 16), floats(16, 4, dtype=np.float16)], tolerance=1e-2)
def half_floats(x, weights):
    y = nn.softmax(x.astype(jnp.bfloat16) @ weights.astype(jnp.bfloat16))
    return y.astype(np.float32), jnp.tanh(weights) * 3, lax.reduce_precision(x, 4, 3)


@case(
    lambda: [floats(6, 6, dtype=np.float64), integers(-1 << 62, 1 << 62, 6, dtype=np.int64)], x64=True, tolerance=1e-12
)
def wide_numbers(x, n):
    return jnp.exp(x) @ x, x[n % 6], n // 1000, jnp.cumsum(n), random.bits(random.key(n[0]), (3,))


@case(lambda: [floats(12) + 1j * floats(12)])
def complex_numbers(z):
    return jnp.exp(z) / z, jnp.sqrt(z), jnp.log(z), z**2.5, jnp.tanh(z), jnp.angle(z), jnp.vdot(z, z), jnp.arcsin(z)


@case(lambda: [abs(floats(10, scale=3)) + 0.2, floats(10, scale=0.3)])
def special_functions(x, y):
    special = scipy.special
    gamma = special.gammaln(x), special.digamma(x), special.polygamma(2, x), special.gammainc(x, x[::-1])
    return gamma, special.erf(y), special.erfc(x), special.erfinv(y), special.i1e(x), jnp.arcsinh(x), jnp.cosh(y)


@case(lambda: [floats(4, 8), integers(-8, 8, 8, 3, dtype=np.int8)])
def tiny_numbers(x, weights):
    e4, e5, nibbles = x.astype(jnp.float8_e4m3fn), x.astype(jnp.float8_e5m2), weights.astype(jnp.int4)
    product = jnp.matmul(e4, e4.T, preferred_element_type=np.float32), x @ nibbles.astype(np.float32)
    narrow = e4 * e4, jnp.maximum(e5, -e5), jnp.sort(e4), nibbles.astype(jnp.float8_e4m3fn), (x * 3).astype(jnp.int4)
    return product, [each.astype(np.float32) for each in narrow], e5.astype(np.int8), e4.view(np.uint8)


@case(lambda: [floats(7, 4), floats(3, 4, 5), np.int32([2, 0, 5])])
def experts(x, weights, counts):
    return lax.ragged_dot(x, weights, counts), lax.dot(x, weights[0], precision=lax.DotAlgorithmPreset.F32_F32_F32)


# Signals and matrices


@case(lambda: [floats(6, 20), floats(17)])
def fourier(image, signal):
    return jnp.fft.irfft2(jnp.fft.rfft2(image) ** 2), jnp.fft.fft(signal), jnp.fft.ifft(image, axis=0)


@case(lambda: [floats(1, 5, 6, 2), floats(3, 2, 2, 3), floats(20)])
def resampling(image, kernel, signal):
    larger = lax.conv_transpose(image, kernel, (2, 3), "SAME"), jax.image.resize(image, (1, 8, 4, 2), "cubic")
    return larger, jnp.convolve(signal, signal[:4]), scipy.ndimage.map_coordinates(signal, [abs(signal) * 5], 1)


@case(lambda: [_positive_definite(2, 6, 6), floats(2, 6, 3)])
def cholesky(a, b):
    factor = jnp.linalg.cholesky(a)
    return factor, scipy.linalg.cho_solve((factor, True), b), lax.linalg.triangular_solve(a, b.mT, unit_diagonal=True)


@case(lambda: [floats(5, 5), floats(5)])
def linear_systems(a, b):
    return jnp.linalg.solve(a, b), jnp.linalg.slogdet(a), jnp.linalg.inv(a)


# Other ways to export


@case(lambda: [floats(7, 6), floats(6, 4)], shapes=["b, 6", None])
def symbolic_batch(x, weights):
    y = nn.softmax(x @ weights)
    return (
        y.mean(0),
        y.reshape(-1),
        jnp.cumsum(y, 0),
        jnp.concatenate([y, y[:1]]),
        jnp.argsort(y[:, 0]),
        lax.top_k(y, 2),
    )


@case(lambda: [floats(3, 9, 8, 2), floats(3, 3, 2, 4), integers(0, 4, 3)], shapes=["b, h, 8, 2", None, "b"])
def symbolic_gradient(x, kernel, labels):
    def loss(kernel):
        y = lax.conv_general_dilated(x, kernel, (1, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC"))
        y = lax.reduce_window(y, -jnp.inf, lax.max, (1, 1, 2, 1), (1, 1, 2, 1), "VALID")
        return _cross_entropy(y.mean((1, 2)), labels)

    return jax.value_and_grad(loss)(kernel)


@case(lambda: [floats(5, 3), _key()], shapes=["n, 3", None])
def symbolic_steps(xs, key):
    total, steps = lax.scan(lambda total, x: (total * 0.5 + x, total), xs[0], xs)
    return total, jnp.pad(steps, ((1, 2), (0, 0)))[::2], random.uniform(key, xs.shape), jnp.arange(xs.shape[0])


@case(lambda: [floats(6, 4), integers(0, 6, 5), np.int32(1)], shapes=["n, 4", "m", None])
def symbolic_indices(x, rows, start):
    moved = x[rows], x.at[rows].add(1), x[:, rows % 4], x[1:], x[::-1], lax.dynamic_slice_in_dim(x, start, 2, 1)
    pooled = lax.reduce_window(x, 0.0, lax.add, (2, 1), (2, 1), "SAME")
    return moved, pooled, x.argmax(0), jnp.eye(x.shape[0]) @ x, jnp.fft.fft(x), x.at[0].set(7)


@case(lambda: [floats(1, 2, 6, 6), floats(3, 2, 3, 3), integers(0, 3, 4)], is_generic=True)
def generic_form(x, kernel, rows):
    y = lax.conv(x, kernel, (1, 2), "SAME").reshape(3, -1)
    y = lax.fori_loop(0, 3, lambda i, y: y.at[rows].add(jnp.arctan(y[i])), y)
    return y @ y.T, y.argmin(1), jnp.fft.rfft(y), lax.top_k(y[:, 2:9], 2), jnp.pad(jnp.sort(y), 1)


@case(lambda: [floats(4, 6), floats(6)])
def annotations(x, gain):
    norm = lax.composite(lambda x, gain, axis: x * lax.rsqrt((x * x).mean(axis, keepdims=True)) * gain, "my.norm")
    sharding = jax.NamedSharding(jax.sharding.Mesh(jax.devices()[:1], ("data",)), jax.P("data"))
    return lax.with_sharding_constraint(lax.optimization_barrier(norm(x, gain, axis=1)), sharding) + 1
