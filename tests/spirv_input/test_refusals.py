"""Each refusal that docs/spirv-input.md lists."""

import re

import pytest

from harness.compiling import compiled, refusal
from spirv_input.binaries import assembled, glsl

BLOCK = "!spirv.ptr<!spirv.struct<(!spirv.array<2 x !spirv.array<2 x i32, stride=4>, stride=8> [0])>, StorageBuffer>"
ROW = "!spirv.ptr<!spirv.array<2 x i32, stride=4>, StorageBuffer>"
WORD = "!spirv.ptr<i32, CrossWorkgroup>"


def function(parameters, body=""):
    return f'spirv.func @f({parameters}) "None" {{\n{body}\nspirv.Return\n}}'


def module(body="", declarations="", parameters="", model="GLCompute"):
    models = "Physical64 OpenCL" if model == "Kernel" else "Logical GLSL450"
    return f'spirv.module {models} {{\n{function(parameters, body)}\n{declarations}\nspirv.EntryPoint "{model}" @f\n}}'


def using(type, decorations="bind(0, 0)", body=""):
    return module(f"%v = spirv.mlir.addressof @v : {type}\n{body}", f"spirv.GlobalVariable @v {decorations} : {type}")


TEXTS = {
    "members 0 and 1 of !spirv.struct<(i64 [0], i32 [4])> overlap": function("%x: !spirv.struct<(i64 [0], i32 [4])>"),
    "the first has no end": function("%x: !spirv.struct<(!spirv.rtarray<i8, stride=1> [0], i8 [64])>"),
    "each has 4 bytes, but the stride is 2": function("%x: !spirv.array<3 x f32, stride=2>"),
    "either all members of a struct have an offset": function("%x: !spirv.struct<(i8 [0], i8)>"),
    "a struct that refers to itself": function("%x: !spirv.struct<node, (!spirv.ptr<!spirv.struct<node>, Uniform>)>"),
    "a pointer inside an array or struct": function(f"%x: !spirv.array<2 x {WORD}>"),
    "images and samplers": function("%x: !spirv.sampled_image<!spirv.image<f32, Dim2D>>"),
    "the scope Subgroup": function("%x: !spirv.coopmatrix<8x8xf16, Workgroup, MatrixA>"),
    "buffer device addresses": function("%x: !spirv.ptr<i32, PhysicalStorageBuffer>"),
    "the storage class RayPayloadKHR": function("%x: !spirv.ptr<i32, RayPayloadKHR>"),
    "the Fragment stage is not supported": module(model="Fragment"),
    "'spirv.Kill' cannot be compiled: graphics stages": function("", "spirv.Kill"),
    "a vendor extension of INTEL": function("%x: f32", "%y = spirv.INTEL.ConvertFToBF16 %x : f32 to i16"),
    "a number from outside the kernel": function(
        "%n: i64, %x: i32", f'%p = spirv.ConvertUToPtr %n : i64 to {WORD}\nspirv.Store "CrossWorkgroup" %p, %x : i32'
    ),
    "'spirv.CL.tgamma' cannot be compiled": function("%x: f32", "%y = spirv.CL.tgamma %x : f32"),
    "did you mean 'spirv.IAdd'": function("%x: i32", "%y = spirv.Iadd %x, %x : i32"),
    "'spirv.FAdd' works on floats, not on i32": function("%x: i32", "%y = spirv.FAdd %x, %x : i32"),
    "can saturate only to integers": function("%x: f32", "%y = spirv.FConvert %x {saturated_conversion} : f32 to f16"),
    "known to lead into an array": function(
        "%p: !spirv.ptr<i32, Function>, %n: i32", "%q = spirv.PtrAccessChain %p[%n] : !spirv.ptr<i32, Function>, i32"
    ),
    "leads to a part of a buffer": function(
        f"%p: {BLOCK}, %c: i1, %n: i32",
        f"%z = spirv.Constant 0 : i32\n%r = spirv.AccessChain %p[%z, %n] : {BLOCK}, i32, i32\n"
        f"%s = spirv.Select %c, %r, %r : i1, {ROW}",
    ),
    "writes to Uniform memory": function("%p: !spirv.ptr<i32, Uniform>, %n: i32", 'spirv.Store "Uniform" %p, %n : i32'),
    "makes a recursion": function("", "spirv.FunctionCall @f() : () -> ()"),
    "only a kernel can use a barrier": function("", "spirv.ControlBarrier <Workgroup>, <Workgroup>, <None>"),
    "as 'execution_scope', not Device": module("spirv.ControlBarrier <Device>, <Device>, <None>"),
    "a kernel is not linked to others": module("spirv.FunctionCall @g() : () -> ()", 'spirv.func @g() "None"'),
    "the execution mode RoundingModeRTPINTEL": module("", 'spirv.ExecutionMode @f "RoundingModeRTPINTEL", 32'),
    "a host cannot pass !spirv.ptr<i32, Function>": module("", "", "%p: !spirv.ptr<i32, Function>", "Kernel"),
    "the builtin FragCoord": using("!spirv.ptr<vector<4xf32>, Input>", 'built_in("FragCoord")'),
    "is an Output of a graphics stage": using("!spirv.ptr<f32, Output>", ""),
    "so it needs a binding": using(BLOCK, ""),
    "needs a set and binding of 0 to 4,095": using(BLOCK, "bind(0, 4096)"),
    "only a buffer can hold a runtime array": using("!spirv.ptr<!spirv.rtarray<i32>, Workgroup>", ""),
    "cannot be made as a value": 'spirv.func @g(!spirv.rtarray<i8>) "None"\n'
    + function("%x: !spirv.rtarray<i8>", "spirv.FunctionCall @g(%x) : (!spirv.rtarray<i8>) -> ()"),
    "above the limit of 65,000 scalars": function("%x: !spirv.array<65001 x i32>"),
}
SHADERS = {
    "images and samplers": "layout(binding = 0, r32f) uniform image1D i; void main() { imageStore(i, 0, vec4(0)); }",
    "arrays of descriptors": "layout(binding = 0) buffer B { int x; } b[2]; void main() { b[1].x = 1; }",
    "buffer device addresses": """#extension GL_EXT_buffer_reference : require
        layout(buffer_reference) buffer R { int x; };
        layout(push_constant) uniform P { R r; }; void main() { r.x = 1; }""",
    "workgroup blocks that overlay each other": """#extension GL_EXT_shared_memory_block : require
        shared A { int a; }; shared B { float b; }; void main() { a = int(b); }""",
    "cannot have an initializer in Workgroup memory": """#extension GL_EXT_null_initializer : require
        shared int n = {}; void main() { n++; }""",
    "the extended instruction set SPV_AMD_shader_trinary_minmax": """#extension GL_AMD_shader_trinary_minmax : require
        layout(binding = 0) buffer B { ivec3 v; }; void main() { v.x = min3(v.x, v.y, v.z); }""",
}


