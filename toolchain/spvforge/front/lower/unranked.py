"""Memrefs whose type has no rank."""

from collections.abc import Iterator
from typing import NamedTuple, NoReturn

from spvforge import limits
from spvforge.diagnostics import SourceError
from spvforge.front.lower.converter import Converter, MemRef
from spvforge.front.syntax.types import SourceType
from spvforge.ir import types as ir
from spvforge.ir.builder import Builder
from spvforge.ir.nodes import Value, constant


class Unranked(NamedTuple):
    """If only the run knows the rank, `memref` has further dimensions of size 1 after the real ones."""

    rank: Value
    memref: MemRef

    @staticmethod
    def of(memref: MemRef) -> "Unranked":
        return Unranked(constant(memref.offset.type, len(memref.sizes)), memref)

    def with_rank(self, rank: int) -> MemRef:
        ones = (constant(self.rank.type, 1),) * rank
        base, offset, sizes, strides, *_ = self.memref
        return MemRef(base, offset, (sizes + ones)[:rank], (strides + ones)[:rank])


def any_rank(value: MemRef | Unranked) -> Unranked:
    return value if isinstance(value, Unranked) else Unranked.of(value)


class UnrankedValues:
    """Their `Representation`: the base, the offset, the rank, and room for the sizes and strides."""

    def __init__(self, types: Converter) -> None:
        self._types = types

    def flat_types(self, type: SourceType) -> list[ir.Type]:
        base = ir.elements_pointer(self._types.stored(type.element)[0], 0, ir.GENERIC)
        return [base, *[self._types.index] * (2 + 2 * limits.CHOSEN_RANK)]

    def flatten(self, b: Builder, type: SourceType, value: Unranked) -> list[Value]:
        if len(value.memref.sizes) > limits.CHOSEN_RANK:
            raise SourceError(f"a {type} that is chosen at run time may have a rank of at most {limits.CHOSEN_RANK}")
        memref = value.with_rank(limits.CHOSEN_RANK)
        return [b.generic(memref.base), memref.offset, value.rank, *memref.sizes, *memref.strides]

    def unflatten(self, b: Builder, type: SourceType, flat: Iterator[Value]) -> Unranked:
        base, offset, rank = next(flat), next(flat), next(flat)
        sizes, strides = (tuple([next(flat) for _ in range(limits.CHOSEN_RANK)]) for _ in range(2))
        padded = Unranked(rank, MemRef(base, offset, sizes, strides))
        return Unranked.of(padded.with_rank(rank.literal)) if rank.op == "const" else padded

    def packed_type(self, type: SourceType) -> NoReturn:
        advice = "give it a rank, or name the host's function with --program NAME"
        raise SourceError(f"a library's function cannot take or return {type}; {advice}")

    def pack(self, b: Builder, type: SourceType, value: Unranked) -> Value:
        self.packed_type(type)

    def unpack(self, b: Builder, type: SourceType, value: Value) -> Unranked:
        self.packed_type(type)
