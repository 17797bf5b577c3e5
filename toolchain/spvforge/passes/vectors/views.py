"""Makes each vector access a plain one, of memory that is declared with vectors. Vulkan has no other kind.

    %v: <4 x f32> = vector_load(16) (access %a, %i * 4)    becomes    %v = load (access (reinterpret %a), %i)

A buffer is declared once more for each length, on the same binding. Workgroup memory cannot be, so it takes the
longest, and shorter accesses go to single elements of those.

Needs `wide_accesses` and the emulations. Afterwards there is no `vector_load` or `vector_store` on Vulkan.
"""

from spvforge.ir import types
from spvforge.ir.attributes import Global
from spvforge.ir.builder import Values
from spvforge.ir.formulas.packing import elements, wider_index
from spvforge.ir.nodes import Function, Value, blocks_in, exit_operands, instructions_in, root_of
from spvforge.ir.ops import MATRIX
from spvforge.ir.rewriter import Rewriter
from spvforge.ir.types import BUFFER, WORKGROUP, Type

_ACCESSES = ("vector_load", "vector_store")


def _moved(access: Value) -> Type:
    return access.type if access.op == "vector_load" else access.args[1].type


def _workgroup_lengths(function: Function) -> dict[Value, int]:
    """The longest access to each variable that can be declared with vectors."""
    lengths: dict[Value, int] = {}
    fixed = {root_of(value) for block in blocks_in(function.block) for value in exit_operands(block.exit)}
    for value in instructions_in(function.block):
        if value.op != "access":
            fixed.update(map(root_of, value.args) if value.op in MATRIX else value.args)
        if value.op in _ACCESSES and value.args[0].type.space == WORKGROUP:
            root, count = root_of(value.args[0]), _moved(value).count
            is_own = root.op == "global" and not root.args and root.attribute(Global).linkage == "internal"
            if function.kernel and is_own and root.type.element.count and root.type.element.count % count == 0:
                lengths[root] = max(lengths.get(root, 0), count)
    return {root: length for root, length in lengths.items() if root not in fixed}


class VectorViews(Rewriter):
    def applies(self, function: Function) -> bool:
        return self.target.api == "vulkan" and not function.ops.isdisjoint(_ACCESSES)

    def body(self, old: Function, params: Values) -> Values:
        self.rebuild_callees(old)
        self.retyped: dict[Value, Value] = {}
        for root, length in _workgroup_lengths(old).items():
            array = root.type.element
            type = types.elements_pointer(types.vector(array.element, length), array.count // length, WORKGROUP)
            self.retyped[root] = Value("global", type, (), root.attr, root.at)
        self.views: dict[tuple[Value, Type], Value] = {}
        for access in (value for value in instructions_in(old.block) if value.op in _ACCESSES):
            if (root := root_of(access.args[0])).type.space == BUFFER:
                type, param = types.elements_pointer(_moved(access), 0, BUFFER), params[old.block.params.index(root)]
                self.views[param, _moved(access)] = self.b.pure("reinterpret", type, (param,))
        return super().body(old, params)

    def _element(self, root: Value, index: Value) -> Value:
        b = self.b
        if root not in self.retyped:
            return b.access(root, index)
        length = self.retyped[root].type.element.element.count
        return b.access(self.retyped[root], b("lshr", index, length.bit_length() - 1), b("and", index, length - 1))

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        b = self.b
        if old.op == "access" and old.args[0] in self.retyped:
            return self._element(*args)
        if old.op not in _ACCESSES:
            return super().instruction(old, args)
        (root, index), type = self.operands(old.args[0].args), _moved(old)
        view = self.views.get((root, type)) or self.retyped.get(root)
        if view and view.type.element.element is type:
            pointer = b.access(view, wider_index(b, index, type.count))
            return b.effect("load" if old.op == "vector_load" else "store", old.type, (pointer, *args[1:]))
        pointers = [self._element(root, b("add", index, i)) for i in range(type.count)]
        if old.op == "vector_load":
            return b.construct(type, list(map(b.load, pointers)))
        for pointer, part in zip(pointers, elements(b, args[1])):
            b.store(pointer, part)
        return old
