"""Joins scalar arithmetic into vectors of two to four, behind the emulations. What those have expanded stays scalar.

    %x = fneg (extract(0) %v)    becomes    %w: <2 x f32> = fneg %v
    %y = fneg (extract(1) %v)
    %w = construct %x, %y

The elements of a vector op follow each other and share a place in the source, which makes them a *pack*. A pack becomes
one instruction if its operands or its users lead, through other packs, to a vector in memory. This is a plain form of
Larsen and Amarasinghe, "Exploiting Superword Level Parallelism with Multimedia Instruction Sets" (2000).
"""

from collections.abc import Iterator, Sequence
from itertools import groupby

from spvforge.ir import ops, types
from spvforge.ir.builder import Values
from spvforge.ir.fold import extracted_from
from spvforge.ir.formulas.packing import elements
from spvforge.ir.nodes import Block, Function, Nest, Value
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import F16, Type
from spvforge.passes.vectors.nests import REGROUPED, Grouping, regroup
from spvforge.target import Target

Pack = tuple[Value, ...]

_LONGEST = 4
_JOINED = ops.ELEMENTWISE - {"smulhi", "umulhi", "ctlz", "freeze"}


def _has_arithmetic(target: Target, type: Type) -> bool:
    if target.api == "opencl" and type is F16:  # PoCL lacks the functions
        return False
    return type.bits in (1, 32) or (type.bits > 0 and target.allows(types.capability_of(type)))


def _is_whole_vector(pack: Pack) -> bool:
    whole = extracted_from(pack)
    return whole is not None and whole.type.kind == "vector" and whole.type.count == len(pack)


def _chunks(run: Sequence[Value]) -> Iterator[Pack]:
    return (tuple(run[start : start + _LONGEST]) for start in range(0, len(run) - 1, _LONGEST))


class _Packs:
    """Finds the packs of a function: of instructions, and of the parameters and results of nests."""

    def __init__(self, function: Function, target: Target) -> None:
        self._target = target
        self._neighbours: dict[Pack, list[Pack]] = {}  # a pack's operands and users, column by column
        self._candidates: set[Pack] = set()
        self._in_memory: set[Pack] = set()
        self._scan(function.block)
        reached = [pack for pack in self._neighbours if pack in self._in_memory or _is_whole_vector(pack)]
        joined = set()
        for pack in reached:
            joined.add(pack)
            reached += (other for other in self._neighbours.pop(pack, ()) if other in self._candidates)
        self.by_member = {member: pack for pack in joined & self._candidates for member in pack}

    def _add(self, pack: Pack, columns: Iterator[Pack]) -> None:
        self._candidates.add(pack)
        for column in columns:
            self._neighbours.setdefault(pack, []).append(column)
            self._neighbours.setdefault(column, []).append(pack)

    def _scan(self, block: Block) -> None:
        for _, alike in groupby(block.body, lambda value: (value.op, value.type, value.attr, value.at)):
            for pack in _chunks(list(alike)):
                if self._can_join(pack):
                    self._add(pack, zip(*(member.args for member in pack)))
        loads = (value for value in block.body if value.op == "load" and value.type.bits)
        for _, alike in groupby(loads, lambda load: load.at):  # a vector that is not aligned
            self._in_memory.update(_chunks(list(alike)))
        for value in block.body:
            if value.op == "construct" and value.type.kind == "vector":
                self._in_memory.add(value.args)
            elif isinstance(value, Nest):
                self._scan_nest(value)

    def _can_join(self, pack: Pack) -> bool:
        first = pack[0]
        operands = [arg.type for arg in first.args]
        return (
            first.op in _JOINED
            and all(_has_arithmetic(self._target, type) for type in (first.type, *operands))
            and all([arg.type for arg in member.args] == operands for member in pack)
            and not any(arg in pack for member in pack for arg in member.args)
        )

    def _scan_nest(self, nest: Nest) -> None:
        for block in nest.blocks:
            self._scan(block)
        if nest.op == "loop":
            head, body = nest.blocks
            self._scan_flow(head.params, [body.exit.args, nest.args])
            self._scan_flow(nest.results, [head.exit.args])
        elif nest.op in REGROUPED:
            self._scan_flow(nest.results, [block.exit.args for block in nest.blocks])

    def _scan_flow(self, receivers: list[Value], sources: list[Pack]) -> None:
        """Makes a pack of neighbouring receivers, if one of their sources is one."""
        start = 0
        while start < len(receivers):
            for end in range(min(start + _LONGEST, len(receivers)), start + 1, -1):
                columns = [source[start:end] for source in sources]
                is_pack = any(column in self._candidates or _is_whole_vector(column) for column in columns)
                if is_pack and _has_arithmetic(self._target, receivers[start].type):
                    self._add(tuple(receivers[start:end]), iter(columns))
                    start = end - 1
                    break
            start += 1


class JoinVectors(Rewriter):
    def applies(self, function: Function) -> bool:
        return self.module.has_vectors and function.linkage != "import"

    def body(self, old: Function, params: Values) -> Values:
        self.rebuild_callees(old)
        self.packs = _Packs(old, self.target).by_member
        self.joined: dict[Pack, Value] = {}
        return super().body(old, params)

    def _vector(self, parts: Values) -> Value:
        return parts[0] if len(parts) == 1 else self.b.construct(types.vector(parts[0].type, len(parts)), parts)

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        pack = self.packs.get(old)
        if pack is None:
            return super().instruction(old, args)
        if old is pack[0]:
            vectors = tuple(self._vector(self.operands(column)) for column in zip(*(member.args for member in pack)))
            self.joined[pack] = self.emit(old.op, types.vector(old.type, len(pack)), vectors, old.attr)
        return self.b.extract(self.joined[pack], pack.index(old))

    def nest(self, old: Nest, args: tuple[Value, ...]) -> Values:
        return regroup(self, old, args, self._grouping) if old.op in REGROUPED else super().nest(old, args)

    def _grouping(self, receivers: list[Value]) -> Grouping:
        lengths = [len(pack) for pack, _ in groupby(receivers, lambda value: self.packs.get(value, (value,)))]

        def send(values: Values) -> Values:
            rest = iter(values)
            return [self._vector([next(rest) for _ in range(length)]) for length in lengths]

        def receive(values: Values) -> Values:
            parts = []
            for value, length in zip(values, lengths):
                parts += elements(self.b, value) if length > 1 else [value]
            return parts

        return Grouping(send, receive)
