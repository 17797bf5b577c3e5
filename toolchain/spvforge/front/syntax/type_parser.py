"""Parses types, and keeps the aliases of types and attributes."""

import re
from typing import Any

from spvforge import limits
from spvforge.diagnostics import SourceError, suggest
from spvforge.front.syntax import types
from spvforge.front.syntax.affine import AffineMap
from spvforge.front.syntax.attributes import DialectAttribute, plain
from spvforge.front.syntax.cursor import Cursor
from spvforge.front.syntax.types import COMMON, SourceType, Strided

_OTHER_SCALAR = r"([su]?)i(\d{1,8})|f(?:80|128)|tf32|f[468]E\w+|none"
TYPE_WORDS = ("vector", "memref", "tensor", "complex", "tuple")


class TypeParser(Cursor):
    def __init__(self, tokens: list[str]) -> None:
        super().__init__(tokens)
        self.aliases: dict[str, Any] = {}
        # How many aliases each one holds when written out, and how deep; and the same of the one that is being read.
        self._extents: dict[str, tuple[int, int]] = {}
        self._expanded = (0, 0)
        self._spelled: dict[tuple[str, str], list[tuple[list[str], SourceType]]] = {}  # types by their first tokens

    def dialect_type(self, name: str) -> SourceType | None:
        """Reads the rest of the type `!name`, if its dialect is known."""
        return None

    def attribute(self) -> Any:
        """A memref's layout and memory space are attributes, which `AttributeParser` reads."""
        raise NotImplementedError

    def alias_definition(self) -> None:
        at, name = self.at, self.take()
        self.expect("=")
        if name in self.aliases:
            raise SourceError(f"the alias '{name}' is defined twice", at)
        self._expanded = (0, 0)
        self.aliases[name] = self.type() if name[0] == "!" else self.attribute()
        if isinstance(self.aliases[name], list | dict | DialectAttribute):
            self._extents[name] = (self._expanded[0] + 1, self._expanded[1] + 1)
            if self._expanded[0] > limits.ALIAS_USES or self._expanded[1] > limits.NESTING:
                most = f"{limits.ALIAS_USES:,} other aliases, or {limits.NESTING:,} levels"
                raise SourceError(f"this alias stands for more than the limit of {most}", at)

    def _alias(self) -> Any:
        name = self.peek()
        if name not in self.aliases:
            raise self.error(f"the alias '{name}' is not defined{suggest(name, self.aliases)}")
        uses, depth = self._extents.get(name, (1, 0))
        self._expanded = (self._expanded[0] + uses, max(self._expanded[1], self.depth + depth - 2, depth))
        return self.aliases[self.take()]

    def location(self) -> None:
        """Passes over a `loc(...)`. Diagnostics point into the file that is being compiled."""
        if self.tokens[self.at] == "loc" and self.tokens[self.at + 1] == "(":
            self.at += 1
            self.skip_brackets()

    def type(self) -> SourceType:
        tokens, at = self.tokens, self.at
        type = COMMON.get(tokens[at])
        if type:
            self.at = at + 1
            return type
        seen = self._spelled.setdefault((tokens[at], tokens[at + 1]), [])
        for spelling, type in seen:
            if tokens[at : at + len(spelling)] == spelling:
                self.at = at + len(spelling)
                return type
        self.descend()
        type = self._uncommon_type()
        self.depth -= 1
        if len(type.name) > 1 << 16:
            raise SourceError("this type is longer than the limit of 65,536 characters", at)
        if tokens[at] in TYPE_WORDS:
            seen[:] = [(tokens[at : self.at], type), *seen[:7]]
        return type

    def result_types(self) -> list[SourceType]:
        """What follows an arrow."""
        return self.bracketed("(", self.type) if self.peek() == "(" else [self.type()]

    def _uncommon_type(self) -> SourceType:
        start, token = self.at, self.peek()
        if token == "(":
            inputs = self.bracketed("(", self.type)
            self.expect("->")
            return types.function_type(inputs, self.result_types())
        if token in ("vector", "memref", "tensor"):
            return self._shaped_type()
        if token == "complex":
            self.at += 1
            self.expect("<")
            element = self.type()
            self.expect(">")
            return types.complex_type(element)
        if token[:1] == "!" and "." not in token and self.peek(1)[:1] != "<":
            alias: SourceType = self._alias()
            return alias
        if token[:1] == "!" or token == "tuple":
            self.at += 1
            if type := self.dialect_type(token[1:]):
                return type
            if self.peek()[:1] == "<":
                self.skip_brackets()
            return types.intern("other", self._spelling(start))
        if match := re.fullmatch(_OTHER_SCALAR, token):
            self.at += 1
            return types.integer_type(int(match[2]), match[1]) if match[2] else types.intern("other", token)
        raise self.error(self.expected("a type").message + suggest(token, [*COMMON, *TYPE_WORDS]))

    def _spelling(self, start: int) -> str:
        words = self.tokens[start : self.at]
        return "".join(
            f"{a} " if a == "," or (a[-1].isalnum() and b[:1].isalnum() and a[0] != "<") else a
            for a, b in zip(words, [*words[1:], ""])
        )

    def dimensions(self) -> list[str]:
        """Reads a `<` and the sizes that follow it."""
        if self.peek()[:1] != "<":
            raise self.expected("'<'")
        sizes = "".join(self.peek()[1:].split()).split("x")[:-1]
        if len(sizes) > limits.RANK:
            raise self.error(f"this rank is above the limit of {limits.RANK}")
        self.at += 1
        return sizes

    def _shaped_type(self) -> SourceType:
        start, kind = self.at, self.take()
        sizes = self.dimensions()
        element = self.type()
        extras = self.separated(self.attribute) if kind != "vector" and self.accept(",") else []
        self.expect(">")
        if "*" in sizes or any(size[0] == "[" for size in sizes) or (kind == "tensor" and extras):
            return types.intern("other", self._spelling(start))
        shape = [None if size == "?" else int(size) for size in sizes]
        if kind == "tensor":
            return types.tensor_type(shape, element)
        if kind == "vector":
            if not all(shape) or element.kind not in ("int", "index", "float", "other"):
                raise SourceError("a vector needs fixed sizes above zero, and scalar elements", start)
            return types.vector_type(shape, element)
        layout = extras.pop(0) if extras and isinstance(extras[0], Strided | AffineMap) else None
        if layout and len(shape) != (len(layout.strides) if isinstance(layout, Strided) else layout.dimensions):
            raise SourceError(f"this layout does not have the memref's rank, {len(shape)}", start)
        if len(extras) > 1:
            raise SourceError("a memref has at most a layout and a memory space, in that order", start)
        layout = None if isinstance(layout, AffineMap) and layout.is_identity else layout
        return types.memref_type(shape, element, layout, extras[0] if extras and plain(extras[0]) != 0 else None)
