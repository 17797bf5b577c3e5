"""Atomic updates of a memref's elements."""

from collections.abc import Sequence
from typing import Any

from spvforge.front.dialects.builtin import YIELD
from spvforge.front.dialects.memref.access import check_access, parse_access
from spvforge.front.lower import memory
from spvforge.front.lower.lowering import Lowering
from spvforge.front.syntax import forms
from spvforge.front.syntax.attributes import plain
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import Operation, Rule, SourceValue
from spvforge.front.syntax.types import INDEX, SourceType
from spvforge.ir.attributes import Update
from spvforge.ir.formulas import compound
from spvforge.ir.nodes import Value
from spvforge.ir.types import BOOL

_ON_INTEGERS = {
    "assign": "exchange", "addi": "add", "muli": "mul", "andi": "and", "ori": "or", "xori": "xor",
    "maxs": "smax", "maxu": "umax", "mins": "smin", "minu": "umin",
}  # fmt: skip
_ON_FLOATS = {
    "assign": "exchange", "addf": "fadd", "mulf": "fmul", "maximumf": "maximum", "minimumf": "minimum",
    "maxnumf": "maxnum", "minnumf": "minnum", "maxf": "maximum", "minf": "minimum",  # the last two in LLVM 17
}  # fmt: skip
# An i1 is a byte in memory, which must stay 0 or 1. Where it has a sign, its 1 is -1.
_ON_THE_BYTE_OF_A_BIT = {"add": "xor", "mul": "and", "smax": "and", "smin": "or"}

# The generic form gives the kind by number, and LLVM 22 numbers them anew.
_NUMBERINGS = (
    "addf addi assign maximumf maxs maxu minimumf mins minu mulf muli ori andi maxnumf minnumf".split(),
    "addf addi andi assign maximumf maxnumf maxs maxu minimumf minnumf mins minu mulf muli ori xori".split(),
)


def _parse_rmw(p: Parser, op: Operation) -> forms.Types:
    op.attrs["kind"] = p.keyword(_ON_INTEGERS | _ON_FLOATS, "a kind of update")
    uses = p.uses()
    indices = p.uses_in("[")
    type = p.trailing_type(op)
    op.require(len(type.inputs) == 2 and len(type.outputs) == 1, "needs the type (value, memref) -> result")
    op.operands = p.resolve_all(uses, type.inputs) + p.resolve_all(indices, INDEX)
    return type.outputs


def combiner_of(op: Operation, kind: Any, type: SourceType) -> str:
    """The IR's name for a kind of update, which is given by its name or its number."""
    given, kinds = plain(kind), _ON_FLOATS if type.scalar.kind == "float" else _ON_INTEGERS
    if isinstance(given, int):
        candidates = [names[given] for names in _NUMBERINGS if 0 <= given < len(names) and names[given] in kinds]
        if len(set(candidates)) > 1:
            raise op.error(
                f"has the kind {given}, which is '{candidates[0]}' up to LLVM 21 and '{candidates[1]}' since; "
                "write the kind as a string, or turn the file into custom form with the mlir-opt that made it"
            )
        given = candidates[0] if candidates else None
    if not isinstance(given, str) or given not in kinds:
        raise op.error(f"needs one of {', '.join(kinds)} as its kind, for {type}")
    return kinds[given]


def _address(lowering: Lowering, op: Operation, operands: Sequence[SourceValue]) -> Value:
    element = check_access(op, operands)
    op.require(element.kind in ("int", "index", "float"), f"works on integers and floats, not on {element}")
    op.require_types(op.results, [element], "its result")
    memref, *indices = (operand.lowered for operand in operands)
    return lowering.b.access(memref.base, memory.position(lowering.b, memref, indices))


def _lower_rmw(lowering: Lowering, op: Operation, args: list[Any]) -> Value:
    b = lowering.b
    address = _address(lowering, op, op.operands[1:])
    op.require_types(op.operands[:1], [op.results[0].type], "its value")
    scalar = args[0].type
    kind = combiner_of(op, op.attrs.get("kind"), op.results[0].type)
    kind = _ON_THE_BYTE_OF_A_BIT.get(kind, kind) if scalar is BOOL else kind
    found = b.effect("atomic", address.type.element, (address, memory.to_memory(b, args[0])), Update(kind))
    return memory.from_memory(b, found, scalar)


def _parse_generic_rmw(p: Parser, op: Operation) -> forms.Types:
    type = parse_access(p, op)
    op.regions = [p.region()]
    p.attribute_dictionary(op.attrs)
    return (type.element,)


def _lower_generic_rmw(lowering: Lowering, op: Operation, args: list[Any]) -> Value:
    b = lowering.b
    address = _address(lowering, op, op.operands)
    types = [op.results[0].type]
    scalar = lowering.types.scalar(types[0])

    def update(found: Value) -> Value:
        current = memory.from_memory(b, found, scalar)
        return memory.to_memory(b, *lowering.region(op, op.regions[0], types, [current], "memref.atomic_yield", types))

    return memory.from_memory(b, compound.update_atomically(b, address, update), scalar)


def _parse_yield(p: Parser, op: Operation) -> forms.Types:
    forms.same_type(p, op)
    return ()


RULES = {
    "atomic_rmw": Rule(_parse_rmw, _lower_rmw).reading("kind"),
    "generic_atomic_rmw": Rule(_parse_generic_rmw, _lower_generic_rmw, regions=1),
    "atomic_yield": YIELD._replace(parse=_parse_yield, operands=1),
}
