"""Checks a Python call of a kernel or a program, refusing whatever its type and attributes rule out."""

import math
import operator
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from spvforge import limits
from spvforge.back.c.kernel_table import Reflected, host_sizes, passed_arguments, push_block_size, workgroup_arguments
from spvforge.config.hints import respell
from spvforge.config.recipe import FrontEnd
from spvforge.diagnostics import suggest
from spvforge.runtime.arrays import HostArray, Parameter, Passed, ResidentArray
from spvforge.runtime.packed import PackedCopy


@dataclass(slots=True)
class Call:
    kernel: Reflected
    arguments: list[Passed]
    constants: list[int]
    push_block: bytes
    grid: list[int]
    block: list[int]
    dynamic_memory: int  # in bytes


def bind(kernel: Reflected, positional: Sequence[object], named: Mapping[str, object]) -> list[object]:
    """A value for each argument. Raises TypeError."""
    names = [argument["name"] for argument in passed_arguments(kernel)]
    signature = f"{kernel['name']}({', '.join(names)})"
    if len(positional) > len(names):
        raise TypeError(f"{signature} was given {len(positional)} arguments")
    rest = names[len(positional) :]
    for name in named:
        if name not in rest:
            fault = f"was given '{name}' twice" if name in names else f"has no argument '{name}'{suggest(name, names)}"
            raise TypeError(f"{signature} {fault}")
    if missing := [name for name in rest if name not in named]:
        raise TypeError(f"{signature} was not given {', '.join(missing)}")
    return [*positional, *(named[name] for name in rest)]


class Signature:
    """Checks the arguments of one kernel or program.

    What its calls share is worked out once, since a small launch is little else.
    """

    def __init__(self, function: Reflected, index_bits: int, device: str, front_end: FrontEnd) -> None:
        self._function = function
        self._front_end = front_end
        arguments = function["arguments"]
        self._parameters = [
            (i, Parameter(argument, index_bits, device))
            for i, argument in enumerate(arguments)
            if argument.get("storage") != "unused"
        ]
        self._constants = [(each["argument"], (each["role"], each["dimension"])) for each in function["constants"]]
        pairs = written_pairs(function)
        self._packed = [i for i, parameter in self._parameters if parameter.packed_bits]
        self._packed_pairs = [(i, j) for i, j in pairs if i in self._packed and j in self._packed]
        self._apart = [(i, j) for i, j in pairs if arguments[i]["restrict"] or arguments[j]["restrict"]]

    def take(self, positional: Sequence[object], named: Mapping[str, object]) -> tuple[list[Passed], list[int]]:
        """The arguments and the constants. Raises TypeError or ValueError."""
        function = self._function
        is_bound = not named and len(positional) == len(self._parameters)
        arguments: list[Any] = [b""] * len(function["arguments"])
        for (i, parameter), value in zip(
            self._parameters, positional if is_bound else bind(function, positional, named)
        ):
            try:
                arguments[i] = parameter.take(value)
            except (TypeError, ValueError, OverflowError) as error:
                kind, argument = TypeError if isinstance(error, TypeError) else ValueError, function["arguments"][i]
                why = respell(str(error), self._front_end)
                raise kind(f"{function['name']}: '{argument['name']}' is {argument['type']}: {why}") from None
        for i, j in self._apart:
            if overlap(arguments[i], arguments[j]):
                first, second = (function["arguments"][n]["name"] for n in (i, j))
                raise ValueError(f"{function['name']}: '{first}' and '{second}' must not overlap")
        for i, j in self._packed_pairs:
            copies = [_copy_of(arguments[i]), _copy_of(arguments[j])]
            if copies[0] and copies[1] and np.shares_memory(copies[0].original, copies[1].original):
                first, second = (function["arguments"][n]["name"] for n in (i, j))
                raise ValueError(f"{function['name']}: '{first}' and '{second}' overlap, so pass them as packed bytes")
        return arguments, [arguments[i].constants[key] for i, key in self._constants]

    def write_back(self, arguments: list[Passed]) -> None:
        """After a call, gives the arrays that were copied what it wrote."""
        for i in self._packed:
            if (copy := _copy_of(arguments[i])) and "write" in self._function["arguments"][i]["access"]:
                copy.write_back()


def _copy_of(argument: Passed) -> PackedCopy | None:
    return argument.copy if isinstance(argument, HostArray) else None


