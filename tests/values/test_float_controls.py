"""SPIR-V's modes for floats, and results that must not depend on what Vulkan leaves to a device."""

import json
import re

import numpy as np
import pytest

from harness import DTYPES, Program, assert_same, check, check_elementwise
from harness.compiling import attempt, compiled, disassembly, refusal, rendered
from harness.sources import elementwise
from harness.tools import disassembled
from spirv_input.binaries import assembled, glsl, rewritten
from values.test_rounding_modes import converted, expected_values, operands

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

NARROWING = "%r0 = arith.truncf %a : f64 to f32\n%r1 = arith.truncf %b : f32 to f16\n%r2 = arith.truncf %a : f64 to f16"


def modes_of(source, target=None):
    return set(re.findall(r"OpExecutionMode %\w+ (?!LocalSize)(.*)", disassembly(source, target, emit=["spv"])))


def with_modes(binary, *modes):
    """The binary with more execution modes, and with the capabilities and extensions for them."""
    text = disassembled(binary)
    for mode in modes:
        name = mode.split()[0]
        if name == "MaximallyReconvergesKHR":
            needs = 'OpExtension "SPV_KHR_maximal_reconvergence"'
        else:
            text, needs = f"OpCapability {name}\n{text}", 'OpExtension "SPV_KHR_float_controls"'
        text = re.sub(r"(?m)^(?=.*(OpExtInstImport|OpMemoryModel))", f"{needs}\n", text, count=1)
        text = re.sub(r"OpExecutionMode (%\w+) ", rf"OpExecutionMode \1 {mode}\n\g<0>", text, count=1)
    return assembled(text)


@pytest.mark.parametrize(
    ("named", "emitted"),
    [
        ("", []),
        ("+RoundingModeRTE+DenormPreserve", ["RoundingModeRTE", "DenormPreserve"]),
        ("+DenormFlushToZero+SignedZeroInfNanPreserve", ["DenormFlushToZero", "SignedZeroInfNanPreserve"]),
        ("+RoundingModeRTZ+RoundingModeRTE+DenormFlushToZero+DenormPreserve", ["RoundingModeRTE", "DenormPreserve"]),
    ],
)
def test_a_target_gives_its_modes_to_each_width_in_use(named, emitted):
    helper = """func.func @through_half(%x: i32) -> i32 {
        %h = arith.sitofp %x : i32 to f16
        %y = arith.fptosi %h : f16 to i32
        return %y : i32 }"""
    body = "%n = func.call @through_half(%a) : (i32) -> i32\n%r = arith.sitofp %n : i32 to f32"
    source = elementwise(body, ["i32"], "f32", 1, helper)
    assert modes_of(source, f"vulkan1.1+Float16{named}") == {f"{mode} {bits}" for mode in emitted for bits in (16, 32)}


def test_a_target_never_makes_mlir_round_toward_zero():
    source = elementwise("%r = arith.addf %a, %a : f32", ["f32"], "f32", 1)
    assert modes_of(source, "vulkan1.2+RoundingModeRTZ") == set()
    assert "only lets SPIR-V input keep that mode" in rendered(attempt(source, "vulkan1.2+RoundingModeRTZ"))


def narrowing_case():
    random = np.random.default_rng(0)
    edges = [np.nan, np.inf, -np.inf, -0.0, 0.0, -1e-9, 2**-25, 3 * 2**-25, 65519.99, 65520, -65520, 1e30, -1e300]
    ties = [1 + odd * 2.0**-bits + nudge for odd in (1, 3) for bits in (11, 24) for nudge in (0, 2**-50, -(2**-50))]
    a = np.concatenate([edges, ties, random.normal(size=200) * 2.0 ** random.integers(-28, 18, 200)])
    return [a, np.float32(a)], [np.float32(a), np.float16(np.float32(a)), np.float16(a)]


