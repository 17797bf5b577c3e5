"""Ops that make masks, and `vector.mask`, which applies one to another op."""

from collections.abc import Callable, Sequence
from typing import Any

from spvforge.diagnostics import SourceError
from spvforge.front.dialects.builtin import YIELD
from spvforge.front.dialects.vector import access, loops, products, reductions, transfers
from spvforge.front.dialects.vector.lanes import any_long, in_its_form, mask_lanes, shape_of, vector
from spvforge.front.lower.elementwise import each
from spvforge.front.lower.lowering import Lowering, set_results, types_of
from spvforge.front.syntax import forms
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import ANY, Operation, Rule, SourceValue
from spvforge.front.syntax.types import I1, INDEX
from spvforge.ir.builder import Builder
from spvforge.ir.nodes import Value, constant
from spvforge.ir.types import BOOL

_MASKABLE: dict[str, Callable[[Lowering, Operation, list[Any], SourceValue], Any]] = {
    "vector.transfer_read": transfers.lower_read,
    "vector.transfer_write": transfers.lower_write,
    "vector.gather": access.lower_masked_load,
    "vector.reduction": reductions.lower_reduction,
    "vector.multi_reduction": reductions.lower_multi_reduction,
    "vector.contract": products.lower_contract,
    "vector.outerproduct": products.lower_outerproduct,
}


def _below(lowering: Lowering, op: Operation, bounds: Sequence[Value]) -> Sequence[Value]:
    """True where each coordinate is below its bound."""
    b = lowering.b
    shape = shape_of(op, op.results[0]) or (1,)
    op.require(op.results[0].type.element is I1 and len(bounds) == len(shape), "needs a bound for each dimension of i1")
    if any_long(lowering, op):
        return loops.below(b, shape, bounds)
    lanes = [constant(BOOL, 1)]
    for size, bound in zip(shape, bounds):
        lanes = [b("and", lane, b("sgt", bound, i)) for lane in lanes for i in range(size)]
    return lanes


def _parse_create_mask(p: Parser, op: Operation) -> forms.Types:
    op.operands = p.resolve_all(p.uses(), INDEX)
    return (p.trailing_type(op),)


def _lower_create_mask(lowering: Lowering, op: Operation, args: list[Any]) -> Sequence[Value]:
    op.require_types(op.operands, [INDEX] * len(args), "its bounds")
    return _below(lowering, op, args)


def _parse_constant_mask(p: Parser, op: Operation) -> forms.Types:
    op.attrs["mask_dim_sizes"] = tuple(p.bracketed("[", p.integer))
    return (p.trailing_type(op),)


def _lower_constant_mask(lowering: Lowering, op: Operation, args: list[Any]) -> Sequence[Value]:
    return _below(lowering, op, [lowering.types.index_constant(size) for size in op.integers("mask_dim_sizes")])


def _parse_mask(p: Parser, op: Operation) -> forms.Types:
    uses = p.uses()
    op.regions = [p.region()]
    mask = p.trailing_type(op)
    results = p.result_types() if p.accept("->") else []
    passed_through = results[: max(0, len(uses) - 1)]  # what a lane that is masked off keeps has the result's type
    op.operands = p.resolve_all(uses, [mask, *passed_through])
    return results


def _lower_masked(lowering: Lowering, op: Operation, mask: SourceValue) -> None:
    op.require(op.name in _MASKABLE, "cannot be masked")
    lowering.b.at = op.at
    try:
        lowered = _MASKABLE[op.name](lowering, op, lowering.operands(op), mask)
    except SourceError as error:
        raise error.locate(op.at) from None
    set_results(op, [in_its_form(lowering, result, lowered) for result in op.results])


def _lower_mask(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    op.require(len(args) in (1, 2) and len(op.regions[0]) <= 1, "takes a mask, at most one more operand, and one block")
    mask = op.operands[0]
    ops = [inner for block in op.regions[0] for inner in block.ops]
    vector(op, mask.type)
    end = ops.pop() if ops and ops[-1].name == "vector.yield" else None
    op.require(len(ops) <= 1, "can mask only one op")
    for inner in ops:
        op.require_types(inner.results, types_of(op.results), "the results of its op")
        _lower_masked(lowering, inner, mask)
    given = end.operands if end else [result for inner in ops for result in inner.results]
    op.require_types(given, types_of(op.results), "what it yields")
    values = lowering.operands(end) if end else [value.lowered for value in given]
    if len(args) == 2:
        op.require_types(op.results, [op.operands[1].type], "its result")
        active = mask_lanes(op, mask, shape_of(op, op.results[0]))
        values = [each(lowering, Builder.select, [active, values[0], args[1]])]
    set_results(op, values)


RULES = {
    "create_mask": Rule(_parse_create_mask, _lower_create_mask),
    "constant_mask": Rule(_parse_constant_mask, _lower_constant_mask, 0).reading("mask_dim_sizes"),
    "mask": Rule(_parse_mask, _lower_mask, results=ANY, regions=1),
    "yield": YIELD,
}
