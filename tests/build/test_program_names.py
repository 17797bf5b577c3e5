"""Each front end names programs."""

import json

import pytest
from workspace import counts

import spvforge

FUNCTIONS = "".join(f"func.func @{name}(%x: i32) -> i32 {{ return %x : i32 }}\n" for name in ("one", "two", "three"))


def programs_in(path):
    return [each["name"] for each in json.loads(path.read_text()).get("programs", ())]


def test_each_front_end_names_programs_with_one_key(work):
    work.write("src/f.mlir", FUNCTIONS)
    work.compile("--emit", "json")
    assert programs_in(work / "out/f.json") == []
    done = work.compile("--emit", "json", "--program", "three", "--program", "@one", "--explain")
    assert "compiled: new option (program)" in done.stdout
    assert programs_in(work / "out/f.json") == ["one", "three"]

    work.write("spvforge.yaml", "kernels:\n- {sources: src/f.mlir, emit: json, programs: [one, three]}")
    assert counts(work.spvforge("build")) == (0, 1, 0)
    work.sconstruct('env.Kernels("src/f.mlir", SPVFORGE_EMIT="json", SPVFORGE_PROGRAMS=["three", "one"])')
    assert counts(work.scons()) == (0, 1, 0)
    assert programs_in(work / "src/f.json") == programs_in(work / "build/default/src/f.json") == ["one", "three"]
    made = spvforge.compile(FUNCTIONS, programs=["three", "one"])
    assert made.reflection == json.loads((work / "out/f.json").read_text())


def test_wrong_names(work):
    with pytest.raises(spvforge.CompileError, match="no host function '@thre' to be a program; did you mean 'three'"):
        spvforge.compile(FUNCTIONS, programs=["thre"])
    work.write("src/f.mlir", FUNCTIONS)
    assert "--program: expected the name of a function" in work.compile("--program", "", status=2).stderr
