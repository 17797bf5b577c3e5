"""`cf.assert`, and the casts that a partial conversion leaves."""

import numpy as np
import pytest

from harness import check, check_elementwise, kernel, run

GUARDED = kernel(
    "%m: memref<8xi32>",
    """%x = memref.load %m[%i] : memref<8xi32>
    %zero = arith.constant 0 : i32
    %positive = arith.cmpi sgt, %x, %zero : i32
    cf.assert %positive, "100% of x must be positive"
    %y = arith.muli %x, %x : i32
    memref.store %y, %m[%i] : memref<8xi32>""",
    block=8,
)
X = np.arange(1, 9, dtype=np.int32)


def test_an_assertion_that_holds_changes_nothing():
    check(GUARDED, [X], X * X, 1, ["vulkan", "opencl", "cpu", "object"])


def test_an_assertion_that_fails_for_one_invocation_stops_only_the_cpu():
    x = np.where(X == 6, -X, X)
    check(GUARDED, [x], X * X, 1, ["vulkan", "opencl"])
    for target in ("cpu", "object"):
        with pytest.raises(AssertionError, match="100% of x must be positive"):
            run(GUARDED, [x], 1, target)


def test_casts_between_types_that_are_lowered_alike():
    a, b = np.int32([3, -7]), np.float32([0.5, -2])
    body = """%n = builtin.unrealized_conversion_cast %a : i32 to index
        %twice = arith.addi %n, %n : index
        %r0, %v = unrealized_conversion_cast %twice, %b : index, f32 to i32, vector<1xf32>
        %r1 = vector.extract %v[0] : f32 from vector<1xf32>
        %space = builtin.unrealized_conversion_cast %a_buffer : memref<2xi32> to memref<2xindex>
        %loaded = memref.load %space[%i] : memref<2xindex>
        %r2 = arith.index_cast %loaded : index to i32"""
    check_elementwise(body, [a, b], [2 * a, b, a], index_bits=32)
