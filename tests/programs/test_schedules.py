"""Kernels that are large enough for the schedules, at sizes that leave edges. NumPy has the values."""

import numpy as np
import pytest

from harness.compiling import compiled, disassembly
from harness.programs import check_program

DEVICES = ("cpu", "vulkan")
DTYPES = {"f32": np.float32, "f16": np.float16, "i8": np.int8, "i16": np.int16, "i32": np.int32}


def numbers(shape, element="f32", seed=0):
    """Floats are small whole numbers, so every order of a sum is exact."""
    dtype = DTYPES[element]
    low, high = (np.iinfo(dtype).min, np.iinfo(dtype).max) if element.startswith("i") else (-3, 3)
    return np.random.default_rng(seed).integers(low, high, shape, endpoint=True).astype(dtype)


def tensor(shape, element="f32", dynamic=False):
    return f"tensor<{''.join(f'{size}x' for size in (['?'] * len(shape) if dynamic else shape))}{element}>"


def named(op, inputs, first, elements=("f32", "f32"), attributes="", dynamic=False):
    """A program of one `linalg` op, whose totals start from its last argument."""
    a, b = (tensor(each.shape, elements[0], dynamic) for each in inputs)
    c = tensor(first.shape, elements[1], dynamic)
    return f"""func.func @main(%a: {a}, %b: {b}, %c: {c}) -> {c} {{
      %r = linalg.{op} {attributes} ins(%a, %b : {a}, {b}) outs(%c : {c}) -> {c}
      return %r : {c}
    }}"""


@pytest.mark.parametrize(
    ("m", "k", "n", "elements", "dynamic"),
    [
        (64, 32, 128, ("f32", "f32"), False),
        (67, 45, 37, ("f32", "f32"), False),
        (67, 45, 37, ("f32", "f32"), True),
        (3, 70_000, 5, ("f32", "f32"), True),
        (1, 300, 77, ("f32", "f32"), False),
        (35, 40, 52, ("f16", "f32"), False),
        (35, 41, 52, ("i8", "i32"), False),
        (35, 41, 52, ("i16", "i32"), True),
    ],
)
def test_matmul(m, k, n, elements, dynamic):
    a, b, c = numbers((m, k), elements[0]), numbers((k, n), elements[0], 1), numbers((m, n), elements[1], 2)
    expected = a.astype(c.dtype) @ b.astype(c.dtype) + c
    check_program(named("matmul", (a, b), c, elements, dynamic=dynamic), [a, b, c], expected, DEVICES)


def contractions(llvm_ir):
    found = [function for function in llvm_ir.split(b"\ndefine ") if b"fmul contract" in function]
    assert found
    return found


@pytest.mark.parametrize("dynamic", [False, True])
def test_the_edges_of_a_matmul_need_no_gather(dynamic):
    a, b, c = numbers((67, 45)), numbers((45, 37)), numbers((67, 37))
    text = compiled(named("matmul", (a, b), c, dynamic=dynamic), emit=["ll"], devices=("cpu",))["ll"]
    assert b"masked.load" in text
    assert not any(b"masked.gather" in function for function in contractions(text))


def test_batches_of_matmuls():
    a, b, c = numbers((3, 21, 33)), numbers((3, 33, 26), seed=1), numbers((3, 21, 26), seed=2)
    check_program(named("batch_matmul", (a, b), c), [a, b, c], a @ b + c, DEVICES)


def windows(x, shape, stride, dilation):
    spans = [(size - 1) * dilation + 1 for size in shape]
    found = np.lib.stride_tricks.sliding_window_view(x, spans, (2, 3))
    return found[:, :, ::stride, ::stride, ::dilation, ::dilation]


@pytest.mark.parametrize(
    ("stride", "dilation", "elements"), [(1, 1, ("f32", "f32")), (2, 2, ("f32", "f32")), (2, 1, ("i8", "i32"))]
)
def test_convolution(stride, dilation, elements):
    x, w = numbers((2, 5, 17, 15), elements[0]), numbers((19, 5, 3, 3), elements[0], 1)
    dtype = DTYPES[elements[1]]
    sums = np.einsum("nchwij,fcij->nfhw", windows(x, (3, 3), stride, dilation).astype(dtype), w.astype(dtype))
    c = numbers(sums.shape, elements[1], 2)
    attributes = f"{{strides = dense<{stride}> : vector<2xi64>, dilations = dense<{dilation}> : vector<2xi64>}}"
    check_program(named("conv_2d_nchw_fchw", (x, w), c, elements, attributes), [x, w, c], sums + c, DEVICES)


