"""What a host can reach is kept for good, so the manual must name all of it."""

import re

import pytest
from hosts import COMMAND, PROJECT, ROOT, run

import spvforge

HEADER = (ROOT / "toolchain/spvforge/runtime/spvforge.h").read_text()


def words(page):
    return set(re.findall(r"\w+", (ROOT / "docs" / page).read_text()))


def keys(value):
    if isinstance(value, dict):
        return set(value) | keys(list(value.values()))
    return set().union(*map(keys, value)) if isinstance(value, list) else set()


def test_the_manual_has_each_name_of_the_header():
    names = set(re.findall(r"\bspvforge_\w+", HEADER, re.IGNORECASE)) - {"SPVFORGE_INLINE"}  # it is undefined again
    by_a_rule = r"spvforge_((i|f|bf)\d\w*_buffer|f[68]E\d\w+)"  # one for each scalar type
    documented = words("host.md") | words("runtime.md") | words("table.md")
    assert {name for name in names if not re.fullmatch(by_a_rule, name)} <= documented


@pytest.mark.parametrize("flags", [[], ["--no-vulkan"]])
def test_the_runtime_exports_only_the_functions_of_its_header(tmp_path, flags):
    run(tmp_path, "cc", "-shared", "-fPIC", *run(tmp_path, *COMMAND, "runtime", *flags).splitlines(), "-o", "r.so")
    exported = set(re.findall(r" T ([a-z]\w+)", run(tmp_path, "nm", "-D", "--defined-only", "r.so")))
    assert exported == set(re.findall(r"^(?!SPVFORGE_INLINE|typedef)\w.*\b(spvforge_\w+)\(", HEADER, re.MULTILINE))


@pytest.mark.parametrize("options", [{}, {"scalars": "push-constants"}, {"target": "opencl2.0"}])
def test_the_manual_has_each_key_of_the_reflection(options):
    source = "gpu.module @m { gpu.func @k(%a: memref<?xf32>, %b: f32) kernel { gpu.return } }"
    assert {"binding", "constants"} & (found := keys(spvforge.compile(source, **options).reflection))
    assert found <= words("abi.md")


def test_the_manual_has_each_key_of_a_programs_reflection():
    source = "func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> { %y = math.exp %x : tensor<?xf32>\n"
    found = keys(spvforge.compile(source + "return %y : tensor<?xf32> }").reflection)
    assert {"programs", "internal"} <= found <= words("abi.md")


def test_a_loaded_file_shows_only_its_kernels():
    module = spvforge.load(PROJECT / "kernels.mlir")
    assert dir(module) == sorted(module)
    assert [name for name in (*vars(module), *dir(type(module))) if not name.startswith("_")] == []
    assert [name for name in dir(module.saxpy) if not name.startswith("_")] == ["reflection"]
