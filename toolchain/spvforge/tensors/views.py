"""Turns the host's views of bytes into buffers of the viewed type, so that kernels access whole elements.

    %v = view (access %bytes, %shift)                %r = reinterpret %bytes
    load (access %v, %i)                     ->      load (access %r, %shift / 4 + %i)

Where control flow chooses a view, its start travels beside it in a variable. Needs structured code, and `promote`
afterwards. A view that a kernel itself takes is left to `passes.memory.byte_views`.
"""

from spvforge.ir import types
from spvforge.ir.analysis.pointers import Origins, flows
from spvforge.ir.builder import Values
from spvforge.ir.nodes import Block, Function, Nest, Value, constant
from spvforge.ir.rewriter import Rewriter
from spvforge.tensors.bodies import host_code


class Views(Rewriter):
    def applies(self, function: Function) -> bool:
        return function.program is not None and "view" in function.ops

    def body(self, old: Function, params: Values) -> Values:
        self._views = {placed.value for placed in host_code(old.block) if placed.value.op == "view"}
        self._starts: dict[Value, Value] = {}  # of old pointers, in elements
        origins = Origins(old)
        receivers = [receiver for receiver, _ in flows(old) if receiver.type.space == types.GENERIC]
        self._variables = {
            receiver: self.b.variable(self.module.index_type)
            for receiver in receivers
            if not self._views.isdisjoint(origins.of(receiver))
        }
        self._receivers: dict[Block, Values] = {}  # of what each block yields
        return super().body(old, params)

    def _start(self, pointer: Value) -> Value:
        return self._starts.get(pointer) or constant(self.module.index_type, 0)

    def _send(self, receivers: Values, pointers: Values) -> None:
        for receiver, pointer in zip(receivers, pointers):
            if receiver in self._variables:
                self.b.store(self._variables[receiver], self._start(pointer))

    def _receive(self, receivers: Values) -> None:
        self._starts |= {each: self.b.load(self._variables[each]) for each in receivers if each in self._variables}

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        b = self.b
        if old in self._views:
            (buffer, shift), scalar = args[0].args, old.type.element.element
            bits = types.bits_in_array(scalar)
            self._starts[old] = b("udiv", shift, bits // 8) if bits >= 8 else b("mul", shift, 8 // bits)
            return b.generic(b.pure("reinterpret", types.elements_pointer(scalar, 0, types.BUFFER), (buffer,)))
        if old.op == "access" and old.args[0] in self._starts:
            return b.access(args[0], b("add", self._starts[old.args[0]], args[1]))
        if old.op == "select" and old in self._variables:
            self._starts[old] = b.select(args[0], *map(self._start, old.args[1:]))
        return super().instruction(old, args)

    def inline(self, block: Block, params: Values = ()) -> Values:
        self._receive(block.params)
        yielded = super().inline(block, params)
        self._send(self._receivers.get(block, ()), block.exit.args)
        return yielded

    def nest(self, old: Nest, args: tuple[Value, ...]) -> Values:
        self._receivers |= dict.fromkeys(old.blocks, old.results)
        if old.op == "loop":
            head, body = old.blocks
            self._receivers[body] = head.params
            self._send(head.params, old.args)
        results = super().nest(old, args)
        self._receive(old.results)
        return results
