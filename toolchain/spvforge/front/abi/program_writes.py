"""Finds the arguments that a program writes, and checks its writes to globals."""

from dataclasses import dataclass, field

from spvforge.diagnostics import SourceError
from spvforge.front.lower.file import FileLowering
from spvforge.ir import types as ir
from spvforge.ir.analysis.pointers import Origins
from spvforge.ir.attributes import Global, Part
from spvforge.ir.nodes import Function, Value, instructions_in
from spvforge.ir.ops import MEMORY_ACCESS

_CONSTANTS = ("data", "weights", "buffer_of")


@dataclass
class _States:
    """The programs that use each mutable global, by the place of its definition."""

    users: dict[int, list[str]] = field(default_factory=dict)
    written: set[int] = field(default_factory=set)


def checked_writes(file: FileLowering, function: Function) -> tuple[int, ...]:
    """The positions of the memref arguments that the program may change."""
    origins = Origins(function)
    written: set[Value] = set()
    for value in instructions_in(function.block):
        if value.op in MEMORY_ACCESS and value.op not in ("load", "atomic_load"):
            buffers = origins.allocations(value.args[0])
            if buffers and all(buffer.op in _CONSTANTS for buffer in buffers):
                raise SourceError("this writes to a constant", value.at, [("it is defined here", buffers[0].at)])
            written.update(buffers)
    _check_states(file.states[_States], function, written)
    arguments = (buffer for buffer in written if buffer.op == "argument" and buffer.type.space == ir.BUFFER)
    return tuple(sorted({argument.attribute(Part).position for argument in arguments}))


def _check_states(states: _States, function: Function, written: set[Value]) -> None:
    for state in (value for value in function.block.body if value.op == "state"):
        users = states.users.setdefault(state.at, [])
        users.append(function.name)
        states.written.update([state.at] if state in written else ())
        if len(users) > 1 and state.at in states.written:
            message = (
                f"the programs '{users[0]}' and '{users[-1]}' cannot share '@{state.attribute(Global).name}', since "
                "each keeps its own globals; pass it to them as an argument"
            )
            raise SourceError(message, state.at)
