"""Barriers, workgroup memory and reductions over a workgroup."""

import os
import random
import subprocess
import sys
from itertools import count
from pathlib import Path

import numpy as np
import pytest

from harness import check, kernel, run

TARGETS = ("vulkan", "vulkan1.0+Float64", "opencl", "cpu", "object")
SHARED = "memref<{}xi32, #gpu.address_space<workgroup>>"


def with_attributions(source, attributions):
    return source.replace(") kernel", f") {attributions} kernel", 1)


def test_attributions_reverse_each_workgroup():
    shared, own = SHARED.format(8), "memref<2xi32, #gpu.address_space<private>>"
    body = f"""
    %t = gpu.thread_id x
    %c1 = arith.constant 1 : index
    %c7 = arith.constant 7 : index
    %slot = arith.andi %t, %c1 : index
    %v = memref.load %x[%i] : memref<16xi32>
    memref.store %v, %shared[%t] : {shared}
    memref.store %v, %own[%slot] : {own}
    gpu.barrier
    %mirror = arith.subi %c7, %t : index
    %other = memref.load %shared[%mirror] : {shared}
    %mine = memref.load %own[%slot] : {own}
    %r = arith.subi %other, %mine : i32
    memref.store %r, %x[%i] : memref<16xi32>"""
    source = kernel("%x: memref<16xi32>", body, 8)
    source = with_attributions(source, f"workgroup(%shared: {shared}) private(%own: {own})")
    x = np.arange(16, dtype=np.int32) ** 2
    check(source, [x], x.reshape(2, 8)[:, ::-1].ravel() - x, 2, TARGETS)


def test_barrier_in_a_cf_loop_and_in_a_helper():
    shared = SHARED.format(8)
    helper = f"""func.func @rotate(%s: {shared}, %v: i32) -> i32 {{
      %t = gpu.thread_id x
      memref.store %v, %s[%t] : {shared}
      gpu.barrier
      %next = affine.apply affine_map<(t) -> ((t + 1) mod 8)>(%t)
      %r = memref.load %s[%next] : {shared}
      gpu.barrier
      return %r : i32
    }}"""
    body = f"""
    %first = memref.load %x[%i] : memref<8xi32>
    %one = arith.constant 1 : i32
    cf.br ^again(%n, %first : i32, i32)
    ^again(%left: i32, %v: i32):
    %moved = func.call @rotate(%shared, %v) : ({shared}, i32) -> i32
    %sum = arith.addi %moved, %first : i32
    %fewer = arith.subi %left, %one : i32
    %more = arith.cmpi sgt, %left, %one : i32
    cf.cond_br %more, ^again(%fewer, %sum : i32, i32), ^end
    ^end:
    memref.store %sum, %x[%i] : memref<8xi32>"""
    source = with_attributions(kernel("%n: i32, %x: memref<8xi32>", body, 8, helper), f"workgroup(%shared: {shared})")
    expected = x = np.arange(8, dtype=np.int32) * 7
    for _ in range(3):
        expected = np.roll(expected, -1) + x
    check(source, [np.int32(3), x], expected, 1, TARGETS)


def all_reduce(kinds, type, size, block):
    lines = [
        "%y = gpu.thread_id y",
        "%width = gpu.block_dim x",
        "%groups = gpu.grid_dim x",
        "%row = arith.muli %width, %groups : index",
        "%start = arith.muli %y, %row : index",
        "%k = arith.addi %start, %i : index",
        f"%v = memref.load %x[%k] : memref<{size}x{type}>",
    ]
    for n, kind in enumerate(kinds):
        lines += [
            f"%r{n} = gpu.all_reduce {kind} %v uniform {{}} : ({type}) -> {type}",
            f"%c{n} = arith.constant {n} : index",
            f"memref.store %r{n}, %out[%c{n}, %k] : memref<{len(kinds)}x{size}x{type}>",
        ]
    return kernel(f"%x: memref<{size}x{type}>, %out: memref<{len(kinds)}x{size}x{type}>", "\n".join(lines), block)


@pytest.mark.parametrize(("type", "dtype"), [("i8", np.int8), ("i32", np.int32), ("i64", np.int64)])
def test_all_reduce_of_integers(type, dtype):
    x = np.random.default_rng(1).integers(np.iinfo(dtype).min, np.iinfo(dtype).max, 22, dtype) | 1
    groups = x.reshape(2, 11)
    unsigned = groups.view(f"u{x.itemsize}")
    totals = {
        "add": groups.sum(1, dtype),
        "mul": groups.prod(1, dtype),
        "minsi": groups.min(1),
        "maxsi": groups.max(1),
        "minui": unsigned.min(1).view(dtype),
        "maxui": unsigned.max(1).view(dtype),
        "and": np.bitwise_and.reduce(groups, 1),
        "or": np.bitwise_or.reduce(groups, 1),
        "xor": np.bitwise_xor.reduce(groups, 1),
    }
    expected = np.repeat(np.stack(list(totals.values())), 11, 1)
    targets = (*TARGETS, "vulkan1.1+GroupNonUniformArithmetic")
    check(all_reduce(totals, type, 22, 11), [x, np.zeros_like(expected)], expected, 2, targets)


