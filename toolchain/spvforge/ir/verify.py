"""Checks that a module keeps the contract of `nodes` and `ops`. A failure is a fault of the compiler."""

from collections.abc import Collection, Iterable, Sequence

from spvforge.ir import ops
from spvforge.ir.analysis.dominance import dominator_tree
from spvforge.ir.nodes import Block, Module, Nest, Value, all_functions, exit_operands
from spvforge.ir.types import BOOL, Type

_UNPLACED = frozenset({"const", "aggregate", "undef", "spec", "variable", "global"})
_KNOWN = ops.PURE | ops.COLLECTIVE | ops.EFFECTS | {"load"}


class VerifyError(Exception):
    pass


def verify(module: Module, absent: Collection[str] = ()) -> None:
    """`absent` names the ops that the passes so far have promised to remove."""
    for function in all_functions(module):
        if left := function.ops.intersection(absent):
            raise VerifyError(f"@{function.name} still has {sorted(left)}")
        if function.linkage != "import":
            _Verifier().block(function.block)
            _expect(function.block.exit.args, function.result_types, f"the return of @{function.name}")


def _expect(values: Iterable[Value], expected: Iterable[Type], what: str) -> None:
    found, wanted = [value.type for value in values], list(expected)
    if found != wanted:
        raise VerifyError(f"{what} has {found}, not {wanted}")


def _types(values: Iterable[Value]) -> list[Type]:
    return [value.type for value in values]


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
            if isinstance(value, Nest):
                self.nest(value)
                self.visible.update(dict.fromkeys(value.results))
            else:
                _check_types(value)
                self.visible[value] = None
        self.use(exit_operands(block.exit), block.exit.op)
        for edge in block.exit.edges:
            _expect(edge.args, _types(edge.target.params), "an edge")

    def nest(self, nest: Nest) -> None:
        outside = len(self.visible)
        if nest.op == "call":
            _expect(nest.args, _types(nest.attr.block.params), "a call")
        elif nest.op == "loop":
            head, body = nest.blocks
            self.block(head)
            self.block(body)
            _expect(nest.args, _types(head.params), "a loop")
            _expect(body.exit.args, _types(head.params), "a loop's body")
        elif nest.op == "graph":
            tree = dominator_tree(nest.blocks[0], lambda block: [edge.target for edge in block.exit.edges])
            pending = [(nest.blocks[0], outside)]
            while pending:
                block, dominating = pending.pop()
                self.forget(dominating)
                self.block(block)
                pending += ((child, len(self.visible)) for child in tree[block])
        else:
            for block in nest.blocks:
                self.block(block)
                self.forget(outside)
        self.forget(outside)
        for block in nest.blocks[:1] if nest.op == "loop" else nest.blocks:
            if not block.exit.edges:
                _expect(block.exit.args, _types(nest.results), f"a block of '{nest.op}'")


def _check_types(value: Value) -> None:
    op, type, args = value.op, value.type, value.args
    expected: Sequence[Type] | None = None
    if op not in _KNOWN:
        raise VerifyError(f"unknown op '{op}'")
    if op in ("atomic", "reduce"):
        reduction = value.attr if op == "atomic" else value.attr[1]
        if reduction not in ops.REDUCTIONS and (op, reduction) != ("atomic", "exchange"):
            raise VerifyError(f"'{op}' cannot combine by '{reduction}'")
    if op in ops.INT_BINARY or op in ops.INT_UNARY or op in ops.FLOAT_ARITHMETIC or op in ops.COMPARE:
        expected = [args[0].type if op in ops.COMPARE else type] * len(args)
        if args[0].type.kind != ("float" if op in ops.FLOAT_ARITHMETIC or op in ops.FLOAT_COMPARE else "int"):
            raise VerifyError(f"'{op}' is applied to {args[0].type}")
    elif op == "select":
        expected = [BOOL, type, type]
    elif op == "construct":
        expected = [type.part(i) for i in range(type.count)]
    elif op in ops.MEMORY_ACCESS:
        element = args[0].type.element
        expected = [args[0].type] + [element] * (len(args) - 1)
        if op != "store":
            _expect([value], [element], f"the result of '{op}'")
    if expected is not None:
        _expect(args, expected, f"'{op}'")
