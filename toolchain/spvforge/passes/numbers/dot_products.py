"""Finds sums of products of extended bytes, and makes a `dot` of each four. Integer sums may be taken in any order.

    add (mul (sext %a0), (zext %b0)), (mul (sext %a1), (zext %b1)), ...   =>   dot(true, false) %a, %b

Needs `storage`, which shows the bytes that were cut from one word.
"""

from collections import Counter
from typing import NamedTuple

from spvforge.ir import types
from spvforge.ir.attributes import Signs
from spvforge.ir.builder import Values
from spvforge.ir.formulas.packing import repack
from spvforge.ir.nodes import Function, Value, blocks_in, constant, operands_in, signed
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import I8, I32

_BYTES = 4
_FEWEST = 3  # products that are worth an instruction


class _Byte(NamedTuple):
    value: Value  # an integer of at most 8 bits
    is_signed: bool


def _as_byte(factor: Value) -> _Byte | None:
    if factor.op == "const" and -128 <= signed(factor) < 128:
        return _Byte(constant(I8, factor.literal), True)
    if factor.op in ("sext", "zext") and 1 < factor.args[0].type.bits <= 8:
        return _Byte(factor.args[0], factor.op == "sext")
    return None


def _factors(term: Value) -> tuple[_Byte, _Byte] | None:
    """The signed one is first, if just one is."""
    left, right = map(_as_byte, term.args) if term.op == "mul" else (None, None)
    if not left or not right:
        return None
    return (right, left) if right.is_signed and not left.is_signed else (left, right)


class DotProducts(Rewriter):
    def applies(self, function: Function) -> bool:
        has_products = "mul" in function.ops and any(
            type.kind == "int" and 1 < type.bits <= 8 for type in function.scalars
        )
        return has_products and self.target.states("DotProduct") and self.target.states("DotProductInput4x8BitPacked")

    def body(self, old: Function, params: Values) -> Values:
        for callee in old.callees:  # first, as this pass keeps state for one function at a time
            self.function(callee)
        uses = Counter(operands_in(old.block))
        self.inner: set[Value] = set()  # the sums that are only a term of another in their block
        for block in blocks_in(old.block):
            sums = {value for value in block.body if value.op == "add" and value.type.bits > 8}
            self.inner.update(term for value in sums for term in value.args if term in sums and uses[term] == 1)
        return super().body(old, params)

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        if old.op != "add" or old.type.bits <= 8 or old in self.inner:
            return super().instruction(old, args)
        b, terms = self.b, self._terms(old)
        products: dict[Signs, list[tuple[int, _Byte, _Byte]]] = {}
        for position, term in enumerate(terms):
            if found := _factors(term):
                products.setdefault(Signs(found[0].is_signed, found[1].is_signed), []).append((position, *found))
        dots, taken = [], set[int]()
        for signs, alike in products.items():
            for start in range(0, len(alike) - _FEWEST + 1, _BYTES):
                positions, left, right = zip(*alike[start : start + _BYTES])
                taken.update(positions)
                dots.append((signs, self._word(left), self._word(right)))
        if not dots:
            return super().instruction(old, args)
        total = constant(old.type, 0)
        for term in self.operands(term for position, term in enumerate(terms) if position not in taken):
            total = b("add", total, term)
        for signs, x, y in dots:
            if old.type is I32:
                total = b.pure("dot", I32, (x, y, total), signs)
            else:
                total = b("add", total, b.resize(b.pure("dot", I32, (x, y, constant(I32, 0)), signs), old.type, True))
        return total

    def _terms(self, total: Value) -> list[Value]:
        """From left to right."""
        terms, pending = [], list(reversed(total.args))
        while pending:
            term = pending.pop()
            if term in self.inner:
                pending += reversed(term.args)
            else:
                terms.append(term)
        return terms

    def _word(self, bytes: tuple[_Byte, ...]) -> Value:
        b = self.b
        parts = [b.resize(self.value(byte.value), I8, byte.is_signed) for byte in bytes]
        parts += [constant(I8, 0)] * (_BYTES - len(parts))
        if self.target.allows("Int8") and all(part.op == "extract" for part in parts):
            return b.convert("bitcast", b.construct(types.vector(I8, _BYTES), parts), I32)
        return repack(b, parts, I32)[0]
