"""Splits a kernel at its barriers and subgroup ops, so that one CPU thread can run a whole workgroup.

    %x = load %p    becomes    invocations { store (access %kept, index), (load %p) }
    barrier                    invocations { store %q, (load (access %kept, index)) }
    store %q, %x

The result is the code of one workgroup. What all invocations compute alike is done once. The code between two
collective ops becomes an `invocations` nest, as in MCUDA (Stratton, Stone and Hwu, 2008). Where invocations may take
different ways through an if or loop that holds a collective op, they go through it in lock step, under a mask.

Needs structured code, `inline` and `collectives`. Afterwards a kernel has no collective op.
"""

from collections.abc import Sequence
from functools import partial

from spvforge.ir.analysis.uniformity import is_workgroup_reduction, varying_values
from spvforge.ir.attributes import Reduction
from spvforge.ir.builder import Builder, Values
from spvforge.ir.formulas import compound, workgroups
from spvforge.ir.nodes import Block, Function, Nest, Value, constant, instructions_in
from spvforge.ir.ops import COLLECTIVE
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import I32, Type
from spvforge.passes.workgroups.invocation_loops import InvocationLoops, Mask

_ZERO, _ONE = constant(I32, 0), constant(I32, 1)


class Barriers(Rewriter):
    def applies(self, function: Function) -> bool:
        return function.kernel is not None and not COLLECTIVE.isdisjoint(function.ops)

    def body(self, old: Function, params: Values) -> Values:
        if not self.applies(old):
            return super().body(old, params)
        self.values.update(zip(old.block.params, params))
        _Splitter(self, old).block(old.block, None, ())
        return ()


