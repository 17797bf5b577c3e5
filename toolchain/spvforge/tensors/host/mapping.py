"""Lets the host's own loads and stores reach a buffer, through a `map` of it.

    load (access %buffer, %i)      ->      load (access (map %buffer), %i)

A map waits for the device and fetches the buffer if a kernel may have changed it. A loop without a dispatch maps its
buffers once, before it starts. Needs `outline`. Afterwards the host accesses only Host memory.
"""

from spvforge.ir import types
from spvforge.ir.builder import Values
from spvforge.ir.nodes import Function, Nest, Value, captured, constant, instructions_in, root_of
from spvforge.ir.ops import MEMORY_ACCESS
from spvforge.ir.program_rules import is_buffer
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import BOOL

_USE_THE_DEVICE = frozenset({"dispatch", "copy", "unique", "new_buffer"})


class Mapping(Rewriter):
    def applies(self, function: Function) -> bool:
        return function.program is not None and not MEMORY_ACCESS.isdisjoint(function.ops)

    def body(self, old: Function, params: Values) -> Values:
        self._mapped: dict[Value, Value] = {}  # by old buffer, for the loop that is being built
        return super().body(old, params)

    def _map(self, buffer: Value, is_written: bool) -> Value:
        type = types.pointer(types.buffer(buffer.type.element.element).element, types.HOST)
        return self.b.effect("map", type, (self.value(buffer), constant(BOOL, is_written)))

    def nest(self, old: Nest, args: tuple[Value, ...]) -> Values:
        code = [value for block in old.blocks for value in instructions_in(block)] if old.op == "loop" else []
        if self._mapped or not code or any(value.op in _USE_THE_DEVICE for value in code):
            return super().nest(old, args)
        outside = set(map(root_of, captured(old)))
        accesses = [(root_of(value.args[0]), value.op != "load") for value in code if value.op in MEMORY_ACCESS]
        written = {buffer for buffer, writes in accesses if writes}
        buffers = dict.fromkeys(buffer for buffer, _ in accesses if buffer in outside and is_buffer(buffer.type))
        self._mapped = {buffer: self._map(buffer, buffer in written) for buffer in buffers}
        results = super().nest(old, args)
        self._mapped = {}
        return results

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        if old.op not in MEMORY_ACCESS or not is_buffer((buffer := root_of(old.args[0])).type):
            return super().instruction(old, args)
        memory = self._mapped.get(buffer) or self._map(buffer, old.op != "load")
        return super().instruction(old, (self.b.access(memory, *args[0].args[1:]), *args[1:]))
