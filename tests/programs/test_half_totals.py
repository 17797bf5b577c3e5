"""Long sums and products of half floats are rounded once."""

import numpy as np
import pytest
from ml_dtypes import bfloat16

from harness.programs import check_program

DTYPES = {"f16": np.float16, "bf16": bfloat16}
DEVICES = ("cpu", "vulkan")

TOTALS = """func.func @main(%x: tensor<Nx3xT>, %y: tensor<3xT>, %z: tensor<3x3xT>, %w: tensor<3xNxT>)
    -> (tensor<3xT>, tensor<3xT>, tensor<3x3xT>, tensor<Nx3xT>) {
  %sums, %most = linalg.reduce ins(%x, %x : tensor<Nx3xT>, tensor<Nx3xT>)
      outs(%y, %y : tensor<3xT>, tensor<3xT>) dimensions = [0] (%a: T, %b: T, %s: T, %m: T) {
    %sum = arith.addf %s, %a : T
    %max = arith.maximumf %m, %b : T
    linalg.yield %sum, %max : T, T
  }
  %dots = linalg.matmul ins(%w, %x : tensor<3xNxT>, tensor<Nx3xT>) outs(%z : tensor<3x3xT>) -> tensor<3x3xT>
  %scanned, %last = tm_tensor.scan dimension(0) inclusive(true) ins(%x : tensor<Nx3xT>)
      outs(%x, %y : tensor<Nx3xT>, tensor<3xT>) {
  ^bb0(%a: T, %b: T):
    %c = arith.addf %a, %b : T
    tm_tensor.yield %c : T
  } -> tensor<Nx3xT>, tensor<3xT>
  return %sums, %most, %dots, %scanned : tensor<3xT>, tensor<3xT>, tensor<3x3xT>, tensor<Nx3xT>
}"""

PRODUCT = """func.func @main(%x: tensor<{length}xbf16>, %first: tensor<bf16>) -> tensor<bf16> {{
  %r = stablehlo.reduce(%x init: %first) applies stablehlo.multiply across dimensions = [0]
      : (tensor<{length}xbf16>, tensor<bf16>) -> tensor<bf16>
  return %r : tensor<bf16>
}}"""


@pytest.mark.parametrize(("element", "length"), [("bf16", "5000"), ("f16", "?")])
def test_a_long_sum_does_not_stall(element, length):
    x = np.random.default_rng(0).integers(0, 3, (5000, 3))
    y, z, w = np.array([1, 2, 3]), np.eye(3), np.ascontiguousarray(x.T)
    totals = [x.sum(0) + y, np.maximum(x.max(0), y), w @ x + z, x.cumsum(0)]
    arguments, expected = ([each.astype(DTYPES[element]) for each in group] for group in ([x, y, z, w], totals))
    check_program(TOTALS.replace("N", length).replace("T", element), arguments, expected, DEVICES)


def test_a_long_product_is_rounded_once():
    x = np.full(200, 1 + 2**-7)
    arguments = [x.astype(bfloat16), np.ones((), bfloat16)]
    check_program(PRODUCT.format(length=200), arguments, np.array(x.prod()).astype(bfloat16), DEVICES)
