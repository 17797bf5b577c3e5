"""The ops that LLVM 23 and its successor add to the dialects."""

import numpy as np
import pytest
from ml_dtypes import finfo

from harness import DTYPES, check, check_elementwise, kernel
from harness.tables import check_table
from values.floats import SPECIAL, TYPES
from values.test_floats import pairs


@pytest.mark.parametrize("type", TYPES)
def test_flushing_keeps_the_sign(type):
    limits = finfo(DTYPES[type])
    tiny = [float(limits.smallest_subnormal), float(limits.smallest_normal) / 2]
    kept = [*SPECIAL, float(limits.smallest_normal)]
    a, expected = (np.array([*kept, *x, *(-y for y in x)]).astype(DTYPES[type]) for x in (tiny, [0.0, 0.0]))
    check_elementwise(f"%r = arith.flush_denormals %a : {type}", [a], expected, ["vulkan", "vulkan1.1+Float64", "cpu"])


def test_extremes_that_skip_nan_and_order_zeros():
    a, b = pairs(SPECIAL, "f32")
    a_is_less = (a < b) | ((a == b) & np.signbit(a))
    least, most = (np.where(np.isnan(b) | (first & ~np.isnan(a)), a, b) for first in (a_is_less, ~a_is_less))
    body = """%r0 = arith.minimumnumf %a, %b : f32
        %r1 = arith.maximumnumf %a, %b : f32
        %v = vector.from_elements %a, %a : vector<2xf32>
        %r2 = vector.reduction <minimumnumf>, %v, %b : vector<2xf32> into f32
        %r3 = vector.multi_reduction <maximumnumf>, %v, %b fastmath<none> [0] : vector<2xf32> to f32"""
    check_elementwise(body, [a, b], [least, most, least, most])


def test_subgroup_extremes_and_ballots():
    body = """%x = memref.load %in[%i] : memref<4xf32>
        %least = gpu.subgroup_reduce minimumnumf %x : (f32) -> f32
        %most = gpu.all_reduce maximumnumf %x {} : (f32) -> f32
        memref.store %least, %low[%i] : memref<4xf32>
        memref.store %most, %high[%i] : memref<4xf32>
        %nan = math.isnan %x : f32
        %bits = gpu.ballot %nan : i64
        memref.store %bits, %out[%i] : memref<4xi64>"""
    source = kernel("%in: memref<4xf32>, %low: memref<4xf32>, %high: memref<4xf32>, %out: memref<4xi64>", body, block=4)
    x = np.float32([0.0, np.nan, -0.0, np.nan])
    expected = [x, np.full(4, -0.0, np.float32), np.zeros(4, np.float32), np.full(4, 0b1010, np.int64)]
    check(source, [x, *map(np.ones_like, expected[1:])], expected, 1, ["vulkan", "cpu"])


def test_subtraction_with_a_borrow():
    a, b = np.uint8([5, 3, 0, 200]), np.uint8([3, 5, 0, 100])
    check_elementwise("%r0, %r1 = arith.subui_extended %a, %b : i8, i1", [a, b], [a - b, a < b])


def test_linear_indices_in_vectors():
    row = "vector<3xindex>"
    prologue = f"""%v = arith.constant dense<[7, 0, 23]> : {row}
        %d:3 = affine.delinearize_index %v into (2, %c3, 4) : {row}, {row}, {row}"""
    parts = np.unravel_index([7, 0, 23], (2, 3, 4))
    cases = [(f"%r = vector.broadcast %d#{k} : {row} to {row}", row, part) for k, part in enumerate(parts)]
    cases.append((f"%r = affine.linearize_index [%d#2, %d#1] by (4, %c5) : {row}", row, parts[2] * 5 + parts[1]))
    check_table("", [], prologue, cases, targets=["vulkan", "cpu"], upstream=False)
