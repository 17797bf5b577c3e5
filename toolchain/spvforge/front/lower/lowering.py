"""Lowers the regions of one function, and checks their dominance and terminators on the way."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from spvforge.diagnostics import SourceError
from spvforge.front.lower.scopes import Scope
from spvforge.front.syntax.tree import Operation, Region, SourceBlock, SourceValue
from spvforge.front.syntax.types import SourceType
from spvforge.ir.builder import Builder
from spvforge.ir.nodes import Block, Edge, Exit, Function, Value, undefined

if TYPE_CHECKING:
    from spvforge.front.lower.program import Program

Types = Sequence[SourceType]
_RETURNS = ("func.return", "gpu.return", "spirv.Return", "spirv.ReturnValue")


def types_of(values: Iterable[SourceValue]) -> list[SourceType]:
    return [value.type for value in values]


class Lowering:
    """What a rule's `lower` works with."""

    def __init__(self, program: "Program", scope: Scope, function: Function) -> None:
        self.program = program
        self.scope = scope
        self.types = program.types
        self.target = program.target
        self.b = Builder(function)
        self.blocks: dict[SourceBlock, Block] = {}  # of the graphs that are being lowered
        self.variables: dict[Operation, Any] = {}  # the pointers to SPIR-V's variables
        self.counters: dict[Value, tuple[Value, Value]] = {}  # of signed loops: the start and the stop
        self._names = program.debug_tokens

    def flatten(self, types: Iterable[SourceType], values: Iterable[Any]) -> list[Value]:
        return self.types.flatten(self.b, types, values)

    def unflatten(self, types: Iterable[SourceType], flat: Iterable[Value]) -> list[Any]:
        return self.types.unflatten(self.b, types, flat)

    def bind(self, values: Sequence[SourceValue], flat: Iterable[Value]) -> None:
        """Gives results or block arguments their lowered forms."""
        for value, lowered in zip(values, self.unflatten(types_of(values), flat)):
            value.lowered = lowered

    def operands(self, op: Operation) -> list[Any]:
        lowered = [value.lowered for value in op.operands]
        if None in lowered:
            missing = op.operands[lowered.index(None)]
            message = f"'{op.name}' uses a value whose definition does not dominate it"
            raise SourceError(message, op.at, [("the value is defined here", missing.at)])
        return lowered

    def run(self, ops: Iterable[Operation]) -> None:
        """Lowers ops of which none may be a terminator."""
        b = self.b
        for op in ops:
            b.at = op.at
            rule, results = op.rule, op.results
            if rule.terminator:
                raise op.error("must be the last op of its block")
            try:
                lowered = rule.lower(self, op, self.operands(op))
            except SourceError as error:
                raise error.locate(op.at) from None
            if lowered is None:
                continue
            if len(results) == 1:
                results[0].lowered = lowered
            else:
                for result, value in zip(results, lowered):
                    result.lowered = value
            if self._names and self._names[results[0].at][0] == "%":
                b.function.names[op.at] = self._names[results[0].at][1:]

    def region(
        self, op: Operation, region: Region, inputs: Types, args: Sequence[Any], end: str, outputs: Types
    ) -> list[Any]:
        """Lowers a region of `op` in the current block, and gives the operands of its terminator, the op `end`.

        `inputs` and `outputs` are the types that it must take and give.
        """
        op.require(region, "has an empty region")
        entry = region[0]
        op.require_types(entry.args, inputs, "its region's arguments")
        for argument, value in zip(entry.args, args):
            argument.lowered = value
        if len(region) > 1 or (entry.ops and entry.ops[-1].successors):
            return self.unflatten(outputs, self._graph(region, end, outputs))
        if not outputs and end.endswith(".yield") and not (entry.ops and entry.ops[-1].rule.terminator):
            self.run(entry.ops)  # the custom forms leave an empty yield out
            return []
        return self._given(self.body(entry), end, outputs)

    def flat_region(
        self, op: Operation, region: Region, inputs: Types, args: Sequence[Any], end: str, outputs: Types
    ) -> list[Value]:
        return self.flatten(outputs, self.region(op, region, inputs, args, end, outputs))

    def body(self, block: SourceBlock) -> Operation:
        """Lowers all of a block but its terminator, which it gives."""
        self.run(block.ops[:-1])
        if not block.ops or not block.ops[-1].rule.terminator:
            raise SourceError("this block does not end in a terminator", block.ops[-1].at if block.ops else block.at)
        self.b.at = block.ops[-1].at
        return block.ops[-1]

    def _given(self, terminator: Operation, end: str, outputs: Types) -> list[Any]:
        if terminator.name in ("ub.unreachable", "spirv.Unreachable"):
            return self.unflatten(outputs, map(undefined, self.types.flat_types(outputs)))
        # A function's body may end in any dialect's return.
        if terminator.name != end and not (end in _RETURNS and terminator.name in _RETURNS):
            raise terminator.error(f"cannot end this region, which needs '{end}'")
        terminator.require_types(terminator.operands, outputs, "its operands")
        return self.operands(terminator)

    def edge(self, op: Operation, successor: SourceBlock, operands: Sequence[SourceValue]) -> Edge:
        op.require(successor in self.blocks, "cannot branch to the entry block of its region")
        op.require_types(operands, types_of(successor.args), "the arguments for a block")
        return Edge(self.blocks[successor], tuple(self.flatten(types_of(operands), [v.lowered for v in operands])))

    def _graph(self, region: Region, end: str, outputs: Types) -> list[Value]:
        """Walks the dominator tree, so that a value is lowered exactly where it may be used."""
        from spvforge.ir.analysis.dominance import dominator_tree

        b, at = self.b, self.b.at
        tree = dominator_tree(region[0], lambda block: block.ops[-1].successors if block.ops else ())
        for source in list(tree)[1:]:
            try:
                self.blocks[source] = Block(self.types.flat_types(types_of(source.args)))
            except SourceError as error:
                raise error.locate(source.at) from None
        blocks = []
        pending: list[tuple[SourceBlock, tuple[list[Value], int] | None]] = [(region[0], None)]
        while pending:
            source, outer = pending.pop()
            if outer:
                b.leave(outer)
                for value in (*source.args, *(result for op in source.ops for result in op.results)):
                    value.lowered = None
                continue
            block = self.blocks.get(source) or Block()
            blocks.append(block)
            pending.append((source, b.enter(block)))
            pending += ((child, None) for child in reversed(tree[source]))
            if source is not region[0]:
                self.bind(source.args, block.params)
            terminator = self.body(source)
            if terminator.successors:
                block.exit = terminator.rule.lower(self, terminator, self.operands(terminator))
            else:
                block.exit = Exit("yield", tuple(self.flatten(outputs, self._given(terminator, end, outputs))))
        b.at = at
        return b.nest("graph", (), blocks, self.types.flat_types(outputs))
