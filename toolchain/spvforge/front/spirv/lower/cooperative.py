"""The instructions of SPV_KHR_cooperative_matrix, and what the core ones do to its matrices.

To the rest of this dialect, such a matrix is a composite of one scalar, which is a matrix of the IR.
"""

from collections.abc import Callable
from copy import copy
from typing import Any

from spvforge.front.lower import matrices
from spvforge.front.lower.lowering import Lowering, types_of
from spvforge.front.spirv.lower import addresses, layouts, memory, pointers
from spvforge.front.spirv.lower.enumerants import enumerants
from spvforge.front.spirv.lower.pointers import AnyPointer, Pointer
from spvforge.front.spirv.lower.rules import InstructionRule
from spvforge.front.spirv.lower.signatures import alike, mistyped, require_integer
from spvforge.front.spirv.lower.types import details, is_cooperative, part_at
from spvforge.front.spirv.lower.values import ir_scalars, scalars_of
from spvforge.front.syntax.tree import Operation, SourceValue
from spvforge.front.syntax.types import SourceType
from spvforge.ir import types as ir
from spvforge.ir.attributes import Signs
from spvforge.ir.nodes import Value, constant, undefined

Lower = Callable[[Lowering, Operation, list[Any]], Any]

_ELEMENTWISE = (
    "FAdd FSub FMul FDiv FNegate IAdd ISub IMul SDiv UDiv SNegate Bitcast "
    "FConvert SConvert UConvert ConvertFToS ConvertFToU ConvertSToF ConvertUToF"
).split()
# As the text and the binary spell each, in the order of the fields of `Signs`.
_SIGNS = (
    ("ASigned", "MatrixASignedComponentsKHR"),
    ("BSigned", "MatrixBSignedComponentsKHR"),
    ("CSigned", "MatrixCSignedComponentsKHR"),
    ("ResultSigned", "MatrixResultSignedComponentsKHR"),
    ("AccSat", "SaturatingAccumulationKHR"),
)


def _matrix(lowering: Lowering, op: Operation, type: SourceType) -> ir.Type:
    op.require(is_cooperative(type) or details(type).refusal, f"needs a cooperative matrix, not {type}")
    return ir_scalars(lowering.types, type)[0]


def _place(
    lowering: Lowering, op: Operation, type: ir.Type, stride: SourceValue
) -> tuple[Value, bool, Callable[[Value], AnyPointer]]:
    """The stride in the matrix's elements, whether it is stored by columns, and the pointer at an offset."""
    b, pointee = lowering.b, memory.pointee(op, op.operands[0])
    start = memory.accessed(op, op.operands[0].lowered, "memory_operand")
    unit, size = layouts.c_size(pointee), ir.size_of(type.element)
    layout = enumerants(op, "matrix_layout")
    op.require(layout in (["RowMajor"], ["ColumnMajor"]), "needs the layout RowMajor or ColumnMajor")
    require_integer(op, op.operands.index(stride))
    elements = b.resize(stride.lowered, ir.I32)
    elements = elements if unit == size else b("udiv", b("mul", elements, unit), size)

    def at(offset: Value) -> AnyPointer:
        if isinstance(start, Pointer) and details(pointee).form == "scalar" and unit == size:
            return pointers.advance(b, start, offset)
        return addresses.moved(b, addresses.of_pointer(b, start), offset, size)

    return elements, layout == ["ColumnMajor"], at


def _lower_load(lowering: Lowering, op: Operation, args: list[Any]) -> list[Value]:
    type = _matrix(lowering, op, op.results[0].type)
    element, (stride, by_columns, at) = details(op.results[0].type).element, _place(lowering, op, type, op.operands[1])
    return [matrices.read(lowering.b, type, stride, by_columns, lambda i: memory.read(lowering, at(i), element))]


