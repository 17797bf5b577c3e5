"""Objects that hold code for several CPUs, and choose when they run."""

import ctypes
import math
import signal
import subprocess

import numpy as np
import pytest

import spvforge
from harness import build, elementwise, kernel
from harness.compiling import compiled, refusal
from harness.programs import check_program
from spvforge.back.llvm import machine, native, variants, x86_features
from spvforge.config.recipe import SettingError, make_recipe
from spvforge.options import Options

ALL = 0xFFFFFFFF
LEVELS = "x86-64,x86-64-v2,x86-64-v3,x86-64-v4"
FUSED = elementwise("%r = math.fma %a, %a, %a : f32", ["f32"], "f32", 64)
GELU = """func.func @main(%x: tensor<37x50xf32>) -> tensor<37x50xf32> {
  %e = math.erf %x : tensor<37x50xf32>
  %r = math.fma %x, %e, %x : tensor<37x50xf32>
  return %r : tensor<37x50xf32>
}"""
MADE_UP_CPU = """
declare void @made_up_cpuid(i32, ptr)
declare i32 @made_up_xgetbv()
define internal x86_64_sysvcc void @spvforge.cpuid(i32 %leaf, ptr %registers) {
  call void @made_up_cpuid(i32 %leaf, ptr %registers)
  ret void
}
define internal x86_64_sysvcc i32 @spvforge.xgetbv() {
  %state = call i32 @made_up_xgetbv()
  ret i32 %state
}"""
# The program's arguments describe the CPU.
HOST = """
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
static uint32_t last, ecx1, ebx7, ecx7, extended, xcr0;
void made_up_cpuid(uint32_t leaf, uint32_t *r) {
  r[0] = last;
  r[1] = leaf == 7 ? ebx7 : 0;
  r[2] = leaf == 1 ? ecx1 : leaf == 7 ? ecx7 : leaf == 0x80000001 ? extended : 0;
}
uint32_t made_up_xgetbv(void) {
  if (!(ecx1 >> 27 & 1)) __builtin_trap();
  return xcr0;
}
int run(void);
int main(int count, char **words) {
  uint32_t *fields[] = {&last, &ecx1, &ebx7, &ecx7, &extended, &xcr0};
  for (int i = 1; i < count; i++) *fields[i - 1] = strtoul(words[i], 0, 10);
  int first = run();
  last = ecx1 = 0;
  printf("%d %d", first, run());
}"""
# Gives how often the kernel called fmaf, which only its baseline code does.
COUNTING = """
#include <stdint.h>
static int calls;
float fmaf(float x, float y, float z) { return calls++, (double)x * y + z; }
void main_dispatch(void **, const void *, const uint32_t *);
int run(void) {
  float x[64], y[64];
  for (int i = 0; i < 64; i++) x[i] = i;
  calls = 0;
  main_dispatch((void *[]){x, y}, 0, (uint32_t[]){64, 1, 1});
  for (int i = 0; i < 64; i++)
    if (y[i] != i * i + i) return -1;
  return calls;
}"""
# What real CPUs report: the last leaf, leaf 1's ecx, leaf 7's ebx and ecx, leaf 0x80000001's ecx, and XCR0.
CORE_2 = (10, 0x0008E3FD, 0, 0, 0x01, 0)
SANDY_BRIDGE = (13, 0x1FBAE3FF, 0, 0, 0x01, 0x07)
HASWELL = (13, 0x7FFAFBFF, 0x000027AB, 0, 0x21, 0x07)
SKYLAKE_X = (22, 0x7FFEFBFF, 0xD39FFFFB, 0x00000008, 0x121, 0xFF)
ICE_LAKE = (27, 0x7FFAFBBF, 0xF2BF27EF, 0x40405F4E, 0x121, 0x2E7)
HAS_V3 = machine.describe(make_recipe({"cpu": "native"}).options).fma


