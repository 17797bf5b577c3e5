"""The type rules that the table in `ops` is made of. Each tells whether an op's operands and results fit it."""

from collections.abc import Callable, Iterable

from spvforge.ir import types
from spvforge.ir.attributes import Cases, Part, Positions
from spvforge.ir.nodes import Nest, Value, part_at
from spvforge.ir.types import BOOL, I32, VOID, Type, scalar_of, shaped_like

TypeRule = Callable[[Value], bool]
_COMPOSITES = ("vector", "long", "matrix", "array", "struct")


def types_of(values: Iterable[Value]) -> list[Type]:
    return [value.type for value in values]


def _takes(value: Value, *expected: Type) -> bool:
    return types_of(value.args) == list(expected)


def fixed(result: Type, *operands: Type) -> TypeRule:
    return lambda value: value.type is result and _takes(value, *operands)


# Scalars, and vectors of them


def arithmetic(kind: str, count: int) -> TypeRule:
    """`count` operands and a result of one type, which is not `i1`."""

    def rule(value: Value) -> bool:
        scalar = scalar_of(value.type)
        return scalar.kind == kind and scalar is not BOOL and _takes(value, *[value.type] * count)

    return rule


def bitwise(value: Value) -> bool:
    return scalar_of(value.type).kind == "int" and _takes(value, value.type, value.type)


def comparison(kind: str, count: int, takes_booleans: bool = False) -> TypeRule:
    def rule(value: Value) -> bool:
        compared = value.args[0].type if value.args else VOID
        fits = scalar_of(compared).kind == kind and (takes_booleans or scalar_of(compared) is not BOOL)
        return fits and value.type is shaped_like(compared, BOOL) and _takes(value, *[compared] * count)

    return rule


def conversion(source_kind: str, result_kind: str, widths: Callable[[int, int], bool] = lambda *_: True) -> TypeRule:
    def rule(value: Value) -> bool:
        if len(value.args) != 1:
            return False
        source, result = scalar_of(value.args[0].type), scalar_of(value.type)
        fits = (source.kind, result.kind) == (source_kind, result_kind) and widths(source.bits, result.bits)
        return fits and value.type is shaped_like(value.args[0].type, result)

    return rule


def _width(type: Type) -> int:
    return type.count * type.element.bits if type.kind == "vector" else type.bits


def bitcast(value: Value) -> bool:
    return len(value.args) == 1 and _width(value.args[0].type) == _width(value.type) > 0


def select(value: Value) -> bool:
    return any(_takes(value, condition, value.type, value.type) for condition in (BOOL, shaped_like(value.type, BOOL)))


def dot(value: Value) -> bool:
    factors = (I32, types.vector(types.I8, 4), types.vector(types.I16, 2))
    return value.type is I32 and any(_takes(value, factor, factor, I32) for factor in factors)


def freeze(value: Value) -> bool:
    return _takes(value, value.type)


def builtin(value: Value) -> bool:
    return not value.args and value.type.kind == "int"


# Composites


def construct(value: Value) -> bool:
    return value.type.kind in _COMPOSITES and _takes(value, *map(value.type.part, range(value.type.count)))


def extract(value: Value) -> bool:
    if len(value.args) != 1:
        return False
    whole, position = value.args[0].type, value.attribute(Part).position
    return whole.kind in _COMPOSITES and 0 <= position < whole.count and whole.part(position) is value.type


def pick(value: Value) -> bool:
    whole = value.args[0].type if value.args else VOID
    return whole.kind == "long" and value.type is whole.element and _takes(value, whole, I32)


def replace(value: Value) -> bool:
    return value.type.kind == "long" and _takes(value, value.type, I32, value.type.element)


def sweep(value: Value) -> bool:
    if not isinstance(value, Nest) or len(value.blocks) != 1 or not value.args or value.args[0].op != "const":
        return False
    (block,), carried = value.blocks, types_of(value.args[1:])
    made = [types.long_vector(element.type, value.args[0].literal) for element in block.exit.args[len(carried) :]]
    carries = types_of(block.params) == [I32, *carried] and types_of(block.exit.args[: len(carried)]) == carried
    return carries and types_of(value.results) == [*carried, *made]


def splat(value: Value) -> bool:
    return value.type.kind == "vector" and _takes(value, value.type.element)


def permute(value: Value) -> bool:
    if len(value.args) not in (1, 2) or value.args[0].type.kind != "vector":
        return False
    source, positions = value.args[0].type, value.attribute(Positions).sources
    fits = all(0 <= position < len(value.args) * source.count for position in positions)
    return fits and value.args[-1].type is source and value.type is types.vector(source.element, len(positions))


# Memory


def _pointee(value: Value) -> Type:
    """What the first operand points to; void if it is no pointer."""
    return value.args[0].type.element if value.args and value.args[0].type.kind == "pointer" else VOID


