"""Chooses, kernel by kernel, between a target's own cooperative matrices and their emulation."""

from spvforge.ir.nodes import Function, Module
from spvforge.passes.matrices.emulation import emulate
from spvforge.passes.matrices.native import NativeMatrices


def _has_matrices(function: Function) -> bool:
    return any(type.kind == "matrix" for type in function.types)


def lower_matrices(module: Module, for_cpu: bool) -> Module:
    if module.target.states("CooperativeMatrixKHR"):  # a kernel that is emulated all the same needs these instead
        capabilities = {*module.target.capabilities, "GroupNonUniform", "GroupNonUniformShuffle"}
        module = module._replace(target=module.target._replace(capabilities=tuple(sorted(capabilities))))
    native = NativeMatrices(module)

    def lowered(function: Function) -> Function:
        if not for_cpu and native.applies(function):
            return native.function(function)
        return emulate(module, function, for_cpu)

    return module._replace(functions=[lowered(each) if _has_matrices(each) else each for each in module.functions])
