"""Reads the instructions that declare types. Integers lose their sign, which no instruction depends on."""

from spvforge.diagnostics import SourceError
from spvforge.front.spirv.binary.definitions import unsupported
from spvforge.front.spirv.binary.instructions import Translator
from spvforge.front.spirv.binary.words import Instruction, corrupt, enumerants
from spvforge.front.spirv.lower import types
from spvforge.front.spirv.lower.layouts import checked, space_of_class
from spvforge.front.syntax.types import BF16, COMMON, I1, SourceType, integer_type, vector_type

_USES = ("A", "B", "Accumulator")


def read_type(translator: Translator, instruction: Instruction) -> SourceType:
    known = translator.known
    name = instruction.name.removeprefix("Type")
    operands = instruction.values
    decorations = known.decorated(instruction.id)
    if name == "Bool":
        return I1
    if name == "Int" and operands[0] in (8, 16, 32, 64):
        return integer_type(operands[0])
    if name == "Float" and operands in ([16], [32], [64], [16, "BFloat16KHR"]):
        return BF16 if "BFloat16KHR" in operands else COMMON[f"f{operands[0]}"]
    if name in ("Int", "Float"):
        raise SourceError(f"this type of {operands[0]} bits is not supported")
    if name == "Vector":
        element = known.type(operands[0])
        if types.details(element).form != "scalar" or operands[1] not in (2, 3, 4, 8, 16):
            raise corrupt(f"a vector cannot have {operands[1]} components of {element}")
        return vector_type([operands[1]], element)
    if name == "Matrix":
        return types.matrix_type(known.type(operands[0]), operands[1])
    if name == "CooperativeMatrixKHR":
        scope, rows, columns, use = map(translator.integer, operands[1:])
        if use >= len(_USES):
            raise corrupt(f"a cooperative matrix cannot have the use {use}")
        scope_name = enumerants("Scope").get(scope, str(scope))
        return checked(types.cooperative_type(known.type(operands[0]), scope_name, rows, columns, _USES[use]))
    if name in ("Array", "RuntimeArray"):
        length = translator.integer(operands[1]) if name == "Array" else None
        return checked(types.array_type(known.type(operands[0]), length, decorations.get("ArrayStride", [0])[0]))
    if name == "Struct":
        members = [_member(translator, instruction.id, i, known.type(id)) for i, id in enumerate(operands)]
        return checked(types.struct_type(members, list(decorations)))
    if name == "Pointer":
        space_of_class(operands[0])  # refuses those that compute does not have
        return types.pointer_type(known.type(operands[1]), operands[0])
    raise unsupported(instruction.name)


def _member(translator: Translator, struct: int, position: int, type: SourceType) -> types.Member:
    stated = translator.known.decorated(struct, position)
    offset = stated.get("Offset", [None])[0]
    stride = stated.get("MatrixStride", [0])[0]
    return types.Member(type, offset, "RowMajor" in stated, stride, "Volatile" in stated)
