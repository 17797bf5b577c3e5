"""Tells make and ninja which files each output was made from, in the form of `gcc -MD -MP`."""

import os
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from spvforge.build.outputs import write_file
from spvforge.build.summary import warn

_MISREAD = r"[\x00-\x1f%=;|*<>^`]|\\$"  # No spelling of these suits both tools.


class Rule(NamedTuple):
    outputs: Sequence[str]
    inputs: Sequence[str]


def write_depfile(path: str, rules: Iterable[Rule]) -> None:
    """Also renews each output that is older than an input, or those tools would ask for it for ever. Raises OSError."""
    rules = [Rule(outputs, list(dict.fromkeys(inputs))) for outputs, inputs in rules if outputs]
    names = {name for rule in rules for name in (*rule.outputs, *rule.inputs)}
    for name in sorted(names):
        if found := re.search(_MISREAD, name):
            warn(f"make or ninja may misread {name!r} in {path}, because of the {found[0]!r}")
    lines = [
        " \\\n  ".join([" ".join(map(_escape, outputs)) + ":", *map(_escape, inputs)]) for outputs, inputs in rules
    ]
    # With a rule of its own, an input that is later deleted does not stop make.
    lines += dict.fromkeys(f"{_escape(name)}:" for rule in rules for name in rule.inputs)
    write_file(path, os.fsencode("".join(f"{line}\n" for line in lines)))
    for rule in rules:
        _renew(rule)


def _escape(path: str) -> str:
    path = path.replace(os.sep, "/").replace("$", "$$").replace("\n", "?")
    return re.sub(r"(\\*)([ #]|:(?!/))", r"\1\1\\\2", path)


def _renew(rule: Rule) -> None:
    newest = max((os.stat(name).st_mtime_ns for name in rule.inputs if os.path.exists(name)), default=0)
    for output in rule.outputs:
        if os.path.isfile(output) and os.stat(output).st_mtime_ns < newest:
            os.utime(output)
