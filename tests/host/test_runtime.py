"""The C runtime, under AddressSanitizer and Vulkan's validation layers. The C files of project/ have the assertions."""

import re

import pytest
from hosts import NO_DRIVER, PROJECT, ROOT, SCONS, VALIDATION, copy_of, run

from spvforge.back.c.runtime_files import c_sources

# What an unloaded driver still held would count as leaked.
WATCHED = VALIDATION | {
    "VK_LOADER_DISABLE_DYNAMIC_LIBRARY_UNLOADING": "1",
    "LSAN_OPTIONS": "suppressions=driver_leaks.txt:print_suppressions=0",
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = copy_of(PROJECT, tmp_path_factory.mktemp("runtime"))
    run(folder, *SCONS)
    return folder


@pytest.mark.parametrize("device", ["cpu", "vulkan", "adopted", "adopted-int64"])
def test_launches_are_right_and_clean(project, device):
    assert run(project, "./checks", device, **WATCHED) == "passed\n"


@pytest.mark.parametrize("device", ["cpu", "vulkan"])
def test_programs_are_right_and_clean(project, device):
    assert run(project, "./run_programs", device, **WATCHED) == "passed\n"


def test_the_layers_and_the_sanitizer_would_notice_a_fault(project):
    output = run(project, "./checks", "leaky", status=1, **WATCHED)
    assert "VUID-vkDestroyDevice" in output
    assert "LeakSanitizer" in output and "open_device" in output


def test_a_missing_driver_is_an_error(project):
    assert "last error: there is no Vulkan driver" in run(project, "./checks", "vulkan", status=1, **NO_DRIVER)


def test_our_declarations_of_vulkan_agree_with_khronos(tmp_path):
    ours = ROOT / "toolchain/spvforge/runtime/vulkan_api.h"
    text = ours.read_text()
    facts = re.findall(r"^    (VK_\w+) = ", text, re.MULTILINE)
    for name, members in re.findall(r"typedef struct (\w+) \{(.*?)\}", text, re.DOTALL):
        facts += [f"sizeof({name})", *(f"offsetof({name}, {m})" for m in re.findall(r"(\w+)(?:\[\w+\])*;", members))]
    assert len(facts) > 500
    prints = "".join(f'printf("{fact} %lld\\n", (long long){fact});\n' for fact in facts)
    (tmp_path / "facts.c").write_text(f"#include <stdio.h>\nint main(void) {{\n{prints}}}\n")

    def facts_with(header):
        run(tmp_path, "cc", "-include", header, "facts.c")
        return run(tmp_path, "./a.out")

    assert facts_with(ours) == facts_with("vulkan/vulkan.h")
    run(tmp_path, "cc", "-include", "vulkan/vulkan.h", "-fsyntax-only", "-Wall", "-Werror", *c_sources(vulkan=True))
