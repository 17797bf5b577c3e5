"""The builders, in real runs of SCons."""

import shutil

import pytest
from workspace import BROKEN, ROOT, TEMPLATE, counts, kernel, warnings

import spvforge

UP_TO_DATE = "scons: `.' is up to date.\n"


def test_only_what_a_change_affects_is_rebuilt(work):
    def rebuilt(*words):
        lines = work.scons(*words).stdout.splitlines()
        return [name for line in lines if " -> " in line for name in line.split(" -> ")[1].split()]

    for name in "abc":
        work.write(f"{name}.mlir", kernel(name))
    work.sconstruct(
        'env.Spirv("a.mlir")\nenv.LlvmIr("b.mlir")\nenv.Kernels("c.mlir", SPVFORGE_TARGET="opencl2.0")\n'
        "env.Replace(**ARGUMENTS)"
    )
    assert rebuilt("-n") == ["a.spv", "b.ll", "c.spv", "c.ll"]
    assert not (work / "a.spv").exists()
    assert not work.cache.exists()
    assert rebuilt() == ["a.spv", "b.ll", "c.spv", "c.ll"]
    assert (work / "c.spv").read_bytes() == spvforge.compile(kernel("c"), "opencl2.0").spv
    assert rebuilt("SPVFORGE_CPU=znver2", "SPVFORGE_JOBS=1") == []
    work.write("b.mlir", kernel("b", "3.0"))
    assert rebuilt() == ["b.ll"]
    assert rebuilt("-n", "SPVFORGE_TARGET=vulkan1.3") == ["a.spv", "b.ll"]
    assert rebuilt("-n", "SPVFORGE_SYMBOL_PREFIX=p") == ["b.ll", "c.spv", "c.ll"]
    assert len(rebuilt("-n", "SPVFORGE_VALIDATE=1")) == 4
    work.change_compiler()
    assert counts(work.scons()) == (3, 0, 0)
    work.scons("-c")
    assert not [*work.path.glob("*.spv"), *work.path.glob("*.ll")]


@pytest.mark.parametrize("jobs", ["-j1", "-j4"])
def test_a_large_build_shares_the_cache_and_keeps_going(work, jobs):
    work.write_kernels(40, additions=150)
    work.write("src/k20.mlir", BROKEN)
    work.sconstruct('env.Kernels("made/", Glob("src/*.mlir"), SPVFORGE_REPORT="report.json")')
    done = work.scons("-k", jobs, status=2)
    assert counts(done) == (39, 0, 1)
    assert done.stderr.count("src/k20.mlir:7:13: error: ") == 1
    assert (work / "report.json").read_text().count('"status": "compiled"') == 39
    assert counts(work.compile(status=1)) == (0, 39, 1)
    work.compile("--no-cache", status=1)
    assert work.files("made") == work.files()
    work.write("src/k20.mlir", kernel())
    assert counts(work.scons(jobs)) == (1, 0, 0)


def test_a_source_that_changes_during_the_build_is_read_again(work):
    work.write_kernels(9)
    work.write("new", kernel("changed"))
    work.sconstruct('made = env.Spirv(Glob("src/*.mlir"))\nenv.AddPostAction(made[6], Copy("src/k8.mlir", "new"))')
    work.scons()
    assert (work / "src/k8.spv").read_bytes() == spvforge.compile(kernel("changed")).spv


@pytest.mark.parametrize("duplicate", [True, False])
def test_variant_dir_with_generated_sources(work, duplicate):
    work.write("src/a.mlir", kernel())
    work.write("src/b.in", kernel("b"))
    work.write(
        "src/SConscript",
        'Import("env")\nenv.Command("b.mlir", "b.in", Copy("$TARGET", "$SOURCE"))\nenv.Kernels(Glob("*.mlir"))',
    )
    work.sconstruct(f'SConscript("src/SConscript", "env", variant_dir="out", duplicate={duplicate})')
    assert counts(work.scons("-j2")) == (2, 0, 0)
    assert list(work.files("src")) == ["SConscript", "a.mlir", "b.in"]
    assert work.files()["b.spv"] == spvforge.compile(kernel("b")).spv
    work.write("src/a.mlir", BROKEN)
    assert work.scons(status=2).stderr.startswith("src/a.mlir:7:13: error: ")
    assert "a.spv" not in work.files()


def test_cache_dir(work):
    work.write("a.mlir", kernel())
    work.sconstruct('CacheDir("shared")\nenv.Kernels("a.mlir", SPVFORGE_TARGET=ARGUMENTS.get("target"))')
    work.scons()
    first = (work / "a.spv").read_bytes()
    assert "Retrieved" not in work.scons("target=opencl2.0").stdout
    assert "Retrieved `a.spv' from cache" in work.scons().stdout
    assert (work / "a.spv").read_bytes() == first


