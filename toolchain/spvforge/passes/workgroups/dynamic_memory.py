"""Gives a kernel that uses dynamic workgroup memory a last argument: the bytes of it, which each launch chooses.

    kernel @k() { store %p, builtin('DynamicMemorySize') }    becomes    kernel @k(%size: i32) { store %p, %size }

That memory is the one Workgroup global that has no length and no `sized_by`.
Its elements may be retyped, but never widened.

Needs inlined code. Afterwards there is no builtin `DynamicMemorySize`, and `Kernel.dynamic_memory` is set.
"""

from spvforge.diagnostics import SourceError
from spvforge.ir import types
from spvforge.ir.attributes import Builtin, Global
from spvforge.ir.builder import Values
from spvforge.ir.interface import Argument
from spvforge.ir.nodes import Function, Value, operands_in
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import I32, Type

SIZE = Builtin("DynamicMemorySize")


class DynamicMemory(Rewriter):
    _size: Value

    def applies(self, function: Function) -> bool:
        if function.kernel and function.kernel.internal:  # its program has given it the argument
            return False
        has_any = any(map(types.is_dynamic_memory, function.types))
        memories = (value for value in operands_in(function.block) if value.op == "global") if has_any else ()
        unsized = (types.is_dynamic_memory(each.type) and each.attribute(Global).sized_by is None for each in memories)
        return SIZE.name in function.ops or any(unsized)

    def signature(self, old: Function) -> tuple[list[Type], list[Type]]:
        params, results = super().signature(old)
        if self.applies(old):
            if not old.kernel:
                raise SourceError("only a gpu.func that is a kernel can have dynamic shared memory")
            params.insert(len(old.kernel.arguments), I32)
        return params, results

    def body(self, old: Function, params: Values) -> Values:
        if not old.kernel or not self.applies(old):
            return super().body(old, params)
        arguments, name = old.kernel.arguments, "dynamic_shared_memory_size"  # as gpu.launch_func calls it
        while any(argument.name == name for argument in arguments):
            name += "_"
        size, position = Argument(name, "scalar", "i32", "i32", storage="value"), len(arguments)
        self.b.function.kernel = old.kernel._replace(arguments=(*arguments, size), dynamic_memory=position)
        self._size = params[position]
        return super().body(old, [*params[:position], *params[position + 1 :]])

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        return self._size if old.op == "builtin" and old.attr == SIZE else super().instruction(old, args)
