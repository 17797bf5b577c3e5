"""The schedule of a kernel that reduces rows: the lanes go along each fold, and then across the row's elements."""

from collections.abc import Callable
from functools import partial
from itertools import product
from typing import NamedTuple

from spvforge.ir.builder import Builder, Values
from spvforge.ir.formulas import compound
from spvforge.ir.nodes import Value
from spvforge.tensors import build, costs
from spvforge.tensors.accesses import Accesses
from spvforge.tensors.bufferize import Bufferize, Space
from spvforge.tensors.dataflow import is_computed_in, is_same, needed
from spvforge.tensors.folds import Fold
from spvforge.tensors.schedules.cpu import blocks, plans
from spvforge.tensors.schedules.cpu.lanes import Lanes, can_widen
from spvforge.tensors.schedules.cpu.maps import BLOCK_COST
from spvforge.tensors.schedules.cpu.registers import Registers
from spvforge.tensors.schedules.rows import Rows, split_rows

_LONG = 16  # vectors, from which a fold is worth several sets of totals, to hide the latency of each

_Element = Callable[[list[Value], Values], None]


class _Kept(NamedTuple):
    """A costly term that the row's elements need too, as in softmax. It waits in the place of the first result."""

    fold: Fold
    term: Value
    again: Value


def by_rows(code: Bufferize, space: Space, accesses: Accesses, registers: Registers) -> None:
    b, rows = code.b, split_rows(space.block)
    folds: dict[Value, Fold] = {fold.nest: fold for fold in accesses.folds}
    count = build.product(b, space.sizes[: rows.rank], code.index_type)
    piece = max(1, BLOCK_COST // (1 + rows.cost(space.sizes)))

    in_lanes = [fold for fold in folds.values() if fold.terms() and can_widen(fold.block.body, fold.block.params)]
    kept = _repeated_term(code, space, rows, in_lanes)
    if kept:
        rows = rows._replace(
            own=needed([value for value in rows.own if value is not kept.again], space.block.exit.args)
        )

    def row(number: Value) -> None:
        outer = build.delinearize(b, number, space.sizes[: rows.rank])

        def place(inner: Values) -> Value:
            return code.address(space.outputs[0], code.moved(space.block, [*outer, *inner]))

        def keep(fold: Fold, inner: Values) -> None:
            if kept and fold is kept.fold:
                b.store(place(inner), code.value(kept.term))

        def element(inner: list[Value], _: Values) -> None:
            if kept:
                code.values[kept.again] = b.load(place(inner))
            code.evaluate(space.block, outer + inner, rows.own)
            code.finish(space, outer + inner)

        code.evaluate(space.block, outer, ())
        for value in rows.shared:
            if (fold := folds.get(value)) and fold in in_lanes:
                _fold_in_lanes(code, fold, accesses, registers, partial(keep, fold))
            else:
                code.copy([value])
        _elements(code, space, rows, element, accesses, registers)

    block = partial(blocks.for_piece, code, count, size=piece, body=row)
    blocks.for_blocks(code, space, "rows", [code.pieces(count, piece)], block)


def _repeated_term(code: Bufferize, space: Space, rows: Rows, folds: list[Fold]) -> _Kept | None:
    loops, type = space.block.params[rows.rank :], space.block.exit.args[0].type
    row_sizes = tuple(space.sizes[rows.rank :])
    costly = [value for value in rows.own if value.type is type and value.op in costs.LIBRARY_OPS]
    for fold in folds:
        if not is_computed_in(space.block, fold.extents) and code.operands(fold.extents) == row_sizes:
            for term, again in product(fold.block.body, costly):
                if is_same(term, again, dict(zip(fold.indices, loops))):
                    return _Kept(fold, term, again)
    return None


def _elements(
    code: Bufferize, space: Space, rows: Rows, element: _Element, accesses: Accesses, registers: Registers
) -> None:
    b, own_loops, sizes = code.b, space.block.params[rows.rank :], space.sizes[rows.rank :]

    if not accesses.moving(own_loops) or not can_widen(rows.own, own_loops):
        code.loops(sizes, (), element)
        return
    loops = accesses.merged(own_loops, least=registers.lanes // 2)
    lanes, rank = plans.lanes_for(registers, space.block.exit.args), len(own_loops) - len(loops)
    width = plans.vector_width(accesses, accesses.moving(loops), lanes, lanes)

    def line(middle: list[Value], _: Values) -> None:
        def at(position: Value, _: Values) -> None:
            element(middle + build.delinearize(b, position, sizes[rank:]), ())

        blocks.sweep(code, build.product(b, sizes[rank:], code.index_type), width, (), lambda lanes, _: lanes.run(at))

    code.loops(sizes[:rank], (), line)


def _fold_in_lanes(
    code: Bufferize, fold: Fold, accesses: Accesses, registers: Registers, after_step: Callable[[Values], None]
) -> None:
    b, terms, extents = code.b, fold.terms() or [], code.operands(fold.extents)
    loops = accesses.merged(fold.indices, least=registers.lanes // 2)
    lanes, rank = plans.lanes_for(registers, fold.totals), len(extents) - len(loops)
    is_long = accesses.extent(*fold.indices) >= _LONG * lanes and costs.block_cost(fold.block) < 16
    width = plans.vector_width(accesses, loops, lanes, lanes * (4 if is_long and len(terms) < 3 else 1))
    length = build.product(b, extents[rank:], code.index_type)

    def line(outer: list[Value], so_far: list[Value]) -> Values:
        def one_lane(position: Value, totals: list[Value]) -> Values:
            indices = outer + build.delinearize(b, position, extents[rank:])
            following = code.inline(fold.block, indices + totals)
            after_step(indices)
            return following

        def step(lanes: Lanes, totals: Values) -> Values:
            following = lanes.run(one_lane, totals)
            return [b.select(lanes.mask, new, old) if lanes.mask else new for new, old in zip(following, totals)]

        return blocks.sweep(code, length, width, so_far, step)

    identities = [b.splat(compound.identity(term.combiner, term.value.type), width) for term in terms]
    parts = code.loops(extents[:rank], identities, line)
    for result, term, first, part in zip(fold.nest.results, terms, code.operands(fold.initial), parts):
        code.values[result] = compound.combine(b, term.combiner, first, _combined(b, term.combiner, part))


def _combined(b: Builder, combiner: str, vector: Value) -> Value:
    """Combines all lanes of a vector, half with half."""
    while (half := vector.type.count // 2) > 1:
        halves = (b.permute([vector], range(first, first + half)) for first in (0, half))
        vector = compound.combine(b, combiner, *halves)
    return compound.combine(b, combiner, b.extract(vector, 0), b.extract(vector, 1)) if half else b.extract(vector, 0)
