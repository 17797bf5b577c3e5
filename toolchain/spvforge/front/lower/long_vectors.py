"""Vectors that are too long to be lists of scalars. An op on one is a loop, so its code does not grow with the length.

An op that only moves elements makes a *view*, which has no code until it is read. Indices are `i32`.
"""

from collections.abc import Callable, Sequence
from typing import Any, overload

from spvforge.ir.attributes import Rank
from spvforge.ir.builder import Builder, Values
from spvforge.ir.nodes import Value, constant
from spvforge.ir.types import I32, Type, long_vector

LONGEST_LIST = 128  # a tile of this size still fits in a GPU's registers
_DEEPEST_VIEW = 4

Read = Callable[[Value], Value]


class LongVector(Sequence[Value]):
    """`read(index)` builds an element. It is also a sequence, for an op that needs each element by itself."""

    def __init__(self, b: Builder, type: Type, read: Read, depth: int = 0, whole: Value | None = None) -> None:
        self.b = b
        self.type = type
        self.read = read
        self.depth = depth  # of views on views
        self._whole = whole

    def __len__(self) -> int:
        return self.type.count

    @overload
    def __getitem__(self, position: int) -> Value: ...

    @overload
    def __getitem__(self, position: slice) -> list[Value]: ...

    def __getitem__(self, position: int | slice) -> Value | list[Value]:
        chosen = range(len(self))[position]
        if isinstance(chosen, range):
            return [self[i] for i in chosen]
        self.b.count(1)
        return self.read(constant(I32, chosen))

    def whole(self) -> Value:
        """As one value of the IR."""
        return self._whole or computed(self.b, len(self), self.read).whole()


def pick(b: Builder, whole: Value, index: Value) -> Value:
    if index.op == "const":
        return b.extract(whole, min(index.literal, whole.type.count - 1))
    return b.pure("pick", whole.type.element, (whole, index))


def replace(b: Builder, whole: Value, index: Value, element: Value) -> Value:
    return b.pure("replace", whole.type, (whole, index, element))


def of_whole(b: Builder, whole: Value) -> LongVector:
    return LongVector(b, whole.type, lambda index: pick(b, whole, index), whole=whole)


def of(b: Builder, lanes: Value | Values) -> LongVector:
    """Any vector, however short, in a form that a loop can read. Call this in front of the loop."""
    if isinstance(lanes, LongVector):
        return lanes
    scalars = [lanes] if isinstance(lanes, Value) else lanes
    type = long_vector(scalars[0].type, len(scalars))
    if scalars.count(scalars[0]) == len(scalars):
        return LongVector(b, type, lambda _: scalars[0])
    return of_whole(b, b.construct(type, scalars))


def sweep(b: Builder, count: int, initial: Values, step: Callable[[Value, Values], Values | None]) -> list[Value]:
    """A loop. `step(index, carried)` gives the next carried values, and then an element of each vector to make."""
    carried = [value.type for value in initial]
    block = b.block([I32, *carried], lambda params: step(params[0], params[1:]))
    made = [long_vector(element.type, count) for element in block.exit.args[len(carried) :]]
    return b.nest("sweep", [constant(I32, count), *initial], [block], [*carried, *made], Rank(1))


def computed(b: Builder, count: int, element: Read) -> LongVector:
    """Builds each element here and now, in order, so `element` may have effects."""
    return of_whole(b, sweep(b, count, (), lambda index, _: [element(index)])[0])


def view(count: int, element: Read, *sources: LongVector) -> LongVector:
    """A vector without code of its own.

    `element` is cheap and pure, and gives the scalar type of the first of `sources`, which it reads.
    """
    b, depth = sources[0].b, 1 + max(source.depth for source in sources)
    if depth > _DEEPEST_VIEW and count > LONGEST_LIST:
        return computed(b, count, element)
    return LongVector(b, long_vector(sources[0].type.element, count), element, depth)


def mapped(b: Builder, build: Callable[..., Value], args: Sequence[Any]) -> LongVector:
    """Calls `build(b, ...)` on each element."""
    vectors = [of(b, arg) for arg in args]
    return computed(b, len(vectors[0]), lambda index: build(b, *(vector.read(index) for vector in vectors)))


def coordinates(b: Builder, index: Value, shape: Sequence[int]) -> list[Value]:
    """The coordinates of the element at `index`, in row-major order."""
    found = []
    for size in reversed(shape[1:]):
        found.append(b("urem", index, size))
        index = b("udiv", index, size)
    return [index, *reversed(found)] if shape else []


def place(b: Builder, at: Values, shape: Sequence[int]) -> Value:
    """Undoes `coordinates`."""
    index = constant(I32, 0)
    for coordinate, size in zip(at, shape):
        index = b("add", b("mul", index, size), coordinate)
    return index
