"""Reads the text that `printer` writes, so that a test can give a pass its input. Raises ValueError for other text."""

import ast
import re
from collections.abc import Callable
from typing import Any, TypeVar

from spvforge.ir import types
from spvforge.ir.attributes import Attribute, Global, Specialization, Weights
from spvforge.ir.interface import Argument, Constant, Kernel, Program
from spvforge.ir.nodes import Block, Edge, Exit, Function, Module, Nest, Value, aggregate, constant, number, undefined
from spvforge.ir.ops import OPS, OPTIONAL_ATTRIBUTES, Effect
from spvforge.ir.prune import prune
from spvforge.ir.types import BOOL, VOID, Type
from spvforge.target import Target

Item = TypeVar("Item")

_STRING = r"""b?'(?:[^'\\]|\\.)*'|b?"(?:[^"\\]|\\.)*\""""
_TOKEN = re.compile(rf"{_STRING}|->|[%$^]\w+|-?\d[\w.]*(?:(?<=e)[+-]\d+)?|-?\w+|\n|\S")
_EXITS = ("yield", "while", "goto", "branch", "case")
_RECORDS = {record.__name__: record for record in (Kernel, Program, Argument, Constant)}
_UNPLACED_ATTRIBUTES = {"global": Global, "spec": Specialization, "variable": None}


def read_module(text: str, target: Target, index_type: Type = types.I32) -> Module:
    return Module(_Reader(text).functions(), target, index_type)


