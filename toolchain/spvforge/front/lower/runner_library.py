"""The functions of MLIR's runner libraries that print or fill memory. A program only has to declare them."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from spvforge.front.lower import buffers, memory, printing
from spvforge.front.lower.converter import LIST_KINDS, MemRef
from spvforge.front.lower.lowering import Lowering
from spvforge.front.lower.printing import Piece
from spvforge.front.lower.tensor_values import Tensor, scalars_of
from spvforge.front.lower.unranked import Unranked, any_rank
from spvforge.front.syntax import types as source
from spvforge.front.syntax.tree import Operation
from spvforge.front.syntax.types import SourceType
from spvforge.ir import types as ir
from spvforge.ir.builder import Values
from spvforge.ir.nodes import Value

Lower = Callable[[Lowering, Operation, list[Any]], None]

# The element that ends a function's name.
_ELEMENTS = {
    "I8": source.I8, "I16": source.I16, "I32": source.I32, "I64": source.I64, "Ind": source.INDEX,
    "F16": source.F16, "BF16": source.BF16, "F32": source.F32, "F64": source.F64,
    "C32": source.complex_type(source.F32), "C64": source.complex_type(source.F64),
    "Vector4x4xf32": source.vector_type((4, 4), source.F32),
}  # fmt: skip
_SCALARS = {"U64": source.INDEX, **{name: _ELEMENTS[name] for name in ("I64", "F16", "BF16", "F32", "F64")}}
_SHAPED = ("memref", "unranked_memref", "tensor", "unranked_tensor")
_FILL = r"fillResource\dD(Float|Int|Int8)|fillI32Buffer|fillF32Buffer\dD"
PUNCTUATION = {"newline": "\n", "comma": ", ", "open": "( ", "close": " )"}


def find(name: str) -> Lower | None:
    """What lowers a call of the function, if the libraries have it."""
    name = name.removeprefix("_mlir_ciface_")
    if found := re.fullmatch(rf"printMemref(Shape|\dd|)({'|'.join(_ELEMENTS)})", name):
        return partial(_print_array, _ELEMENTS[found[2]], found[1] != "Shape")
    if found := re.fullmatch(rf"print({'|'.join(_SCALARS)})", name):
        return partial(_print_scalar, _SCALARS[found[1]])
    if found := re.fullmatch(r"print(Newline|Comma|Open|Close)", name):
        return partial(_print_text, PUNCTUATION[found[1].lower()])
    return _fill if re.fullmatch(_FILL, name) else None


def _check_call(op: Operation, fits: object, takes: str) -> None:
    op.require(fits and not op.results, f"calls '@{op.symbol('callee')}', which takes {takes} and returns nothing")


def _size(type: SourceType) -> tuple[int, int]:
    """The bytes of a scalar of it under `mlir-runner`, and how many scalars it has."""
    if type.kind in LIST_KINDS:
        count = 2 if type.kind == "complex" else type.element_count
        return _size(type.element)[0], count
    size = 8 if type.kind == "index" else (type.bits + 7) // 8
    return size, 1


def _spelled(lowering: Lowering, printed: SourceType, given: SourceType, element: Any) -> Piece:
    """Formats an element as `printed`: the function's name says what the bytes mean, whatever their type is."""
    b = lowering.b
    scalar = printed.element if printed.kind in LIST_KINDS else printed
    held = ir.I64 if scalar is source.INDEX else lowering.types.scalar(scalar)

    def spelled(value: Value) -> Piece:
        if value.type is not held:
            bits = b.resize(b.bits(value), ir.integer(held.bits), signed=given.scalar is source.INDEX)
            value = b.convert("bitcast", bits, held)
        if scalar is source.I8:  # a character, to C++
            return Piece("%c", (b.resize(value, ir.I32),))
        return printing.number(b, value, is_signed=scalar is not source.INDEX)

    scalars = [spelled(value) for value in scalars_of(element)]
    if printed.kind == "complex":
        return printing.joined(["(", scalars[0], ",", scalars[1], ")"])
    return printing.nested(scalars, printed.dimensions, _vector_row)


def _vector_row(items: list[Piece], rank: int) -> Piece:
    first, *middle, last = items
    indented = [printing.joined([" " * 2 * (rank - 1), item]) for item in middle]
    row = printing.joined([first, *indented, printing.joined([" " * (rank - 1), last])], ", ")
    return printing.joined(["(", row, ")"])


def _print_array(printed: SourceType, with_data: bool, lowering: Lowering, op: Operation, args: list[Any]) -> None:
    b, types = lowering.b, lowering.types
    fits = len(args) == 1 and op.operands[0].type.kind in _SHAPED
    _check_call(op, fits and _size(op.operands[0].type.element) == _size(printed), f"a memref or tensor of {printed}")
    type, array = op.operands[0].type, args[0]

    def write(offset: Value, sizes: Values, strides: Values, read: Callable[[Values], Any]) -> None:
        printing.write(b, "Unranked Memref " if type.kind.startswith("unranked") else "Memref ")
        printing.write_layout(b, offset, sizes, strides)
        if with_data:
            printing.write(b, " data = \n")
            printing.write_elements(b, sizes, lambda at: _spelled(lowering, printed, type.element, read(at)))
        printing.write(b, "\n")

    def write_memref(memref: MemRef) -> None:
        def read(indices: Values) -> Any:
            return memory.load_at(b, types, type.element, memref, indices)

        write(memref.offset, memref.sizes, memref.strides, read)

    if isinstance(array, Tensor):
        write(types.index_constant(0), array.sizes, types.row_major(b, array.sizes), partial(array.read, b))
    elif isinstance(array, Unranked):
        ranks = range(len(array.memref.sizes) + 1)
        b.switch(array.rank, ranks[1:], [partial(write_memref, array.with_rank(rank)) for rank in ranks])
    else:
        write_memref(array)


def _print_scalar(printed: SourceType, lowering: Lowering, op: Operation, args: list[Any]) -> None:
    fits = len(args) == 1 and isinstance(args[0], Value) and _size(op.operands[0].type) == _size(printed)
    _check_call(op, fits, f"one {source.I64 if printed is source.INDEX else printed}")
    printing.write(lowering.b, _spelled(lowering, printed, op.operands[0].type, args[0]))


def _print_text(text: str, lowering: Lowering, op: Operation, args: list[Any]) -> None:
    _check_call(op, not args, "nothing")
    printing.write(lowering.b, text)


def _fill(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    fits = len(args) == 2 and isinstance(args[0], MemRef | Unranked)
    _check_call(op, fits and op.operands[0].type.element is op.operands[1].type, "a memref and a value of its elements")
    buffers.fill(lowering, any_rank(args[0]).memref, args[1])