def linked(folder, code, *sources, flags=()):
    (folder / "k.o").write_bytes(code)
    for number, text in enumerate(sources):
        (folder / f"{number}.c").write_text(text)
    names = [f"{number}.c" for number in range(len(sources))]
    subprocess.run(["cc", *flags, *names, "k.o", "-o", "host"], cwd=folder, check=True)
    return folder / "host"


def run_on(host, cpu):
    return subprocess.run([host, *map(str, cpu)], capture_output=True, text=True)


def chooser(folder, cpus):
    """A function that says which of `cpus` is chosen on a CPU."""
    found = machine.variants_of(Options(cpu=cpus))
    codes = [(each, f"define i32 @run() nounwind {{\n  ret i32 {i}\n}}") for i, each in enumerate(found)]
    host = linked(folder, native.write_object(variants.join(codes), Options()), HOST)

    def choose(cpu):
        done = run_on(host, cpu)
        if done.returncode:
            return done.returncode, done.stdout
        first, again = map(int, done.stdout.split())
        assert first == again
        return found[first].name

    return choose


@pytest.fixture
def made_up_cpu(monkeypatch):
    monkeypatch.setattr(variants, "_ASK_CPU", MADE_UP_CPU)


def test_the_most_capable_level_is_chosen(made_up_cpu, tmp_path):
    choose = chooser(tmp_path, LEVELS)
    assert [*map(choose, (CORE_2, SANDY_BRIDGE, HASWELL, SKYLAKE_X))] == LEVELS.split(",")
    assert choose((*SKYLAKE_X[:5], 0x07)) == "x86-64-v3", "the system does not save the registers of AVX-512"
    assert choose((*SKYLAKE_X[:5], 0x03)) == "x86-64-v2", "nor those of AVX"
    assert choose((13, HASWELL[1] & ~(1 << 27), *HASWELL[2:])) == "x86-64-v2", "XGETBV would trap"
    assert choose((5, *SKYLAKE_X[1:])) == "x86-64-v2", "there is no leaf 7"
    assert choose((13, HASWELL[1] & ~(1 << 12), *HASWELL[2:])) == "x86-64-v2", "FMA is hidden"


def test_named_cpus_and_one_that_is_none_of_them(made_up_cpu, tmp_path):
    choose = chooser(tmp_path, "haswell,icelake-server")
    assert [*map(choose, (HASWELL, SKYLAKE_X, ICE_LAKE))] == ["haswell", "haswell", "icelake-server"]
    message = "spvforge: this code is for icelake-server, haswell, and this CPU is none of them\n"
    assert choose(SANDY_BRIDGE) == (-signal.SIGABRT, message)


def test_each_variant_of_the_default_object_is_right(made_up_cpu, tmp_path):
    host = linked(tmp_path, compiled(FUSED, emit=["o"])["o"], HOST, COUNTING)
    assert run_on(host, SANDY_BRIDGE).stdout == "64 64"
    assert not HAS_V3 or run_on(host, HASWELL).stdout == "0 0"


@pytest.mark.parametrize(
    "flags", [["-static"], ["-no-pie"], ["-shared", "-fPIC", "-nostdlib", "-Wl,-z,defs,-Bsymbolic"]]
)
def test_this_cpu_is_recognised_however_the_object_is_linked(flags, tmp_path):
    code, calls = compiled(FUSED, emit=["o"])["o"], 0 if HAS_V3 else 64
    if "-shared" in flags:
        assert ctypes.CDLL(str(linked(tmp_path, code, COUNTING, flags=flags))).run() == calls
    else:
        assert run_on(linked(tmp_path, code, HOST, COUNTING, flags=flags), ()).stdout == f"{calls} {calls}"


def test_baseline_code_has_no_newer_instruction(tmp_path):
    (tmp_path / "k.o").write_bytes(compiled(GELU, emit=["o"], cpu="x86-64,x86-64-v4")["o"])
    functions = subprocess.check_output(["objdump", "-d", "--no-show-raw-insn", tmp_path / "k.o"], text=True)
    newer = [function for function in functions.split("\n\n") if "\tv" in function]
    assert any("%zmm" in function for function in newer)
    assert all("x86-64-v4>:" in function or "<spvforge." in function.partition("\n")[0] for function in newer)