def test_a_contraction_of_other_ops_with_two_totals():
    """The shortest path of two edges, and the first node between that gives it."""
    a, b = numbers((37, 50)), numbers((50, 41), seed=1)
    source = """func.func @main(%a: tensor<37x50xf32>, %b: tensor<50x41xf32>)
        -> (tensor<37x41xf32>, tensor<37x41xi32>) {
      %far = arith.constant dense<100.0> : tensor<37x41xf32>
      %none = arith.constant dense<-1> : tensor<37x41xi32>
      %r:2 = linalg.generic {
        indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (k, j)>,
                         affine_map<(i, j, k) -> (i, j)>, affine_map<(i, j, k) -> (i, j)>],
        iterator_types = ["parallel", "parallel", "reduction"]}
        ins(%a, %b : tensor<37x50xf32>, tensor<50x41xf32>) outs(%far, %none : tensor<37x41xf32>, tensor<37x41xi32>) {
      ^bb0(%x: f32, %y: f32, %best: f32, %via: i32):
        %k = linalg.index 2 : index
        %node = arith.index_cast %k : index to i32
        %length = arith.addf %x, %y : f32
        %is_shorter = arith.cmpf olt, %length, %best : f32
        %shortest = arith.select %is_shorter, %length, %best : f32
        %chosen = arith.select %is_shorter, %node, %via : i32
        linalg.yield %shortest, %chosen : f32, i32
      } -> (tensor<37x41xf32>, tensor<37x41xi32>)
      return %r#0, %r#1 : tensor<37x41xf32>, tensor<37x41xi32>
    }"""
    lengths = a[:, :, None] + b
    check_program(source, [a, b], [lengths.min(1), lengths.argmin(1).astype(np.int32)], DEVICES)


def test_a_row_too_long_for_a_workgroup():
    x = numbers((1, 3_000_000), "i32")
    source = """func.func @main(%x: tensor<?x?xi32>, %c: tensor<?xi32>) -> tensor<?xi32> {
      %r = linalg.reduce { arith.addi } ins(%x : tensor<?x?xi32>) outs(%c : tensor<?xi32>) dimensions = [1]
      return %r : tensor<?xi32>
    }"""
    check_program(source, [x, np.zeros(1, np.int32)], x.sum(1, np.int32), DEVICES)


def test_a_gpu_shares_slices_of_a_matmul():
    a = numbers((64, 64))
    text = disassembly(named("matmul", (a, a), a))
    assert "OpControlBarrier" in text
    assert "NoContraction" not in text


def test_a_cpu_multiplies_narrow_integers_in_pairs():
    a, c = numbers((64, 64), "i8"), numbers((64, 64), "i32")
    assert b"mul <32 x i32>" in compiled(named("matmul", (a, a), c, ("i8", "i32")))["ll"]


@pytest.mark.parametrize(("element", "dynamic"), [("f32", False), ("f32", True), ("f16", False)])
def test_softmax(element, dynamic):
    x = numbers((9, 77), element)
    type = tensor(x.shape, element, dynamic)
    source = f"""func.func @main(%x: {type}) -> {type} {{
      %r = linalg.softmax dimension(1) ins(%x : {type}) outs(%x : {type}) -> {type}
      return %r : {type}
    }}"""
    powers = np.exp(x.astype(np.float64))
    expected = (powers / powers.sum(1, keepdims=True)).astype(x.dtype)
    check_program(source, [x], expected, DEVICES, rtol=20 * np.finfo(x.dtype).eps)


