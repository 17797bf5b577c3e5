"""Brings a kernel into the form in which `plan` can judge it. Runs before the passes of the CPU.

add (mul WorkgroupId, WorkgroupSize), LocalInvocationId    becomes    GlobalInvocationId
"""

from spvforge.ir.attributes import Scope
from spvforge.ir.nodes import Function, Module, Value, all_functions, instructions_in
from spvforge.ir.ops import ATOMIC
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import I32, I64, VOID, WORKGROUP
from spvforge.passes.control.inline import Inline
from spvforge.passes.simd.ids import GLOBAL, GROUP, LOCAL, builtin_of

MOST_INSTRUCTIONS = 4000  # in a gang; LLVM takes too long over more


def inline_small_kernels(module: Module) -> Module:
    """Inlines all calls, except in a function that would become too large for gangs."""
    sizes: dict[Function, int] = {}
    for function in all_functions(module):
        sizes[function] = sum(sizes[v.callee] if v.op == "call" else 1 for v in instructions_in(function.block))
    inline = Inline(module, everything=True)
    return module._replace(
        functions=[inline.function(f) if sizes[f] <= MOST_INSTRUCTIONS else f for f in module.functions]
    )


class Prepare(Rewriter):
    """Finds the global id in `group * size + local`, and puts a fence before each atomic op on workgroup memory.

    Such an op is about to become a plain load and store. The fence, which costs nothing, keeps it out of a gang.
    """

    def applies(self, function: Function) -> bool:
        return function.kernel is not None

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        if old.op in ATOMIC and args[0].type.space == WORKGROUP:
            self.b.effect("fence", VOID, attr=Scope("Workgroup"))
        if old.op == "add" and old.type in (I32, I64):
            for first, local in (args, args[::-1]):
                name, dimension = builtin_of(local)
                if name == LOCAL and self._is_first_of_group(first, dimension):
                    return self.b.builtin(GLOBAL, dimension, old.type)
        return super().instruction(old, args)

    def _is_first_of_group(self, value: Value, dimension: int) -> bool:
        kernel = self.b.function.kernel
        if not kernel or value.op not in ("mul", "shl"):
            return False
        group, size = value.args
        if value.op == "mul" and {*map(builtin_of, value.args)} == {(GROUP, dimension), ("WorkgroupSize", dimension)}:
            return True
        if builtin_of(group) != (GROUP, dimension) or size.op != "const":
            return False
        factor = size.literal if value.op == "mul" else 1 << size.literal
        return kernel.size_ids[dimension] is None and factor == kernel.workgroup_size[dimension]
