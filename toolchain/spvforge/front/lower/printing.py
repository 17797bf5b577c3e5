"""Prints numbers, vectors and arrays with `printf`, in the layout of MLIR's runner libraries."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from spvforge.ir import types as ir
from spvforge.ir.attributes import Text
from spvforge.ir.builder import Builder, Values
from spvforge.ir.nodes import Value, constant


class Piece(NamedTuple):
    """Part of a `printf`."""

    format: str
    values: tuple[Value, ...] = ()


def literal(text: str) -> Piece:
    return Piece(text.partition("\0")[0].replace("%", "%%"))


def number(b: Builder, value: Value, is_signed: bool = True) -> Piece:
    if value.type.kind == "float":
        return Piece("%g", (b.convert("fpext", value, ir.F32) if value.type.bits < 32 else value,))
    length, type = ("ll", ir.I64) if value.type.bits > 32 else ("", ir.I32)
    return Piece(f"%{length}{'d' if is_signed else 'u'}", (b.resize(value, type, is_signed),))


def joined(pieces: Sequence[Piece | str], separator: str = "") -> Piece:
    parts = [literal(piece) if isinstance(piece, str) else piece for piece in pieces]
    values = tuple(value for part in parts for value in part.values)
    return Piece(separator.join(part.format for part in parts), values)


def nested(scalars: Sequence[Piece], shape: Sequence[int], row: Callable[[list[Piece], int], Piece]) -> Piece:
    """`row(items, rank)` encloses the items along one dimension, of which `rank` are left."""
    if not shape:
        return scalars[0]
    length = len(scalars) // shape[0]
    items = [nested(scalars[start : start + length], shape[1:], row) for start in range(0, len(scalars), length)]
    return row(items, len(shape))


def write(b: Builder, *pieces: Piece | str) -> None:
    format, values = joined(pieces)
    if format:
        b.effect("printf", ir.VOID, values, Text(format.encode("utf-8", "surrogateescape")))


def write_layout(b: Builder, offset: Value, sizes: Values, strides: Values) -> None:
    """Prints a memref's descriptor. The address is always 0, so that a program prints the same in each run."""
    shape, steps = (joined([number(b, each) for each in values], ", ") for values in (sizes, strides))
    write(b, f"base@ = 0x0 rank = {len(sizes)} offset = ", number(b, offset))
    write(b, " sizes = [", shape, "] strides = [", steps, "]")


def write_elements(b: Builder, sizes: Values, element: Callable[[Values], Piece]) -> None:
    def dimension(indices: Values) -> None:
        depth = len(indices)
        if depth == len(sizes):
            write(b, element(indices))
            return
        separator = ", " + ("\n" if depth + 1 < len(sizes) else "") + " " * (depth + 1)

        def item(index: Value, _: Values) -> None:
            b.if_(b("ne", index, 0), lambda: write(b, separator))
            dimension([*indices, index])

        write(b, "[")
        b.for_((constant(sizes[depth].type, 0), sizes[depth], constant(sizes[depth].type, 1)), (), item)
        write(b, "]")

    if sizes:
        dimension([])
    else:
        write(b, "[", element([]), "]")
