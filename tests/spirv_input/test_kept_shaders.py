"""A shader that suits its target stays as it is, and its reflection is read from its words."""

import json

import numpy as np
import pytest

import spvforge
from harness import Program, build
from harness.compiling import attempt, compiled, refusal, rendered
from harness.tools import disassembled
from spirv_input.binaries import SHADERS, assembled, glsl
from values.test_float_controls import shader as with_modes

COUNTS = """
layout(local_size_x = 4, local_size_x_id = 0) in;
layout(constant_id = 0) const uint LANES = 4;
layout(constant_id = 5) const uint PARTS = 2;
layout(binding = 0) buffer Out { uint o[]; };
shared uint marks[LANES / PARTS];
void main() {
  marks[gl_LocalInvocationIndex % marks.length()] = 3;
  barrier();
  o[gl_LocalInvocationIndex] = marks[marks.length() - 1] * marks.length();
}"""
TYPED = """#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(constant_id = 1) const int16_t SHORT = 1s;
layout(constant_id = 2) const uint8_t BYTE = uint8_t(1);
layout(constant_id = 3) const int64_t LONG = 1l;
layout(constant_id = 4) const double DOUBLE = 1.0lf;
layout(constant_id = 5) const float16_t HALF = 1.0hf;
layout(constant_id = 6) const bool FLAG = true;
layout(binding = 0) buffer Out { double o[]; };
void main() { o[0] = SHORT; o[1] = BYTE; o[2] = double(LONG); o[3] = DOUBLE; o[4] = HALF; o[5] = FLAG ? 1 : 7; }"""
IMAGES = """#extension GL_EXT_nonuniform_qualifier : require
layout(binding = 0, rgba8) uniform image2D target;
layout(binding = 2) uniform sampler2DArray layers[3];
layout(binding = 3) readonly buffer Weights { vec4 weights[]; };
layout(set = 1, binding = 0) uniform texture3D volumes[];
layout(set = 1, binding = 1) uniform sampler nearest;
layout(set = 1, binding = 2, r32ui) uniform uimageBuffer counters;
layout(set = 1, binding = 3) uniform samplerBuffer measured;
layout(push_constant) uniform Push { int which; };
void main() {
  vec4 near = textureLod(sampler3D(volumes[which], nearest), vec3(0), 0);
  imageStore(target, ivec2(0), weights[textureSize(measured)] * texelFetch(layers[1], ivec3(0), 0) + near);
  imageAtomicAdd(counters, 0, 1u);
}"""
WIDE = """#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
layout(binding = 0) buffer Data { uint o[]; };
void main() { o[0] = uint(uint64_t(o[0]) * o[1] >> 32); }"""
DOUBLES = "layout(binding = 0) buffer Data { float o[]; }; void main() { o[0] = float(double(o[0]) * o[1]); }"
GPU = ("spv", "json")


def for_gpu(binary, target=None, **options):
    artifacts = compiled(binary, target, emit=GPU, may_keep=True, **options)
    return Program("vulkan", artifacts["spv"], json.loads(artifacts["json"]))


def described(binary, target=None, **options):
    return for_gpu(binary, target, **options).reflection["kernels"][0]


@pytest.mark.parametrize("name", sorted(path.stem for path in SHADERS.glob("*.comp")))
def test_it_is_described_as_it_would_be_after_rewriting(name):
    binary = glsl((SHADERS / f"{name}.comp").read_text())
    kept = for_gpu(binary)
    assert (kept.code == binary) != (name == "scalar_layout")
    (rewritten,) = json.loads(compiled(binary, emit=["json"])["json"])["kernels"]
    rewritten["workgroup_memory"] += -rewritten["workgroup_memory"] % 4  # Vulkan counts a word for a boolean.
    assert kept.reflection["kernels"] == [rewritten]


