"""Compiles a module to an object file, for one CPU or several, with its kernels' invocations in SIMD lanes."""

from collections.abc import Callable

from spvforge.back.llvm import x86_features
from spvforge.back.llvm.machine import Variant, describe, has_default_cpus, variants_of
from spvforge.back.llvm.native import Part, write_object
from spvforge.back.llvm.variants import for_variant, join
from spvforge.back.llvm.writer import write_llvm
from spvforge.ir.attributes import Global
from spvforge.ir.nodes import DebugInfo, Function, Module, all_functions, operands_in
from spvforge.options import Options
from spvforge.passes import pipeline
from spvforge.passes.simd import pipeline as simd
from spvforge.passes.simd.machine import Vectors


def compile_object(
    lower: Callable[[Vectors], Module], options: Options, debug: DebugInfo | None, observe: pipeline.Observer | None
) -> bytes:
    """The object for the CPUs of `options`. `lower` gives the module for one kind of CPU."""

    def write(module: Module, variant: Variant) -> str:
        return _write_for_cpu(module, variant.options(options), debug, observe)

    cpus, best = variants_of(options), lower(describe(options))
    if not cpus:
        return write_object([Part(_write_for_cpu(best, options, debug, observe), {})], options)
    common = Variant(x86_features.BASELINE, frozenset.intersection(*(cpu.features for cpu in cpus)))
    varies = _runs_on_cpu if _can_vary(best) else lambda _: False
    parts = []
    if any(map(varies, best.functions)):
        # Programs are large, and few CPUs need the default's baseline. So that is built with the least effort.
        is_hasty = has_default_cpus(options) and any(each.program and varies(each) for each in best.functions)
        modules = [best if is_hasty else lower(describe(cpu.options(options))) for cpu in cpus]
        *parts, last = join([(cpu, write(_only(module, varies), cpu)) for cpu, module in zip(cpus, modules)])
        parts.append(last._replace(is_optimised=not is_hasty))
    if not parts or not all(map(varies, best.functions)):
        rest = _only(best if parts else lower(describe(common.options(options))), lambda each: not varies(each))
        parts.append(for_variant(common, write(rest, common)))
    return write_object(parts, options._replace(cpu=None, cpu_features=""))


def _only(module: Module, is_wanted: Callable[[Function], bool]) -> Module:
    return module._replace(functions=list(filter(is_wanted, module.functions)))


def _runs_on_cpu(function: Function) -> bool:
    return bool(function.kernel or (function.program and function.program.gpu_kernels is None))


def _can_vary(module: Module) -> bool:
    """Whether the code may be there once for each CPU.

    What is exported must be defined once, and how vectors are passed to other code depends on the CPU.
    """
    for function in all_functions(module):
        signature = (*(param.type for param in function.block.params), *function.result_types)
        is_plain = all(type.bits or type.kind == "pointer" for type in signature)
        if function.linkage == "export" or (function.linkage == "import" and not is_plain):
            return False
        variables = (v for v in operands_in(function.block) if v.op == "global") if "global" in function.ops else ()
        if any(variable.attribute(Global).linkage == "export" for variable in variables):
            return False
    return True


def _write_for_cpu(module: Module, options: Options, debug: DebugInfo | None, observe: pipeline.Observer | None) -> str:
    module = pipeline.run(module, simd.for_object(describe(options)), observe)
    return write_llvm(module, options, debug, is_for_object=True)
