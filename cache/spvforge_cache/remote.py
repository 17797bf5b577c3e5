"""The store on a server, through Bazel's HTTP cache protocol. It never fails a build, nor holds one up for long.

A bundle of values goes to `cas/<its SHA-256>`. Under each of its names, `ac/<name>` holds an ActionResult that
points to it.
"""

import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from hashlib import sha256
from queue import SimpleQueue
from urllib.parse import unquote

import urllib3

from spvforge_cache.action_result import decode_action_result, encode_action_result
from spvforge_cache.bundle import MAX_BUNDLE_SIZE, pack_bundle, unpack_bundle

_CONNECTIONS = 16
_PROMPT = 0.1  # seconds; waiting is free while answers come faster than this
_MAX_ACTION_RESULT_SIZE = 1 << 16


class _ServerError(Exception):
    """Its message holds no credentials."""


class _Batch:
    """Counts the requests that are yet to end."""

    def __init__(self) -> None:
        self.open = 0
        self.done = threading.Event()
        self.done.set()


class RemoteStore:
    """Each kind of trouble goes to `warn` once. Threads may share a store.

    `patience` is how many seconds, in all, callers wait for a server that does not answer promptly.
    `credentials` is a bearer token, or a user and a password. Raises ValueError for a wrong `url`.
    """

    def __init__(
        self,
        url: str,
        credentials: str | tuple[str, str] | None,
        read_only: bool,
        patience: float,
        warn: Callable[[str], None],
    ) -> None:
        try:
            address = urllib3.util.parse_url(url)
        except ValueError:
            raise ValueError("its address is not a URL") from None
        if address.scheme not in ("http", "https") or not address.host:
            raise ValueError("its address must start with http:// or https://")
        self._prefix = (address.path or "").rstrip("/")
        self._query = f"?{address.query}" if address.query else ""
        self._shown = f"{address.scheme}://{address.netloc}{self._prefix}"
        self._headers = _authorization(credentials, address.auth)
        self._pool = urllib3.connection_from_url(
            self._shown,
            maxsize=_CONNECTIONS,
            timeout=max(patience, 30),
            # A server may close a kept-alive connection just as it is used again.
            retries=urllib3.Retry(total=1, connect=0, other=0, redirect=False, respect_retry_after_header=False),
        )
        self.counts = Counter(hits=0, misses=0, errors=0, uploads=0)
        self._can_read = True
        self._can_write = not read_only
        self._patience = patience
        self._warn = warn
        self._warned: set[str] = set()
        self._lock = threading.Lock()
        self._requests: SimpleQueue[tuple[Callable[[], None], _Batch] | None] = SimpleQueue()
        self._threads = 0
        self._uploads = _Batch()
        self._last_prompt_answer = self._charged_until = 0.0

    def get(self, groups: Sequence[Sequence[bytes]]) -> list[list[dict[bytes, bytes]]]:
        """For each group of names, bundles that hold them all between them, or else none."""
        found: list[list[dict[bytes, bytes]]] = [[] for _ in groups]
        batch = _Batch()
        for names, bundles in zip(groups, found):
            self._submit(partial(self._download, names, bundles), batch)
        self._wait(batch)
        return [list(bundles) for bundles in found]

    def put(self, names: Sequence[bytes], values: Mapping[bytes, bytes]) -> None:
        """Uploads one bundle in the background."""
        if self._can_write:
            self._submit(partial(self._upload, names, values), self._uploads)

    def close(self) -> None:
        if self._can_write:
            self._wait(self._uploads)
        self._can_read = self._can_write = False
        for _ in range(self._threads):
            self._requests.put(None)

    def _submit(self, request: Callable[[], None], batch: _Batch) -> None:
        if not self._can_read:
            return
        with self._lock:
            batch.open += 1
            batch.done.clear()
            if self._threads < _CONNECTIONS:
                self._threads += 1
                # A daemon, so that a request that hangs does not keep the process alive.
                threading.Thread(target=self._serve, daemon=True).start()
        self._requests.put((request, batch))

    def _serve(self) -> None:
        for request, batch in iter(self._requests.get, None):
            try:
                request()
            finally:
                with self._lock:
                    batch.open -= 1
                    if not batch.open:
                        batch.done.set()

    def _wait(self, batch: _Batch) -> None:
        while self._can_read and not batch.done.is_set():
            start = time.monotonic()
            batch.done.wait(_PROMPT)
            with self._lock:
                now = time.monotonic()
                if self._last_prompt_answer < start:
                    self._patience -= now - max(start, self._charged_until)  # Waits that overlap count once.
                    self._charged_until = now
            if self._patience <= 0:
                self._give_up("is too slow")

    def _download(self, names: Sequence[bytes], found: list[dict[bytes, bytes]]) -> None:
        if not self._can_read:
            return
        bundles: list[dict[bytes, bytes]] = []
        try:
            for name in names:
                if not any(name in bundle for bundle in bundles):
                    if (bundle := self._download_bundle(name)) is None:
                        return self._count("misses")
                    bundles.append(bundle)
        except _ServerError as error:
            self._give_up(str(error))
        except ValueError:
            self._report("damage", "sent a damaged entry, which is not used")
        else:
            found += bundles
            self._count("hits")

    def _download_bundle(self, name: bytes) -> dict[bytes, bytes] | None:
        if (pointer := self._request("GET", f"ac/{name.hex()}", limit=_MAX_ACTION_RESULT_SIZE)) is None:
            return None
        blob_hash = decode_action_result(pointer)
        if (blob := self._request("GET", f"cas/{blob_hash}", limit=MAX_BUNDLE_SIZE)) is None:
            return None
        if sha256(blob).hexdigest() != blob_hash or name not in (bundle := unpack_bundle(blob)):
            raise ValueError("not the bundle that was asked for")
        return bundle

    def _upload(self, names: Sequence[bytes], values: Mapping[bytes, bytes]) -> None:
        if not self._can_write:
            return
        try:
            # A bundle lists its own names, so that a pointer to the wrong one is noticed.
            blob = pack_bundle({**dict.fromkeys(names, b""), **values})
        except ValueError as error:
            return self._report("size", f"is not sent a source's results, since {error}")
        blob_hash = sha256(blob).hexdigest()
        try:
            self._request("PUT", f"cas/{blob_hash}", blob)
            for name in names:
                self._request("PUT", f"ac/{name.hex()}", encode_action_result(blob_hash, len(blob)))
        except _ServerError as error:
            self._can_write = False
            self._report("failure", f"{error}, so nothing more is uploaded")
        else:
            self._count("uploads")

    def _request(self, method: str, path: str, body: bytes | None = None, limit: int = 1 << 16) -> bytes | None:
        """At most `limit` bytes of the answer, or None if there is no such entry."""
        start = time.monotonic()
        try:
            response = self._pool.urlopen(
                method,
                f"{self._prefix}/{path}{self._query}",
                body,
                self._headers,
                redirect=False,
                preload_content=False,
            )
            content = response.read(limit)
            response.close()  # The connection is back in the pool already, unless the answer is too long.
        except (urllib3.exceptions.HTTPError, OSError) as error:
            raise _ServerError(f"cannot be reached ({_cause(error)})") from None
        if (now := time.monotonic()) - start < _PROMPT:
            self._last_prompt_answer = now
        # WebDAV answers 423 Locked while another build uploads the same entry.
        if 200 <= response.status < 300 or (method, response.status) == ("PUT", 423):
            return content
        if (method, response.status) == ("GET", 404):
            return None
        hint = " (are the credentials right?)" if response.status in (401, 403) else ""
        hint = " (do its folders ac/ and cas/ exist?)" if response.status in (404, 409) else hint
        raise _ServerError(f"answered {method} with HTTP {response.status}{hint}")

    def _count(self, outcome: str) -> None:
        with self._lock:
            self.counts[outcome] += 1

    def _give_up(self, trouble: str) -> None:
        self._can_read = self._can_write = False
        self._report("failure", f"{trouble}, so the build goes on without it")

    def _report(self, kind: str, trouble: str) -> None:
        with self._lock:
            self.counts["errors"] += 1
            if kind not in self._warned:
                self._warned.add(kind)
                self._warn(f"the remote cache {self._shown} {trouble}")


def _authorization(credentials: str | tuple[str, str] | None, in_url: str | None) -> dict[str, str]:
    if isinstance(credentials, str):
        if not (credentials.isascii() and credentials.isprintable()):
            raise ValueError("its token holds a character that HTTP does not allow")
        return {"Authorization": f"Bearer {credentials}"}
    login = ":".join(credentials) if credentials else unquote(in_url or "")
    return urllib3.make_headers(basic_auth=login, basic_auth_encoding="utf-8") if login else {}


def _cause(error: BaseException) -> str:
    """What the system said. urllib3's own messages quote the URL, which may hold a secret."""
    while not isinstance(error, OSError) and (inner := error.__cause__ or error.__context__):
        error = inner
    return getattr(error, "strerror", None) or type(error).__name__
