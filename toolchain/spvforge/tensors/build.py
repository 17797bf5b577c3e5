"""Builds the ops of the tensor IR. Sizes and indices have the module's index type."""

from collections.abc import Callable, Sequence
from functools import partial, reduce

from spvforge.diagnostics import SourceError
from spvforge.ir import types
from spvforge.ir.attributes import Launch, Rank, Text
from spvforge.ir.builder import Builder, Values
from spvforge.ir.formulas import compound
from spvforge.ir.nodes import Generated, Value, constant, signed, undefined
from spvforge.ir.type_rules import types_of
from spvforge.ir.types import I32, I64, VOID, Type

UNKNOWN_WORK = constant(I64, 1 << 62)
PLAIN_DIVISIONS = {"index_div": "udiv", "index_mod": "urem"}  # what each becomes once indices are final
_MOST_ELEMENTS = 1 << 56  # whose size in bytes cannot overflow
MOST_STEPS = 16_384  # of one invocation, since drivers end a kernel that loops for too long


def generate(b: Builder, sizes: Values, body: Callable[[list[Value]], Values]) -> list[Value]:
    """A tensor for each scalar that `body(indices)` gives. One without elements keeps no body for passes to weigh."""
    block = b.block(types_of(sizes), body)
    if any(size.is_literal(0) for size in sizes):
        unused = [undefined(scalar.type) for scalar in block.exit.args]
        block = b.block(types_of(sizes), lambda _: unused)
    return b.nest("generate", sizes, [block], [types.tensor(scalar.type, len(sizes)) for scalar in block.exit.args])


def empty(b: Builder, element_type: Type, sizes: Values) -> Value:
    """A tensor whose elements nothing may depend on. It costs no kernel."""
    return generate(b, sizes, lambda _: [undefined(element_type)])[0]


def fold(
    b: Builder, extents: Values, initial: Values, step: Callable[[list[Value], list[Value]], Values]
) -> list[Value]:
    """Reduces inside a body: `step(indices, totals)` gives the next totals, in row-major order.

    Where each total only takes in a term by a sum, product, minimum, maximum or bitwise op, the order is free.
    """
    rank = len(extents)
    if not rank:
        return list(step([], list(initial)))
    block = b.block(types_of([*extents, *initial]), lambda params: step(params[:rank], params[rank:]))
    return b.nest("fold", [*extents, *initial], [block], types_of(initial), Rank(rank))


def element(b: Builder, tensor: Value, indices: Values) -> Value:
    """Reads a tensor.

    The indices must be in range. Where they may not be, read in an `if_`: a `select` reads in any case.
    """
    return b.pure("element", tensor.type.element, (tensor, *indices))


def elements(b: Builder, tensors: Values, indices: Values) -> list[Value]:
    return [element(b, tensor, indices) for tensor in tensors]


def sizes_of(tensor: Value) -> tuple[Value, ...]:
    return tensor.nest.args if isinstance(tensor, Generated) else tensor.args[1:]


def stored(b: Builder, buffer: Value, element_type: Type, sizes: Values) -> Value:
    """The tensor whose elements a buffer holds in row-major order."""
    origin = buffer.args[0] if buffer.op == "buffer_of" else None
    if origin and origin.type.element is element_type and sizes_of(origin) == tuple(sizes):
        return origin
    return b.pure("stored", types.tensor(element_type, len(sizes)), (buffer, *sizes))


def buffer_of(b: Builder, tensor: Value) -> Value:
    """The buffer that holds a tensor. It must not be written."""
    return (
        tensor.args[0] if tensor.op == "stored" else b.pure("buffer_of", types.buffer(tensor.type.element), (tensor,))
    )


# Indices


def all_of(b: Builder, conditions: Values) -> Value:
    return reduce(partial(b, "and"), conditions, constant(types.BOOL, 1))


def replaced(indices: Values, dimension: int, index: Value) -> list[Value]:
    return [*indices[:dimension], index, *indices[dimension + 1 :]]


def without(indices: Values, dimension: int) -> list[Value]:
    return [*indices[:dimension], *indices[dimension + 1 :]]


def divide(b: Builder, index: Value, divisor: Value) -> Value:
    """Divides an index, in a form that can be simplified away, unlike `udiv`.

    The index must not be negative, and must have been computed without wrapping.
    """
    return b("udiv" if _is_final(b, index, divisor) or divisor.is_literal(1) else "index_div", index, divisor)


