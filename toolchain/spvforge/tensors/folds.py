"""What a `fold` does: whether its order is free, and whether it is a contraction."""

from collections.abc import Iterable
from typing import NamedTuple

from spvforge.ir.attributes import FastMath, Rank
from spvforge.ir.builder import Builder
from spvforge.ir.formulas import compound
from spvforge.ir.nodes import Attr, Block, Function, Nest, Value, captured, instructions_in, results_of
from spvforge.ir.ops import EFFECTS, PURE

_BINARY = frozenset("add mul and or xor smin smax umin umax fadd fmul".split())
_FLOAT_CHOICES = ("minimum", "maximum", "minnum", "maxnum")


class Term(NamedTuple):
    """A total's next value is `combine(combiner, total, value)`."""

    combiner: str
    value: Value


class Fold(NamedTuple):
    nest: Nest
    extents: tuple[Value, ...]
    initial: tuple[Value, ...]
    indices: list[Value]
    totals: list[Value]

    @property
    def block(self) -> Block:
        return self.nest.blocks[0]

    def terms(self) -> list[Term] | None:
        """One for each total, if all can take in their terms in any order and grouping."""
        carried = dependents(self.block.body, self.totals)
        found = [term_of(total, following) for total, following in zip(self.totals, self.block.exit.args)]
        terms = [term for term in found if term and term.value not in carried]
        has_effects = any(value.op in EFFECTS for value in instructions_in(self.block))
        return terms if len(terms) == len(found) and not has_effects else None

    def term_code(self) -> list[Value]:
        """The instructions that no total reaches."""
        carried = dependents(self.block.body, self.totals)
        return [value for value in self.block.body if value not in carried]


def as_fold(nest: Nest) -> Fold:
    rank, params = nest.attribute(Rank).dimensions, nest.blocks[0].params
    return Fold(nest, nest.args[:rank], nest.args[rank:], params[:rank], params[rank:])


def folds_of(block: Block) -> list[Fold]:
    """Those that are directly in it."""
    return [as_fold(value) for value in block.body if isinstance(value, Nest) and value.op == "fold"]


def inputs_of(instruction: Value) -> list[Value]:
    return [*instruction.args, *captured(instruction)] if isinstance(instruction, Nest) else list(instruction.args)


def is_computed_in(block: Block, values: Iterable[Value]) -> bool:
    """Whether any of the values is a parameter or a result of the block itself."""
    return not {*block.params, *(result for each in block.body for result in results_of(each))}.isdisjoint(values)


def dependents(instructions: Iterable[Value], sources: Iterable[Value]) -> set[Value]:
    """The sources, and the instructions and results that depend on them."""
    found = set(sources)
    for instruction in instructions:
        if not found.isdisjoint(inputs_of(instruction)):
            found.update((instruction, *results_of(instruction)))
    return found


def needed(instructions: list[Value], wanted: Iterable[Value]) -> list[Value]:
    """Those of the instructions that it takes to compute `wanted`, in order."""
    live, kept = set(wanted), []
    for instruction in reversed(instructions):
        if instruction in live or not live.isdisjoint(results_of(instruction)):
            kept.append(instruction)
            live.update(inputs_of(instruction))
    return kept[::-1]


def term_of(total: Value, following: Value) -> Term | None:
    choices = following.args[-2:]
    if total not in choices or len(choices) < 2:
        return None
    value = choices[1] if choices[0] is total else choices[0]
    if following.op in _BINARY:
        return Term(following.op, value)
    if following.op != "select" or value.type.kind != "float":
        return None
    scratch = Builder(Function("", (), ()))
    for combiner in _FLOAT_CHOICES:
        if is_same(following, compound.combine(scratch, combiner, *choices), {}):
            return Term(combiner, value)
    return None


def is_same(one: Value, other: Value, equal: dict[Value, Value]) -> bool:
    """Whether two expressions have the same ops on the same leaves. `equal` has, and gains, pairs that do."""
    if one is other or equal.get(one) is other:
        return True
    is_alike = one.op == other.op and one.op in PURE and one.type is other.type and _plain(one) == _plain(other)
    if (
        is_alike
        and len(one.args) == len(other.args)
        and all(is_same(*pair, equal) for pair in zip(one.args, other.args))
    ):
        equal[one] = other
    return equal.get(one) is other


def _plain(value: Value) -> Attr:
    """Its attribute, unless that only allows liberties."""
    return None if isinstance(value.attr, FastMath) else value.attr


def is_contraction(generate: Nest) -> bool:
    """Whether a fold of it reads the same elements again for other elements of the result, as a matmul does."""
    block = generate.blocks[0]
    for fold in folds_of(block):
        code = [*block.body, *instructions_in(fold.block)]
        stepping = dependents(code, fold.indices)
        reads = [value for value in instructions_in(fold.block) if value.op == "element" and value in stepping]
        for index, size in zip(block.params, generate.args):
            if not size.is_literal(1) and not dependents(code, [index]).issuperset(reads):
                return True
    return False
