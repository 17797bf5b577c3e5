"""The ops of TOSA that work element by element, and broadcast their operands."""

from collections.abc import Callable, Sequence
from functools import partial, reduce

from spvforge.front.dialects.tosa import operands
from spvforge.front.dialects.tosa.operands import converted, is_unsigned, offset_by, rule
from spvforge.front.dialects.tosa.scaling import apply_scale
from spvforge.front.dialects.tosa.syntax import ignores_nan
from spvforge.front.lower import tensors
from spvforge.front.lower.constants import scalar_constant
from spvforge.front.lower.lowering import Lowering
from spvforge.front.lower.tensor_checks import agreed_size, one_element_type
from spvforge.front.lower.tensor_values import Tensor
from spvforge.front.syntax.attributes import Number
from spvforge.front.syntax.tree import Operation, Rule
from spvforge.front.syntax.types import I1, SourceType
from spvforge.ir import types as ir
from spvforge.ir.builder import Builder, Values
from spvforge.ir.floats import float_value
from spvforge.ir.formulas import compound
from spvforge.ir.nodes import Value, constant, number, signed

Formula = str | Callable[..., Value]  # an op of the IR, or a function of a Builder and scalars


def _broadcast_size(lowering: Lowering, op: Operation, sizes: Values) -> Value:
    """The size that all of `sizes` broadcast to. A dynamic one may turn out to be 1."""
    b = lowering.b
    others = sorted(
        dict.fromkeys(size for size in sizes if not size.is_literal(1)), key=lambda size: size.op != "const"
    )
    if len(others) < 2:
        return others[0] if others else sizes[0]
    whole = reduce(lambda first, size: b.select(b("eq", first, 1), size, first), others)
    for size in others:
        fits = b("or", b("eq", size, whole), b("eq", size, 1))
        tensors.require(lowering, op, fits, "has operands whose sizes differ, and are not 1")
    return whole


def _mapped(
    lowering: Lowering, op: Operation, args: Sequence[Tensor], element: SourceType, formula: Callable[..., Value]
) -> Tensor:
    b, zero = lowering.b, lowering.types.index_constant(0)
    op.require(len({len(tensor.sizes) for tensor in args}) == 1, "needs operands of one rank")
    sizes = [_broadcast_size(lowering, op, column) for column in zip(*(tensor.sizes for tensor in args))]

    def read(tensor: Tensor, indices: Values) -> Value:
        triples = zip(indices, tensor.sizes, sizes)
        at = [b.select(b("eq", own, 1), zero, i) if own is not whole else i for i, own, whole in triples]
        scalar: Value = tensor.read(b, at)
        return scalar

    return operands.make_result(lowering, op, element, sizes, lambda at: formula(*(read(each, at) for each in args)))


def _simple(
    count: int,
    floats: Formula | None = None,
    integers: Formula | None = None,
    unsigned: Formula | None = None,
    booleans: Formula | None = None,
    gives: SourceType | None = None,
) -> Rule:
    """An op with a formula for each kind of element that it takes."""

    def lower(lowering: Lowering, op: Operation, *args: Tensor) -> Tensor:
        element = one_element_type(op, args)
        if element.kind == "float":
            formula = floats
        elif element.bits == 1:
            formula = booleans
        else:
            formula = unsigned if unsigned and is_unsigned(element) else integers
        if formula is None:
            raise op.error(f"does not work on {element}")
        build = partial(lowering.b, formula) if isinstance(formula, str) else partial(formula, lowering.b)
        return _mapped(lowering, op, args, gives or element, build)

    return rule(lower, count)


def _sigmoid(b: Builder, x: Value) -> Value:
    wide = x if x.type.bits >= 32 else compound.convert_float(b, x, ir.F32)
    result = b("fdiv", 1, b("fadd", b("exp", b("fneg", wide)), 1))
    return result if wide is x else compound.convert_float(b, result, x.type)


def _divide(b: Builder, x: Value, y: Value) -> Value:
    """A signed division that cannot trap, as a CPU's would on 0, and on -1 with the lowest integer."""
    may_trap = b("ult", b("add", y, 1), 2)
    return b.select(may_trap, b("mul", x, y), b("sdiv", x, b.select(may_trap, 1, y)))


def _shift(name: str, b: Builder, x: Value, amount: Value) -> Value:
    return b(name, x, b("umin", amount, x.type.bits - 1))


