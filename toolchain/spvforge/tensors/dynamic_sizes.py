"""Sees through the code that exporters wrap around a dynamic size, so that indices stay as plain as static ones.

    assert (sge %n, 0)
    %m = select (slt %n, 0), %inferred, %n                       ->   %n
    generate %k, %n { (%i, %j)
      select (eq %n, 1), 0, %j                                   ->   %j
      index_mod (add (mul %i, %n), %j), %n                       ->   %j, and its index_div is %i

The first is a reshape's test for a size of -1, the second a broadcast, and the last a reshape that keeps a dimension.
Runs before any pass that rearranges the sums in indices.
"""

from spvforge.ir.builder import Values
from spvforge.ir.nodes import Block, Function, Generated, Module, Value, constant, instructions_in
from spvforge.ir.types import BOOL
from spvforge.tensors.rewriter import TensorRewriter


class DynamicSizes(TensorRewriter):
    def __init__(self, module: Module) -> None:
        super().__init__(module)
        self._extents: dict[Value, Value] = {}  # of each loop's index

    def applies(self, function: Function) -> bool:
        generates = (value for value in instructions_in(function.block) if value.op == "generate")
        return super().applies(function) and any(size.op != "const" for each in generates for size in each.args)

    def body(self, old: Function, params: Values) -> Values:
        self._outermost = set(old.block.body)
        self._asserted: set[Value] = set()  # by outermost code, so they hold in all that follows
        self._not_negative: set[Value] = set()
        return super().body(old, params)

    def declared(self, variables: Values, extents: Values) -> list[Value]:
        self._extents.update(zip(variables, extents))
        return super().declared(variables, extents)

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        if old.op == "assert":
            if args[0] in self._asserted:
                return old
            if old in self._outermost:
                self._learn(args[0])
        return self._plainer(old, args) or super().instruction(old, args)

    def _learn(self, condition: Value) -> None:
        self._asserted.add(condition)
        if condition.op == "sge" and condition.args[1].is_literal(0):
            self._not_negative.add(_unextended(condition.args[0]))

    def _plainer(self, old: Value, args: tuple[Value, ...]) -> Value | None:
        """What takes the place of an instruction, if it is one of the patterns above."""
        if old.op == "element" and all(index.op == "const" for index in args[1:]) and (shape := _listed(old.args[0])):
            return self.inline(shape, args[1:])[0]
        if old.op == "slt" and args[1].is_literal(0) and _unextended(args[0]) in self._not_negative:
            return constant(BOOL, 0)
        if old.op == "trunc" and _unextended(args[0]).type is old.type:
            return _unextended(args[0])
        if old.op == "select" and args[0].op == "eq" and args[1].is_literal(0):
            size, other = args[0].args
            return args[2] if other.is_literal(1) and self._extents.get(args[2]) is size else None
        if old.op in ("index_div", "index_mod") and (parts := self._divided(*args)):
            quotient, remainder = parts
            return quotient if old.op == "index_div" else remainder
        return None

    def _divided(self, index: Value, size: Value) -> tuple[Value, Value] | None:
        """The quotient and the remainder, if the index was put together from them."""
        if self._extents.get(index) is size:
            return constant(index.type, 0), index
        if index.op != "add":
            return None
        for product, rest in (index.args, index.args[::-1]):
            if self._extents.get(rest) is size and product.op == "mul" and size in product.args:
                left, right = product.args
                return (right if left is size else left), rest
        return None


def _listed(tensor: Value) -> Block | None:
    """The body of a tensor that only chooses among scalars, as a reshape's list of sizes does."""
    if not isinstance(tensor, Generated) or tensor.nest.op != "generate" or len(tensor.nest.results) != 1:
        return None
    (block,) = tensor.nest.blocks
    return block if all(value.op in ("eq", "select") for value in block.body) else None


def _unextended(value: Value) -> Value:
    return value.args[0] if value.op == "sext" else value
