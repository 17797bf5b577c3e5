"""Lowers the regions of one function, and checks their dominance and terminators on the way."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from spvforge.diagnostics import SourceError
from spvforge.front.lower.file import DialectStates, FileLowering
from spvforge.front.lower.scopes import Scope
from spvforge.front.syntax.tree import Operation, Region, Role, SourceBlock, SourceValue
from spvforge.front.syntax.types import SourceType
from spvforge.ir.analysis.dominance import dominator_tree
from spvforge.ir.builder import Builder
from spvforge.ir.nodes import Block, Edge, Exit, Function, Value, undefined

Types = Sequence[SourceType]


def types_of(values: Iterable[SourceValue]) -> list[SourceType]:
    return [value.type for value in values]


def set_results(op: Operation, values: Iterable[Any]) -> None:
    """Gives an op's results their lowered forms. For an op that may have any number of them."""
    for result, value in zip(op.results, values):
        result.lowered = value


def _forget_values(block: SourceBlock) -> None:
    for argument in block.args:
        argument.lowered = None
    for op in block.ops:
        for result in op.results:
            result.lowered = None


class _Finished(NamedTuple):
    """A step of the walk over a dominator tree: all that `block` dominates has been lowered."""

    block: SourceBlock
    outer: tuple[list[Value], int]  # for `Builder.leave`


