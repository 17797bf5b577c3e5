"""OpenCL's functions that load and store vectors through a pointer to scalars, and floats as halves."""

from typing import Any

from spvforge.front.lower.lowering import Lowering
from spvforge.front.spirv.lower.conversions import rounding_mode, to_float
from spvforge.front.spirv.lower.memory import neighbour, pointee, read, write
from spvforge.front.spirv.lower.pointers import AnyPointer, as_index
from spvforge.front.spirv.lower.rules import InstructionRule
from spvforge.front.spirv.lower.signatures import Kind, alike, kind_of, mistyped, require_integer
from spvforge.front.spirv.lower.values import from_scalars, scalars_of
from spvforge.front.syntax.tree import Operation
from spvforge.front.syntax.types import COMMON, SourceType
from spvforge.ir.formulas import compound

_HALF = COMMON["f16"]


def _lanes(
    lowering: Lowering, op: Operation, args: list[Any], type: SourceType, as_halves: bool, is_padded: bool
) -> tuple[SourceType, list[AnyPointer]]:
    """The scalar in memory, and where the last two operands, an offset in whole vectors and a pointer, lead."""
    b, held = lowering.b, pointee(op, op.operands[-1])
    require_integer(op, len(args) - 2)
    if as_halves and (kind_of(type) is not Kind.FLOAT or held is not _HALF):
        raise mistyped(op)
    if not as_halves and (not kind_of(type) or not type.shape or not alike(type.scalar, held)):
        raise mistyped(op)
    count = type.element_count if type.shape else 1
    first = b("mul", as_index(b, args[-2]), 4 if is_padded and count == 3 else count)
    return held, [neighbour(lowering, args[-1], held, b("add", first, i)) for i in range(count)]


def _load(as_halves: bool = True, is_padded: bool = False) -> InstructionRule:
    def lower(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
        type = op.results[0].type
        held, lanes = _lanes(lowering, op, args, type, as_halves, is_padded)
        values = [read(lowering, lane, held) for lane in lanes]
        if as_halves:
            values = [compound.convert_float(lowering.b, x, lowering.types.scalar(type.scalar)) for x in values]
        return from_scalars(type, values)

    return InstructionRule(lower, 2)


def _store(as_halves: bool = True, is_padded: bool = False, attributes: tuple[str, ...] = ()) -> InstructionRule:
    def lower(lowering: Lowering, op: Operation, args: list[Any]) -> None:
        held, lanes = _lanes(lowering, op, args, op.operands[0].type, as_halves, is_padded)
        for lane, x in zip(lanes, scalars_of(args[0])):
            stored = (
                to_float("fptrunc", rounding_mode(op), lowering.b, x, lowering.types.scalar(held)) if as_halves else x
            )
            write(lowering, lane, held, stored)

    return InstructionRule(lower, 3, results=0, attributes=attributes)


_ROUNDED = ("fp_rounding_mode",)

RULES = {
    "CL.vloadn": _load(as_halves=False),
    "CL.vstoren": _store(as_halves=False),
    **dict.fromkeys(("CL.vload_half", "CL.vload_halfn"), _load()),
    **dict.fromkeys(("CL.vstore_half", "CL.vstore_halfn"), _store()),
    **dict.fromkeys(("CL.vstore_half_r", "CL.vstore_halfn_r"), _store(attributes=_ROUNDED)),
    "CL.vloada_halfn": _load(is_padded=True),
    "CL.vstorea_halfn": _store(is_padded=True),
    "CL.vstorea_halfn_r": _store(is_padded=True, attributes=_ROUNDED),
}
