"""`--check`, `-Werror` and standard input."""

import json

import pytest
from workspace import BROKEN, counts, kernel

import spvforge

WARNS = kernel().replace("arith.mulf %old, %factor", "arith.mulf %old, %factor {odd}")


def test_check_neither_writes_nor_removes(work):
    work.write("a.mlir", kernel())
    work.write("b.mlir", BROKEN)
    work.write("b.spv", "old")
    before = work.files(".")
    done = work.spvforge("compile", "a.mlir", "b.mlir", "--check", "--emit", "spv,h", status=1)
    assert counts(done) == (1, 0, 1)
    assert done.stderr.startswith("b.mlir:7:13: error: ")
    work.write("spvforge.yaml", "kernels: [{sources: a.mlir}]")
    work.spvforge("build", "--check", "--report", "r.json")
    assert json.loads((work / "r.json").read_text())["files"][0]["outputs"] == []
    assert set(work.files(".")) - set(before) == {"spvforge.yaml", "r.json"}
    assert (work / "b.spv").read_text() == "old"


def test_werror_fails_a_cache_hit_too(work):
    work.write("src/a.mlir", WARNS)
    warned = work.compile().stderr
    failed = work.spvforge("compile", "src", "-o", "out", "-Werror", status=1)
    assert failed.stderr == warned.replace("warning:", "error:").replace("\n", " (-Werror)\n", 1)
    assert work.files() == {}
    work.write("spvforge.yaml", "kernels: [{sources: src/a.mlir}]")
    work.spvforge("build", "-Werror", status=1)
    work.write("spvforge.yaml", "kernels: [{sources: src/a.mlir, werror: true}]")
    assert "(werror: true)" in work.spvforge("build", status=1).stderr
    with pytest.raises(spvforge.CompileError, match=r"error: .*\(werror=True\)"):
        spvforge.compile(WARNS, werror=True)


def test_werror_under_scons_fails_targets_that_were_up_to_date(work):
    work.write("a.mlir", WARNS)
    work.write("spvforge.yaml", "kernels: [{sources: a.mlir}]")
    work.sconstruct(
        'env["SPVFORGE_WERROR"] = ARGUMENTS.get("strict")\nenv.Spirv("a.mlir")\nenv.KernelProject("spvforge.yaml")'
    )
    work.scons()
    done = work.scons("strict=1", "-k", status=2)
    assert counts(done) == (0, 0, 2)
    assert "(SPVFORGE_WERROR=True)" in done.stderr


def test_standard_input_is_a_source(work):
    with work.write("two", kernel() + "// -----\n" + BROKEN).open() as text:
        done = work.spvforge("compile", "-", "--split-input-file", "-o", "out", stdin=text, status=1)
    assert done.stderr.startswith("<stdin>:20:13: error: ")
    assert list(work.files()) == ["stdin.0.ll", "stdin.0.spv"]
    with work.write("binary", work.files()["stdin.0.spv"]).open() as binary:
        work.spvforge("compile", "-", "-o", "x.ll", "--depfile", "x.d", stdin=binary)
    assert "@scale" in (work / "x.ll").read_text()
    assert (work / "x.d").read_text() == "x.ll:\n"
