"""Checks kernels against the limits that their target states. Changes nothing."""

import math

from spvforge.diagnostics import SourceError
from spvforge.ir.interface import Kernel
from spvforge.ir.nodes import Function, Module, operands_in
from spvforge.ir.types import WORKGROUP, size_of
from spvforge.target import Target


def workgroup_memory(function: Function) -> int:
    """The bytes of workgroup memory that a kernel uses, once its calls are inlined."""
    if "global" not in function.ops:
        return 0
    variables = {
        value for value in operands_in(function.block) if value.op == "global" and value.type.space == WORKGROUP
    }
    return sum(size_of(variable.type.element) for variable in variables)


def check_limits(module: Module) -> Module:
    for function in module.functions:
        if function.kernel and module.target.limits:
            check_kernel(function.name, function.kernel, workgroup_memory(function), module.target, function.at)
    return module


def check_kernel(name: str, kernel: Kernel, memory: int, target: Target, at: int) -> None:
    buffers = sum(argument.storage == "storage_buffer" for argument in kernel.arguments)
    pushed = kernel.push_constants_size if target.api == "vulkan" else 0
    for limit, what, used in (
        ("max_compute_workgroup_size", "a workgroup size of {}", kernel.workgroup_size),
        ("max_compute_workgroup_invocations", "{} invocations in a workgroup", (math.prod(kernel.workgroup_size),)),
        ("max_compute_shared_memory_size", "{} bytes of workgroup memory", (memory,)),
        ("max_storage_buffers", "{} storage buffers", (buffers,)),
        ("max_push_constants_size", "{} bytes of push constants", (pushed,)),
    ):
        allowed = target.limit(limit) or ()
        if any(number > most for number, most in zip(used, allowed)):
            has, most = (" x ".join(map(str, numbers)) for numbers in (used, allowed))
            raise SourceError(f"the kernel '{name}' has {what.format(has)}; the target's {limit} is {most}", at)
