"""Subgroup ops. Each kernel reports its subgroup size, which differs between devices."""

import numpy as np
import pytest

from harness import check, kernel, run
from harness.comparison import assert_same
from harness.compiling import compiled, refusal
from harness.sources import type_of

SIZE = 64
CAPABILITIES = "+GroupNonUniformArithmetic+GroupNonUniformShuffle+GroupNonUniformClustered"
TARGETS = ("vulkan", f"vulkan1.1{CAPABILITIES}", "cpu", "object")


def check_subgroups(body, x, expect, targets=TARGETS):
    """`body` makes `%r` from `%v`. `expect` maps the inputs, one subgroup a row, to the results."""
    buffer = f"memref<{SIZE}x{type_of(x)}>"
    lines = ["%size = gpu.subgroup_size : index", "%lane = gpu.lane_id", "%width = index.castu %size : index to i32"]
    lines += ["memref.store %width, %reported[] : memref<i32>", f"%v = memref.load %x[%i] : {buffer}", body]
    source = kernel(
        f"%reported: memref<i32>, %x: {buffer}", "\n".join([*lines, f"memref.store %r, %x[%i] : {buffer}"]), SIZE
    )
    for target in targets:
        size, found = run(source, [np.zeros((), np.int32), x], 1, target)
        rows = x.reshape(-1, int(size))
        assert_same(found, np.broadcast_to(expect(rows), rows.shape).astype(x.dtype).ravel(), target)


X = np.random.default_rng(2).integers(-100, 100, SIZE, np.int32)


def test_ids():
    body = """
    %id = gpu.subgroup_id : index
    %count = gpu.num_subgroups : index
    %code = affine.apply affine_map<(a, b, c) -> (a * 10000 + b * 100 + c)>(%count, %id, %lane)
    %r = index.castu %code : index to i32"""
    check_subgroups(body, X, lambda rows: len(rows) * 10000 + np.tensordot([100, 1], np.indices(rows.shape), 1))


@pytest.mark.parametrize(
    ("kind", "dtype", "expect"),
    [
        ("add", np.int32, np.sum),
        ("minsi", np.int8, np.min),
        ("maxui", np.uint16, np.max),
        ("add", np.float16, np.sum),
        ("minimumf", np.float32, np.min),
        ("maxnumf", np.float32, np.nanmax),
        ("maximumf", np.float16, np.max),
        ("minnumf", np.float32, np.nanmin),
    ],
)
def test_reduce(kind, dtype, expect):
    x = X.astype(dtype)
    if kind.endswith("f"):
        x[5] = np.nan
    type = type_of(x)
    body = f"%r = gpu.subgroup_reduce {kind} %v uniform : ({type}) -> {type}"
    check_subgroups(body, x, lambda rows: expect(rows, axis=1, keepdims=True))


def test_reduce_takes_only_the_active_lanes():
    body = """
    %zero = arith.constant 0 : i32
    %positive = arith.cmpi sgt, %v, %zero : i32
    %r = scf.if %positive -> i32 {
      %sum = gpu.subgroup_reduce add %v : (i32) -> i32
      scf.yield %sum : i32
    } else {
      %first = gpu.subgroup_broadcast %v, first_active_lane : i32
      scf.yield %first : i32
    }"""

    def expect(rows):
        first = np.take_along_axis(rows, (rows <= 0).argmax(1, keepdims=True), 1)
        return np.where(rows > 0, rows.clip(0).sum(1, keepdims=True), first)

    check_subgroups(body, X, expect)


@pytest.mark.parametrize("stride", [1, 2])
def test_reduce_clusters(stride):
    body = f"%r = gpu.subgroup_reduce add %v cluster(size = 2, stride = {stride}) : (i32) -> i32"
    check_subgroups(body, X, lambda rows: rows + rows[:, np.arange(rows.shape[1]) ^ stride])


@pytest.mark.parametrize(
    ("mode", "dtype", "source"),
    [
        ("xor", np.float32, lambda lane: lane ^ 3),
        ("up", np.int64, lambda lane: lane - 3),
        ("down", np.float16, lambda lane: lane + 3),
        ("idx", np.int8, lambda lane: lane * 0 + 3),
    ],
)
def test_shuffle(mode, dtype, source):
    x = X.astype(dtype)
    body = f"""
    %three = arith.constant 3 : i32
    %moved, %valid = gpu.shuffle {mode} %v, %three, %width : {type_of(x)}
    %none = arith.constant {dtype(0)} : {type_of(x)}
    %r = arith.select %valid, %moved, %none : {type_of(x)}"""

    def expect(rows):
        lanes = source(np.arange(rows.shape[1]))
        return np.where((lanes >= 0) & (lanes < rows.shape[1]), rows.take(lanes, 1, mode="clip"), 0)

    check_subgroups(body, x, expect)


