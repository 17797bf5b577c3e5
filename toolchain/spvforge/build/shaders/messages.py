"""Reads what glslc, glslang and clang print as diagnostics."""

import os
import re

from spvforge.diagnostics import Diagnostic, printable

_LINE = r":(?P<line>\d+)(?::(?P<column>\d+))?"
_LIKE_GCC = rf"(?:(?P<file>.+?)(?:{_LINE})?: )??(?:fatal )?(?P<severity>error|warning|note): "
_LIKE_GLSLANG = rf"(?P<severity>ERROR|WARNING): (?:(?P<file>[^:]+){_LINE}: )?"
_NOISE = r"In file included from |.*(compilation terminated|(errors?|warnings?|No code|is not) generated)"
_MOST_MESSAGES = 60


def read_messages(output: str) -> list[Diagnostic]:
    """A column counts bytes, and is 0 where the compiler gives none."""
    found: list[Diagnostic] = []
    is_open = False  # The last message may go on in the next line.
    for line in map(str.rstrip, output.splitlines()):
        if not line or re.match(_NOISE, line):
            is_open = False
        elif head := re.match(_LIKE_GLSLANG, line) or re.match(_LIKE_GCC, line):
            message = printable(re.sub(r"^'' : +", "", line[head.end() :]))
            number, column = int(head["line"] or 0), int(head["column"] or 0)
            file = os.path.normpath(head["file"]) if number else ""
            diagnostic = Diagnostic(head["severity"].lower(), message, number, column, file=file)
            is_open = not number or diagnostic.severity == "note" or diagnostic not in found
            if is_open:
                found.append(diagnostic)
        elif is_open:
            found[-1] = found[-1]._replace(message=printable(f"{found[-1].message}\n{line}"))
    if any(each.severity == "error" and each.line for each in found):  # glslang goes on to link what is left.
        found = [each for each in found if not each.message.startswith("Linking ")]
    return found[:_MOST_MESSAGES]
