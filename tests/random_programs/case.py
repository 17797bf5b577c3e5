"""A whole random program: its text, how it is judged, and how it shrinks."""

import re
import textwrap
import time
from dataclasses import dataclass, replace

import numpy as np

from harness.comparison import assert_same
from harness.programs import run_program
from random_programs import control, layers  # noqa: F401  (they and their imports add the steps)
from random_programs.writer import STEPS, Writer, names, typed, types


@dataclass
class Case:
    """A value that no statement defines is an argument."""

    values: dict  # by name
    statements: list
    results: list
    options: dict

    def _parts(self):
        """The statements and the arguments that the results need."""
        wanted, live = {result.name for result in self.results}, []
        for statement in reversed(self.statements):
            if any(result.name in wanted for result in statement.results):
                live.insert(0, statement)
                wanted.update(re.findall(r"%v\d+", statement.text))
        wanted -= {result.name for statement in live for result in statement.results}
        return live, [value for name, value in self.values.items() if name in wanted]

    @property
    def source(self):
        statements, arguments = self._parts()
        body = "\n".join([*(statement.text for statement in statements), f"return {typed(self.results)}"])
        parameters = names(f"{argument}: {argument.type}" for argument in arguments)
        return f"func.func @main({parameters}) -> ({types(self.results)}) {{\n{textwrap.indent(body, '  ')}\n}}\n"

    @property
    def arguments(self):
        return [argument.data for argument in self._parts()[1]]

    def failure(self, devices):
        """A message, unless all results are right. Either zero will do for the other."""
        source, arguments = self.source, self.arguments
        try:
            for device in devices:
                arrays = run_program(source, arguments, device, **self.options).results
                for number, (array, result) in enumerate(zip(arrays, self.results, strict=True)):
                    what, expected = f"result {number} on {device}", np.asarray(result.data)
                    assert array.shape == expected.shape, f"{what} has the shape {array.shape}, not {expected.shape}"
                    assert_same(array, expected, what, atol=1e-4 * (1 + abs(expected).max()) if result.rounds else 1e-9)
        except Exception as error:
            return f"{type(error).__name__}: {error}"
        return None

    def _smaller(self):
        """Cases with one result, or with arguments in place of one statement."""
        statements = self._parts()[0]
        for value in (result for statement in statements[:-1] for result in statement.results):
            if value.shape is not None:
                yield replace(self, results=[value])
        for result in self.results if len(self.results) > 1 else ():
            yield replace(self, results=[other for other in self.results if other is not result])
        for statement in reversed(statements):
            yield replace(self, statements=[other for other in statements if other is not statement])

    def shrunk(self, still_fails, seconds):
        case, deadline = self, time.monotonic() + seconds
        while smaller := next((c for c in case._smaller() if time.monotonic() < deadline and still_fails(c)), None):
            case = smaller
        return case


def write_case(seed, only_layers=False):
    w = Writer(seed, [step for step in STEPS if not only_layers or step.__module__ == layers.__name__])
    w.write_steps(w.random.randint(1, 2) if only_layers else w.random.randint(2, 10))
    made = [result for statement in w.statements for result in statement.results]
    text = "\n".join(statement.text for statement in w.statements)
    results = [value for value in w.tensors if len(re.findall(rf"{value}\b", text)) < 2 or w.chance(0.08)]
    options = {"index_bits": w.random.choice((32, 32, 64)), "target": w.random.choice((None, "vulkan1.1+Float64"))}
    values = {value.name: value for value in w.arguments + made}
    return Case(values, w.statements, results + w.rounded or w.tensors[-1:], options)
