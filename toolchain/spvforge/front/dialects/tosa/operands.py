"""Checks the operands, attributes and results of TOSA's ops. A `!tosa.shape` is lowered to a tuple of ints."""

from collections.abc import Callable, Collection
from typing import Any

from spvforge.front.dialects.tosa.syntax import parse_functional
from spvforge.front.lower import tensors
from spvforge.front.lower.lowering import Lowering
from spvforge.front.lower.tensor_checks import agreed_size, stated_shape
from spvforge.front.lower.tensor_values import Tensor
from spvforge.front.syntax.tree import Operation, Rule
from spvforge.front.syntax.types import SourceType
from spvforge.ir import types as ir
from spvforge.ir.builder import Builder, Values
from spvforge.ir.formulas import compound
from spvforge.ir.nodes import Generated, Value, constant

Shape = tuple[int, ...]
Scalar = Callable[[], Value]  # reads it, in the body where it is needed

LARGEST = (1 << 31) - 1  # of the numbers in attributes and shapes, so that their products fit in 64 bits


def rule(lower: Callable[..., Any], operands: int, results: int = 1, shapes: Collection[int] = ()) -> Rule:
    """The rule for `lower(lowering, op, *operands)`. Operands and results are tensors, but for those at `shapes`."""

    def checked(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
        for position, operand in enumerate(op.operands):
            if position in shapes:
                op.require(operand.type.kind == "tosa", f"needs a !tosa.shape, not {operand.type}")
            else:
                require_tensor(lowering, op, operand.type)
        for result in op.results:
            require_tensor(lowering, op, result.type)
        return lower(lowering, op, *args)

    return Rule(parse_functional, checked, operands, results, makes_a_program=True)


def require_tensor(lowering: Lowering, op: Operation, type: SourceType) -> None:
    op.require(type.kind in ("tensor", "unranked_tensor"), f"needs a tensor, not {type}")
    lowering.types.scalar(type.element)
    op.require(type.element.kind in ("int", "float"), f"works on integers and floats, not on {type}")


def require_rank(op: Operation, tensor: Tensor, rank: int, what: str) -> None:
    op.require(len(tensor.sizes) == rank, f"needs rank {rank} for its {what}, not {len(tensor.sizes)}")


def require_kind(op: Operation, kind: str, *elements: SourceType) -> None:
    """`kind` is int or float. To TOSA, `i1` is no integer."""
    for element in elements:
        what = "floats" if kind == "float" else "integers"
        op.require(element.kind == kind and element.bits > 1, f"works on {what} here, not on {element}")


def result_element(op: Operation) -> SourceType:
    return op.results[0].type.element


def bounded(op: Operation, values: Shape, what: str, count: int, least: int = -LARGEST) -> Shape:
    op.require(len(values) == count, f"needs {count} numbers as {what}, not {len(values)}")
    op.require(all(least <= value <= LARGEST for value in values), f"needs numbers from {least} to {LARGEST} as {what}")
    return values


def numbers(op: Operation, name: str, count: int, least: int = -LARGEST) -> Shape:
    return bounded(op, op.integers(name), f"'{name}'", count, least)


# Sizes


def wide(b: Builder, size: Value) -> Value:
    return b.resize(size, ir.I64, signed=True)


def as_size(lowering: Lowering, op: Operation, size: Value) -> Value:
    """An index from an i64, after a check that it is a size."""
    b, index = lowering.b, lowering.types.index
    tensors.require(lowering, op, b("sge", size, 0), "has a negative size")
    tensors.require(lowering, op, b("sle", size, (1 << index.bits - 1) - 1), "has a size too large for an index")
    return b.resize(size, index)


def resized(lowering: Lowering, op: Operation, size: Value, times: int = 1, plus: int = 0) -> Value:
    b = lowering.b
    return size if (times, plus) == (1, 0) else as_size(lowering, op, b("add", b("mul", wide(b, size), times), plus))


def conformed(lowering: Lowering, op: Operation, tensor: Tensor, type: SourceType) -> Tensor:
    """`tensor` as a value of `type`, which may say more or less about its sizes."""
    require_tensor(lowering, op, type)
    op.require(tensor.element is type.element, f"gives elements of type {tensor.element}, not {type.element}")
    if type.kind == "unranked_tensor":
        return tensor
    return tensor._replace(sizes=stated_shape(lowering, op, tensor.sizes, type.shape))


def as_result(lowering: Lowering, op: Operation, tensor: Tensor) -> Tensor:
    return conformed(lowering, op, tensor, op.results[0].type)


def make_result(lowering: Lowering, op: Operation, element: SourceType, sizes: Values, body: tensors.Body) -> Tensor:
    sizes = as_result(lowering, op, Tensor(element, tuple(sizes))).sizes
    return tensors.make(lowering, element, sizes, body)


# Elements


def known(tensor: Tensor) -> Value | None:
    """The constant that a tensor plainly has throughout."""
    if not tensor.parts or not isinstance(part := tensor.parts[0], Generated):
        return None
    scalar = part.nest.blocks[0].exit.args[part.nest.results.index(part)]
    return scalar if scalar.op == "const" else None


def single(lowering: Lowering, op: Operation, tensor: Tensor, what: str) -> Scalar:
    """The one element of a tensor, such as a zero point."""
    zero, one = map(lowering.types.index_constant, (0, 1))
    agreed_size(lowering, op, [one, *tensor.sizes], f"needs one element as its {what}")
    return lambda: known(tensor) or tensor.read(lowering.b, [zero] * len(tensor.sizes))


def zero_point(lowering: Lowering, op: Operation, tensor: Tensor, element: SourceType) -> Scalar | None:
    """The zero point for numbers of type `element`. None if it is 0, as that of floats must be."""
    fits = (tensor.element.kind, tensor.element.bits) == (element.kind, element.bits)
    op.require(fits, f"needs a zero point of type {element}, not {tensor.element}")
    read, value = single(lowering, op, tensor, "zero point"), known(tensor)
    if element.kind == "float":
        op.require(not value or value.literal in (0, 1 << element.bits - 1), "needs 0 as the zero point of floats")
        return None
    return None if value and value.is_literal(0) else read


def is_unsigned(element: SourceType) -> bool:
    return element.name.startswith("u") or element.bits == 1


def converted(b: Builder, x: Value, element: SourceType, type: ir.Type) -> Value:
    """`x`, which is an `element`, at another width."""
    if element.kind == "float":
        return x if x.type is type else compound.convert_float(b, x, type)
    return b.resize(x, type, signed=not is_unsigned(element))


def accumulator(element: SourceType) -> ir.Type:
    """What sums and other results of several steps are worked out in."""
    if element.kind == "float":
        return ir.F64 if element.bits > 32 else ir.F32
    return ir.I64 if element.bits > 32 else ir.I32


def range_of(bits: int, unsigned: bool) -> tuple[int, int]:
    return (0, (1 << bits) - 1) if unsigned else (-(1 << bits - 1), (1 << bits - 1) - 1)


def saturated(b: Builder, x: Value, type: ir.Type, unsigned: bool) -> Value:
    """The signed `x` as the nearest value of `type`, unless that is as wide."""
    if type.bits < x.type.bits:
        low, high = range_of(type.bits, unsigned)
        x = b("smin", b("smax", x, low), high)
    return b.resize(x, type)


def offset_by(b: Builder, direction: str, x: Value, point: Scalar | None, unsigned: bool) -> Value:
    """`x` with a narrower zero point added or subtracted."""
    return b(direction, x, b.resize(point(), x.type, signed=not unsigned) if point else constant(x.type, 0))
