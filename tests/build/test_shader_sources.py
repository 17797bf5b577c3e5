"""GLSL and OpenCL C as sources: their values, their includes, and the lines of their messages."""

import json
import re
import shutil

import numpy as np
import pytest
from workspace import counts

import spvforge
from harness.tools import validate_spirv

BOM = "\ufeff"
GLSL = """#version 450
#include "sub/scale.h"
layout(local_size_x = 4) in;
layout(binding = 0) buffer X { float x[]; };
void main() { x[gl_GlobalInvocationID.x] = scale(x[gl_GlobalInvocationID.x]) + OFFSET; }
"""
OPENCL = """#include "sub/scale.h"
kernel void add(global float *x) { x[0] = scale(x[0]) + OFFSET; }
"""
BY_MACRO = OPENCL.replace('#include "sub/scale.h"', '#define NAME "sub/scale.h"\n#include NAME')
SCALE = '#include "fäctor.h"\nfloat scale(float a) { return a * FACTOR; }\n'
FLAGS = ("-I", "the includes", "-D", "OFFSET=1")


def write_shader(work, name, text):
    work.write(f"src/{name}", text)
    work.write("src/sub/scale.h", SCALE)
    work.write("the includes/fäctor.h", "#define FACTOR 3.0f\n")


@pytest.fixture(params=["glslc", "glslang"])
def glsl_compiler(request, monkeypatch):
    monkeypatch.setenv("SPVFORGE_GLSL_COMPILER", request.param)


def errors(text, path, **options):
    with pytest.raises(spvforge.CompileError) as caught:
        spvforge.compile(text, path=str(path), **options)
    return caught.value


def test_glsl_runs_as_it_was_saved_on_windows(work, glsl_compiler, monkeypatch):
    monkeypatch.setenv("SPVFORGE_NO_CACHE", "1")
    write_shader(work, "a b.comp", GLSL)
    for path in work.path.rglob("*.*"):
        path.write_bytes((BOM + path.read_text().replace("\n", "\r\n")).encode())
    for device in ("cpu", "vulkan"):
        module = spvforge.load(
            work / "src/a b.comp", device, defines={"OFFSET": 1}, include_dirs=[work / "the includes"]
        )
        x = np.arange(4, dtype="f4")
        module.main(x, grid=1)
        assert x.tolist() == [1, 4, 7, 10]


@pytest.mark.parametrize("text", [OPENCL, BY_MACRO])
def test_opencl_runs_and_names_its_parameters(work, text):
    write_shader(work, "a b.cl", BOM + text.replace("\n", "\r\n"))
    np.save(work / "x.npy", np.float32([2]))
    work.spvforge("run", "src/a b.cl", "x=x.npy", "--grid", "1", *FLAGS)
    assert np.load(work / "x.out.npy").tolist() == [7]


@pytest.mark.parametrize(("name", "text"), [("k.comp", GLSL), ("k.cl", OPENCL), ("k.cl", BY_MACRO)], ids=range(3))
def test_the_key_follows_includes_and_not_the_checkout(work, name, text):
    write_shader(work, name, text)
    assert counts(work.compile(*FLAGS, "--validate", "--depfile", "k.d")) == (1, 0, 0)
    assert "sub/scale.h \\\n" in (work / "k.d").read_text()
    assert "the\\ includes/fäctor.h:\n" in (work / "k.d").read_text()
    first = work.files()
    work.path = work.path.rename(work.path.with_name("another checkout"))
    assert counts(work.compile(*FLAGS)) == (0, 1, 0)
    work.write("src/sub/fäctor.h", "#define FACTOR 5.0f\n")  # It shadows the other.
    assert counts(work.compile(*FLAGS)) == (1, 0, 0)
    assert work.files()["k.ll"] != first["k.ll"]


def test_a_header_that_is_only_asked_about_is_in_the_key(work):
    work.write("src/k.cl", '#if __has_include("new.h")\n#error seen\n#endif\nkernel void k(global int *x) { *x = 1; }')
    work.compile()
    work.write("src/new.h", "")
    assert "src/k.cl:2:2: error: seen" in work.compile(status=1).stderr


def test_clang_reads_no_header_that_the_key_lacks(work, monkeypatch):
    monkeypatch.setenv("CPATH", str(work.write("elsewhere/h.h", "").parent))
    assert "k.cl:1:10: error: 'h.h' file not found" in str(errors('#include "h.h"', work / "k.cl"))


def test_another_compiler_or_macro_is_a_miss_and_a_hit_translates_nothing(work):
    write_shader(work, "k.comp", GLSL)
    wrapper = f'echo "$1" >> "{work.path}/calls"; exec glslangValidator "$@"'
    work.script("tool", wrapper)
    flags = (*FLAGS, "--glsl-compiler", "./tool")
    assert [counts(work.compile(*flags)) for _ in range(2)] == [(1, 0, 0), (0, 1, 0)]
    assert (work / "calls").read_text().split() == ["--version", "-V", "--version"]
    assert counts(work.compile(*flags, "-DOFFSET=2")) == (1, 0, 0)
    work.script("tool", wrapper + " # the next release")
    assert counts(work.compile(*flags)) == (1, 0, 0)


