"""Turns accesses at numeric addresses into accesses to the memory that they lead into.

    %1 = address %buffer                        %1 = cast %buffer
    %2 = at %1, 4 * %i + 8             =>       %2 = access %1, %i + 2

If that may be one of several, a switch chooses. An invocation's own memory and constants are declared anew, as the
scalars that they are accessed as, so that they can be promoted. Other memory is reached through a `cast`.

Only a parameter can overlap other memory, so only it needs its real address. The rest get numbers that no real one has.

Needs inlined code. Afterwards there is no `at`, and `address` is only of parameters, and not for Vulkan.
"""

from collections import Counter, defaultdict
from functools import partial, reduce

from spvforge.diagnostics import SourceError
from spvforge.ir import types
from spvforge.ir.analysis.alignment import Alignments
from spvforge.ir.analysis.provenance import Provenance
from spvforge.ir.attributes import Global
from spvforge.ir.builder import Values
from spvforge.ir.nodes import Function, Module, Value, constant, instructions_in, operands_in, undefined
from spvforge.ir.ops import ATOMIC, INT_COMPARE, MEMORY_ACCESS, WRITES
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import BUFFER, CONSTANT, F32, GENERIC, I8, I32, I64, VOID, Type
from spvforge.passes.memory import pieces

# Numbered memory starts above all real addresses, and each has room for any offset in either direction.
_FIRST_NUMBER = 1 << 62
_SPACING = 1 << 44
_RELATIONS = INT_COMPARE | {"sub"}


