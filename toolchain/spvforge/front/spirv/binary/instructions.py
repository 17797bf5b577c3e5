"""Turns one instruction into an op. A constant or variable from outside becomes an op too, where it is first used."""

import math
from collections.abc import Iterator
from functools import cache
from typing import Any

from spvforge.diagnostics import SourceError
from spvforge.front.lower.constants import scalar_constant, specified
from spvforge.front.lower.converter import Converter
from spvforge.front.lower.file import FileLowering
from spvforge.front.lower.lowering import Lowering
from spvforge.front.lower.scopes import Scope
from spvforge.front.spirv.binary.definitions import Definitions, operation, unsupported
from spvforge.front.spirv.binary.words import Instruction, Operand, corrupt, decode, enumerants, join_words, name_of
from spvforge.front.spirv.dialect import INSTRUCTION_RULES, RULES
from spvforge.front.spirv.lower.types import details, scalar_types
from spvforge.front.spirv.lower.values import SpirvValues
from spvforge.front.syntax.attributes import Number
from spvforge.front.syntax.source import ParsedFile
from spvforge.front.syntax.tree import ANY, Operation, SourceValue
from spvforge.ir.nodes import Function, Value
from spvforge.ir.types import I32
from spvforge.options import Options
from spvforge.spec.opcodes import EXTENDED
from spvforge.target import default_target

SPECIALIZATIONS = ("SpecConstant", "SpecConstantTrue", "SpecConstantFalse")
_SCALARS = ("Constant", "ConstantTrue", "ConstantFalse")
_PREFIXES = {"GLSL.std.450": "GL", "OpenCL.std": "CL"}
_RENAMED = {
    "ConstantComposite": "CompositeConstruct",
    "SpecConstantComposite": "CompositeConstruct",
    "ConstantCompositeReplicateEXT": "EXT.CompositeConstructReplicate",
    "SpecConstantCompositeReplicateEXT": "EXT.CompositeConstructReplicate",
}
_DECORATIONS = {"FPRoundingMode": "fp_rounding_mode", "SaturatedConversion": "saturated_conversion"}


@cache
def _extended_names(instruction_set: str) -> dict[int, str]:
    return {number: f"{_PREFIXES[instruction_set]}.{name}" for name, number in EXTENDED[instruction_set].items()}


def _is_precise(flags: list[str]) -> bool:
    return "AllowContract" not in flags and "Fast" not in flags


def unwrapped(instruction: Instruction) -> Instruction:
    """The instruction that an OpSpecConstantOp stands for; any other as it is."""
    if instruction.name != "SpecConstantOp":
        return instruction
    opcode, *words = instruction.values
    name = name_of(opcode) or ""
    is_known = name in INSTRUCTION_RULES or name == "CooperativeMatrixLengthKHR"
    if not is_known or name.startswith(("Const", "Spec", "Variable", "Function", "Load", "Atomic", "Group")):
        raise corrupt(f"opcode {opcode} cannot make a constant")
    inner = decode(name, (instruction.type, instruction.id, *words), instruction.at)
    if inner.id != instruction.id:
        raise corrupt(f"Op{name} cannot make a constant")
    return inner


def number(known: Definitions, instruction: Instruction) -> Number:
    """The value of a scalar constant, or the default of a specialisation constant."""
    type = known.type(instruction.type)
    words = instruction.values
    word_count = 0 if type.bits == 1 else math.ceil(type.bits / 32)
    if details(type).form != "scalar" or len(words) != word_count:
        raise corrupt(f"this is not a constant of type {type}", instruction.at)
    if type.bits == 1:
        return Number(1 if instruction.name.endswith("True") else 0, type)
    return Number(join_words(words, type.bits), type)


def _fold(ops: list[Operation]) -> None:
    """Lowers `ops` into a function that is thrown away. The builder leaves a constant wherever it can work one out."""
    types = Converter(I32, find_representation=lambda types, kind: SpirvValues(types) if kind == "spirv" else None)
    file = FileLowering(ParsedFile(ops=(), tokens=()), Options(), default_target(), types, renamed={})
    Lowering(file, Scope(()), Function("", (), ())).run(ops)


