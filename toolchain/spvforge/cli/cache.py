"""`spvforge cache`: upkeep of the local cache."""

import argparse
import json
import re
import sys
import time
from contextlib import closing
from datetime import datetime

from spvforge.build.summary import warn
from spvforge.cli.flags import UsageError, add_local_cache_flags
from spvforge.config.settings import CacheSettings, make_cache_settings
from spvforge_cache.local import LocalStore, StoreError

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("action", choices=("stats", "prune", "verify", "clear"))
    add("--unused-since", type=_moment, metavar="WHEN", help="for prune: an age such as 30d, or an ISO 8601 time")
    add("--json", action="store_true", help="for stats: print JSON")
    add_local_cache_flags(add)


def run(arguments: argparse.Namespace) -> int:
    settings = make_cache_settings(vars(arguments))
    action = arguments.action
    if arguments.unused_since is not None and action != "prune":
        raise UsageError("--unused-since goes with 'cache prune'")
    if settings.cache_read_only and action in ("prune", "clear"):
        raise UsageError(f"cannot {action} the cache in read-only mode")
    with closing(LocalStore(settings.directory(), settings.cache_max_size, settings.cache_read_only, warn)) as store:
        try:
            message, status = _act(store, settings, arguments)
        except StoreError as error:
            advice = "; 'spvforge cache verify' repairs it" if error.is_damage else ""
            print(f"spvforge: error: {error}{advice}", file=sys.stderr)
            return 1
    print(message)
    return status


def _act(store: LocalStore, settings: CacheSettings, arguments: argparse.Namespace) -> tuple[str, int]:
    """What to print, and the exit status."""
    store.check_path()
    if arguments.action == "stats":
        return _stats(store, settings.cache_max_size, arguments.json), 0
    if not store.exists():
        return f"spvforge: there is no cache in {store.directory}", 0
    if arguments.action == "verify":
        return _verify(store, settings.cache_read_only)
    if arguments.action == "clear":
        store.clear()
        return f"spvforge: cleared the cache in {store.directory}", 0
    before, _ = store.usage()
    store.prune(arguments.unused_since)
    after, size = store.usage()
    return f"spvforge: removed {before - after} entries; {_size(size)} remain", 0


def _stats(store: LocalStore, max_size: int, as_json: bool) -> str:
    entries, size = store.usage()
    if as_json:
        return json.dumps({"directory": store.directory, "entries": entries, "size": size, "max_size": max_size})
    return f"directory: {store.directory}\nentries:   {entries}\nsize:      {_size(size)} of {_size(max_size)}"


def _verify(store: LocalStore, read_only: bool) -> tuple[str, int]:
    """Fails only if damage remains."""
    try:
        damaged = store.verify()
    except StoreError as error:
        if not error.is_damage:
            raise
        if read_only:
            return "spvforge: the database is damaged", 1
        store.reset()
        return "spvforge: the database is damaged, and was removed", 0
    entries, _ = store.usage()
    if read_only or not damaged:
        return f"spvforge: {entries - damaged} entries are sound, {damaged} damaged", int(damaged > 0)
    return f"spvforge: {entries} entries are sound, {damaged} damaged and removed", 0


def _moment(text: str) -> float:
    if age := re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?)([smhdw])", text):
        return time.time() - float(age[1]) * _SECONDS[age[2]]
    try:
        return datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError):
        raise argparse.ArgumentTypeError(f"expected an age such as 30d or 12h, or a date, not '{text}'") from None


def _size(size: int) -> str:
    return f"{size >> 10} KiB" if size < 1 << 20 else f"{size / (1 << 20):.1f} MiB"
