"""What a tensor is while a program is lowered, and how it crosses control flow."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from spvforge.diagnostics import SourceError
from spvforge.front.lower.converter import LIST_KINDS, Converter
from spvforge.front.syntax.types import SourceType
from spvforge.ir import types as ir
from spvforge.ir.builder import Builder, Values
from spvforge.ir.formulas import compound
from spvforge.ir.nodes import Value, constant
from spvforge.tensors import build


class Tensor(NamedTuple):
    """On the host it has a tensor of the IR for each scalar of an element, such as a complex number's two.

    Inside a kernel, where nothing can be allocated, it has `compute` instead, which builds an element at each read.
    """

    element: SourceType
    sizes: tuple[Value, ...]
    parts: tuple[Value, ...] = ()
    compute: Callable[[list[Value]], Any] | None = None

    def read(self, b: Builder, indices: Values) -> Any:
        """The lowered element. The indices must be in range."""
        if self.compute:
            b.count(1)
            return self.compute(list(indices))
        return joined(self.element, [build.element(b, part, indices) for part in self.parts])


def scalars_of(element: Any) -> list[Value]:
    return [element] if isinstance(element, Value) else list(element)


def joined(type: SourceType, scalars: Sequence[Value]) -> Any:
    return list(scalars) if type.kind in LIST_KINDS else scalars[0]


def sizes_for(types: Converter, type: SourceType, dynamic: Iterator[Value]) -> tuple[Value, ...]:
    return tuple([next(dynamic) if size is None else types.index_constant(size) for size in type.shape])


def dynamic_sizes(type: SourceType, tensor: Tensor) -> list[Value]:
    return [size for size, stated in zip(tensor.sizes, type.shape) if stated is None]


def from_buffer(b: Builder, types: Converter, element: SourceType, buffer: Value, sizes: Values) -> Tensor:
    """The tensor in a buffer that has the layout of the ABI. Nothing may write it any more."""
    scalar, count = types.scalars(element)
    if count == 1:
        return Tensor(element, tuple(sizes), (build.stored(b, buffer, scalar, sizes),))
    whole = build.stored(b, buffer, scalar, [*sizes, constant(types.index, count)])

    def parts(indices: list[Value]) -> Values:
        return [build.element(b, whole, [*indices, constant(types.index, i)]) for i in range(count)]

    return Tensor(element, tuple(sizes), tuple(build.generate(b, sizes, parts)))


def interleaved(b: Builder, types: Converter, tensor: Tensor) -> Value:
    """One tensor of the IR, whose buffer has the layout of the ABI."""
    if len(tensor.parts) == 1:
        return tensor.parts[0]

    def scalar(indices: list[Value]) -> Values:
        return [compound.choose(b, indices[-1], scalars_of(tensor.read(b, indices[:-1])))]

    return build.generate(b, [*tensor.sizes, constant(types.index, len(tensor.parts))], scalar)[0]


class TensorValues:
    """The `Representation` of tensors: a buffer for each part, and then the dynamic sizes."""

    def __init__(self, types: Converter) -> None:
        self._types = types

    def flat_types(self, type: SourceType) -> list[ir.Type]:
        scalar, count = self._types.scalars(type.element)
        return [ir.buffer(scalar)] * count + [self._types.index] * type.shape.count(None)

    def flatten(self, b: Builder, type: SourceType, value: Tensor) -> list[Value]:
        if value.compute or not b.function.program:
            raise SourceError(
                f"inside a kernel, {type} cannot be passed through a loop, a branch or a call; use a memref"
            )
        return [*(build.buffer_of(b, part) for part in value.parts), *dynamic_sizes(type, value)]

    def unflatten(self, b: Builder, type: SourceType, flat: Iterator[Value]) -> Tensor:
        scalar, count = self._types.scalars(type.element)
        buffers = [next(flat) for _ in range(count)]
        sizes = sizes_for(self._types, type, flat)
        return Tensor(type.element, sizes, tuple([build.stored(b, buffer, scalar, sizes) for buffer in buffers]))

    def packed_type(self, type: SourceType) -> ir.Type:
        raise SourceError(f"only a program can take or return {type}; name this function with --program NAME")

    def pack(self, b: Builder, type: SourceType, value: Tensor) -> Value:
        raise AssertionError("a tensor has no packed type")

    def unpack(self, b: Builder, type: SourceType, value: Value) -> Tensor:
        raise AssertionError("a tensor has no packed type")
