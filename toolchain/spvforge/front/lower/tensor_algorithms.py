"""`tensors.algorithms` for lowered tensors, whose elements may have several scalars. Only host code can use them."""

from collections.abc import Callable, Sequence
from typing import Any

from spvforge.front.lower import tensors
from spvforge.front.lower.lowering import Lowering
from spvforge.front.lower.tensor_values import Tensor
from spvforge.ir.builder import Values
from spvforge.ir.nodes import Value
from spvforge.tensors import build
from spvforge.tensors.algorithms import scans, scatters, selection, sorts
from spvforge.tensors.algorithms.combiners import Combine
from spvforge.tensors.algorithms.scatters import Placement

# Each takes two lists, with an element of each tensor in both.
CombineElements = Callable[[list[Any], list[Any]], Sequence[Any]]
CompareElements = Callable[[list[Any], list[Any]], Value]


def scan(
    lowering: Lowering,
    operands: Sequence[Tensor],
    dimension: int,
    combine: CombineElements,
    is_associative: bool = False,
) -> list[Tensor]:
    parts = _parts(lowering, operands)
    with lowering.in_kernel():
        scanned = scans.scan(lowering.b, parts, dimension, _on_scalars(lowering, operands, combine), is_associative)
    return _like(operands, scanned)


def sort(lowering: Lowering, operands: Sequence[Tensor], dimension: int, precedes: CompareElements) -> list[Tensor]:
    parts = _parts(lowering, operands)
    with lowering.in_kernel():
        return _like(operands, sorts.sort(lowering.b, parts, dimension, _comparing(lowering, operands, precedes)))


def top_k(
    lowering: Lowering, operands: Sequence[Tensor], dimension: int, k: Value, precedes: CompareElements
) -> list[Tensor]:
    parts = _parts(lowering, operands)
    with lowering.in_kernel():
        first = selection.top_k(lowering.b, parts, dimension, k, _comparing(lowering, operands, precedes))
    sizes = tuple(build.replaced(operands[0].sizes, dimension, k))
    return [tensor._replace(sizes=sizes) for tensor in _like(operands, first)]


def scatter(
    lowering: Lowering,
    targets: Sequence[Tensor],
    updates: Sequence[Tensor],
    placement: Placement,
    combine: CombineElements,
) -> list[Tensor]:
    """The updates have the targets' element types."""
    parts, step = (_parts(lowering, targets), _parts(lowering, updates)), _on_scalars(lowering, targets, combine)
    with lowering.in_kernel():
        changed = scatters.scatter(lowering.b, lowering.types.index, *parts, placement, step)
    return _like(targets, changed)


def _parts(lowering: Lowering, operands: Sequence[Tensor]) -> list[Value]:
    tensors.require_host(lowering)
    return [part for tensor in operands for part in tensor.parts]


def _like(operands: Sequence[Tensor], parts: Values) -> list[Tensor]:
    remaining = iter(parts)
    return [tensor._replace(parts=tuple([next(remaining) for _ in tensor.parts])) for tensor in operands]


def _on_scalars(lowering: Lowering, operands: Sequence[Tensor], combine: CombineElements) -> Combine:
    types = [tensor.element for tensor in operands]
    return lambda x, y: lowering.flatten(types, combine(lowering.unflatten(types, x), lowering.unflatten(types, y)))


def _comparing(lowering: Lowering, operands: Sequence[Tensor], precedes: CompareElements) -> sorts.Precedes:
    types = [tensor.element for tensor in operands]
    return lambda x, y: precedes(lowering.unflatten(types, x), lowering.unflatten(types, y))
