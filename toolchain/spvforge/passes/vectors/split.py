"""Splits vector arithmetic and accesses into scalars, so that an emulation need be written only for those.

    %z: <2 x f32> = fadd %x, %y    becomes    %0: f32 = fadd (extract(0) %x), (extract(0) %y)
                                              %1: f32 = fadd (extract(1) %x), (extract(1) %y)
                                              %z: <2 x f32> = construct %0, %1

Afterwards a vector is only built, taken apart, passed on, or loaded and stored where memory has that type.
"""

from collections.abc import Callable, Collection
from functools import partial

from spvforge.ir import types
from spvforge.ir.analysis.alignment import Alignments
from spvforge.ir.attributes import Alignment, Positions
from spvforge.ir.builder import Values
from spvforge.ir.formulas.packing import elements, repack
from spvforge.ir.interface import Kernel
from spvforge.ir.nodes import Function, Module, Nest, Value, constant, instructions_in
from spvforge.ir.ops import ELEMENTWISE, VECTOR_LOADS, VECTOR_STORES
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import BOOL, F64, I32, Type, scalar_of
from spvforge.passes.vectors.nests import REGROUPED, Grouping, regroup

_ACCESSES = VECTOR_LOADS | VECTOR_STORES
_WORDS = types.vector(I32, 2)


def _is_vector_code(value: Value) -> bool:
    if value.op == "bitcast":  # every writer can take 64 bits for two words
        sides = (value.type, value.args[0].type)
        return any(side.kind == "vector" for side in sides) and not (_WORDS in sides and any(s.bits for s in sides))
    if value.type.kind == "vector" and (value.op in ELEMENTWISE or value.op in ("splat", "permute", "access")):
        return True
    return value.op in _ACCESSES


def _computes_in(scalars: Collection[Type], value: Value) -> bool:
    return _is_vector_code(value) and any(scalar_of(each.type) in scalars for each in (value, *value.args))


class _Split(Rewriter):
    """Splits the instructions that `chosen` accepts. With `keeps_alignment`, an index shows what was promised."""

    def __init__(self, module: Module, chosen: Callable[[Value], bool], keeps_alignment: bool = False) -> None:
        super().__init__(module)
        self.chosen = chosen
        self.keeps_alignment = keeps_alignment

    def applies(self, function: Function) -> bool:
        return function.uses_kind("vector") and any(map(self.chosen, instructions_in(function.block)))

    def body(self, old: Function, params: Values) -> Values:
        self.rebuild_callees(old)
        self.splits_all = self.chosen is _is_vector_code and self.applies(old)
        self.alignments = Alignments(old)
        return super().body(old, params)

    def nest(self, old: Nest, args: tuple[Value, ...]) -> Values:
        if self.splits_all and old.op in REGROUPED:
            return regroup(self, old, args, self._grouping)
        return super().nest(old, args)

    def _grouping(self, receivers: list[Value]) -> Grouping:
        b = self.b

        def receive(flat: Values) -> Values:
            rest = iter(flat)
            return [
                b.construct(type, [next(rest) for _ in range(type.count)]) if type.kind == "vector" else next(rest)
                for type in (receiver.type for receiver in receivers)
            ]

        return Grouping(lambda values: [part for value in values for part in elements(b, value)], receive)

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        if not self.chosen(old):
            return super().instruction(old, args)
        b = self.b
        if old.op in _ACCESSES:
            return self._access(old, args)
        if old.op == "bitcast":
            parts = repack(b, elements(b, args[0]), scalar_of(old.type))
        elif old.op == "permute":
            both = [part for arg in args for part in elements(b, arg)]
            parts = [both[source] for source in old.attribute(Positions).sources]
        elif old.op == "splat":
            parts = [args[0]] * old.type.count
        else:
            rows = zip(*(elements(b, arg) if arg.type.kind == "vector" else [arg] * old.type.count for arg in args))
            parts = [self.emit(old.op, old.type.element, row, old.attr) for row in rows]
        return parts[0] if old.type.bits else b.construct(old.type, parts)

    def _access(self, old: Value, args: tuple[Value, ...]) -> Value:
        b, loads = self.b, old.op in VECTOR_LOADS
        type = old.type if loads else args[1].type
        masks = args[1:] if loads else args[2:]
        active = elements(b, masks[0]) if masks else [constant(BOOL, 1)] * type.count
        pointers = elements(b, args[0]) if args[0].type.kind == "vector" else self._row(old, args[0], type)
        if not loads:
            for is_active, pointer, part in zip(active, pointers, elements(b, args[1])):
                b.if_(is_active, partial(b.store, pointer, part))
            return old

        def load(is_active: Value, pointer: Value) -> Value:
            return b.if_(is_active, lambda: [b.load(pointer)], lambda: [constant(type.element, 0)])[0]

        return b.construct(type, list(map(load, active, pointers)))

    def _row(self, old: Value, first: Value, type: Type) -> list[Value]:
        b, (*path, index) = self.b, first.args
        promised = old.attribute(Alignment).bytes // types.size_of(type.element)
        if self.keeps_alignment and len(path) == 1 and promised > self.alignments.of(old.args[0].args[-1]):
            index = b("and", index, -promised)
        return [b.access(*path, b("add", index, i)) for i in range(type.count)]


def for_spirv(module: Module) -> Module:
    """Splits all vector code. `wide_accesses` and `join` make vectors again."""
    split = _Split(module, _is_vector_code, keeps_alignment=module.target.api == "vulkan").run()
    return module if split is module else split._replace(has_vectors=True)


def for_demotion(module: Module) -> Module:
    return _Split(module, partial(_computes_in, {F64})).run() if module.demotes_f64 else module


def for_simd(module: Module) -> Module:
    """Splits the vector code of kernels. One with a single invocation keeps it: it has filled the registers itself."""
    split = _Split(module, _is_vector_code)

    def is_alone(kernel: Kernel | None) -> bool:
        return kernel is None or (kernel.sized and max(kernel.workgroup_size) == 1)

    return module._replace(functions=[f if is_alone(f.kernel) else split.function(f) for f in module.functions])
