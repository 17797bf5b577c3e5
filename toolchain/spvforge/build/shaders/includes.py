"""Finds the `#include` directives of a text without preprocessing it, so also those that a condition leaves out."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from spvforge.limits import SOURCE_BYTES
from spvforge.weights.text import Text

_GAP = rb"(?:[ \t]|\\\n|/\*(?s:.*?)\*/)*+"
_DIRECTIVE = rb"#" + _GAP + rb"(include\w*|import\b)" + _GAP + rb'("[^"\n]+"|<[^>\n]+>)?'


class Include(NamedTuple):
    name: str  # empty unless it is a plain `#include` of a name that is written out
    is_quoted: bool
    start: int  # of the name, with its quotes or brackets
    end: int


def clean_text(text: Text) -> bytes:
    """Without a BOM, which glslc refuses, and with one kind of line end. Raises OSError."""
    if not isinstance(text, bytes):
        raise OSError(0, f"it is larger than {SOURCE_BYTES >> 20} MiB")
    if text.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise OSError(0, "it is in UTF-16; save it as UTF-8")
    return text.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def find_includes(text: bytes) -> Iterator[Include]:
    """`text` is clean."""
    for found in re.finditer(_DIRECTIVE, text):
        before = text[text.rfind(b"\n", 0, found.start()) + 1 : found.start()].strip()
        if not before or before.endswith(b"*/"):
            name = found[2] if found[1] == b"include" and found[2] else b""
            yield Include(os.fsdecode(name[1:-1]), name.startswith(b'"'), *found.span(2))


def is_in_comment(text: bytes, include: Include) -> bool:
    return text.rfind(b"/*", 0, include.start) > text.rfind(b"*/", 0, include.start)