class _Reader:
    def __init__(self, text: str) -> None:
        self._tokens = [*_TOKEN.findall(text), "\n", ""]
        self._at = 0
        self._values: dict[str, Value] = {}
        self._blocks: dict[str, Block] = {}
        self._functions: dict[str, Function] = {}

    # Tokens

    def _peek(self) -> str:
        return self._tokens[self._at]

    def _error(self, what: str) -> ValueError:
        line = 1 + self._tokens[: self._at].count("\n")
        return ValueError(f"line {line}: expected {what}, found {self._peek()!r}")

    def _take(self) -> str:
        if not self._peek():
            raise self._error("more")
        self._at += 1
        return self._tokens[self._at - 1]

    def _accept(self, token: str) -> bool:
        return self._peek() == token and bool(self._take())

    def _expect(self, token: str) -> None:
        if not self._accept(token):
            raise self._error(repr(token))

    def _skip_line_ends(self) -> None:
        while self._accept("\n"):
            pass

    def _list(self, item: Callable[[], Item], *ends: str) -> list[Item]:
        """Items with commas between them, up to one of `ends`."""
        items = []
        while self._peek() not in ends:
            items.append(item())
            self._accept(",")
        return items

    def _enclosed(self, opener: str, item: Callable[[], Item], closer: str) -> list[Item]:
        self._expect(opener)
        items = self._list(item, closer)
        self._expect(closer)
        return items

    # Records

    def _record(self, record: Callable[..., Item]) -> Item:
        positional: list[Any] = []
        named: dict[str, Any] = {}

        def field() -> None:
            if self._tokens[self._at + 1] == "=":
                name = self._take()
                self._expect("=")
                named[name] = self._datum()
            else:
                positional.append(self._datum())

        if self._peek() == "(":
            self._enclosed("(", field, ")")
        return record(*positional, **named)

    def _datum(self) -> Any:
        if self._peek() == "(":
            return tuple(self._enclosed("(", self._datum, ")"))
        token = self._take()
        return self._record(_RECORDS[token]) if token in _RECORDS else ast.literal_eval(token)

    # Types

    def _type(self) -> Type:
        if self._peek() == "{":
            members = self._enclosed("{", lambda: (self._type(), int(self._take()) if self._accept("@") else None), "}")
            offsets = tuple(offset for _, offset in members if offset is not None)
            return types.struct(tuple(member for member, _ in members), offsets or None)
        if self._accept("tensor"):
            shape = self._sequence_type()
            return types.tensor(shape.element, shape.count)
        if self._accept("long"):
            shape = self._sequence_type()
            return types.long_vector(shape.element, shape.count)
        if self._accept("matrix"):
            return self._matrix_type()
        if self._accept("ptr"):
            self._expect("<")
            element = self._type()
            self._expect(",")
            space = self._take()
            self._expect(">")
            return types.pointer(element, space)
        if self._peek() in ("<", "["):
            return self._sequence_type()
        if self._peek() not in types.FLOATS and not re.fullmatch(r"i\d+", self._peek()):
            raise self._error("a type")
        name = self._take()
        return types.FLOATS.get(name) or types.integer(int(name[1:]))

    def _matrix_type(self) -> Type:
        self._expect("<")
        rows = int(self._take())
        self._expect("x")
        columns = int(self._take())
        self._expect("x")
        element = self._type()
        self._expect(",")
        use = self._take()
        self._expect(">")
        return types.matrix(element, rows, columns, use)

    def _sequence_type(self) -> Type:
        is_vector = self._take() == "<"
        count = 0 if self._accept("?") else int(self._take())
        self._expect("x")
        element = self._type()
        stride = int(self._take()) if self._accept(",") and self._accept("stride") else 0
        self._expect(">" if is_vector else "]")
        return types.vector(element, count) if is_vector else types.array(element, count, stride)

    def _annotation(self) -> Type:
        self._expect(":")
        return self._type()

    # Values

    def _definition(self) -> tuple[str, Type]:
        return self._take(), self._annotation()

    def _define(self, definitions: list[tuple[str, Type]], values: list[Value]) -> None:
        self._values.update(zip((name for name, _ in definitions), values))

    def _operand(self) -> Value:
        if self._peek() == "[":
            parts = self._enclosed("[", self._operand, "]")
            return aggregate(self._annotation(), parts)
        if self._peek()[:1] in "%$" and self._peek() not in self._values:
            raise self._error("a value that is defined")
        token = self._take()
        if token in self._values:
            return self._values[token]
        if token in ("true", "false"):
            return constant(self._type() if self._accept(":") else BOOL, token == "true")
        type = self._annotation()
        if token == "undef":
            return undefined(type)
        is_bits = types.scalar_of(type).kind == "int" or "x" in token
        return constant(type, int(token, 0)) if is_bits else number(type, float(token))

    def _symbol(self) -> str:
        self._expect("@")
        token = self._take()
        return token if token.isidentifier() else str(ast.literal_eval(token))

    def _attribute(self, op: str) -> Attribute | Function | None:
        if op == "call":
            return self._functions[self._symbol()]
        if op not in OPS and op not in _UNPLACED_ATTRIBUTES:
            raise ValueError(f"unknown op '{op}'")
        record = OPS[op].attribute if op in OPS else _UNPLACED_ATTRIBUTES[op]
        if record is None or (record in OPTIONAL_ATTRIBUTES and self._peek() != "("):
            return None
        attribute: Attribute = self._record(record)
        return attribute

    def _instruction(self) -> Value:
        results = self._list(self._definition, "=") if self._peek()[0] in "%$" else []
        self._accept("=")
        op = self._take()
        attribute, args = self._attribute(op), tuple(self._list(self._operand, "{", "\n"))
        if op == "call" or (op in OPS and OPS[op].effect in (Effect.NESTED, Effect.CONTAINED)):
            blocks = self._list(self._nested_block, "\n")
            nest = Nest(op, args, blocks, [type for _, type in results], attribute, -1)
            self._define(results, nest.results)
            return nest
        value = Value(op, results[0][1] if results else VOID, args, attribute)
        self._define(results, [value])
        return value

    # Blocks and functions

    def _labelled(self) -> Block:
        return self._blocks.setdefault(self._take(), Block())

    def _parameters(self, block: Block, definitions: list[tuple[str, Type]]) -> None:
        block.params = [Value("param", type) for _, type in definitions]
        self._define(definitions, block.params)

    def _nested_block(self) -> Block:
        self._expect("{")
        block = self._labelled() if self._peek()[:1] == "^" else Block()
        self._parameters(block, self._enclosed("(", self._definition, ")") if self._peek() == "(" else [])
        self._body(block)
        return block

    def _body(self, block: Block) -> None:
        self._skip_line_ends()
        while self._peek() not in _EXITS:
            value = self._instruction()
            if value.op != "variable":
                block.body.append(value)
            self._skip_line_ends()
        block.exit = self._exit()
        self._skip_line_ends()
        self._expect("}")

    def _exit(self) -> Exit:
        op = self._take()
        numbers: tuple[int, ...] = self._datum() if self._peek() == "(" else ()
        selector = None if op in ("yield", "goto") else self._operand()
        self._accept(",")
        cases = numbers if op == "case" else ()
        weights = Weights(*numbers) if numbers and op != "case" else None
        if op in ("yield", "while"):
            return Exit(op, tuple(self._list(self._operand, "\n", "}")), selector, weights=weights)
        return Exit(op, (), selector, tuple(self._list(self._edge, "\n", "}")), cases, weights)

    def _edge(self) -> Edge:
        return Edge(self._labelled(), tuple(self._enclosed("(", self._operand, ")")))

    def _function(self) -> Function:
        linkage, name = self._take(), self._symbol()
        params = self._enclosed("(", self._definition, ")")
        results = [self._type()] if self._accept("->") else []
        while self._accept(","):
            results.append(self._type())
        kernel = self._datum() if linkage == "kernel" else None
        program = self._datum() if linkage == "program" else None
        function = self._functions[name] = Function(name, [type for _, type in params], results, linkage, kernel)
        function.program = program
        if linkage != "import":
            self._blocks = {}
            self._define(params, function.block.params)
            self._expect("{")
            self._body(function.block)
            prune(function)
        return function

    def functions(self) -> list[Function]:
        """All but the internal ones, which are found through calls."""
        self._skip_line_ends()
        while self._peek():
            if self._peek()[0] == "$":
                self._instruction()
            else:
                self._function()
            self._skip_line_ends()
        return [function for function in self._functions.values() if function.linkage != "internal"]
