"""The lines and columns of tokens, for diagnostics and debug information."""

import re
from bisect import bisect_right

from spvforge.diagnostics import Diagnostic, printable
from spvforge.front.syntax.lexer import decode, token_pattern

_LINE_END = re.compile(r"\r\n?|\n")


class Positions:
    def __init__(self, source: bytes) -> None:
        text = self._text = decode(source)
        self._offsets = [match.start(1) for match in token_pattern(text).finditer(text) if match[1]]
        self._offsets.append(len(text.rstrip()))
        self._line_starts = [0, *(match.end() for match in _LINE_END.finditer(text))]

    def position(self, at: int) -> tuple[int, int]:
        """The line and column of a token."""
        offset = self._offsets[min(at, len(self._offsets) - 1)]
        line = bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1

    def token_at(self, line: int, column: int) -> int:
        """-1 for line 0, which stands for the whole file."""
        if not line:
            return -1
        return bisect_right(self._offsets, self._line_starts[line - 1] + column - 1) - 1

    def diagnostic(self, severity: str, message: str, at: int) -> Diagnostic:
        line, column = self.position(at)
        start = self._line_starts[line - 1]
        end = _LINE_END.search(self._text, start)
        shown = self._text[start : end.start() if end else None].encode("utf-8", "replace").decode()
        return Diagnostic(severity, printable(message), line, column, shown)
