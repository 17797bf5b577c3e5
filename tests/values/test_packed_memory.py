"""Memrefs of `i4`, `i2` and `f4E2M1FN`, in which elements share a byte."""

import ml_dtypes
import numpy as np
import pytest

import spvforge
from harness import TARGETS, check, kernel
from harness.programs import check_program


def packed(elements, bits):
    """The first element has the lowest bits."""
    each = np.unpackbits(np.asarray(elements).astype(np.uint8).reshape(-1, 1), axis=1, count=bits, bitorder="little")
    return np.packbits(each, bitorder="little")


@pytest.mark.parametrize("bits", [4, 2])
def test_neighbours_load_store_and_update_at_once(bits):
    t, table = f"i{bits}", np.arange(7) * 3 % (1 << bits)
    source = kernel(
        f"%in: memref<250x{t}>, %s: {t}, %bytes: memref<256xi8>, %out: memref<251x{t}>, %sums: memref<8x{t}>",
        f"""
        %c1 = arith.constant 1 : index
        %c3 = arith.constant 3 : index
        %c7 = arith.constant 7 : index
        %last = arith.constant 49 : index
        %own = gpu.thread_id x
        %other = arith.subi %last, %own : index
        %x = memref.load %in[%i] : memref<250x{t}>
        memref.store %x, %shared[%own] : memref<50x{t}, #gpu.address_space<workgroup>>
        gpu.barrier
        %y = memref.load %shared[%other] : memref<50x{t}, #gpu.address_space<workgroup>>
        %k = arith.remui %i, %c7 : index
        %table = memref.get_global @table : memref<7x{t}>
        %z = memref.load %table[%k] : memref<7x{t}>
        %view = memref.view %bytes[%c3][] : memref<256xi8> to memref<250x{t}>
        %w = memref.load %view[%i] : memref<250x{t}>
        %yz = arith.addi %y, %z : {t}
        %ws = arith.muli %w, %s : {t}
        %r = arith.xori %yz, %ws : {t}
        %next = arith.addi %i, %c1 : index
        memref.store %r, %out[%next] : memref<251x{t}>
        %old = memref.atomic_rmw addi %x, %sums[%k] : ({t}, memref<8x{t}>) -> {t}""",
        block=50,
        declarations=f"memref.global constant @table : memref<7x{t}> = dense<{table.tolist()}>",
        attributions=f"workgroup(%shared: memref<50x{t}, #gpu.address_space<workgroup>>)",
    )
    x, w = np.random.default_rng(0).integers(0, 1 << bits, (2, 250))
    viewed = np.resize(np.r_[np.uint8([9, 9, 9]), packed(w, bits)], 256)
    result = (x.reshape(5, 50)[:, ::-1].ravel() + table[np.arange(250) % 7]) ^ w * 3
    sums = np.bincount(np.arange(250) % 7, x, 8).astype(int) + 1
    arguments = [packed(x, bits), np.uint8(3), viewed, packed([2] * 251, bits), packed([1] * 8, bits)]
    check(source, arguments, {3: packed([2, *result], bits), 4: packed(sums, bits)}, 5, [*TARGETS, "object"])


def test_vectors_at_any_element():
    source = kernel(
        "%in: memref<3x9xf4E2M1FN>, %whole: memref<3xvector<8xi4>>, %out: memref<3x9xi4>",
        """
        %c1 = arith.constant 1 : index
        %v = vector.load %in[%i, %c1] : memref<3x9xf4E2M1FN>, vector<8xf4E2M1FN>
        %n = arith.fptosi %v : vector<8xf4E2M1FN> to vector<8xi4>
        memref.store %n, %whole[%i] : memref<3xvector<8xi4>>
        %mask = vector.create_mask %i : vector<8xi1>
        vector.maskedstore %out[%i, %c1], %mask, %n : memref<3x9xi4>, vector<8xi1>, vector<8xi4>""",
        block=3,
    )
    codes = (np.arange(27).reshape(3, 9) * 5 % 16).astype(np.uint8)
    numbers = codes.view(ml_dtypes.float4_e2m1fn).astype(np.float32).astype(int)
    masked = np.where((np.arange(9) > 0) & (np.arange(9) <= np.arange(3)[:, None]), numbers, 7)
    arguments = [packed(codes, 4), packed([0] * 24, 4), packed([7] * 27, 4)]
    check(source, arguments, {1: packed(numbers[:, 1:], 4), 2: packed(masked, 4)})