class _Splitter:
    def __init__(self, rewriter: Rewriter, function: Function) -> None:
        self.rewriter, self.b = rewriter, rewriter.b
        nests = [value for value in instructions_in(function.block) if isinstance(value, Nest)]
        self.split: set[Value] = set()  # the nests that hold a collective op
        for nest in reversed(nests):
            if any(value.op in COLLECTIVE or value in self.split for block in nest.blocks for value in block.body):
                self.split.add(nest)
        whole = [nest for nest in nests if nest not in self.split]
        self.varying = varying_values(function, ("LocalInvocationId", "GlobalInvocationId"), whole)
        self.loops = InvocationLoops(rewriter, self.varying)

    def block(self, block: Block, mask: Mask | None, receivers: Sequence[Value], states: Value | None = None) -> Values:
        """Hands the exit's operands to `receivers`: gives the uniform ones, and stores the others.

        Each invocation also stores the exit's condition in `states`, if given.
        """
        rewriter = self.rewriter
        code: list[Value] = []  # for each invocation to run before the next collective op
        for value in block.body:
            self.b.at = value.at
            if value in self.split or value.op in COLLECTIVE:
                self._boundary(value, code, mask)
                code = []
            elif value in self.varying or value.type.kind == "void":
                code.append(value)
            else:
                rewriter.values[value] = rewriter.instruction(value, rewriter.operands(value.args))
        stores, uniform = self._hand_over(receivers, block.exit.args)
        if states and block.exit.selector:
            stores.append((states, block.exit.selector))
        self.loops.run(code, mask, stores)
        return uniform

    def _hand_over(self, receivers: Sequence[Value], values: Values) -> tuple[list[tuple[Value, Value]], Values]:
        pairs = list(zip(receivers, values))
        stores = [(self.loops.array_for(receiver), value) for receiver, value in pairs if receiver in self.varying]
        return stores, self.rewriter.operands(value for receiver, value in pairs if receiver not in self.varying)

    def _receive(self, receivers: Sequence[Value], uniform: Values) -> None:
        self.rewriter.values.update(zip((value for value in receivers if value not in self.varying), uniform))

    def _boundary(self, value: Value, code: list[Value], mask: Mask | None) -> None:
        """Runs `code`, and then the op or nest `value` that ends it."""
        match value:
            case Nest(op="loop"):
                self._loop(value, code, mask)
            case Nest():
                self._choice(value, code, mask)
            case Value(op="barrier"):
                self.loops.run(code, mask)
            case Value(op="shuffle"):
                self._shuffle(value, code, mask)
            case _:
                self._reduce(value, code, mask)

    def _zeros(self, type: Type = I32) -> Value:
        array = self.loops.new_array(type)
        self.loops.fill(array, constant(type, 0))
        return array

    def _choice(self, nest: Nest, code: list[Value], mask: Mask | None) -> None:
        b, loops, selector = self.b, self.loops, nest.args[0]
        if nest not in self.varying:
            loops.run(code, mask)
            arms = [b.arm(partial(self.block, block, mask, nest.results)) for block in nest.blocks]
            self._receive(nest.results, b.choose(nest.op, self.rewriter.value(selector), arms, nest.attr))
            return
        old = Builder(b.function)  # adds to the old code, so that each invocation works out the number of its arm
        old.body, old.at = code, nest.at
        if nest.op == "if":
            state = old.select(selector, _ONE, 2)
        else:
            state = _ONE  # the default; 0 is for the invocations outside `mask`
            for number, case in enumerate(nest.cases, 2):
                state = old.select(old("eq", selector, case), number, state)
        states = self._zeros()
        loops.run(code, mask, [(states, state)])
        for number, block in enumerate(nest.blocks, 1):
            arm = Mask(states, number)
            b.if_(loops.any_in(arm), partial(self.block, block, arm, nest.results))

    def _loop(self, nest: Nest, code: list[Value], mask: Mask | None) -> None:
        head, body = nest.blocks
        states = self._zeros() if nest in self.varying else None
        stores, initial = self._hand_over(head.params, nest.args)
        if states:
            stores.append((states, _ONE))
        self.loops.run(code, mask, stores)
        inner = Mask(states, 1) if states else mask

        def build_head(params: Values) -> tuple[Value, Values]:
            self._receive(head.params, params)
            results = self.block(head, inner, nest.results, states)
            assert head.exit.selector
            return self.loops.any_in(Mask(states, 1)) if states else self.rewriter.value(head.exit.selector), results

        self._receive(nest.results, self.b.loop(initial, build_head, lambda *_: self.block(body, inner, head.params)))

    def _shuffle(self, shuffle: Value, code: list[Value], mask: Mask | None) -> None:
        b, loops = self.b, self.loops
        offered, sources, results = self._zeros(shuffle.type), self._zeros(), loops.array_for(shuffle)
        loops.run(code, mask, list(zip((offered, sources), shuffle.args)))
        loops.each_index(
            lambda i: b.store(b.access(results, i), b.load(b.access(offered, b.load(b.access(sources, i)))))
        )

    def _reduce(self, reduce: Value, code: list[Value], mask: Mask | None) -> None:
        loops, reduction = self.loops, reduce.attribute(Reduction).combiner
        slots = loops.new_array(reduce.type)
        if mask:
            loops.fill(slots, compound.identity(reduction, reduce.type))
        loops.run(code, mask, [(slots, reduce.args[0])])
        if is_workgroup_reduction(reduce):
            self.rewriter.values[reduce] = self._fold_in_halves(slots, reduction)
        else:
            self._scan_in_place(slots, reduce)
            loops.arrays[reduce] = slots

    def _fold_in_halves(self, slots: Value, reduction: str) -> Value:
        b = self.b

        def fold(kept: Value, i: Value, _: Values) -> None:
            own, other = b.load(b.access(slots, i)), b.load(b.access(slots, b("add", i, kept)))
            b.store(b.access(slots, i), compound.combine(b, reduction, own, other))

        workgroups.each_halving(
            b, self.loops.count, lambda folded, kept: b.for_((_ZERO, folded, _ONE), (), partial(fold, kept))
        )
        return b.load(b.access(slots, _ZERO))

    def _scan_in_place(self, slots: Value, reduce: Value) -> None:
        """Gives each invocation the result of its cluster, subgroup or workgroup."""
        b, count = self.b, self.loops.count
        _, reduction, mode, lanes = reduce.attribute(Reduction)
        step = constant(I32, lanes) if lanes else count

        def scan(i: Value, before: Values) -> Values:
            after = compound.combine(b, reduction, before[0], b.load(b.access(slots, i)))
            b.store(b.access(slots, i), before[0] if mode == "ExclusiveScan" else after)
            return [after]

        def group(first: Value, _: Values) -> None:
            bounds = (first, b("umin", b("add", first, step), count), _ONE)
            (total,) = b.for_(bounds, [compound.identity(reduction, reduce.type)], scan)
            if mode == "Reduce":
                b.for_(bounds, (), lambda i, _: b.store(b.access(slots, i), total))

        b.for_((_ZERO, count, step), (), group)
