"""What the dialects of tensors lower with. Elements are in their lowered forms, so a complex number is a list."""

from collections.abc import Callable, Sequence
from typing import Any

from spvforge.diagnostics import SourceError
from spvforge.front.lower.constants import constant_bytes, splat_of
from spvforge.front.lower.lowering import Lowering
from spvforge.front.lower.tensor_values import Tensor, from_buffer, joined, scalars_of, sizes_for
from spvforge.front.lower.weights import span_of
from spvforge.front.syntax.attributes import Blob, Dense
from spvforge.front.syntax.tree import Operation
from spvforge.front.syntax.types import SourceType
from spvforge.ir import types as ir
from spvforge.ir.attributes import Text
from spvforge.ir.builder import Builder, Values
from spvforge.ir.nodes import Value, undefined
from spvforge.tensors import build

Body = Callable[[list[Value]], Any]


def make_all(lowering: Lowering, elements: Sequence[SourceType], sizes: Values, body: Body) -> list[Tensor]:
    """Tensors of one shape. `body(indices)` gives an element of each."""
    b, sizes = lowering.b, tuple(sizes)
    if not lowering.on_host:
        shared = _once_for_each_block(b, body)
        return [Tensor(type, sizes, (), _one_of(shared, position)) for position, type in enumerate(elements)]
    with lowering.in_kernel():
        parts = iter(build.generate(b, sizes, lambda indices: lowering.flatten(elements, body(indices))))
    return [
        Tensor(type, sizes, tuple([next(parts) for _ in range(lowering.types.scalars(type)[1])])) for type in elements
    ]


def _once_for_each_block(b: Builder, body: Body) -> Body:
    """`body`, built only once for the same indices in one block.

    Otherwise a chain of tensors that each have two readers would take exponential time.
    """
    known: dict[tuple[int, tuple[Value, ...]], tuple[list[Value], Any]] = {}  # holding the block keeps its id unique

    def remembered(indices: list[Value]) -> Any:
        key = (id(b.body), tuple(indices))
        if key not in known:
            known[key] = (b.body, body(indices))
        return known[key][1]

    return remembered


def _one_of(body: Body, position: int) -> Body:
    return lambda indices: body(indices)[position]


def make(lowering: Lowering, element: SourceType, sizes: Values, body: Body) -> Tensor:
    """A tensor whose elements `body(indices)` gives."""
    return make_all(lowering, [element], sizes, lambda indices: [body(indices)])[0]


def empty(lowering: Lowering, element: SourceType, sizes: Values) -> Tensor:
    scalar, count = lowering.types.scalars(element)
    return make(lowering, element, sizes, lambda _: joined(element, [undefined(scalar)] * count))


def rearranged(lowering: Lowering, source: Tensor, sizes: Values, origin: Callable[[list[Value]], Values]) -> Tensor:
    """A tensor of elements of `source`. `origin(indices)` gives the indices there of each."""
    return make(lowering, source.element, sizes, lambda indices: source.read(lowering.b, origin(indices)))


def reshaped(lowering: Lowering, source: Tensor, sizes: Values) -> Tensor:
    """The same elements in row-major order."""
    b, index = lowering.b, lowering.types.index
    return rearranged(
        lowering, source, sizes, lambda at: build.delinearize(b, build.linearize(b, at, sizes, index), source.sizes)
    )


def fold(
    lowering: Lowering,
    extents: Values,
    types: Sequence[SourceType],
    initial: Sequence[Any],
    step: Callable[[list[Value], list[Any]], Sequence[Any]],
) -> list[Any]:
    """Reduces inside a body: `step(indices, totals)` gives the next totals. Outside a program it is a loop nest."""
    b = lowering.b

    def flat_step(indices: list[Value], totals: Values) -> Values:
        return lowering.flatten(types, step(indices, lowering.unflatten(types, totals)))

    def loops(indices: list[Value], totals: Values) -> Values:
        if len(indices) == len(extents):
            return flat_step(indices, totals)
        zero, one = map(lowering.types.index_constant, (0, 1))
        return b.for_((zero, extents[len(indices)], one), totals, lambda i, carried: loops([*indices, i], carried))

    flat = lowering.flatten(types, initial)
    return lowering.unflatten(
        types, build.fold(b, extents, flat, flat_step) if lowering.in_program else loops([], flat)
    )


