"""Headers and objects that the release wrote link with today's runtime, and give the right values on each device.

The stored side is compiled with the declarations in its own headers, never today's. AddressSanitizer guards the end of
each stored table, so a runtime that reads a field which version 1 lacks fails here, and so does one that steps through
an array of arguments, codes or places by a new size.
"""

import shutil
from pathlib import Path

import pytest
from usage import COMMAND, WRITTEN, new_project, run

CC = ["cc", "-std=c99", "-Wall", "-Werror", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
LIBRARIES = ["-lm", "-lpthread", "-ldl"]
LIBRARY = ["library/v1.h", "library/table.c", "library/words.c", "library/kernels.o"]

# The headers, in the order of their inclusion, and what is linked. Those in today/ are written now.
PROGRAMS = {
    "stored headers": ["kernels.h", "kernels.o", "shader.h", "shader.o"],
    "a stored library": [*LIBRARY, "shader.h", "shader.o"],
    "today's headers": ["today/kernels.h", "today/kernels.o", "today/shader.h", "today/shader.o"],
    "a stored header after today's": ["today/shader.h", "today/shader.o", "kernels.h", "kernels.o"],
    "a stored header before today's": ["kernels.h", "kernels.o", "today/shader.h", "today/shader.o"],
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """With today's runtime as objects in runtime/."""
    folder = new_project(tmp_path_factory.mktemp("table"))
    shutil.copytree(WRITTEN, folder, dirs_exist_ok=True)
    for source in ("kernels.mlir", "shader.spv"):
        prefix = f"v1_{Path(source).stem}_"
        run(folder, *COMMAND, "compile", source, "-o", "today", "--emit", "h,o", "--symbol-prefix", prefix)
    (folder / "runtime").mkdir()
    run(folder / "runtime", *CC, "-c", *run(folder, *COMMAND, "runtime").splitlines())
    return folder


def link(project, files, *more):
    includes = [word for name in files if name.endswith(".h") for word in ("-include", name)]
    run(project, *CC, "-DSPVFORGE_WITH_CPU", *includes, "-c", "host.c")
    others = [name for name in files if not name.endswith(".h")]
    run(project, *CC, "host.o", *others, *project.glob("runtime/*.o"), *more, *LIBRARIES, "-o", "host")


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_host_of_the_release(project, program):
    link(project, PROGRAMS[program])
    for device in ("cpu", "vulkan"):
        assert run(project, "./host", device, ASAN_OPTIONS="detect_leaks=0") == "passed\n"


def test_a_read_past_a_stored_table_would_be_noticed(project):
    (project / "newer.c").write_text("""
        #include "library/v1.h"
        int __real_spvforge_launch(void *, const void *, const void *, const void *, const void *, const void *);
        int __wrap_spvforge_launch(void *device, const spvforge_kernel *kernel, void *a, void *b, void *c, void *d) {
            volatile uint32_t new_field = *(const uint32_t *)(kernel + 1);
            return (void)new_field, __real_spvforge_launch(device, kernel, a, b, c, d);
        }""")
    link(project, PROGRAMS["stored headers"], "newer.c", "-Wl,--wrap=spvforge_launch")
    assert "global-buffer-overflow" in run(project, "./host", "cpu", status=1)


@pytest.mark.parametrize("headers", [("kernels.h", "new.h"), ("new.h", "kernels.h")])
def test_a_stored_header_beside_a_table_with_properties(project, headers):
    (project / "new.mlir").write_text("""gpu.module @m {
      gpu.func @sum(%x: memref<i32>) kernel attributes {known_block_size = array<i32: 4, 1, 1>} {
        %one = arith.constant 1 : i32
        %sum = gpu.subgroup_reduce add %one cluster(size = 4) : (i32) -> i32
        memref.store %sum, %x[] : memref<i32>
        gpu.return
      }
    }""")
    (project / "both.c").write_text("""
        #include <assert.h>
        int main(void) {
            const spvforge_kernel *old = &v1_kernels_axpy_kernel;
            const uint32_t grid[3] = {1, 1, 1}, unknown[] = {1000, 0, 0};
            spvforge_device *device;
            spvforge_i32_buffer x;
            int32_t sum;
            assert(!spvforge_property(old, old->codes, SPVFORGE_LEAST_SUBGROUP_SIZE));
            assert(*spvforge_property(&sum_kernel, sum_kernel.codes, SPVFORGE_LEAST_SUBGROUP_SIZE) == 4);
            assert(!spvforge_open_vulkan(0, &device) && !spvforge_allocate(device, 4, NULL, &x.buffer));
            assert(!sum_launch(device, grid, x) && !spvforge_read(x.buffer, 0, 4, &sum) && sum == 4);

            const char *const needs[] = {NULL, (const char *)unknown};
            spvforge_kernel later = sum_kernel;
            spvforge_code code = later.codes[0];
            code.needs = needs, later.codes = &code;
            assert(spvforge_launch(device, &later, grid, NULL, (const void *[]){x.buffer}, NULL) == SPVFORGE_INVALID);
            spvforge_close(device);
        }""")
    run(project, *COMMAND, "compile", "new.mlir", "--emit", "h")
    includes = [word for name in headers for word in ("-include", name)]
    run(project, *CC, *includes, "both.c", *project.glob("runtime/*.o"), *LIBRARIES, "-o", "both")
    run(project, "./both", ASAN_OPTIONS="detect_leaks=0")
    run(project, "c++", "-pedantic", "-Werror", "-fsyntax-only", *includes, "-xc++", "/dev/null")
