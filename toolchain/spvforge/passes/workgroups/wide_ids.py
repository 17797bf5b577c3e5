"""Builds 64-bit ids and sizes from Vulkan's, which have 32 bits.

    %0: i64 = builtin('WorkgroupId', 1)    becomes    %0: i64 = zext (builtin('WorkgroupId', 1))

Needs inlined code. Afterwards no builtin of a Vulkan module has 64 bits. A row of the grid may have more than 2^32
invocations, so a kernel works its global id out again. A library cannot: it does not know the size of its workgroup.
"""

from spvforge.ir.attributes import Builtin
from spvforge.ir.nodes import Function, Value, instructions_in
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import I32, I64


def _is_wide_builtin(value: Value) -> bool:
    return value.op == "builtin" and value.type is I64


def _may_pass_32_bits(function: Function, dimension: int | None) -> bool:
    kernel = function.kernel
    if not kernel or dimension is None:
        return False
    if not kernel.known_grid_size or kernel.size_ids[dimension] is not None:
        return True
    return kernel.known_grid_size[dimension] * kernel.workgroup_size[dimension] > 1 << 32


class WideIds(Rewriter):
    def applies(self, function: Function) -> bool:
        if self.target.api != "vulkan" or I64 not in function.types:
            return False
        return any(map(_is_wide_builtin, instructions_in(function.block)))

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        if not _is_wide_builtin(old):
            return super().instruction(old, args)
        b = self.b
        name, dimension = old.attribute(Builtin)

        def widened(builtin: str) -> Value:
            return b.resize(b.builtin(builtin, dimension, I32), I64)

        if name != "GlobalInvocationId" or not _may_pass_32_bits(b.function, dimension):
            return widened(name)
        first = b("mul", widened("WorkgroupId"), widened("WorkgroupSize"))
        return b("add", first, widened("LocalInvocationId"))
