"""What a device is asked to do, in plain bytes. Its answer is the memory as the kernel left it."""

from typing import NamedTuple

GUARD_SIZE = 256


class Argument(NamedTuple):
    allocation: int  # which of the launch's `memory` holds it
    offset: int  # where its pointer points in there
    size: int
    reflection: dict
    descriptor: tuple = ()  # for upstream: the offset, sizes and strides in elements


class Launch(NamedTuple):
    code: bytes
    entry: str
    memory: list  # of bytes, each with GUARD_SIZE bytes before and after the arguments in it
    arguments: list
    constants: bytes
    index_bits: int
    grid: tuple
    block: tuple
    host_chooses_block: bool
    specialization: dict  # bytes by id
    dynamic_memory: int | None = None  # in bytes, if the kernel has any
    groups: tuple = ()  # on the CPU: the first workgroup to run, and the one after the last

    def value(self, argument):
        return self.memory[argument.allocation][argument.offset :][: argument.size]