def test_rotate():
    body = """
    %one = arith.constant 1 : i32
    %r, %valid = gpu.rotate %v, %one, %width : i32"""
    check_subgroups(body, X, lambda rows: np.roll(rows, -1, 1))


@pytest.mark.parametrize(
    ("cluster", "options", "total"), [(" cluster(size = 64)", {}, 64), ("", {"subgroup_size": 4}, 4)]
)
def test_the_cpu_has_the_subgroups_that_a_kernel_needs(cluster, options, total):
    body = f"""
    %one = arith.constant 1 : i32
    %sum = gpu.subgroup_reduce add %one{cluster} : (i32) -> i32
    memref.store %sum, %x[%i] : memref<128xi32>"""
    source = kernel("%x: memref<128xi32>", body, 128)
    check(source, [np.zeros(128, np.int32)], np.full(128, total), targets=["cpu", "object"], **options)


SHUFFLE, ARITHMETIC = "vulkan1.1+GroupNonUniformShuffle", "vulkan1.1+GroupNonUniformArithmetic"
BALLOT = f"{SHUFFLE}+GroupNonUniformBallot"


def in_clusters(rows, size, reduce):
    return reduce(rows.reshape(-1, size), axis=1).repeat(size).reshape(rows.shape)


@pytest.mark.parametrize(
    ("kind", "dtype", "size", "expect"),
    [("add", np.float32, 4, np.sum), ("minsi", np.int8, 2, np.min), ("maximumf", np.float16, 4, np.max)],
)
def test_clusters_where_the_target_has_none(kind, dtype, size, expect):
    x = X.astype(dtype)
    x[5] = np.nan if kind == "maximumf" else -0.0
    type = type_of(x)
    body = f"""%r = affine.for %k = 0 to %size iter_args(%old = %v) -> {type} {{
      %new = gpu.subgroup_reduce {kind} %v cluster(size = {size}) : ({type}) -> {type}
      affine.yield %new : {type}
    }}"""
    check_subgroups(body, x, lambda rows: in_clusters(rows, size, expect), (SHUFFLE, ARITHMETIC))


def among_the_positive(cluster):
    return f"""%zero = arith.constant 0 : i32
    %positive = arith.cmpi sgt, %v, %zero : i32
    %r = scf.if %positive -> i32 {{
      %sum = gpu.subgroup_reduce add %v {f"cluster(size = {cluster})" if cluster else ""} : (i32) -> i32
      scf.yield %sum : i32
    }} else {{
      scf.yield %v : i32
    }}"""


@pytest.mark.parametrize("cluster", [4, None])
def test_a_reduction_from_other_ops_takes_only_the_active_lanes(cluster):
    def expect(rows):
        return np.where(rows > 0, in_clusters(rows.clip(0), cluster or rows.shape[1], np.sum), rows)

    check_subgroups(
        among_the_positive(cluster), X, expect, (BALLOT, ARITHMETIC, f"{SHUFFLE}+GroupNonUniformArithmetic")
    )


def test_a_reduction_from_shuffles_spans_128_lanes():
    """No driver here has such subgroups, so the CPU runs the binary."""
    body = f"%v = memref.load %x[%i] : memref<128xi32>\n{among_the_positive(None)}"
    source = kernel("%x: memref<128xi32>", f"{body}\nmemref.store %r, %x[%i] : memref<128xi32>", 128)
    binary = compiled(source, BALLOT, emit=("spv",))["spv"]
    x = np.concatenate([X, -abs(X[:32]), X[32:]])
    check(binary, [x], np.where(x > 0, x.clip(0).sum(), x).astype(np.int32), 1, "cpu", subgroup_size=128)


@pytest.mark.parametrize(
    ("body", "block"), [(among_the_positive(4), 64), (among_the_positive(4).replace("%v, %zero", "%n, %zero"), 6)]
)
def test_shuffles_alone_do_not_serve_where_a_lane_may_be_missing(body, block):
    body = f"%v = memref.load %x[%i] : memref<?xi32>\n{body}\nmemref.store %r, %x[%i] : memref<?xi32>"
    assert "GroupNonUniformArithmetic" in refusal(kernel("%x: memref<?xi32>, %n: i32", body, block), SHUFFLE)