def test_a_host_can_still_set_the_constants_that_size_an_array():
    binary = glsl(COUNTS)
    assert not attempt(binary, may_keep=True).diagnostics
    program = for_gpu(binary, debug_path="k.spv", restrict=True)
    assert program.code == binary
    (found,) = program.run([np.zeros(13, np.uint32)], specialization={0: np.uint32(12), 5: np.uint32(3)})
    assert found.tolist() == [12] * 12 + [0]
    kernel = described(binary)
    assert (kernel["workgroup_size"], kernel["workgroup_memory"]) == ([4, 1, 1], 8)
    assert kernel["specialization_constants"] == [
        {"id": 0, "name": "LANES", "type": "i32", "default": 4, "workgroup_dimensions": [0]},
        {"id": 5, "name": "PARTS", "type": "i32", "default": 2},
    ]


@pytest.mark.parametrize("key", [0, "LANES", "workgroup_size_x"])
def test_new_defaults_by_id_or_name(key):
    binary, spec = glsl(COUNTS), ((key, "10"),)
    program = for_gpu(binary, spec=spec)
    assert (np.frombuffer(program.code, np.uint32) != np.frombuffer(binary, np.uint32)).sum() == 2
    assert program.reflection["kernels"][0]["workgroup_memory"] == 20
    for each in (program, build(binary, "cpu", spec=spec, may_keep=True)):
        assert each.run([np.zeros(11, np.uint32)])[0].tolist() == [15] * 10 + [0]


def test_new_defaults_of_each_type():
    values = {"SHORT": "-300", "BYTE": "200", "LONG": "-0x300000001", "DOUBLE": "0.1", "HALF": "-2.5", "FLAG": "false"}
    (found,) = for_gpu(glsl(TYPED), spec=tuple(values.items())).run([np.zeros(6)])
    assert found.tolist() == [-300, 200, -0x300000001, 0.1, -2.5, 7]
    assert "needs a value of type i8" in refusal(glsl(TYPED), emit=["spv"], may_keep=True, spec=(("BYTE", "256"),))


def test_a_name_that_nothing_uses():
    (warning,) = spvforge.compile(glsl(COUNTS), spec={"LANE": 8}).warnings
    assert warning.message.startswith("nothing uses 'LANE'") and warning.message.endswith("did you mean 'LANES'?")
    assert "no specialisation constant with that id" in rendered(attempt(glsl(WIDE), may_keep=True, spec=((1, "1"),)))


def test_a_name_in_the_dialect():
    source = """spirv.module Logical GLSL450 {
      spirv.SpecConstant @depth spec_id(4) = 1 : i32
      spirv.func @f() -> i32 "None" {
        %n = spirv.mlir.referenceof @depth : i32
        spirv.ReturnValue %n : i32
    }}"""
    assert "ret i32 77" in spvforge.compile(source, spec={"depth": 77}).ll


def test_two_defaults_for_one_id_get_a_warning_for_the_cpu():
    binary = glsl(COUNTS.replace("local_size_x = 4, ", ""))
    assert "with the id 0 differ in default; set them with --spec 0=VALUE" in rendered(attempt(binary, may_keep=True))
    assert not attempt(binary, may_keep=True, spec=(("LANES", "8"),)).diagnostics


def test_defaults_that_leave_an_array_empty_are_for_the_host_to_change():
    binary = glsl(COUNTS.replace("PARTS = 2", "PARTS = 8"))
    assert "an array needs a length above zero" in described(binary)["gpu_only"]
    assert for_gpu(binary).run([np.zeros(4, np.uint32)], specialization={5: np.uint32(1)})[0].tolist() == [12] * 4
    assert "gpu_only" not in described(binary, spec=(("PARTS", "4"),))


