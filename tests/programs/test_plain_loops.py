"""Plain loops of named programs: which run in parallel, and that the values are those of running them in order."""

import ctypes
import random
import re

import numpy as np
import pytest

from harness.compiling import attempt, compiled, rendered
from harness.devices.cpu import load_text
from harness.program_oracle import check_with_upstream
from harness.programs import DEVICES, kernel_count, run_program
from spvforge.tensors import build

MAIN = {"programs": ("main",)}


@pytest.fixture(autouse=True)
def backwards(monkeypatch):
    """A device may well run a parallel loop in order, which would hide a wrong proof."""
    forall = build.forall

    def reversed_forall(b, extents, initial, step):
        def flipped(indices, totals):
            return step([b("sub", b("sub", extent, 1), i) for extent, i in zip(extents, indices)], totals)

        return forall(b, extents, initial, flipped)

    monkeypatch.setattr(build, "forall", reversed_forall)


def program(body, shape="?x?"):
    """In `body`, `a[i, j] = b[i, j - 1] + a[0, j]` is a statement, and `for i 0 n {` starts a loop."""
    numbers = iter(range(1000))

    def subscripts(text):
        return re.sub(r"\b([ijkt])\b", r"%\1", text).replace("n", "symbol(%n)")

    def statement(match):
        lines, total = [], "%one"
        for name, at in re.findall(r"(\w)\[(.*?)\]", match[3]):
            k = next(numbers)
            lines += [f"%v{k} = affine.load %{name}[{subscripts(at)}] : !m", f"%s{k} = arith.addi {total}, %v{k} : i32"]
            total = f"%s{k}"
        return "\n".join([*lines, f"affine.store {total}, %{match[1]}[{subscripts(match[2])}] : !m"])

    def loop(match):
        outer = [name for name in "ijkt" if name in match[2] + match[3]]
        operands = f"({', '.join('%' + name for name in outer)})[%n]"
        start, stop = (f"affine_map<({', '.join(outer)})[n] -> ({end})>{operands}" for end in match.group(2, 3))
        return f"affine.for %{match[1]} = max {start} to min {stop} step {match[4] or 1} {{"

    body = re.sub(r"(?m)^ *(\w)\[(.*?)\] = (.*)$", statement, body.replace("; ", "\n"))
    body = re.sub(r"for (\w) (\S+) (\S+) (\d*) ?\{", loop, body)
    heading = "func.func @main(%a: !m, %b: !m, %n: index) { %one = arith.constant 1 : i32"
    return f"!m = memref<{shape}xi32>\n{heading}\n{body}\nreturn }}".replace(
        "%a: !m, %b: !m", f"%a: memref<{shape}xi32>, %b: memref<{shape}xi32>"
    )


def warnings(source, target=None):
    compilation = attempt(source, target, **MAIN)
    assert compilation.artifacts, rendered(compilation)
    return [(each.line, each.message) for each in compilation.diagnostics]


PARALLEL = {
    "stencil": "for i 1 n-1 {; for j 1 n-1 {; a[i, j] = b[i - 1, j] b[i, j + 1] a[i, j]; }; }",
    "by columns": "for j 0 n {; for i 1 n {; a[i, j] = a[i - 1, j]; }; }",
    "by rows": "for i 0 n {; for j 1 n {; a[i, j] = a[i, j - 1]; }; }",
    "only the inner loop": "for i 1 n {; for j 0 n {; a[i, j] = a[i - 1, j]; }; }",
    "product, k in the middle": "for i 0 n {; for k 0 n {; for j 0 n {; a[i, j] = a[i, j] b[i, k] b[k, j]; }; }; }",
    "tiles": "for t 0 n 4 {; for i t t+4,n {; a[0, i] = a[0, i] b[i, i]; }; }",
    "red and black": "for i 1 n-1 2 {; a[0, i] = a[0, i - 1] a[0, i + 1]; }",
    "elimination": "for k 0 n {; for i k+1 n {; a[i, k] = a[k, k] a[i, k]; }; }",
    "in time": "for t 0 3 {; for i 0 n {; b[0, i] = a[0, n - 1 - i]; }; for i 0 n {; a[0, i] = b[0, i]; }; }",
}


