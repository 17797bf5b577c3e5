"""The types of the values in a random kernel."""

from typing import NamedTuple

FLOAT_BITS = {"f16": 16, "bf16": 16, "f32": 32, "f64": 64}


class Number(NamedTuple):
    """A scalar, or a vector if it has a shape."""

    element: str
    shape: tuple = ()

    def __str__(self):
        return f"vector<{'x'.join(map(str, self.shape))}x{self.element}>" if self.shape else self.element

    @property
    def is_float(self):
        return self.element in FLOAT_BITS

    def of(self, element):
        return Number(element, self.shape)


class Memref(NamedTuple):
    """A matrix with a row for each invocation, which touches no other row. It has at least one column."""

    element: str
    rows: int | str  # "?" if dynamic
    columns: int | str
    layout: str = ""

    def __str__(self):
        return f"memref<{self.rows}x{self.columns}x{self.element}{self.layout and ', '}{self.layout}>"


ANY_LAYOUT = "strided<[?, ?], offset: ?>"
I1, I32, INDEX = Number("i1"), Number("i32"), Number("index")


class Value(NamedTuple):
    key: int
    type: Number | Memref

    def __str__(self):
        return f"%v{self.key}"


def names(values):
    return ", ".join(map(str, values))


def types_of(values):
    return names(value.type for value in values)


def typed(values):
    """`%a, %b : i32, f32`, as a yield or a branch has them."""
    return f"{names(values)} : {types_of(values)}" if values else ""


def declared(values):
    return ", ".join(f"{value}: {value.type}" for value in values)
