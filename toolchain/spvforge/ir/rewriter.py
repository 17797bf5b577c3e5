"""The base of every pass: builds a function again, instruction by instruction."""

from collections.abc import Iterable
from functools import partial

from spvforge.diagnostics import SourceError
from spvforge.ir import types
from spvforge.ir.attributes import Builtin, FastMath, Part
from spvforge.ir.builder import Builder, Values
from spvforge.ir.nodes import (
    Attr,
    Block,
    Edge,
    Exit,
    Function,
    Module,
    Nest,
    Value,
    aggregate,
    all_functions,
    constant,
    undefined,
)
from spvforge.ir.ops import CONVERT, ELEMENTWISE, PURE
from spvforge.ir.types import Type


class Rewriter:
    """Copies a module. A pass overrides `applies`, and `instruction`, `nest` or `scalar_type` for what it changes."""

    b: Builder

    def __init__(self, module: Module) -> None:
        self.module = module
        self.target = module.target
        self.values: dict[Value, Value] = {}
        self._functions: dict[Function, Function] = {}
        self._types: dict[Type, Type] = {}

    def run(self) -> Module:
        if not any(map(self.applies, all_functions(self.module))):
            return self.module
        return self.module._replace(functions=[self.function(function) for function in self.module.functions])

    def applies(self, function: Function) -> bool:
        """The pass's trigger: whether it would change `function` itself. Callers are rebuilt too."""
        return True

    def function(self, old: Function) -> Function:
        if "call" not in old.ops and not self.applies(old):
            return old
        if old not in self._functions:
            try:
                self._functions[old] = self._rebuild(old)
            except SourceError as error:
                raise error.locate(old.at) from None
        return self._functions[old]

    def _rebuild(self, old: Function) -> Function:
        new = Function(old.name, *self.signature(old), old.linkage, old.kernel, old.at)
        new.names, new.program = old.names, old.program
        if old.linkage == "import":
            return new
        caller = getattr(self, "b", None)
        self.b = Builder(new)
        self.b.finish(self.body(old, new.block.params))
        self.b = caller or self.b
        return new

    def signature(self, old: Function) -> tuple[list[Type], list[Type]]:
        return [self.type(param.type) for param in old.block.params], [self.type(type) for type in old.result_types]

    def body(self, old: Function, params: Values) -> Values:
        """Builds the new function's body, and gives its results."""
        return self.inline(old.block, params)

    def rebuild_callees(self, old: Function) -> None:
        """Rebuilds all that `old` calls. A pass with state for one function does so before it sets that state."""
        for callee in old.callees:
            self.function(callee)

    def body_with(self, memories: dict[Value, Value], old: Function, params: Values) -> Values:
        """Builds the body with new forms of some memories, which another kernel may hold differently."""
        self.values |= memories
        results = self.inline(old.block, params)
        for memory in memories:
            del self.values[memory]
        return results

    # Types

    def scalar_type(self, type: Type) -> Type:
        return type

    def type(self, old: Type) -> Type:
        if old not in self._types:
            self._types[old] = self.scalar_type(old) if old.bits else self.composite_type(old)
        return self._types[old]

    def type_of(self, old: Value) -> Type:
        """The new type of a value. A pass overrides this if values of one type get different ones.

        `instruction` does not ask it, so such a pass overrides that too.
        """
        return self.type(old.type)

    def composite_type(self, old: Type) -> Type:
        if old.kind == "pointer":
            return types.pointer(self.type(old.element), old.space)
        if old.kind == "tensor":
            return types.tensor(self.type(old.element), old.count)
        if old.kind == "matrix":
            return types.matrix(self.type(old.element), *old.shape, old.use)
        if old.kind == "struct":
            return types.struct(tuple(map(self.type, old.members)), old.offsets)
        if old.kind == "array":
            return types.array(self.type(old.element), old.count, old.stride)
        if old.kind == "vector":
            element = self.type(old.element)
            if element.bits or element.kind == "pointer":
                return types.vector(element, old.count)
            return types.array(element, old.count, types.stride_of(old))
        return old

    # Values

    def value(self, old: Value) -> Value:
        new = self.values.get(old)
        if new is None:
            new = self.values[old] = self.unplaced(old)
        return new

    def operands(self, old: Iterable[Value]) -> tuple[Value, ...]:
        values = self.values
        return tuple([values.get(value) or self.value(value) for value in old])

    def unplaced(self, old: Value) -> Value:
        """The new form of a value that stands in no block."""
        type = self.type_of(old)
        if old.op == "const":
            return constant(type, old.literal)
        if old.op == "aggregate":
            return aggregate(type, self.operands(old.args))
        if old.op == "undef":
            return undefined(type)
        assert old.op in ("spec", "variable", "global"), f"'{old.op}' is used before its definition"
        return old if type is old.type else Value(old.op, type, self.operands(old.args), old.attr, old.at)

    # Instructions

    def inline(self, block: Block, params: Values = ()) -> Values:
        """Builds the instructions of `block` in the current one. Gives the operands of its exit."""
        self.values.update(zip(block.params, params))
        self.copy(block.body)
        return self.operands(block.exit.args)

    def copy(self, instructions: Iterable[Value]) -> None:
        values, b = self.values, self.b
        for old in instructions:
            b.at = old.at
            args = tuple([values.get(value) or self.value(value) for value in old.args])
            try:
                if isinstance(old, Nest):
                    values.update(zip(old.results, self.nest(old, args)))
                else:
                    values[old] = self.instruction(old, args)
            except SourceError as error:
                raise error.locate(old.at) from None

    def instruction(self, old: Value, args: tuple[Value, ...]) -> Value:
        """The new form of `old`, given the new forms of its operands."""
        return self.emit(old.op, self._types.get(old.type) or self.type(old.type), args, old.attr)

    def emit(self, op: str, type: Type, args: tuple[Value, ...], attr: Attr = None) -> Value:
        b = self.b
        if op not in PURE:
            return b.effect(op, type, args, attr)
        if op == "access":
            return b.access(*args)
        if op == "construct":
            return b.construct(type, args)
        if len(args) == 2 and (args[0].type.bits or op in ELEMENTWISE) and op != "at":
            return b.binary(op, args[0], args[1], attr if isinstance(attr, FastMath) else None)
        if op in CONVERT:
            return b.convert(op, args[0], type, attr if isinstance(attr, FastMath) else None)
        if op == "select":
            return b.select(*args)
        if op == "extract" and isinstance(attr, Part):
            return b.extract(args[0], attr.position)
        if op == "splat" and type.kind == "vector":
            return b.splat(args[0], type.count)
        if isinstance(attr, Builtin):
            return b.builtin(attr.name, attr.dimension, type)
        return b.generic(args[0]) if op == "generic" else b.pure(op, type, args, attr)

    def nest(self, old: Nest, args: tuple[Value, ...]) -> Values:
        """The results of the new form of `old`."""
        b = self.b
        if old.op == "call":
            return b.call(self.function(old.callee), args)
        if old.op == "loop":
            head, body = old.blocks
            build_head = partial(self.loop_head, head)
            return b.loop(args, build_head, lambda *_: self.inline(body), head.exit.weights, old.unrolling)
        if old.op == "graph":
            return self._graph(old)
        arms = [partial(self.inline, block) for block in old.blocks]
        if old.op == "if":
            return b.if_(args[0], arms[0], arms[1], old.weights)
        if old.op == "switch":
            return b.switch(args[0], old.cases, arms)
        (block,) = old.blocks
        new = b.block([self.type_of(param) for param in block.params], partial(self.inline, block))
        return b.nest(old.op, args, [new], [self.type_of(result) for result in old.results], old.attr)

    def loop_head(self, head: Block, params: Values) -> tuple[Value, Values]:
        results = self.inline(head, params)
        assert head.exit.selector
        return self.value(head.exit.selector), results

    def _graph(self, old: Nest) -> Values:
        blocks = {block: Block([self.type_of(param) for param in block.params]) for block in old.blocks}
        for source, block in blocks.items():
            outer = self.b.enter(block)
            args = tuple(self.inline(source, block.params))
            exit = source.exit
            edges = tuple(Edge(blocks[edge.target], self.operands(edge.args)) for edge in exit.edges)
            block.exit = Exit(
                exit.op, args, exit.selector and self.value(exit.selector), edges, exit.cases, exit.weights
            )
            self.b.leave(outer)
        self.b.at = old.at
        return self.b.nest("graph", (), list(blocks.values()), [self.type_of(result) for result in old.results])
