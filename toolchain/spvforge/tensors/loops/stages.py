"""Plans the kernels of a `forall`.

Its steps are independent, so it may run the first part of its body for all steps, and then the next part. Each part is
a *stage*. A nested parallel loop or `generate` thus becomes one kernel over the indices of both. What only computes
indices is repeated in each stage that needs it, and other values pass from stage to stage in tensors.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from spvforge.ir import types
from spvforge.ir.attributes import Rank
from spvforge.ir.nodes import Block, Nest, Value, blocks_in, exit_operands, instructions_in, results_of
from spvforge.ir.ops import PURE
from spvforge.tensors import costs
from spvforge.tensors.dataflow import dependents, has_effects, inputs_of, with_nested
from spvforge.tensors.indices import Sum
from spvforge.tensors.loops.bounds import Bounds, static_product
from spvforge.tensors.loops.counted import as_counted, discard_invariants, varying_in

# Pure ops that only the host can run.
HANDLES = frozenset({"reinterpret", "identity", "buffer_of", "stored", "data", "weights", "state"})
_NEED_THE_HOST = frozenset({"launch", "update", "printf", "generate", "assert"})
_MOST_PRIVATE_BYTES = 4096  # of memory that becomes a variable of the kernel
_MOST_ELEMENTS = 1 << 28  # of what passes between stages, for all steps together
_FEW_STEPS = 16  # a nested loop that has no more is not worth a stage
_SHORT_REDUCTION = 256


class Level(NamedTuple):
    """A block around a stage: a parallel loop's, one under a condition, or the body of a loop that the host runs."""

    block: Block
    indices: Sequence[Value] = ()
    extents: Sequence[Value] = ()
    bounds: Sequence[Sum] = ()  # of the extents, for all steps of the outer levels
    padded: Sequence[int] = ()  # the dimensions whose extents may be below their bounds
    condition: tuple[Value, bool] | None = None  # and the value for which the block runs

    @property
    def guards(self) -> list[Value]:
        return [*(self.extents[i] for i in self.padded), *(self.condition[:1] if self.condition else ())]


class Stage(NamedTuple):
    """`kind` says what `code` is.

    scalars    instructions, for one kernel. Their results are kept for later stages
    tensor     a `generate`; `own` is its level
    scratch    a `new_buffer`, which gets room for all steps; `own` has its length
    frozen     a `stored` of such a buffer
    check      an `assert`
    reduction  a `forall` with totals, and then what is left of its body; `own` is its level
    host       a `loop` or `if` that is the same for all steps; `inner` has the stages of each block
    """

    kind: str
    levels: tuple[Level, ...]
    code: list[Value]
    indices: frozenset[Value] = frozenset()  # those of the levels on which it depends
    own: Level | None = None
    inner: Sequence[list["Stage"]] = ()


class NeedsTheHost(Exception):
    """The loop cannot be made kernels."""


def rank_of(loop: Nest) -> int:
    return loop.attribute(Rank).dimensions if loop.op == "forall" else len(loop.args)


def is_private(buffer: Value) -> bool:
    """Whether a `new_buffer` is small enough to be a variable."""
    count = buffer.args[0]
    return count.op == "const" and count.literal * types.size_of(buffer.type.element.element) <= _MOST_PRIVATE_BYTES


def _has_many_steps(loop: Value, few: int) -> bool:
    extents = loop.args[: rank_of(loop)] if isinstance(loop, Nest) else ()
    return any(extent.op != "const" for extent in extents) or costs.volume(extents) > few


def _wants_stages(value: Value) -> bool:
    """Whether it is, or holds, what is better not left to a single invocation."""
    return any(
        nested.op in ("generate", "assert", "stored")
        or (nested.op == "new_buffer" and not is_private(nested))
        or (nested.op in ("parallel", "forall") and _has_many_steps(nested, _FEW_STEPS) and has_effects([nested]))
        for nested in with_nested(value)
    )


