"""Vectors that stay loops. The tables of the other vector tests also run as loops, so this has what is special here."""

import re

import numpy as np
import pytest

from harness import check, kernel
from harness.compiling import compiled
from harness.programs import run_program
from harness.tools import disassembled

V = "vector<300xi32>"
X = np.random.default_rng(0).integers(-99, 99, (4, 300)).astype(np.int32)
CONSTANTS = "\n".join(f"%c{n} = arith.constant {n} : index" for n in range(4))


def on_rows(body, declarations=""):
    """The body makes `%r` from the invocation's row `%x`."""
    place = f"%m[%i, %c0] : memref<4x300xi32>, {V}"
    lines = f"{CONSTANTS}\n%x = vector.load {place}\n{body}\nvector.store %r, {place}"
    return kernel("%m: memref<4x300xi32>", lines, block=4, declarations=declarations)


def fibonacci(x, steps):
    a, b = x, x * x
    for _ in range(steps):
        a, b = b, a + b
    return a - 2 * b


def test_vectors_that_swap_places_in_a_loop_a_graph_and_a_call():
    declarations = f"""
        func.func @in_graph(%x: {V}, %n: index) -> ({V}, {V}) {{
          {CONSTANTS}
          %y = arith.muli %x, %x : {V}
          cf.br ^head(%c0, %x, %y : index, {V}, {V})
        ^head(%k: index, %a: {V}, %b: {V}):
          %sum = arith.addi %a, %b : {V}
          %goes_on = arith.cmpi ult, %k, %n : index
          %next = arith.addi %k, %c1 : index
          cf.cond_br %goes_on, ^head(%next, %b, %sum : index, {V}, {V}), ^end
        ^end:
          return %a, %b : {V}, {V}
        }}"""
    body = f"""
        %y = arith.muli %x, %x : {V}
        %l:2 = scf.for %k = %c0 to %i step %c1 iter_args(%a = %x, %b = %y) -> ({V}, {V}) {{
          %sum = arith.addi %a, %b : {V}
          scf.yield %b, %sum : {V}, {V}
        }}
        %g:2 = func.call @in_graph(%x, %c3) : ({V}, index) -> ({V}, {V})
        %is_last = arith.cmpi eq, %i, %c3 : index
        %p:2 = scf.if %is_last -> ({V}, {V}) {{ scf.yield %g#0, %g#1 : {V}, {V} }}
          else {{ scf.yield %l#0, %l#1 : {V}, {V} }}
        %chosen = arith.select %is_last, %l#1, %p#1 : {V}
        %part = arith.subi %p#0, %p#1 : {V}
        %r = arith.subi %part, %chosen : {V}"""
    expected = np.array([fibonacci(row, i) for i, row in enumerate(X)])
    check(on_rows(body, declarations), [X], expected, targets=["vulkan", "cpu"])


def test_a_load_stays_in_front_of_a_store_and_an_insert_leaves_its_operand():
    body = f"""
        %k = arith.constant dense<{X[0].tolist()}> : {V}
        vector.store %k, %m[%i, %c0] : memref<4x300xi32>, {V}
        %most = vector.reduction <maxsi>, %x : {V} into i32
        %y = vector.insert %most, %x[%i] : i32 into {V}
        %is_less = arith.cmpi slt, %x, %k : {V}
        %sum = arith.addi %x, %y : {V}
        %r = arith.select %is_less, %sum, %k : vector<300xi1>, {V}"""
    inserted = np.where(np.eye(4, 300), X.max(1, keepdims=True), X)
    check(on_rows(body), [X], np.where(X[0] > X, X + inserted, X[0]), targets=["vulkan", "object"])


def test_in_a_launch_of_a_program():
    place = f"%m[%i, %c0] : memref<4x300xi32>, {V}"
    launch = f"""gpu.launch blocks(%i, %by, %bz) in (%gx = %c3, %gy = %c1, %gz = %c1)
            threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {{
          %x = vector.load {place}
          %most = vector.reduction <maxsi>, %x : {V} into i32
          %mosts = vector.broadcast %most : i32 to {V}
          %scaled = arith.muli %mosts, %k : {V}
          %r = arith.addi %x, %scaled : {V}
          vector.store %r, {place}
          gpu.terminator
        }}"""
    constant = f"%k = arith.constant dense<{X[3].tolist()}> : {V}"
    source = "\n".join(["func.func @main(%m: memref<4x300xi32>) {", CONSTANTS, constant, launch, launch, "return }"])
    assert len(compiled(source)["spv"]) < 12_000
    expected = X.copy()
    for _ in range(2):
        expected[:3] += expected[:3].max(1, keepdims=True) * X[3]
    for device in ("standalone", "vulkan"):
        np.testing.assert_array_equal(run_program(source, [X], device).arguments[0], expected)


def test_a_contraction():
    a, b, c = np.random.default_rng(1).integers(-9, 9, (3, 32, 32)).astype(np.float32)
    memref, type = "memref<32x32xf32>", "vector<32x32xf32>"
    maps = ", ".join(f"affine_map<(i, j, k) -> ({axes})>" for axes in ("i, k", "k, j", "i, j"))
    body = [CONSTANTS, *(f"%v{name} = vector.load %{name}[%c0, %c0] : {memref}, {type}" for name in "abc")]
    body += [
        f'%r = vector.contract {{indexing_maps = [{maps}], iterator_types = ["parallel", "parallel", "reduction"]}}',
        f"  %va, %vb, %vc : {type}, {type} into {type}",
        f"vector.store %r, %c[%c0, %c0] : {memref}, {type}",
    ]
    source = kernel(", ".join(f"%{name}: {memref}" for name in "abc"), "\n".join(body))
    check(source, [a, b, c], a @ b + c, targets=["vulkan", "object"])
    assert len(compiled(source)["spv"]) < 4000


@pytest.mark.parametrize("artifact", ["spv", "ll"])
def test_neither_code_nor_memory_grows_with_a_vector(artifact):
    def code(length):
        type = f"vector<{length}xf32>"
        steps = "\n".join(
            f"%s{n} = vector.reduction <add>, %x{n} : {type} into f32\n"
            f"%b{n} = vector.broadcast %s{n} : f32 to {type}\n%x{n + 1} = arith.divf %x{n}, %b{n} : {type}"
            for n in range(20)
        )
        place = f"%m[%i] : memref<?xf32>, {type}"
        return compiled(kernel("%m: memref<?xf32>", f"%x0 = vector.load {place}\n{steps}\nvector.store %x20, {place}"))

    longest = code(16_384)
    assert len(longest[artifact]) < 1.1 * len(code(200)[artifact])
    assert len(re.findall("OpVariable .* Function", disassembled(longest["spv"]))) == 2
