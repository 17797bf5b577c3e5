"""Builds functions. It folds constants and shares repeated pure instructions as it goes."""

from collections.abc import Callable, Iterable, Sequence

from spvforge import limits
from spvforge.diagnostics import SourceError
from spvforge.ir import fold, types
from spvforge.ir.attributes import Alignment, Builtin, Cases, FastMath, Part, Positions, Unrolling, Weights
from spvforge.ir.nodes import Attr, Block, Exit, Function, Nest, Value, constant, number, part_at, splatted, undefined
from spvforge.ir.ops import COMMUTATIVE, COMPARE, LOGICAL, SIGNED
from spvforge.ir.prune import prune
from spvforge.ir.types import BOOL, I32, VOID, Type, scalar_of, shaped_like

Values = Sequence[Value]
Arm = Callable[[], Values | None]


class Builder:
    """Appends to the current block. `b("add", x, 1)` is the short way: a number takes the type of its neighbour.

    Arithmetic takes vectors as it takes scalars, so one formula serves both.
    """

    __slots__ = ("_count", "_known", "at", "body", "function")

    def __init__(self, function: Function) -> None:
        self.function = function
        self.body = function.block.body
        self.at = function.at
        self._known: dict[tuple[str, tuple[Value, ...], Type, Attr], Value] = {}
        self._count = 0

    def finish(self, results: Values = ()) -> Function:
        self.function.block.exit = Exit("yield", tuple(results))
        prune(self.function)
        return self.function

    def __call__(self, op: str, *operands: Value | float, flags: FastMath | None = None) -> Value:
        type = next(operand.type for operand in operands if isinstance(operand, Value))
        args = tuple([operand if isinstance(operand, Value) else number(type, operand) for operand in operands])
        if len(args) == 2:
            return self.binary(op, args[0], args[1], flags)
        if op in ("ctpop", "ctlz") and scalar_of(type) is BOOL:
            return args[0] if op == "ctpop" else self.not_(args[0])
        return self.pure(op, shaped_like(type, BOOL) if op in COMPARE else type, args, flags)

    def pure(self, op: str, type: Type, args: tuple[Value, ...], attr: Attr = None) -> Value:
        """A pure instruction, without folding."""
        key = (op, args, type, attr)
        value = self._known.get(key)
        if value is None:
            self._known[key] = value = Value(op, type, args, attr, self.at)
            self.body.append(value)
        return value

    def effect(self, op: str, type: Type, args: tuple[Value, ...] = (), attr: Attr = None) -> Value:
        """An instruction that is never shared."""
        value = Value(op, type, args, attr, self.at)
        self.body.append(value)
        return value

    def count(self, instructions: int) -> None:
        """Notes that code has grown, by splitting vectors or inlining. Refuses a function that passes the limit."""
        self._count += instructions
        if self._count > limits.INSTRUCTIONS:
            raise SourceError(f"this function grows past the limit of {limits.INSTRUCTIONS:,} instructions", self.at)

    # Arithmetic

    def binary(self, op: str, left: Value, right: Value, flags: FastMath | None = None) -> Value:
        if not left.type.bits:
            return self._vector_binary(op, left, right, flags)
        type = BOOL if op in COMPARE else left.type
        if type is BOOL and left.type is BOOL and op not in LOGICAL:
            return self._on_booleans(op, left, right)
        if left.op == "const" and op in COMMUTATIVE:
            left, right = right, left
        if right.op == "const" and (folded := fold.fold_binary(op, type, left, right)):
            return folded
        args = (left, right)
        new = Value(op, type, args, flags, self.at)  # what `pure` does, without the call
        value = self._known.setdefault((op, args, type, flags), new)
        if value is new:
            self.body.append(new)
        return value

    def _vector_binary(self, op: str, left: Value, right: Value, flags: FastMath | None) -> Value:
        type = shaped_like(left.type, BOOL) if op in COMPARE else left.type
        if left.type.element is BOOL and op not in LOGICAL:
            return self._on_booleans(op, left, right)
        if left.op == "aggregate" and op in COMMUTATIVE:
            left, right = right, left
        folded = fold.fold_vectors(op, type, left, right) if right.op == "aggregate" else None
        return folded or self.pure(op, type, (left, right), flags)

    def _on_booleans(self, op: str, left: Value, right: Value) -> Value:
        """Builds an integer op that `i1` lacks, from a logical one or in 32 bits."""
        if op in ("add", "sub", "mul"):
            return self.binary("and" if op == "mul" else "xor", left, right)
        if op in ("smulhi", "umulhi"):
            return constant(left.type, 0)
        left, right = (self.resize(operand, I32, op in SIGNED) for operand in (left, right))
        return self.resize(self.binary(op, left, right), BOOL)

    def convert(self, op: str, value: Value, type: Type, flags: FastMath | None = None) -> Value:
        """Converts by an op in CONVERT.

        For a vector, a scalar `type` is that of the new elements, unless a bitcast joins them all in it.
        """
        source = value.type
        if (
            source.kind == "vector"
            and type.bits
            and (op != "bitcast" or source.element.bits * source.count != type.bits)
        ):
            type = shaped_like(source, type)
        if op in ("sitofp", "uitofp") and scalar_of(source) is BOOL:
            return self.select(value, number(type, -1 if op == "sitofp" else 1), 0)
        if op in ("fptosi", "fptoui") and scalar_of(type) is BOOL:
            return self.resize(self.convert("fptosi", value, I32), BOOL)
        return fold.fold_conversion(op, type, value) or self.pure(op, type, (value,), flags)

    def resize(self, value: Value, type: Type, signed: bool = False) -> Value:
        """Truncates or extends an integer, as the widths demand."""
        if scalar_of(type).bits < scalar_of(value.type).bits:
            return self.convert("trunc", value, type)
        return self.convert("sext" if signed else "zext", value, type)

    def bits(self, value: Value) -> Value:
        """A scalar's bits, as an integer; or those of each element."""
        return self.convert("bitcast", value, shaped_like(value.type, types.integer(scalar_of(value.type).bits)))

    def select(self, condition: Value, if_true: Value | float, if_false: Value | float) -> Value:
        """Chooses by a condition. One of the choices may be a number, which takes the type of the other."""
        if not isinstance(if_true, Value):
            assert isinstance(if_false, Value)
            if_true = number(if_false.type, if_true)
        elif not isinstance(if_false, Value):
            if_false = number(if_true.type, if_false)
        args = (condition, if_true, if_false)
        return fold.fold_select(*args) or self.pure("select", if_true.type, args)

    def not_(self, value: Value) -> Value:
        return self.binary("xor", value, constant(value.type, -1))

    def builtin(self, name: str, dimension: int | None, type: Type) -> Value:
        kernel = self.function.kernel
        if kernel and dimension is not None and kernel.size_ids[dimension] is None:
            size = kernel.workgroup_size[dimension]
            if name == "WorkgroupSize":
                return constant(type, size)
            if name == "LocalInvocationId" and size == 1:
                return constant(type, 0)
        return self.pure("builtin", type, (), Builtin(name, dimension))

    # Composites and memory

    def construct(self, type: Type, parts: Values) -> Value:
        return fold.fold_construct(type, tuple(parts)) or self.pure("construct", type, tuple(parts))

    def extract(self, composite: Value, index: int) -> Value:
        return fold.fold_extract(composite, index) or self.pure(
            "extract", composite.type.part(index), (composite,), Part(index)
        )

    def splat(self, scalar: Value, count: int) -> Value:
        type = types.vector(scalar.type, count)
        if scalar.op in ("const", "undef"):
            return constant(type, scalar.literal) if scalar.op == "const" else undefined(type)
        return self.pure("splat", type, (scalar,))

    def permute(self, vectors: Values, positions: Iterable[int]) -> Value:
        """A vector of the elements at `positions`, which count through one vector or two."""
        args, sources = tuple(vectors), tuple(positions)
        type = types.vector(args[0].type.element, len(sources))
        return fold.fold_permute(type, args, sources) or self.pure("permute", type, args, Positions(sources))

    def variable(self, type: Type) -> Value:
        return Value("variable", types.pointer(type, types.FUNCTION), at=self.at)

    def access(self, pointer: Value, *indices: Value) -> Value:
        if not indices:
            return pointer
        if pointer.op == "generic":
            pointer = pointer.args[0]
        base, shape = scalar_of(pointer.type), pointer.type
        type = base.element
        for index in indices:
            type = part_at(type, index)
            if not index.type.bits:  # a vector of indices gives a vector of pointers
                shape = index.type
        args = pointer.args + indices if pointer.op == "access" else (pointer, *indices)
        return self.pure("access", shaped_like(shape, types.pointer(type, base.space)), args)

    def generic(self, pointer: Value) -> Value:
        type = shaped_like(pointer.type, types.generic_pointer(scalar_of(pointer.type).element))
        return pointer if pointer.type is type else self.pure("generic", type, (pointer,))

    def load(self, pointer: Value) -> Value:
        return self.effect("load", pointer.type.element, (pointer,))

    def store(self, pointer: Value, value: Value) -> None:
        self.effect("store", VOID, (pointer, value))

    def vector_load(self, place: Value, count: int, alignment: int, mask: Value | None = None) -> Value:
        """Loads `count` elements in a row from `place`; or gathers them, if it is a vector of pointers."""
        op = "gather" if place.type.kind == "vector" else "vector_load"
        type = types.vector(scalar_of(place.type).element, count)
        return self.effect(op, type, (place, *_if_needed(mask)), Alignment(alignment))

    def vector_store(self, place: Value, vector: Value, alignment: int, mask: Value | None = None) -> None:
        op = "scatter" if place.type.kind == "vector" else "vector_store"
        self.effect(op, VOID, (place, vector, *_if_needed(mask)), Alignment(alignment))

    # Control flow

    def enter(self, block: Block) -> tuple[list[Value], int]:
        """Makes `block` the current one, until `leave` is given the result."""
        outer = (self.body, len(self._known))
        self.body = block.body
        return outer

    def leave(self, outer: tuple[list[Value], int]) -> None:
        self.body, visible = outer
        known = self._known
        for _ in range(len(known) - visible):
            known.popitem()

    def nest(
        self, op: str, args: Values, blocks: list[Block], result_types: Sequence[Type], attr: Attr = None
    ) -> list[Value]:
        nest = Nest(op, args, blocks, result_types, attr, self.at)
        self.body.append(nest)
        return list(nest.results)

    def call(self, callee: Function, args: Values) -> list[Value]:
        return self.nest("call", args, [], callee.result_types, callee)

    def arm(self, build: Arm) -> Block:
        """A block that holds what `build` builds, and yields what it returns."""
        return self.block((), lambda _: build())

    def block(self, param_types: Sequence[Type], build: Callable[[list[Value]], Values | None]) -> Block:
        """Like `arm`, with parameters."""
        block, at = Block(param_types), self.at
        outer = self.enter(block)
        block.exit = Exit("yield", tuple(build(list(block.params)) or ()))
        self.leave(outer)
        self.at = at
        return block

    def if_(
        self, condition: Value, then: Arm, otherwise: Arm = lambda: (), weights: Weights | None = None
    ) -> list[Value]:
        if condition.op == "const":
            return list((then if condition.literal else otherwise)() or ())
        return self.choose("if", condition, [self.arm(then), self.arm(otherwise)], weights)

    def switch(self, selector: Value, cases: Sequence[int], arms: Sequence[Arm]) -> list[Value]:
        """Builds a switch, or just the arm that a constant takes. `arms` has the default first."""
        if selector.op == "const" or not cases:
            taken = next((arm for case, arm in zip(cases, arms[1:]) if case == selector.literal), arms[0])
            return list(taken() or ())
        selector = self.resize(selector, I32) if selector.type is BOOL else selector
        return self.choose("switch", selector, [self.arm(arm) for arm in arms], Cases(tuple(cases)))

    def choose(self, op: str, selector: Value, arms: list[Block], attr: Attr) -> list[Value]:
        """An if or switch over finished arms. What all of them yield alike is not made a result."""
        columns = list(zip(*(arm.exit.args for arm in arms)))
        trivial = op == "if" and not attr and not arms[0].body and not arms[1].body
        if trivial and all(column[0].type.bits for column in columns):
            return [self.select(selector, *column) for column in columns]
        varying = [i for i, column in enumerate(columns) if column.count(column[0]) < len(column)]
        for arm in arms:
            arm.exit = Exit("yield", tuple([arm.exit.args[i] for i in varying]))
        results = dict(zip(varying, self.nest(op, (selector,), arms, [columns[i][0].type for i in varying], attr)))
        return [results.get(i, column[0]) for i, column in enumerate(columns)]

    def loop(
        self,
        initial: Values,
        head: Callable[[list[Value]], tuple[Value, Values]],
        body: Callable[[list[Value], Values], Values],
        weights: Weights | None = None,
        unrolling: Unrolling | None = None,
    ) -> list[Value]:
        """Builds a loop whose params start as `initial`, and gives its results.

        `head(params)` gives whether to go on, and the results. `body(params, results)` gives the next params.
        """
        head_block, at = Block([value.type for value in initial]), self.at
        outer = self.enter(head_block)
        condition, results = head(list(head_block.params))
        head_block.exit = Exit("while", tuple(results), condition, weights=weights)
        body_block = self.arm(lambda: body(list(head_block.params), results))
        self.leave(outer)
        self.at = at
        return self.nest("loop", initial, [head_block, body_block], [value.type for value in results], unrolling)

    def for_(
        self,
        bounds: tuple[Value, Value, Value],
        initial: Values,
        body: Callable[[Value, Values], Values | None],
        compare: str = "slt",
        unrolling: Unrolling | None = None,
    ) -> list[Value]:
        """Counts from, to and by `bounds`. `body(counter, carried)` gives the next carried values."""
        start, stop, step = bounds

        def advance(params: list[Value], carried: Values) -> Values:
            at = self.at
            following = body(params[0], carried) or ()
            self.at = at
            return [self.binary("add", params[0], step), *following]

        def test(params: list[Value]) -> tuple[Value, Values]:
            return self.binary(compare, params[0], stop), params[1:]

        return self.loop([start, *initial], test, advance, unrolling=unrolling)


def _if_needed(mask: Value | None) -> Values:
    """The mask as a list of operands, which is empty if all lanes are active."""
    return [mask] if mask and splatted(mask) is not constant(BOOL, 1) else []
