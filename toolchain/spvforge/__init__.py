"""Compiles MLIR GPU kernels to SPIR-V and LLVM IR."""

from spvforge.api import Artifacts, compile, load
from spvforge.diagnostics import CompileError, DeviceError

__all__ = ["Artifacts", "CompileError", "DeviceError", "compile", "load"]
__version__ = "0.1.0"
