"""What is particular to binaries: their interface, specialisation constants, and damage."""

import json
from random import Random

import numpy as np
import pytest

from harness import build, run
from harness.compiling import attempt, compiled, complaints, disassembly, refusal, rendered
from mutated_inputs.mutators import mutate_words
from spirv_input.binaries import SHADERS, glsl, rewritten

SPECIALISED = """
layout(local_size_x = 2, local_size_x_id = 0) in;
layout(constant_id = 11) const int LENGTH = 2;
layout(constant_id = 12) const float SCALE = 1.0;
layout(constant_id = 13) const bool NEGATE = false;
layout(binding = 0) buffer Data { float items[]; };
void main() {
  float scratch[LENGTH * 2 + 1];
  for (int k = 0; k < scratch.length(); k++) scratch[k] = k;
  float value = (scratch[scratch.length() - 1] + gl_WorkGroupSize.x * 100) * SCALE;
  items[gl_GlobalInvocationID.x] = NEGATE ? -value : value;
}
"""


def shader(name):
    return glsl((SHADERS / f"{name}.comp").read_text())


@pytest.mark.parametrize("version", ["vulkan1.1", "vulkan1.3"])
def test_specialisation_constants_of_each_type(version):
    binary, spec = glsl(SPECIALISED, "--target-env", version), ((0, "3"), (11, "5"), (12, "0.5"), (13, "true"))
    for program in (build(binary, "cpu", spec=spec), rewritten(binary, spec=spec)):
        assert program.run([np.zeros(4, np.float32)])[0].tolist() == [-155, -155, -155, 0]


def test_the_host_still_chooses_the_workgroup_size():
    for program in (build(glsl(SPECIALISED), "cpu"), rewritten(glsl(SPECIALISED))):
        assert program.run([np.zeros(4, np.float32)])[0].tolist() == [204, 204, 0, 0]
        assert program.run([np.zeros(4, np.float32)], block=4)[0].tolist() == [404] * 4


def test_a_constant_that_sizes_an_array_is_fixed_with_a_warning():
    result = attempt(glsl(SPECIALISED), spec=((9, "1"),))
    unknown, fixed = (found.message for found in result.diagnostics)
    assert fixed.endswith("the specialisation constant 11 is fixed when compiling; set it with --spec 11=VALUE")
    assert unknown == "--spec 9: this file has no specialisation constant with that id"
    (described,) = json.loads(result.artifacts["json"])["kernels"]
    assert [constant["id"] for constant in described["specialization_constants"]] == [0, 12, 13]


def test_two_defaults_for_one_id():
    binary = glsl(
        SPECIALISED.replace("constant_id = 11) const int LENGTH = 2", "constant_id = 0) const int LENGTH = 7")
    )
    assert run(binary, [np.zeros(3, np.float32)], target="cpu")[0].tolist() == [214, 214, 0]
    assert run(binary, [np.zeros(3, np.float32)], target="cpu", spec=((0, "3"),))[0].tolist() == [306] * 3


def test_arguments_are_listed_by_binding():
    (described,) = json.loads(compiled(shader("bindings"))["json"])["kernels"]
    assert [(a["name"], a["storage"], a.get("set"), a.get("binding"), a["access"]) for a in described["arguments"]] == [
        ("", "unused", None, None, "none"),
        ("Unread", "uniform_buffer", 0, 1, "none"),
        ("", "unused", None, None, "none"),
        ("Floats", "storage_buffer", 0, 3, "write"),
        ("later", "storage_buffer", 1, 2, "read"),
    ]


def test_a_constant_table_is_not_copied_for_each_lookup():
    assert "private constant [32 x i8]" in compiled(shader("loops"))["ll"].decode()


def test_the_other_byte_order():
    binary = shader("switches")
    assert compiled(np.frombuffer(binary, np.uint32).byteswap().tobytes()) == compiled(binary)


def test_debug_information_has_the_names_of_the_binary():
    assert 'OpName %later "later"' in disassembly(shader("bindings"), debug_path="bindings.spv")


def test_debug_printf():
    text = """#extension GL_EXT_debug_printf : require
    layout(local_size_x = 2) in;
    void main() { debugPrintfEXT("%u: %.1v2f;", gl_LocalInvocationIndex, vec2(1, 2)); }"""
    compiled(glsl(text))
    assert run(glsl(text), [], target="cpu").printed == "0: 1.0, 2.0;1: 1.0, 2.0;"


def test_every_truncation_is_an_error():
    binary = glsl("layout(binding = 0) buffer B { int x; }; int f() { return 1; } void main() { x = f(); }")
    for size in (*range(4, len(binary), 4), 5, len(binary) - 1):
        assert "the binary is truncated" in refusal(binary[:size]), size


def test_an_error_names_the_instruction_and_its_word():
    binary = bytearray(shader("loops"))
    binary[22:24] = bytes(2)
    assert refusal(bytes(binary)) == (
        "k.mlir: error: OpCapability at word 5: the binary is corrupt: "
        "this is not an instruction of SPIR-V 1.6 or its extensions"
    )


@pytest.mark.parametrize("name", ["matrix_layouts", "switches", "atomics"])
def test_a_damaged_binary_is_refused_or_gives_valid_output(name):
    random, refused = Random(name), 0
    for _ in range(80):
        result = attempt(mutate_words(random, shader(name)))
        assert "internal error" not in rendered(result)
        assert not complaints(result)
        refused += not result.artifacts
    assert 0 < refused < 80, "the damage should show both outcomes"


def test_a_conversion_out_of_range_gives_some_value():
    text = """layout(local_size_x = 16) in;
    layout(constant_id = 7) const float FAR = 1e30;
    layout(binding = 0) buffer B { int marks[]; };
    void main() { marks[gl_LocalInvocationIndex * 2 + clamp(int(FAR), 0, 1)] = 1; }"""
    for target in ("cpu", "object"):
        (marks,) = run(glsl(text), [np.zeros(32, np.int32)], target=target)
        assert marks.reshape(16, 2).sum(1).tolist() == [1] * 16


def test_hints_about_values_change_nothing():
    text = """#extension GL_EXT_expect_assume : enable
    layout(local_size_x = 4) in;
    layout(binding = 0) buffer Out { uint o[]; };
    void main() { uint i = gl_LocalInvocationIndex; assumeEXT(i < 4); if (expectEXT(i > 2, false)) o[i] = 1; }"""
    (found,) = build(glsl(text), "cpu").run([np.zeros(4, np.uint32)], 1)
    assert found.tolist() == [0, 0, 0, 1]
