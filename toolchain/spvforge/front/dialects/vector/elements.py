"""Ops that build a vector from its parts, or take parts out of it or put them in."""

import math
from collections.abc import Sequence
from typing import Any

from spvforge import limits
from spvforge.front.dialects.vector import loops
from spvforge.front.dialects.vector.lanes import (
    POISON,
    Lanes,
    any_long,
    as_lanes,
    as_result,
    places,
    rearranged,
    shape_of,
    strides_of,
    vector,
)
from spvforge.front.lower import long_vectors
from spvforge.front.lower.elementwise import INTEGERS
from spvforge.front.lower.lowering import Lowering
from spvforge.front.syntax import forms
from spvforge.front.syntax.attributes import DYNAMIC
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import ANY, Operation, Rule, SourceValue
from spvforge.front.syntax.types import INDEX, SourceType, vector_type
from spvforge.ir.builder import Builder
from spvforge.ir.nodes import Value, constant, signed, undefined
from spvforge.ir.types import BOOL, I32, long_vector


def _parse_scalars(p: Parser, op: Operation) -> forms.Types:
    uses = p.uses()
    type = vector(op, p.trailing_type(op))
    op.operands = p.resolve_all(uses, type.element)
    return (type,)


def _lower_from_elements(lowering: Lowering, op: Operation, args: list[Any]) -> Lanes:
    type = vector(op, op.results[0].type)
    op.require_types(op.operands, [type.element] * type.element_count, "its operands")
    return args


def _lower_splat(lowering: Lowering, op: Operation, args: list[Any]) -> Lanes:
    type = vector(op, op.results[0].type)
    op.require_types(op.operands, [type.element], "its operand")
    return args * type.element_count


def _parse_to_elements(p: Parser, op: Operation) -> forms.Types:
    type = vector(op, forms.same_type(p, op)[0])
    most = limits.VECTOR_ELEMENTS
    op.require(type.element_count <= most, f"is past the limit of {most:,} elements")
    return [type.element] * type.element_count


