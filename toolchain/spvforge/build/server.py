"""A remote cache as builds use it: its store, and what they have learnt about whether its answers are worth a wait."""

import os
import time
from collections.abc import Callable
from typing import NamedTuple

from spvforge.config.settings import CacheSettings, remote_credentials
from spvforge_cache.remote import RemoteStore

_ROUND_TRIPS_PER_HIT = 2
_PENALTY_FOR_A_MISS = 5  # Misses come in runs, so a wait in vain says much about the next.
_SECONDS_SHARED = 60  # After this, a long-lived process gives a failed server another chance.


class Server:
    """Threads may share it. Raises ValueError for a wrong address, token or proxy.

    Sources that are built one at a time each take their own round trips. The credit keeps those from costing much
    more than they save: waiting spends it, and hits earn it.
    """

    def __init__(self, settings: CacheSettings, warn: Callable[[str], None]) -> None:
        url, patience = str(settings.remote_cache), settings.remote_timeout
        self.store = RemoteStore(url, remote_credentials(), settings.remote_read_only, patience, warn)
        self.last_was_hit = False
        self._credit = patience

    def is_worth_waiting(self, saving: float) -> bool:
        """For one source, on which a hit would save that many seconds."""
        round_trip = self.store.round_trip()
        return self._credit > _ROUND_TRIPS_PER_HIT * round_trip or saving > _PENALTY_FOR_A_MISS * round_trip

    def record_wait(self, seconds: float, saved: float) -> None:
        self._credit = max(0, self._credit + (saved - seconds if saved else -_PENALTY_FOR_A_MISS * seconds))

    def record_unused_hit(self, seconds: float) -> None:
        """The work took that long, and the server had its result."""
        self._credit += max(0, seconds - _ROUND_TRIPS_PER_HIT * self.store.round_trip())


class _Shared(NamedTuple):
    surroundings: object
    until: float
    server: Server


_shared: _Shared | None = None


def shared_server(settings: CacheSettings, warn: Callable[[str], None]) -> Server:
    """The server of the last call, with its connections, unless the process has forked or its environment changed."""
    global _shared
    surroundings = (os.getpid(), settings, dict(os.environ))
    if not _shared or _shared.surroundings != surroundings or time.monotonic() > _shared.until:
        _shared = _Shared(surroundings, time.monotonic() + _SECONDS_SHARED, Server(settings, warn))
    return _shared.server
