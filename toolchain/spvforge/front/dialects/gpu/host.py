"""The gpu dialect's ops for a host's memory and streams, and where each op of the dialect may stand.

A program runs its ops in order, so waiting does nothing and a token holds nothing.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from spvforge.front.dialects.memref.access import copy_memref, ranked
from spvforge.front.dialects.memref.allocation import new_memref, parse_alloc
from spvforge.front.lower import buffers
from spvforge.front.lower.lowering import Lowering, set_results
from spvforge.front.lower.parallel_loops import HostLoops
from spvforge.front.syntax import forms
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import ANY, Operation, Rule, SourceValue
from spvforge.front.syntax.types import I32, intern
from spvforge.ir.nodes import Value

TOKEN = intern("gpu", "!gpu.async.token")


@dataclass
class Launching:
    """The launch whose body a program's lowering is in."""

    is_active: bool = False
    dynamic_memory: Value | None = None  # its bytes, as an i32
    memory: Value | None = None  # what stands for that, if the size is a constant


def for_kernels(rule: Rule) -> Rule:
    """The rule of an op that needs a grid around it."""

    def lower(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
        if op.name == "gpu.barrier" and lowering.on_host and lowering.states[HostLoops].is_in_workgroup:
            return None  # the loops over this workgroup's threads run one after another anyway
        is_placed = not lowering.in_program or lowering.states[Launching].is_active
        op.require(is_placed, "cannot be in host code; it must be inside a gpu.launch or a kernel")
        return rule.lower(lowering, op, args)

    return rule._replace(lower=lower)


def host_rule(
    parse: Callable[[Parser, Operation], forms.Types],
    lower: Callable[[Lowering, Operation, Sequence[SourceValue]], Any],
    results: int = 0,
) -> Rule:
    """The rule of an op that may wait for tokens, and may give one after its own `results`, of which it has 0 or 1.

    `parse` reads what follows the tokens, and `lower` is given the other operands.
    """

    def parse_all(p: Parser, op: Operation) -> forms.Types:
        token = [TOKEN] if p.accept("async") else []
        awaited = p.resolve_all(p.uses_in("["), TOKEN) if p.peek() == "[" else []
        own = parse(p, op)
        op.operands = awaited + op.operands
        return [*own, *token]

    def lower_all(lowering: Lowering, op: Operation, args: list[Any]) -> None:
        op.require(lowering.in_program, "needs a program's host code; name the host's function with --program NAME")
        op.require(lowering.on_host, "cannot be inside a kernel")
        op.require(len(op.results) >= results, "needs a result")
        tokens = op.results[results:]
        op.require_types(tokens, [TOKEN] if tokens else [], "its token")
        awaited = next((i for i, operand in enumerate(op.operands) if operand.type is not TOKEN), len(args))
        made = lower(lowering, op, op.operands[awaited:])
        set_results(op, [made, ()] if results else [()])

    return Rule(parse_all, lower_all, results=ANY, makes_a_program=True)


def _parse_alloc(p: Parser, op: Operation) -> forms.Types:
    p.accept("host_shared")
    return parse_alloc(p, op)


def _parse_operands(count: int) -> Callable[[Parser, Operation], forms.Types]:
    def parse(p: Parser, op: Operation) -> forms.Types:
        uses = p.uses()
        op.require(len(uses) == count, f"has {len(uses)} operands, but takes {count}")
        op.operands = p.resolve_all(uses, forms.trailing_types(p, op))
        return forms.nothing(p, op)

    return parse


def _parse_device(p: Parser, op: Operation) -> forms.Types:
    p.attribute_dictionary(op.attrs)
    op.operands = [p.resolve(p.use(), I32)]
    return ()


def _lower_wait(lowering: Lowering, op: Operation, operands: Sequence[SourceValue]) -> None:
    op.require(not operands, "takes only tokens")


def _lower_device(lowering: Lowering, op: Operation, operands: Sequence[SourceValue]) -> None:
    """The program's caller chooses the device."""
    op.require_types(operands, [I32], "its device")


def _lower_note(lowering: Lowering, op: Operation, operands: Sequence[SourceValue]) -> None:
    """Host and device see every buffer, and one is freed after its last use."""
    op.require(len(operands) == 1 and operands[0].type.kind in ("memref", "unranked_memref"), "needs one memref")


def _lower_memcpy(lowering: Lowering, op: Operation, operands: Sequence[SourceValue]) -> None:
    op.require(len(operands) == 2, "needs two memrefs")
    copy_memref(lowering, op, operands[1], operands[0])


def _lower_memset(lowering: Lowering, op: Operation, operands: Sequence[SourceValue]) -> None:
    op.require(len(operands) == 2, "needs a memref and a value")
    target, value = operands
    op.require_types([value], [ranked(op, target.type).element], "its value")
    buffers.fill(lowering, target.lowered, value.lowered)


RULES = {
    "alloc": host_rule(_parse_alloc, new_memref, results=1).reading("hostShared"),
    "dealloc": host_rule(_parse_operands(1), _lower_note),
    "memcpy": host_rule(_parse_operands(2), _lower_memcpy),
    "memset": host_rule(_parse_operands(2), _lower_memset),
    "wait": host_rule(forms.nothing, _lower_wait),
    "host_register": host_rule(_parse_operands(1), _lower_note),
    "host_unregister": host_rule(_parse_operands(1), _lower_note),
    "set_default_device": host_rule(_parse_device, _lower_device),
}