@pytest.mark.parametrize("shape", [(5, 37), (1, 9), (4, 1)])
def test_a_dynamic_reshape_that_keeps_its_sizes_divides_nothing(shape):
    source = """func.func @main(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %zero = arith.constant 0 : i64
      %rows = tensor.dim %x, %c0 : tensor<?x?xf32>
      %columns = tensor.dim %x, %c1 : tensor<?x?xf32>
      %m = arith.index_cast %rows : index to i64
      %n = arith.index_cast %columns : index to i64
      %is_given = arith.cmpi sge, %n, %zero : i64
      cf.assert %is_given, "a negative size"
      %is_inferred = arith.cmpi slt, %n, %zero : i64
      %length = arith.select %is_inferred, %m, %n : i64
      %sizes = tensor.from_elements %m, %length : tensor<2xi64>
      %y = tensor.reshape %x(%sizes) : (tensor<?x?xf32>, tensor<2xi64>) -> tensor<?x?xf32>
      %r = tensor.generate %rows, %columns {
      ^bb0(%i: index, %j: index):
        %is_spread = arith.cmpi eq, %columns, %c1 : index
        %is_flat = arith.cmpi eq, %rows, %c1 : index
        %own = arith.select %is_spread, %c0, %j : index
        %other = arith.select %is_flat, %c0, %j : index
        %a = tensor.extract %y[%i, %own] : tensor<?x?xf32>
        %b = arith.index_cast %other : index to i32
        %c = arith.sitofp %b : i32 to f32
        %sum = arith.addf %a, %c : f32
        tensor.yield %sum : f32
      } : tensor<?x?xf32>
      return %r : tensor<?x?xf32>
    }"""
    x = numbers(shape)
    check_program(source, [x], x + np.arange(shape[1], dtype=np.float32) * (shape[0] != 1), DEVICES)
    assert b"masked.gather" not in compiled(source, emit=["ll"], devices=("cpu",))["ll"]


def attention(heads, length, depth):
    """The result has the heads inside the rows, as a transformer's next layer wants them."""
    x, keys, scores = tensor((heads, length, depth)), tensor((heads, depth, length)), tensor((heads, length, length))
    result = tensor((length, heads, depth))
    return f"""func.func @main(%q: {x}, %k: {keys}, %v: {x}) -> {result} {{
      %zeros = arith.constant dense<0.0> : {scores}
      %s = linalg.batch_matmul ins(%q, %k : {x}, {keys}) outs(%zeros : {scores}) -> {scores}
      %p = linalg.softmax dimension(2) ins(%s : {scores}) outs(%s : {scores}) -> {scores}
      %none = arith.constant dense<0.0> : {x}
      %o = linalg.batch_matmul ins(%p, %v : {scores}, {x}) outs(%none : {x}) -> {x}
      %empty = tensor.empty() : {result}
      %r = linalg.transpose ins(%o : {x}) outs(%empty : {result}) permutation = [1, 0, 2]
      return %r : {result}
    }}"""


@pytest.mark.parametrize(("heads", "length", "depth"), [(3, 131, 20), (1, 600, 16)])
def test_attention_keeps_its_scores_on_the_stack(heads, length, depth):
    q, k, v = (numbers((heads, length, depth), seed=seed) / 2 for seed in range(3))
    k = k.transpose(0, 2, 1).copy()
    powers = np.exp(q.astype(np.float64) @ k)
    expected = (powers / powers.sum(2, keepdims=True) @ v).transpose(1, 0, 2).astype(np.float32)
    source = attention(heads, length, depth)
    check_program(source, [q, k, v], expected, ["cpu"], atol=1e-5)
    text = compiled(source, emit=["ll"], devices=("cpu",))["ll"]
    assert b"spvforge.strips." in text
    assert not any(b"masked.gather" in function for function in contractions(text))


@pytest.mark.parametrize(("m", "k", "n", "dynamic"), [(35, 41, 52, False), (64, 32, 32, True)])
def test_half_floats_use_cooperative_matrices(m, k, n, dynamic):
    """Lavapipe has subgroups of 8. The code for the sizes of GPUs is only validated."""
    a, b, c = numbers((m, k), "f16"), numbers((k, n), "f16", 1), numbers((m, n), seed=2)
    a[1, -1] = np.inf  # The steps past the end must not repeat it.
    b[-1, b[-1] == 0] = 1
    source = named("matmul", (a, b), c, ("f16", "f32"), dynamic=dynamic)
    target = "vulkan1.3+CooperativeMatrixKHR+Float16+StorageBuffer16BitAccess"
    check_program(source, [a, b, c], a.astype(np.float32) @ b + c, ["vulkan"], target=target, subgroup_size=8)
    for size in (8, 64 if dynamic else 32):
        assert "OpCooperativeMatrixMulAddKHR" in disassembly(source, target, subgroup_size=size, devices=("gpu",))
