"""Lets the kernels that compute a result write it straight into the caller's buffer. Any other result is copied there.

    %r = new_buffer %n                 %r = result_buffer %n
    dispatch @f %r             ->      dispatch @f %r
    deliver %r, %n

Afterwards there is no `deliver`.
"""

from spvforge.ir.builder import Values
from spvforge.ir.nodes import Function, Value
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import VOID


class Results(Rewriter):
    def applies(self, function: Function) -> bool:
        return "deliver" in function.ops

    def body(self, old: Function, params: Values) -> Values:
        top_level = set(old.block.body)
        self._in_place: dict[Value, Value] = {}  # the `deliver` of each new buffer that can be the caller's
        for value in old.block.body:
            buffer = value.args[0] if value.op == "deliver" else None
            if buffer and buffer.op == "new_buffer" and buffer in top_level and buffer.args[0] is value.args[1]:
                self._in_place.setdefault(buffer, value)
        return super().body(old, params)

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        b = self.b
        if old in self._in_place:
            return b.effect("result_buffer", old.type, args, self._in_place[old].attr)
        if old.op != "deliver":
            return super().instruction(old, args)
        if self._in_place.get(old.args[0]) is not old:
            b.effect("copy", VOID, (b.effect("result_buffer", args[0].type, args[1:], old.attr), *args))
        return old
