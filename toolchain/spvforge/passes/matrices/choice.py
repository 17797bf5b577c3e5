"""Chooses, kernel by kernel, between a target's own cooperative matrices and their emulation."""

from spvforge.ir.nodes import Function, Module
from spvforge.passes.matrices.emulation import emulate
from spvforge.passes.matrices.native import NativeMatrices


def lower_matrices(module: Module, for_cpu: bool) -> Module:
    if module.target.states("CooperativeMatrixKHR"):  # a kernel that is emulated all the same needs these instead
        capabilities = {*module.target.capabilities, "GroupNonUniform", "GroupNonUniformShuffle"}
        module = module._replace(target=module.target._replace(capabilities=tuple(sorted(capabilities))))
    native = NativeMatrices(module)

    def lowered(function: Function) -> Function:
        if not function.uses_kind("matrix"):
            return function
        if not for_cpu and native.applies(function):
            return native.function(function)
        return emulate(module, function, for_cpu)

    return module._replace(functions=[lowered(function) for function in module.functions])
