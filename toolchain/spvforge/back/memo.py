"""The table in which a writer keeps its name for each type or value."""

from collections.abc import Callable
from typing import TypeVar

Key = TypeVar("Key")
Name = TypeVar("Name")


class Memo(dict[Key, Name]):
    """Asking for a missing key makes its entry. Unlike a cached function, it also takes entries directly."""

    def __init__(self, make: Callable[[Key], Name]) -> None:
        self._make = make

    def __missing__(self, key: Key) -> Name:
        name = self[key] = self._make(key)
        return name
