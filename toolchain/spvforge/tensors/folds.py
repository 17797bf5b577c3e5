"""What a `fold` does: whether its order is free, and whether it is a contraction."""

from typing import NamedTuple

from spvforge.ir.attributes import Rank
from spvforge.ir.builder import Builder
from spvforge.ir.formulas import compound
from spvforge.ir.nodes import Block, Function, Nest, Value, instructions_in
from spvforge.tensors.dataflow import dependents, has_effects, is_same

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
        """The term of each total, if all can take in their terms in any order and grouping."""
        carried = dependents(self.block.body, self.totals)
        found = [term_of(total, following) for total, following in zip(self.totals, self.block.exit.args)]
        terms = [term for term in found if term and term.value not in carried]
        return terms if len(terms) == len(found) and not has_effects(self.block.body) else None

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


def term_of(total: Value, following: Value) -> Term | None:
    """The term that `following` combines with `total`, if the order of such steps is free."""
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
