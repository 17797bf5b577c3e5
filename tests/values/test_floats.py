"""Floating-point values where SPIR-V's meaning differs from MLIR's, and the formats that a target may lack."""

import itertools
import operator

import numpy as np
import pytest
from ml_dtypes import finfo

from harness import DTYPES, check_elementwise
from values.floats import SPECIAL, TYPES, normal_only, rounded

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def pairs(values, type):
    return [np.array(column).astype(DTYPES[type]) for column in zip(*itertools.product(values, repeat=2))]


@pytest.mark.parametrize("type", TYPES)
def test_comparisons_and_extremes_of_nan_and_signed_zero(type):
    a, b = pairs(SPECIAL, type)
    unordered, zeros = np.isnan(a) | np.isnan(b), (a == 0) & (b == 0)
    results = {"cmpf false,": np.zeros_like(zeros), "cmpf true,": np.ones_like(zeros)}
    results |= {"cmpf ord,": ~unordered, "cmpf uno,": unordered}
    for relation in ["eq", "ne", "lt", "le", "gt", "ge"]:
        holds = getattr(operator, relation)(a, b)
        results |= {f"cmpf o{relation},": holds & ~unordered, f"cmpf u{relation},": holds | unordered}
    results["minimumf"] = np.where(zeros, np.where(np.signbit(a), a, b), np.minimum(a, b))
    results["maximumf"] = np.where(zeros, np.where(np.signbit(a), b, a), np.maximum(a, b))
    either_zero = zeros & (np.signbit(a) != np.signbit(b))
    results["minnumf"] = np.ma.array(np.where(np.isnan(a) | (b < a), b, a), mask=either_zero)
    results["maxnumf"] = np.ma.array(np.where(np.isnan(a) | (b > a), b, a), mask=either_zero)
    body = "\n".join(f"%r{k} = arith.{name} %a, %b : {type}" for k, name in enumerate(results))
    check_elementwise(body, [a, b], list(results.values()))


@pytest.mark.parametrize("type", TYPES)
def test_arithmetic_rounds_after_each_op_and_is_not_fused(type):
    random = np.random.default_rng(0)
    a, b, c = (random.uniform(0.5, 30, (3, 400)) * random.choice([-1, 1], (3, 400))).astype(DTYPES[type])
    special = pairs(SPECIAL, type)
    a, b, c = np.concatenate([[a, b, c], [*special, special[0][::-1]]], axis=1)
    body = f"""%product = arith.mulf %a, %b : {type}
        %r0 = arith.addf %product, %c : {type}
        %sum = arith.addf %a, %b : {type}
        %r1 = arith.subf %sum, %a : {type}
        %r2 = arith.divf %a, %b : {type}
        %r3 = arith.negf %a : {type}"""
    check_elementwise(body, [a, b, c], [a * b + c, (a + b) - a, a / b, -a])


def test_identities_that_do_not_hold_for_floats_are_not_folded():
    a = np.float32(SPECIAL)
    body = """%zero = arith.constant 0.0 : f32
        %r0 = arith.addf %a, %zero : f32
        %r1 = arith.mulf %a, %zero : f32
        %r2 = arith.subf %a, %a : f32
        %r3 = arith.subf %zero, %a : f32
        %r4 = arith.cmpf oeq, %a, %a : f32"""
    zero = np.float32(0)
    targets = ["vulkan", "vulkan1.2+SignedZeroInfNanPreserve", "opencl", "cpu", "object"]
    check_elementwise(body, [a], [a + zero, a * zero, a - a, zero - a, ~np.isnan(a)], targets)


def test_narrowing_is_not_undone_by_widening():
    a = np.random.default_rng(0).uniform(-9, 9, 50)
    b = np.float32(a)
    body = """%single = arith.truncf %a : f64 to f32
        %r0 = arith.extf %single : f32 to f64
        %half = arith.truncf %b : f32 to f16
        %r1 = arith.extf %half : f16 to f32
        %brain = arith.truncf %b : f32 to bf16
        %r2 = arith.extf %brain : bf16 to f32"""
    check_elementwise(body, [a, b], [np.float64(b), *(np.float32(b.astype(DTYPES[type])) for type in ("f16", "bf16"))])


def test_remainder_has_the_sign_of_the_dividend():
    a, b = pairs([-7.5, -2.0, 0.75, 3.0, 100.25], "f32")
    check_elementwise("%r = arith.remf %a, %b : f32", [a, b], np.fmod(a, b))


def test_power_of_negative_and_zero_bases():
    bases, exponents = [-3.0, -1.0, -0.5, 0.0, 1.0, 2.5], [-3.0, -2.0, 0.0, 0.5, 1.0, 2.0, 3.0, 7.0]
    table = [*itertools.product(bases, exponents), (-1, 2**24 - 1), (-1, 2**31), (-1, 1e20), (np.nan, 0), (1, np.nan)]
    a, b = np.float32(table).T
    check_elementwise("%r = math.powf %a, %b : f32", [a, b], np.power(a, b), rtol=1e-5)


