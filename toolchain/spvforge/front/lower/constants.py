"""Turns number and dense attributes into constants."""

from collections.abc import Sequence
from typing import Any

from spvforge import limits
from spvforge.diagnostics import SourceError
from spvforge.front.lower.converter import Converter, fits_in
from spvforge.front.syntax.attributes import Blob, Dense, Number, Sparse
from spvforge.front.syntax.types import SourceType, tensor_type
from spvforge.ir import types as ir
from spvforge.ir.nodes import Value, constant, number, signed
from spvforge.options import Options

NO_DATA = "the data of this constant is not in the file; print it without --mlir-elide-... options"


def scalar_constant(types: Converter, value: int | float, type: SourceType) -> Value:
    """The constant for a number of `type`. An integer with a float type gives the float's bits."""
    scalar = types.scalar(type)
    if isinstance(value, float):
        if scalar.kind != "float":
            raise SourceError(f"{value} is not a value of {type}")
        return number(scalar, value)
    if type.kind == "index":
        return types.index_constant(value)
    if not fits_in(value, scalar.bits) or (scalar.kind == "float" and value < 0):
        raise SourceError(f"{value} does not fit in {type}")
    return constant(scalar, value)


def specified(options: Options, id: int, default: Value) -> Value:
    """The value that `--spec` gives a specialisation constant, or else its default."""
    text = dict(options.spec).get(id)
    if text is None:
        return default
    try:
        return _parse_value(text, default.type)
    except ValueError:
        message = f"--spec {id}={text}: this specialisation constant needs a value of type {default.type}"
        raise SourceError(message) from None


def _parse_value(text: str, type: ir.Type) -> Value:
    if type.kind == "float":
        return number(type, float(text))
    text = text.lower()
    if type is ir.BOOL and text in ("true", "false"):
        return constant(type, 1 if text == "true" else 0)
    value = int(text, 16 if "x" in text else 10)
    if not fits_in(value, type.bits) or (type is ir.BOOL and value < 0):
        raise ValueError(text)
    return constant(type, value)


def expanded(types: Converter, attribute: Any) -> Any:
    """Sparse elements as dense ones. Any other attribute stays as it is."""
    if not isinstance(attribute, Sparse):
        return attribute
    places, listed, type = attribute
    parts = 2 if type.element.kind == "complex" else 1
    if not places:
        return Dense([0] * parts, type, splat=True)
    _check_count(type.element_count * parts)
    bits = [
        signed(value) if type.element.kind == "index" else value.literal for value in dense_constants(types, listed)
    ]
    values: list[int | float] = [0] * (type.element_count * parts)
    for i, place in reversed(list(enumerate(places))):  # of two at one place, MLIR reads the first
        values[place * parts : (place + 1) * parts] = bits[i * parts : (i + 1) * parts]
    return Dense(values, type)


def _check_count(scalars: int) -> None:
    if scalars > limits.CONSTANT_ELEMENTS:
        raise SourceError(
            f"this constant is larger than the limit of {limits.CONSTANT_ELEMENTS:,} elements; pass it as a buffer"
        )


def dense_constants(types: Converter, dense: Dense) -> list[Value]:
    """All scalars, in row-major order."""
    if dense.type.kind not in ("vector", "tensor", "memref"):
        raise SourceError(f"dense elements of type {dense.type} are not supported")
    element = dense.type.element
    parts, scalar = (2, element.element) if element.kind == "complex" else (1, element)
    count = dense.type.element_count * parts
    if count and dense.values == b"":
        raise SourceError(NO_DATA)
    _check_count(count)
    if isinstance(dense.values, Blob):
        raise SourceError("this constant is among the weights, so its values are not known until the program runs")
    numbers: Sequence[int | float] = dense.values
    if isinstance(dense.values, bytes):
        numbers = _decode(dense.values, scalar, types.scalar(scalar), count)
    values = [scalar_constant(types, value, scalar) for value in numbers]
    if len(values) not in (count, parts):
        raise SourceError(f"this constant has {len(values)} numbers, but {dense.type} needs {count}")
    return values if len(values) == count else values * (count // parts)


def _decode(data: bytes, source: SourceType, type: ir.Type, count: int) -> list[int]:
    """The bits of each element in raw data, which should have `count` of them, or one for all."""
    if type is ir.BOOL and len(data) != count:
        if len(data) * 8 >= count:  # one bit each
            return [(data[i // 8] >> (i % 8)) & 1 for i in range(count)]
        return [1 if byte else 0 for byte in data]
    is_index = source.kind == "index"
    size = 8 if is_index else (type.bits + 7) // 8
    if len(data) % size:
        raise SourceError(f"this data is not a whole number of {source} elements")
    numbers = [int.from_bytes(data[i : i + size], "little", signed=is_index) for i in range(0, len(data), size)]
    if type is ir.BOOL:
        return [1 if byte else 0 for byte in numbers]
    return numbers if type.bits % 8 == 0 else [number % (1 << type.bits) for number in numbers]


def attribute_constant(types: Converter, attribute: Any, type: SourceType) -> Value | list[Value]:
    """The lowered form of a scalar or vector attribute, which must have `type`."""
    attribute = expanded(types, attribute)
    if not isinstance(attribute, Number | Dense) or attribute.type is not type:
        raise SourceError(f"expected a constant of type {type}")
    if isinstance(attribute, Number):
        return scalar_constant(types, attribute.value, type)
    types.scalars(type)  # refuses a type that cannot be a value
    return dense_constants(types, attribute)


def splat_of(types: Converter, dense: Dense) -> list[Value] | None:
    """The scalars of the one element that a tensor has throughout, if it is written so."""
    if isinstance(dense.values, Blob):
        return None
    scalar, count = types.scalars(dense.type.element)
    length = count  # of one element
    if isinstance(dense.values, bytes):
        length *= 8 if dense.type.element.kind == "index" else ir.size_of(scalar)
    if len(dense.values) != length or (scalar is ir.BOOL and dense.values not in (b"\x00", b"\xff", [0], [1])):
        return None
    return dense_constants(types, dense._replace(type=tensor_type([], dense.type.element)))


def constant_bytes(types: Converter, dense: Dense) -> bytes:
    """A constant's elements, in the layout of the ABI."""
    return b"".join(value.literal.to_bytes(ir.size_of(value.type), "little") for value in dense_constants(types, dense))
