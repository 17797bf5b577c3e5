"""Recognises the loops that count, as `Builder.for_` makes them, and what does not change while a loop runs."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from spvforge.ir.nodes import Block, Nest, Value, results_of, signed
from spvforge.ir.ops import DIVISIONS, PURE, SPECULATABLE
from spvforge.ir.rewriter import Rewriter

_DIVISIONS = DIVISIONS | {"index_div", "index_mod"}


class Counted(NamedTuple):
    loop: Nest
    counter: Value
    start: Value
    stop: Value
    step: Value

    @property
    def body(self) -> Block:
        return self.loop.blocks[1]

    @property
    def carried(self) -> list[Value]:
        return self.loop.blocks[0].params[1:]


def as_counted(loop: Value) -> Counted | None:
    """The parts of a loop whose counter rises while it is below the stop, as a signed number."""
    if not isinstance(loop, Nest) or loop.op != "loop":
        return None
    head, body = loop.blocks
    test = head.exit.selector
    if not test or head.body != [test] or test.op != "slt" or head.params[:1] != [test.args[0]]:
        return None
    (counter, stop), following = test.args, body.exit.args[0]
    if following.op != "add" or following.args[0] is not counter or not set(head.exit.args) <= set(head.params[1:]):
        return None
    step = following.args[1]
    is_fixed = defined_in(loop.blocks).keys().isdisjoint([stop, step]) and (step.op != "const" or signed(step) > 0)
    return Counted(loop, counter, loop.args[0], stop, step) if is_fixed else None


def defined_in(blocks: Iterable[Block]) -> dict[Value, None]:
    """The parameters, instructions and results of the blocks, at any depth and in order."""
    found: dict[Value, None] = {}
    for block in blocks:
        found |= dict.fromkeys(block.params)
        for value in block.body:
            if isinstance(value, Nest):
                found |= defined_in(value.blocks)
            found |= dict.fromkeys((value, *results_of(value)))
    return found


def is_speculatable(value: Value) -> bool:
    if value.op in _DIVISIONS:
        return value.args[1].op == "const" and signed(value.args[1]) > 0
    return value.op in PURE and value.op in SPECULATABLE and value.op != "builtin"


def varying_in(blocks: list[Block]) -> set[Value]:
    """What the blocks define, except for what could as well be computed before them."""
    varying = set(defined_in(blocks))
    for block in blocks:
        discard_invariants(varying, block)
    return varying


def discard_invariants(varying: set[Value], block: Block) -> None:
    for value in block.body:
        if isinstance(value, Nest):
            for nested in value.blocks:
                discard_invariants(varying, nested)
        elif is_speculatable(value) and varying.isdisjoint(value.args):
            varying.discard(value)


def hoist(code: Rewriter, inside: Collection[Value], value: Value) -> Value:
    """The new form, here, of a value that does not vary. `inside` has what the loop defines."""
    if value in inside and value.op != "param":
        missing, pending = {value}, [value]
        for each in pending:
            found = [arg for arg in dict.fromkeys(each.args) if arg in inside and arg.op != "param"]
            pending += (arg for arg in found if arg not in missing)
            missing.update(found)
        code.copy(each for each in inside if each in missing)
    return code.value(value)
