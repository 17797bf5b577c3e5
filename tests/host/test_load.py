"""`spvforge.load` runs kernels on NumPy arrays, on both devices, and refuses wrong calls."""

import struct
from functools import cache

import ml_dtypes
import numpy as np
import pytest
from hosts import PROJECT, run

import spvforge

both_devices = pytest.mark.parametrize("device", ["cpu", "vulkan"])

ELEMENTS = """
gpu.module @m {
  gpu.func @fill(%v: vector<3xf32>, %out: memref<?xvector<3xf32>>) kernel {
    %i = gpu.global_id x
    memref.store %v, %out[%i] : memref<?xvector<3xf32>>
    gpu.return
  }
  gpu.func @turn(%z: complex<f32>, %out: memref<2xcomplex<f32>, strided<[2], offset: 3>>) kernel {
    %i = gpu.global_id x
    memref.store %z, %out[%i] : memref<2xcomplex<f32>, strided<[2], offset: 3>>
    gpu.return
  }
}
"""

SHADER = """#version 450
layout(local_size_x_id = 3, local_size_y = 2) in;
layout(binding = 0) buffer A { float a[]; };
layout(binding = 2) uniform U { vec4 add; };
layout(set = 1, binding = 0) buffer B { float n; float b[]; };
layout(push_constant) uniform P { float factor; int more; };
void main() {
    uint i = gl_GlobalInvocationID.x * 2 + gl_LocalInvocationID.y;
    b[i] = a[i] * factor + add.y + more;
    if (i == 0) n = b.length();
}
"""

REDUCTION = """
gpu.module @m {
  gpu.func @total(%x: memref<?xf32>) kernel {
    %i = gpu.global_id x
    %value = memref.load %x[%i] : memref<?xf32>
    %sum = gpu.all_reduce add %value uniform {} : (f32) -> f32
    memref.store %sum, %x[%i] : memref<?xf32>
    gpu.return
  }
}
"""


@cache
def loaded(device="cpu", name="kernels", **options):
    return spvforge.load(PROJECT / f"{name}.mlir", device, **options)


@both_devices
def test_results_are_written_in_place(device):
    x, y = np.arange(1000, dtype=np.float32), np.ones(1000, np.float32)
    x.flags.writeable = False
    loaded(device).saxpy(x, y, 2.0, grid=16)
    loaded(device)["saxpy"](y, a=3, y=y, grid=(16, 1))
    loaded(device).saxpy(x[:0], y[:0], 1, grid=0)
    assert np.array_equal(y, 4 * (2 * x + 1))


@both_devices
@pytest.mark.parametrize("view", [np.s_[:2, :3], np.s_[::-2, 1::2], np.s_[1:3, 5:2:-1]])
def test_a_view_gives_its_strides(device, view):
    source, out = np.arange(24, dtype=np.int32).reshape(4, 6)[view], np.zeros((2, 3), np.uint32)
    loaded(device).gather(source, out)
    assert np.array_equal(out, source)


@both_devices
@pytest.mark.parametrize("options", [{}, {"scalars": "push-constants", "index_bits": 64}])
def test_scalars_of_each_type(device, options):
    out = np.zeros(7, np.float32)
    loaded(device, **options).scalars(True, 253, -(2**20), np.int16(-300), -(2**40), 0.1, 1.00390626, out)
    assert list(out) == [1, -3, -300, -(2**40), np.float16(0.1), 1.0078125, -(2**20) if options else 0]


def test_bfloat16_scalars_round_to_nearest_even():
    out = np.zeros(7, np.float32)
    for number in np.float32([1.00390625, 1.01171875, -1e-39, 3.4e38, np.inf, -0.0]):
        loaded().scalars(0, 0, 1, 0, 0, 0, number, out)
        assert out[5].tobytes() == number.astype(ml_dtypes.bfloat16).astype(np.float32).tobytes()


@both_devices
def test_vectors_complex_numbers_and_static_layouts(device, tmp_path):
    (tmp_path / "k.mlir").write_text(ELEMENTS)
    module = spvforge.load(tmp_path / "k.mlir", device)
    vectors, numbers = np.zeros((4, 3), np.float32), np.ones(3, np.complex64)
    module.fill([1, 2, 3], vectors, grid=2, block=2)
    module.turn(2 - 3j, numbers[::2], grid=2)
    assert vectors.tolist() == [[1, 2, 3]] * 4
    assert numbers.tolist() == [2 - 3j, 1, 2 - 3j]
    with pytest.raises(ValueError, match="dimension 0 must have a stride of 2, not 1"):
        module.turn(0, numbers[:2], grid=2)


