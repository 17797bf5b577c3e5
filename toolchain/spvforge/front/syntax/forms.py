"""Custom forms that many dialects share. Each reads what follows an op's name, and gives its result types."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from spvforge.front.syntax.affine import Expression, ExpressionParser, Input
from spvforge.front.syntax.attributes import DYNAMIC, DialectAttribute, Symbol
from spvforge.front.syntax.parser import Parameter, Parser
from spvforge.front.syntax.tree import ANY, Operation, SourceValue
from spvforge.front.syntax.types import COMMON, INDEX, SourceType, function_type

Types = Sequence[SourceType]
_FLAG_WORDS = {"fastmath": "fastmath", "overflow": "overflowFlags"}
_PROMISES = ("exact", "nneg")  # which no lowering needs
ROUNDINGS = ("to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away")  # in the generic form's order
_FLAGS = {*_FLAG_WORDS, *_PROMISES, *ROUNDINGS}


def flags(p: Parser, op: Operation) -> None:
    """Reads `fastmath<...>`, `overflow<...>`, `exact`, `nneg` and a rounding mode, where present."""
    while (word := p.peek()) in _FLAGS:
        p.at += 1
        if word in _FLAG_WORDS:
            op.attrs[_FLAG_WORDS[word]] = DialectAttribute(word, p.bracketed("<", p.identifier), {}, word)
        elif word in ROUNDINGS:
            op.require("roundingmode" in op.rule.attributes, "takes no rounding mode")
            op.attrs["roundingmode"] = word


def same_type(p: Parser, op: Operation) -> Types:
    """`%a, %b flags {attributes} : type`, the type of all operands and of the result."""
    tokens = p.tokens
    at = p.at
    if tokens[at + 3] == ":" and tokens[at + 1] == "," and op.rule.operands == 2:
        # A short cut for most ops of most kernels, `%a, %b : f32`. It gives what the general way below would.
        left = p.values.get(tokens[at])
        right = p.values.get(tokens[at + 2])
        if left and right and left.type is right.type is COMMON.get(tokens[at + 4]):
            p.at = at + 5
            op.operands = [left, right]
            return (left.type,)
    uses = p.uses()
    if tokens[p.at] != ":":
        flags(p, op)
    type = p.trailing_type(op)
    op.operands = [p.resolve(use, type) for use in uses]
    if len(uses) != op.rule.operands:
        raise op.error(f"has {len(uses)} operands, but takes {op.rule.operands}")
    return (type,)


def conversion(p: Parser, op: Operation) -> Types:
    """`%a flags {attributes} : type to type`"""
    use = p.use()
    flags(p, op)
    op.operands = [p.resolve(use, p.trailing_type(op))]
    p.expect("to")
    return (p.type(),)


def yielded(p: Parser, op: Operation) -> Types:
    """`{attributes} %a, %b : type, type`"""
    p.attribute_dictionary(op.attrs)
    op.operands = p.typed_uses()
    return ()


def nothing(p: Parser, op: Operation) -> Types:
    """`{attributes}`"""
    p.attribute_dictionary(op.attrs)
    return ()


def successor_with_operands(p: Parser, op: Operation) -> int:
    """Adds `^block(%a : type)` to the op's successors and operands. Gives the number of operands."""
    op.successors.append(p.successor())
    operands: list[SourceValue] = []
    if p.accept("("):
        operands = p.typed_uses()
        p.expect(")")
    op.operands += operands
    return len(operands)


def mixed_list(p: Parser, op: Operation, name: str, opener: str = "[") -> list[SourceValue]:
    """Reads `[%a, 4]` into the attribute `name`, with DYNAMIC for each value. Gives the values, which are indices."""
    values = []

    def item() -> int:
        if p.peek()[:1] != "%":
            return p.integer()
        values.append(p.resolve(p.use(), INDEX))
        return DYNAMIC

    op.attrs[name] = tuple(p.bracketed(opener, item))
    return values


def arrow_types(p: Parser) -> Types:
    return p.result_types() if p.accept("->") else ()


