"""A constant or a variant's value gets a warning only if no source that shares it uses it."""

import re
from array import array

import pytest
from workspace import TEMPLATE, kernel

import spvforge

PLAIN = "#version 450\nlayout(binding = 0) buffer X { int x; };\nconst int FIXED = 2;\nvoid main() { x = FIXED; }\n"
TUNED = PLAIN.replace("void", '#include "step.h"\nvoid').replace("x = ", "x = STEP * SCALE + ")
STEP = "layout(constant_id = 7) const int STEP = 1; // not STPE\n"
DIALECT = """spirv.module Logical GLSL450 {
  spirv.SpecConstant @STEP spec_id(7) = 1 : i32
  spirv.func @f() "None" { spirv.Return }
  spirv.EntryPoint "GLCompute" @f
  spirv.ExecutionMode @f "LocalSize", 1, 1, 1
}
"""


def unused(done):
    """Each source, and the name or the id that it is said not to use."""
    return set(re.findall(r"(\w+)\.\w+: \w+: (?:nothing uses '|--spec |SPVFORGE_SPEC=)(\w+)", done.stderr))


@pytest.fixture
def sources(work):
    work.write("plain.comp", PLAIN)
    work.write("tuned.comp", TUNED)
    work.write("step.h", STEP)
    work.write("template.mlir", TEMPLATE)


@pytest.mark.parametrize("user", ["tuned.comp", "dialect.mlir", "little.spv", "big.spv"])
def test_one_source_of_a_command_is_enough(work, sources, user):
    work.write("dialect.mlir", DIALECT)
    if user.endswith(".spv"):
        words = array("I", spvforge.compile(TUNED, path=str(work / "tuned.comp"), defines={"SCALE": 1}).spv)
        if user == "big.spv":
            words.byteswap()
        work.write(user, words.tobytes())
    specs = [f"--spec={key}=3" for key in ("STEP", "7", "STPE", "8")]
    done = work.spvforge("compile", "plain.comp", user, "-DSCALE", "--check", "--emit", "spv", *specs)
    assert unused(done) == {(stem, key) for stem in ("plain", user.partition(".")[0]) for key in ("STPE", "8")}


def test_an_ordinary_constant_of_that_name_is_no_use(work):
    work.write("a.comp", PLAIN)
    work.write("b.comp", PLAIN)
    done = work.spvforge("compile", ".", "--check", "--spec", "FIXED=3", "-Werror", status=1)
    assert unused(done) == {("a", "FIXED"), ("b", "FIXED")}


def test_one_piece_is_enough(work):
    work.write("a.mlir", f"{kernel()}// -----\n{DIALECT}")
    assert not work.spvforge("compile", "a.mlir", "--split-input-file", "--spec", "STEP=3", "-Werror").stderr


def test_a_value_that_another_macro_names_is_used(work, sources):
    work.write("spvforge.yaml", "kernels:\n- {sources: tuned.comp, defines: {SCALE: 2*K}, variants: {a: {K: 3}}}")
    assert not work.spvforge("build", "-Werror").stderr


def test_scons_asks_the_sources_that_it_does_not_rebuild(work, sources):
    work.sconstruct(
        'variants = {"a": {"STEP": 2, "SCALE": 3, "N": 4, "FACTOR": 2.0}}\n'
        'env.KernelLibrary("k", Glob("*.comp") + ["template.mlir"], variants=variants, SPVFORGE_WERROR=True)'
    )
    assert not work.scons("k.h").stderr
    work.write("plain.comp", PLAIN + "\n")
    assert "1 compiled, 0 cached" in work.scons("k.h").stdout
    work.write("template.mlir", kernel(size="${N}"))
    assert unused(work.scons("k.h", status=2)) == {("template", "FACTOR")}


def test_scons_allows_for_a_header_that_is_yet_to_be_made(work, sources):
    (work / "step.h").rename(work / "step.in")
    work.sconstruct(
        'env.Command("step.h", "step.in", Copy("$TARGET", "$SOURCE"))\n'
        'env.Spirv(Glob("*.comp"), SPVFORGE_SPEC={"STEP": 2}, SPVFORGE_WERROR=True)'
    )
    assert not work.scons("plain.spv").stderr


def test_each_set_of_a_manifest_stands_alone(work, sources):
    values = "emit: spv, variants: {%s: {STEP: 2, SCALE: 3}}"
    sets = f"- {{sources: '*.comp', {values % 'a'}}}\n- {{sources: template.mlir, {values % 'b'}, defines: %s}}"
    work.write("spvforge.yaml", "kernels:\n" + sets % "{N: 1, FACTOR: 2.0}")
    work.sconstruct('env.KernelProject("spvforge.yaml")')
    assert unused(work.spvforge("build", "--check")) == {("template", "STEP"), ("template", "SCALE")}
    assert unused(work.scons()) == {("template", "STEP"), ("template", "SCALE")}
