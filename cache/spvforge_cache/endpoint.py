"""GET and PUT below one URL: credentials, proxies, retries, and what each status means."""

import random
import time
import urllib.request
from collections.abc import Callable
from io import BytesIO
from typing import Any
from urllib.parse import unquote

import urllib3
from urllib3.util import Url

Credentials = str | tuple[str, str] | None  # a bearer token, or a user and a password

_BUSY = (429, 502, 503, 504)
_PAUSES = (0.05, 0.1, 0.2, 0.4, 0.8, 1, 1, 1)  # seconds, at most, before each retry
_PIECE_SIZE = 1 << 15
_MAX_MESSAGE_SIZE = 1 << 16
_HINTS = {
    401: " (are the credentials right?)",
    403: " (are the credentials right?)",
    404: " (do its folders ac/ and cas/ exist?)",
    407: " (are the proxy's credentials right?)",
    409: " (do its folders ac/ and cas/ exist?)",
}


class ServerError(Exception):
    """Its message holds no credentials."""


class _Steps:
    """Reports each step of one exchange, so that a long transfer is not taken for a hang."""

    def __init__(self, report: Callable[[float], None]) -> None:
        self._report = report
        self._start = time.monotonic()

    def done(self) -> None:
        start, self._start = self._start, time.monotonic()
        self._report(start)


class _Body(BytesIO):
    def __init__(self, content: bytes, steps: _Steps) -> None:
        super().__init__(content)
        self._steps = steps

    def read(self, size: int | None = -1) -> bytes:
        self._steps.done()
        return super().read(size)


class Endpoint:
    """Threads may share it. Raises ValueError for a wrong address, token or proxy.

    `progress` is called for each answer and each piece of a body, with the time at which the wait for it began.
    """

    def __init__(
        self, url: str, credentials: Credentials, connections: int, timeout: float, progress: Callable[[float], None]
    ) -> None:
        address = _parse(url, "its address")
        folder = (address.path or "").rstrip("/")
        self.shown = f"{address.scheme}://{address.netloc}{folder}"
        self.round_trip: float | None = None  # the shortest so far, in seconds
        self.refusal: str | None = None  # the last answer, if it was that the server is busy
        self._query = f"?{address.query}" if address.query else ""
        self._headers = _authorization(credentials, address.auth)
        proxy = _find_proxy(address)
        self._route = f" through the proxy {proxy.netloc}" if proxy else ""
        self._pool = _make_pools(address, proxy, connections, timeout).connection_from_url(self.shown)
        self._prefix = self.shown if proxy and address.scheme == "http" else folder  # Only https is tunnelled.
        self._progress = progress
        self._is_closed = False

    def get(self, path: str, limit: int = _MAX_MESSAGE_SIZE) -> bytes | None:
        """About `limit` bytes at most, or None if there is no such entry. Raises ServerError."""
        status, content = self._request("GET", path, None, limit)
        if status in (204, 404):
            return None
        self._check("GET", status)
        return content

    def put(self, path: str, body: bytes) -> None:
        """Raises ServerError."""
        status, _ = self._request("PUT", path, body, _MAX_MESSAGE_SIZE)
        if status != 423:  # WebDAV answers Locked while another build uploads the same entry.
            self._check("PUT", status)

    def close(self) -> None:
        self._is_closed = True
        self._pool.close()

    def _check(self, method: str, status: int) -> None:
        if not 200 <= status < 300:
            raise ServerError(self._describe(method, status))

    def _describe(self, method: str, status: int) -> str:
        return f"answered {method}{self._route} with HTTP {status}{_HINTS.get(status, '')}"

    def _request(self, method: str, path: str, body: bytes | None, limit: int) -> tuple[int, bytes]:
        pauses = iter(_PAUSES)
        while not self._is_closed:
            try:
                status, content = self._exchange(method, path, body, limit)
            except (urllib3.exceptions.HTTPError, OSError) as error:
                raise ServerError(f"cannot be reached{self._route} ({_cause(error)})") from None
            self.refusal = self._describe(method, status) if status in _BUSY else None
            if status not in _BUSY or not (pause := next(pauses, None)):
                return status, content
            time.sleep(random.uniform(pause / 2, pause))  # Requests that were refused together come back apart.
        raise ServerError("is no longer in use")

    def _exchange(self, method: str, path: str, body: bytes | None, limit: int) -> tuple[int, bytes]:
        start, steps = time.monotonic(), _Steps(self._progress)
        response = self._pool.urlopen(
            method,
            f"{self._prefix}/{path}{self._query}",
            redirect=False,
            assert_same_host=False,
            body=_Body(body, steps) if body and len(body) > _PIECE_SIZE else body,
            headers=self._headers | ({} if body is None else {"Content-Length": str(len(body))}),
            preload_content=False,
        )
        seconds = time.monotonic() - start
        self.round_trip = min(seconds, self.round_trip or seconds)
        content = BytesIO()
        while True:
            if response.status not in _BUSY:
                steps.done()
            if content.tell() >= limit or not content.write(response.read(_PIECE_SIZE)):
                break
        response.close()  # The connection is back in the pool already, unless the answer is too long.
        return response.status, content.getvalue()


def _parse(url: str, what: str) -> Url:
    try:
        address = urllib3.util.parse_url(url)
    except ValueError:
        raise ValueError(f"{what} is not a URL") from None
    if address.scheme not in ("http", "https") or not address.host:
        raise ValueError(f"{what} must start with http:// or https://")
    return address


def _find_proxy(address: Url) -> Url | None:
    proxy = urllib.request.getproxies().get(str(address.scheme))
    if not proxy or urllib.request.proxy_bypass(str(address.netloc)):
        return None
    return _parse(proxy if "://" in proxy else f"http://{proxy}", "the address of its proxy")


def _make_pools(address: Url, proxy: Url | None, connections: int, timeout: float) -> urllib3.PoolManager:
    settings: dict[str, Any] = {
        "maxsize": connections,
        "timeout": timeout,
        "blocksize": _PIECE_SIZE,
        # A server may close a kept-alive connection just as it is used again.
        "retries": urllib3.Retry(total=1, connect=0, other=0, redirect=False, respect_retry_after_header=False),
    }
    if address.scheme == "https":  # Otherwise each connection would read all the authorities' certificates.
        settings["ssl_context"] = urllib3.util.create_urllib3_context()
        settings["ssl_context"].load_default_certs()
    if not proxy:
        return urllib3.PoolManager(**settings)
    login = urllib3.make_headers(proxy_basic_auth=unquote(proxy.auth or "") or None, proxy_basic_auth_encoding="utf-8")
    return urllib3.ProxyManager(f"{proxy.scheme}://{proxy.netloc}", proxy_headers=login, **settings)


def _authorization(credentials: Credentials, in_url: str | None) -> dict[str, str]:
    if isinstance(credentials, str):
        if not (credentials.isascii() and credentials.isprintable()):
            raise ValueError("its token holds a character that HTTP does not allow")
        return {"Authorization": f"Bearer {credentials}"}
    login = ":".join(credentials) if credentials else unquote(in_url or "")
    return urllib3.make_headers(basic_auth=login, basic_auth_encoding="utf-8") if login else {}


def _cause(error: BaseException) -> str:
    """What the system or the proxy said. urllib3's own messages quote the URL, which may hold a secret."""
    if isinstance(error, OSError):
        return error.strerror or str(error)
    inner = [each for each in (error.__cause__, error.__context__, *error.args) if isinstance(each, BaseException)]
    return _cause(inner[0]) if inner else type(error).__name__
