"""Removes dead instructions, block parameters and results from a function that has just been built."""

from collections.abc import Iterable, Sequence
from itertools import compress

from spvforge.ir.attributes import Builtin, Rank
from spvforge.ir.nodes import Block, Edge, Function, Nest, Value, instructions_in
from spvforge.ir.ops import EFFECTS
from spvforge.ir.types import scalars_in


def prune(function: Function) -> None:
    """Marks from the effects and results, then sweeps. A loop without either is taken to end, as MLIR takes it."""
    marker = _Marker()
    marker.pending += (*function.block.params, *function.block.exit.args)
    marker.scan(function.block)
    live = marker.mark()
    _sweep(function.block, live)
    function.ops = {value.op for value in live}
    if "builtin" in function.ops:
        function.ops |= {value.attribute(Builtin).name for value in live if value.op == "builtin"}
    function.types = {value.type for value in live}.union(function.result_types)
    function.scalars = frozenset().union(*map(scalars_in, function.types))
    if "call" in function.ops:
        function.callees = list(dict.fromkeys(v.callee for v in instructions_in(function.block) if v.op == "call"))


class _Marker:
    def __init__(self) -> None:
        self.pending: list[Value] = []
        self.needs: dict[Value, list[Value]] = {}  # for nests, params and results, which have no plain operands

    def scan(self, block: Block) -> bool:
        """Notes the block's effects and the flow through its nests. Returns whether it has an effect."""
        pending = self.pending
        before = len(pending)
        for instruction in block.body:
            if isinstance(instruction, Nest):
                self._scan_nest(instruction)
            elif instruction.op in EFFECTS:
                pending.append(instruction)
        return len(pending) > before

    def _scan_nest(self, nest: Nest) -> None:
        needs = self.needs[nest] = [] if nest.op == "loop" else list(nest.args)
        for result in nest.results:
            self.needs[result] = [nest]
        if nest.op == "update":
            before = len(self.pending)
            self.scan(nest.blocks[0])
            needs += (*nest.results, *nest.blocks[0].params, *self.pending[before:])
            del self.pending[before:]
            return
        if nest.op in ("fold", "forall", "sweep"):
            rank, block = nest.attribute(Rank).dimensions, nest.blocks[0]
            needs[rank:] = block.params[:rank]
            self._flow(nest.results, block.params[rank:])
            self._flow(block.params[rank:], nest.results)
            self._flow(nest.results, nest.args[rank:])
        elif nest.op in ("generate", "parallel", "matrix_map", "matrix_read", "matrix_write"):
            needs += nest.blocks[0].params
        kept = nest.op == "call" or nest.weights is not None
        if nest.op == "call":
            needs += nest.results
        elif nest.op == "loop":
            self._flow(nest.blocks[0].params, nest.args)
        for block in nest.blocks:
            exit = block.exit
            kept |= self.scan(block) or exit.weights is not None
            if exit.selector:
                needs.append(exit.selector)
            self._flow(nest.blocks[0].params if nest.op == "loop" and exit.op == "yield" else nest.results, exit.args)
            for edge in exit.edges:
                self._flow(edge.target.params, edge.args)
        if kept:
            self.pending.append(nest)

    def _flow(self, receivers: Iterable[Value], values: Iterable[Value]) -> None:
        for receiver, value in zip(receivers, values):
            self.needs.setdefault(receiver, []).append(value)

    def mark(self) -> set[Value]:
        live: set[Value] = set()
        needs = self.needs
        pending = self.pending
        for value in pending:
            if value not in live:
                live.add(value)
                pending += needs.get(value, value.args)
        return live


def _sweep(block: Block, live: set[Value]) -> None:
    block.body = [instruction for instruction in block.body if instruction in live]
    for nest in block.body:
        if isinstance(nest, Nest):
            _sweep_nest(nest, live)


def _sweep_nest(nest: Nest, live: set[Value]) -> None:
    def received(receivers: Sequence[Value], values: Sequence[Value]) -> tuple[Value, ...]:
        return tuple(compress(values, map(live.__contains__, receivers)))

    if nest.op in ("loop", "fold", "forall", "sweep"):
        nest.args = received(nest.blocks[0].params, nest.args)
    for block in nest.blocks:
        _sweep(block, live)
        exit = block.exit
        if exit.edges:
            edges = tuple(Edge(edge.target, received(edge.target.params, edge.args)) for edge in exit.edges)
            block.exit = exit._replace(edges=edges)
        elif exit.args:
            receivers = nest.blocks[0].params if nest.op == "loop" and exit.op == "yield" else nest.results
            block.exit = exit._replace(args=received(receivers, exit.args))
    for block in nest.blocks:
        block.params = [param for param in block.params if param in live]
    nest.results = [result for result in nest.results if result in live]