@pytest.mark.parametrize(("type", "dtype"), [("f16", np.float16), ("f32", np.float32)])
def test_all_reduce_of_floats_keeps_nan_and_signed_zero(type, dtype):
    x = dtype([1, -2, 4, 0.5, 3, np.nan, -1, 2, 0.0, -0.0, 0.0, -0.0])
    nan = np.nan
    totals = {"add": [3.5, nan, 0], "mul": [-4, nan, 0], "minimumf": [-2, nan, -0.0], "maximumf": [4, nan, 0]}
    totals |= {"minnumf": [-2, -1, 9], "maxnumf": [4, 3, 9]}
    expected = np.ma.masked_equal(np.repeat(dtype(list(totals.values())), 4, 1), 9)
    targets = (*TARGETS, "vulkan1.1+GroupNonUniformArithmetic")
    check(all_reduce(totals, type, 12, 4), [x, np.zeros((6, 12), dtype)], expected, 3, targets)


@pytest.mark.parametrize("stated", [True, False])
def test_all_reduce_over_more_invocations_than_slots(stated):
    x, block = np.arange(600, dtype=np.int32) ** 2, (200, 3, 1)
    source = all_reduce(["add"], "i32", 600, block if stated else None)
    launch = {} if stated else {"block": block}
    check(source, [x, np.zeros((1, 600), np.int32)], np.full((1, 600), x.sum(), np.int32), 1, TARGETS, **launch)


def test_all_reduce_with_a_body():
    body = """
    %v = memref.load %x[%i] : memref<10xi32>
    %r = gpu.all_reduce %v {
    ^bb0(%a: i32, %b: i32):
      %product = arith.muli %a, %b : i32
      %sum = arith.addi %a, %b : i32
      %both = arith.addi %sum, %product : i32
      gpu.yield %both : i32
    } : (i32) -> i32
    memref.store %r, %x[%i] : memref<10xi32>"""
    x = np.arange(10, dtype=np.int32)
    expected = np.repeat((x + 1).reshape(2, 5).prod(1, np.int32) - 1, 5)
    check(kernel("%x: memref<10xi32>", body, 5), [x], expected, 2, TARGETS)


