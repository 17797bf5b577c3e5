"""Parses the custom forms of SPIR-V's instructions.

They share one shape: enumerants, operands, literals, attributes, types, and perhaps an arrow and the result's type.
What differs is which types are written, so each op has a function that infers them all from those.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from spvforge.diagnostics import SourceError
from spvforge.front.lower.elementwise import Parse
from spvforge.front.spirv.lower.rules import InstructionRule
from spvforge.front.spirv.lower.signatures import Pair, as_many_bools, same
from spvforge.front.spirv.lower.types import details, is_pointer, part_at, pointer_type
from spvforge.front.syntax.cursor import is_number
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import ANY, Operation
from spvforge.front.syntax.types import I1, I32, SourceType, with_scalar


class _Text(NamedTuple):
    """What the text of an op says about its operands."""

    p: Parser
    op: Operation
    uses: list[int]
    types: list[SourceType]  # after the colon
    result: SourceType | None  # after `->`, `to` or `into`
    classes: list[str]  # the storage classes of a load, store or copy


InferTypes = Callable[[_Text], list[SourceType]]  # gives the types of the operands, then that of the result


# Reading the text


def _at_enumerants(p: Parser) -> bool:
    """Whether enumerants come next, perhaps after a comma. A string before a parenthesis is an op in generic form."""
    ahead = 1 if p.peek() == "," else 0
    return p.peek(ahead) == "<" or (p.peek(ahead).startswith('"') and p.peek(ahead + 1) != "(")


def _enumerants(p: Parser) -> list[list[str]]:
    """Reads any number of `<A|B>` or, as older versions have it, `"A|B"`."""
    masks = []
    while _at_enumerants(p):
        p.accept(",")
        if p.accept("<"):
            mask = [p.identifier("an enumerant")]
            while p.accept("|"):
                mask.append(p.identifier("an enumerant"))
            p.expect(">")
        else:
            mask = p.string().split("|")
        masks.append(mask)
    return masks


def _literal(p: Parser) -> str | int:
    if p.peek().startswith('"'):
        return p.string()
    value = p.integer()
    if p.accept(":"):
        p.type()
    return value


def _brackets(p: Parser, op: Operation, uses: list[int], attributes: list[Any]) -> None:
    """Reads any number of `[%index]` into `uses`, and of `[1 : i32, 2 : i32]` or `["Aligned", 4]` into `attributes`."""
    while p.peek() == "[" or (p.peek() == "," and p.peek(1) == "["):
        p.accept(",")
        if p.peek(1).startswith("%"):
            uses += p.uses_in("[")
        elif literals := p.bracketed("[", lambda: _literal(p)):
            attributes.append(literals[0] if isinstance(literals[0], str) else tuple(literals))
            if isinstance(literals[0], str) and isinstance(literals[-1], int):
                op.attrs["alignment" if len(attributes) == 1 else "source_alignment"] = literals[-1]


def _types(p: Parser, op: Operation, uses: list[int]) -> list[SourceType]:
    """Reads `: type, type`. Some ops write each type after its operand, so this may add to `uses`."""
    types = [p.trailing_type(op)]
    while p.accept(","):
        if p.peek().startswith("%"):
            uses.append(p.use())
            types.append(p.trailing_type(op))
        else:
            types.append(p.type())
    return types


def _read(p: Parser, op: Operation, attribute_names: Sequence[str]) -> _Text:
    """Reads a whole custom form. Its literals and enumerants become the attributes with those names, in order."""
    attributes: list[Any] = []
    uses: list[int] = []
    masks = _enumerants(p)
    _brackets(p, op, uses, attributes)
    while op.rule.operands != 0 and p.peek().startswith("%"):
        uses += p.uses()
        masks += _enumerants(p)
    _brackets(p, op, uses, attributes)
    p.accept(",")  # before a cluster size; and LLVM 22 prints a stray one in a copy
    if "alignment" in attribute_names and is_number(p.peek()):
        p.integer()
    if p.accept("cluster_size"):
        uses += p.uses_in("(")
    classes = []
    if "memory_access" in attribute_names:
        classes = [mask[0] for mask in masks]
    else:
        attributes += masks
    types = _types(p, op, uses) if uses or op.rule.results else []
    result = p.type() if p.accept("->") or p.accept("to") or p.accept("into") else None
    if len(types) == 1 and types[0].kind == "function" and types[0].outputs:
        result = types[0].outputs[0]
        types = list(types[0].inputs)
    p.attribute_dictionary(op.attrs)
    op.require(len(attributes) <= len(attribute_names), "has more enumerants or literals than it takes")
    op.attrs.update(zip(attribute_names, attributes))
    return _Text(p, op, uses, types, result, classes)


# Inferring the types


def _operand_types(text: _Text) -> list[SourceType]:
    """One for each operand. The last that is written stands for all that remain."""
    return [text.types[min(i, len(text.types) - 1)] for i in range(len(text.uses))]


def _result_type(text: _Text) -> SourceType:
    return text.result or text.types[0]


def _as_written(text: _Text) -> list[SourceType]:
    return [*_operand_types(text), _result_type(text)]


def _part(type: SourceType, *indices: int) -> SourceType:
    part, _ = part_at(type, indices)
    return part


def _pointee(text: _Text) -> SourceType:
    text.op.require(is_pointer(text.types[0]), f"needs a pointer, not {text.types[0]}")
    return details(text.types[0]).element


def _pointers(text: _Text) -> list[SourceType]:
    """A load, store or copy has only the storage class of each pointer, and the type that they lead to."""
    text.op.require(text.classes, 'needs a storage class, such as "Function"')
    return [pointer_type(text.types[0], storage) for storage in text.classes]


def _written_constant(p: Parser, use: int) -> int | None:
    """The number in the `spirv.Constant` that defines a value. A parser knows of a value only its type and place."""
    value = p.values.get(p.tokens[use])
    if not value:
        return None
    op_at = value.at + 2  # after `%name =`
    if p.tokens[op_at] != "spirv.Constant" or not is_number(p.tokens[op_at + 1]):
        return None
    resume = p.at
    p.at = op_at + 1
    number = p.integer()
    p.at = resume
    return number


def _access_chain(text: _Text) -> list[SourceType]:
    """Up to LLVM 19 the result's type is not written, so it follows from the constants that index each struct."""
    if text.result:
        return _as_written(text)
    type = _pointee(text)
    indices = text.uses[2:] if "Ptr" in text.op.name else text.uses[1:]  # a PtrAccessChain first steps over elements
    for use in indices:
        found = details(type)
        text.op.require(found.members and found.form != "pointer", f"cannot index into {type}")
        if found.form != "struct":
            type = found.element
        elif (member := _written_constant(text.p, use)) is not None:
            type = _part(type, member)
        else:
            raise text.op.error(f"needs a constant member of {type}")
    return [*_operand_types(text), pointer_type(type, details(text.types[0]).storage)]


