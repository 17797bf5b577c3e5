"""The store on a server, through Bazel's HTTP cache protocol. It never fails a build, nor holds one up for long.

A bundle of values goes to `cas/<its SHA-256>`. Under each of its names, `ac/<name>` holds an ActionResult that
points to it.
"""

import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from hashlib import sha256
from queue import Empty, SimpleQueue
from typing import TypeVar

from spvforge_cache.action_result import decode_action_result, encode_action_result
from spvforge_cache.bundle import MAX_BUNDLE_SIZE, pack_bundle, unpack_bundle
from spvforge_cache.endpoint import Credentials, Endpoint, ServerError
from spvforge_cache.patience import Patience
from spvforge_cache.senders import Senders, most_senders

Bundles = list[dict[bytes, bytes]]
Answer = Future[Bundles]
_Event = TypeVar("_Event")

# In seconds.
NEARBY = 0.05  # A server that takes longer over its first answer is sent more requests at once.
_LEAST_PATIENCE = 0.1
_LEAST_SOCKET_TIMEOUT = 30


class RemoteStore:
    """Each kind of trouble goes to `warn` once. Threads may share a store.

    `patience` is how many seconds, in all, callers wait for a server that does not answer promptly.
    Raises ValueError for a wrong `url`, token or proxy.
    """

    def __init__(
        self, url: str, credentials: Credentials, read_only: bool, patience: float, warn: Callable[[str], None]
    ) -> None:
        self._patience = Patience(max(patience, _LEAST_PATIENCE))
        timeout = max(patience, _LEAST_SOCKET_TIMEOUT)
        self._endpoint = Endpoint(url, credentials, most_senders(), timeout, self._patience.answered)
        self._senders = Senders()
        self.counts = Counter(hits=0, misses=0, errors=0, uploads=0)
        self._can_read = True
        self._can_write = not read_only
        self._warn = warn
        self._warned: set[str] = set()
        self._lock = threading.Lock()
        self._unanswered: set[Answer] = set()
        self._is_kept_alive = False
        timer = threading.Timer(NEARBY, self._widen_if_distant)
        timer.daemon = True
        timer.start()

    def round_trip(self) -> float:
        """The shortest so far, in seconds, or 0."""
        return self._endpoint.round_trip or 0.0

    def ask(self, names: Sequence[bytes]) -> Answer:
        """Bundles that hold all the names between them, or else none. Only `wait` limits how long that takes."""
        answer = Answer()
        with self._lock:
            self._unanswered.add(answer)
        if self._can_read:
            self._senders.submit(partial(self._download, names, answer), urgent=True)
        else:
            self._settle(answer, [])
        return answer

    def wait(self, events: SimpleQueue[_Event]) -> _Event:
        """Takes from a queue that answers add to. If patience runs out first, all answers come, and are empty."""
        with self._patience.waiting():
            while self._can_read:
                with suppress(Empty):
                    return events.get(timeout=self._seconds_to_wait())
                self._check_patience()
        return events.get()

    def put(self, names: Sequence[bytes], values: Mapping[bytes, bytes]) -> None:
        """Uploads one bundle in the background."""
        if self._can_write:
            self._senders.submit(partial(self._upload, names, values))

    def finish(self) -> None:
        """Waits for the uploads."""
        with self._patience.waiting():
            while self._can_write and not self._senders.idle.wait(self._seconds_to_wait()):
                self._check_patience()

    def finish_before_exit(self) -> None:
        """Returns at once, and has the process wait for the uploads if it ends first.

        That takes a thread, since a process of multiprocessing joins those but runs no handler of atexit.
        """
        with self._lock:
            if not self._is_kept_alive and self._is_uploading():
                threading.Thread(target=self._keep_alive, daemon=False).start()
                self._is_kept_alive = True

    def close(self) -> None:
        self.finish()
        self._stop()

    def _is_uploading(self) -> bool:
        return self._can_write and not self._senders.idle.is_set()

    def _keep_alive(self) -> None:
        while True:
            if threading.main_thread().is_alive():
                self._senders.idle.wait(_LEAST_PATIENCE)
            else:
                self.finish()
            with self._lock:
                if not self._is_uploading():
                    self._is_kept_alive = False
                    return

    def _widen_if_distant(self) -> None:
        if not 0 < self.round_trip() < NEARBY:
            self._senders.widen()

    def _seconds_to_wait(self) -> float:
        return max(0, min(self._patience.left(), _LEAST_PATIENCE))

    def _check_patience(self) -> None:
        if self._patience.left() <= 0:
            self._give_up(self._endpoint.refusal or "is too slow")

    def _download(self, names: Sequence[bytes], answer: Answer) -> None:
        bundles: Bundles = []
        try:
            bundles = self._download_bundles(names)
        except ServerError as error:
            self._give_up(str(error))
        except ValueError:
            self._report("damage", "sent a damaged entry, which is not used")
        else:
            self._count("hits" if bundles else "misses")
        finally:
            self._settle(answer, bundles)

    def _download_bundles(self, names: Sequence[bytes]) -> Bundles:
        bundles: Bundles = []
        for name in names:
            if not any(name in bundle for bundle in bundles):
                if (bundle := self._download_bundle(name)) is None:
                    return []
                bundles.append(bundle)
        return bundles

    def _download_bundle(self, name: bytes) -> dict[bytes, bytes] | None:
        if (pointer := self._endpoint.get(f"ac/{name.hex()}")) is None:
            return None
        blob_hash = decode_action_result(pointer)
        if (blob := self._endpoint.get(f"cas/{blob_hash}", MAX_BUNDLE_SIZE)) is None:
            return None
        if sha256(blob).hexdigest() != blob_hash or name not in (bundle := unpack_bundle(blob)):
            raise ValueError("not the bundle that was asked for")
        return bundle

    def _settle(self, answer: Answer, bundles: Bundles) -> None:
        with self._lock:
            if answer not in self._unanswered:
                return
            self._unanswered.remove(answer)
        answer.set_result(bundles)

    def _upload(self, names: Sequence[bytes], values: Mapping[bytes, bytes]) -> None:
        """The pointers go together, once what they point to is there."""
        try:
            # A bundle lists its own names, so that a pointer to the wrong one is noticed.
            blob = pack_bundle({**dict.fromkeys(names, b""), **values})
        except ValueError as error:
            return self._report("size", f"is not sent a source's results, since {error}")
        blob_hash = sha256(blob).hexdigest()
        if self._send(f"cas/{blob_hash}", blob):
            pointer, unsent = encode_action_result(blob_hash, len(blob)), set(names)
            for name in set(names):
                self._senders.submit(partial(self._upload_pointer, name, pointer, unsent))

    def _upload_pointer(self, name: bytes, pointer: bytes, unsent: set[bytes]) -> None:
        if self._send(f"ac/{name.hex()}", pointer):
            with self._lock:
                unsent.remove(name)
                self.counts["uploads"] += not unsent

    def _send(self, path: str, body: bytes) -> bool:
        if not self._can_write:
            return False
        try:
            self._endpoint.put(path, body)
        except ServerError as error:
            self._report("failure", f"{error}, so nothing more is uploaded")
            self._can_write = False
            return False
        return True

    def _count(self, outcome: str) -> None:
        with self._lock:
            self.counts[outcome] += 1

    def _give_up(self, trouble: str) -> None:
        self._report("failure", f"{trouble}, so the build goes on without it")
        self._stop()

    def _stop(self) -> None:
        with self._lock:
            self._can_read = self._can_write = False
            unanswered = list(self._unanswered)
        self._endpoint.close()
        for answer in unanswered:
            self._settle(answer, [])

    def _report(self, kind: str, trouble: str) -> None:
        with self._lock:
            if not self._can_read:  # What was under way when the store stopped is no further trouble.
                return
            self.counts["errors"] += 1
            if kind not in self._warned:
                self._warned.add(kind)
                self._warn(f"the remote cache {self._endpoint.shown} {trouble}")
