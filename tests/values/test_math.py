"""The float ops of the math dialect: their error everywhere, and the values that must be exact."""

import itertools
import re
from fractions import Fraction

import numpy as np
import pytest
from ml_dtypes import finfo

from harness import DTYPES, EMULATED, NATIVE, TARGETS, check, check_elementwise, elementwise, kernel
from harness.compiling import disassembly
from values.floats import SPECIAL, TYPES, normal_only, rounded
from values.math_errors import BINARY, OPS, measure

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

EXACT = "absf floor ceil trunc round roundeven remf".split()


def allowed(op, type, target, x):
    """In ULP, at each of the arguments `x`."""
    if op in EXACT:
        return 0
    if type in ("f16", "bf16"):
        return 2 if op in ("sqrt", "rsqrt") and target == NATIVE else 0.51
    if target.startswith("vulkan"):
        return 3 + 2 * np.nan_to_num(abs(x), posinf=0) if op in ("exp", "exp2") and type == "f32" else 4
    if (target, type) == ("opencl", "f64") and op in ("exp", "sinh", "cosh"):
        return np.where(abs(x) > 709, np.inf, 4)  # PoCL overflows a little early
    return 16  # the loosest of OpenCL's bounds


def assert_accurate(type, measured):
    failures = []
    for target, op in itertools.product(measured, OPS):
        arguments, errors = measured[target][op]
        for i in np.flatnonzero(errors > allowed(op, type, target, arguments[0]))[:3]:
            failures.append(f"{op}{arguments[:, i].tolist()} on {target} is off by {errors[i]:.3g} ULP")
    assert not failures, "\n".join(failures)


@pytest.mark.parametrize(
    ("type", "targets"),
    [
        ("f16", [NATIVE, "opencl1.2+Float16", "cpu"]),
        ("bf16", [EMULATED, "cpu"]),
        ("f32", [NATIVE, "opencl", "cpu", "object"]),
        ("f64", [EMULATED, "opencl", "cpu"]),
    ],
)
def test_every_function_is_accurate_at_edges_and_between(type, targets):
    assert_accurate(type, measure(type, targets, 2048))


@pytest.mark.parametrize("type", ["f32", "f64"])
def test_results_that_the_type_can_hold_are_exact_on_vulkan(type):
    n = np.arange(64)
    base, exponent, side = n % 16 - 5.0, n // 16 + 3.0, n - 32.0
    body = f"""%r0 = math.powf %a, %b : {type}
        %r1 = math.cbrt %c : {type}
        %r2 = math.log2 %d : {type}
        %r3 = math.log10 %e : {type}"""
    inputs = [x.astype(DTYPES[type]) for x in (base, exponent, side**3, 2**side, 10.0 ** (n % 11))]
    check_elementwise(body, inputs, [x.astype(DTYPES[type]) for x in (base**exponent, side, side, n % 11)], NATIVE)


