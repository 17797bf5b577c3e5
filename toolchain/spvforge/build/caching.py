"""The policy of the two cache tiers: what is looked up where, and what is kept.

An artifact is stored under the digest of its source's tokens. A source's history, stored under the digest of its
bytes, gives that digest without lexing. On a server, an artifact's name comes from the bytes, for the same reason.
"""

import threading
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from spvforge.build import records
from spvforge.build.history import decode_history, encode_history, known_tokens
from spvforge.build.keys import make_key, recipe_digest
from spvforge.build.unit import Unit
from spvforge.config.settings import CacheSettings
from spvforge_cache.local import LocalStore

if TYPE_CHECKING:
    from spvforge.build.server import Server
    from spvforge_cache.remote import Answer, Bundles

_BYTES_PER_TRANSACTION = 1 << 18  # The last is written after the workers have finished.


def _history_key(unit: Unit) -> bytes:
    return make_key("history", unit.source_digest)


def _artifact_key(unit: Unit, kind: str) -> bytes:
    return make_key("artifact", recipe_digest(unit.options, kind), ascii(unit.tokens or unit.source_digest))


def _remote_name(unit: Unit, kind: str) -> bytes:
    return make_key("name", recipe_digest(unit.options, kind), unit.source_digest)


def _validation_keys(unit: Unit) -> list[bytes]:
    """For each validator whose artifact is at hand."""
    return [
        validator.record_key(unit.artifacts[validator.kind], unit.validator_environment)
        for validator in unit.unvalidated
        if validator.kind in unit.artifacts
    ]


def _records(unit: Unit, kinds: tuple[str, ...]) -> dict[bytes, bytes]:
    """Of a finished unit: those artifacts, and the validations that it has just passed."""
    artifacts = {_artifact_key(unit, kind): records.encode_artifact(unit, kind) for kind in kinds}
    return dict.fromkeys(_validation_keys(unit), b"") | artifacts


def _take_artifacts(unit: Unit, found: Mapping[bytes, bytes]) -> None:
    for kind in unit.missing():
        record = found.get(_artifact_key(unit, kind))
        if record and (compilation := records.decode_artifact(unit, kind, record)):
            unit.add(compilation)


def _take_validations(unit: Unit, found: Mapping[bytes, bytes]) -> None:
    unit.unvalidated = tuple(
        validator
        for validator in unit.unvalidated
        if validator.kind not in unit.artifacts
        or validator.record_key(unit.artifacts[validator.kind], unit.validator_environment) not in found
    )


class Caches:
    """Each `find` method fills in the units that it is given. Threads may share one instance.

    With `shares_server`, the connections and the uploads outlive it, for a process that makes many small builds.
    """

    def __init__(self, settings: CacheSettings, warn: Callable[[str], None], shares_server: bool = False) -> None:
        self._settings = settings
        self._warn = warn
        self.local = LocalStore(settings.directory(), settings.cache_max_size, settings.cache_read_only, warn)
        self.server: Server | None = None
        self.has_server = bool(settings.remote_cache)
        self._shares_server = shares_server
        self._lock = threading.Lock()
        self._unsaved: dict[bytes, bytes] = {}
        self._unsaved_size = 0

    def recall(self, key: bytes, make: Callable[[], bytes]) -> bytes:
        """A small record, which is quick enough to make that only the local cache has it."""
        record = self.local.get([key]).get(key)
        if record is None:
            record = make()
            self._save({key: record})
        return record

    def find_histories(self, units: list[Unit]) -> None:
        keys = [_history_key(unit) for unit in units]
        found = self.local.get(keys)
        for unit, key in zip(units, keys):
            unit.history = decode_history(found.get(key))
            if unit.tokens is None:
                unit.tokens = known_tokens(unit.history)

    def find_artifacts(self, units: list[Unit]) -> None:
        """Where the tokens are unknown, this finds what is stored under the source's bytes."""
        found = self.local.get(_artifact_key(unit, kind) for unit in units for kind in unit.missing())
        for unit in units:
            _take_artifacts(unit, found)

    def find_validations(self, units: list[Unit]) -> None:
        found = self.local.get(key for unit in units for key in _validation_keys(unit))
        for unit in units:
            _take_validations(unit, found)

    def connect(self) -> "Server | None":
        from spvforge.build.server import Server, shared_server  # A local hit needs no HTTP.

        with self._lock:
            if self.has_server and not self.server:
                try:
                    self.server = (shared_server if self._shares_server else Server)(self._settings, self._warn)
                except ValueError as error:
                    self.has_server = False
                    self._warn(f"cannot use the remote cache: {error}")
            return self.server

    def ask(self, unit: Unit) -> "Answer":
        """Asks the connected server for what the unit lacks."""
        assert self.server
        return self.server.store.ask([_remote_name(unit, kind) for kind in unit.missing()])

    def take_bundles(self, unit: Unit, bundles: "Bundles") -> None:
        """Fills in the unit from the server's answer, and keeps that locally."""
        for bundle in bundles:
            if unit.tokens is None:
                unit.tokens = known_tokens(decode_history(bundle.get(_history_key(unit))))
            _take_artifacts(unit, bundle)
            keys = [*(_artifact_key(unit, kind) for kind in unit.kinds), *_validation_keys(unit)]
            self._save({key: bundle[key] for key in keys if key in bundle})
            _take_validations(unit, bundle)
        if not unit.missing():
            unit.origin, unit.is_new = "remote cache", False
            self._add_to_history(unit)

    def keep(self, unit: Unit, compiled: tuple[str, ...]) -> None:
        """Stores a finished unit's new artifacts and validations."""
        self._save(_records(unit, compiled))
        if unit.is_new:
            self._add_to_history(unit)

    def upload(self, unit: Unit) -> None:
        """Sends all of a finished unit to the server, in the background."""
        if self.server and not self._settings.remote_read_only:
            values = _records(unit, unit.kinds) | {_history_key(unit): encode_history([unit.this_build()])}
            self.server.store.put([_remote_name(unit, kind) for kind in unit.kinds], values)

    def flush(self) -> None:
        with self._lock:
            values, self._unsaved, self._unsaved_size = self._unsaved, {}, 0
        self.local.put(values)

    def close(self) -> None:
        self.flush()
        self.local.close()
        if self.server and self._shares_server:
            self.server.store.finish_before_exit()
        elif self.server:
            self.server.store.close()

    def _add_to_history(self, unit: Unit) -> None:
        now = unit.this_build()
        key = _history_key(unit)
        # Another job of this build may have the same source, for another target.
        history = decode_history(self._unsaved.get(key)) or unit.history
        if now not in history:
            self._save({key: encode_history([*history, now])})

    def _save(self, values: Mapping[bytes, bytes]) -> None:
        with self._lock:
            self._unsaved.update(values)
            self._unsaved_size += sum(map(len, values.values()))
        if self._unsaved_size > _BYTES_PER_TRANSACTION:
            self.flush()