def _lower_right_shift(lowering: Lowering, op: Operation, *args: Tensor) -> Tensor:
    b, element, rounds = lowering.b, one_element_type(op, args), op.attribute("round", int)
    operands.require_kind(op, "int", element)
    shift = partial(_shift, "lshr" if is_unsigned(element) else "ashr", b)

    def shifted(x: Value, amount: Value) -> Value:
        if not rounds:
            return shift(x, amount)
        last_lost = b("and", shift(x, b("sub", amount, 1)), 1)
        return b("add", shift(x, amount), b.select(b("eq", amount, 0), 0, last_lost))

    return _mapped(lowering, op, args, element, shifted)


def _extreme(op: Operation, which: str, element: SourceType, b: Builder, x: Value, y: Value) -> Value:
    """The minimum or the maximum, as `which` is min or max."""
    if element.kind == "float":
        return compound.combine(b, f"{which}imumnum" if ignores_nan(op) else f"{which}imum", x, y)
    return b(f"{'u' if is_unsigned(element) else 's'}{which}", x, y)


def _lower_extreme(which: str, lowering: Lowering, op: Operation, *args: Tensor) -> Tensor:
    element = one_element_type(op, args)
    return _mapped(lowering, op, args, element, partial(_extreme, op, which, element, lowering.b))


def _lower_clamp(lowering: Lowering, op: Operation, x: Tensor) -> Tensor:
    b, element = lowering.b, x.element

    def bound(name: str) -> Value:
        given = op.attribute(name, Number)
        fits = given.type is element or (given.type.kind == element.kind == "int" and given.type.bits == element.bits)
        op.require(fits, f"needs a number of type {element} as '{name}'")
        return scalar_constant(lowering.types, given.value, element)

    def value_of(scalar: Value) -> float:
        if element.kind == "float":
            return float_value(scalar.literal, scalar.type)
        return scalar.literal if is_unsigned(element) else signed(scalar)

    def clamped(scalar: Value) -> Value:
        return _extreme(op, "min", element, b, high, _extreme(op, "max", element, b, low, scalar))

    low, high = bound("min_val"), bound("max_val")
    op.require(value_of(low) <= value_of(high), "needs a 'min_val' that is at most its 'max_val'")
    return _mapped(lowering, op, [x], element, clamped)


def _lower_mul(lowering: Lowering, op: Operation, left: Tensor, right: Tensor, shifts: Tensor) -> Tensor:
    b, element, result = lowering.b, one_element_type(op, [left, right]), operands.result_element(op)
    op.require(shifts.element.kind == "int" and shifts.element.bits == 8, "needs an i8 as its shift")
    shift, fixed = operands.single(lowering, op, shifts, "shift"), operands.known(shifts)
    is_plain = fixed is not None and fixed.is_literal(0)
    if element.kind == "float":
        op.require(is_plain or not fixed, "needs 0 as the shift of floats")
        return _mapped(lowering, op, [left, right], element, partial(b, "fmul"))
    op.require(result.kind == "int" and result.bits >= element.bits, f"cannot give {result} for {element}")
    op.require(not fixed or fixed.literal < 64, "needs a shift from 0 to 63")
    op.require(is_plain or not fixed or element.bits <= 32, "can shift only the product of at most 32 bits")
    type = lowering.types.scalar(result)

    def product(x: Value, y: Value) -> Value:
        if is_plain:
            return b("mul", converted(b, x, element, type), converted(b, y, element, type))
        x, y = (converted(b, each, element, ir.I64) for each in (x, y))
        return b.resize(apply_scale(b, x, y, shift()), type)

    return _mapped(lowering, op, [left, right], result, product)


def _lower_negate(lowering: Lowering, op: Operation, x: Tensor, *points: Tensor) -> Tensor:
    b, element, unsigned = lowering.b, x.element, is_unsigned(x.element)
    before, after = (operands.zero_point(lowering, op, point, element) for point in points)
    if element.kind == "float":
        return _mapped(lowering, op, [x], element, partial(b, "fneg"))
    operands.require_kind(op, "int", element)

    def negated(scalar: Value) -> Value:
        value = offset_by(b, "sub", converted(b, scalar, element, operands.accumulator(element)), before, unsigned)
        return operands.saturated(b, offset_by(b, "add", b("sub", 0, value), after, unsigned), scalar.type, unsigned)

    return _mapped(lowering, op, [x], element, negated)


def _lower_select(lowering: Lowering, op: Operation, condition: Tensor, *choices: Tensor) -> Tensor:
    op.require(condition.element is I1, f"needs i1 as its condition, not {condition.element}")
    return _mapped(lowering, op, [condition, *choices], one_element_type(op, choices), lowering.b.select)


