"""Cuts tensors apart and puts them together, for any dialect. The callers have checked all sizes."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

from spvforge.front.lower import tensors
from spvforge.front.lower.lowering import Lowering
from spvforge.front.lower.tensor_values import Tensor
from spvforge.front.syntax.types import SourceType
from spvforge.ir.builder import Builder, Values
from spvforge.ir.nodes import Value, signed
from spvforge.tensors import build
from spvforge.tensors.build import replaced

_MOST_PIECES = 8  # that one kernel chooses from, since each is an argument of it
_LEAST_SHARE = 4  # a slice of at least one in so many elements is worth a pass over the whole tensor


class Slice(NamedTuple):
    offsets: Values
    sizes: Values
    strides: Values

    def place(self, b: Builder, indices: Values) -> list[Value]:
        """Where an element of the slice lies in the whole."""
        return [b("add", b("mul", i, stride), offset) for i, offset, stride in zip(indices, self.offsets, self.strides)]


def either(
    lowering: Lowering, condition: Value, type: SourceType, then: Callable[[], Any], otherwise: Callable[[], Any]
) -> Any:
    """An element from one of two places. Only that one is read."""
    flat = lowering.b.if_(
        condition, lambda: lowering.flatten([type], [then()]), lambda: lowering.flatten([type], [otherwise()])
    )
    return lowering.unflatten([type], flat)[0]


def extracted(lowering: Lowering, source: Tensor, slice: Slice) -> Tensor:
    return tensors.rearranged(lowering, source, slice.sizes, partial(slice.place, lowering.b))


def overlaid(lowering: Lowering, piece: Tensor, slice: Slice, sizes: Values, background: tensors.Body) -> Tensor:
    """`piece` at the slice, and `background(indices)` elsewhere. The slice may stick out; its strides are above 0."""
    b = lowering.b

    def element(indices: list[Value]) -> Any:
        inside, origin = [], []
        for index, whole, offset, size, stride in zip(indices, sizes, *slice):
            distance = b("sub", index, offset)
            if not offset.is_literal(0):
                inside.append(b("sge", distance, 0))
            if not (size is whole and offset.is_literal(0) and stride.is_literal(1)):
                inside.append(b("sle", distance, b("mul", b("sub", size, 1), stride)))
            if not stride.is_literal(1):
                inside.append(b("eq", b("urem", distance, stride), 0))
            origin.append(b("udiv", distance, stride))
        return either(
            lowering, build.all_of(b, inside), piece.element, lambda: piece.read(b, origin), lambda: background(indices)
        )

    return tensors.make(lowering, piece.element, sizes, element)


def _is_large(slice: Slice, sizes: Values) -> bool:
    share = 1.0
    for part, whole in zip(slice.sizes, sizes):
        if part is not whole:
            share *= part.literal / max(1, whole.literal) if part.op == whole.op == "const" else 0
    return share * _LEAST_SHARE >= 1


def inserted(lowering: Lowering, piece: Tensor, target: Tensor, slice: Slice) -> Tensor:
    """`target` with `piece` at the slice.

    A large piece fuses with its neighbours. A small one is written in place, so a loop of those stays linear.
    """
    b = lowering.b
    are_positive = all(stride.op == "const" and signed(stride) > 0 for stride in slice.strides)
    if are_positive and (not lowering.on_host or _is_large(slice, target.sizes)):
        return overlaid(lowering, piece, slice, target.sizes, partial(target.read, b))

    def change(drafts: list[tensors.Draft]) -> None:
        tensors.parallel(lowering, slice.sizes, lambda at: drafts[0].store(slice.place(b, at), piece.read(b, at)))

    return tensors.update(lowering, [target], change)[0]


def concatenated(lowering: Lowering, pieces: Sequence[Tensor], dimension: int) -> Tensor:
    b = lowering.b
    pieces = [piece for piece in pieces if not piece.sizes[dimension].is_literal(0)] or pieces[:1]
    if len(pieces) == 1:
        return pieces[0]
    if len(pieces) > _MOST_PIECES:
        groups = [pieces[start : start + _MOST_PIECES] for start in range(0, len(pieces), _MOST_PIECES)]
        return concatenated(lowering, [concatenated(lowering, group, dimension) for group in groups], dimension)
    lengths = [piece.sizes[dimension] for piece in pieces]
    starts = list(accumulate(lengths, partial(b, "add"), initial=lowering.types.index_constant(0)))

    def search(indices: list[Value], first: int, stop: int) -> Any:
        if stop - first == 1:
            return pieces[first].read(b, replaced(indices, dimension, b("sub", indices[dimension], starts[first])))
        middle = (first + stop) // 2
        before, after = partial(search, indices, first, middle), partial(search, indices, middle, stop)
        return either(lowering, b("slt", indices[dimension], starts[middle]), pieces[0].element, before, after)

    sizes = replaced(pieces[0].sizes, dimension, starts[-1])
    return tensors.make(lowering, pieces[0].element, sizes, lambda indices: search(indices, 0, len(pieces)))


def from_elements(lowering: Lowering, type: SourceType, sizes: Values, elements: Sequence[Any]) -> Tensor:
    """A tensor of `elements`, which are in row-major order. `sizes` are constants."""
    b, index = lowering.b, lowering.types.index_constant

    def chosen(indices: list[Value]) -> Any:
        position, element = build.linearize(b, indices, sizes, lowering.types.index), elements[0]
        for number, other in enumerate(elements[1:], 1):
            element = lowering.select(b("eq", position, number), type, other, element)
        return element

    def fill(drafts: list[tensors.Draft]) -> None:
        for number, element in enumerate(elements):
            drafts[0].store(build.delinearize(b, index(number), sizes), element)

    if not elements:
        return tensors.empty(lowering, type, sizes)
    if len(elements) <= _MOST_PIECES or not lowering.on_host:
        return tensors.make(lowering, type, sizes, chosen)
    return tensors.update(lowering, [tensors.empty(lowering, type, sizes)], fill)[0]
