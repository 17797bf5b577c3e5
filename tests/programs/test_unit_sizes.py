"""Dimensions of one element, along which no vector can run."""

import numpy as np

from harness.programs import check_program


def test_a_last_size_of_one_after_dynamic_ones():
    type = "tensor<?x?x1xi32>"
    source = f"func.func @main(%x: {type}) -> {type} {{\n%y = arith.muli %x, %x : {type}\nreturn %y : {type} }}"
    x = np.arange(3 * 19, dtype="i4").reshape(3, 19, 1)
    check_program(source, [x], x * x)


def test_the_same_in_the_rows_of_a_softmax():
    type = "tensor<3x?x1xf32>"
    source = f"""func.func @main(%x: {type}) -> {type} {{
      %y = linalg.softmax dimension(1) ins(%x : {type}) outs(%x : {type}) -> {type}
      return %y : {type}
    }}"""
    x = np.linspace(-2, 2, 3 * 19, dtype="f4").reshape(3, 19, 1)
    check_program(source, [x], np.exp(x) / np.exp(x).sum(1, keepdims=True), ["cpu"], rtol=1e-5)
