"""Ids and dimensions in all three axes, and files with several kernels."""

import itertools

import numpy as np
import pytest

from harness import TARGETS, check, kernel

NAMES = ["global_id", "thread_id", "block_id", "block_dim", "grid_dim"]


@pytest.mark.parametrize("is_stated", [True, False], ids=["stated size", "host's size"])
def test_ids_and_dimensions(is_stated):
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
    check(source, [np.zeros_like(expected)], expected, grid, (*TARGETS, "object"), block=tuple(block))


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
