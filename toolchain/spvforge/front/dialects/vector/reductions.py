"""Reductions and scans. Each starts from its accumulator and takes the lanes in order."""

from collections.abc import Sequence
from typing import Any

from spvforge.front.dialects.vector import loops
from spvforge.front.dialects.vector.lanes import (
    Lanes,
    any_long,
    as_lanes,
    as_result,
    in_its_form,
    mask_lanes,
    projected,
    rearranged,
    shape_of,
    shaped,
    strides_of,
)
from spvforge.front.lower import long_vectors
from spvforge.front.lower.elementwise import fastmath
from spvforge.front.lower.lowering import Lowering
from spvforge.front.syntax import forms
from spvforge.front.syntax.attributes import plain
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import ANY, Operation, Rule, SourceValue
from spvforge.front.syntax.types import SourceType, vector_type
from spvforge.ir.builder import Builder, Values
from spvforge.ir.formulas import compound
from spvforge.ir.nodes import Value
from spvforge.ir.ops import FLOAT_CHOICES

_ON_INTEGERS = {
    "add": "add", "mul": "mul", "and": "and", "or": "or", "xor": "xor",
    "minsi": "smin", "minui": "umin", "maxsi": "smax", "maxui": "umax",
}  # fmt: skip
_ON_FLOATS = {
    "add": "fadd", "mul": "fmul", "minimumf": "minimum", "maximumf": "maximum", "minnumf": "minnum",
    "maxnumf": "maxnum", "minimumnumf": "minimumnum", "maximumnumf": "maximumnum",
    "minf": "minimum", "maxf": "maximum",  # the last two in LLVM 17
}  # fmt: skip


class Combiner:
    """The op's `kind`, for scalars of `element`."""

    def __init__(self, b: Builder, op: Operation, element: SourceType) -> None:
        kinds = _ON_FLOATS if element.kind == "float" else _ON_INTEGERS
        given = plain(op.attrs.get("kind", "add"))
        if not isinstance(given, str) or given not in kinds:
            raise op.error(f"needs one of {', '.join(kinds)} as its kind, for {element}")
        self.b = b
        self.reduction = kinds[given]
        self.flags = fastmath(op) if self.reduction in ("fadd", "fmul") else None

    def __call__(self, total: Value, lane: Value) -> Value:
        if self.flags:
            return self.b.binary(self.reduction, total, lane, self.flags)
        return compound.combine(self.b, self.reduction, total, lane)

    def accumulate(self, totals: Lanes, places: list[int], lanes: Lanes, active: Lanes) -> Lanes:
        """Combines each active lane into the total at its place."""
        self.b.count(2 * len(lanes))
        totals = list(totals)
        for place, lane, is_active in zip(places, lanes, active):
            totals[place] = self.b.select(is_active, self(totals[place], lane), totals[place])
        return totals

    def in_loops(self, shape: Sequence[int], kept: Sequence[int], totals: Lanes, lanes: Lanes, active: Lanes) -> Values:
        """Like `accumulate`, for a long vector of `shape` whose dimensions `kept` are those of the totals."""
        b, source = self.b, long_vectors.of(self.b, lanes)
        return loops.accumulated(
            b, shape, kept, totals, lambda at: source.read(long_vectors.place(b, at, shape)), active, self
        )


def _parse_kind_and_uses(p: Parser, op: Operation) -> list[int]:
    p.accept("#vector.kind")
    p.expect("<")
    op.attrs["kind"] = p.keyword(_ON_INTEGERS | _ON_FLOATS, "a kind of reduction")
    p.expect(">")
    p.expect(",")
    return p.uses()


def _parse_source_and_result(p: Parser, op: Operation, uses: list[int], word: str) -> forms.Types:
    source = p.trailing_type(op)
    p.expect(word)
    result = p.type()
    count = len(uses) if op.rule.operands == ANY else op.rule.operands  # a reduction's accumulator is optional
    op.operands = p.resolve_all(uses, [source, result][:count])
    return (result,)


def _parse_reduction(p: Parser, op: Operation) -> forms.Types:
    uses = _parse_kind_and_uses(p, op)
    forms.flags(p, op)
    return _parse_source_and_result(p, op, uses, "into")


