"""Scans, sorts, scatters and attention through torch-mlir's `tm_tensor`, and the globals of `ml_program`."""

import numpy as np
import pytest

from harness.compiling import refusal
from harness.programs import check_program

RANDOM = np.random.default_rng(0)
LONG = 70_001  # more steps than lavapipe allows one invocation


def program(head, inputs, outputs, parameters="", body=""):
    """`@main` takes the op's operands, and returns its results."""
    groups = [
        f"{word}({', '.join(f'%{word}{k}' for k in range(len(types)))} : {', '.join(types)})" if types else ""
        for word, types in (("ins", inputs), ("outs", outputs))
    ]
    named = [f"%{word}{k}: {t}" for word, types in (("ins", inputs), ("outs", outputs)) for k, t in enumerate(types)]
    names, types = ", ".join(f"%r{k}" for k in range(len(outputs))), ", ".join(outputs)
    region = f"{{\n^bb0({parameters}):\n{body}\n}}" if body else ""
    return f"""func.func @main({", ".join(named)}) -> ({types}) {{
      {names} = tm_tensor.{head} {" ".join(groups)} {region} -> {types}
      return {names} : {types}
    }}"""


def step(op, type):
    return f"%a: {type}, %b: {type}", f"%c = arith.{op} %a, %b : {type}\ntm_tensor.yield %c : {type}"


def integers(*shape, below=100):
    return RANDOM.integers(0, below, shape, np.int32)


@pytest.mark.parametrize("shape", [(0, 2), (1, 2), (512, 1), (513, 3), (LONG, 2)])
def test_an_associative_scan(shape):
    type = "tensor<?x?xi32>"
    source = program("scan dimension(0) inclusive(true)", [type], [type, "tensor<?xi32>"], *step("addi", "i32"))
    x, start = integers(*shape), integers(shape[1])
    check_program(source, [x, x, start], [np.cumsum(x, 0), x.sum(0) if len(x) > 1 else start])


@pytest.mark.parametrize("length", [5, LONG])
def test_an_exclusive_scan_that_must_run_in_order(length):
    type = f"tensor<2x{length}xi32>"
    source = program("scan dimension(1) inclusive(false)", [type], [type, "tensor<2xi32>"], *step("subi", "i32"))
    x, start = integers(2, length), integers(2)
    expected = start[:, None] - (np.cumsum(x, 1) - x)
    check_program(source, [x, x, start], [expected, expected[:, -1]])


def sorting(predicate, dimension):
    types = ["tensor<?x?xf32>", "tensor<?x?xi32>"]
    body = f"%c = arith.cmpf {predicate}, %a, %b : f32\ntm_tensor.yield %c : i1"
    return program(f"sort dimension({dimension})", [], types, "%a: f32, %b: f32, %i: i32, %j: i32", body)


@pytest.mark.parametrize(
    ("predicate", "dimension", "shape"),
    [("ole", 1, (2, 0)), ("ole", 1, (3, 1)), ("olt", 0, (97, 3)), ("oge", 1, (2, 64)), ("oge", 1, (1, LONG))],
)
def test_a_sort_is_stable_and_has_nan_as_the_greatest(predicate, dimension, shape):
    x, payload = integers(*shape, below=20).astype(np.float32), integers(*shape, below=1 << 30)
    order = np.argsort(-x if predicate == "oge" else x, dimension, kind="stable")
    x[x == 18], x[x == 19] = np.inf, np.nan
    expected = [np.take_along_axis(each, order, dimension) for each in (x, payload)]
    check_program(sorting(predicate, dimension), [x, payload], expected)


