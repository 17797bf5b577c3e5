"""Kernels that state a workgroup size and kernels that leave it to the host, in one file."""

import numpy as np
import pytest

import spvforge
from harness import check
from harness.compiling import attempt, rendered

SIZES = {"wide": (8, 1, 1), "open": None, "deep": (2, 3, 2), "also_wide": (8, 1, 1), "also_open": None}
COUNT = """
  gpu.func @{name}(%count: memref<i32>) kernel {attributes} {{
    %one = arith.constant 1 : i32
    %y = gpu.block_dim y
    %sum = gpu.all_reduce add %one {{}} : (i32) -> i32
    %height = index.castu %y : index to i32
    %r = arith.muli %sum, %height : i32
    %old = memref.atomic_rmw addi %r, %count[] : (i32, memref<i32>) -> i32
    gpu.return
  }}"""

# One kernel reads the constant 0, and another is sized by the constant 1 in x alone.
SPIRV = """
spirv.module Logical GLSL450 requires #spirv.vce<v1.3, [Shader], []> {
  spirv.SpecConstant @amount spec_id(0) = 7 : i32
  spirv.SpecConstant @width spec_id(1) = 2 : i32
  spirv.GlobalVariable @count bind(0, 0) : !spirv.ptr<!spirv.struct<(i32 [0])>, StorageBuffer>
  FUNCTIONS
  spirv.EntryPoint "GLCompute" @fixed
  spirv.EntryPoint "GLCompute" @chosen
  spirv.ExecutionMode @fixed "LocalSize", 3, 1, 1
  spirv.ExecutionModeId @chosen "LocalSizeId" @width, @five, @one
  spirv.SpecConstant @five = 5 : i32
  spirv.SpecConstant @one = 1 : i32
}"""
ADD = """
  spirv.func @NAME() "None" {
    %zero = spirv.Constant 0 : i32
    %n = spirv.mlir.referenceof @amount : i32
    %block = spirv.mlir.addressof @count : !spirv.ptr<!spirv.struct<(i32 [0])>, StorageBuffer>
    %p = spirv.AccessChain %block[%zero] : !spirv.ptr<!spirv.struct<(i32 [0])>, StorageBuffer>, i32
      -> !spirv.ptr<i32, StorageBuffer>
    %old = spirv.AtomicIAdd <Device> <None> %p, %n : !spirv.ptr<i32, StorageBuffer>
    spirv.Return
  }"""


def source(names=SIZES):
    def attributes(size):
        return f"attributes {{known_block_size = array<i32: {str(size)[1:-1]}>}}" if size else ""

    return f"gpu.module @m {{{''.join(COUNT.format(name=n, attributes=attributes(SIZES[n])) for n in names)}}}"


def launches():
    """The kernel, its `block`, and what it counts."""
    for name, size in SIZES.items():
        for block in [None] if size else [None, (5, 2, 1)]:
            used = size or block or (1, 1, 1)
            yield name, block, np.prod(used) ** 2 * used[1]


@pytest.mark.parametrize("target", ["vulkan1.0", "vulkan1.3", "opencl", "cpu", "object"])
def test_each_kernel_has_its_own_size(target):
    for name, block, count in list(launches())[: 3 if target == "opencl" else None]:
        check(source(), [np.zeros((), np.int32)], count, 1, [target], kernel=name, block=block)


@pytest.mark.filterwarnings("ignore:(?s).*the host chooses")
def test_the_runtime_sets_the_size_of_a_sized_kernel(tmp_path):
    (tmp_path / "k.mlir").write_text(source())
    module = spvforge.load(tmp_path / "k.mlir", "vulkan")
    for name, block, count in launches():
        found = np.zeros((), np.int32)
        module[name](found, grid=1, block=block)
        assert found == count
    with pytest.raises(ValueError, match="in x is fixed at 2"):
        module.deep(found, grid=1, block=8)


@pytest.mark.filterwarnings("ignore:(?s).*the host chooses")
@pytest.mark.parametrize("device", ["cpu", "vulkan"])
def test_the_constants_of_the_source_keep_their_values(tmp_path, device):
    (tmp_path / "k.mlir").write_text(
        SPIRV.replace("FUNCTIONS", ADD.replace("NAME", "fixed") + ADD.replace("NAME", "chosen"))
    )
    module, found = spvforge.load(tmp_path / "k.mlir", device), np.zeros((3, 1), np.int32)
    module.fixed(found[0], grid=1)
    module.chosen(found[1], grid=1)
    module.chosen(found[2], grid=1, block=(4, 5))
    assert found.ravel().tolist() == [7 * 3, 7 * 2 * 5, 7 * 4 * 5]


def test_a_host_must_set_a_stated_size_only_after_a_warning():
    quiet = spvforge.compile(source(["open", "wide", "also_wide"]))
    assert not quiet.warnings
    constants = quiet.reflection["kernels"][1]["specialization_constants"]
    assert [(each["id"], each["default"], each["value"]) for each in constants] == [(0, 8, 8), (1, 1, 1), (2, 1, 1)]
    assert "warning: the host chooses the workgroup size of 'open'" in rendered(attempt(source()))
    assert not attempt(source(), "opencl1.2").diagnostics
