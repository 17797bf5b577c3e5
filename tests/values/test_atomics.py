"""Atomic updates of every kind and width, with many invocations at each element and its neighbours."""

import numpy as np
import pytest

from harness import DTYPES, EMULATED, NATIVE, check, kernel, run
from harness.tables import CONSTANTS, check_refusal

BLOCK, GROUPS, SLOTS = 16, 16, 3
COUNT = BLOCK * GROUPS
TARGETS = (NATIVE, "opencl1.2+Float64+Int64Atomics", "cpu", "object")
TYPES = ["i1", "i8", "i16", "i32", "i64", "f16", "bf16", "f32", "f64"]


def unsigned(choose):
    return lambda x, y: choose(x.view(f"u{x.itemsize}"), y.view(f"u{x.itemsize}")).view(x.dtype)


ON_INTEGERS = {
    "addi": np.add, "muli": np.multiply, "andi": np.bitwise_and, "ori": np.bitwise_or, "xori": np.bitwise_xor,
    "maxs": np.maximum, "mins": np.minimum, "maxu": unsigned(np.maximum), "minu": unsigned(np.minimum),
}  # fmt: skip
ON_BITS = ON_INTEGERS | {"addi": np.bitwise_xor, "maxs": np.minimum, "mins": np.maximum}  # true is -1
ON_FLOATS = {
    "addf": np.add, "mulf": np.multiply, "maximumf": np.maximum, "minimumf": np.minimum,
    "maxnumf": np.fmax, "minnumf": np.fmin,
}  # fmt: skip


def operands(kind, dtype, random):
    """For each step and slot, a number such that the order of the steps does not matter, and most steps do."""
    shape = (COUNT + 1, SLOTS)
    rare = random.random(shape) < 0.02
    if kind == "addf":
        values = random.integers(-1, 2, shape)
    elif kind == "mulf":
        values = np.where(rare, 2, random.choice([-1, 1], shape))
    elif kind in ON_FLOATS:
        values = np.where(rare & (np.arange(SLOTS) == 0), np.nan, random.normal(size=shape))
    elif dtype == np.bool_:
        values = rare if kind in ("ori", "maxu", "mins") else ~rare
    elif kind in ("andi", "ori"):
        values = (rare << random.integers(0, 8 * dtype.itemsize, shape)) ^ -(kind == "andi")
    else:
        values = random.integers(-(2**63), 2**63, shape) | (kind == "muli")
    return values.astype(dtype)


def targets_for(name):
    others = ["vulkan1.2+AtomicFloat32AddEXT"] if name == "f32" else [EMULATED]
    return TARGETS if name.endswith("64") else (*TARGETS, *others)


@pytest.mark.parametrize("name", TYPES)
def test_every_kind_under_contention(name):
    """Each invocation applies its step to a buffer, and to its workgroup's copy of the starting values."""
    kinds = ON_FLOATS if "f" in name else ON_BITS if name == "i1" else ON_INTEGERS
    random, dtype = np.random.default_rng(1), np.dtype(DTYPES[name])
    drawn = np.stack([operands(kind, dtype, random) for kind in kinds], 1)
    start, steps = drawn[0].copy(), drawn[1:].copy()

    def after(steps):
        totals = start
        with np.errstate(all="ignore"):
            for step in steps:
                totals = np.stack([update(x, y) for update, x, y in zip(kinds.values(), totals, step)])
        return totals

    shape = f"{len(kinds)}x{SLOTS}x{name}"
    given, totals, shared = f"memref<?x{shape}>", f"memref<{shape}>", f"memref<{shape}, 3>"
    updates = "\n".join(
        f"""%v{k} = memref.load %steps[%i, %c{k}, %slot] : {given}
        %old{k} = memref.atomic_rmw {kind} %v{k}, %totals[%c{k}, %slot] : ({name}, {totals}) -> {name}
        %seen{k} = memref.atomic_rmw {kind} %v{k}, %shared[%c{k}, %slot] : ({name}, {shared}) -> {name}"""
        for k, kind in enumerate(kinds)
    )
    row = f"memref<{shape}, strided<[{SLOTS}, 1], offset: ?>>"
    body = f"""{CONSTANTS}
        %shared = memref.alloc() : {shared}
        %group = gpu.block_id x
        %thread = gpu.thread_id x
        %is_first = arith.cmpi eq, %thread, %c0 : index
        %row = memref.subview %groups[%group, 0, 0] [1, {len(kinds)}, {SLOTS}] [1, 1, 1] : {given} to {row}
        scf.if %is_first {{ memref.copy %row, %shared : {row} to {shared} }}
        gpu.barrier
        scf.for %slot = %c0 to %c{SLOTS} step %c1 {{ {updates} }}
        gpu.barrier
        scf.if %is_first {{ memref.copy %shared, %row : {shared} to {row} }}"""
    source = kernel(f"%steps: {given}, %totals: {totals}, %groups: {given}", body, block=BLOCK)
    expected = [steps, after(steps), np.stack([after(part) for part in np.split(steps, GROUPS)])]
    check(source, [steps, start, np.stack([start] * GROUPS)], expected, GROUPS, targets_for(name))


