"""Checks how a function uses the memory that it declares.

Needs inlined code. Afterwards there is no `allocate` and nothing writes to a constant.
"""

from collections.abc import Iterator

from spvforge.diagnostics import SourceError
from spvforge.ir.analysis.dominance import dominator_tree
from spvforge.ir.analysis.pointers import Origins, memory_of
from spvforge.ir.nodes import Block, Function, Module, Nest, Value, all_functions, instructions_in, successors
from spvforge.ir.ops import MEMORY_ACCESS
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import CONSTANT


class Allocations(Rewriter):
    def run(self) -> Module:
        for function in all_functions(self.module):
            if "allocate" in function.ops:
                _check_not_carried(function.block, Origins(function), {})
            if any(type.space == CONSTANT for type in function.types):
                _check_constants(function)
        return super().run()

    def applies(self, function: Function) -> bool:
        return "allocate" in function.ops

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        return old if old.op == "allocate" else super().instruction(old, args)


def _reached(origins: Origins, pointer: Value) -> Iterator[Value]:
    return map(memory_of, origins.of(pointer))


def _check_not_carried(block: Block, origins: Origins, carried: dict[Value, None]) -> None:
    """An allocation has one piece of memory however often it runs, so no older one may be in reach when it does.

    `carried` has what the visible block parameters may lead into. Those of `block` are added to it.
    """
    for param in block.params:
        carried.update(dict.fromkeys(_reached(origins, param) if param.type.kind == "pointer" else ()))
    outside = len(carried)
    for value in block.body:
        if value.op == "allocate" and value.args[0] in carried:
            raise SourceError(
                "this memory is carried into a later iteration, where it is allocated again, and a kernel has no heap; "
                "allocate it before the loop and copy into it",
                value.at,
            )
        if isinstance(value, Nest) and value.blocks:
            tree = _dominated(value)
            pending = [(nested, outside) for nested in (value.blocks[:1] if tree else value.blocks)]
            while pending:
                nested, visible = pending.pop()
                _forget(carried, visible)
                _check_not_carried(nested, origins, carried)
                pending += ((child, len(carried)) for child in tree.get(nested, ()))
            _forget(carried, outside)


def _dominated(nest: Nest) -> dict[Block, list[Block]]:
    """The blocks that see each block's parameters directly."""
    if nest.op == "graph":
        return dominator_tree(nest.blocks[0], successors)
    return {nest.blocks[0]: nest.blocks[1:]} if nest.op == "loop" else {}


def _forget(carried: dict[Value, None], keep: int) -> None:
    while len(carried) > keep:
        carried.popitem()


def _check_constants(function: Function) -> None:
    origins = Origins(function)
    for value in instructions_in(function.block):
        if value.op in MEMORY_ACCESS and value.op != "load":
            for origin in _reached(origins, value.args[0]):
                if origin.type.space == CONSTANT:
                    message = "this may write to a global, which a kernel can only read; pass it as an argument"
                    raise SourceError(message, value.at, [("the global is defined here", origin.at)])