def modulo(b: Builder, index: Value, divisor: Value) -> Value:
    if divisor.is_literal(1):
        return constant(index.type, 0)
    return b("urem" if _is_final(b, index, divisor) else "index_mod", index, divisor)


def _is_final(b: Builder, index: Value, divisor: Value) -> bool:
    """Whether nothing will simplify a division later. Only a program's indices are."""
    return index.op == divisor.op == "const" or not b.function.program


def product(b: Builder, sizes: Values, type: Type) -> Value:
    total = constant(type, 1)
    for size in sizes:
        total = b("mul", total, b.resize(size, type))
    return total


def linearize(b: Builder, indices: Values, sizes: Values, type: Type) -> Value:
    """The position in row-major order."""
    position = constant(type, 0)
    for index, size in zip(indices, sizes):
        position = b("add", b("mul", position, size), index)
    return position


def delinearize(b: Builder, position: Value, sizes: Values) -> list[Value]:
    """The indices at a position in row-major order.

    The first dimension that moves takes what the others leave, with no division by its own size.
    """
    if not sizes:
        return []
    first = next((n for n, size in enumerate(sizes) if not size.is_literal(1)), 0)
    indices = []
    for size in reversed(sizes[first + 1 :]):
        indices.append(modulo(b, position, size))
        position = divide(b, position, size)
    return [*[constant(position.type, 0)] * first, position, *reversed(indices)]


# Changing copies


class Mutable:
    """A tensor's copy in the body of an `update`."""

    def __init__(self, b: Builder, buffer: Value, original: Value, index_type: Type) -> None:
        self._b = b
        self._index_type = index_type
        self.buffer = buffer
        self.element_type = original.type.element
        self.sizes = sizes_of(original)

    def address(self, indices: Values) -> Value:
        return self._b.access(self.buffer, linearize(self._b, indices, self.sizes, self._index_type))

    def load(self, indices: Values) -> Value:
        return from_memory(self._b, self._b.load(self.address(indices)), self.element_type)

    def store(self, indices: Values, value: Value) -> None:
        self._b.store(self.address(indices), to_memory(self._b, value))


def from_memory(b: Builder, held: Value, type: Type) -> Value:
    if type is types.BOOL:
        return b("ne", held, 0)
    return held if held.type is type else compound.from_low_bits(b, held, type)


def to_memory(b: Builder, value: Value) -> Value:
    held = types.held_as(value.type)
    return value if held is value.type else b.resize(b.bits(value), held)


def update(b: Builder, tensors: Values, index_type: Type, change: Callable[[list[Mutable]], object]) -> list[Value]:
    """The tensors as `change` leaves their copies. It builds host code, and may write nothing else."""

    def body(buffers: list[Value]) -> None:
        change([Mutable(b, buffer, tensor, index_type) for buffer, tensor in zip(buffers, tensors)])

    originals = [buffer_of(b, tensor) for tensor in tensors]
    lengths = [product(b, sizes_of(tensor), I64) for tensor in tensors]
    changed = b.nest("update", originals + lengths, [b.block(types_of(originals), body)], types_of(originals))
    return [stored(b, buffer, tensor.type.element, sizes_of(tensor)) for buffer, tensor in zip(changed, tensors)]


def filled(b: Builder, models: Values, fill: Callable[[list[Mutable]], object]) -> list[Value]:
    """New tensors that `fill` writes, each with the type and sizes of a model. The rank must not be 0."""
    sizes = sizes_of(models[0])
    return update(b, [empty(b, model.type.element, sizes) for model in models], sizes[0].type, fill)


def parallel(b: Builder, extents: Values, body: Callable[[list[Value]], object]) -> None:
    """Builds one kernel. No run of `body(indices)` may write what another reads or writes, except by atomics."""

    def without_results(indices: list[Value]) -> None:
        body(indices)

    b.nest("parallel", extents, [b.block(types_of(extents), without_results)], [])


def in_pieces(b: Builder, steps: Value, piece: Callable[[Value, Value], object]) -> None:
    """On the host: `piece(first, count)` builds the kernel for each run of at most MOST_STEPS steps, in order."""
    if steps.op == "const" and steps.literal <= MOST_STEPS:
        piece(constant(steps.type, 0), steps)
        return

    def body(first: Value, _: Values) -> None:
        piece(first, b("umin", b("sub", steps, first), MOST_STEPS))

    b.for_((constant(steps.type, 0), steps, constant(steps.type, MOST_STEPS)), (), body, "ult")


