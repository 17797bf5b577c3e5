"""`gpu.dynamic_shared_memory`, whose size is a kernel's last argument."""

import re

import numpy as np
import pytest

from harness import bfloat16, check, kernel
from harness.compiling import disassembly, refusal
from harness.sources import type_of

SHARED = "#gpu.address_space<workgroup>"
BYTES = f"memref<?xi8, {SHARED}>"
TARGETS = ("vulkan", "vulkan1.0+Float64", "cpu", "object")


def reverse(type, array="x", shift=8):
    """Reverses each workgroup's part of `%array` through dynamic memory."""
    view, buffer = f"memref<?x{type}, {SHARED}>", f"memref<?x{type}>"
    return f"""
    scf.execute_region {{
      %bytes = gpu.dynamic_shared_memory : {BYTES}
      %n = gpu.block_dim x
      %t = gpu.thread_id x
      %shift = arith.constant {shift} : index
      %view = memref.view %bytes[%shift][%n] : {BYTES} to {view}
      %own = memref.load %{array}[%i] : {buffer}
      memref.store %own, %view[%t] : {view}
      gpu.barrier
      %j = affine.apply affine_map<(t, n) -> (n - 1 - t)>(%t, %n)
      %other = memref.load %view[%j] : {view}
      memref.store %other, %{array}[%i] : {buffer}
      scf.yield
    }}"""


def reversed_in_groups(array, size):
    return array.reshape(-1, size)[:, ::-1].ravel()


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.float16, bfloat16, np.float32, np.int64, np.float64])
def test_each_element_type(dtype):
    x = np.arange(-37, 37).astype(dtype)
    source = kernel(f"%x: memref<?x{type_of(x)}>", reverse(type_of(x)), 37)
    targets = (*TARGETS, "opencl") if dtype in (np.int8, np.float64) else TARGETS
    check(source, [x, np.int32(8 + 37 * x.itemsize)], {0: reversed_in_groups(x, 37)}, 2, targets)


def test_two_types_in_one_memory_and_a_chosen_workgroup():
    x, y = np.arange(20, dtype=np.float32), np.arange(20, dtype=np.int16)
    source = kernel("%x: memref<?xf32>, %y: memref<?xi16>", reverse("f32", "x", 0) + reverse("i16", "y", 40), None)
    expected = {0: reversed_in_groups(x, 10), 1: reversed_in_groups(y, 10)}
    check(source, [x, y, np.int32(60)], expected, 2, (*TARGETS, "opencl"), block=10)


@pytest.mark.parametrize("size", [0, 13])
def test_the_size_reaches_a_callee(size):
    source = f"""gpu.module @m {{
      func.func @size() -> i32 {{
        %zero = arith.constant 0 : index
        %bytes = gpu.dynamic_shared_memory : {BYTES}
        %n = memref.dim %bytes, %zero : {BYTES}
        %r = index.castu %n : index to i32
        return %r : i32
      }}
      gpu.func @k(%dynamic_shared_memory_size: memref<?xi32>, %add: i32) kernel {{
        %zero = arith.constant 0 : index
        %n = func.call @size() : () -> i32
        %r = arith.addi %n, %add : i32
        memref.store %r, %dynamic_shared_memory_size[%zero] : memref<?xi32>
        gpu.return
      }}
    }}"""
    arguments = [np.zeros(1, np.int32), np.int32(100), np.int32(size)]
    check(source, arguments, {0: [100 + size]}, 1, (*TARGETS, "opencl"), scalars="push-constants")


@pytest.mark.parametrize("type", ["i8", "f16"])
def test_emulated_elements_take_no_more_than_the_launch_gives(type):
    text = disassembly(kernel(f"%x: memref<?x{type}>", reverse(type), 4), "vulkan1.1")
    assert re.search(r"OpSpecConstantOp %uint UDiv %\w+ %uint_4", text)


def test_refusals():
    assert "must give a memref<?xi8" in refusal(kernel("", "%m = gpu.dynamic_shared_memory : memref<?xi8>"))
    library = f"""func.func @f(%i: index) -> i8 {{
      %bytes = gpu.dynamic_shared_memory : {BYTES}
      %r = memref.load %bytes[%i] : {BYTES}
      return %r : i8
    }}"""
    assert "only a gpu.func that is a kernel" in refusal(library)
