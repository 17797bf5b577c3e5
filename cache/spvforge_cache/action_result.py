"""Just enough of the protobuf message `ActionResult`, from Bazel's Remote Execution API v2, to name one blob."""

import re

_OUTPUT_FILES = 2  # of ActionResult
_PATH, _DIGEST = 1, 2  # of OutputFile
_HASH, _SIZE_BYTES = 1, 2  # of Digest
_VARINT, _FIXED64, _DELIMITED, _FIXED32 = 0, 1, 2, 5


def encode_action_result(blob_hash: str, size: int) -> bytes:
    digest = _delimited(_HASH, blob_hash.encode()) + _varint(_SIZE_BYTES << 3 | _VARINT) + _varint(size)
    return _delimited(_OUTPUT_FILES, _delimited(_PATH, b"entry") + _delimited(_DIGEST, digest))


def decode_action_result(message: bytes) -> str:
    """The hash of the first output file. Servers add fields and reorder them. Raises ValueError."""
    blob_hash = _find(_find(_find(message, _OUTPUT_FILES), _DIGEST), _HASH)
    if not re.fullmatch(rb"[0-9a-f]{64}", blob_hash):
        raise ValueError("not a SHA-256 hash")
    return blob_hash.decode()


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _varint(number >> 7)


def _delimited(field: int, content: bytes) -> bytes:
    return _varint(field << 3 | _DELIMITED) + _varint(len(content)) + content


def _read_varint(message: bytes, at: int) -> tuple[int, int]:
    number = 0
    for index, byte in enumerate(message[at : at + 10]):
        number |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return number, at + index + 1
    raise ValueError("a truncated message")


def _find(message: bytes, field: int) -> bytes:
    """The content of the first length-delimited field with that number."""
    at = 0
    while True:
        tag, at = _read_varint(message, at)
        wire_type = tag & 7
        if wire_type == _VARINT:
            _, at = _read_varint(message, at)
        elif wire_type == _DELIMITED:
            length, at = _read_varint(message, at)
            if tag >> 3 == field:
                return message[at : at + length]
            at += length
        elif wire_type in (_FIXED32, _FIXED64):
            at += 4 if wire_type == _FIXED32 else 8
        else:
            raise ValueError("not a protobuf message")
