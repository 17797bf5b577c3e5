"""Moves the assertions in a body to the host, which can end the run before anything is read out of range.

    %t = generate %n { (%i)                  %ok = generate { fold %n, true { (%i, %all) ... yield and %all, %c } }
      assert %c                      ->      assert element %ok
      ...                                    %t = generate %n { (%i) ... }

A check runs only along the dimensions that its condition depends on. Afterwards a `generate` has an assertion only
in a loop or a switch, or on a fold's total. There it behaves as in any kernel.
"""

from typing import NamedTuple

from spvforge.ir.builder import Values
from spvforge.ir.nodes import Block, Function, Nest, Value, constant
from spvforge.ir.types import BOOL, VOID
from spvforge.tensors.dataflow import inputs_of, needed
from spvforge.tensors.folds import as_fold
from spvforge.tensors.rewriter import TensorRewriter

_TRUE = constant(BOOL, 1)


class _Step(NamedTuple):
    """A block on the way to an assertion."""

    block: Block
    code: list[Value]  # what the assertion needs of it
    next: Value  # the assertion, or the nest that holds it


class _Check(NamedTuple):
    steps: list[_Step]
    inputs: set[Value]  # all that the code of the steps uses


def _checks(block: Block) -> list[_Check]:
    """The way to each assertion in the block that the host can test."""
    found = []
    for position, value in enumerate(block.body):
        inner = [_Check([], set())] if value.op == "assert" else []
        if isinstance(value, Nest) and value.op in ("if", "fold"):
            totals = as_fold(value).totals if value.op == "fold" else ()
            inner = [check for nested in value.blocks for check in _checks(nested) if check.inputs.isdisjoint(totals)]
        for steps, inputs in inner:
            code = needed(block.body[:position], [*inputs, *value.args])
            found.append(_Check([_Step(block, code, value), *steps], inputs.union(value.args, *map(inputs_of, code))))
    return found


class Checks(TensorRewriter):
    def applies(self, function: Function) -> bool:
        return "assert" in function.ops and "generate" in function.ops

    def body(self, old: Function, params: Values) -> Values:
        self._moved: set[Value] = set()
        return super().body(old, params)

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        return old if old in self._moved else super().instruction(old, args)

    def nest(self, old: Nest, args: tuple[Value, ...]) -> Values:
        if old.op == "generate":
            for check in _checks(old.blocks[0]):
                self._move_to_host(check, args)
            self.b.at = old.at
        return super().nest(old, args)

    def _move_to_host(self, check: _Check, sizes: Values) -> None:
        assertion = check.steps[-1].next
        self._moved.add(assertion)
        self.b.at = assertion.at
        (holds,) = self.generate((), lambda _: self._holds_throughout(check, sizes))
        self.b.effect("assert", VOID, (self.element(holds, ()),), assertion.attr)

    def _holds_throughout(self, check: _Check, extents: Values) -> Values:
        """Builds whether the assertion holds for all indices of the check's first block."""
        b, params = self.b, check.steps[0].block.params
        visited = [size if index in check.inputs else b("umin", size, 1) for index, size in zip(params, extents)]

        def step(indices: list[Value], so_far: list[Value]) -> Values:
            self.values.update(zip(params, indices))
            return [b("and", so_far[0], self._holds(check)[0])]

        return self.fold(visited, [_TRUE], step)

    def _holds(self, check: _Check) -> Values:
        """Builds whether the assertion holds, or is not reached, at the current indices."""
        first, *rest = check.steps
        self.copy(first.code)
        inner, operands = check._replace(steps=rest), self.operands(first.next.args)
        if not isinstance(first.next, Nest):
            return operands
        if first.next.op == "fold":
            return self._holds_throughout(inner, self.operands(as_fold(first.next).extents))
        is_reached = operands[0] if rest[0].block is first.next.blocks[0] else self.b.not_(operands[0])
        return self.b.if_(is_reached, lambda: self._holds(inner), lambda: [_TRUE])