def assignments(p: Parser) -> tuple[list[int], list[int]]:
    """Reads `(%a = %x, %b = %y)`. Gives the names on the left and the uses on the right."""

    def assignment() -> tuple[int, int]:
        name = p.use()
        p.expect("=")
        return name, p.use()

    pairs = p.bracketed("(", assignment)
    return [name for name, _ in pairs], [use for _, use in pairs]


def expression_of_values(p: Parser, uses: list[int]) -> Callable[[], Expression]:
    """What reads an expression such as `%i + symbol(%n)`. Each value is a further dimension, and is added to `uses`."""

    def read_input() -> Input:
        if p.accept("symbol"):
            p.expect("(")
            uses.append(p.use())
            p.expect(")")
        else:
            uses.append(p.use())
        return Input(len(uses) - 1)

    return ExpressionParser(p, read_input).sum


def keyword_number(p: Parser, keyword: str) -> int | float:
    """`keyword(1)`"""
    p.expect(keyword)
    p.expect("(")
    number = p.number()
    p.expect(")")
    return number


def keyword_list(p: Parser, keyword: str) -> tuple[int, ...]:
    """`keyword = [1, 0]`"""
    p.expect(keyword)
    p.expect("=")
    return tuple(p.bracketed("[", p.integer))


def keyword_attributes(p: Parser, op: Operation) -> None:
    """Reads `attributes {...}`, if that comes next."""
    if p.accept("attributes"):
        p.attribute_dictionary(op.attrs)


def trailing_types(p: Parser, op: Operation) -> list[SourceType]:
    """`{attributes} : type, type`"""
    first = p.trailing_type(op)
    others = p.separated(p.type) if p.accept(",") else []
    return [first, *others]


def module_body(p: Parser, op: Operation) -> Types:
    """`attributes {...} { members }`"""
    keyword_attributes(p, op)
    op.regions = [p.region_of(op)]
    return ()


class _Declared(NamedTuple):
    """A parameter or a result, in the signature of a function."""

    at: int
    type: SourceType
    attributes: dict[str, Any]


def _declared(p: Parser, has_name: bool) -> _Declared:
    at = p.at
    if has_name:
        p.use()
        p.expect(":")
    declared = _Declared(at, p.type(), {})
    p.attribute_dictionary(declared.attributes)
    p.location()
    return declared


def signature(p: Parser, op: Operation) -> list[Parameter]:
    """Reads `private @name(%a: type {attributes}) -> type`. Gives the parameters, unless they have no names."""
    if p.peek() in ("private", "public", "nested"):
        op.attrs["sym_visibility"] = p.take()
    op.attrs["sym_name"] = p.symbol()
    has_names = p.peek(1).startswith("%")
    inputs = p.bracketed("(", lambda: _declared(p, has_names))
    outputs = []
    if p.accept("->"):
        outputs = p.bracketed("(", lambda: _declared(p, has_name=False).type) if p.peek() == "(" else [p.type()]
    op.attrs["function_type"] = function_type([parameter.type for parameter in inputs], outputs)
    op.attrs["arg_attrs"] = [parameter.attributes for parameter in inputs]
    return [(parameter.at, parameter.type) for parameter in inputs] if has_names else []


def function_body(p: Parser, op: Operation, parameters: Sequence[Parameter]) -> Types:
    """`attributes {...} { body }`, of which a declaration has no body."""
    keyword_attributes(p, op)
    defined = p.peek() == "{"
    op.regions = [p.region_of(op, parameters) if defined else []]
    op.require(op.regions[0] or not defined or op in p.broken, "has an empty body")
    return ()


def call(p: Parser, op: Operation) -> Types:
    """`@callee(%a) {attributes} : (type) -> type`"""
    op.attrs["callee"] = Symbol((p.symbol(),))
    return functional_type(p, op, p.uses_in("("))


def functional_type(p: Parser, op: Operation, uses: Sequence[int]) -> Types:
    """`{attributes} : (type) -> type`, which ends the form of an op whose operands are `uses`."""
    type = p.trailing_type(op)
    op.require(type.kind == "function", "needs a function type")
    op.operands = p.resolve_all(uses, type.inputs)
    counts = (len(type.inputs), len(type.outputs))
    fits = all(needed in (ANY, count) for needed, count in zip((op.rule.operands, op.rule.results), counts))
    op.require(fits, f"cannot have the type {type}")
    return type.outputs