def test_narrowing_rounds_to_nearest_even_on_a_device_that_truncates():
    """The CPU stands in for that device: it runs our SPIR-V under the mode that truncates."""
    inputs, expected = narrowing_case()
    source = elementwise(NARROWING, ["f64", "f32"], ["f32", "f16", "f16"], len(inputs[0]))
    binary = with_modes(compiled(source)["spv"], "RoundingModeRTZ 16", "RoundingModeRTZ 32")
    arguments = [*inputs, *map(np.zeros_like, expected)]
    check(binary, arguments, [*inputs, *expected], len(inputs[0]), "cpu")
    assert "Int64" not in disassembly(source)


def test_with_the_mode_narrowing_is_one_instruction():
    target = "vulkan1.2+Float16+Float64+StorageBuffer16BitAccess+RoundingModeRTE"
    check_elementwise(NARROWING, *narrowing_case(), ["vulkan", target])
    source = elementwise("%r = arith.truncf %a : f32 to f16", ["f32"], "f16", 1)
    assert re.findall(r"OpF(?!unction)\w+|OpExtInst ", disassembly(source, target)) == ["OpFConvert"]


def shader(type, body, *modes):
    extensions = "#extension GL_EXT_shader_explicit_arithmetic_types : require\n"
    buffers = "".join(f"layout(binding = {i}) buffer B{i} {{ {type} {name}[]; }};\n" for i, name in enumerate("abr"))
    text = f"""#version 450\n{extensions}{buffers}layout(local_size_x = 1) in;
        {type} add({type} x, {type} y) {{ return x + y; }}
        void main() {{ uint i = gl_GlobalInvocationID.x; {body} }}"""
    return with_modes(glsl(text), *modes)


def test_the_modes_of_a_binary_are_kept_and_no_more_are_added():
    modes = {"RoundingModeRTE 16", "DenormPreserve 32", "SignedZeroInfNanPreserve 64", "MaximallyReconvergesKHR"}
    binary = shader("float16_t", "r[i] = float16_t(float(a[i]) * 3.0);", *sorted(modes))
    assert modes_of(binary) == modes
    assert "the execution mode DenormPreserve needs the capability DenormPreserve" in refusal(binary, "vulkan1.2")


def test_contradicting_modes_are_refused():
    binary = shader("float", "r[i] = a[i];", "RoundingModeRTE 32", "RoundingModeRTZ 32")
    assert "has both RoundingModeRTE and RoundingModeRTZ" in refusal(binary)


@pytest.mark.parametrize(("type", "name"), [("f16", "float16_t"), ("f32", "float"), ("f64", "double")])
def test_rounding_toward_zero_is_honoured(type, name):
    body = f"r[3 * i] = add(a[i], b[i]); r[3 * i + 1] = a[i] * b[i]; r[3 * i + 2] = {name}(0x7FFFFFFFFFFFFFFFl - i);"
    binary = shader(name, body, f"RoundingModeRTZ {type[1:]}")
    inputs = operands(type, 10)
    whole = converted([2**63 - 1 - i for i in range(len(inputs[0]))], type, "toward_zero")
    results = [*(expected_values(op, inputs, type, "toward_zero") for op in ("addf", "mulf")), whole]
    expected = np.stack(results, axis=1).ravel()
    arguments = [*inputs[:2], np.zeros_like(expected)]
    check(binary, arguments, expected, len(whole), ["cpu", "object"] if type == "f32" else "cpu")
    assert modes_of(binary) == {f"RoundingModeRTZ {type[1:]}"}


def test_flushing_is_honoured():
    body = (
        "r[4 * i] = a[i] * b[i]; r[4 * i + 1] = min(a[i], b[i]); r[4 * i + 2] = a[i] < 0 ? 1 : 0; r[4 * i + 3] = a[i];"
    )
    a, b = np.float32([-1e-40, 1e-30, 2]), np.float32([1e10, -1e-10, 3])
    expected = np.float32([-0.0, -0.0, 0, -1e-40, -0.0, -1e-10, 0, 1e-30, 6, 2, 0, 2])
    check(shader("float", body, "DenormFlushToZero 32"), [a, b, np.zeros_like(expected)], expected, 3, "cpu")


