"""Parses types."""

import re
from collections.abc import Callable
from typing import Any

from spvforge import limits
from spvforge.diagnostics import SourceError, suggest
from spvforge.front.syntax import types
from spvforge.front.syntax.affine import AffineMap
from spvforge.front.syntax.aliases import Aliases
from spvforge.front.syntax.attributes import plain
from spvforge.front.syntax.cursor import Cursor
from spvforge.front.syntax.lexer import without_comments
from spvforge.front.syntax.types import COMMON, SourceType, Strided

_INTEGER = re.compile(r"(?P<sign>[su]?)i(?P<bits>\d{1,8})")
_UNSUPPORTED_SCALAR = re.compile(r"f(?:80|128)|tf32|f[468]E\w+|none")
_LONGEST_NAME = 1 << 16
_REMEMBERED = 8  # types that start with the same two tokens
TYPE_WORDS = ("vector", "memref", "tensor", "complex", "tuple")


class TypeParser:
    def __init__(
        self,
        cursor: Cursor,
        aliases: Aliases,
        attribute: Callable[[], Any],
        dialect_type: Callable[[str], SourceType | None],
    ) -> None:
        """`attribute` reads a memref's layout or space. `dialect_type(name)` reads the rest of `!name`, if it can."""
        self.cursor = cursor
        self._aliases = aliases
        self._attribute = attribute
        self._dialect_type = dialect_type
        # The latest shaped types, each with its tokens, by the first two. A kernel spells the same few on most lines.
        self._recent: dict[tuple[str, str], list[tuple[list[str], SourceType]]] = {}

    def type(self) -> SourceType:
        cursor = self.cursor
        tokens = cursor.tokens
        at = cursor.at
        if type := COMMON.get(tokens[at]):
            cursor.at = at + 1
            return type
        recent = self._recent.setdefault((tokens[at], tokens[at + 1]), [])
        for spelling, type in recent:
            if tokens[at : at + len(spelling)] == spelling:
                cursor.at = at + len(spelling)
                return type
        cursor.descend()
        type = self._uncommon_type()
        cursor.depth -= 1
        if len(type.name) > _LONGEST_NAME:
            raise SourceError(f"this type is longer than the limit of {_LONGEST_NAME:,} characters", at)
        if tokens[at] in TYPE_WORDS:
            recent.insert(0, (tokens[at : cursor.at], type))
            del recent[_REMEMBERED:]
        return type

    def result_types(self) -> list[SourceType]:
        """Reads what follows an arrow."""
        return self.cursor.bracketed("(", self.type) if self.cursor.peek() == "(" else [self.type()]

    def _uncommon_type(self) -> SourceType:
        cursor = self.cursor
        start = cursor.at
        token = cursor.peek()
        if token == "(":
            inputs = cursor.bracketed("(", self.type)
            cursor.expect("->")
            return types.function_type(inputs, self.result_types())
        if token in ("vector", "memref", "tensor"):
            return self._shaped_type()
        if token == "complex":
            cursor.at += 1
            cursor.expect("<")
            element = self.type()
            cursor.expect(">")
            return types.complex_type(element)
        if token[:1] == "!" and "." not in token and cursor.peek(1)[:1] != "<":
            alias: SourceType = self._aliases.use()
            return alias
        if token[:1] == "!" or token == "tuple":
            cursor.at += 1
            if type := self._dialect_type(token[1:]):
                return type
            if cursor.peek()[:1] == "<":
                cursor.skip_brackets()
            return types.intern("other", cursor.spelling(start))
        if match := _INTEGER.fullmatch(token):
            cursor.at += 1
            return types.integer_type(int(match["bits"]), match["sign"])
        if token in types.SMALL_FLOATS:
            return types.SMALL_FLOATS[cursor.take()]
        if _UNSUPPORTED_SCALAR.fullmatch(token):
            return types.intern("other", cursor.take())
        raise cursor.error(cursor.expected("a type").message + suggest(token, [*COMMON, *TYPE_WORDS]))

    def dimensions(self) -> list[str]:
        """Reads a `<` and the sizes that follow it. They are one token, such as `<4x?x`."""
        cursor = self.cursor
        if not cursor.peek().startswith("<"):
            raise cursor.expected("'<'")
        sizes = re.findall(r"([^<x\s]+)\s*x", without_comments(cursor.peek()))
        if len(sizes) > limits.RANK:
            raise cursor.error(f"this rank is above the limit of {limits.RANK}")
        cursor.at += 1
        return sizes

    def _shaped_type(self) -> SourceType:
        cursor = self.cursor
        start = cursor.at
        kind = cursor.take()
        sizes = self.dimensions()
        element = self.type()
        extras = cursor.separated(self._attribute) if kind != "vector" and cursor.accept(",") else []
        cursor.expect(">")
        if kind == "tensor" and sizes == ["*"] and not extras:
            return types.unranked_tensor_type(element)
        if kind == "memref" and sizes == ["*"]:
            return types.unranked_memref_type(element, _memref_type([], element, extras, start).space)
        is_unranked = "*" in sizes
        is_scalable = any(size.startswith("[") for size in sizes)
        if is_unranked or is_scalable or (kind == "tensor" and extras):
            return types.intern("other", cursor.spelling(start))
        shape = [None if size == "?" else int(size) for size in sizes]
        if kind == "tensor":
            return types.tensor_type(shape, element)
        if kind == "memref":
            return _memref_type(shape, element, extras, start)
        if not all(shape) or element.kind not in ("int", "index", "float", "other"):
            raise SourceError("a vector needs fixed sizes above zero, and scalar elements", start)
        return types.vector_type(shape, element)


def _memref_type(shape: list[types.Size], element: SourceType, extras: list[Any], at: int) -> SourceType:
    """`extras` are the attributes after the element type. The identity layout and the space 0 are as good as none."""
    layout = None
    if extras and isinstance(extras[0], Strided | AffineMap):
        layout, *extras = extras
        rank = len(layout.strides) if isinstance(layout, Strided) else layout.dimensions
        if rank != len(shape):
            raise SourceError(f"this layout does not have the memref's rank, {len(shape)}", at)
    if len(extras) > 1:
        raise SourceError("a memref has at most a layout and a memory space, in that order", at)
    if isinstance(layout, AffineMap) and layout.is_identity:
        layout = None
    space = extras[0] if extras and plain(extras[0]) != 0 else None
    return types.memref_type(shape, element, layout, space)
