"""Splits MLIR text into tokens.

A token is a plain string and a place is a token's index, because one `findall` is by far the fastest lexer that
Python has. `positions` works out lines and columns, only when somebody asks.
"""

import re
from functools import lru_cache

from spvforge import limits
from spvforge.diagnostics import SourceError

COMMENT = r"//[^\r\n]*+"
_SPACE = r"\s*+"  # where this stands in a token, comments may too

# The first that matches counts. `*+` and `++` never give back what they have matched, so no input is slow.
_TOKENS = (
    r"[,:=()\[\]>}]",
    r"%(?:\d+|[\w$.-]+)(?:#\d{1,9})?",  # a value
    rf"dense{_SPACE}<(?={_SPACE}0x)",  # one token, so that 0x is not taken for a dimension
    r"[A-Za-z_][\w$.]*",  # a word
    rf"<(?:{_SPACE}(?:\d{{1,18}}+|[?*]|\[\d{{1,18}}\]){_SPACE}x)++",  # the start of a shape: <4x?x
    r"0x[0-9a-fA-F]{1,400}+",
    r"\d{1,400}+(?:\.\d*+(?:[eE][+-]?\d++)?)?",  # a decimal integer or float
    r"[\^#!](?:\d++|[\w$.-]++)",  # a block, an attribute or a type
    r'@?"(?:[^"\\\r\n]++|\\.)*+(?:"|(?=[\r\n])|\\?\Z)',  # a string or quoted symbol, even without its closing quote
    r"@[\w$.]++",  # a symbol
    r"->",
    rf'\{{-#(?:[^"/#]++|"(?:[^"\\]++|\\.)*+"?|{COMMENT}|/|#(?!-\}}))*+(?:#-\}}|\Z)',  # the file's resources, whole
    r"\S",  # any other character
    r"\Z",
)
_PATTERN = f"{_SPACE}({'|'.join(_TOKENS)})"
_WITH_COMMENTS = _PATTERN.replace(_SPACE, rf"\s*+(?:{COMMENT}\s*+)*+")
LITTLE_ENDIAN_MAGIC = b"\x03\x02\x23\x07"
SPIRV_MAGICS = (LITTLE_ENDIAN_MAGIC, LITTLE_ENDIAN_MAGIC[::-1])


def decode(source: bytes) -> str:
    return source.decode("utf-8", "surrogateescape").removeprefix("\ufeff")


def token_pattern(text: str) -> re.Pattern[str]:
    """The pattern of a token in `text`, and of the space before it. Only a text with comments pays for them."""
    return re.compile(_WITH_COMMENTS if "//" in text else _PATTERN, re.ASCII)


@lru_cache(maxsize=1)  # a source is digested and then compiled
def tokenize(source: bytes) -> list[str]:
    """The tokens, and then empty ones, so that a parser can look ahead freely. Callers share the list."""
    text = decode(source)
    return [*token_pattern(text).findall(text), "", "", "", ""]


def without_comments(token: str) -> str:
    """For the tokens that span white space: the start of a shape, and `dense<`."""
    return re.sub(COMMENT, "", token) if "//" in token and (token[0] == "<" or token[-1] == "<") else token


_START_OF_A_SHADER = (
    rb"(?:\xef\xbb\xbf)?(?:\s++|//.*+|/\*(?s:.*?)\*/)*+"
    rb'(?:(?P<version>#version +\d)|#include *["<]|#(?:define|pragma|ifn?def) +\w|(?:__)?kernel\s+void\b)'
)


def check_size(data: bytes) -> None:
    if len(data) > limits.SOURCE_BYTES:
        raise SourceError(f"the file is larger than the limit of {limits.SOURCE_BYTES >> 20} MiB")


def check_is_text(data: bytes) -> None:
    if data.startswith(b"ML\xefR") and b"StableHLO" in data[:32]:  # the producer's name
        raise SourceError("this is StableHLO bytecode; write the text instead, as JAX's mlir_module() gives it")
    if data.startswith(b"ML\xefR"):
        raise SourceError("this is MLIR bytecode; turn it into text with: mlir-opt FILE -o TEXT.mlir")
    if shader := re.match(_START_OF_A_SHADER, data):
        named = "is read only from a file, or a --stdin-name, that ends in"
        if shader["version"]:
            raise SourceError(f"this is GLSL; a compute shader {named} .comp")
        raise SourceError(f"this is not MLIR; OpenCL C {named} .cl, and GLSL from one that ends in .comp")
    if data.startswith(b"; SPIR-V"):
        raise SourceError("this is SPIR-V assembly; assemble it first, with: spirv-as FILE -o FILE.spv", 0)
    if data.startswith((b"\xff\xfe", b"\xfe\xff")) or b"\0" in data[:4]:
        raise SourceError("this is not UTF-8 text; if it was saved as UTF-16, save it as UTF-8")
