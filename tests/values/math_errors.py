"""Measures the error of the float ops against the C library's `long double` functions. The benchmark uses it too."""

import ctypes
import itertools

import numpy as np
from ml_dtypes import finfo

from harness import DTYPES, kernel, run

LONG = np.longdouble
PI = 4 * np.arctan(LONG(1))
BLOCK = 64


class _LongDouble(ctypes.c_longdouble):
    """ctypes would round a result of the base class to a Python float."""


def _from_libm(name):
    function = ctypes.CDLL("libm.so.6")[name]
    function.argtypes, function.restype = [ctypes.c_longdouble], _LongDouble
    return lambda values: np.frombuffer(b"".join(bytes(function(float(value))) for value in values), LONG)


UNARY = {
    "absf": np.abs, "floor": np.floor, "ceil": np.ceil, "trunc": np.trunc, "round": _from_libm("roundl"),
    "roundeven": np.rint, "sqrt": np.sqrt, "rsqrt": lambda x: 1 / np.sqrt(x), "cbrt": np.cbrt,
    "exp": np.exp, "exp2": np.exp2, "expm1": np.expm1,
    "log": np.log, "log2": np.log2, "log10": np.log10, "log1p": np.log1p,
    "sin": np.sin, "cos": np.cos, "tan": np.tan, "asin": np.arcsin, "acos": np.arccos, "atan": np.arctan,
    "sinh": np.sinh, "cosh": np.cosh, "tanh": np.tanh, "asinh": np.arcsinh, "acosh": np.arccosh, "atanh": np.arctanh,
    "erf": _from_libm("erfl"), "erfc": _from_libm("erfcl"),
}  # fmt: skip
BINARY = {"atan2": np.arctan2, "powf": np.power, "remf": np.fmod}
OPS = UNARY | BINARY


def _edges(limits):
    sizes = [0, limits.smallest_subnormal, limits.smallest_normal, 0.5, 1 - limits.epsneg, 1, 1 + limits.eps, 2, 3]
    sizes = [*map(float, sizes), 2.0 ** (limits.nmant + 1) - 1, float(limits.max), np.inf]
    return [np.nan, *sizes, *(-size for size in sizes)]


def _spread(random, limits, count):
    """Groups of numbers: any at all, moderate ones, and those where some function is delicate."""

    def signed(sizes):
        return sizes * random.choice([-1, 1], count)

    def offsets():
        return signed(2 ** random.uniform(-limits.nmant - 2, 0, count))

    overflow = np.log(2) * limits.maxexp
    return [
        signed(2 ** random.uniform(limits.minexp - limits.nmant, limits.maxexp, count)),
        signed(2 ** random.uniform(-30, 30, count)),
        random.uniform(-1, 1, count),
        random.uniform(-6, 6, count),
        random.uniform(-30, 30, count),
        random.uniform(-1.5, 1.5, count) * overflow,
        signed(1 + offsets()),
        signed(overflow + random.integers(0, 2, count) * np.log(2) + offsets()),
        signed(np.floor(2 ** random.uniform(0, 24, count)) * PI / 2),
        signed(np.floor(2 ** random.uniform(-1, limits.nmant + 1, count)) + 0.5)
        * (1 + random.integers(-1, 2, count) * float(limits.epsneg)),
    ]


def samples(op, type, count):
    """Two arrays of `count` arguments."""
    dtype, limits, random = DTYPES[type], finfo(DTYPES[type]), np.random.default_rng(0)
    edges = np.array(list(itertools.product(_edges(limits), repeat=2))).T
    # The f32 and the f64 that are nearest to a multiple of pi / 2.
    hard = [16367173 * 2.0**72, 6381956970095103 * 2.0**797]
    edges = edges if op in BINARY else np.array([_edges(limits) + hard] * 2)
    rest = count - edges.shape[1]
    x, y = (random.permutation(np.concatenate(_spread(random, limits, rest // 10 + 1)))[:rest] for _ in range(2))
    if op == "powf":  # so that most results are in range, and many exponents whole
        x = x.astype(dtype).astype(np.float64)
        reaching = random.uniform(-1.05, 1.05, rest) * limits.maxexp / np.log2(abs(x))
        y = np.choose(random.integers(0, 4, rest), [y, reaching, np.rint(reaching), np.rint(y)])
    return np.concatenate([edges, np.float64([x, y])], axis=1).astype(dtype)


def ulps(actual, exact):
    """Infinite where a NaN, an infinity or a zero is not as it should be."""
    limits, got = finfo(actual.dtype), actual.astype(np.float64).astype(LONG)
    beyond = LONG(2) ** limits.maxexp
    bounded, exponent = np.clip(exact, -beyond, beyond), np.frexp(exact)[1] - 1
    unit = np.ldexp(LONG(1), np.clip(exponent, limits.minexp, limits.maxexp - 1) - limits.nmant)
    error = abs(np.clip(got, -beyond, beyond) - bounded) / unit
    special = ~np.isfinite(exact) | (exact == 0) | np.isnan(got)
    same = (np.isnan(got) & np.isnan(exact)) | ((got == exact) & (np.signbit(got) == np.signbit(exact)))
    return np.where(special, np.where(same, 0, np.inf), error).astype(np.float64)


def _is_subnormal(values, type):
    return (values != 0) & (abs(values) < float(finfo(DTYPES[type]).smallest_normal))


def measure(type, targets, count, ops=OPS, flags="", **options):
    """By target and op: the arguments, and the error at each. Vulkan's subnormals, which it may flush, count as 0."""
    buffer = f"memref<{len(ops)}x{count}x{type}>"
    body = ""
    for k, op in enumerate(ops):
        operands = f"%x{k}, %y{k}" if op in BINARY else f"%x{k}"
        body += f"""%row{k} = arith.constant {k} : index
            %x{k} = memref.load %x[%row{k}, %i] : {buffer}
            %y{k} = memref.load %y[%row{k}, %i] : {buffer}
            %r{k} = {"arith" if op == "remf" else "math"}.{op} {operands} {flags} : {type}
            memref.store %r{k}, %r[%row{k}, %i] : {buffer}\n"""
    source = kernel(f"%x: {buffer}, %y: {buffer}, %r: {buffer}", body, BLOCK)
    with np.errstate(all="ignore"):
        x, y = np.ascontiguousarray(np.stack([samples(op, type, count) for op in ops], axis=1))
        results = {
            target: run(source, [x, y, np.zeros_like(x)], count // BLOCK, target, **options)[2] for target in targets
        }
        measured = {target: {} for target in targets}
        for k, op in enumerate(ops):
            arguments = [row[k].astype(np.float64).astype(LONG) for row in (x, y)[: 1 + (op in BINARY)]]
            exact = OPS[op](*arguments)
            flushed = np.any([_is_subnormal(values, type) for values in (*arguments, exact)], axis=0)
            for target in targets:
                errors = ulps(results[target][k], exact)
                excused = flushed & target.startswith("vulkan") & (type != "f16")
                measured[target][op] = np.float64(arguments), np.where(excused, 0, errors)
    return measured
