"""Holds each long vector in a variable. Vectors whose lives do not overlap share one, so a `replace` is mostly a store.

    %w: long<200 x f32> = replace %v, %i, %x    becomes    store (access %memory, %i), %x
    %y: f32 = pick %w, %j                                  %y: f32 = load (access %memory, %j)

Needs `inline` and `sweeps`. Afterwards no value is a long vector.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial

from spvforge.ir import types
from spvforge.ir.attributes import Global, Part
from spvforge.ir.builder import Values
from spvforge.ir.formulas import compound
from spvforge.ir.nodes import (
    Block,
    Edge,
    Exit,
    Function,
    Nest,
    Value,
    aggregate,
    captured,
    constant,
    exit_operands,
    results_of,
)
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import I32, Type


def _long(values: Iterable[Value]) -> list[Value]:
    return [value for value in values if value.type.kind == "long"]


def _others(values: Iterable[Value]) -> list[Value]:
    return [value for value in values if value.type.kind != "long"]


def _held(vector: Type) -> Type:
    return types.array(types.held_as(vector.element), vector.count, 0)


def _uses(instruction: Value) -> list[Value]:
    return _long([*instruction.args, *(captured(instruction) if isinstance(instruction, Nest) else ())])


class LongVectors(Rewriter):
    def applies(self, function: Function) -> bool:
        return function.uses_kind("long")

    def body(self, old: Function, params: Values) -> Values:
        self.rebuild_callees(old)
        self.variables: list[Value] = []
        self.live: dict[Value, Value] = {}  # the variable of each vector that is still needed
        self.constants: dict[Value, Value] = {}
        return super().body(old, params)

    def inline(self, block: Block, params: Values = ()) -> Values:
        """Builds a block that no long vector enters or leaves, such as a launch's, with variables of its own."""
        outer, self.variables = self.variables, []
        self.values.update(zip(block.params, params))
        self._run(block, self._uses_in([block]))
        self.variables = outer
        return self.operands(block.exit.args)

    # Memory

    def _free_variable(self, vector: Type) -> Value:
        array, taken = _held(vector), set(self.live.values())
        free = [variable for variable in self.variables if variable.type.element is array and variable not in taken]
        if not free:
            self.variables.append(self.b.variable(array))
        return free[0] if free else self.variables[-1]

    def _make_live(self, vectors: Iterable[Value]) -> None:
        for vector in vectors:
            self.live[vector] = self._free_variable(vector.type)

    def _memory(self, vector: Value) -> Value:
        if vector.op != "aggregate":
            return self.live[vector]
        if vector not in self.constants:
            array = _held(vector.type)
            initial = aggregate(array, [constant(array.element, part.literal) for part in vector.args])
            self.constants[vector] = Value("global", types.pointer(array, types.CONSTANT), (initial,), Global())
        return self.constants[vector]

    def _load(self, vector: Value, index: Value) -> Value:
        b, scalar = self.b, vector.type.element
        if vector.op == "undef":
            return constant(scalar, 0)
        held = b.load(b.access(self._memory(vector), index))
        return held if held.type is scalar else compound.from_low_bits(b, held, scalar)

    def _store(self, variable: Value, index: Value, element: Value) -> None:
        b, held = self.b, variable.type.element.element
        b.store(b.access(variable, index), element if element.type is held else b.resize(b.bits(element), held))

    def _assign(self, variables: Sequence[Value], vectors: Sequence[Value]) -> None:
        """Copies vectors into variables, all at once: a variable may also be where one of `vectors` is."""
        b = self.b
        moves = [
            (variable, vector)
            for variable, vector in zip(variables, vectors)
            if vector.op != "undef" and self._memory(vector) is not variable
        ]

        def copy(alike: list[tuple[Value, Value]], index: Value, _: Values) -> None:
            elements = [b.load(b.access(self._memory(vector), index)) for _, vector in alike]
            for (variable, _vector), element in zip(alike, elements):
                b.store(b.access(variable, index), element)

        for count in dict.fromkeys(vector.type.count for _, vector in moves):
            bounds = (constant(I32, 0), constant(I32, count), constant(I32, 1))
            alike = [(variable, vector) for variable, vector in moves if vector.type.count == count]
            b.for_(bounds, (), partial(copy, alike))

    def _inherit(self, receivers: Sequence[Value], vectors: Sequence[Value], ending: Counter[Value]) -> None:
        """A receiver takes its vector's variable if that is used just once more, and else gets a copy."""
        for receiver, vector in zip(receivers, vectors):
            takes_over = ending[vector] == 1 and vector in self.live
            self.live[receiver] = self.live[vector] if takes_over else self._free_variable(vector.type)
        self._assign([self.live[receiver] for receiver in receivers], vectors)

    # Blocks

    @staticmethod
    def _uses_in(blocks: Sequence[Block]) -> Counter[Value]:
        """How often each vector that `blocks` define is used there. A nest's blocks count as one use."""
        instructions = [instruction for block in blocks for instruction in block.body]
        defined = [param for block in blocks for param in block.params]
        defined += (result for instruction in instructions for result in results_of(instruction))
        used = Counter(vector for instruction in instructions for vector in _uses(instruction))
        used.update(vector for block in blocks for vector in _long(exit_operands(block.exit)))
        return Counter({vector: used[vector] for vector in _long(defined)})

    def _run(self, block: Block, remaining: Counter[Value]) -> None:
        for old in block.body:
            self.b.at, uses = old.at, _uses(old)
            if isinstance(old, Nest) and old.op in ("if", "switch", "loop", "graph"):
                self._nest(old, remaining)
            elif old.type.kind == "long":
                self._define(old, remaining)
            elif uses and not isinstance(old, Nest):
                index = self.value(old.args[1]) if old.op == "pick" else constant(I32, old.attribute(Part).position)
                self.values[old] = self._load(old.args[0], index)
            else:
                self.copy([old])
            for vector in filter(remaining.__contains__, uses):
                remaining[vector] -= 1
                if not remaining[vector]:
                    del self.live[vector]

    def _forget(self, vectors: Iterable[Value]) -> None:
        for vector in vectors:
            self.live.pop(vector, None)

    def _define(self, old: Value, remaining: Counter[Value]) -> None:
        if old.op == "replace":
            self._inherit([old], old.args[:1], remaining)
            self._store(self.live[old], *self.operands(old.args[1:]))
            return
        self._make_live([old])
        if old.op == "select":
            then, otherwise = (partial(self._assign, [self.live[old]], [choice]) for choice in old.args[1:])
            self.b.if_(self.value(old.args[0]), then, otherwise)
        else:
            for i, part in enumerate(self.operands(old.args)):
                self._store(self.live[old], constant(I32, i), part)

    def _pass_on(self, variables: Sequence[Value], values: Sequence[Value]) -> Values:
        """Assigns the long ones of `values`, and gives the others."""
        self._assign(variables, _long(values))
        return self.operands(_others(values))

    def _nest(self, old: Nest, remaining: Counter[Value]) -> None:
        if old.op == "loop":
            results = self._loop(old, remaining)
        else:
            self._make_live(_long(old.results))
            results = self._graph(old) if old.op == "graph" else self._choice(old)
        self.values.update(zip(_others(old.results), results))

    def _choice(self, old: Nest) -> Values:
        def arm(block: Block) -> Values:
            own = self._uses_in([block])
            self._run(block, own)
            given = self._pass_on([self.live[result] for result in _long(old.results)], block.exit.args)
            self._forget(own)
            return given

        arms, selector = [partial(arm, block) for block in old.blocks], self.value(old.args[0])
        if old.op == "if":
            return self.b.if_(selector, arms[0], arms[1], old.weights)
        return self.b.switch(selector, old.cases, arms)

    def _loop(self, old: Nest, remaining: Counter[Value]) -> Values:
        (head, body), own = old.blocks, self._uses_in(old.blocks)
        self._inherit(_long(head.params), _long(old.args), remaining)
        variables, leaving = [self.live[param] for param in _long(head.params)], _long(head.exit.args)
        at_exit: dict[Value, Value] = {}

        def run_head(params: Values) -> tuple[Value, Values]:
            self.values.update(zip(_others(head.params), params))
            self._run(head, own)
            at_exit.update((vector, self.live[vector]) for vector in leaving if vector in own)
            own.subtract(vector for vector in leaving if vector in own)
            self._forget(vector for vector in at_exit if not own[vector])
            assert head.exit.selector
            return self.value(head.exit.selector), self.operands(_others(head.exit.args))

        def run_body(*_: Values) -> Values:
            self._run(body, own)
            return self._pass_on(variables, body.exit.args)

        taken_over = [vector for vector in _long(old.args) if self.live.get(vector) in variables]
        for vector in taken_over:  # or its variable would stay taken throughout
            del self.live[vector], remaining[vector]
        results = self.b.loop(self.operands(_others(old.args)), run_head, run_body, head.exit.weights)
        self._forget(own)
        self.live.update(at_exit)
        self._inherit(_long(old.results), leaving, Counter(filter(at_exit.__contains__, leaving)))
        self._forget(at_exit)
        return results

    def _graph(self, old: Nest) -> Values:
        """Builds a graph. A vector that leaves its block moves to a variable which nothing else in the graph uses."""
        b, everywhere, blocks = self.b, self._uses_in(old.blocks), []
        local = {source: self._uses_in([source]) for source in old.blocks}
        lasting = [param for source in old.blocks for param in _long(source.params)]
        lasting += (v for own in local.values() for v in own if own[v] < everywhere[v] and v.op != "param")
        homes = {vector: Value("param", vector.type) for vector in lasting}  # stand-ins that keep the variables taken
        self._make_live(homes.values())
        made = {source: Block([param.type for param in _others(source.params)]) for source in old.blocks}

        def through_copies(edge: Edge) -> Edge:
            params, block = edge.target.params, Block()
            if not _long(params):
                return Edge(made[edge.target], self.operands(edge.args))
            outer = b.enter(block)
            args = self._pass_on([self.live[homes[param]] for param in _long(params)], edge.args)
            block.exit = Exit("goto", edges=(Edge(made[edge.target], tuple(args)),))
            b.leave(outer)
            blocks.append(block)
            return Edge(block, ())

        for source, block in made.items():
            blocks.append(block)
            outer, exit, own = b.enter(block), source.exit, local[source]
            self.values.update(zip(_others(source.params), block.params))
            self.live.update((param, self.live[homes[param]]) for param in _long(source.params))
            kept = [vector for vector in own if vector in homes]
            own.update(kept)
            self._run(source, own)
            self._assign([self.live[homes[vector]] for vector in kept], kept)
            self.live.update((vector, self.live[homes[vector]]) for vector in kept)
            variables = [] if exit.edges else [self.live[result] for result in _long(old.results)]
            args = self._pass_on(variables, exit.args)
            selector = exit.selector and self.value(exit.selector)
            edges = tuple(map(through_copies, exit.edges))
            block.exit = exit._replace(args=tuple(args), selector=selector, edges=edges)
            self._forget(vector for vector in own if vector not in homes)
            b.leave(outer)
        self._forget([*homes, *homes.values()])
        b.at = old.at
        return b.nest("graph", (), blocks, [result.type for result in _others(old.results)])
