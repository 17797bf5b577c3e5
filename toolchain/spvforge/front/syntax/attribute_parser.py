"""Parses attributes."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from spvforge.diagnostics import SourceError
from spvforge.front.syntax import types
from spvforge.front.syntax.affine import parse_affine
from spvforge.front.syntax.aliases import Aliases
from spvforge.front.syntax.attributes import UNIT, Blob, Dense, DialectAttribute, Number, Sparse, Symbol
from spvforge.front.syntax.cursor import Cursor, is_identifier, is_number
from spvforge.front.syntax.lexer import COMMENT
from spvforge.front.syntax.type_parser import TYPE_WORDS
from spvforge.front.syntax.types import Size, Strided
from spvforge.weights.plan import MARKER

# The attributes of other dialects are passed over, whatever they hold.
_READ_DIALECTS = ("arith", "chlo", "complex", "gpu", "index", "linalg", "spirv", "stablehlo", "ub", "vector")


_SEPARATORS = (",", "(", ")", ":", "|", "->")  # of the parameters of a dialect's attribute
_RESOURCE_TOKEN = rf'{COMMENT}|"[^"]*+"|[\w$.]++|\S'
TRAILER_TOKENS = 8  # the file's resources are one token, among this many at its end


class _Literal(NamedTuple):
    """Elements, before their type is known."""

    values: bytes | list[int | float] | Blob
    shape: tuple[int, ...] | None  # that of the nested lists, if they are written so


def _places(indices: list[int | float], shape: tuple[int, ...], type: types.SourceType, at: int) -> list[int]:
    """Where in `type` the indices of `sparse<...>` lead. They were written in lists of that `shape`."""
    rank, count = len(type.shape), shape[0] if shape else 1
    indices = indices if shape else indices * rank
    if len(indices) != count * rank or shape[1:] not in ((), (rank,)):
        raise SourceError(f"each element of this constant needs {rank} indices", at)
    places = [0] * count
    for dimension, size in enumerate(type.dimensions):
        column = [index for index in indices[dimension::rank] if isinstance(index, int) and 0 <= index < size]
        if len(column) < count:
            raise SourceError(f"an index of this constant is not within {type}", at)
        places = [place * size + index for place, index in zip(places, column)]
    return places


class AttributeParser:
    def __init__(self, cursor: Cursor, aliases: Aliases, type: Callable[[], types.SourceType]) -> None:
        """`type` reads a type."""
        self.cursor = cursor
        self._aliases = aliases
        self._type = type
        self._resources: dict[str, str] | None = None

    def attribute_dictionary(self, into: dict[str, Any]) -> None:
        """Reads `{name = value, flag}`, if that is what comes next."""
        cursor = self.cursor
        if cursor.tokens[cursor.at] == "{":
            cursor.bracketed("{", lambda: self._entry(into))

    def _entry(self, into: dict[str, Any]) -> None:
        name = self._new_name(into)
        into[name] = self.attribute() if self.cursor.accept("=") else UNIT

    def _new_name(self, attributes: dict[str, Any]) -> str:
        cursor = self.cursor
        at = cursor.at
        name = cursor.string() if cursor.peek()[:1] == '"' else cursor.identifier("an attribute's name")
        if name in attributes:
            raise SourceError(f"the attribute '{name}' is given twice", at)
        return name

    def properties(self, into: dict[str, Any]) -> None:
        """A number has no type here, so the colon after it starts the op's types."""
        cursor = self.cursor
        if cursor.peek() == "<":
            cursor.bracketed("<", lambda: self._entry(into))
        while is_identifier(cursor.peek()) and cursor.peek(1) in ("=", "(") and cursor.peek() != "loc":
            name = self._new_name(into)
            opener = cursor.take()
            is_bare = cursor.peek() == "-" or is_number(cursor.peek())
            into[name] = Number(self.number(), types.I64) if is_bare else self.attribute()
            if opener == "(":
                cursor.expect(")")
            cursor.accept(",")

    def attribute(self) -> Any:
        cursor = self.cursor
        token = cursor.peek()
        if token == "-" or is_number(token):
            return self._typed_number()
        cursor.descend()
        if read := _ATTRIBUTE_WORDS.get(token) or _ATTRIBUTE_STARTS.get(token[:1]):
            attribute = read(self)
        elif token.startswith("dense"):
            attribute = self._dense()
        else:
            attribute = self._type()
        cursor.depth -= 1
        return attribute

    def _typed_number(self) -> Number:
        cursor = self.cursor
        start = cursor.at
        value = self.number()
        if not cursor.accept(":"):
            return Number(value, types.F64 if isinstance(value, float) else types.I64)
        stop = cursor.at
        type = self._type()
        self._check_floats(start, stop, type)
        return Number(value, type)

    def number(self) -> int | float:
        """Reads a number without a type. `true` and `false` are 1 and 0."""
        cursor = self.cursor
        if cursor.peek() in ("true", "false"):
            return 1 if cursor.take() == "true" else 0
        digits = cursor.peek(1) if cursor.peek() == "-" else cursor.peek()
        if "." not in digits or not is_number(digits):
            return cursor.integer()
        return -float(cursor.take()) if cursor.accept("-") else float(cursor.take())

    def _check_floats(self, start: int, stop: int, type: types.SourceType) -> None:
        """Refuses a decimal integer as a float. An integer gives a float's bits, so MLIR wants it in hexadecimal."""
        if type.kind != "float":
            return
        for at in range(start, stop):
            token = self.cursor.tokens[at]
            if token.isdigit() or token in ("true", "false"):
                advice = f"; write {token}.0" if token.isdigit() else ""
                raise SourceError(f"{token} is not a value of {type}{advice}", at)

    def _unit(self) -> DialectAttribute:
        self.cursor.expect("unit")
        return UNIT

    def _typed_string(self) -> str:
        text = self.cursor.string()
        if self.cursor.accept(":"):
            self._type()
        return text

    def _symbol_reference(self) -> Symbol:
        cursor = self.cursor
        path = [cursor.symbol()]
        while cursor.peek() == ":" and cursor.peek(1) == ":":
            cursor.at += 2
            path.append(cursor.symbol())
        return Symbol(tuple(path))

    def _dictionary(self) -> dict[str, Any]:
        result: dict[str, Any] = {}
        self.attribute_dictionary(result)
        return result

    def _dense_array(self) -> tuple[int | float, ...]:
        cursor = self.cursor
        cursor.at += 1
        cursor.expect("<")
        self._type()
        values = cursor.separated(self.number) if cursor.accept(":") else []
        cursor.expect(">")
        return tuple(values)

    def _size(self) -> Size:
        return None if self.cursor.accept("?") else self.cursor.integer()

    def _strided(self) -> Strided:
        cursor = self.cursor
        cursor.at += 1
        cursor.expect("<")
        strides = cursor.bracketed("[", self._size)
        offset: Size = 0
        if cursor.accept(","):
            cursor.expect("offset")
            cursor.expect(":")
            offset = self._size()
        cursor.expect(">")
        return Strided(tuple(strides), offset)

    def _dense(self) -> Dense | DialectAttribute:
        cursor = self.cursor
        start = cursor.at
        word = cursor.take()
        if not word.endswith("<"):  # the lexer may have joined the bracket to its keyword
            cursor.expect("<")
        if word != "dense_resource" and self._at_strings():
            return self._elements_of_strings(start)
        literal = _Literal(self._resource(), None) if word == "dense_resource" else self._literal()
        cursor.expect(">")
        cursor.expect(":")
        stop = cursor.at
        return self._typed(literal, self._type(), start, stop)

    def _literal(self) -> _Literal:
        cursor = self.cursor
        if cursor.peek()[:1] == '"':
            at = cursor.at
            return _Literal(self._hexadecimal(cursor.string(), at - 1), None)
        values: list[int | float] = []
        return _Literal(values, None if cursor.peek() == ">" else self._elements(values))

    def _typed(self, literal: _Literal, type: types.SourceType, start: int, stop: int) -> Dense:
        """`literal` was read from the tokens between `start` and `stop`."""
        values, shape = literal
        if type.kind not in ("vector", "tensor", "memref", "complex"):  # the type's dialect makes sense of them
            return Dense([] if isinstance(values, bytes) else values, type)
        if values and isinstance(values, list):
            self._check_floats(start, stop, type.element.element if type.element.kind == "complex" else type.element)
        if shape and shape != type.shape:
            raise SourceError(f"these elements have the shape {list(shape)}, which is not that of {type}", start)
        return Dense(values, type, splat=shape == ())

    def _at_strings(self) -> bool:
        """Whether elements come next that are strings. Raw data is one string, and has a number as its element type."""
        cursor = self.cursor
        ahead = 0
        while cursor.peek(ahead) == "[":
            ahead += 1
        if cursor.peek(ahead)[:1] != '"':
            return False
        following = cursor.tokens[cursor.at + 1 : cursor.at + 6]  # > : tensor <4x element
        return ahead > 0 or any(token.startswith("!") and "." in token for token in following[4:])

    def _elements_of_strings(self, start: int) -> DialectAttribute:
        """No lowering reads these."""
        cursor = self.cursor
        cursor.at = start + 1
        cursor.skip_brackets()
        cursor.expect(":")
        self._type()
        return DialectAttribute("strings", [], {}, "strings")

    def _sparse(self) -> Sparse | DialectAttribute:
        cursor = self.cursor
        start = cursor.at
        cursor.at += 1
        cursor.expect("<")
        indices: list[int | float] = []
        shape: tuple[int, ...] = (0,)
        if cursor.peek() != ">":
            shape = self._elements(indices)
            cursor.expect(",")
        if self._at_strings():
            return self._elements_of_strings(start)
        first = cursor.at
        literal = self._literal()
        cursor.expect(">")
        cursor.expect(":")
        stop = cursor.at
        type = self._type()
        if type.kind not in ("vector", "tensor", "memref"):
            return DialectAttribute("sparse", [], {}, "sparse")
        places = _places(indices, shape, type, start)
        return Sparse(places, self._typed(literal, types.tensor_type([len(places)], type.element), first, stop), type)

    def _elements(self, values: list[int | float]) -> tuple[int, ...]:
        """Appends nested lists of numbers to `values`, and gives their shape."""
        cursor = self.cursor
        if cursor.peek() != "[":
            values += cursor.bracketed("(", self.number) if cursor.peek() == "(" else [self.number()]
            return ()
        start = cursor.at
        cursor.descend()
        shapes = cursor.bracketed("[", lambda: self._elements(values))
        cursor.depth -= 1
        if len(set(shapes)) > 1:
            raise SourceError("the rows of this list differ in length", start)
        row_shape = shapes[0] if shapes else ()
        return (len(shapes), *row_shape)

    def _hexadecimal(self, text: str, at: int, skipped: int = 0) -> bytes | Blob:
        if marker := re.fullmatch(MARKER, text):
            return Blob(int(marker[1]))
        if not re.fullmatch("0x[0-9a-fA-F]*", text) or len(text) % 2:
            raise SourceError("expected data as pairs of hexadecimal digits after '0x'", at)
        return bytes.fromhex(text[2:])[skipped:]

    def _resource(self) -> bytes | Blob:
        """The blob in the file's `{-# dialect_resources ... #-}`, less its four bytes of alignment."""
        cursor = self.cursor
        at = cursor.at
        name = cursor.take().strip('"')
        trailer = next((token for token in cursor.tokens[-TRAILER_TOKENS:] if token.startswith("{-#")), "")
        if self._resources is None:
            items = [item.strip('"') for item in re.findall(_RESOURCE_TOKEN, trailer) if not item.startswith("//")]
            self._resources = {
                key: text for key, colon, text in zip(items, items[1:], items[2:]) if colon == ":" and text != "{"
            }
        return self._hexadecimal(self._resources[name], at, skipped=4) if name in self._resources else b""

    def _opaque(self) -> DialectAttribute:
        """An attribute that no lowering reads: `loc(...)` or `distinct[0]<...>`."""
        cursor = self.cursor
        name = cursor.take()
        while cursor.peek() in ("(", "[", "<"):
            cursor.skip_brackets()
        return DialectAttribute(name, [], {}, name)

    def _dialect_attribute(self) -> Any:
        cursor = self.cursor
        start = cursor.at
        has_body = cursor.peek(1)[:1] == "<"
        if "." not in cursor.peek() and not has_body:
            return self._aliases.use()
        name = cursor.take()[1:]
        items: list[Any] = []
        fields: dict[str, Any] = {}
        if cursor.peek() == "<" and name.partition(".")[0] in _READ_DIALECTS:
            self._parameters(items, fields)
            if "." not in name and items and isinstance(items[0], str):
                name = f"{name}.{items.pop(0)}"
        elif has_body:
            cursor.skip_brackets()
        return DialectAttribute(name, items, fields, cursor.spelling(start))

    def _parameters(self, items: list[Any], fields: dict[str, Any]) -> None:
        """Reads the `<...>` of a dialect's attribute as items and `key = value` fields, whatever separates them."""
        cursor = self.cursor
        cursor.expect("<")
        open_brackets = 1
        while open_brackets:
            token = cursor.peek()
            if token.startswith("<"):
                open_brackets += 1
                cursor.at += 1
            elif cursor.accept(">"):
                open_brackets -= 1
            elif token in _SEPARATORS:
                cursor.at += 1
            elif cursor.peek(1) == "=" and is_identifier(token):
                cursor.at += 2
                if cursor.peek() != "<":  # an enumerant in brackets is read as an item
                    fields[token] = self._parameter()
            else:
                items.append(self._parameter())

    def _parameter(self) -> Any:
        cursor = self.cursor
        token = cursor.peek()
        if token == "[":
            cursor.descend()
            values = cursor.bracketed("[", self._parameter)
            cursor.depth -= 1
            return values
        is_word = is_identifier(token) and token not in _ATTRIBUTE_WORDS and token not in (*TYPE_WORDS, "dense")
        return cursor.take() if is_word else self.attribute()


# How to read an attribute, by its first token and by the first character of that.
_ATTRIBUTE_WORDS: dict[str, Callable[[AttributeParser], Any]] = {
    "true": lambda parser: Number(parser.number(), types.I1),
    "false": lambda parser: Number(parser.number(), types.I1),
    "unit": AttributeParser._unit,
    "array": AttributeParser._dense_array,
    "strided": AttributeParser._strided,
    "affine_map": lambda parser: parse_affine(parser.cursor),
    "affine_set": lambda parser: parse_affine(parser.cursor),
    "loc": AttributeParser._opaque,
    "sparse": AttributeParser._sparse,
    "distinct": AttributeParser._opaque,
}
_ATTRIBUTE_STARTS: dict[str, Callable[[AttributeParser], Any]] = {
    '"': AttributeParser._typed_string,
    "@": AttributeParser._symbol_reference,
    "[": lambda parser: parser.cursor.bracketed("[", parser.attribute),
    "{": AttributeParser._dictionary,
    "#": AttributeParser._dialect_attribute,
}
