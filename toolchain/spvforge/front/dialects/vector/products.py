"""Products of vectors: fma, outer products and contractions."""

import math
from typing import Any

from spvforge.front.dialects.vector.lanes import Lanes, as_lanes, as_result, mask_lanes, projected, vector
from spvforge.front.dialects.vector.reductions import Combiner
from spvforge.front.lower.elementwise import FLOATS, elementwise, fastmath
from spvforge.front.lower.lowering import Lowering
from spvforge.front.syntax import forms
from spvforge.front.syntax.affine import AffineMap
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import Operation, Rule, SourceValue
from spvforge.front.syntax.types import SourceType, vector_type


def _outer_product_type(op: Operation, left: SourceType, right: SourceType) -> SourceType:
    right_rank = 1 if right.kind == "vector" else 0
    fits = len(vector(op, left).shape) == 1 and right.scalar is left.element and len(right.shape) == right_rank
    op.require(fits, "needs a vector of rank 1, and another or a scalar")
    return vector_type(left.shape + right.shape, left.element)


def _parse_outerproduct(p: Parser, op: Operation) -> forms.Types:
    uses = p.uses()
    types = forms.trailing_types(p, op)
    op.require(len(types) == 2, "needs the types of its two factors")
    result = _outer_product_type(op, *types)
    op.operands = p.resolve_all(uses, [*types, result] if len(uses) > 2 else types)
    return (result,)


def lower_outerproduct(lowering: Lowering, op: Operation, args: list[Any], mask: SourceValue | None = None) -> Lanes:
    """MLIR defines the sum of floats as fused here."""
    op.require(len(args) in (2, 3), "takes two factors and at most one accumulator")
    b = lowering.b
    result = _outer_product_type(op, op.operands[0].type, op.operands[1].type)
    op.require_types([*op.operands[2:], *op.results], [result] * (len(args) - 1), "its accumulator and result")
    pairs = [(x, y) for x in args[0] for y in as_lanes(args[1])]
    active = mask_lanes(op, mask, result.dimensions)
    multiply = _multiplication(result)
    if len(args) == 2:
        return [b(multiply, x, y) for x, y in pairs]
    combine = Combiner(b, op, result.element)
    totals = []
    for (x, y), old, is_active in zip(pairs, args[2], active):
        new = b("fma", x, y, old) if combine.reduction == "fadd" else combine(old, b(multiply, x, y))
        totals.append(b.select(is_active, new, old))
    return totals


def _multiplication(type: SourceType) -> str:
    return "fmul" if type.scalar.kind == "float" else "mul"


def _parse_contract(p: Parser, op: Operation) -> forms.Types:
    traits = p.attribute()
    op.require(isinstance(traits, dict), "needs a dictionary with 'indexing_maps' and 'iterator_types'")
    op.attrs |= traits
    uses = p.uses()
    factors = forms.trailing_types(p, op)
    op.require(len(factors) == 2, "needs the types of its two factors")
    p.expect("into")
    op.operands = p.resolve_all(uses, [*factors, p.type()])
    return (op.operands[2].type,)


def _iteration_space(op: Operation) -> tuple[list[int], list[list[int]]]:
    """The size of each loop of a contraction, and the loops that index each operand."""
    maps = op.attribute("indexing_maps", list)
    iterators = op.attribute("iterator_types", tuple)
    op.require(len(maps) == 3 and all(isinstance(map, AffineMap) for map in maps), "needs three 'indexing_maps'")
    sizes: dict[int, int] = {}
    picks = []
    for map, operand in zip(maps, op.operands):
        picked = [i for i in map.picked_dimensions() or () if i is not None]
        fits = map.dimensions == len(iterators) and len(picked) == len(map.results) == len(operand.type.shape)
        op.require(fits, f"needs a map that picks a distinct iterator for each dimension of {operand.type}")
        agrees = all(sizes.setdefault(i, size) == size for i, size in zip(picked, operand.type.dimensions))
        op.require(agrees, "has operands whose sizes differ along one iterator")
        picks.append(picked)
    op.require(len({*picks[0], *picks[1]}) == len(iterators), "has an iterator that indexes neither factor")
    expected = tuple("parallel" if i in picks[2] else "reduction" for i in range(len(iterators)))
    op.require(iterators == expected, f"needs the iterator types {', '.join(expected)} for its maps")
    return [sizes[i] for i in range(len(iterators))], picks


def _promoted(lowering: Lowering, op: Operation, factor: SourceValue) -> Lanes:
    """A factor in the accumulator's element type."""
    old = vector(op, factor.type).element
    new = op.results[0].type.scalar
    op.require(old is new or (old.kind == new.kind and old.bits < new.bits), f"cannot accumulate {old} in {new}")
    type = lowering.types.scalar(new)
    return [lowering.b.convert("fpext" if type.kind == "float" else "sext", lane, type) for lane in factor.lowered]


def lower_contract(lowering: Lowering, op: Operation, args: list[Any], mask: SourceValue | None = None) -> Any:
    b = lowering.b
    result = op.operands[2].type
    op.require_types(op.results, [result], "its result")
    left, right = (_promoted(lowering, op, factor) for factor in op.operands[:2])
    shape, picks = _iteration_space(op)
    b.count(math.prod(shape))
    from_left, from_right, into = (projected(shape, picked) for picked in picks)
    flags = fastmath(op) if result.scalar.kind == "float" else None
    products = [b.binary(_multiplication(result), left[i], right[j], flags) for i, j in zip(from_left, from_right)]
    active = mask_lanes(op, mask, shape)
    return as_result(op, Combiner(b, op, result.scalar).accumulate(as_lanes(args[2]), into, products, active))


RULES = {
    "fma": elementwise("fma", 3, FLOATS),
    "outerproduct": Rule(_parse_outerproduct, lower_outerproduct).reading("kind"),
    "contract": Rule(_parse_contract, lower_contract, 3).reading("kind indexing_maps iterator_types"),
}
