"""Each file of `passes/` is named for a pass, and shows IR before and after it. Its first line has the target."""

from pathlib import Path

import pytest

from spvforge.ir.printer import print_module
from spvforge.ir.reader import read_module
from spvforge.ir.verify import verify
from spvforge.passes import pipeline
from spvforge.passes.simd.machine import Vectors
from spvforge.passes.simd.pipeline import for_object
from spvforge.target import parse_target
from spvforge.tensors.pipeline import for_cpu
from spvforge.tensors.schedules.cpu.registers import Registers

AVX2 = Vectors(8, 32, rounding=True, fma=True)
PASSES = {step.name: step for step in (*pipeline.COMMON, *pipeline.SPIRV, *for_object(AVX2), *for_cpu(Registers()))}
CASES = sorted(Path(__file__).with_name("passes").glob("*.ir"))


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_before_and_after(path):
    heading, _, text = path.read_text().partition("\n")
    before, after = text.split("// becomes\n")
    step = PASSES[path.name.partition(".")[0]]
    module = read_module(before, parse_target(heading.removeprefix("// for ")))
    verify(module)
    result = step.apply(module)
    verify(result, step.removes)
    assert print_module(result) == after


@pytest.mark.parametrize("name", PASSES)
def test_a_pass_without_its_trigger_leaves_functions_alone(name):
    text = "export @f(%0: i32) -> i32 {\n  %1: i32 = add %0, 1:i32\n  yield %1\n}"
    module = read_module(text, parse_target("vulkan1.1"))
    assert PASSES[name].apply(module).functions == module.functions
