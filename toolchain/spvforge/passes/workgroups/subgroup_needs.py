"""Notes in each kernel's interface what it needs of a subgroup: the size that is stated for it, and the least size.

The least size is the widest cluster or shuffle. Code that the kernel chooses by the subgroup size does not count.

Needs inlined code. Afterwards there is no `needs_lanes`, and `least_subgroup_size` is 0 only without subgroup ops.
"""

import math
from collections.abc import Iterator
from copy import copy

from spvforge.diagnostics import SourceError
from spvforge.ir.attributes import SUBGROUP_BUILTINS, Builtin, Reduction, Scope
from spvforge.ir.interface import Kernel
from spvforge.ir.nodes import Block, Function, Module, Nest, Value, instructions_in
from spvforge.ir.ops import MATRIX, PURE
from spvforge.ir.rewriter import Rewriter
from spvforge.target import SUBGROUP_SIZES, Target

_ALWAYS_ON_SUBGROUPS = SUBGROUP_BUILTINS | MATRIX | {"shuffle", "ballot", "elect"}
_SCOPED = frozenset({"reduce", "barrier"})


class TooFewLanes(SourceError):
    """The subgroup size that is stated for a kernel is below what it needs."""


class _WithoutNeeds(Rewriter):
    def applies(self, function: Function) -> bool:
        return "needs_lanes" in function.ops

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        return old if old.op == "needs_lanes" else super().instruction(old, args)


def note_subgroup_needs(module: Module) -> Module:
    functions = []
    for old, new in zip(module.functions, _WithoutNeeds(module).run().functions):
        if old.kernel and _uses_subgroups(new):
            new = copy(new)
            new.kernel = _with_needs(old, old.kernel, module.target)
        functions.append(new)
    return module._replace(functions=functions)


def _uses_subgroups(function: Function) -> bool:
    if not _ALWAYS_ON_SUBGROUPS.isdisjoint(function.ops):
        return True
    return not _SCOPED.isdisjoint(function.ops) and any(
        (value.attribute(Reduction).scope if value.op == "reduce" else value.attribute(Scope).name) == "Subgroup"
        for value in instructions_in(function.block)
        if value.op in _SCOPED
    )


def _with_needs(function: Function, kernel: Kernel, target: Target) -> Kernel:
    stated = kernel.subgroup_size or next(iter(target.limit("subgroup_size") or ()), None)
    if stated and stated not in SUBGROUP_SIZES:
        message = f"a subgroup size must be a power of two up to {SUBGROUP_SIZES[-1]}, not {stated}"
        raise SourceError(message, function.at)
    least = 1
    for value in _unless_chosen_by_size(function.block, _made_from_size(function)):
        lanes = _lanes(value, kernel)
        if stated and lanes > stated:
            raise TooFewLanes(f"this needs {lanes} lanes, but the kernel's subgroup size is {stated}", value.at)
        least = max(least, lanes)
    return kernel._replace(subgroup_size=stated, least_subgroup_size=least)


def _lanes(value: Value, kernel: Kernel) -> int:
    """The smallest subgroup size in which an instruction does what it says."""
    if value.op == "reduce":
        return value.attribute(Reduction).cluster
    if value.op != "needs_lanes" or value.args[0].op != "const" or value.args[0].literal > SUBGROUP_SIZES[-1]:
        return 1  # A width past every subgroup says that all lanes take part.
    lanes = value.args[0].literal
    lanes = min(lanes, math.prod(kernel.workgroup_size)) if kernel.sized else lanes
    return next(size for size in SUBGROUP_SIZES if size >= lanes)


def _made_from_size(function: Function) -> set[Value]:
    """The subgroup size, and what is computed from it and from constants alone."""
    found: set[Value] = set()
    for value in instructions_in(function.block):
        variables = [operand for operand in value.args if operand.op not in ("const", "spec")]
        if value.attr == Builtin("SubgroupSize") or (value.op in PURE and variables and found.issuperset(variables)):
            found.add(value)
    return found


def _unless_chosen_by_size(block: Block, sizes: set[Value]) -> Iterator[Value]:
    """The instructions in `block`, without those behind a branch on one of `sizes`."""
    pending = [block]
    while pending:
        for value in pending.pop().body:
            yield value
            if isinstance(value, Nest) and not (value.op in ("if", "switch") and value.args[0] in sizes):
                is_chosen = value.op == "graph" and any(each.exit.selector in sizes for each in value.blocks)
                pending += value.blocks[:1] if is_chosen else value.blocks
