"""Finds the rows of a kernel: the elements that share its folds."""

from typing import NamedTuple

from spvforge.ir.builder import Values
from spvforge.ir.nodes import Block, Value
from spvforge.tensors import costs
from spvforge.tensors.dataflow import dependents, has_effects
from spvforge.tensors.folds import folds_of


class Rows(NamedTuple):
    rank: int  # the leading dimensions, which tell the rows apart
    shared: list[Value]  # the instructions that a row computes once
    own: list[Value]  # those of each element

    def cost(self, sizes: Values) -> int:
        """The cost of one row."""
        shared, own = (sum(map(costs.instruction_cost, code)) for code in (self.shared, self.own))
        return shared + (1 + own) * costs.volume(sizes[self.rank :])


def split_rows(block: Block) -> Rows:
    """Splits a body into what a row shares and the rest. Without a shared fold, each element is a row."""
    folds = [fold.nest for fold in folds_of(block)]
    rank = len(block.params)
    if folds and not has_effects(block.body):
        while rank and dependents(block.body, block.params[rank - 1 :]).isdisjoint(folds):
            rank -= 1
    own = dependents(block.body, block.params[rank:])
    return Rows(
        rank, [value for value in block.body if value not in own], [value for value in block.body if value in own]
    )
