"""Numbers the specialisation constants by which a Vulkan host sizes a workgroup and its dynamic memory.

Below Vulkan 1.3 only the WorkgroupSize builtin lets a host choose a size, and it overrides all entry points of the
module. So where kernels differ, they share its three constants, and the host sets them for a sized kernel too.
"""

from collections.abc import Mapping, Sequence
from itertools import count
from statistics import mode
from typing import NamedTuple

from spvforge.ir.attributes import Specialization
from spvforge.ir.interface import Kernel
from spvforge.ir.nodes import Function, Module, Value, all_functions, operands_in


class LaunchConstants(NamedTuple):
    size_ids: Sequence[int | None] = (None, None, None)
    sizes: Sequence[int] = (1, 1, 1)  # what each dimension is unless the host sets it
    memory_id: int | None = None
    argument_ids: Mapping[int, int] = {}  # of the size of each `local` parameter, by its position


def launch_constants(module: Module) -> LaunchConstants:
    kernels = [function.kernel for function in module.functions if function.kernel]
    positions = sorted({position for kernel in kernels for position in kernel.workgroup_arguments})
    has_memory = any(kernel.dynamic_memory is not None for kernel in kernels)
    if module.target.api != "vulkan" or (all(kernel.sized for kernel in kernels) and not has_memory and not positions):
        return LaunchConstants()
    taken = set(specializations_in(all_functions(module)))
    if all(kernel.sized for kernel in kernels):
        constants = LaunchConstants()
    elif len({(kernel.size_ids, kernel.workgroup_size) for kernel in kernels}) == 1:
        constants = LaunchConstants(kernels[0].size_ids, kernels[0].workgroup_size)
    else:
        constants = _shared(kernels, taken)
    free = (id for id in count(3) if id not in (*taken, *constants.size_ids))
    return constants._replace(memory_id=next(free) if has_memory else None, argument_ids=dict(zip(positions, free)))


def specializations_in(functions: Sequence[Function]) -> dict[int, Value]:
    """The source's own constants, by id."""
    operands = (value for each in functions if "spec" in each.ops for value in operands_in(each.block))
    return {value.attribute(Specialization).id: value for value in operands if value.op == "spec"}


def _shared(kernels: list[Kernel], taken: set[int]) -> LaunchConstants:
    """A dimension keeps the id that a kernel gives it, if that is free. Its default suits most kernels that fix it."""
    ids: list[int | None] = []
    sizes = []
    for dimension in range(3):
        wanted = [id for kernel in kernels if (id := kernel.size_ids[dimension]) is not None]
        fixed = [kernel.workgroup_size[dimension] for kernel in kernels if kernel.size_ids[dimension] is None]
        sizes.append(mode(fixed or [kernels[0].workgroup_size[dimension]]))
        free = (id for choices in (wanted, count()) for id in choices if id not in taken and id not in ids)
        ids.append(next(free) if wanted or len(set(fixed)) > 1 else None)
    return LaunchConstants(ids, sizes)
