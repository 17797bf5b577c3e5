"""Reads the attributes that hold SPIR-V's enumerants, such as scopes and memory semantics, in any spelling."""

from collections.abc import Collection

from spvforge.front.syntax.attributes import DialectAttribute
from spvforge.front.syntax.tree import Operation


def enumerants(op: Operation, name: str) -> list[str]:
    """Those of an attribute, which has several if it is a mask. Empty if the attribute is absent."""
    given = op.attrs.get(name, [])
    if isinstance(given, DialectAttribute):
        given = given.items
    elif isinstance(given, str):
        given = [given]
    op.require(isinstance(given, list) and all(isinstance(text, str) for text in given), f"has a wrong '{name}'")
    return [word for text in given for word in text.split("|")]


def enumerant(op: Operation, name: str, supported: Collection[str]) -> str:
    """The only one of an attribute."""
    given = enumerants(op, name)
    if len(given) != 1 or given[0] not in supported:
        raise op.error(f"supports {', '.join(supported)} as '{name}', not {'|'.join(given) or 'nothing'}")
    return given[0]
