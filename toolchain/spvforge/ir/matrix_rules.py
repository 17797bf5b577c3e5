"""The type rules of the ops on cooperative matrices."""

from collections.abc import Sequence

from spvforge.ir.nodes import Nest, Value
from spvforge.ir.type_rules import types_of
from spvforge.ir.types import BUFFER, I32, VOID, WORKGROUP, Type


def _are_matrices(types: Sequence[Type]) -> bool:
    return bool(types) and all(type.kind == "matrix" for type in types)


def _maps(value: Value, params: Sequence[Type], yielded: Sequence[Type]) -> bool:
    if not isinstance(value, Nest) or len(value.blocks) != 1:
        return False
    return types_of(value.blocks[0].params) == list(params) and types_of(value.blocks[0].exit.args) == list(yielded)


def _result(value: Value) -> Type:
    return value.results[0].type if isinstance(value, Nest) and len(value.results) == 1 else VOID


def _leads_to(pointer: Value, matrix: Type) -> bool:
    return matrix.kind == "matrix" and pointer.type.space in (BUFFER, WORKGROUP)


def splat(value: Value) -> bool:
    return value.type.kind == "matrix" and types_of(value.args) == [value.type.element]


def length(value: Value) -> bool:
    return value.type is I32 and len(value.args) == 1 and _are_matrices(types_of(value.args))


def extract(value: Value) -> bool:
    given = types_of(value.args)
    return _are_matrices(given[:1]) and given[1:] == [I32] and value.type is given[0].element


def insert(value: Value) -> bool:
    return value.type.kind == "matrix" and types_of(value.args) == [value.type, I32, value.type.element]


def multiply(value: Value) -> bool:
    given = [*types_of(value.args), value.type]
    if not _are_matrices(given) or [type.use for type in given] != ["A", "B", "Accumulator", "Accumulator"]:
        return False
    a, b, c, result = given
    return a.shape[1] == b.shape[0] and c.shape == result.shape == (a.shape[0], b.shape[1])


def mapped(value: Value) -> bool:
    given, result = types_of(value.args), _result(value)
    if not given or not _are_matrices([*given, result]):
        return False
    are_alike = all((type.shape, type.use) == (result.shape, result.use) for type in given)
    return are_alike and _maps(value, [type.element for type in given], [result.element])


def read(value: Value) -> bool:
    result = _result(value)
    return result.kind == "matrix" and types_of(value.args) == [I32] and _maps(value, [I32], [result.element])


def write(value: Value) -> bool:
    given = types_of(value.args)
    return _are_matrices(given[:1]) and given[1:] == [I32] and _maps(value, [I32, given[0].element], [])


def load(value: Value) -> bool:
    return types_of(value.args[1:]) == [I32] and _leads_to(value.args[0], value.type)


def store(value: Value) -> bool:
    return types_of(value.args[2:]) == [I32] and _leads_to(value.args[0], value.args[1].type)


def convert(value: Value) -> bool:
    given = [*types_of(value.args), value.type]
    return len(given) == 2 and _are_matrices(given) and (given[0].shape, given[0].use) == (given[1].shape, given[1].use)
