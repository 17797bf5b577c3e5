"""Checks that a module keeps the contract of `nodes` and `ops`. A failure is a fault of the compiler."""

from collections.abc import Collection, Iterable

from spvforge.ir.analysis.dominance import dominator_tree
from spvforge.ir.attributes import Reduction, Update
from spvforge.ir.nodes import Block, Exit, Module, Nest, Value, all_functions, exit_operands, successors
from spvforge.ir.ops import FLOAT_CHOICES, OPS, OPTIONAL_ATTRIBUTES, REDUCTIONS
from spvforge.ir.type_rules import types_of
from spvforge.ir.types import BOOL

_UNPLACED = frozenset({"const", "aggregate", "undef", "spec", "variable", "global"})


class VerifyError(Exception):
    pass


def verify(module: Module, absent: Collection[str] = ()) -> None:
    """Raises VerifyError at the first fault. `absent` names the ops that the passes so far have promised to remove."""
    for function in all_functions(module):
        if left := function.ops.intersection(absent):
            raise VerifyError(f"@{function.name} still has {sorted(left)}")
        if function.linkage != "import":
            _Verifier().block(function.block)
            returned = types_of(function.block.exit.args)
            if returned != list(function.result_types):
                raise VerifyError(f"@{function.name} returns {returned}, not {list(function.result_types)}")


class _Verifier:
    def __init__(self) -> None:
        self.visible: dict[Value, None] = {}

    def use(self, values: Iterable[Value], user: str) -> None:
        for value in values:
            if value not in self.visible and value.op not in _UNPLACED:
                raise VerifyError(f"'{user}' uses a '{value.op}' that is not visible there")

    def forget(self, keep: int) -> None:
        while len(self.visible) > keep:
            self.visible.popitem()

    def block(self, block: Block) -> None:
        self.visible.update(dict.fromkeys(block.params))
        for value in block.body:
            self.use(value.args, value.op)
            _check_row(value)
            if isinstance(value, Nest):
                self.nest(value)
                self.visible.update(dict.fromkeys(value.results))
            else:
                self.visible[value] = None
        self.use(exit_operands(block.exit), block.exit.op)
        _check_exit(block.exit)

    def nest(self, nest: Nest) -> None:
        outside = len(self.visible)
        if nest.op == "graph":
            tree = dominator_tree(nest.blocks[0], successors)
            pending = [(nest.blocks[0], outside)]
            while pending:
                block, dominating = pending.pop()
                self.forget(dominating)
                self.block(block)
                pending += ((child, len(self.visible)) for child in tree[block])
        else:
            for block in nest.blocks:
                self.block(block)
                if nest.op != "loop":  # a loop's body sees its head
                    self.forget(outside)
        self.forget(outside)


def _check_row(value: Value) -> None:
    name, attr = value.op, value.attr
    if name not in OPS:
        raise VerifyError(f"unknown op '{name}'")
    op = OPS[name]
    found = None if attr is None else type(attr)
    if found is not op.attribute and not (attr is None and op.attribute in OPTIONAL_ATTRIBUTES):
        raise VerifyError(f"'{name}' cannot have {attr!r} as its attribute")
    if isinstance(attr, Update | Reduction) and attr != Update("exchange"):
        is_for_floats = attr.combiner in ("fadd", "fmul", *FLOAT_CHOICES)
        if attr.combiner not in REDUCTIONS or is_for_floats != (value.type.kind == "float"):
            raise VerifyError(f"'{name}' cannot combine {value.type} by '{attr.combiner}'")
    if not op.type_rule(value):
        results = types_of(value.results) if isinstance(value, Nest) else value.type
        raise VerifyError(f"'{name}' cannot take {types_of(value.args)} to {results}")


def _check_exit(exit: Exit) -> None:
    edges = {"yield": 0, "while": 0, "goto": 1, "branch": 2, "case": 1 + len(exit.cases)}
    if edges.get(exit.op) != len(exit.edges):
        raise VerifyError(f"'{exit.op}' cannot have {len(exit.edges)} edges")
    selector = exit.selector.type if exit.selector else None
    if exit.op == "case":
        fits = selector is not None and selector.kind == "int"
    else:
        fits = selector is (BOOL if exit.op in ("while", "branch") else None)
    if not fits:
        raise VerifyError(f"'{exit.op}' cannot choose by {selector}")
    for edge in exit.edges:
        if types_of(edge.args) != types_of(edge.target.params):
            raise VerifyError(f"an edge has {types_of(edge.args)}, not {types_of(edge.target.params)}")
