"""Adapts the launches that a source wrote.

    launch %groups, %size { ... GlobalInvocationId ... }
    ->      parallel %groups, %size { (%g, %l) ... %g * %size + %l ... }

Where invocations neither share memory nor wait for each other, a workgroup is only a way to count them. If its size is
known only at run time, or is more than devices take, the launch becomes a `parallel`, which runs at any size.

A launch whose work can be told gets that estimate, so that the calling thread can run a small one.
"""

import math

from spvforge.ir.attributes import Builtin
from spvforge.ir.builder import Values
from spvforge.ir.nodes import Function, Nest, Value, captured, instructions_in
from spvforge.ir.ops import COLLECTIVE
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import I64, WORKGROUP
from spvforge.tensors import build, costs

_MOST_INVOCATIONS = 1024  # in a workgroup, on most devices
_GRID_IDS = ("WorkgroupId", "LocalInvocationId", "GlobalInvocationId", "NumWorkgroups", "WorkgroupSize")


def _cooperates(launch: Nest) -> bool:
    code = list(instructions_in(launch.blocks[0]))
    return any(value.type.space == WORKGROUP for value in captured(launch)) or any(
        value.op in COLLECTIVE or (isinstance(value.attr, Builtin) and value.attr.name not in _GRID_IDS)
        for value in code
    )


def _has_known_work(launch: Nest) -> bool:
    """Whether a launch gets an estimate. Memory of its own may need more stack than the calling thread has."""
    has_memory = any(value.op in ("variable", "global") for value in captured(launch))
    return not has_memory and all(value.op != "loop" for value in instructions_in(launch.blocks[0]))


class Launches(Rewriter):
    def applies(self, function: Function) -> bool:
        return "launch" in function.ops

    def body(self, old: Function, params: Values) -> Values:
        self._ids: dict[Builtin, Value] = {}  # inside a launch that becomes a `parallel`
        return super().body(old, params)

    def nest(self, old: Nest, args: tuple[Value, ...]) -> Values:
        if old.op != "launch" or _cooperates(old):
            return super().nest(old, args)
        b, block = self.b, args[3:6]
        if any(size.op != "const" for size in block) or math.prod(size.literal for size in block) > _MOST_INVOCATIONS:
            self._as_parallel(old, [b.resize(size, self.module.index_type) for size in args[:6]])
            return ()
        if _has_known_work(old):
            args = (*args[:6], b("mul", build.product(b, args[:6], I64), 1 + costs.block_cost(old.blocks[0])))
        return super().nest(old, args)

    def _as_parallel(self, launch: Nest, sizes: Values) -> None:
        b, grid, block = self.b, sizes[:3], sizes[3:]

        def invocation(indices: list[Value]) -> None:
            group_ids, local_ids = reversed(indices[:3]), reversed(indices[3:])
            for dimension, (group, local, groups, size) in enumerate(zip(group_ids, local_ids, grid, block)):
                ids = (group, local, b("add", b("mul", group, size), local), groups, size)
                self._ids |= {Builtin(name, dimension): id for name, id in zip(_GRID_IDS, ids)}
            self.inline(launch.blocks[0])
            self._ids = {}

        build.parallel(b, [*reversed(grid), *reversed(block)], invocation)  # x moves fastest

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        if isinstance(old.attr, Builtin) and old.attr in self._ids:
            return self.b.resize(self._ids[old.attr], old.type)
        return super().instruction(old, args)