@pytest.mark.parametrize(
    ("text", "version", "target", "options", "is_kept"),
    [
        (WIDE, "vulkan1.0", "vulkan1.3+Int64", {}, True),
        (WIDE, "vulkan1.2", "vulkan1.1+Int64", {}, False),
        (WIDE, "vulkan1.1", "vulkan1.1", {}, False),
        (WIDE, "vulkan1.1", None, {"fast_math": True, "demote_f64": True}, True),
        (DOUBLES, "vulkan1.1", None, {"demote_f64": True}, False),
        (DOUBLES, "vulkan1.1", None, {"fast_math": True}, False),
        (DOUBLES, "vulkan1.1", "vulkan1.2+Float64+RoundingModeRTE", {}, False),
        (IMAGES, "vulkan1.2", "vulkan1.2+RuntimeDescriptorArray", {"fast_math": True}, True),
    ],
    ids=lambda value: "text" if "\n" in str(value) or "void" in str(value) else str(value),
)
def test_it_is_rewritten_only_for_a_reason(text, version, target, options, is_kept):
    binary = glsl(text, "--target-env", version)
    assert (for_gpu(binary, target, **options).code == binary) == is_kept


def test_its_own_modes_suit_a_target_that_has_them():
    binary = with_modes("float", "r[i] = a[i] * b[i];", "RoundingModeRTE 32", "DenormPreserve 32")
    assert for_gpu(binary, "vulkan1.3+RoundingModeRTE+DenormPreserve").code == binary
    assert "DenormPreserve" in refusal(binary, "vulkan1.3+RoundingModeRTE", may_keep=True)


def test_a_layout_that_needs_a_feature_is_kept_if_it_cannot_be_rewritten(tmp_path):
    text = """#extension GL_EXT_scalar_block_layout : require
    layout(binding = 0, std430) uniform Tight { float tight[4]; };
    layout(binding = 1) buffer Out { float o[]; };
    void main() { o[0] = tight[3]; }"""
    program = for_gpu(glsl(text))
    assert program.code == glsl(text) and program.reflection["features"] == ["scalarBlockLayout"]
    (tmp_path / "k.spv").write_bytes(glsl(text))
    spvforge.load(tmp_path / "k.spv", "vulkan").main(np.float32([1, 2, 3, 4]), out := np.zeros(1, np.float32), grid=1)
    assert out[0] == 4


def test_images_are_described_and_get_no_cpu_code():
    binary = glsl(IMAGES, "--target-env", "vulkan1.2")
    kernel = described(binary)
    keys = ("name", "type", "storage", "set", "binding", "access")
    assert [(*map(each.get, keys), each.get("descriptor_count", 1)) for each in kernel["arguments"]] == [
        ("target", "image<2D, Rgba8>", "storage_image", 0, 0, "write", 1),
        ("", "", "unused", None, None, "none", 1),
        ("layers", "image<2D, arrayed>", "combined_image_sampler", 0, 2, "read", 3),
        ("Weights", "Weights", "storage_buffer", 0, 3, "read", 1),
        ("volumes", "image<3D>", "sampled_image", 1, 0, "read", None),
        ("nearest", "sampler", "sampler", 1, 1, "read", 1),
        ("counters", "image<Buffer, R32ui>", "storage_texel_buffer", 1, 2, "read_write", 1),
        ("measured", "image<Buffer>", "uniform_texel_buffer", 1, 3, "none", 1),
    ]
    assert (kernel["arguments"][3]["element"], kernel["arguments"][3]["element_count"]) == ("f32", 4)
    assert kernel["push_constants_size"] == 4
    for kind in ("ll", "o"):
        error, note = refusal(binary, emit=[kind], may_keep=True).splitlines()
        assert "error: OpTypeImage at word" in error and note.endswith("pass --emit spv,json")


def test_what_the_target_lacks_is_named():
    found = refusal(glsl(IMAGES), "vulkan1.1", emit=GPU, may_keep=True)
    assert "since the target lacks RuntimeDescriptorArray; to keep it as it is, pass --target vulkan1.1+Runt" in found
    found = refusal(glsl(IMAGES, "--target-env", "vulkan1.3"), "vulkan1.1+Int64", emit=GPU, may_keep=True)
    assert found.endswith("takes 1.3; to keep it as it is, pass --target vulkan1.3+Int64+RuntimeDescriptorArray")


