"""Cuts the data of large constants out of MLIR text, and leaves markers.

    dense<"0x0000803F...">    dense<[1.0, 2.0, ...]>    {-# ... name: "0x04000000..." #-}
    dense<"#blob 0">          dense<"#blob 1">          {-# ... name: "#blob 2" #-}

Lines keep their numbers. Neither comments nor white space decide what is cut, and the data is not checked here.
"""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from spvforge import limits
from spvforge.diagnostics import Diagnostic
from spvforge.weights.plan import MARKER, MOST_BYTES_IN_CODE, Extent, Form
from spvforge.weights.text import Text, chunks_until, find, read, size_of

_MOST_NUMBERS_IN_CODE = MOST_BYTES_IN_CODE // 8
_ALIGNMENT_DIGITS = 8  # that a resource starts with
_SHOWN_BYTES = 24
_FIRST_PART_BYTES = 1 << 13  # more than a pattern looks ahead

_COMMENT = r"//[^\r\n]*+"
_SPACE = rf"\s*+(?:{_COMMENT}\s*+)*+"
_STRING = r'"(?:[^"\\\r\n]++|\\.)*+"?'
_LONG_LIST = rf"\[(?:[^>/]{{{2 * _MOST_NUMBERS_IN_CODE}}}|[^>/]*+/)"  # or one with a comment
_LONG_STRING = rf'"0x[^"]{{{2 * MOST_BYTES_IN_CODE + 1}}}'
_DENSE = rf"(?<![\w$.%@#!^])dense{_SPACE}<{_SPACE}(?={_LONG_LIST}|{_LONG_STRING})"
# Each passes over all that is no blob. It ends where one may start, or after the trailer's first or last characters.
_IN_CODE = re.compile(
    rf'(?:[^"/d{{]++|{_STRING}|{_COMMENT}|(?!{_DENSE}|\{{-#).)*+(?:{_DENSE}|(?P<edge>\{{-#))'.encode()
)
_IN_TRAILER = re.compile(rf'(?:[^"/#]++|(?!"0x){_STRING}|{_COMMENT}|/|#(?!-\}}))*+(?:(?="0x)|(?P<edge>#-\}}))'.encode())

_ALL_BUT_LINE_ENDS = bytes(set(range(256)) - set(b"\r\n"))


class Blob(NamedTuple):
    form: Form
    start: int  # of its opening quote or bracket
    stop: int  # after its closing quote; before the `>` of a list
    size: int  # digits of data, or numbers in a list
    line_ends: bytes = b""  # all those in it
    last_line: int = 0  # where that starts, if it has several

    @property
    def extent(self) -> Extent:
        return Extent(self.form, self.size)


class CodeTooLarge(Exception):
    """What is left of a source without its blobs is past the limit."""


class CutSource(NamedTuple):
    """A source as its blobs, and the code before, between and after them."""

    text: Text
    blobs: list[Blob]
    gaps: list[bytes]

    def code(self, kept: Collection[int] = ()) -> bytes:
        """The code, with a marker for each blob whose number is not in `kept`. Raises CodeTooLarge."""
        restored = sum(self.blobs[number].stop - self.blobs[number].start for number in kept)
        if restored + sum(map(len, self.gaps)) > limits.SOURCE_BYTES:
            raise CodeTooLarge
        parts = [self.gaps[0]]
        for number, blob in enumerate(self.blobs):
            parts.append(read(self.text, blob.start, blob.stop) if number in kept else _marker(number, blob))
            parts.append(self.gaps[number + 1])
        return b"".join(parts)

    def locate(self, diagnostic: Diagnostic) -> Diagnostic:
        """Moves a diagnostic about the code to its column in the source, and shows the start of each blob."""
        line, column, omitted = diagnostic.source_line, diagnostic.column, 0
        for marker in reversed(list(re.finditer(f'"{MARKER}"', line))):
            if int(marker[1]) >= len(self.blobs):
                continue
            blob = self.blobs[int(marker[1])]
            start = blob.last_line or blob.start
            length = blob.stop - start
            shown = read(self.text, start, start + min(length, _SHOWN_BYTES)).decode("ascii", "replace")
            shown += "..." if length > _SHOWN_BYTES else ""
            line = line[: marker.start()] + shown + line[marker.end() :]
            if diagnostic.column > marker.end():
                column += length - len(marker[0])
                omitted += length - len(shown)
        return diagnostic._replace(column=column, source_line=line, omitted=omitted)

    def error(self, number: int, message: str) -> Diagnostic:
        """An error at the start of a blob."""
        before = self._replace(blobs=self.blobs[:number]).code().decode("utf-8-sig", "replace")
        lines = re.split(r"\r\n?|\n", before)
        blob = self.blobs[number]
        shown = read(self.text, blob.start, min(blob.stop, blob.start + _SHOWN_BYTES)).splitlines()[0]
        line = f"{lines[-1]}{shown.decode('ascii', 'replace')}..."
        return self.locate(Diagnostic("error", message, len(lines), len(lines[-1]) + 1, line))


