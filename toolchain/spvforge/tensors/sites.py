"""Follows indices through bodies, to find where in a kernel each tensor would be read if its readers were inlined."""

import math
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from spvforge.ir.nodes import Block, Nest, Value
from spvforge.tensors import costs
from spvforge.tensors.dataflow import inputs_of
from spvforge.tensors.folds import as_fold
from spvforge.tensors.indices import Indices, Sum, static


class Loop(NamedTuple):
    variable: Sum  # 0 if it has one step
    extent: int  # or a guess


class Site(NamedTuple):
    """A place that reads a tensor."""

    root: Nest | None  # the generate, parallel or launch that becomes the kernel; None on the host
    indices: tuple[Sum, ...]
    loops: tuple[Loop, ...]  # around the read, the root's own first
    own_loops: int = 0  # how many of them are the root's own
    is_guarded: bool = False  # by a branch, or by a loop that is not a fold

    @property
    def reads(self) -> int:
        return math.prod(loop.extent for loop in self.loops)


class Tracer:
    def __init__(self) -> None:
        self.indices = Indices()

    def loops(self, key: Hashable, variables: Sequence[Value], extents: Sequence[Value]) -> tuple[Loop, ...]:
        return tuple(
            Loop(self.indices.variable((key, variable), static(extent)), costs.extent(extent))
            for variable, extent in zip(variables, extents)
        )

    def start(self, root: Nest) -> Site:
        """The site at which a kernel computes its own element."""
        if root.op == "launch":
            return Site(root, (), (Loop(Sum(), costs.volume(root.args[:6])),), is_guarded=True)
        loops = self.loops(None, root.blocks[0].params, root.args)
        return Site(root, tuple(loop.variable for loop in loops), loops, len(loops))

    def reads(self, block: Block, site: Site) -> Iterator[tuple[Value, Site]]:
        """Each tensor that a body reads when it is computed at `site`, and where."""
        return _Trace(self, site, dict(zip(block.params, site.indices))).block(block, site)

    def outer_loops(self, site: Site) -> int:
        """How many of the site's loops it takes to fix its indices."""
        used = frozenset().union(*map(self.indices.variables, site.indices))
        return max((n for n, loop in enumerate(site.loops, 1) if loop.variable.atom in used), default=0)


class _Trace:
    def __init__(self, tracer: Tracer, site: Site, sums: dict[Value, Sum]) -> None:
        self._tracer = tracer
        self._indices = tracer.indices
        self._key = (site.root, site.indices)
        self._sums = sums
        self._inside: set[Value] = set()  # the body's own values

    def block(self, block: Block, site: Site) -> Iterator[tuple[Value, Site]]:
        self._inside.update(block.params)
        for value in block.body:
            self._inside.add(value)
            if value.op == "element":
                yield value.args[0], site._replace(indices=tuple(map(self._sum, value.args[1:])))
            elif isinstance(value, Nest):
                yield from self._nest(value, site)

    def _nest(self, nest: Nest, site: Site) -> Iterator[tuple[Value, Site]]:
        if nest.op == "fold":
            fold = as_fold(nest)
            loops = self._tracer.loops(self._key, fold.indices, fold.extents)
            self._sums.update(zip(fold.indices, (loop.variable for loop in loops)))
            inner = site._replace(loops=site.loops + loops)
        else:
            repeats = (Loop(Sum(), costs.UNKNOWN_TRIPS),) if nest.op in ("loop", "graph") else ()
            inner = site._replace(loops=site.loops + repeats, is_guarded=True)
        for block in nest.blocks:
            yield from self.block(block, inner)
        for result in nest.results:
            self._sums[result] = self._indices.opaque((self._key, result), [loop.variable for loop in site.loops])

    def _sum(self, value: Value) -> Sum:
        if value not in self._sums:
            found = self._indices.apply(value, self._sum) if value in self._inside or value.op == "const" else None
            self._sums[value] = self._opaque(value) if found is None else found
        return self._sums[value]

    def _opaque(self, value: Value) -> Sum:
        """The atom for a value that is no sum. The same op on the same sums is one atom, in any body."""
        if value not in self._inside:
            return self._indices.opaque(value)
        operands = tuple(map(self._sum, inputs_of(value)))
        is_unique = value.op in ("param", "load")
        return self._indices.opaque(
            (self._key, value) if is_unique else (value.op, value.type, value.attr, operands), operands
        )
