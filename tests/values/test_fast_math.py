"""What `fastmath` flags and `--fast-math` let go of, and what stays exact."""

import re

import numpy as np
import pytest

import spvforge
from harness import check, check_elementwise, kernel
from harness.compiling import compiled, disassembly
from harness.sources import elementwise
from spirv_input.binaries import glsl

MULTIPLY_ADD = "%m = arith.mulf %a, %b FLAGS : f32\n%r = arith.addf %m, %a FLAGS : f32"


def multiply_add(flags=""):
    return elementwise(MULTIPLY_ADD.replace("FLAGS", flags), ["f32"] * 2, "f32", 1)


@pytest.mark.parametrize(("flags", "exact"), [("", 2), ("fastmath<contract>", 0), ("fastmath<reassoc,nnan>", 2)])
def test_contract_alone_allows_fusing(flags, exact):
    assert disassembly(multiply_add(flags)).count("NoContraction") == exact
    assert ("ContractionOff" in disassembly(multiply_add(flags), "opencl1.2")) == bool(exact)


def test_the_option_reaches_every_output():
    plain, fast = spvforge.compile(multiply_add()), spvforge.compile(multiply_add(), fast_math=True)
    assert "fmul reassoc nsz arcp contract afn float" in fast.ll and "fmul float" in plain.ll
    assert fast.spv == spvforge.compile(multiply_add("fastmath<fast>")).spv != plain.spv


def test_a_softmax_has_no_exact_op_left_and_keeps_its_infinities():
    body = """%x = memref.load %in[%i] : memref<8xf16>
        %wide = arith.extf %x : f16 to f32
        %top = gpu.all_reduce maximumf %wide {} : (f32) -> f32
        %low = arith.subf %wide, %top : f32
        %e = math.exp %low : f32
        %sum = gpu.all_reduce add %e {} : (f32) -> f32
        %share = arith.divf %e, %sum : f32
        %y = arith.truncf %share : f32 to f16
        memref.store %y, %out[%i] : memref<8xf16>"""
    source = kernel("%in: memref<8xf16>, %out: memref<8xf16>", body, block=8)
    x = np.float16([0.5, -np.inf, 2, -1, -np.inf, 3, 0, 1])
    expected = np.float16(np.exp(np.float64(x)) / np.exp(np.float64(x)).sum())
    check(source, [x, np.zeros_like(x)], expected, 1, ["vulkan", "opencl", "cpu", "object"], ulps=1, fast_math=True)
    assert "NoContraction" not in disassembly(source, fast_math=True)


def test_emulations_and_stated_roundings_stay_exact():
    a, b = np.float32([1e10, 7.25, 1]), np.float32([3, 0.3, 1e-10])
    body = """%r0 = arith.remf %a, %b : f32
        %sum = arith.addf %a, %b to_nearest_even : f32
        %r1 = arith.subf %sum, %a to_nearest_even : f32
        %r2 = arith.truncf %b : f32 to f16"""
    expected = [np.fmod(a, b), (a + b) - a, np.float16(b)]
    check_elementwise(body, [a, b], expected, ["vulkan1.1", "object"], fast_math=True)


def test_what_a_shader_marks_precise_stays_so():
    binary = glsl("""layout(binding = 0) buffer X { float x[]; };
        layout(binding = 1) buffer Y { float y[]; };
        void main() { precise float exact = x[0] * x[1] + x[2]; y[0] = exact; y[1] = x[5] - x[6]; }""")
    assert disassembly(binary, fast_math=True).count("NoContraction") == 2
    text = compiled(binary, fast_math=True)["ll"].decode()
    assert re.findall(r"= (f\w+) +(\w+)", text) == [("fmul", "float"), ("fadd", "float"), ("fsub", "reassoc")]
