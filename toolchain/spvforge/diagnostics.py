"""Located messages about a source, and the exception that carries them to Python callers."""

from collections.abc import Iterable
from typing import NamedTuple

OUT_OF_MEMORY = "out of memory"

_SHOWN_WIDTH = 160
_SIGNS_OF_NO_MEMORY = ("MemoryError", "out of memory", "bad_alloc", "Cannot allocate memory", "failed to map segment")


class Diagnostic(NamedTuple):
    """One message. Lines and columns count from 1; a line of 0 means the whole file, and a column of 0 the line."""

    severity: str  # "error", "warning" or "note"
    message: str
    line: int = 0
    column: int = 0
    source_line: str = ""
    omitted: int = 0  # characters before the column that `source_line` leaves out
    file: str = ""  # the include that it is about; empty for the source itself

    def render(self, path: str) -> str:
        """`path:line:column: error: message`, then the source line and a caret."""
        path = self.file or path
        if not self.line:
            return f"{path}: {self.severity}: {self.message}"
        caret = self.column - self.omitted
        start = max(0, caret - _SHOWN_WIDTH * 3 // 4) if len(self.source_line) > _SHOWN_WIDTH else 0
        shown = "".join(c if c.isprintable() or c == "\t" else "?" for c in self.source_line[start:][:_SHOWN_WIDTH])
        if not self.column:
            return f"{path}:{self.line}: {self.severity}: {self.message}\n{shown}".rstrip("\n")
        indent = "".join(c if c == "\t" else " " for c in shown[: caret - 1 - start])
        return f"{path}:{self.line}:{self.column}: {self.severity}: {self.message}\n{shown}\n{indent}^"


def as_errors(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """With each warning made an error."""
    return [
        each._replace(severity="error", message=f"{each.message} (-Werror)") if each.severity == "warning" else each
        for each in diagnostics
    ]


class CompileError(Exception):
    """A source could not be compiled. `diagnostics` says where and why."""

    def __init__(self, diagnostics: Iterable[Diagnostic], path: str = "<source>") -> None:
        self.diagnostics = tuple(diagnostics)
        self.path = path
        super().__init__(self.diagnostics, path)

    def __str__(self) -> str:
        return "\n".join(diagnostic.render(self.path) for diagnostic in self.diagnostics)


class DeviceError(RuntimeError):
    """There is no such device, it cannot run the kernel, or it failed."""


class SourceError(Exception):
    """Raised inside the compiler. `at` is a token's index (a word's, in a binary), or -1 if the raiser has none."""

    def __init__(self, message: str, at: int = -1, notes: Iterable[tuple[str, int]] = ()) -> None:
        super().__init__(message)
        self.message = message
        self.at = at
        self.notes = tuple(notes)

    def locate(self, at: int) -> "SourceError":
        """Gives the error a place, unless it has one."""
        if self.at < 0:
            self.at = at
        return self


def tells_of_no_memory(text: str) -> bool:
    """Whether it is what Python, LLVM, the C library or the loader says when memory or address space runs out."""
    return any(sign in text for sign in _SIGNS_OF_NO_MEMORY)


def suggest(name: str, known: Iterable[str]) -> str:
    """The end of a message that offers the nearest known name, or nothing if none is near."""
    from difflib import get_close_matches

    by_folded = {candidate.casefold(): candidate for candidate in sorted(known)}
    nearest = get_close_matches(name.casefold()[:200], by_folded, n=1, cutoff=0.7)
    return f"; did you mean '{by_folded[nearest[0]]}'?" if nearest else ""


def printable(message: str) -> str:
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in message[:2000])
