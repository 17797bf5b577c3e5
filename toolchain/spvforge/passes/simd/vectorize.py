"""Builds a block of scalar code for all lanes of a gang. Where lanes may part, each way is taken in turn under a mask.

    %x: f32 = load %p              becomes    %x: <8 x f32> = vector_load(4) %p
    %c: i1 = folt %x, 0.0                     %c: <8 x i1> = folt %x, 0.0
    if %c { store %q, %x }                    if any of %c { vector_store(4) %q, %x, %c }

Masks slow down loads and stores. So the code behind a bounds guard is also built without one, for the gangs that pass
the guard as a whole.
"""

from collections.abc import Callable, Iterable
from functools import partial, reduce
from typing import NamedTuple

from spvforge.ir import ops, types
from spvforge.ir.attributes import Weights
from spvforge.ir.builder import Arm, Values
from spvforge.ir.nodes import Block, Nest, Value, constant, count_instructions, instructions_in, undefined
from spvforge.ir.types import BOOL, I32
from spvforge.passes.simd import arithmetic, memory
from spvforge.passes.simd.gang import LIKELY, TRUE, Gang, Mask
from spvforge.passes.simd.guards import EarlyGuards, can_tell, main_way, surely
from spvforge.passes.simd.runs import Run, Runs
from spvforge.passes.simd.strides import UNIFORM, VARYING, Strides

_KNOWN_OPS = ops.PURE | ops.MEMORY_ACCESS | {"if", "switch", "loop", "assert"}
_WIDENED_OPS = ops.ELEMENTWISE | ops.MEMORY_ACCESS | {"access", "generic", "builtin", "assert"}
_MOST_COPIES = 2  # of nested guards; each can double the code that LLVM must optimise
_LARGEST_COPY = 1000  # instructions
_NEARLY_ALWAYS = Weights(2000, 1)  # with less, LLVM computes both arms


def has_known_ops(block: Block) -> bool:
    """Whether `Strides` can analyse the block, and its runs may be interleaved."""
    return all(value.op in _KNOWN_OPS for value in instructions_in(block))


def can_widen(strides: Strides) -> bool:
    """Whether all that differs between lanes is a scalar or a pointer, from an op that has a wide form."""
    return all(
        value.type.kind not in ("vector", "array", "struct") and (not value.args or value.op in _WIDENED_OPS)
        for value, shape in strides.shapes.items()
        if shape != UNIFORM
    )


def run_gang(gang: Gang, block: Block, count: Value | None, otherwise: Callable[[], None] | None) -> None:
    """Builds `block` for a full gang that no early guard divides, and again for any other gang, if there can be one.

    `count` is how many lanes are active, at least 1, if not all are. `otherwise` builds the other gangs in its own way.
    """
    b, guards = gang.b, EarlyGuards(block, gang.strides)
    mask = _first_lanes(gang, count) if count else None
    walker = _Walker(gang)
    for value in guards.instructions:
        walker.instruction(value, mask)
    walker.done.update(guards.instructions)
    tests, agreed = [b("uge", count, gang.lanes) if count else TRUE], {}
    for guard, ways in guards.ways.items():
        is_agreed, agreed[guard] = _test_early(gang, guard.args[0], *ways)
        tests.append(is_agreed)
    whole = partial(walker.instructions, block, _Path(None, _MOST_COPIES, agreed))
    b.if_(gang.all_of(tests), whole, otherwise or partial(walker.instructions, block, _Path(mask, 0, {})), LIKELY)


def _test_early(gang: Gang, condition: Value, main: bool, other: bool | None = None) -> tuple[Value, Value]:
    """Whether all lanes agree on a condition, and if so its value. The usual gang pays only for the first test."""
    b, takes_main = gang.b, surely(gang, condition, main)
    if other is None:
        return takes_main, constant(BOOL, main)
    (is_agreed,) = b.if_(takes_main, lambda: [TRUE], lambda: [surely(gang, condition, other)], _NEARLY_ALWAYS)
    return is_agreed, takes_main if main else b.not_(takes_main)


def run_masked(gang: Gang, block: Block, count: Value | None) -> None:
    """Builds `block` once, for any gang."""
    _Walker(gang).instructions(block, _Path(_first_lanes(gang, count) if count else None, 0, {}))


def _first_lanes(gang: Gang, count: Value) -> Value:
    b = gang.b
    return b("slt", gang.steps(I32), b.splat(b.resize(b("umin", count, gang.lanes), I32), gang.lanes))


