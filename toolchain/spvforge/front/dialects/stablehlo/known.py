"""Tensors whose elements the host has as scalars: sizes, loop counters, conditions and small constants.

StableHLO writes all of these as tensors. An op on a few such integers is worked out by the host, or folded at once, so
no size, loop or branch waits for the device. Each is a tensor as well, which costs nothing unless something needs it.
"""

import math
from collections.abc import Sequence
from itertools import product
from typing import Any

from spvforge.front.lower import tensors
from spvforge.front.lower.lowering import Lowering
from spvforge.front.lower.tensor_values import Tensor
from spvforge.front.syntax.types import SourceType
from spvforge.ir.builder import Values
from spvforge.ir.nodes import Value
from spvforge.tensors import build

MOST_ELEMENTS = 16


class _Elements(dict[tuple[Value, ...], Sequence[Any]]):
    """By a tensor's parts: its elements in row-major order, or the one that it has throughout."""


def elements(lowering: Lowering, tensor: Tensor) -> Sequence[Any]:
    """All elements of a tensor, or the one that it has throughout. Empty if the host does not have them."""
    return lowering.states[_Elements].get(tensor.parts, ())


def remember(lowering: Lowering, tensor: Tensor, values: Sequence[Any]) -> Tensor:
    """Notes a tensor's elements. They must be visible wherever the tensor is."""
    if tensor.parts:
        lowering.states[_Elements][tensor.parts] = values
    return tensor


def _view(lowering: Lowering, type: SourceType, sizes: Values, values: Sequence[Any]) -> Tensor:
    def chosen(indices: list[Value]) -> Any:
        b, element = lowering.b, values[0]
        for number, other in enumerate(values[1:], 1):
            position = build.linearize(b, indices, sizes, lowering.types.index)
            element = lowering.select(b("eq", position, number), type, other, element)
        return element

    return Tensor(type, tuple(sizes), (), chosen)


def tensor_of(lowering: Lowering, type: SourceType, sizes: Values, values: Sequence[Any]) -> Tensor:
    view = _view(lowering, type, sizes, values)
    return remember(lowering, tensors.rearranged(lowering, view, sizes, lambda at: at), values)


def scalar(lowering: Lowering, type: SourceType, value: Any) -> Tensor:
    return tensor_of(lowering, type, (), [value])


def view(lowering: Lowering, tensor: Tensor) -> Tensor:
    """The tensor in a form only for reading, which gives the host's own scalars if it has them."""
    values = elements(lowering, tensor)
    return _view(lowering, tensor.element, tensor.sizes, values) if values else tensor


def splat_view(lowering: Lowering, tensor: Tensor) -> Tensor:
    """Like `view`, for a kernel, where choosing among several scalars is no better than a load."""
    return view(lowering, tensor) if len(elements(lowering, tensor)) == 1 else tensor


def only(lowering: Lowering, tensor: Tensor) -> Any:
    """The element of a tensor of rank 0. On the host, this waits for the device if the element is not known."""
    return view(lowering, tensor).read(lowering.b, [])


def is_small(type: SourceType) -> bool:
    """Whether the host may work out a tensor of this type."""
    return type.element.kind == "int" and 0 < math.prod(type.dimensions) <= MOST_ELEMENTS


def read_all(lowering: Lowering, tensor: Tensor, type: SourceType) -> list[Any]:
    """All elements, in row-major order. The type has a static shape."""
    source, index = view(lowering, tensor), lowering.types.index_constant
    return [source.read(lowering.b, list(map(index, at))) for at in product(*map(range, type.dimensions))]
