"""No attribute or decoration is dropped without a reason or a warning."""

import pytest

from compiler.test_spellings import EXAMPLES, FLOW
from harness import kernel
from harness.compiling import attempt, refusal, rendered
from harness.tools import mlir_opt
from spirv_input.binaries import assembled
from spvforge.front.spirv.lower import decorations
from spvforge.spec.opcodes import ENUMS


@pytest.mark.parametrize(
    "line",
    [
        '%y = "arith.addi"(%x, %x) <{saturate}> : (i32, i32) -> i32',
        "%y = arith.addi %x, %x {saturate} : i32",
        "%y = arith.addi %x, %x saturate = true : i32",
    ],
)
def test_an_unknown_property_gets_one_warning(line):
    compilation = attempt(kernel("%x: i32", f"{line}\n{line.replace('%y', '%z')}"))
    assert compilation.artifacts
    assert rendered(compilation) == (
        f"k.mlir:6:6: warning: ignoring the unknown attribute 'saturate' of 'arith.addi'\n{line}\n     ^"
    )


def test_an_attribute_that_only_other_ops_honour_is_unknown():
    source = kernel("%x: f32", '%y = "arith.remf"(%x, %x) <{roundingmode = 2 : i32}> : (f32, f32) -> f32')
    assert "unknown attribute 'roundingmode' of 'arith.remf'" in rendered(attempt(source))


def test_a_misspelt_attribute_gets_the_nearest_name():
    source = kernel("", "", block=4).replace("known_block_size", "known_blok_size")
    assert "of 'gpu.func'; did you mean 'known_block_size'?" in rendered(attempt(source))


@pytest.mark.parametrize("flags", [[], ["--mlir-print-op-generic"]])
def test_what_upstream_prints_gets_no_warning(flags):
    tagged = FLOW.replace("note =", "my.note =")
    for source in (tagged, *EXAMPLES):
        assert rendered(attempt(mlir_opt(source, "--allow-unregistered-dialect", *flags), emit=["ll"])) == ""


def decorated(decoration):
    return assembled(f"""OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main"
        OpDecorate {decoration}
        %void = OpTypeVoid
        %type = OpTypeFunction %void
        %float = OpTypeFloat 32
        %one = OpConstant %float 1
        %main = OpFunction %void None %type
        %entry = OpLabel
        %sum = OpFAdd %float %one %one
        OpReturn
        OpFunctionEnd""")


def test_decorations_are_ignored_for_a_reason_or_reported():
    assert rendered(attempt(decorated("%sum RelaxedPrecision"))) == ""
    assert "warning: OpDecorate at word 15: ignoring the unknown decoration StackCallINTEL" in rendered(
        attempt(decorated("%main StackCallINTEL"))
    )
    assert "FunctionRoundingModeINTEL is not supported" in refusal(decorated("%main FunctionRoundingModeINTEL 32 RTZ"))
    assert "does not support FPRoundingMode" in refusal(decorated("%sum FPRoundingMode RTZ"))


def test_each_listed_decoration_is_in_the_grammar_and_has_one_fate():
    listed = [*decorations.HONOURED, *decorations.REFUSED, *decorations.IGNORED]
    assert len(set(listed)) == len(listed)
    assert set(listed) <= {*ENUMS["Decoration"], *ENUMS["FunctionParameterAttribute"]}
