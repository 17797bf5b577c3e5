"""Parses the custom forms of SPIR-V's instructions.

They share one shape: enumerants, operands, literals, attributes, types, and perhaps an arrow and the result's type.
What differs is which types are written, so each op has a function that gives them all from those.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from spvforge.diagnostics import SourceError
from spvforge.front.lower.elementwise import Parse
from spvforge.front.spirv.lower.meanings import Meaning
from spvforge.front.spirv.lower.types import details, is_pointer, part_at, pointer_type
from spvforge.front.syntax.cursor import is_number
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import ANY, Operation
from spvforge.front.syntax.types import I1, I32, SourceType, with_scalar


class _Written(NamedTuple):
    """What the text of an op says about its operands."""

    p: Parser
    op: Operation
    uses: list[int]
    types: list[SourceType]
    result: SourceType | None  # after `->`, `to` or `into`
    classes: list[str]  # the storage classes of a load, store or copy


Spread = Callable[[_Written], Sequence[SourceType]]  # gives the types of the operands, then that of the result


def _starts_enumerants(p: Parser, ahead: int) -> bool:
    """A string before a parenthesis is the next op, in generic form."""
    return p.peek(ahead) == "<" or (p.peek(ahead)[:1] == '"' and p.peek(ahead + 1) != "(")


def _enumerants(p: Parser) -> list[list[str]]:
    """Any number of `<A|B>` or, as older versions have it, `"A|B"`."""
    found = []
    while _starts_enumerants(p, ahead=int(p.peek() == ",")):
        p.accept(",")
        if p.accept("<"):
            found.append([p.identifier("an enumerant")])
            while p.accept("|"):
                found[-1].append(p.identifier("an enumerant"))
            p.expect(">")
        else:
            found.append(p.string().split("|"))
    return found


def _literal(p: Parser) -> Any:
    if p.peek()[:1] == '"':
        return p.string()
    value = p.integer()
    if p.accept(":"):
        p.type()
    return value


def _brackets(p: Parser, uses: list[int], attributes: list[Any]) -> None:
    """`[%index]`, `[1 : i32, 2 : i32]` or `["Aligned", 4]`."""
    while p.peek() == "[" or (p.peek() == "," and p.peek(1) == "["):
        p.accept(",")
        if p.peek(1)[:1] == "%":
            uses += p.uses_in("[")
        elif literals := p.bracketed("[", lambda: _literal(p)):
            attributes.append(literals[0] if isinstance(literals[0], str) else tuple(literals))


def _types(p: Parser, op: Operation, uses: list[int]) -> list[SourceType]:
    """Some ops write each type after its operand."""
    types = [p.trailing_type(op)]
    while p.accept(","):
        if p.peek()[:1] == "%":
            uses.append(p.use())
            types.append(p.trailing_type(op))
        else:
            types.append(p.type())
    return types


def _read(p: Parser, op: Operation, names: Sequence[str]) -> _Written:
    attributes: list[Any] = []
    uses: list[int] = []
    words = _enumerants(p)
    _brackets(p, uses, attributes)
    while op.rule.operands and p.peek()[:1] == "%":
        uses += p.uses()
        words += _enumerants(p)
    _brackets(p, uses, attributes)
    p.accept(",")  # before a cluster size; and LLVM 22 prints a stray one in a copy
    if p.accept("cluster_size"):
        uses += p.uses_in("(")
    classes = [word[0] for word in words] if "memory_access" in names else []
    attributes += [] if classes else words
    types = _types(p, op, uses) if uses or op.rule.results else []
    result = p.type() if p.accept("->") or p.accept("to") or p.accept("into") else None
    if len(types) == 1 and types[0].kind == "function" and types[0].outputs:
        types, result = list(types[0].inputs), types[0].outputs[0]
    p.attribute_dictionary(op.attrs)
    op.require(len(attributes) <= len(names), "has more enumerants or literals than it takes")
    op.attrs.update(zip(names, attributes))
    return _Written(p, op, uses, types, result, classes)


def _as_written(w: _Written) -> list[SourceType]:
    """The last type stands for all operands that remain."""
    return [w.types[min(i, len(w.types) - 1)] for i in range(len(w.uses))]


def _plain(w: _Written) -> list[SourceType]:
    return [*_as_written(w), w.result or w.types[0]]


def _part(type: SourceType, *indices: int) -> SourceType:
    return part_at(type, indices)[0]


def _pointee(w: _Written) -> SourceType:
    w.op.require(is_pointer(w.types[0]), f"needs a pointer, not {w.types[0]}")
    return details(w.types[0]).element


def _through(w: _Written) -> list[SourceType]:
    w.op.require(w.classes, 'needs a storage class, such as "Function"')
    return [pointer_type(w.types[0], storage) for storage in w.classes]


def _written_constant(p: Parser, use: int) -> int | None:
    """The number in the `spirv.Constant` that defines a value. A parser knows of a value only its type and place."""
    value = p.values.get(p.tokens[use])
    if not value or p.tokens[value.at + 2] != "spirv.Constant" or not is_number(p.tokens[value.at + 3]):
        return None
    after, p.at = p.at, value.at + 3
    number = p.integer()
    p.at = after
    return number


def _chain(w: _Written) -> list[SourceType]:
    """Up to LLVM 19 the result's type is not written, so it follows from the constants that index each struct."""
    if w.result:
        return _plain(w)
    type = _pointee(w)
    for use in w.uses[2 if "Ptr" in w.op.name else 1 :]:
        found = details(type)
        w.op.require(found.members and found.form != "pointer", f"cannot index into {type}")
        if found.form != "struct":
            type = found.element
        elif (member := _written_constant(w.p, use)) is not None:
            type = _part(type, member)
        else:
            raise w.op.error(f"needs a constant member of {type}")
    return [*_as_written(w), pointer_type(type, details(w.types[0]).storage)]


