"""The IR's text can be read back, after any pass."""

from pathlib import Path

import pytest

from spvforge.back.spirv.writer import write_spirv
from spvforge.compiler import compile_source
from spvforge.ir.printer import print_module
from spvforge.ir.reader import read_module
from spvforge.ir.verify import verify
from spvforge.options import Options
from spvforge.target import parse_target

ROOT = Path(__file__).parents[2]
TARGET = parse_target("vulkan1.1")
EVERY_FORM = """\
$0: i32 = spec(3, "it's") -5:i32
$1: ptr<[2 x f32], Constant> = global('table') [1.5:f32, 0x7fc00001:f32]:[2 x f32]
import @'a b'(%0: {i8 @0, <2 x f16> @4}) -> i1, bf16

export @f(%0: i32, %1: ptr<[? x f32, stride 4], Buffer>) -> f32 {
  %6: ptr<f32, Function> = variable
  printf(b'%d\\n') $0
  %2: ptr<f32, Constant> = access $1, %0
  vector_store(4) %2, 1.5:<2 x f32>, [true, false]:<2 x i1>
  vector_store(4) %2, [0.0:f32, 1.0:f32]:<2 x f32>, false:<2 x i1>
  prefetch(2) %2
  %3: i1, %4: bf16 = call @'a b' undef:{i8 @0, <2 x f16> @4}
  %5: f32 = graph { ^0
    store %6, -inf:f32
    case(1, 7) %0, ^1(), ^2(-0.0:f32), ^1()
  } { ^1
    %7: f32 = load %2
    %8: f32 = fmul(nnan=True, contract=True) %7, %7
    branch(3, 1) %3, ^2(%8), ^1()
  } { ^2 (%9: f32)
    yield %9
  }
  yield %5
}
"""


def test_every_form():
    assert print_module(read_module(EVERY_FORM, TARGET)) == EVERY_FORM


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/kernels/*.mlir")), ids=lambda path: path.stem)
def test_after_each_pass(path):
    modules = {}
    made = compile_source(
        path.read_bytes(), Options(TARGET), ["spv", "ll"], lambda step, module: modules.update({step.name: module})
    )
    read_back = {name: read_module(print_module(module), TARGET) for name, module in modules.items()}
    for name, module in read_back.items():
        verify(module)
        assert print_module(module) == print_module(modules[name])
    assert write_spirv(read_back["spirv-limits"]).data == made.artifacts["spv"]


def test_a_mistake_has_its_line():
    with pytest.raises(ValueError, match="line 2: expected a value that is defined, found '%1'"):
        read_module("export @f() -> i32 {\n  yield %1\n}", TARGET)
