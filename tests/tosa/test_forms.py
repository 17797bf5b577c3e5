"""The spellings of TOSA, its control flow, variables and weights, and what is refused."""

import re
from pathlib import Path

import numpy as np
import pytest

import spvforge
from harness.compiling import attempt, compiled, refusal
from harness.programs import ProgramFailed, check_program, run_program
from harness.tools import mlir_opt
from spvforge.front import registry
from tosa.graphs import Graph, one, rescale

F, I8, I32 = np.float32, np.int8, np.int32
SOURCES = Path(__file__).parent / "sources"


@pytest.mark.parametrize(("device", "flags"), [("vulkan", []), ("cpu", ["--mlir-print-op-generic"])])
def test_loops_branches_and_a_variable_that_lasts(device, flags, tmp_path):
    path = tmp_path / "control.mlir"
    path.write_text(mlir_opt((SOURCES / "control.mlir").read_text(), *flags))
    main = spvforge.load(path, device).main
    assert [each.tolist() for each in main(I32([1, 2, 4]))] == [[-15, -30, -61], 4]
    assert [each.tolist() for each in main(I32([10, 20, 30]))] == [[5, 10, -1], 1]


@pytest.mark.parametrize(("condition", "expected"), [(True, [-9, 9, 9]), (False, [-125, 122, 122])])
def test_the_forms_of_mlir_22(condition, expected):
    arguments = [np.array(condition), np.uint8([3, 250]).reshape(1, 1, 2, 1)]
    check_program(SOURCES / "mlir22.mlir", arguments, I8(expected).reshape(1, 1, 3, 1), ["standalone"])
    assert not attempt(SOURCES / "mlir22.mlir").diagnostics


def test_a_quantised_type_means_nothing_without_tosa():
    type = "tensor<2x!quant.uniform<i8:f32, 0.5>>"
    assert "is not supported" in refusal(f"func.func @main(%x: {type}) -> {type} {{ return %x : {type} }}")


@pytest.mark.parametrize("flags", [[], ["--mlir-print-op-generic"]])
def test_large_constants_are_weights(flags):
    def artifacts(seed):
        g = Graph(seed)
        first, type = g.random(9000, I8), "tensor<9000xi8>"
        g.out("add", g.input(first), g.random(9000, I8))
        variable = f'tosa.variable @v = dense<"0x{first.tobytes().hex()}"> : {type}\n'
        source = variable + g.source().replace(f"%a0: {type})", ")").replace(
            "{\n", f"{{\n%a0 = tosa.variable_read @v : {type}\n", 1
        )
        made = compiled(mlir_opt(source, *flags))
        assert first.tobytes() in made["weights"] and len(made["weights"]) > 18000
        return made["spv"], made["ll"]

    assert artifacts(0) == artifacts(1)


def _image(g, dtype=F):
    return g.input(np.zeros((1, 4, 4, 2), dtype))


def _convolve(g, weights=(2, 1, 1, 2), bias=2, point=0, **attributes):
    constants = np.zeros(weights, F), np.zeros(bias, F), one(point, F), one(0, F)
    g.out("conv2d", _image(g), *constants, **{"pad": [0] * 4, "stride": [1, 1], "dilation": [1, 1], **attributes})


REFUSALS = {
    "differ, and are not 1": lambda g: g.out("add", _image(g), np.zeros((1, 3, 1, 1), F)),
    "operands of one rank": lambda g: g.out("add", _image(g), one(0, F)),
    "one element type": lambda g: g.out("add", _image(g), _image(g, I8)),
    "does not work on i8": lambda g: g.out("exp", _image(g, I8)),
    "sizes are not those of its type": lambda g: _convolve(g, stride=[2, 2]),
    "differ in their channels": lambda g: _convolve(g, weights=(2, 1, 1, 3)),
    "larger than its padded input": lambda g: _convolve(g, weights=(2, 5, 1, 2)),
    "one bias, or one for each": lambda g: _convolve(g, bias=3),
    "0 as the zero point of floats": lambda g: _convolve(g, point=1),
    "from 1 to 2147483647 as 'stride'": lambda g: _convolve(g, stride=[0, 1]),
    "a table of 256 entries": lambda g: g.out("table", _image(g, I8), np.zeros(255, I8)),
    "one shift for each channel": lambda g: rescale(g.out, _image(g, I8), I32([1] * 3), I8([9] * 3), *I8([[0], [0]])),
    "does not lie inside": lambda g: g.out("slice", _image(g), [0, 1, 0, 0], [1, 4, 4, 2]),
    "the number of elements": lambda g: g.out("reshape", _image(g), [5, -1], shape=(5, None)),
    "too large for an index": lambda g: g.out("tile", _image(g), [1, 1 << 30, 1, 1], shape=(1, None, 4, 2)),
    "needs a !tosa.shape": lambda g: g.out("reshape", _image(g), I32([32])),
    "PROPAGATE, IGNORE as 'nan_mode'": lambda g: g.out("reduce_max", _image(g), axis=0, nan_mode="SKIP"),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusal(message):
    g = Graph()
    REFUSALS[message](g)
    first = refusal(g.source()).splitlines()[0]
    assert first.startswith(f"k.mlir:{len(g.lines) + 1}:")
    assert message in first


def test_dynamic_sizes_are_checked_in_the_run():
    g = Graph()
    g.out("add", *(g.input(np.zeros(count, F), (None,)) for count in (2, 3)))
    with pytest.raises(ProgramFailed, match=r"'tosa\.add' has operands whose sizes differ"):
        run_program(g.source(), g.arguments)


def test_the_mutation_runs_have_a_seed_for_each_op():
    paths = [SOURCES.parents[1] / "mutated_inputs/tosa_ops.mlir", *SOURCES.glob("*.mlir")]
    seeds = [piece for path in paths for piece in path.read_text().split("// -----")]
    assert all(attempt(seed, emit=("json",)).artifacts for seed in seeds)
    assert set(re.findall(r"tosa\.(\w+)", "".join(seeds))) >= set(registry.load("tosa").rules)
