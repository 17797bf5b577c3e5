"""Notes where the functions and globals of host code start, as the parser passes over them.

Host code beside a module for a device may be in any dialect, so only what a named program reaches is read.
"""

from collections.abc import Collection, Iterator

from spvforge.diagnostics import SourceError, suggest
from spvforge.front.syntax.cursor import Cursor
from spvforge.front.syntax.tree import Operation

_DEFINERS = ("func.func", "memref.global")


def no_such_program(name: str, names: Collection[str]) -> SourceError:
    return SourceError(f"there is no host function '@{name}' to be a program{suggest(name, names)}")


class HostMembers:
    """Those of one module. `ops` is the list of the members that have been read."""

    def __init__(self, tokens: list[str], ops: list[Operation]) -> None:
        self.ops = ops
        self.unread: dict[str, list[int]] = {}  # by name: the start of each definition
        self._cursor = Cursor(tokens)
        self._unnamed: int | None = None  # the start of the member whose name is still to come

    def note(self, start: int, end: int) -> None:
        """The parser has passed over these tokens: one, or a bracket with all that it holds."""
        tokens = self._cursor.tokens
        if tokens[start].strip('"') in _DEFINERS:
            self._unnamed = start
        elif self._unnamed is not None and (name := self._name_in(start, end)):
            self.unread.setdefault(name, []).append(self._unnamed)
            self._unnamed = None

    def _name_in(self, start: int, end: int) -> str | None:
        tokens = self._cursor.tokens
        if tokens[start] == "{" and "sym_name" in tokens[start:end]:  # the generic form
            return self._text_at(tokens.index("sym_name", start) + 2)
        return self._text_at(start) if tokens[start].startswith("@") else None

    def _text_at(self, at: int) -> str | None:
        cursor = self._cursor
        cursor.at = at
        try:
            return cursor.symbol() if cursor.peek().startswith("@") else cursor.string()
        except SourceError:
            return None

    def used_in(self, start: int, end: int) -> Iterator[str]:
        """The symbols of this module that the tokens name. Those in a path such as `@a::@b` are another's."""
        tokens = self._cursor.tokens
        for at in range(start, end):
            is_nested = tokens[at - 2 : at] == [":", ":"]
            if tokens[at].startswith("@") and not is_nested and (name := self._text_at(at)):
                yield name
