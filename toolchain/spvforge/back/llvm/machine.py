"""The CPUs that an object is for: checks that LLVM knows each, and finds what its vectors can do."""

import re
import sys
from functools import cache
from typing import NamedTuple

from spvforge.back.llvm import native, x86_features
from spvforge.children import run_child
from spvforge.diagnostics import SourceError, tells_of_no_memory
from spvforge.options import Options
from spvforge.passes.simd.machine import Vectors

_ARCHITECTURES = re.compile("x86_64|amd64|i[3-6]86|aarch64|arm|thumb|riscv|ppc|powerpc|s390x|loongarch64|wasm")
_X86_64 = ("x86_64", "amd64")

_DEFAULT_LIST = f"{x86_features.BASELINE},x86-64-v3"

# LLVM tells a CPU's features only in that it inlines no function that needs another. So the calls that are left in
# this name those that it lacks.
_CALLEE = """define void @has.{0}(ptr %p) "target-cpu"="x86-64" "target-features"="+{0}" {{
  store volatile i8 0, ptr %p
  ret void
}}
"""
_X86_PROBE = "".join(
    [
        *map(_CALLEE.format, sorted(x86_features.FEATURES)),
        "define void @probe(ptr %p) {\n",
        *map("  call void @has.{}(ptr %p)\n".format, sorted(x86_features.FEATURES)),
        "  ret void\n}",
    ]
)

_PROBE_PROGRAM = """
import sys
from llvmlite import binding
binding.initialize_all_targets()
binding.initialize_all_asmprinters()
triple, cpu, features, text = sys.argv[1:]
machine = binding.Target.from_triple(triple).create_target_machine(cpu, features, reloc="pic", codemodel="default")
module = binding.parse_assembly(text)
module.triple, module.data_layout = triple, str(machine.target_data)
passes = binding.create_pass_builder(machine, binding.create_pipeline_tuning_options(speed_level=2))
passes.getModulePassManager().run(module, passes)
print(machine.target_data, module.get_function("probe"))
machine.emit_object(module)
"""


class Variant(NamedTuple):
    """One of several x86-64 CPUs that an object has code for."""

    name: str
    features: frozenset[str]

    def options(self, options: Options) -> Options:
        return options._replace(cpu=x86_features.BASELINE, cpu_features=x86_features.spell(self.features))


def has_default_cpus(options: Options) -> bool:
    return not options.cpu and not options.cpu_features


def variants_of(options: Options) -> list[Variant]:
    """The CPUs that an object has code for, the most capable first. Empty if it is for just one."""
    triple = options.triple or native.default_triple()
    is_default = _is_x86_64(triple) and has_default_cpus(options)
    names = (_DEFAULT_LIST if is_default else options.cpu or "").split(",")
    if len(names) == 1:
        return []
    if not _is_x86_64(triple):
        _probe(triple, "", "")
        raise SourceError(f"only an object for x86-64 can choose among CPUs; give one CPU for {triple}")
    found = [Variant(name, _features(triple, name, "" if i else options.cpu_features)) for i, name in enumerate(names)]
    distinct = {variant.features: variant for variant in reversed(found)}
    return sorted(distinct.values(), key=lambda variant: (-len(variant.features), variant.name))


def describe(options: Options) -> Vectors:
    """What the most capable CPU's vectors can do. Refuses a triple or CPU that LLVM cannot write objects for."""
    if variants := variants_of(options):
        options = variants[0].options(options)
    triple = options.triple or native.default_triple()
    features = _features(triple, options.cpu or "", options.cpu_features)
    if triple.startswith(("aarch64-", "arm64-", "arm64e-")):
        return Vectors(lanes=4, rounding=True, fma=True, registers=32, halves=True)
    if not _is_x86_64(triple):
        return Vectors()
    vectors = Vectors(lanes=4, rounding="sse4.1" in features, fma="fma" in features, halves="f16c" in features)
    if "avx" in features:
        vectors = vectors._replace(lanes=8, masked_bits=32)
    if "avx512f" in features:
        vectors = vectors._replace(lanes=16, registers=32)
    if "avx512bw" in features:
        vectors = vectors._replace(masked_bits=8)
    return vectors


def _is_x86_64(triple: str) -> bool:
    return triple.startswith(_X86_64) and not triple.endswith("x32")


def _features(triple: str, cpu: str, stated: str) -> frozenset[str]:
    """Those of `x86_features` that the CPU has. Common cases need no probe."""
    is_here = triple == native.default_triple()
    is_level = not cpu or (_is_x86_64(triple) and cpu in x86_features.LEVELS)
    if not is_level and not (is_here and (cpu, stated) == native.host_cpu()):
        return x86_features.FEATURES.difference(re.findall(r"@has\.([\w.]+)", _probe(triple, cpu, stated)))
    if not is_here:
        _probe(triple, "", "")
    added = x86_features.FEATURES.intersection(name[1:] for name in stated.split(",") if name.startswith("+"))
    return added if stated else x86_features.LEVELS.get(cpu, frozenset())


@cache
def _probe(triple: str, cpu: str, features: str) -> str:
    """Has LLVM optimise the probe for a CPU, and gives the data layout and what is left of the probe.

    That happens in another process, because LLVM answers a wrong name by printing to stderr, or by aborting.
    """

    def attempt(cpu: str, features: str) -> str | None:
        text = _X86_PROBE if triple.startswith(_X86_64) else "define void @probe() { ret void }"
        command = [sys.executable, "-P", "-c", _PROBE_PROGRAM, triple, cpu, features, text]
        probe = run_child(command)
        if tells_of_no_memory(probe.stderr.decode(errors="replace")):
            raise MemoryError
        return None if probe.returncode or probe.stderr else probe.stdout.decode(errors="replace")

    is_plausible = _ARCHITECTURES.match(triple) and triple.isprintable()
    answer = attempt(cpu, features) if is_plausible and cpu.isprintable() else None
    if answer is None and is_plausible and (cpu or features) and attempt("", "") is not None:
        raise SourceError(
            f"LLVM has no CPU '{cpu}' for {triple}; give 'native', or a name that `clang --print-supported-cpus` lists"
        )
    if answer is None:
        raise SourceError(f"cannot write objects for the triple '{triple}'; give one such as 'aarch64-linux-gnu'")
    if answer.startswith("E"):  # the data layout is printed first
        raise SourceError(f"'{triple}' is big-endian, but kernels lay out their data little-endian")
    return answer
