"""Reads a function's instructions into blocks of ops. Each OpPhi becomes an argument of its block."""

from collections.abc import Callable, Sequence

from spvforge.diagnostics import SourceError
from spvforge.front.spirv.binary.definitions import Definitions, operation
from spvforge.front.spirv.binary.instructions import Translator
from spvforge.front.spirv.binary.words import Instruction, corrupt, join_words
from spvforge.front.spirv.lower.loop_exits import Loop, Loops
from spvforge.front.syntax.tree import Operation, SourceBlock, SourceValue
from spvforge.front.syntax.types import SourceType, function_type

# The passes find the structure of a function again, from its branches.
_IGNORED = ("SelectionMerge", "LifetimeStart", "LifetimeStop", "AssumeTrueKHR")
_ENDS = ("Return", "ReturnValue", "Unreachable")


def signature(known: Definitions, function: Instruction) -> SourceType:
    result, *inputs = known.defining(function.values[1], "TypeFunction").values
    return function_type(map(known.type, inputs), [] if known.is_void(result) else [known.type(result)])


class FunctionReader:
    def __init__(self, translator: Translator, body: Sequence[Instruction]) -> None:
        self.translator = translator
        self.known = translator.known
        self.body = body
        self.label = 0  # of the current block

        self.loops = Loops()
        self.parameters: list[SourceValue] = []
        self.blocks: dict[int, SourceBlock] = {}
        self.phis: dict[int, list[dict[int, int]]] = {}  # by block: each phi's values, by the block they come from

    def read(self) -> list[SourceBlock]:
        self._for_each(self._declare)  # first, since a value may be used before the instruction that defines it
        self._for_each(self._translate)
        region = list(self.blocks.values())
        if region:
            entry = region[0]
            if entry.args:
                raise corrupt("the first block of a function cannot have an OpPhi", entry.at)
            entry.args = self.parameters
            entry.ops = self.translator.prologue + entry.ops
        return region

    def _for_each(self, step: Callable[[Instruction], None]) -> None:
        """Calls `step` on each instruction, with `label` set to its block."""
        self.label = 0
        for instruction in self.body:
            if instruction.name == "Label":
                self.label = instruction.id
            try:
                step(instruction)
            except SourceError as error:
                raise error.locate(instruction.at) from None

    def _declare(self, instruction: Instruction) -> None:
        """Makes the block or the value that an instruction defines."""
        name, at, type, id, _ = instruction
        is_before_blocks = self.label == 0
        if is_before_blocks != (name == "FunctionParameter"):
            raise corrupt("a function has its parameters first, and then only blocks")
        if name == "Label":
            self.blocks[id] = SourceBlock(at)
            self.phis[id] = []
        elif name in ("Phi", "FunctionParameter") or (type and not self.known.is_void(type)):
            value = self.translator.values[id] = SourceValue(self.known.type(type), at)
            if name == "FunctionParameter":
                self.parameters.append(value)
                if "ByVal" in self.known.decorated(id):
                    self.translator.values[id] = self._copy_of(value)
            elif name == "Phi":
                self.blocks[self.label].args.append(value)
                values = instruction.values[0::2]
                predecessors = instruction.values[1::2]
                self.phis[self.label].append(dict(zip(predecessors, values)))

    def _copy_of(self, pointer: SourceValue) -> SourceValue:
        """The caller of a function that takes a struct by value passes a pointer to its own."""
        variable = operation("Variable", pointer.at, pointer.type)
        copy = operation("CopyMemory", pointer.at)
        copy.operands = [variable.results[0], pointer]
        self.translator.prologue += (variable, copy)
        return variable.results[0]

    def _translate(self, instruction: Instruction) -> None:
        name = instruction.name
        translator = self.translator
        if name in _IGNORED or name in ("Label", "Phi", "FunctionParameter"):
            return
        if name == "LoopMerge":
            self.loops.append(Loop(header=self.blocks[self.label], merge=self._block(instruction.values[0])))
            return
        if name in _ENDS:
            op = operation(name, instruction.at)
            op.operands = list(map(translator.value, instruction.values))
        elif name in ("Branch", "BranchConditional", "Switch"):
            op = self._branch(instruction)
        else:
            op = translator.translate(instruction)
            op.results = [translator.values[instruction.id]] if instruction.id in translator.values else []
        self.blocks[self.label].ops.append(op)

    def _branch(self, instruction: Instruction) -> Operation:
        op = operation(instruction.name, instruction.at)

        if instruction.name == "Branch":
            self._edge(op, instruction.values[0])
        elif instruction.name == "BranchConditional":
            condition, if_true, if_false, *weights = instruction.values
            op.operands = [self.translator.value(condition)]
            op.attrs["operandSegmentSizes"] = (1, self._edge(op, if_true), self._edge(op, if_false))
            op.attrs["branch_weights"] = tuple(weights)
        else:
            self._switch(op, instruction.values)
        return op

    def _switch(self, op: Operation, words: list[int]) -> None:
        selector, default, *case_words = words
        op.operands = [self.translator.value(selector)]
        bits = op.operands[0].type.bits
        default_count = self._edge(op, default)
        step = 3 if bits > 32 else 2  # a case is its value, in one or two words, and its block
        if len(case_words) % step:
            raise corrupt("a case of this switch has no block")
        literals = []
        counts = []
        for start in range(0, len(case_words), step):
            *literal, target = case_words[start : start + step]
            literals.append(join_words(literal, bits))
            counts.append(self._edge(op, target))
        op.attrs["operandSegmentSizes"] = (1, default_count, sum(counts))
        op.attrs["case_operand_segments"] = tuple(counts)
        op.attrs["literals"] = tuple(literals)

    def _block(self, id: int) -> SourceBlock:
        if id not in self.blocks:
            raise corrupt(f"%{id} is not a block of this function")
        return self.blocks[id]

    def _edge(self, op: Operation, target: int) -> int:
        """Adds a successor, and the values for its phis. Gives their number."""
        op.successors.append(self._block(target))
        if not all(self.label in phi for phi in self.phis[target]):
            raise corrupt(f"an OpPhi of the block %{target} has no value for the block %{self.label}")
        op.operands += [self.translator.value(phi[self.label]) for phi in self.phis[target]]
        return len(self.phis[target])
