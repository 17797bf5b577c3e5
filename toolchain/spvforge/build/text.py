"""What happens to a source before the compiler sees it: splitting on `// -----` and filling in `${NAME}`."""

import re
from collections.abc import Iterator, Mapping

from spvforge.diagnostics import CompileError, Diagnostic, suggest

SPIRV_MAGICS = (b"\x03\x02\x23\x07", b"\x07\x23\x02\x03")
_BOM = b"\xef\xbb\xbf"
_MARKER = rb"(?m)^[ \t]*// -----[ \t\r]*(?=//|$)"  # mlir-opt's IR dumps put a comment after it
_STRING_OR_COMMENT_OR_NAME = rb'"(?:[^"\\\n]|\\.)*+"?|//.*|\$\{[^\s{}]*\}?'
_NAME = rb"\$\{([A-Za-z_][A-Za-z0-9_]*)\}"


def split_pieces(text: bytes) -> list[bytes]:
    """Each piece starts with as many empty lines as lie above it, so that it keeps its line numbers."""
    if text.startswith(SPIRV_MAGICS):
        return [text]
    pieces = []
    lines = 0
    for piece in re.split(_MARKER, text.removeprefix(_BOM)):
        pieces.append(b"\n" * lines + piece)
        lines += piece.count(b"\n")
    return pieces


def fill_template(template: bytes, defines: Mapping[str, str]) -> bytes:
    """Raises CompileError for names that are not set. A value is one line, so lines keep their numbers."""
    if b"${" not in template or template.startswith(SPIRV_MAGICS):
        return template
    lines = template.removeprefix(_BOM).splitlines(keepends=True)
    errors: dict[str, Diagnostic] = {}
    for number, line in enumerate(lines):
        if b"${" not in line:
            continue
        parts = []
        done = 0
        for start, end, name in _placeholders(line, defines):
            if name in defines:
                parts += [line[done:start], defines[name].encode(errors="surrogateescape")]
                done = end
            elif name not in errors and len(errors) < 20:
                column = len(_shown(line[:start])) + 1
                errors[name] = Diagnostic("error", _unset(name, defines), number + 1, column, _shown(line))
        lines[number] = b"".join(parts) + line[done:]
    if errors:
        raise CompileError(errors.values())
    return b"".join(lines)


def locate_in_template(diagnostic: Diagnostic, template: bytes, defines: Mapping[str, str]) -> Diagnostic:
    """Moves a diagnostic about the filled text to the line as its author wrote it."""
    if not defines or not diagnostic.line:
        return diagnostic
    line = b"".join(template.removeprefix(_BOM).splitlines()[diagnostic.line - 1 : diagnostic.line])
    if b"${" not in line:
        return diagnostic
    column = diagnostic.column
    for start, end, name in _placeholders(line, defines):
        first = len(_shown(line[:start])) + 1
        if column < first + len(defines.get(name, "")):
            column = min(column, first)
            break
        column += end - start - len(defines.get(name, ""))
    return diagnostic._replace(column=column, source_line=_shown(line))


def _placeholders(line: bytes, defines: Mapping[str, str]) -> Iterator[tuple[int, int, str]]:
    """Start, end and name, which is empty if malformed. Comments have none, and strings only in a template."""
    for token in re.finditer(_STRING_OR_COMMENT_OR_NAME, line):
        if token[0].startswith(b"$"):
            name = re.fullmatch(_NAME, token[0])
            yield token.start(), token.end(), name[1].decode() if name else ""
        elif defines and token[0].startswith(b'"'):
            for name in re.compile(_NAME).finditer(line, token.start(), token.end()):
                yield name.start(), name.end(), name[1].decode()


def _unset(name: str, defines: Mapping[str, str]) -> str:
    if not name:
        return "expected a name and '}' after '${'"
    return f"'{name}' is not set" + (suggest(name, defines) or f"; set it with -D {name}=VALUE or in a variant")


def _shown(line: bytes) -> str:
    return line.decode(errors="replace").rstrip("\r\n")
