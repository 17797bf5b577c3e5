"""Widens loads and stores. No inactive lane reads or writes a buffer.

Each function gives the vectors that were loaded, and so nothing for stores.
"""

from functools import partial

from spvforge.ir import types
from spvforge.ir.analysis.pointers import alignment
from spvforge.ir.builder import Values
from spvforge.ir.nodes import Value, constant
from spvforge.ir.types import I32
from spvforge.passes.simd import transposes
from spvforge.passes.simd.arithmetic import for_first_lane
from spvforge.passes.simd.gang import Gang, Mask
from spvforge.passes.simd.runs import Run
from spvforge.passes.simd.strides import Shape

_MOST_SKIPPED = 4  # up to this stride, in elements, one wide load and a shuffle beat a load for each lane


def load_or_store(gang: Gang, access: Value, mask: Mask) -> Values:
    b, pointer, is_load = gang.b, access.args[0], access.op == "load"
    stride, size = gang.strides.of(pointer).stride, types.size_of(pointer.type.element)
    slowly = partial(gang.lane_by_lane, [access], mask)
    if stride == 0 and is_load:
        return gang.usually(gang.holds(pointer), lambda: [b.splat(for_first_lane(gang, access), gang.lanes)], slowly)
    if stride == size:
        return gang.usually(gang.holds(pointer), partial(_adjacent, gang, access, mask), slowly)
    if stride and stride % size == 0 and not mask:
        return gang.usually(gang.holds(pointer), partial(_strided, gang, access, stride // size), slowly)
    if stride is None and is_load and not mask:
        return [b.vector_load(gang.vector(pointer), gang.lanes, alignment(pointer))]
    return slowly()


def _adjacent(gang: Gang, access: Value, mask: Mask) -> Values:
    b, pointer = gang.b, access.args[0]
    place, aligned = gang.first(pointer), alignment(pointer)

    def move(lanes: Mask = None) -> Values:
        if access.op == "load":
            return [b.vector_load(place, gang.lanes, aligned, lanes)]
        b.vector_store(place, gang.vector(access.args[1]), aligned, lanes)
        return []

    if not mask:
        return move()
    if pointer.type.space in (types.FUNCTION, types.WORKGROUP):
        # This memory has margins and no other thread sees it. So inactive lanes may load, and store what they found.
        found = b.vector_load(place, gang.lanes, aligned)
        if access.op == "load":
            return [found]
        b.vector_store(place, b.select(mask, gang.vector(access.args[1]), found), aligned)
        return []
    if not 0 < gang.machine.masked_bits <= 8 * types.size_of(pointer.type.element):
        return gang.usually(gang.all_active(mask), move, partial(gang.lane_by_lane, [access], mask))
    if access.op == "load":
        return move(mask)
    # A masked store can be many times slower than a plain one.
    return gang.usually(gang.all_active(mask), move, partial(move, mask))


def _strided(gang: Gang, access: Value, step: int) -> Values:
    """Moves elements that are `step` apart. All lanes are active, so the memory between them is of the same object."""
    b, pointer, lanes = gang.b, access.args[0], gang.lanes
    if access.op == "load" and step <= _MOST_SKIPPED:
        span = b.vector_load(gang.first(pointer), (lanes - 1) * step + 1, alignment(pointer))
        return [b.permute([span], range(0, lanes * step, step))]
    places = (gang.along(pointer, constant(I32, lane)) for lane in range(lanes))
    if access.op == "load":
        return [b.construct(gang.wide(access.type), [b.load(place) for place in places])]
    vector = gang.vector(access.args[1])
    for lane, place in enumerate(places):
        b.store(place, b.extract(vector, lane))
    return []


def load_run(gang: Gang, run: Run, mask: Mask) -> Values:
    """Loads a row for each lane, and gives the columns. An inactive lane loads what the first active one does."""
    b, pointer, length = gang.b, run.anchor.args[0], len(run.accesses)
    aligned = alignment(run.accesses[0].args[0])
    if not mask and _is_gapless(gang, run):
        whole = b.vector_load(_start(gang, run, constant(I32, 0)), length * gang.lanes, aligned)
        return [b.permute([whole], range(column, length * gang.lanes, length)) for column in range(length)]
    lanes = gang.steps(I32)
    if mask:
        gang.spill([pointer])
        lanes = b.select(mask, lanes, b.splat(gang.first_active(mask), gang.lanes))
    rows = [b.vector_load(_start(gang, run, b.extract(lanes, lane)), length, aligned) for lane in range(gang.lanes)]
    return transposes.columns_of(b, rows)


def store_run(gang: Gang, run: Run, mask: Mask) -> Values:
    b, length, aligned = gang.b, len(run.accesses), alignment(run.accesses[0].args[0])

    def unmasked() -> Values:
        columns = [gang.vector(store.args[1]) for store in run.accesses]
        if length == 2 and _is_gapless(gang, run):
            pairs = b.permute(columns, [lane + second for lane in range(gang.lanes) for second in (0, gang.lanes)])
            b.vector_store(_start(gang, run, constant(I32, 0)), pairs, aligned)
            return []
        for lane, row in enumerate(transposes.rows_of(b, columns)):
            b.vector_store(_start(gang, run, constant(I32, lane)), row, aligned)
        return []

    if not mask:
        return unmasked()
    return gang.usually(gang.all_active(mask), unmasked, partial(gang.lane_by_lane, run.accesses, mask))


def _is_gapless(gang: Gang, run: Run) -> bool:
    """Whether each lane's row ends where the next begins, and is too short to be worth an access of its own."""
    pointer = run.anchor.args[0]
    size = len(run.accesses) * types.size_of(pointer.type.element)
    return gang.strides.of(pointer) == Shape(size) and size < 16 and len(run.accesses) <= _MOST_SKIPPED


def _start(gang: Gang, run: Run, lane: Value) -> Value:
    """Where a lane's row starts. It is found from the anchor, since the other addresses may not be computed yet."""
    *path, index = gang.in_lane(run.anchor.args[0], lane).args
    return gang.b.access(*path, gang.b("sub", index, run.accesses.index(run.anchor)))
