"""Makes one kernel of a contraction, what is then done to its rows, and a contraction along those rows: attention.

    %s = generate %m, %n { q k' }                 launch ceil(%m / 48) {
    %p = generate %m, %n { softmax %s }     ->      48 rows of %s, and then of %p, in variables
    %o = generate %m, %d { %p v }                   48 rows of %o
                                                  }

A block takes a strip of rows through all of them, each with its usual schedule. What lies between them is as large as
a strip and stays on the stack, so memory grows with the length of a sequence and not with its square.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from spvforge.ir import types
from spvforge.ir.attributes import Launch
from spvforge.ir.builder import Values
from spvforge.ir.nodes import Function, Module, Nest, Value, constant, instructions_in
from spvforge.ir.types import I64, size_of
from spvforge.tensors import build, costs
from spvforge.tensors.accesses import Accesses
from spvforge.tensors.bodies import KERNEL_OPS, host_code
from spvforge.tensors.bufferize import Bufferize, Space
from spvforge.tensors.contractions import as_contraction
from spvforge.tensors.dataflow import inputs_of
from spvforge.tensors.folds import folds_of
from spvforge.tensors.indices import Sum
from spvforge.tensors.schedules.cpu.choice import for_cpus, suits_vectors
from spvforge.tensors.schedules.cpu.registers import Registers
from spvforge.tensors.schedules.invocations import work

_LEAST_BYTES = 128 << 10  # of a tensor that is worth not writing out
_ANY_STACK = 64 << 10  # bytes that the caller's thread is sure to have
_MOST_STACK = 512 << 10
_FEWEST_ROWS = 12
_MOST_ROWS = 72
_TILE_ROWS = 6  # of the usual tile of a contraction


class _Stage(NamedTuple):
    generate: Nest
    row_loops: list[Value]  # the slowest first. A strip is a range of the last.


class Strips(Bufferize):
    def __init__(self, module: Module, registers: Registers) -> None:
        super().__init__(module, partial(for_cpus, registers))

    def body(self, old: Function, params: Values) -> Values:
        self._chains = {chain[-1].generate: chain for chain in _chains(old)}
        self._deferred = {stage.generate for chain in self._chains.values() for stage in chain[:-1]}
        return super().body(old, params)

    def nest(self, old: Nest, args: tuple[Value, ...]) -> Values:
        if old in self._deferred:
            return old.results
        if old not in self._chains:
            return super().nest(old, args)
        outputs = [self.new_tensor(result.type.element, args) for result in old.results]
        self._launch(self._chains[old], outputs)
        return outputs

    def _launch(self, chain: list[_Stage], outputs: Values) -> None:
        b, first = self.b, chain[0]
        *batch_sizes, height = _sizes(first.generate, first.row_loops)
        row_bytes = _row_bytes(chain)
        rows = _strip_rows(height.literal, row_bytes)
        grid = [self.pieces(height, rows), build.product(b, batch_sizes, self.index_type)]

        def workgroup() -> None:
            strip, batch = (self.indices.declare(self.id("WorkgroupId", n), count) for n, count in enumerate(grid))
            top = b("mul", strip, rows)
            count = b("smin", b("sub", height, top), rows) if height.literal % rows else self.index(rows)
            for stage in chain:
                generate, (*batch_loops, row_loop) = stage
                block = generate.blocks[0]
                starts = dict(zip(batch_loops, build.delinearize(b, batch, _sizes(generate, batch_loops))))
                own = dict.fromkeys(batch_loops, self.index(1)) | {row_loop: count}
                self.origins[block] = [(starts | {row_loop: top}).get(loop, self.index(0)) for loop in block.params]
                results = outputs if stage is chain[-1] else [self._on_stack(generate, rows)]
                sizes = [own.get(loop, size) for loop, size in zip(block.params, generate.args)]
                self.schedule(self, Space(sizes, block, results))

        total = constant(I64, 0)
        for generate, _ in chain:
            total = b("add", total, work(self, Space(generate.args, generate.blocks[0], ())))
        stated = total if rows * row_bytes <= _ANY_STACK else build.UNKNOWN_WORK
        build.launch(b, Launch("strips"), grid, [1], workgroup, stated)

    def _on_stack(self, generate: Nest, rows: int) -> Value:
        (result,) = generate.results
        type = result.type.element
        memory = self.b.variable(types.array(type, rows * generate.args[-1].literal, size_of(type)))
        tensor = self.values[result] = Value("stored", result.type, (memory, *generate.args))
        self.starts[tensor] = self.position(tensor, self.origins[generate.blocks[0]])
        return tensor


def _sizes(generate: Nest, loops: Values) -> list[Value]:
    return [generate.args[generate.blocks[0].params.index(loop)] for loop in loops]


def _row_bytes(chain: list[_Stage]) -> int:
    return sum(generate.args[-1].literal * size_of(generate.results[0].type.element) for generate, _ in chain[:-1])


def _strip_rows(height: int, row_bytes: int) -> int:
    """The rows of a strip: a divisor of `height` if one suits the tiles, and no more than the stack holds."""
    most = min(_MOST_ROWS, (_ANY_STACK if 2 * _FEWEST_ROWS * row_bytes <= _ANY_STACK else _MOST_STACK) // row_bytes)
    if height <= most:
        return height
    for rows in range(most, most // 3, -1):
        wasted = -rows % _TILE_ROWS  # in the strip's last tile
        if height % rows == 0 and wasted <= rows / 12:
            return rows
    return most - most % _TILE_ROWS


def _chains(function: Function) -> Iterator[list[_Stage]]:
    """Each run of generates that becomes one kernel."""
    readers: dict[Value, list[Value]] = {}
    code = {placed.value: placed.block for placed in host_code(function.block)}
    for value in code:
        for operand in dict.fromkeys(inputs_of(value) if value.op in KERNEL_OPS else value.args):
            readers.setdefault(operand, []).append(value)
    taken: set[Nest] = set()
    for first in code:
        if not isinstance(first, Nest) or first in taken or not _can_start(first):
            continue
        chain = [_Stage(first, _leading_loops(first))]
        while stage := _next_stage(chain[-1], readers):
            chain.append(stage)
            if code[stage.generate] is not code[first] or stage.generate in taken:
                break
            if as_contraction(Accesses(stage.generate.blocks[0], stage.generate.args)):
                if len(chain) > 2 and _FEWEST_ROWS * _row_bytes(chain) <= _MOST_STACK:
                    taken.update(each.generate for each in chain)
                    yield chain
                break


def _is_plain(nest: Nest) -> bool:
    if nest.op != "generate" or not all(size.op == "const" and size.literal for size in nest.args):
        return False
    return suits_vectors(nest.blocks[0]) and not any(value.op == "load" for value in instructions_in(nest.blocks[0]))


def _leading_loops(generate: Nest) -> list[Value]:
    return [loop for loop, size in zip(generate.blocks[0].params, generate.args[:-1]) if not size.is_literal(1)]


def _can_start(generate: Nest) -> bool:
    """Whether a generate can start a chain: a large contraction, whose rows are longer than its fold."""
    if generate.op != "generate" or len(generate.results) != 1:
        return False
    folds = folds_of(generate.blocks[0])
    return (
        len(folds) == 1
        and _is_plain(generate)
        and bool(_leading_loops(generate))
        and costs.volume(generate.args) * size_of(generate.results[0].type.element) >= _LEAST_BYTES
        and generate.args[-1].literal > costs.volume(folds[0].extents)
    )


def _next_stage(stage: _Stage, readers: dict[Value, list[Value]]) -> _Stage | None:
    """The only reader of a stage's result, if each of its rows reads just its own row of that."""
    tensor, *other_results = stage.generate.results
    if other_results or tensor.type.element.kind != "float" or stage.row_loops != _leading_loops(stage.generate):
        return None
    found = readers.get(tensor, [])
    reader = found[0] if len(found) == 1 else None
    if not isinstance(reader, Nest) or not _is_plain(reader):
        return None
    accesses, length = Accesses(reader.blocks[0], reader.args), stage.generate.args[-1].literal
    reads = [read for read in accesses.reads if read.tensor is tensor]
    steps = {loop: step for loop in reader.blocks[0].params if (step := reads[0].steps.get(loop) or 0) >= length}
    loops = sorted(steps, key=steps.__getitem__, reverse=True)
    start = Sum()
    for loop in loops:
        start = start.times(accesses.extent(loop)).plus(accesses.indices.of(loop))
    ends = [end for read in reads for end in accesses.indices.bounds(read.position.plus(start, -length))]
    own, before = _sizes(reader, loops), _sizes(stage.generate, stage.row_loops)
    has_same_rows = own[-1:] == before[-1:] and costs.volume(own) == costs.volume(before)
    return _Stage(reader, loops) if has_same_rows and all(0 <= end < length for end in ends) else None
