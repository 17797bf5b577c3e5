"""Finds the bytes of the weights that a constant stands for."""

from spvforge.diagnostics import SourceError
from spvforge.front.lower.constants import NO_DATA
from spvforge.front.lower.converter import Converter
from spvforge.front.lower.file import FileLowering
from spvforge.front.syntax.attributes import Dense
from spvforge.ir import types as ir
from spvforge.ir.attributes import Span
from spvforge.options import Weight


class _Spans(dict[Weight, Span]):
    """Those of a file, by `identity`."""


def describe(types: Converter, dense: Dense, blob: int) -> Weight:
    """The weight that a constant is, but for its offset."""
    type = dense.type
    if None in type.shape:
        raise SourceError(f"a constant needs a static shape, which {type} is not")
    parts, source = (2, type.element.element) if type.element.kind == "complex" else (1, type.element)
    scalar = types.scalar(source)
    bits = 64 if source.kind == "index" else scalar.bits
    return Weight(blob, source.name, bits, ir.size_of(scalar), parts, 0, type.dimensions)


def identity(weight: Weight) -> Weight:
    """A key that is equal for constants that have the same bytes, whatever their shapes."""
    return weight._replace(offset=0, shape=(weight.scalars // weight.parts,))


def span_of(file: FileLowering, dense: Dense, blob: int) -> Span:
    spans = file.states[_Spans]
    if not spans:
        spans.update((identity(each), Span(each.offset, each.size)) for each in file.options.weights)
    if not (span := spans.get(identity(describe(file.types, dense, blob)))):
        raise SourceError(NO_DATA)
    return span
