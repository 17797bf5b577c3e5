"""A position in the tokens, and the small steps that every parser takes: keywords, lists and brackets."""

import re
from collections.abc import Callable, Collection
from itertools import pairwise
from typing import TypeVar

from spvforge import limits
from spvforge.diagnostics import SourceError, suggest
from spvforge.front.syntax.lexer import without_comments

Item = TypeVar("Item")
CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}
_BRACKETS = frozenset(("(", ")", "[", "]", "{", "}", ""))  # and the end of the file
_ESCAPES = {b"n": b"\n", b"t": b"\t", b'"': b'"', b"\\": b"\\"}


def is_identifier(token: str) -> bool:
    """Whether a token is a bare word. The lexer joins `dense<` into one token, which is not."""
    return token.isascii() and (token[:1].isalpha() or token[:1] == "_") and token[-1] != "<"


def is_number(token: str) -> bool:
    return "0" <= token[:1] <= "9"


class Cursor:
    """`at` is the index of the next token, and `depth` how deeply that is nested."""

    def __init__(self, tokens: list[str]) -> None:
        self.tokens = tokens
        self.at = 0
        self.depth = 0

    def peek(self, ahead: int = 0) -> str:
        return self.tokens[self.at + ahead]

    def take(self) -> str:
        token = self.tokens[self.at]
        if not token:
            raise self.error("the file ends too early")
        self.at += 1
        return token

    def accept(self, token: str) -> bool:
        if self.tokens[self.at] == token:
            self.at += 1
            return True
        return False

    def expect(self, token: str) -> None:
        if self.tokens[self.at] != token:
            raise self.expected(f"'{token}'")
        self.at += 1

    def error(self, message: str) -> SourceError:
        return SourceError(message, self.at)

    def expected(self, what: str) -> SourceError:
        token = self.peek()
        found = f"'{token[:40]}'" if token else "the end of the file"
        if len(token) == 1 and not token.isascii():
            found = f"the character U+{ord(token):04X}, which MLIR allows only in strings and comments"
        if "\udc80" <= token <= "\udcff":  # how "surrogateescape" decodes a stray byte
            found = f"the byte 0x{ord(token) & 0xFF:02X}, which is not UTF-8"
        return self.error(f"expected {what}, found {found}")

    def descend(self) -> None:
        """Counts one more level of nesting. The caller takes it off `depth` again."""
        self.depth += 1
        if self.depth > limits.NESTING:
            raise self.error(f"this is nested deeper than the limit of {limits.NESTING:,} levels")

    def identifier(self, what: str = "a name") -> str:
        if not is_identifier(self.peek()):
            raise self.expected(what)
        return self.take()

    def keyword(self, choices: Collection[str], what: str) -> str:
        """One of `choices`, bare or quoted."""
        word = self.tokens[self.at].strip('"')
        if word not in choices:
            raise self.error(self.expected(what).message + suggest(word, choices))
        self.at += 1
        return word

    def integer(self) -> int:
        sign = -1 if self.accept("-") else 1
        token = self.tokens[self.at]
        if not is_number(token) or "." in token:
            raise self.expected("an integer")
        self.at += 1
        return sign * int(token, 16 if token.startswith("0x") else 10)

    def string(self) -> str:
        if self.peek()[:1] != '"':
            raise self.expected("a string")
        return self._unquote(self.peek())

    def symbol(self) -> str:
        token = self.peek()
        if token[:1] != "@" or len(token) == 1:
            raise self.expected("a symbol such as '@name'")
        return self._unquote(token[1:]) if token[1] == '"' else self.take()[1:]

    def _unquote(self, token: str) -> str:
        """Passes over the next token, and gives the text of `token`, which is its quoted part."""

        def unescape(match: re.Match[bytes]) -> bytes:
            escape = match[1]
            if escape in _ESCAPES:
                return _ESCAPES[escape]
            if len(escape) != 2:
                raise self.error("this string has an unknown escape, or no closing quote")
            return bytes([int(escape, 16)])

        if len(token) < 2 or token[-1] != '"':
            raise self.error("this string has no closing quote")
        data = re.sub(rb"\\([0-9a-fA-F]{2}|.?)", unescape, token[1:-1].encode("utf-8", "surrogateescape"))
        self.at += 1
        return data.decode("utf-8", "surrogateescape")

    def separated(self, item: Callable[[], Item]) -> list[Item]:
        """One or more items, with commas between them."""
        items = [item()]
        while self.tokens[self.at] == ",":
            self.at += 1
            items.append(item())
        return items

    def bracketed(self, opener: str, item: Callable[[], Item]) -> list[Item]:
        """Any number of items between `opener` and its closer."""
        self.expect(opener)
        closer = CLOSERS[opener]
        items = [] if self.tokens[self.at] == closer else self.separated(item)
        self.expect(closer)
        return items

    def skip_brackets(self) -> None:
        """Passes over the bracket that opens here, and all that it holds."""
        tokens = self.tokens
        start = self.at
        # Inside any other bracket, < and > may be comparisons.
        closers = [CLOSERS.get(tokens[start], ">")]
        for at in range(start + 1, len(tokens)):
            token = tokens[at]
            if token not in _BRACKETS and closers[-1] != ">":
                continue
            if token == closers[-1]:
                closers.pop()
                if not closers:
                    break
            elif token in ("(", "[", "{"):
                closers.append(CLOSERS[token])
            elif token in (")", "]", "}"):
                raise SourceError(f"expected '{closers[-1]}', found '{token}'", at)
            elif not token:
                raise SourceError(f"this '{tokens[start][0]}' is never closed", start)
            elif closers[-1] == ">" and (token[0] == "<" or token[-1] == "<"):
                closers.append(">")
        self.at = at + 1

    def location(self) -> None:
        """Passes over a `loc(...)`, if one comes next. Diagnostics point into the file that is being compiled."""
        if self.tokens[self.at] == "loc" and self.tokens[self.at + 1] == "(":
            self.at += 1
            self.skip_brackets()

    def spelling(self, start: int) -> str:
        """The tokens from `start` up to here as text, with a space after each comma and between two words."""
        text = []
        for token, following in pairwise([*map(without_comments, self.tokens[start : self.at]), ""]):
            is_word = token[-1].isalnum() and not token.startswith("<")  # the start of a shape, `<4x`, is none
            text.append(f"{token} " if token == "," or (is_word and following[:1].isalnum()) else token)
        return "".join(text)
