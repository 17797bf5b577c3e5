"""Finds how each value differs from lane to lane: not at all, by a constant stride, or in any way.

A stride holds modulo the value's width, among the lanes that are active. A pointer's is in bytes.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from spvforge.ir import types
from spvforge.ir.nodes import Block, Nest, Value, part_at, root_of, signed
from spvforge.ir.ops import ATOMIC, DIVISIONS
from spvforge.passes.simd.ids import builtin_of
from spvforge.passes.simd.machine import MOST_LANES

QUOTIENTS = frozenset({"udiv", "sdiv", "lshr", "ashr"})
REMAINDERS = frozenset({"urem", "and"})

_MOST_STRIDE = 1 << 20  # so that the indices of a gang span far less than 32 bits
_LEAST_PERIOD = 8  # lanes in a row, for a guess that a gang stays within one


class Shape(NamedTuple):
    """How a value differs from lane to lane: by `stride`, or in any way if that is None.

    A guessed stride fails where a number wraps within a gang, so it is tested at run time before it is used.
    """

    stride: int | None
    guessed: bool = False


UNIFORM = Shape(0)
VARYING = Shape(None)


def period(value: Value) -> int | None:
    """The constant that `value` divides by, or takes the remainder of. 0 for an `and` that is no remainder."""
    right = value.args[1]
    if right.op != "const":
        return None
    number = right.literal
    if value.op in ("lshr", "ashr"):
        return 1 << number
    if value.op == "and":
        return 0 if number & (number + 1) else number + 1
    return number


class Strides:
    """The shapes of the values of a block, which `block` finds.

    `ids` has the shapes of the builtins that differ. Each lane has its own copy of the `private` variables.
    `likely_ones` are uniform values that are usually 1, such as the last stride of a memref. `aligned` is an id whose
    first lane is a multiple of the number of lanes. Other values may be given a shape in `shapes` before `block` runs.
    """

    def __init__(
        self,
        ids: Mapping[tuple[str, int], Shape],
        private: Collection[Value] = (),
        likely_ones: Collection[Value] = (),
        aligned: tuple[str, int] | None = None,
    ) -> None:
        self.ids = ids
        self.private = private
        self.likely_ones = likely_ones
        self.aligned = aligned
        self.shapes = {variable: Shape(types.size_of(variable.type.element)) for variable in private}
        self.most_lanes = MOST_LANES  # with more, a gang would straddle the rows of some division

    def of(self, value: Value) -> Shape:
        return self.shapes.get(value, UNIFORM)

    def stride(self, value: Value) -> int:
        """The stride of a value that is known to have one."""
        stride = self.of(value).stride
        assert stride is not None
        return stride

    def is_uniform(self, value: Value) -> bool:
        return self.shapes.get(value, UNIFORM) == UNIFORM

    def is_divergent(self, nest: Nest) -> bool:
        """Whether lanes may take different ways through `nest`."""
        selector = nest.blocks[0].exit.selector if nest.op == "loop" else nest.args[0]
        assert selector
        return not self.is_uniform(selector)

    def block(self, block: Block) -> None:
        for value in block.body:
            if not isinstance(value, Nest):
                self.shapes[value] = self._instruction(value)
            elif value.op == "loop":
                self._loop(value)
            else:
                self._choice(value)

    def _meet(self, values: Iterable[Value]) -> Shape:
        """The shape that `values` share. A pointer loses its stride: only an `access` says where its lanes are."""
        (shape, kind), *others = {(self.of(value), value.type.kind) for value in values}
        return VARYING if others or shape.guessed or (kind == "pointer" and shape != UNIFORM) else shape

    def _choice(self, nest: Nest) -> None:
        for block in nest.blocks:
            self.block(block)
        for result, *values in zip(nest.results, *(block.exit.args for block in nest.blocks)):
            self.shapes[result] = VARYING if self.is_divergent(nest) else self._meet(values)

    def _loop(self, loop: Nest) -> None:
        """Finds a fixed point. It starts from that of an earlier visit, or nested loops would take exponential time."""
        head, body = loop.blocks
        for param, first in zip(head.params, loop.args):
            self.shapes[param] = self._meet([param, first] if param in self.shapes else [first])
        while True:
            self.block(head)
            self.block(body)
            shapes = {param: self._meet([param, following]) for param, following in zip(head.params, body.exit.args)}
            if all(self.shapes[param] == shape for param, shape in shapes.items()):
                break
            self.shapes.update(shapes)
        for result, value in zip(loop.results, head.exit.args):
            self.shapes[result] = VARYING if self.is_divergent(loop) else self._meet([value])

    def _instruction(self, value: Value) -> Shape:
        op, shapes = value.op, [self.of(arg) for arg in value.args]
        if op == "builtin":
            return self.ids.get(builtin_of(value), UNIFORM)
        if op in ATOMIC:
            return VARYING
        if shapes.count(UNIFORM) == len(shapes):
            return UNIFORM
        if op == "access" and root_of(value) in self.private:
            indices_agree = shapes[1:].count(UNIFORM) == len(shapes) - 1
            return Shape(types.size_of(value.type.element)) if indices_agree else VARYING
        if op == "select":
            return self._meet(value.args[1:]) if shapes[0] == UNIFORM else VARYING
        strides = [shape.stride for shape in shapes if shape.stride is not None]
        if len(strides) < len(shapes):
            return VARYING
        found = self._address(value, strides) if op == "access" else self._arithmetic(value, strides)
        return found if found == VARYING else Shape(found.stride, found.guessed or any(s.guessed for s in shapes))

    def _address(self, access: Value, strides: list[int]) -> Shape:
        """The shape of an `access`. Extending an index keeps its stride, as none of real memory is near wrapping."""
        total, type = strides[0], access.args[0].type.element
        for index, stride in zip(access.args[1:], strides[1:]):
            if stride:
                if stride < 0 or index.type.bits < 32:
                    return VARYING
                total += stride * types.stride_of(type)
            type = part_at(type, index)
        return Shape(total)

    def _arithmetic(self, value: Value, strides: list[int]) -> Shape:
        op, bits = value.op, value.type.bits
        if value.type.kind != "int" or value.args[0].type.kind != "int" or min(bits, value.args[0].type.bits) < 16:
            return VARYING
        shape = self._linear(value, strides) if op not in QUOTIENTS | REMAINDERS else self._division(value, strides[0])
        return shape if abs(shape.stride or 0) <= min(_MOST_STRIDE, (1 << bits - 2) // MOST_LANES) else VARYING

    def _linear(self, value: Value, strides: list[int]) -> Shape:
        op, right = value.op, value.args[-1]
        if op in ("add", "sub"):
            return Shape(strides[0] + strides[1] if op == "add" else strides[0] - strides[1])
        if op in ("trunc", "zext", "sext"):
            return Shape(strides[0], guessed=op != "trunc" and strides[0] != 0 and not self._is_aligned(value.args[0]))
        if op in ("mul", "shl") and right.op == "const":
            return Shape(strides[0] * signed(right) if op == "mul" else strides[0] << right.literal)
        if op == "mul" and not any(strides):
            return UNIFORM
        if op == "mul" and right in self.likely_ones:
            return Shape(strides[0], guessed=True)
        return VARYING

    def _division(self, value: Value, stride: int) -> Shape:
        """The shape of `i / n` or `i % n`, mostly by the guess that a gang does not straddle two rows of `n`."""
        constant = period(value)
        if stride < 0 or not self.is_uniform(value.args[1]):
            return VARYING
        if constant is None:
            if value.op not in DIVISIONS:
                return VARYING
        elif not _LEAST_PERIOD * max(stride, 1) <= constant < 1 << value.type.bits - 1:
            return VARYING
        elif stride:
            self.most_lanes = min(self.most_lanes, constant // stride)
        is_exact = constant and constant.bit_count() == 1 and value.op != "sdiv" and self._is_aligned(value.args[0])
        return Shape(stride if value.op in REMAINDERS else 0, guessed=not is_exact)

    def _is_aligned(self, value: Value) -> bool:
        """Whether its lanes count up from a multiple of their number, so that no larger power of two divides them."""
        if builtin_of(value) == self.aligned:
            return True
        if self.of(value) != Shape(1):
            return False
        if value.op == "add":
            return any(self._is_aligned(x) and _is_round(y) for x, y in (value.args, value.args[::-1]))
        return value.op in ("zext", "sext", "and", "urem") and self._is_aligned(value.args[0])


def _is_round(value: Value) -> bool:
    """Whether it is a multiple of any number of lanes."""
    factor = value.args[1] if value.op == "mul" else value
    return factor.op == "const" and factor.literal % MOST_LANES == 0
