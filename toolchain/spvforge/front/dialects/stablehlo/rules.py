"""Makes a rule of a function from tensors to tensors, and has the checks that many ops share."""

from collections.abc import Callable, Sequence
from typing import Any

from spvforge import limits
from spvforge.front.dialects.stablehlo import known, scalars, syntax
from spvforge.front.lower import tensor_checks, tensors
from spvforge.front.lower.bodies import body_of
from spvforge.front.lower.lowering import Lowering, set_results
from spvforge.front.lower.tensor_values import Tensor
from spvforge.front.syntax.attributes import DialectAttribute
from spvforge.front.syntax.tree import Operation, Region, Rule, SourceValue
from spvforge.front.syntax.types import SourceType, tensor_type
from spvforge.ir.builder import Values
from spvforge.ir.nodes import Value
from spvforge.ir.types import I64

END = "stablehlo.return"
MISMATCH = "has operands whose shapes do not match"

Compute = Callable[[Lowering, Operation, list[Tensor]], Tensor | list[Tensor]]
Combine = Callable[[Sequence[Any], Sequence[Any]], list[Any]]


def rule(
    compute: Compute,
    operands: int,
    parse: syntax.Form = syntax.PLAIN,
    results: int = 1,
    regions: int = 0,
    is_cheap: bool = False,
) -> Rule:
    """The rule of an op on tensors. Those that `compute` gives must have the op's result types.

    The host itself computes an op that `is_cheap`, if its result is small and it has all the operands' elements.
    """

    def lower(lowering: Lowering, op: Operation, args: list[Any]) -> None:
        require_tensors(lowering, op, [*op.operands, *op.results])
        if is_cheap and _is_for_host(lowering, op, args):
            type = op.results[0].type
            with lowering.in_kernel():
                (result,) = stated(lowering, op, compute(lowering, op, [known.view(lowering, each) for each in args]))
                values = known.read_all(lowering, result, type)
            set_results(op, [known.tensor_of(lowering, type.element, result.sizes, values)])
        else:
            set_results(op, stated(lowering, op, compute(lowering, op, args)))

    return Rule(parse, lower, operands, results, regions)


def _is_for_host(lowering: Lowering, op: Operation, args: list[Tensor]) -> bool:
    are_known = all(each.element.kind == "int" and known.elements(lowering, each) for each in args)
    are_static = all(None not in operand.type.shape for operand in op.operands)
    return lowering.on_host and are_known and are_static and known.is_small(op.results[0].type)


def require_tensors(lowering: Lowering, op: Operation, values: Sequence[SourceValue]) -> None:
    for value in values:
        element = tensor_checks.ranked(op, value.type).element
        op.require(scalars.kind_of(element), f"does not work on elements of type {element}")
        lowering.types.scalars(element)


def stated(lowering: Lowering, op: Operation, computed: Tensor | list[Tensor]) -> list[Tensor]:
    """The results, with the sizes that their types state."""
    results = computed if isinstance(computed, list) else [computed]
    op.require(len(results) == len(op.results), f"has {len(op.results)} results, but gives {len(results)}")
    for tensor, result in zip(results, op.results):
        op.require(tensor.element is result.type.element, f"gives elements of {tensor.element}, not {result.type}")
    return [
        tensor._replace(sizes=tensor_checks.stated_shape(lowering, op, tensor.sizes, result.type.shape))
        for tensor, result in zip(results, op.results)
    ]


def with_attributes(op: Operation, attributes: dict[str, Any]) -> Operation:
    """A copy of the op that has only these."""
    copy = Operation(op.name, op.rule, op.at)
    copy.operands, copy.results, copy.regions, copy.attrs = op.operands, op.results, op.regions, attributes
    return copy


def fields(op: Operation, name: str) -> Operation:
    """A copy of the op whose attributes are the fields of its attribute `name`."""
    return with_attributes(op, op.attribute(name, DialectAttribute).fields)


# Operands


def one_shape(lowering: Lowering, op: Operation, operands: Sequence[Tensor]) -> list[Tensor]:
    """The operands, which must agree in their sizes."""
    sizes = tensor_checks.agreed_shape(lowering, op, [tensor.sizes for tensor in operands], MISMATCH)
    return [tensor._replace(sizes=sizes) for tensor in operands]