@pytest.mark.parametrize(("length", "k"), [(7, 0), (7, 7), (200, 1), (1000, 45), (LONG, 3)])
def test_top_k(length, k):
    type, body = "tensor<2x?xf32>", "%c = arith.cmpf ogt, %a, %b : f32\ntm_tensor.yield %c : i1"
    source = program("topk dimension(1)", [type], [type, "tensor<2x?xi32>"], "%a: f32, %b: f32", body)
    x = integers(2, length, below=length // 3).astype(np.float32)
    order = np.argsort(-x, 1, kind="stable")[:, :k]
    check_program(source, [x, np.full((2, k), -np.inf), np.zeros((2, k))], [np.take_along_axis(x, order, 1), order])


UPDATES = {
    "replace": ("i32", ("%a: i32, %b: i32", "tm_tensor.yield %a : i32"), lambda new, old: new),
    "atomic": ("i32", step("maxsi", "i32"), np.maximum),
    "sorted": ("f32", step("addf", "f32"), np.add),
    "ordered": ("i32", step("subi", "i32"), np.subtract),
}


@pytest.mark.parametrize(("count", "stated"), [(0, "?"), (20, "20"), (LONG, "?")])
@pytest.mark.parametrize("kind", UPDATES)
def test_a_scatter_with_collisions(kind, count, stated):
    element, region, combine = UPDATES[kind]
    inputs = [f"tensor<{stated}x2x{element}>", f"tensor<{stated}x1xi64>"]
    head = "scatter {dimension_map = array<i64: 0>} unique_indices(false)"
    source = program(head, inputs, [f"tensor<?x3x{element}>"], *region)
    updates, target = integers(count, 2), integers(50, 3)
    rows = RANDOM.choice([-1, 3, 49, 50, 1 << 32, *[7] * 95], (count, 1))
    expected = target.copy()
    for update, (row,) in zip(updates, rows.tolist()):
        if 0 <= row < 50:
            expected[row, :2] = combine(update, expected[row, :2])
    check_program(source, [updates, rows, target], expected)


@pytest.mark.parametrize("is_unique", [True, False])
def test_a_scatter_of_windows_that_move(is_unique):
    head = f"scatter {{dimension_map = array<i64: 1, 0>}} unique_indices({str(is_unique).lower()})"
    source = program(head, ["tensor<?x2xf32>", "tensor<?x2xi32>"], ["tensor<3x9xf32>"], *step("addf", "f32"))
    starts = np.int32([[0, 2], [2, 2], [7, 0]] if is_unique else [[0, 2], [1, 2], [7, 0], [1, 2]])
    updates, target = integers(len(starts), 2), integers(3, 9)
    expected = target.copy()
    for update, (column, row) in zip(updates, starts):
        expected[row, column : column + 2] += update
    check_program(source, [updates, starts, target], expected)


@pytest.mark.parametrize("mask_type", ["i1", "f32"])
def test_attention(mask_type):
    types = ["tensor<2x?x4xf32>", "tensor<2x?x4xf32>", "tensor<2x?x6xf32>", f"tensor<2x?x?x{mask_type}>"]
    query, key, value = (RANDOM.normal(size=shape) for shape in ((2, 3, 4), (2, 5, 4), (2, 5, 6)))
    allowed = RANDOM.random((2, 3, 5)) < 0.7
    allowed[0, 1] = False
    weights = np.exp(query @ key.transpose(0, 2, 1) / 2) * allowed
    expected = weights / np.maximum(weights.sum(2, keepdims=True), 1e-30) @ value
    mask = allowed if mask_type == "i1" else np.where(allowed, 0, -np.inf)
    source = program("attention", types, ["tensor<2x?x6xf32>"])
    check_program(source, [query, key, value, mask, np.zeros((2, 3, 6))], expected, atol=1e-5)


GLOBALS = """
ml_program.global private mutable @seed(dense<5> : tensor<i64>) : tensor<i64>
ml_program.global private @table(dense<[1, 2]> : tensor<2xi32>) : tensor<?xi32>
func.func @main() -> (tensor<i64>, tensor<i64>, tensor<?xi32>) {
  %before = ml_program.global_load @seed : tensor<i64>
  %square = arith.muli %before, %before : tensor<i64>
  ml_program.global_store @seed = %square : tensor<i64>
  %after = ml_program.global_load @seed : tensor<i64>
  %table = ml_program.global_load_const @table : tensor<?xi32>
  return %before, %after, %table : tensor<i64>, tensor<i64>, tensor<?xi32>
}"""


def test_globals():
    check_program(GLOBALS, [], [np.int64(5), np.int64(25), np.int32([1, 2])])


def test_two_programs_cannot_share_a_mutable_global():
    second = GLOBALS[GLOBALS.index("func.func") :].replace("@main", "@other")
    assert "'@seed' is mutable, so only one program can use it" in refusal(GLOBALS + second)
