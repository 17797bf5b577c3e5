"""What the rest of the compiler needs from a file, whether it is text or a binary."""

from collections.abc import Collection, Sequence
from typing import NamedTuple, Protocol

from spvforge.diagnostics import Diagnostic, SourceError
from spvforge.front.syntax.tree import Operation


class ParsedFile(NamedTuple):
    ops: Sequence[Operation]  # those at the top of the file
    tokens: Sequence[str]  # by place; where a value is defined, its `%name`
    broken: Collection[Operation] = ()  # the functions whose bodies could not be parsed


class Source(Protocol):
    """A file. A place in it, `at`, is the index of a token or of a word."""

    def parse(self, errors: list[SourceError], warnings: list[SourceError]) -> ParsedFile:
        """Adds to `errors` those after which parsing could go on, and raises any other."""

    def position(self, at: int) -> tuple[int, int]:
        """The line and column of a place, for debug information."""

    def diagnostic(self, severity: str, message: str, at: int) -> Diagnostic: ...
