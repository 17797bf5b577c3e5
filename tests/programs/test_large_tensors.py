"""Tensors that pass the limit of a buffer, which is made small here."""

import numpy as np

from harness.programs import check_program, kernel_count
from spvforge.tensors import large_tensors


def test_embeddings_that_also_give_the_logits(monkeypatch):
    table = np.random.default_rng(0).integers(-9, 9, (101, 7)).astype("f4")
    source = f"""func.func @main(%tokens: tensor<5x1xi32>, %zeros: tensor<5x101xf32>) -> tensor<5x101xf32> {{
      %table = arith.constant dense<"0x{table.tobytes().hex()}"> : tensor<101x7xf32>
      %x = tensor.gather %table[%tokens] gather_dims([0]) : (tensor<101x7xf32>, tensor<5x1xi32>) -> tensor<5x7xf32>
      %room = tensor.empty() : tensor<7x101xf32>
      %turned = linalg.transpose ins(%table : tensor<101x7xf32>) outs(%room : tensor<7x101xf32>) permutation = [1, 0]
      %head = arith.mulf %turned, %turned : tensor<7x101xf32>
      %logits = linalg.matmul ins(%x, %head : tensor<5x7xf32>, tensor<7x101xf32>)
                              outs(%zeros : tensor<5x101xf32>) -> tensor<5x101xf32>
      return %logits : tensor<5x101xf32>
    }}"""
    tokens = np.int32([0, 33, 50, 67, 100])  # some of these rows lie across a cut
    whole = kernel_count(source)
    monkeypatch.setattr(large_tensors, "MOST_BYTES", 1000)
    assert kernel_count(source) > whole
    check_program(source, [tokens[:, None], np.zeros((5, 101), "f4")], table[tokens] @ table.T**2, ["vulkan"])
