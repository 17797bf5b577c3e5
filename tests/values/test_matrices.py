"""Cooperative matrices: on lavapipe's own, which are 8 by 8, and emulated."""

import numpy as np
import pytest

import spvforge
from harness import check, kernel
from harness.compiling import disassembly, refusal
from harness.tables import check_printed_forms
from spirv_input.binaries import glsl, rewritten

NATIVE = "vulkan1.3+CooperativeMatrixKHR+Float16+Int8+StorageBuffer16BitAccess+StorageBuffer8BitAccess"
ALL = (NATIVE, "vulkan1.1", "cpu", "object", "opencl2.0", "opencl1.2", "vulkan1.0")
NUMBERS = np.random.default_rng(0).integers(-9, 9, (3, 16, 16))
CONSTANTS = "\n".join(f"%c{n} = arith.constant {n} : index" for n in (0, 1, 8, 16))


def matrix(element, use, shape="8x8"):
    return f'!gpu.mma_matrix<{shape}x{element}, "{use}Op">'


def load(name, place, memref, type, more=""):
    return f"%{name} = gpu.subgroup_mma_load_matrix {place} {{leadDimension = 16 : index{more}}} : {memref} -> {type}"


def store(name, place, memref, type, more=""):
    return f"gpu.subgroup_mma_store_matrix %{name}, {place} {{leadDimension = 16 : index{more}}} : {type}, {memref}"


def tiled_product(left, right, total, shape="8x8"):
    """`c += a @ b.T`, with a workgroup for each row of tiles. The factor `b` goes through workgroup memory."""
    factors, totals = (f"memref<16x16x{element.lstrip('su')}>" for element in (left, total))
    shared = factors.replace(">", ", #gpu.address_space<workgroup>>")
    a, b, c = matrix(left, "A", shape), matrix(right, "B", shape), matrix(total, "C", shape)
    body = f"""{CONSTANTS}
        %tile = arith.constant {shape.partition("x")[0]} : index
        %group = gpu.block_id x
        %own = gpu.thread_id x
        %row = arith.muli %group, %tile : index
        scf.for %k = %own to %c16 step %c8 {{
          %line = vector.load %b[%k, %c0] : {factors}, vector<16x{left.lstrip("su")}>
          vector.store %line, %s[%k, %c0] : {shared}, vector<16x{left.lstrip("su")}>
        }}
        gpu.barrier
        scf.for %column = %c0 to %c16 step %tile {{
          {load("start", "%c[%row, %column]", totals, c)}
          %sum = scf.for %k = %c0 to %c16 step %tile iter_args(%so_far = %start) -> {c} {{
            {load("x", "%a[%row, %k]", factors, a)}
            {load("y", "%s[%column, %k]", shared, b, ", transpose")}
            %more = gpu.subgroup_mma_compute %x, %y, %so_far {{b_transpose}} : {a}, {b} -> {c}
            scf.yield %more : {c}
          }}
          {store("sum", "%c[%row, %column]", totals, c)}
        }}"""
    return kernel(f"%a: {factors}, %b: {factors}, %c: {totals}", body, 8, attributions=f"workgroup(%s: {shared})")


def test_a_tiled_product():
    source, (a, b), c = tiled_product("f16", "f16", "f32"), np.float16(NUMBERS[:2]), np.float32(NUMBERS[2])
    check(source, [a, b, c], c + a @ b.T, 2, ALL)
    check_printed_forms(source)
    assert "OpCooperativeMatrixMulAddKHR" in disassembly(source, NATIVE)
    assert "Cooperative" not in disassembly(source) + disassembly(source, NATIVE.replace("+Float16", ""))


@pytest.mark.parametrize(("sign", "dtype"), [("s", np.int8), ("u", np.uint8)])
def test_integers(sign, dtype):
    (a, b), c = (NUMBERS[:2] * 14).astype(dtype), np.int32(NUMBERS[2])
    check(tiled_product(f"{sign}i8", f"{sign}i8", "i32"), [a, b, c], c + np.int32(a) @ b.T, 2, [NATIVE, "cpu"])


def test_demoted_doubles():
    a, b, c = np.float64(NUMBERS)
    check(tiled_product("f64", "f64", "f64"), [a, b, c], c + a @ b.T, 2, NATIVE, demote_f64=True)