def _marker(number: int, blob: Blob) -> bytes:
    return blob.line_ends + b'"#blob %d"' % number


def cut(text: Text) -> CutSource:
    """Finds the blobs of a source. Raises CodeTooLarge, as soon as that is certain, or OSError."""
    blobs: list[Blob] = []
    gaps: list[bytes] = []
    room = limits.SOURCE_BYTES
    gap = at = 0  # where the code since the last blob starts, and how far it has been searched
    in_trailer = False
    while found := _search(text, at, _IN_TRAILER if in_trailer else _IN_CODE, room - (at - gap)):
        at += found.end()
        if found["edge"]:
            in_trailer = not in_trailer
            continue
        is_list = read(text, at, at + 1) == b"["
        blob = _list(text, at) if is_list else _string(text, at, in_trailer)
        if blob:
            gaps.append(read(text, gap, at))
            room -= len(gaps[-1]) + len(_marker(len(blobs), blob))
            blobs.append(blob)
            gap = at = blob.stop
        elif in_trailer:
            at = find(text, at + 1, b'"\r\n') + 1
    return CutSource(text, blobs, [*gaps, read(text, gap, size_of(text))])


def _search(text: Text, start: int, pattern: re.Pattern[bytes], room: int) -> re.Match[bytes] | None:
    """Matches ever longer parts of the text, since the end of a part can only make a pattern fail."""
    size = _FIRST_PART_BYTES
    while True:
        part = read(text, start, start + size)
        is_plain = pattern is _IN_CODE and b"dense" not in part and b"{-#" not in part  # which is far quicker to tell
        found = None if is_plain else pattern.match(part)
        if (found.end() if found else len(part)) > room:
            raise CodeTooLarge
        if found or len(part) < size:
            return found
        size = min(8 * size, room + _FIRST_PART_BYTES)


def _string(text: Text, start: int, is_resource: bool) -> Blob | None:
    """The blob of the string at `start`. None for one with an escape or a template's name, which the parser reads."""
    end = find(text, start + 1, b'"\\$\r\n')
    digits = end - start - len('"0x')
    closer = read(text, end, end + 1)
    if closer in (b"\\", b"$"):
        return None
    if closer != b'"':
        return Blob("unclosed", start, end, digits)
    if is_resource:
        return Blob("resource", start, end + 1, digits - _ALIGNMENT_DIGITS)
    return Blob("hex", start, end + 1, digits)


def _list(text: Text, start: int) -> Blob | None:
    """The blob of the list at `start`, if it is long, and has only numbers and brackets as far as can be told here."""
    commas, line_ends, last_line, stop = 0, [], 0, start
    for at, chunk in list_chunks(text, start):
        commas += chunk.count(b",")
        if (last := max(chunk.rfind(b"\n"), chunk.rfind(b"\r"))) >= 0:
            line_ends.append(chunk.translate(None, _ALL_BUT_LINE_ENDS))
            last_line = at + last + 1
        stop = at + len(chunk)
    if commas < _MOST_NUMBERS_IN_CODE or read(text, stop, stop + 1) != b">":
        return None
    return Blob("list", start, stop, commas + 1, b"".join(line_ends), last_line)


def list_chunks(text: Text, start: int) -> Iterator[tuple[int, bytes]]:
    """The parts of a list that are no comments, each with its place."""
    while True:
        for chunk in chunks_until(text, start, b'>/<:"$'):
            yield start, chunk
            start += len(chunk)
        if read(text, start, start + 2) != b"//":
            return
        start = find(text, start, b"\r\n")
