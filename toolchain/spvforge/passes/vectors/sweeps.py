"""Turns each `sweep` into a loop. One whose elements only a later sweep reads, index by index, is fused into that.

    %1 = sweep 200 { ^(%i): yield exp (pick %0, %i) }
    sweep 200 { ^(%i): store (access %m, %i), (pick %1, %i) }
        =>  for %i below 200 { store (access %m, %i), exp (pick %0, %i) }

Afterwards there is no `sweep`; a long vector is filled by `replace`.
"""

from collections.abc import Iterator

from spvforge.ir.builder import Values
from spvforge.ir.nodes import Block, Function, Nest, Value, blocks_in, constant, exit_operands, undefined
from spvforge.ir.ops import OPS, Effect
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import I32


def _within(value: Value) -> Iterator[Value]:
    """The instruction, and all in its blocks."""
    yield value
    for block in value.blocks if isinstance(value, Nest) else ():
        yield from (inner for nested in blocks_in(block) for inner in nested.body)


def _effects(value: Value) -> set[Effect]:
    rows = (OPS[inner.op] for inner in _within(value))
    return {Effect.WRITE if row.convergent else row.effect for row in rows}


def _users(function: Function) -> dict[Value, list[Value | None]]:
    """The instructions that use each long vector, with None for an exit."""
    users: dict[Value, list[Value | None]] = {}
    for block in blocks_in(function.block):
        uses = [(arg, value) for value in block.body for arg in value.args]
        for operand, user in (*uses, *((operand, None) for operand in exit_operands(block.exit))):
            if operand.type.kind == "long":
                users.setdefault(operand, []).append(user)
    return users


def _fuse(block: Block, users: dict[Value, list[Value | None]], hosts: dict[Nest, Nest]) -> None:
    """Notes in `hosts` the sweep in whose loop each fused one of `block` runs."""
    readers: dict[Value | None, Nest] = {}  # for each pick at a later sweep's own index, that sweep's host or itself
    undisturbed: set[Nest] = set()  # the later sweeps up to whose end nothing writes memory
    for value in reversed(block.body):
        effects = _effects(value)
        if isinstance(value, Nest) and value.op == "sweep":
            found = [readers.get(user) for result in value.results for user in users.get(result, ())]
            host = found[0] if found and found.count(found[0]) == len(found) else None
            can_move = Effect.WRITE not in effects and (Effect.READ not in effects or host in undisturbed)
            if host and can_move and value.args == host.args[:1]:
                hosts[value] = host
            index = value.blocks[0].params[0]
            picks = (inner for inner in _within(value) if inner.op == "pick" and inner.args[1] is index)
            readers.update(dict.fromkeys(picks, hosts.get(value, value)))
            undisturbed.add(value)
        if Effect.WRITE in effects:
            undisturbed.clear()


class Sweeps(Rewriter):
    def applies(self, function: Function) -> bool:
        return "sweep" in function.ops

    def body(self, old: Function, params: Values) -> Values:
        self.rebuild_callees(old)
        self.hosts: dict[Nest, Nest] = {}
        self.guests: dict[Nest, list[Nest]] = {}
        self.elements: dict[Value, Value] = {}  # of each fused result, at its host's index
        users = _users(old)
        for block in blocks_in(old.block):
            if any(value.op == "sweep" for value in block.body):
                _fuse(block, users, self.hosts)
        return super().body(old, params)

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        if old.op == "pick" and old.args[0] in self.elements:
            return self.elements[old.args[0]]
        return super().instruction(old, args)

    def nest(self, old: Nest, args: tuple[Value, ...]) -> Values:
        if old.op != "sweep":
            return super().nest(old, args)
        if old in self.hosts:
            self.guests.setdefault(self.hosts[old], []).append(old)
            return old.results
        b, (count, *initial) = self.b, args
        carried = len(initial)

        def step(index: Value, values: Values) -> Values:
            for guest in self.guests.get(old, ()):
                self.elements.update(zip(guest.results, self.inline(guest.blocks[0], [index])))
            given = self.inline(old.blocks[0], [index, *values[:carried]])
            made = zip(values[carried:], given[carried:])
            return [*given[:carried], *(b.pure("replace", whole.type, (whole, index, new)) for whole, new in made)]

        empty = [undefined(result.type) for result in old.results[carried:]]
        return b.for_((constant(I32, 0), count, constant(I32, 1)), [*initial, *empty], step)
