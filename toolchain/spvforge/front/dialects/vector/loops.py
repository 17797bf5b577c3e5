"""The loops that the vector ops become when a vector is long. Each op's own rule has checked it."""

import math
from collections.abc import Callable, Sequence
from functools import reduce

from spvforge.front.lower import long_vectors, memory
from spvforge.front.lower.long_vectors import LongVector, coordinates, place
from spvforge.front.lower.lowering import Lowering
from spvforge.front.syntax.tree import SourceValue
from spvforge.ir.builder import Builder, Values
from spvforge.ir.formulas import compound
from spvforge.ir.formulas.packing import repack
from spvforge.ir.nodes import Value, constant, undefined
from spvforge.ir.types import BOOL, I32, Type, long_vector

Combine = Callable[[Value, Value], Value]
# From an element's index in the vector, to its scalar's distance from the memref's base and whether it is active.
Reach = Callable[[Value], tuple[Value, Value]]


def _offset(b: Builder, index: Value, shape: Sequence[int], strides: Sequence[int], start: Value) -> Value:
    """One of `lanes.places`."""
    for coordinate, stride in zip(coordinates(b, index, shape), strides):
        start = b("add", start, b("mul", coordinate, stride))
    return start


def gathered(b: Builder, lanes: Values, shape: Sequence[int], strides: Sequence[int], start: Value) -> LongVector:
    source = long_vectors.of(b, lanes)
    return long_vectors.view(math.prod(shape), lambda i: source.read(_offset(b, i, shape, strides, start)), source)


def scattered(
    b: Builder, lanes: Values, into: Values, shape: Sequence[int], strides: Sequence[int], start: Value
) -> LongVector:
    """`into`, with `lanes` at the places that `gathered` would read."""
    part, whole = long_vectors.of(b, lanes), long_vectors.of(b, into).whole()

    def put(whole: Value, index: Value) -> Value:
        return long_vectors.replace(b, whole, _offset(b, index, shape, strides, start), part.read(index))

    if isinstance(lanes, LongVector):
        (whole,) = long_vectors.sweep(b, len(part), [whole], lambda index, carried: [put(carried[0], index)])
    else:
        whole = reduce(put, [constant(I32, i) for i in range(len(part))], whole)
    return long_vectors.of_whole(b, whole)


def start_of(b: Builder, position: Values, shape: Sequence[int]) -> Value:
    """The place of the first lane at `position`. One outside the vector gives poison, so any lane will do."""
    inside = [b("umin", b.resize(index, I32), size - 1) for index, size in zip(position, shape)]
    return b("mul", place(b, inside, shape), math.prod(shape[len(position) :]))


def from_either(b: Builder, left: Values, right: Values, count: int, source_of: long_vectors.Read) -> LongVector:
    """A vector of lanes from two others. `source_of` counts through `left` and then `right`."""
    first, second = long_vectors.of(b, left), long_vectors.of(b, right)

    def element(index: Value) -> Value:
        source = source_of(index)
        in_first, in_second = b("umin", source, len(first) - 1), b("sub", b("umax", source, len(first)), len(first))
        return b.select(b("ult", source, len(first)), first.read(in_first), second.read(in_second))

    return long_vectors.view(count, element, first, second)


