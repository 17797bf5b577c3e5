"""The scf dialect's parallel loops."""

from collections.abc import Sequence
from typing import Any

from spvforge.front.dialects.builtin import YIELD
from spvforge.front.dialects.memref.access import mixed_values
from spvforge.front.lower.lowering import Lowering, set_results, types_of
from spvforge.front.lower.parallel_loops import HostLoops, Range, begin_output, finish_output, lower_parallel
from spvforge.front.lower.tensor_checks import ranked
from spvforge.front.syntax import forms
from spvforge.front.syntax.attributes import DialectAttribute
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import ANY, Operation, Rule, SourceBlock
from spvforge.front.syntax.types import INDEX, SourceType
from spvforge.ir.nodes import Value

_BOUNDS = ("staticLowerBound", "staticUpperBound", "staticStep")


def _entered(op: Operation, types: Sequence[SourceType], values: Sequence[Any]) -> SourceBlock:
    """The op's only block, whose arguments now have these values."""
    op.require(len(op.regions[0]) == 1, "needs a region of one block")
    (block,) = op.regions[0]
    op.require_types(block.args, types, "its region's arguments")
    for argument, value in zip(block.args, values):
        argument.lowered = value
    return block


# scf.parallel


def _parse_parallel(p: Parser, op: Operation) -> forms.Types:
    names, groups = p.uses_in("("), []
    for word in ("=", "to", "step"):
        p.expect(word)
        groups.append(p.resolve_all(p.uses_in("("), INDEX))
    initial = p.uses_in("(") if p.accept("init") else []
    results = forms.arrow_types(p)
    groups.append(p.resolve_all(initial, results))
    op.operands = [value for group in groups for value in group]
    op.attrs["operandSegmentSizes"] = tuple(map(len, groups))
    op.regions = [p.region([(name, INDEX) for name in names])]
    p.attribute_dictionary(op.attrs)
    return results


def _parse_reduce(p: Parser, op: Operation) -> forms.Types:
    """`(%a, %b : type, type) {...}, {...}`, or up to LLVM 17 `(%a) : type {...}`"""
    if p.accept("("):
        uses = p.uses()
        is_old = p.accept(")")
        p.expect(":")
        op.operands = p.resolve_all(uses, p.separated(p.type))
        if not is_old:
            p.expect(")")
        op.regions = p.separated(p.region)
    return forms.nothing(p, op)


def _combined(lowering: Lowering, reduce: Operation, totals: Sequence[Any], types: forms.Types) -> list[Any]:
    reduce.require_types(reduce.operands, types, "its operands")
    reduce.require(len(reduce.regions) == len(types), "needs a region for each operand")
    return [
        lowering.region(reduce, region, [type, type], pair, "scf.reduce.return", [type])[0]
        for region, type, *pair in zip(reduce.regions, types, totals, lowering.operands(reduce))
    ]


def _lower_parallel(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    """Up to LLVM 17 each result has an `scf.reduce` of its own, anywhere in the body, which ends in `scf.yield`."""
    *bounds, initial = op.segments(args, 4)
    rank, types = len(bounds[0]), types_of(op.results)
    op.require(rank and all(len(each) == rank for each in bounds), "needs a start, a stop and a step for each index")
    op.require_types(op.operands, [INDEX] * 3 * rank + types, "its operands")

    def body(indices: list[Value], totals: list[Any]) -> list[Any]:
        block, following = _entered(op, [INDEX] * rank, indices), list[Any]()
        for inner in block.ops:
            if inner.name == "scf.reduce":
                taken = slice(len(following), len(following) + len(inner.operands))
                following += _combined(lowering, inner, totals[taken], types[taken])
            elif inner is not block.ops[-1] or inner.name != "scf.yield" or inner.operands:
                lowering.run([inner])
        op.require(len(following) == len(types), "needs an 'scf.reduce' for its results")
        return following

    set_results(op, lower_parallel(lowering, op, [Range(*each) for each in zip(*bounds)], types, initial, body))


# scf.forall


def _parse_forall(p: Parser, op: Operation) -> forms.Types:
    names, groups = p.uses_in("("), []
    if p.accept("in"):
        op.attrs |= {_BOUNDS[0]: (0,) * len(names), _BOUNDS[2]: (1,) * len(names)}
        groups = [[], forms.mixed_list(p, op, _BOUNDS[1], "("), []]
    for word, name in zip(("=", "to", "step"), () if groups else _BOUNDS):
        p.expect(word)
        groups.append(forms.mixed_list(p, op, name, "("))
    outputs, uses = forms.assignments(p) if p.accept("shared_outs") else ([], [])
    results = forms.arrow_types(p)
    groups.append(p.resolve_all(uses, results))
    op.operands = [value for group in groups for value in group]
    op.attrs["operandSegmentSizes"] = tuple(map(len, groups))
    op.regions = [p.region([*((name, INDEX) for name in names), *zip(outputs, results)])]
    p.attribute_dictionary(op.attrs)
    return results


def _parse_in_parallel(p: Parser, op: Operation) -> forms.Types:
    op.regions = [p.region()]
    return forms.nothing(p, op)


def _is_over_workgroups(op: Operation) -> bool:
    mapping = op.attribute("mapping", list, [])
    return any(isinstance(each, DialectAttribute) and each.name == "gpu.block" for each in mapping)


def _lower_forall(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    *dynamic, outputs = op.segments(op.operands, 4)
    bounds = [mixed_values(lowering, op, name, group) for name, group in zip(_BOUNDS, dynamic)]
    rank, types = len(bounds[0]), [ranked(op, output.type) for output in outputs]
    op.require(all(len(each) == rank for each in bounds), "needs a start, a stop and a step for each index")
    op.require_types(op.results, types, "its results")
    originals = [output.lowered for output in outputs]
    drafts = [begin_output(lowering, op, original) for original in originals]
    loops = lowering.states[HostLoops]

    def body(indices: list[Value], _: list[Any]) -> list[Any]:
        block = _entered(op, [INDEX] * rank + types, indices + originals)
        has_end = block.ops and block.ops[-1].name == "scf.forall.in_parallel"
        lowering.run(block.ops[:-1] if has_end else block.ops)
        if has_end:
            loops.outputs = dict(zip(block.args[rank:], drafts))
            lowering.run(inner for each in block.ops[-1].regions[0] for inner in each.ops)
            loops.outputs = {}
        return []

    lower_parallel(lowering, op, [Range(*each) for each in zip(*bounds)], (), (), body, _is_over_workgroups(op))
    set_results(op, [finish_output(lowering, draft) for draft in drafts])


RULES = {
    "parallel": Rule(_parse_parallel, _lower_parallel, results=ANY, regions=1, makes_a_program=True),
    "reduce": YIELD._replace(parse=_parse_reduce, regions=ANY),
    "reduce.return": YIELD,
    "forall": Rule(_parse_forall, _lower_forall, results=ANY, regions=1, makes_a_program=True).reading(
        " ".join(_BOUNDS)
    ),
    "forall.in_parallel": YIELD._replace(parse=_parse_in_parallel, operands=0, regions=1),
}