@both_devices
def test_spirv_with_a_skipped_binding_a_push_block_and_one_chosen_size(device, tmp_path):
    (tmp_path / "k.comp").write_text(SHADER)
    run(tmp_path, "glslangValidator", "-V", "k.comp", "-o", "k.spv")
    main = spvforge.load(tmp_path / "k.spv", device).main
    a, add, b = np.arange(8, dtype=np.float32), np.float32([0, 10, 0, 0]), np.zeros(9, np.float32)
    main(a, add, b, grid=2, block=(2, 2), push_constants=struct.pack("fi", 0.5, 100))
    assert b.tolist() == [8, *(a / 2 + 110)]
    with pytest.raises(ValueError, match="push_constants must have 8 bytes"):
        main(a, add, b, grid=2)


@both_devices
def test_a_reduction_counts_as_workgroup_memory(device, tmp_path):
    (tmp_path / "k.mlir").write_text(REDUCTION)
    total, x = spvforge.load(tmp_path / "k.mlir", device).total, np.ones(2048, np.float32)
    total(x, grid=2, block=1024)
    assert set(x) == {1024}
    assert total.reflection["workgroup_memory"] > 0


def test_large_workgroup_memory_fits_on_the_cpu_and_is_refused_on_vulkan():
    value = np.array(5, np.int64)
    loaded("cpu", "roomy").roomy(100_000, value)
    assert value == 200_005
    with pytest.raises(spvforge.DeviceError, match="needs 2000000 bytes of workgroup memory"):
        loaded("vulkan", "roomy").roomy(0, value)


def test_code_that_cannot_be_linked_in_memory_goes_through_the_c_compiler(monkeypatch):
    monkeypatch.setattr("spvforge.runtime.cpu._has_thread_locals", lambda code: True)
    out = np.zeros(6, np.int32)
    spvforge.load(PROJECT / "unsized.mlir").unsized(out, grid=2, block=3)
    assert out.tolist() == [0, 1, 2] * 2


def test_arrays_that_overlap_in_part_run_only_on_the_cpu():
    y = np.float32([1, 2, 3, 4])
    loaded().saxpy(y, y[2:], 2, grid=1)
    assert y.tolist() == [1, 2, 5, 8]
    with pytest.raises(ValueError, match="'x' and 'y' overlap but start apart"):
        loaded("vulkan").saxpy(y, y[2:], 2, grid=1)


F = np.zeros(8, np.float32)
GRID = np.zeros((2, 3), np.int32)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda m: m.saxpy(F, np.zeros(8), 1, grid=1), TypeError, "'y' is memref<?xf32>: expected the dtype float32"),
        (lambda m: m.saxpy([1.0], F, 1, grid=1), TypeError, "expected a NumPy array, not list"),
        (lambda m: m.saxpy(F.reshape(2, 4), F, 1, grid=1), ValueError, "expected the shape (any,), not (2, 4)"),
        (lambda m: m.saxpy(F[::2], F, 1, grid=1), ValueError, "must be C-contiguous"),
        (lambda m: m.saxpy(F.astype(">f4"), F, 1, grid=1), ValueError, "byte order"),
        (lambda m: m.saxpy(F, np.broadcast_to(F, 8), 1, grid=1), ValueError, "read-only"),
        (lambda m: m.saxpy(F, F, "2", grid=1), TypeError, "expected a number, not str"),
        (lambda m: m.saxpy(F, F, grid=1), TypeError, "saxpy(x, y, a) was not given a"),
        (lambda m: m.saxpy(F, F, 1, x=F, grid=1), TypeError, "was given 'x' twice"),
        (lambda m: m.saxpy(F, F, 1), ValueError, "needs a grid"),
        (lambda m: m.saxpy(F, F, 1, grid=1.5), ValueError, "whole numbers"),
        (lambda m: m.saxpy(F, F, 1, grid=1, block=32), ValueError, "in x is fixed at 64"),
        (lambda m: m.gather(GRID, GRID.T), ValueError, "expected the shape (2, 3), not (3, 2)"),
        (lambda m: m.gather(GRID, GRID), ValueError, "'from' and 'to' must not overlap"),
        (lambda m: m.gather(GRID, GRID.copy(), grid=1), ValueError, "known_grid_size, (3, 2, 1)"),
        (lambda m: m.scalars(0, 256, 1, 0, 0, 0, 0, F), ValueError, "256 does not fit in 8 bits"),
        (lambda m: m.scalars(0, 0, 2**31, 0, 0, 0, 0, F), ValueError, "does not fit in 32 bits"),
        (lambda m: m.scalars(0, 1.5, 1, 0, 0, 0, 0, F), TypeError, "expected an integer, not float"),
        (lambda m: m.saxpi, AttributeError, "did you mean 'saxpy'?"),
        (lambda m: loaded("gpu"), ValueError, "not one of cpu, vulkan"),
        (lambda m: loaded(targt="x"), TypeError, "did you mean 'target'?"),
        (lambda m: loaded("vulkan", "unsized", target="opencl1.2"), spvforge.DeviceError, "compiled for OpenCL"),
    ],
)
def test_wrong_calls_are_refused(call, error, message):
    with pytest.raises(error) as raised:
        call(loaded())
    assert message in str(raised.value)