def test_the_limits_of_a_target_hold():
    target = spvforge.target.parse_target("vulkan1.1").with_limit("max_compute_shared_memory_size", 16)
    for lanes, fits in (("8", True), ("10", False)):
        options = spvforge.options.Options(target, spec=((0, lanes),))
        assert bool(spvforge.compiler.compile_source(glsl(COUNTS), options, ["spv"]).artifacts) == fits


def test_each_entry_point_has_its_own_interface():
    binary = assembled("""
        OpCapability Shader OpCapability GroupNonUniformClustered OpCapability ShaderClockKHR OpCapability Int64
        OpExtension "SPV_KHR_shader_clock" OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %first "first" OpEntryPoint GLCompute %second "second"
        OpExecutionMode %first LocalSize 8 1 1 OpExecutionMode %second LocalSize 2 3 1
        OpDecorate %block Block OpMemberDecorate %block 0 Offset 0
        OpDecorate %a DescriptorSet 0 OpDecorate %a Binding 0 OpDecorate %b DescriptorSet 0 OpDecorate %b Binding 1
        %void = OpTypeVoid %type = OpTypeFunction %void %i32 = OpTypeInt 32 0 %i64 = OpTypeInt 64 0
        %zero = OpConstant %i32 0 %subgroup = OpConstant %i32 3 %four = OpConstant %i32 4
        %block = OpTypeStruct %i32 %whole = OpTypePointer StorageBuffer %block %part = OpTypePointer StorageBuffer %i32
        %a = OpVariable %whole StorageBuffer %b = OpVariable %whole StorageBuffer
        %first = OpFunction %void None %type %1 = OpLabel
        %2 = OpAccessChain %part %a %zero %3 = OpLoad %i32 %2
        %4 = OpGroupNonUniformIAdd %i32 %subgroup ClusteredReduce %3 %four OpReturn OpFunctionEnd
        %second = OpFunction %void None %type %5 = OpLabel %6 = OpFunctionCall %void %timed OpReturn OpFunctionEnd
        %timed = OpFunction %void None %type %7 = OpLabel
        %8 = OpReadClockKHR %i64 %subgroup %9 = OpAccessChain %part %b %zero OpStore %9 %four OpReturn OpFunctionEnd""")
    kernels = for_gpu(binary).reflection["kernels"]
    assert [
        (k["workgroup_size"], k["least_subgroup_size"], [a["access"] for a in k["arguments"]]) for k in kernels
    ] == [
        ([8, 1, 1], 4, ["read"]),
        ([2, 3, 1], 1, ["none", "write"]),
    ]


def test_the_other_byte_order_is_turned():
    binary = glsl(COUNTS)
    assert for_gpu(np.frombuffer(binary, np.uint32).byteswap().tobytes()).code == binary


def test_every_truncation_is_an_error():
    binary = glsl("layout(binding = 0) buffer B { int x; }; int f() { return 1; } void main() { x = f(); }")
    for size in range(4, len(binary), 4):
        assert "the binary is truncated" in refusal(binary[:size], emit=["spv"], may_keep=True), size


def test_a_constant_that_a_launch_cannot_set_fixes_the_subgroup_size():
    text = "#extension GL_KHR_shader_subgroup_basic : require" + COUNTS.replace("barrier()", "subgroupBarrier()")
    for options, size in (({}, 32), ({"subgroup_size": 8}, 8)):
        kernel = described(glsl(text), spec=(("LANES", "subgroup_size"),), **options)
        assert (kernel["subgroup_size"], kernel["workgroup_size"]) == (size, [size, 1, 1])
    older = for_gpu(glsl(text, "--target-env", "vulkan1.2"), "vulkan1.1", spec=(("PARTS", "subgroup_size"), (0, "64")))
    assert older.reflection["kernels"][0]["subgroup_size"] == 32 and "SpecId 5" not in disassembled(older.code)
