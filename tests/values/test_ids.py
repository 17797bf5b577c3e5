"""Ids and dimensions in all three axes, and files with several kernels."""

import itertools

import numpy as np
import pytest

from harness import TARGETS, check, kernel
from harness.compiling import compiled

NAMES = ["global_id", "thread_id", "block_id", "block_dim", "grid_dim"]


@pytest.mark.parametrize(("is_stated", "index_bits"), [(True, None), (False, None), (False, 64)])
def test_ids_and_dimensions(is_stated, index_bits):
    grid, block = np.array([3, 2, 4]), np.array([2, 5, 3])
    type = "memref<6x10x12x15xindex>"
    queries = list(itertools.product(NAMES, "xyz"))
    body = [f"%{name}_{axis} = gpu.{name} {axis}" for name, axis in queries]
    for k, (name, axis) in enumerate(queries):
        body.append(f"%c{k} = arith.constant {k} : index")
        body.append(f"memref.store %{name}_{axis}, %out[%global_id_x, %global_id_y, %global_id_z, %c{k}] : {type}")
    ids = np.moveaxis(np.indices(grid * block), 0, -1)
    expected = np.concatenate(np.broadcast_arrays(ids, ids % block, ids // block, block, grid), axis=-1)
    source = kernel(f"%out: {type}", "\n".join(body), tuple(block) if is_stated else None)
    check(
        source,
        [np.zeros_like(expected)],
        expected,
        grid,
        (*TARGETS, "object"),
        block=tuple(block),
        index_bits=index_bits,
    )


def test_kernels_that_share_a_name_are_named_by_their_modules():
    def module(name, size):
        return f"""gpu.module @{name} {{
          gpu.func @fill(%out: memref<{size}xindex>) kernel
              attributes {{known_block_size = array<i32: {size}, 1, 1>}} {{
            %i = gpu.thread_id x
            %size = gpu.block_dim x
            memref.store %size, %out[%i] : memref<{size}xindex>
            gpu.return
          }}
        }}"""

    source = module("small", 2) + module("large", 7)
    for name, size in [("small", 2), ("large", 7)]:
        check(source, [np.zeros(size, int)], size, kernel=f"{name}_fill")


SIZE = 24  # so that 2^32 falls inside a workgroup, and inside a gang
FIRST = 2**32 // SIZE - 2


def far_ids(axis, block, between=""):
    """Five workgroups from FIRST on store the global id, the same from its parts, and the size of the grid."""
    type = "memref<3x120xindex>"
    body = [f"%{name} = gpu.{name} {axis}" for name in NAMES]
    body += [f"%c{k} = arith.constant {k} : index" for k in range(3)]
    body.append(f"""%start = arith.constant {FIRST * SIZE} : index
        %base = arith.muli %block_id, %block_dim : index
        %by_hand = arith.addi %base, %thread_id : index
        %size = arith.muli %grid_dim, %block_dim : index
        %place = arith.subi %by_hand, %start : index
        {between}""")
    body += [f"memref.store %{v}, %out[%c{k}, %place] : {type}" for k, v in enumerate(["global_id", "by_hand", "size"])]
    return kernel(f"%out: {type}", "\n".join(body), block)


def check_far_ids(source, axis, targets, **keywords):
    ids = FIRST * SIZE + np.arange(120)
    expected = np.stack([ids, ids, np.full(120, (2**32 - 1) * SIZE)])
    grid = [2**32 - 1 if each == axis else 1 for each in "xyz"]
    check(source, [np.zeros_like(expected)], expected, grid, targets, groups=(FIRST, FIRST + 5), **keywords)


@pytest.mark.parametrize("between", ["", "gpu.barrier"])
@pytest.mark.parametrize("is_stated", [True, False], ids=["stated size", "host's size"])
@pytest.mark.parametrize("axis", "xz")
def test_wide_ids_do_not_wrap_on_the_cpu(axis, is_stated, between):
    block = tuple(SIZE if each == axis else 1 for each in "xyz")
    source = far_ids(axis, block if is_stated else None, between)
    check_far_ids(source, axis, ("cpu", "object"), block=block, index_bits=64)


@pytest.mark.parametrize("target", ["vulkan1.1+Int64", "vulkan1.1", "opencl2.0"])
def test_wide_ids_do_not_wrap_in_spirv(target):
    """No driver here takes so large a grid, so the CPU runs the binary."""
    binary = compiled(far_ids("x", SIZE), target, index_bits=64, emit=("spv",))["spv"]
    ids = FIRST * SIZE + np.arange(120)
    expected = np.concatenate([ids, ids, np.full(120, (2**32 - 1) * SIZE)])
    expected = expected.view(np.int32).reshape(-1, 2) if target == "vulkan1.1" else expected
    check(binary, [np.zeros_like(expected)], expected, 2**32 - 1, "cpu", groups=(FIRST, FIRST + 5))


def test_a_wide_builtin_of_spirv_input_does_not_wrap():
    pointer = "!spirv.ptr<!spirv.struct<(i64 [0])>, StorageBuffer>"
    source = f"""spirv.module Logical GLSL450 {{
      spirv.GlobalVariable @id built_in("GlobalInvocationId") : !spirv.ptr<vector<3xi64>, Input>
      spirv.GlobalVariable @out bind(0, 0) : {pointer}
      spirv.func @main() "None" {{
        %id = spirv.mlir.addressof @id : !spirv.ptr<vector<3xi64>, Input>
        %ids = spirv.Load "Input" %id : vector<3xi64>
        %x = spirv.CompositeExtract %ids[0 : i32] : vector<3xi64>
        %out = spirv.mlir.addressof @out : {pointer}
        %zero = spirv.Constant 0 : i32
        %place = spirv.AccessChain %out[%zero] : {pointer}, i32 -> !spirv.ptr<i64, StorageBuffer>
        %old = spirv.AtomicUMax <Device> <None> %place, %x : !spirv.ptr<i64, StorageBuffer>
        spirv.Return
      }}
      spirv.EntryPoint "GLCompute" @main, @id
      spirv.ExecutionMode @main "LocalSize", 4, 1, 1
    }}"""
    check(source, [np.zeros(1, np.int64)], 2**33 + 3, 2**31 + 1, "cpu", groups=(2**31, 2**31 + 1))
    check(source, [np.zeros(1, np.int64)], 11, 3, "vulkan")
