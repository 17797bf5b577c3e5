"""Turns number and dense attributes into constants."""

from typing import Any

from spvforge import limits
from spvforge.diagnostics import SourceError
from spvforge.front.lower.converter import Converter
from spvforge.front.syntax.attributes import Dense, Number
from spvforge.front.syntax.types import SourceType
from spvforge.ir import types as ir
from spvforge.ir.nodes import Value, constant, number
from spvforge.options import Options


def scalar_constant(types: Converter, value: int | float, type: SourceType) -> Value:
    scalar = types.scalar(type)
    if isinstance(value, float):
        if scalar.kind != "float":
            raise SourceError(f"{value} is not a value of {type}")
        return number(scalar, value)
    if type.kind == "index":
        return types.index_constant(value)
    if not (0 if scalar.kind == "float" else -(1 << scalar.bits - 1)) <= value < 1 << scalar.bits:
        raise SourceError(f"{value} does not fit in {type}")
    return constant(scalar, value)


def specified(options: Options, id: int, default: Value) -> Value:
    """The value that `--spec` gives a specialisation constant, or else its default."""
    text, type = dict(options.spec).get(id), default.type
    if text is None:
        return default
    try:
        if type.kind == "float":
            return number(type, float(text))
        value = {"true": 1, "false": 0}.get(text.lower()) if type is ir.BOOL else None
        value = int(text, 16 if "x" in text.lower() else 10) if value is None else value
        if (0 if type is ir.BOOL else -(1 << type.bits - 1)) <= value < 1 << type.bits:
            return constant(type, value)
    except ValueError:
        pass
    raise SourceError(f"--spec {id}={text}: this specialisation constant needs a value of type {type}")


def dense_constants(types: Converter, dense: Dense) -> list[Value]:
    """All scalars, in row-major order."""
    if dense.type.kind not in ("vector", "tensor", "memref"):
        raise SourceError(f"dense elements of type {dense.type} are not supported")
    element = dense.type.element
    parts, scalar = (2, element.element) if element.kind == "complex" else (1, element)
    count = dense.type.element_count * parts
    if count > limits.CONSTANT_ELEMENTS:
        raise SourceError(
            f"this constant is larger than the limit of {limits.CONSTANT_ELEMENTS:,} elements; pass it as a buffer"
        )
    if count and dense.values == b"":
        raise SourceError("the data of this constant is not in the file; print it without --mlir-elide-... options")
    numbers = (
        _decode(dense.values, scalar, types.scalar(scalar), count) if isinstance(dense.values, bytes) else dense.values
    )
    values = [scalar_constant(types, value, scalar) for value in numbers]
    if len(values) not in (count, parts):
        raise SourceError(f"this constant has {len(values)} numbers, but {dense.type} needs {count}")
    return values if len(values) == count else values * (count // parts)


def _decode(data: bytes, source: SourceType, type: ir.Type, count: int) -> list[int | float]:
    if type is ir.BOOL and len(data) != count:  # one bit each, or one byte for all
        return (
            [data[i // 8] >> i % 8 & 1 for i in range(min(count, len(data) * 8))]
            if len(data) * 8 >= count
            else [bool(byte) for byte in data]
        )
    size = 8 if source.kind == "index" else (type.bits + 7) // 8
    if len(data) % size:
        raise SourceError(f"this data is not a whole number of {source} elements")
    return [
        int.from_bytes(data[i : i + size], "little", signed=source.kind == "index") for i in range(0, len(data), size)
    ]


def attribute_constant(types: Converter, attribute: Any, type: SourceType) -> Value | list[Value]:
    """The lowered form of a scalar or vector attribute, which must have `type`."""
    if not isinstance(attribute, Number | Dense) or attribute.type is not type:
        raise SourceError(f"expected a constant of type {type}")
    if isinstance(attribute, Number):
        return scalar_constant(types, attribute.value, type)
    types.scalars(type)
    return dense_constants(types, attribute)
