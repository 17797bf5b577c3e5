"""The IR's vector ops: what `Builder` folds, and the values that they give."""

import math

import numpy as np
import pytest

from harness.ir import compile_kernel, read_kernel, run_ir
from harness.tools import disassembled
from spvforge.ir.builder import Builder
from spvforge.ir.formulas import compound
from spvforge.ir.nodes import Function, Module, aggregate, constant
from spvforge.ir.types import BOOL, F32, I32, I64, vector
from spvforge.ir.verify import verify
from spvforge.target import parse_target

INTS, FLOATS, MASK = (vector(scalar, 4) for scalar in (I32, F32, BOOL))
devices = pytest.mark.parametrize("device", ["cpu", "object", "vulkan"])


def ints(*numbers, type=I32):
    return aggregate(vector(type, len(numbers)), [constant(type, n) for n in numbers])


def test_folding():
    b = Builder(Function("f", [INTS, MASK], []))
    x, mask = b.function.block.params
    assert b("add", 0, x) is b("mul", x, 1) is b.select(constant(MASK, 1), x, 0) is b.permute([x], range(4)) is x
    assert b("and", x, 0) is b.splat(constant(I32, 0), 4)
    assert b("sub", ints(5, 6, 7, 8), ints(1, 0, 9, 8)) is ints(4, 6, -2, 0)
    assert b("slt", ints(-1, 0, 1, 2), 1) is ints(1, 1, 0, 0, type=BOOL)
    assert b.resize(ints(-1, 2), I64, signed=True) is ints(-1, 2, type=I64)
    assert b.permute([ints(1, 2), ints(3, 4)], [3, 0, 0]) is ints(4, 1, 1)
    assert b.not_(b.not_(mask)) is mask


def test_formulas_take_vectors():
    b = Builder(Function("f", [FLOATS, MASK], [FLOATS, MASK]))
    x, mask = b.function.block.params
    results = [compound.maximum(b, x, b.convert("uitofp", mask, F32)), b("umax", mask, b("isnan", x))]
    verify(Module([b.finish(results)], parse_target("vulkan1.1"), I32))


@devices
def test_arithmetic(device):
    body = """%x0: ptr<f32, Buffer> = access %x, 0:i32
        %n0: ptr<i32, Buffer> = access %n, 0:i32
        %v: <5 x f32> = vector_load(4) %x0
        %k: <5 x i32> = vector_load(4) %n0
        %first: f32 = extract(0) %v
        %same: <5 x f32> = splat %first
        %less: <5 x i1> = folt %v, %same
        %erf: <5 x f32> = erf %v
        %root: <5 x f32> = rsqrt %v
        %chosen: <5 x f32> = select %less, %erf, %root
        %mixed: <5 x f32> = permute((4, 3, 2, 1, 5)) %chosen, %same
        vector_store(4) %x0, %mixed
        %whole: <5 x i32> = fptosi %v
        %high: <5 x i32> = smulhi %k, 1073741824:<5 x i32>
        %zeros: <5 x i32> = ctlz %whole
        %sum: <5 x i32> = add %high, %zeros
        vector_store(4) %n0, %sum"""
    x, n = run_ir(body, {"x": np.float32([2, 4, 0.5, 16, -1]), "n": np.int32([8, -8, 0, 400, 4])}, device)
    np.testing.assert_allclose(x, [math.erf(-1), 0.25, math.erf(0.5), 0.5, 2], rtol=3e-7)
    assert n.tolist() == [2 + 30, -2 + 29, 32, 100 + 27, 1]


@pytest.mark.parametrize("device", ["cpu", "object"])
def test_masked_accesses(device):
    body = """%x1: ptr<f64, Buffer> = access %x, 1:i32
        %m0: ptr<i1, Buffer> = access %m, 0:i32
        %at0: ptr<i32, Buffer> = access %at, 0:i32
        %y0: ptr<f64, Buffer> = access %y, 0:i32
        %y4: ptr<f64, Buffer> = access %y, 4:i32
        prefetch %x1
        %mask: <4 x i1> = vector_load(1) %m0
        %indices: <4 x i32> = vector_load(4) %at0
        %row: <4 x f64> = vector_load(8) %x1, %mask
        vector_store(8) %y0, %row
        %places: <4 x ptr<f64, Buffer>> = access %x, %indices
        %picked: <4 x f64> = gather(8) %places, %mask
        vector_store(8) %y4, %picked, %mask
        scatter(8) %places, %row, %mask
        %other: <4 x i1> = xor %mask, true:<4 x i1>
        vector_store(1) %m0, %other"""
    arrays = {"x": np.arange(10.0, 15), "m": np.bool_([1, 0, 1, 1]), "at": np.int32([4, 1 << 30, 0, 0])}
    x, m, _, y = run_ir(body, arrays | {"y": np.full(8, -1.0)}, device)
    assert y.tolist() == [11, 0, 13, 14, 14, -1, 10, 10]
    assert x.tolist() == [14, 11, 12, 13, 11]
    assert m.tolist() == [False, True, False, False]


THROUGH_WORKGROUP_MEMORY = """$0: ptr<[16 x T], Workgroup> = global
    %t: i32 = builtin('LocalInvocationId', 0)
    %zero: ptr<i32, Buffer> = access %n, 0:i32
    %pitch: i32 = load %zero
    %at: i32 = mul %t, %pitch
    %from: ptr<T, Buffer> = access %x, %at
    %v: <4 x T> = vector_load(BYTES) %from
    %slot: ptr<T, Workgroup> = access $0, %at
    vector_store(BYTES) %slot, %v
    barrier('Workgroup')
    %other: i32 = xor %at, 4:i32
    %theirs: ptr<T, Workgroup> = access $0, %other
    %w: <4 x T> = vector_load(BYTES) %theirs
    %one: ptr<T, Workgroup> = access $0, %t
    %s: T = load %one
    %each: <4 x T> = splat %s
    %product: <4 x T> = fmul %v, %w
    %sum: <4 x T> = fadd %product, %each
    vector_store(BYTES) %from, %sum"""


@pytest.mark.parametrize(
    "dtype, device, target",
    [
        (np.float32, "vulkan", "vulkan1.1"),
        (np.float16, "vulkan", "vulkan1.1"),
        (np.float16, "vulkan", "vulkan1.1+Float16+StorageBuffer16BitAccess"),
        (np.float16, "object", "vulkan1.1"),
    ],
)
def test_a_promised_alignment(dtype, device, target):
    x, type = np.arange(16, dtype=dtype), f"f{8 * dtype().itemsize}"
    body = THROUGH_WORKGROUP_MEMORY.replace("BYTES", str(4 * x.itemsize)).replace("T", type)
    arrays, rows = {"n": np.int32([4]), "x": x}, x.reshape(4, 4)
    _, found = run_ir(body, arrays, device, block=4, target=target)
    assert found.tolist() == (rows * rows[[1, 0, 3, 2]] + x[:4, None]).ravel().tolist()
    if device == "vulkan":
        text = disassembled(compile_kernel(read_kernel(body, arrays, 4, target), device))
        assert text.count("OpStore") == 2 and "OpAtomic" not in text
        assert text.count("OpFMul %v4") == (dtype is np.float32 or "Float16" in target)