def lower_reduction(lowering: Lowering, op: Operation, args: list[Any], mask: SourceValue | None = None) -> Value:
    op.require(args and len(shape_of(op, op.operands[0])) <= 1, "needs a vector of rank 0 or 1")
    source = op.operands[0].type
    lanes = args[0]
    op.require_types([*op.operands[1:], *op.results], [source.element] * min(len(args), 2), "its start and result")
    combine = Combiner(lowering.b, op, source.element)
    active = mask_lanes(op, mask, source.dimensions)
    if len(args) == 2:
        start = args[1]
    elif any_long(lowering, op):  # the first lane is taken again, which changes no minimum or maximum
        start = compound.identity(combine.reduction, lanes[0].type)
        start = lowering.b.select(active[0], lanes[0], start) if combine.reduction in FLOAT_CHOICES else start
    else:  # without an accumulator, it starts from the first lane
        start = lowering.b.select(active[0], lanes[0], compound.identity(combine.reduction, lanes[0].type))
        lanes = lanes[1:]
        active = active[1:]
    if any_long(lowering, op):
        return combine.in_loops(source.dimensions, (), [start], lanes, active)[0]
    return combine.accumulate([start], [0] * len(lanes), lanes, active)[0]


def _parse_multi_reduction(p: Parser, op: Operation) -> forms.Types:
    uses = _parse_kind_and_uses(p, op)
    forms.flags(p, op)
    p.attribute_dictionary(op.attrs)
    op.attrs["reduction_dims"] = tuple(p.bracketed("[", p.integer))
    return _parse_source_and_result(p, op, uses, "to")


def lower_multi_reduction(lowering: Lowering, op: Operation, args: list[Any], mask: SourceValue | None = None) -> Any:
    shape = shape_of(op, op.operands[0])
    reduced = op.integers("reduction_dims")
    kept = [i for i in range(len(shape)) if i not in reduced]
    element = op.operands[0].type.element
    op.require(len(kept) + len(reduced) == len(shape), f"needs distinct dimensions below {len(shape)}")
    result = shaped([shape[i] for i in kept], element)
    op.require_types([op.operands[1], *op.results], [result, result], "its accumulator and result")
    active = mask_lanes(op, mask, shape)
    combine = Combiner(lowering.b, op, element)
    if any_long(lowering, op):
        return as_result(op, combine.in_loops(shape, kept, as_lanes(args[1]), args[0], active))
    return as_result(op, combine.accumulate(as_lanes(args[1]), projected(shape, kept), args[0], active))


def _parse_scan(p: Parser, op: Operation) -> forms.Types:
    uses = _parse_kind_and_uses(p, op)
    types = forms.trailing_types(p, op)
    op.require(len(types) == 2, "needs the types of its source and its initial value")
    op.operands = p.resolve_all(uses, types)
    return types


def _lower_scan(lowering: Lowering, op: Operation, args: list[Any]) -> list[Lanes]:
    """As upstream: an inclusive scan ignores the initial value, and the second result is the last row of the first."""
    shape = shape_of(op, op.operands[0])
    source = op.operands[0].type
    along = op.attribute("reduction_dim", int)
    op.require(0 <= along < len(shape), f"needs a dimension below {len(shape)}")
    kept = [i for i in range(len(shape)) if i != along]
    row = vector_type([shape[i] for i in kept], source.element)
    op.require_types([op.operands[1], *op.results], [row, source, row], "its initial value and results")
    combine = Combiner(lowering.b, op, source.element)
    inclusive = op.attribute("inclusive", int)
    if any_long(lowering, op):
        whole: Any = loops.scanned(lowering.b, args[0], args[1], shape, along, bool(inclusive), combine)
        strides = strides_of(shape)
        start = (shape[along] - 1) * strides.pop(along)
        return [
            whole,
            in_its_form(lowering, op.results[1], rearranged(lowering, op, whole, row.dimensions, strides, start)),
        ]
    totals: dict[int, Value] = {} if inclusive else dict(enumerate(args[1]))
    scanned = []
    last = list(args[1])
    for place, lane in zip(projected(shape, kept), args[0]):
        before = totals.get(place)
        totals[place] = combine(before, lane) if before else lane
        last[place] = before if before and not inclusive else totals[place]
        scanned.append(last[place])
    return [scanned, last]


RULES = {
    "reduction": Rule(_parse_reduction, lower_reduction).reading("kind"),
    "multi_reduction": Rule(_parse_multi_reduction, lower_multi_reduction, 2).reading("kind reduction_dims"),
    "scan": Rule(_parse_scan, _lower_scan, 2, 2).reading("kind reduction_dim inclusive"),
}
