"""Writes the control flow of a gang. Where its lanes may part, each way is taken in turn under a mask.

Masks slow down loads and stores. So the code behind a bounds guard is also written without one, for the gangs that
pass the guard as a whole.
"""

from collections.abc import Callable, Iterable, Sequence

from spvforge.back.llvm.control_flow import Arrival
from spvforge.back.llvm.simd.guards import GuardWriter
from spvforge.back.llvm.simd.lanes import LIKELY
from spvforge.back.llvm.simd.strides import VARYING
from spvforge.back.llvm.types import spell
from spvforge.ir import ops
from spvforge.ir.nodes import Block, Nest, Value, constant, instructions_in
from spvforge.ir.types import BOOL


def _size(block: Block) -> int:
    return sum(1 for _ in instructions_in(block))


class MaskWriter(GuardWriter):
    # While a full gang has done nothing but load and compute, it can start again in the code for partial gangs.
    # This gives that code's label.
    restart: Callable[[], str] | None = None
    spare_copies = 0  # how many more nested guards may have their code written twice

    def instruction(self, value: Value) -> str:
        if value.op in ops.EFFECTS:
            self.restart = None
        return super().instruction(value)

    # Values that meet

    def _received(self, receivers: Iterable[Value], values: Iterable[Value]) -> list[str]:
        """Each value in the form that its receiver has."""
        return [
            self.vector(value) if self.strides.of(receiver) == VARYING else self.names[value]
            for receiver, value in zip(receivers, values)
        ]

    def _run(self, block: Block, receivers: Iterable[Value]) -> list[str]:
        self.instructions(block)
        return self._received(receivers, block.exit.args)

    def _bind(self, values: Iterable[Value], names: Iterable[str]) -> None:
        for value, name in zip(values, names):
            (self.vectors if self.strides.of(value) == VARYING else self.names)[value] = name

    def _types(self, values: Iterable[Value]) -> list[str]:
        return [self.wide(v.type) if self.strides.of(v) == VARYING else spell(v.type) for v in values]

    def _arrive(self, names: Sequence[str], label: str) -> Arrival:
        self.jump(label)
        return names, self.label

    def _merge(self, label: str, receivers: Sequence[Value], arrivals: Sequence[Arrival]) -> list[str]:
        self.start(label)
        types = self._types(receivers)
        return [self.phi(type, [(names[i], source) for names, source in arrivals]) for i, type in enumerate(types)]

    def _where(self, condition: str) -> str:
        """The active lanes in which a frozen vector is true."""
        return self.emit(f"and {self.wide(BOOL)} {self.mask}, {condition}") if self.mask else condition

    def _not(self, condition: str) -> str:
        return self.emit(f"xor {self.wide(BOOL)} {condition}, splat (i1 true)")

    def _frozen(self, value: Value) -> str:
        return self.emit(f"freeze {self.operand(value)}")

    # Choices

    def arms(self, nest: Nest, labels: Sequence[str]) -> None:
        if not self.lanes:
            return super().arms(nest, labels)
        merge, arrivals = self.new_label("merge"), []
        for block, label in zip(nest.blocks, labels):
            self.start(label)
            arrivals.append(self._arrive(self._run(block, nest.results), merge))
        self._bind(nest.results, self._merge(merge, nest.results, arrivals))

    def write_if(self, nest: Nest) -> None:
        """A gang that surely takes the larger arm, or an empty one, runs it with no further mask."""
        if not self.lanes or not self.strides.is_divergent(nest):
            return super().write_if(nest)
        (condition,), restart = nest.args, self.restart
        merge, arrivals, has_copy = self.new_label("merge"), [], False
        larger = max(nest.blocks, key=_size)
        for block, truth in sorted(zip(nest.blocks, (True, False)), key=lambda arm: arm[0] is not larger):
            is_copy = block is larger and not self.mask and self.spare_copies > 0
            if (is_copy or not block.body) and self.can_tell(condition, truth):
                whole, parted = self.new_label("whole"), self.new_label("parted")
                self.branch(self.surely(condition, truth), whole, parted, LIKELY if is_copy else None)
                self.start(whole)
                self.spare_copies -= not restart
                arrivals.append(self._arrive(self._run(block, nest.results), merge))
                self.spare_copies += not restart
                self.start(parted)
                has_copy |= is_copy
        if restart and has_copy:
            self.jump(restart())
        else:
            chosen = self._frozen(condition)
            arrivals.append(self._arrive(self._in_turn(nest, [chosen, self._not(chosen)]), merge))
        self._bind(nest.results, self._merge(merge, nest.results, arrivals))

    def write_switch(self, nest: Nest) -> None:
        if not self.lanes or not self.strides.is_divergent(nest):
            return super().write_switch(nest)
        type, selector = nest.args[0].type, self._frozen(nest.args[0])
        cases = [
            self.emit(f"icmp eq {self.wide(type)} {selector}, {self.vector(constant(type, n))}") for n in nest.cases
        ]
        listed = "zeroinitializer"
        for case in cases:
            listed = self.emit(f"or {self.wide(BOOL)} {listed}, {case}")
        self._bind(nest.results, self._in_turn(nest, [self._not(listed), *cases]))

    def _in_turn(self, nest: Nest, conditions: Sequence[str]) -> list[str]:
        """Runs each arm for the lanes in which its condition is true, if there are any."""
        outer, results = self.mask, ["zeroinitializer"] * len(nest.results)

        def blended(mask: str, block: Block) -> list[str]:
            self.mask = mask
            values = self._run(block, nest.results)
            self.mask = outer
            return [self.blend(mask, result.type, new, old) for result, new, old in zip(nest.results, values, results)]

        for block, condition in zip(nest.blocks, conditions):
            mask = self._where(condition)
            if not block.body:
                results = blended(mask, block)
                continue
            some, after, skipped = self.new_label("some"), self.new_label("after"), (results, self.label)
            self.branch(self.any(mask), some, after)
            self.start(some)
            results = self._merge(after, nest.results, [skipped, self._arrive(blended(mask, block), after)])
        return results

    def write_assert(self, value: Value) -> None:
        if self.lanes and not self.strides.is_uniform(value.args[0]):
            holds = Value("param", BOOL)
            fails = self.any(self._where(self._not(self._frozen(value.args[0]))))
            self.names[holds] = self.emit(f"xor i1 {fails}, true")
            value = Value(value.op, value.type, (holds,), value.attr, value.at)
        super().write_assert(value)

    # Loops

    def write_loop(self, loop: Nest) -> None:
        if not self.lanes:
            return super().write_loop(loop)
        self.restart = None
        head = loop.blocks[0]
        condition, initial = head.exit.selector, self._received(head.params, loop.args)
        assert condition
        if not self.strides.is_divergent(loop):
            self._together(loop, initial, lambda: self.names[condition])
            return self._bind(loop.results, self._received(loop.results, head.exit.args))
        is_repeatable = all(value.op in ops.PURE for value in head.body)
        if not self.mask and is_repeatable and self.spare_copies > 0 and self.can_tell(condition, True):
            self.spare_copies -= 1
            initial = self._together(loop, initial, lambda: self.surely(condition, True))
            self.spare_copies += 1
        self._until_all_leave(loop, initial)

    def _open_loop(self, types: Sequence[str], initial: Sequence[str]) -> tuple[list[str], Callable[[list[str]], None]]:
        """Starts a loop's header. Gives its phis, and a function that jumps back with their next values."""
        before, header = self.label, self.new_label("loop")
        self.jump(header)
        self.start(header)
        first, phis = len(self.lines), [self.register() for _ in types]
        self.lines += [""] * len(phis)

        def close(following: list[str]) -> None:
            self.jump(header)
            for line, (phi, type, start, later) in enumerate(zip(phis, types, initial, following), first):
                self.lines[line] = f"  {phi} = phi {type} [ {start}, %{before} ], [ {later}, %{self.label} ]"

        return phis, close

    def _together(self, loop: Nest, initial: Sequence[str], goes_on: Callable[[], str]) -> list[str]:
        """Loops with the same lanes throughout. Gives the last values of the head's params."""
        head, body = loop.blocks
        inside, done = self.new_label("body"), self.new_label("done")
        params, close = self._open_loop(self._types(head.params), initial)
        self._bind(head.params, params)
        self.instructions(head)
        self.branch(goes_on(), inside, done, head.exit.weights)
        self.start(inside)
        close(self._run(body, head.params))
        self.start(done)
        return params

    def _until_all_leave(self, loop: Nest, initial: Sequence[str]) -> None:
        """A lane that has left keeps its results, and goes on computing values that nothing reads."""
        (head, body), outer, count = loop.blocks, self.mask, len(loop.results)
        assert head.exit.selector
        inside, done = self.new_label("body"), self.new_label("done")
        (mask, *phis), close = self._open_loop(
            [self.wide(BOOL), *self._types([*loop.results, *head.params])],
            [outer or "splat (i1 true)", *["zeroinitializer"] * count, *initial],
        )
        self.mask = mask
        self._bind(head.params, phis[count:])
        offered = self._run(head, loop.results)
        results = [self.blend(mask, result.type, new, old) for result, new, old in zip(loop.results, offered, phis)]
        self.mask = staying = self._where(self._frozen(head.exit.selector))
        self.branch(self.any(staying), inside, done)
        self.start(inside)
        close([staying, *results, *self._run(body, head.params)])
        self.start(done)
        self.mask = outer
        self._bind(loop.results, results)
