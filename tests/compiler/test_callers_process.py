"""`spvforge.compile` leaves the calling process as it found it."""

import gc
import subprocess
import sys
import weakref

import pytest

import spvforge
from harness import kernel
from spvforge.compiler import compile_source
from spvforge.front.syntax.types import SourceType
from spvforge.interning import RECENT
from spvforge.ir.nodes import Value, constant, operands_in
from spvforge.ir.types import I32, Type, array
from spvforge.options import Options

PRELUDE = """
import sys, threading, spvforge
from concurrent.futures import ThreadPoolExecutor

def nested(levels):
    body = "scf.if %c {" * levels + "memref.store %c, %m[] : memref<i1>" + "}" * levels
    return "func.func @k(%m: memref<i1>, %c: i1) attributes {gpu.kernel} {" + body + "return }"

def compile_nested(levels):
    return spvforge.compile(nested(levels)).ll.count("br i1")
"""
PROGRAMS = {
    "a runaway recursion afterwards is an exception": """
assert compile_nested(990) >= 990
assert sys.getrecursionlimit() == 1000 and threading.stack_size() == 0 and threading.active_count() == 1
def runaway(_): return list(map(runaway, [0]))
try: runaway(0)
except RecursionError: print("done")
""",
    "threads with small stacks compile deep sources together": """
compile_nested(1)
threading.stack_size(64 << 10)
levels = [990, 1, 300, 60, 2, 600, 100, 3]
with ThreadPoolExecutor(4) as pool:
    assert all(found >= wanted for found, wanted in zip(pool.map(compile_nested, levels), levels))
assert sys.getrecursionlimit() == 1000 and threading.stack_size() == 64 << 10
print("done")
""",
    "a caller near its own limit is served": """
compile_nested(1)
sys.setrecursionlimit(200)
def descend(n): return descend(n - 1) if n else compile_nested(20)
assert descend(170) >= 20 and sys.getrecursionlimit() == 200
print("done")
""",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_recursion(name):
    child = subprocess.run([sys.executable, "-c", PRELUDE + PROGRAMS[name]], capture_output=True, text=True)
    assert (child.returncode, child.stdout) == (0, "done\n"), child.stderr


def test_an_ordinary_source_never_changes_the_limit():
    limits = set()
    compile_source(table(0).encode(), Options(), ["spv"], lambda *_: limits.add(sys.getrecursionlimit()))
    assert limits == {sys.getrecursionlimit()}


def table(number, size=40):
    """Each number gives types and constants of its own."""
    rows = [f"memref<{number * size + k + 1}xi32>" for k in range(size)]
    globals = [f"memref.global constant @t : memref<2xi32> = dense<[{number}, 7]>"]
    body = ["%t = memref.get_global @t : memref<2xi32>", "%v = memref.load %t[%i] : memref<2xi32>"]
    for k, row in enumerate(rows):
        body.append(f"""%k{k} = arith.constant {10**6 + number * size + k} : i32
            %a{k} = memref.alloca() : {row}
            %s{k} = arith.addi %v, %k{k} : i32
            memref.store %s{k}, %a{k}[%i] : {row}""")
    return kernel("", "\n".join(body), declarations="\n".join(globals))


def test_types_and_constants_are_freed():
    def alive_after(numbers):
        for number in numbers:
            spvforge.compile(table(number))
        gc.collect()
        gc.collect()  # a type's parts are freed after it
        return sum(isinstance(each, Value | Type | SourceType) for each in gc.get_objects())

    sources_that_fill_the_caches = RECENT // 40 + 2
    before = alive_after(range(sources_that_fill_the_caches))
    assert alive_after(range(100, 120)) < before + 100  # they have over 3,000


def test_a_large_constant_is_not_kept():
    seen = []

    def note(step, module):
        seen.extend(weakref.ref(v.args[0]) for v in operands_in(module.functions[0].block) if v.op == "global")

    assert compile_source(table(0, 1).encode(), Options(), ["ll"], note).artifacts
    gc.collect()
    assert seen and not any(reference() for reference in seen)


def test_what_is_in_use_stays_the_only_one():
    type, value = array(I32, 123_456, 0), constant(I32, 123_456)
    for number in range(2 * RECENT):
        array(I32, number, 0), constant(I32, number)
    gc.collect()
    assert array(I32, 123_456, 0) is type and constant(I32, 123_456) is value
