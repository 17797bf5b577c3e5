"""The base of the passes over tensors. As it copies, it simplifies each index and decides what guards it can."""

import operator
from collections.abc import Callable, Sequence
from functools import partial

from spvforge.ir.attributes import Rank
from spvforge.ir.builder import Values
from spvforge.ir.formulas import compound
from spvforge.ir.nodes import Function, Module, Nest, Value, constant
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import BOOL
from spvforge.tensors import build
from spvforge.tensors.indices import ValueIndices

_ORDERS: dict[str, Callable[[float, float], bool]] = {
    **dict.fromkeys(("slt", "ult"), operator.lt),
    **dict.fromkeys(("sle", "ule"), operator.le),
    **dict.fromkeys(("sgt", "ugt"), operator.gt),
    **dict.fromkeys(("sge", "uge"), operator.ge),
}


class TensorRewriter(Rewriter):
    def __init__(self, module: Module) -> None:
        super().__init__(module)
        self.index_type = module.index_type
        self.indices = ValueIndices()

    def applies(self, function: Function) -> bool:
        return function.program is not None

    def index(self, number: int) -> Value:
        return constant(self.index_type, number)

    def pieces(self, count: Value, size: int) -> Value:
        """How many pieces of `size` it takes to cover `count`."""
        return compound.ceil_divide_unsigned(self.b, count, self.index(size))

    def declared(self, variables: Values, extents: Values) -> list[Value]:
        return [self.indices.declare(variable, extent) for variable, extent in zip(variables, extents)]

    def generate(self, sizes: Values, body: Callable[[list[Value]], Values]) -> list[Value]:
        return build.generate(self.b, sizes, lambda indices: body(self.declared(indices, sizes)))

    def fold(self, extents: Values, initial: Values, step: Callable[[list[Value], list[Value]], Values]) -> list[Value]:
        """Builds a fold, without the dimensions of one step."""
        if any(extent.is_literal(0) for extent in extents):
            return list(initial)
        looping = [extent for extent in extents if not extent.is_literal(1)]

        def with_all_indices(variables: list[Value], totals: list[Value]) -> Values:
            remaining = iter(self.declared(variables, looping))
            return step([self.index(0) if extent.is_literal(1) else next(remaining) for extent in extents], totals)

        return build.fold(self.b, looping, initial, with_all_indices)

    def loops(
        self,
        extents: Values,
        initial: Values,
        step: Callable[[list[Value], list[Value]], Values | None],
        outer: Sequence[Value] = (),
    ) -> list[Value]:
        """A loop nest that carries `initial`. `outer` has the counters of the loops that are built already."""
        if len(outer) == len(extents):
            return list(step(list(outer), list(initial)) or ())
        extent = extents[len(outer)]
        if extent.is_literal(1):
            return self.loops(extents, initial, step, [*outer, constant(extent.type, 0)])

        def body(counter: Value, carried: Values) -> Values:
            return self.loops(extents, carried, step, [*outer, self.indices.declare(counter, extent)])

        return self.b.for_((constant(extent.type, 0), extent, constant(extent.type, 1)), initial, body)

    def element(self, tensor: Value, indices: Values) -> Value:
        return build.element(self.b, tensor, [self.indices.simplified(self.b, index) for index in indices])

    def nest(self, old: Nest, args: tuple[Value, ...]) -> Values:
        if old.op == "generate":
            return self.generate(args, partial(self.inline, old.blocks[0]))
        if old.op == "fold":
            rank = old.attribute(Rank).dimensions
            return self.fold(args[:rank], args[rank:], lambda at, totals: self.inline(old.blocks[0], at + totals))
        if old.op == "parallel":
            build.parallel(self.b, args, lambda indices: self.inline(old.blocks[0], self.declared(indices, args)))
            return ()
        return super().nest(old, args)

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        if old.op == "element":
            return self.element(args[0], args[1:])
        if old.op == "stored":
            return build.stored(self.b, args[0], self.type(old.type).element, args[1:])
        if old.op == "buffer_of":
            return build.buffer_of(self.b, args[0])
        if old.op == "index_div":
            return build.divide(self.b, *args)
        if old.op == "index_mod":
            return build.modulo(self.b, *args)
        if old.op in _ORDERS and args[0].type is self.index_type:
            truth = self._decided(old.op, *args)
            if truth is not None:
                return constant(BOOL, truth)
        return super().instruction(old, args)

    def _decided(self, op: str, left: Value, right: Value) -> bool | None:
        """The comparison's value, if the ranges of the loop variables settle it."""
        lefts, rights = (self.indices.bounds(self.indices.of(side)) for side in (left, right))
        most = 1 << self.index_type.bits - 1
        if not all((0 if op.startswith("u") else -most) <= end < most for end in (*lefts, *rights)):
            return None
        truth, *others = {_ORDERS[op](x, y) for x in lefts for y in rights}
        return None if others else truth