@pytest.mark.parametrize("type", ["f16", "bf16"])
def test_narrowing_rounds_once_to_nearest_even(type):
    every = np.arange(1, 0x7F7F, 37, dtype=np.uint16)
    low, high = ((every + step).view(DTYPES[type]).astype(np.float64) for step in (0, 1))
    ties = ((low + high) / 2)[np.isfinite(high) & (low > 1e-37)]
    top = float(finfo(DTYPES[type]).max)
    ties = np.concatenate([ties, -ties, [top, top * (1 + 2 ** -(finfo(DTYPES[type]).nmant + 2))]])
    # Just beside a tie in f64, a value lands on it in f32, so going by way of f32 would round it twice.
    wide = np.concatenate([ties, np.nextafter(ties, np.inf), np.nextafter(ties, -np.inf)])
    single = np.float32(ties)
    single = np.concatenate([single, np.nextafter(single, np.inf), np.nextafter(single, -np.inf)])
    nans = np.uint32([0x7F800001, 0xFFFFFFFF]).view(np.float32)
    special = np.concatenate([np.float32([*SPECIAL, 3.4e38]), nans])
    expected = [
        np.concatenate([rounded(values.tolist(), type), special.astype(DTYPES[type])]) for values in (single, wide)
    ]
    body = f"%r0 = arith.truncf %a : f32 to {type}\n%r1 = arith.truncf %b : f64 to {type}"
    check_elementwise(body, [np.concatenate([single, special]), np.concatenate([wide, special])], expected)


@pytest.mark.parametrize("type", ["f16", "bf16"])
def test_widening_is_exact(type):
    a = np.uint16([*range(0, 2**16, 29), 0x8000, 0x7C00, 0xFC00, 0x7F80, 1]).view(DTYPES[type])
    body = f"""%r0 = arith.extf %a : {type} to f32
        %r1 = arith.extf %a : {type} to f64
        %r2 = arith.bitcast %a : {type} to i16"""
    single = normal_only(a.astype(np.float32))
    check_elementwise(body, [a], [single, single.astype(np.float64), np.ma.array(a.view(np.int16), mask=np.isnan(a))])


@pytest.mark.parametrize("bits", [8, 32, 64])
def test_integers_convert_to_floats_with_one_rounding(bits):
    # At a tie of each format, and one beside it.
    ties = [
        (1 << top) + (odd << top - digits)
        for top in (14, 30, 31, 40, 62, 63)
        for digits in (8, 11, 24, 53)
        for odd in (1, 3)
        if top >= digits
    ]
    values = [
        sign * (value + step) % 2**bits
        for value in [1, 128, 2 ** (bits - 1), *ties]
        for step in (-1, 0, 1)
        for sign in (1, -1)
    ]
    a = np.array(values, f"uint{bits}")
    conversions = list(itertools.product(["sitofp", "uitofp"], TYPES))
    body = "\n".join(f"%r{k} = arith.{name} %a : i{bits} to {type}" for k, (name, type) in enumerate(conversions))
    expected = [rounded((a if name == "uitofp" else a.view(f"int{bits}")).tolist(), type) for name, type in conversions]
    check_elementwise(body, [a], expected)


@pytest.mark.parametrize("type", TYPES)
def test_floats_convert_to_integers_towards_zero(type):
    powers = np.ldexp(1.0, [0, 7, 8, 15, 16, 24, 31, 32, 33, 53, 63, 64]).astype(DTYPES[type])
    below = (powers.view(f"u{powers.itemsize}") - 1).view(powers.dtype)
    a = np.concatenate([powers, below, np.array([0, 0.5, 1.5, 2.5, 100.75, 4e9, 1.234567e15]).astype(powers.dtype)])
    a = np.concatenate([a, -a])
    a = a[np.isfinite(a)]
    whole = [int(value) for value in a.astype(np.float64)]
    body, expected = [], []
    for k, (name, bits) in enumerate(itertools.product(["fptosi", "fptoui"], [8, 16, 32, 64])):
        limits = np.iinfo(f"{'u' * (name == 'fptoui')}int{bits}")
        poison = [not limits.min <= value <= limits.max for value in whole]
        body.append(f"%r{k} = arith.{name} %a : {type} to i{bits}")
        expected.append(
            np.ma.array([0 if out else value for value, out in zip(whole, poison)], limits.dtype, mask=poison)
        )
    check_elementwise("\n".join(body), [a], expected)


def test_a_true_bit_converts_to_minus_one_when_signed():
    body = "%r0 = arith.sitofp %a : i1 to f32\n%r1 = arith.uitofp %a : i1 to f16"
    check_elementwise(body, [np.array([False, True])], [np.float32([0, -1]), np.float16([0, 1])])


@pytest.mark.parametrize("size", [0.0, np.inf])
@pytest.mark.parametrize(("type", "dtype"), [("f16", np.float16), ("f32", np.float32), ("f64", np.float64)])
def test_arithmetic_with_a_constant_zero_or_infinity_keeps_nan_and_signs(type, dtype, size):
    x = dtype([np.nan, np.inf, -np.inf, -1.5, 2, -0.0, 0.0])
    values = {"%a": x, "%plus": dtype(size), "%minus": dtype(-size)}
    pairs = [("%a", "%a"), ("%a", "%plus"), ("%a", "%minus"), ("%plus", "%a"), ("%minus", "%a")]
    ops = {"addf": np.add, "subf": np.subtract, "mulf": np.multiply, "divf": np.divide}
    cases = [(op, left, right) for op in ops for left, right in pairs]
    bits = {name: values[name].view(f"u{x.itemsize}") for name in ("%plus", "%minus")}
    lines = [f"{name} = arith.constant {word:#x} : {type}" for name, word in bits.items()]
    lines += [f"%r{k} = arith.{op} {left}, {right} : {type}" for k, (op, left, right) in enumerate(cases)]
    with np.errstate(all="ignore"):
        expected = [ops[op](values[left], values[right]) for op, left, right in cases]
    check_elementwise("\n".join(lines), [x], expected)


def test_a_function_of_a_sum_with_a_constant_infinity():
    body = """%low = arith.constant 0xFF800000 : f32
      %gap = arith.subf %low, %a : f32
      %size = math.absf %gap : f32
      %below = arith.negf %size : f32
      %r0 = math.exp %below : f32"""
    check_elementwise(body, [np.float32([1, -2, 0, -np.inf])], [np.float32([0, 0, 0, np.nan])])