def test_elementwise_ops_in_place_and_through_a_call():
    halves, floats, h, f = "memref<16x16xf16>", "memref<16x16xf32>", matrix("f16", "C"), matrix("f32", "C")
    declarations = f"""func.func @larger(%x: {h}, %y: {h}) -> {h} {{
        %r = gpu.subgroup_mma_elementwise maxf %x, %y : ({h}, {h}) -> {h}
        return %r : {h}
    }}"""
    body = f"""{CONSTANTS}
        %half = gpu.subgroup_id : index
        %row = arith.muli %half, %c8 : index
        {load("x", "%a[%row, %c0]", halves, h)}
        %two = arith.constant 2.0 : f16
        %twos = gpu.subgroup_mma_constant_matrix %two : {h}
        %n = gpu.subgroup_mma_elementwise negatef %x : ({h}) -> {h}
        %q = gpu.subgroup_mma_elementwise divf %n, %twos : ({h}, {h}) -> {h}
        %m = func.call @larger(%q, %x) : ({h}, {h}) -> {h}
        %is_first = arith.cmpi eq, %half, %c0 : index
        %chosen = arith.select %is_first, %m, %n : {h}
        %w = gpu.subgroup_mma_elementwise extf %chosen : ({h}) -> {f}
        {store("w", "%c[%row, %c8]", floats, f)}
        {store("x", "%a[%row, %c0]", halves, h, ", transpose")}"""
    a, c = np.float16(NUMBERS[0] + 0.5), np.zeros((16, 16), np.float32)
    turned, expected = a.copy(), c.copy()
    turned[:8, :8], turned[8:, :8] = a[:8, :8].T, a[8:, :8].T
    expected[:8, 8:], expected[8:, 8:] = np.maximum(a, -a / 2)[:8, :8], -a[8:, :8]
    source = kernel(f"%a: {halves}, %c: {floats}", body, 16, declarations)
    check(source, [a, c], [turned, expected], 1, ALL[:3], subgroup_size=8)
    check_printed_forms(source)


@pytest.mark.parametrize(
    ("start", "stride", "is_native"),
    [("%c8", 16, True), ("%c1", 16, False), ("%c0", 9, False), ("%beside", 16, False), ("%group", 8, True)],
)
def test_rows_that_vulkan_would_find_misaligned_are_emulated(start, stride, is_native):
    halves, tile, h = "memref<256xf16>", "memref<16x16xf16>", matrix("f16", "C")
    body = f"""{CONSTANTS}
        %group = gpu.block_id x
        %row = arith.muli %group, %c8 : index
        %beside = arith.addi %row, %c1 : index
        %x = gpu.subgroup_mma_load_matrix %a[{start}] {{leadDimension = {stride} : index}} : {halves} -> {h}
        {store("x", "%c[%row, %c0]", tile, h)}"""
    source, a, c = kernel(f"%a: {halves}, %c: {tile}", body, 8), np.arange(256, dtype="f2"), np.zeros((16, 16), "f2")
    expected, first = c.copy(), {"%c8": 8, "%c1": 1, "%beside": 1}.get(start, 0)
    expected[:8, :8] = a[first + stride * np.arange(8)[:, None] + np.arange(8)]
    assert ("OpCooperativeMatrixLoadKHR" in disassembly(source, NATIVE)) == is_native
    check(source, [a, c], expected, 1, [NATIVE])


SHADER = """#version 450
    #extension GL_KHR_cooperative_matrix : require
    #extension GL_KHR_memory_scope_semantics : require
    #extension GL_EXT_shader_explicit_arithmetic_types : require
    layout(local_size_x = 8) in;
    layout(binding = 0) buffer A { ELEMENT a[]; };
    layout(binding = 1) buffer C { float c[]; };
    #define MATRIX(T, USE) coopmat<T, gl_ScopeSubgroup, 8, 8, gl_MatrixUse##USE>
    void main() {
        MATRIX(float16_t, A) x;
        MATRIX(float16_t, B) y;
        MATRIX(float, Accumulator) sums[2];
        coopMatLoad(x, a, 0, 16 / PACKED, gl_CooperativeMatrixLayoutRowMajor);
        for (int i = 0; i < x.length(); i++) x[i] += 1.0hf;
        for (int k = 0; k < 2; k++) {
            coopMatLoad(y, a, 8 * k / PACKED, 16 / PACKED, gl_CooperativeMatrixLayoutColumnMajor);
            sums[k] = coopMatMulAdd(x, y, MATRIX(float, Accumulator)(3.0));
        }
        coopMatStore(sums[0] * 2.0 - sums[1], c, 0, 8, gl_CooperativeMatrixLayoutRowMajor);
    }"""


