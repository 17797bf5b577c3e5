"""Writes the instructions of SPV_KHR_cooperative_matrix. Needs `passes.matrices.native`."""

from spvforge.back.spirv.instructions import CORE, InstructionWriter
from spvforge.back.spirv.sections import put
from spvforge.ir.attributes import Conversion, Order, Signs
from spvforge.ir.nodes import Value
from spvforge.spec.opcodes import ENUMS


def write_matrix_op(writer: InstructionWriter, value: Value) -> int:
    module, type = writer.module, value.type
    if value.op == "matrix_length":
        return writer.emit("CooperativeMatrixLengthKHR", type, module.types[value.args[0].type])
    operands = writer.operands(value)
    if value.op == "matrix_splat":
        return writer.emit("CompositeConstruct", type, *operands)
    if value.op == "matrix_convert":
        return writer.emit(CORE[value.attribute(Conversion).op], type, *operands)
    if value.op == "matrix_multiply":
        flags = sum(1 << bit for bit, is_set in enumerate(value.attribute(Signs)) if is_set)
        return writer.emit("CooperativeMatrixMulAddKHR", type, *operands, *([flags] if flags else []))
    order = "ColumnMajorKHR" if value.attribute(Order).by_columns else "RowMajorKHR"
    stride = operands.pop()
    operands += [module.word(ENUMS["CooperativeMatrixLayout"][order]), stride, *writer.memory_operands(value)]
    if value.op == "matrix_load":
        return writer.emit("CooperativeMatrixLoadKHR", type, *operands)
    put(writer.code, "CooperativeMatrixStoreKHR", *operands)
    return 0
