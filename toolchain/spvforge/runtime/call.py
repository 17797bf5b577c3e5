"""Turns a Python call of a kernel into a launch, refusing whatever the kernel's type and attributes rule out."""

import math
import operator
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from spvforge import limits
from spvforge.back.c.kernel_table import Reflected, element_size, host_sizes, passed_arguments, push_block_size
from spvforge.diagnostics import suggest
from spvforge.runtime.arrays import HostArgument, pass_argument


class Call(NamedTuple):
    kernel: Reflected
    arguments: list[HostArgument]
    constants: list[int]
    push_block: bytes
    grid: list[int]
    block: list[int]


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


def make_call(
    kernel: Reflected, index_bits: int, values: Sequence[object], grid: Any, block: Any, push_block: bytes
) -> Call:
    """Raises TypeError or ValueError."""
    arguments, given = [], iter(values)
    for argument in kernel["arguments"]:
        value = np.empty(0) if argument["storage"] == "unused" else next(given)
        try:
            arguments.append(pass_argument(argument, value))
            _check_indices(argument, arguments[-1], index_bits)
        except (TypeError, ValueError, OverflowError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"{kernel['name']}: '{argument['name']}' is {argument['type']}: {error}") from None
    constants = [arguments[c["argument"]].constants[c["role"], c["dimension"]] for c in kernel["constants"]]
    try:
        if len(push_block) != push_block_size(kernel):
            raise ValueError(f"push_constants must have {push_block_size(kernel)} bytes, not {len(push_block)}")
        _check_promises(kernel, arguments)
        return Call(kernel, arguments, constants, push_block, _grid(kernel, grid), _block(kernel, block))
    except ValueError as error:
        raise ValueError(f"{kernel['name']}: {error}") from None


def conflicts(kernel: Reflected, arguments: Sequence[HostArgument]) -> list[tuple[int, int]]:
    """The pairs of arguments whose spans of memory overlap, and of which the kernel writes at least one."""
    written = ["write" in argument["access"] for argument in kernel["arguments"]]
    return [
        (i, j)
        for (i, a), (j, b) in combinations(enumerate(arguments), 2)
        if (written[i] or written[j])
        and max(a.address + a.start, b.address + b.start) < min(a.address + a.end, b.address + b.end)
    ]


def _check_indices(argument: Reflected, passed: HostArgument, bits: int) -> None:
    last = passed.end // (element_size(argument) or 4) - 1
    if any(abs(number) >= 2 ** (bits - 1) for number in (last, *passed.constants.values())):
        raise ValueError(f"the array is too large for an index of {bits} bits; pass index_bits=64")


def _check_promises(kernel: Reflected, arguments: Sequence[HostArgument]) -> None:
    for i, j in conflicts(kernel, arguments):
        first, second = kernel["arguments"][i], kernel["arguments"][j]
        if (first["restrict"] or second["restrict"]) and np.shares_memory(arguments[i].array, arguments[j].array):
            raise ValueError(f"'{first['name']}' and '{second['name']}' must not overlap")


def _read_sizes(what: str, given: Any, least: int) -> list[int]:
    try:
        sizes = [operator.index(n) for n in (given if hasattr(given, "__iter__") else [given])]
    except TypeError:
        sizes = []
    if not 1 <= len(sizes) <= 3 or not all(least <= n < 1 << 32 for n in sizes):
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


def _block(kernel: Reflected, given: Any) -> list[int]:
    stated, ids = host_sizes(kernel)
    block = stated if given is None else _read_sizes("block", given, 1)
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
