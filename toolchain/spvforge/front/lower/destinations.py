"""For ops in destination-passing style, which give a new tensor for each `outs` tensor and write each memref."""

import math
from collections.abc import Sequence

from spvforge.front.lower import memory, tensors
from spvforge.front.lower.converter import MemRef
from spvforge.front.lower.lowering import Lowering, set_results
from spvforge.front.lower.tensor_values import Tensor
from spvforge.front.syntax.tree import Operation, SourceValue
from spvforge.front.syntax.types import SourceType, memref_type
from spvforge.ir import types as ir
from spvforge.ir.analysis.ranges import Ranges
from spvforge.ir.nodes import Value

SHAPED = ("tensor", "memref")
_MOST_KEPT = 4096  # scalars


def result_types(outputs: Sequence[SourceValue]) -> list[SourceType]:
    return [output.type for output in outputs if output.type.kind == "tensor"]


def sizes(op: Operation, operand: SourceValue) -> tuple[Value, ...]:
    op.require(operand.type.kind in SHAPED, f"needs a ranked tensor or memref, not {operand.type}")
    shaped: Tensor | MemRef = operand.lowered
    return shaped.sizes


def viewed(lowering: Lowering, element: SourceType, memref: MemRef) -> Tensor:
    """A memref as a tensor, of which each read gives what the memref holds then."""
    b, types = lowering.b, lowering.types
    return Tensor(element, memref.sizes, compute=lambda at: memory.load_at(b, types, element, memref, at))


def snapshot(lowering: Lowering, element: SourceType, memref: MemRef) -> Tensor:
    """What the memref holds now. Inside a kernel nothing is copied, so it must not change while that is in use."""
    view = viewed(lowering, element, memref)
    return tensors.make(lowering, element, memref.sizes, lambda indices: view.read(lowering.b, indices))


def contents(lowering: Lowering, op: Operation, operand: SourceValue) -> Tensor:
    """The elements of a tensor or a memref, as a tensor."""
    sizes(op, operand)
    if operand.type.kind == "memref":
        return snapshot(lowering, operand.type.element, operand.lowered)
    tensor: Tensor = operand.lowered
    return tensor


def write(lowering: Lowering, tensor: Tensor, memref: MemRef) -> None:
    """Stores a tensor in a memref of the same sizes."""
    b = lowering.b
    tensors.parallel(lowering, tensor.sizes, lambda at: memory.store_at(b, tensor.read(b, at), memref, at))


def kept(lowering: Lowering, tensor: Tensor) -> Tensor:
    """Inside a kernel, computes a costly tensor once into private memory, if it is known to be small."""
    if lowering.on_host:
        return tensor
    ranges = Ranges(lowering.counters, lowering.b.function.kernel)
    bounds = [ranges.of(size)[1] for size in tensor.sizes]
    if not math.prod(bounds) * lowering.types.scalars(tensor.element)[1] <= _MOST_KEPT:
        return tensor
    type = memref_type([None] * len(bounds), tensor.element)
    memref = memory.allocate(lowering.b, lowering.types, type, ir.FUNCTION, tensor.sizes, ranges)
    write(lowering, tensor, memref)
    return viewed(lowering, tensor.element, memref)


def deliver(lowering: Lowering, op: Operation, outputs: Sequence[SourceValue], values: Sequence[Tensor]) -> None:
    """Makes each value a result, or writes it to its memref. It has the shape and the element type of its output."""
    op.require_types(op.results, result_types(outputs), "its results")
    set_results(op, [value for output, value in zip(outputs, values) if output.type.kind == "tensor"])
    for output, value in zip(outputs, values):
        if output.type.kind == "memref":
            write(lowering, value, output.lowered)
