"""A hint names a setting as the user gives it: as a flag, a variable, a key or a keyword."""

import pytest
from workspace import TEMPLATE, counts, kernel

import spvforge
from spvforge.config.hints import flag_name, respell
from spvforge.config.recipe import SETTINGS

# This constant fits in 32 bits only without a sign, which gets a warning.
WARNED = kernel().replace("%i = gpu.global_id x", "%i = arith.constant 3000000000 : index")
NEEDS_FLOAT64 = kernel().replace("f32", "f64")


@pytest.mark.parametrize(
    ("command", "python", "manifest"),
    [
        ("pass --demote-f64", "pass demote_f64=True", "set demote_f64: true"),
        ("pass --index-bits 64", "pass index_bits=64", "set index_bits: 64"),
        ("(--target vulkan1.2+Int64), and", '(target="vulkan1.2+Int64"), and', "(targets: vulkan1.2+Int64), and"),
        ("pass --target vulkan1.1.", 'pass target="vulkan1.1".', "set targets: vulkan1.1."),
        ("pass --target to choose", "pass target to choose", "set targets to choose"),
        ("or pass --workgroup-size", "or pass workgroup_size", "or set workgroup_size"),
        ("--workgroup-size 8,8, or", 'workgroup_size="8,8", or', "workgroup_size: 8,8, or"),
        ("pass --restrict or -g", "pass restrict=True or debug=True", "set restrict: true or debug: true"),
        ("pass --restrict -g", "pass restrict=True debug=True", "set restrict: true debug: true"),
        ("with -D N=VALUE or", 'with defines={"N": VALUE} or', "with defines: {N: VALUE} or"),
        ("--spec 3=x: this", "spec={3: x}: this", "spec: {3: x}: this"),
        ("pass --program main, or", 'pass programs=["main"], or', "set programs: [main], or"),
        ("name it with --program.", "name it with programs.", "name it with programs."),
        ("--scalars push-constants", 'scalars="push-constants"', "scalars: push-constants"),
    ],
)
def test_spellings(command, python, manifest):
    assert [respell(command, each) for each in ("command", "python", "manifest")] == [command, python, manifest]


@pytest.mark.parametrize("text", ["run mlir-opt --lower-affine first", "--target-env", "the name '--target'", "x-g"])
def test_other_text_stays(text):
    assert respell(text, "scons") == text


def test_every_setting_is_known():
    for setting in ("target", *SETTINGS):
        assert respell(f"pass {flag_name(setting)}", "scons").startswith(f"set SPVFORGE_{setting.upper()}")


def test_each_front_end_spells_a_cached_warning(work):
    work.write("src/k.mlir", WARNED)
    work.write("spvforge.yaml", "kernels:\n- sources: src/k.mlir")
    assert "; pass --index-bits 64\n" in work.compile().stderr
    built = work.spvforge("build")
    assert counts(built) == (0, 1, 0) and "; set index_bits: 64\n" in built.stderr
    work.sconstruct('env.Kernels("src/k.mlir")\nenv.KernelProject("spvforge.yaml", SPVFORGE_OUTPUT_DIR="other")')
    built = work.scons()
    assert counts(built) == (0, 2, 0)
    assert "; set SPVFORGE_INDEX_BITS=64\n" in built.stderr and "; set index_bits: 64\n" in built.stderr
    assert spvforge.compile(WARNED).warnings[0].message.endswith("; pass index_bits=64")


def test_errors_under_scons(work):
    work.write("template.mlir", TEMPLATE)
    work.write("wide.mlir", NEEDS_FLOAT64)
    work.sconstruct(
        'env.Spirv(["template.mlir", "wide.mlir"], SPVFORGE_TARGET="vulkan1.1")\n'
        'env.KernelLibrary("lib", "wide.mlir", targets=["vulkan1.2"], cpu=False)'
    )
    printed = work.scons("-k", "template.spv", "wide.spv", "lib.h", status=2).stderr
    assert 'set it with SPVFORGE_DEFINES={"N": VALUE}' in printed
    assert 'set SPVFORGE_TARGET="vulkan1.1+Float64"' in printed
    assert 'set targets="vulkan1.2+Float64"' in printed


def test_errors_from_python():
    with pytest.raises(spvforge.CompileError, match=r'pass target="vulkan1\.1\+Float64"'):
        spvforge.compile(NEEDS_FLOAT64, "vulkan1.1")
    with pytest.raises(spvforge.CompileError, match=r'with defines=\{"N": VALUE\}'):
        spvforge.compile(TEMPLATE)
