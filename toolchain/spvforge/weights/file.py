"""Makes the bytes of `x.weights` from a source's blobs, a chunk at a time."""

from collections.abc import Iterator
from typing import NamedTuple

from spvforge.diagnostics import CompileError, Diagnostic, printable
from spvforge.options import Weight
from spvforge.weights import format
from spvforge.weights.blobs import CutSource, list_chunks
from spvforge.weights.decimals import decode_list
from spvforge.weights.plan import Plan
from spvforge.weights.raw import decode_hexadecimal, narrow_indices
from spvforge.weights.text import chunks


class WeightsFile(NamedTuple):
    source: CutSource
    plan: Plan

    @property
    def size(self) -> int:
        return format.end_of(self.plan.weights)

    def chunks(self) -> Iterator[bytes]:
        """The file's bytes. Raises CompileError, for wrong data or a source that can no longer be read."""
        yield format.header(self.plan.weights)
        try:
            for weight in self.plan.weights:
                try:
                    yield from self._elements(weight)
                except ValueError as error:
                    raise CompileError([self.source.error(weight.blob, printable(str(error)))]) from None
                yield bytes(-weight.size % format.ALIGNMENT)
        except OSError as error:
            raise CompileError([Diagnostic("error", f"cannot read it: {error.strerror}")]) from None

    def _elements(self, weight: Weight) -> Iterator[bytes]:
        text, blob = self.source.text, self.source.blobs[weight.blob]
        if weight.scalar == "index" and weight.width == 4:
            wide = self._elements(weight._replace(width=8))
            return (narrow_indices(chunk, must_fit=self.plan.index_bits == 32) for chunk in wide)
        if blob.form == "list":
            return decode_list((chunk for _, chunk in list_chunks(text, blob.start)), weight)
        closing_quote = blob.stop - 1
        return decode_hexadecimal(chunks(text, closing_quote - blob.size, closing_quote), blob.size // 2, weight)