class Translator:
    """For one function, or one expression outside functions. `prologue` gathers the ops for what is defined outside."""

    def __init__(self, known: Definitions, options: Options, folds: bool = False) -> None:
        """If it `folds`, specialisation constants are fixed at their values."""
        self.known = known
        self.options = options
        self.folds = folds
        self.values: dict[int, SourceValue] = {}
        self.prologue: list[Operation] = []

    def value(self, id: int) -> SourceValue:
        if id not in self.values:
            instruction = self.known.defining(id)
            if id not in self.known.globals:
                raise corrupt(f"%{id}, an Op{instruction.name}, is not a value that can be used here")
            try:
                op = self._global(instruction)
            except SourceError as error:
                raise error.locate(instruction.at) from None
            self.prologue.append(op)
            self.values[id] = op.results[0]
        return self.values[id]

    def _global(self, instruction: Instruction) -> Operation:
        """The op for a constant or variable that is defined outside functions."""
        known = self.known
        name, at, type_id, id, _ = instruction
        type = known.type(type_id)
        if name == "Variable":
            return operation("mlir.addressof", at, type, variable=known.reference(id))
        if name in SPECIALIZATIONS and not self.folds:
            return operation("mlir.referenceof", at, type, spec_const=known.reference(id))
        if name in SPECIALIZATIONS:
            known.fixed.update(known.decorated(id).get("SpecId", []))
            return operation("Constant", at, type, value=default_of(known, self.options, instruction))
        if name in _SCALARS or name == "ConstantComposite":
            numbers = list(self._numbers(instruction))
            if None not in numbers:
                return operation("Constant", at, type, value=numbers)
        op = self.translate(unwrapped(instruction))
        op.results = [SourceValue(type, at)]
        return op

    def _numbers(self, instruction: Instruction) -> Iterator[Number | None]:
        """The scalars of a constant. None stands for a part that is not a plain constant."""
        if instruction.name in _SCALARS:
            yield number(self.known, instruction)
        elif instruction.name != "ConstantComposite":
            yield None
        elif count := len(scalar_types(self.known.type(instruction.type))):
            parts = [self.known.defining(id) for id in instruction.values]
            if sum(details(self.known.type(part.type)).scalars for part in parts) != count:
                raise corrupt("the parts of this constant do not fill its type", instruction.at)
            for part in parts:
                yield from self._numbers(part)

    def integer(self, id: int) -> int:
        """The value of a constant that must be known when compiling, such as the length of an array."""
        instruction = self.known.defining(id)
        if instruction.name == "Constant" and self.known.type(instruction.type).kind == "int":
            return int(number(self.known, instruction).value)
        folding = Translator(self.known, self.options, folds=True)
        source = folding.value(id)
        _fold(folding.prologue)
        if not isinstance(source.lowered, Value) or source.lowered.op != "const" or source.type.kind != "int":
            raise SourceError(f"%{id} must be an integer that is known when compiling")
        return int(source.lowered.literal)

    def translate(self, instruction: Instruction) -> Operation:
        """The op for an instruction, without its results, which are left to the caller."""
        name, operands, attrs = self._named(instruction)
        op = operation(name, instruction.at, **attrs)
        rule = INSTRUCTION_RULES[name]
        given: list[Any] = []
        literals: list[int] = []
        for kind, value in operands:
            if kind == "IdRef":
                op.operands.append(self.value(value))
            elif kind == "LiteralInteger" and given and "memory_access" in rule.attributes:
                op.attrs["alignment" if len(given) == 1 else "source_alignment"] = value
            elif kind == "LiteralInteger":
                literals.append(value)
            elif kind == "IdScope" and "memory_access" not in rule.attributes:
                given.append(enumerants("Scope").get(self.integer(value), "an unknown scope"))
            elif kind == "IdMemorySemantics":
                flags = self.integer(value)
                given.append([word for bit, word in enumerants("MemorySemantics").items() if flags & bit])
            elif kind != "IdScope":  # the scope of a memory operand is dropped
                given.append(value)
        if literals and not given:  # beside an enumerant, they are its parameters
            given = [tuple(literals)]
        op.attrs.update(zip(rule.attributes, given))
        for decoration, parameters in self.known.decorated(instruction.id).items():
            if decoration in _DECORATIONS:
                op.require(_DECORATIONS[decoration] in op.rule.attributes, f"does not support {decoration}")
                op.attrs[_DECORATIONS[decoration]] = parameters
            elif decoration == "NoContraction" or (decoration == "FPFastMathMode" and _is_precise(parameters[0])):
                op.attrs["no_contraction"] = True
        results = 1 if instruction.type and not self.known.is_void(instruction.type) else 0
        if op.rule.operands not in (ANY, len(op.operands)) or op.rule.results not in (ANY, results):
            raise corrupt(f"'{op.name}' cannot have {len(op.operands)} operands and {results} results")
        return op

    def _named(self, instruction: Instruction) -> tuple[str, list[Operand], dict[str, Any]]:
        """The dialect's name for an instruction, the operands that are not part of that name, and attributes."""
        name = _RENAMED.get(instruction.name, instruction.name)
        operands = instruction.operands
        if name == "ExpectKHR":  # a hint about its first operand
            return "CopyObject", operands[:1], {}
        if name == "FunctionCall":
            return name, operands[1:], {"callee": self.known.reference(instruction.values[0], "Function")}
        if name == "Variable":  # its type repeats the storage class
            return name, operands[1:], {}
        if name == "CooperativeMatrixLengthKHR":
            return (
                "KHR.CooperativeMatrixLength",
                [],
                {"cooperative_matrix_type": self.known.type(instruction.values[0])},
            )
        if name in ("CooperativeMatrixLoadKHR", "CooperativeMatrixStoreKHR"):
            return self._matrix_access(instruction)
        if name == "ExtInst":
            return self._extended(instruction)
        for suffix in ("KHR", "EXT"):  # the dialect has most of these as prefixes
            prefixed = f"{suffix}.{name.removesuffix(suffix)}"
            if name.endswith(suffix) and prefixed in RULES:
                return prefixed, operands, {}
        if name not in INSTRUCTION_RULES or name == "Constant":
            raise unsupported(name)
        return name, operands, {}

    def _matrix_access(self, instruction: Instruction) -> tuple[str, list[Operand], dict[str, Any]]:
        """Like `_named`. The layout is a constant in front of the stride, and the memory operands follow that."""
        operands, at = instruction.operands, 1 if instruction.type else 2
        layout = enumerants("CooperativeMatrixLayout").get(self.integer(instruction.values[at]), "")
        attrs = {
            "matrix_layout": [layout.removesuffix("KHR")],
            "memory_operand": [*instruction.values[at + 2 :], []][0],
        }
        return f"KHR.{instruction.name.removesuffix('KHR')}", [*operands[:at], *operands[at + 1 : at + 2]], attrs

    def _extended(self, instruction: Instruction) -> tuple[str, list[Operand], dict[str, Any]]:
        """Like `_named`, for an OpExtInst."""
        set_id, opcode, *arguments = instruction.values
        operands = instruction.operands[2:]
        instruction_set = self.known.defining(set_id, "ExtInstImport").values[0]
        if instruction_set == "NonSemantic.DebugPrintf" and arguments:
            return "DebugPrintf", operands[1:], {"format": self.known.defining(arguments[0], "String").values[0]}
        if instruction_set not in _PREFIXES:
            raise SourceError(f"the extended instruction set {instruction_set} is not supported")
        name = _extended_names(instruction_set).get(opcode)
        if name is None:
            raise corrupt(f"{instruction_set} has no instruction {opcode}")
        if name not in INSTRUCTION_RULES:
            raise unsupported(name)
        if name.startswith("CL.vload") and name.endswith("n"):  # a literal repeats the result's length
            operands = operands[:-1]
        if name.startswith("CL.vstore") and name.endswith("_r") and arguments:
            operands = [*operands[:-1], ("FPRoundingMode", [enumerants("FPRoundingMode").get(arguments[-1], "?")])]
        return name, operands, {}


def default_of(known: Definitions, options: Options, instruction: Instruction) -> Number:
    """The value of a specialisation constant, with what the options say about it."""
    stated = number(known, instruction)
    value = scalar_constant(Converter(I32), stated.value, stated.type)
    for id in known.decorated(instruction.id).get("SpecId", []):
        value = specified(options, id, value)
    return Number(value.literal, stated.type)