@pytest.mark.parametrize("message", TEXTS)
def test_the_dialect(message):
    assert re.match(rf"k.mlir:\d+:\d+: error: .*{re.escape(message)}", refusal(TEXTS[message]))


@pytest.mark.parametrize("message", SHADERS)
def test_a_binary(message):
    found = refusal(glsl(SHADERS[message], "--target-env", "vulkan1.2"))
    assert message in found
    assert " at word " in found


def test_a_graphics_stage_in_a_binary():
    assert "the Vertex stage is not supported" in refusal(glsl("void main() { gl_Position = vec4(1); }", stage="vert"))


def test_a_vendor_instruction_in_a_binary():
    binary = assembled("""
        OpCapability Shader OpMemoryModel Logical GLSL450 OpEntryPoint GLCompute %main "main"
        %void = OpTypeVoid %type = OpTypeFunction %void %i32 = OpTypeInt 32 0 %one = OpConstant %i32 1
        %main = OpFunction %void None %type %entry = OpLabel
        %zeros = OpUCountLeadingZerosINTEL %i32 %one
        OpReturn OpFunctionEnd""")
    message = "OpUCountLeadingZerosINTEL at word 35: this instruction cannot be compiled: it belongs to a vendor"
    assert message in refusal(binary)


def test_a_value_that_does_not_suit_a_specialisation_constant():
    source = module("%n = spirv.mlir.referenceof @n : i8", "spirv.SpecConstant @n spec_id(4) = 1 : i8")
    for value in ("1.5", "256", "true"):
        message = f"--spec 4={value}: this specialisation constant needs a value of type i8"
        assert message in refusal(source, spec=((4, value),))


def test_a_layout_that_only_the_cpu_can_have():
    source = using("!spirv.ptr<!spirv.struct<(i32 [2])>, StorageBuffer>")
    assert "Vulkan cannot lay out {i32 @2} in Buffer memory: i32 cannot be at offset 2" in refusal(source)
    assert "OpenCL cannot lay out {i32 @2}" in refusal(source, "opencl1.2")
    assert b"@f_dispatch" in compiled(source, emit=["ll"])["ll"]


def test_opencl_has_no_output_memory():
    source = 'spirv.func @f(%p: !spirv.ptr<f32, Output>) "None" { spirv.Return }'
    assert "OpenCL has no Output memory" in refusal(source, "opencl2.0")
