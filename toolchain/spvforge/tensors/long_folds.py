"""Cuts long folds into pieces.

    generate { fold 65536 { (%k, %t) yield fadd %t, element %x, %k } }
    ->      %parts = generate 16 { (%p) fold 4096 { (%k, %t) yield fadd %t, element %x, %p * 4096 + %k } }
            generate { fold 16 { (%p, %t) yield fadd %t, element %parts, %p } }

Where the order is free, one kernel folds each piece and another folds the pieces' totals, so that a sum of a million
numbers uses all cores. The pieces follow from the shapes alone, so every run adds in the same order.

Where the order is fixed, and for a contraction of unknown length, a GPU gets one launch for each piece, because drivers
end a kernel that loops for too long.

Runs before fusion, when a body has at most its own fold.
"""

from spvforge.ir.builder import Values
from spvforge.ir.formulas import compound
from spvforge.ir.nodes import Function, Module, Nest, Value
from spvforge.tensors import build, costs
from spvforge.tensors.costs import ceil_divide
from spvforge.tensors.dataflow import has_effects, inputs_of, is_computed_in, needed
from spvforge.tensors.folds import Fold, Term, folds_of, is_contraction
from spvforge.tensors.rewriter import TensorRewriter

_PIECE = 4096  # steps
_LONGEST = 16_384  # steps of a fold that stays whole, if there are enough of them to keep a device busy
_ENOUGH_FOLDS = 64
_UNKNOWN_PIECES = 256


class LongFolds(TensorRewriter):
    def __init__(self, module: Module, limits_loops: bool) -> None:
        super().__init__(module)
        self._limits_loops = limits_loops

    def applies(self, function: Function) -> bool:
        return "fold" in function.ops

    def nest(self, old: Nest, args: tuple[Value, ...]) -> Values:
        folds = folds_of(old.blocks[0]) if old.op == "generate" else []
        if len(folds) != 1 or has_effects(old.blocks[0].body):
            return super().nest(old, args)
        (fold,) = folds
        if is_computed_in(old.blocks[0], fold.extents):  # each element folds for a time of its own
            return super().nest(old, args)
        is_static = all(extent.op == "const" for extent in fold.extents)
        steps, are_few = costs.volume(fold.extents), costs.volume(args) < _ENOUGH_FOLDS
        terms, has_reuse = fold.terms(), not is_static and is_contraction(old)
        if terms and not has_reuse:
            most_steps = 2 * _PIECE if are_few else _LONGEST
            is_worth_cutting = steps > most_steps if is_static else are_few
            if is_worth_cutting:
                return self._side_by_side(old, args, fold, terms)
        elif self._limits_loops and (steps > _LONGEST or not is_static):
            return self._in_turn(old, args, fold)
        return super().nest(old, args)

    def _start(self, old: Nest, fold: Fold, indices: Values) -> None:
        """Builds what the fold needs of the body around it."""
        self.values.update(zip(old.blocks[0].params, indices))
        self.copy(needed(old.blocks[0].body, inputs_of(fold.nest)))

    def _finish(self, old: Nest, fold: Fold, totals: Values) -> Values:
        """Builds the rest of the body, given the fold's totals."""
        self.values.update(zip(fold.nest.results, totals))
        body = old.blocks[0].body
        self.copy(value for value in body if value is not fold.nest)
        return self.operands(old.blocks[0].exit.args)

    def _side_by_side(self, old: Nest, sizes: Values, fold: Fold, terms: list[Term]) -> Values:
        """One kernel folds each piece, and a second one folds their totals."""
        b, extents = self.b, self.operands(fold.extents)
        steps = build.product(b, extents, self.index_type)
        if steps.op == "const":
            count = min(ceil_divide(steps.literal, _PIECE), _LONGEST)
            pieces = self.index(next((n for n in range(count, 2 * count) if steps.literal % n == 0), count))
        else:
            pieces = self.index(_UNKNOWN_PIECES)
        length = compound.ceil_divide_unsigned(b, steps, pieces)
        is_even = steps.op == "const" and steps.literal % pieces.literal == 0
        identities = [compound.identity(term.combiner, term.value.type) for term in terms]

        def combined(totals: Values, values: Values) -> Values:
            return [compound.combine(b, term.combiner, *pair) for term, *pair in zip(terms, totals, values)]

        def piece(indices: list[Value]) -> Values:
            *outer, number = indices
            self._start(old, fold, outer)
            first = b("mul", number, length)

            def step(at: list[Value], totals: list[Value]) -> Values:
                self.values.update(zip(fold.indices, build.delinearize(b, b("add", first, at[0]), extents)))
                self.copy(fold.term_code())
                return combined(totals, self.operands(term.value for term in terms))

            own_length = length if is_even else b("smin", length, b("smax", b("sub", steps, first), 0))
            return self.fold([own_length], identities, step)

        partial_totals = self.generate([*sizes, pieces], piece)

        def whole(indices: list[Value]) -> Values:
            def step(at: list[Value], totals: list[Value]) -> Values:
                return combined(totals, [self.element(each, [*indices, *at]) for each in partial_totals])

            self._start(old, fold, indices)
            return self._finish(old, fold, self.fold([pieces], self.operands(fold.initial), step))

        return self.generate(sizes, whole)

    def _in_turn(self, old: Nest, sizes: Values, fold: Fold) -> Values:
        """A loop of the host launches one kernel for each piece, which goes on from the totals so far."""
        b, extents = self.b, self.operands(fold.extents)
        steps = build.product(b, extents, self.index_type)

        def initial(indices: list[Value]) -> Values:
            self._start(old, fold, indices)
            return self.operands(fold.initial)

        def tensors(buffers: Values) -> list[Value]:
            return [build.stored(b, buffer, total.type, sizes) for buffer, total in zip(buffers, fold.totals)]

        def piece(first: Value, buffers: Values) -> Values:
            before, length = tensors(buffers), b("smin", b("sub", steps, first), _LONGEST)

            def step(at: list[Value], totals: list[Value]) -> Values:
                return self.inline(fold.block, [*build.delinearize(b, b("add", first, at[0]), extents), *totals])

            def after(indices: list[Value]) -> Values:
                self._start(old, fold, indices)
                return self.fold([length], [self.element(each, indices) for each in before], step)

            return [build.buffer_of(b, each) for each in self.generate(sizes, after)]

        first_totals = [build.buffer_of(b, each) for each in self.generate(sizes, initial)]
        totals = tensors(b.for_((self.index(0), steps, self.index(_LONGEST)), first_totals, piece))

        def finished(indices: list[Value]) -> Values:
            self.values.update(zip(old.blocks[0].params, indices))
            return self._finish(old, fold, [self.element(each, indices) for each in totals])

        return self.generate(sizes, finished)
