"""Powers with a constant exponent, which become a few instructions on whole vectors."""

import numpy as np

from harness.programs import check_program


def test_constant_exponents():
    exponents, type = (-1, 0, 0.5, 1, 2, 3, 4), "tensor<21xf32>"
    lines = [
        f"%e{i} = arith.constant dense<{y:.1f}> : {type}\n%r{i} = math.powf %x, %e{i} : {type}"
        for i, y in enumerate(exponents)
    ]
    names, types = ", ".join(f"%r{i}" for i in range(len(lines))), ", ".join([type] * len(lines))
    source = "\n".join([f"func.func @main(%x: {type}) -> ({types}) {{", *lines, f"return {names} : {types} }}"])
    x = np.linspace(0.25, 9, 21, dtype="f4")
    check_program(source, [x], [np.float32(np.float64(x) ** y) for y in exponents], ulps=4)
