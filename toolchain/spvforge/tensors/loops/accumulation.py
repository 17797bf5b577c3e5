"""Finds whether what a loop carries are totals: values that only take in terms, so that the order is free.

A total may pass through branches and inner loops on its way, as in a sum over a matrix or over the positive elements.
"""

from spvforge.ir.analysis.pointers import flows_in
from spvforge.ir.nodes import Nest, Value, blocks_in, instructions_in
from spvforge.ir.ops import PURE
from spvforge.tensors.folds import term_of
from spvforge.tensors.loops.counted import Counted

# Other ways to add a term: the combiner, and which operand is the total.
_ADDS = {"sub": ("add", [True, False]), "fsub": ("fadd", [True, False]), "fma": ("fadd", [False, False, True])}


def combiners_of(loop: Counted) -> list[str] | None:
    """The combiner of each carried value, if all are totals that nothing else in the body depends on."""
    sources: dict[Value, list[Value]] = {}  # of the results and parameters of the nests in the body
    for receiver, source in flows_in(loop.body):
        sources.setdefault(receiver, []).append(source)
    reached = _reached(loop, sources)
    selectors = [block.exit.selector for block in blocks_in(loop.body)]
    for value in instructions_in(loop.body):
        if value.op != "loop" and value.op not in PURE and not reached.isdisjoint(value.args):
            return None
        if isinstance(value, Nest) and value.op not in ("loop", "if", "switch"):
            selectors += [each for block in value.blocks for each in block.exit.args]
    if not reached.isdisjoint(selectors):
        return None
    found = [_combiners(*pair, sources, reached) for pair in zip(loop.carried, loop.body.exit.args[1:])]
    combiners = [each.pop() for each in found if each and len(each) == 1]
    return combiners if len(combiners) == len(found) else None


def _reached(loop: Counted, sources: dict[Value, list[Value]]) -> set[Value]:
    """All that depends on a carried value."""
    users: dict[Value, list[Value]] = {}
    for user, inputs in (*sources.items(), *((value, value.args) for value in instructions_in(loop.body))):
        for each in inputs:
            users.setdefault(each, []).append(user)
    found, pending = set(loop.carried), list(loop.carried)
    for value in pending:
        pending += set(users.get(value, ())) - found
        found.update(users.get(value, ()))
    return found


def _combiners(
    total: Value, following: Value, sources: dict[Value, list[Value]], reached: set[Value]
) -> set[str] | None:
    """The combiners on the ways from `following` back to `total`. None if a way leads elsewhere."""
    combiners: set[str] = set()
    pending = [following]
    for value in pending:
        if value is total:
            continue
        earlier = [each for each in value.args[-2:] if each in reached]
        if len(earlier) == 1 and (term := term_of(earlier[0], value)):
            combiners.add(term.combiner)
        elif value.op in _ADDS and [each in reached for each in value.args] == _ADDS[value.op][1]:
            combiners.add(_ADDS[value.op][0])
        elif value.op == "select" and value.args[0] not in reached:
            earlier = list(value.args[1:])
        elif value in sources and value.op != "select":
            earlier = sources[value]
        else:
            return None
        pending += (each for each in earlier if each not in pending)
    return combiners