class Addresses(Rewriter):
    def __init__(self, module: Module) -> None:
        super().__init__(module)
        self.without_differences: Provenance | None = None  # where overlap cannot be known
        self._has_addresses = self.target.api == "opencl" and self.target.allows("Int64")

    def applies(self, function: Function) -> bool:
        return "at" in function.ops or "address" in function.ops

    def body(self, old: Function, params: Values) -> Values:
        for callee in old.callees:  # first, as this pass keeps state for one function at a time
            self.function(callee)
        self.without_differences = None
        if self.applies(old):
            self.old, self.provenance, self.alignments = old, Provenance(old), Alignments(old)
            self.without_differences = None if self._has_addresses else self._without_differences()
            self.order = {value: i for i, value in enumerate(operands_in(old.block))}
            self.held = self._declare_anew()
            self.at_entry: dict[tuple[str, Value, Type], Value] = {}
            uses = Counter(operands_in(old.block))
            uses.subtract(value.args[0] for value in instructions_in(old.block) if value.op in MEMORY_ACCESS)
            self.passed_on = {value for value, count in uses.items() if count and value.op == "at"}
        return super().body(old, params)

    def _without_differences(self) -> Provenance:
        """The distance between two pointers is the same wherever their buffer lies."""
        subtractions = (value for value in instructions_in(self.old.block) if value.op == "sub")
        differences = {value for value in subtractions if all(map(self.provenance.of, value.args))}
        return Provenance(self.old, differences) if differences else self.provenance

    def _declare_anew(self) -> dict[Value, Value]:
        """The new form of each variable and constant that is only accessed at addresses."""
        scalars: defaultdict[Value, set[Type]] = defaultdict(set)
        fixed = set()
        for value in instructions_in(self.old.block):
            for position, operand in enumerate(value.args if value.op != "address" else ()):
                if operand.op == "at" and value.op in MEMORY_ACCESS and position == 0:
                    for memory in self._candidates(operand):
                        scalars[memory].add(operand.type.element)
                elif operand.type.kind == "pointer":
                    fixed.update(self._candidates(operand) if operand.op == "at" else [operand])
        return {
            memory: pieces.retyped(memory, pieces.element_for(accessed))
            for memory, accessed in scalars.items()
            if memory not in fixed and (memory.op == "variable" or _is_own_constant(memory))
        }

    def _candidates(self, pointer: Value) -> list[Value]:
        found, space = self.provenance.of(pointer), pointer.type.space
        spaces = (BUFFER, CONSTANT) if space in (BUFFER, CONSTANT) else (space,)
        return [memory for memory in found if space == GENERIC or memory.type.space in spaces] or found

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        if old.op == "address":
            return self._address(old.args[0])
        if old.op == "at":
            return self._pointer(old) if old in self.passed_on else old
        if old.op in MEMORY_ACCESS and old.args[0].op == "at":
            return self._access(old, args[1:])
        if self.without_differences and old.op in _RELATIONS and old.args[0].type is I64:
            self._refuse_overlap(self.without_differences, *old.args)
        return super().instruction(old, args)

    def _at_entry(self, op: str, type: Type, memory: Value) -> Value:
        """Made at the start of the function, where all blocks see it."""
        if (op, memory, type) not in self.at_entry:
            self.at_entry[op, memory, type] = made = Value(op, type, (self.value(memory),), at=self.b.at)
            self.b.function.block.body.insert(0, made)
        return self.at_entry[op, memory, type]

    def _is_real(self, memory: Value) -> bool:
        """Whether its address is the machine's. In a library, any that may be passed on is."""
        is_visible = memory.op == "param" or (not self.old.kernel and memory not in self.held)
        return is_visible and self._has_addresses

    def _address(self, memory: Value) -> Value:
        if self._is_real(memory):
            return self._at_entry("address", I64, memory)
        return constant(I64, _FIRST_NUMBER + _SPACING * self.provenance.numbers[memory])

    def _refuse_overlap(self, provenance: Provenance, left: Value, right: Value) -> None:
        kernel, params = self.old.kernel, self.old.block.params
        apart = {param for param, argument in zip(params, kernel.arguments if kernel else ()) if argument.restrict}
        first, second = ({*provenance.of(side)} & {*params} - apart for side in (left, right))
        if first and second and len(first | second) > 1:
            raise SourceError(
                "this compares pointers that may lead into two buffers, and Vulkan cannot tell whether those overlap; "
                "declare them restrict, or compile for OpenCL"
            )

    def _choice(self, pointer: Value, candidates: list[Value]) -> Value:
        """The position of the numbered candidate that has the address, or else of the real one nearest below it."""
        b, (base, offset) = self.b, self.operands(pointer.args)
        chosen = constant(I32, 0)
        if self.provenance.is_start(pointer.args[0]):
            for i, memory in enumerate(candidates[1:], 1):
                chosen = b.select(b("eq", base, self._address(memory)), i, chosen)
            return chosen
        nearest = constant(I64, -1)
        for i, memory in sorted(enumerate(candidates), key=lambda each: not self._is_real(each[1])):
            distance = b("sub", b("add", base, offset), self._address(memory))
            if self._is_real(memory):
                chosen, nearest = b.select(b("ule", distance, nearest), i, chosen), b("umin", distance, nearest)
            else:
                chosen = b.select(b("ult", b("add", distance, _SPACING // 2), _SPACING), i, chosen)
        return chosen

    def _reached(self, pointer: Value) -> list[Value]:
        if self.provenance.may_be_foreign(pointer.args[0]):
            raise SourceError("this address is a number from outside the kernel; pass its memory as a parameter")
        return self._candidates(pointer)

    def _access(self, old: Value, operands: Values) -> Value:
        b, pointer = self.b, old.args[0]
        candidates = self._reached(pointer)
        if candidates and old.op in WRITES:
            candidates = [memory for memory in candidates if memory.type.space != CONSTANT]
            if not candidates:
                raise SourceError("this writes to a variable of the whole program, which can only be read")
        if not candidates:  # a null or undefined pointer
            return undefined(old.type)

        def through(memory: Value) -> Values:
            result = self._access_to(old, memory, operands)
            return () if old.type is VOID else (result,)

        b.count(len(candidates) - 1)
        arms = [partial(through, memory) for memory in candidates]
        results = b.switch(self._choice(pointer, candidates), range(1, len(arms)), arms)
        return results[0] if results else old

    def _access_to(self, old: Value, memory: Value, operands: Values) -> Value:
        b, pointer = self.b, old.args[0]
        scalar, size = pointer.type.element, types.size_of(pointer.type.element)
        index = self._index(pointer, size, I32 if memory in self.held else self.module.index_type)
        if memory in self.held:
            index = index or b.resize(b("ashr", self._bytes(pointer, memory), _log2(size)), I32)
            return pieces.access(b, old, self.held[memory], index, operands)
        # Passes that emulate other floats would change the type of the cast, but not the bytes that it leads to.
        held = scalar if scalar is F32 or old.op in ATOMIC else types.integer(scalar.bits)
        array = types.pointer(types.array(held, 0, size if index else 1), memory.type.space)
        place = b.access(self._at_entry("cast", array, memory), index or self._bytes(pointer, memory))
        given = [b.convert("bitcast", operand, held) for operand in operands]
        found = b.effect(old.op, VOID if old.type is VOID else held, (place, *given), old.attr)
        return found if old.type is VOID else b.convert("bitcast", found, scalar)

    def _bytes(self, pointer: Value, memory: Value) -> Value:
        """From the start of `memory`."""
        b, (base, offset) = self.b, self.operands(pointer.args)
        is_start = self.provenance.is_start(pointer.args[0])
        return offset if is_start else b("add", b("sub", base, self._address(memory)), offset)

    def _index(self, pointer: Value, size: int, type: Type) -> Value | None:
        """The offset in scalars of `size` bytes, if its terms show that it is a whole number of those."""
        b = self.b
        terms, start = self.alignments.sum(pointer.args[1])
        # In the order of their uses, since the order of a set changes from run to run.
        scaled = [self._scaled(*term) for term in sorted(terms, key=lambda term: self.order[term[0]])]
        if not self.provenance.is_start(pointer.args[0]) or start % size or any(factor % size for _, factor in scaled):
            return None
        parts = [b("mul", b.resize(term, type), factor // size) for term, factor in scaled]
        return reduce(partial(b, "add"), [*parts, constant(type, start // size)])

    def _scaled(self, term: Value, factor: int) -> tuple[Value, int]:
        """A new value and its signed factor. LLVM hides the scale of a 32-bit index in the shifts that extend it."""
        b, new = self.b, self.value(term)
        if term.op in ("ashr", "and") and term.args[0].op == "shl":
            (unshifted, left), right = term.args[0].args, term.args[1]
            if left.op == right.op == "const" and term.op == "and":
                new, factor = b("and", self.value(unshifted), right.literal >> left.literal), factor << left.literal
            elif left.is_literal(32) and right.op == "const" and right.literal <= 32:
                new = b.resize(b.resize(self.value(unshifted), I32), I64, signed=True)
                factor <<= 32 - right.literal
        return new, (factor + (1 << 63)) % (1 << 64) - (1 << 63)

    def _pointer(self, old: Value) -> Value:
        """For a pointer that leaves the function, or that a matrix is loaded from."""
        b, candidates = self.b, self._reached(old)
        if any(memory.type.space != old.type.space for memory in candidates):
            raise SourceError(f"this pointer may lead to other than {old.type.space} memory, so it cannot be passed on")
        chosen = undefined(old.type)
        for i, memory in enumerate(candidates):
            pointer, offset = self.value(memory), self._bytes(old, memory)
            if not offset.is_literal(0):
                bytes = types.elements_pointer(I8, 0, old.type.space)
                pointer = b.access(self._at_entry("cast", bytes, memory), offset)
            pointer = pointer if pointer.type is old.type else b.pure("cast", old.type, (pointer,))
            chosen = b.select(b("eq", self._choice(old, candidates), i), pointer, chosen)
        return chosen


def _is_own_constant(memory: Value) -> bool:
    is_internal = memory.op == "global" and memory.attribute(Global).linkage == "internal"
    return is_internal and memory.type.space == CONSTANT and memory.args[0].op != "spec"


def _log2(size: int) -> int:
    return size.bit_length() - 1