def parallel_loops(b: Builder, outer: Values, inner: Values, body: Callable[[Values, Values], object]) -> None:
    """`body(outer indices, inner indices)` runs in parallel for the outer ones, and in order for the inner ones."""
    if not inner:
        parallel(b, outer, lambda indices: body(indices, ()))
        return

    def piece(first: Value, count: Value) -> None:
        def loop(indices: list[Value]) -> None:
            def step(at: list[Value], _: Values) -> Values:
                body(indices, delinearize(b, b("add", first, at[0]), inner))
                return ()

            fold(b, [count], (), step)

        parallel(b, outer, loop)

    in_pieces(b, product(b, inner, inner[0].type), piece)


# The host


def forall(
    b: Builder, extents: Values, initial: Values, step: Callable[[list[Value], list[Value]], Values]
) -> list[Value]:
    """Like `fold`, for host code whose steps touch nothing that another writes, except by atomics."""
    rank = len(extents)
    block = b.block(types_of([*extents, *initial]), lambda params: step(params[:rank], params[rank:]))
    return b.nest("forall", [*extents, *initial], [block], types_of(initial), Rank(rank))


def by_device(b: Builder, sizes: Values, on_cpu: Callable[[], Values], on_gpu: Callable[[], Values]) -> list[Value]:
    """Tensors of these sizes, which each kind of device computes in its own way."""
    elements: list[Type] = []

    def buffers(make: Callable[[], Values]) -> Values:
        made = make()
        elements[:] = [tensor.type.element for tensor in made]
        return [buffer_of(b, tensor) for tensor in made]

    results = b.if_(b.pure("on_cpu", types.BOOL, ()), partial(buffers, on_cpu), partial(buffers, on_gpu))
    return [stored(b, buffer, type, sizes) for buffer, type in zip(results, elements)]


def trip_count(b: Builder, start: Value, stop: Value, step: Value) -> Value:
    """How often a loop runs. Its step must be above 0."""
    length = b("sub", b("smax", stop, start), start)
    return divide(b, b("add", length, b("sub", step, 1)), step)


def require(b: Builder, condition: Value, message: str) -> None:
    """Ends the run with `message` unless `condition` holds."""
    if not condition.is_literal(1):
        b.effect("assert", VOID, (condition,), Text(message.encode("utf-8", "surrogateescape")))


def checked_count(b: Builder, sizes: Values, index_type: Type, what: str = "tensor") -> Value:
    """The product of the sizes as an i64, after a check that an index can hold it."""
    most = min(_MOST_ELEMENTS, (1 << index_type.bits - 1) - 1)
    total = constant(I64, 1)
    for size in sorted(sizes, key=lambda size: size.op != "const"):
        wide = b.resize(size, I64, signed=True)
        fits = b("ule", wide, b("udiv", most, b("umax", total, 1)))
        if fits.is_literal(0):
            if signed(wide) < 0:
                raise SourceError(f"a {what} has a negative size")
            hint = " for an index of 32 bits; pass --index-bits 64" if index_type is not I64 else ""
            raise SourceError(f"a {what} has too many elements{hint}")
        require(b, fits, f"a {what} has a negative size, or too many elements for its index type")
        total = b("mul", total, wide)
    return total


def new_buffer(b: Builder, scalar: Type, count: Value) -> Value:
    """Allocates `count` undefined elements. `count` is an i64."""
    return b.effect("new_buffer", types.buffer(scalar), (count,))


def launch(
    b: Builder,
    kernel: Launch,
    grid: Sequence[Value | int],
    workgroup_size: Sequence[Value | int],
    body: Callable[[], object],
    work: Value = UNKNOWN_WORK,
) -> None:
    """Launches the kernel that `body` builds, which may use the host's buffers and scalars.

    `work` is about how many instructions all invocations run. The calling thread runs a launch that has little, so it
    must be left unknown if the kernel needs much stack.
    """

    def three(sizes: Sequence[Value | int]) -> list[Value]:
        return [b.resize(n, I32) if isinstance(n, Value) else constant(I32, n) for n in (*sizes, 1, 1)[:3]]

    def without_results() -> None:
        body()

    b.nest("launch", [*three(grid), *three(workgroup_size), work], [b.arm(without_results)], [], kernel)
