"""Stops loops from carrying values that they never change, such as the weights and sizes that JAX passes through them.

    %r, %s = loop %x, %w { (%a, %b)                 %r, _ = loop %x, %w { (%a, _)
      ... yield f(%a, %b), %b               ->        ... yield f(%a, %w), %w
    }                                               }                               and %s is %w

Afterwards such a value is used directly, so it is known to be a constant, a size of an argument or a weight.
"""

from spvforge.ir.builder import Values
from spvforge.ir.nodes import Function, Nest, Value, instructions_in
from spvforge.tensors.rewriter import TensorRewriter


class UnchangedValues(TensorRewriter):
    def applies(self, function: Function) -> bool:
        return super().applies(function) and "loop" in function.ops

    def body(self, old: Function, params: Values) -> Values:
        self._same: dict[Value, Value] = {}  # for a loop's parameter or result: the value that went in
        for loop in reversed(list(instructions_in(old.block))):  # inner ones first
            if isinstance(loop, Nest) and loop.op == "loop":
                self._note_unchanged(loop)
        return super().body(old, params)

    def _note_unchanged(self, loop: Nest) -> None:
        head, body = loop.blocks
        for param, first, following in zip(head.params, loop.args, body.exit.args):
            while following in self._same:
                following = self._same[following]
            if following is param:
                self._same[param] = first
                self._same.update(
                    (result, first) for result, given in zip(loop.results, head.exit.args) if given is param
                )

    def _replaced(self, old: Values, new: Values) -> list[Value]:
        return [self.value(self._same[before]) if before in self._same else value for before, value in zip(old, new)]

    def nest(self, old: Nest, args: tuple[Value, ...]) -> Values:
        if old.op != "loop":
            return super().nest(old, args)
        head, body = old.blocks

        def build_head(params: Values) -> tuple[Value, Values]:
            return self.loop_head(head, self._replaced(head.params, params))

        return self._replaced(
            old.results, self.b.loop(args, build_head, lambda *_: self.inline(body), head.exit.weights)
        )
