"""The custom forms that most ops of StableHLO and CHLO share."""

from collections.abc import Callable, Sequence
from typing import Any

from spvforge.front.syntax import forms
from spvforge.front.syntax.attributes import DialectAttribute
from spvforge.front.syntax.cursor import is_identifier
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import ANY, Operation
from spvforge.front.syntax.types import SourceType

Form = Callable[[Parser, Operation], forms.Types]


def bare_value(p: Parser) -> Any:
    """An integer, a boolean, a word, a list of those, or `<key = value, ...>`."""
    if p.peek() == "[":
        p.descend()
        values = tuple(p.bracketed("[", lambda: bare_value(p)))
        p.depth -= 1
        return values
    if p.peek() == "<":
        p.descend()
        fields = dict(p.bracketed("<", lambda: _field(p)))
        p.depth -= 1
        return DialectAttribute("", [], fields, "")
    return p.take() if is_identifier(p.peek()) and p.peek() not in ("true", "false") else p.number()


def _field(p: Parser) -> tuple[str, Any]:
    name = p.identifier()
    p.expect("=")
    return name, bare_value(p)


def keywords(p: Parser, op: Operation, names: dict[str, str]) -> None:
    """Reads `key = value, ...`. `names` has the attribute that each key stands for."""
    while p.accept(",") or p.peek() in names:
        key = p.keyword(names, " or ".join(f"'{key}'" for key in names) or "':'")
        p.expect("=")
        op.attrs[names[key]] = bare_value(p)


def resolve(p: Parser, op: Operation, uses: Sequence[int], types: Sequence[SourceType] | SourceType) -> None:
    op.operands = p.resolve_all(uses, types)
    op.require(op.rule.operands in (ANY, len(uses)), f"has {len(uses)} operands, but takes {op.rule.operands}")


def signature(
    p: Parser, op: Operation, uses: Sequence[int], short: Callable[[SourceType], forms.Types] | None = None
) -> forms.Types:
    """`{attributes} : (type) -> type`, or only the result's type. `short` gives the operands' types for that."""
    type = p.trailing_type(op)
    if type.kind != "function":
        resolve(p, op, uses, short(type) if short else type)
        outputs: forms.Types = (type,)
    else:
        resolve(p, op, uses, type.inputs)
        outputs = type.outputs
    op.require(op.rule.results in (ANY, len(outputs)), f"has {len(outputs)} results, but gives {op.rule.results}")
    return outputs


def form(**names: str) -> Form:
    """`%a, %b, key = value {attributes} : signature`, where each key stands for the attribute that it names."""

    def parse(p: Parser, op: Operation) -> forms.Types:
        uses = p.uses()
        keywords(p, op, names)
        return signature(p, op, uses)

    return parse


PLAIN = form()


def generic_only(p: Parser, op: Operation) -> forms.Types:
    raise op.error(f'has no custom form; write "{op.name}"(...)')
