"""Keeps one object for each type and constant, for only as long as something uses it.

A process may compile any number of sources, so no table that a source can add to may keep its entries for good.
"""

import os
import threading
from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Generic, ParamSpec, TypeVar, cast
from weakref import WeakValueDictionary

Item = TypeVar("Item")
Key = ParamSpec("Key")

RECENT = 1024  # the size of a cache whose keys a source chooses

_lock = threading.Lock()  # WeakValueDictionary.setdefault takes several steps
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


class InternTable(Generic[Item]):
    def __init__(self) -> None:
        self._alive: WeakValueDictionary[Hashable, Item] = WeakValueDictionary()
        self.get = self._alive.get

    def add(self, key: Hashable, item: Item) -> Item:
        """Gives `item`, or the one that has this key already."""
        with _lock:
            return self._alive.setdefault(key, item)


def interned(make: Callable[Key, Item]) -> Callable[Key, Item]:
    """Has `make` give the same object for the same positional arguments. The recent ones are found fastest."""
    table: InternTable[Item] = InternTable()

    @lru_cache(maxsize=RECENT)
    def find(*key: Hashable) -> Item:
        return table.add(key, cast("Callable[..., Item]", make)(*key))

    return cast("Callable[Key, Item]", find)
