"""Folds an instruction to a value that already exists. Float arithmetic is left to `fold_floats`."""

import operator
from collections.abc import Callable

from spvforge.ir.attributes import Part
from spvforge.ir.nodes import Value, aggregate, constant, number, signed, splatted, undefined
from spvforge.ir.ops import DIVISIONS
from spvforge.ir.types import BOOL, Type


def _quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


_UNSIGNED: dict[str, Callable[[int, int], int]] = {
    "add": operator.add, "sub": operator.sub, "mul": operator.mul, "udiv": operator.floordiv, "urem": operator.mod,
    "and": operator.and_, "or": operator.or_, "xor": operator.xor, "shl": operator.lshift, "lshr": operator.rshift,
    "umin": min, "umax": max, "eq": operator.eq, "ne": operator.ne,
    "ult": operator.lt, "ule": operator.le, "ugt": operator.gt, "uge": operator.ge,
}  # fmt: skip
_SIGNED: dict[str, Callable[[int, int], int]] = {
    "sdiv": _quotient, "ashr": operator.rshift, "smin": min, "smax": max,
    "slt": operator.lt, "sle": operator.le, "sgt": operator.gt, "sge": operator.ge,
}  # fmt: skip
_SHIFTS = frozenset({"shl", "lshr", "ashr"})
_ZERO_IS_NEUTRAL = frozenset({"add", "sub", "or", "xor", *_SHIFTS})
_EXACT_IN_DOUBLE = 1 << 53


def fold_binary(op: str, type: Type, left: Value, right: Value) -> Value | None:
    """Folds an integer op whose right operand is a constant. None if an instruction is needed."""
    if right.type.kind != "int":
        return None
    k = right.literal
    if (op in DIVISIONS and k == 0) or (op in _SHIFTS and k >= type.bits):
        return constant(type, 0)  # undefined in the source, and some drivers reject it even where it never runs
    if left.op == "const":
        if op == "umulhi":
            return constant(type, left.literal * k >> type.bits)
        if op in _UNSIGNED:
            return constant(type, _UNSIGNED[op](left.literal, k))
        return constant(type, _SIGNED[op](signed(left), signed(right))) if op in _SIGNED else None
    if k == 0 and op in _ZERO_IS_NEUTRAL:
        return left
    if k == 0 and op in ("mul", "and"):
        return right
    if k == 1 and op in ("mul", "udiv", "sdiv"):
        return left
    if k == (1 << right.type.bits) - 1 and op in ("and", "or"):
        return left if op == "and" else right
    if op == "xor" and left.op == "xor" and left.args[1] is right:
        return left.args[0]
    if op == "eq" and left.op == "select" and left.args[1] is right and left.args[2].op == "const":
        return left.args[0]
    if op == "ne" and k == 0 and left.op == "zext" and left.args[0].type is BOOL:
        return left.args[0]
    return None


def fold_vectors(op: str, type: Type, left: Value, right: Value) -> Value | None:
    """Like `fold_binary`, where the right operand is a constant vector."""
    if any(part.op != "const" for part in right.args):
        return None
    if left.op == "aggregate":
        return _all_folded(type, [fold_binary(op, type.element, *pair) for pair in zip(left.args, right.args)])
    if op == "xor" and left.op == "xor" and left.args[1] is right:
        return left.args[0]
    each = splatted(right)
    if each is None:
        return None
    any_element = Value("param", left.type.element)
    folded = fold_binary(op, type.element, any_element, each)
    if folded is None:
        return None
    return left if folded is any_element else constant(type, folded.literal)


def _all_folded(type: Type, parts: list[Value | None]) -> Value | None:
    constants = [part for part in parts if part and part.op == "const"]
    return aggregate(type, constants) if len(constants) == len(parts) else None


def fold_conversion(op: str, type: Type, value: Value) -> Value | None:
    if value.type is type:
        return value
    if value.op == "aggregate" and type.count == value.type.count:
        return _all_folded(type, [fold_conversion(op, type.element, part) for part in value.args])
    if value.op == "const" and type.bits:
        if op in ("zext", "trunc", "bitcast"):
            return constant(type, value.literal)
        if op == "sext":
            return constant(type, signed(value))
        if op in ("sitofp", "uitofp"):
            exact = signed(value) if op == "sitofp" else value.literal
            return number(type, exact) if abs(exact) <= _EXACT_IN_DOUBLE else None
    if op == "bitcast" and value.op == "const" and type.kind == "vector":
        return aggregate(
            type, [constant(type.element, value.literal >> i * type.element.bits) for i in range(type.count)]
        )
    if op == "bitcast" and value.op == "aggregate" and type.bits and all(part.op == "const" for part in value.args):
        return constant(type, sum(part.literal << i * part.type.bits for i, part in enumerate(value.args)))
    undoes = (op == "trunc" and value.op in ("zext", "sext")) or op == value.op == "bitcast"
    return value.args[0] if undoes and value.args[0].type is type else None


def fold_select(condition: Value, if_true: Value, if_false: Value) -> Value | None:
    if condition.op == "aggregate":
        condition = splatted(condition) or condition
    if condition.op == "const":
        return if_true if condition.literal else if_false
    if if_true is if_false or if_false.op == "undef":
        return if_true
    if if_true.op == "undef":
        return if_false
    if if_true.type is BOOL and if_true.op == if_false.op == "const" and if_true.literal:
        return condition
    return None


def fold_extract(composite: Value, index: int) -> Value | None:
    if composite.op in ("construct", "aggregate"):
        return composite.args[index]
    if composite.op == "splat":
        return composite.args[0]
    return undefined(composite.type.part(index)) if composite.op == "undef" else None


def fold_construct(type: Type, parts: tuple[Value, ...]) -> Value | None:
    if all(part.op in ("const", "aggregate") for part in parts):
        return aggregate(type, parts)
    whole = extracted_from(parts)
    return whole if whole and whole.type is type else None


def extracted_from(parts: tuple[Value, ...]) -> Value | None:
    """The composite whose first parts these are, in order, if there is one."""
    for position, part in enumerate(parts):
        if part.op != "extract" or part.args[0] is not parts[0].args[0] or part.attr != Part(position):
            return None
    return parts[0].args[0]


def fold_permute(type: Type, vectors: tuple[Value, ...], positions: tuple[int, ...]) -> Value | None:
    count = vectors[0].type.count
    if all(vector.op == "aggregate" for vector in vectors):
        return aggregate(type, [vectors[position // count].args[position % count] for position in positions])
    return vectors[0] if positions == tuple(range(count)) else None
