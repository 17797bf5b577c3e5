"""Rebuilds an if, switch or loop so that the values which cross its borders are grouped in another way."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from spvforge.ir.builder import Values
from spvforge.ir.nodes import Block, Nest, Value
from spvforge.ir.rewriter import Rewriter

REGROUPED = ("if", "switch", "loop")


class Grouping(NamedTuple):
    send: Callable[[Values], Values]  # from the values as they were grouped, to those that now cross
    receive: Callable[[Values], Values]  # and back


def regroup(rewriter: Rewriter, old: Nest, args: Values, grouping: Callable[[list[Value]], Grouping]) -> Values:
    """Builds `old` again, and gives its results. `grouping` is asked about those, and about a loop's old parameters."""
    b, results = rewriter.b, grouping(old.results)

    def arm(block: Block, values: Grouping) -> Values:
        return values.send(rewriter.inline(block))

    if old.op == "loop":
        carried = grouping(old.blocks[0].params)

        def head(params: Values) -> tuple[Value, Values]:
            condition, leaving = rewriter.loop_head(old.blocks[0], carried.receive(params))
            return condition, results.send(leaving)

        weights = old.blocks[0].exit.weights
        return results.receive(b.loop(carried.send(args), head, lambda *_: arm(old.blocks[1], carried), weights))
    arms = [partial(arm, block, results) for block in old.blocks]
    if old.op == "if":
        return results.receive(b.if_(args[0], arms[0], arms[1], old.weights))
    return results.receive(b.switch(args[0], old.cases, arms))
