"""The format in which a server holds the entries of one source."""

import zlib
from collections.abc import Mapping

KEY_SIZE = 32
MAX_BUNDLE_SIZE = 256 << 20

_MAGIC = b"SPFB\x01"


def pack_bundle(values: Mapping[bytes, bytes]) -> bytes:
    """Raises ValueError if it is too large for `unpack_bundle`."""
    if sum(KEY_SIZE + 8 + len(value) for value in values.values()) >= MAX_BUNDLE_SIZE:
        raise ValueError(f"a bundle holds less than {MAX_BUNDLE_SIZE >> 20} MiB")
    deflater = zlib.compressobj(1)
    parts = [_MAGIC]
    for key, value in sorted(values.items()):
        parts += [deflater.compress(key + len(value).to_bytes(8, "little")), deflater.compress(value)]
    return b"".join([*parts, deflater.flush()])


def unpack_bundle(bundle: bytes) -> dict[bytes, bytes]:
    """Raises ValueError unless `bundle` is whole."""
    inflater = zlib.decompressobj()
    try:
        records = inflater.decompress(memoryview(bundle)[len(_MAGIC) :], MAX_BUNDLE_SIZE)
    except zlib.error as error:
        raise ValueError("not a bundle") from error
    if not bundle.startswith(_MAGIC) or not inflater.eof:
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