@pytest.mark.parametrize("shape", ["?x?", "21x21"])
@pytest.mark.parametrize("name", PARALLEL)
def test_a_parallel_nest(name, shape):
    source = program(PARALLEL[name], shape)
    assert warnings(source) == []
    assert kernel_count(source, **MAIN)
    check_with_upstream(source, sizes=(21,), **MAIN)


SERIAL = {
    "a running sum": "for i 1 n {; a[0, i] = a[0, i - 1]; }",
    "one cell": "for i 0 n {; for j 0 n {; a[0, 0] = a[0, 0] b[i, j]; }; }",
    "a wavefront": "for i 1 n {; for j 1 n {; a[i, j] = a[i - 1, j] a[i, j - 1]; }; }",
}


@pytest.mark.parametrize("shape", ["?x?", "21x21"])
@pytest.mark.parametrize("name", SERIAL)
def test_a_serial_nest_has_one_warning(name, shape):
    source = program(SERIAL[name], shape)
    message = "this loop runs on one thread of the host, because a step may touch memory that another step writes"
    assert warnings(source) == [(3, message)]
    check_with_upstream(source, sizes=(21,), **MAIN)


def carrying(body, type="i32"):
    return f"""func.func @main(%x: memref<?x?x{type}>, %out: memref<{type}>, %n: index) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %first = memref.load %out[] : memref<{type}>
      %r = scf.for %i = %c0 to %n step %c1 iter_args(%a = %first) -> {type} {{
        %row = scf.for %j = %c0 to %n step %c1 iter_args(%t = %a) -> {type} {{
          %v = memref.load %x[%i, %j] : memref<?x?x{type}>
          {body}
          scf.yield %next : {type}
        }}
        scf.yield %row : {type}
      }}
      memref.store %r, %out[] : memref<{type}>
      return
    }}"""


@pytest.mark.parametrize(
    ("body", "type", "is_parallel"),
    [
        ("%next = arith.subi %t, %v : i32", "i32", True),
        ("%next = arith.maximumf %v, %t : f32", "f32", True),
        ("%next = math.fma %v, %v, %t : f32", "f32", True),
        (
            """%odd = arith.trunci %v : i32 to i1
            %next = scf.if %odd -> i32 {
              memref.store %first, %x[%i, %j] : memref<?x?xi32>
              %sum = arith.addi %t, %v : i32
              scf.yield %sum : i32
            } else { scf.yield %t : i32 }""",
            "i32",
            True,
        ),
        ("%next = arith.subi %v, %t : i32", "i32", False),
        ("%twice = arith.addi %t, %t : i32\n%next = arith.addi %twice, %v : i32", "i32", False),
        ("%sum = arith.addi %t, %v : i32\n%next = arith.xori %sum, %v : i32", "i32", False),
        ("%next = arith.addi %t, %v : i32\nmemref.store %next, %x[%i, %j] : memref<?x?xi32>", "i32", False),
        ("%odd = arith.trunci %v : i32 to i1\n%next = arith.select %odd, %t, %v : i32", "i32", False),
    ],
)
def test_carried_values(body, type, is_parallel):
    source = carrying(body, type)
    assert [line for line, _ in warnings(source)] == ([] if is_parallel else [5])
    assert bool(kernel_count(source, **MAIN)) == is_parallel
    check_with_upstream(source, sizes=(0, 19), **MAIN)


def test_only_what_should_be_parallel_is_warned_of():
    assert warnings(carrying("vector.print %v : i32\n%next = arith.subi %v, %t : i32")) == []
    ((line, message),) = warnings(carrying("%next = arith.addf %v, %t : f64", "f64"), "vulkan1.1")
    assert (line, "pass --demote-f64" in message) == (5, True)
    unnamed = program(SERIAL["a running sum"]).replace("return", "scf.forall (%i) in (1) {}\nreturn")
    assert attempt(unnamed).diagnostics == ()


