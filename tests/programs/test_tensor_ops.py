"""The ops of `tensor`, `linalg` and `bufferization` whose forms are their own."""

import re
from pathlib import Path

import numpy as np
import pytest

from harness import check, kernel
from harness.compiling import attempt, compiled, refusal, rendered
from harness.program_oracle import check_with_upstream
from harness.programs import DEVICES, ProgramFailed, check_program, kernel_count, run_program
from harness.tools import mlir_opt

SOURCES = {
    header[1]: (piece, [int(size) for size in header[2].split()])
    for name in ("tensor", "linalg")
    for piece in (Path(__file__).parent / "sources" / f"{name}.mlir").read_text().split("// -----\n")
    if (header := re.match(r"// (\w+): ([\d ]+)\n", piece))
}


def function(parameters, body, results):
    """`results` has the names that are returned, and their types."""
    types = ", ".join(results.values())
    return f"func.func @main({parameters}) -> ({types}) {{\n{body}\nreturn {', '.join(results)} : {types}\n}}"


@pytest.mark.parametrize("name", SOURCES)
def test_a_program_agrees_with_upstream(name):
    check_with_upstream(*SOURCES[name])


@pytest.mark.parametrize("name", SOURCES)
def test_the_generic_form_is_the_same_program(name):
    printed = [mlir_opt(SOURCES[name][0], *flags) for flags in ([], ["--mlir-print-op-generic"])]
    custom, generic = (attempt(text, emit=["spv"]) for text in printed)
    assert rendered(custom) == rendered(generic) == ""
    assert custom.artifacts == generic.artifacts


def test_gather_and_scatter():
    body = """
      %rows = tensor.gather %x[%at] gather_dims([2, 0]) : (tensor<3x4x5xi32>, tensor<?x2xi8>) -> tensor<?x4xi32>
      %kept = tensor.gather %x[%at] gather_dims([2, 0]) : (tensor<3x4x5xi32>, tensor<?x2xi8>) -> tensor<?x1x4x1xi32>
      %twice = arith.addi %rows, %rows : tensor<?x4xi32>
      %back = tensor.scatter %twice into %x[%at] scatter_dims([2, 0]) unique
        : (tensor<?x4xi32>, tensor<3x4x5xi32>, tensor<?x2xi8>) -> tensor<3x4x5xi32>"""
    results = {"%rows": "tensor<?x4xi32>", "%kept": "tensor<?x1x4x1xi32>", "%back": "tensor<3x4x5xi32>"}
    x, at = np.arange(60, dtype=np.int32).reshape(3, 4, 5), np.int8([[4, 0], [1, 2], [0, 0]])
    rows, back = x[at[:, 1], :, at[:, 0]], x.copy()
    back[at[:, 1], :, at[:, 0]] *= 2
    source = function("%x: tensor<3x4x5xi32>, %at: tensor<?x2xi8>", body, results)
    check_program(source, [x, at], [rows, rows[:, None, :, None], back])


@pytest.mark.parametrize("dialect", ["tensor", "linalg"])
def test_pack_and_unpack(dialect):
    tiling = "outer_dims_perm = [2, 0, 1] inner_dims_pos = [2, 0] inner_tiles = [%tile, 2]"
    plain, packed = "tensor<5x3x?xf32>", "tensor<?x3x3x?x2xf32>"
    body = f"""
      %room = tensor.empty(%outer, %tile) : {packed}
      %packed = {dialect}.pack %x padding_value(%pad : f32) {tiling} into %room : {plain} -> {packed}
      %plain = {dialect}.unpack %packed {tiling} into %x : {packed} -> {plain}"""
    source = function(
        f"%x: {plain}, %pad: f32, %outer: index, %tile: index", body, {"%packed": packed, "%plain": plain}
    )
    x = np.arange(105, dtype=np.float32).reshape(5, 3, 7)
    tiles = np.pad(x, [(0, 1), (0, 0), (0, 1)], constant_values=-1).reshape(3, 2, 3, 2, 4).transpose(3, 0, 2, 4, 1)
    check_program(source, [x, -1, 2, 4], [tiles, x])
    with pytest.raises(ProgramFailed, match="outer sizes do not match"):
        run_program(source, [x, -1, 1, 4])


