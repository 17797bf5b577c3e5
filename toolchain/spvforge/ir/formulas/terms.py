"""Lets a numerical formula be written with Python's operators, which build its instructions."""

from collections.abc import Callable, Sequence

from spvforge.ir.builder import Builder
from spvforge.ir.formulas import compound
from spvforge.ir.nodes import Value, number
from spvforge.ir.types import Type, scalar_of


class Term:
    """A scalar or vector and its builder. Integers are signed, but `>>` shifts in zeros. A NaN compares as false."""

    __slots__ = ("b", "value")

    def __init__(self, b: Builder, value: Value) -> None:
        self.b = b
        self.value = value

    @property
    def type(self) -> Type:
        return self.value.type

    def constant(self, value: float) -> "Term":
        """A constant of this term's type."""
        return Term(self.b, number(self.type, value))

    def op(self, name: str, *others: "Term | float") -> "Term":
        return Term(self.b, self.b(name, self.value, *map(_operand, others)))

    def times_plus(self, factor: "Term | float", addend: "Term | float") -> "Term":
        """`self * factor + addend`, for a formula that is accurate enough whether this rounds once or twice."""
        return self.op("fma", factor, addend)

    def copy_sign(self, sign: "Term") -> "Term":
        """This float's magnitude, with the sign of `sign`."""
        return Term(self.b, compound.copy_sign(self.b, self.value, sign.value))

    def convert(self, op: str, type: Type) -> "Term":
        return Term(self.b, self.b.convert(op, self.value, type))

    def select(self, if_true: "Term | float", if_false: "Term | float") -> "Term":
        """Chooses by this condition. One of the choices may be a number, which takes the type of the other."""
        return Term(self.b, self.b.select(self.value, _operand(if_true), _operand(if_false)))

    def branch(self, then: Callable[[], Sequence["Term"]], otherwise: Sequence["Term"]) -> list["Term"]:
        """Like `select`, where the first choice is rare and costly."""
        results = self.b.if_(self.value, lambda: [t.value for t in then()], lambda: [t.value for t in otherwise])
        return [Term(self.b, result) for result in results]

    def _by_kind(self, for_floats: str, for_integers: str, other: "Term | float") -> "Term":
        return self.op(for_floats if scalar_of(self.type).kind == "float" else for_integers, other)

    def equals(self, other: "Term | float") -> "Term":
        return self._by_kind("foeq", "eq", other)

    def __lt__(self, other: "Term | float") -> "Term":
        return self._by_kind("folt", "slt", other)

    def __gt__(self, other: "Term | float") -> "Term":
        return self._by_kind("fogt", "sgt", other)

    def __add__(self, other: "Term | float") -> "Term":
        return self._by_kind("fadd", "add", other)

    def __sub__(self, other: "Term | float") -> "Term":
        return self._by_kind("fsub", "sub", other)

    def __mul__(self, other: "Term | float") -> "Term":
        return self._by_kind("fmul", "mul", other)

    def __truediv__(self, other: "Term | float") -> "Term":
        return self.op("fdiv", other)

    def __radd__(self, other: float) -> "Term":
        return self + other

    def __rsub__(self, other: float) -> "Term":
        return self.constant(other) - self

    def __rmul__(self, other: float) -> "Term":
        return self * other

    def __rtruediv__(self, other: float) -> "Term":
        return self.constant(other) / self

    def __neg__(self) -> "Term":
        return self.op("fneg")

    def __abs__(self) -> "Term":
        return self.op("fabs")

    def __and__(self, other: "Term | int") -> "Term":
        return self.op("and", other)

    def __or__(self, other: "Term | int") -> "Term":
        return self.op("or", other)

    def __xor__(self, other: "Term | int") -> "Term":
        return self.op("xor", other)

    def __invert__(self) -> "Term":
        return self ^ -1

    def __lshift__(self, other: "Term | int") -> "Term":
        return self.op("shl", other)

    def __rshift__(self, other: "Term | int") -> "Term":
        return self.op("lshr", other)

    def __bool__(self) -> bool:
        raise TypeError("a term has no value until the kernel runs")


def _operand(operand: Term | float) -> Value | float:
    return operand.value if isinstance(operand, Term) else operand


def exact_sum(x: Term, y: Term | float) -> tuple[Term, Term]:
    """The rounded sum, and what it lost (Knuth's TwoSum)."""
    total = x + y
    part = total - x
    return total, (x - (total - part)) + (y - part)
