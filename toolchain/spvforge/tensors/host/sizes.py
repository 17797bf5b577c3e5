"""Lets a program be asked for its results' sizes alone, if those follow from its arguments' sizes and scalars.

    body      ->      if query { what the sizes need } { body }

Sets `has_sizes` in the program's interface.
"""

from spvforge.ir import types
from spvforge.ir.attributes import Part
from spvforge.ir.builder import Values
from spvforge.ir.nodes import Function, Nest, Value, constant, instructions_in, root_of
from spvforge.ir.ops import PURE
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import I32
from spvforge.tensors.dataflow import needed


def _is_plain(instruction: Value) -> bool:
    """Whether it needs no buffer. The caller's own scalars never change."""
    if isinstance(instruction, Nest):
        nested = [value for block in instruction.blocks for value in instructions_in(block)]
        return instruction.op in ("if", "switch", "loop") and all(map(_is_plain, nested))
    is_scalar = instruction.op == "load" and root_of(instruction.args[0]).op == "argument"
    return (instruction.op in PURE or is_scalar) and instruction.type.space in ("", types.HOST)


class Sizes(Rewriter):
    def applies(self, function: Function) -> bool:
        return function.program is not None

    def body(self, old: Function, params: Values) -> Values:
        b, program = self.b, old.program
        assert program
        stores = [
            v for v in old.block.body if v.op == "store" and root_of(v.args[0]).attr == Part(program.sizes_position)
        ]
        code = needed(old.block.body, stores)
        has_sizes = all(_is_plain(value) for value in code if value not in stores)
        b.function.program = program._replace(has_sizes=has_sizes)
        query = b.pure("argument", types.elements_pointer(I32, 0, types.HOST), (), Part(program.query_position))
        is_query = b("ne", b.load(b.access(query, constant(I32, 0))), 0)
        return b.if_(is_query, lambda: self.copy(code if has_sizes else ()), lambda: self.inline(old.block))
