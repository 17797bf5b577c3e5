"""What a host must know to launch a kernel. docs/abi.md gives the meaning of each field."""

from typing import NamedTuple

SIZE_NAMES = ("workgroup_size_x", "workgroup_size_y", "workgroup_size_z")  # of the constants that a host sizes it by


class Argument(NamedTuple):
    """An argument as the host sees it. On the CPU, the i-th is `args[i]`."""

    name: str
    kind: str  # "buffer" or "scalar"
    type: str
    element: str | None
    element_count: int = 1
    shape: tuple[int | None, ...] = ()
    offset: int | None = 0
    strides: tuple[int | None, ...] | None = None
    restrict: bool = False
    storage: str = "storage_buffer"  # or "uniform_buffer", "push_constant", "pointer", "value", "workgroup", "unused"
    set: int = 0
    binding: int = 0
    byte_offset: int = 0  # in the push constants
    fixed_size: int = 0  # of a struct, without its runtime array
    coherent: bool = False  # as SPIR-V input may declare it


class Constant(NamedTuple):
    """A `?` in an argument's type."""

    argument: int
    role: str  # "size", "offset" or "stride"
    dimension: int
    byte_offset: int


class Kernel(NamedTuple):
    """A kernel's interface.

    Its function has a parameter for each argument: a pointer, or a scalar where the storage is `value`, `workgroup` or
    `push_constant`; a struct is always a pointer. If there are constants, a parameter for each follows. A kernel that
    was read from SPIR-V may instead end with a pointer to its push-constant block.
    """

    arguments: tuple[Argument, ...]
    constants: tuple[Constant, ...] = ()
    push_constants_size: int = 0
    workgroup_size: tuple[int, int, int] = (1, 1, 1)  # the default, in a dimension that the host chooses
    size_ids: tuple[int | None, int | None, int | None] = (None, None, None)  # specialisation ids of those dimensions
    known_grid_size: tuple[int, int, int] | None = None
    subgroup_size: int | None = None  # if it is stated
    least_subgroup_size: int = 0  # 0 if the kernel has no subgroup op; see `passes.workgroups.subgroup_needs`
    dynamic_memory: int | None = None  # the argument that gives the bytes of dynamic workgroup memory
    modes: tuple[tuple[str, int], ...] = ()  # kept from SPIR-V input, each with the width of its floats or 0
    internal: bool = False  # only a program launches it

    def position(self, index: int) -> int:
        """An argument's place in the CPU's `args`. SPIR-V may view one binding in several ways, which come last."""
        argument = self.arguments[index]
        if not argument.storage.endswith("_buffer"):
            return index
        place = (argument.storage, argument.set, argument.binding)
        return next(i for i, other in enumerate(self.arguments) if (other.storage, other.set, other.binding) == place)

    @property
    def workgroup_arguments(self) -> list[int]:
        """The positions of OpenCL's `local` parameters. Each is passed as its size in bytes."""
        return [i for i, argument in enumerate(self.arguments) if argument.storage == "workgroup"]

    @property
    def sized(self) -> bool:
        return self.size_ids == (None, None, None)


class Program(NamedTuple):
    """A program's interface. A result has no layout: it is in row-major order.

    Its function has no parameters. The op `argument` gives, by position: each argument, each result, the constants
    and the results' dynamic sizes (both as arrays of i64), and an i32 that is 1 if only those sizes are wanted.
    """

    arguments: tuple[Argument, ...]
    constants: tuple[Constant, ...]
    results: tuple[Argument, ...]
    written: tuple[int, ...] = ()  # the positions of the memrefs that it may change
    has_sizes: bool = True  # the results' sizes follow from the arguments' sizes and the scalars
    gpu_kernels: tuple[str, ...] | None = None  # all of the SPIR-V, in order, if the function launches those
    has_state: bool = False  # it has mutable globals
    plain_loops: frozenset[int] = frozenset()  # the places of the loops that may run in parallel, if that is proved
    warnings: tuple[tuple[str, int], ...] = ()  # of its passes, each with its place

    @property
    def constants_position(self) -> int:
        return len(self.arguments) + len(self.results)

    @property
    def sizes_position(self) -> int:
        return self.constants_position + 1

    @property
    def query_position(self) -> int:
        return self.constants_position + 2
