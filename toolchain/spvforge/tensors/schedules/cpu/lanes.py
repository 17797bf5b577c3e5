"""Runs scalar code for neighbouring indices at once.

The code is first built for one lane whose number is unknown, so that its indices are simplified as any others are. That
copy is then widened and dropped. An access that moves by one element from lane to lane becomes one vector access.
"""

from collections.abc import Callable, Hashable, Iterable
from functools import partial

from spvforge.ir import types
from spvforge.ir.builder import Values
from spvforge.ir.nodes import Block, Nest, Value, aggregate, constant, results_of, undefined
from spvforge.ir.ops import DIVISIONS, ELEMENTWISE, SPECULATABLE
from spvforge.ir.program_rules import is_buffer
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import BF16, F16, F32, F64, I16, I32, I64, Type
from spvforge.tensors.bufferize import Bufferize
from spvforge.tensors.build import PLAIN_DIVISIONS
from spvforge.tensors.dataflow import dependents, inputs_of
from spvforge.tensors.folds import as_fold
from spvforge.tensors.indices import Division, Sum

LaneCode = Callable[[Value, list[Value]], Values | None]  # from a lane's index and its part of the given vectors

_WIDENED = ELEMENTWISE | {"element", "load", "pair_dot", *PLAIN_DIVISIONS}


def can_widen(code: list[Value], varying: Iterable[Value]) -> bool:
    """Whether the instructions of a body can run in lanes that differ in the values `varying`."""
    varying = dependents(code, varying)
    return all(_can_widen(value, varying) for value in code if value in varying)


def is_lane_type(type: Type) -> bool:
    return type.kind == "int" or type in (F16, BF16, F32, F64)


def _can_widen(value: Value, varying: set[Value]) -> bool:
    if value.op == "access":
        buffer = value.args[0]
        return len(value.args) == 2 and is_buffer(buffer.type) and buffer not in varying
    if not all(is_lane_type(result.type) for result in results_of(value)):
        return False
    if not isinstance(value, Nest):
        return value.op in _WIDENED
    if value.op == "fold":
        fold = as_fold(value)
        return varying.isdisjoint(fold.extents) and can_widen(fold.block.body, [*varying, *fold.totals])
    return value.op == "if" and all(can_widen(block.body, varying) for block in value.blocks)


class Lanes:
    """The `width` indices from `first` on, of which only the first `count` exist. There is at least one."""

    def __init__(self, code: Bufferize, first: Value, width: int, count: Value | None = None) -> None:
        self._code = code
        self._first = first
        self._width = width
        self._count = code.index(width) if count is None else count
        self._numbers = aggregate(types.vector(first.type, width), [code.index(n) for n in range(width)])
        is_full = self._count.is_literal(width)
        self.mask = None if is_full else code.b("ult", self._numbers, code.b.splat(self._count, width))

    def run(self, lane_code: LaneCode, vectors: Values = ()) -> list[Value]:
        """Runs the code in all lanes, and gives a vector for each scalar that it gives."""
        code = self._code
        bound = self._count if self._count.op == "const" else code.index(self._width)

        def one_lane(params: list[Value]) -> Values | None:
            return lane_code(code.b("add", self._first, code.indices.declare(params[0], bound)), params[1:])

        block = code.b.block([code.index_type, *(vector.type.element for vector in vectors)], one_lane)
        widener = _Widener(code, block.params[0], self._width, self.mask)
        return widener.wide(widener.inline(block, [self._numbers, *vectors]))