@pytest.mark.parametrize("dimension", [0, 1])
def test_softmax(dimension):
    type = "tensor<?x70xf32>"
    body = f"%y = linalg.softmax dimension({dimension}) ins(%x : {type}) outs(%x : {type}) -> {type}"
    x = np.random.default_rng(0).normal(500, 5, (9, 70)).astype(np.float32)
    exponentials = np.exp(x.astype(float) - x.max(dimension, keepdims=True))
    expected = exponentials / exponentials.sum(dimension, keepdims=True)
    check_program(function(f"%x: {type}", body, {"%y": type}), [x], expected, rtol=1e-5)


def test_casts_complex_numbers_and_whole_choices():
    body = """
      %any = tensor.cast %x : tensor<?xf32> to tensor<*xf32>
      %any_bits = tensor.bitcast %any : tensor<*xf32> to tensor<*xi32>
      %bits = tensor.cast %any_bits : tensor<*xi32> to tensor<2xi32>
      %z = complex.create %x, %x : tensor<?xcomplex<f32>>
      %square = complex.mul %z, %z : tensor<?xcomplex<f32>>
      %im = complex.im %square : tensor<?xcomplex<f32>>
      %chosen = arith.select %c, %x, %y : tensor<?xf32>"""
    results = {"%bits": "tensor<2xi32>", "%im": "tensor<?xf32>", "%chosen": "tensor<?xf32>"}
    x, y = np.float32([1.5, -2]), np.float32([7, 8, 9])
    source = function("%x: tensor<?xf32>, %y: tensor<?xf32>, %c: i1", body, results)
    check_program(source, [x, y, False], [x.view(np.int32), 2 * x * x, y])


def test_a_poison_tensor_can_be_filled():
    body = """
      %room = ub.poison : tensor<9xi32>
      %r = tensor.insert_slice %x into %room[3] [1] [1] : tensor<1xi32> into tensor<9xi32>"""
    expected = np.ma.masked_equal(np.int32([0, 0, 0, 7, 0, 0, 0, 0, 0]), 0)
    check_program(function("%x: tensor<1xi32>", body, {"%r": "tensor<9xi32>"}), [np.int32([7])], expected)


def test_the_forms_of_earlier_and_later_releases():
    t = "tensor<2x2xf32>"
    maps = "[affine_map<(m, n, k) -> (k, m)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>]"
    body = f"""
      %t = bufferization.to_tensor %m : memref<2x2xf32>
      %a = linalg.elemwise_unary {{fun = #linalg.unary_fn<negf>}} ins(%t : {t}) outs(%x : {t}) -> {t}
      %b = linalg.elemwise_binary ins(%a, %k : {t}, i8) outs(%x : {t}) -> {t}
      %c = linalg.matmul ins(%x, %b : {t}, {t}) outs(%x : {t}) -> {t} indexing_maps = {maps}
      %d = linalg.map ins(%c : {t}) outs(%x : {t}) (%in: f32, %init: f32) {{ linalg.yield %in : f32 }}
      %f = linalg.elementwise <sub> ins(%d, %x : {t}, {t}) outs(%x : {t}) -> {t}
      %buffer = bufferization.to_memref %f : memref<2x2xf32>
      %e = bufferization.to_tensor %buffer : memref<2x2xf32>"""
    x, m = np.float32([[1, 2], [3, 4]]), np.float32([[5, 6], [7, 9]])
    source = function(f"%x: {t}, %m: memref<2x2xf32>, %k: i8", body, {"%e": t})
    check_program(source, [x, m, -2], x.T @ (-m - 2))