def access(value: Value) -> bool:
    if len(value.args) < 2 or (base := scalar_of(value.args[0].type)).kind != "pointer" or value.args[0].op == "access":
        return False
    type = base.element
    for index in value.args[1:]:
        is_member = index.op == "const" and index.literal < type.count
        fits = type.kind in _COMPOSITES and (type.kind != "struct" or is_member)
        if not fits or scalar_of(index.type).kind != "int":
            return False
        type = part_at(type, index)
    pointer = types.pointer(type, base.space)
    results = {shaped_like(arg.type, pointer) for arg in value.args if arg.type.kind == "vector"} or {pointer}
    return results == {value.type}


def generic(value: Value) -> bool:
    if len(value.args) != 1 or (source := scalar_of(value.args[0].type)).kind != "pointer":
        return False
    result = scalar_of(value.type)
    fits = source.element.kind == "array" and result.space == types.GENERIC
    return fits and value.type is shaped_like(value.args[0].type, result)


def view(value: Value) -> bool:
    return len(value.args) == 1 and _pointee(value).bits > 0 and value.type.space == types.GENERIC


def address(value: Value) -> bool:
    return len(value.args) == 1 and _pointee(value) is not VOID and value.type is types.I64


def at(value: Value) -> bool:
    return value.type.kind == "pointer" and _takes(value, types.I64, types.I64)


def cast(value: Value) -> bool:
    return len(value.args) == 1 and value.type.kind == "pointer" and value.type.space == value.args[0].type.space


def array_length(value: Value) -> bool:
    return len(value.args) == 1 and _pointee(value).kind in ("array", "struct") and value.type is I32


def reads(operands: int) -> TypeRule:
    """A pointer, and that many values like the one that it points to, which is also like the result."""

    def rule(value: Value) -> bool:
        held = _pointee(value)
        return held is not VOID and value.type is held and types_of(value.args[1:]) == [held] * operands

    return rule


def store(value: Value) -> bool:
    return value.type is VOID and _pointee(value) is not VOID and types_of(value.args[1:]) == [_pointee(value)]


def _moves(value: Value, vector: Type, has_many_pointers: bool, *stored: Type) -> bool:
    """Whether the operands are the place of `vector`, then `stored`, and then perhaps a mask."""
    if vector.kind != "vector" or not value.args:
        return False
    pointer = types.pointer(vector.element, scalar_of(value.args[0].type).space)
    operands = (shaped_like(vector, pointer) if has_many_pointers else pointer, *stored)
    return _takes(value, *operands) or _takes(value, *operands, shaped_like(vector, BOOL))


def vector_load(value: Value) -> bool:
    return _moves(value, value.type, False)


def gather(value: Value) -> bool:
    return _moves(value, value.type, True)


def vector_store(value: Value) -> bool:
    return value.type is VOID and len(value.args) > 1 and _moves(value, value.args[1].type, False, value.args[1].type)


def scatter(value: Value) -> bool:
    return value.type is VOID and len(value.args) > 1 and _moves(value, value.args[1].type, True, value.args[1].type)


def takes_pointer(value: Value) -> bool:
    return value.type is VOID and len(value.args) == 1 and _pointee(value) is not VOID


# Groups of invocations, and output


def reduce(value: Value) -> bool:
    return value.type.bits > 0 and _takes(value, value.type)


def shuffle(value: Value) -> bool:
    return value.type.bits > 0 and _takes(value, value.type, I32)


def printf(value: Value) -> bool:
    return value.type is VOID and all(arg.type.bits or arg.type.kind == "vector" for arg in value.args)


# Nests


def _has_arms(value: Value, count: int) -> bool:
    return (
        isinstance(value, Nest)
        and len(value.blocks) == count
        and all(not block.params and block.exit.op == "yield" for block in value.blocks)
        and all(types_of(block.exit.args) == types_of(value.results) for block in value.blocks)
    )


def if_(value: Value) -> bool:
    return _takes(value, BOOL) and _has_arms(value, 2)


def switch(value: Value) -> bool:
    cases = value.attribute(Cases).literals
    is_integer = len(value.args) == 1 and value.args[0].type.kind == "int"
    return is_integer and len(set(cases)) == len(cases) and _has_arms(value, 1 + len(cases))


def loop(value: Value) -> bool:
    if not isinstance(value, Nest) or [block.exit.op for block in value.blocks] != ["while", "yield"]:
        return False
    head, body = value.blocks
    carries = types_of(value.args) == types_of(head.params) == types_of(body.exit.args)
    return carries and not body.params and types_of(head.exit.args) == types_of(value.results)


def graph(value: Value) -> bool:
    if not isinstance(value, Nest) or value.args or not value.blocks or value.blocks[0].params:
        return False
    ends = [block.exit for block in value.blocks if not block.exit.edges]
    return all(end.op == "yield" and types_of(end.args) == types_of(value.results) for end in ends)


def call(value: Value) -> bool:
    if not isinstance(value, Nest) or value.blocks:
        return False
    callee = value.callee
    return _takes(value, *types_of(callee.block.params)) and types_of(value.results) == list(callee.result_types)


def invocations(value: Value) -> bool:
    return not value.args and _has_arms(value, 1) and isinstance(value, Nest) and not value.results
