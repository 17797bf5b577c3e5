"""Objects for other CPUs, the refusal of unknown ones, and which kernels get gangs by default."""

import subprocess
from pathlib import Path

import pytest

from harness import build, kernel
from spvforge.back.llvm.machine import describe
from spvforge.compiler import compile_source
from spvforge.options import Options
from spvforge.passes.simd.machine import Vectors

PROGRAMS = Path(__file__).parents[2] / "benchmarks/programs"
X86 = "x86_64-unknown-linux-gnu"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (Options(cpu="pentium9"), "LLVM has no CPU 'pentium9'"),
        (Options(cpu="i386", triple=X86), "LLVM has no CPU 'i386' for x86_64"),
        (Options(cpu="help"), "LLVM has no CPU 'help'"),
        (Options(cpu="znver3", triple="aarch64-linux-gnu"), "LLVM has no CPU 'znver3' for aarch64"),
        (Options(triple="toaster"), "cannot write objects for the triple 'toaster'"),
        (Options(triple="nvptx64-nvidia-cuda"), "cannot write objects for the triple 'nvptx64"),
        (Options(triple="s390x-linux-gnu"), "is big-endian"),
    ],
)
def test_unknown_machine_is_an_error_and_nothing_else(options, message, capfd):
    result = compile_source((PROGRAMS / "axpy.mlir").read_bytes(), options, ["o"])
    assert not result.artifacts
    assert message in result.diagnostics[0].message
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("triple", "cpu", "vectors"),
    [
        (X86, "nehalem", Vectors(4, 0, rounding=True, fma=False)),
        (X86, "x86-64-v3", Vectors(8, 32, rounding=True, fma=True, halves=True)),
        (X86, "skylake-avx512", Vectors(16, 8, rounding=True, fma=True, registers=32, halves=True)),
        ("aarch64-linux-gnu", None, Vectors(4, 0, rounding=True, fma=True, registers=32, halves=True)),
        ("riscv64-linux-gnu", None, Vectors()),
    ],
)
def test_named_machine(triple, cpu, vectors, capfd):
    options = Options(triple=triple, cpu=cpu)
    assert describe(options) == vectors
    assert compile_source((PROGRAMS / "softmax.mlir").read_bytes(), options, ["o"]).artifacts["o"][:4] == b"\x7fELF"
    assert capfd.readouterr() == ("", "")


def test_baseline_object_has_packed_sse_and_no_avx(tmp_path):
    (tmp_path / "k.o").write_bytes(build(PROGRAMS / "mandelbrot.mlir", "object").code)
    assembly = subprocess.check_output(["objdump", "-d", "--no-show-raw-insn", tmp_path / "k.o"], text=True)
    assert "\tmulps" in assembly
    assert "\tv" not in assembly


@pytest.mark.parametrize("name", ["axpy", "stencil", "matmul", "tiled_matmul", "mandelbrot"])
def test_benchmark_kernel_runs_in_gangs(name, cpu, plans):
    build(PROGRAMS / f"{name}.mlir", "object", **cpu)
    assert plans
    assert all(plans)


def test_lanes_lie_along_the_last_dimension_of_memory(cpu, plans):
    matrix = "memref<64x64x64xf32>"
    body = f"""%y = gpu.block_id y
        %z = gpu.block_id z
        %a = memref.load %in[%i, %y, %z] : {matrix}
        memref.store %a, %out[%i, %y, %z] : {matrix}"""
    build(kernel(f"%in: {matrix}, %out: {matrix}", body), "object", **cpu)
    assert [(plan.id, plan.dimension) for plan in plans] == [("WorkgroupId", 2)]


FENCED = """
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
void main_dispatch(void **args, const void *constants, const uint32_t grid[3]);
int main(void) {
  long page = sysconf(_SC_PAGESIZE);
  char *pages = mmap(0, 3 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(pages + page, page, PROT_READ | PROT_WRITE);
  for (uint32_t n = 1; n < 100; n++)
    for (int end = 0; end < 2; end++) {
      ELEMENT *x = end ? (ELEMENT *)(pages + 2 * page) - n : (ELEMENT *)(pages + page);
      void *args[] = {x};
      for (uint32_t i = 0; i < n; i++) x[i] = i / 2;
      main_dispatch(args, &n, (uint32_t[]){2, 1, 1});
      for (uint32_t i = 0; i < n; i++)
        if (x[i] != i / 2 * 2) return 1;
    }
}
"""


@pytest.mark.parametrize("bits", [8, 32])
def test_inactive_lanes_stay_off_the_pages_around_a_buffer(bits, cpu, plans, tmp_path):
    buffer = f"memref<?xi{bits}>"
    body = f"""%c0 = arith.constant 0 : index
        %c5 = arith.constant 5 : index
        %n = memref.dim %x, %c0 : {buffer}
        %at = arith.subi %i, %c5 : index
        %inside = arith.cmpi ult, %at, %n : index
        scf.if %inside {{
          %a = memref.load %x[%at] : {buffer}
          %r = arith.addi %a, %a : i{bits}
          memref.store %r, %x[%at] : {buffer}
        }}"""
    (tmp_path / "k.o").write_bytes(build(kernel(f"%x: {buffer}", body, 64), "object", **cpu).code)
    (tmp_path / "host.c").write_text(FENCED)
    subprocess.run(["cc", f"-DELEMENT=uint{bits}_t", "host.c", "k.o", "-o", "host"], cwd=tmp_path, check=True)
    assert plans and all(plans)
    assert subprocess.run(tmp_path / "host").returncode == 0
