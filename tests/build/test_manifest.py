"""spvforge.yaml: what it builds, and how mistakes in it are reported."""

import json
import random
import shutil

import pytest
from workspace import ROOT, TEMPLATE, counts, kernel, without_privileges

import spvforge
from spvforge.config.manifest import read_manifest

MANIFEST = """\
targets:
  desktop: &desktop
    api: vulkan
    version: 1.2
    capabilities: [Int64]
    index_bits: 64
  phone:
    <<: *desktop
    version: 1.1
    index_bits: 32
    limits: {max_compute_workgroup_invocations: 128, max_compute_workgroup_size: [128, 128, 64]}
kernels:
  - sources: src/**/*.mlir
    exclude: [src/t*.mlir]
    targets: [desktop, opencl2.0]
    emit: [spv, json]
  - sources: [src/tiled.mlir]
    targets: phone
    emit: spv
    defines: {FACTOR: 1.10}
    variants:
      n4: {N: 4}
      n8: {N: 8}
"""


@pytest.fixture
def work(work):
    work.write("spvforge.yaml", MANIFEST)
    work.write("src/deep/a.mlir", kernel())
    work.write("src/tiled.mlir", TEMPLATE)
    return work


def test_the_command_and_scons_build_the_same(work):
    assert counts(work.spvforge("build", "--validate")) == (4, 0, 0)
    files = work.files("build")
    assert list(files) == [
        "desktop/src/deep/a.json",
        "desktop/src/deep/a.spv",
        "opencl2.0/src/deep/a.json",
        "opencl2.0/src/deep/a.spv",
        "phone/src/tiled.n4.spv",
        "phone/src/tiled.n8.spv",
    ]
    assert json.loads(files["desktop/src/deep/a.json"])["index_bits"] == 64
    assert files["phone/src/tiled.n4.spv"] == spvforge.compile(kernel(factor="1.1", size="4"), "vulkan1.1+Int64").spv
    shutil.rmtree(work / "build")
    work.sconstruct('env.KernelProject("spvforge.yaml")')
    assert counts(work.scons()) == (0, 4, 0)
    assert work.files("build") == files
    work.write("spvforge.yaml", MANIFEST.replace("N: 8", "N: 16"))
    assert counts(work.scons()) == (1, 0, 0)


def test_the_command_and_the_builders_take_its_targets(work):
    work.spvforge("build", "--target", "desktop")
    work.spvforge("compile", "src/deep/a.mlir", "--target", "desktop", "-o", "x.spv")
    work.sconstruct('env.Spirv("y.spv", "src/deep/a.mlir", SPVFORGE_TARGET="desktop")')
    work.scons()
    assert list(work.files("build")) == ["desktop/src/deep/a.json", "desktop/src/deep/a.spv"]
    assert (
        (work / "x.spv").read_bytes() == (work / "y.spv").read_bytes() == work.files("build")["desktop/src/deep/a.spv"]
    )
    assert "did you mean 'desktop'?" in work.spvforge("compile", "src", "--target", "desktp", status=2).stderr


def test_a_kernel_past_a_limit_is_an_error(work):
    work.write("spvforge.yaml", MANIFEST + "    workgroup_size: [16, 16]\n")
    done = work.spvforge("build", status=1)
    assert counts(done) == (2, 0, 2)
    assert "128" in done.stderr
    assert "while building target phone, variant n4" in done.stderr


