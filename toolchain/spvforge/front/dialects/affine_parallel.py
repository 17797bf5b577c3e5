"""`affine.parallel`."""

from functools import partial, reduce
from typing import Any

from spvforge.front.dialects.memref.atomics import combiner_of
from spvforge.front.lower.affine_maps import evaluate
from spvforge.front.lower.lowering import Lowering, set_results, types_of
from spvforge.front.lower.parallel_loops import Range, lower_parallel
from spvforge.front.syntax import forms
from spvforge.front.syntax.affine import AffineMap, Expression
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import ANY, Operation, Rule
from spvforge.front.syntax.types import INDEX
from spvforge.ir.formulas import compound
from spvforge.ir.nodes import Value, constant

_SIDES = {"lowerBounds": "max", "upperBounds": "min"}  # and which of a bound's results counts


def _parse_bounds(p: Parser, op: Operation, side: str) -> None:
    """Reads `(0, max(%a, symbol(%b)))` into a map, and how many of its results each bound has."""
    uses: list[int] = []
    expression = forms.expression_of_values(p, uses)

    def bound() -> list[Expression]:
        return p.bracketed("(", expression) if p.accept(_SIDES[side]) else [expression()]

    groups = p.bracketed("(", bound)
    op.attrs[f"{side}Map"] = AffineMap(len(uses), 0, tuple(result for group in groups for result in group))
    op.attrs[f"{side}Groups"] = tuple(map(len, groups))
    op.operands += p.resolve_all(uses, INDEX)


def _parse(p: Parser, op: Operation) -> forms.Types:
    names = p.uses_in("(")
    for word, side in zip(("=", "to"), _SIDES):
        p.expect(word)
        _parse_bounds(p, op, side)
    op.attrs["steps"] = tuple(p.bracketed("(", p.integer)) if p.accept("step") else (1,) * len(names)
    op.attrs["reductions"] = tuple(p.bracketed("(", p.string)) if p.accept("reduce") else ()
    results = forms.arrow_types(p)
    op.regions = [p.region([(name, INDEX) for name in names])]
    p.attribute_dictionary(op.attrs)
    return results


def _ranges(lowering: Lowering, op: Operation) -> list[Range]:
    steps, maps = op.integers("steps"), [op.attribute(f"{side}Map", AffineMap) for side in _SIDES]
    operands = op.split(op.operands, [map.dimensions + map.symbols for map in maps], 2)
    bounds = []
    for (side, choice), map, own in zip(_SIDES.items(), maps, operands):
        groups = op.split(evaluate(lowering, op, map, own), op.integers(f"{side}Groups"), len(steps))
        op.require(all(groups), "needs a start and a stop for each index")
        bounds.append([reduce(partial(lowering.b, f"s{choice}"), group) for group in groups])
    return [Range(start, stop, lowering.types.index_constant(step)) for start, stop, step in zip(*bounds, steps)]


def _lower(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    b, types, kinds = lowering.b, types_of(op.results), op.attribute("reductions", tuple)
    op.require(len(kinds) == len(types), "needs a kind of reduction for each result")
    combiners: list[str] = []  # of each scalar
    for kind, type in zip(kinds, types):
        op.require(type.scalar.kind in ("int", "index", "float"), f"cannot reduce {type}")
        combiners += [combiner_of(op, kind, type)] * lowering.types.scalars(type)[1]
    op.require("exchange" not in combiners, "cannot reduce by 'assign'")
    initial = [
        constant(scalar, 0) if combiner == "fadd" else compound.identity(combiner, scalar)
        for combiner, scalar in zip(combiners, lowering.types.flat_types(types))
    ]

    def body(indices: list[Value], totals: list[Any]) -> list[Any]:
        terms = lowering.flat_region(op, op.regions[0], [INDEX] * len(indices), indices, "affine.yield", types)
        steps = zip(combiners, lowering.flatten(types, totals), terms)
        return lowering.unflatten(types, [compound.combine(b, *step) for step in steps])

    first = lowering.unflatten(types, initial)
    set_results(op, lower_parallel(lowering, op, _ranges(lowering, op), types, first, body))


RULES = {
    "parallel": Rule(_parse, _lower, results=ANY, regions=1, makes_a_program=True).reading(
        "lowerBoundsMap lowerBoundsGroups upperBoundsMap upperBoundsGroups steps reductions"
    )
}
