"""Writes barriers, subgroup ops and printf."""

from spvforge.back.spirv.instructions import InstructionWriter
from spvforge.back.spirv.scopes import barrier_scope, barrier_semantics
from spvforge.back.spirv.sections import put
from spvforge.diagnostics import SourceError
from spvforge.ir import types
from spvforge.ir.attributes import Global, Reduction, Scope, Text
from spvforge.ir.nodes import Value, aggregate, constant
from spvforge.ir.ops import COLLECTIVE
from spvforge.ir.types import I8, I32, VOID
from spvforge.spec.opcodes import ENUMS

_REDUCTIONS = {
    "add": "IAdd", "mul": "IMul", "and": "BitwiseAnd", "or": "BitwiseOr", "xor": "BitwiseXor",
    "smin": "SMin", "smax": "SMax", "umin": "UMin", "umax": "UMax",
    "fadd": "FAdd", "fmul": "FMul",
}  # fmt: skip
_DEBUG_PRINTF = 1  # the only instruction of NonSemantic.DebugPrintf


COLLECTIVES = COLLECTIVE | {"fence", "printf"}


def write_collective(writer: InstructionWriter, value: Value) -> int:
    """Writes an op of COLLECTIVES. Needs the pass `collectives`, which leaves only reductions that SPIR-V has."""
    module, op = writer.module, value.op
    if op == "printf":
        return _opencl_printf(writer, value) if module.is_opencl else _vulkan_printf(writer, value)
    if op in ("barrier", "fence"):
        return _barrier(writer, value)
    subgroup, operands = module.word(ENUMS["Scope"]["Subgroup"]), writer.operands(value)
    if op == "reduce":
        _, reduction, mode, cluster = value.attribute(Reduction)
        module.require("GroupNonUniformArithmetic", "a subgroup reduction")
        if cluster:
            module.require("GroupNonUniformClustered", "a clustered reduction")
            mode = "ClusteredReduce"
            operands.append(module.word(cluster))
        name = f"GroupNonUniform{_REDUCTIONS[reduction]}"
        return writer.emit(name, value.type, subgroup, ENUMS["GroupOperation"][mode], *operands)
    module.require("GroupNonUniform" + ("" if op == "elect" else op.title()), f"a subgroup {op}")
    return writer.emit(f"GroupNonUniform{op.title()}", value.type, subgroup, *operands)


def _barrier(writer: InstructionWriter, value: Value) -> int:
    module, among = writer.module, value.attribute(Scope)
    if among.name == "Subgroup" and not module.is_opencl:
        module.require("GroupNonUniform", "a subgroup barrier")
    flags = module.word(barrier_semantics(module.target, among, module.has_vulkan_memory_model))
    scope = module.word(module.scope(barrier_scope(module.target, among)))
    if value.op == "barrier":
        put(writer.code, "ControlBarrier", scope, scope, flags)
    else:
        put(writer.code, "MemoryBarrier", scope, flags)
    return 0


def _vulkan_printf(writer: InstructionWriter, value: Value) -> int:
    module = writer.module
    if module.target.spirv_minor < 6:
        module.require_extension("SPV_KHR_non_semantic_info", "printf on Vulkan")
    instructions = module.instruction_set("NonSemantic.DebugPrintf")
    return writer.emit(
        "ExtInst",
        VOID,
        instructions,
        _DEBUG_PRINTF,
        module.string_id(value.attribute(Text).data),
        *writer.operands(value),
    )


def _opencl_printf(writer: InstructionWriter, value: Value) -> int:
    module, format = writer.module, value.attribute(Text).data
    module.require("Int8", "the format of printf")
    if len(format) >= 65_000:
        raise SourceError("this format is too long for SPIR-V")
    pointer = types.elements_pointer(I8, len(format) + 1, types.CONSTANT)
    text = aggregate(pointer.element, [constant(I8, byte) for byte in format + b"\0"])
    variable = module.values[Value("global", pointer, (text,), Global())]
    if module.target.spirv_minor >= 4:
        writer.interface[variable] = None
    start = writer.emit("InBoundsAccessChain", types.pointer(I8, types.CONSTANT), variable, module.word(0))
    return writer.extended("printf", I32, start, *writer.operands(value))
