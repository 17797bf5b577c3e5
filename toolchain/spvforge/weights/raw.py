"""Turns MLIR's raw data into the layout of the ABI, where an integer fills its bytes with zeros above it."""

import binascii
import re
import struct
from collections.abc import Iterable, Iterator

from spvforge.options import Weight

_IS_TRUE = bytes([0] + [1] * 255)


def decode_hexadecimal(digits: Iterable[bytes], size: int, weight: Weight) -> Iterator[bytes]:
    """Decodes `size` bytes of data, where each chunk of digits holds whole elements. Raises ValueError."""
    left = weight.size
    for chunk in digits:
        data = _bytes(chunk)
        if weight.bits == 1:
            data = data.translate(_IS_TRUE) if size == weight.size else _unpacked(data)[:left]
        elif weight.bits != 8 * weight.width:
            data = _widened(data, weight.bits, weight.width)
        left -= len(data)
        yield data


def _bytes(digits: bytes) -> bytes:
    try:
        return binascii.unhexlify(digits)
    except binascii.Error:
        other = re.sub(rb"[0-9a-fA-F]+", b"", digits).decode(errors="replace")[0]
        raise ValueError(f"this data has '{other}', which is no hexadecimal digit") from None


def _unpacked(packed: bytes) -> bytes:
    """A byte for each bit, the lowest first."""
    data = bytearray(8 * len(packed))
    for bit in range(8):
        data[bit::8] = packed.translate(bytes(byte >> bit & 1 for byte in range(256)))
    return bytes(data)


def _widened(narrow: bytes, bits: int, width: int) -> bytes:
    """Pads each integer to `width` bytes. MLIR gives it as few whole bytes as hold it."""
    size = (bits + 7) // 8
    data = bytearray(len(narrow) // size * width)
    for place in range(size):
        mask = (1 << bits - 8 * place) - 1
        data[place::width] = narrow[place::size].translate(bytes(byte & mask for byte in range(256)))
    return bytes(data)


def narrow_indices(wide: bytes, must_fit: bool) -> bytes:
    """The low half of each index. Raises ValueError."""
    if must_fit:
        for (index,) in struct.iter_unpack("<q", wide):
            if not -(1 << 31) <= index < 1 << 32:
                raise ValueError(f"{index} does not fit in an index of 32 bits; pass --index-bits 64")
    return memoryview(wide).cast("I")[::2].tobytes()
