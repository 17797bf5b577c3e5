"""Finds the loops that count between constants, and writes out their trips."""

from typing import NamedTuple

from spvforge.ir.builder import Values
from spvforge.ir.nodes import Nest, Value, signed
from spvforge.ir.rewriter import Rewriter


class Count(NamedTuple):
    counter: Value  # a parameter of the loop's head
    step: int
    trips: int


def count_of(loop: Nest) -> Count | None:
    """How a loop counts, if it rises between constants and its counter does not wrap before it stops."""
    head, body = loop.blocks
    test = head.exit.selector
    if not test or test.op not in ("slt", "ult") or test.args[0] not in head.params:
        return None
    (counter, stop), position = test.args, head.params.index(test.args[0])
    start, following = loop.args[position], body.exit.args[position]
    if following.op != "add" or following.args[0] is not counter:
        return None
    if any(value.op != "const" for value in (start, stop, following.args[1])):
        return None
    first, end, step = signed(start), signed(stop), signed(following.args[1])
    if step <= 0 or end + step > 1 << counter.type.bits - 1 or (test.op == "ult" and min(first, end) < 0):
        return None
    return Count(counter, step, max(0, -((first - end) // step)))


def inline_trips(rewriter: Rewriter, loop: Nest, params: Values, count: int) -> Values:
    """Builds that many trips one after another, without their tests, and gives the next trip's parameters."""
    head, body = loop.blocks
    for _ in range(count):
        rewriter.inline(head, params)
        params = rewriter.inline(body)
    return params
