"""Declares a kernel's buffers and workgroup memory as the scalars that they are cast to.

Memory that is cast to scalars of several widths keeps its casts on OpenCL. On Vulkan it is held as words. A library
must keep the types that others know its memory by, so there an access finds its way through those.

Needs `addresses`. Afterwards each `cast` is to packed scalars, and on Vulkan there is none.
"""

from collections import defaultdict

from spvforge.diagnostics import SourceError
from spvforge.ir import types
from spvforge.ir.builder import Values
from spvforge.ir.nodes import Function, Value, instructions_in
from spvforge.ir.ops import ATOMIC, MEMORY_ACCESS
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import BUFFER, WORKGROUP, Type
from spvforge.passes.memory import pieces


def _cast_of(access: Value) -> Value | None:
    is_through_cast = access.op in MEMORY_ACCESS and access.args[0].op == "access"
    return cast if is_through_cast and (cast := access.args[0].args[0]).op == "cast" else None


def _require_inside(pointee: Type, index: Value, size: int) -> None:
    if index.op != "const" or index.literal * size >= types.size_of(pointee):
        raise SourceError(f"this may lead outside the {pointee} that a parameter points to; compile for OpenCL")


class Casts(Rewriter):
    def applies(self, function: Function) -> bool:
        return "cast" in function.ops

    def function(self, old: Function) -> Function:
        new = super().function(old)
        for value in instructions_in(new.block) if "cast" in new.ops and not self._can_cast() else ():
            if value.op == "cast":
                raise SourceError("this target cannot pass on a pointer that was cast or moved", value.at)
        return new

    def _can_cast(self) -> bool:
        """Without narrow integers, later passes would widen the memory that holds them."""
        return self.target.api == "opencl" and self.target.allows("Int8") and self.target.allows("Int16")

    def _retyped(self, function: Function) -> dict[Value, Value]:
        scalars: defaultdict[Value, set[Type]] = defaultdict(set)
        atomics: defaultdict[Value, set[Type]] = defaultdict(set)
        fixed: set[Value] = set()
        for value in instructions_in(function.block) if function.kernel else ():
            fixed.update(value.args if value.op not in ("cast", "address") else ())
            if cast := _cast_of(value):
                scalars[cast.args[0]].add(value.args[0].type.element)
                atomics[cast.args[0]].update([value.type] if value.op in ATOMIC else [])
        return {
            memory: pieces.retyped(memory, pieces.element_for(accessed, atomics[memory]))
            for memory, accessed in scalars.items()
            if memory not in fixed and memory.type.space in (BUFFER, WORKGROUP) and not memory.args
            if len(accessed) == 1 or not self._can_cast()
        }

    def signature(self, old: Function) -> tuple[list[Type], list[Type]]:
        retyped = self._retyped(old)
        return [retyped.get(param, param).type for param in old.block.params], list(old.result_types)

    def body(self, old: Function, params: Values) -> Values:
        return self.body_with(self._retyped(old), old, params)

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        cast = _cast_of(old)
        if not cast:
            return super().instruction(old, args)
        b, memory, scalar = self.b, self.value(cast.args[0]), old.args[0].type.element
        index, size = self.value(old.args[0].args[1]), types.size_of(scalar)
        if types.stride_of(cast.type.element) != size:
            index = b.resize(b("ashr", index, size.bit_length() - 1), self.module.index_type)
        if self.target.api == "opencl" and not self.target.allows("Int64"):  # so the source's indices have 32 bits
            index = b.resize(index, types.I32)
        packed = types.elements_pointer(scalar, memory.type.element.count, memory.type.space)
        if self._can_cast() and memory.type is not packed:
            memory = b.pure("cast", types.elements_pointer(scalar, 0, memory.type.space), (memory,))
        elif not b.function.kernel and memory.op == "param" and memory.type.space != BUFFER:
            _require_inside(memory.type.element, index, size)
        return pieces.access(b, old, memory, index, args[1:])
