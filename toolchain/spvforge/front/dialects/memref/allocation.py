"""Memory that a kernel allocates."""

from typing import Any

from spvforge.front.dialects.builtin import YIELD
from spvforge.front.dialects.memref.access import memref_operand
from spvforge.front.lower import memory
from spvforge.front.lower.converter import MemRef
from spvforge.front.lower.layouts import as_map, space_of
from spvforge.front.lower.lowering import Lowering, set_results, types_of
from spvforge.front.syntax import forms
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import ANY, Operation, Rule
from spvforge.front.syntax.types import INDEX
from spvforge.ir import types as ir
from spvforge.ir.analysis.ranges import Ranges

_SCOPE_END = "memref.alloca_scope.return"


def _parse_alloc(p: Parser, op: Operation) -> forms.Types:
    sizes = p.uses_in("(")
    symbols = p.uses_in("[") if p.peek() == "[" else []
    op.operands = p.resolve_all(sizes + symbols, INDEX)
    return (p.trailing_type(op),)


def _lower_alloc(lowering: Lowering, op: Operation, args: list[Any]) -> MemRef:
    """Memory that is not the workgroup's can reach no other invocation, so it is private, also from the heap."""
    b = lowering.b
    type = memref_operand(op, op.results)
    space = ir.WORKGROUP if space_of(type) == ir.WORKGROUP else ir.FUNCTION
    expected = type.shape.count(None) + as_map(type).symbols
    op.require_types(op.operands, [INDEX] * expected, "its dynamic sizes and its layout's symbols")
    # Tiling gives the last tile the size `min(tile, rest)`, and the tiles of its inputs sizes made from that.
    memref = memory.allocate(b, lowering.types, type, space, args, Ranges(lowering.counters, b.function.kernel))
    may_run_again = b.function.linkage == "internal" or b.body is not b.function.block.body
    if may_run_again:
        b.effect("allocate", ir.VOID, (memref.base,))
    return memref


def _parse_dealloc(p: Parser, op: Operation) -> forms.Types:
    forms.same_type(p, op)
    return ()


def _lower_dealloc(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    memref_operand(op, op.operands)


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
    "alloc": Rule(_parse_alloc, _lower_alloc),
    "alloca": Rule(_parse_alloc, _lower_alloc),
    "dealloc": Rule(_parse_dealloc, _lower_dealloc, 1, 0),
    "alloca_scope": Rule(_parse_scope, _lower_scope, 0, ANY, regions=1),
    "alloca_scope.return": YIELD,
}
