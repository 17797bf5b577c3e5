"""Limits LLVM's work on a very large function, for which its time would grow with the square of the size.

A *large* function skips the optimiser. A *huge* one also gets the quick instruction selector.
"""

import re
from collections.abc import Sequence
from itertools import groupby

from spvforge.ir.attributes import Unrolling
from spvforge.ir.nodes import Function, instructions_in

HUGE = "noinline nounwind optnone"
_MARK = '"spvforge-large"'
_LARGE = f"{HUGE} {_MARK}"
_LARGE_GROUP = re.compile(f"^(attributes #.*) optnone(?=.*{_MARK})", re.MULTILINE)

_LARGE_LINES, _LARGE_LOOPS = 16_000, 150
_HUGE_LINES, _HUGE_LOOPS, _HUGE_BLOCK = 40_000, 300, 8_000


def count_loops(function: Function) -> int:
    """The function's loops, without those over the lanes of a gang, which cost LLVM little."""
    return sum(value.op == "loop" and value.attr != Unrolling("never") for value in instructions_in(function.block))


def hides_counters(loops: int) -> bool:
    """Whether a function with so many loops must freeze their counters.

    Even the code generator analyses each counter that it sees, against the conditions of all earlier loops.
    """
    return loops > _LARGE_LOOPS


def limiting_attributes(lines: Sequence[str], loops: int) -> str | None:
    """The attributes that limit LLVM's work on a function with this body. None for one of an ordinary size."""
    blocks = (sum(1 for _ in run) for _, run in groupby(lines, lambda line: line.endswith(":")))
    if len(lines) > _HUGE_LINES or loops > _HUGE_LOOPS or (len(lines) > _HUGE_BLOCK and max(blocks) > _HUGE_BLOCK):
        return HUGE
    return _LARGE if len(lines) > _LARGE_LINES or loops > _LARGE_LOOPS else None


def has_large_functions(text: str) -> bool:
    return _LARGE in text


def for_code_generator(printed: str) -> str:
    """A module as LLVM prints it after the optimiser, in which the large functions are ordinary again."""
    return _LARGE_GROUP.sub(r"\1", printed)