@pytest.mark.parametrize("same", [False, True])
def test_buffers_that_the_run_chooses(same):
    source = f"""func.func @main(%out: memref<?xi32>, %n: index) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %a = memref.alloc(%n) : memref<?xi32>
      %b = memref.alloc(%n) : memref<?xi32>
      memref.copy %out, %a : memref<?xi32> to memref<?xi32>
      memref.copy %out, %b : memref<?xi32> to memref<?xi32>
      %r:2 = scf.for %t = %c0 to %n step %c1 iter_args(%from = %a, %to = %b) -> (memref<?xi32>, memref<?xi32>) {{
        scf.for %i = %c1 to %n step %c1 {{
          %before = arith.subi %i, %c1 : index
          %x = memref.load %from[%before] : memref<?xi32>
          %y = memref.load %from[%i] : memref<?xi32>
          %sum = arith.addi %x, %y : i32
          memref.store %sum, %to[%i] : memref<?xi32>
        }}
        scf.yield %to, {"%to" if same else "%from"} : memref<?xi32>, memref<?xi32>
      }}
      memref.copy %r#0, %out : memref<?xi32> to memref<?xi32>
      return
    }}"""
    assert warnings(source) == []
    check_with_upstream(source, sizes=(9,), **MAIN)


@pytest.mark.parametrize("shift", [-40, -39, -1, 0, 1, 39, 40])
def test_arguments_that_overlap(shift):
    source = program("for i 0 n {; a[0, i] = b[0, i]; }")
    call = load_text(compiled(source, **MAIN)["ll"]).main_call
    memory = np.arange(120, dtype=np.int32) ** 2
    expected, n, sizes = memory.copy(), np.int64([40]), np.int64([1, 40, 1, 40])
    for i in range(40, 80):
        expected[i] = 1 + expected[i + shift]
    arguments = (ctypes.c_void_p * 3)(*(each.ctypes.data for each in (memory[40:], memory[40 + shift :], n)))
    assert call(arguments, sizes.ctypes, None, None, None) == 0
    assert np.array_equal(memory, expected)


def random_nest(rng, size):
    """Its text for `program`, and as Python. Each subscript stays below 3 * size + 4."""

    def subscript(names):
        terms = rng.sample(names, rng.choice([0, *[1] * 8, min(2, len(names))]))
        if len(terms) == 1:
            terms = [rng.choice([terms[0]] * 4 + [f"{terms[0]} * 2", f"n - {terms[0]}"])]
        return " + ".join([*terms, str(rng.choice([0, 0, 0, 1, 2]))])

    def block(names):
        text, code, indent = [], [], " " * len(names)
        for _ in range(rng.choice([1, 1, 2])):
            if not names or (len(names) < 3 and rng.random() < 0.55):
                name, step = "ijk"[len(names)], rng.choice([1, 1, 2, 3])
                start = rng.choice(["0", "1", *names])
                stop = rng.choice(["n", str(size), *(f"{each}+3,n" for each in names)])
                inner_text, inner_code = block([*names, name])
                text += [f"for {name} {start} {stop} {step} {{", *inner_text, "}"]
                code += [f"{indent}for {name} in range({start}, min([{stop}]), {step}):", *inner_code]
            else:
                at = [subscript(names), subscript(names)]
                near = [[rng.choice([each] * 6 + [f"{each} + 1", subscript(names)]) for each in at] for _ in range(2)]
                places = rng.sample([at, *near], 3)
                target, *reads = (f"{rng.choice('aab')}[{row}, {column}]" for row, column in places)
                text += [f"{target} = {' '.join(reads)}"]
                code += [f"{indent}{target} = 1 + {' + '.join(reads)}"]
        return text, code

    return ["\n".join(lines) for lines in block([])]


@pytest.mark.seeds(12)
def test_random_nests(seed):
    rng = random.Random(seed)
    size = rng.choice([5, 18])
    side = 3 * size + 4
    text, code = random_nest(rng, size)
    a, b = np.random.default_rng(seed).integers(0, 1000, (2, side, side), np.int32)
    source = program(text, rng.choice(["?x?", f"{side}x{side}", f"?x{side}"]))
    outcomes = [run_program(source, [a, b, size], device, **MAIN) for device in DEVICES]
    with np.errstate(over="ignore"):
        exec(code, {"a": a, "b": b, "n": size})
    for outcome in outcomes:
        assert np.array_equal(outcome.arguments[:2], [a, b]), text
