"""Merges loads, or stores, of neighbouring scalars in a buffer or in workgroup memory.

    %1 = access %a, %i       %2 = load %1            %1 = access %a, %i
    %3 = access %a, %i + 1   %4 = load %3     =>     %2 = vector_load(8) %1

Needs `generic_pointers` and `half_floats`. Afterwards a vector access has no mask, and points into an array of scalars.
On Vulkan it has a power of two of them, and starts at a multiple of that. It has more than four only if `storage` will
pack them in words.
"""

from collections.abc import Iterator

from spvforge.ir import types
from spvforge.ir.analysis.alignment import Alignments
from spvforge.ir.builder import Values
from spvforge.ir.nodes import Block, Function, Nest, Value, blocks_in
from spvforge.ir.ops import ATOMIC, PURE
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import BUFFER, FUNCTION, WORKGROUP
from spvforge.passes.memory.storage import can_store

_MOST_ELEMENTS = 4
_MOST_PACKED_BYTES = 16


def _is_in_row(access: Value) -> bool:
    pointer = access.args[0]
    if pointer.op != "access" or len(pointer.args) != 2 or pointer.type.space not in (BUFFER, WORKGROUP):
        return False
    scalar, array, index = pointer.type.element, pointer.args[0].type.element, pointer.args[1]
    is_packed = array.kind == "array" and scalar.bits in (8, 16, 32, 64) and types.stride_of(array) * 8 == scalar.bits
    return is_packed and index.type.bits >= 32


class WideAccesses(Rewriter):
    def applies(self, function: Function) -> bool:
        return self.module.has_vectors and "access" in function.ops

    def body(self, old: Function, params: Values) -> Values:
        self.rebuild_callees(old)
        self.old, self.alignments = old, Alignments(old)
        runs = (run for block in blocks_in(old.block) for run in self._runs(block))
        self.groups = {member: group for run in runs for group in self._cut(run) for member in group}
        self.loaded: dict[Value, Value] = {}
        return super().body(old, params)

    def _runs(self, block: Block) -> Iterator[list[Value]]:
        """Accesses to one element after another, between which nothing else touches their kind of memory."""
        open_runs: dict[str, list[Value]] = {}
        for value in block.body:
            if value.op in ("load", "store"):
                space = value.args[0].type.space
                run = open_runs.get(space)
                if run and _is_in_row(value) and self._follows(run[-1], value):
                    run.append(value)
                elif space != FUNCTION:
                    yield open_runs.pop(space, [])
                    if _is_in_row(value):
                        open_runs[space] = [value]
            elif value.op not in PURE and not (isinstance(value, Nest) and _is_pure_call(value)):
                yield from open_runs.values()
                open_runs.clear()
        yield from open_runs.values()

    def _follows(self, before: Value, access: Value) -> bool:
        (root, first), (other, second) = before.args[0].args, access.args[0].args
        if before.op != access.op or root is not other or first.type is not second.type:
            return False
        earlier, later = self.alignments.sum(first), self.alignments.sum(second)
        return earlier.terms == later.terms and earlier.offset + 1 == later.offset

    def _cut(self, run: list[Value]) -> Iterator[list[Value]]:
        start = 0
        while start < len(run):
            count = self._width(run[start].args[0], len(run) - start)
            if count > 1:
                yield run[start : start + count]
            start += count

    def _width(self, pointer: Value, available: int) -> int:
        """How many of the elements from `pointer` on one access can take."""
        target, (root, index), scalar = self.target, pointer.args, pointer.type.element
        if scalar is types.I64 and not target.allows("Int64"):
            return 1
        if target.api == "opencl":  # Its functions take a size_t, and PoCL has none for f16.
            is_plain = target.allows("Int64") and (scalar.bits >= 32 or target.allows(f"Int{scalar.bits}"))
            is_packed = scalar.bits < 32 and not self.old.ops.isdisjoint(ATOMIC)
            return min(available, _MOST_ELEMENTS) if is_plain and not is_packed and scalar is not types.F16 else 1
        is_packed = scalar.bits < 32 and pointer.type.space == BUFFER and not can_store(target, scalar)
        most = _MOST_PACKED_BYTES * 8 // scalar.bits if is_packed else _MOST_ELEMENTS
        if pointer.type.space == BUFFER and not (self.old.kernel and root in self.old.block.params):
            most = 32 // scalar.bits if is_packed else 1  # only a binding can be declared again, with vectors
        return min(1 << available.bit_length() - 1, most, self.alignments.of(index))

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        b, group = self.b, self.groups.get(old)
        if group is None:
            return super().instruction(old, args)
        pointer, scalar = group[0].args[0], old.args[0].type.element
        alignment = types.size_of(scalar) * min(self.alignments.of(pointer.args[1]), 1 << len(group).bit_length() - 1)
        if old.op == "load":
            if old is group[0]:
                self.loaded[old] = b.vector_load(args[0], len(group), alignment)
            return b.extract(self.loaded[group[0]], group.index(old))
        if old is group[-1]:
            parts = self.operands(store.args[1] for store in group)
            b.vector_store(self.value(pointer), b.construct(types.vector(scalar, len(group)), parts), alignment)
        return old


def _is_pure_call(nest: Nest) -> bool:
    """Whether a call reaches no shared memory, as is so after `inline` for a math op's expansion and its like."""
    return nest.op == "call" and nest.callee.linkage == "internal" and "call" not in nest.callee.ops
