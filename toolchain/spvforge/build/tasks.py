"""The work on one source that is worth a process of its own: compiling, validating and digesting its tokens."""

from typing import TYPE_CHECKING, NamedTuple

from spvforge.build.validation import Validator
from spvforge.diagnostics import Diagnostic
from spvforge.options import Compilation, Options
from spvforge_cache.digests import digest

if TYPE_CHECKING:
    from spvforge.build.shaders.snapshot import Snapshot

_ADVICE = (
    "Unless the source is invalid SPIR-V or the validator is too old, this is a fault of spvforge: "
    "please report it, with the source, on the project's issue tracker"
)


class Task(NamedTuple):
    source: bytes
    options: Options
    kinds: tuple[str, ...]  # to compile; none if all were cached
    validators: tuple[Validator, ...]
    cached: Compilation  # the cached artifacts that are yet to be validated
    wants_tokens: bool
    shader: "Snapshot | None" = None  # in place of the source


def run_task(task: Task) -> tuple[Compilation, str | None]:
    """The new artifacts, and the digest of the tokens if it is wanted."""
    tokens = digest_tokens(task.source) if task.wants_tokens else None
    compiled = Compilation({}, ())
    if task.kinds:
        compiled = compile_either(task.shader or task.source, task.options, task.kinds)
        if not compiled.artifacts:
            return compiled, tokens
    for validator in task.validators:
        origin = compiled if validator.kind in task.kinds else task.cached
        try:
            complaint = validator.complaint(origin.artifacts[validator.kind], origin.validator_environment)
        except (OSError, ImportError) as error:
            return _failed(compiled, f"cannot run the validator: {error}"), tokens
        if complaint:
            return _failed(compiled, f"internal error: {complaint}\n{_ADVICE}"), tokens
    return compiled, tokens


def compile_either(source: "bytes | Snapshot", options: Options, kinds: tuple[str, ...]) -> Compilation:
    from spvforge.compiler import compile_source  # A cache hit imports none of the compiler.

    if isinstance(source, bytes):
        return compile_source(source, options, kinds)
    from spvforge.build.shaders.compiling import compile_shader

    return compile_shader(source, options, kinds)


def _failed(compiled: Compilation, message: str) -> Compilation:
    return Compilation({}, (*compiled.diagnostics, Diagnostic("error", message)))


def digest_tokens(source: bytes) -> str:
    """Empty for a source that has no tokens, such as a binary."""
    from spvforge.front.syntax.canonical import canonical_text  # A cache hit on the same bytes needs no lexer.

    text = canonical_text(source)
    return digest(text).hex() if text else ""
