"""Turns variables into SSA values, where every use loads or stores one fixed part of them.

Needs structured code: with it, the values that meet after a nest are simply the ones that the nest stores. Afterwards a
variable is left only if it is indexed at run time, accessed in parts that overlap, or passed on as a pointer.
"""

from functools import partial

from spvforge.ir.builder import Values
from spvforge.ir.nodes import Block, Function, Nest, Value, exit_operands, root_of, undefined, uses_any
from spvforge.ir.ops import COLLECTIVE
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.type_rules import types_of
from spvforge.ir.types import Type

Slot = tuple[Value, tuple[int, ...], Type]  # a variable, the path to a part of it, and that part's type
# No variable is used both inside these and outside.
_SELF_CONTAINED = ("generate", "parallel", "forall", "launch", "update")


class Promote(Rewriter):
    def applies(self, function: Function) -> bool:
        return "variable" in function.ops

    def body(self, old: Function, params: Values) -> Values:
        self.rebuild_callees(old)
        self.uses = _Uses(old)
        self.current: dict[Slot, Value] = {}
        return super().body(old, params)

    def _read(self, slots: list[Slot]) -> list[Value]:
        return [self.current.get(slot) or undefined(slot[2]) for slot in slots]

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        slot = self.uses.slots.get(old)
        if slot is None or slot[0] in self.uses.escaped:
            return super().instruction(old, args)
        if old.op == "store":
            self.current[slot] = args[1]
        return self._read([slot])[0]

    def nest(self, old: Nest, args: tuple[Value, ...]) -> Values:
        slots = [slot for slot in self.uses.stored[old] if slot[0] not in self.uses.escaped]
        if not slots or old.op in _SELF_CONTAINED:
            return super().nest(old, args)
        before = self._read(slots)

        def arm(block: Block) -> Values:
            self.current.update(zip(slots, before))
            return [*self.inline(block), *self._read(slots)]

        def head(params: Values) -> tuple[Value, Values]:
            self.current.update(zip(slots, params[len(args) :]))
            condition, results = self.loop_head(old.blocks[0], params[: len(args)])
            return condition, [*results, *self._read(slots)]

        def body(*_: Values) -> Values:
            return [*self.inline(old.blocks[1]), *self._read(slots)]

        def step(params: Values) -> Values:
            self.current.update(zip(slots, params[len(args) :]))
            return [*self.inline(old.blocks[0], params[: len(args)]), *self._read(slots)]

        arms = [partial(arm, block) for block in old.blocks]
        if old.op == "loop":
            results = self.b.loop([*args, *before], head, body, old.blocks[0].exit.weights, old.unrolling)
        elif old.op == "fold":
            block = self.b.block(types_of([*args, *before]), step)
            results = self.b.nest(old.op, [*args, *before], [block], types_of(block.exit.args), old.attr)
        elif old.op == "if":
            results = self.b.if_(args[0], arms[0], arms[1], old.weights)
        else:
            results = self.b.switch(args[0], old.cases, arms)
        self.current.update(zip(slots, results[len(old.results) :]))
        return results


class PromoteAroundCollectives(Promote):
    """LLVM promotes variables itself, but not those that every invocation must keep across a barrier."""

    def applies(self, function: Function) -> bool:
        return super().applies(function) and uses_any(self.module, COLLECTIVE)


class _Uses:
    """The slots that each load, store and nest of a function touches. An `escaped` variable stays in memory."""

    def __init__(self, function: Function) -> None:
        self.slots: dict[Value, Slot] = {}  # of loads and stores
        self.stored: dict[Nest, dict[Slot, None]] = {}
        self.escaped: set[Value] = set()
        self._scan(function.block, {})
        paths = {slot[:2] for slot in self.slots.values()}
        self.escaped.update(root for root, path in paths if any((root, path[:n]) in paths for n in range(len(path))))

    def _scan(self, block: Block, stored: dict[Slot, None]) -> None:
        for value in block.body:
            operands = value.args
            if value.op in ("load", "store") and (slot := _slot(operands[0])):
                self.slots[value] = slot
                operands = operands[1:]
                if operands:
                    stored[slot] = None
            if value.op != "access":
                self._escape(operands)
            if isinstance(value, Nest):
                inner = self.stored[value] = {}
                for nested in value.blocks:
                    self._scan(nested, inner)
                stored.update({} if value.op in _SELF_CONTAINED else inner)
        self._escape(exit_operands(block.exit))

    def _escape(self, operands: Values) -> None:
        self.escaped.update(root_of(operand) for operand in operands if operand.type.kind == "pointer")


def _slot(pointer: Value) -> Slot | None:
    root, *path = pointer.args if pointer.op == "access" else (pointer,)
    if root.op != "variable" or any(index.op != "const" for index in path):
        return None
    return root, tuple(index.literal for index in path), pointer.type.element
