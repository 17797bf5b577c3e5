"""Makes kernels of each `forall`, stage by stage. One that needs the host is a loop there.

    forall %n { (%i)                                %t = generate %n, %m { (%i, %j) ... }
      %t = generate %m { (%j) ... }        ->       parallel %n, %m { (%i, %j) ... element %t, %i, %j ... }
      parallel %m { (%j) ... element %t, %j ... }
    }

Needs `views`. Afterwards there is no `forall`.
"""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from itertools import zip_longest

from spvforge.ir import types
from spvforge.ir.builder import Values
from spvforge.ir.nodes import Function, Nest, Value, results_of, undefined
from spvforge.tensors import build
from spvforge.tensors.dataflow import has_effects, inputs_of, with_nested
from spvforge.tensors.loops.counted import as_counted, defined_in, hoist
from spvforge.tensors.loops.stages import HANDLES, Level, NeedsTheHost, Plan, Stage, rank_of
from spvforge.tensors.rewriter import TensorRewriter


class Distribute(TensorRewriter):
    def applies(self, function: Function) -> bool:
        return "forall" in function.ops

    def body(self, old: Function, params: Values) -> Values:
        self._stages: _Stages | None = None  # while the kernels of a loop are built
        return super().body(old, params)

    def nest(self, old: Nest, args: tuple[Value, ...]) -> Values:
        if old.op != "forall" and not (self._stages and old.op == "parallel"):
            return super().nest(old, args)
        extents, initial = args[: rank_of(old)], args[rank_of(old) :]

        def step(indices: list[Value], totals: Values) -> Values:
            return self.inline(old.blocks[0], [*indices, *totals])

        if self._stages:
            return self.fold(extents, initial, step)
        try:
            plan = Plan(old)
        except NeedsTheHost:
            return self.loops(extents, initial, step)
        stages = self._stages = _Stages(self, old, plan)
        stages.build(plan.stages)
        self._stages = None
        return [self.element(stages.tensors[result], ()) for result in old.results]

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        return (self._stages and self._stages.instruction(old, args)) or super().instruction(old, args)