def test_a_glob_that_matches_nothing_is_an_error(work):
    work.write("spvforge.yaml", MANIFEST.replace("[src/tiled", "[src/tilde"))
    assert "spvforge.yaml:17:15: error: no file matches 'src/tilde.mlir'" in work.spvforge("build", status=1).stderr


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        ("kernels:", "kernel:", "12:1: error: unknown key 'kernel'; did you mean 'kernels'?"),
        ("[Int64]", "[int46]", "5:20: error: unknown capability 'int46'; did you mean 'Int64'?"),
        ("version: 1.1", "version: 1.10", "9:14: error: '1.10' is not one of 1.0, 1.1, 1.2, 1.3"),
        ("    api: vulkan\n", "", "2:12: error: the key 'api' is missing"),
        ("n8:", "n4:", "23:7: error: the key 'n4' is repeated; it is also on line 22"),
        ("n8:", "../x:", "23:7: error: '../x' cannot be part of a file's name"),
        ("targets: phone", "targets: phome", "18:14: error: unknown target 'phome'; did you mean 'phone'?"),
        ("_invocations", "_invocation", "11:14: error: unknown key 'max_compute_workgroup_invocation'; did you mean"),
        ("128, 128, 64", "128, 128", "11:82: error: expected three sizes"),
        (": 128,", ": many,", "11:49: error: expected a positive whole number, not 'many'"),
        ("index_bits: 64", "index_bits: [64]", "6:17: error: expected a single value, not a list"),
        (
            "emit: spv",
            "emit: spirv",
            "19:11: error: 'spirv' is not one of spv, ll, json, h, o, weights; did you mean 'spv'?",
        ),
        ("{N: 4}", "4", "22:11: error: expected keys with values, not '4'"),
        ("capabilities: [Int64]", "extensions: [SPV_KHR_8bit_storag]", "5:18: error: unknown SPIR-V extension"),
        ("emit: spv", "emit: !!python/name:os.getcwd", "19:11: error: a YAML tag is not allowed here"),
        ("    emit: spv", "\temit: spv", "19:1: error: while scanning for the next token"),
    ],
)
def test_mistakes(tmp_path, old, new, error):
    path = tmp_path / "m.yaml"
    path.write_text(MANIFEST.replace(old, new))
    with pytest.raises(spvforge.CompileError) as raised:
        read_manifest(str(path))
    assert str(raised.value).startswith(f"{path}:{error}")


def test_a_bom_and_crlf_change_nothing(work):
    work.write("saved.yaml", "\ufeff# café\r\n" + MANIFEST.replace("\n", "\r\n"))
    clean, saved = (read_manifest(str(work / name)) for name in ("spvforge.yaml", "saved.yaml"))
    assert saved.targets == clean.targets
    assert [each[1:] for each in saved.kernels] == [each[1:] for each in clean.kernels]


def test_mutated_manifests_are_read_or_refused(tmp_path):
    generator = random.Random(0)
    junk = [
        b"[[",
        b"*desktop",
        b"&desktop ",
        b"<<: ",
        b"? ",
        b"!!binary ",
        b"\xff",
        b"\0",
        b"~",
        b'"\\U7fffffff"',
    ]
    junk += [b"\n", b"- ", b": ", b"---\n", b"{}", b"", b"9" * 5000]
    refused = 0
    for _ in range(150):
        content = MANIFEST.encode()
        at = generator.choice([at + 1 for at, byte in enumerate(content) if byte in b" \n"])
        content = content[:at] + generator.choice(junk) + content[at + generator.choice([0, 1, 7]) :]
        (tmp_path / "m.yaml").write_bytes(content)
        try:
            read_manifest.__wrapped__(str(tmp_path / "m.yaml"))
        except spvforge.CompileError:
            refused += 1
    assert 75 < refused < 150


def test_the_example_project(work):
    shutil.copytree(ROOT / "examples/project", work / "example")
    assert counts(work.spvforge("build", "example", "--validate")) == (8, 0, 0)
    built = work.files("example/build")
    shutil.rmtree(work / "example/build")
    assert counts(work.scons("-C", "example")) == (0, 8, 0)
    assert work.files("example/build") == built


@pytest.mark.parametrize("pattern", ["src/**/*.mlir", "src/*/*.mlir", "src/**"])
def test_a_folder_that_cannot_be_listed_is_not_passed_over(work, pattern):
    (work / "src/tiled.mlir").unlink()
    work.write("src/locked/b.mlir", kernel()).parent.chmod(0)
    work.write("spvforge.yaml", f"kernels:\n  - sources: {pattern}\n")
    done = work.spvforge("build", status=1, preexec_fn=without_privileges)
    assert "spvforge.yaml:2:14: error: cannot list the folder 'src/locked'" in done.stderr
    work.write("spvforge.yaml", f"kernels:\n  - sources: {pattern}\n    exclude: src/locked\n")
    assert counts(work.spvforge("build", preexec_fn=without_privileges)) == (1, 0, 0)
    (work / "src/locked").chmod(0o700)
