"""Shardy's notes on how JAX would spread tensors over devices. A program runs on one, where they change no value."""

from typing import Any

from spvforge.front.dialects.builtin import misplaced
from spvforge.front.lower.dialect import Dialect
from spvforge.front.lower.lowering import Lowering, set_results, types_of
from spvforge.front.syntax import forms
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import Operation, Rule


def _skip_note(p: Parser) -> None:
    if p.peek() != "<":
        raise p.expected("'<'")
    p.skip_brackets()


def _parse_mesh(p: Parser, op: Operation) -> forms.Types:
    op.attrs["sym_name"] = p.symbol()
    p.expect("=")
    _skip_note(p)
    p.attribute_dictionary(op.attrs)
    return ()


def _parse_sharding(p: Parser, op: Operation) -> forms.Types:
    use = p.use()
    _skip_note(p)
    type = p.trailing_type(op)
    op.operands = p.resolve_all([use], type)
    return (type,)


def _lower_sharding(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    op.require_types(op.results, types_of(op.operands), "its result")
    set_results(op, args)


_SHARDING = Rule(_parse_sharding, _lower_sharding, 1).reading("sharding")

DIALECT = Dialect(
    {
        "mesh": Rule(_parse_mesh, misplaced, 0, 0).reading("sym_name mesh"),
        "reshard": _SHARDING,
        "sharding_constraint": _SHARDING,
    },
    why_unsupported={"manual_computation": "a program runs on one device; export the function without shard_map"}.get,
)
