"""A kernel that has `f64` only in constant expressions, or to compare, needs no Float64."""

import itertools
import operator
from fractions import Fraction

import numpy as np
import pytest

from harness import DTYPES, check, check_elementwise, kernel
from harness.comparison import assert_same
from harness.compiling import refusal
from spvforge.ir import types as ir
from spvforge.ir.fold_floats import fold_float
from spvforge.ir.nodes import constant
from values.floats import SPECIAL, TYPES, rounded

WITHOUT = ("vulkan1.1", "opencl1.2")
IR_TYPES = {"f16": ir.F16, "bf16": ir.BF16, "f32": ir.F32, "f64": ir.F64}
EXACT = {
    "fadd": np.add, "fsub": np.subtract, "fmul": np.multiply, "fdiv": np.divide, "frem": np.fmod, "sqrt": np.sqrt,
    "fneg": np.negative, "fabs": np.abs, "floor": np.floor, "ceil": np.ceil, "ftrunc": np.trunc, "roundeven": np.rint,
}  # fmt: skip


def spelled(number):
    return f"0x{np.float64(number).view(np.uint64):016X} : f64"


def folded(op, type, *columns):
    """The op on each row of the arrays."""
    names = {dtype: name for name, dtype in DTYPES.items()}
    source = IR_TYPES.get(names[columns[0].dtype]) or ir.integer(8 * columns[0].itemsize)
    rows = zip(*(column.view(f"u{column.itemsize}").tolist() for column in columns))
    bits = [fold_float(op, IR_TYPES[type], [constant(source, each) for each in row]).literal for row in rows]
    return np.array(bits, f"u{DTYPES[type].itemsize}").view(DTYPES[type])


def samples(type, seed):
    """Any bits, numbers of like size, and each pair of special values."""
    random, dtype = np.random.default_rng(seed), DTYPES[type]
    special = np.array(list(itertools.product(SPECIAL, repeat=3)))[:, seed % 3]
    parts = [np.frombuffer(random.bytes(300 * dtype.itemsize), dtype), random.normal(0, 9, 300), special]
    return np.concatenate([part.astype(dtype) for part in parts])


@pytest.mark.parametrize("type", TYPES)
@np.errstate(all="ignore")
def test_folding_is_exact(type):
    x, y, z = (samples(type, seed) for seed in range(3))
    for op, function in EXACT.items():
        operands = (x, y)[: function.nin]
        assert_same(folded(op, type, *operands), function(*operands), op)
    wide = [each.astype(np.float64) for each in (x, y, z)]
    expected = (wide[0] * wide[1] + wide[2]).astype(x.dtype)
    usual = np.isfinite(wide[0] * wide[1] + wide[2]) & (wide[0] * wide[1] != 0)
    rows = zip(*(map(Fraction, each[usual]) for each in wide))
    expected[usual] = rounded([a * b + c for a, b, c in rows], type)
    assert_same(folded("fma", type, x, y, z), expected, "fma")
    ties = [(1 << 60) + (1 << shift) + nudge for shift in (7, 36, 49, 52) for nudge in (-1, 0, 1)]
    integers = np.int64([0, 1, -1, 2049, 65519, 65520, -(2**63), 2**63 - 1, *ties])
    assert_same(folded("sitofp", type, integers), rounded(integers.tolist(), type), "sitofp")
    assert_same(folded("uitofp", type, integers), rounded(integers.view(np.uint64).tolist(), type), "uitofp")


EXPRESSIONS = {
    "arith.addf %a, %b": 1e-5 + 7.0,
    "arith.divf %a, %b": 1e-5 / 7.0,
    "arith.maximumf %a, %b": 7.0,
    "arith.negf %a": -1e-5,
    "math.rsqrt %b": 7.0**-0.5,
    "math.round %b": 7.0,
    "math.copysign %b, %a": 7.0,
    "math.powf %b, %a": 7.0**1e-5,
    "math.atan2 %a, %b": np.arctan2(1e-5, 7.0),
    "math.erf %a": 2e-5 / np.pi**0.5 * (1 - 1e-10 / 3),
    **{f"math.{f} %b": getattr(np, f)(7.0) for f in "sqrt cbrt exp exp2 expm1 log log2 log10 log1p".split()},
    **{f"math.{f} %b": getattr(np, f)(7.0) for f in "sin cos tan sinh cosh tanh".split()},
    "arith.sitofp %n : i64 to": float(2**60 + 2**36 + 1),
    "func.call @half(%b) : (f64) ->": 3.5,
    "memref.load %table[%one] : memref<2xf64> //": 0.3,
}


