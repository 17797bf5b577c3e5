"""Uses the freedom that a program has in its reductions.

- A loop whose index is divided, as after a reshape, becomes two, so that its reads move evenly.
- The loops are ordered so that the innermost one walks along memory.
- A product that is added to a total may be fused with the sum.

    fold 384 { (%k, %t) ... element %a, %k / 32, %i, %k % 32 }
becomes
    fold 12, 32 { (%h, %d, %t) ... element %a, %h, %i, %d }
"""

from collections.abc import Sequence
from typing import NamedTuple

from spvforge.ir.attributes import FastMath
from spvforge.ir.builder import Values
from spvforge.ir.nodes import Function, Nest, Value
from spvforge.tensors.accesses import Accesses, Read
from spvforge.tensors.bodies import size_of
from spvforge.tensors.folds import Fold, as_fold, folds_of
from spvforge.tensors.rewriter import TensorRewriter


class _Part(NamedTuple):
    """A new loop, which adds `factor` to an old loop's index at each step."""

    loop: Value
    factor: int
    extent: int | None  # None: that of the old loop


class FoldOrder(TensorRewriter):
    def applies(self, function: Function) -> bool:
        return "fold" in function.ops

    def body(self, old: Function, params: Values) -> Values:
        self._parts: dict[Nest, list[_Part]] = {}
        self._fusable: set[Value] = set()
        return super().body(old, params)

    def nest(self, old: Nest, args: tuple[Value, ...]) -> Values:
        if old.op == "generate" and folds_of(old.blocks[0]):
            accesses = Accesses(old.blocks[0], old.args)
            for fold in accesses.folds:
                self._plan(accesses, fold)
        if old not in self._parts:
            return super().nest(old, args)
        fold, parts = as_fold(old), self._parts[old]
        extents = dict(zip(fold.indices, args))

        def step(at: list[Value], totals: list[Value]) -> Values:
            indices = dict.fromkeys(fold.indices, self.index(0))
            for part, index in zip(parts, at):
                indices[part.loop] = self.b("add", indices[part.loop], self.b("mul", index, part.factor))
            return self.inline(fold.block, [*indices.values(), *totals])

        new_extents = [extents[part.loop] if part.extent is None else self.index(part.extent) for part in parts]
        return self.fold(new_extents, args[len(fold.indices) :], step)

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        if old in self._fusable and old.attr is None:
            return self.b.binary(old.op, args[0], args[1], FastMath(contract=True))
        return super().instruction(old, args)

    def _plan(self, accesses: Accesses, fold: Fold) -> None:
        parts = [part for loop in fold.indices for part in _split(accesses, loop)]
        terms = fold.terms()
        for term, following in zip(terms or (), fold.block.exit.args):
            if term.combiner == "fadd" and term.value.op == "fmul":
                self._fusable.update((term.value, following))
        if terms and (leader := _leading_read(accesses, fold.indices)):
            parts.sort(key=lambda part: -_distance(leader, part.loop))
        self._parts[fold.nest] = parts


def _split(accesses: Accesses, loop: Value) -> list[_Part]:
    """Splits a loop at the numbers by which its index is divided. The slowest part comes first."""
    if accesses.sizes[loop].op != "const":
        return [_Part(loop, 1, None)]
    parts, whole = [], accesses.extent(loop)
    for divisor in sorted(accesses.divisors(loop), reverse=True):
        if divisor < whole and whole % divisor == 0:
            parts.append(_Part(loop, divisor, whole // divisor))
            whole = divisor
    return [*parts, _Part(loop, 1, whole)]


def _leading_read(accesses: Accesses, loops: Sequence[Value]) -> Read | None:
    """The read that decides the loops' order.

    It is one that all lanes share, since the others can be packed in any order; or else the largest.
    """
    last = accesses.block.params[-1:]
    reads = [read for read in accesses.reads if not read.steps.keys().isdisjoint(loops)]
    return max(reads, key=lambda read: (read.steps.keys().isdisjoint(last), size_of(read.tensor)), default=None)


def _distance(read: Read, loop: Value) -> float:
    """How far the loop moves the read. One that does not move it evenly counts as furthest, so it goes outside."""
    return abs(read.steps.get(loop) or 0) or float("inf")
