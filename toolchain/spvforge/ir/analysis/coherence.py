"""Finds the buffers through which one invocation of a kernel may meet what another has written.

On Vulkan, barriers and fences order only the accesses to buffers that are Coherent. Those may bypass a GPU's nearest
caches, so no other buffer should be.
"""

from dataclasses import dataclass
from itertools import product

from spvforge.ir.analysis.pointers import Origins
from spvforge.ir.attributes import Scope
from spvforge.ir.interface import Kernel
from spvforge.ir.nodes import Block, Function, Nest, Value
from spvforge.ir.ops import ATOMIC, READS, WRITES


@dataclass
class _Access:
    """A load, store or atomic. `first` and `last` count the barriers and fences before it.

    They differ only in a loop that has some, where the access spans the whole loop.
    """

    pointer: Value
    op: str
    first: int
    last: int


class _Walk:
    def __init__(self) -> None:
        self.accesses: list[_Access] = []
        self.passed = 0  # the barriers and fences so far
        self.has_fence = False

    def block(self, block: Block) -> None:
        for value in block.body:
            if isinstance(value, Nest):
                self._nest(value)
            elif value.op in READS or value.op in WRITES:
                self.accesses.append(_Access(value.args[0], value.op, self.passed, self.passed))
            elif isinstance(value.attr, Scope) and value.attr.buffers:
                self.passed += 1
                self.has_fence |= value.op == "fence"

    def _nest(self, nest: Nest) -> None:
        start, first = len(self.accesses), self.passed
        for block in nest.blocks:
            self.block(block)
        if nest.op == "loop" and self.passed > first:
            for access in self.accesses[start:]:
                access.first, access.last = first, self.passed


def coherent_buffers(function: Function, kernel: Kernel) -> set[Value]:
    """The parameters with a plain access that a barrier or fence may order with a write. Needs structured code.

    Buffers may overlap unless one is `restrict`. A read needs nothing just because another buffer is written later.
    """
    if function.ops.isdisjoint(("barrier", "fence")):
        return set()
    walk, origins = _Walk(), Origins(function)
    walk.block(function.block)
    buffers = {param: each for param, each in zip(function.block.params, kernel.arguments) if each.kind == "buffer"}
    spans: dict[tuple[Value, str], tuple[int, int]] = {}  # of all accesses to a buffer by one op
    for access in walk.accesses:
        for buffer in buffers.keys() & origins.allocations(access.pointer):
            first, last = spans.get((buffer, access.op), (access.first, access.last))
            spans[buffer, access.op] = (min(first, access.first), max(last, access.last))
    found = set()
    for ((early, early_op), (first, _)), ((late, late_op), (_, last)) in product(spans.items(), repeat=2):
        # All invocations meet at the same barrier, but one fence pairs with any other.
        is_ordered = (first < walk.passed and last > 0) if walk.has_fence else first < last
        if early is late:
            conflicts = early_op in WRITES or late_op in WRITES
        else:
            conflicts = early_op in WRITES and not buffers[early].restrict and not buffers[late].restrict
        if is_ordered and conflicts:
            found |= {buffer for buffer, op in ((early, early_op), (late, late_op)) if op not in ATOMIC}
    return found
