"""StableHLO's ops against NumPy, and what is refused."""

import math
from itertools import accumulate
from pathlib import Path

import numpy as np
import pytest

from harness.compiling import refusal
from harness.programs import check_program, kernel_count
from spvforge.compiler import compile_source
from spvforge.ir.nodes import Nest, instructions_in
from spvforge.options import Options

RANDOM = np.random.default_rng(0)
PIECES = [
    piece for path in Path(__file__).with_name("sources").iterdir() for piece in path.read_text().split("// -----")
]


def source(name):
    (piece,) = [piece for piece in PIECES if f"func.func @{name}(" in piece]
    return piece


def check(name, arguments, expected, **tolerances):
    check_program(source(name), arguments, expected, ("standalone", "vulkan"), name=name, **tolerances)


def floats(*shape):
    return RANDOM.standard_normal(shape, np.float32)


def integers(*shape):
    return RANDOM.integers(-99, 99, shape, np.int32)


def test_batch_norms():
    x, scale, offset, slope = floats(4, 3), floats(3), floats(3), floats(4, 3)
    deviation = np.sqrt(x.var(0) + 0.5)
    y, z = ((each - x.mean(0)) / deviation for each in (x, slope))
    gradient = scale / deviation * (slope - slope.mean(0) - y * (slope * y).mean(0))
    expected = [y * scale + offset, z * scale + offset, gradient, (slope * y).sum(0), slope.sum(0)]
    check("normalize", [x, scale, offset, slope], expected, atol=1e-5)


def test_an_upper_factor_and_its_transpose():
    a, b = np.float32([[4, 1, 2], [1, 5, -1], [2, -1, 6]]), floats(3, 2)
    lower = np.linalg.cholesky(a)
    check("solve", [a, b], [lower.T, np.linalg.solve(lower, b), a @ b], atol=1e-5)


@pytest.mark.parametrize(("is_squared", "length"), [(True, 3), (False, 1)])
def test_a_branch_a_tuple_and_a_broadcast(is_squared, length):
    x, y = integers(length), integers(2, 1)
    chosen = x * x if is_squared else x
    check("choose", [np.array(is_squared), x, y], [chosen, chosen - y])


def test_a_reversed_kernel_and_windows_that_stick_out():
    x, kernel, starts, updates = integers(6), integers(3), np.int32([[-1, 4, 1]]), integers(3, 3)
    wider = np.pad(x, 1)
    for start, window in zip(starts[0], updates.T):
        wider[start + 1 : start + 4] += window
    convolved = np.convolve(np.pad(x, (1, 0)), kernel, "valid").reshape(1, 5, 1)
    check("slide", [x.reshape(1, 6, 1), kernel.reshape(3, 1, 1), starts, updates], [convolved, wider[1:-1]])


def test_the_calls_of_older_exports():
    expected = [np.float32([math.erf(0.75)] * 2), np.int32([1, 4])]
    check("largest", [np.float32([0.5, 0.75, -1, 0, 0.75])], expected, atol=1e-6)


def test_a_cumulative_sum_of_a_million():
    """As windows, it would take 5e11 steps."""
    x = integers(1_000_000)
    check("cumsum", [x], [np.cumsum(x, dtype=np.int32)])


def test_a_long_reduction_keeps_the_order_of_its_elements():
    x = integers(2, 70_001)
    x[0, [40_000, 60_000]] = x[1, -1] = 100
    check("argmax", [x], [np.int32([40_000, 70_000])])


def test_a_stencil_is_one_kernel():
    x = integers(12, 101)
    expected = np.roll(x, 3, 1)
    expected[1:11, 1:95] = x[:10, :94] + x[2:, 7:]
    check_program(source("stencil"), [x], expected, name="stencil")
    assert kernel_count(source("stencil")) == 1


def test_a_counted_loop_waits_for_the_device_only_before_it_starts():
    x = integers(300)
    _, *states = accumulate(x[:250], lambda state, term: term - state, initial=1)
    check("steps", [x, np.array(250, np.int32)], [np.int32([*states, *x[250:]])])

    modules = {}
    compile_source(source("steps").encode(), Options(), ("spv",), lambda step, made: modules.update({step.name: made}))
    (host,) = [function for function in modules["gpu-references"].functions if function.program]
    (loop,) = [value for value in instructions_in(host.block) if isinstance(value, Nest) and value.op == "loop"]
    in_loop = {value.op for block in loop.blocks for value in instructions_in(block)}
    assert "map" in host.ops and "dispatch" in in_loop and "map" not in in_loop


@pytest.mark.parametrize(
    ("op", "message"),
    [
        ("stablehlo.custom_call @lapack_ssyevd_ffi(%x) : (T) -> T", "calls '@lapack_ssyevd_ffi'"),
        ('"stablehlo.all_gather"(%x) : (T) -> T', "'stablehlo.all_gather' cannot be compiled: it is a collective"),
        ("sdy.manual_computation(%x)", "export the function without shard_map"),
        ("stablehlo.slice %x [1:5] : (T) -> T", "has a slice that is not within its operand"),
        ("stablehlo.popcnt %x : T", "does not work on elements of type f32"),
        ("stablehlo.transpose %x, dims = [1] : (T) -> T", "'permutation'"),
    ],
)
def test_a_refusal_is_located(op, message):
    text = refusal(f"func.func @main(%x: T) -> T {{\n%r = {op}\nreturn %r : T\n}}".replace("T", "tensor<4xf32>"))
    assert text.startswith("k.mlir:2:6: error:") and message in text