@pytest.mark.parametrize(("element", "packed"), [("float16_t", 1), ("uvec4", 8)])
def test_a_shader(element, packed):
    binary = glsl(SHADER.replace("ELEMENT", element).replace("PACKED", str(packed)), "--target-env", "vulkan1.3")
    a, c = np.float16(NUMBERS[0]), np.zeros((8, 8), np.float32)
    expected = np.float32(2 * ((a[:8, :8] + 1) @ a[:8, :8].T + 3) - ((a[:8, :8] + 1) @ a[:8, 8:].T + 3))
    arguments = [a.ravel() if packed == 1 else a.view(np.uint32).reshape(-1, 4), c.ravel()]
    check(binary, arguments, expected.ravel(), 1, ["vulkan", "cpu"])
    for target in (NATIVE, "vulkan1.1+GroupNonUniformShuffle"):
        np.testing.assert_array_equal(rewritten(binary, target=target).run(arguments, 1)[1], expected.ravel())


def test_a_saturating_product_in_the_spirv_dialect():
    a, b, c = (
        f"!spirv.coopmatrix<2x2x{rest}>"
        for rest in ("i8, Subgroup, MatrixA", "i8, Subgroup, MatrixB", "i16, Subgroup, MatrixAcc")
    )
    blocks = {
        name: f"!spirv.ptr<!spirv.struct<(!spirv.rtarray<{name}, stride={size}> [0])>, StorageBuffer>"
        for name, size in (("i8", 1), ("i16", 2))
    }
    bytes, shorts = "!spirv.ptr<i8, StorageBuffer>", "!spirv.ptr<i16, StorageBuffer>"
    source = f"""spirv.module Logical GLSL450 {{
      spirv.GlobalVariable @a bind(0, 0) : {blocks["i8"]}
      spirv.GlobalVariable @c bind(0, 1) : {blocks["i16"]}
      spirv.func @main() "None" {{
        %zero = spirv.Constant 0 : i32
        %two = spirv.Constant 2 : i32
        %a = spirv.mlir.addressof @a : {blocks["i8"]}
        %c = spirv.mlir.addressof @c : {blocks["i16"]}
        %p = spirv.AccessChain %a[%zero, %zero] : {blocks["i8"]}, i32, i32 -> {bytes}
        %q = spirv.AccessChain %c[%zero, %zero] : {blocks["i16"]}, i32, i32 -> {shorts}
        %x = spirv.KHR.CooperativeMatrixLoad %p, %two, <RowMajor>, <Aligned>, 4 : {bytes}, i32 -> {a}
        %y = spirv.KHR.CooperativeMatrixLoad %p, %two, <ColumnMajor> : {bytes}, i32 -> {b}
        %z = spirv.Constant dense<-1000> : {c}
        %r = spirv.KHR.CooperativeMatrixMulAdd %x, %y, %z, <ASigned|CSigned|ResultSigned|AccSat> : {a}, {b} -> {c}
        spirv.KHR.CooperativeMatrixStore %q, %r, %two, <RowMajor> : {shorts}, {c}, i32
        spirv.Return
      }}
      spirv.EntryPoint "GLCompute" @main
      spirv.ExecutionMode @main "LocalSize", 3, 1, 1
    }}"""
    x = np.int8([[-128, -120], [3, 100]])
    expected = np.clip(np.int64(x) @ x.view(np.uint8).T - 1000, -32768, 32767).astype(np.int16)
    check(source, [x.ravel(), np.zeros(4, np.int16)], expected.ravel(), 1, ["vulkan1.1", "cpu"])


def test_the_runtime_checks_a_devices_shapes(tmp_path):
    def product(shape, totals):
        (tmp_path / "k.mlir").write_text(tiled_product("f16", "f16", totals, shape))
        (a, b), c = np.float16(NUMBERS[:2]), np.zeros((16, 16), np.float32)
        spvforge.load(tmp_path / "k.mlir", "vulkan", target=NATIVE).main(a, b, c, grid=2)
        np.testing.assert_array_equal(c, a @ b.T)

    product("8x8", "f32")
    with pytest.raises(spvforge.DeviceError, match="needs a cooperative matrix of 4 by 4"):
        product("4x4", "f32")


def test_factors_that_do_not_fit_are_refused():
    source = tiled_product("f16", "f16", "f32").replace(matrix("f16", "B"), matrix("f16", "B", "4x8"))
    assert "shapes do not fit a product" in refusal(source)
