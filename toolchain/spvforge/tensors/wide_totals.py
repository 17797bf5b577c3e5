"""Keeps long sums and products of half floats in `f32`, and rounds them once.

    fold %n, %first { (%k, %t) yield fadd %t, %x } : f16
    ->      fptrunc (fold %n, fpext(%first) { (%k, %t) yield fadd %t, fpext(%x) } : f32)

Rounded at each step, a sum of ones would stop at 256 in `bf16`, and at 2,048 in `f16`.
"""

import math

from spvforge.ir.builder import Builder, Values
from spvforge.ir.formulas import compound
from spvforge.ir.nodes import Function, Nest, Value, instructions_in
from spvforge.ir.types import BF16, F16, F32, Type
from spvforge.tensors.folds import Term, as_fold
from spvforge.tensors.rewriter import TensorRewriter

_FEW_TERMS = 16  # These lose little, so they keep the bits that their source's loop gives.


def needs_widening(type: Type, combiner: str, extents: Values) -> bool:
    """Whether a total of this type is kept in `f32`, while it takes in a term at each step of the loops."""
    is_short = all(size.op == "const" for size in extents) and math.prod(size.literal for size in extents) <= _FEW_TERMS
    return type in (F16, BF16) and combiner in ("fadd", "fmul") and not is_short


def converted(b: Builder, x: Value, type: Type) -> Value:
    return x if x.type is type else compound.convert_float(b, x, type)


class WideTotals(TensorRewriter):
    def applies(self, function: Function) -> bool:
        return "fold" in function.ops and any(
            _wide_terms(value) for value in instructions_in(function.block) if isinstance(value, Nest)
        )

    def nest(self, old: Nest, args: tuple[Value, ...]) -> Values:
        terms = _wide_terms(old)
        if not terms:
            return super().nest(old, args)
        b, fold = self.b, as_fold(old)
        rank = len(fold.indices)

        def step(at: list[Value], totals: list[Value]) -> Values:
            # The narrow steps are copied too, and then nothing uses them.
            narrow = [converted(b, total, first.type) for total, first in zip(totals, args[rank:])]
            following = list(self.inline(fold.block, [*at, *narrow]))
            for position, term in terms.items():
                following[position] = b(term.combiner, totals[position], self._widened(term))
            return following

        initial = [converted(b, x, F32) if position in terms else x for position, x in enumerate(args[rank:])]
        totals = self.fold(args[:rank], initial, step)
        return [converted(b, total, first.type) for total, first in zip(totals, args[rank:])]

    def _widened(self, term: Term) -> Value:
        """A term in `f32`. A product may be fused with its sum, so it is not rounded either."""
        is_fused = term.combiner == "fadd" and term.value.op == "fmul"
        parts = [converted(self.b, x, F32) for x in self.operands(term.value.args if is_fused else [term.value])]
        return self.b("fmul", *parts) if is_fused else parts[0]


def _wide_terms(nest: Nest) -> dict[int, Term]:
    """The terms of a fold whose totals need widening, by the position of those."""
    if nest.op != "fold":
        return {}
    fold = as_fold(nest)
    if not any(total.type in (F16, BF16) for total in fold.totals):
        return {}
    terms = enumerate(fold.terms() or ())
    return {position: term for position, term in terms if needs_widening(term.value.type, term.combiner, fold.extents)}
