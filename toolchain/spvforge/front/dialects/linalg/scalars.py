"""The scalar functions and casts that the named ops are made of. Each is an op of `arith`, `math` or `complex`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from spvforge.front.dialects import arith, complex, math
from spvforge.front.lower.bodies import apply_rule
from spvforge.front.lower.lowering import Lowering
from spvforge.front.syntax.tree import Operation
from spvforge.front.syntax.types import F32, I1, SourceType
from spvforge.ir.nodes import number


class _Function(NamedTuple):
    """The op for each kind of element that has one."""

    floats: str = ""
    integers: str = ""
    complex: str = ""
    booleans: str = ""  # if it is not the one for integers


_MATH = "exp log ceil floor round sqrt rsqrt tanh erf sin cos tan acos acosh asin asinh atan atanh log10 log1p log2"
_UNARY = {
    **{name: _Function(f"math.{name}") for name in _MATH.split()},
    "abs": _Function("math.absf", "math.absi"),
    "negf": _Function("arith.negf"),
}
_BINARY = {
    "add": _Function("arith.addf", "arith.addi", "complex.add", "arith.ori"),
    "sub": _Function("arith.subf", "arith.subi", "complex.sub"),
    "mul": _Function("arith.mulf", "arith.muli", "complex.mul"),
    "div": _Function("arith.divf", "arith.divsi", "complex.div"),
    "div_unsigned": _Function("", "arith.divui"),
    "max_signed": _Function("arith.maximumf", "arith.maxsi"),
    "min_signed": _Function("arith.minimumf", "arith.minsi"),
    "max_unsigned": _Function("arith.maximumf", "arith.maxui"),
    "min_unsigned": _Function("arith.minimumf", "arith.minui"),
    "powf": _Function("math.powf"),
}
ARITIES = {**dict.fromkeys((*_UNARY, "reciprocal", "square"), 1), **dict.fromkeys(_BINARY, 2), "select": 3}
_DIALECTS = {"arith": arith.DIALECT, "math": math.DIALECT, "complex": complex.DIALECT}


class Arithmetic:
    """In one type, for one op."""

    def __init__(self, lowering: Lowering, op: Operation, type: SourceType) -> None:
        self._lowering = lowering
        self._op = op
        self._type = type

    def _apply(self, name: str, inputs: Sequence[SourceType], arguments: Sequence[Any], output: SourceType) -> Any:
        dialect, _, bare = name.partition(".")
        scalar = Operation(self._op.name, _DIALECTS[dialect].rules[bare], self._op.at)
        return apply_rule(self._lowering, scalar, inputs, arguments, [output])[0]

    def __call__(self, function: str, *operands: Any) -> Any:
        type = self._type
        if function == "square":
            return self("mul", *operands, *operands)
        if function == "reciprocal":
            self._op.require(type.kind == "float", f"has no reciprocal of {type}")
            return self("div", number(operands[0].type, 1), *operands)
        row = _UNARY.get(function) or _BINARY[function]
        names = {"float": row.floats, "int": row.integers, "index": row.integers, "complex": row.complex}
        name = row.booleans if type.scalar is I1 and row.booleans else names.get(type.scalar.kind, "")
        self._op.require(name, f"has no '{function}' for {type}")
        return self._apply(name, [type] * len(operands), operands, type)

    def cast(self, value: Any, source: SourceType, is_unsigned: bool = False) -> Any:
        """From `source` to this type."""
        type = self._type
        if source is type:
            return value
        if type.kind == "complex":
            part = Arithmetic(self._lowering, self._op, type.element)
            if source.kind == "complex":
                return [part.cast(each, source.element) for each in value]
            real = part.cast(value, source, is_unsigned)
            return [real, number(real.type, 0)]
        if source.kind == type.kind and source.bits == type.bits > 0:  # f16 and bf16, or i8 and ui8
            return value if type.kind == "int" else self.cast(self._apply("arith.extf", [source], [value], F32), F32)
        widens = source.bits < type.bits
        signed, unsigned = {
            ("int", "int"): ("extsi", "extui") if widens else ("trunci", "trunci"),
            ("float", "float"): ("extf", "extf") if widens else ("truncf", "truncf"),
            ("int", "float"): ("sitofp", "uitofp"),
            ("float", "int"): ("fptosi", "fptoui"),
            ("index", "int"): ("index_cast", "index_cast"),
        }.get((source.kind, type.kind), ("", ""))
        self._op.require(signed, f"cannot convert {source} to {type}")
        return self._apply(f"arith.{unsigned if is_unsigned else signed}", [source], [value], type)
