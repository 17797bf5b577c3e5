"""The aliases of types and attributes, `!name = ...` and `#name = ...`."""

from collections.abc import Callable
from typing import Any, NamedTuple

from spvforge import limits
from spvforge.diagnostics import SourceError, suggest
from spvforge.front.syntax.attributes import DialectAttribute
from spvforge.front.syntax.cursor import Cursor


class _Expansion(NamedTuple):
    """How large an alias is when it is written out. A few lines of aliases can stand for more than any memory holds."""

    uses: int  # of other aliases
    depth: int


class Aliases:
    def __init__(self, cursor: Cursor) -> None:
        self.values: dict[str, Any] = {}  # by name, with its `!` or `#`
        self._cursor = cursor
        self._expansions: dict[str, _Expansion] = {}  # of those that can hold others
        self._current = _Expansion(0, 0)  # of the one that is being defined

    def define(self, read: Callable[[], Any]) -> None:
        """Reads a definition. `read` reads what follows its `=`."""
        cursor = self._cursor
        at = cursor.at
        name = cursor.take()
        cursor.expect("=")
        if name in self.values:
            raise SourceError(f"the alias '{name}' is defined twice", at)
        self._current = _Expansion(0, 0)
        value = self.values[name] = read()
        if isinstance(value, list | dict | DialectAttribute):
            uses, depth = self._current
            if uses > limits.ALIAS_USES or depth > limits.NESTING:
                most = f"{limits.ALIAS_USES:,} other aliases, or {limits.NESTING:,} levels"
                raise SourceError(f"this alias stands for more than the limit of {most}", at)
            self._expansions[name] = _Expansion(uses + 1, depth + 1)

    def use(self) -> Any:
        """Reads the name of an alias, and gives what it stands for."""
        cursor = self._cursor
        name = cursor.peek()
        if name not in self.values:
            raise cursor.error(f"the alias '{name}' is not defined{suggest(name, self.values)}")
        used = self._expansions.get(name, _Expansion(1, 0))
        levels_around = max(0, cursor.depth - 2)  # the cursor also counts the definition's own level, and this name's
        self._current = _Expansion(self._current.uses + used.uses, max(self._current.depth, levels_around + used.depth))
        return self.values[cursor.take()]