@pytest.mark.parametrize("cpus", [LEVELS, "x86-64,knl"])
def test_programs(cpus):
    x = np.random.default_rng(0).standard_normal((37, 50), np.float32)
    expected = np.float32(x * np.vectorize(math.erf)(x) + x)
    check_program(GELU, [x], expected, ["cpu"], atol=1e-6, cpu=cpus, cpu_features="")


def test_the_baseline_of_a_default_program_is_right(monkeypatch):
    """Here the first variant asks for a feature that no CPU has."""
    monkeypatch.setattr(x86_features, "masks", lambda features: dict.fromkeys(x86_features.WORDS, ALL * bool(features)))
    test_programs(None)


def test_weights_are_the_same_for_any_list():
    numbers = np.arange(4096, dtype=np.float32).tobytes().hex()
    source = f"""func.func @main(%x: tensor<4096xf32>) -> tensor<4096xf32> {{
      %w = arith.constant dense<"0x{numbers}"> : tensor<4096xf32>
      %r = arith.mulf %x, %w : tensor<4096xf32>
      return %r : tensor<4096xf32>
    }}"""
    assert len({compiled(source, emit=["o"], cpu=cpus)["weights"] for cpus in ("x86-64", LEVELS)}) == 1


def test_a_library_is_for_what_all_cpus_have():
    source = "func.func @twice(%x: vector<8xf32>) -> vector<8xf32> {\n%r = arith.addf %x, %x : vector<8xf32>\n"
    source += "return %r : vector<8xf32>\n}"
    assert compiled(source, emit=["o"])["o"] == compiled(source, emit=["o"], cpu="x86-64")["o"]


def test_a_kernel_with_a_barrier_and_debug_information():
    body = "gpu.barrier\n%n = arith.index_cast %i : index to i32\nmemref.store %n, %out[%i] : memref<64xi32>"
    program = build(kernel("%out: memref<64xi32>", body, 32), "object", cpu=LEVELS, debug_path="k.mlir")
    assert program.run([np.zeros(64, np.int32)], 2)[0].tolist() == [*range(64)]


@pytest.mark.parametrize("triple", ["x86_64-pc-windows-msvc", "x86_64-apple-darwin"])
def test_other_systems_get_the_default_list(triple):
    assert b"main_range.0.x86-64-v3" in compiled(FUSED, emit=["o"], triple=triple)["o"]


def test_wrong_lists():
    assert "LLVM has no CPU 'pentium9'" in refusal(FUSED, emit=["o"], cpu="x86-64,pentium9")
    arm = {"cpu": "cortex-a53,neoverse-v1", "triple": "aarch64-linux-gnu"}
    assert "give one CPU for aarch64-linux-gnu" in refusal(FUSED, emit=["o"], **arm)
    with pytest.raises(SettingError, match="cpu: expected 'native' or the names of CPUs"):
        make_recipe({"cpu": "x86-64,"})


def test_every_front_end_takes_a_list(work):
    work.write("src/k.mlir", FUSED)
    work.compile("--emit", "o", "--cpu", "x86-64-v2, native")
    code = work.files()["k.o"]
    assert b"main_range.1.x86-64-v2" in code
    work.write("spvforge.yaml", "kernels: [{sources: [src/k.mlir], emit: o, cpu: [native, x86-64-v2]}]")
    work.spvforge("build")
    assert code in work.files("build").values()
    work.sconstruct('env.Kernels("src/k.mlir", SPVFORGE_EMIT="o", SPVFORGE_CPU=["x86-64-v2", "native"])')
    work.scons()
    assert (work / "src/k.o").read_bytes() == code
    x, y = np.arange(64, dtype=np.float32), np.zeros(64, np.float32)
    spvforge.load(work / "src/k.mlir", cpu=["x86-64", "x86-64-v3"]).main(x, y, grid=64)
    assert y.tolist() == (x * x + x).tolist()
