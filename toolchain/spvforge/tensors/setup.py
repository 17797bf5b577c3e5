"""Moves what depends on weights and constants alone into a `once` nest, which runs at a program's set-up.

    %w = stored weights                              %kept = once {
    %t = generate { ... element %w ... }      ->       %t = generate { ... element (stored weights) ... }
    ... element %t ...                                 yield buffer_of %t
                                                     }
                                                     ... element (stored %kept) ...

So transposed, packed and folded weights cost nothing in a run, and still no code depends on their values. Needs fusion.
Afterwards `weights` and `data` are only in that nest, which starts the function, and there is no `state`.
"""

from collections.abc import Iterator

from spvforge.ir.builder import Values
from spvforge.ir.nodes import Block, Function, Nest, Value, instructions_in, results_of
from spvforge.ir.ops import EFFECTS, PURE
from spvforge.ir.program_rules import is_buffer
from spvforge.ir.type_rules import types_of
from spvforge.tensors import build
from spvforge.tensors.dataflow import inputs_of
from spvforge.tensors.rewriter import TensorRewriter

_SOURCES = ("weights", "data")
_OBSERVED = ("printf", "assert", "call")


def _host_code(block: Block, is_certain: bool = True) -> Iterator[tuple[Value, bool]]:
    """Each instruction outside kernels and updates, and whether no branch guards it."""
    for value in block.body:
        yield value, is_certain
        if isinstance(value, Nest) and value.op in ("if", "switch", "loop"):
            for nested in value.blocks:
                yield from _host_code(nested, is_certain and value.op == "loop")


def known_at_setup(function: Function) -> dict[Value, None]:
    """The instructions and results that need no argument, in order. One under a branch might fail, so it is not."""
    known: dict[Value, None] = {}
    top_level = set(function.block.body)
    for value, is_certain in _host_code(function.block):
        if isinstance(value, Nest):
            can_move = value.op in ("generate", "update") and not _is_observed(value)
        elif value.op == "assert":
            can_move = value in top_level and value.args[0].op != "const"
        else:
            can_move = value.op in PURE and value.op not in ("argument", "state", "access", "generic", "reinterpret")
        is_safe = is_certain or value.op in (*_SOURCES, "stored")
        if can_move and is_safe and all(each in known or each.op in ("const", "undef") for each in inputs_of(value)):
            known.update(dict.fromkeys((value, *results_of(value))))
    return known


def _is_observed(nest: Nest) -> bool:
    observed = _OBSERVED if nest.op == "update" else EFFECTS
    return any(value.op in observed for value in instructions_in(nest.blocks[0]))


def _is_trivial(value: Value) -> bool:
    """Whether a tensor is empty or all of one value.

    Such a one is no slower to make than to copy, and an update would copy it.
    """
    return isinstance(value, Nest) and value.op == "generate" and not value.blocks[0].body


class Setup(TensorRewriter):
    def body(self, old: Function, params: Values) -> Values:
        b, known = self.b, known_at_setup(old)
        code = [value for value, _ in _host_code(old.block)]
        sources = [value for value in instructions_in(old.block) if value.op in _SOURCES]
        states = [value for value in instructions_in(old.block) if value.op == "state"]
        early = [value for value in code if value in known]
        # The run repeats the cheap steps that lead from the kept buffers to its tensors and scalars.
        made = [value for value in early if isinstance(value, Nest) and not _is_trivial(value)]
        kept = [*sources, *(result for nest in made for result in results_of(nest)), *states]
        self._gone: set[Value] = set()

        def set_up() -> Values:
            self.copy(sources)
            self.copy(early)
            by_name = {state.attr: state for state in states}
            own = {name: b.effect("unique", state.type, self.operands(state.args)) for name, state in by_name.items()}
            self.values.update((state, own[state.attr]) for state in states)
            return [new if is_buffer(new.type) else build.buffer_of(b, new) for new in self.operands(kept)]

        block = b.arm(set_up)
        distinct = list(dict.fromkeys(block.exit.args))
        given, block.exit = block.exit.args, block.exit._replace(args=tuple(distinct))
        buffers = dict(zip(distinct, b.nest("once", (), [block], types_of(distinct))))
        self._kept = {value: buffers[buffer] for value, buffer in zip(kept, given)}
        self._gone = {*sources, *states, *made, *(value for value in early if value.op == "assert")}
        return super().body(old, params)

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        return self._kept.get(old, old) if old in self._gone else super().instruction(old, args)

    def nest(self, old: Nest, args: tuple[Value, ...]) -> Values:
        if old not in self._gone:
            return super().nest(old, args)
        if old.op == "update":
            return [self._kept[result] for result in old.results]
        return [build.stored(self.b, self._kept[result], result.type.element, args) for result in old.results]
