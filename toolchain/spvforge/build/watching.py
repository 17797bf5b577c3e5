"""How a build tells a front end of the steps that take long on one source, as they do on a large model."""

from collections.abc import Callable, Iterable, Iterator

# Takes what is being done, and which part of it is finished, if that can be told.
Watcher = Callable[[str, float | None], None]

LARGE_WEIGHTS_BYTES = 1 << 20


def unwatched(step: str, finished: float | None) -> None:
    pass


def watched(chunks: Iterable[bytes], size: int, step: str, watch: Watcher) -> Iterator[bytes]:
    done = 0
    for chunk in chunks:
        yield chunk
        done += len(chunk)
        if size > LARGE_WEIGHTS_BYTES:
            watch(step, done / size)
