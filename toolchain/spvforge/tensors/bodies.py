"""What fusion must know of each `generate` of a program, whoever reads it."""

from collections.abc import Iterator
from typing import NamedTuple

from spvforge.ir.nodes import Block, Generated, Nest, Value, instructions_in, results_of
from spvforge.ir.ops import EFFECTS
from spvforge.tensors import build, costs
from spvforge.tensors.folds import folds_of, is_contraction

KERNEL_OPS = ("generate", "parallel", "launch")  # whose bodies run on the device
_MOST_FREE = 200  # instructions; a body with that many is costly even if they only compute indices


class Body(NamedTuple):
    reads: list[Value]  # the tensor of each `element`
    cost: int  # of one element, without the arithmetic of indices
    is_fixed: bool  # it has an effect or reads a buffer, so it must run where it stands
    folds: int
    has_free_order: bool  # in all its folds
    is_contraction: bool
    follows_fold: bool  # it has a fold, or could be the end of a kernel with one
    is_sourceless: bool  # no buffer is behind it, and it has no fold: the host could compute an element

    @property
    def only_moves(self) -> bool:
        return not self.cost and not self.is_fixed


def describe(generate: Nest, known: dict[Nest, Body]) -> Body:
    """Sums up a generate's body. `known` has the generates that it may read."""
    block = generate.blocks[0]
    code = list(instructions_in(block))
    reads = [value.args[0] for value in code if value.op == "element"]
    folds = sum(value.op == "fold" for value in code)
    is_fixed = any(value.op in EFFECTS or value.op == "load" for value in code)
    own_folds = folds_of(block)
    producers = [tensor.nest for tensor in reads if isinstance(tensor, Generated)]
    reads_only_sourceless = len(producers) == len(reads) and all(known[each].is_sourceless for each in producers)
    return Body(
        reads,
        _cost(block),
        is_fixed,
        folds,
        has_free_order=len(own_folds) == folds and all(fold.terms() for fold in own_folds),
        is_contraction=folds > 0 and is_contraction(generate),
        follows_fold=folds > 0 or any(each.args == generate.args and known[each].follows_fold for each in producers),
        is_sourceless=folds == 0 and not is_fixed and reads_only_sourceless,
    )


def _cost(block: Block) -> int:
    """The cost of one element. Integer arithmetic on indices alone is free."""
    data: set[Value] = set()  # what depends on an element that was read
    cost = 0
    for value in instructions_in(block):
        takes_data = not data.isdisjoint(value.args)
        if value.op == "element":
            cost += 1 if takes_data else 0  # a gather
        elif value.op in ("if", "select"):
            cost += 1 if value.args[0] in data else 0
        elif takes_data or value.type.kind == "float" or isinstance(value, Nest):
            cost += costs.instruction_cost(value)
        if takes_data or value.op == "element" or isinstance(value, Nest):
            data.update(results_of(value))
    return cost if sum(1 for _ in instructions_in(block)) < _MOST_FREE else max(cost, _MOST_FREE)


def size_of(tensor: Value) -> int:
    return costs.volume(build.sizes_of(tensor))


class Placed(NamedTuple):
    """An instruction of host code."""

    value: Value
    block: Block
    loops: int  # of the host, around it


def host_code(block: Block, loops: int = 0) -> Iterator[Placed]:
    """Each instruction outside the kernels, in order."""
    for value in block.body:
        yield Placed(value, block, loops)
        if isinstance(value, Nest) and value.op not in KERNEL_OPS:
            for nested in value.blocks:
                yield from host_code(nested, loops + (1 if value.op == "loop" else 0))
