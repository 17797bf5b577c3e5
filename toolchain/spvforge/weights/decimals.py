"""Turns nested lists of numbers into the layout of the ABI. It takes what the parser takes, and rounds as it does."""

import re
import struct
from collections.abc import Iterable, Iterator
from contextlib import suppress

from spvforge.ir import types
from spvforge.ir.floats import float_bits
from spvforge.options import Weight

_FLOAT_CODES = {"f16": "e", "f32": "f", "f64": "d"}
_INTEGER_CODES = {1: "B", 2: "H", 4: "I", 8: "Q"}
_WORDS = {b"false": 0, b"true": 1}

_HEXADECIMAL = r"0x[0-9a-fA-F]{1,400}+"
_FLOAT = rf"(?:-\s*+)?\d++\.\d*+(?:[eE][+-]?\d++)?|{_HEXADECIMAL}"
_INTEGER = rf"(?:-\s*+)?(?:{_HEXADECIMAL}|\d{{1,400}}+)|true|false"
_ITEMS = r"(?:[\s\[(]*+(?:%s)[\s\])]*+(?:,|\Z))*+"
_AROUND_NUMBERS = b"[]() \t\r\n\f\v"
_ALL_BUT_STRUCTURE = bytes(set(range(256)) - set(b"[](),"))
_LONGEST_ITEM = 1 << 24


def decode_list(text: Iterable[bytes], weight: Weight) -> Iterator[bytes]:
    """The bytes of a list, a chunk at a time. `text` has no comments. Raises ValueError."""
    is_float = weight.scalar in types.FLOATS
    items = re.compile((_ITEMS % (_FLOAT if is_float else _INTEGER)).encode())
    structure, checked = _structure(weight), 0
    for chunk in _whole_items(text):
        if rest := items.sub(b"", chunk, count=1):
            item = rest.partition(b",")[0].strip(_AROUND_NUMBERS)[:40].decode(errors="replace")
            raise ValueError(f"this list has '{item}', which is not a value of {weight.scalar}")
        marks = chunk.translate(None, _ALL_BUT_STRUCTURE)
        if not structure.startswith(marks, checked):
            break
        checked += len(marks)
        numbers = chunk.translate(None, _AROUND_NUMBERS).removesuffix(b",").split(b",")
        yield _floats(numbers, weight) if is_float else _integers(numbers, weight)
    if checked != len(structure):
        pairs = ", with a pair in parentheses for each element" if weight.parts == 2 else ""
        raise ValueError(f"these lists do not have the shape {list(weight.shape)}{pairs}")


def _structure(weight: Weight) -> bytes:
    """The lists, without their numbers."""
    marks = b"(,)" if weight.parts == 2 else b""
    for size in reversed(weight.shape):
        marks = b"[%s%s]" % ((marks + b",") * (size - 1), marks)
    return marks


def _whole_items(text: Iterable[bytes]) -> Iterator[bytes]:
    """The same text, in chunks that end after a comma."""
    rest = b""
    for chunk in text:
        items, comma, rest = (rest + chunk).rpartition(b",")
        if comma:
            yield items + comma
        if len(rest) > _LONGEST_ITEM:
            break
    if rest:
        yield rest


def _floats(numbers: list[bytes], weight: Weight) -> bytes:
    if code := _FLOAT_CODES.get(weight.scalar):
        with suppress(ValueError, OverflowError):  # The slow way also reads a float's bits, and rounds to infinity.
            return struct.pack(f"<{len(numbers)}{code}", *map(float, numbers))
    type = types.FLOATS[weight.scalar]
    return _packed([float_bits(float(each), type) if b"." in each else int(each, 16) for each in numbers], weight)


def _integers(numbers: list[bytes], weight: Weight) -> bytes:
    try:
        values = list(map(int, numbers))
    except ValueError:
        values = [_WORDS[each] if each in _WORDS else int(each, 16 if b"x" in each else 10) for each in numbers]
    return _packed(values, weight)


def _packed(values: list[int], weight: Weight) -> bytes:
    limit = 1 << weight.bits
    for value in (min(values), max(values)):
        if not -limit // 2 <= value < limit:
            raise ValueError(f"this list has {value}, which does not fit in {weight.scalar}")
    return struct.pack(f"<{len(values)}{_INTEGER_CODES[weight.width]}", *[value % limit for value in values])
