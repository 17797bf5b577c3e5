"""The complex dialect, against NumPy."""

import itertools

import numpy as np
import pytest

from harness import DTYPES, EMULATED, NATIVE, TARGETS, assert_same, check, check_elementwise, kernel, run

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

FUNCTIONS = {
    "add %z, %w": np.add, "sub %z, %w": np.subtract, "mul %z, %w": np.multiply, "div %z, %w": np.divide,
    "pow %z, %w": np.power, "atan2 %z, %w": lambda y, x: -1j * np.log((x + 1j * y) / np.sqrt(x * x + y * y)),
    "neg %z": np.negative, "conj %z": np.conj, "sign %z": lambda z: z / abs(z), "sqrt %z": np.sqrt,
    "rsqrt %z": lambda z: 1 / np.sqrt(z), "exp %z": np.exp, "expm1 %z": np.expm1, "log %z": np.log,
    "log1p %z": np.log1p, "sin %z": np.sin, "cos %z": np.cos, "tan %z": np.tan, "tanh %z": np.tanh,
    "powi %z, %n": lambda z: z**-3,
    "re %z": np.real, "im %z": np.imag, "abs %z": np.abs, "angle %z": np.angle,
}  # fmt: skip


def evaluate(ops, z, w, type, target):
    """Each op's results by its text. A real one has the imaginary part 0."""
    element, count = f"complex<{type}>", len(z)
    given, results = f"memref<{count}x{element}>", f"memref<{len(ops)}x{count}x{element}>"
    body = f"%z = memref.load %zs[%i] : {given}\n%w = memref.load %ws[%i] : {given}\n"
    body += f"%n = arith.constant -3 : i32\n%zero = arith.constant 0.0 : {type}\n"
    for k, op in enumerate(ops):
        real = op.split()[0] in ("re", "im", "abs", "angle")
        body += f"%{'vr'[not real]}{k} = complex.{op} : {element}{', i32' * ('%n' in op)}\n"
        body += f"%r{k} = complex.create %v{k}, %zero : {element}\n" * real
        body += f"%row{k} = arith.constant {k} : index\nmemref.store %r{k}, %out[%row{k}, %i] : {results}\n"
    arguments = [np.stack([v.real, v.imag], -1).astype(DTYPES[type]) for v in (z, w)]
    source = kernel(f"%zs: {given}, %ws: {given}, %out: {results}", body)
    out = run(source, [*arguments, np.zeros((len(ops), count, 2), DTYPES[type])], count, target)[2]
    return dict(zip(ops, np.float64(out).view(np.complex128)[..., 0]))


@pytest.mark.parametrize(
    ("type", "targets"), [("f16", [NATIVE, "cpu"]), ("f32", [NATIVE, "opencl", "cpu"]), ("f64", [EMULATED, "cpu"])]
)
def test_functions_are_accurate_as_a_whole(type, targets):
    random, eps = np.random.default_rng(0), np.finfo(DTYPES[type]).eps
    parts = random.uniform(-2, 2, (4, 96))
    parts[:2, :16] /= 16 if type == "f16" else 1000
    parts = np.float64(parts.astype(DTYPES[type]))
    z, w = parts[0] + 1j * parts[1], parts[2] + 1j * parts[3]
    for target in targets:
        for op, values in evaluate(list(FUNCTIONS), z, w, type, target).items():
            expected = FUNCTIONS[op](*(np.clongdouble(v) for v in (z, w)[: 1 + ("%w" in op)]))
            # The logarithm of a rounded number near 1 has an absolute error.
            scale = abs(expected) + op.startswith("atan2")
            errors = np.where(scale < np.finfo(DTYPES[type]).max, abs(values - expected) / scale / eps, 0)
            assert errors.max() < (32 if "pow" in op else 8), f"{op} on {target}, at {z[errors.argmax()]}"


