"""Turns each graph of branches into ifs, switches and loops, without copying a block.

    ^0: branch %c, ^1, ^2(%x)    becomes    if %c { store %v, (add %x, 1) } { store %v, %x }
    ^1: goto ^2(add %x, 1)                  yield (load %v)
    ^2(%y): yield %y

After Bahmann, Reissmann, Jahre and Meyer, "Perfect Reconstructability of Control Flow from Demand Dependence Graphs"
(TACO 2015). Every edge records its target in the variable `next`. A loop gets one way in and one way out, and repeats
while `next` is one of its entries. A block is built in the innermost arm that holds all edges to it, so invocations
meet again as early as they can; it is guarded by a test of `next` only if that arm has other ways on. In code that
was structured already nothing reads `next`, and it disappears.

Afterwards there is no graph. Values that cross blocks are in variables, which `promote` turns back into SSA.
"""

import heapq
from collections.abc import Iterable
from functools import partial, reduce

from spvforge.ir.analysis.loop_forest import Node, condense
from spvforge.ir.attributes import Cases, Weights
from spvforge.ir.builder import Values
from spvforge.ir.nodes import Block, Edge, Function, Nest, Value, constant, operands_in, results_of, uses_any
from spvforge.ir.ops import COLLECTIVE
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import I32

# Past this depth, blocks follow each other under guards, so that a long chain of branches does not nest.
_DEEPEST_ARM = 16
# Pointers and tensors cannot be kept in variables, so each block computes its own.
_REBUILT = ("access", "generic", "cast", "view", "stored")

Level = dict[Block, Node]  # where an edge to a block leads; a block that is missing is outside the level


class Structure(Rewriter):
    def applies(self, function: Function) -> bool:
        return "graph" in function.ops

    def nest(self, old: Nest, args: tuple[Value, ...]) -> Values:
        return _Graph(self, old).build() if old.op == "graph" else super().nest(old, args)


class StructureAroundCollectives(Structure):
    """Structures only a module with collective ops: LLVM takes any graph, but `barriers` cannot split one."""

    def applies(self, function: Function) -> bool:
        return super().applies(function) and uses_any(self.module, COLLECTIVE)


class _Arrivals:
    """The edges that the code built so far in one arm may take next, counted by their target."""

    def __init__(self) -> None:
        self.counts: dict[Node | Block | None, int] = {}  # None is the graph's end
        self.ready: list[tuple[int, Node]] = []  # a heap of the nodes to which no edge is missing

    def add(self, target: Node | Block | None, count: int = 1) -> "_Arrivals":
        total = self.counts[target] = self.counts.get(target, 0) + count
        if isinstance(target, Node) and total == target.in_degree:
            heapq.heappush(self.ready, (target.rank, target))
        return self

    def merge(self, other: "_Arrivals") -> "_Arrivals":
        large, small = (self, other) if len(self.counts) >= len(other.counts) else (other, self)
        for target, count in small.counts.items():
            large.add(target, count)
        return large


