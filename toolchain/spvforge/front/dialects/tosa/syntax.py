"""The custom form that most ops of TOSA share, its enumerations and its types."""

import re
from collections.abc import Collection
from weakref import WeakKeyDictionary

from spvforge.diagnostics import SourceError
from spvforge.front.syntax import forms, types
from spvforge.front.syntax.attributes import UNIT, DialectAttribute
from spvforge.front.syntax.cursor import is_identifier
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import Operation

_ENUMERATED = ("mode", "nan_mode", "rounding_mode")
_STORAGE = re.compile(r"(?P<sign>i|si|u|ui)(?P<bits>\d{1,2})")
_TOSA_FILES: WeakKeyDictionary[Parser, bool] = WeakKeyDictionary()


def parse_type(p: Parser, name: str) -> types.SourceType | None:
    if name == "quant.uniform":
        return _parse_quantised(p)
    if name != "tosa.shape":
        return None
    p.expect("<")
    rank = p.integer()
    p.expect(">")
    return types.intern("tosa", f"!tosa.shape<{rank}>", payload=rank)


def _parse_quantised(p: Parser) -> types.SourceType | None:
    """As the integer that stores it, since TOSA's ops take scales and zero points from their operands alone.

    StableHLO's take them from the type, so with those it stays a type that is not supported.
    """
    if p not in _TOSA_FILES:
        dialects = {token.lstrip('"').partition(".")[0] for token in set(p.tokens) if "." in token}
        _TOSA_FILES[p] = "tosa" in dialects and dialects.isdisjoint(("stablehlo", "chlo"))
    storage = _STORAGE.fullmatch(p.peek(1)) if p.peek() == "<" else None
    if not storage or not _TOSA_FILES[p]:
        return None
    p.skip_brackets()
    return types.integer_type(int(storage["bits"]), "u" if "u" in storage["sign"] else "")


def parse_functional(p: Parser, op: Operation) -> forms.Types:
    """`%a, %b {attributes} : (type, type) -> type`. Since MLIR 22, an enumerant among the attributes is a bare word."""

    def entry() -> None:
        at = p.at
        name = p.string() if p.peek()[:1] == '"' else p.identifier("an attribute's name")
        if name in op.attrs:
            raise SourceError(f"the attribute '{name}' is given twice", at)
        if not p.accept("="):
            op.attrs[name] = UNIT
        else:
            op.attrs[name] = p.take() if name in _ENUMERATED and is_identifier(p.peek()) else p.attribute()

    uses = p.uses()
    if p.peek() == "{":
        p.bracketed("{", entry)
    return forms.functional_type(p, op, uses)


def enumerant(op: Operation, name: str, choices: Collection[str], default: str | None = None) -> str:
    """It is a string in MLIR 21, and then a bare word or `#tosa.name<WORD>`."""
    word = op.attrs.get(name, default)
    if isinstance(word, DialectAttribute):
        word = word.text.removesuffix(">").rpartition("<")[2]
    if not isinstance(word, str) or word not in choices:
        raise op.error(f"needs one of {', '.join(choices)} as '{name}'")
    return word


def ignores_nan(op: Operation) -> bool:
    return enumerant(op, "nan_mode", ("PROPAGATE", "IGNORE"), "PROPAGATE") == "IGNORE"
