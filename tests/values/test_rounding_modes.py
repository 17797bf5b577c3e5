"""Arithmetic and conversions that state their rounding, against exact fractions."""

import itertools
import math
import operator
from fractions import Fraction

import numpy as np
import pytest
from ml_dtypes import finfo

from harness import DTYPES, check_elementwise, kernel
from harness.compiling import refusal
from values.floats import MODES, SPECIAL, TYPES, rounded_in_mode

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

FORMULAS = {"addf": operator.add, "subf": operator.sub, "mulf": operator.mul, "divf": operator.truediv}
FORMULAS["fma"] = lambda a, b, c: a * b + c


def any_floats(random, type, count):
    size = np.dtype(DTYPES[type]).itemsize
    return np.frombuffer(random.bytes(count * size), DTYPES[type])


def operands(type, count=60):
    """The edges of the type; any bits; short significands, which make ties; and sums that cancel."""
    random, limits, dtype = np.random.default_rng(0), finfo(DTYPES[type]), DTYPES[type]
    edges = [np.nan, -np.inf, np.inf, -0.0, 0.0, 1, -3, limits.max, -limits.smallest_normal, limits.smallest_subnormal]
    a, b = np.array(list(itertools.product(edges, repeat=2)), np.float64).T
    groups = [[a, b, random.choice(np.float64(edges), len(a))], [any_floats(random, type, count) for _ in range(3)]]
    shape = (3, count)
    groups.append(random.integers(-9, 9, shape) * 2.0 ** random.choice([0, 1, limits.nmant, limits.nmant + 1], shape))
    groups.append(random.normal(size=shape) * 2.0 ** random.integers(-limits.nmant, 4, shape))
    groups.append(random.normal(size=shape) * np.float64([[limits.smallest_normal], [1], [limits.smallest_normal]]))
    a, b = random.normal(size=(2, count)).astype(dtype)
    groups += [[a, b, -(a * b)], [a, np.nextafter(a, b), b]]
    return list(np.concatenate([np.float64(group) for group in groups], axis=1).astype(dtype))


def expected_value(name, values, type, mode):
    """Where a NaN, an infinity or a zero decides the result, a finite operand might as well be 1 or -1."""
    signs = [np.float64(math.copysign(1, x) if x and math.isfinite(x) else x) for x in values]
    formula, count = FORMULAS[name], 3 if name == "fma" else 2
    special, used = formula(*signs[:count]), values[:count]
    if not math.isfinite(special) or not all(map(math.isfinite, used)):
        return special
    if exact := formula(*map(Fraction, used)):
        return rounded_in_mode(exact, type, mode)
    a, b, c = signs
    addends = {"addf": (a, b), "subf": (a, -b), "fma": (a * b, c)}.get(name)
    if addends and np.signbit(addends[0]) != np.signbit(addends[1]):
        return -0.0 if mode == "downward" else 0.0
    return special


def expected_values(name, inputs, type, mode):
    rows = np.float64(inputs).T.tolist()
    return np.array([expected_value(name, row, type, mode) for row in rows]).astype(DTYPES[type])


def converted(values, type, mode):
    results = [rounded_in_mode(Fraction(x), type, mode) if x and math.isfinite(x) else x for x in values]
    return np.float64(results).astype(DTYPES[type])


def check_arithmetic(type, targets, count=60):
    inputs = operands(type, count)
    # To nearest even, the first three are the device's own instructions, which may flush subnormals.
    cases = [(name, mode) for name in FORMULAS for mode in MODES if mode != MODES[0] or name in ("divf", "fma")]
    ops = {name: "math.fma %a, %b, %c" if name == "fma" else f"arith.{name} %a, %b" for name in FORMULAS}
    body = "\n".join(f"%r{k} = {ops[name]} {mode} : {type}" for k, (name, mode) in enumerate(cases))
    check_elementwise(body, inputs, [expected_values(name, inputs, type, mode) for name, mode in cases], targets)


