"""The rows of the tables of instructions, and the signatures by which most of them are checked.

A signature such as `f: T s > T` has the kind of the type T (`i`nteger, `f`loat, `b`oolean or `a`ny), the operands and
the result. T is the scalar or vector type of the first operand written so. The other words are:

  s          T's scalar                        I, F, B    integers, floats or booleans in T's shape
  i, f, b    any scalar of that kind           4xi32, f32 just that type, whatever its sign
  T,I        a struct of two members
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from spvforge.front.lower.lowering import Lowering, types_of
from spvforge.front.spirv.lower.types import details
from spvforge.front.spirv.lower.values import from_scalars, ir_scalars, scalars_of
from spvforge.front.syntax.attributes import DialectAttribute
from spvforge.front.syntax.tree import ANY, Operation
from spvforge.front.syntax.types import SourceType, spell_types
from spvforge.ir.builder import Builder
from spvforge.ir.nodes import Value

Lower = Callable[[Lowering, Operation, list[Any]], Any]
Scalars = list[Value]
ONE_INT, TWO_INTS, THREE_INTS = "i: T > T", "i: T T > T", "i: T T T > T"
ONE_FLOAT, TWO_FLOATS, THREE_FLOATS = "f: T > T", "f: T T > T", "f: T T T > T"
_KINDS = {"i": "integers", "f": "floats", "b": "booleans", "a": "scalars or vectors"}


class Meaning(NamedTuple):
    lower: Lower
    operands: int = ANY
    results: int = 1
    attributes: tuple[str, ...] = ()  # for the operands that are not values, in the order of text and binary alike
    signature: str = ""


def words(op: Operation, name: str) -> list[str]:
    """The enumerants of an attribute, or none if it is absent."""
    value = op.attrs.get(name, [])
    given = value.items if isinstance(value, DialectAttribute) else [value] if isinstance(value, str) else value
    op.require(isinstance(given, list) and all(isinstance(word, str) for word in given), f"has a wrong '{name}'")
    return [word for text in given for word in text.split("|")]


def word(op: Operation, name: str, choices: Sequence[str]) -> str:
    given = words(op, name)
    if len(given) != 1 or given[0] not in choices:
        raise op.error(f"supports {', '.join(choices)} as '{name}', not {'|'.join(given) or 'nothing'}")
    return given[0]


def kind_of(type: SourceType) -> str:
    """The letter for the scalars of a scalar or vector type; empty for any other."""
    found, scalar = details(type), type.scalar
    if found.form not in ("scalar", "vector") or found.refusal:
        return ""
    return "f" if scalar.kind == "float" else "b" if scalar.bits == 1 else "i"


def _signless(type: SourceType) -> str:
    return "".join(f"{size}x" for size in type.shape) + type.scalar.name.lstrip("su")


def _fits(type: SourceType, word: str, primary: SourceType) -> bool:
    if "," in word:
        members = details(type).members if details(type).form == "struct" else ()
        return len(members) == 2 and all(_fits(m.type, part, primary) for m, part in zip(members, word.split(",")))
    if word == "T" and type is primary:
        return True
    if not kind_of(type):
        return False
    if word.lower() in _KINDS:
        return kind_of(type) == word.lower() and type.shape == (primary.shape if word.isupper() else ())
    return _signless(type) == {"T": _signless(primary), "s": _signless(primary.scalar)}.get(word, word)


def check(op: Operation, signature: str) -> None:
    kind, *expected = signature.replace(">", " ").split()
    given = types_of([*op.operands, *op.results])
    primary = given[expected.index("T") if "T" in expected and len(given) == len(expected) else 0]
    if refusal := next((details(type).refusal for type in given if details(type).refusal), ""):
        raise op.error(f"cannot be compiled: {refusal}")
    if not kind_of(primary) or kind[0] not in ("a", kind_of(primary)):
        raise op.error(f"works on {_KINDS[kind[0]]}, not on {primary}")
    if len(given) != len(expected) or not all(_fits(*pair, primary) for pair in zip(given, expected)):
        raise mistyped(op)


def mistyped(op: Operation) -> Exception:
    return op.error(f"cannot have the type {spell_types(types_of(op.operands))} -> {spell_types(types_of(op.results))}")


def whole(signature: str, build: Callable[..., Scalars], typed: bool = False) -> Meaning:
    """`build(b, *lists of scalars)` gives the result's scalars; if `typed`, it is also given the type of those.

    Integers may come in any width: they are extended by their sign, or truncated, to the result's.
    """

    def lower(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
        check(op, signature)
        b, result = lowering.b, op.results[0].type
        wanted = ir_scalars(lowering.types, result)
        b.count(len(wanted))
        built = build(b, *map(scalars_of, args), *(wanted[:1] if typed else ()))
        fitted = [value if value.type is type else b.resize(value, type, True) for value, type in zip(built, wanted)]
        return from_scalars(result, fitted)

    return Meaning(lower, len(signature.partition(">")[0].split()) - 1, signature=signature)


def each(signature: str, build: str | Callable[..., Any], typed: bool = False) -> Meaning:
    """`build` is an op of the IR, or `build(b, *scalars)`; for a struct, that gives a scalar of each member."""

    def build_all(b: Builder, *args: Any) -> Scalars:
        lists, rest = (args[:-1], args[-1:]) if typed else (args, ())
        length = max(map(len, lists))
        rows = zip(*(values * length if len(values) < length else values for values in lists))
        built = [b(build, *row) if isinstance(build, str) else build(b, *row, *rest) for row in rows]
        return [value for member in zip(*built) for value in member] if "," in signature else built

    return whole(signature, build_all, typed)


def require_integer(op: Operation, position: int) -> None:
    type = op.operands[position].type
    op.require(kind_of(type) == "i" and not type.shape, f"needs an integer as an index, not {type}")


def alike(first: SourceType, second: SourceType) -> bool:
    """Whether two types are the same, but for the signs of integers."""
    return first is second or (bool(kind_of(first) and kind_of(second)) and _signless(first) == _signless(second))