INF, NAN = np.inf, np.nan
EDGES = [
    ("div %z, %w", (3e30, 4e30), (1e30, 2e30), (2.2, -0.4)),
    ("div %z, %w", (3e-30, 4e-30), (2e-30, 1e-30), (2, 1)),
    ("div %z, %w", (1, -2), (0, 0), (INF, -INF)),
    ("div %z, %w", (INF, NAN), (1, 1), (INF, -INF)),
    ("div %z, %w", (1, 2), (INF, INF), (0, 0)),
    ("div %z, %w", (0, 0), (0, 0), (NAN, NAN)),
    ("abs %z", (3e30, 4e30), (0, 0), (5e30, 0)),
    ("abs %z", (3e-30, -4e-30), (0, 0), (5e-30, 0)),
    ("abs %z", (0, 0), (0, 0), (0, 0)),
    ("abs %z", (NAN, -INF), (0, 0), (INF, 0)),
    ("abs %z", (0, NAN), (0, 0), (NAN, 0)),
    ("sqrt %z", (-4, 0), (0, 0), (0, 2)),
    ("sqrt %z", (-4, -0.0), (0, 0), (0, -2)),
    ("sqrt %z", (0, 0), (0, 0), (0, 0)),
    ("sqrt %z", (1, INF), (0, 0), (INF, INF)),
    ("exp %z", (INF, 0), (0, 0), (INF, 0)),
    ("exp %z", (-INF, INF), (0, 0), (0, 0)),
    ("log %z", (0, 0), (0, 0), (-INF, 0)),
    ("log %z", (-1, -0.0), (0, 0), (0, -np.pi)),
    ("tanh %z", (-200, 1), (0, 0), (-1, 0)),
    ("sin %z", (0, 200), (0, 0), (0, INF)),
    ("sign %z", (0, 0), (0, 0), (0, 0)),
    ("pow %z, %w", (0, 0), (0, 0), (1, 0)),
    ("pow %z, %w", (0, 0), (2, 0), (0, 0)),
]


@pytest.mark.parametrize("target", [NATIVE, "opencl", "cpu"])
def test_zeros_infinities_branch_cuts_and_extreme_sizes(target):
    ops, *columns = zip(*EDGES)
    z, w, expected = (np.array([complex(*pair) for pair in column]) for column in columns)
    results = evaluate(list(dict.fromkeys(ops)), z, w, "f32", target)
    assert_same(np.array([results[op][i] for i, op in enumerate(ops)]), expected, rtol=1e-6, inputs=[np.array(ops), z])


def test_comparisons():
    a, b, c, d = np.float32(list(itertools.product([NAN, -0.0, 0, 1], repeat=4))).T
    body = """%z = complex.create %a, %b : complex<f32>
        %w = "complex.create"(%c, %d) : (f32, f32) -> complex<f32>
        %r0 = complex.eq %z, %w : complex<f32>
        %r1 = complex.neq %z, %w : complex<f32>"""
    check_elementwise(body, [a, b, c, d], [(a == c) & (b == d), (a != c) | (b != d)])


def test_constants_bitcasts_and_values_carried_by_a_loop():
    body = """%c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %turn = complex.constant [1.0 : f32, 0x40000000 : f32] : complex<f32>
        %bits = memref.load %data[%i] : memref<4xi64>
        %start = complex.bitcast %bits : i64 to complex<f32>
        %end = scf.for %k = %c0 to %i step %c1 iter_args(%z = %start) -> complex<f32> {
          %next = complex.mul %z, %turn fastmath<contract> : complex<f32>
          scf.yield %next : complex<f32>
        }
        %result = complex.bitcast %end : complex<f32> to i64
        memref.store %result, %data[%i] : memref<4xi64>"""
    z = np.complex64([1 - 2j, 3 + 0.5j, -4 + 1j, 2 + 7j])
    expected = np.complex64(z * (1 + 2j) ** np.arange(4))
    check(kernel("%data: memref<4xi64>", body), [z.view(np.int64)], expected.view(np.int64), 4, TARGETS)
