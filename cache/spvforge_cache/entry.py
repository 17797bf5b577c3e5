"""The stored formats: an entry sealed to its key, and a bundle of entries for a server."""

import zlib
from collections.abc import Mapping
from hashlib import sha256

KEY_SIZE = 32
MAX_BUNDLE_SIZE = 256 << 20

_ENTRY_MAGIC = b"SPFE\x01"
_BUNDLE_MAGIC = b"SPFB\x01"
_ENTRY_HEADER_SIZE = len(_ENTRY_MAGIC) + 32


def _header(key: bytes, value: bytes) -> bytes:
    # The checksum covers the key, so a sound entry in the wrong row is damage too.
    checksum = sha256(key)
    checksum.update(value)
    return _ENTRY_MAGIC + checksum.digest()


def seal(key: bytes, value: bytes) -> bytes:
    return _header(key, value) + value


def unseal(key: object, entry: object) -> bytes | None:
    """The value that was sealed under `key`, or None if a row holds anything else."""
    if not isinstance(key, bytes) or not isinstance(entry, bytes):
        return None
    value = entry[_ENTRY_HEADER_SIZE:]
    return value if entry.startswith(_header(key, value)) else None


def pack_bundle(values: Mapping[bytes, bytes]) -> bytes:
    records = (key + len(value).to_bytes(8, "little") + value for key, value in sorted(values.items()))
    return _BUNDLE_MAGIC + zlib.compress(b"".join(records), 1)


def unpack_bundle(bundle: bytes) -> dict[bytes, bytes]:
    """Raises ValueError unless `bundle` is whole."""
    inflater = zlib.decompressobj()
    try:
        records = inflater.decompress(bundle[len(_BUNDLE_MAGIC) :], MAX_BUNDLE_SIZE)
    except zlib.error as error:
        raise ValueError("not a bundle") from error
    if not bundle.startswith(_BUNDLE_MAGIC) or not inflater.eof:
        raise ValueError("not a bundle")
    values = {}
    end = 0
    while end < len(records):
        key = records[end : end + KEY_SIZE]
        start = end + KEY_SIZE + 8
        end = start + int.from_bytes(records[start - 8 : start], "little")
        if end > len(records):
            raise ValueError("a truncated bundle")
        values[key] = records[start:end]
    return values
