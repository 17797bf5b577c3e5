"""Sources that have one cache key have one outcome, so a cached build passes only where an uncached one would."""

import re
from pathlib import Path
from random import Random

import pytest

from harness import kernel
from harness.compiling import attempt, compiled
from harness.tools import mlir_opt
from spvforge.front.syntax.canonical import canonical_text

ROOT = Path(__file__).parents[2]
STORE = "memref.store %x, %m[%i, %i] : memref<4x?xf32>"
PARAMETERS = "%m: memref<4x?xf32>, %x: f32"
PLAIN = kernel(PARAMETERS, STORE)
GENERIC = """"func.func"() <{function_type = (memref<f32>, f32) -> (), sym_name = "k" PROPERTY}> ({
^bb0(%m: memref<f32>, %x: f32):
  "memref.store"(%x, %m) : (f32, memref<f32>) -> ()
  "func.return"() : () -> ()
}) {gpu.kernel} : () -> ()"""
SOURCES = {
    "plain": PLAIN,
    "old op in a new file": kernel(PARAMETERS, f"%y = addf %x, %x : f32\n{STORE}"),
    "old file": "func @f(%x: f32) -> f32 { %y = addf %x, %x : f32\nreturn %y : f32 }",
    "alias named version": f"#version = 1\n{PLAIN}",
    "bits": kernel(PARAMETERS, f"%v = arith.constant dense<0x7F800000> : vector<2x2xf32>\n{STORE}"),
    "warning": kernel(PARAMETERS, f"%large = arith.constant 3000000000 : index\n{STORE}"),
    "name in an attribute": kernel("%m: memref<4x?xf32> {my.note = #my.note<%i = 1>}, %x: f32", STORE),
    "name in a property": GENERIC.replace("PROPERTY", ", my.note = #my.note<%q>"),
    "escaped op": GENERIC.replace("PROPERTY", "").replace('"func.func"', r'"func\2Efunc"'),
    "softmax": (ROOT / "examples/kernels/softmax.mlir").read_text(),
    "saxpy": (ROOT / "examples/cmake/saxpy.mlir").read_text(),
}
COMMENTS = ["spv.func", "func @old", "gpu.module", '"', "#-}", "{-#", "%x : f32", "4x", "#version 450", "déjà", "<", ""]
SPACES = ["\n", "\r\n", "\t", "  "]
NAMES = ["spv.x", "func", "gpu.module", "dense", "0", "arg0", "a-b", "$"]
# Where white space may stand. The lexer under test has no say in it.
GAPS = (
    r"""(?x) "(?:[^"\\]|\\.)*" | //.* | -> | (?P<gap> \s+ | ^ | (?=<) | (?<=[<(,]) | (?<=<[4?2])(?=x) | (?<=<[42]x) )"""
)


def outcome(source):
    made = attempt(source)
    return made.artifacts, [each.message for each in made.diagnostics if made.artifacts]


def respaced(source, random):
    """With other white space and comments."""
    rate = random.choice([0.02, 0.2, 1])

    def change(match):
        if match["gap"] is None or random.random() > rate:
            return match[0]
        return match[0] + random.choice([random.choice(SPACES), f" //{random.choice(COMMENTS)}\n"])

    return re.sub(GAPS, change, source)


def renamed(source, random):
    """With another name for one value or block."""
    old = random.choice(sorted(set(re.findall(r"[%^]\w+", source))))
    new = old[0] + random.choice(NAMES)
    return re.sub(rf"{re.escape(old)}\b", lambda _: new, source)


@pytest.mark.seeds(2)
@pytest.mark.parametrize("name", SOURCES)
def test_sources_with_one_key_have_one_outcome(name, seed):
    random, source = Random(f"{name} {seed}"), SOURCES[name]
    expected = outcome(source)
    assert bool(expected[0]) == (name != "old op in a new file")
    outcomes = {canonical_text(source.encode()): expected}
    for _ in range(10):
        spaced = respaced(source, random)
        assert outcome(spaced) == expected, spaced
        for variant in (spaced, renamed(source, random)):
            found = outcome(variant)
            assert outcomes.setdefault(canonical_text(variant.encode()), found) == found, variant
    assert len(outcomes) < 21, "no two variants had one key"


@pytest.mark.parametrize("name", ["plain", "name in an attribute", "name in a property", "escaped op"])
def test_the_name_of_each_argument_is_in_the_key(name):
    source = SOURCES[name]
    assert b'"name": "y"' in compiled(source.replace("%x", "%y"))["json"]
    assert canonical_text(source.replace("%x", "%y").encode()) != canonical_text(source.encode())


def test_names_in_a_body_are_not_in_the_key():
    for source, name in [(PLAIN, "%i"), (mlir_opt(PLAIN, "--mlir-print-op-generic"), "%0")]:
        assert name in source
        assert canonical_text(source.replace(name, "%other").encode()) == canonical_text(source.encode())