def _pair(w: _Written) -> list[SourceType]:
    return _plain(w) if w.result else [*[_part(w.types[0], 0)] * len(w.uses), w.types[0]]


def _group(w: _Written) -> list[SourceType]:
    """Up to LLVM 19 the type of a cluster size is not written."""
    return _plain(w._replace(types=[*w.types, I32]))


def _by_signature(signature: str) -> Spread:
    if signature.endswith("T,T"):
        return _pair
    if signature.endswith("> B"):
        return lambda w: [*_as_written(w), w.result or with_scalar(w.types[0], I1)]
    return _plain


_SPREADS: dict[str, Spread] = {
    "BitFieldInsert": lambda w: _plain(w._replace(types=[w.types[0], *w.types])),
    "Select": lambda w: [*_as_written(w), w.types[-1]],
    "CompositeExtract": lambda w: [w.types[0], _part(w.types[0], *w.op.integers("indices"))],
    "CompositeInsert": lambda w: [w.types[0], *[w.result or w.types[0]] * 2],
    "VectorExtractDynamic": lambda w: [*_as_written(w), w.types[0].scalar],
    "VectorInsertDynamic": lambda w: [w.types[0].scalar, *w.types, w.types[0]],
    "Load": lambda w: [*_through(w), w.types[0]],
    "Store": lambda w: [*_through(w), w.types[0]],
    "CopyMemory": _through,
    "GroupNonUniformAllEqual": lambda w: [w.types[0], I1],
    "GroupNonUniformBallotFindLSB": lambda w: w.types,
    "GroupNonUniformBallotFindMSB": lambda w: w.types,
    "GroupNonUniformBallot": lambda w: [I1, w.types[0]],
    "KHR.SubgroupBallot": lambda w: [I1, w.types[0]],
}


def _spread(name: str, meaning: Meaning) -> Spread:
    if name in _SPREADS:
        return _SPREADS[name]
    if name.endswith("AccessChain"):
        return _chain
    if name.endswith("AccSat"):
        return lambda w: [w.types[0], w.types[0], *[w.result or w.types[0]] * 2]
    if "Atomic" in name:
        return lambda w: [w.types[0], *[_pointee(w)] * (len(w.uses) - 1 + meaning.results)]
    return _group if "group_operation" in meaning.attributes else _by_signature(meaning.signature)


def instruction_parser(name: str, meaning: Meaning) -> Parse:
    def parse(p: Parser, op: Operation) -> Sequence[SourceType]:
        written = _read(p, op, meaning.attributes)
        uses = written.uses
        if meaning.operands not in (ANY, len(uses)):
            raise op.error(f"has {len(uses)} operands, but takes {meaning.operands}")
        if not uses and not meaning.results:
            return ()
        try:
            op.require(written.types or (written.result and not uses), "needs the types of its operands")
            types = _spread(name, meaning)(written._replace(types=written.types or [I1]))
        except SourceError as error:
            raise error.locate(op.at) from None
        op.require(len(types) == len(uses) + meaning.results, "has more or fewer types than it needs")
        op.operands = p.resolve_all(uses, types[: len(uses)])
        if name == "VectorInsertDynamic":  # its text has the new component first
            op.operands[:2] = op.operands[1::-1]
        return types[len(uses) :]

    return parse
