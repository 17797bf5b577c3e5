"""Finds the two sides of a contraction, as in a matrix product: what its rows share, and what its columns share."""

from collections.abc import Collection
from itertools import combinations
from typing import NamedTuple

from spvforge.ir.builder import Values
from spvforge.ir.nodes import Nest, Value, results_of
from spvforge.tensors.accesses import Accesses
from spvforge.tensors.dataflow import dependents, has_effects, inputs_of, needed
from spvforge.tensors.folds import Fold


class Side(NamedTuple):
    loops: list[Value]  # of the result, which the other side does not depend on
    values: list[Value]  # that it gives to each step of the fold, with all its padding and conversions done


class Contraction(NamedTuple):
    fold: Fold
    rows: Side
    columns: Side  # Its last loop comes after those of the rows.
    batch: list[Value]  # the result's other loops
    step: list[Value]  # the instructions that combine the sides and the totals. They read no memory.
    outside: list[Value]  # the body's instructions beside the fold

    def code_of(self, values: Values) -> list[Value]:
        return needed([*self.outside, *self.fold.block.body], values)

    def factors(self) -> list[Value] | None:
        """The one value of each side, if a step only adds their product to the one total."""
        if [value.op for value in self.step] not in (["mul", "add"], ["fmul", "fadd"]):
            return None
        (product, total), factors = self.step, [*self.rows.values, *self.columns.values]
        is_sum = self.fold.block.exit.args == (total,) and set(total.args) == {product, *self.fold.totals}
        is_product = len(self.rows.values) == len(self.columns.values) == 1 and set(product.args) == set(factors)
        return factors if is_sum and is_product else None


def as_contraction(accesses: Accesses) -> Contraction | None:
    """Splits a kernel into two sides, if it is one fold whose steps only combine what those give."""
    block = accesses.block
    if len(accesses.folds) != 1 or has_effects(block.body):
        return None
    (fold,) = accesses.folds
    own = {*block.params, *fold.indices, *(each for v in (*block.body, *fold.block.body) for each in results_of(v))}
    rows, columns = _loops_of_sides(accesses)
    if not rows or not columns or not own.isdisjoint(fold.extents):
        return None

    def has_both(value: Value) -> bool:
        return not accesses.loops_of(value).isdisjoint(rows) and not accesses.loops_of(value).isdisjoint(columns)

    mixed = dependents(fold.block.body, [*fold.totals, *filter(has_both, fold.block.body)])
    step = [value for value in fold.block.body if value in mixed]
    inputs = dict.fromkeys([*(each for value in step for each in inputs_of(value)), *fold.block.exit.args])
    given = [value for value in inputs if value in own and value not in mixed]
    if any(isinstance(value, Nest) or value.op in ("element", "load", "access") for value in step):
        return None
    if any(has_both(value) or not value.type.bits for value in given):
        return None
    left = [value for value in given if accesses.loops_of(value).isdisjoint(columns)]
    right = [value for value in given if value not in left]
    batch = [loop for loop in block.params if loop not in (*rows, *columns)]
    outside = [value for value in block.body if value is not fold.nest]
    return Contraction(fold, Side(rows, left), Side(columns, right), batch, step, outside)


def _loops_of_sides(accesses: Accesses) -> tuple[list[Value], list[Value]]:
    """The loops of the rows and of the columns: those that tell apart the two reads which are shared most."""
    loops = accesses.moving(accesses.block.params)
    reads = [read.steps for read in accesses.stepping_reads()]

    def only_in(steps: Collection[Value], other_steps: Collection[Value]) -> list[Value]:
        return [loop for loop in loops if loop in steps and loop not in other_steps]

    pairs = [(only_in(first, second), only_in(second, first)) for first, second in combinations(reads, 2)]
    one, other = max(pairs, key=lambda pair: min(accesses.extent(*side) for side in pair), default=([], []))
    return (other, one) if one and other and loops.index(one[-1]) > loops.index(other[-1]) else (one, other)
