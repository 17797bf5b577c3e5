"""Keeps a kernel off a GPU where one invocation would loop for so long that a driver may end it. The host runs it.

`long_folds` cuts the reductions that it can, so this is for the rest. A loop whose length depends on data has no bound
that the host could test, and stays on the device like the loops of any kernel.
"""

from collections.abc import Callable
from functools import partial

from spvforge.ir.nodes import Block, Nest, Value, instructions_in
from spvforge.tensors.bufferize import Bufferize, Schedule, Space
from spvforge.tensors.dataflow import has_effects
from spvforge.tensors.folds import as_fold
from spvforge.tensors.indices import Sum
from spvforge.tensors.loops.bounds import ONE, Bounds
from spvforge.tensors.loops.counted import as_counted, defined_in, hoist, varying_in

_MOST_STEPS = 60_000  # lavapipe allows 65,535, of which emulated ops take some


def _has_own_loops(block: Block) -> bool:
    """Whether a body has loops that no schedule sees to: all but its own folds, if it has no effect."""
    scheduled = () if has_effects(block.body) else set(block.body)
    return any(
        value.op == "loop" or (value.op == "fold" and value not in scheduled) for value in instructions_in(block)
    )


def _steps(bounds: Bounds, block: Block) -> Sum:
    """The most steps of all its loops together."""
    total = Sum()
    for nest in (value for value in block.body if isinstance(value, Nest)):
        trips = []
        if loop := as_counted(nest):
            trips = [bounds.trips(loop)]
            bounds.declare_counter(loop, trips[0])
        elif nest.op == "fold":
            fold = as_fold(nest)
            trips = [bounds.of(extent) for extent in fold.extents]
            for index, extent in zip(fold.indices, fold.extents):
                bounds.declare(index, extent)
        inner = [_steps(bounds, nested) for nested in nest.blocks]
        steps = bounds.extreme("smax", *inner) if inner else Sum()
        for each in reversed(trips):
            most = bounds.extreme("smax", bounds.highest(each) or ONE, Sum())
            steps = bounds.product(most, steps.plus(ONE))
        total = total.plus(steps)
    return total


def unless_too_long(schedule: Schedule, code: Bufferize, space: Space) -> None:
    block = space.block
    if not _has_own_loops(block):
        schedule(code, space)
        return
    varying = varying_in([block])
    bounds = Bounds(varying)
    for index, size in zip(block.params, space.sizes):
        stand_in = Value("param", size.type) if size.op != "const" else size  # a size is of the new function
        code.values[stand_in] = size
        bounds.declare(index, stand_in)
    steps = bounds.build(code.b, _steps(bounds, block), partial(hoist, code, defined_in([block])))
    on_host_past(code, space, steps, partial(schedule, code, space))


def on_host_past(code: Bufferize, space: Space, steps: Value, launch: Callable[[], None]) -> None:
    """Launches the kernel, unless each of its invocations would take too many `steps`."""
    code.b.if_(code.b("ule", steps, _MOST_STEPS), launch, lambda: code.in_loops(space))
