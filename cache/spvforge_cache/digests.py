"""The hash of keys and checksums: BLAKE2b, of 256 bits."""

from hashlib import blake2b


def digest(*parts: bytes) -> bytes:
    """Of the parts, joined."""
    state = blake2b(digest_size=32)
    for part in parts:
        state.update(part)
    return state.digest()