@pytest.mark.parametrize("name", ["i8", "i32", "i64", "f16", "f32"])
def test_each_invocation_gets_its_own_old_value(name):
    """From a sum, a generic sum, an exchange, and a sum in workgroup memory."""
    add, cast = ("addf", "uitofp") if "f" in name else ("addi", "trunci" if name != "i64" else "extui")
    cells, olds, shared = f"memref<3x{name}>", f"memref<4x{COUNT}x{name}>", f"memref<3x{name}, 3>"
    body = f"""{CONSTANTS}
        %one = arith.constant {"1.0" if "f" in name else 1} : {name}
        %id = arith.index_cast %i : index to i33
        %mine = arith.{cast} %id : i33 to {name}
        %old0 = memref.atomic_rmw {add} %one, %cells[%c0] : ({name}, {cells}) -> {name}
        %old1 = memref.generic_atomic_rmw %cells[%c1] : {cells} {{
        ^bb0(%now: {name}):
          %next = arith.{add} %now, %one : {name}
          memref.atomic_yield %next : {name}
        }}
        %old2 = memref.atomic_rmw assign %mine, %cells[%c2] : ({name}, {cells}) -> {name}
        %shared = memref.alloc() : {shared}
        memref.store %one, %shared[%c1] : {shared}
        gpu.barrier
        %old3 = memref.atomic_rmw {add} %one, %shared[%c1] : ({name}, {shared}) -> {name}\n"""
    body += "\n".join(f"memref.store %old{k}, %olds[%c{k}, %i] : {olds}" for k in range(4))
    source, dtype = kernel(f"%cells: {cells}, %olds: {olds}", body, block=BLOCK), DTYPES[name]
    every = sorted(np.arange(COUNT).astype(dtype))
    for target in targets_for(name):
        after, found = run(source, [np.zeros(3, dtype), np.zeros((4, COUNT), dtype)], GROUPS, target)
        assert list(after[:2]) == list(np.full(2, COUNT).astype(dtype)), target
        assert sorted(found[0]) == sorted(found[1]) == every, target
        assert sorted([*found[2], after[2]]) == sorted([*every, 0]), target
        assert (np.sort(found[3].astype(int).reshape(GROUPS, BLOCK)) == np.arange(1, BLOCK + 1)).all(), target


def test_private_memory_and_memory_chosen_at_run_time():
    body = f"""{CONSTANTS}
        %own = memref.alloca() : memref<i8>
        %five = arith.constant 5 : i8
        memref.store %five, %own[] : memref<i8>
        %is_first = arith.cmpi ult, %i, %c3 : index
        %chosen = arith.select %is_first, %own, %sum : memref<i8>
        %old = memref.atomic_rmw addi %five, %chosen[] : (i8, memref<i8>) -> i8
        %squared = memref.atomic_rmw muli %five, %own[] : (i8, memref<i8>) -> i8
        %now = memref.load %own[] : memref<i8>
        memref.store %now, %out[%i] : memref<8xi8>"""
    source = kernel("%sum: memref<i8>, %out: memref<8xi8>", body, block=8)
    expected = [np.array(25, np.int8), np.int8([50] * 3 + [25] * 5)]
    check(source, [np.array(0, np.int8), np.zeros(8, np.int8)], expected)


def generic(kind):
    return f'%r = "memref.atomic_rmw"(%v, %x) <{{kind = {kind} : i64}}> : (i32, memref<i32>) -> i32'


@pytest.mark.parametrize(("number", "result"), [(1, 2), (3, -1), (4, 3), (5, -1), (6, 3), (13, -3), (15, -4)])
def test_kinds_by_number(number, result):
    source = kernel("%v: i32, %x: memref<i32>", generic(number))
    check(source, [np.int32(-1), np.array(3, np.int32)], np.array(result, np.int32), targets=["cpu"])


def test_a_number_that_releases_read_differently_is_refused():
    check_refusal("%v: i32, %x: memref<i32>", generic(2), "'assign' up to LLVM 21 and 'andi' since")


@pytest.mark.parametrize(("kind", "name"), [("addi", "i64"), ("muli", "i64"), ("addf", "f64")])
def test_wide_atomics_name_their_capability(kind, name):
    body = f"%r = memref.atomic_rmw {kind} %v, %x[] : ({name}, memref<{name}>) -> {name}"
    for target in (EMULATED, "vulkan1.2+Float64+Int64", "opencl"):
        check_refusal(f"%v: {name}, %x: memref<{name}>", body, "Int64Atomics", target=target)
