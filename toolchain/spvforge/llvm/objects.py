"""Compiles a module to an object file."""

from spvforge.ir.debug import DebugInfo
from spvforge.ir.nodes import Module
from spvforge.llvm.native import write_object
from spvforge.llvm.writer import write_llvm
from spvforge.options import Options
from spvforge.passes import pipeline


def compile_object(
    module: Module, options: Options, debug: DebugInfo | None, observe: pipeline.Observer | None
) -> bytes:
    return write_object(write_llvm(pipeline.run(module, pipeline.CPU, observe), options, debug), options)