def test_the_modes_of_an_emulated_f16_are_honoured_on_the_gpu():
    binary = shader("float16_t", "r[i] = a[i] * b[i];", "RoundingModeRTZ 16", "DenormFlushToZero 16")
    program = rewritten(binary, target="vulkan1.2+RoundingModeRTZ+DenormFlushToZero")
    text = re.sub(
        r"(?m)^.*(RoundingModeRTZ|DenormFlushToZero).*$", "", disassembled(program.code)
    )  # lavapipe lacks them
    a, b = np.float16([1.5, 60000, 0.001, 1e-6]), np.float16([1 + 2**-10, 2, 0.01, 1000])
    outputs = program._replace(code=assembled(text, "spv1.5")).run([a, b, np.zeros_like(a)], 4)
    assert_same(outputs[2], np.float16([1.5 + 2**-10, 65504, 0, 0]), "the products")


def test_a_function_rounds_as_each_kernel_that_calls_it():
    kernel = """spirv.func @NAME(%x: f32, %r: !spirv.ptr<f32, StorageBuffer>) "None" {
          %y = spirv.FunctionCall @less(%x) : (f32) -> f32
          spirv.Store "StorageBuffer" %r, %y : f32
          spirv.Return }
        spirv.EntryPoint "GLCompute" @NAME
        """
    source = f"""spirv.module Logical GLSL450 {{
        spirv.func @less(%x: f32) -> f32 "None" {{
          %tiny = spirv.Constant 1.0e-10 : f32
          %y = spirv.FSub %x, %tiny : f32
          spirv.ReturnValue %y : f32 }}
        {kernel.replace("NAME", "plain")}{kernel.replace("NAME", "truncating")}
        spirv.ExecutionMode @truncating "RoundingModeRTZ", 32 }}"""
    one = np.float32([1])
    for name, expected in (("plain", one), ("truncating", np.nextafter(one, 0))):
        check(source, [one, np.float32([0])], expected, 1, "cpu", kernel=name)


@pytest.mark.parametrize(
    ("stated", "is_kept"),
    [
        ("OpExecutionModeId %main FPFastMathDefault %float %none", True),
        ("OpExecutionModeId %main FPFastMathDefault %float %all", False),
        ("OpDecorate %sum FPFastMathMode NotNaN|AllowContract", True),
    ],
)
def test_fast_math_flags_that_keep_special_values_still_do(stated, is_kept):
    binary = assembled(f"""OpCapability Shader
        OpCapability FloatControls2
        OpExtension "SPV_KHR_float_controls2"
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main"
        {stated}
        %void = OpTypeVoid
        %type = OpTypeFunction %void
        %float = OpTypeFloat 32
        %uint = OpTypeInt 32 0
        %none = OpConstant %uint 0
        %all = OpConstant %uint 15
        %one = OpConstant %float 1
        %main = OpFunction %void None %type
        %entry = OpLabel
        %sum = OpFAdd %float %one %one
        OpReturn
        OpFunctionEnd""")
    assert modes_of(binary) == ({"SignedZeroInfNanPreserve 32"} if is_kept else set())


def test_invocations_reconverge_maximally():
    text = """#version 450
        #extension GL_KHR_shader_subgroup_arithmetic : require
        layout(local_size_x = 4) in;
        layout(binding = 0) buffer R { uint r[]; };
        void main() {
          uint i = gl_LocalInvocationID.x, seen = 0;
          for (uint k = 0; ; k += 1, seen = seen * 5 + subgroupAdd(1u)) {
            if (k == i / 2 + 1) { seen = seen * 5 + subgroupAdd(1u); break; }
            if (i == k) continue;
            seen = seen * 5 + subgroupAdd(1u);
          }
          if (i == 3) { r[i] = seen; return; }
          r[i] = seen * 5 + subgroupAdd(1u);
        }"""
    binary = with_modes(glsl(text), "MaximallyReconvergesKHR")
    expected = np.uint32([int(digits, 5) for digits in ("423", "3423", "342223", "34222")])
    check(binary, [np.zeros(4, np.uint32)], expected, 1, ["vulkan", "cpu", "object"])
    assert_same(rewritten(binary).run([np.zeros(4, np.uint32)])[0], expected, "the rewritten shader")


