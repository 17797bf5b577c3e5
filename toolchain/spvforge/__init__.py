"""Compiles MLIR GPU kernels to SPIR-V and LLVM IR."""

from typing import TYPE_CHECKING

from spvforge.diagnostics import CompileError, DeviceError

__all__ = ["Artifacts", "CompileError", "DeviceError", "compile", "load", "to_device"]
__version__ = "0.1.0"

if TYPE_CHECKING:
    from spvforge.api import Artifacts, compile, load, to_device
else:

    def __getattr__(name: str) -> object:
        """Imports `api` on first use, since a cache hit needs none of the compiler."""
        if name not in __all__:
            raise AttributeError(f"module 'spvforge' has no attribute '{name}'")
        from spvforge import api

        return getattr(api, name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
