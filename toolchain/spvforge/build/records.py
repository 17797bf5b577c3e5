"""The record in which the cache holds an artifact, with its warnings."""

import json
from typing import TYPE_CHECKING

from spvforge.build.unit import Unit
from spvforge.diagnostics import Diagnostic
from spvforge.options import Compilation

if TYPE_CHECKING:
    from spvforge.front.syntax.positions import Positions


def encode_artifact(unit: Unit, kind: str) -> bytes:
    """A line with the validator's environment, a line with the warnings, and the artifact."""
    environment = unit.validator_environment if kind == "spv" else ""
    warnings = _encode_warnings(unit) if unit.diagnostics else ""
    return f"{environment}\n{warnings}\n".encode() + unit.artifacts[kind]


def decode_artifact(unit: Unit, kind: str, record: bytes) -> Compilation | None:
    """None if the record is not one that `encode_artifact` wrote."""
    try:
        environment, warnings, artifact = record.split(b"\n", 2)
        return Compilation({kind: artifact}, _decode_warnings(unit, warnings) if warnings else (), environment.decode())
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError):
        return None


def _encode_warnings(unit: Unit) -> str:
    """Each has the index of its token, by which it follows edits."""
    indices = [-1] * len(unit.diagnostics)
    if unit.tokens:
        positions = _token_positions(unit.source)
        indices = [positions.token_at(each.line, each.column) for each in unit.diagnostics]
    return json.dumps(
        [unit.source_digest, [(index, (*each[:5], each.file)) for index, each in zip(indices, unit.diagnostics)]]
    )


def _decode_warnings(unit: Unit, line: bytes) -> tuple[Diagnostic, ...]:
    source_digest, stored = json.loads(line.decode())
    positions = None if source_digest == unit.source_digest else _token_positions(unit.source)
    warnings = []
    for index, (severity, message, number, column, source_line, file) in stored:
        warning = Diagnostic(str(severity), str(message), int(number), int(column), str(source_line), file=str(file))
        if positions and index >= 0:
            warning = positions.diagnostic(warning.severity, warning.message, index)
        warnings.append(warning)
    return tuple(warnings)


def _token_positions(source: bytes) -> "Positions":
    from spvforge.front.syntax.positions import Positions  # A cache hit on the same bytes needs no lexer.

    return Positions(source)
