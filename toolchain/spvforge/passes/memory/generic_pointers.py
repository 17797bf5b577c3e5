"""Removes Generic pointers: the memrefs that a select, an if, a loop or a branch chooses at run time.

Where the target can choose between the pointers themselves, they keep their own type. Elsewhere a choice becomes a
number, and each access through it a switch over the memory that it may stand for.

Needs inlined, structured code. Afterwards there is no `generic`.
"""

from functools import partial

from spvforge.ir.analysis.pointers import Origins
from spvforge.ir.builder import Values
from spvforge.ir.nodes import Function, Value, constant, instructions_in, undefined
from spvforge.ir.ops import MEMORY_ACCESS
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import BUFFER, GENERIC, I32, VOID, Type


class GenericPointers(Rewriter):
    def applies(self, function: Function) -> bool:
        return any(type.space == GENERIC for type in function.types)

    def body(self, old: Function, params: Values) -> Values:
        if self.applies(old):  # no callee does, so this state lasts through their rebuilding
            self.origins = Origins(old)
            self.numbers: dict[Value, int] = {}
            self.candidates: dict[Type, dict[Type, Value]] = {}  # by generic type: a pointer of each concrete type
            for value in instructions_in(old.block):
                if value.op == "generic":
                    self.numbers.setdefault(value.args[0], len(self.numbers))
                    self.candidates.setdefault(value.type, {}).setdefault(value.args[0].type, value.args[0])
        return super().body(old, params)

    def _is_native(self, generic: Type) -> bool:
        types = list(self.candidates.get(generic, ()))
        allowed = self.target.api == "opencl" or self.target.allows("VariablePointers")
        return allowed and len(self.numbers) > 1 and len(types) == 1 and types[0].space == BUFFER

    def value(self, old: Value) -> Value:
        if old.op != "undef" or old.type.space != GENERIC:
            return super().value(old)
        return self.value(*self.candidates[old.type].values()) if self._is_native(old.type) else undefined(I32)

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        if old.op == "generic":
            return args[0] if self._is_native(old.type) else constant(I32, self.numbers[old.args[0]])
        if old.op == "access" and args[0].type is I32:
            return args[0]
        if old.op not in MEMORY_ACCESS or args[0].type is not I32:
            return super().instruction(old, args)
        indices = self.operands(old.args[0].args[1:])

        def through(origin: Value) -> Values:
            result = self.b.effect(old.op, old.type, (self.b.access(self.value(origin), *indices), *args[1:]), old.attr)
            return () if old.type is VOID else (result,)

        origins = self.origins.of(old.args[0])
        cases = [self.numbers[origin] for origin in origins[1:]]
        results = self.b.switch(args[0], cases, [partial(through, origin) for origin in origins]) if origins else ()
        return results[0] if results else undefined(old.type)
