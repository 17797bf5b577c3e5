"""The arguments of the kernels in programs/, and their results by NumPy."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

PEERS = ("c", "opencl", "vulkan", "size")


class Problem(NamedTuple):
    """`expected` is the last argument after one run."""

    name: str
    arguments: list
    grid: tuple[int, int, int]
    expected: np.ndarray
    peers: tuple[str, ...] = PEERS  # that have this kernel
    tolerance: float = 0  # absolute, where sums cancel


def problems() -> Iterator[Problem]:
    random = np.random.default_rng(0)

    def floats(count: int) -> np.ndarray:
        return random.random(count, np.float32)

    def tiles(n: int) -> tuple[int, int, int]:
        return -(-n // 16), -(-n // 16), 1

    n = 1_000_003
    x, y = floats(n), floats(n)
    yield Problem("axpy", [np.int32(n), np.float32(1.5), x, y], (-(-n // 64), 1, 1), 1.5 * x + y)

    sums = np.add.reduceat(x.astype(float), np.arange(0, n, 256))
    yield Problem("reduction", [np.int32(n), x, floats(len(sums))], (len(sums), 1, 1), sums)

    n = 1000
    old, new = floats(n * n).reshape(n, n), np.zeros((n, n))
    new[1:-1, 1:-1] = (old[1:-1, 1:-1] + old[1:-1, :-2] + old[1:-1, 2:] + old[:-2, 1:-1] + old[2:, 1:-1]) / 5
    yield Problem("stencil", [np.int32(n), old.ravel(), np.zeros(n * n, np.float32)], tiles(n), new.ravel())

    powers = np.exp(8 * old.astype(float))
    shares = powers / powers.sum(axis=1, keepdims=True)
    yield Problem("softmax", [np.int32(n), 8 * old.ravel(), floats(n * n)], (n, 1, 1), shares.ravel())

    for name, n in (("matmul", 300), ("tiled_matmul", 304)):
        a, b = floats(n * n), floats(n * n)
        product = a.reshape(n, n).astype(float) @ b.reshape(n, n)
        yield Problem(name, [np.int32(n), a, b, floats(n * n)], tiles(n), product.ravel())

    n = 500
    pitch = np.float32(2.5 / n)
    yield Problem("mandelbrot", [np.int32(n), pitch, np.zeros(n * n, np.int32)], tiles(n), _escape_steps(n, pitch))

    yield _quantised_matvec(random, blocks=128)
    yield _attention(random, n=256)


def _quantised_matvec(random: np.random.Generator, blocks: int) -> Problem:
    rows = 16 * blocks
    words = random.integers(0, 1 << 32, (rows * blocks, 4), np.uint32)
    scales = random.uniform(0.001, 0.01, rows * blocks).astype(np.float16)
    x = random.standard_normal((8 * blocks, 4)).astype(np.float16)
    levels = (words[:, None, :] >> np.arange(0, 32, 4, np.uint32)[:, None] & 15).astype(np.float32) - 8
    product = (levels * scales[:, None, None]).reshape(rows, -1) @ x.ravel().astype(float)
    arguments = [np.int32(blocks), words, scales, x, np.zeros(rows, np.float32)]
    return Problem("quantised_matvec", arguments, (rows, 1, 1), product, ("c",), 1e-5)


def _attention(random: np.random.Generator, n: int) -> Problem:
    queries, keys, values = random.standard_normal((3, n, 64)).astype(np.float16)
    powers = np.exp(queries.astype(float) @ keys.T / 8)
    mixed = powers / powers.sum(axis=1, keepdims=True) @ values
    arguments = [np.int32(n), queries, keys, values, np.zeros((n, 64), np.float32)]
    return Problem("attention", arguments, (n // 8, 1, 1), mixed, ("c",), 1e-5)


def _escape_steps(n: int, pitch: np.float32) -> np.ndarray:
    line = np.arange(n, dtype=np.float32) * pitch
    cr, ci = (plane.ravel() for plane in np.meshgrid(line - 2, line - 1.25))
    zr, zi, near = np.zeros_like(cr), np.zeros_like(ci), np.arange(n * n)
    steps = np.zeros(n * n, np.int32)
    for _ in range(256):
        stays = zr * zr + zi * zi <= 4
        near, zr, zi = near[stays], zr[stays], zi[stays]
        steps[near] += 1
        zr, zi = zr * zr - zi * zi + cr[near], 2 * (zr * zi) + ci[near]
    return steps