def parallel(lowering: Lowering, extents: Values, body: Body) -> None:
    """Runs `body(indices)` for all indices: as a kernel on the host, and inside a kernel as a loop nest."""
    if lowering.on_host:
        with lowering.in_kernel():
            build.parallel(lowering.b, extents, body)
    else:
        fold(lowering, extents, (), (), lambda indices, _: body(indices) or ())


class Draft:
    """A tensor's copy, while `update` changes it."""

    def __init__(self, original: Tensor, parts: list[build.Mutable]) -> None:
        self.element = original.element
        self.sizes = original.sizes
        self.parts = parts

    def load(self, indices: Values) -> Any:
        return joined(self.element, [part.load(indices) for part in self.parts])

    def store(self, indices: Values, element: Any) -> None:
        for part, scalar in zip(self.parts, scalars_of(element)):
            part.store(indices, scalar)


def require_host(lowering: Lowering) -> None:
    if not lowering.on_host:
        raise SourceError("this needs a new buffer, which only a program's host code can allocate")


def update(lowering: Lowering, tensors: Sequence[Tensor], change: Callable[[list[Draft]], object]) -> list[Tensor]:
    """The tensors as `change` leaves their copies. It builds host code, such as `parallel` loops that store."""
    require_host(lowering)

    def with_drafts(parts: list[build.Mutable]) -> None:
        remaining = iter(parts)
        change([Draft(tensor, [next(remaining) for _ in tensor.parts]) for tensor in tensors])

    changed = iter(
        build.update(lowering.b, [p for each in tensors for p in each.parts], lowering.types.index, with_drafts)
    )
    return [tensor._replace(parts=tuple([next(changed) for _ in tensor.parts])) for tensor in tensors]


def require(lowering: Lowering, op: Operation, condition: Value, message: str) -> None:
    """An error now if the condition is known to fail. If only the run can tell, the host checks it then.

    In host code under a branch it is always left to the run, since a source may branch on sizes to avoid the op.
    """
    if not lowering.on_host or lowering.b.body is lowering.b.function.block.body:
        op.require(not condition.is_literal(0), message)
    if lowering.on_host:
        build.require(lowering.b, condition, f"'{op.name}' {message}")


def constant_buffer(lowering: Lowering, dense: Dense, element: SourceType) -> Value:
    """A program's constant as a buffer in the layout of the ABI, which must not be written."""
    type = ir.buffer(lowering.types.scalars(element)[0])
    if isinstance(dense.values, Blob):
        return lowering.b.pure("weights", type, (), span_of(lowering.file, dense, dense.values.number))
    return lowering.b.pure("data", type, (), Text(constant_bytes(lowering.types, dense)))


def constant(lowering: Lowering, dense: Dense) -> Tensor:
    type = dense.type
    if None in type.shape:
        raise SourceError(f"a constant needs a static shape, which {type} is not")
    sizes = sizes_for(lowering.types, type, iter(()))
    if not type.element_count:
        return empty(lowering, type.element, sizes)
    if splat := splat_of(lowering.types, dense):
        return make(lowering, type.element, sizes, lambda _: joined(type.element, splat))
    if not lowering.in_program:
        raise SourceError(f"only a program can have a constant of type {type}; use a vector or a memref.global")
    b, types, buffer = lowering.b, lowering.types, constant_buffer(lowering, dense, type.element)
    if lowering.on_host:
        return from_buffer(b, types, type.element, buffer, sizes)
    scalar, count = types.scalars(type.element)
    parts = [types.index_constant(part) for part in range(count)]
    whole = build.stored(b, buffer, scalar, [*sizes, types.index_constant(count)])
    return make(
        lowering,
        type.element,
        sizes,
        lambda at: joined(type.element, [build.element(b, whole, [*at, i]) for i in parts]),
    )
