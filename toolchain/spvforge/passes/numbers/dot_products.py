"""Finds sums of products of extended integers, and makes a `dot` of each word's worth. Their order does not matter.

    add (mul (sext %a0), (zext %b0)), (mul (sext %a1), (zext %b1)), ...   =>   dot(left=True) %a, %b

Needs `storage`, which shows the factors that were cut from one word.
"""

from collections import Counter
from functools import cached_property
from typing import NamedTuple

from spvforge.ir import types
from spvforge.ir.attributes import Signs
from spvforge.ir.builder import Values
from spvforge.ir.formulas.packing import repack, whole_of
from spvforge.ir.nodes import Function, Value, blocks_in, constant, operands_in, signed
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import I8, I16, I32, Type

_FEWEST = {I8: 3, I16: 2}  # products that are worth an instruction


class _Factor(NamedTuple):
    value: Value  # before it was extended
    is_signed: bool


def _as_factor(extended: Value, narrow: Type) -> _Factor | None:
    if extended.op == "const":
        cut = constant(narrow, extended.literal)
        return _Factor(cut, True) if signed(cut) == signed(extended) else None
    if extended.op in ("sext", "zext") and 1 < extended.args[0].type.bits <= narrow.bits:
        return _Factor(extended.args[0], extended.op == "sext")
    return None


def _factors(term: Value, narrow: Type) -> tuple[_Factor, _Factor] | None:
    """The two factors of `term`, if both fit in `narrow`. The signed one is first, if just one is."""
    left, right = (_as_factor(arg, narrow) for arg in term.args) if term.op == "mul" else (None, None)
    if not left or not right:
        return None
    return (right, left) if right.is_signed and not left.is_signed else (left, right)


class DotProducts(Rewriter):
    @cached_property
    def _operand_types(self) -> dict[Type, Type]:
        """For each type of factor that the target has an instruction for, what that takes."""
        states, found = self.target.states, {}
        if states("DotProductInput4x8BitPacked"):
            found[I8] = I32
        elif states("Int8") and (states("DotProductInput4x8Bit") or states("DotProductInputAll")):
            found[I8] = types.vector(I8, 4)
        if states("Int16") and states("DotProductInputAll"):
            found[I16] = types.vector(I16, 2)
        return found

    def applies(self, function: Function) -> bool:
        has_factors = any(type.kind == "int" and 1 < type.bits <= 16 for type in function.scalars)
        return has_factors and "mul" in function.ops and self.target.states("DotProduct")

    def body(self, old: Function, params: Values) -> Values:
        self.rebuild_callees(old)
        uses = Counter(operands_in(old.block))
        self.inner: set[Value] = set()  # the sums that are only a term of another in their block
        for block in blocks_in(old.block):
            sums = {value for value in block.body if value.op == "add"}
            self.inner.update(term for value in sums for term in value.args if term in sums and uses[term] == 1)
        return super().body(old, params)

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        if old.op != "add" or old.type.bits <= 8 or old in self.inner or not self.target.states("DotProduct"):
            return super().instruction(old, args)
        b, terms, dots = self.b, dict(enumerate(self._terms(old))), []
        for narrow in self._operand_types:
            if narrow is I8 or old.type is I32:  # two products of 16 bits may overflow the instruction's 32
                dots += self._take_dots(terms, narrow)
        if not dots:
            return super().instruction(old, args)
        total = constant(old.type, 0)
        for term in self.operands(terms.values()):
            total = b("add", total, term)
        for signs, x, y in dots:
            if old.type is I32:
                total = b.pure("dot", I32, (x, y, total), signs)
            else:
                dot = b.pure("dot", I32, (x, y, constant(I32, 0)), signs)
                total = b("add", total, b.resize(dot, old.type, signed=True))
        return total

    def _terms(self, total: Value) -> list[Value]:
        """The terms of a sum and of its inner sums, from left to right."""
        terms, pending = [], list(reversed(total.args))
        while pending:
            term = pending.pop()
            if term in self.inner:
                pending += reversed(term.args)
            else:
                terms.append(term)
        return terms

    def _take_dots(self, terms: dict[int, Value], narrow: Type) -> list[tuple[Signs, Value, Value]]:
        """Removes from `terms` the products of `narrow` factors that instructions will compute."""
        products: dict[Signs, list[tuple[int, _Factor, _Factor]]] = {}
        for position, term in terms.items():
            if found := _factors(term, narrow):
                products.setdefault(Signs(found[0].is_signed, found[1].is_signed), []).append((position, *found))
        dots, count = [], 32 // narrow.bits
        for signs, alike in products.items():
            for start in range(0, len(alike) - _FEWEST[narrow] + 1, count):
                positions, left, right = zip(*alike[start : start + count])
                dots.append((signs, self._operand(left, narrow), self._operand(right, narrow)))
                for position in positions:
                    del terms[position]
        return dots

    def _operand(self, factors: tuple[_Factor, ...], narrow: Type) -> Value:
        b, wanted, vector = self.b, self._operand_types[narrow], types.vector(narrow, 32 // narrow.bits)
        parts = [b.resize(self.value(factor.value), narrow, factor.is_signed) for factor in factors]
        parts += [constant(narrow, 0)] * (vector.count - len(parts))
        were_a_vector = self.target.allows(f"Int{narrow.bits}") and all(part.op == "extract" for part in parts)
        stays_a_vector = were_a_vector or (wanted is vector and not whole_of(parts))
        return b.convert("bitcast", b.construct(vector, parts) if stays_a_vector else repack(b, parts, I32)[0], wanted)