class Lowering:
    """What a rule's `lower` works with. There is one for each function of the IR that is being built."""

    def __init__(self, file: FileLowering, scope: Scope, function: Function) -> None:
        self.file = file
        self.scope = scope
        self.types = file.types
        self.target = file.target
        self.b = Builder(function)
        self.blocks: dict[SourceBlock, Block] = {}  # of the graphs that are being lowered
        self.states = DialectStates()  # for this function; `file.states` is for all
        self.counters: dict[Value, tuple[Value, Value]] = {}  # of signed loops: the start and the stop
        self.in_program = function.program is not None
        self.on_host = self.in_program  # and not in one of the kernels that the program holds
        self._keeps_names = file.options.debug_path is not None

    @contextmanager
    def in_kernel(self) -> Iterator[None]:
        """What is lowered meanwhile will run on the device."""
        outer, self.on_host = self.on_host, False
        try:
            yield
        finally:
            self.on_host = outer

    @contextmanager
    def at_entry(self, at: int) -> Iterator[None]:
        """What is lowered meanwhile is host code that starts the program, so it may use only constants."""
        outer = (self.b, self.on_host)
        self.b, self.on_host = Builder(self.b.function), True
        self.b.body, self.b.at = [], at
        try:
            yield
            self.b.function.block.body[:0] = self.b.body
        finally:
            self.b, self.on_host = outer

    def flatten(self, types: Iterable[SourceType], values: Iterable[Any]) -> list[Value]:
        return self.types.flatten(self.b, types, values)

    def unflatten(self, types: Iterable[SourceType], flat: Iterable[Value]) -> list[Any]:
        return self.types.unflatten(self.b, types, flat)

    def select(self, condition: Value, type: SourceType, if_true: Any, if_false: Any) -> Any:
        """Chooses between two lowered values of any type."""
        pairs = zip(self.flatten([type], [if_true]), self.flatten([type], [if_false]))
        return self.unflatten([type], [self.b.select(condition, x, y) for x, y in pairs])[0]

    def bind(self, values: Sequence[SourceValue], flat: Iterable[Value]) -> None:
        """Gives results or block arguments their lowered forms."""
        for value, lowered in zip(values, self.unflatten(types_of(values), flat)):
            value.lowered = lowered

    def operands(self, op: Operation) -> list[Any]:
        """The lowered forms of an op's operands."""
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
            rule = op.rule
            results = op.results
            if rule.terminator:
                raise op.error("must be the last op of its block")
            lower = rule.on_tensors if rule.on_tensors and results[0].type.kind == "tensor" else rule.lower
            try:
                lowered = lower(self, op, self.operands(op))
            except SourceError as error:
                raise error.locate(op.at) from None
            if lowered is None:
                continue
            if len(results) == 1:
                results[0].lowered = lowered
            else:
                for result, value in zip(results, lowered):
                    result.lowered = value
            if self._keeps_names and (name := self.file.name_of(results[0])):
                b.function.names[op.at] = name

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
            return self.unflatten(outputs, self._graph(op, region, end, outputs))
        has_terminator = entry.ops and entry.ops[-1].rule.terminator
        if not has_terminator and not outputs and end.endswith(".yield"):
            self.run(entry.ops)  # the custom forms leave an empty yield out
            return []
        return self._given(op, self.body(entry), end, outputs)

    def flat_region(
        self, op: Operation, region: Region, inputs: Types, args: Sequence[Any], end: str, outputs: Types
    ) -> list[Value]:
        """Like `region`, but gives the values flat."""
        return self.flatten(outputs, self.region(op, region, inputs, args, end, outputs))

    def body(self, block: SourceBlock) -> Operation:
        """Lowers all of a block but its terminator, which it gives."""
        self.run(block.ops[:-1])
        if not block.ops or not block.ops[-1].rule.terminator:
            raise SourceError("this block does not end in a terminator", block.ops[-1].at if block.ops else block.at)
        self.b.at = block.ops[-1].at
        return block.ops[-1]

    def _given(self, owner: Operation, terminator: Operation, end: str, outputs: Types) -> list[Any]:
        """The values that `terminator` hands to the op whose region it ends."""
        role = terminator.rule.role
        if role is Role.UNREACHABLE:
            return self.unflatten(outputs, map(undefined, self.types.flat_types(outputs)))
        is_return = role is Role.RETURN and owner.rule.function is not None
        if terminator.name != end and not is_return:
            raise terminator.error(f"cannot end this region, which needs '{end}'")
        terminator.require_types(terminator.operands, outputs, "its operands")
        return self.operands(terminator)

    def edge(self, op: Operation, successor: SourceBlock, operands: Sequence[SourceValue]) -> Edge:
        """The edge of a branch `op` to `successor`, which takes `operands`."""
        op.require(successor in self.blocks, "cannot branch to the entry block of its region")
        op.require_types(operands, types_of(successor.args), "the arguments for a block")
        return Edge(self.blocks[successor], tuple(self.flatten(types_of(operands), [v.lowered for v in operands])))

    def _graph(self, owner: Operation, region: Region, end: str, outputs: Types) -> list[Value]:
        """Lowers a region that has branches. It walks the dominator tree, so a value is set just where it may be used.

        The walk keeps its own stack, because the tree may be as deep as the region is long.
        """
        b = self.b
        at = b.at
        entry = region[0]
        dominated = dominator_tree(entry, lambda block: block.ops[-1].successors if block.ops else ())
        for source in list(dominated)[1:]:
            try:
                self.blocks[source] = Block(self.types.flat_types(types_of(source.args)))
            except SourceError as error:
                raise error.locate(source.at) from None
        blocks = []
        pending: list[SourceBlock | _Finished] = [entry]
        while pending:
            step = pending.pop()
            if isinstance(step, _Finished):
                b.leave(step.outer)
                _forget_values(step.block)
                continue
            block = self.blocks.get(step) or Block()
            blocks.append(block)
            pending.append(_Finished(step, b.enter(block)))
            pending += reversed(dominated[step])
            if step is not entry:
                self.bind(step.args, block.params)
            block.exit = self._exit(owner, self.body(step), end, outputs)
        b.at = at
        return b.nest("graph", (), blocks, self.types.flat_types(outputs))

    def _exit(self, owner: Operation, terminator: Operation, end: str, outputs: Types) -> Exit:
        if terminator.successors:
            branch: Exit = terminator.rule.lower(self, terminator, self.operands(terminator))
            return branch
        return Exit("yield", tuple(self.flatten(outputs, self._given(owner, terminator, end, outputs))))
