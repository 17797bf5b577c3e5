"""Parses attributes."""

import re
from collections.abc import Callable
from typing import Any

from spvforge.diagnostics import SourceError
from spvforge.front.syntax import types
from spvforge.front.syntax.affine import parse_affine
from spvforge.front.syntax.attributes import UNIT, Dense, DialectAttribute, Number, Symbol
from spvforge.front.syntax.cursor import is_identifier, is_number
from spvforge.front.syntax.type_parser import TYPE_WORDS, TypeParser
from spvforge.front.syntax.types import Size, Strided

# The attributes of other dialects are passed over, whatever they hold.
_READ_DIALECTS = ("arith", "complex", "gpu", "index", "spirv", "ub", "vector")


class AttributeParser(TypeParser):
    def attribute_dictionary(self, into: dict[str, Any]) -> None:
        """Reads `{name = value, flag}`, if that is what comes next."""
        if self.tokens[self.at] != "{":
            return

        def entry() -> None:
            at = self.at
            name = self.string() if self.peek()[:1] == '"' else self.identifier("an attribute's name")
            if name in into:
                raise SourceError(f"the attribute '{name}' is given twice", at)
            into[name] = self.attribute() if self.accept("=") else UNIT

        self.bracketed("{", entry)

    def attribute(self) -> Any:
        token = self.tokens[self.at]
        if token == "-" or is_number(token):
            start, value = self.at, self.number()
            if not self.accept(":"):
                return Number(value, types.F64 if isinstance(value, float) else types.I64)
            stop, type = self.at, self.type()
            self._check_floats(start, stop, type)
            return Number(value, type)
        self.descend()
        read = _ATTRIBUTE_WORDS.get(token) or _ATTRIBUTE_STARTS.get(token[:1])
        attribute = read(self) if read else self._dense() if token[:5] == "dense" else self.type()
        self.depth -= 1
        return attribute

    def number(self) -> int | float:
        if self.peek() in ("true", "false"):
            return int(self.take() == "true")
        digits = self.peek(self.peek() == "-")
        if "." not in digits or not is_number(digits):
            return self.integer()
        return -float(self.take()) if self.accept("-") else float(self.take())

    def _check_floats(self, start: int, stop: int, type: types.SourceType) -> None:
        """An integer stands for the bits of a float, so MLIR allows only a hexadecimal one."""
        for at in range(start, stop) if type.kind == "float" else ():
            token = self.tokens[at]
            if token.isdigit() or token in ("true", "false"):
                advice = f"; write {token}.0" if token.isdigit() else ""
                raise SourceError(f"{token} is not a value of {type}{advice}", at)

    def _typed_string(self) -> str:
        text = self.string()
        if self.accept(":"):
            self.type()
        return text

    def _symbol_reference(self) -> Symbol:
        path = [self.symbol()]
        while self.peek() == ":" == self.peek(1):
            self.at += 2
            path.append(self.symbol())
        return Symbol(tuple(path))

    def _dictionary(self) -> dict[str, Any]:
        result: dict[str, Any] = {}
        self.attribute_dictionary(result)
        return result

    def _dense_array(self) -> tuple[int | float, ...]:
        self.at += 1
        self.expect("<")
        self.type()
        values = self.separated(self.number) if self.accept(":") else []
        self.expect(">")
        return tuple(values)

    def _size(self) -> Size:
        return None if self.accept("?") else self.integer()

    def _strided(self) -> Strided:
        self.at += 1
        self.expect("<")
        strides = self.bracketed("[", self._size)
        offset: Size = 0
        if self.accept(","):
            self.expect("offset")
            self.expect(":")
            offset = self._size()
        self.expect(">")
        return Strided(tuple(strides), offset)

    def _dense(self) -> Dense:
        start, word = self.at, self.take()
        if word[-1] != "<":
            self.expect("<")
        values: list[int | float] = []
        data, shape = None, None
        if word == "dense_resource":
            data = self._resource()
        elif self.peek()[:1] == '"':
            data = self._hexadecimal(self.string(), start)
        elif self.peek() != ">":
            shape = self._elements(values)
        self.expect(">")
        self.expect(":")
        stop, type = self.at, self.type()
        if type.kind == "other" or not hasattr(type, "element"):
            return Dense(values, type)
        if values:
            self._check_floats(start, stop, type.element.element if type.element.kind == "complex" else type.element)
        if shape and shape != type.shape:
            raise SourceError(f"these elements have the shape {list(shape)}, which is not that of {type}", start)
        return Dense(values if data is None else data, type, shape == ())

    def _elements(self, values: list[int | float]) -> tuple[int, ...]:
        """Appends nested lists of numbers to `values`, and gives their shape."""
        if self.peek() != "[":
            values += self.bracketed("(", self.number) if self.peek() == "(" else [self.number()]
            return ()
        start = self.at
        self.descend()
        shapes = self.bracketed("[", lambda: self._elements(values))
        self.depth -= 1
        if len(set(shapes)) > 1:
            raise SourceError("the rows of this list differ in length", start)
        return (len(shapes), *(shapes[0] if shapes else ()))

    def _hexadecimal(self, text: str, at: int) -> bytes:
        if not re.fullmatch("0x[0-9a-fA-F]*", text) or len(text) % 2:
            raise SourceError("expected data as pairs of hexadecimal digits after '0x'", at)
        return bytes.fromhex(text[2:])

    def _resource(self) -> bytes:
        """The blob in the file's `{-# dialect_resources ... #-}`, less its four bytes of alignment."""
        at, name = self.at, self.take()
        trailer = next((token for token in self.tokens[-8:] if token[:3] == "{-#"), "")
        found = re.search(rf'[\s{{,]{re.escape(name)}\s*:\s*"([^"]*)"', trailer)
        return self._hexadecimal(found[1], at)[4:] if found else b""

    def _opaque(self) -> DialectAttribute:
        """An attribute that no lowering reads: `loc(...)`, `sparse<...> : type` or `distinct[0]<...>`."""
        name = self.take()
        while self.peek() in ("(", "[", "<"):
            self.skip_brackets()
        if name == "sparse" and self.accept(":"):
            self.type()
        return DialectAttribute(name, [], {}, name)

    def _dialect_attribute(self) -> Any:
        start, has_body = self.at, self.peek(1)[:1] == "<"
        if "." not in self.peek() and not has_body:
            return self._alias()
        name = self.take()[1:]
        items: list[Any] = []
        fields: dict[str, Any] = {}
        if self.peek() == "<" and name.partition(".")[0] in _READ_DIALECTS:
            self._parameters(items, fields)
            if "." not in name and items and isinstance(items[0], str):
                name = f"{name}.{items.pop(0)}"
        elif has_body:
            self.skip_brackets()
        return DialectAttribute(name, items, fields, self._spelling(start))

    def _parameters(self, items: list[Any], fields: dict[str, Any]) -> None:
        """Reads the body of a dialect's attribute as items and `key = value` fields, whatever separates them."""
        opened = 0
        while True:
            token = self.peek()
            if token in ("<", ">", ",", "(", ")", ":", "|") or (token[:1] == "<"):
                opened += (token[0] == "<") - (token == ">")
                self.at += 1
                if not opened:
                    return
            elif self.peek(1) == "=" and is_identifier(token):
                self.at += 2
                if self.peek() != "<":  # an enumerant in brackets is read as an item
                    fields[token] = self._parameter()
            else:
                items.append(self._parameter())

    def _parameter(self) -> Any:
        token = self.peek()
        if token == "[":
            self.descend()
            values = self.bracketed("[", self._parameter)
            self.depth -= 1
            return values
        is_word = is_identifier(token) and token not in _ATTRIBUTE_WORDS and token not in (*TYPE_WORDS, "dense")
        return self.take() if is_word else self.attribute()


_ATTRIBUTE_WORDS: dict[str, Callable[[AttributeParser], Any]] = {
    "true": lambda parser: Number(parser.number(), types.I1),
    "false": lambda parser: Number(parser.number(), types.I1),
    "unit": lambda parser: parser.accept("unit") and UNIT,
    "array": AttributeParser._dense_array,
    "strided": AttributeParser._strided,
    "affine_map": parse_affine,
    "affine_set": parse_affine,
    "loc": AttributeParser._opaque,
    "sparse": AttributeParser._opaque,
    "distinct": AttributeParser._opaque,
}
_ATTRIBUTE_STARTS: dict[str, Callable[[AttributeParser], Any]] = {
    '"': AttributeParser._typed_string,
    "@": AttributeParser._symbol_reference,
    "[": lambda parser: parser.bracketed("[", parser.attribute),
    "{": AttributeParser._dictionary,
    "#": AttributeParser._dialect_attribute,
}
