"""The plain schedule: one invocation for each element, or for each row where a row's elements share a fold."""

from collections.abc import Callable

from spvforge.ir.attributes import Launch
from spvforge.ir.builder import Values
from spvforge.ir.nodes import Value, constant
from spvforge.ir.types import BOOL, I64
from spvforge.tensors import build, costs
from spvforge.tensors.bufferize import Bufferize, Space
from spvforge.tensors.folds import folds_of
from spvforge.tensors.schedules.rows import split_rows

WORKGROUP_SIZE = 128  # all that Vulkan promises


def work(code: Bufferize, space: Space) -> Value:
    """About how many instructions the whole kernel runs, as an i64."""
    rows = split_rows(space.block)
    each = rows.cost(space.sizes) // max(1, costs.volume(space.sizes[rows.rank :]))
    return code.b("mul", build.product(code.b, space.sizes, I64), min(each, 1 << 24))


def kernel_name(space: Space) -> str:
    return "reduce" if folds_of(space.block) else "map"


def for_each(code: Bufferize, space: Space, sizes: Values, body: Callable[[list[Value]], object]) -> None:
    """Launches an invocation for each of the indices below `sizes`."""
    b = code.b
    count = b.resize(code.count(sizes), code.index_type)
    size = min(WORKGROUP_SIZE, count.literal) if count.op == "const" else WORKGROUP_SIZE

    def invocation() -> None:
        position = code.id("GlobalInvocationId")

        def inside() -> None:
            body(build.delinearize(b, code.indices.declare(position, count), sizes))

        is_exact = count.op == "const" and count.literal % size == 0
        b.if_(constant(BOOL, 1) if is_exact else b("ult", position, count), inside)

    groups = code.pieces(count, size)
    build.launch(b, Launch(kernel_name(space)), [groups], [size], invocation, work(code, space))


def by_invocations(code: Bufferize, space: Space) -> None:
    rows = split_rows(space.block)

    def row(outer: list[Value]) -> None:
        code.evaluate(space.block, outer, rows.shared)

        def element(inner: list[Value], _: Values) -> None:
            code.evaluate(space.block, outer + inner, rows.own)
            code.finish(space, outer + inner)

        code.loops(space.sizes[rows.rank :], (), element)

    for_each(code, space, space.sizes[: rows.rank], row)
