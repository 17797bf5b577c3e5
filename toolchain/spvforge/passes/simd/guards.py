"""Tests with a few scalar instructions whether all lanes of a gang pass, or all fail, a bounds guard."""

from collections.abc import Iterator
from functools import partial, reduce

from spvforge.ir import ops
from spvforge.ir.nodes import Block, Nest, Value, count_instructions, instructions_in, results_of, signed
from spvforge.passes.simd.gang import Gang
from spvforge.passes.simd.strides import VARYING, Strides

_MOST_DEPTH = 6
_OPPOSITE = {"lt": "ge", "ge": "lt", "le": "gt", "gt": "le"}


def can_tell(strides: Strides, condition: Value, truth: bool, depth: int = 0) -> bool:
    """Whether `surely` can test that `condition` is `truth` in every lane."""
    op, args = condition.op, condition.args
    if strides.is_uniform(condition):
        return True
    if op in ops.INT_COMPARE:
        has_strides = all(strides.of(arg) != VARYING for arg in args)
        return has_strides and any(map(strides.is_uniform, args)) and op != ("eq" if truth else "ne")
    if depth == _MOST_DEPTH or op not in ("and", "or", "xor"):
        return False
    if op == "xor":
        return args[1].op == "const" and can_tell(strides, args[0], _before_xor(condition, truth), depth + 1)
    parts = [can_tell(strides, arg, truth, depth + 1) for arg in args]
    return all(parts) if _needs_all_parts(condition, truth) else any(parts)


def _before_xor(xor: Value, truth: bool) -> bool:
    """What the first operand of an xor with a constant must be, for the result to be `truth`."""
    return not truth if xor.args[1].literal else truth


def _needs_all_parts(logical: Value, truth: bool) -> bool:
    """Whether each operand must be `truth`, as for a true `and` or a false `or`. Otherwise one is enough."""
    return (logical.op == "and") == truth


def _tested(strides: Strides, condition: Value, truth: bool, depth: int = 0) -> Iterator[Value]:
    """The values whose first lanes `surely` reads."""
    if strides.is_uniform(condition):
        yield condition
    elif condition.op in ops.INT_COMPARE:
        yield from condition.args
    else:
        for part, wanted in _parts(strides, condition, truth, depth):
            yield from _tested(strides, part, wanted, depth + 1)


def _parts(strides: Strides, logical: Value, truth: bool, depth: int) -> list[tuple[Value, bool]]:
    """The operands of an and, or or xor that can be tested, and for what."""
    if logical.op == "xor":
        return [(logical.args[0], _before_xor(logical, truth))]
    return [(arg, truth) for arg in logical.args if can_tell(strides, arg, truth, depth + 1)]


def surely(gang: Gang, condition: Value, truth: bool, depth: int = 0) -> Value:
    """A scalar that is true only if `condition` is `truth` in every lane."""
    if gang.strides.is_uniform(condition):
        frozen = gang.frozen(gang.first(condition))
        return frozen if truth else gang.b.not_(frozen)
    if condition.op in ops.INT_COMPARE:
        return gang.frozen(_surely_compares(gang, condition, truth))
    tests = [surely(gang, part, wanted, depth + 1) for part, wanted in _parts(gang.strides, condition, truth, depth)]
    return reduce(partial(gang.b, "and" if _needs_all_parts(condition, truth) else "or"), tests)


def _surely_compares(gang: Gang, comparison: Value, truth: bool) -> Value:
    b, op, (left, right) = gang.b, comparison.op, comparison.args
    moving, fixed = (right, left) if gang.strides.is_uniform(left) else (left, right)
    stride, first, bound = gang.strides.stride(moving), gang.first(moving), gang.first(fixed)
    if op in ("eq", "ne"):
        distance = b("sub", bound, first) if stride > 0 else b("sub", first, bound)
        return gang.all_of([gang.holds(moving), b("ugt", distance, abs(stride) * (gang.lanes - 1))])
    sign, relation = op[0], op[1:] if truth else _OPPOSITE[op[1:]]
    must_be_low = (relation[0] == "l") == (moving is left)
    hardest = gang.last(moving) if must_be_low == (stride > 0) else first
    passes = b(sign + relation, hardest, bound) if moving is left else b(sign + relation, bound, hardest)
    return gang.all_of([gang.holds(moving), gang.keeps_order(moving, is_signed=sign == "s"), passes])


def main_way(guard: Nest) -> bool:
    """Whether the first arm of an `if` is the one that most gangs are thought to take: the larger."""
    return count_instructions(guard.blocks[0]) >= count_instructions(guard.blocks[1])


class EarlyGuards:
    """Finds the guards in a block that can be tested before it starts, and the instructions that this takes.

    `ways` has what each guard's condition can be tested for, with its main way first.
    """

    def __init__(self, block: Block, strides: Strides) -> None:
        self._strides = strides
        self._late: set[Value] = set()  # what cannot be computed before the block starts
        self.ways: dict[Nest, list[bool]] = {}
        self._scan(block, is_start=True, has_all_lanes=True)
        needed: set[Value] = set()
        pending = [v for guard, ways in self.ways.items() for way in ways for v in _tested(strides, guard.args[0], way)]
        for value in pending:
            if value not in needed:
                needed.add(value)
                pending += value.args
        self.instructions = [value for value in _in_order(block) if value in needed]

    def _scan(self, block: Block, is_start: bool, has_all_lanes: bool) -> None:
        """Notes the late values and the guards of a block.

        While `is_start`, the code is sure to run and nothing has been written yet.
        """
        if not is_start:
            self._late.update(block.params)
        for value in block.body:
            is_start = is_start and not _has_effect(value)
            if isinstance(value, Nest):
                self._late.update(results_of(value))
                if has_all_lanes and value.op == "if" and self._strides.is_divergent(value):
                    self._consider(value)
                stays_whole = value in self.ways or not self._strides.is_divergent(value)
                for nested in value.blocks:
                    self._scan(nested, is_start=False, has_all_lanes=has_all_lanes and stays_whole)
            elif not (is_start or _is_harmless(value)) or not self._is_early_scalar(value):
                self._late.add(value)

    def _is_early_scalar(self, value: Value) -> bool:
        return self._strides.of(value) != VARYING and self._late.isdisjoint(value.args)

    def _consider(self, guard: Nest) -> None:
        main, condition = main_way(guard), guard.args[0]
        if self._can_tell_early(condition, main):
            self.ways[guard] = [main, not main] if self._can_tell_early(condition, not main) else [main]

    def _can_tell_early(self, condition: Value, truth: bool) -> bool:
        strides = self._strides
        return can_tell(strides, condition, truth) and self._late.isdisjoint(_tested(strides, condition, truth))


def _in_order(block: Block) -> Iterator[Value]:
    """The instructions of a block and of its nests, each after its operands."""
    for value in block.body:
        yield value
        for nested in value.blocks if isinstance(value, Nest) else ():
            yield from _in_order(nested)


def _is_harmless(value: Value) -> bool:
    is_safe_division = value.op in ops.DIVISIONS and value.args[1].op == "const" and signed(value.args[1]) > 0
    return value.op in ops.SPECULATABLE or is_safe_division


def _has_effect(value: Value) -> bool:
    if isinstance(value, Nest):
        return any(inner.op in ops.EFFECTS for block in value.blocks for inner in instructions_in(block))
    return value.op in ops.EFFECTS
