"""What the lowerings of all functions of one file share."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

from spvforge import limits
from spvforge.diagnostics import SourceError
from spvforge.front.lower.converter import Converter
from spvforge.front.lower.scopes import Scope
from spvforge.front.syntax.source import ParsedFile
from spvforge.front.syntax.tree import Operation, SourceValue
from spvforge.ir.nodes import Function
from spvforge.options import Options
from spvforge.target import Target

State = TypeVar("State")
LowerFunction = Callable[["FileLowering", Scope, Operation], Function]


class CallsBrokenFunction(Exception):
    """Ends the lowering of a root that reaches a function which could not be parsed. That has its error already."""


class DialectStates:
    """What dialects remember from one op to the next. `states[SomeClass]` is the one instance, made on first use."""

    def __init__(self) -> None:
        self._instances: dict[type, Any] = {}

    def __getitem__(self, kind: type[State]) -> State:
        if kind not in self._instances:
            self._instances[kind] = kind()
        instance: State = self._instances[kind]
        return instance


class FileLowering:
    def __init__(
        self, parsed: ParsedFile, options: Options, target: Target, types: Converter, renamed: Mapping[Operation, str]
    ) -> None:
        self.options = options
        self.target = target
        self.types = types
        self.has_kernels = types.has_kernels
        self.renamed = renamed  # the symbols that are linked under another name than their own
        self.states = DialectStates()
        self.warnings: list[SourceError] = []
        self._parsed = parsed
        self._functions: dict[tuple[Operation, LowerFunction], Function] = {}
        self._call_stack: list[Operation] = []

    def warn(self, message: str, at: int) -> None:
        self.warnings.append(SourceError(message, at))

    def name_of(self, value: SourceValue) -> str:
        """What the source calls a value, without the `%`. Empty if it has no name."""
        token = self._parsed.tokens[value.at]
        return token[1:] if token.startswith("%") else ""

    def is_broken(self, function: Operation) -> bool:
        """Whether its body could not be parsed."""
        return function in self._parsed.broken

    @contextmanager
    def inside(self, user: Operation, function: Operation) -> Iterator[None]:
        """Notes that `function` is being worked on for `user`, such as a call, and refuses a recursion."""
        stack = self._call_stack
        if self.is_broken(function):
            raise CallsBrokenFunction
        if function in stack:
            cycle = [*stack[stack.index(function) :], function]
            names = " -> ".join(f"@{op.attrs['sym_name']}" for op in cycle)
            raise user.error(f"makes a recursion, which SPIR-V does not allow: {names}")
        user.require(len(stack) < limits.NESTING, f"is more than {limits.NESTING:,} calls deep")
        stack.append(function)
        try:
            yield
        finally:
            stack.pop()

    def function(self, user: Operation, scope: Scope, op: Operation, lower: LowerFunction) -> Function:
        """The function `op` in the form that `lower` gives it. Each form is built once."""
        with self.inside(user, op):
            if (op, lower) not in self._functions:
                try:
                    self._functions[op, lower] = lower(self, scope, op)
                except SourceError as error:
                    raise error.locate(op.at) from None
        return self._functions[op, lower]
