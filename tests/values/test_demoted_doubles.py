"""--demote-f64. Expected values are NumPy's, in float32."""

import json

import numpy as np
import pytest

from harness import check, kernel
from harness.compiling import compiled, disassembly, refusal
from harness.programs import check_program

TARGETS = ("vulkan1.1", "opencl1.2", "cpu", "object")
ROW = "memref<?xf64>"


def narrow(values):
    with np.errstate(all="ignore"):
        return np.asarray(values).astype(np.float32)


def wide(values):
    return narrow(values).astype(np.float64)


def test_conversions_are_correctly_rounded():
    random = np.random.default_rng(0)
    exponents = np.repeat(np.array([0, 1, 2046, 2047, *range(868, 900), 1023, *range(1148, 1153)], np.uint64), 64)
    fractions = random.integers(0, 1 << 52, exponents.size, np.uint64)
    cuts = random.integers(26, 53, exponents.size).astype(np.uint64)
    ties = fractions >> cuts << cuts
    ones = np.full_like(ties, (1 << 52) - 1)
    fractions = np.stack([fractions, ties, ties | np.uint64(1), ones >> cuts << cuts, ones >> (cuts - np.uint64(26))])
    signs = random.integers(0, 2, fractions.shape, np.uint64) << np.uint64(63)
    x = (signs | exponents << np.uint64(52) | fractions).ravel().view(np.float64)
    source = kernel(
        f"%x: {ROW}, %y: {ROW}", f"%v = memref.load %x[%i] : {ROW}\nmemref.store %v, %y[%i] : {ROW}", block=64
    )
    check(source, [x, np.zeros_like(x)], wide(x), x.size // 64, TARGETS, demote_f64=True)


MIXED = kernel(
    f"%x: {ROW}, %scale: f64, %bits: memref<?xi64>, %y: {ROW}",
    f"""%tile = memref.alloc() : memref<4xf64, 3>
    %v = memref.load %x[%i] : {ROW}
    %tenth = arith.constant 0.1 : f64
    %scaled = arith.mulf %v, %scale : f64
    %larger = arith.maximumf %scaled, %tenth : f64
    memref.store %larger, %tile[%i] : memref<4xf64, 3>
    gpu.barrier
    %j = affine.apply affine_map<(i) -> (3 - i)>(%i)
    %other = memref.load %tile[%j] : memref<4xf64, 3>
    %signed = math.copysign %other, %v : f64
    %normal = math.isnormal %v : f64
    %result = arith.select %normal, %signed, %scale : f64
    memref.store %result, %y[%i] : {ROW}
    %b = arith.bitcast %larger : f64 to i64
    memref.store %b, %bits[%i] : memref<?xi64>""",
    block=4,
)


@pytest.mark.parametrize("scalars", ["buffers", "push-constants"])
def test_scalars_workgroup_memory_and_bits(scalars):
    x, scale = np.array([1 / 3, -2.7, 0, 1e10]), 1.1
    larger = wide(np.maximum(narrow(x) * narrow(scale), narrow(0.1)))
    expected = {2: larger.view(np.int64), 3: np.where(x, np.copysign(larger[::-1], x), wide(scale))}
    check(MIXED, [x, scale, np.zeros(4, np.int64), np.zeros(4)], expected, 1, TARGETS, demote_f64=True, scalars=scalars)


def test_the_interface_stays_and_the_kernels_own_memory_halves():
    before, after = (json.loads(compiled(MIXED, demote_f64=flag)["json"])["kernels"][0] for flag in (False, True))
    assert before["arguments"] == after["arguments"]
    assert (before["workgroup_memory"], after["workgroup_memory"]) == (32, 16)
    assert "OpTypeFloat 64" not in disassembly(MIXED, demote_f64=True)
    assert refusal(MIXED, "vulkan1.1").count("to compute in f32 instead, pass --demote-f64") == 1


def test_a_choice_between_a_buffer_a_table_and_private_memory():
    source = kernel(
        "%x: memref<2xf64>, %y: memref<3xf64>",
        """%c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %own = memref.alloca() : memref<2xf64>
        %third = arith.constant 0.3 : f64
        memref.store %third, %own[%c1] : memref<2xf64>
        %table = memref.get_global @table : memref<2xf64>
        %m = scf.index_switch %i -> memref<2xf64>
        case 0 { scf.yield %x : memref<2xf64> }
        case 1 { scf.yield %own : memref<2xf64> }
        default { scf.yield %table : memref<2xf64> }
        %v = memref.load %m[%c1] : memref<2xf64>
        memref.store %v, %y[%i] : memref<3xf64>""",
        block=3,
    ).replace("gpu.func", "memref.global constant @table : memref<2xf64> = dense<[1.0, 0.7]>\ngpu.func")
    check(source, [np.array([0, 0.1]), np.zeros(3)], wide([0.1, 0.3, 0.7]), 1, TARGETS, demote_f64=True)


def test_atomics_on_memory_that_holds_more_digits():
    source = kernel(
        "%sums: memref<2xf64>",
        """%c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %one = arith.constant 1.0 : f64
        memref.atomic_rmw addf %one, %sums[%c0] : (f64, memref<2xf64>) -> f64
        memref.generic_atomic_rmw %sums[%c1] : memref<2xf64> {
        ^bb0(%old: f64):
          %new = arith.addf %old, %one : f64
          memref.atomic_yield %new : f64
        }""",
        block=8,
    )
    check(source, [np.full(2, 1 + 1e-12)], np.full(2, 33.0), 4, ("vulkan", "cpu"), demote_f64=True)


def test_a_library_keeps_its_signatures():
    source = """func.func private @other(f64) -> f64
    func.func @f(%x: f64) -> f64 {
      %y = arith.mulf %x, %x : f64
      %z = call @other(%y) : (f64) -> f64
      return %z : f64
    }"""
    text = compiled(source, demote_f64=True)["ll"].decode()
    assert "define double @f(double" in text
    assert "call double @other(double" in text
    assert "fmul float" in text


PROGRAM = """!t = tensor<?x3xf64>
func.func @main(%x: !t, %m: memref<f64>, %n: index, %s: f64) -> (!t, tensor<?xf64>, f64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %w = arith.constant dense<[[0.1, 0.0, 0.0], [0.0, 0.0, 0.3], [0.0, 0.7, 0.0]]> : tensor<3x3xf64>
  %zeros = arith.subf %x, %x : !t
  %first = tensor.insert %s into %x[%c0, %c1] : !t
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%t = %first) -> !t {
    %next = linalg.matmul ins(%t, %w : !t, tensor<3x3xf64>) outs(%zeros : !t) -> !t
    scf.yield %next : !t
  }
  %column = tensor.extract_slice %x[0, 0] [%n, 1] [1, 1] : !t to tensor<?xf64>
  %largest = linalg.reduce { arith.maximumf } ins(%r : !t) outs(%column : tensor<?xf64>) dimensions = [1]
  %old = memref.load %m[] : memref<f64>
  %product = arith.mulf %old, %s : f64
  memref.store %product, %m[] : memref<f64>
  %again = memref.load %m[] : memref<f64>
  return %r, %largest, %again : !t, tensor<?xf64>, f64
}"""


def test_a_program_on_plain_vulkan():
    x, w = np.array([[1 / 3, 2, -1e-3], [-4, 5.5, 6.1]]), narrow([[0.1, 0, 0], [0, 0, 0.3], [0, 0.7, 0]])
    r = narrow(x)
    r[0, 1] = 1.1
    r = r @ w @ w
    expected = [wide(r), wide(np.maximum(r.max(1), narrow(x[:, 0]))), wide(narrow(0.3) * narrow(1.1))]
    check_program(PROGRAM, [x, 0.3, 2, 1.1], expected, target="vulkan1.1", demote_f64=True)


def test_intermediate_tensors_are_f32():
    source = """!w = tensor<64x64xf64>
    func.func @main(%x: tensor<64x64xf32>) -> tensor<64x64xf32> {
      %wide = arith.extf %x : tensor<64x64xf32> to !w
      %y = linalg.matmul ins(%wide, %wide : !w, !w) outs(%wide : !w) -> !w
      %z = linalg.matmul ins(%y, %y : !w, !w) outs(%y : !w) -> !w
      %narrow = arith.truncf %z : !w to tensor<64x64xf32>
      return %narrow : tensor<64x64xf32>
    }"""
    kernels = json.loads(compiled(source, "vulkan1.1", demote_f64=True)["json"])["kernels"]
    assert {argument["element"] for each in kernels for argument in each["arguments"]} == {"f32"}
