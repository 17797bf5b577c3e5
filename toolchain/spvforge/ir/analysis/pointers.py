"""Where a function's pointers may lead, how they are aligned, and which memory it reads and writes."""

import math
from collections.abc import Iterator

from spvforge.ir import types
from spvforge.ir.nodes import Block, Function, Nest, Value, instructions_in, part_at, root_of, signed
from spvforge.ir.ops import READS, WRITES
from spvforge.ir.types import scalar_of

_VIEWS = ("view", "reinterpret")


def memory_of(pointer: Value) -> Value:
    """Like `root_of`, also through views."""
    root = root_of(pointer)
    return memory_of(root.args[0]) if root.op == "view" else root


def flows(function: Function) -> Iterator[tuple[Value, Value]]:
    return flows_in(function.block)


def flows_in(body: Block) -> Iterator[tuple[Value, Value]]:
    """Each (receiver, source) where a select, block parameter, result or pointer variable takes on another value."""
    for value in instructions_in(body):
        if value.op == "select":
            yield from ((value, choice) for choice in value.args[1:])
        elif value.op == "load" and value.type.kind == "pointer":
            yield value, value.args[0]
        elif value.op == "store" and value.args[1].type.kind == "pointer":
            yield value.args[0], value.args[1]
        elif isinstance(value, Nest) and value.blocks:
            is_loop = value.op == "loop"
            yield from zip(value.blocks[0].params if is_loop else (), value.args)
            for block in value.blocks:
                again = is_loop and block.exit.op == "yield"
                yield from zip(value.blocks[0].params if again else value.results, block.exit.args)
                for edge in block.exit.edges:
                    yield from zip(edge.target.params, edge.args)


class Origins:
    """The function parameters, variables and globals that each pointer may lead into."""

    def __init__(self, function: Function) -> None:
        receivers: dict[Value, list[Value]] = {}
        self._origins: dict[Value, dict[Value, None]] = {}
        for receiver, source in flows(function):
            if receiver.type.kind == "pointer":
                receivers.setdefault(root_of(source), []).append(receiver)
                self._origins[receiver] = {}
        for origin in [value for value in receivers if value not in self._origins and value.op != "undef"]:
            pending = list(receivers[origin])
            for receiver in pending:
                if origin not in self._origins[receiver]:
                    self._origins[receiver][origin] = None
                    pending += receivers.get(receiver, ())

    def of(self, pointer: Value) -> list[Value]:
        root = root_of(pointer)
        return list(self._origins.get(root, () if root.op == "undef" else (root,)))

    def allocations(self, pointer: Value) -> list[Value]:
        """Like `of`, also through views of memory as another type."""
        found = dict.fromkeys(self.of(pointer))
        pending = list(found)
        for origin in pending:
            viewed = self.of(origin.args[0]) if origin.op in _VIEWS else []
            pending += (each for each in viewed if each not in found)
            found |= dict.fromkeys(viewed)
        return [origin for origin in found if origin.op not in _VIEWS]


def read_and_written(function: Function) -> tuple[set[Value], set[Value]]:
    """The origins that a function reads, and those that it writes. Calls that take pointers must be inlined."""
    origins = Origins(function)
    read: set[Value] = set()
    written: set[Value] = set()
    for value in instructions_in(function.block):
        if (value.op in READS or value.op in WRITES) and scalar_of(value.args[0].type).element.kind != "pointer":
            reached = origins.of(value.args[0])
            read.update(reached if value.op in READS else ())
            written.update(reached if value.op in WRITES else ())
    return read, written


def alignment(pointer: Value) -> int:
    """The bytes that an address is known to be a multiple of, given that each buffer is aligned for its scalars."""
    known = types.size_of(pointer.type.element)
    if pointer.op != "access":
        return known
    type = pointer.args[0].type.element
    for index in pointer.args[1:]:
        if type.kind == "struct":
            step = types.offsets_of(type)[index.literal]
        else:
            step = types.stride_of(type) * (signed(index) if index.op == "const" else 1)
        known = math.gcd(known, step)
        type = part_at(type, index)
    return known
