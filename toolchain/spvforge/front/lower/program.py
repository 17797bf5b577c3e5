"""Lowers a file: finds its kernels or, if it has none, its library functions, and settles their target and names."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

from spvforge import limits
from spvforge.diagnostics import SourceError
from spvforge.front.lower.converter import Converter
from spvforge.front.lower.environments import stated_target
from spvforge.front.lower.functions import linkage, lower_internal, lower_linked
from spvforge.front.lower.kernels import lower_kernel
from spvforge.front.lower.scopes import Scope
from spvforge.front.syntax.tree import Operation
from spvforge.ir.nodes import Function, Module
from spvforge.ir.types import integer
from spvforge.options import Options

Member = tuple[Scope, Operation]
LowerFunction = Callable[["Program", Scope, Operation], Function]
FUNCTIONS = ("func.func", "gpu.func", "spirv.func")
_UNNAMED = ("gpu.module_end", "spirv.EntryPoint", "spirv.ExecutionMode", "spirv.ExecutionModeId")


def is_kernel(op: Operation) -> bool:
    marks = ("gpu.kernel", "kernel") if op.name == "gpu.func" else ("gpu.kernel", "spirv.entry_point_abi")
    return any(mark in op.attrs for mark in marks)


class _CallsBrokenFunction(Exception):
    pass


class Program:
    """After `lower`, a non-empty `errors` means that its module is incomplete."""

    def __init__(self, ops: Sequence[Operation], tokens: list[str], options: Options) -> None:
        self.tokens = tokens
        self.debug_tokens = tokens if options.debug_path is not None else []
        self.options = options
        self.errors: list[SourceError] = []
        self.warnings: list[SourceError] = []
        self.globals: dict[Any, Any] = {}  # what dialects have made of symbols, other than functions
        self._renamed: dict[Operation, str] = {}
        members = list(Scope(ops).members())
        for _, op in members:
            op.require("sym_name" in op.attrs or op.name in _UNNAMED, "must be inside a function")
        functions = [member for member in members if member[1].name in FUNCTIONS]
        self.kernels = [member for member in functions if is_kernel(member[1])]
        if any(op.name.startswith("spirv.") for _, op in members):
            from spvforge.front.spirv.lower.modules import with_entry_points

            self.kernels = with_entry_points(members, self.kernels, options, self.warn)
            self._tell_apart(() if self.kernels else members)
        self._roots = self.kernels or [member for member in functions if "internal" not in member[1].attrs]
        if not self.kernels and (unmarked := next((op for _, op in functions if op.name == "gpu.func"), None)):
            self.warn("no gpu.func is marked 'kernel', so this file is a library, without an entry point", unmarked.at)
        self.target = options.target or stated_target(self._roots or members, self.warn)
        index = integer(options.index_bits or (64 if self.target.api == "opencl" else 32))
        self.types = Converter(index, self.target.api, bool(self.kernels))
        self._functions: dict[tuple[Operation, LowerFunction], Function] = {}
        self._broken: Collection[Operation] = ()
        self._active: list[Operation] = []

    def warn(self, message: str, at: int) -> None:
        self.warnings.append(SourceError(message, at))

    def lower(self, broken: Collection[Operation]) -> Module:
        """`broken` has the functions whose bodies could not be parsed. They and their callers are left out."""
        self._broken = broken
        functions = []
        for (scope, op), name in zip(self._roots, self._names()):
            try:
                if op not in broken:
                    functions.append(self._lower_root(scope, op, name))
            except _CallsBrokenFunction:
                continue
            except SourceError as error:
                self.errors.append(error.locate(op.at))
        return Module(functions, self.target, self.types.index)

    def _lower_root(self, scope: Scope, op: Operation, name: str) -> Function:
        self._active = []
        if not self.kernels:
            return self.function(op, scope, op, lower_linked)
        if op.name.startswith("spirv."):
            from spvforge.front.spirv.lower.entry_points import lower_entry_point

            return lower_entry_point(self, scope, op, name)
        self._active = [op]
        return lower_kernel(self, scope, op, name)

    def _tell_apart(self, members: Sequence[Member]) -> None:
        """SPIR-V modules are separate programs, so two of them may well use one name for different things."""
        owners: dict[str, Scope] = {}
        numbers = {scope: i for i, scope in enumerate(dict.fromkeys(scope for scope, _ in members))}
        for scope, op in members:
            if op.name == "spirv.GlobalVariable" or (op.name == "spirv.func" and op.regions[0]):
                name, stated = linkage(op)
                if owners.setdefault(name, scope) is not scope and not stated:
                    self._renamed[op] = f"{scope.name or f'module{numbers[scope]}'}_{name}"
                    self.warn(f"an earlier module has '{name}' too, so this one is named '{self._renamed[op]}'", op.at)

    def linked_name(self, op: Operation) -> str:
        """Of a library's function or variable."""
        return self._renamed.get(op) or linkage(op)[0]

    def _name(self, op: Operation) -> str:
        if op.name == "spirv.EntryPoint":
            return op.attribute("name", str, op.symbol("fn"))
        return op.attribute("sym_name", str) if self.kernels else self.linked_name(op)

    def _names(self) -> list[str]:
        names = [self._name(op) for _, op in self._roots]
        if self.kernels and len(set(names)) < len(names):
            names = [f"{scope.name}_{name}" if scope.name else name for (scope, _), name in zip(self._roots, names)]
        named: dict[str, Operation] = {}
        for (_, op), name in zip(self._roots, names):
            valid = name and name.isprintable() and len(name.encode()) <= limits.NAME_BYTES
            op.require(valid, f"needs a name of 1 to {limits.NAME_BYTES:,} bytes of printable UTF-8")
            if named.setdefault(name, op) is not op:
                raise SourceError(
                    f"two functions of this file are named '{name}'", op.at, [("the other is here", named[name].at)]
                )
        return names

    def enter(self, user: Operation, op: Operation) -> None:
        """Notes that the function `op` is being worked on, until `leave`, so that a recursion is found."""
        if op in self._broken:
            raise _CallsBrokenFunction
        if op in self._active:
            cycle = " -> ".join(f"@{f.attrs['sym_name']}" for f in [*self._active[self._active.index(op) :], op])
            raise user.error(f"makes a recursion, which SPIR-V does not allow: {cycle}")
        user.require(len(self._active) < limits.NESTING, f"is more than {limits.NESTING:,} calls deep")
        self._active.append(op)

    def leave(self) -> None:
        self._active.pop()

    def function(self, user: Operation, scope: Scope, op: Operation, lower: LowerFunction = lower_internal) -> Function:
        """The function `op`, lowered once in each form."""
        self.enter(user, op)
        try:
            if (op, lower) not in self._functions:
                self._functions[op, lower] = lower(self, scope, op)
        except SourceError as error:
            raise error.locate(op.at) from None
        finally:
            self.leave()
        return self._functions[op, lower]