def dividing_like_a_gpu(source):
    """Our SPIR-V, with each division as a product with the reciprocal, which is zero where it would be subnormal."""
    artifacts = compiled(source, emit=["spv", "json"])
    text = disassembled(artifacts["spv"])
    constants = "%least = OpConstant %float 0x1p-126\n%one = OpConstant %float 1\n%zero = OpConstant %float 0"
    text = text.replace("%float = OpTypeFloat 32", f"%float = OpTypeFloat 32\n{constants}")
    division = r"""%r\1 = OpFDiv %float %one \3
        %s\1 = OpFNegate %float %r\1
        %low\1 = OpFOrdLessThan %bool %r\1 %least
        %high\1 = OpFOrdLessThan %bool %s\1 %least
        %both\1 = OpLogicalAnd %bool %low\1 %high\1
        %f\1 = OpSelect %float %both\1 %zero %r\1
        %\1 = OpFMul %float \2 %f\1"""
    text, count = re.subn(r"%(\w+) = OpFDiv %float (\S+) (\S+)", division, text)
    assert count
    if "OpTypeBool" not in text:
        text = text.replace("%float = OpTypeFloat 32", "%bool = OpTypeBool\n%float = OpTypeFloat 32")
    return Program("vulkan", assembled(text), json.loads(artifacts["json"]))


def test_huge_divisors_on_a_device_that_multiplies_by_the_reciprocal():
    a, b = np.float32([1e38, -3e38, 3e38, 4e3, 6, 2e38]), np.float32([2e38, 1e38, -3.4e38, 9e37, 3, 2e38])
    body = """%r0 = arith.divf %a, %b : f32
        %huge = arith.constant 3.0e38 : f32
        %r1 = arith.divf %a, %huge : f32
        %z = complex.create %a, %b : complex<f32>
        %w = complex.create %b, %a : complex<f32>
        %r2 = complex.abs %z : complex<f32>
        %q = complex.div %z, %w : complex<f32>
        %r3 = complex.re %q : complex<f32>
        %s = complex.sign %z : complex<f32>
        %r4 = complex.im %s : complex<f32>
        %r5 = math.atan2 %a, %b : f32
        %x = arith.truncf %a : f32 to bf16
        %y = arith.truncf %b : f32 to bf16
        %short = arith.divf %x, %y : bf16
        %r6 = arith.extf %short : bf16 to f32"""
    z, w = np.float64(a) + 1j * np.float64(b), np.float64(b) + 1j * np.float64(a)
    short = np.float32(a.astype(DTYPES["bf16"]) / b.astype(DTYPES["bf16"]))
    exact = [a / b, z.real / 3e38, abs(z), (z / w).real, (z / abs(z)).imag, np.arctan2(z.real, z.imag), short]
    expected = [np.ma.masked_inside(np.float32(values), -2e-38, 2e-38) for values in exact]
    program = dividing_like_a_gpu(elementwise(body, ["f32"] * 2, ["f32"] * len(exact), len(a)))
    outputs = program.run([a, b, *(np.zeros_like(a) for _ in exact)], len(a))
    for k, (output, values) in enumerate(zip(outputs[2:], expected)):
        assert_same(output, values, f"%r{k}", ulps=4)
    check_elementwise(body, [a, b], expected, ulps=4)


def test_scaling_a_division_changes_no_quotient_of_f16():
    a, b, _ = operands("f16", 300)
    check_elementwise("%r = arith.divf %a, %b : f16", [a, b], a / b, "vulkan")


@pytest.mark.parametrize("body", ["%b fastmath<arcp>", "%three"])
def test_a_division_that_needs_no_scaling_has_none(body):
    lines = f"%three = arith.constant 3.0 : f32\n%r = arith.divf %a, {body} : f32"
    assert "OpFMul" not in disassembly(elementwise(lines, ["f32"] * 2, "f32", 1))
