"""Compiles a module to an object file, with its kernels' invocations in SIMD lanes."""

from functools import partial

from spvforge.back.llvm.heap import HeapWriter
from spvforge.back.llvm.machine import describe
from spvforge.back.llvm.native import write_object
from spvforge.back.llvm.simd.plan import MOST_INSTRUCTIONS
from spvforge.back.llvm.simd.prepare import Prepare
from spvforge.back.llvm.writer import write_llvm
from spvforge.ir.nodes import DebugInfo, Function, Module, all_functions, instructions_in
from spvforge.options import Options
from spvforge.passes import pipeline
from spvforge.passes.control.inline import Inline

_NESTED = [step for step in pipeline.SPIRV if step.name in ("structure", "promote")]


def compile_object(
    module: Module, options: Options, debug: DebugInfo | None, observe: pipeline.Observer | None
) -> bytes:
    return write_object(write_vector_llvm(module, options, debug, observe), options)


def write_vector_llvm(
    module: Module, options: Options, debug: DebugInfo | None = None, observe: pipeline.Observer | None = None
) -> str:
    machine = describe(options)
    if machine.lanes and any(function.kernel for function in module.functions):
        module = _flattened(module)
    module = pipeline.run(module, pipeline.CPU, observe)
    return write_llvm(module, options, debug, partial(HeapWriter, machine=machine))


def _flattened(module: Module) -> Module:
    """Kernels of only ifs, switches and loops. Calls that would make one too large for gangs stay calls."""
    sizes: dict[Function, int] = {}
    for function in all_functions(module):
        sizes[function] = sum(sizes[v.attr] if v.op == "call" else 1 for v in instructions_in(function.block))
    inline = Inline(module, everything=True)
    functions = [inline.function(f) if sizes[f] <= MOST_INSTRUCTIONS else f for f in module.functions]
    return Prepare(pipeline.run(module._replace(functions=functions), _NESTED)).run()