ROW = "tensor<?xf32>"
WINDOW = "affine_map<(i) -> ((i * 3) mod 4)>, affine_map<(i) -> (i)>"
MISMATCHES = {
    f"arith.addf %x, %y : {ROW}": "'arith.addf' has operands of different shapes",
    f"linalg.add ins(%x, %x : {ROW}, {ROW}) outs(%y : {ROW}) -> {ROW}": "sizes differ along loop 0",
    f"linalg.conv_1d ins(%y, %x : {ROW}, {ROW}) outs(%x : {ROW}) -> {ROW}": "reach outside its operand 0",
    f"tensor.extract_slice %x[1] [%n] [1] : {ROW} to {ROW}": "does not lie inside its tensor",
    f"tensor.insert_slice %x into %y[0] [%n] [2] : {ROW} into {ROW}": "does not lie inside its tensor",
    f"tensor.insert_slice %y into %y[0] [%n] [1] : {ROW} into {ROW}": "does not fit its slice",
    f"tensor.insert %v into %x[%n] : {ROW}": "index out of range",
    f"tensor.expand_shape %y [[0]] output_shape [%n] : {ROW} into {ROW}": "cannot change the number of elements",
    f"""linalg.generic {{indexing_maps = [{WINDOW}], iterator_types = ["parallel"]}} ins(%x : {ROW}) outs(%y : {ROW}) {{
     ^bb0(%a: f32, %b: f32): linalg.yield %a : f32 }} -> {ROW}""": "reach outside its operand 0",
}


@pytest.mark.parametrize("line", MISMATCHES, ids=lambda line: line.split()[0])
def test_sizes_that_do_not_fit_end_the_run(line):
    source = function(f"%x: {ROW}, %y: {ROW}, %n: index, %v: f32", f"%r = {line}", {"%r": ROW})
    for device in DEVICES:
        with pytest.raises(ProgramFailed, match=MISMATCHES[line]):
            run_program(source, [np.zeros(3), np.zeros(4), 3, 0], device)


def test_a_mismatch_in_a_branch_that_is_not_taken_is_no_error():
    body = f"""
      %a = tensor.cast %x : tensor<2xf32> to {ROW}
      %r = scf.if %c -> {ROW} {{
        %b = tensor.extract_slice %a[0] [3] [1] : {ROW} to tensor<3xf32>
        %d = tensor.cast %b : tensor<3xf32> to {ROW}
        scf.yield %d : {ROW}
      }} else {{ scf.yield %a : {ROW} }}"""
    source, x = function("%x: tensor<2xf32>, %c: i1", body, {"%r": ROW}), np.float32([1, 2])
    check_program(source, [x, False], x)
    with pytest.raises(ProgramFailed, match="does not lie inside"):
        run_program(source, [x, True])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("linalg.copy ins(%y : tensor<3xf32>) outs(%x : tensor<2xf32>) -> tensor<2xf32>", "sizes differ along loop 0"),
        ("tensor.extract_slice %y[2] [2] [1] : tensor<3xf32> to tensor<2xf32>", "does not lie inside its tensor"),
        ("tensor.cast %y : tensor<3xf32> to tensor<2xf32>", "sizes are not those of its type"),
        ("arith.addi %x, %x : tensor<2xf32>", "'arith.addi' works on integers, not on f32"),
        ("linalg.winograd_input_transform", "keep the convolution that it came from"),
    ],
)
def test_refusals(line, message):
    text = refusal(function("%x: tensor<2xf32>, %y: tensor<3xf32>", f"%r = {line}", {"%r": "tensor<2xf32>"}))
    assert text.startswith("k.mlir:2:6: error: ")
    assert message in text


def test_a_loop_that_must_run_in_order_may_be_long():
    maps = "affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i + j)>"
    body = f"""%r = linalg.generic {{indexing_maps = [{maps}], iterator_types = ["reduction", "reduction"]}}
      ins(%x : tensor<?x2xi32>) outs(%y : tensor<?xi32>) {{
      ^bb0(%a: i32, %b: i32):
        %c = arith.addi %a, %b : i32
        linalg.yield %c : i32 }} -> tensor<?xi32>"""
    x = np.arange(80_000, dtype=np.int32).reshape(-1, 2)
    expected = np.pad(x[:, 0], (0, 1)) + np.pad(x[:, 1], (1, 0))
    source = function("%x: tensor<?x2xi32>, %y: tensor<?xi32>", body, {"%r": "tensor<?xi32>"})
    check_program(source, [x, np.zeros_like(expected)], expected)


