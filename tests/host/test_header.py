"""The generated header and KernelLibrary's options, as a C or C++ compiler sees them."""

import json
import shutil

import pytest
from hosts import COMMAND, PROJECT, SCONS, STRICT, run, sconstruct

AWKWARD = r"""
module attributes {gpu.container_module} {
  "gpu.module"() <{sym_name = "m"}> ({
    gpu.func @"a \"b\" \\ */ ??/ \C3\A9"(%int: memref<?xf32>, %0: f32, %grid: i32, %grid_: i1, %NULL: vector<3xf16>,
        %class: memref<?x?xcomplex<f32>>, %class_size0: index, %values: memref<f64>, %int64_t: i64, %a.b: i8,
        %a-b: i8, %linux: i16, %N: index, %__asm: f64) kernel {
      gpu.return
    }
    gpu.func @nothing() kernel {
      gpu.return
    }
  }) : () -> ()
}
"""

HOLDS_INDICES = "gpu.module @m { gpu.func @k(%at: memref<4xindex>) kernel { gpu.return } }"


@pytest.fixture(scope="module")
def headers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("headers")
    (folder / "awkward.mlir").write_text(AWKWARD)
    run(folder, *COMMAND, "compile", "awkward.mlir", PROJECT / "kernels.mlir", "--emit", "h,json")
    return folder


@pytest.mark.parametrize("compiler", [("cc", "-std=c99"), ("c++", "-std=c++11", "-xc++")])
def test_any_names_compile_and_the_table_needs_no_library(headers, compiler):
    (headers / "names.c").write_text(
        '#include <stdio.h>\n#define N 4\n#include "awkward.h"\n#include "kernels.h"\n#include "awkward.h"\n'
        'int main(void) { return printf("%s|%s", awkward_table[0]->entry, gather_kernel.arguments[1].type) < 0; }\n'
    )
    run(headers, *compiler, *STRICT, "names.c", "-o", "names")
    assert run(headers, "./names") == 'a "b" \\ */ ??/ é|memref<2x3xi32>'


@pytest.mark.parametrize(
    ("arguments", "status"),
    [("floats, 4, floats, 4, 2", 0), ("floats, 4, integers, 4, 2", 1), ("floats, 4, floats, 2", 1)],
)
def test_a_wrong_signature_is_an_error_not_a_warning(headers, arguments, status):
    (headers / "call.c").write_text(
        '#include "kernels.h"\nint f(spvforge_f32_buffer floats, spvforge_i32_buffer integers) {\n'
        f"    return saxpy_launch(NULL, NULL, {arguments});\n}}\n"
    )
    run(headers, "cc", "-w", "-fsyntax-only", "call.c", status=status)


def test_the_reflection_describes_the_launch(headers):
    gather = json.loads((headers / "kernels.json").read_text())["kernels"][1]
    assert (gather["workgroup_size"], gather["known_grid_size"]) == ([1, 1, 1], [3, 2, 1])
    places = [(each["access"], each["set"], each["binding"], each["strides"]) for each in gather["arguments"]]
    assert places == [("read", 2, 5, [None, None]), ("write", 0, 1, None)]
    assert [each["role"] for each in gather["constants"]] == ["size", "size", "offset", "stride", "stride"]


def test_targets_must_agree_on_indices_in_memory(tmp_path):
    (tmp_path / "k.mlir").write_text(HOLDS_INDICES)
    sconstruct(tmp_path, 'env.KernelLibrary("lib", "k.mlir", cpu=False, targets=["vulkan1.1", "opencl1.2"])')
    message = "k.mlir: 'at' of the kernel 'k' holds indices, which have 32 bits for vulkan1.1 and 64 for opencl1.2"
    assert message in run(tmp_path, *SCONS, "lib.h", status=2)


@pytest.mark.parametrize(("targets", "message"), [("[]", "expected a list"), ('["vulcan1.1"]', "did you mean")])
def test_wrong_targets_are_refused(tmp_path, targets, message):
    sconstruct(tmp_path, f'env.KernelLibrary("lib", "k.mlir", targets={targets})')
    assert message in run(tmp_path, *SCONS, status=2)


def test_a_library_without_either_back_end_says_so(tmp_path):
    shutil.copy(PROJECT / "unsized.mlir", tmp_path)
    (tmp_path / "main.c").write_text(
        """#include <stdio.h>
#include "lib.h"
int main(void) {
    spvforge_device *device;
    const uint32_t grid[3] = {1, 1, 1};
    if (spvforge_open_vulkan(0, &device) == SPVFORGE_UNSUPPORTED) puts(spvforge_error());
    spvforge_open_cpu(1, &device);
    if (spvforge_launch(device, lib_table[0], grid, NULL, NULL, &(int64_t){0})) puts(spvforge_error());
}
"""
    )
    sconstruct(
        tmp_path,
        'lib = env.KernelLibrary("lib", "unsized.mlir", cpu=False, vulkan=False)\n'
        'env.Program("app", ["main.c", lib], CPPPATH=["."], LIBS=["m", "pthread"])',
    )
    run(tmp_path, *SCONS)
    first, second = run(tmp_path, "./app").splitlines()
    assert first == "this program was built without Vulkan"
    assert second.startswith("lib_unsized has no CPU code")


def test_a_library_with_more_members_than_one_command_can_name(tmp_path):
    shutil.copy(PROJECT / "unsized.mlir", tmp_path)
    folder = "/".join(["a long name " * 20 + "x"] * 14)  # 40 such paths pass the 128 KiB of an argument
    variants = {f"v{i}": {} for i in range(40)}
    sconstruct(tmp_path, f'env.KernelLibrary("{folder}/lib", "unsized.mlir", vulkan=False, variants={variants})')
    run(tmp_path, *SCONS, "-s")
    members = run(tmp_path / folder, "ar", "t", "liblib.a").split()
    assert sorted(name for name in members if "unsized" in name) == sorted(f"unsized.v{i}.o" for i in range(40))
    assert "up to date" in run(tmp_path, *SCONS)
