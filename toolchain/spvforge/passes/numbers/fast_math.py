"""Gives float arithmetic the flags of `--fast-math`, unless it is marked STRICT.

    fadd %x, %y    becomes    fadd(reassoc, nsz, arcp, contract, afn) %x, %y

`nnan` and `ninf` are left out: they gain little, and would make poison of the -inf that masks a softmax. This runs
after the passes that add plain arithmetic, and before the emulations, whose every step must be exact.
"""

from spvforge.ir.attributes import STRICT
from spvforge.ir.nodes import Function, Value
from spvforge.ir.ops import TAKES_FAST_MATH
from spvforge.ir.rewriter import Rewriter


class FastMathFlags(Rewriter):
    def applies(self, function: Function) -> bool:
        return self.module.fast_math and not TAKES_FAST_MATH.isdisjoint(function.ops)

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        if old.op not in TAKES_FAST_MATH or old.attr == STRICT:
            return super().instruction(old, args)
        flags = old.fastmath._replace(reassoc=True, nsz=True, arcp=True, contract=True, afn=True)
        return self.emit(old.op, old.type, args, flags)