def _lower_store(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    type = _matrix(lowering, op, op.operands[1].type)
    element, (stride, by_columns, at) = details(op.operands[1].type).element, _place(lowering, op, type, op.operands[2])
    matrices.write(lowering.b, args[1][0], stride, by_columns, lambda i, x: memory.write(lowering, at(i), element, x))


def _lower_multiply(lowering: Lowering, op: Operation, args: list[Any]) -> list[Value]:
    type, *_ = (_matrix(lowering, op, value.type) for value in (*op.results, *op.operands))
    stated = set(enumerants(op, "matrix_operands"))
    signs = Signs(*(not stated.isdisjoint(spellings) for spellings in _SIGNS))
    return [matrices.multiply(lowering, op, type, [matrix for (matrix,) in args], signs)]


def _lower_length(lowering: Lowering, op: Operation, args: list[Any]) -> Value:
    type = _matrix(lowering, op, op.attribute("cooperative_matrix_type", SourceType))
    if ir_scalars(lowering.types, op.results[0].type) != [ir.I32] or op.results[0].type.shape:
        raise mistyped(op)
    return lowering.b.pure("matrix_length", ir.I32, (undefined(type),))


def _each_element(lower: Lower) -> Lower:
    """`lower`, which is for scalars, on each element."""

    def mapped(lowering: Lowering, op: Operation, args: list[Any]) -> list[Value]:
        type, *_ = (_matrix(lowering, op, value.type) for value in (*op.results, *op.operands))
        on_scalars = copy(op)
        on_scalars.operands, on_scalars.results = (
            [SourceValue(details(value.type).element, value.at) for value in values]
            for values in (op.operands, op.results)
        )
        operands = [matrix for (matrix,) in args]
        return [matrices.mapped(lowering.b, op, type, operands, lambda *each: lower(lowering, on_scalars, [*each]))]

    return mapped


def _lower_scaled(lowering: Lowering, op: Operation, args: list[Any]) -> list[Value]:
    b, type = lowering.b, op.results[0].type
    if op.operands[0].type is not type or not alike(op.operands[1].type, details(type).element):
        raise mistyped(op)
    (matrix,), multiply = args[0], "fmul" if args[1].type.kind == "float" else "mul"
    return [matrices.mapped(b, op, matrix.type, [matrix], lambda element: b(multiply, element, args[1]))]


def _lower_splat(lowering: Lowering, op: Operation, args: list[Any]) -> list[Value]:
    type = op.results[0].type
    if len(args) != 1 or not alike(op.operands[0].type, details(type).element):
        raise mistyped(op)
    return [matrices.splat(lowering.b, _matrix(lowering, op, type), args[0])]


def _gives_a_matrix(op: Operation) -> bool:
    return is_cooperative(op.results[0].type)


def _indexes_a_matrix(op: Operation) -> bool:
    indices = op.integers("indices")
    return bool(indices) and is_cooperative(part_at(op.operands[-1].type, indices[:-1])[0])


def _own_element(op: Operation, element: SourceValue) -> tuple[int, Value]:
    """The position of the matrix among the scalars of the op's last operand, and the index into it."""
    *path, index = op.integers("indices")
    matrix, position = part_at(op.operands[-1].type, path)
    if not alike(part_at(matrix, [index])[0], element.type):
        raise mistyped(op)
    return position, constant(ir.I32, index)


def _lower_extract(lowering: Lowering, op: Operation, args: list[Any]) -> Value:
    position, index = _own_element(op, op.results[0])
    return matrices.extract(lowering.b, scalars_of(args[0])[position], index)


def _lower_insert(lowering: Lowering, op: Operation, args: list[Any]) -> list[Value]:
    op.require_types(op.results, types_of(op.operands[1:]), "its result")
    (position, index), scalars = _own_element(op, op.operands[0]), list(args[1])
    scalars[position] = matrices.insert(lowering.b, scalars[position], index, args[0])
    return scalars


def extended(rules: dict[str, InstructionRule]) -> dict[str, InstructionRule]:
    """The core instructions among `rules` that also take cooperative matrices, in a form that does."""

    def or_else(name: str, applies: Callable[[Operation], bool], on_matrices: Lower) -> tuple[str, InstructionRule]:
        usual = rules[name].lower

        def lower(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
            return (on_matrices if applies(op) else usual)(lowering, op, args)

        return name, rules[name]._replace(lower=lower)

    return dict(
        [
            *(or_else(name, _gives_a_matrix, _each_element(rules[name].lower)) for name in _ELEMENTWISE),
            or_else("MatrixTimesScalar", _gives_a_matrix, _lower_scaled),
            or_else("CompositeConstruct", _gives_a_matrix, _lower_splat),
            or_else("EXT.CompositeConstructReplicate", _gives_a_matrix, _lower_splat),
            or_else("CompositeExtract", _indexes_a_matrix, _lower_extract),
            or_else("CompositeInsert", _indexes_a_matrix, _lower_insert),
        ]
    )


_ACCESS = ("matrix_layout", "memory_operand", "alignment")
RULES = {
    "KHR.CooperativeMatrixLoad": InstructionRule(_lower_load, 2, attributes=_ACCESS),
    "KHR.CooperativeMatrixStore": InstructionRule(_lower_store, 3, 0, attributes=_ACCESS),
    "KHR.CooperativeMatrixMulAdd": InstructionRule(_lower_multiply, 3, attributes=("matrix_operands",)),
    "KHR.CooperativeMatrixLength": InstructionRule(_lower_length, 0, attributes=("cooperative_matrix_type",)),
}