class Geometry:
    """Checks what a kernel's launch has besides its arguments."""

    def __init__(self, kernel: Reflected) -> None:
        self._kernel = kernel
        self._push_block_size = push_block_size(kernel)
        self._sizes = host_sizes(kernel)
        shared = kernel["dynamic_memory_argument"]
        self._memories = workgroup_arguments(kernel) if shared is None else [shared]

    def call(self, arguments: list[Passed], constants: list[int], grid: Any, block: Any, push_block: bytes) -> Call:
        """Raises ValueError."""
        kernel = self._kernel
        try:
            if len(push_block) != self._push_block_size:
                raise ValueError(f"push_constants must have {self._push_block_size} bytes, not {len(push_block)}")
            grid, block = _grid(kernel, grid), self._sizes[0] if block is None else _block(block, *self._sizes)
            memory = _dynamic_memory(kernel, arguments, self._memories) if self._memories else 0
            return Call(kernel, arguments, constants, push_block, grid, block, memory)
        except ValueError as error:
            raise ValueError(f"{kernel['name']}: {error}") from None


def written_pairs(kernel: Reflected) -> list[tuple[int, int]]:
    """The pairs of arguments of which the kernel writes at least one."""
    written = ["write" in argument["access"] for argument in kernel["arguments"]]
    return [(i, j) for i, j in combinations(range(len(written)), 2) if written[i] or written[j]]


def overlap(a: Passed, b: Passed) -> bool:
    """Whether they have an element in common. One in the gaps of the other does not count."""
    if not isinstance(a, HostArray) or not isinstance(b, HostArray):
        return isinstance(a, ResidentArray) and isinstance(b, ResidentArray) and a.buffer is b.buffer
    spans_meet = a.address + a.start < b.address + b.end and b.address + b.start < a.address + a.end
    return spans_meet and np.shares_memory(a.array, b.array)


def _dynamic_memory(kernel: Reflected, arguments: Sequence[Any], positions: list[int]) -> int:
    """The sum of the sizes at `positions`."""
    left = limits.LOCAL_MEMORY_BYTES
    for position in positions:
        size = int.from_bytes(arguments[position], sys.byteorder, signed=True)
        if not 0 <= size <= left:
            raise ValueError(
                f"'{kernel['arguments'][position]['name']}' must be from 0 to {left:,} bytes, not {size:,}"
            )
        left -= size
    return limits.LOCAL_MEMORY_BYTES - left


def _read_sizes(what: str, given: Any, least: int) -> list[int]:
    if type(given) is int and least <= given < 1 << 32:
        return [given, 1, 1]
    try:
        sizes = list(map(operator.index, given if hasattr(given, "__iter__") else [given]))
    except TypeError:
        sizes = []
    if not 1 <= len(sizes) <= 3 or min(sizes) < least or max(sizes) >= 1 << 32:
        raise ValueError(f"the {what} must be one to three whole numbers from {least} to 2**32 - 1, not {given!r}")
    return [*sizes, 1, 1][:3]


def _grid(kernel: Reflected, given: Any) -> list[int]:
    known = kernel["known_grid_size"]
    if given is None and not known:
        raise ValueError("the kernel has no known_grid_size, so it needs a grid")
    grid = _read_sizes("grid", known if given is None else given, 0)
    if known and grid != known:
        raise ValueError(f"the grid must be its known_grid_size, {tuple(known)}")
    if math.prod(grid) >= 2**63:
        raise ValueError("a grid has fewer than 2**63 workgroups")
    return grid


def _block(given: Any, stated: list[int], ids: list[int]) -> list[int]:
    block = _read_sizes("block", given, 1)
    for axis, spec_id, size, fixed in zip("xyz", ids, block, stated):
        if spec_id < 0 and size != fixed:
            raise ValueError(f"the workgroup size in {axis} is fixed at {fixed}")
    for d, e in combinations(range(3), 2):
        if ids[d] == ids[e] >= 0 and block[d] != block[e]:
            raise ValueError(
                f"the workgroup sizes in {'xyz'[d]} and {'xyz'[e]} are one constant, so they must be equal"
            )
    if math.prod(block) > limits.WORKGROUP_INVOCATIONS:
        raise ValueError(f"a workgroup has at most {limits.WORKGROUP_INVOCATIONS:,} invocations")
    return block
