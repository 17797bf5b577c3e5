"""`gpu.launch` and `gpu.launch_func`. Either's body is lowered in place, so the host's constants fold into it."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from spvforge import limits
from spvforge.front.abi.kernels import known_size, stated_sizes
from spvforge.front.dialects.builtin import YIELD
from spvforge.front.dialects.gpu.host import Launching, host_rule
from spvforge.front.dialects.gpu.kernels import allocate_attributions, parse_attributions, read_id
from spvforge.front.lower.functions import call_inline, function_type, is_kernel
from spvforge.front.lower.lowering import Lowering, types_of
from spvforge.front.lower.scopes import Scope
from spvforge.front.syntax import forms
from spvforge.front.syntax.attributes import Symbol
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import Operation, SourceValue
from spvforge.front.syntax.types import I32, INDEX
from spvforge.ir import types as ir
from spvforge.ir.attributes import Launch
from spvforge.ir.builder import Values
from spvforge.ir.nodes import Value, constant
from spvforge.tensors import build


class _Operands(NamedTuple):
    grid: Values
    block: Values
    cluster: Values  # empty if the launch has no clusters
    dynamic_memory: Value
    arguments: Sequence[SourceValue]


def _set_segments(op: Operation, sizes: int, dynamic_memory: int, *others: int) -> None:
    """Sets the op's segment sizes, without the tokens, which `_split` counts again."""
    grid_and_block, cluster = [1] * 6, [1 if sizes > 6 else 0] * 3
    op.attrs["operandSegmentSizes"] = (0, *grid_and_block, *cluster, dynamic_memory, *others)


def _split(op: Operation, operands: Sequence[SourceValue], takes_arguments: bool) -> _Operands:
    """Sorts the operands by role. No segment is for clusters before LLVM 18, nor for a stream before LLVM 17."""
    counts = op.integers("operand_segment_sizes" if "operand_segment_sizes" in op.attrs else "operandSegmentSizes")[1:]
    size_count = 9 if len(counts) >= 10 else 6  # with those of a cluster, or without
    groups = op.split(operands, counts, len(counts))
    op.require(len(groups) >= (8 if takes_arguments else 7), "has segment sizes that do not match its operands")
    sizes = [size for group in groups[:size_count] for size in group]
    dynamic_memory, *others = groups[size_count:]
    are_sizes = all(size.type is INDEX or (takes_arguments and size.type.kind == "int") for size in sizes)
    op.require(are_sizes and len(sizes) in (6, 9), "needs three indices for its grid, and three for its block")
    op.require_types(dynamic_memory, [I32] if dynamic_memory else [], "its dynamic_shared_memory_size")
    values = [size.lowered for size in sizes]
    memory = dynamic_memory[0].lowered if dynamic_memory else constant(ir.I32, 0)
    return _Operands(values[:3], values[3:6], values[6:], memory, others[0] if others else ())


def _launch(lowering: Lowering, op: Operation, kernel: Launch, given: _Operands, body: Callable[[], object]) -> None:
    """Checks the sizes and launches `body`. A launch with a size of 0 does nothing."""
    b, state = lowering.b, lowering.states[Launching]
    sizes = [b.resize(size, ir.I64, signed=True) for size in (*given.grid, *given.block)]
    if all(size.op == "const" for size in sizes[3:]):
        is_allowed = math.prod(size.literal for size in sizes[3:]) <= limits.WORKGROUP_INVOCATIONS
        op.require(is_allowed, f"needs a block of 0 to {limits.WORKGROUP_INVOCATIONS:,} invocations")
    are_valid = build.all_of(b, [b("ult", size, 1 << 31) for size in sizes])
    build.require(b, are_valid, f"'{op.name}' has a size that is negative, or 2^31 or more")
    build.require(b, b("sge", given.dynamic_memory, 0), f"'{op.name}' has a negative dynamic_shared_memory_size")

    def in_kernel() -> None:
        state.is_active, state.dynamic_memory, state.memory = True, given.dynamic_memory, None
        lowering.types.has_long_vectors = True
        with lowering.in_kernel():
            body()
        state.is_active = lowering.types.has_long_vectors = False

    is_needed = build.all_of(b, [b("ne", size, 0) for size in sizes])
    b.if_(is_needed, lambda: build.launch(b, kernel, given.grid, given.block, in_kernel))


# gpu.launch


class _Level(NamedTuple):
    """The tokens of `(%x, %y, %z) in (%nx = %a, %ny = %b, %nz = %c)`."""

    ids: list[int]
    sizes: list[int]
    uses: list[int]


def _parse_dynamic_memory(p: Parser) -> list[SourceValue]:
    return [p.resolve(p.use(), I32)] if p.accept("dynamic_shared_memory_size") else []