class _Widener(Rewriter):
    """Copies one lane's code as code on vectors. A value that is the same in all lanes stays a scalar."""

    def __init__(self, code: Bufferize, lane: Value, width: int, mask: Value | None) -> None:
        super().__init__(code.module)
        self.b = code.b
        self._code = code
        self._indices = code.indices
        self._lane = code.indices.of(lane)
        self._width = width
        self._mask = mask

    def unplaced(self, old: Value) -> Value:
        return old

    def wide(self, values: Values) -> list[Value]:
        return [value if _varies(value) else self.b.splat(value, self._width) for value in values]

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        b = self.b
        if old.op == "access" and len(args) == 2 and not _varies(args[1]) and args[1].op != "const":
            return b.access(args[0], self._offset(self._indices.of(old.args[1]), args[1]))
        if not any(map(_varies, args)):
            return super().instruction(old, args)
        if old.op == "access":
            return b.access(*args)
        if old.op == "load":
            place, mask = self._place(old.args[0], reads=True)
            return b.vector_load(place, self._width, types.size_of(old.type), mask)
        if old.op == "store":
            place, mask = self._place(old.args[0], reads=False)
            b.vector_store(place, self.wide(args[1:])[0], types.size_of(old.args[1].type), mask)
            return old
        if old.op == "pair_dot":
            return self._pair_dot(*self.wide(args))
        op, operands = PLAIN_DIVISIONS.get(old.op, old.op), self.wide(args)
        if op in DIVISIONS and self._mask and args[1].op != "const":  # a lane that is off must not trap
            operands[1] = b.select(self._mask, operands[1], 1)
        return self.emit(op, types.vector(old.type, self._width), tuple(operands), old.attr)

    def _pair_dot(self, x: Value, y: Value) -> Value:
        """Builds a `pair_dot` in the form that LLVM knows as x86's `pmaddwd`."""
        b, count = self.b, 2 * self._width
        halves = [b.resize(b.convert("bitcast", words, types.vector(I16, count)), I32, signed=True) for words in (x, y)]
        products = b("mul", *halves)
        return b("add", *(b.permute([products], range(first, count, 2)) for first in (0, 1)))

    # Addresses

    def _place(self, pointer: Value, reads: bool) -> tuple[Value, Value | None]:
        """A pointer to the first lane's element if the others follow it, or else one for each lane; and the mask."""
        buffer, index = pointer.args
        start = self._indices.of(index).plus(self._lane, -1)
        if self._is_varying(start) or self._lane.atom is None or start.factor(self._lane.atom):
            return self.value(pointer), self._mask
        row = self._code.row_lengths.get(pointer, 1)
        is_in_row = not any(n % self._width for n in (row, start.offset, *(factor for _, factor in start.terms)))
        place = self.b.access(self.value(buffer), self._offset(start, index))
        return place, None if reads and is_in_row else self._mask

    def _is_varying(self, index: Sum) -> bool:
        keys = (self._indices.key_of(atom) for atom, _ in index.terms)
        return any(
            self._is_varying(each.dividend) if isinstance(each, Division) else _varies(self._new(each)) for each in keys
        )

    def _new(self, key: Hashable) -> Value:
        assert isinstance(key, Value)
        return self.value(key)

    def _offset(self, index: Sum, like: Value) -> Value:
        """Builds an index as an i64.

        Loop variables are added after the extension where that cannot wrap, so LLVM steps a pointer.
        """
        late = Sum()
        for atom, factor in reversed(index.terms):
            term = Sum(((atom, factor),))
            fits = self._indices.bounds(late.plus(term))[1] < 1 << 31 or (factor == 1 and not late.terms)
            if factor > 0 and fits and self._indices.is_affine(term):
                late = late.plus(term)
        early = self._indices.build(self.b, index.plus(late, -1), like.type, self._new)
        return self.b("add", self.b.resize(early, I64, signed=True), self._indices.build(self.b, late, I64, self._new))

    # Control flow

    def nest(self, old: Nest, args: tuple[Value, ...]) -> Values:
        b = self.b
        if not any(map(_varies, self.operands(inputs_of(old)))):
            return super().nest(old, args)
        if old.op == "loop":  # of a fold: its first parameter counts, alike in all lanes
            head, body = old.blocks

            def following(*_: object) -> Values:
                counter, *totals = self.inline(body)
                return [counter, *self.wide(totals)]

            return b.loop([args[0], *self.wide(args[1:])], partial(self.loop_head, head), following)
        if not _varies(args[0]):
            then, otherwise = (partial(self._wide_results, block) for block in old.blocks)
            return b.if_(args[0], then, otherwise)
        condition = b("freeze", args[0])
        arms = [self._masked(block, mask) for block, mask in zip(old.blocks, (condition, b.not_(condition)))]
        return [b.select(condition, *choices) for choices in zip(*arms)]

    def _wide_results(self, block: Block) -> Values:
        return self.wide(self.inline(block))

    def _masked(self, block: Block, condition: Value) -> Values:
        """Builds an arm under a mask.

        It runs only if some lane takes it, so what its lanes share is safe to compute.
        """
        if all(value.op in SPECULATABLE for value in block.body):
            return self._wide_results(block)
        b, outer = self.b, self._mask
        self._mask = b("and", outer, condition) if outer else condition
        bits = b.convert("bitcast", self._mask, types.integer(self._width))
        unused = [undefined(types.vector(value.type, self._width)) for value in block.exit.args]
        results = b.if_(b("ne", bits, constant(bits.type, 0)), partial(self._wide_results, block), lambda: unused)
        self._mask = outer
        return results


def _varies(value: Value) -> bool:
    return value.type.kind == "vector"
