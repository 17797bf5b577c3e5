"""The runner and the oracle, on code that our compiler did not write: they must catch what they are there to catch."""

import subprocess

import numpy as np
import pytest

from harness import DeviceError, Program, assert_same, bfloat16, compare, kernel, oracle

# Each stores `factor * source[i]` into `result[i + shift]`, where `shift` is the source's offset.
GLSL = """#version 450
layout(local_size_x_id = 0) in;
layout(binding = 0) buffer Source { float source[]; };
layout(binding = 1) buffer Factor { float factor; };
layout(binding = 2) buffer Result { float result[]; };
layout(push_constant) uniform Constants { uint shift; };
void main() { uint i = gl_GlobalInvocationID.x; result[i + shift] = factor * source[i + shift]; }
"""
OPENCL = """
OpCapability Addresses
OpCapability Kernel
OpCapability Int64
OpMemoryModel Physical64 OpenCL
OpEntryPoint Kernel %main "main_kernel" %id
OpDecorate %id BuiltIn GlobalInvocationId
%void = OpTypeVoid
%f32 = OpTypeFloat 32
%i32 = OpTypeInt 32 0
%i64 = OpTypeInt 64 0
%ids = OpTypeVector %i64 3
%input = OpTypePointer Input %ids
%buffer = OpTypePointer CrossWorkgroup %f32
%type = OpTypeFunction %void %buffer %f32 %buffer %i32
%id = OpVariable %input Input
%main = OpFunction %void None %type
%source = OpFunctionParameter %buffer
%factor = OpFunctionParameter %f32
%result = OpFunctionParameter %buffer
%shift = OpFunctionParameter %i32
%entry = OpLabel
%all = OpLoad %ids %id
%x = OpCompositeExtract %i64 %all 0
%wide = OpUConvert %i64 %shift
%i = OpIAdd %i64 %x %wide
%from = OpPtrAccessChain %buffer %source %i
%to = OpPtrAccessChain %buffer %result %i
%value = OpLoad %f32 %from
%scaled = OpFMul %f32 %value %factor
OpStore %to %scaled
OpReturn
OpFunctionEnd
"""


def described(name, storage, scalar_storage):
    def argument(binding, shape, offset, storage):
        common = {"type": "f32", "element": "f32", "element_count": 1, "strides": None, "set": 0}
        return common | {"shape": shape, "offset": offset, "storage": storage, "binding": binding}

    arguments = [argument(0, [8], None, storage), argument(1, [], 0, scalar_storage), argument(2, [8], 0, storage)]
    constants = [{"argument": 0, "role": "offset", "dimension": 0, "byte_offset": 0}]
    entry = {"name": name, "workgroup_size": None, "arguments": arguments, "constants": constants}
    return {"index_bits": 32, "kernels": [entry | {"push_constants_size": 4}]}


@pytest.fixture(scope="module", params=["vulkan", "opencl"])
def scale(request, tmp_path_factory):
    binary = tmp_path_factory.mktemp("harness") / "scale.spv"
    if request.param == "vulkan":
        command, text = ["glslang", "-V", "--stdin", "-S", "comp"], GLSL
        reflection = described("main", "storage_buffer", "storage_buffer")
    else:
        command, text = ["spirv-as", "--target-env", "spv1.0", "-"], OPENCL
        reflection = described("main_kernel", "pointer", "value")
    subprocess.run([*command, "-o", binary], input=text.encode(), check=True, capture_output=True)
    return Program(request.param, binary.read_bytes(), reflection)


def test_overlapping_arguments_share_memory(scale):
    data = np.arange(8, dtype=np.float32)
    source, _, result = scale.run([data, 3.0, data], grid=2, block=4)
    assert source.tolist() == result.tolist() == (3 * data).tolist()


def test_a_stray_write_is_caught(scale):
    shifted = np.arange(9, dtype=np.float32)[1:]
    with pytest.raises(AssertionError, match=r"stray writes around argument 2, at byte offsets \[32, "):
        scale.run([shifted, 3.0, np.zeros(8, np.float32)], grid=2, block=4)


@pytest.mark.parametrize(
    ("body", "message"),
    [("br label %spin\nspin:\nbr label %spin", "hung"), ("store volatile i8 0, ptr null\nret void", "crashed")],
)
def test_a_device_recovers_from_a_hang_or_a_crash(body, message):
    def program(body):
        entry = {"name": "k", "symbol": "k", "workgroup_size": [1, 1, 1], "arguments": [], "constants": []}
        code = f"define void @k_dispatch(ptr %a, ptr %c, ptr %g) {{\n{body}\n}}".encode()
        return Program("cpu", code, {"index_bits": 32, "kernels": [entry | {"push_constants_size": 0}]})

    assert program("ret void").run([]) == []
    with pytest.raises(DeviceError, match=message):
        program(body).run([], timeout=0.5 if message == "hung" else 60)
    assert program("ret void").run([]) == []


@pytest.mark.parametrize(
    ("actual", "expected", "tolerance"),
    [
        (np.float32([0.0]), [-0.0], {}),
        (np.float32([np.nan]), [1.0], {"rtol": 1}),
        (np.float16([np.inf]), [65504], {"ulps": 4}),
        (np.array([1.0], bfloat16), [1 + 2**-6], {"ulps": 1}),
        (np.uint8([2]).view(bool), [True], {}),
    ],
)
def test_near_misses_are_wrong(actual, expected, tolerance):
    with pytest.raises(AssertionError, match="1 of 1 values are wrong"):
        assert_same(actual, expected, **tolerance)


def test_a_changed_input_is_wrong():
    with pytest.raises(AssertionError, match="argument 0, which should be unchanged"):
        compare([np.ones(2), np.ones(2)], [np.zeros(2), np.zeros(2)], np.ones(2), "result")


@pytest.mark.parametrize("index_bits", [32, 64])
def test_the_oracle_has_the_index_width_and_layout_asked_for(index_bits):
    strided = "memref<?xi32, strided<[?], offset: ?>>"
    body = f"""%x = memref.load %source[%i] : {strided}
        %n = arith.index_cast %x : i32 to index
        %product = arith.muli %n, %factor : index
        %wide = arith.index_cast %product : index to i64
        memref.store %wide, %result[%i] : memref<6xi64>"""
    source = kernel(f"%source: {strided}, %factor: index, %result: memref<6xi64>", body, block=2)
    values = np.arange(20, dtype=np.int32)[2::3]
    result = oracle(source, [values, 2**30, np.zeros(6, np.int64)], grid=3, index_bits=index_bits)[-1]
    assert result.tolist() == (values.astype(np.int64) << 30).astype(f"int{index_bits}").tolist()