class _Path(NamedTuple):
    """What is known on the way to some code."""

    mask: Mask
    spare_copies: int  # how many more nested guards may have their code built twice
    agreed: dict[Nest, Value]  # the guards on which all lanes agree, and their conditions as scalars

    def may_copy(self, *blocks: Block) -> bool:
        return not self.mask and self.spare_copies > 0 and sum(map(count_instructions, blocks)) <= _LARGEST_COPY

    def in_copy(self) -> "_Path":
        return self._replace(spare_copies=self.spare_copies - 1)

    def under(self, mask: Value) -> "_Path":
        return self._replace(mask=mask)


class _Walker:
    def __init__(self, gang: Gang) -> None:
        self.gang, self.b, self.strides = gang, gang.b, gang.strides
        self.done: set[Value] = set()  # computed before the block
        self._runs = Runs(gang.strides, gang.lanes)

    def instructions(self, block: Block, path: _Path) -> None:
        runs = self._runs.in_block(block)
        for value in block.body:
            self.b.at = value.at
            if isinstance(value, Nest):
                build = {"if": self._if, "switch": self._switch, "loop": self._loop}[value.op]
                self._bind(value.results, build(value, path))
            elif value in runs:
                if value is runs[value].anchor:
                    self._run(runs[value], path.mask)
            elif value not in self.done:
                self.instruction(value, path.mask)

    def instruction(self, value: Value, mask: Mask) -> None:
        gang, b = self.gang, self.b
        b.at = value.at
        if self.strides.is_uniform(value):
            gang.rewriter.values[value] = arithmetic.for_first_lane(gang, value)
        elif value.op == "load":
            (gang.vectors[value],) = memory.load_or_store(gang, value, mask)
        elif value.op == "store":
            memory.load_or_store(gang, value, mask)
        elif value.op == "assert":
            fails = gang.within(mask, b.not_(self._frozen(value.args[0])))
            b.effect("assert", types.VOID, (b.not_(gang.any_active(fails)),), value.attr)
        elif value.op != "access":
            arithmetic.compute(gang, value, mask)

    def _run(self, run: Run, mask: Mask) -> None:
        move = memory.load_run if run.anchor.op == "load" else memory.store_run
        self.gang.vectors.update(zip(run.accesses, move(self.gang, run, mask)))

    def _frozen(self, value: Value) -> Value:
        return self.gang.frozen(self.gang.vector(value))

    # Values that meet

    def _received(self, receivers: Iterable[Value], values: Iterable[Value]) -> list[Value]:
        """Each value in the form that its receiver has."""
        return [
            self.gang.vector(value) if self.strides.of(receiver) == VARYING else self.gang.first(value)
            for receiver, value in zip(receivers, values)
        ]

    def _bind(self, receivers: Iterable[Value], values: Iterable[Value]) -> None:
        for receiver, value in zip(receivers, values):
            if self.strides.of(receiver) == VARYING:
                self.gang.vectors[receiver] = value
            else:
                self.gang.rewriter.values[receiver] = value

    def _block(self, block: Block, receivers: Iterable[Value], path: _Path) -> list[Value]:
        self.instructions(block, path)
        return self._received(receivers, block.exit.args)

    # Choices

    def _if(self, nest: Nest, path: _Path) -> Values:
        b, (condition,) = self.b, nest.args
        then, otherwise = nest.blocks

        def arm(block: Block, inner: _Path) -> Arm:
            return partial(self._block, block, nest.results, inner)

        if nest in path.agreed or not self.strides.is_divergent(nest):
            scalar = path.agreed.get(nest) or self.gang.first(condition)
            return b.if_(scalar, arm(then, path), arm(otherwise, path), nest.weights)

        def in_turn() -> Values:
            chosen = self._frozen(condition)
            return self._in_turn(nest, [chosen, b.not_(chosen)], path)

        def shortcut(way: bool, taken: Arm, weights: Weights | None, fallback: Arm) -> Values:
            return b.if_(surely(self.gang, condition, way), taken, fallback, weights)

        # A gang that surely takes the main arm, or else an empty one, runs it with no further mask.
        build: Callable[[], Values] = in_turn
        main = main_way(nest)
        for way in (not main, main):
            block = then if way else otherwise
            if not can_tell(self.strides, condition, way):
                continue
            if not block.body:
                build = partial(shortcut, way, arm(block, path), None, build)
            elif way == main and path.may_copy(block):
                build = partial(shortcut, way, arm(block, path.in_copy()), LIKELY, build)
        return build()

    def _switch(self, nest: Nest, path: _Path) -> Values:
        b, (selector,) = self.b, nest.args
        if not self.strides.is_divergent(nest):
            arms = [partial(self._block, block, nest.results, path) for block in nest.blocks]
            return b.switch(self.gang.first(selector), nest.cases, arms)
        frozen = self._frozen(selector)
        cases = [b("eq", frozen, constant(frozen.type, case)) for case in nest.cases]
        is_listed = reduce(partial(b, "or"), cases, constant(self.gang.wide(BOOL), 0))
        return self._in_turn(nest, [b.not_(is_listed), *cases], path)

    def _in_turn(self, nest: Nest, conditions: Values, path: _Path) -> Values:
        """Runs each arm for the lanes in which its condition is true, if there are any."""
        b, gang = self.b, self.gang

        def run_arm(block: Block, mask: Value, earlier: Values) -> Values:
            def blended() -> Values:
                values = self._block(block, nest.results, path.under(mask))
                return [b.select(mask, new, old) for new, old in zip(values, earlier)]

            weights = nest.weights if block is nest.blocks[0] else None
            return b.if_(gang.any_active(mask), blended, lambda: earlier, weights) if block.body else blended()

        results: Values = [undefined(gang.wide(result.type)) for result in nest.results]
        for block, condition in zip(nest.blocks, conditions):
            results = run_arm(block, gang.within(path.mask, condition), results)
        return results

    # Loops

    def _loop(self, loop: Nest, path: _Path) -> Values:
        gang, head = self.gang, loop.blocks[0]
        condition, initial = head.exit.selector, self._received(head.params, loop.args)
        assert condition
        if not self.strides.is_divergent(loop):
            return self._together(
                loop, initial, path, lambda: (gang.first(condition), self._received(loop.results, head.exit.args))
            )
        is_repeatable = all(value.op in ops.PURE for value in head.body)
        if is_repeatable and path.may_copy(*loop.blocks) and can_tell(self.strides, condition, True):
            initial = self._together(
                loop,
                initial,
                path.in_copy(),
                lambda: (surely(gang, condition, True), self._received(head.params, head.params)),
            )
        return self._until_all_leave(loop, initial, path)

    def _together(
        self, loop: Nest, initial: Values, path: _Path, test: Callable[[], tuple[Value, Values]]
    ) -> list[Value]:
        """Loops with the same lanes throughout. After the head, `test` gives whether to go on, and the results."""
        head, body = loop.blocks

        def build_head(params: Values) -> tuple[Value, Values]:
            self._bind(head.params, params)
            self.instructions(head, path)
            return test()

        return self.b.loop(initial, build_head, lambda *_: self._block(body, head.params, path), head.exit.weights)

    def _until_all_leave(self, loop: Nest, initial: Values, path: _Path) -> Values:
        """Loops while any lane stays. One that has left goes on computing values that nothing reads.

        It keeps its results in place, in a vector that the loop carries anyway, or else in one more.
        """
        b, gang, (head, body) = self.b, self.gang, loop.blocks
        in_place = {param for param in head.params if self.strides.of(param) == VARYING}.intersection(head.exit.args)
        apart = [value for value in dict.fromkeys(head.exit.args) if value not in in_place]
        staying: list[Value] = []  # from the head: the mask of the lanes that go on, then the results kept apart

        def build_head(params: Values) -> tuple[Value, Values]:
            mask, earlier, carried = params[0], params[1 : 1 + len(apart)], params[1 + len(apart) :]
            self._bind(head.params, carried)
            self.instructions(head, path.under(mask))
            assert head.exit.selector
            kept = {value: b.select(mask, gang.vector(value), old) for value, old in zip(apart, earlier)}
            staying.extend([gang.within(mask, self._frozen(head.exit.selector)), *kept.values()])
            return gang.any_active(staying[0]), [kept.get(value) or gang.vector(value) for value in head.exit.args]

        def build_body(*_: Values) -> Values:
            mask = staying[0]
            following = zip(head.params, self._block(body, head.params, path.under(mask)))
            return [*staying, *(b.select(mask, new, gang.vector(p)) if p in in_place else new for p, new in following)]

        nothing_yet = [undefined(gang.wide(value.type)) for value in apart]
        return b.loop([path.mask or constant(gang.wide(BOOL), 1), *nothing_yet, *initial], build_head, build_body)
