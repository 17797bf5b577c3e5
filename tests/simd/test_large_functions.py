"""Functions that LLVM is to spend less work on still give the right values."""

import re

import numpy as np
import pytest

import harness
from harness import kernel, program
from spvforge.back.llvm import effort, native

FLOATS = "memref<?xf32>"
SKIPPED = re.compile("^attributes .* optnone", re.MULTILINE)


@pytest.mark.parametrize(
    ("limit", "is_quick"),
    [("_LARGE_LINES", False), ("_LARGE_LOOPS", False), ("_HUGE_LINES", True), ("_HUGE_BLOCK", True)],
)
def test_past_each_limit(limit, is_quick, cpu, monkeypatch):
    optimised, optimise, printed, restore = [], native._optimise, [], effort.for_code_generator
    monkeypatch.setattr(effort, limit, 0)
    monkeypatch.setattr(native, "_optimise", lambda *args: (optimise(*args), optimised.append(str(args[0]))))
    monkeypatch.setattr(effort, "for_code_generator", lambda text: printed.append(restore(text)) or printed[-1])
    body = f"""%x = memref.load %in[%i] : {FLOATS}
        %y = math.exp %x : f32
        memref.store %y, %out[%i] : {FLOATS}"""
    x = np.linspace(-9, 9, 70, dtype=np.float32)
    expected, source = np.float32(np.exp(np.float64(x))), kernel(f"%in: {FLOATS}, %out: {FLOATS}", body)
    program._build.cache_clear()
    harness.check(source, [x, np.zeros_like(x)], expected, 70, "object", ulps=2, debug_path="k.mlir", **cpu)
    program._build.cache_clear()
    assert SKIPPED.search(optimised[0])
    assert bool(SKIPPED.search((printed or optimised)[0])) == is_quick


def test_a_loop_with_many_accesses():
    body = "\n".join(
        f"""%c{n} = arith.constant {n * n} : index
            %at{n} = arith.addi %i, %c{n} : index
            %x{n} = memref.load %in[%at{n}] : {FLOATS}
            %sum{n + 1} = arith.addf %sum{n}, %x{n} : f32"""
        for n in range(50)
    )
    body = f"%sum0 = arith.constant 0.0 : f32\n{body}\nmemref.store %sum50, %out[%i] : {FLOATS}"
    source, x = kernel(f"%in: {FLOATS}, %out: {FLOATS}", body), np.arange(2500, dtype=np.float32)
    expected = sum(x[n * n :][:40] for n in range(50))
    harness.check(source, [x, np.zeros_like(expected)], expected, 40, "object")
    assert b"volatile" not in harness.build(source, "cpu").code
