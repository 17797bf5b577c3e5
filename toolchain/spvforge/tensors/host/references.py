"""Counts the references to each buffer, so that its memory serves another as soon as nothing can read it.

    %a = new_buffer %n                 %a = new_buffer %n
    dispatch @f %a                     dispatch @f %a
    %b = new_buffer %n         ->      %b = new_buffer %n
    dispatch @g %a, %b                 dispatch @g %a, %b
    ...                                release %a

After Reinking, Xie, de Moura and Leijen, "Perceus: Garbage Free Reference Counting with Reuse" (PLDI 2021). A block
owns one reference to each buffer that it defines, and gives it up at the last use. Yielding a buffer, starting a loop
with it and `unique` take a reference. So a `unique` of a buffer that is used no more finds the only one, and does not
copy.

Arguments, results and what set-up keeps are never reused, so their references are not counted.
"""

from collections.abc import Iterable
from functools import partial

from spvforge.ir.builder import Values
from spvforge.ir.nodes import Block, Function, Nest, Value, captured, exit_operands, operands_in, results_of
from spvforge.ir.program_rules import is_buffer
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import VOID
from spvforge.tensors.dataflow import inputs_of

_UNCOUNTED = ("argument", "result_buffer", "once")
_ALIASES = ("generic", "reinterpret", "select")


def _buffers(values: Iterable[Value]) -> list[Value]:
    return [value for value in values if value.type.kind == "pointer" and is_buffer(value.type)]


def _last_uses(block: Block, later: Iterable[Value]) -> dict[Value, int]:
    """For each buffer, the position of the last instruction that uses it. The exit and `later` come after all."""
    last = {buffer: position for position, value in enumerate(block.body) for buffer in _buffers(inputs_of(value))}
    return last | dict.fromkeys(_buffers([*exit_operands(block.exit), *later]), len(block.body))


class References(Rewriter):
    def applies(self, function: Function) -> bool:
        return function.program is not None

    def body(self, old: Function, params: Values) -> Values:
        self._block(old.block, [])
        return ()

    def _count(self, op: str, buffers: Iterable[Value]) -> None:
        for buffer in buffers:
            self.b.effect(op, VOID, (self.value(buffer),))

    def _take(self, buffers: list[Value], owned: list[Value], is_needed: Iterable[Value] = ()) -> None:
        """Gets a reference for each: the block's own, unless the buffer is needed afterwards."""
        needed = set(is_needed)
        for buffer in buffers:
            if buffer in owned and buffer not in needed:
                owned.remove(buffer)
            else:
                self._count("retain", [buffer])

    def _block(self, block: Block, owned: list[Value]) -> Values:
        """Copies a block that owns those buffers from its start. It yields a reference with each buffer."""
        self._instructions(block, owned)
        self._take(_buffers(block.exit.args), owned)
        self._count("release", owned)
        return self.operands(block.exit.args)

    def _instructions(self, block: Block, owned: list[Value], later: Iterable[Value] = ()) -> None:
        """Copies the block's instructions, and leaves in `owned` what the exit or `later` uses."""
        last = _last_uses(block, later)

        def release_unused(after: int) -> None:
            self._count("release", [buffer for buffer in owned if last.get(buffer, -1) <= after])
            owned[:] = [buffer for buffer in owned if last.get(buffer, -1) > after]

        release_unused(-1)
        for position, value in enumerate(block.body):
            self.b.at = value.at
            living = [buffer for buffer in owned if last[buffer] > position]
            if isinstance(value, Nest) and value.blocks:
                self.values.update(zip(value.results, self._nest(value, owned, living)))
            else:
                if value.op == "unique":
                    self._take(_buffers(value.args), owned, living)
                self.copy([value])
            made = _buffers(results_of(value))
            if value.op in _ALIASES:
                self._count("retain", made)
            if value.op not in _UNCOUNTED:
                owned += made
            release_unused(position)

    def _nest(self, nest: Nest, owned: list[Value], living: list[Value]) -> Values:
        b = self.b
        if nest.op == "loop":
            return self._loop(nest, owned, living)
        handed = [buffer for buffer in owned if buffer not in living]  # each arm becomes their owner
        owned[:] = living
        arms = [b.arm(partial(self._block, block, list(handed))) for block in nest.blocks]
        return b.nest(nest.op, self.operands(nest.args), arms, [result.type for result in nest.results], nest.attr)

    def _loop(self, loop: Nest, owned: list[Value], living: list[Value]) -> Values:
        """Copies a loop. What its head still owns at the end goes to the body, or else leaves as further results."""
        head, body = loop.blocks
        self._take(_buffers(loop.args), owned, [*living, *captured(loop)])
        remaining = _buffers(head.params)

        def build_head(params: Values) -> tuple[Value, Values]:
            self.values.update(zip(head.params, params))
            self._instructions(head, remaining, operands_in(body))
            assert head.exit.selector
            return self.value(head.exit.selector), self.operands([*head.exit.args, *remaining])

        results = self.b.loop(
            self.operands(loop.args), build_head, lambda *_: self._block(body, list(remaining)), head.exit.weights
        )
        own, further = results[: len(loop.results)], results[len(loop.results) :]
        for op, buffers in (("retain", own), ("release", further)):
            for buffer in _buffers(buffers):
                self.b.effect(op, VOID, (buffer,))
        return own