def test_elementwise_ops_and_slices_are_one_kernel():
    body = """
      %a = math.exp %x : tensor<8xf32>
      %b = tensor.extract_slice %a[1] [4] [2] : tensor<8xf32> to tensor<4xf32>
      %c = tensor.concat dim(0) %b, %y : (tensor<4xf32>, tensor<4xf32>) -> tensor<8xf32>
      %d = arith.mulf %c, %x : tensor<8xf32>"""
    assert kernel_count(function("%x: tensor<8xf32>, %y: tensor<4xf32>", body, {"%d": "tensor<8xf32>"})) == 1


def test_linalg_in_a_kernel_is_loops():
    row = "memref<3xf32, strided<[1], offset: ?>>"
    body = f"""
      %x = memref.subview %a[%i, 0] [1, 3] [1, 1] : memref<4x3xf32> to {row}
      %y = memref.subview %c[%i, 0] [1, 3] [1, 1] : memref<4x3xf32> to {row}
      %t = memref.alloca() : memref<3xf32>
      linalg.abs ins(%x : {row}) outs(%t : memref<3xf32>)
      linalg.vecmat ins(%t, %b : memref<3xf32>, memref<3x3xf32>) outs(%y : {row})"""
    source = kernel("%a: memref<4x3xf32>, %b: memref<3x3xf32>, %c: memref<4x3xf32>", body, block=4)
    a, b = np.arange(-6, 6, dtype=np.float32).reshape(4, 3), np.arange(9, dtype=np.float32).reshape(3, 3)
    check(source, [a, b, a + 1], a + 1 + abs(a) @ b)


def test_tensors_and_softmax_in_a_kernel():
    t, m = "tensor<3x3xf32>", "memref<3x3xf32>"
    doubling = "\n".join(f"%d{k + 1} = arith.maximumf %d{k}, %d{k} : {t}" for k in range(40))
    body = f"""
      %t = bufferization.to_tensor %a restrict writable : {m} to {t}
      %d0 = linalg.matmul ins(%t, %t : {t}, {t}) outs(%t : {t}) -> {t}
      {doubling}
      %sum = arith.addf %d40, %t : {t}
      %moved = linalg.transpose ins(%sum : {t}) outs(%t : {t}) permutation = [1, 0]
      bufferization.materialize_in_destination %moved in writable %a : ({t}, {m}) -> ()
      linalg.softmax dimension(0) ins(%b : memref<?x?xf32>) outs(%b : memref<?x?xf32>)"""
    a, b = np.arange(9, dtype=np.float32).reshape(3, 3), np.float32([[1, 2], [0, 5], [3, 3]])
    expected = [(a @ a + 2 * a).T, np.exp(b) / np.exp(b).sum(0)]
    check(kernel(f"%a: {m}, %b: memref<?x?xf32>", body), [a, b], expected, targets=["vulkan", "cpu"], rtol=1e-5)


def test_linalg_beside_a_kernel_is_no_program():
    clear = """func.func @clear(%m: memref<2xi32>, %v: i32) {
      linalg.fill ins(%v : i32) outs(%m : memref<2xi32>)
      return
    }"""
    main = """func.func @main(%m: memref<2xi32>, %v: i32)
        attributes {gpu.kernel, gpu.known_block_size = array<i32: 1, 1, 1>} {
      call @clear(%m, %v) : (memref<2xi32>, i32) -> ()
      return
    }"""
    assert b'"programs"' in compiled(clear)["json"]
    assert b'"programs"' not in compiled(clear + main)["json"]
    check(clear + main, [np.int32([0, 0]), np.int32(7)], {0: [7, 7]})
