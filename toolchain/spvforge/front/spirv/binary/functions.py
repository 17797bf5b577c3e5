"""Reads a function's instructions into blocks of ops. Each OpPhi becomes an argument of its block."""

from collections.abc import Sequence

from spvforge.diagnostics import SourceError
from spvforge.front.spirv.binary.definitions import Definitions, operation
from spvforge.front.spirv.binary.instructions import Translator
from spvforge.front.spirv.binary.words import Instruction, corrupt
from spvforge.front.spirv.lower.loop_exits import Loops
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
        self.translator, self.known = translator, translator.known
        self.body = body
        self.label = 0  # of the current block
        self.successors: list[SourceBlock] = []  # of the current branch
        self.loops = Loops()
        self.parameters: list[SourceValue] = []
        self.blocks: dict[int, SourceBlock] = {}
        self.phis: dict[int, list[dict[int, int]]] = {}  # by block: each phi's values, by the block they come from

    def read(self) -> list[SourceBlock]:
        for step in (self._declare, self._translate):
            self.label = 0
            for instruction in self.body:
                try:
                    self.label = instruction.id if instruction.name == "Label" else self.label
                    step(instruction)
                except SourceError as error:
                    raise error.locate(instruction.at) from None
        region = list(self.blocks.values())
        if region:
            if region[0].args:
                raise corrupt("the first block of a function cannot have an OpPhi", region[0].at)
            region[0].args = self.parameters
            region[0].ops[:0] = self.translator.prologue
        return region

    def _declare(self, instruction: Instruction) -> None:
        """A value may be used before the instruction that defines it."""
        name, at, type, id, _ = instruction
        if (name == "FunctionParameter") == bool(self.label):
            raise corrupt("a function has its parameters first, and then only blocks")
        if name == "Label":
            self.blocks[id], self.phis[id] = SourceBlock(at), []
        elif name in ("Phi", "FunctionParameter") or (type and not self.known.is_void(type)):
            value = self.translator.values[id] = SourceValue(self.known.type(type), at)
            if name == "FunctionParameter":
                self.parameters.append(value)
                if "ByVal" in self.known.decorated(id):
                    self.translator.values[id] = self._copy_of(value)
            elif name == "Phi":
                self.blocks[self.label].args.append(value)
                self.phis[self.label].append(dict(zip(instruction.values[1::2], instruction.values[::2])))

    def _copy_of(self, pointer: SourceValue) -> SourceValue:
        """The caller of a function that takes a struct by value passes a pointer to its own."""
        variable, copy = operation("Variable", pointer.at, pointer.type), operation("CopyMemory", pointer.at)
        copy.operands = [variable.results[0], pointer]
        self.translator.prologue += (variable, copy)
        return variable.results[0]

    def _translate(self, instruction: Instruction) -> None:
        name, translator = instruction.name, self.translator
        if name in _IGNORED or name in ("Label", "Phi", "FunctionParameter"):
            return
        if name == "LoopMerge":
            self.loops.append((self.blocks[self.label], self._block(instruction.values[0])))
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
        op, words = operation(instruction.name, instruction.at), instruction.values
        op.successors = self.successors = []
        if instruction.name == "Branch":
            self._edge(op, words[0])
            return op
        op.operands = [self.translator.value(words[0])]
        if instruction.name == "BranchConditional":
            sizes = (1, self._edge(op, words[1]), self._edge(op, words[2]))
            op.attrs |= {"operandSegmentSizes": sizes, "branch_weights": tuple(words[3:])}
            return op
        bits = op.operands[0].type.bits
        default = self._edge(op, words[1])
        step = 3 if bits > 32 else 2  # a case is its value, in one or two words, and its block
        if len(words[2:]) % step:
            raise corrupt("a case of this switch has no block")
        cases = [words[i : i + step] for i in range(2, len(words), step)]
        counts = tuple(self._edge(op, case[-1]) for case in cases)
        values = tuple((case[0] | case[-2] << 32) & (1 << bits) - 1 for case in cases)
        op.attrs |= {"operandSegmentSizes": (1, default, sum(counts)), "case_operand_segments": counts}
        op.attrs["literals"] = values
        return op

    def _block(self, id: int) -> SourceBlock:
        if id not in self.blocks:
            raise corrupt(f"%{id} is not a block of this function")
        return self.blocks[id]

    def _edge(self, op: Operation, target: int) -> int:
        """Adds a successor, and the values for its phis. Gives their number."""
        self.successors.append(self._block(target))
        if not all(self.label in phi for phi in self.phis[target]):
            raise corrupt(f"an OpPhi of the block %{target} has no value for the block %{self.label}")
        op.operands += [self.translator.value(phi[self.label]) for phi in self.phis[target]]
        return len(self.phis[target])
