"""Splits MLIR text into tokens.

A token is a plain string and a place is a token's index, because one `findall` is by far the fastest lexer that
Python has. `positions` works out lines and columns, only when somebody asks.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from spvforge import limits
from spvforge.diagnostics import SourceError

# The first that matches counts. `*+` and `++` never give back what they have matched, so no input is slow.
_TOKENS = (
    r"[,:=()\[\]>}]",
    r"%(?:\d+|[\w$.-]+)(?:#\d{1,9})?",  # a value
    r"dense\s*<(?=\s*0x)",  # one token, so that 0x is not taken for a dimension
    r"[A-Za-z_][\w$.]*",  # a word
    r"<(?:\s*+(?:\d{1,18}+|[?*]|\[\d{1,18}\])\s*+x)++",  # the start of a shape: <4x?x
    r"0x[0-9a-fA-F]{1,400}+",
    r"\d{1,400}+(?:\.\d*+(?:[eE][+-]?\d++)?)?",  # a decimal integer or float
    r"[\^#!](?:\d++|[\w$.-]++)",  # a block, an attribute or a type
    r'@?"(?:[^"\\\r\n]++|\\.)*+(?:"|(?=[\r\n])|\\?\Z)',  # a string or quoted symbol, even without its closing quote
    r"@[\w$.]++",  # a symbol
    r"->",
    r"\{-#(?s:.*?)(?:#-\}|\Z)",  # the file's resources, whole
    r"\S",  # any other character
    r"\Z",
)
_FUNCTION_OPS = ("func.func", "gpu.func", "spirv.func", "spv.func", "func")
_FUNCTIONS = {*_FUNCTION_OPS, *(f'"{name}"' for name in _FUNCTION_OPS)}
LITTLE_ENDIAN_MAGIC = b"\x03\x02\x23\x07"
SPIRV_MAGICS = (LITTLE_ENDIAN_MAGIC, LITTLE_ENDIAN_MAGIC[::-1])


def decode(source: bytes) -> str:
    return source.decode("utf-8", "surrogateescape").removeprefix("\ufeff")


def token_pattern(text: str) -> re.Pattern[str]:
    """The pattern of a token in `text`, and of the space before it. Only a text with comments pays for them."""
    space = r"\s*+(?://[^\r\n]*+\s*+)*+" if "//" in text else r"\s*"
    return re.compile(f"{space}({'|'.join(_TOKENS)})", re.ASCII)


@lru_cache(maxsize=1)  # a source is digested and then compiled
def tokenize(source: bytes) -> list[str]:
    """The tokens, and then empty ones, so that a parser can look ahead freely. Callers share the list."""
    text = decode(source)
    return [*token_pattern(text).findall(text), "", "", "", ""]


def check_size(data: bytes) -> None:
    if len(data) > limits.SOURCE_BYTES:
        raise SourceError(f"the file is larger than the limit of {limits.SOURCE_BYTES >> 20} MiB")


def check_is_text(data: bytes) -> None:
    if data.startswith(b"ML\xefR"):
        raise SourceError("this is MLIR bytecode; turn it into text with: mlir-opt FILE -o TEXT.mlir")
    if data.startswith(b"#version "):
        raise SourceError("this is GLSL; compile it first, with: glslang -V FILE -o FILE.spv", 0)
    if data.startswith(b"; SPIR-V"):
        raise SourceError("this is SPIR-V assembly; assemble it first, with: spirv-as FILE -o FILE.spv", 0)
    if data.startswith((b"\xff\xfe", b"\xfe\xff")) or b"\0" in data[:4]:
        raise SourceError("this is not UTF-8 text; if it was saved as UTF-16, save it as UTF-8")


def canonical_text(source: bytes) -> bytes | None:
    """The tokens, without comments, white space, or the names of values and blocks inside a body.

    Each name is replaced by the order of its first appearance, which keeps every scope as it was. The names of
    functions' arguments reach the reflection, so they are kept too.
    """
    if source[:4] in SPIRV_MAGICS or len(source) > limits.SOURCE_BYTES or b"\0" in source[:4]:
        return None
    tokens = tokenize(source)
    numbers: dict[str, str] = {}
    arguments: list[str] = []
    for token in dict.fromkeys(tokens):
        if token[:1] in ("%", "^") and len(token) > 1:
            name, mark, result = token.partition("#")
            numbered = numbers.setdefault(name, f"{name[0]}{len(numbers)}")
            numbers[token] = numbered + mark + result
        elif token in _FUNCTIONS:
            arguments += _argument_names(tokens, token)
    text = "\n".join([numbers.get(token, token) for token in tokens]).rstrip("\n")
    return f"{text}\n\n{arguments}".encode("utf-8", "surrogateescape")


def _argument_names(tokens: list[str], keyword: str) -> Iterator[str]:
    """The names of the arguments of each function that starts with `keyword`.

    They come before the body's first op, whose results are the first names that no type follows.
    """
    at = 0
    while True:
        try:
            at = tokens.index(keyword, at) + 1
        except ValueError:
            return
        for i in range(at, len(tokens) - 2):
            is_name = tokens[i][:1] == "%"
            if tokens[i] == keyword or (is_name and (tokens[i + 1] != ":" or tokens[i + 2].isdigit())):
                break
            if is_name:
                yield tokens[i]
