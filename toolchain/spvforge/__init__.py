"""Compiles MLIR GPU kernels to SPIR-V and LLVM IR."""

from spvforge.api import Artifacts, compile
from spvforge.diagnostics import CompileError

__all__ = ["Artifacts", "CompileError", "compile"]
__version__ = "0.1.0"
