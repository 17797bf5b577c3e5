"""Writes the blocks of a structured function, with their merge instructions and phis."""

from collections.abc import Iterable, Sequence

from spvforge.back.spirv.collectives import COLLECTIVES, write_collective
from spvforge.back.spirv.declarations import Declarations, literal
from spvforge.back.spirv.instructions import InstructionWriter
from spvforge.back.spirv.matrices import write_matrix_op
from spvforge.back.spirv.sections import put, string
from spvforge.diagnostics import SourceError
from spvforge.ir import types
from spvforge.ir.nodes import Block, DebugInfo, Function, Nest, Value
from spvforge.ir.ops import MATRIX

_DEEPEST = 1023  # SPIR-V 2.17, Universal Limits
_MOST_CASES = 16_383


def return_type(function: Function) -> types.Type:
    results = function.result_types
    if len(results) > 1:
        return types.struct(results, None)
    return results[0] if results else types.VOID


class BodyWriter(InstructionWriter):
    def __init__(
        self,
        module: Declarations,
        function: Function,
        callees: dict[Function, int],
        debug: tuple[DebugInfo, int] | None,
    ) -> None:
        """`debug` has the id of the file's name."""
        super().__init__(module, function)
        self.callees = callees
        self.debug = debug
        self.label = module.id()
        self.depth = 0

    def block(self, block: Block) -> list[int]:
        """Writes a block's instructions. Gives the operands of its exit."""
        ids = self.ids
        for value in block.body:
            if self.debug and value.at >= 0:
                info, file = self.debug
                put(self.code, "Line", file, *info.position(value.at))
            try:
                if isinstance(value, Nest):
                    self._nest(value)
                elif value.op in MATRIX:
                    ids[value] = write_matrix_op(self, value)
                elif value.op in COLLECTIVES:
                    ids[value] = write_collective(self, value)
                else:
                    ids[value] = self.instruction(value)
            except SourceError as error:
                raise error.locate(value.at) from None
        if self.debug:
            self._name(block.body)
        return [ids[value] for value in block.exit.args]

    def _name(self, values: Iterable[Value]) -> None:
        """A source op's name goes to the last instruction that it gave."""
        last = {value.at: value.results[0] if isinstance(value, Nest) and value.results else value for value in values}
        for at, value in last.items():
            if at in self.function.names and self.ids.get(value):
                put(self.module.names, "Name", self.ids[value], *string(self.function.names[at]))

    def finish(self, results: Sequence[int]) -> None:
        for type in self.function.result_types:
            if type.kind == "pointer":
                self.require_pointer_choice(type)
        if len(results) > 1:
            results = [self.emit("CompositeConstruct", return_type(self.function), *results)]
        put(self.code, "ReturnValue" if results else "Return", *results)
        put(self.code, "FunctionEnd")

    def _start(self, label: int) -> None:
        self.label = label
        put(self.code, "Label", label)

    def _nest(self, nest: Nest) -> None:
        if nest.op == "call":
            self._call(nest)
            return
        self.depth += 1
        if self.depth >= _DEEPEST:
            raise SourceError(f"this control flow is nested deeper than SPIR-V's limit of {_DEEPEST:,} levels")
        if nest.op == "loop":
            self._loop(nest)
        else:
            self._selection(nest)
        self.depth -= 1

    def _call(self, call: Nest) -> None:
        for arg in call.args:
            if arg.op == "access" or arg.type.space in types.HOST_VISIBLE:
                self.require_pointer_choice(arg.type)
        id = self.emit("FunctionCall", return_type(call.callee), self.callees[call.callee], *self.operands(call))
        for i, result in enumerate(call.results):
            self.ids[result] = id if len(call.results) == 1 else self.emit("CompositeExtract", result.type, id, i)

    def _phi(self, value: Value, sources: Iterable[int]) -> None:
        if value.type.kind == "pointer":
            self.require_pointer_choice(value.type)
        self.ids[value] = self.emit("Phi", value.type, *sources)

    def _selection(self, nest: Nest) -> None:
        module, selector = self.module, nest.args[0]
        merge, header = module.id(), self.label
        labels = [module.id() for _ in nest.blocks]
        empty = [i for i, block in enumerate(nest.blocks) if not block.body] if nest.op == "if" else []
        if empty:  # one arm can branch straight to the merge
            labels[empty[-1]] = merge
        condition = self.ids[selector]
        put(self.code, "SelectionMerge", merge, 0)
        if nest.op == "if":
            put(self.code, "BranchConditional", condition, *labels, *(nest.weights or ()))
        elif len(nest.cases) > _MOST_CASES:
            raise SourceError(f"this switch is above SPIR-V's limit of {_MOST_CASES:,} cases")
        else:
            cases = (
                word for case, label in zip(nest.cases, labels[1:]) for word in (*literal(case, selector.type), label)
            )
            put(self.code, "Switch", condition, labels[0], *cases)
        ends = []
        for block, label in zip(nest.blocks, labels):
            if label == merge:
                ends.append((self.block(block), header))
            else:
                self._start(label)
                ends.append((self.block(block), self.label))
                put(self.code, "Branch", merge)
        self._start(merge)
        for i, result in enumerate(nest.results):
            self._phi(result, (word for values, end in ends for word in (values[i], end)))

    def _loop(self, loop: Nest) -> None:
        module, code, (head, body) = self.module, self.code, loop.blocks
        before, header, first, merge = self.label, module.id(), module.id(), module.id()
        latch = module.id() if _branches(body) else first
        initial = self.operands(loop)
        put(code, "Branch", header)
        self._start(header)
        patches = []  # where each phi's value from the latch goes, once the body is written
        for param, value in zip(head.params, initial):
            self._phi(param, (value, before, 0, latch))
            patches.append(len(code) - 2)
        if _branches(head):
            put(code, "LoopMerge", merge, latch, 0)
            start = module.id()
            put(code, "Branch", start)
            self._start(start)
        results = self.block(head)
        assert head.exit.selector
        condition = self.ids[head.exit.selector]
        if self.label == header:
            put(code, "LoopMerge", merge, latch, 0)
        put(code, "BranchConditional", condition, first, merge, *(head.exit.weights or ()))
        self._start(first)
        for patch, value in zip(patches, self.block(body)):
            code[patch] = value
        if latch != first:
            put(code, "Branch", latch)
            self._start(latch)
        put(code, "Branch", header)
        self._start(merge)
        self.ids.update(zip(loop.results, results))


def _branches(block: Block) -> bool:
    return any(isinstance(value, Nest) for value in block.body)
