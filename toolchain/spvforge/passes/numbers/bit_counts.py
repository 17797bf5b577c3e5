"""Counts bits in 32-bit words, the only width at which Vulkan can.

    %1: i16 = ctlz %0    becomes    %1: i16 = trunc (sub (ctlz (zext %0)), 16)

Needs `narrow_integers`, which leaves no width between 32 and 64. Afterwards each `ctpop` and `ctlz` is of an `i32`.
"""

from spvforge.ir.formulas.word_pairs import Pair, count_bits
from spvforge.ir.nodes import Function, Value
from spvforge.ir.ops import INT_UNARY
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import I32, I64


class BitCounts(Rewriter):
    def applies(self, function: Function) -> bool:
        return self.target.api == "vulkan" and not INT_UNARY.isdisjoint(function.ops)

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        if old.op not in INT_UNARY or old.type is I32:
            return super().instruction(old, args)
        b, low = self.b, self.b.resize(args[0], I32)
        if old.type is not I64:
            count = b("sub", b(old.op, low), 32 - old.type.bits if old.op == "ctlz" else 0)
        else:
            count = count_bits(b, old.op, Pair(low, b.resize(b("lshr", args[0], 32), I32)))
        return b.resize(count, old.type)
