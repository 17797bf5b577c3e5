"""Unrolls a short loop around barriers, so that each round knows how many invocations take part in it.

    loop %step = 0 to 8 {                          becomes    invocations { if %id < 128 { ... } }
      invocations { if %id < 128 >> %step { ... } }           invocations { if %id < 64 { ... } }    and six more

A tree reduction then needs masks only in the rounds that are narrower than a vector.
"""

from spvforge.ir.builder import Values
from spvforge.ir.nodes import Function, Nest, Value, count_instructions, instructions_in
from spvforge.ir.rewriter import Rewriter
from spvforge.passes.simd.trips import count_of, inline_trips

_MOST_ROUNDS = 10  # of a tree over 1,024 invocations
_MOST_INSTRUCTIONS = 400  # of a function's unrolled loops together


class UnrollRounds(Rewriter):
    def applies(self, function: Function) -> bool:
        if not {"invocations", "loop"} <= function.ops:
            return False
        loops = (value for value in instructions_in(function.block) if isinstance(value, Nest))
        return 0 < sum(_rounds(loop) * count_instructions(loop.blocks[-1]) for loop in loops) <= _MOST_INSTRUCTIONS

    def nest(self, old: Nest, args: tuple[Value, ...]) -> Values:
        if not (rounds := _rounds(old)):
            return super().nest(old, args)
        return self.inline(old.blocks[0], inline_trips(self, old, args, rounds))


def _rounds(loop: Nest) -> int:
    """The trips of a short innermost loop around `invocations`, and 0 for any other nest."""
    if loop.op != "loop" or not (count := count_of(loop)) or count.trips > _MOST_ROUNDS:
        return 0
    head, body = loop.blocks
    inside = {value.op for value in instructions_in(body)}
    return count.trips if len(head.body) == 1 and "invocations" in inside and "loop" not in inside else 0
