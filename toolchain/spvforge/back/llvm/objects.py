"""Compiles a module to an object file, with its kernels' invocations in SIMD lanes."""

from spvforge.back.llvm.heap import HeapWriter
from spvforge.back.llvm.machine import describe
from spvforge.back.llvm.native import write_object
from spvforge.back.llvm.writer import write_llvm
from spvforge.ir.nodes import DebugInfo, Module
from spvforge.options import Options
from spvforge.passes import pipeline
from spvforge.passes.simd import pipeline as simd


def compile_object(
    module: Module, options: Options, debug: DebugInfo | None, observe: pipeline.Observer | None
) -> bytes:
    return write_object(write_vector_llvm(module, options, debug, observe), options)


def write_vector_llvm(
    module: Module, options: Options, debug: DebugInfo | None = None, observe: pipeline.Observer | None = None
) -> str:
    module = pipeline.run(module, simd.for_object(describe(options)), observe)
    return write_llvm(module, options, debug, HeapWriter)