@pytest.mark.parametrize("type", TYPES)
def test_fma_rounds_once(type):
    dtype, random = DTYPES[type], np.random.default_rng(0)
    bits = finfo(dtype).nmant + 1
    a, b = (random.uniform(1, 4, (2, 192)) * random.choice([-1, 1], (2, 192))).astype(dtype)
    # The product is a tie, which an addend far below it decides.
    a[:64], b[:64] = 1.5 * 64, 64 + (2 * (np.arange(64) % 16) + 1) * 2.0 ** (7 - bits)
    tiny = random.choice([-1, 1], 64) * 2.0 ** (-20 if type == "f16" else -100)
    c = np.concatenate([tiny.astype(dtype), -(a * b)[64:128], random.uniform(-9, 9, 64).astype(dtype)])
    exact = [Fraction(float(x)) * Fraction(float(y)) + Fraction(float(z)) for x, y, z in zip(a, b, c)]
    special = np.array(list(itertools.product(SPECIAL, repeat=3))).T
    expected = np.concatenate([rounded(exact, type), (special[0] * special[1] + special[2]).astype(dtype)])
    inputs = np.concatenate([[a, b, c], special.astype(dtype)], axis=1)
    buffer = f"memref<{len(expected)}x{type}>"
    body = "".join(f"%{name} = memref.load %{name}s[%i] : {buffer}\n" for name in "abc")
    body += f"%r = math.fma %a, %b, %c : {type}\nmemref.store %r, %rs[%i] : {buffer}"
    source = kernel(", ".join(f"%{name}s: {buffer}" for name in "abcr"), body, block=64)
    targets = [*TARGETS, *["opencl1.2+Float16"] * (type == "f16")]
    check(source, [*inputs, np.zeros_like(expected)], expected, len(expected) // 64, targets)


@pytest.mark.parametrize("type", TYPES)
def test_classes_signs_and_clamping(type):
    limits = finfo(DTYPES[type])
    values = [*SPECIAL, float(limits.max), -float(limits.smallest_normal)]
    a, b, c = np.array(list(itertools.product(values, [np.nan, -2, 0.5], [-1, 2, np.inf]))).T.astype(DTYPES[type])
    d = np.resize(np.array([*values, float(limits.smallest_subnormal)]), len(a)).astype(a.dtype)
    body = "".join(f"%r{k} = math.is{name} %d : {type}\n" for k, name in enumerate(["nan", "inf", "finite", "normal"]))
    body += f"%r4 = math.copysign %c, %a : {type}\n%r5 = math.clampf %a to [%b, %c] : {type}"
    classes = [np.isnan(d), np.isinf(d), np.isfinite(d), np.isfinite(d) & (abs(d) >= limits.smallest_normal)]
    check_elementwise(body, [a, b, c, d], [*classes, np.copysign(c, a), np.maximum(np.minimum(a, c), b)])


@pytest.mark.parametrize("type", ["f16", "f32", "f64"])
def test_powers_with_whole_and_constant_exponents(type):
    exponents = [0, 1, 2, 3, -1, -2, 7, -16, 17, 2**31 - 1, -(2**31)]
    table = np.array(list(itertools.product([*SPECIAL, -1, 1.0625, -0.875], exponents)))
    a, b = table[:, 0].astype(DTYPES[type]), table[:, 1].astype(np.int32)
    lines, expected = [f"math.fpowi %a, %b : {type}, i32"], [np.float64(a) ** np.float64(b)]
    constants = ""
    for k, n in enumerate(exponents):
        constants += f"%n{k} = arith.constant {n} : i64\n"
        lines.append(f"math.fpowi %a, %n{k} : {type}, i64")
        expected.append(np.float64(a) ** np.full(len(a), float(n)))
    for k, y in enumerate([-1.0, 0.0, 0.5, 1.0, 2.0, 3.0, 4.0, 5.0]):
        constants += f"%y{k} = arith.constant {y} : {type}\n"
        lines.append(f"math.powf %a, %y{k} : {type}")
        expected.append(np.float64(a) ** np.full(len(a), y))
    body = constants + "\n".join(f"%r{k} = {line}" for k, line in enumerate(lines))
    expected = [normal_only(values.astype(a.dtype)) for values in expected]
    check_elementwise(body, [a, b], expected, [EMULATED, "cpu"], ulps=8)


def test_vectors_in_custom_and_generic_form():
    buffer, vector = "memref<2xvector<2x3xf32>>", "vector<2x3xf32>"
    body = f"""%x = memref.load %in[%i] : {buffer}
        %n = arith.constant dense<[[0, 1, 2], [3, -1, 20]]> : vector<2x3xi8>
        %s, %c = math.sincos %x fastmath<nnan> : {vector}
        %t:2 = "math.sincos"(%x) <{{fastmath = #arith.fastmath<none>}}> : ({vector}) -> ({vector}, {vector})
        %p = math.fpowi %x, %n : {vector}, vector<2x3xi8>
        %k = "math.clampf"(%p, %c, %x) : ({vector}, {vector}, {vector}) -> {vector}
        %f = math.fma %s, %t#1, %k : {vector}
        %nan = math.isnan %x : {vector}
        %r = arith.select %nan, %n0, %f : vector<2x3xi1>, {vector}
        memref.store %r, %out[%i] : {buffer}"""
    x = np.float32([0.5, 1, np.nan, 1.5, 2, 0.25, 3, 4, 0.75, 1e4, 7, 0.99]).reshape(2, 6)
    clamped = np.maximum(np.minimum(x ** np.float32([0, 1, 2, 3, -1, 20]), x), np.cos(x))
    expected = np.nan_to_num(np.sin(x) * np.cos(x) + clamped)
    source = kernel(f"%in: {buffer}, %out: {buffer}", f"%n0 = arith.constant dense<0.0> : {vector}\n{body}")
    check(source, [x, np.ones_like(x)], expected, 2, TARGETS, atol=1e-6, rtol=1e-6)


def test_approximate_functions_keep_their_domain():
    a, b = np.float32([-200, -2, 0.5, 3, 100]), np.float32([2, 3, 0.5, -2, 0])
    body = """%r0 = math.tanh %a fastmath<afn> : f32
        %r1 = math.powf %a, %b fastmath<fast> : f32
        %size = math.absf %a : f32
        %r2 = math.log10 %size fastmath<afn> : f32"""
    check_elementwise(body, [a, b], [np.tanh(a), a**b, np.log10(abs(a))], rtol=1e-5)


def disassemble(ops, type="f32", flags=""):
    operands = {"fma": "%a, %b, %a", **dict.fromkeys(BINARY, "%a, %b")}
    body = "\n".join(
        f"%r{k} = {'arith' if op == 'remf' else 'math'}.{op} {operands.get(op, '%a')} {flags} : {type}"
        for k, op in enumerate(ops)
    )
    return disassembly(elementwise(body, [type] * 2, [type] * len(ops), 1))


def extended(text):
    return re.findall(r"OpExtInst \S+ \S+ (\w+)", text)


@pytest.mark.parametrize("type", TYPES)
def test_vulkan_code_uses_only_instructions_with_a_tight_bound(type):
    text = disassemble(list(OPS), type)
    assert set(extended(text)) <= set("FAbs Floor Ceil Trunc RoundEven SMin UMax Fma Sqrt InverseSqrt Exp Exp2".split())
    assert "Capability Int64" not in text


def test_good_and_approximate_functions_are_one_instruction():
    text = disassemble(["exp", "exp2", "sqrt", "rsqrt", "fma", "trunc", "roundeven"])
    assert extended(text) == ["Exp", "Exp2", "Sqrt", "InverseSqrt", "Fma", "Trunc", "RoundEven"]
    rough = "log log2 sin cos tan asin acos atan atan2 sinh cosh asinh acosh atanh".split()
    for type in ("f32", "bf16"):
        assert extended(disassemble(rough, type, "fastmath<afn>")) == [op.title() for op in rough]
