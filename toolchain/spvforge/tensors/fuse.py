"""Inlines bodies where they are read, as `fusion_plan` decides.

    %a = generate %n { (%i) yield exp(element %x, %i) }
    %b = generate %n { (%i) yield fneg(element %a, %i) }
becomes
    %b = generate %n { (%i) yield fneg(exp(element %x, %i)) }

Afterwards each `generate` is to be one kernel, and what a whole row shares stands before the rest of its body.
"""

from collections.abc import Hashable

from spvforge.ir.builder import Values
from spvforge.ir.nodes import Function, Generated, Nest, Value
from spvforge.tensors import build
from spvforge.tensors.fusion_plan import FusionPlan
from spvforge.tensors.rewriter import TensorRewriter


class Fuse(TensorRewriter):
    """An inlined generate has no new form, so its old results stand for it until they are read."""

    def applies(self, function: Function) -> bool:
        return "generate" in function.ops

    def body(self, old: Function, params: Values) -> Values:
        self._plan = FusionPlan(old)
        self._scalars: dict[Value, Value] = {}  # of the tensors that the host computes
        self._computed: dict[Value, Values] = {}  # by a read of a generate's first result: all its elements there
        self._buffered: dict[Value, Value] = {}  # the new form of an inlined tensor that is also needed as a whole
        return super().body(old, params)

    def nest(self, old: Nest, args: tuple[Value, ...]) -> Values:
        plan = self._plan
        if old in plan.on_host:
            scalars = self.inline(old.blocks[0], [self.index(0)] * len(args))
            self._scalars.update(zip(old.results, scalars))
            self._buffered.update(zip(old.results, self.generate(args, lambda _: scalars)))
            return old.results
        if old.op == "parallel":
            build.parallel(self.b, args, lambda indices: self._root(old, self.declared(indices, args)))
            return ()
        if old.op != "generate":
            return super().nest(old, args)
        if old not in plan.kernels:
            return old.results
        results = self.generate(args, lambda indices: self._root(old, indices))
        extra = [result for nest in plan.kernels[old].extra for result in nest.results]
        self.values.update(zip(extra, results[len(old.results) :]))
        if old not in plan.inlined:
            return results
        self._buffered.update(zip(old.results, results))
        return old.results

    def _root(self, root: Nest, indices: Values) -> Values:
        kernel, traced = self._plan.kernels[root], self._plan.tracer.indices
        variables: dict[Hashable, Value] = {
            (None, param): index for param, index in zip(root.blocks[0].params, indices)
        }
        for generate, sums in reversed(kernel.early):
            at = [traced.build(self.b, each, self.index_type, variables.__getitem__) for each in sums]
            self.element(generate.results[0], at)
        extra = [self.element(result, indices) for nest in kernel.extra for result in nest.results]
        return [*self.inline(root.blocks[0], indices), *extra]

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        if old.op == "buffer_of" and args[0] in self._buffered:
            return build.buffer_of(self.b, self._buffered[args[0]])
        return super().instruction(old, args)

    def element(self, tensor: Value, indices: Values) -> Value:
        if tensor in self._scalars:
            return self._scalars[tensor]
        if not isinstance(tensor, Generated) or tensor.nest not in self._plan.inlined:
            return super().element(tensor, indices)
        # The builder shares this read with an equal one that is still visible, and later drops it as dead.
        nest, at = tensor.nest, self.b.at
        read = super().element(nest.results[0], indices)
        if read not in self._computed:
            self._computed[read] = self.inline(nest.blocks[0], read.args[1:])
            self.b.at = at
        return self._computed[read][nest.results.index(tensor)]