def _parse_launch(p: Parser, op: Operation) -> forms.Types:
    def level(keyword: str) -> _Level:
        p.expect(keyword)
        ids = p.uses_in("(")
        p.expect("in")
        names, uses = forms.assignments(p)
        op.require(len(ids) == len(names) == 3, f"needs three ids and three sizes for its {keyword}")
        return _Level(ids, names, uses)

    cluster = level("clusters") if p.peek() == "clusters" else _Level([], [], [])
    grid, block = level("blocks"), level("threads")
    sizes, memory = p.resolve_all(grid.uses + block.uses + cluster.uses, INDEX), _parse_dynamic_memory(p)
    op.operands = sizes + memory
    _set_segments(op, len(sizes), len(memory))
    while p.peek() in ("module", "function"):  # names for upstream's outlining
        name = p.take()
        p.expect("(")
        op.attrs[name] = Symbol((p.symbol(),))
        p.expect(")")
    names = grid.ids + block.ids + grid.sizes + block.sizes + cluster.ids + cluster.sizes
    op.regions = [p.region([*((name, INDEX) for name in names), *parse_attributions(p, op)])]
    return forms.nothing(p, op)


def _lower_launch(lowering: Lowering, op: Operation, operands: Sequence[SourceValue]) -> None:
    b, given = lowering.b, _split(op, operands, takes_arguments=False)
    op.require(op.regions[0], "has an empty region")

    def sizes(builtin: str, stated: Values) -> list[Value]:
        return [size if size.op == "const" else read_id(lowering, builtin, i) for i, size in enumerate(stated)]

    def body() -> None:
        blocks, threads = ([read_id(lowering, id, i) for i in range(3)] for id in ("WorkgroupId", "LocalInvocationId"))
        indices = [*blocks, *threads, *sizes("NumWorkgroups", given.grid), *sizes("WorkgroupSize", given.block)]
        indices += [*(b("udiv", id, b("umax", size, 1)) for id, size in zip(blocks, given.cluster)), *given.cluster]
        memrefs = allocate_attributions(lowering, op, op.regions[0][0].args[len(indices) :])
        inputs = [*[INDEX] * len(indices), *types_of(memrefs)]
        lowering.region(op, op.regions[0], inputs, [*indices, *memrefs.values()], "gpu.terminator", ())

    _launch(lowering, op, Launch("launch"), given, body)


# gpu.launch_func


def _parse_launch_func(p: Parser, op: Operation) -> forms.Types:
    def level(keyword: str) -> list[int]:
        p.expect(keyword)
        p.expect("in")
        uses = p.uses_in("(")
        op.require(len(uses) == 3, f"needs three sizes for its {keyword}")
        return uses

    def argument() -> SourceValue:
        return p.resolve(*p.parameter())

    stream = p.bracketed("<", argument) if p.peek() == "<" else []
    op.attrs["kernel"] = p.attribute()
    cluster = level("clusters") if p.peek() == "clusters" else []
    uses = level("blocks") + level("threads") + cluster
    sizes, memory = p.resolve_all(uses, p.type() if p.accept(":") else INDEX), _parse_dynamic_memory(p)
    arguments = p.bracketed("(", argument) if p.accept("args") else []
    op.operands = sizes + memory + arguments + stream
    _set_segments(op, len(sizes), len(memory), len(arguments), len(stream))
    return forms.nothing(p, op)


def _find_kernel(scope: Scope, op: Operation) -> tuple[Scope, Operation]:
    *modules, name = op.attribute("kernel", Symbol).path
    for module_name in modules:
        module = scope.lookup(op, module_name)
        op.require(module.name in ("gpu.module", "builtin.module"), f"needs a gpu.module, and '@{module_name}' is none")
        scope = scope.children[module]
    kernel = scope.lookup(op, name)
    op.require(is_kernel(kernel), f"launches '@{name}', which is not a kernel")
    return scope, kernel


def _block_size(lowering: Lowering, op: Operation, kernel: Operation, given: Values) -> Values:
    """The block size to launch with.

    A size in `spirv.entry_point_abi` wins, as under upstream's Vulkan runner. `known_block_size` is a promise.
    """
    b = lowering.b
    if stated := stated_sizes(kernel)[0]:
        return [constant(ir.I64, size) for size in stated]
    known = known_size(kernel, "known_block_size")
    if not known or all(size.op == "const" for size in given):
        return given
    is_kept = build.all_of(b, [b("eq", size, promised) for size, promised in zip(given, known)])
    build.require(b, is_kept, f"'{op.name}' has another block size than its kernel's known_block_size")
    return [constant(ir.I64, size) for size in known]


def _lower_launch_func(lowering: Lowering, op: Operation, operands: Sequence[SourceValue]) -> None:
    given = _split(op, operands, takes_arguments=True)
    scope, kernel = _find_kernel(lowering.scope, op)
    op.require_types(given.arguments, function_type(kernel).inputs, "its kernel's arguments")
    arguments = [argument.lowered for argument in given.arguments]
    _launch(
        lowering,
        op,
        Launch(kernel.attribute("sym_name", str), subgroup_size=stated_sizes(kernel)[1]),
        given._replace(block=_block_size(lowering, op, kernel, given.block)),
        lambda: call_inline(lowering, op, scope, kernel, arguments),
    )


_LAUNCH = host_rule(_parse_launch, _lower_launch)._replace(regions=1)

RULES = {
    "launch": _LAUNCH.reading("workgroup_attributions kernelFunc kernelModule module function"),
    "launch_func": host_rule(_parse_launch_func, _lower_launch_func).reading("kernel"),
    "terminator": YIELD._replace(parse=forms.nothing, operands=0),
}