def _is_long_reduction(value: Value) -> bool:
    return value.op == "forall" and not has_effects([value]) and _has_many_steps(value, _SHORT_REDUCTION)


class Plan:
    """The stages of a `forall`. Raises NeedsTheHost."""

    def __init__(self, loop: Nest) -> None:
        self.varying = varying_in(loop.blocks)
        self.bounds = Bounds(self.varying)
        self.repeated: set[Value] = set()  # the instructions that each stage computes for itself
        self._loop = loop
        self._indices: dict[Value, frozenset[Value]] = {}  # on which each value of a level depends
        self.stages = self._nested(loop, (), self._level(loop))

    def _level(self, nest: Nest) -> Level | None:
        """The level of a parallel loop or `generate`, if its extents have bounds."""
        block, extents = nest.blocks[0], nest.args[: rank_of(nest)]
        bounds = [self._bound(extent) for extent in extents]
        if None in bounds:
            return None
        for index, extent in zip(block.params, extents):
            self.bounds.declare(index, extent)
            self._indices[index] = frozenset([index])
        lowest = [self.bounds.lowest(self.bounds.of(extent)) for extent in extents]
        padded = [i for i, (low, high) in enumerate(zip(lowest, bounds)) if low != high]
        return Level(block, block.params[: len(extents)], extents, [b for b in bounds if b is not None], padded)

    def _bound(self, size: Value) -> Sum | None:
        return self.bounds.highest(self.bounds.of(size))

    def sources(self, values: Iterable[Value]) -> set[Value]:
        """The values, and all from which the repeated ones among them are computed."""
        found = set(values)
        pending = list(found & self.repeated)
        for value in pending:
            pending += self.repeated.intersection(value.args) - found
            found.update(value.args)
        return found

    def _depends_on(self, values: Iterable[Value]) -> frozenset[Value]:
        return frozenset().union(*(self._indices.get(value, ()) for value in self.sources(values)))

    def _stage(self, kind: str, levels: tuple[Level, ...], code: list[Value], own: Level | None = None) -> Stage:
        """Makes a stage. One that only reads runs once for all steps that read the same."""
        own_indices = frozenset(index for level in levels for index in level.indices)
        if kind == "scratch" or (kind != "check" and has_effects(code)):
            indices = own_indices
        else:
            guards = [guard for level in levels for guard in level.guards]
            indices = own_indices & self._depends_on([*guards, *(each for value in code for each in inputs_of(value))])
        self._indices |= {result: indices for value in code for result in results_of(value)}
        bounds = [bound for level in levels for i, bound in zip(level.indices, level.bounds) if i in indices]
        if kind in ("tensor", "scratch") and own and static_product([*bounds, *own.bounds]) > _MOST_ELEMENTS:
            raise NeedsTheHost
        return Stage(kind, levels, code, indices, own)

    def _nested(self, loop: Nest, levels: tuple[Level, ...], own: Level | None) -> list[Stage]:
        if own is None:
            raise NeedsTheHost
        block = own.block
        combining = dependents(block.body, block.params[len(own.indices) :])
        stages = self._block([value for value in block.body if value not in combining], (*levels, own))
        if not loop.results:
            return stages
        rest = [value for value in block.body if value in combining]
        if any(not self._is_scalar(value) or has_effects([value]) for value in rest):
            raise NeedsTheHost
        if has_effects(block.body) and any(nested.op == "load" for value in rest for nested in with_nested(value)):
            raise NeedsTheHost
        last = stages[-1] if stages else None
        if last and last.kind == "scalars" and last.levels[-1] is own:
            can_join = not has_effects(last.code) and not any(map(_is_long_reduction, last.code))
            if can_join:  # the reduction then computes its terms itself
                rest += stages.pop().code
        reduction = self._stage("reduction", levels, [loop], own)
        return [*stages, reduction._replace(code=[loop, *rest])]

    def _block(self, code: list[Value], levels: tuple[Level, ...]) -> list[Stage]:
        stages: list[Stage] = []
        scalars: list[Value] = []
        is_split = any(_wants_stages(value) or _is_long_reduction(value) for value in code)

        def finish() -> None:
            if is_split and any(result.type.kind == "pointer" for value in scalars for result in results_of(value)):
                raise NeedsTheHost
            if scalars:
                stages.append(self._stage("scalars", levels, scalars[:]))
            scalars.clear()

        for value in code:
            if value.op in PURE and (value.op not in HANDLES or value not in self.varying):
                self.repeated.add(value)
                continue
            if _wants_stages(value) or (is_split and value.op == "new_buffer"):
                finish()
                if (own := self._own_stages(value, levels)) is not None:
                    stages += own
                    continue
            if not self._is_scalar(value):
                raise NeedsTheHost
            is_long = _is_long_reduction(value)  # alone in its kernel, a fold can be split and shared
            if is_long and has_effects(scalars):
                finish()
            scalars.append(value)
            if is_long:
                finish()
        finish()
        return stages

    def _is_scalar(self, value: Value) -> bool:
        """Whether one invocation can run it."""
        for nested in with_nested(value):
            if nested.op in _NEED_THE_HOST or (nested.op in HANDLES and nested in self.varying):
                return False
            if nested.op == "new_buffer" and not is_private(nested):
                return False
            carries_memory = nested.op == "loop" and any(each.type.kind == "pointer" for each in nested.args)
            if carries_memory and any(each.op == "new_buffer" for each in with_nested(nested)):
                return False
        return True

    def _own_stages(self, value: Value, levels: tuple[Level, ...]) -> list[Stage] | None:
        varying = set(self.varying)
        try:
            return self._stages_of(value, levels)
        except NeedsTheHost:
            self.varying |= varying
            return None

    def _stages_of(self, value: Value, levels: tuple[Level, ...]) -> list[Stage]:
        if value.op == "assert":
            return [self._stage("check", levels, [value])]
        if value.op == "new_buffer" and self._is_only_accessed(value):
            length = self._bound(value.args[0])
            if length is not None:
                return [self._stage("scratch", levels, [value], Level(levels[-1].block, bounds=[length]))]
        if value.op == "stored" and value.args[0].op == "new_buffer":
            return [self._stage("frozen", levels, [value])]
        if not isinstance(value, Nest):
            raise NeedsTheHost
        if value.op == "generate" and (own := self._level(value)):
            return [self._stage("tensor", levels, [value], own)]
        if value.op in ("parallel", "forall"):
            return self._nested(value, levels, self._level(value))
        if value.op == "if" and not value.results:
            return self._branches(value, levels)
        loop = as_counted(value)
        if not loop or loop.carried or not self.varying.isdisjoint([loop.start, loop.stop, loop.step]):
            raise NeedsTheHost
        self.varying.discard(loop.counter)
        discard_invariants(self.varying, loop.body)
        return [Stage("host", levels, [value], inner=[self._block(loop.body.body, (*levels, Level(loop.body)))])]

    def _branches(self, branch: Nest, levels: tuple[Level, ...]) -> list[Stage]:
        (condition,) = branch.args
        if condition not in self.varying:
            arms = [self._block(block.body, (*levels, Level(block))) for block in branch.blocks]
            return [Stage("host", levels, [branch], inner=arms)]
        guarded = [Level(block, condition=(condition, truth)) for block, truth in zip(branch.blocks, (True, False))]
        return [stage for level in guarded for stage in self._block(level.block.body, (*levels, level))]

    def _is_only_accessed(self, buffer: Value) -> bool:
        """Whether a buffer is only accessed and frozen. Only then can each step's part of it be told."""
        block = self._loop.blocks[0]
        users = [value for value in instructions_in(block) if buffer in value.args]
        is_yielded = any(buffer in exit_operands(nested.exit) for nested in blocks_in(block))
        return not is_yielded and all(user.op in ("access", "stored") for user in users)
