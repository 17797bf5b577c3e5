"""Ill-typed ops of the math and complex dialects get a located error."""

import pytest

import spvforge

PARAMETERS = "%x: f32, %n: i32, %v: vector<2xf32>, %z: complex<f32>, %w: complex<f64>, %g: complex<i32>"
CASES = [
    ("math.sin %n : i32", "works on floats"),
    ("math.ctlz %x : f32", "works on integers"),
    ("math.isnan %n : i32", "works on floats"),
    ("math.exp %z : complex<f32>", "works on floats"),
    ("math.fma %x, %x : f32", "takes 3"),
    ("math.clampf %x to [%x] : f32", "a lower and an upper bound"),
    ("math.fpowi %x, %x : f32, f32", "an integer as its exponent"),
    ("math.fpowi %v, %n : vector<2xf32>, i32", "its operands"),
    ("math.fpowi %x : f32, i32", "1 operands but 2 types"),
    ('"math.isinf"(%v) : (vector<2xf32>) -> i1', "its result"),
    ('"math.sincos"(%x) : (f32) -> (f32, f64)', "its results"),
    ("complex.abs %x : f32", "works on complex numbers"),
    ("complex.add %g, %g : complex<i32>", "of floats"),
    ("complex.create %x : complex<f32>", "1 operands but 2 types"),
    ("complex.constant [1.0 : f32] : complex<f32>", "two numbers"),
    ("complex.constant [1.0, 2.0] : complex<f32>", "a constant of type f32"),
    ("complex.constant 1.0 : f32 : complex<f32>", "wrong kind of 'value'"),
    ("complex.bitcast %z : complex<f32> to i32", "cannot convert"),
    ("complex.bitcast %x : f32 to i32", "cannot convert"),
    ("complex.powi %z, %x : complex<f32>, f32", "an integer as its exponent"),
    ('"complex.mul"(%z, %w) : (complex<f32>, complex<f64>) -> complex<f32>', "its operands"),
    ('"complex.re"(%z) : (complex<f32>) -> f64', "its result"),
    ('"complex.create"(%x, %n) : (f32, i32) -> complex<f32>', "its operands"),
]


@pytest.mark.parametrize(("op", "message"), CASES)
def test_the_error_names_the_cause_and_the_line(op, message):
    results = "%r:2" if "sincos" in op else "%r"
    with pytest.raises(spvforge.CompileError, match=f":2:\\d+: error: .*{message}"):
        spvforge.compile(f"func.func @f({PARAMETERS}) {{\n{results} = {op}\nreturn\n}}")
