"""Tells what a scan's or a scatter's body does, which decides how freely its steps may be grouped."""

from collections.abc import Callable

from spvforge.ir.builder import Builder, Values
from spvforge.ir.nodes import constant, undefined
from spvforge.ir.types import I32
from spvforge.tensors import build
from spvforge.tensors.folds import folds_of

Combine = Callable[[Values, Values], Values]  # from the totals so far and the next elements, to the next totals


def combiners(b: Builder, tensors: Values, combine: Combine) -> list[str] | None:
    """For each tensor, what `compound.combine` calls its step. None unless all have one, which is associative."""
    types = [tensor.type.element for tensor in tensors]

    def probe(elements: Values) -> None:
        build.fold(b, [constant(I32, 1)], list(map(undefined, types)), lambda _, totals: combine(totals, elements))

    block = b.block(types, probe)  # is not added to the function
    (fold,) = folds_of(block)
    if list(fold.block.exit.args) == block.params:
        return ["exchange"] * len(types)
    terms = fold.terms() or []
    return [term.combiner for term in terms] if [term.value for term in terms] == block.params else None
