"""Makes a server on loopback seem far away."""

import asyncio
import threading
from contextlib import suppress
from urllib.parse import urlsplit

_HANDSHAKES = 2  # round trips before a new connection's first request: TCP's, and that of TLS 1.3


def far_away(url: str, round_trip: float) -> str:
    """The address of a relay to `url`, which lasts as long as this process. It does not limit the bandwidth."""
    address, loop = urlsplit(url), asyncio.new_event_loop()

    async def carry(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, not_before: float) -> None:
        async def deliver() -> None:
            while piece := await on_their_way.get():
                await asyncio.sleep(piece[0] - loop.time())
                writer.write(piece[1])
            writer.close()

        on_their_way: asyncio.Queue[tuple[float, bytes] | None] = asyncio.Queue()
        delivery = asyncio.create_task(deliver())
        with suppress(ConnectionError):
            while data := await reader.read(1 << 16):
                on_their_way.put_nowait((max(loop.time(), not_before) + round_trip / 2, data))
        on_their_way.put_nowait(None)
        await delivery

    async def relay(from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        connected = loop.time() + _HANDSHAKES * round_trip
        from_server, to_server = await asyncio.open_connection(address.hostname, address.port)
        await asyncio.gather(carry(from_client, to_server, connected), carry(from_server, to_client, connected))

    listener = loop.run_until_complete(asyncio.start_server(relay, "127.0.0.1", 0, backlog=512))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}"
