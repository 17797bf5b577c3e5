"""The form of a source that the cache's key is made from. Sources that have one form must compile alike.

So past the lexer, nothing may depend on the source's bytes, or on any names of values but those of a function's
arguments. Errors and `-g` may: neither is cached under this key.
"""

from collections.abc import Iterator
from contextlib import suppress

from spvforge import limits
from spvforge.diagnostics import SourceError
from spvforge.front.syntax.cursor import Cursor, is_identifier
from spvforge.front.syntax.lexer import SPIRV_MAGICS, tokenize

_FUNCTION_OPS = ("func.func", "gpu.func", "spirv.func", "spv.func", "func")


def canonical_text(source: bytes) -> bytes | None:
    """The tokens, without comments, white space, or the names of values and blocks inside a body.

    Each name is replaced by the order of its first appearance, which keeps every scope as it was. The names of
    functions' arguments reach the reflection, so they are kept too.
    """
    if source[:4] in SPIRV_MAGICS or len(source) > limits.SOURCE_BYTES or b"\0" in source[:4]:
        return None
    tokens = tokenize(source)
    replaced: dict[str, str] = {}
    arguments: list[str] = []
    for token in dict.fromkeys(tokens):
        if token[:1] in ("%", "^") and len(token) > 1:
            name, mark, result = token.partition("#")
            numbered = replaced.setdefault(name, f"{name[0]}{len(replaced)}")
            replaced[token] = numbered + mark + result
        elif "\n" in token:  # it must not pass for several, and no token starts with two backslashes
            replaced[token] = token.replace("\n", "\n\\\\")
        elif token in _FUNCTION_OPS or (token[:1] == '"' and _names_a_function_op(token)):
            arguments += _argument_names(tokens, token)
    text = "\n".join([replaced.get(token, token) for token in tokens]).rstrip("\n")
    return f"{text}\n\n{arguments}".encode("utf-8", "surrogateescape")


def _names_a_function_op(string: str) -> bool:
    if "\\" in string:
        with suppress(SourceError):
            return Cursor([string]).string() in _FUNCTION_OPS
    return string[1:-1] in _FUNCTION_OPS


def _argument_names(tokens: list[str], keyword: str) -> Iterator[str]:
    """The names of the arguments of each function that starts with `keyword`, and at times a few more."""
    cursor = Cursor(tokens)
    while True:
        try:
            start = cursor.at = tokens.index(keyword, cursor.at) + 1
        except ValueError:
            return
        try:
            _skip_to_first_value(cursor)
        except SourceError:  # a bracket is not closed
            cursor.at = len(tokens)
        yield from (token for token in tokens[start : cursor.at] if token[:1] == "%")


def _skip_to_first_value(cursor: Cursor) -> None:
    """Stops at a name in no brackets but braces. Arguments stand in parentheses, and all come before it."""
    while (token := cursor.peek()) and token[0] != "%":
        opens_regions = token == "(" and cursor.peek(1) == "{" and not is_identifier(cursor.peek(-1))
        if (token in ("(", "[") and not opens_regions) or token[0] == "<" or token[-1] == "<":
            cursor.skip_brackets()
        else:
            cursor.at += 1
