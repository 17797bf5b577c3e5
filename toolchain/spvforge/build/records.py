"""What the cache holds for the compiler: artifacts with their warnings, and each source's past builds."""

from functools import lru_cache
from typing import NamedTuple

from spvforge.build.keys import compiler_digest, make_key
from spvforge.build.unit import Unit
from spvforge.diagnostics import Diagnostic
from spvforge.options import Compilation, Options

_PAST_BUILDS_KEPT = 16


class PastBuild(NamedTuple):
    """One way in which a source's exact bytes were built. It spares a hit the lexer, and explains a miss."""

    compiler: str
    tokens: str
    kinds: str
    options: str  # `name=digest` for each that is not at its default, with commas between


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
    import json

    indices = [-1] * len(unit.diagnostics)
    if unit.tokens:
        from spvforge.front.syntax.positions import Positions

        positions = Positions(unit.source)
        indices = [positions.token_at(each.line, each.column) for each in unit.diagnostics]
    return json.dumps([unit.source_digest, list(zip(indices, unit.diagnostics))])


def _decode_warnings(unit: Unit, line: bytes) -> tuple[Diagnostic, ...]:
    import json

    source_digest, stored = json.loads(line.decode())
    positions = None
    if source_digest != unit.source_digest:
        from spvforge.front.syntax.positions import Positions

        positions = Positions(unit.source)
    warnings = []
    for index, (severity, message, number, column, source_line) in stored:
        warning = Diagnostic(str(severity), str(message), int(number), int(column), str(source_line))
        if positions and index >= 0:
            warning = positions.diagnostic(warning.severity, warning.message, index)
        warnings.append(warning)
    return tuple(warnings)


def encode_history(history: list[PastBuild]) -> bytes:
    return "\n".join(map(" ".join, history[-_PAST_BUILDS_KEPT:])).encode()


def decode_history(record: bytes | None) -> list[PastBuild]:
    try:
        return [PastBuild(*line.split(" ")) for line in (record or b"").decode("ascii").splitlines()]
    except (ValueError, TypeError):
        return []


def known_tokens(history: list[PastBuild]) -> str | None:
    return next((past.tokens for past in history if past.compiler == compiler_digest() and past.tokens), None)


def this_build(unit: Unit) -> PastBuild:
    return PastBuild(compiler_digest(), unit.tokens or "", ",".join(unit.kinds), _stated_options(unit.options))


@lru_cache(maxsize=64)
def _stated_options(options: Options) -> str:
    stated = {name: value for name, value in zip(options._fields, options) if value != Options._field_defaults[name]}
    return ",".join(f"{name}={make_key(ascii(value)).hex()[:12]}" for name, value in stated.items())


def explain_miss(unit: Unit) -> str:
    """What differs from the nearest past build of the same source."""
    if not unit.history:
        return "new source"
    now = this_build(unit)
    spelling = {"debug_path": "debug", "symbol_stem": "symbol names", "cpu_features": "cpu"}

    def differences(past: PastBuild) -> list[str]:
        unshared = {option.partition("=")[0] for option in {*past.options.split(",")} ^ {*now.options.split(",")}}
        changed = [name for name in Options._fields if name in unshared]
        reasons = ["new compiler"] if past.compiler != now.compiler else []
        reasons += [
            "new target" if name == "target" else f"new option ({spelling.get(name, name).replace('_', '-')})"
            for name in changed
        ]
        if not set(unit.missing()) <= set(past.kinds.split(",")):
            reasons.append("new option (emit)")
        return list(dict.fromkeys(reasons))

    nearest = min(map(differences, reversed(unit.history)), key=len)
    return ", ".join(nearest) or "no longer in the cache"
