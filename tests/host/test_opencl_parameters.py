"""OpenCL's `local` pointers and structs as parameters, from Python, from the command and from C."""

import subprocess

import numpy as np
import pytest

import spvforge
from spirv_input.binaries import opencl_c

SOURCE = """typedef struct { char shift; float scale; } Settings;
kernel void turn(local float *near, Settings settings, local int *far, global float *data) {
  int i = get_local_id(0), n = get_local_size(0);
  near[i] = data[i]; far[i] = 100 * i;
  barrier(CLK_LOCAL_MEM_FENCE);
  data[i] = settings.scale * near[(i + settings.shift) % n] + far[n - 1 - i];
}"""
SETTINGS = np.array((1, 0.5), np.dtype([("shift", "i1"), ("scale", "f4")], align=True))
CALLER = """#define SPVFORGE_WITH_CPU
#include <stdio.h>
#include "turn.h"
int main(void) {
    const struct { char shift; float scale; } settings = {1, 0.5f};
    const uint32_t grid[3] = {1, 1, 1}, block[3] = {4, 1, 1};
    float data[4] = {0, 2, 4, 6};
    spvforge_device *device;
    spvforge_buffer *buffer;
    if (spvforge_open_cpu(1, &device) || spvforge_allocate(device, sizeof data, data, &buffer)) return 1;
    const int32_t bytes = 16, wrong = -1;
    if (spvforge_launch(device, &turn_kernel, grid, block, (const void *[]){&bytes, &settings, &wrong, buffer}, NULL)
        != SPVFORGE_INVALID) return 2;
    if (turn_launch(device, grid, block, 16, &settings, 16, (spvforge_i8_buffer){buffer})) return 3;
    if (spvforge_read(buffer, 0, sizeof data, data)) return 4;
    printf("%g %g %g %g", data[0], data[1], data[2], data[3]);
    spvforge_close(device);
}"""


def expected(data):
    return 0.5 * np.roll(data, -1) + 100 * np.arange(len(data))[::-1]


@pytest.fixture
def binary(tmp_path):
    (tmp_path / "turn.spv").write_bytes(opencl_c(SOURCE))
    return tmp_path / "turn.spv"


@pytest.mark.parametrize("options", [{"device": "cpu"}, {"device": "vulkan", "target": "vulkan1.1"}])
def test_from_python(binary, options):
    turn = spvforge.load(binary, **options)["turn"]
    for n in (4, 64, 4):  # On Vulkan, each size has a pipeline of its own.
        data = np.arange(n, dtype=np.float32)
        wanted = expected(data)
        turn(4 * n, SETTINGS, 4 * n, data, grid=1, block=n)
        assert (data == wanted).all()
    with pytest.raises(ValueError, match="expected 8 bytes, not 5"):
        turn(16, bytes(5), 16, data, grid=1, block=4)
    with pytest.raises(ValueError, match="must be from 0 to 48,576 bytes"):
        turn(1_000_000, SETTINGS, 100_000, data, grid=1, block=4)


def test_from_the_command(binary, tmp_path):
    data = np.arange(4, dtype=np.float32)
    np.save(tmp_path / "settings.npy", SETTINGS)
    np.save(tmp_path / "data.npy", data)
    command = "spvforge run turn.spv 16 settings.npy 16 data.npy --grid 1 --block 4 --target vulkan1.1 --compare -o out"
    subprocess.run(command.split(), cwd=tmp_path, check=True)
    (output,) = (tmp_path / "out").iterdir()
    assert (np.load(output) == expected(data)).all()


def test_from_c(binary, tmp_path):
    (tmp_path / "main.c").write_text(CALLER)
    script = """spvforge compile turn.spv --emit h,o -o . &&
      cc -Wall -Werror main.c turn.o $(spvforge runtime --no-vulkan) -pthread -lm -ldl -o app"""
    subprocess.run(script, shell=True, cwd=tmp_path, check=True)
    assert subprocess.check_output(tmp_path / "app") == b"301 202 103 0"