def _rounded_to_integer(b: Builder, x: Value, type: ir.Type, unsigned: bool) -> Value:
    """Rounds a float to the nearest even integer, saturating. A NaN gives 0."""
    x = b("roundeven", x if x.type.bits >= 32 else compound.convert_float(b, x, ir.F32))
    low, high = operands.range_of(type.bits, unsigned)
    is_low, is_high = b("folt", x, low), b("foge", x, high + 1)  # powers of two, which are exact
    inside = b.select(b("and", b("foge", x, low), b.not_(is_high)), x, 0)
    whole = b.convert("fptoui" if unsigned else "fptosi", inside, ir.I64 if type.bits > 32 else ir.I32)
    return b.select(is_high, constant(type, high), b.select(is_low, constant(type, low), b.resize(whole, type)))


def _lower_cast(lowering: Lowering, op: Operation, x: Tensor) -> Tensor:
    b, source, result = lowering.b, x.element, operands.result_element(op)
    type = lowering.types.scalar(result)

    def cast(scalar: Value) -> Value:
        if type is ir.BOOL:
            return b("fune" if source.kind == "float" else "ne", scalar, number(scalar.type, 0))
        if source.kind == result.kind:
            return converted(b, scalar, source, type)
        if source.kind == "float":
            return _rounded_to_integer(b, scalar, type, is_unsigned(result))
        return b.convert("uitofp" if is_unsigned(source) else "sitofp", scalar, type)

    return _mapped(lowering, op, [x], result, cast)


def _lower_table(lowering: Lowering, op: Operation, x: Tensor, table: Tensor) -> Tensor:
    """For `i16`, it interpolates between 513 entries, and the result has 7 bits of fraction."""
    b, bits, result = lowering.b, x.element.bits, operands.result_element(op)
    operands.require_kind(op, "int", x.element, table.element, result)
    operands.require_rank(op, table, 1, "table")
    op.require((bits, table.element.bits, result.bits) in ((8, 8, 8), (16, 16, 32)), "maps i8 to i8, or i16 to i32")
    count = 256 if bits == 8 else 513
    agreed_size(lowering, op, [lowering.types.index_constant(count), *table.sizes], f"needs a table of {count} entries")

    def entry(position: Value) -> Value:
        scalar: Value = table.read(b, [b.resize(position, lowering.types.index)])
        return scalar

    def looked_up(scalar: Value) -> Value:
        place = b("add", b.resize(scalar, ir.I32, signed=True), 1 << bits - 1)
        if bits == 8:
            return entry(place)
        base, following = (b.resize(entry(b("add", b("lshr", place, 7), i)), ir.I32, signed=True) for i in (0, 1))
        return b("add", b("shl", base, 7), b("mul", b("sub", following, base), b("and", place, 127)))

    return _mapped(lowering, op, [x], result, looked_up)


RULES = {
    **{name: _simple(1, name) for name in "ceil cos erf exp floor log rsqrt sin tanh".split()},
    **{f"bitwise_{name}": _simple(2, integers=name, booleans=name) for name in ("and", "or", "xor")},
    **{f"logical_{name}": _simple(2, booleans=name) for name in ("and", "or", "xor")},
    "abs": _simple(1, "fabs", compound.absolute, unsigned=lambda b, x: x),
    "add": _simple(2, "fadd", "add"),
    "sub": _simple(2, "fsub", "sub"),
    "mul": rule(_lower_mul, 3),
    "intdiv": _simple(2, integers=_divide, unsigned=lambda b, x, y: b("udiv", x, b("umax", y, 1))),
    "negate": rule(_lower_negate, 3),
    "pow": _simple(2, "pow"),
    "reciprocal": _simple(1, lambda b, x: b("fdiv", 1, x)),
    "sigmoid": _simple(1, _sigmoid),
    "bitwise_not": _simple(1, integers=Builder.not_, booleans=Builder.not_),
    "logical_not": _simple(1, booleans=Builder.not_),
    "clz": _simple(1, integers="ctlz"),
    "logical_left_shift": _simple(2, integers=partial(_shift, "shl")),
    "logical_right_shift": _simple(2, integers=partial(_shift, "lshr")),
    "arithmetic_right_shift": rule(_lower_right_shift, 2).reading("round"),
    "equal": _simple(2, "foeq", "eq", "eq", "eq", gives=I1),
    "greater": _simple(2, "fogt", "sgt", "ugt", "ugt", gives=I1),
    "greater_equal": _simple(2, "foge", "sge", "uge", "uge", gives=I1),
    "maximum": rule(partial(_lower_extreme, "max"), 2).reading("nan_mode"),
    "minimum": rule(partial(_lower_extreme, "min"), 2).reading("nan_mode"),
    "clamp": rule(_lower_clamp, 1).reading("min_val max_val nan_mode"),
    "select": rule(_lower_select, 3),
    "cast": rule(_lower_cast, 1),
    "table": rule(_lower_table, 2),
}
