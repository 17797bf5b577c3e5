"""Memory that a kernel or a host allocates. It lives as long as it is used, so freeing it does nothing."""

from collections.abc import Sequence
from typing import Any

from spvforge.front.dialects.builtin import YIELD
from spvforge.front.dialects.memref.access import any_memref, memref_operand
from spvforge.front.lower import buffers
from spvforge.front.lower.converter import MemRef
from spvforge.front.lower.layouts import as_map
from spvforge.front.lower.lowering import Lowering, set_results, types_of
from spvforge.front.syntax import forms
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import ANY, Operation, Rule, SourceValue
from spvforge.front.syntax.types import INDEX

_SCOPE_END = "memref.alloca_scope.return"


def parse_alloc(p: Parser, op: Operation) -> forms.Types:
    sizes = p.uses_in("(")
    symbols = p.uses_in("[") if p.peek() == "[" else []
    op.operands = p.resolve_all(sizes + symbols, INDEX)
    return (p.trailing_type(op),)


def new_memref(lowering: Lowering, op: Operation, operands: Sequence[SourceValue]) -> MemRef:
    """The op's first result."""
    type = memref_operand(op, op.results)
    expected = type.shape.count(None) + as_map(type).symbols
    op.require_types(operands, [INDEX] * expected, "its dynamic sizes and its layout's symbols")
    return buffers.allocate(lowering, type, [operand.lowered for operand in operands])


def _lower_alloc(lowering: Lowering, op: Operation, args: list[Any]) -> MemRef:
    return new_memref(lowering, op, op.operands)


def _parse_realloc(p: Parser, op: Operation) -> forms.Types:
    source = p.use()
    sizes = p.resolve_all(p.uses_in("("), INDEX) if p.peek() == "(" else []
    op.operands = [p.resolve(source, p.trailing_type(op)), *sizes]
    p.expect("to")
    return (p.type(),)


def _lower_realloc(lowering: Lowering, op: Operation, args: list[Any]) -> MemRef:
    source, result = memref_operand(op, op.operands), memref_operand(op, op.results)
    are_rows = all(len(type.shape) == 1 and type.layout is None for type in (source, result))
    op.require(are_rows and source.element is result.element, "needs memrefs of rank 1, with one type of element")
    old, new = args[0], new_memref(lowering, op, op.operands[1:])
    buffers.copy(lowering, source.element, old, new, [lowering.b("smin", old.sizes[0], new.sizes[0])])
    return new


def _parse_dealloc(p: Parser, op: Operation) -> forms.Types:
    forms.same_type(p, op)
    return ()


def _lower_dealloc(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    any_memref(op, op.operands[0].type)


def _parse_scope(p: Parser, op: Operation) -> forms.Types:
    results = p.result_types() if p.accept("->") else ()
    op.regions = [p.region()]
    for block in op.regions[0]:
        if not block.ops or not block.ops[-1].rule.terminator:
            block.ops.append(Operation(_SCOPE_END, YIELD, op.at))
    p.attribute_dictionary(op.attrs)
    return results


def _lower_scope(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    region = op.regions[0]
    ends = len(region) == 1 and region[0].ops and region[0].ops[-1].name == _SCOPE_END
    op.require(ends, f"needs one block, which ends in '{_SCOPE_END}'")
    set_results(op, lowering.region(op, region, (), (), _SCOPE_END, types_of(op.results)))


RULES = {
    "alloc": Rule(parse_alloc, _lower_alloc),
    "alloca": Rule(parse_alloc, _lower_alloc),
    "realloc": Rule(_parse_realloc, _lower_realloc),
    "dealloc": Rule(_parse_dealloc, _lower_dealloc, 1, 0),
    "alloca_scope": Rule(_parse_scope, _lower_scope, 0, ANY, regions=1),
    "alloca_scope.return": YIELD,
}
