"""Buffers: narrow elements, dynamic layouts, overlap, and memrefs that are chosen at run time."""

import numpy as np
import pytest

from harness import DTYPES, EMULATED, TARGETS, build, check, check_elementwise, elementwise, kernel
from spvforge.diagnostics import CompileError

STORAGE = "+StorageBuffer8BitAccess+StorageBuffer16BitAccess"
NARROW_TARGETS = (*TARGETS, f"vulkan1.2{STORAGE}", "vulkan1.2+Int8+Int16+Float16", "object")
NARROW = ["i1", "i8", "i16", "f16", "bf16"]


def test_neighbours_that_store_into_one_word_lose_nothing():
    """Every third element, and the odd end of the last word, must keep what they held."""
    size = 4099
    buffers = {name: f"memref<{size}x{name}>" for name in NARROW}
    copies = "\n".join(
        f"%{name} = memref.load %from_{name}[%i] : {type}\nmemref.store %{name}, %to_{name}[%i] : {type}"
        for name, type in buffers.items()
    )
    body = f"""%c0 = arith.constant 0 : index
        %c3 = arith.constant 3 : index
        %size = arith.constant {size} : index
        %third = arith.remui %i, %c3 : index
        %is_chosen = arith.cmpi ne, %third, %c0 : index
        %is_inside = arith.cmpi ult, %i, %size : index
        %copies = arith.andi %is_chosen, %is_inside : i1
        scf.if %copies {{
          {copies}
        }}"""
    parameters = ", ".join(f"%{side}_{name}: {type}" for side in ("from", "to") for name, type in buffers.items())
    random = np.random.default_rng(0)
    sources, targets = ([random.integers(-2, 2, size).astype(DTYPES[name]) for name in NARROW] for _ in range(2))
    copied = [np.where(np.arange(size) % 3, source, target) for source, target in zip(sources, targets)]
    check(kernel(parameters, body, block=6), sources + targets, sources + copied, -(-size // 6), NARROW_TARGETS)


def test_a_loaded_bit_is_usable_by_any_op():
    a, b = np.array([[False, False, True, True], [False, True, False, True]])
    body = """%r0 = arith.addi %a, %b : i1
        %r1 = arith.cmpi slt, %a, %b : i1
        %r2 = arith.extsi %a : i1 to i8
        %five = arith.constant 5 : i32
        %wide = arith.extui %b : i1 to i32
        %r3 = scf.if %a -> i32 { scf.yield %five : i32 } else { scf.yield %wide : i32 }
        %six = arith.addi %five, %wide : i32
        %r4 = arith.trunci %six : i32 to i1"""
    check_elementwise(body, [a, b], [a ^ b, a & ~b, -np.int8(a), np.int32(np.where(a, 5, b)), ~b], NARROW_TARGETS)


@pytest.mark.parametrize("scalars", ["buffers", "push-constants"])
def test_scalar_arguments_of_every_type(scalars):
    names = [*DTYPES, "index"]
    values = [np.array(-3 - k).astype(DTYPES.get(name, int)) for k, name in enumerate(names)]
    parameters = [f"%{name}: {name}" for name in names] + [f"%to_{name}: memref<?x{name}>" for name in names]
    body = "\n".join(f"memref.store %{name}, %to_{name}[%i] : memref<?x{name}>" for name in names)
    outputs = [np.zeros(3, value.dtype) for value in values]
    check(kernel(", ".join(parameters), body), values + outputs, values + values, 3, scalars=scalars)


@pytest.mark.parametrize("index_bits", [32, 64])
def test_dynamic_shapes_and_strided_layouts(index_bits):
    strided, fixed = "memref<?x?xi16, strided<[?, ?], offset: ?>>", "memref<?x3xi16, strided<[1, 8], offset: 2>>"
    dense = "memref<?x2x?xi16>"
    body = f"""%c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %columns = memref.dim %a, %c1 : {strided}
        scf.for %j = %c0 to %columns step %c1 {{
          %x = memref.load %a[%i, %j] : {strided}
          %y = memref.load %b[%i, %j] : {fixed}
          %sum = arith.addi %x, %y : i16
          memref.store %sum, %out[%i, %c0, %j] : {dense}
          %size = memref.dim %out, %j : {dense}
          %narrow = arith.index_cast %size : index to i16
          memref.store %narrow, %out[%i, %c1, %j] : {dense}
        }}"""
    a = np.arange(70, dtype=np.int16).reshape(7, 10)[5:0:-1, 2:8:2]
    b = (100 * np.arange(26, dtype=np.int16))[2:].reshape(3, 8).T[:5]
    expected = np.stack([a + b, np.broadcast_to([5, 2, 3], a.shape)], axis=1)
    source = kernel(f"%a: {strided}, %b: {fixed}, %out: {dense}", body)
    check(source, [a, b, np.zeros((5, 2, 3), np.int16)], expected, 5, index_bits=index_bits)


def test_reinterpret_cast_honours_an_offset_that_its_type_leaves_out():
    body = """%at = affine.apply affine_map<(i)[s] -> ((i - 4) floordiv 3 + (i - 4) mod 3 + (i - 4) ceildiv 2 + s)>
            (%i)[%shift]
        %view = memref.reinterpret_cast %in to offset: [%at], sizes: [], strides: [] : memref<f32> to memref<f32>
        %x = memref.load %view[] : memref<f32>
        memref.store %x, %out[%i] : memref<9xf32>"""
    data, i = np.arange(20, dtype=np.float32), np.arange(9) - 4
    source = kernel("%in: memref<f32>, %shift: index, %out: memref<9xf32>", body)
    check(source, [data, 8, np.zeros(9, np.float32)], data[i // 3 + i % 3 - (-i // 2) + 8], 9)


def test_a_store_is_seen_through_an_overlapping_argument():
    body = """%before = memref.load %b[%i] : memref<8xi32>
        %doubled = arith.addi %before, %before : i32
        memref.store %doubled, %a[%i] : memref<8xi32>
        %after = memref.load %b[%i] : memref<8xi32>
        memref.store %after, %out[%i] : memref<8xi32>"""
    data = np.arange(8, dtype=np.int32)
    source = kernel("%a: memref<8xi32>, %b: memref<8xi32>, %out: memref<8xi32>", body, block=8)
    check(source, [data, data, np.zeros_like(data)], [2 * data] * 3, targets=(*TARGETS, "object"))


@pytest.mark.parametrize("element", ["i8", "i32"])
def test_memrefs_chosen_at_run_time(element):
    """Invocation i swaps its two buffers i times, and adds to the first the size of the second."""
    type = f"memref<?x{element}>"
    helper = f"""func.func private @add_size(%to: {type}, %of: {type}, %i: index) {{
          %c0 = arith.constant 0 : index
          %size = memref.dim %of, %c0 : {type}
          %step = arith.index_cast %size : index to {element}
          %x = memref.load %to[%i] : {type}
          %sum = arith.addi %x, %step : {element}
          memref.store %sum, %to[%i] : {type}
          return
        }}"""
    body = f"""%c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %c5 = arith.constant 5 : index
        %swapped:2 = scf.for %k = %c0 to %i step %c1 iter_args(%x = %a, %y = %b) -> ({type}, {type}) {{
          scf.yield %y, %x : {type}, {type}
        }}
        %is_late = arith.cmpi ugt, %i, %c5 : index
        %is_first = arith.cmpi eq, %i, %c0 : index
        %target = scf.if %is_late -> {type} {{ scf.yield %c : {type} }} else {{ scf.yield %swapped#0 : {type} }}
        %other = arith.select %is_first, %c, %swapped#1 : {type}
        %is_fifth = arith.cmpi eq, %i, %c5 : index
        cf.cond_br %is_fifth, ^add(%other, %target : {type}, {type}), ^add(%target, %other : {type}, {type})
      ^add(%to: {type}, %of: {type}):
        func.call @add_size(%to, %of, %i) : ({type}, {type}, index) -> ()"""
    buffers = [np.arange(size, dtype=DTYPES[element]) for size in (8, 9, 10)]
    expected = [buffer.copy() for buffer in buffers]
    for i in range(8):
        to, of = expected[2 if i > 5 else i % 2], expected[2 if i == 0 else 1 - i % 2]
        to, of = (of, to) if i == 5 else (to, of)
        to[i] += len(of)
    source = kernel(f"%a: {type}, %b: {type}, %c: {type}", body, 8, helper)
    check(source, buffers, expected, targets=(*TARGETS, "vulkan1.1+VariablePointers"))


def test_f64_without_its_capability_is_a_located_error():
    source = elementwise("%r = arith.addf %a, %a : f64", ["f64"], "f64", 4)
    assert "Float64" in build(source, EMULATED).reflection["capabilities"]
    with pytest.raises(CompileError, match=r":\d+:\d+: error: .*Float64"):
        build(source, "vulkan1.1")
