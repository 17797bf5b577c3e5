"""The types of the gpu dialect: a token, which holds nothing, and a matrix."""

from collections.abc import Iterator
from typing import Any, NoReturn

from spvforge.diagnostics import SourceError
from spvforge.front.dialects.gpu import mma
from spvforge.front.dialects.gpu.host import TOKEN
from spvforge.front.lower.converter import Converter
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.types import SourceType
from spvforge.ir import types as ir
from spvforge.ir.builder import Builder
from spvforge.ir.nodes import Value


def parse_type(p: Parser, name: str) -> SourceType | None:
    if name == "gpu.mma_matrix":
        return mma.parse_type(p)
    return TOKEN if name == "gpu.async.token" else None


class GpuValues:
    """Their `Representation`. A lowered token is an empty tuple."""

    def __init__(self, types: Converter) -> None:
        self.types = types

    def flat_types(self, type: SourceType) -> list[ir.Type]:
        return [] if type is TOKEN else [mma.ir_type(self.types, type)]

    def flatten(self, b: Builder, type: SourceType, value: Any) -> list[Value]:
        return [] if type is TOKEN else [value]

    def unflatten(self, b: Builder, type: SourceType, flat: Iterator[Value]) -> Any:
        return () if type is TOKEN else next(flat)

    def packed_type(self, type: SourceType) -> NoReturn:
        raise SourceError(f"a function that others call cannot take or return {type}")

    def pack(self, b: Builder, type: SourceType, value: Any) -> Value:
        self.packed_type(type)

    def unpack(self, b: Builder, type: SourceType, value: Value) -> Any:
        self.packed_type(type)
