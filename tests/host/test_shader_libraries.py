"""A library of shaders that stay as they are: variants, structs for blocks, subgroup sizes, and shaders with images."""

import json
from pathlib import Path

import pytest
from hosts import COMMAND, SCONS, STRICT, VALIDATION, copy_of, run, sconstruct

import spvforge
from spirv_input.binaries import glsl

SHADERS = Path(__file__).with_name("shaders")
BUILD = """
env.Append(CPPPATH=["."], SPVFORGE_VALIDATE=True, SPVFORGE_WERROR=True)
mixed = env.KernelLibrary("lib", ["blocks.spv", "picture.spv", "hinted.spv"])
sums = env.KernelLibrary("sums", "total.spv", SPVFORGE_SPEC={"STEP": 100, "LANES": "subgroup_size"},
                         variants={"named": {"STEP": 1}, "numbered": {2: 3}})
env.Program("app", ["main.c", mixed, sums], LIBS=["m", "pthread", "dl"])
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = copy_of(SHADERS, tmp_path_factory.mktemp("shaders"))
    for source in folder.glob("*.comp"):
        source.with_suffix(".spv").write_bytes(glsl(source.read_text(), "--target-env", "vulkan1.3"))
    sconstruct(folder, BUILD)
    (folder / "log").write_text(run(folder, *SCONS))
    return folder


@pytest.mark.parametrize(
    ("device", "variables"),
    [("cpu", {}), ("vulkan", VALIDATION), ("vulkan", {"LP_NATIVE_VECTOR_WIDTH": "128"})],  # subgroups of 32, 8 and 4
)
def test_one_library_is_right_on_each_device(folder, device, variables):
    assert run(folder, "./app", device, **variables).splitlines() == [
        "totals 64 192",
        "members " + " ".join(map(str, range(1, 15))),
        "hinted 5",
        "2: only your own Vulkan code can launch lib_picture_main; its header says why",
        "descriptors 0 0 3 1 2 1 1 4",
    ]


def test_a_constant_that_is_the_subgroup_size_needs_a_certain_size(folder):
    driver = SHADERS.with_name("watched") / "driver.c"  # It poses as hardware with several sizes.
    link = ["-Wl,--wrap=dlopen,--wrap=dlsym", "-lm", "-lpthread", "-ldl"]
    run(folder, "cc", "main.o", driver, "liblib.a", "libsums.a", *link, "-o", "posing")
    assert "pipeline size=32 full" in run(folder, "./posing", SUBGROUPS="8 16 32 1")
    assert "must know its subgroup size" in run(folder, "./posing", SUBGROUPS="8 16 32 0", status=1)
    assert "and the device's have 128" in run(folder, "./posing", SUBGROUPS="128 128 128 1", status=1)


def test_a_shader_with_images_has_only_its_words_and_table(folder):
    header = (folder / "lib.h").read_text()
    assert "lib_blocks_main_launch" in header and "lib_picture_main_push_constants" in header
    assert "lib_picture_main_launch" not in header and "lib_picture_main_dispatch" not in header
    assert "note: OpTypeImage at word" in (folder / "log").read_text()
    for name in ("blocks", "picture", "hinted"):
        assert (folder / f"lib.spvforge/{name}.spv").read_bytes() == (folder / f"{name}.spv").read_bytes()
    with pytest.raises(spvforge.DeviceError, match="only your own Vulkan code can launch"):
        spvforge.load(folder / "picture.spv", "vulkan")


def test_cpu_code_is_an_error_only_where_it_is_asked_for(folder):
    assert "gets no CPU code" in run(folder, *COMMAND, "compile", "picture.spv", "-o", "plain", "-Werror")
    assert (folder / "plain/picture.spv").read_bytes() == (folder / "picture.spv").read_bytes()
    assert "error: OpTypeImage" in run(folder, *COMMAND, "compile", "picture.spv", "-o", "asked.ll", status=1)


def test_the_reflection_lists_members(folder):
    (kernel,) = json.loads((folder / "lib.spvforge/blocks.json").read_text())["kernels"]
    members = {each["name"]: each for each in kernel["arguments"][0]["block"]["members"]}
    assert members["rows"] == {
        "name": "rows", "type": "matrix<3 x vector<2 x f32>>", "byte_offset": 96, "size": 28,
        "element": "f32", "shape": [3, 2], "byte_strides": [4, 16],
    }  # fmt: skip
    assert [each["name"] for each in members["lights"]["struct"]["members"]] == ["at", "power", "range"]
    assert [each["byte_offset"] for each in kernel["push_constants"]["members"]] == [8, 12, 16, 24, 32]


@pytest.mark.parametrize("compiler", [("cc", "-std=c99"), ("c++", "-std=c++11", "-xc++")])
def test_stripped_names_and_a_layout_that_c_does_not_keep(folder, compiler):
    (folder / "bare.spv").write_bytes(glsl((folder / "blocks.comp").read_text(), "--target-env", "vulkan1.1", "-g0"))
    run(folder, *COMMAND, "compile", "bare.spv", "picture.spv", "--emit", "h", "--symbol-prefix", "bare_", "-o", "bare")
    (folder / "bare.c").write_text(
        '#define N 1\n#include "lib.h"\n#include "bare/bare.h"\n'
        "float f(bare_main_binding0_block *b) { return b->member4[1].member1; }\n"
    )
    run(folder, *compiler, *STRICT, "-fsyntax-only", "bare.c")
    assert "is_checked" in run(folder, *compiler, "-Dfloat=double", "-fsyntax-only", "bare.c", status=1)


def test_blocks_of_the_dialect():
    block = "!spirv.ptr<!spirv.struct<(si32 [0], f32 [8])>, PushConstant>"
    source = f"""spirv.module Logical GLSL450 {{
      spirv.GlobalVariable @p : {block}
      spirv.GlobalVariable @out bind(0, 0) : {block.replace("PushConstant", "StorageBuffer")}
      spirv.func @f() "None" {{
        %p = spirv.mlir.addressof @p : {block}
        %out = spirv.mlir.addressof @out : {block.replace("PushConstant", "StorageBuffer")}
        %all = spirv.Load "PushConstant" %p : !spirv.struct<(si32 [0], f32 [8])>
        spirv.Store "StorageBuffer" %out, %all : !spirv.struct<(si32 [0], f32 [8])>
        spirv.Return
      }}
      spirv.EntryPoint "GLCompute" @f
    }}"""
    (kernel,) = spvforge.compile(source).reflection["kernels"]
    assert [(each["byte_offset"], each["size"]) for each in kernel["push_constants"]["members"]] == [(0, 4), (8, 4)]


def test_variants_of_each_kind_of_source(folder):
    (folder / "k.mlir").write_text("gpu.module @m { gpu.func @k(%a: memref<${STEP}xf32>) kernel { gpu.return } }")
    (folder / "spvforge.yaml").write_text(
        "kernels:\n- sources: [total.spv, k.mlir]\n  emit: json\n  defines: {SHARED: 1}\n"
        "  variants: {a: {STEP: 7, STPE: 1}}\n"
        "- sources: total.comp\n  emit: json\n  targets: vulkan1.1+GroupNonUniformArithmetic\n"
        "  variants: {b: {STEP: 8, 1: 16, WIDTH: 32, STPE: 1}}\n"
    )
    printed = run(folder, *COMMAND, "build")
    assert printed.count("warning") == printed.count("nothing uses 'STPE'") == 3
    a, b = (json.loads(next(folder.glob(f"build/*/total.{name}.json")).read_text())["kernels"][0] for name in "ab")
    assert [[each["default"] for each in k["specialization_constants"]] for k in (a, b)] == [[32, 7], [16, 8]]
    assert b["workgroup_size"] == [32, 1, 1]