def test_glsl_errors_keep_their_file_and_line(work, glsl_compiler):
    write_shader(work, "k.comp", GLSL)
    work.write("src/sub/fäctor.h", "")
    assert errors(GLSL, work / "src/k.comp").diagnostics[0].render("k.comp") == (
        f"{work.path}/src/sub/scale.h:2: error: 'FACTOR' : undeclared identifier\n{SCALE.splitlines()[1]}"
    )


def test_opencl_errors_keep_their_column():
    assert str(errors("kernel void k() {\n  /* é */ nope;\n}", "k.cl")) == (
        "k.cl:2:11: error: use of undeclared identifier 'nope'\n  /* é */ nope;\n          ^"
    )


def test_our_errors_have_the_line_of_the_first_use(work, glsl_compiler):
    work.write(
        "read.h", "layout(binding = 1) uniform sampler2D s;\nfloat read() {\n  return texture(s, vec2(0)).x;\n}\n"
    )
    text = '#version 450\n#include "read.h"\nlayout(binding = 0) buffer X { float x; };\nvoid main() { x = read(); }\n'
    first = errors(text, work / "k.comp").diagnostics[0]
    assert (first.file, first.line) == (str(work / "read.h"), 3)
    assert "at word" not in first.message


def test_our_errors_in_opencl_have_the_line_of_the_function():
    text = "void absent(void);\n\nkernel void k(global int *x)\n{\n  absent();\n}\n"
    assert errors(text, "k.cl").diagnostics[0].line == 3


def test_an_error_in_a_chosen_include_shows_its_line(work):
    header = work.write("h.h", '\n#include "absent.h"\n')
    error = errors('#define NAME "h.h"\n#include NAME\n', work / "k.cl")
    assert str(error) == f"{header}:2:10: error: 'absent.h' file not found\n#include \"absent.h\"\n         ^"


def test_includes_without_end_are_refused(work):
    work.write("a.h", '#pragma once\n#include "b.h"\n')
    work.write("b.h", '#include "a.h"\n')
    text = '#version 450\n#include "a.h"\nvoid main() {}\n'
    assert "a.h, without end" in str(errors(text, work / "k.comp"))
    work.write("a.h", '#ifndef A\n#define A\n#include "b.h"\n#endif\n')
    assert spvforge.compile(text, path=str(work / "k.comp")).reflection["kernels"][0]["name"] == "main"


def test_debug_information_has_the_lines_of_the_glsl():
    text = "#version 450\nlayout(binding = 0) buffer X { float x[]; };\nvoid main() {\n  x[0] = 1;\n\n  x[1] = 2;\n}\n"
    ll = spvforge.compile(text, path="k.comp", debug=True).ll
    assert {4, 6} <= set(map(int, re.findall(r"DILocation\(line: (\d+)", ll))) <= {0, 3, 4, 6, 7}


def test_true_in_a_glsl_condition_gets_a_warning():
    text = "#version 450\n#if defined(FAST)\n#endif\n#if FAST\n#endif\nvoid main() {}\n"
    (warning,) = spvforge.compile(text, path="k.comp", defines={"FAST": True}).warnings
    assert (warning.line, warning.message) == (4, "FAST is 'true', which #if takes for 0; use 1")


@pytest.mark.parametrize(("target", "minor"), [(None, 3), ("vulkan1.3", 6)])
def test_glsl_is_translated_for_the_target(glsl_compiler, target, minor):
    spv = spvforge.compile("#version 450\nvoid main() {}\n", target, path="k.comp").spv
    assert spv[5] == minor
    validate_spirv(spv, target or "vulkan1.1")


def test_a_missing_or_broken_compiler_and_utf16_are_named(work):
    work.write("src/a.comp", GLSL)
    work.write("src/b.cl", OPENCL)
    work.write("src/c.cl", OPENCL.encode("utf-16"))
    missing = work.compile(status=1, env={"PATH": str(work.path)}).stderr
    assert "src/a.comp: error: GLSL needs 'glslc' or 'glslang' or 'glslangValidator', which was not found" in missing
    assert "name the program in SPVFORGE_CLANG" in missing
    broken = work.compile("--clang", work.script("old", "echo no such target; exit 1"), status=1).stderr
    assert "old failed\nno such target\n" in broken
    assert "src/c.cl: error: cannot read it: it is in UTF-16" in broken


