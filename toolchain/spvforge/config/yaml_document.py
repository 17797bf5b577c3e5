"""Located access to a YAML file's nodes. Scalars stay text, so `1.10` is not 1.1, and no object is constructed."""

import io
from collections.abc import Callable, Collection
from typing import TypeVar

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from spvforge.diagnostics import CompileError, Diagnostic, suggest

Value = TypeVar("Value")

_MAX_SIZE = 1 << 20
_MAX_VISITS = 200_000  # Aliases can make a small file stand for a huge tree.
_MAX_MERGE_DEPTH = 20
_TAG = "tag:yaml.org,2002:"
_PLAIN_TAGS = {_TAG + name for name in ("str", "int", "float", "bool", "null", "timestamp", "value", "map", "seq")}


class Document:
    """Every method raises CompileError for a node that is not what was asked for."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._visits = 0
        self._lines: list[str] = []
        try:
            with open(path, "rb") as file:
                content = file.read(_MAX_SIZE + 1)
            if len(content) > _MAX_SIZE:
                raise self._error_at(-1, 0, f"it is larger than {_MAX_SIZE >> 20} MiB")
            text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()
            self._lines = text.split("\n")
            self.root: Node | None = yaml.compose(text, yaml.SafeLoader)
        except OSError as error:
            raise self._error_at(-1, 0, f"cannot read it: {error.strerror}") from None
        except UnicodeDecodeError as error:
            raise self._error_at(content.count(b"\n", 0, error.start), 0, "it is not UTF-8 text") from None
        except yaml.MarkedYAMLError as error:
            line, column = (error.problem_mark.line, error.problem_mark.column) if error.problem_mark else (-1, 0)
            raise self._error_at(line, column, ", ".join(filter(None, (error.context, error.problem)))) from None
        except yaml.reader.ReaderError as error:
            raise self._error_at(text.count("\n", 0, error.position), 0, "it holds a control character") from None
        except (ValueError, OverflowError):
            raise self._error_at(-1, 0, "it holds a number or an escape that is out of range") from None
        except RecursionError:
            raise self._error_at(-1, 0, "it is nested too deeply") from None

    def is_scalar(self, node: Node) -> bool:
        return isinstance(node, ScalarNode)

    def scalar(self, node: Node, read: Callable[[str], Value]) -> Value:
        """`read` raises ValueError for a wrong value."""
        if self._is_absent(node) or not isinstance(node, ScalarNode):
            raise self.error(node, f"expected a single value, not {_describe(node)}")
        try:
            if not node.value.replace("\t", " ").isprintable():
                raise ValueError("expected one line of text")
            return read(node.value)
        except ValueError as error:
            raise self.error(node, str(error)) from None

    def sequence(self, node: Node | None) -> list[Node]:
        """A single value stands for a list of one."""
        if node is None or self._is_absent(node):
            return []
        if isinstance(node, MappingNode):
            raise self.error(node, "expected a list, not a mapping; each item of a list starts with '- '")
        return node.value if isinstance(node, SequenceNode) else [node]

    def mapping(
        self, node: Node | None, keys: Collection[str] | Callable[[str], str], required: Collection[str] = ()
    ) -> dict[str, Node]:
        """`keys` are those that are known, or a function that checks one."""
        if node is None:
            return {}

        def read_key(text: str) -> str:
            if callable(keys):
                return keys(text)
            if text not in keys:
                raise ValueError(f"unknown key '{text}'{suggest(text, keys) or '; the keys are ' + ', '.join(keys)}")
            return text

        fields = self._fields(node, read_key, 0)
        for key in required:
            if key not in fields:
                raise self.error(node, f"the key '{key}' is missing")
        return fields

    def diagnostic(self, node: Node, message: str) -> Diagnostic:
        return self.error(node, message).diagnostics[0]

    def error(self, node: Node, message: str) -> CompileError:
        return self._error_at(node.start_mark.line, node.start_mark.column, message)

    def _fields(self, node: Node, read_key: Callable[[str], str], depth: int) -> dict[str, Node]:
        if self._is_absent(node):
            return {}
        if not isinstance(node, MappingNode):
            raise self.error(node, f"expected keys with values, not {_describe(node)}")
        if depth > _MAX_MERGE_DEPTH:
            raise self.error(node, "merges with '<<' are nested too deeply")
        merged: dict[str, Node] = {}
        fields: dict[str, Node] = {}
        lines: dict[str, int] = {}
        for key, value in node.value:
            is_merge = key.tag == _TAG + "merge"
            name = "<<" if is_merge else self.scalar(key, read_key)
            if name in lines:
                raise self.error(key, f"the key '{name}' is repeated; it is also on line {lines[name]}")
            lines[name] = key.start_mark.line + 1
            if is_merge:
                for other in value.value if isinstance(value, SequenceNode) else [value]:
                    merged = self._fields(other, read_key, depth + 1) | merged
            else:
                fields[name] = value
        return merged | fields

    def _is_absent(self, node: Node) -> bool:
        """Every visit to a node starts here."""
        self._visits += 1
        if self._visits > _MAX_VISITS:
            raise self.error(node, f"with its aliases expanded, it has more than {_MAX_VISITS} values")
        if node.tag not in _PLAIN_TAGS:
            raise self.error(node, "a YAML tag is not allowed here")
        return node.tag == _TAG + "null"

    def _error_at(self, line: int, column: int, message: str) -> CompileError:
        text = self._lines[line] if 0 <= line < len(self._lines) else ""
        return CompileError([Diagnostic("error", message, line + 1, column + 1, text)], self.path)


def _describe(node: Node) -> str:
    if isinstance(node, ScalarNode):
        return "nothing" if node.tag == _TAG + "null" else f"'{node.value}'"
    return "a list" if isinstance(node, SequenceNode) else "a mapping"
