"""The format of `x.weights`, as docs/programs.md gives it: a header, and then each constant at a multiple of 64."""

import struct
from collections.abc import Sequence

from spvforge.options import Weight
from spvforge_cache.digests import digest

MAGIC = b"SPFW"
ALIGNMENT = 64
_VERSION = 1
_HEADER = struct.Struct("<4sIQ32s16x")


def end_of(weights: Sequence[Weight]) -> int:
    """The size of the file, and so the offset of one more constant."""
    end = weights[-1].offset + weights[-1].size if weights else _HEADER.size
    return end + -end % ALIGNMENT


def layout_digest(weights: Sequence[Weight]) -> bytes:
    """A digest of each constant's place and type, and none of its values."""
    return digest("".join(f"{w.offset} {w.width} {w.scalar} {w.parts} {list(w.shape)}\n" for w in weights).encode())


def header(weights: Sequence[Weight]) -> bytes:
    return _HEADER.pack(MAGIC, _VERSION, end_of(weights), layout_digest(weights))
