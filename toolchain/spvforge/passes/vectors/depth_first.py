"""Moves arithmetic and loads down to their first use, so that vector code needs fewer registers.

    %a = load; %b = load; %x = fneg %a; %y = fneg %b; store %x; store %y
        =>  %a = load; %x = fneg %a; %b = load; store %x; %y = fneg %b; store %y

An op on a vector of 64 gives sixteen instructions, whose results are all alive until the next op's. Afterwards each
part goes through all the ops before the next is loaded. A driver moves loads up again as far as its registers allow.
"""

from collections.abc import Iterable

from spvforge.ir.builder import Values
from spvforge.ir.nodes import Block, Function, Nest, Value
from spvforge.ir.ops import OPS, PURE, Effect
from spvforge.ir.rewriter import Rewriter


class _Order:
    def __init__(self, body: list[Value]) -> None:
        self.placed: list[Value] = []
        self._waiting: dict[Value, None] = {}
        self._loads: list[Value] = []  # since the last write
        for value in body:
            effect = OPS[value.op].effect
            if value.op in PURE or (effect is Effect.READ and not OPS[value.op].convergent):
                self._waiting[value] = None
                if effect is Effect.READ:
                    self._loads.append(value)
                continue
            if isinstance(value, Nest):
                self._place_all()
            self._place(value.args)
            if effect is not Effect.NONE:
                self._place(self._loads)
                self._loads = []
            self.placed.append(value)
        self._place_all()

    def _place(self, values: Iterable[Value]) -> None:
        """Places those of `values` that wait, each after its operands. A sum may be too long a chain to recurse on."""
        stack = list(values)[::-1]
        while stack:
            value = stack.pop()
            if value not in self._waiting:
                continue
            if operands := [arg for arg in value.args if arg in self._waiting]:
                stack += [value, *reversed(operands)]
            else:
                del self._waiting[value]
                self.placed.append(value)

    def _place_all(self) -> None:
        used = {arg for value in self._waiting for arg in value.args}
        self._place([value for value in self._waiting if value not in used])


class DepthFirst(Rewriter):
    def applies(self, function: Function) -> bool:
        return self.module.has_vectors and function.uses_kind("vector")

    def inline(self, block: Block, params: Values = ()) -> Values:
        self.values.update(zip(block.params, params))
        self.copy(_Order(block.body).placed)
        return self.operands(block.exit.args)
