"""`spvforge run` launches a kernel on .npy files, and compares the two devices."""

import ml_dtypes
import numpy as np
import pytest
from hosts import COMMAND, NO_DRIVER, PROJECT, VALIDATION, run

from harness import kernel
from spvforge.runtime.comparison import differences

KERNELS = PROJECT / "kernels.mlir"
SAXPY = (*COMMAND, "run", KERNELS, "--kernel", "saxpy", "--grid", "1")

SUBGROUP_SIZE = """
gpu.module @m {
  gpu.func @k(%same: memref<i32>, %size: memref<i32>) kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
    %lanes = gpu.subgroup_size : index
    %word = arith.index_cast %lanes : index to i32
    %seven = arith.constant 7 : i32
    memref.store %seven, %same[] : memref<i32>
    memref.store %word, %size[] : memref<i32>
    gpu.return
  }
}
"""


@pytest.fixture
def folder(tmp_path):
    np.save(tmp_path / "x.npy", np.arange(5, dtype=">f4"))
    np.save(tmp_path / "y.npy", np.ones(5, np.float32))
    np.save(tmp_path / "zero.npy", np.int32(0))
    return tmp_path


def test_written_buffers_are_saved_beside_their_inputs(folder):
    assert run(folder, *SAXPY, "x.npy", "y.npy", "-2") == "y: y.out.npy\n"
    assert np.load(folder / "y.out.npy").tolist() == [1, -1, -3, -5, -7]
    assert np.load(folder / "y.npy").tolist() == [1] * 5


def test_devices_that_agree(folder):
    words = ("x.npy", "a=1e1", "y=y.npy", "--compare", "--scalars", "push-constants", "--device", "vulkan", "-o", "o")
    assert run(folder, *SAXPY, *words, **VALIDATION) == "y: o/y.out.npy\ny: all 5 elements agree\n"
    assert np.load(folder / "o/y.out.npy").tolist() == [1, 11, 21, 31, 41]


def test_devices_that_differ(folder):
    (folder / "k.mlir").write_text(SUBGROUP_SIZE)
    output = run(folder, *COMMAND, "run", "k.mlir", "zero.npy", "zero.npy", "--grid", "1", "--compare", status=1)
    assert output.startswith("same: all 1 elements agree\nsize: 1 of 1 elements differ\n  size[0]: cpu ")


def test_files_saved_from_ml_dtypes(folder):
    dtypes = {"i4": "int4", "f4E2M1FN": "float4_e2m1fn", "f8E5M2": "float8_e5m2", "bf16": "bfloat16"}
    parameters = [f"%m_{name}: memref<3x{name}>, %s_{name}: {name}" for name in dtypes]
    stores = [f"memref.store %s_{name}, %m_{name}[%i] : memref<3x{name}>" for name in dtypes]
    (folder / "k.mlir").write_text(kernel(", ".join(parameters), "\n".join(stores), block=1))
    for name, dtype in dtypes.items():
        np.save(folder / f"m_{name}.npy", np.array([1, -2, 4], getattr(ml_dtypes, dtype)))
        np.save(folder / f"s_{name}.npy", np.array(-3, getattr(ml_dtypes, dtype)))
    files = [f"{kind}_{name}.npy" for name in dtypes for kind in "ms"]
    output = run(folder, *COMMAND, "run", "k.mlir", *files, "--grid", "1", "--compare", "-o", ".")
    assert output.count("all 3 elements agree") == len(dtypes)
    for name, dtype in dtypes.items():
        assert np.load(folder / f"m_{name}.out.npy").view(getattr(ml_dtypes, dtype)).tolist() == [-3, -2, 4], name


def test_a_result_that_numpy_could_not_read_is_saved_as_bits(folder):
    type = "tensor<5xf8E5M2>"
    body = f"%r = arith.truncf %x : tensor<5xf32> to {type}\nreturn %r : {type}"
    (folder / "p.mlir").write_text(f"func.func @main(%x: tensor<5xf32>) -> {type} {{ {body} }}")
    run(folder, *COMMAND, "run", "p.mlir", "x.npy")
    assert np.load(folder / "result0.out.npy").view(ml_dtypes.float8_e5m2).tolist() == [0, 1, 2, 3, 4]


def test_floats_are_compared_within_a_tolerance():
    cpu, vulkan = np.float32([[np.nan, np.inf], [1, 100]]), np.float32([[np.nan, np.inf], [1.5, 101]])
    assert differences("y", "f32", cpu, vulkan, 0.02, 0) == [
        "y: 1 of 4 elements differ, by at most 0.5",
        "  y[1, 0]: cpu 1.0, vulkan 1.5",
    ]
    assert differences("y", "f32", cpu, vulkan, 0, 1) == []


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (("x.npy", "y.npy", "two"), 2, "'a' is f32, which 'two' is not"),
        (("x.npy", "zero.npy", "2"), 2, "expected the dtype float32, not int32"),
        (("x.npy", KERNELS, "2"), 2, "is not a .npy file"),
        (("x.npy", "gone.npy", "2"), 1, "gone.npy: No such file"),
        (("--kernel", "sazpy"), 2, "did you mean 'saxpy'?"),
        (("x.npy", "y.npy", "2", "--device", "vulkan"), 1, "there is no Vulkan driver"),
    ],
)
def test_errors(folder, words, status, message):
    assert message in run(folder, *SAXPY, *words, status=status, **NO_DRIVER)