class _Graph:
    """Builds the structured form of one graph."""

    def __init__(self, rewriter: Structure, graph: Nest) -> None:
        self.rewriter, self.b, self.graph = rewriter, rewriter.b, graph
        self.next = self.b.variable(I32)
        self.numbers = {block: constant(I32, i) for i, block in enumerate(graph.blocks)}
        self.variables: dict[Value, Value] = {}
        self.imports: dict[Block, list[Value]] = {}  # what each block uses of the others
        self.exports: dict[Block, dict[Value, None]] = {block: {} for block in graph.blocks}
        homes = {value: block for block in graph.blocks[1:] for value in self._defined(block)}
        for block in graph.blocks:
            imports: dict[Value, None] = {}
            for value in operands_in(block):
                self._import(value, block, homes, imports)
            self.imports[block] = list(imports)

    @staticmethod
    def _defined(block: Block) -> Iterable[Value]:
        yield from block.params
        for value in block.body:
            yield from results_of(value)

    def _import(self, value: Value, block: Block, homes: dict[Value, Block], imports: dict[Value, None]) -> None:
        home = homes.get(value, block)
        if home is block or value in imports:
            return
        if value.op in _REBUILT:
            for operand in value.args:
                self._import(operand, block, homes, imports)
        elif value.op != "param":
            self.exports[home][value] = None
        imports[value] = None

    def _variable(self, value: Value) -> Value:
        if value not in self.variables:
            self.variables[value] = self.b.variable(value.type)
        return self.variables[value]

    def build(self) -> Values:
        entry = self.graph.blocks[0]
        level = condense(self.graph.blocks, [entry])
        self._sequence(_Arrivals().add(level[entry]), level, 0)
        return [self.b.load(self._variable(result)) for result in self.graph.results]

    def _sequence(self, arrivals: _Arrivals, level: Level, depth: int) -> _Arrivals:
        """Builds each node that the edges in `arrivals` make ready. Gives the edges that are left."""
        while arrivals.ready and depth <= _DEEPEST_ARM:
            _, node = heapq.heappop(arrivals.ready)
            del arrivals.counts[node]
            if not arrivals.counts:
                arrivals = self._node(node, level, depth)
                continue
            arrivals = arrivals.merge(self._guarded(node, level, depth + 1))
        return arrivals

    def _guarded(self, node: Node, level: Level, depth: int) -> _Arrivals:
        """Builds a node, and what it makes ready, under a test of `next`. Gives the edges that are left."""
        left: list[_Arrivals] = []
        self.b.if_(
            self._is_next(node), lambda: left.append(self._sequence(self._node(node, level, depth), level, depth))
        )
        return left[0]

    def _is_next(self, node: Node) -> Value:
        following = self.b.load(self.next)
        return reduce(partial(self.b, "or"), [self.b("eq", following, self.numbers[entry]) for entry in node.entries])

    def _node(self, node: Node, level: Level, depth: int) -> _Arrivals:
        if node.is_loop:
            return self._loop(node, level)
        block = node.blocks[0]
        exit, (selector, operands) = block.exit, self._instructions(block)
        if not exit.edges:
            for result, value in zip(self.graph.results, operands[0]):
                self.b.store(self._variable(result), value)
            self.b.store(self.next, constant(I32, -1))
            return _Arrivals().add(None)
        if not selector:
            return self._take(exit.edges[0], operands[0], level)
        left: list[_Arrivals] = []

        def follow(edge: Edge, args: Values) -> None:
            left.append(self._sequence(self._take(edge, args, level), level, depth + 1))

        # Even with a constant selector all arms are built, so that every edge is counted.
        arms = [self.b.arm(partial(follow, *pair)) for pair in zip(exit.edges, operands)]
        if exit.op == "branch":
            self.b.choose("if", selector, arms, exit.weights)
        else:
            self.b.choose("switch", selector, arms, Cases(exit.cases))
        return reduce(_Arrivals.merge, left)

    def _instructions(self, block: Block) -> tuple[Value | None, list[Values]]:
        """Builds a block. Gives its exit's selector, and the operands of each edge or of the yield."""
        rewriter, b, exit = self.rewriter, self.b, block.exit
        for value in self.imports[block]:
            if value.op in _REBUILT:
                rewriter.values[value] = rewriter.instruction(value, rewriter.operands(value.args))
            else:
                rewriter.values[value] = b.load(self._variable(value))
        yielded = rewriter.inline(block, [b.load(self._variable(param)) for param in block.params])
        for value in self.exports[block]:
            b.store(self._variable(value), rewriter.values[value])
        selector = exit.selector and rewriter.value(exit.selector)
        return selector, [rewriter.operands(edge.args) for edge in exit.edges] or [yielded]

    def _take(self, edge: Edge, args: Values, level: Level) -> _Arrivals:
        for param, value in zip(edge.target.params, args):
            self.b.store(self._variable(param), value)
        self.b.store(self.next, self.numbers[edge.target])
        return _Arrivals().add(level.get(edge.target, edge.target))

    def _loop(self, loop: Node, outer: Level) -> _Arrivals:
        level = condense(loop.blocks, loop.entries)
        exits = [edge for block in loop.blocks for edge in block.exit.edges if edge.target not in level]
        starts = [level.pop(entry) for entry in loop.entries]  # so an edge to an entry leaves the level
        header = starts[0].blocks[0]
        if len(starts) == len(exits) == 1 and header.exit.op == "branch" and exits[0] in header.exit.edges:
            return self._while_loop(header, exits[0], level, outer)

        def head(_: Values) -> tuple[Value, Values]:
            self._sequence(reduce(_Arrivals.add, starts, _Arrivals()), level, 0)
            return self._is_next(loop), ()

        self.b.loop((), head, lambda *_: ())
        arrivals = reduce(_Arrivals.add, [outer.get(edge.target, edge.target) for edge in exits], _Arrivals())
        return arrivals if exits else arrivals.add(None)

    def _while_loop(self, header: Block, leaving: Edge, level: Level, outer: Level) -> _Arrivals:
        """A loop that only its header leaves needs no test of `next`."""
        exit = header.exit
        leaves_if_true = exit.edges[0] is leaving
        out, staying = (0, 1) if leaves_if_true else (1, 0)  # the indices of the edges
        operands: list[Values] = []

        def head(_: Values) -> tuple[Value, Values]:
            selector, operands[:] = self._instructions(header)
            assert selector
            return self.b.not_(selector) if leaves_if_true else selector, operands[out]

        def body(*_: Values) -> Values:
            self._sequence(self._take(exit.edges[staying], operands[staying], level), level, 0)
            return ()

        weights = exit.weights and Weights(exit.weights[staying], exit.weights[out])
        return self._take(leaving, self.b.loop((), head, body, weights), outer)