def _lower_to_elements(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    op.require_types(op.results, [vector(op, op.operands[0].type).element] * len(args[0]), "its results")
    lowering.bind(op.results, args[0])


def _lower_step(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    type = vector(op, op.results[0].type)
    op.require(len(type.shape) == 1 and type.element.kind in INTEGERS, "needs a vector of indices of rank 1")
    b, scalar = lowering.b, lowering.types.scalar(type.element)
    if any_long(lowering, op):
        return long_vectors.LongVector(b, long_vector(scalar, type.element_count), lambda i: b.resize(i, scalar))
    return [constant(scalar, i) for i in range(type.element_count)]


def _lower_broadcast(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    source = op.operands[0].type
    result = vector(op, op.results[0].type)
    added = len(result.shape) - len(source.shape)
    fits = added >= 0 and all(old in (1, new) for old, new in zip(source.shape, result.shape[added:]))
    op.require(fits and source.scalar is result.element, f"cannot broadcast {source} to {result}")
    strides = [stride if size > 1 else 0 for size, stride in zip(source.dimensions, strides_of(source.dimensions))]
    return rearranged(lowering, op, as_lanes(args[0]), result.dimensions, [0] * added + strides)


def _position(lowering: Lowering, op: Operation, whole: SourceType, dynamic: Sequence[SourceValue]) -> list[Value]:
    """The indices of an extract or insert. LLVM 17 has only static ones, under another name."""
    static = op.integers("position" if "position" in op.attrs else "static_position")
    remaining = iter(dynamic)
    op.require_types(dynamic, [INDEX] * static.count(DYNAMIC), "the dynamic part of its position")
    shape = whole.dimensions
    fits = len(static) <= len(shape) and all(i == DYNAMIC or POISON <= i < size for i, size in zip(static, shape))
    op.require(fits, "has a position outside its vector")
    return [next(remaining).lowered if i == DYNAMIC else lowering.types.index_constant(i) for i in static]


def _element_position(
    lowering: Lowering, op: Operation, whole: SourceType, given: Sequence[SourceValue]
) -> list[Value]:
    fits = len(given) == len(whole.shape) <= 1 and all(value.type.kind in INTEGERS for value in given)
    op.require(fits, "needs an integer position in a vector of rank 1, or none in one of rank 0")
    return [lowering.b.resize(value.lowered, lowering.types.index) for value in given]


def _possible_values(index: Value, size: int) -> Sequence[int]:
    """The values that `index` may have, in a dimension of `size`."""
    if index.op != "const":
        return range(size)
    return [signed(index)] if 0 <= signed(index) < size else []


def _part_length(op: Operation, whole: SourceType, part: SourceType, position: Sequence[Value]) -> int:
    rest = whole.dimensions[len(position) :]
    fits = part.scalar is whole.element and (part.shape == rest or (not rest and part.shape == (1,)))
    op.require(fits, f"has {part} as a part of {whole}, which does not fit its position")
    return math.prod(rest)


def _candidates(b: Builder, whole: SourceType, length: int, position: Sequence[Value]) -> list[tuple[Value, slice]]:
    """The runs of lanes that `position` may name, each with the condition that it does."""
    found = [(constant(BOOL, 1), 0)]
    for index, size, stride in zip(position, whole.dimensions, strides_of(whole.dimensions)):
        possible = _possible_values(index, size)
        found = [(b("and", holds, b("eq", index, i)), start + i * stride) for holds, start in found for i in possible]
    b.count(len(found) * (1 + length))
    return [(holds, slice(start, start + length)) for holds, start in found]


def _extracted(lowering: Lowering, op: Operation, lanes: Lanes, position: Sequence[Value]) -> Any:
    b, whole = lowering.b, op.operands[0].type
    length = _part_length(op, whole, op.results[0].type, position)
    if any_long(lowering, op):
        return as_result(op, loops.gathered(b, lanes, [length], [1], loops.start_of(b, position, whole.dimensions)))
    result = [undefined(lanes[0].type)] * length
    for holds, run in _candidates(b, whole, length, position):
        result = [b.select(holds, new, old) for new, old in zip(lanes[run], result)]
    return as_result(op, result)


def _inserted(lowering: Lowering, op: Operation, args: list[Any], position: Sequence[Value]) -> Any:
    op.require_types(op.results, [op.operands[1].type], "its result")
    b, whole, part = lowering.b, op.operands[1].type, as_lanes(args[0])
    length = _part_length(op, whole, op.operands[0].type, position)
    if any_long(lowering, op):
        return loops.scattered(b, part, args[1], [length], [1], loops.start_of(b, position, whole.dimensions))
    result = list(args[1])
    for holds, run in _candidates(b, whole, length, position):
        result[run] = [b.select(holds, new, old) for new, old in zip(part, result[run])]
    return result


def _whole(op: Operation, at: int) -> SourceType:
    """The type of the operand `at`, which must be a vector."""
    op.require(len(op.operands) > at, "has too few operands")
    return vector(op, op.operands[at].type)


def _parse_extract(p: Parser, op: Operation) -> forms.Types:
    use = p.use()
    dynamic = forms.mixed_list(p, op, "static_position")
    part = p.trailing_type(op)
    if p.accept("from"):
        whole = p.type()
    else:  # LLVM 17 names only the vector
        whole = vector(op, part)
        rest = part.shape[len(op.attrs["static_position"]) :]
        part = vector_type(rest, whole.element) if rest else whole.element
    op.operands = [p.resolve(use, whole), *dynamic]
    return (part,)


def _lower_extract(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    position = _position(lowering, op, _whole(op, 0), op.operands[1:])
    return _extracted(lowering, op, args[0], position)


def _parse_into(p: Parser, op: Operation, uses: list[int]) -> forms.Types:
    part = p.trailing_type(op)
    p.expect("into")
    op.operands = p.resolve_all(uses, [part, p.type()]) + op.operands
    return (op.operands[1].type,)


def _parse_insert(p: Parser, op: Operation) -> forms.Types:
    uses = p.uses()
    op.operands = forms.mixed_list(p, op, "static_position")
    return _parse_into(p, op, uses)


def _lower_insert(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    return _inserted(lowering, op, args, _position(lowering, op, _whole(op, 1), op.operands[2:]))


def _parse_element_access(p: Parser, op: Operation) -> forms.Types:
    """`%scalar, %vector[%i : i32] : type`, without the scalar to extract."""
    uses = p.uses()
    p.expect("[")
    position = p.typed_uses()
    p.expect("]")
    type = vector(op, p.trailing_type(op))
    inserts = op.name == "vector.insertelement"
    op.operands = p.resolve_all(uses, [type.element, type] if inserts else [type]) + position
    return (type if inserts else type.element,)


def _lower_extractelement(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    position = _element_position(lowering, op, _whole(op, 0), op.operands[1:])
    return _extracted(lowering, op, args[0], position)


def _lower_insertelement(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    return _inserted(lowering, op, args, _element_position(lowering, op, _whole(op, 1), op.operands[2:]))


def _slice_start(op: Operation, whole: Sequence[int], offsets: Sequence[int], sizes: Sequence[int]) -> int:
    """The place of a slice's first lane."""
    op.require(all(stride == 1 for stride in op.integers("strides")), "needs strides of 1")
    fits = len(offsets) == len(sizes) == len(whole) and all(
        0 <= offset < offset + size <= limit for offset, size, limit in zip(offsets, sizes, whole)
    )
    op.require(fits, "has a slice that is not inside its vector")
    return sum(offset * stride for offset, stride in zip(offsets, strides_of(whole)))


def _lower_extract_slice(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    whole = shape_of(op, op.operands[0])
    offsets = op.integers("offsets")
    sizes = op.integers("sizes")
    rest = whole[len(sizes) :]
    start = _slice_start(op, whole, offsets + (0,) * len(rest), sizes + rest)
    op.require_types(op.results, [vector_type(sizes + rest, op.operands[0].type.element)], "its result")
    return rearranged(lowering, op, args[0], sizes + rest, strides_of(whole), start)


def _lower_insert_slice(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    part, whole = (vector(op, operand.type) for operand in op.operands)
    op.require(part.element is whole.element, "cannot change the element type")
    op.require_types(op.results, [whole], "its result")
    sizes = (1,) * (len(whole.shape) - len(part.shape)) + part.dimensions
    start, strides = _slice_start(op, whole.dimensions, op.integers("offsets"), sizes), strides_of(whole.dimensions)
    if any_long(lowering, op):
        return loops.scattered(lowering.b, args[0], args[1], sizes, strides, constant(I32, start))
    result = list(args[1])
    for place, lane in zip(places(sizes, strides, start), args[0]):
        result[place] = lane
    return result


RULES = {
    "from_elements": Rule(_parse_scalars, _lower_from_elements),
    "to_elements": Rule(_parse_to_elements, _lower_to_elements, 1, ANY),
    "splat": Rule(_parse_scalars, _lower_splat, 1),
    "step": Rule(lambda p, op: (p.trailing_type(op),), _lower_step, 0),
    "broadcast": Rule(forms.conversion, _lower_broadcast, 1),
    "extract": Rule(_parse_extract, _lower_extract).reading("static_position position"),
    "insert": Rule(_parse_insert, _lower_insert).reading("static_position position"),
    "extractelement": Rule(_parse_element_access, _lower_extractelement),
    "insertelement": Rule(_parse_element_access, _lower_insertelement),
    "extract_strided_slice": Rule(forms.conversion, _lower_extract_slice, 1).reading("offsets sizes strides"),
    "insert_strided_slice": Rule(lambda p, op: _parse_into(p, op, p.uses()), _lower_insert_slice, 2).reading(
        "offsets strides"
    ),
}