def converted(lowering: Lowering, tensor: Tensor, type: SourceType) -> Tensor:
    if tensor.element is type:
        return tensor
    source = known.splat_view(lowering, tensor)
    return tensors.make(
        lowering,
        type,
        tensor.sizes,
        lambda at: scalars.convert(lowering, source.read(lowering.b, at), tensor.element, type),
    )


def picked(values: Values, positions: Sequence[int]) -> list[Value]:
    return [values[position] for position in positions]


def others(rank: int, *taken: Sequence[int]) -> list[int]:
    """The dimensions that none of `taken` has."""
    return [dimension for dimension in range(rank) if not any(dimension in group for group in taken)]


def placed(positions: Sequence[int], values: Values) -> list[Value]:
    """The inverse of `picked`, for positions that are a permutation."""
    by_position = dict(zip(positions, values))
    return [by_position[position] for position in range(len(positions))]


# Sizes


def constants(lowering: Lowering, op: Operation, name: str, count: int, default: int | None = None) -> list[Value]:
    """The attribute `name`, as `count` indices."""
    numbers = op.integers(name, None if default is None else (default,) * count)
    op.require(len(numbers) == count, f"needs {count} numbers as '{name}'")
    bits, hint = lowering.types.index.bits, lowering.types.index_hint
    op.require(all(abs(number) < 1 << bits - 1 for number in numbers), f"has too large a number in '{name}'{hint}")
    return [lowering.types.index_constant(number) for number in numbers]


def indices_in(lowering: Lowering, op: Operation, args: list[Tensor], position: int, count: int) -> list[Value]:
    """The `count` elements of an operand, as indices that the host has."""
    type = op.operands[position].type
    is_valid = type.element.kind == "int" and None not in type.shape and type.element_count == count <= 2 * limits.RANK
    op.require(is_valid, f"needs {count} integers as its operand {position}, not {type}")
    b, is_signed = lowering.b, scalars.kind_of(type.element) == scalars.SIGNED
    values = known.read_all(lowering, args[position], type)
    if is_signed and type.element.bits <= lowering.types.index.bits:
        return [b.resize(value, lowering.types.index, signed=True) for value in values]
    return [narrowed(lowering, op, b.resize(value, I64, is_signed)) for value in values]


def narrowed(lowering: Lowering, op: Operation, wide: Value) -> Value:
    """An i64 as an index, which must hold it."""
    b = lowering.b
    index = b.resize(wide, lowering.types.index)
    if index is not wide:
        fits = b("eq", b.resize(index, I64, signed=True), wide)
        tensors.require(lowering, op, fits, "has a size that an index of 32 bits cannot hold")
    return index


def require_positive(lowering: Lowering, op: Operation, values: Values, what: str) -> None:
    for value in values:
        op.require(not value.is_literal(0), f"needs {what} above 0")
        tensors.require(lowering, op, lowering.b("sgt", value, 0), f"needs {what} above 0")


# Regions


def scalar_body(
    lowering: Lowering, op: Operation, region: Region, inputs: Sequence[SourceType], outputs: Sequence[SourceType]
) -> Callable[[Sequence[Any]], list[Any]]:
    """A region on tensors of rank 0, as a function of their elements. It is for use in a kernel."""
    takes, gives = ([tensor_type((), type) for type in types] for types in (inputs, outputs))
    body = body_of(lowering, op, region, takes, END, gives)

    def on_elements(values: Sequence[Any]) -> list[Any]:
        results = body([known.scalar(lowering, type, value) for type, value in zip(inputs, values)])
        return [known.only(lowering, result) for result in results]

    return on_elements


def combiner(lowering: Lowering, op: Operation, region: Region, count: int) -> tuple[list[SourceType], Combine]:
    """A region that combines two lists of `count` elements, and their types, which may be wider than the operands'."""
    op.require(region and len(region[0].args) == 2 * count, f"needs a region with {2 * count} arguments")
    require_tensors(lowering, op, region[0].args)
    types = [argument.type.element for argument in region[0].args[:count]]
    body = scalar_body(lowering, op, region, types * 2, types)
    return types, lambda left, right: body([*left, *right])


def promoted(lowering: Lowering, op: Operation, operands: Sequence[Tensor], types: list[SourceType]) -> list[Tensor]:
    """The operands, with the element types of a `combiner`."""
    for tensor, type in zip(operands, types):
        op.require(tensor.element.kind == type.kind, f"has a region on {type} for elements of {tensor.element}")
    return [converted(lowering, tensor, type) for tensor, type in zip(operands, types)]
