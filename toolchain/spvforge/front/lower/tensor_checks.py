"""Checks the types and sizes of tensors. What only the run can tell, the host checks before any kernel reads."""

from collections.abc import Iterable, Sequence

from spvforge.front.lower import tensors
from spvforge.front.lower.lowering import Lowering
from spvforge.front.lower.tensor_values import Tensor
from spvforge.front.syntax.tree import Operation
from spvforge.front.syntax.types import Size, SourceType
from spvforge.ir.builder import Values
from spvforge.ir.nodes import Value
from spvforge.tensors.build import replaced


def ranked(op: Operation, type: SourceType) -> SourceType:
    """`type`, which must be a tensor."""
    op.require(type.kind == "tensor", f"needs a ranked tensor, not {type}")
    return type


def one_element_type(op: Operation, operands: Sequence[Tensor]) -> SourceType:
    op.require(len({tensor.element for tensor in operands}) == 1, "needs operands of one element type")
    return operands[0].element


def dimension(op: Operation, name: str, rank: int) -> int:
    """The attribute `name`, which picks a dimension."""
    number = op.attribute(name, int)
    op.require(0 <= number < rank, f"needs a dimension below {rank} as '{name}'")
    return number


def dimensions(op: Operation, name: str, rank: int, default: tuple[int, ...] | None = None) -> tuple[int, ...]:
    """The attribute `name`, which lists dimensions."""
    numbers = op.integers(name, default)
    are_valid = len(set(numbers)) == len(numbers) and all(0 <= number < rank for number in numbers)
    op.require(are_valid, f"needs distinct dimensions below {rank} as '{name}'")
    return numbers


def agreed_size(lowering: Lowering, op: Operation, sizes: Iterable[Value], message: str) -> Value:
    """The size that all must have. It is a constant if any of them is."""
    first, *others = sorted(dict.fromkeys(sizes), key=lambda size: size.op != "const")
    for other in others:
        tensors.require(lowering, op, lowering.b("eq", other, first), message)
    return first


def agreed_shape(lowering: Lowering, op: Operation, shapes: Sequence[Values], message: str) -> tuple[Value, ...]:
    op.require(len({len(shape) for shape in shapes}) == 1, message)
    return tuple([agreed_size(lowering, op, sizes, message) for sizes in zip(*shapes)])


def joinable(lowering: Lowering, op: Operation, pieces: Sequence[Tensor], along: int, message: str) -> list[Tensor]:
    """The pieces of a concatenation, with the sizes that they must agree on in all dimensions but `along`."""
    shapes = [replaced(piece.sizes, along, pieces[0].sizes[along]) for piece in pieces]
    shared = agreed_shape(lowering, op, shapes, message)
    return [piece._replace(sizes=tuple(replaced(shared, along, piece.sizes[along]))) for piece in pieces]


def stated_shape(lowering: Lowering, op: Operation, sizes: Values, shape: Sequence[Size]) -> tuple[Value, ...]:
    """The sizes of a result, which must be those that its type states."""
    op.require(len(sizes) == len(shape), f"has a result of rank {len(sizes)}, but its type has rank {len(shape)}")
    stated = [size if static is None else lowering.types.index_constant(static) for size, static in zip(sizes, shape)]
    return agreed_shape(lowering, op, [stated, sizes], "has a result whose sizes are not those of its type")


def require_sizes(lowering: Lowering, op: Operation, sizes: Values) -> None:
    for size in sizes:
        tensors.require(lowering, op, lowering.b("sge", size, 0), "has a negative size")
