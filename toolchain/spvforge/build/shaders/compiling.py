"""Compiles a snapshot: to SPIR-V by its front compiler, and on from there as any binary."""

from collections.abc import Collection, Iterable
from contextlib import suppress

from spvforge.build.shaders.lines import move_to_lines
from spvforge.build.shaders.snapshot import Snapshot
from spvforge.build.shaders.translation import translate
from spvforge.compiler import compile_source, dump_ir
from spvforge.diagnostics import CompileError, Diagnostic
from spvforge.options import Compilation, Options


def compile_shader(snapshot: Snapshot, options: Options, kinds: Collection[str]) -> Compilation:
    """Its diagnostics are about the snapshot's copies."""
    try:
        binary, warnings = _translate(snapshot, options, options.debug_path is not None)
    except CompileError as error:
        return Compilation({}, error.diagnostics)
    compiled = compile_source(binary, options, kinds)
    return compiled._replace(diagnostics=(*warnings, *_at_lines(compiled.diagnostics, binary, snapshot, options)))


def dump_shader_ir(snapshot: Snapshot, options: Options, pass_name: str) -> str:
    """Raises CompileError, or ValueError for an unknown pass."""
    binary, _ = _translate(snapshot, options, options.debug_path is not None)
    try:
        return dump_ir(binary, options, pass_name)
    except CompileError as error:
        raise CompileError(_at_lines(error.diagnostics, binary, snapshot, options)) from None


def _translate(snapshot: Snapshot, options: Options, with_lines: bool) -> tuple[bytes, list[Diagnostic]]:
    return translate(snapshot.compiler, snapshot.copies, snapshot.defines, options, with_lines)


def _at_lines(
    diagnostics: Collection[Diagnostic], binary: bytes, snapshot: Snapshot, options: Options
) -> Iterable[Diagnostic]:
    """Lines would swell every output, so the source is translated with them only when there is something to say."""
    if not diagnostics:
        return ()
    with_lines = binary
    if options.debug_path is None:
        with suppress(CompileError):
            with_lines, _ = _translate(snapshot, options, with_lines=True)
    texts = {name: file.text for name, file in snapshot.originals.items()}
    return move_to_lines(diagnostics, binary, with_lines, texts)