def test_a_manifest_gives_macros_and_folders_also_under_scons(work):
    write_shader(work, "k.cl", OPENCL)
    sets = {
        "sources": "../src/*.cl",
        "include_dirs": "../the includes",
        "variants": {"a": {"OFFSET": 1}, "b": {"OFFSET": 2}},
    }
    work.write("gpu/spvforge.yaml", json.dumps({"kernels": [sets]}))
    assert counts(work.spvforge("build", "gpu")) == (2, 0, 0)
    files = work.files("gpu/build")
    assert files["default/src/k.a.ll"] != files["default/src/k.b.ll"]
    shutil.rmtree(work / "gpu/build")
    work.sconstruct('env.KernelProject("gpu/spvforge.yaml")')
    assert counts(work.scons()) == (0, 2, 0)
    assert work.files("gpu/build") == files


@pytest.mark.parametrize("duplicate", [False, True])
def test_scons_follows_generated_shadowing_and_chosen_includes(work, duplicate):
    write_shader(work, "k.cl", OPENCL)
    work.write("src/m.cl", BY_MACRO.replace("sub/scale.h", "chosen.h"))
    work.write("src/chosen.h", "#define scale(a) a\n")
    work.write("src/sub/scale.h", '#include "made.h"\n' + SCALE)
    work.write("src/made.txt", "#define OFFSET 1\n")
    work.write(
        "src/SConscript",
        """Import("env")
env.Command("made.h", "made.txt", Copy("$TARGET", "$SOURCE"))
env.Spirv("k.cl", SPVFORGE_INCLUDE_DIRS=["#the includes"])
env.Spirv("m.cl", SPVFORGE_DEFINES=["OFFSET"])
""",
    )
    work.sconstruct(f'SConscript("src/SConscript", "env", variant_dir="out", duplicate={duplicate})')
    targets = ("out/k.spv", "out/m.spv")
    assert counts(work.scons(*targets)) == (2, 0, 0)
    assert "spvforge" not in work.scons(*targets).stdout
    work.write("src/made.txt", "#define OFFSET 2\n")
    assert counts(work.scons(*targets)) == (1, 0, 0)
    work.write("src/sub/fäctor.h", "#define FACTOR 5.0f\n")
    work.write("src/chosen.h", "#define scale(a) -a\n")
    assert counts(work.scons(*targets)) == (2, 0, 0)


def test_standard_input_stands_for_a_named_file(work):
    write_shader(work, "text", OPENCL)
    with (work / "src/text").open() as text:
        work.spvforge("compile", "-", "--stdin-name", "src/k.cl", "-o", "out", *FLAGS, stdin=text)
    assert list(work.files()) == ["k.ll", "k.spv"]


def test_a_missing_include_is_not_sought_around_the_temporary_folder(work, glsl_compiler):
    work.write("temporary/near.h", "")
    work.write("far.h", "")
    work.write("src/a/b/near.comp", '#version 450\n#include "../near.h"\nvoid main() {}\n')
    work.write("src/a/b/far.cl", '#include "../../far.h"\n')
    work.write("temporary/far.h", "")
    assert counts(work.compile(env={"TMPDIR": str(work / "temporary")}, status=1)) == (0, 0, 2)


def test_glsl_without_a_version_is_told_so(glsl_compiler):
    (error,) = errors("// #version 450\nlayout(local_size_x = 4) in;\nvoid main() {}\n", "a.comp").diagnostics
    assert error.message.startswith("it has no #version")


@pytest.mark.parametrize(
    ("directive", "start"), [("#line 1", "a.comp:1: error: 'x'"), ("#line 1 5", "a.comp: error: at 5:1: 'x'")]
)
def test_no_wrong_line_is_shown_after_a_line_directive(glsl_compiler, directive, start):
    (line,) = str(errors(f"#version 450\n{directive}\nvoid main() {{ x; }}\n", "a.comp")).splitlines()
    assert line.startswith(start)


def test_a_repeated_message_is_given_once():
    text = "#version 450\n#extension GL_KHR_shader_subgroup_basic : require\n"
    text += "void main() { subgroupElect(); subgroupElect(); }\n"
    assert len(errors(text, "a.comp", target="vulkan1.0").diagnostics) == 1


@pytest.mark.parametrize(
    ("text", "suffix"),
    [(BOM + "/* a\nb */\n// c\n" + GLSL, ".comp"), (OPENCL, ".cl"), ("__kernel void f() {}", ".cl")],
)
def test_a_shader_under_another_name_is_told_its_suffix(text, suffix):
    assert f"ends in {suffix}" in str(errors(text, "a.txt"))


def test_a_check_leaves_the_depfile_of_the_build(work):
    write_shader(work, "a.comp", GLSL)
    work.compile(*FLAGS, "--depfile", "a.d")
    rules = (work / "a.d").read_text()
    work.compile(*FLAGS, "--depfile", "a.d", "--check")
    assert "scale.h" in rules and (work / "a.d").read_text() == rules
