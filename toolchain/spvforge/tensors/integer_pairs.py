"""Lets a contraction of narrow integers take two steps at once, as a CPU's dot products do.

    fold 64 { (%k, %t) yield add %t, mul(sext(element %a, %i, %k), sext(element %b, %k, %j)) }
becomes
    fold 32 { (%k, %t) yield add %t, pair_dot(element %pairs_a, %i, %k, element %pairs_b, %k, %j) }

Each side is first written out, with two neighbours of 16 bits in a word. So its zero point and padding are done once.
"""

from spvforge.ir.builder import Builder, Values
from spvforge.ir.nodes import Function, Nest, Value, constant, signed
from spvforge.ir.types import I32
from spvforge.tensors.accesses import Accesses
from spvforge.tensors.contractions import Contraction, as_contraction
from spvforge.tensors.dataflow import needed
from spvforge.tensors.folds import folds_of
from spvforge.tensors.rewriter import TensorRewriter

_LEAST_REUSE = 16  # of each side, to pay for writing it out
_LEAST_STEPS = 8


def pair_dot(b: Builder, x: Value, y: Value) -> Value:
    """Builds the op from plain arithmetic: the products of the words' signed halves, added up."""
    lows = [b("ashr", b("shl", word, 16), 16) for word in (x, y)]
    highs = [b("ashr", word, 16) for word in (x, y)]
    return b("add", b("mul", *lows), b("mul", *highs))


def _range(value: Value) -> tuple[int, int]:
    """The least and the greatest value of a signed integer, as far as extensions and sums tell."""
    half = 1 << value.type.bits - 1
    if value.op == "const":
        return signed(value), signed(value)
    if value.op == "sext":
        return _range(value.args[0])
    if value.op == "zext":
        return 0, (1 << value.args[0].type.bits) - 1
    if value.op in ("add", "sub") and any(arg.op in ("const", "sext", "zext") for arg in value.args):
        (low, high), (least, most) = map(_range, value.args)
        low, high = (low + least, high + most) if value.op == "add" else (low - most, high - least)
        return (low, high) if -half <= low and high < half else (-half, half - 1)
    return -half, half - 1


def _is_short_product(accesses: Accesses, contraction: Contraction) -> bool:
    fold, sides, factors = contraction.fold, (contraction.rows, contraction.columns), contraction.factors()
    return (
        factors is not None
        and all(-(1 << 15) <= end < 1 << 15 for factor in factors for end in _range(factor))
        and all(accesses.extent(*side.loops) >= _LEAST_REUSE for side in sides)
        and accesses.extent(*fold.indices) >= _LEAST_STEPS
    )


class IntegerPairs(TensorRewriter):
    def applies(self, function: Function) -> bool:
        return "fold" in function.ops and not function.ops.isdisjoint(("sext", "zext"))

    def nest(self, old: Nest, args: tuple[Value, ...]) -> Values:
        if old.op == "generate" and [total.type for fold in folds_of(old.blocks[0]) for total in fold.totals] == [I32]:
            accesses = Accesses(old.blocks[0], old.args)
            contraction = as_contraction(accesses)
            if contraction and _is_short_product(accesses, contraction):
                return self._in_pairs(accesses, contraction)
        return super().nest(old, args)

    def _in_pairs(self, accesses: Accesses, contraction: Contraction) -> Values:
        b, block, fold = self.b, accesses.block, contraction.fold
        sizes = {loop: self.value(size) for loop, size in accesses.sizes.items()}
        paired = max(reversed(fold.indices), key=accesses.extent)
        length = sizes[paired]
        sizes[paired] = b("udiv", b("add", length, 1), 2)
        steps = [*(loop for loop in fold.indices if loop is not paired), paired]

        def written_out(factor: Value) -> tuple[Value, list[Value]]:
            loops = [*(loop for loop in block.params if loop in accesses.loops_of(factor)), *steps]

            def word(at: list[Value]) -> Values:
                def at_step(step: Value) -> Values:
                    self.values.update(dict.fromkeys(sizes, self.index(0)) | dict(zip(loops, at)) | {paired: step})
                    self.copy(contraction.code_of([factor]))
                    return [self.value(factor)]

                even = b("mul", at[-1], 2)
                odd = b("add", even, 1)
                exists = b("or", b("eq", b("and", length, 1), 0), b("slt", odd, length))
                (low,), (high,) = at_step(even), b.if_(exists, lambda: at_step(odd), lambda: [constant(I32, 0)])
                return [b("or", b("and", low, 0xFFFF), b("shl", high, 16))]

            return self.generate([sizes[loop] for loop in loops], word)[0], loops

        operands = [written_out(side.values[0]) for side in (contraction.rows, contraction.columns)]

        def element(indices: list[Value]) -> Values:
            def step(at: list[Value], totals: list[Value]) -> Values:
                known = dict(zip([*block.params, *steps], indices + at))
                x, y = (self.element(tensor, [known[loop] for loop in loops]) for tensor, loops in operands)
                return [b("add", totals[0], b("pair_dot", x, y))]

            self.values.update(zip(block.params, indices))
            self.copy(needed(contraction.outside, fold.initial))
            totals = self.fold([sizes[loop] for loop in steps], self.operands(fold.initial), step)
            self.values.update(zip(fold.nest.results, totals))
            self.copy(needed(contraction.outside, block.exit.args))
            return self.operands(block.exit.args)

        return self.generate([sizes[loop] for loop in block.params], element)
