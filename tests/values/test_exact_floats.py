"""Float results that a Vulkan driver would simplify away."""

import numpy as np
import pytest

from harness import check_elementwise


@pytest.mark.parametrize(("type", "dtype"), [("f16", np.float16), ("f32", np.float32), ("f64", np.float64)])
def test_arithmetic_with_a_constant_zero_keeps_nan_and_the_sign_of_zero(type, dtype):
    x = dtype([np.nan, np.inf, -np.inf, -1.5, 2, -0.0, 0.0])
    values = {"%a": x, "%plus": x.dtype.type(0.0), "%minus": x.dtype.type(-0.0)}
    pairs = [("%a", "%a"), ("%a", "%plus"), ("%a", "%minus"), ("%plus", "%a"), ("%minus", "%a")]
    ops = {"addf": np.add, "subf": np.subtract, "mulf": np.multiply, "divf": np.divide}
    cases = [(op, left, right) for op in ops for left, right in pairs]
    lines = [f"%plus = arith.constant 0.0 : {type}", f"%minus = arith.constant -0.0 : {type}"]
    lines += [f"%r{k} = arith.{op} {left}, {right} : {type}" for k, (op, left, right) in enumerate(cases)]
    with np.errstate(all="ignore"):
        expected = [ops[op](values[left], values[right]) for op, left, right in cases]
    check_elementwise("\n".join(lines), [x], expected)
