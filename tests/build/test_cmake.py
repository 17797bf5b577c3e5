"""`spvforge_add_library`, in real builds."""

import re
import shutil

import numpy as np
import pytest
from workspace import BROKEN, TEMPLATE, counts, kernel

from harness.headers import declared_names

START = "cmake_minimum_required(VERSION 3.25)\nproject(p C)\nfind_package(spvforge REQUIRED)\n"
PROJECT = """
add_custom_command(OUTPUT net.mlir COMMAND cp "${CMAKE_CURRENT_SOURCE_DIR}/net.in" net.mlir DEPENDS net.in VERBATIM)
spvforge_add_library(k %s NO_VULKAN SOURCES "my kernels/t.mlir" net.mlir s.comp TARGETS phone vulkan1.2
  INCLUDE_DIRECTORIES "my kernels" DEFINES N=1 VARIANTS twice FACTOR=2.0 thrice FACTOR=3.0 OPTIONS -Werror)
add_executable(app main.c)
target_link_libraries(app PRIVATE k)
"""
SHADER = """#version 450
#extension GL_GOOGLE_include_directive : require
#include "step.h"
layout(binding = 0) buffer Values { float x; };
void main() { x += STEP * FACTOR; }
"""
MAIN = r"""#include <stdio.h>
#include "k.h"
int main(void) {
    float x = 1, last;
    k_t_twice_scale_dispatch((void *[]){&x}, NULL, (uint32_t[]){1, 1, 1});
    k_t_thrice_scale_dispatch((void *[]){&x}, NULL, (uint32_t[]){1, 1, 1});
    k_s_twice_main_dispatch((void *[]){&x}, NULL, (uint32_t[]){1, 1, 1});
    spvforge_device *device;
    spvforge_f32_buffer result;
    if (spvforge_open_cpu(1, &device) || spvforge_allocate(device, 4096, NULL, &result.buffer) ||
        k_net_twice_main_run(device, result) || spvforge_read(result.buffer, 4092, 4, &last))
        return 1;
    printf("%g %g %x", x, last, k_t_twice_spv[1]);
}
"""


def model(step):
    weights = (step * np.arange(1024, dtype="f4")).tobytes().hex()
    return f"""func.func @main() -> tensor<1024xf32> {{
  %w = arith.constant dense_resource<w> : tensor<1024xf32>
  %r = arith.addf %w, %w : tensor<1024xf32>
  return %r : tensor<1024xf32>
}}
{{-# dialect_resources: {{ builtin: {{ w: "0x04000000{weights}" }} }} #-}}
"""


def configure(work, body, *words, status=0):
    work.write("CMakeLists.txt", START + body)
    package = work.spvforge("cmake").stdout.strip()
    return work.run(["cmake", "-B", "the build", f"-Dspvforge_DIR={package}", *words], status)


def build(work, status=0):
    return work.run(["cmake", "--build", "the build", "-j2"], status)


def steps(work):
    """The names of the files that a build compiles or links, and `k` if it runs the command."""
    return set(re.findall(r"(?:Building C|Linking C|Compiling the kernels).*?([\w.]+)$", build(work).stdout, re.M))


@pytest.mark.parametrize(("generator", "type"), [("Ninja", "SHARED"), ("Unix Makefiles", "STATIC")])
def test_each_edit_rebuilds_what_it_must_and_no_more(work, generator, type):
    def printed():
        return work.run(["the build/app"]).stdout

    library = {"SHARED": "libk.so", "STATIC": "libk.a"}[type]
    work.write("my kernels/t.mlir", TEMPLATE)
    work.write("net.in", model(1))
    work.write("s.comp", SHADER)
    work.write("my kernels/step.h", "#define STEP 0")
    work.write("main.c", MAIN)
    work.write("spvforge.yaml", "targets:\n  phone: vulkan1.0\n")
    configure(work, PROJECT % type, "-G", generator)
    assert counts(build(work))[2] == 0 and printed() == "6 2046 10000"
    assert steps(work) == set()
    if type == "SHARED":
        exported = work.run(["nm", "-Dj", "--defined-only", "the build/libk.so"]).stdout.split()
        assert set(exported) == declared_names((work / "the build/k.h").read_text())

    work.write("my kernels/t.mlir", TEMPLATE + "// A comment.\n")
    assert steps(work) == {"k"}
    work.write("net.in", model(2))
    assert steps(work) == {"k", "weights.S.o", library, "app"} and printed() == "6 4092 10000"
    work.write("my kernels/t.mlir", BROKEN)
    done = build(work, status=1 if generator == "Ninja" else 2)
    assert "my kernels/t.mlir:7:13: error" in done.stdout + done.stderr
    work.write("my kernels/t.mlir", TEMPLATE.replace("mulf", "subf"))
    assert "main.c.o" not in steps(work) and printed() == "-4 4092 10000"
    work.write("my kernels/step.h", "#define STEP 5")
    assert library in steps(work) and printed() == "6 4092 10000"
    work.write("spvforge.yaml", "targets:\n  phone: vulkan1.1\n")
    assert "words.c.o" in steps(work) and printed() == "6 4092 10300"
    (work / "the build/k.h").unlink()
    assert "main.c.o" in steps(work)
    assert steps(work) == set()


def test_mistakes_are_reported_at_the_call(work):
    work.write("a.mlir", kernel())
    for arguments, message in [
        ("a.mlir", "sources follow SOURCES"),
        ("SOURCES a.mlir TARGETS vulkan9", "vulkan9"),
        ("SOURCES a.mlir OPTIONS --fast", "unrecognized arguments: --fast"),
        ("SOURCES a.mlir VARIANTS N=1", "expected a variant's name before 'N=1'"),
        ("SOURCES a.mlir OPTIONS $<$<CONFIG:Debug>:-g>", "no generator expressions"),
    ]:
        errors = configure(work, f"spvforge_add_library(k {arguments})", "-G", "Ninja", status=1).stderr
        assert message in errors and "CMakeLists.txt:4" in errors


def test_the_package_of_another_installation_is_refused(work):
    shutil.copytree(work.spvforge("cmake").stdout.strip(), work / "other")
    done = configure(work, "spvforge_add_library(k SOURCES a.mlir)", f"-Dspvforge_DIR={work / 'other'}", status=1)
    assert "set spvforge_DIR or SPVFORGE_EXECUTABLE" in done.stderr


def test_a_subdirectory_with_a_space_and_a_generated_include(work):
    work.write("my gpu/s.comp", SHADER)
    work.write("my gpu/step.in", "#define STEP 1")
    work.write(
        "my gpu/CMakeLists.txt",
        'add_custom_command(OUTPUT step.h COMMAND cp "${CMAKE_CURRENT_SOURCE_DIR}/step.in" step.h VERBATIM)\n'
        "spvforge_add_library(k NO_CPU SOURCES s.comp DEFINES FACTOR=2 DEPENDS step.h\n"
        '  INCLUDE_DIRECTORIES "${CMAKE_CURRENT_BINARY_DIR}")',
    )
    configure(work, 'add_subdirectory("my gpu")', "-G", "Unix Makefiles")
    work.run(["cmake", "--build", "the build", "--target", "k_spvforge"])  # without the time that the runtime takes
    assert "k_s_main_launch" in (work / "the build/my gpu/k.h").read_text()
