"""MLIR's attributes. A string is a str, an array a list, a dictionary a dict and `array<...>` a tuple."""

from typing import Any, NamedTuple

from spvforge.front.syntax.types import SourceType

DYNAMIC = -(1 << 63)  # marks the places of the dynamic operands in a list of static offsets, sizes or strides

_MOST_PLAIN_ELEMENTS = 1000  # more are data, and no list of sizes or the like


class Number:
    """An integer, float or boolean. An integer with a float type gives the float's bits."""

    __slots__ = ("type", "value")

    def __init__(self, value: int | float, type: SourceType) -> None:
        self.value = value
        self.type = type

    def __str__(self) -> str:
        return str(self.value)


class Blob:
    """Stands for data that `weights.blobs` cut out of the source."""

    __slots__ = ("number",)

    def __init__(self, number: int) -> None:
        self.number = number


class Dense(NamedTuple):
    """`dense<...>`. `values` is the raw data, or numbers in row-major order: two for each complex element."""

    values: bytes | list[int | float] | Blob
    type: SourceType
    splat: bool = False  # one element stands for all


class Sparse(NamedTuple):
    """`sparse<...>`: zeros, but for the elements at `places`, which count in row-major order."""

    places: list[int]
    listed: Dense  # a row with an element for each place
    type: SourceType


class Symbol(NamedTuple):
    path: tuple[str, ...]


class DialectAttribute(NamedTuple):
    """`#gpu<dim x>` and `#gpu.dim<x>` both have the name `gpu.dim` and the item "x". Bare words are strings."""

    name: str
    items: list[Any]
    fields: dict[str, Any]
    text: str

    def __str__(self) -> str:
        return self.text


UNIT = DialectAttribute("unit", [], {}, "unit")  # not True, which would pass for the number 1


def plain(attribute: Any) -> Any:
    """The int, word or tuple of ints that an attribute stands for, however it is spelled. Others stay as they are."""
    if isinstance(attribute, Number):
        return attribute.value
    if isinstance(attribute, list):
        return tuple(map(plain, attribute))
    if isinstance(attribute, DialectAttribute) and len(attribute.items) == 1 and not attribute.fields:
        return plain(attribute.items[0])
    if isinstance(attribute, Dense) and isinstance(attribute.values, list):
        count = attribute.type.element_count
        if count < _MOST_PLAIN_ELEMENTS:
            return tuple(attribute.values * count if attribute.splat else attribute.values)
    return attribute
