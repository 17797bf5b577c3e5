"""The SCons tool: `Environment(tools=["default", spvforge.scons.generate])`."""

from typing import Any

from spvforge.scons import builders, library

__all__ = ["exists", "generate"]


def generate(env: Any) -> None:
    """Adds the builders to `env`."""
    env.Append(
        BUILDERS={
            "Spirv": builders.spirv,
            "LlvmIr": builders.llvm_ir,
            "Kernels": builders.kernels,
            "KernelProject": builders.kernel_project,
            "KernelLibrary": library.kernel_library,
        }
    )


def exists(env: Any) -> bool:
    return True
