"""Runs a case on upstream and on our targets, and says how they differ."""

import re
import traceback
from contextlib import nullcontext
from typing import NamedTuple

from harness import compare, oracle, run
from harness.compiling import vectors_as_loops
from spvforge.diagnostics import CompileError

_TIMEOUT = 30


class Failure(NamedTuple):
    target: str
    message: str

    def kind(self):
        """What must stay the same while a case shrinks: the gist of the message, without names and numbers."""
        gist = "wrong result" if self.message.startswith("wrong result") else self.message.splitlines()[0]
        return self.target, re.sub(r"'.*?'|\d+", "", gist)[:80]


def _in_groups_of_one(case):
    """The same invocations, and their grid. PoCL miscompiles some nested loops in larger groups."""
    return case.source.replace(f"array<i32: {case.setup.block}, 1, 1>", "array<i32: 1, 1, 1>"), case.setup.invocations


def failures(case, targets=None):
    setup = case.setup
    try:
        expected = oracle(case.source, case.arguments, setup.grid, index_bits=setup.oracle_index_bits, timeout=_TIMEOUT)
    except AssertionError as error:
        return [Failure("upstream", str(error))]
    found = []
    for target in setup.targets if targets is None else targets:
        options = {"index_bits": setup.index_bits, "scalars": setup.scalars, "timeout": _TIMEOUT}
        source, grid = _in_groups_of_one(case) if target.startswith("opencl") else (case.source, setup.grid)
        try:
            with vectors_as_loops() if setup.has_long_vectors else nullcontext():
                outputs = run(source, case.arguments, grid, target, **options)
            compare(outputs, case.arguments, expected, "wrong result")
        except (AssertionError, CompileError) as error:
            found.append(Failure(target, str(error)))
        except Exception as error:
            found.append(Failure(target, f"{error!r}\n{traceback.format_exc(limit=-4)}"))
    return found