class LockStep:
    """A random kernel with barriers, and beside it a NumPy program that runs its invocations in lock step."""

    SIZE = 12

    def __init__(self, seed, divergent):
        self.random, self.divergent, self.names, self.lines = random.Random(seed), divergent, count(), []

    def name(self):
        return f"%v{next(self.names)}"

    def statements(self, values, depth):
        """Adds statements that may use `values`, and extends that list. Gives a function that runs them."""
        kinds = [self.arithmetic, self.arithmetic, self.exchange, self.total] + [self.choice, self.loop] * (depth < 3)
        steps = []
        for _ in range(self.random.randint(1, 4) + 3 * (depth == 0)):
            result = self.name()
            steps.append((result, self.random.choice(kinds)(result, values, depth)))
            values.append(result)
        return lambda state, active: state.update((result, step(state, active)) for result, step in steps)

    def arithmetic(self, result, values, depth):
        op, compute = self.random.choice([("addi", np.add), ("muli", np.multiply), ("xori", np.bitwise_xor)])
        a, b = self.random.choice(values), values[-1]
        self.lines.append(f"{result} = arith.{op} {a}, {b} : i32")
        return lambda state, active: compute(state[a], state[b])

    def exchange(self, result, values, depth):
        value, shared = self.random.choice(values), SHARED.format(self.SIZE)
        self.lines += [f"memref.store {value}, %shared[%t] : {shared}", "gpu.barrier"]
        self.lines += [f"{result} = memref.load %shared[%next] : {shared}", "gpu.barrier"]

        def step(state, active):
            state["shared"] = np.where(active, state[value], state["shared"])
            return np.roll(state["shared"], -1)

        return step

    def total(self, result, values, depth):
        value = self.random.choice(values)
        self.lines.append(f"{result} = gpu.all_reduce add {value} {{}} : (i32) -> i32")
        return lambda state, active: np.full(self.SIZE, state[value][active].sum(dtype=np.int32))

    def low_bits(self, values):
        source, name = self.random.choice(values if self.divergent else ["%n", "%group"]), self.name()
        self.lines.append(f"{name} = arith.andi {source}, %three : i32")
        return name, lambda state: state[source] & 3

    def region(self, values, depth):
        inner = list(values)
        body = self.statements(inner, depth + 1)
        self.lines.append(f"scf.yield {inner[-1]} : i32")
        return lambda state, active: body(state, active) or state[inner[-1]]

    def choice(self, result, values, depth):
        name, bits = self.low_bits(values)
        self.lines += [f"{name}c = arith.cmpi ugt, {name}, %one : i32", f"{result} = scf.if {name}c -> i32 {{"]
        then = self.region(values, depth)
        self.lines.append("} else {")
        otherwise = self.region(values, depth)
        self.lines.append("}")

        def step(state, active):
            taken = bits(state) > 1
            return np.where(taken, then(state, active & taken), otherwise(state, active & ~taken))

        return step

    def loop(self, result, values, depth):
        (name, bits), first, counter, carried = self.low_bits(values), values[-1], self.name(), self.name()
        header = f"scf.for {counter} = %zero to {name} step %one iter_args({carried} = {first}) -> i32 : i32"
        self.lines.append(f"{result} = {header} {{")
        body = self.region([*values, counter, carried], depth)
        self.lines.append("}")

        def step(state, active):
            trips, state[carried] = bits(state), state[first]
            for trip in range(3):
                state[counter] = np.full(self.SIZE, trip, np.int32)
                state[carried] = np.where(trip < trips, body(state, active & (trip < trips)), state[carried])
            return state[carried]

        return step

    def check(self, targets, stated):
        shared, buffer, values = SHARED.format(self.SIZE), f"memref<{3 * self.SIZE}xi32>", ["%n", "%group", "%first"]
        self.lines += [f"%{name} = arith.constant {n} : i32" for name, n in (("zero", 0), ("one", 1), ("three", 3))]
        self.lines += ["%t = gpu.thread_id x", "%g = gpu.block_id x", "%group = arith.index_cast %g : index to i32"]
        self.lines += [f"%next = affine.apply affine_map<(t) -> ((t + 1) mod {self.SIZE})>(%t)"]
        self.lines += [f"%first = memref.load %x[%i] : {buffer}", f"memref.store %zero, %shared[%t] : {shared}"]
        program = self.statements(values, 0)
        for k, value in enumerate(values[3:]):
            self.lines.append(f"%sum{k} = arith.addi {f'%sum{k - 1}' if k else '%zero'}, {value} : i32")
        self.lines.append(f"memref.store %sum{len(values) - 4}, %x[%i] : {buffer}")
        x, expected = np.int32([self.random.randrange(1000) for _ in range(3 * self.SIZE)]), []
        for group, first in enumerate(x.reshape(3, -1)):
            state = {"%n": first * 0 + 6, "%group": first * 0 + group, "%first": first, "shared": first * 0}
            program(state, np.full(self.SIZE, True))
            expected += list(np.sum([state[value] for value in values[3:]], 0, np.int32))
        source = kernel(f"%n: i32, %x: {buffer}", "\n".join(self.lines), self.SIZE if stated else None)
        source = with_attributions(source, f"workgroup(%shared: {shared})")
        check(source, [np.int32(6), x], np.int32(expected), 3, targets, **({} if stated else {"block": self.SIZE}))


@pytest.mark.parametrize("seed", range(12))
def test_random_barriers_in_uniform_control_flow(seed):
    LockStep(seed, divergent=False).check(("vulkan", "cpu", "object")[: 3 if seed < 3 else 2], stated=seed % 3)


def test_random_barriers_on_opencl():
    """PoCL's default method miscompiles these three. It reads its method once, so they need a process of their own."""
    code = "from test_workgroups import LockStep\nfor seed in 0, 4, 8: LockStep(seed, False).check('opencl', seed % 3)"
    folder = Path(__file__).parent
    variables = {"POCL_WORK_GROUP_METHOD": "cbs", "PYTHONPATH": os.pathsep.join(map(str, (folder, folder.parent)))}
    subprocess.run([sys.executable, "-c", code], env=os.environ | variables, check=True)


@pytest.mark.parametrize("seed", range(20))
def test_the_cpu_runs_divergent_barriers_in_lock_step(seed):
    LockStep(seed, divergent=True).check(("cpu", "object")[: 2 if seed < 3 else 1], stated=seed % 3)


@pytest.mark.parametrize("target", ["cpu", "opencl"])
def test_printf(target):
    body = """
    %byte = arith.constant -3 : i8
    %half = arith.constant 1.5 : f16
    gpu.printf "100%% \\"é\\" %d %u %lld %.2f\\n", %byte, %byte, %wide, %half : i8, i8, i64, f16
    gpu.printf "done\\n\""""
    assert run(kernel("%wide: i64", body), [np.int64(1 << 40)], 1, target).printed == (
        f'100% "é" -3 253 {1 << 40} 1.50\ndone\n'
    )
