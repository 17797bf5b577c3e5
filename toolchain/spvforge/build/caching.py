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
from spvforge.config.settings import CacheSettings, remote_credentials
from spvforge_cache.local import LocalStore

if TYPE_CHECKING:
    from spvforge_cache.remote import RemoteStore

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
    """Each `find` method fills in the units that it is given. Threads may share one instance."""

    def __init__(self, settings: CacheSettings, warn: Callable[[str], None]) -> None:
        self._settings = settings
        self._warn = warn
        self.local = LocalStore(settings.directory(), settings.cache_max_size, settings.cache_read_only, warn)
        self.remote: RemoteStore | None = None
        self._remote_url = settings.remote_cache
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

    def find_remotely(self, units: list[Unit]) -> None:
        if not units or not (remote := self._connect()):
            return
        groups = [[_remote_name(unit, kind) for kind in unit.missing()] for unit in units]
        for unit, bundles in zip(units, remote.get(groups)):
            for bundle in bundles:
                if unit.tokens is None:
                    unit.tokens = known_tokens(decode_history(bundle.get(_history_key(unit))))
                _take_artifacts(unit, bundle)
                keys = [*(_artifact_key(unit, kind) for kind in unit.kinds), *_validation_keys(unit)]
                self._save({key: bundle[key] for key in keys if key in bundle})
                _take_validations(unit, bundle)
            if not unit.missing():
                unit.origin = "remote cache"
                self._add_to_history(unit)

    def keep(self, unit: Unit, compiled: tuple[str, ...], share: bool) -> None:
        """Stores a finished unit's new artifacts and validations. With `share`, it also goes to the server."""
        values = dict.fromkeys(_validation_keys(unit), b"")
        values |= {_artifact_key(unit, kind): records.encode_artifact(unit, kind) for kind in compiled}
        self._save(values)
        if compiled or share:
            self._add_to_history(unit)
        if share and self.remote and not self._settings.remote_read_only:
            for kind in set(unit.kinds) - set(compiled):
                values[_artifact_key(unit, kind)] = records.encode_artifact(unit, kind)
            values[_history_key(unit)] = encode_history([unit.this_build()])
            self.remote.put([_remote_name(unit, kind) for kind in unit.kinds], values)

    def flush(self) -> None:
        with self._lock:
            values, self._unsaved, self._unsaved_size = self._unsaved, {}, 0
        self.local.put(values)

    def close(self) -> None:
        self.flush()
        self.local.close()
        if self.remote:
            self.remote.close()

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

    def _connect(self) -> "RemoteStore | None":
        with self._lock:
            url, self._remote_url = self._remote_url, None
            if url:
                from spvforge_cache.remote import RemoteStore  # A local hit needs no HTTP.

                read_only, patience = self._settings.remote_read_only, self._settings.remote_timeout
                try:
                    self.remote = RemoteStore(url, remote_credentials(), read_only, patience, self._warn)
                except ValueError as error:
                    self._warn(f"cannot use the remote cache: {error}")
            return self.remote
