"""Finds *runs*: loads, or stores, with which each lane reaches neighbouring elements, as for the parts of a vector.

From lane to lane those elements are far apart. Each lane can still move its own in one access.
"""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from spvforge.ir import ops, types
from spvforge.ir.analysis.alignment import Sum, summands
from spvforge.ir.nodes import Block, Nest, Value, part_at, root_of, signed
from spvforge.passes.simd.strides import Strides

RUN_BYTES = 16  # x86 shuffles cheaply only within each 128 bits of a register
_MOST_TERMS = 8


class Run(NamedTuple):
    accesses: tuple[Value, ...]  # by address; their number is a power of two
    anchor: Value  # the one in whose place all can be done: the first load, or the last store


class Runs:
    def __init__(self, strides: Strides, lanes: int) -> None:
        self._strides, self._lanes = strides, lanes
        self._sums: dict[Value, Sum] = {}

    def in_block(self, block: Block) -> dict[Value, Run]:
        """The run of each access that is in one. Nested blocks are left out."""
        return {access: run for row in self._rows(block) for run in self._split(row) for access in run.accesses}

    def _rows(self, block: Block) -> list[dict[int, Value]]:
        """Accesses that may change places and whose indices differ by constants, in their order, by that constant."""
        found: list[dict[int, Value]] = []
        growing: dict[Hashable, dict[int, Value]] = {}
        last = ""
        for value in block.body:
            if value.op in ops.PURE:
                continue
            key, offset = self._place(value) if value.op in ("load", "store") else (None, 0)
            # Loads may pass any loads. A store may pass only those of its row, which cannot overlap it.
            if value.op != last or (value.op == "store" and (key not in growing or offset in growing[key])):
                growing = {}
            last = "" if isinstance(value, Nest) else value.op
            if key is not None:
                if key not in growing:
                    found.append(growing.setdefault(key, {}))
                growing[key].setdefault(offset, value)
        return [row for row in found if len(row) > 1]

    def _place(self, access: Value) -> tuple[Hashable | None, int]:
        """What the address has in common with its neighbours', and its distance from that in elements."""
        pointer = access.args[0]
        element, stride = pointer.type.element, self._strides.of(pointer).stride
        if pointer.op != "access" or not element.bits or types.held_as(element) is not element:
            return None, 0
        if stride in (0, types.size_of(element)) or root_of(pointer) in self._strides.private:
            return None, 0
        base, *path, index = pointer.args
        row = base.type.element
        for step in path:
            row = part_at(row, step)
        if row.kind == "struct" or types.stride_of(row) != types.size_of(element) or index.type.bits < 32:
            return None, 0
        factors, constant = self._sum(index)
        return (base, *path, factors), constant

    def _sum(self, index: Value) -> Sum:
        """An index as a sum. It holds modulo the index's width, and no index of real memory is near wrapping."""
        if index not in self._sums:
            factors: dict[Value, int] = {}
            constant = signed(index) if index.op == "const" else 0
            terms = summands(index)
            for term, times in terms:
                inner = self._sum(term)
                constant += times * inner.offset
                for value, factor in inner.terms:
                    factors[value] = factors.get(value, 0) + times * factor
            if index.op != "const" and (not terms or len(factors) > _MOST_TERMS):
                factors, constant = {index: 1}, 0
            modulus = 1 << index.type.bits
            wrapped = frozenset((value, factor % modulus) for value, factor in factors.items())
            self._sums[index] = Sum(wrapped, (constant + modulus // 2) % modulus - modulus // 2)
        return self._sums[index]

    def _split(self, row: dict[int, Value]) -> Iterator[Run]:
        order = {access: position for position, access in enumerate(row.values())}
        example = next(iter(row.values()))
        longest = min(RUN_BYTES // types.size_of(example.args[0].type.element), self._lanes)
        taken: set[int] = set()
        for start in sorted(row):
            length = longest
            while length > 1 and (start in taken or any(start + i not in row for i in range(length))):
                length //= 2
            if length > 1:
                taken.update(range(start, start + length))
                accesses = tuple(row[start + i] for i in range(length))
                in_order = sorted(accesses, key=order.__getitem__)
                yield Run(accesses, in_order[0] if example.op == "load" else in_order[-1])
