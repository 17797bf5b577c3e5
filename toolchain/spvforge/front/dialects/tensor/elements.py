"""Ops that make a tensor from scalars, and that read or replace one element."""

from collections.abc import Sequence
from typing import Any

from spvforge.front.dialects.builtin import YIELD
from spvforge.front.lower import slices, tensors
from spvforge.front.lower.bodies import region_body
from spvforge.front.lower.lowering import Lowering
from spvforge.front.lower.tensor_checks import ranked, require_sizes
from spvforge.front.lower.tensor_values import Tensor, sizes_for
from spvforge.front.syntax import forms
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import Operation, Rule, SourceValue
from spvforge.front.syntax.types import INDEX
from spvforge.ir.builder import Values
from spvforge.ir.nodes import Value
from spvforge.tensors import build


def result_sizes(lowering: Lowering, op: Operation, dynamic: Sequence[SourceValue]) -> tuple[Value, ...]:
    """The sizes of the result of an op that has an operand for each `?` of it."""
    type = ranked(op, op.results[0].type)
    op.require_types(dynamic, [INDEX] * type.shape.count(None), "its dynamic sizes")
    sizes = sizes_for(lowering.types, type, (operand.lowered for operand in dynamic))
    require_sizes(lowering, op, sizes)
    return sizes


def _parse_empty(p: Parser, op: Operation) -> forms.Types:
    op.operands = p.resolve_all(p.uses_in("("), INDEX)
    return (p.trailing_type(op),)


def _lower_empty(lowering: Lowering, op: Operation, args: list[Any]) -> Tensor:
    sizes = result_sizes(lowering, op, op.operands)
    return tensors.empty(lowering, op.results[0].type.element, sizes)


def _parse_splat(p: Parser, op: Operation) -> forms.Types:
    element = p.use()
    sizes = p.uses_in("[") if p.peek() == "[" else []
    type = ranked(op, p.trailing_type(op))
    op.operands = [p.resolve(element, type.element), *p.resolve_all(sizes, INDEX)]
    return (type,)


def _lower_splat(lowering: Lowering, op: Operation, args: list[Any]) -> Tensor:
    sizes, element = result_sizes(lowering, op, op.operands[1:]), op.results[0].type.element
    op.require_types(op.operands[:1], [element], "its element")
    return tensors.make(lowering, element, sizes, lambda _: args[0])


def _parse_generate(p: Parser, op: Operation) -> forms.Types:
    op.operands = p.resolve_all(p.uses(), INDEX)
    op.regions = [p.region()]
    return (p.trailing_type(op),)


def _lower_generate(lowering: Lowering, op: Operation, args: list[Any]) -> Tensor:
    sizes, element = result_sizes(lowering, op, op.operands), op.results[0].type.element
    body = region_body(lowering, op, [INDEX] * len(sizes), "tensor.yield", [element])
    return tensors.make_all(lowering, [element], sizes, body)[0]


def _parse_yield(p: Parser, op: Operation) -> forms.Types:
    op.operands = [p.resolve(p.use(), p.trailing_type(op))]
    return ()


def _parse_from_elements(p: Parser, op: Operation) -> forms.Types:
    uses = p.uses()
    type = ranked(op, p.trailing_type(op))
    op.operands = p.resolve_all(uses, type.element)
    return (type,)


def _lower_from_elements(lowering: Lowering, op: Operation, args: list[Any]) -> Tensor:
    sizes, type = result_sizes(lowering, op, ()), op.results[0].type
    op.require(len(args) == type.element_count, f"has {len(args)} elements, but {type} needs {type.element_count}")
    op.require_types(op.operands, [type.element] * len(args), "its elements")
    return slices.from_elements(lowering, type.element, sizes, args)


def _parse_access(p: Parser, op: Operation) -> SourceValue:
    """Reads `%tensor[%i, %j] {attributes} : type` into the operands, and gives the tensor."""
    use, indices = p.use(), p.uses_in("[")
    tensor = p.resolve(use, ranked(op, p.trailing_type(op)))
    op.operands = [tensor, *p.resolve_all(indices, INDEX)]
    return tensor


def _checked_indices(lowering: Lowering, op: Operation, operands: Sequence[SourceValue]) -> Values:
    """The indices in `operands`, which start with a tensor. The host checks the range of its own accesses."""
    op.require(operands, "needs a ranked tensor")
    op.require_types(operands[1:], [INDEX] * len(ranked(op, operands[0].type).shape), "its indices")
    indices = [operand.lowered for operand in operands[1:]]
    if lowering.on_host:
        for index, size in zip(indices, operands[0].lowered.sizes):
            tensors.require(lowering, op, lowering.b("ult", index, size), "has an index out of range")
    return indices


def _lower_extract(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    indices = _checked_indices(lowering, op, op.operands)
    op.require_types(op.results, [op.operands[0].type.element], "its result")
    return args[0].read(lowering.b, indices)


def _parse_insert(p: Parser, op: Operation) -> forms.Types:
    element = p.use()
    p.expect("into")
    type = _parse_access(p, op).type
    op.operands.insert(0, p.resolve(element, type.element))
    return (type,)


def _lower_insert(lowering: Lowering, op: Operation, args: list[Any]) -> Tensor:
    b, indices = lowering.b, _checked_indices(lowering, op, op.operands[1:])
    type, (element, target) = op.operands[1].type, args[:2]
    op.require_types([op.operands[0], *op.results], [type.element, type], "its element and result")
    if all(size.is_literal(1) for size in target.sizes):
        return tensors.make(lowering, type.element, target.sizes, lambda _: element)
    if lowering.on_host:
        return tensors.update(lowering, [target], lambda drafts: drafts[0].store(indices, element))[0]

    def chosen(at: list[Value]) -> Any:
        is_here = build.all_of(b, [b("eq", *pair) for pair in zip(at, indices)])
        return lowering.select(is_here, type.element, element, target.read(b, at))

    return tensors.make(lowering, type.element, target.sizes, chosen)


RULES = {
    "empty": Rule(_parse_empty, _lower_empty),
    "splat": Rule(_parse_splat, _lower_splat),
    "generate": Rule(_parse_generate, _lower_generate, regions=1),
    "yield": YIELD._replace(parse=_parse_yield),
    "from_elements": Rule(_parse_from_elements, _lower_from_elements),
    "extract": Rule(lambda p, op: (_parse_access(p, op).type.element,), _lower_extract),
    "insert": Rule(_parse_insert, _lower_insert),
}