class _Stages:
    """Builds the stages of one loop."""

    def __init__(self, code: Distribute, loop: Nest, plan: Plan) -> None:
        self.tensors: dict[Value, Value] = {}  # for each scalar that a stage keeps: its values in all steps
        self._code, self._b, self._plan = code, code.b, plan
        self._inside = defined_in(loop.blocks)
        self._makers: dict[Value, Stage] = {}  # of those scalars, and of each tensor and buffer of the body
        self._shapes: dict[Value, Values] = {}  # of each scratch buffer: the sizes of its levels, and then its length
        self._readers: dict[Value, set[Value]] = {}  # the stages that need each value, by their first instructions
        pending = list(plan.stages)
        for stage in pending:
            pending += (inner for stages in stage.inner for inner in stages)
            if stage.kind != "host":
                for value in self._needs(stage):
                    self._readers.setdefault(value, set()).add(stage.code[0])

    def build(self, stages: Sequence[Stage]) -> None:
        builders = {
            "scalars": self._scalars, "tensor": self._tensor, "scratch": self._scratch, "frozen": self._frozen,
            "check": self._check, "reduction": self._reduction, "host": self._host,
        }  # fmt: skip
        for stage in stages:
            self._b.at = stage.code[0].at
            builders[stage.kind](stage)
            self._makers |= {result: stage for value in stage.code for result in results_of(value)}

    # The host's side

    def _known(self, value: Value) -> Value:
        return hoist(self._code, self._inside, value)

    def _bounds(self, level: Level) -> list[Value]:
        b = self._b
        sizes = [b("smax", self._plan.bounds.build(b, bound, self._known), 0) for bound in level.bounds]
        plain = [None if extent in self._plan.varying else self._known(extent) for extent in level.extents]
        # The level of a scratch buffer has a bound, but no extent.
        return [own or b.resize(size, self._code.index_type) for own, size in zip_longest(plain, sizes)]

    def _sizes(self, stage: Stage) -> list[Value]:
        """The sizes of a stage's kernel. Along an index on which it does not depend, it runs once, or never."""
        sizes = [pair for level in stage.levels for pair in zip(level.indices, self._bounds(level))]
        code = [*self._needs(stage), *(nested for value in stage.code for nested in with_nested(value))]
        for handle in (value for value in self._inside if value.op in HANDLES and value not in self._plan.varying):
            if handle in code:
                self._known(handle)
        return [size if index in stage.indices else self._b("umin", size, 1) for index, size in sizes]

    def _needs(self, stage: Stage) -> set[Value]:
        guards = [guard for level in stage.levels for guard in level.guards]
        inputs = [each for value in stage.code for each in inputs_of(value)]
        yielded = stage.own.block.exit.args if stage.own and stage.kind == "reduction" else ()
        needs = self._plan.sources([*guards, *inputs, *yielded])
        return needs | self._plan.sources(size for each in needs if each.op == "stored" for size in each.args[1:])

    def _host(self, stage: Stage) -> None:
        (nest,) = stage.code
        loop = as_counted(nest)
        if not loop:
            then, otherwise = (partial(self.build, arm) for arm in stage.inner)
            self._b.if_(self._known(nest.args[0]), then, otherwise)
            return

        def body(counter: Value, _: Values) -> None:
            self._code.values[loop.counter] = counter
            self.build(stage.inner[0])

        self._b.for_((self._known(loop.start), self._known(loop.stop), self._known(loop.step)), (), body)

    def _scratch(self, stage: Stage) -> None:
        assert stage.own
        (buffer,) = stage.code
        shape = self._shapes[buffer] = [*self._sizes(stage), *self._bounds(stage.own)]
        count = build.checked_count(self._b, shape, self._code.index_type, "parallel loop's memory")
        self._code.values[buffer] = self._b.effect("new_buffer", buffer.type, (count,))

    def _frozen(self, stage: Stage) -> None:
        (tensor,) = stage.code
        buffer, code = tensor.args[0], self._code
        code.values[tensor] = build.stored(self._b, code.values[buffer], tensor.type.element, self._shapes[buffer])

    # Kernels

    def _scalars(self, stage: Stage) -> None:
        code = self._code
        kept = [result for value in stage.code for result in results_of(value) if result.type.bits]
        kept = [result for result in kept if self._readers.get(result, set()) - {stage.code[0]}]

        def step(indices: list[Value]) -> Values:
            return self._enter(stage, indices, stage.code, kept, lambda: code.operands(kept))

        sizes = self._sizes(stage)
        if kept:
            self.tensors.update(zip(kept, code.generate(sizes, step)))
        elif has_effects(stage.code):
            build.parallel(self._b, sizes, lambda indices: step(code.declared(indices, sizes)))

    def _check(self, stage: Stage) -> None:
        """Builds an assertion.

        The host tests what follows from indices alone. `checks` brings the outcome of any other test to it.
        """
        code, sizes = self._code, self._sizes(stage)

        def step(indices: list[Value], *_: Values) -> Values:
            return self._enter(stage, indices, stage.code, (), lambda: ())

        if any(value.op == "element" or value in self.tensors for value in self._needs(stage)):
            code.generate(sizes, step)
        else:
            code.loops(sizes, (), step)

    def _tensor(self, stage: Stage) -> None:
        code, own, (generate,) = self._code, stage.own, stage.code
        assert own
        outer, yielded = self._sizes(stage), own.block.exit.args

        def element(indices: list[Value]) -> Values:
            def compute() -> Values:
                return code.inline(own.block, indices[len(outer) :])

            at = indices[len(outer) :]
            return self._enter(stage, indices, (), yielded, partial(self._guarded, own, at, yielded, compute))

        code.values.update(zip(results_of(generate), code.generate([*outer, *self._bounds(own)], element)))

    def _reduction(self, stage: Stage) -> None:
        code, own, (loop, *rest) = self._code, stage.own, stage.code
        assert own
        rank, results, outer = len(own.indices), results_of(loop), self._sizes(stage)
        bounds, needs = self._bounds(own), self._needs(stage)

        def step(indices: list[Value], totals: list[Value]) -> Values:
            code.values.update(zip(own.block.params, indices + totals))
            self._copy(own, needs, rest)
            return code.operands(own.block.exit.args)

        def fold() -> Values:
            extents = [code.value(loop.args[i]) if i in own.padded else bound for i, bound in enumerate(bounds)]
            return code.fold(extents, code.operands(loop.args[rank:]), step)

        self.tensors.update(zip(results, code.generate(outer, lambda at: self._enter(stage, at, (), results, fold))))

    # Inside a kernel

    def _enter(
        self, stage: Stage, indices: Values, own: Collection[Value], models: Values, finish: Callable[[], Values]
    ) -> Values:
        """Builds what the stage needs of each level, with the instructions in `own`, and then calls `finish`.

        A step that does not get there gives undefined values, of the types of `models`.
        """
        needs, remaining = self._needs(stage), iter(indices)

        def enter(depth: int) -> Values:
            if depth == len(stage.levels):
                return finish()
            level = stage.levels[depth]
            at = [next(remaining) for _ in level.indices]
            self._code.values.update(zip(level.indices, at))

            def within() -> Values:
                self._copy(level, needs, own)
                return enter(depth + 1)

            return self._guarded(level, at, models, within)

        return enter(0)

    def _guarded(self, level: Level, indices: Values, models: Values, within: Callable[[], Values]) -> Values:
        b, code = self._b, self._code
        tests = [b("slt", indices[i], code.value(level.extents[i])) for i in level.padded]
        if level.condition:
            condition, runs_if = level.condition
            tests.append(code.value(condition) if runs_if else b.not_(code.value(condition)))
        if not tests:
            return within()
        return b.if_(build.all_of(b, tests), within, lambda: [undefined(model.type) for model in models])

    def _copy(self, level: Level, needs: set[Value], own: Collection[Value]) -> None:
        code = self._code
        for value in level.block.body:
            if value in own or (value in needs and value in self._plan.repeated):
                code.copy([value])
                continue
            for result in results_of(value):
                if result in needs and result in self.tensors:
                    code.values[result] = code.element(self.tensors[result], self._place(result))

    def _place(self, value: Value) -> list[Value]:
        """The indices of this step in what an earlier stage made."""
        maker, code = self._makers[value], self._code
        indices = [index for level in maker.levels for index in level.indices]
        return [code.values[index] if index in maker.indices else code.index(0) for index in indices]

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value | None:
        """The new form of an instruction that uses what the body made, or allocates."""
        b, code, source = self._b, self._code, old.args[0] if old.args else None
        if old.op == "new_buffer":
            return b.variable(types.array(old.type.element.element, max(1, old.args[0].literal), 0))
        if source not in self._makers:
            return None
        if old.op == "access":
            start = build.linearize(b, [*self._place(source), args[1]], self._shapes[source], code.index_type)
            return b.access(args[0], start)
        if old.op == "element" and source.op == "stored":
            position = build.linearize(b, args[1:], code.operands(source.args[1:]), code.index_type)
            return code.element(args[0], [*self._place(source.args[0]), position])
        return code.element(args[0], [*self._place(source), *args[1:]]) if old.op == "element" else None
