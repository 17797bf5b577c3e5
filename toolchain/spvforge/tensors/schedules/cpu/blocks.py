"""The loops that the CPU's schedules share: over blocks of work, over a block's rows, and over a row in vectors."""

from collections.abc import Callable

from spvforge.ir.attributes import Launch
from spvforge.ir.builder import Values
from spvforge.ir.nodes import Value
from spvforge.ir.types import I64
from spvforge.tensors import build
from spvforge.tensors.bufferize import Bufferize, Space
from spvforge.tensors.schedules.cpu.lanes import Lanes
from spvforge.tensors.schedules.invocations import work

Step = Callable[[Lanes, Values], Values | None]  # from the lanes and the carried values to the next ones


def for_blocks(code: Bufferize, space: Space, name: str, grid: Values, block: Callable[..., None]) -> None:
    """Launches `block(*ids)` for all ids below `grid`. One thread takes blocks that are neighbours in the first."""
    b = code.b
    if space.block in code.origins:  # It is in a kernel already.
        code.loops(grid[::-1], (), lambda ids, _: block(*ids[::-1]))
        return
    if code.index_type is I64:
        for count in grid:
            build.require(b, b("ule", count, 0xFFFFFFFF), "a tensor has too many rows for one launch")

    def workgroup() -> None:
        block(*(code.indices.declare(code.id("WorkgroupId", n), count) for n, count in enumerate(grid)))

    build.launch(b, Launch(name), grid, [1], workgroup, work(code, space))


def for_piece(code: Bufferize, count: Value, piece: Value, size: int, body: Callable[[Value], object]) -> None:
    """Loops over the indices below `count` that are in that piece of `size`. It may have none."""
    b = code.b
    is_static = count.op == "const"
    size = min(size, count.literal) if is_static else size
    first = b("mul", piece, size)
    is_even = is_static and count.literal % max(size, 1) == 0
    length = code.index(size) if is_even else b("smin", b("sub", count, first), size)

    def step(at: list[Value], _: Values) -> None:
        index = b("add", first, at[0])
        body(index if length.op == "const" else code.indices.declare(index, count))

    code.loops([length], (), step)


def whole_vectors(code: Bufferize, length: Value, width: int) -> Value:
    return code.b("udiv", length, width)


def vector_at(code: Bufferize, number: Value, width: int) -> Lanes:
    return Lanes(code, code.b("mul", number, width), width)


def last_vector(code: Bufferize, length: Value, width: int, carried: Values, step: Step) -> Values:
    """Runs `step` on what is left after the whole vectors, if anything is."""
    b = code.b
    first, rest = b("mul", whole_vectors(code, length, width), width), b("urem", length, width)
    return b.if_(b("ne", rest, 0), lambda: step(Lanes(code, first, width, rest), carried), lambda: carried)


def sweep(code: Bufferize, length: Value, width: int, carried: Values, step: Step) -> Values:
    """Runs `step` on all indices below `length`, a vector at a time."""
    count = whole_vectors(code, length, width)
    if not count.is_literal(0):
        carried = code.loops([count], carried, lambda at, so_far: step(vector_at(code, at[0], width), so_far))
    return last_vector(code, length, width, carried, step)
