"""The format of an entry: a value, and a header that seals it to its key."""

from spvforge_cache.digests import digest

_MAGIC = b"SPFE\x01"
HEADER_SIZE = len(_MAGIC) + 32


def make_header(key: bytes, value: bytes) -> bytes:
    """The checksum covers the key, so a sound entry in the wrong row is damage too."""
    return _MAGIC + digest(key, value)


def sound_value(key: object, header: object, value: object) -> bytes | None:
    """`value` if `header` seals it to `key`. A damaged row may hold anything, and gives None."""
    if isinstance(key, bytes) and isinstance(value, bytes) and header == make_header(key, value):
        return value
    return None
