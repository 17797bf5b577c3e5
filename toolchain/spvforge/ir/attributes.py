"""The records that an instruction can have as its `attr`. The table in `ops` says which op takes which."""

from typing import NamedTuple


class FastMath(NamedTuple):
    """LLVM's flags of the same names."""

    reassoc: bool = False
    nnan: bool = False
    ninf: bool = False
    nsz: bool = False
    arcp: bool = False
    contract: bool = False
    afn: bool = False

    def __str__(self) -> str:
        return " ".join(name for name, is_set in zip(self._fields, self) if is_set)


STRICT = FastMath()  # as an instruction's attribute, it holds even under --fast-math


class Builtin(NamedTuple):
    name: str  # SPIR-V's; on the CPU also BoxStart and BoxStop, the bounds of the workgroups that one call runs
    dimension: int | None = None


SUBGROUP_BUILTINS = frozenset("SubgroupSize SubgroupMaxSize SubgroupLocalInvocationId SubgroupId NumSubgroups".split())


class Part(NamedTuple):
    """A member of a struct, or an element of a vector or array."""

    position: int


class Positions(NamedTuple):
    """Where each element of a result comes from, counted through all the operands."""

    sources: tuple[int, ...]


class Alignment(NamedTuple):
    """A power of two that the address is a multiple of. For a gather or scatter, each of the addresses is."""

    bytes: int


class Locality(NamedTuple):
    """The nearest cache that memory is fetched into: 1, 2 or 3."""

    level: int = 1


class Scope(NamedTuple):
    """The invocations among which a barrier or fence orders accesses, and the memory whose accesses it orders."""

    name: str  # "Device", "Workgroup" or "Subgroup"; or "Invocation", for a fence that only keeps accesses apart
    workgroup_memory: bool = True
    buffers: bool = True
    sequential: bool = False  # all invocations see such fences in one order; the others only acquire and release


class Update(NamedTuple):
    combiner: str  # "exchange", or a name in ops.REDUCTIONS


class Reduction(NamedTuple):
    scope: str  # "Workgroup" or "Subgroup"
    combiner: str  # a name in ops.REDUCTIONS
    mode: str = "Reduce"  # or "InclusiveScan", "ExclusiveScan"
    cluster: int = 0  # the invocations in a row that are combined; 0 for all of the scope


class Signs(NamedTuple):
    """Which integers of a product are signed, and whether its sum stops at the ends of the type. In SPIR-V's order."""

    left: bool = False
    right: bool = False
    accumulator: bool = False
    result: bool = False
    saturates: bool = False


class Order(NamedTuple):
    """How a matrix lies in memory."""

    by_columns: bool


class Conversion(NamedTuple):
    op: str  # a name in ops.CONVERT


class Text(NamedTuple):
    data: bytes


class Weights(NamedTuple):
    """How often a branch goes each way."""

    if_true: int
    if_false: int


class Unrolling(NamedTuple):
    """On the CPU, a loop that LLVM is not to vectorise, and how it may unroll it."""

    allowed: str  # "whole", if the number of trips is a constant; or "never"


class Cases(NamedTuple):
    literals: tuple[int, ...]


class Global(NamedTuple):
    """The name matters only in a library, where `linkage` may be export or import."""

    name: str = ""
    linkage: str = "internal"
    binding: tuple[int, int] | None = None  # the set and binding of a library's buffer, which SPIR-V does not link
    coherent: bool = False  # of such a buffer
    sized_by: int | None = None  # the kernel's argument that gives its bytes, if it is OpenCL's `local` parameter


class Specialization(NamedTuple):
    id: int
    name: str


class Rank(NamedTuple):
    """How many of a fold's operands are extents, and of its parameters indices."""

    dimensions: int


class Span(NamedTuple):
    """Bytes of the weights."""

    offset: int
    size: int


class Launch(NamedTuple):
    """What is known of a launch's kernel. Only in a `dispatch` is the name final."""

    name: str
    subgroup_size: int | None = None
    places: tuple[int, ...] = ()  # of a `dispatch` under -g: where in the source its kernel's code is from


Attribute = (
    Rank
    | Span
    | Launch
    | FastMath
    | Builtin
    | Part
    | Positions
    | Alignment
    | Locality
    | Scope
    | Update
    | Reduction
    | Signs
    | Order
    | Conversion
    | Text
    | Weights
    | Unrolling
    | Cases
    | Global
    | Specialization
)