FROM_PYTHON = kernel(
    "%in: memref<?x?xi4, strided<[?, ?], offset: ?>>, %by: i4, %scale: f8E4M3FN, %out: memref<?x6xf4E2M1FN>",
    """
    %j = gpu.global_id y
    %x = memref.load %in[%i, %j] : memref<?x?xi4, strided<[?, ?], offset: ?>>
    %y = arith.addi %x, %by : i4
    %z = arith.sitofp %y : i4 to f8E4M3FN
    %p = arith.mulf %z, %scale : f8E4M3FN
    %r = arith.truncf %p : f8E4M3FN to f4E2M1FN
    memref.store %r, %out[%i, %j] : memref<?x6xf4E2M1FN>""",
)


@pytest.mark.parametrize("device", ["cpu", "vulkan"])
def test_python_passes_arrays_of_ml_dtypes_or_packed_bytes(device, tmp_path):
    (tmp_path / "k.mlir").write_text(FROM_PYTHON)
    main = spvforge.load(tmp_path / "k.mlir", device).main
    x = np.random.default_rng(0).integers(-5, 8, (6, 3)).astype(ml_dtypes.int4).T[::-1]
    expected = ((x.astype(int) - 3) * 0.5).astype(ml_dtypes.float4_e2m1fn).view(np.uint8)
    out = np.zeros((3, 6), ml_dtypes.float4_e2m1fn)
    main(x, -3, 0.51, out, grid=(3, 6))
    assert out.view(np.uint8).tolist() == expected.tolist()
    as_bytes = np.zeros((3, 3), np.uint8)
    main(packed(x.astype(int), 4).reshape(3, 3), ml_dtypes.int4(-3), 0.5, as_bytes, grid=(3, 6))
    assert as_bytes.ravel().tolist() == packed(expected, 4).tolist()
    with pytest.raises(ValueError, match="does not fit in 4 bits"):
        main(x, 16, 1, out, grid=(3, 6))
    with pytest.raises(ValueError, match=r"expected the shape \(any, 6\), not \(3, 12\): each uint8 .* packs 2 "):
        main(x, 1, 1, np.zeros((3, 6), np.uint8), grid=(3, 6))
    with pytest.raises(ValueError, match="overlap, so pass them as packed bytes"):
        main(out.view(ml_dtypes.int4), 1, 1, out, grid=(3, 6))


def test_a_programs_memrefs_are_packed_and_its_tensors_are_not():
    source = """
    memref.global @table : memref<5xi4> = dense<[1, 2, 3, 4, 5]>
    func.func @main(%bytes: memref<4xi8>, %in: memref<5xi4>, %t: tensor<5xi4>) -> (tensor<5xi4>, memref<5xi4>) {
      %c1 = arith.constant 1 : index
      %view = memref.view %bytes[%c1][] : memref<4xi8> to memref<5xi4>
      %table = memref.get_global @table : memref<5xi4>
      %own = memref.alloc() : memref<5xi4>
      linalg.add ins(%view, %table : memref<5xi4>, memref<5xi4>) outs(%own : memref<5xi4>)
      linalg.add ins(%own, %in : memref<5xi4>, memref<5xi4>) outs(%table : memref<5xi4>)
      %sum = bufferization.to_tensor %table restrict : memref<5xi4> to tensor<5xi4>
      %r = arith.muli %sum, %t : tensor<5xi4>
      return %r, %own : tensor<5xi4>, memref<5xi4>
    }"""
    viewed, x, t = np.int8([[7, 0, 9, 3, 15], [1, 1, 8, 2, 6], [3, 5, 7, 1, 2]])
    own = viewed + np.arange(1, 6, dtype=np.int8)
    arguments = [packed([0, 0, *viewed, 0], 4), packed(x, 4), t]
    check_program(source, arguments, [(own + x) * t % 16, own % 16], devices=("cpu", "vulkan"))
