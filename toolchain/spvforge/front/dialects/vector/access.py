"""Loads and stores of vectors at consecutive or listed places. A lane that is masked off never touches memory."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

from spvforge.front.dialects.memref.access import check_access, memref_operand, parse_access, ranked
from spvforge.front.dialects.vector import loops
from spvforge.front.dialects.vector.lanes import Lanes, all_true, any_long, as_lanes, mask_lanes, shape_of, vector
from spvforge.front.lower import long_vectors, memory
from spvforge.front.lower.converter import MemRef
from spvforge.front.lower.elementwise import INTEGERS, each
from spvforge.front.lower.lowering import Lowering
from spvforge.front.syntax import forms
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import Operation, Rule, SourceValue
from spvforge.front.syntax.types import INDEX, SourceType
from spvforge.ir.builder import Builder
from spvforge.ir.nodes import Value, constant, undefined
from spvforge.ir.types import BOOL


def _by_condition(active: Lanes) -> dict[Value, list[int]]:
    groups: dict[Value, list[int]] = {}
    for i, condition in enumerate(active):
        groups.setdefault(condition, []).append(i)
    return groups


def load_active(
    lowering: Lowering, memref: SourceValue, at: Sequence[Value], active: Lanes, otherwise: Sequence[Lanes]
) -> list[Lanes]:
    """The lanes of the element at each active position, and `otherwise` for the rest. A condition is one branch."""
    b = lowering.b
    elements = list(otherwise)
    width = len(otherwise[0])
    load = partial(memory.load, b, lowering.types, memref.type.element, memref.lowered.base)

    def loaded(group: list[int]) -> Lanes:
        return [lane for i in group for lane in as_lanes(load(at[i]))]

    def passed(group: list[int]) -> Lanes:
        return [lane for i in group for lane in otherwise[i]]

    for condition, group in _by_condition(active).items():
        b.count(3 * len(group))
        lanes = b.if_(condition, partial(loaded, group), partial(passed, group))
        for n, i in enumerate(group):
            elements[i] = lanes[n * width : (n + 1) * width]
    return elements


def store_active(b: Builder, base: Value, at: Sequence[Value], active: Lanes, lanes: Lanes) -> None:
    """Stores the active elements in order, since a scatter may name a position twice. Neighbours share a branch."""
    width = len(lanes) // len(at)

    def store(run: list[int]) -> None:
        for i in run:
            memory.store(b, lanes[i * width : (i + 1) * width], base, at[i])

    for condition, run in groupby(range(len(at)), key=lambda i: active[i]):
        b.if_(condition, partial(store, list(run)))


def _extents(op: Operation, memref: SourceValue, type: SourceType) -> tuple[range, Sequence[int]]:
    """The last dimensions of the memref, along which a vector of `type` runs, and how far."""
    element = memref.type.element
    shape = () if element is type else vector(op, type).dimensions
    rank = len(memref.lowered.sizes)
    extra = max(0, len(shape) - rank)  # the dimensions that the memref lacks, which must have size 1
    fits = element in (type, vector(op, type).element) and all(size == 1 for size in shape[:extra])
    op.require(fits, f"cannot access {type} in {memref.type}")
    return range(rank - len(shape) + extra, rank), shape[extra:]


def block_positions(b: Builder, op: Operation, memref: SourceValue, indices: Lanes, type: SourceType) -> list[Value]:
    """Where the elements of a vector lie that starts at `indices`."""
    return memory.positions(b, memref.lowered, indices, *_extents(op, memref, type))


def _block_reach(
    lowering: Lowering, op: Operation, memref: SourceValue, indices: Lanes, type: SourceType, active: Value | Lanes
) -> loops.Reach:
    """Like `block_positions`, for one lane of a long vector."""
    b, (dimensions, shape), mask = lowering.b, _extents(op, memref, type), long_vectors.of(lowering.b, active)

    def reach(index: Value) -> tuple[Value, Value]:
        steps = dict(zip(dimensions, long_vectors.coordinates(b, index, shape)))
        return loops.position(lowering, memref, indices, steps), mask.read(index)

    return reach


def load_block(lowering: Lowering, op: Operation, memref: SourceValue, indices: Lanes) -> Any:
    b = lowering.b
    type = op.results[0].type
    scalar, count = lowering.types.scalars(type)  # refuses a vector that is too large
    load = partial(memory.load, b, lowering.types, memref.type.element, memref.lowered.base)
    if memref.type.element is type:
        return load(*block_positions(b, op, memref, indices, type))
    if any_long(lowering, op):
        reach = _block_reach(lowering, op, memref, indices, type, constant(BOOL, 1))
        return loops.load_all(lowering, memref, count, reach, lambda _: undefined(scalar))
    return [lane for at in block_positions(b, op, memref, indices, type) for lane in as_lanes(load(at))]


def store_block(lowering: Lowering, op: Operation, value: SourceValue, memref: SourceValue, indices: Lanes) -> None:
    b, base = lowering.b, memref.lowered.base
    if memref.type.element is value.type:
        memory.store(b, value.lowered, base, *block_positions(b, op, memref, indices, value.type))
    elif any_long(lowering, op):
        reach = _block_reach(lowering, op, memref, indices, value.type, constant(BOOL, 1))
        loops.store_all(b, memref, value.lowered, reach)
    else:
        at = block_positions(b, op, memref, indices, value.type)
        store_active(b, base, at, all_true(len(at)), value.lowered)


def _parse_load(p: Parser, op: Operation) -> forms.Types:
    parse_access(p, op)
    p.expect(",")
    return (p.type(),)


def _lower_load(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    check_access(op, op.operands)
    return load_block(lowering, op, op.operands[0], args[1:])


def _parse_store(p: Parser, op: Operation) -> forms.Types:
    value = p.use()
    p.expect(",")
    op.operands.insert(0, p.resolve(value, _parse_load(p, op)[0]))
    return ()


def _lower_store(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    check_access(op, op.operands[1:])
    store_block(lowering, op, op.operands[0], op.operands[1], args[2:])


def _parse_masked(p: Parser, op: Operation) -> forms.Types:
    """`%memref[%i][%offsets], %mask, %vector : types into type`. Only gathers and scatters have offsets."""
    memref = p.use()
    indices = p.uses_in("[")
    offsets = p.uses_in("[") if p.peek() == "[" else []
    p.expect(",")
    uses = [memref, *offsets, *p.uses()]
    types = forms.trailing_types(p, op)
    ranked(op, types[0])
    base, *others = p.resolve_all(uses, types)
    op.operands = [base, *p.resolve_all(indices, INDEX), *others]
    if op.rule.results:
        p.expect("into")
        return (p.type(),)
    return ()


class _Masked(NamedTuple):
    """The checked operands of a masked access."""

    memref: SourceValue
    indices: Lanes
    offsets: Lanes | None  # of a gather or scatter
    is_packed: bool  # whether the active lanes lie next to each other
    active: Lanes
    vector: SourceValue  # what is stored, or passed through


def _masked(lowering: Lowering, op: Operation, args: list[Any], outer_mask: SourceValue | None = None) -> _Masked:
    has_offsets = op.name in ("vector.gather", "vector.scatter")
    is_packed = op.name in ("vector.expandload", "vector.compressstore")
    tail = 3 if has_offsets else 2  # the operands after the indices
    element = check_access(op, op.operands[:-tail])
    shape = shape_of(op, op.operands[-1])
    type = op.operands[-1].type
    op.require(type.element is element, f"cannot access {type} in {op.operands[0].type}")
    op.require_types(op.results, [type] * len(op.results), "its result")
    op.require(len(shape) == 1 or not is_packed, "needs a vector of rank 1")
    active = mask_lanes(op, op.operands[-2], shape)
    if outer_mask:
        active = each(lowering, lambda b, *both: b("and", *both), [active, mask_lanes(op, outer_mask, shape)])
    if has_offsets:
        offsets = op.operands[-3]
        op.require(shape_of(op, offsets) == shape and offsets.type.element.kind in INTEGERS, "needs an offset a lane")
    return _Masked(op.operands[0], args[1:-tail], args[-3] if has_offsets else None, is_packed, active, op.operands[-1])


def _masked_positions(lowering: Lowering, op: Operation, access: _Masked) -> list[Value]:
    b, index = lowering.b, lowering.types.index
    if access.offsets:
        steps = [b.resize(lane, index, signed=True) for lane in access.offsets]
    elif access.is_packed:
        steps = [constant(index, 0)]
        for is_active in access.active[:-1]:
            steps.append(b("add", steps[-1], b.resize(is_active, index)))
    else:
        return block_positions(b, op, access.memref, access.indices, access.vector.type)
    return memory.positions_in_row(b, access.memref.lowered, access.indices, steps)


def _masked_reach(lowering: Lowering, op: Operation, access: _Masked) -> loops.Reach:
    if not access.offsets:
        return _block_reach(lowering, op, access.memref, access.indices, access.vector.type, access.active)
    b = lowering.b
    offsets, mask = long_vectors.of(b, access.offsets), long_vectors.of(b, access.active)

    def reach(index: Value) -> tuple[Value, Value]:
        step = b.resize(offsets.read(index), lowering.types.index, signed=True)
        return memory.positions_in_row(b, access.memref.lowered, access.indices, [step])[0], mask.read(index)

    return reach


def lower_masked_load(lowering: Lowering, op: Operation, args: list[Any], mask: SourceValue | None = None) -> Any:
    access = _masked(lowering, op, args, mask)
    if not any_long(lowering, op):
        at = _masked_positions(lowering, op, access)
        elements = load_active(lowering, access.memref, at, access.active, otherwise=[[lane] for lane in args[-1]])
        return [lane for (lane,) in elements]
    if access.is_packed:
        return loops.expand_or_compress(lowering, access.memref, access.indices, access.active, args[-1], loads=True)[0]
    passed = long_vectors.of(lowering.b, args[-1])
    return loops.load_all(lowering, access.memref, len(passed), _masked_reach(lowering, op, access), passed.read)


def _lower_masked_store(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    access = _masked(lowering, op, args)
    if not any_long(lowering, op):
        store_active(lowering.b, args[0].base, _masked_positions(lowering, op, access), access.active, args[-1])
    elif access.is_packed:
        loops.expand_or_compress(lowering, access.memref, access.indices, access.active, args[-1], loads=False)
    else:
        loops.store_all(lowering.b, access.memref, args[-1], _masked_reach(lowering, op, access))


def _lower_type_cast(lowering: Lowering, op: Operation, args: list[Any]) -> MemRef:
    """Moves dimensions between a memref and its vector elements. Vectors have no padding, so the memory is the same."""
    types = lowering.types
    source = memref_operand(op, op.operands)
    result = memref_operand(op, op.results)
    shapes = [type.shape + type.element.shape for type in (source, result)]
    fits = source.element.scalar is result.element.scalar and shapes[0] == shapes[1] and None not in shapes[0]
    op.require(fits and source.layout is None and result.layout is None, f"cannot convert {source} to {result}")
    old, new = (types.stored(type.element)[1] for type in (source, result))
    offset = lowering.b("udiv", lowering.b("mul", args[0].offset, old), new)
    return types.memref(lowering.b, result, args[0].base, iter(()))._replace(offset=offset)


_MASKED_LOAD = Rule(_parse_masked, lower_masked_load)
_MASKED_STORE = Rule(_parse_masked, _lower_masked_store, results=0)
RULES = {
    "load": Rule(_parse_load, _lower_load),
    "store": Rule(_parse_store, _lower_store, results=0),
    **dict.fromkeys(("maskedload", "gather", "expandload"), _MASKED_LOAD),
    **dict.fromkeys(("maskedstore", "scatter", "compressstore"), _MASKED_STORE),
    "type_cast": Rule(forms.conversion, _lower_type_cast, 1),
}
