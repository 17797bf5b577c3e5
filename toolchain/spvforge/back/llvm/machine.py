"""The CPU that an object is for: checks that LLVM knows it, and finds what its vectors can do."""

import re
import sys
from functools import cache

from spvforge.back.llvm import native
from spvforge.children import run_child
from spvforge.diagnostics import SourceError, tells_of_no_memory
from spvforge.options import Options
from spvforge.passes.simd.machine import Vectors

_ARCHITECTURES = re.compile("x86_64|amd64|i[3-6]86|aarch64|arm|thumb|riscv|ppc|powerpc|s390x|loongarch64|wasm")
_X86_64 = ("x86_64", "amd64")

# What LLVM makes of this shows the features of an x86 CPU that is given only by name.
_PROBE = """
define void @probe(ptr %p, <16 x float> %x, <16 x i16> %short, <16 x i1> %mask) {
  %floor = call <16 x float> @llvm.floor.v16f32(<16 x float> %x)
  %fused = call <16 x float> @llvm.fma.v16f32(<16 x float> %floor, <16 x float> %x, <16 x float> %x)
  call void @llvm.masked.store.v16f32.p0(<16 x float> %fused, ptr %p, i32 4, <16 x i1> %mask)
  call void @llvm.masked.store.v16i16.p0(<16 x i16> %short, ptr %p, i32 2, <16 x i1> %mask)
  ret void
}
declare <16 x float> @llvm.floor.v16f32(<16 x float>)
declare <16 x float> @llvm.fma.v16f32(<16 x float>, <16 x float>, <16 x float>)
declare void @llvm.masked.store.v16f32.p0(<16 x float>, ptr, i32, <16 x i1>)
declare void @llvm.masked.store.v16i16.p0(<16 x i16>, ptr, i32, <16 x i1>)
"""
_SIGNS = {
    "sse4.1": "roundps|rndscaleps",
    "avx": "%ymm|%zmm",
    "fma": "vfmadd",
    "avx512f": "%zmm",
    "avx512bw": r"vmovdqu16.*\{%k",
}

_PROBE_PROGRAM = """
import sys
from llvmlite import binding
binding.initialize_all_targets()
binding.initialize_all_asmprinters()
triple, cpu, features, text = sys.argv[1:]
machine = binding.Target.from_triple(triple).create_target_machine(cpu, features, reloc="pic", codemodel="default")
print(machine.target_data, machine.emit_assembly(binding.parse_assembly(text)))
machine.emit_object(binding.parse_assembly(text))
"""


def describe(options: Options) -> Vectors:
    """Refuses a triple or CPU that LLVM cannot write objects for."""
    triple = options.triple or native.default_triple()
    if triple == native.default_triple() and options.cpu is None:
        features = set()
    elif triple == native.default_triple() and (options.cpu, options.cpu_features) == native.host_cpu():
        features = {feature[1:] for feature in options.cpu_features.split(",") if feature.startswith("+")}
    else:
        assembly = _probe(triple, options.cpu or "", options.cpu_features)
        features = {feature for feature, sign in _SIGNS.items() if re.search(sign, assembly)}
    if triple.startswith(("aarch64-", "arm64-", "arm64e-")):
        return Vectors(4, 0, rounding=True, fma=True, registers=32)
    if not triple.startswith(_X86_64) or triple.endswith("x32"):
        return Vectors()
    lanes = 16 if "avx512f" in features else 8 if "avx" in features else 4
    masked_bits = 8 if "avx512bw" in features else 32 if "avx" in features else 0
    return Vectors(lanes, masked_bits, "sse4.1" in features, "fma" in features, 32 if lanes == 16 else 16)


@cache
def _probe(triple: str, cpu: str, features: str) -> str:
    """In another process, because LLVM answers a wrong name by printing to stderr, or by aborting."""

    def attempt(cpu: str, features: str) -> str | None:
        text = _PROBE if triple.startswith(_X86_64) else "define void @probe() { ret void }"
        command = [sys.executable, "-P", "-c", _PROBE_PROGRAM, triple, cpu, features, text]
        probe = run_child(command)
        if tells_of_no_memory(probe.stderr.decode(errors="replace")):
            raise MemoryError
        return None if probe.returncode or probe.stderr else probe.stdout.decode(errors="replace")

    is_plausible = _ARCHITECTURES.match(triple) and triple.isprintable()
    assembly = attempt(cpu, features) if is_plausible and cpu.isprintable() else None
    if assembly is None and is_plausible and (cpu or features) and attempt("", "") is not None:
        raise SourceError(
            f"LLVM has no CPU '{cpu}' for {triple}; give 'native', or a name that `clang --print-supported-cpus` lists"
        )
    if assembly is None:
        raise SourceError(f"cannot write objects for the triple '{triple}'; give one such as 'aarch64-linux-gnu'")
    if assembly.startswith("E"):  # the data layout is printed first
        raise SourceError(f"'{triple}' is big-endian, but kernels lay out their data little-endian")
    return assembly
