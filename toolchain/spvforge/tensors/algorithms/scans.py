"""Inclusive scans, in linear work.

A long associative scan has three steps, as in Blelloch, "Prefix Sums and Their Applications" (1990): the total of each
block, a scan of those totals, and a scan of each block that starts from the total before it.
"""

from collections.abc import Callable
from functools import partial

from spvforge.ir.builder import Builder, Values
from spvforge.ir.formulas import compound
from spvforge.ir.nodes import Value, constant, undefined
from spvforge.ir.types import F32, Type
from spvforge.tensors import build, costs
from spvforge.tensors.algorithms.combiners import Combine, combiners
from spvforge.tensors.build import Mutable, replaced
from spvforge.tensors.wide_totals import converted, needs_widening

_BLOCK = 512
_ENOUGH_ROWS = 1024  # to keep a device busy


def scan(b: Builder, tensors: Values, dimension: int, combine: Combine, is_associative: bool = False) -> list[Value]:
    """Element `i` is `combine` of the result before it and the operands' element `i`. Element 0 is the operands'.

    A `combine` that is neither said nor seen to be associative runs in order, in parallel only across rows.
    """
    sizes = build.sizes_of(tensors[0])
    length = sizes[dimension]
    has_many_rows = costs.volume(build.without(sizes, dimension)) >= _ENOUGH_ROWS
    is_short = length.op == "const" and length.literal <= (build.MOST_STEPS if has_many_rows else 2 * _BLOCK)
    names, types = combiners(b, tensors, combine) or [], [tensor.type.element for tensor in tensors]
    working = [F32 if needs_widening(type, name, [length]) else type for type, name in zip(types, names)]
    if names and working != types:
        wide = scan(b, _as_types(b, tensors, working), dimension, partial(_combine_each, b, names), True)
        return _as_types(b, wide, types)
    steps = _Scan(b, dimension, combine)
    return steps.in_order(tensors) if is_short or not (is_associative or names) else steps.by_blocks(tensors)


def _combine_each(b: Builder, names: list[str], totals: Values, terms: Values) -> Values:
    return [compound.combine(b, *each) for each in zip(names, totals, terms)]


def _as_types(b: Builder, tensors: Values, types: list[Type]) -> list[Value]:
    def elements(at: list[Value]) -> Values:
        return [converted(b, element, type) for element, type in zip(build.elements(b, tensors, at), types)]

    return build.generate(b, build.sizes_of(tensors[0]), elements)


class _Scan:
    def __init__(self, b: Builder, dimension: int, combine: Combine) -> None:
        self._b = b
        self._dimension = dimension
        self._combine = combine

    def _read(self, tensors: Values, row: Values, position: Value) -> list[Value]:
        return build.elements(self._b, tensors, replaced(row, self._dimension, position))

    def _run(
        self, tensors: Values, outputs: list[Mutable], row: Values, span: Values, before: Callable[[], Values]
    ) -> None:
        """Scans the elements of a row that `span` starts and counts. `before()` is the total of the earlier ones."""
        b, (first, count) = self._b, span

        def step(at: list[Value], totals: list[Value]) -> Values:
            position = b("add", first, at[0])
            elements = self._read(tensors, row, position)
            totals = b.if_(b("eq", position, 0), lambda: elements, lambda: self._combine(totals, elements))
            for output, total in zip(outputs, totals):
                output.store(replaced(row, self._dimension, position), total)
            return totals

        initial = b.if_(b("ne", first, 0), before, lambda: [undefined(output.element_type) for output in outputs])
        build.fold(b, [count], initial, step)

    def in_order(self, tensors: Values) -> list[Value]:
        b, dimension, sizes = self._b, self._dimension, build.sizes_of(tensors[0])

        def piece(outputs: list[Mutable], first: Value, count: Value) -> None:
            def run(row: list[Value]) -> None:
                last = replaced(row, dimension, b("sub", first, 1))
                self._run(tensors, outputs, row, (first, count), lambda: [output.load(last) for output in outputs])

            build.parallel(b, replaced(sizes, dimension, constant(first.type, 1)), run)

        return build.filled(b, tensors, lambda outputs: build.in_pieces(b, sizes[dimension], partial(piece, outputs)))

    def by_blocks(self, tensors: Values) -> list[Value]:
        b, dimension, sizes = self._b, self._dimension, build.sizes_of(tensors[0])
        length = sizes[dimension]
        blocks = compound.ceil_divide_unsigned(b, length, constant(length.type, _BLOCK))

        def total(row: list[Value]) -> Values:
            first = b("mul", row[dimension], _BLOCK)

            def step(at: list[Value], totals: list[Value]) -> Values:
                return self._combine(totals, self._read(tensors, row, b("add", b("add", first, at[0]), 1)))

            return build.fold(b, [constant(length.type, _BLOCK - 1)], self._read(tensors, row, first), step)

        all_but_last = b("sub", b("umax", blocks, 1), 1)
        totals = self.in_order(build.generate(b, replaced(sizes, dimension, all_but_last), total))

        def block(outputs: list[Mutable], row: list[Value]) -> None:
            first = b("mul", row[dimension], _BLOCK)
            span = (first, b("umin", b("sub", length, first), _BLOCK))
            self._run(tensors, outputs, row, span, lambda: self._read(totals, row, b("sub", row[dimension], 1)))

        extents = replaced(sizes, dimension, blocks)
        return build.filled(b, tensors, lambda outputs: build.parallel(b, extents, partial(block, outputs)))