def _two_halves(text: _Text) -> list[SourceType]:
    """The type that is written may be that of the result, a struct of two of the operands' type."""
    if text.result:
        return _as_written(text)
    struct = text.types[0]
    return [_part(struct, 0)] * len(text.uses) + [struct]


def _comparison(text: _Text) -> list[SourceType]:
    return [*_operand_types(text), text.result or with_scalar(text.types[0], I1)]


def _group_reduction(text: _Text) -> list[SourceType]:
    """Up to LLVM 19 the type of a cluster size is not written."""
    return _as_written(text._replace(types=[*text.types, I32]))


def _accumulating_dot(text: _Text) -> list[SourceType]:
    vector = text.types[0]
    total = _result_type(text)
    return [vector, vector, total, total]


def _atomic(text: _Text) -> list[SourceType]:
    """Only the pointer's type is written. The other operands and the result have the type that it leads to."""
    others = len(text.uses) - 1 + text.op.rule.results
    return [text.types[0]] + [_pointee(text)] * others


_INFERENCES: dict[str, InferTypes] = {
    "BitFieldInsert": lambda text: _as_written(text._replace(types=[text.types[0], *text.types])),
    "Select": lambda text: [*_operand_types(text), text.types[-1]],
    "CompositeExtract": lambda text: [text.types[0], _part(text.types[0], *text.op.integers("indices"))],
    "CompositeInsert": lambda text: [text.types[0], _result_type(text), _result_type(text)],
    "VectorExtractDynamic": lambda text: [*_operand_types(text), text.types[0].scalar],
    "VectorInsertDynamic": lambda text: [text.types[0].scalar, *text.types, text.types[0]],
    "Load": lambda text: [*_pointers(text), text.types[0]],
    "Store": lambda text: [*_pointers(text), text.types[0]],
    "CopyMemory": _pointers,
    "KHR.CooperativeMatrixStore": _operand_types,
    "KHR.CooperativeMatrixMulAdd": lambda text: [*text.types, *[_result_type(text)] * 2],
    "GroupNonUniformAllEqual": lambda text: [text.types[0], I1],
    "GroupNonUniformBallotFindLSB": lambda text: text.types,
    "GroupNonUniformBallotFindMSB": lambda text: text.types,
    "GroupNonUniformBallot": lambda text: [I1, text.types[0]],
    "KHR.SubgroupBallot": lambda text: [I1, text.types[0]],
}


def _inference(name: str, rule: InstructionRule) -> InferTypes:
    result = rule.signature.result if rule.signature else None
    if name in _INFERENCES:
        return _INFERENCES[name]
    if name.endswith("AccessChain"):
        return _access_chain
    if name.endswith("AccSat"):
        return _accumulating_dot
    if "Atomic" in name:
        return _atomic
    if "group_operation" in rule.attributes:
        return _group_reduction
    if result == Pair(same, same):
        return _two_halves
    return _comparison if result is as_many_bools else _as_written


def instruction_parser(name: str, rule: InstructionRule) -> Parse:
    infer_types = _inference(name, rule)

    def parse(p: Parser, op: Operation) -> Sequence[SourceType]:
        text = _read(p, op, rule.attributes)
        count = len(text.uses)
        if rule.operands not in (ANY, count):
            raise op.error(f"has {count} operands, but takes {rule.operands}")
        if name == "KHR.CooperativeMatrixLength":  # the type that is written is that of the matrix
            op.attrs["cooperative_matrix_type"] = _result_type(text)
            return (I32,)
        if not count and not rule.results:
            return ()
        if not text.types:  # as in `() -> type`
            op.require(text.result and not count, "needs the types of its operands")
            text = text._replace(types=[I1])  # no operand takes it, but it spares each inference a check
        try:
            types = infer_types(text)
        except SourceError as error:
            raise error.locate(op.at) from None
        op.require(len(types) == count + rule.results, "has more or fewer types than it needs")
        op.operands = p.resolve_all(text.uses, types[:count])
        if name == "VectorInsertDynamic":  # its text has the new component first
            component, vector, index = op.operands
            op.operands = [vector, component, index]
        return types[count:]

    return parse
