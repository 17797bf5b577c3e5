"""Where the caches are and how they are used: flags or SCons variables first, then the environment."""

import os
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from platformdirs import user_cache_dir

from spvforge.config.recipe import SettingError, read_flag

_BYTES = {"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40}


class CacheSettings(NamedTuple):
    """The environment variable of a field is SPVFORGE_ and its name in capitals."""

    cache_dir: str | None = None
    no_cache: bool = False
    cache_max_size: int = 1 << 30
    cache_read_only: bool = False
    remote_cache: str | None = None
    remote_read_only: bool = False
    remote_timeout: float = 1.25

    def directory(self) -> str:
        return self.cache_dir or user_cache_dir("spvforge", appauthor=False)


def _size(value: object) -> int:
    if not (match := re.fullmatch(r"([0-9]{1,18}(?:\.[0-9]+)?) ?(?:([kmgt])i?)?b?", str(value).lower())):
        raise ValueError(f"expected a size such as 500M or 2G, not '{value}'")
    return int(float(match[1]) * _BYTES[match[2] or ""])


def _seconds(value: object) -> float:
    if not re.fullmatch(r"[0-9]{1,6}(\.[0-9]+)?", str(value)):
        raise ValueError(f"expected a number of seconds, not '{value}'")
    return float(str(value))


_READERS: dict[str, Callable[[object], Any]] = {
    "cache_dir": str,
    "no_cache": read_flag,
    "cache_max_size": _size,
    "cache_read_only": read_flag,
    "remote_cache": str,
    "remote_read_only": read_flag,
    "remote_timeout": _seconds,
}


def variable_name(setting: str) -> str:
    return f"SPVFORGE_{setting.upper()}"


def make_cache_settings(given: Mapping[str, object]) -> CacheSettings:
    """A setting that is missing or None comes from the environment. Raises SettingError."""
    values = {}
    for name, read in _READERS.items():
        value, origin = given.get(name), name
        if value is None:
            value, origin = os.environ.get(variable_name(name), ""), variable_name(name)
        try:
            if value != "":
                values[name] = read(value)
        except ValueError as error:
            raise SettingError(origin, str(error)) from None
    return CacheSettings(**values)


def remote_credentials() -> str | tuple[str, str] | None:
    if token := os.environ.get("SPVFORGE_REMOTE_TOKEN", "").strip():
        return token
    user = os.environ.get("SPVFORGE_REMOTE_USER")
    return (user, os.environ.get("SPVFORGE_REMOTE_PASSWORD", "")) if user else None