def repacked(b: Builder, lanes: Values, new: Type) -> LongVector:
    """The same bits as elements of `new`. Each comes from the shortest row of old ones that makes whole new ones."""
    source = long_vectors.of(b, lanes)
    old = source.type.element
    bits = math.lcm(old.bits, new.bits)
    taken, made = bits // old.bits, bits // new.bits

    def element(index: Value) -> Value:
        first, which = b("mul", b("udiv", index, made), taken), b("urem", index, made)
        return compound.choose(b, which, repack(b, [source.read(b("add", first, i)) for i in range(taken)], new))

    return long_vectors.computed(b, len(source) // taken * made, element)


def below(b: Builder, shape: Sequence[int], bounds: Values) -> LongVector:
    def element(index: Value) -> Value:
        holds = constant(BOOL, 1)
        for coordinate, bound in zip(coordinates(b, index, shape), bounds):
            holds = b("and", holds, b("sgt", bound, b.resize(coordinate, bound.type)))
        return holds

    return LongVector(b, long_vector(BOOL, math.prod(shape)), element)


def accumulated(
    b: Builder,
    shape: Sequence[int],
    kept: Sequence[int],
    totals: Values,
    term: Callable[[list[Value]], Value],
    active: Values,
    combine: Combine,
) -> Values:
    """Combines `term(coordinates)` into the total that has the dimensions `kept`, in row-major order."""
    starts, mask = long_vectors.of(b, totals), long_vectors.of(b, active)

    def over(total: Value, known: dict[int, Value]) -> Value:
        free = next((i for i in range(len(shape)) if i not in known), None)
        if free is None:
            at = [known[i] for i in range(len(shape))]
            return b.select(mask.read(place(b, at, shape)), combine(total, term(at)), total)
        return long_vectors.sweep(b, shape[free], [total], lambda i, so_far: [over(so_far[0], known | {free: i})])[0]

    def element(index: Value) -> Value:
        return over(starts.read(index), dict(zip(kept, coordinates(b, index, [shape[i] for i in kept]))))

    return long_vectors.computed(b, len(starts), element) if len(starts) > 1 else [element(constant(I32, 0))]


def scanned(
    b: Builder, lanes: Values, initial: Values, shape: Sequence[int], along: int, inclusive: bool, combine: Combine
) -> LongVector:
    source, starts, stride = long_vectors.of(b, lanes), long_vectors.of(b, initial), math.prod(shape[along + 1 :])

    def step(index: Value, carried: Values) -> Values:
        outer, position, inner = coordinates(b, index, [len(source) // (shape[along] * stride), shape[along], stride])
        before = b("smax", b("sub", index, stride), 0)
        first = source.read(index) if inclusive else starts.read(b("add", b("mul", outer, stride), inner))
        later = combine(long_vectors.pick(b, carried[0], before), source.read(index if inclusive else before))
        return [long_vectors.replace(b, carried[0], index, b.select(b("eq", position, 0), first, later))]

    return long_vectors.of_whole(b, long_vectors.sweep(b, len(source), [undefined(source.type)], step)[0])


def position(lowering: Lowering, memref: SourceValue, indices: Values, steps: dict[int, Value]) -> Value:
    """The position of the element that lies further than `indices` by `steps`, which has some dimensions."""
    b = lowering.b
    moved = [
        b("add", at, b.resize(steps[i], at.type, signed=True)) if i in steps else at for i, at in enumerate(indices)
    ]
    return memory.position(b, memref.lowered, moved)


def loaded(lowering: Lowering, memref: SourceValue, at: Value, is_active: Value, otherwise: Value) -> Value:
    b = lowering.b

    def load() -> Values:
        return [memory.from_memory(b, b.load(b.access(memref.lowered.base, at)), otherwise.type)]

    return b.if_(is_active, load, lambda: [otherwise])[0]


def store(b: Builder, memref: SourceValue, at: Value, is_active: Value, element: Value) -> None:
    b.if_(is_active, lambda: memory.store(b, element, memref.lowered.base, at))


def load_all(
    lowering: Lowering, memref: SourceValue, count: int, reach: Reach, otherwise: long_vectors.Read
) -> LongVector:
    return long_vectors.computed(lowering.b, count, lambda i: loaded(lowering, memref, *reach(i), otherwise(i)))


def store_all(b: Builder, memref: SourceValue, lanes: Values, reach: Reach) -> None:
    source = long_vectors.of(b, lanes)
    long_vectors.sweep(b, len(source), (), lambda i, _: store(b, memref, *reach(i), source.read(i)))


def expand_or_compress(
    lowering: Lowering, memref: SourceValue, indices: Values, active: Values, lanes: Values, loads: bool
) -> list[LongVector]:
    """Loads or stores the active lanes, which lie packed in memory. Gives the loaded vector, if any."""
    b = lowering.b
    mask, source = long_vectors.of(b, active), long_vectors.of(b, lanes)

    def step(index: Value, carried: Values) -> Values:
        at, is_active = position(lowering, memref, indices, {len(indices) - 1: carried[0]}), mask.read(index)
        following = b("add", carried[0], b.resize(is_active, I32))
        if loads:
            return [following, loaded(lowering, memref, at, is_active, source.read(index))]
        store(b, memref, at, is_active, source.read(index))
        return [following]

    return [long_vectors.of_whole(b, made) for made in long_vectors.sweep(b, len(source), [constant(I32, 0)], step)[1:]]
