"""What was written against the release still works: its examples, flags, builders, manifest and Python API."""

import json
import tarfile

import numpy as np
import pytest
from usage import COMMAND, SCONS, WRITTEN, build_with_scons, call_the_command, flags, new_project, run, signatures

import spvforge

# A better compiler may declare other capabilities, and the reason in a report is for people.
FREE_TO_CHANGE = {"capabilities", "extensions", "reason"}


def recorded(name):
    return json.loads((WRITTEN / name).read_text())


def released_part(today, released):
    """`today`, without the keys that were added since."""
    if isinstance(today, dict) and isinstance(released, dict):
        return {
            key: released[key] if key in FREE_TO_CHANGE else released_part(today[key], released[key])
            for key in today.keys() & released.keys()
        }
    if isinstance(today, list) and isinstance(released, list) and len(today) == len(released):
        return list(map(released_part, today, released))
    return today


def assert_keeps(today, released):
    assert released_part(today, released) == released


@pytest.fixture
def project(tmp_path):
    return new_project(tmp_path)


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    with tarfile.open(WRITTEN / "examples.tar.gz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "examples"


def test_the_comparison_allows_only_additions():
    assert_keeps({"a": [{"b": 1, "new": 2}], "new": 3}, {"a": [{"b": 1}]})
    for today in ({"a": [{"b": 2}]}, {"a": [{}]}, {"a": []}, {}):
        with pytest.raises(AssertionError):
            assert_keeps(today, {"a": [{"b": 1}]})


def test_each_flag_is_still_offered(tmp_path):
    today = flags(tmp_path)
    assert {name: [flag for flag in kept if flag in today[name]] for name, kept in recorded("flags.json").items()} == (
        recorded("flags.json")
    )


def test_the_command(project):
    assert_keeps(call_the_command(project), recorded("command.json"))
    assert np.array_equal(np.load(project / "called/run/y.out.npy"), 1 - 2 * np.arange(8))
    assert np.load(project / "called/run/counts.out.npy").tolist() == [6, 10, 30, 50, 10, 30, 50]


def test_the_builders_and_the_manifest(project):
    assert_keeps(build_with_scons(project), recorded("scons.json"))


def test_the_reflection_and_the_report(project):
    options = ["--emit", "spv,json,h,o", "--symbol-prefix", "v1_kernels_", "--report", "out/report.json"]
    run(project, *COMMAND, "compile", "kernels.mlir", "-o", "out", *options)
    assert_keeps(json.loads((project / "out/kernels.json").read_text()), recorded("kernels.json"))
    assert_keeps(json.loads((project / "out/report.json").read_text()), recorded("report.json") | {"remote": {}})


def test_the_python_api(project):
    assert_keeps(signatures(), recorded("signatures.json"))
    made = spvforge.compile((project / "kernels.mlir").read_text(), symbol_prefix="v1_kernels_")
    assert isinstance(made, spvforge.Artifacts)
    assert (made.spv[:4], "@v1_kernels_axpy_dispatch" in made.ll, made.warnings) == (b"\x03\x02\x23\x07", True, ())
    assert_keeps(made.reflection, recorded("kernels.json"))
    with pytest.raises(spvforge.CompileError, match=r"^a\.mlir:2:3: error: ") as caught:
        spvforge.compile(b"\n  arith.nope", "vulkan1.2", path="a.mlir")
    assert [(each.severity, each.line, each.column) for each in caught.value.diagnostics] == [("error", 2, 3)]
    with pytest.raises(ValueError, match="index_bits"):
        spvforge.compile("", index_bits=16)
    with pytest.raises(spvforge.DeviceError):
        spvforge.load(project / "kernels.mlir", "vulkan", target="opencl2.0")


@pytest.mark.parametrize("device", ["cpu", "vulkan"])
def test_loaded_kernels(project, device):
    options = {"target": "vulkan1.2", "index_bits": 32, "restrict": True, "scalars": "push-constants", "debug": True}
    module = spvforge.load(project / "kernels.mlir", device, defines={}, workgroup_size=[1], **options)
    assert (list(module), module["axpy"].reflection["name"]) == (["axpy", "mirror"], "axpy")
    x, y = np.arange(8, dtype="f4"), np.ones(8, "f4")
    module.axpy(x, y=y, a=2, grid=2)
    assert np.array_equal(y, 1 + 2 * x)
    counts = np.zeros(7, "i4")
    shader = spvforge.load(project / "shader.spv", device=device, spec={3: 9}).main
    shader(np.int32([10, 0, 0, 0]), counts, grid=2, block=3, push_constants=np.int32([2, 1]).tobytes())
    assert counts.tolist() == [6, 19, 39, 59, 19, 39, 59]


@pytest.mark.parametrize(
    ("name", "printed"), [("quickstart", "all 256 values are right"), ("opencl", "1000 of 1000 values are right")]
)
def test_an_example_that_checks_itself(examples, name, printed):
    run(examples / name, *SCONS, "-j2")
    assert printed in run(examples / name, "./app")


def test_the_image_filter(examples):
    folder = examples / "image_filter"
    run(folder, *SCONS, "-j2")
    for device in ("cpu", "vulkan"):
        run(folder, "./filter", device, "out.ppm")
        pixels = np.frombuffer((folder / "out.ppm").read_bytes()[-220 * 640 * 3 :], np.uint8).reshape(220, 640, 3)
        p = pixels[:, :320].astype(int)
        columns, rows = p[:-2] + 2 * p[1:-1] + p[2:], p[:, :-2] + 2 * p[:, 1:-1] + p[:, 2:]
        edges = abs(columns[:, :-2] - columns[:, 2:]) + abs(rows[:-2] - rows[2:])
        assert edges.any()
        assert np.array_equal(pixels[1:-1, 321:-1], np.minimum(edges, 255))


def test_the_cmake_project(examples):
    run(examples / "cmake", "cmake", "-G", "Ninja", "-B", "build")
    run(examples / "cmake", "cmake", "--build", "build")
    assert "1000 of 1000" in run(examples / "cmake", "build/app")


def test_the_example_kernels_and_project(examples):
    assert "4 compiled, 0 cached, 0 failed" in run(examples / "kernels", *COMMAND, "compile", ".", "--validate")
    assert "8 compiled, 0 cached, 0 failed" in run(examples / "project", *COMMAND, "build", "--validate", "-o", "out")
    assert "0 compiled, 8 cached, 0 failed" in run(examples / "project", *SCONS)


def test_the_site_tool(examples):
    (examples.parent / "SConstruct").write_text(
        'Environment(tools=["spvforge_tool"]).Spirv("scale.spv", "examples/quickstart/scale.mlir")'
    )
    assert "1 compiled" in run(examples.parent, *SCONS)