@pytest.mark.parametrize("type", TYPES)
def test_arithmetic_in_each_mode(type):
    check_arithmetic(type, ["vulkan", "cpu"])


@pytest.mark.parametrize(
    ("type", "target"), [("f16", "vulkan1.1"), ("f64", "vulkan1.1+Float64"), ("f32", "opencl"), ("f32", "object")]
)
def test_arithmetic_on_the_other_targets(type, target):
    inputs = operands(type)
    expected = [expected_values(name, inputs, type, "upward") for name in ("divf", "fma")]
    body = f"%r0 = arith.divf %a, %b upward : {type}\n%r1 = math.fma %a, %b, %c upward : {type}"
    check_elementwise(body, inputs, expected, target)


def test_the_generic_form_and_vectors():
    body = """%v = vector.broadcast %a : f32 to vector<2xf32>
        %w = vector.broadcast %b : f32 to vector<2xf32>
        %s = "arith.addf"(%v, %w) <{roundingmode = 2 : i32}> : (vector<2xf32>, vector<2xf32>) -> vector<2xf32>
        %r0 = vector.extract %s[1] : f32 from vector<2xf32>
        %r1 = arith.addf %a, %b to_nearest_even fastmath<fast> : f32"""
    one = np.float32([1])
    check_elementwise(body, [one, np.float32([1e-10])], [np.nextafter(one, 2), one], ["vulkan", "cpu"])


@pytest.mark.parametrize(
    ("source", "results"), [("f64", TYPES[:3]), ("f32", TYPES[:2]), ("f16", ["bf16"]), ("bf16", ["f16"])]
)
def test_conversions_in_each_mode(source, results):
    random = np.random.default_rng(0)
    values = [np.float64(SPECIAL), np.float64(any_floats(random, source, 50))]
    for type in results:
        low = np.append(any_floats(random, type, 50), np.array([0, finfo(DTYPES[type]).max], DTYPES[type]))
        step = np.float64(low) - np.float64(np.nextafter(low, np.array(-1, low.dtype)))
        values += [np.float64(low) + share * step for share in (0, 0.25, 0.5, 0.5 + 2**-27, 0.5 - 2**-12)]
    a = np.concatenate(values).astype(DTYPES[source])
    op = "convertf" if "16" in source else "truncf"
    cases = [(type, mode) for type in results for mode in MODES if mode != MODES[0] or op == "convertf"]
    body = "\n".join(f"%r{k} = arith.{op} %a {mode} : {source} to {type}" for k, (type, mode) in enumerate(cases))
    check_elementwise(body, [a], [converted(np.float64(a).tolist(), *case) for case in cases])


def test_spirv_rounds_integers_in_each_mode():
    a = np.int64([0, 1, -1, 2**24 + 1, -(2**24) - 3, 65519, 65521, -70000, 2**53 + 1, 2**63 - 1, -(2**63), 2**31 + 7])
    modes = {"RTE": "to_nearest_even", "RTZ": "toward_zero", "RTP": "upward", "RTN": "downward"}
    cases = list(itertools.product("SU", [("%a", "i64"), ("%b", "i32")], ["f16", "f32", "f64"], modes))[::3]
    body, expected = [], []
    for k, (sign, (name, source), type, mode) in enumerate(cases):
        rounding = f"fp_rounding_mode = #spirv.fp_rounding_mode<{mode}>"
        body.append(f"%r{k} = spirv.Convert{sign}ToF {name} {{{rounding}}} : {source} to {type}")
        values = a.astype(f"{'u' if sign == 'U' else ''}int{source[1:]}")
        expected.append(converted(values.tolist(), type, modes[mode]))
    check_elementwise("\n".join(body), [a, np.int32(a)], expected, ["vulkan", "cpu"])


def test_an_op_without_rounding_modes_refuses_one():
    text = refusal(kernel("%x: f32", "%y = math.sqrt %x upward : f32"))
    assert text.startswith("k.mlir:6:6: error: 'math.sqrt' takes no rounding mode")