def test_names_of_targets_variants_and_pieces(work):
    work.write("a.b.mlir", kernel())
    work.write("t.mlir", TEMPLATE)
    work.write("two.mlir", kernel() + "// -----\n" + kernel("second"))
    work.cache.write_text("not a folder")
    work.sconstruct(
        'env.Spirv("out/plain.bin", "a.b.mlir")\nenv.Kernels("out/both", "a.b.mlir")\n'
        'env["SPVFORGE_OUTPUT_DIR"] = "out"\nenv.Kernels("a.b.mlir", SPVFORGE_EMIT="json,h")\n'
        'env.LlvmIr("t.mlir", variants={"n4": {"N": 4}, "n8": {"N": 8}}, SPVFORGE_DEFINES={"FACTOR": 2.0})\n'
        'env.Spirv("two.mlir", SPVFORGE_SPLIT_INPUT_FILE=True)'
    )
    assert len(warnings(work.scons())) == 1
    files = work.files()
    assert " ".join(files) == "a.b.h a.b.json both.ll both.spv plain.bin t.n4.ll t.n8.ll two.0.spv two.1.spv"
    assert b"@n4_scale_dispatch(" in files["t.n4.ll"]
    assert files["two.1.spv"] == spvforge.compile(kernel("second")).spv


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('env.Spirv("a.mlir", SPVFORGE_TARGET="vulcan1.2")', "SPVFORGE_TARGET: unknown target 'vulcan1.2'"),
        ('env.Spirv("a.mlir", SPVFORGE_TRAGET="vulkan1.2")', "did you mean 'SPVFORGE_TARGET'?"),
        ('env.Kernels("a.mlir", targets=["opencl2.0"])', "only KernelLibrary takes targets="),
        ('env.Spirv("a.mlir", validate=True)', "did you mean SPVFORGE_VALIDATE=?"),
        ('env.Kernels("a.mlir", cpu="native")', "did you mean SPVFORGE_CPU=?"),
        ('env.KernelLibrary("k", "a.mlir", cpu="native")', "name the processor with SPVFORGE_CPU="),
        ('env.Spirv("a.spv")', "a.spv would be overwritten by its own output"),
        ('env.Spirv("a.mlir"); env.Spirv("a.mlir", SPVFORGE_DEBUG=1)', "a.spv is declared twice"),
        ('env.Spirv("a.mlir", SPVFORGE_VALIDATE=1, SPVFORGE_SPIRV_VAL="no-such-val")', "Install SPIRV-Tools"),
        ('env.KernelLibrary("k", ["a.mlir", "b/a.mlir"], cpu=False)', "a.mlir and b/a.mlir both give the C name"),
    ],
)
def test_mistakes(work, body, message):
    work.write("a.mlir", kernel())
    work.write("b/a.mlir", kernel())
    work.sconstruct(body)
    assert message in work.scons(status=2).stderr


def test_a_misspelt_variable_of_the_environment_gives_one_warning(work):
    work.write("a.mlir", kernel())
    work.sconstruct('env["SPVFORGE_TRAGET"] = "opencl2.0"\nenv.Spirv("a.mlir")\nenv.Clone().LlvmIr("a.mlir")')
    (warning,) = warnings(work.scons())
    assert "unknown variable SPVFORGE_TRAGET; did you mean 'SPVFORGE_TARGET'?" in warning


def test_the_tool_can_be_listed_by_name(work):
    shutil.copytree(ROOT / "site_scons", work / "site_scons")
    work.write("a.mlir", kernel())
    work.write("SConstruct", 'Environment(tools=["spvforge_tool"]).Clone().Spirv("a.mlir")')
    assert counts(work.scons()) == (1, 0, 0)


def test_the_quickstart_runs_and_a_comment_does_not_relink_it(work):
    for name in ("SConstruct", "main.c", "scale.mlir"):
        shutil.copy(ROOT / "examples/quickstart" / name, work.path)
    work.scons("-j2")
    assert "all 256 values are right" in work.run(["./app"]).stdout
    assert work.scons().stdout == UP_TO_DATE
    work.write("scale.mlir", "// A new comment.\n" + (work / "scale.mlir").read_text())
    done = work.scons()
    assert counts(done) == (0, 2, 0)
    assert all(line.startswith("spvforge") for line in done.stdout.splitlines())


def test_a_program_links_variants_and_two_libraries_of_one_source(work):
    work.write("t.mlir", TEMPLATE)
    work.write(
        "main.c",
        """#include <stdio.h>
#include "gpu.h"
#include "lib/k.h"
int main(void) {
    float x = 1;
    void *args[] = {&x};
    const uint32_t grid[3] = {1, 1, 1};
    k_t_twice_scale_dispatch(args, NULL, grid);
    k_t_thrice_scale_dispatch(args, NULL, grid);
    printf("%g %x %x", x, (unsigned)k_t_twice_scale_spv[1], (unsigned)gpu_t_scale_spv[1]);
}
""",
    )
    work.sconstruct(
        'env["SPVFORGE_DEFINES"] = {"N": 1, "FACTOR": 5.0}\n'
        'k = env.KernelLibrary("lib/k", "t.mlir", variants={"twice": {"FACTOR": 2.0}, "thrice": {"FACTOR": 3.0}})\n'
        'gpu = env.KernelLibrary("gpu", "t.mlir", cpu=False, SPVFORGE_TARGET="vulkan1.0")\n'
        'env.Program("app", ["main.c", k, gpu], CPPPATH=["."], LIBS=["m", "pthread"])'
    )
    work.scons("-j2")
    assert work.run(["./app"]).stdout == "6 10300 10000"