def test_constant_expressions():
    body = [
        """%a = arith.constant 1.0e-05 : f64
        %b = arith.constant 7.0 : f64
        %one = arith.constant 1 : index
        %n = arith.constant 1152921573326323713 : i64
        %table = memref.get_global @table : memref<2xf64>"""
    ]
    for k, expression in enumerate(EXPRESSIONS):
        body.append(f"""%wide{k} = {expression} {"" if ":" in expression else ":"} f64
            %narrow{k} = arith.truncf %wide{k} : f64 to f32
            %place{k} = arith.constant {k} : index
            memref.store %narrow{k}, %out[%place{k}] : memref<?xf32>""")
    declarations = """memref.global constant @table : memref<2xf64> = dense<[0.1, 0.3]>
        func.func @half(%x: f64) -> f64 {
          %half = arith.constant 0.5 : f64
          %y = arith.mulf %x, %half : f64
          return %y : f64
        }"""
    source = kernel("%out: memref<?xf32>", "\n".join(body), declarations=declarations)
    expected = np.float32(list(EXPRESSIONS.values()))
    check(source, [np.zeros_like(expected)], expected, 1, (*WITHOUT, "cpu"))


def test_narrowing_rounds_once_and_follows_a_choice():
    tie = 1 + 2.0**-11 + 2.0**-40  # as an f32 it would lie midway between two values of f16
    body = f"""%tie = arith.constant {spelled(tie)}
        %low = arith.constant -1.0e300 : f64
        %r0 = arith.truncf %tie : f64 to f16
        %chosen = arith.select %a, %tie, %low : f64
        %r1 = arith.truncf %chosen : f64 to f32
        %wide = arith.extf %b : f32 to f64
        %r2 = arith.truncf %wide : f64 to f32
        %r3 = arith.truncf %tie toward_zero : f64 to f16
        %r4 = arith.fptosi %tie : f64 to i32"""
    b = np.float32([0.1, -0.0])
    expected = [np.float16([tie] * 2), np.float32([tie, -np.inf]), b, np.float16([1, 1]), np.int32([1, 1])]
    check_elementwise(body, [np.array([True, False]), b], expected, "vulkan1.1")


@pytest.mark.parametrize("bound", [0.1, 0.7, 0.5, -1e300, np.inf, np.nan])
@np.errstate(all="ignore")
def test_comparing_a_widened_value(bound):
    near = np.float32(bound)
    x = np.float32([near, np.nextafter(near, -np.inf), np.nextafter(near, np.inf), *SPECIAL])
    body, expected = [f"%bound = arith.constant {spelled(bound)}", "%wide = arith.extf %a : f32 to f64"], []
    unordered = np.isnan(x) | np.isnan(bound)
    values = {"%wide": x.astype(np.float64), "%bound": np.float64(bound)}
    for relation, order, (left, right) in itertools.product(
        "eq ne lt le gt ge".split(), "ou", itertools.permutations(values)
    ):
        body.append(f"%is{len(expected)} = arith.cmpf {order}{relation}, {left}, {right} : f64")
        expected.append(np.where(unordered, order == "u", getattr(operator, relation)(values[left], values[right])))
    count = len(expected)
    body.append(f"""%all = vector.from_elements {", ".join(f"%is{k}" for k in range(count))} : vector<{count}xi1>
        %words = arith.extui %all : vector<{count}xi1> to vector<{count}xi32>
        memref.store %words, %out[%i] : memref<?xvector<{count}xi32>>""")
    parameters = f"%x: memref<?xf32>, %out: memref<?xvector<{count}xi32>>"
    source = kernel(parameters, "\n".join(["%a = memref.load %x[%i] : memref<?xf32>", *body]))
    expected = np.stack(expected, 1).astype(np.int32)
    check(source, [x, np.zeros_like(expected)], expected, len(x), "vulkan1.1")


def test_arithmetic_at_run_time_still_needs_float64():
    body = """%wide = arith.extf %x : f32 to f64
        %tenth = arith.constant 0.1 : f64
        %product = arith.mulf %wide, %tenth : f64
        %narrow = arith.truncf %product : f64 to f32
        memref.store %narrow, %out[] : memref<f32>"""
    assert "Float64" in refusal(kernel("%x: f32, %out: memref<f32>", body), "vulkan1.1")
