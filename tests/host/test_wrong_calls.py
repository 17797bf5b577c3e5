"""What a launch takes for a wrong call, at the edges of what the manual says."""

import numpy as np
import pytest
from hosts import COMMAND, PROJECT, run

import spvforge
from harness import kernel

SHADER = """#version 450
layout(local_size_x = 1) in;
layout(binding = 1) restrict buffer A { int a[]; };
void main() { a[0] = 7; }
"""
HOST = """
#include "k.h"
int main(void) {
    const uint32_t grid[3] = {1, 1, 1};
    spvforge_device *device;
    spvforge_buffer *a;
    int32_t found = 0;
    if (spvforge_open_cpu(1, &device) || spvforge_allocate(device, 4, NULL, &a)) return 1;
    const void *values[] = {a, a};
    if (spvforge_launch(device, k_table[0], grid, NULL, values, NULL) || spvforge_read(a, 0, 4, &found)) return 1;
    spvforge_close(device);
    return found;
}
"""


def test_the_value_of_a_skipped_binding_is_ignored(tmp_path):
    (tmp_path / "k.comp").write_text(SHADER)
    (tmp_path / "host.c").write_text(HOST)
    run(tmp_path, "glslangValidator", "-V", "k.comp", "-o", "k.spv")
    run(tmp_path, *COMMAND, "compile", "k.spv", "--emit", "h,o", "--restrict")
    runtime = run(tmp_path, *COMMAND, "runtime", "--no-vulkan").splitlines()
    run(tmp_path, "cc", "-DSPVFORGE_WITH_CPU", "host.c", "k.o", *runtime, "-lm", "-lpthread", "-o", "host")
    run(tmp_path, "./host", status=7)


def test_an_integer_past_all_floats():
    x = np.zeros(1, np.float32)
    with pytest.raises(ValueError, match="'a' is f32: int too large"):
        spvforge.load(PROJECT / "kernels.mlir").saxpy(x, x.copy(), 10**400, grid=1)


def test_an_index_must_reach_each_scalar_of_an_array_of_vectors(tmp_path):
    (tmp_path / "k.mlir").write_text(kernel("%m: memref<?xvector<4xi8>>", ""))
    main, untouched = spvforge.load(tmp_path / "k.mlir").main, np.empty(((1 << 29) + 1, 4), np.int8)
    main(untouched[:-1], grid=1)
    with pytest.raises(ValueError, match="too large for an index of 32 bits"):
        main(untouched, grid=1)
