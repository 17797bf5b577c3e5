"""Demotes a program's `f64`, before fusion and schedules see it. So its tensors are `f32`, and take half the memory.

    %x = stored %argument : f64      ->      %bits = stored %argument : i64
                                             %x = generate %n { (%i) yield narrowed(element %bits, %i) } : f32

A buffer that keeps eight bytes for each element, such as an argument, is converted by a `generate` of its own.
"""

from collections.abc import Callable

from spvforge.ir import types
from spvforge.ir.builder import Builder, Values
from spvforge.ir.formulas import doubles
from spvforge.ir.nodes import Function, Value
from spvforge.ir.types import F64, I64
from spvforge.passes.numbers.demoted_doubles import DemotedDoubles
from spvforge.tensors import build
from spvforge.tensors.bodies import host_code


class DemotedTensors(DemotedDoubles):
    def body(self, old: Function, params: Values) -> Values:
        self._on_host = {placed.value for placed in host_code(old.block)}
        return super().body(old, params)

    def _mapped(self, tensor: Value, convert: Callable[[Builder, Value], Value]) -> Value:
        b = self.b
        return build.generate(b, build.sizes_of(tensor), lambda at: [convert(b, build.element(b, tensor, at))])[0]

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        b = self.b
        if old.op == "stored" and old.type.element is F64 and old.args[0] in self.shared:
            bits = b.pure("stored", types.tensor(I64, old.type.count), args)
            return self._mapped(bits, doubles.narrowed) if old in self._on_host else bits
        if old.op == "element" and old.type is F64 and args[0].type.element is I64:
            return doubles.narrowed(b, build.element(b, args[0], args[1:]))
        if old.op == "buffer_of" and old.args[0].type.element is F64 and old in self.shared:
            return build.buffer_of(b, self._mapped(args[0], doubles.widened))
        return super().instruction(old, args)
