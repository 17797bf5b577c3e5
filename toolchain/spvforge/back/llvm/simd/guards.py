"""Tests with a few scalar instructions whether all lanes of a gang pass, or all fail, a bounds guard."""

from spvforge.back.llvm.simd.memory import MemoryWriter
from spvforge.ir import ops
from spvforge.ir.nodes import Value

_MOST_DEPTH = 6
_OPPOSITE = {"lt": "ge", "ge": "lt", "le": "gt", "gt": "le"}


class GuardWriter(MemoryWriter):
    def can_tell(self, condition: Value, truth: bool, depth: int = 0) -> bool:
        """Whether `surely` can test for it."""
        op, args = condition.op, condition.args
        if self.strides.is_uniform(condition):
            return True
        if op in ops.INT_COMPARE:
            has_strides = all(self.strides.of(arg).stride is not None for arg in args)
            return has_strides and any(map(self.strides.is_uniform, args)) and op != ("eq" if truth else "ne")
        if depth == _MOST_DEPTH:
            return False
        if op == "xor":
            return args[1].op == "const" and self.can_tell(args[0], truth != args[1].literal, depth + 1)
        if op not in ("and", "or"):
            return False
        parts = [self.can_tell(arg, truth, depth + 1) for arg in args]
        return all(parts) if (op == "and") == truth else any(parts)

    def surely(self, condition: Value, truth: bool, depth: int = 0) -> str:
        """A scalar that is true only if `condition` is `truth` in every lane."""
        op, args = condition.op, condition.args
        if self.strides.is_uniform(condition):
            frozen = self.emit(f"freeze {self.typed(condition)}")
            return frozen if truth else self.emit(f"xor i1 {frozen}, true")
        if op in ops.INT_COMPARE:
            return self.emit(f"freeze i1 {self._surely_compares(condition, truth)}")
        if op == "xor":
            return self.surely(args[0], truth != args[1].literal, depth + 1)
        parts = [self.surely(arg, truth, depth + 1) for arg in args if self.can_tell(arg, truth, depth + 1)]
        return self.emit(f"{'and' if (op == 'and') == truth else 'or'} i1 {parts[0]}, {parts[-1]}")

    def _surely_compares(self, comparison: Value, truth: bool) -> str | None:
        op, (left, right) = comparison.op, comparison.args
        moving, fixed = (right, left) if self.strides.is_uniform(left) else (left, right)
        stride, guessed = self.strides.of(moving)
        assert stride is not None
        type, first, bound = moving.type, self.names[moving], self.names[fixed]
        needs = [self.guesses[moving] if guessed else None]
        if op in ("eq", "ne"):
            distance = self.emit(f"sub {type} {bound}, {first}" if stride > 0 else f"sub {type} {first}, {bound}")
            return self.both([*needs, self.emit(f"icmp ugt {type} {distance}, {abs(stride) * (self.lanes - 1)}")])
        relation = op[1:] if truth else _OPPOSITE[op[1:]]
        last, in_order = self.keeps_order(moving, op[0] == "s")
        must_be_low = (relation[0] == "l") == (moving is left)
        hardest = last if must_be_low == (stride > 0) else first
        operands = f"{hardest}, {bound}" if moving is left else f"{bound}, {hardest}"
        return self.both([*needs, in_order, self.emit(f"icmp {op[0]}{relation} {type} {operands}")])
