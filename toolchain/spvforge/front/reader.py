"""Reads a source, in text or as a SPIR-V binary, and lowers it to the kernel IR."""

from functools import cached_property

from spvforge.diagnostics import Diagnostic, SourceError
from spvforge.front import registry
from spvforge.front.ignored_attributes import unknown_attributes
from spvforge.front.old_spellings import respelled
from spvforge.front.roots import lower_roots
from spvforge.front.syntax.lexer import SPIRV_MAGICS, check_is_text, check_size, tokenize
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.positions import Positions
from spvforge.front.syntax.source import ParsedFile, Source
from spvforge.ir.nodes import Module
from spvforge.options import Options


class TextSource:
    """A `Source` in MLIR's text."""

    def __init__(self, data: bytes, options: Options) -> None:
        self._data = data
        self._options = options

    def parse(self, errors: list[SourceError], warnings: list[SourceError]) -> ParsedFile:
        check_size(self._data)
        check_is_text(self._data)
        tokens = respelled(self._data, tokenize(self._data))
        tokenize.cache_clear()  # or the last source would stay in memory
        parser = Parser(tokens, registry, errors)
        ops = parser.file(self._options.programs)
        warnings += unknown_attributes(parser.with_other_attributes)
        return ParsedFile(ops, tokens, parser.broken)

    def position(self, at: int) -> tuple[int, int]:
        return self._positions.position(at)

    def diagnostic(self, severity: str, message: str, at: int) -> Diagnostic:
        return self._positions.diagnostic(severity, message, at)

    @cached_property
    def _positions(self) -> Positions:
        return Positions(self._data)


def open_source(data: bytes, options: Options) -> Source:
    """Reads nothing yet, so that the source is there to tell the place of any error."""
    return registry.binary_source(data, options) if data.startswith(SPIRV_MAGICS) else TextSource(data, options)


def read_module(source: Source, options: Options, errors: list[SourceError], warnings: list[SourceError]) -> Module:
    """An error that spoils one function is added to `errors`, and the module lacks that function. Others are raised."""
    lowered = lower_roots(source.parse(errors, warnings), options)
    errors += lowered.errors
    warnings += lowered.warnings
    return lowered.module
