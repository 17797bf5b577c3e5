"""Statements that compute: `arith`, `index` and the exact `math` ops, on scalars and vectors alike."""

from random_kernels.plan import statement
from random_kernels.types import I1, INDEX

_INDEX_NAMES = {
    "addi": "add", "subi": "sub", "muli": "mul", "andi": "and", "ori": "or", "xori": "xor", "minsi": "mins",
    "minui": "minu", "maxsi": "maxs", "maxui": "maxu", "divsi": "divs", "divui": "divu", "remsi": "rems",
    "remui": "remu", "floordivsi": "floordivs", "shli": "shl", "shrsi": "shrs", "shrui": "shru",
}  # fmt: skip


def _integer_type(writer, least_bits=1):
    return writer.number_type(lambda type: not type.is_float and writer.bits(type) >= least_bits)


def _float_type(writer):
    return writer.number_type(lambda type: type.is_float)


def _binary(writer, name, left, right):
    # Upstream's own index.floordivs overflows at the lowest integer, so the value tests cover that one.
    if writer.chance(0.5) and left.type == INDEX and name in _INDEX_NAMES and name != "floordivsi":
        writer.keep(writer.op(f"index.{_INDEX_NAMES[name]} {left}, {right}", INDEX))
    else:
        writer.keep(writer.arith(name, left, right))


@statement("integers", weight=8)
def integer_op(writer):
    type = _integer_type(writer)
    name = writer.random.choice(
        ["addi", "subi", "muli", "xori"] * 2 + ["andi", "ori", "minsi", "minui", "maxsi", "maxui"]
    )
    _binary(writer, name, writer.value(type), writer.operand(type))


@statement("integers", weight=3)
def division(writer):
    type = _integer_type(writer, least_bits=2)
    name = writer.random.choice(["divsi", "remsi", "floordivsi", "ceildivsi", "divui", "remui", "ceildivui"])
    left, right = writer.value(type), writer.operand(type)
    undefined = writer.compare("eq", right, writer.constant(type, 0))
    if name.endswith("si"):
        is_lowest = writer.compare("eq", left, writer.constant(type, -1 << writer.bits(type) - 1))
        overflows = writer.arith("andi", is_lowest, writer.compare("eq", right, writer.constant(type, -1)))
        undefined = writer.arith("ori", undefined, overflows)
    _binary(writer, name, left, writer.select(undefined, writer.constant(type, 1), right))


@statement("integers", weight=2)
def shift(writer):
    type = _integer_type(writer, least_bits=3)
    name, bits = writer.random.choice(["shli", "shrsi", "shrui"]), writer.bits(type)
    if writer.chance(0.4):
        amount = writer.constant(type, writer.random.randrange(bits))
    else:
        amount = writer.arith("remui", writer.value(type), writer.constant(type, bits))
    _binary(writer, name, writer.value(type), amount)


@statement("integers")
def extended_op(writer):
    type = writer.number_type(lambda type: not type.is_float and type.element != "index" and len(type.shape) < 2)
    name = writer.random.choice(["addui_extended", "mulsi_extended", "mului_extended"])
    results = [type, type.of("i1") if name == "addui_extended" else type]
    written = f"{type}, {results[1]}" if name == "addui_extended" else type
    writer.keep(*writer.ops(f"arith.{name} {writer.value(type)}, {writer.operand(type)} : {written}", results))


@statement("integers", weight=2)
def comparison(writer):
    type = writer.number_type()
    if type.is_float:
        predicate = writer.random.choice("ou") + writer.random.choice(["eq", "ne", "lt", "le", "gt", "ge"])
    else:
        predicate = writer.random.choice(["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"])
    writer.keep(writer.compare(predicate, writer.value(type), writer.operand(type)))


@statement("integers", weight=2)
def selection(writer):
    type = writer.number_type()
    condition = writer.value(type.of("i1") if writer.chance(0.7) else I1)
    writer.keep(writer.select(condition, writer.value(type), writer.operand(type)))


@statement("integers", weight=3)
def integer_cast(writer):
    value = writer.value(_integer_type(writer))
    writer.keep(writer.resize(value, value.type.of(_integer_type(writer).element), signed=writer.chance(0.5)))


@statement("floats", weight=5)
def float_op(writer):
    type = _float_type(writer)
    name = writer.random.choice(["addf", "subf", "mulf", "divf"] * 2 + ["minimumf", "maximumf", "minnumf", "maxnumf"])
    result = writer.arith(name, writer.value(type), writer.operand(type))
    if writer.chance(0.5):  # tempts a driver to fuse or reassociate the two
        result = writer.arith(writer.random.choice(["addf", "subf"]), result, writer.operand(type))
    writer.keep(writer.tame(result))


@statement("floats")
def float_function(writer):
    type = _float_type(writer)
    name = writer.random.choice(["arith.negf", "math.absf", "math.floor", "math.ceil"])
    writer.keep(writer.tame(writer.op(f"{name} {writer.value(type)} : {type}", type)))


@statement("floats", weight=2)
def float_cast(writer):
    value = writer.value(_float_type(writer))
    type = value.type.of(_float_type(writer).element)
    if growth := writer.bits(type) - writer.bits(value.type):
        there, back = ("extf", "truncf") if growth > 0 else ("truncf", "extf")
        result = writer.cast(there, value, type)
        if writer.chance(0.3):  # tempts a driver to drop both
            result = writer.cast(back, result, value.type)
        writer.keep(writer.tame(result))


@statement("floats")
def integer_to_float(writer):
    type = _float_type(writer)
    # Upstream rounds twice on the way to bf16, so those integers must fit in an f32. f16 overflows above i16.
    most = {"bf16": 24, "f16": 15}.get(type.element, 64)
    source = writer.number_type(lambda t: not t.is_float and t.element != "index" and writer.bits(t) <= most)
    value = writer.value(type.of(source.element if source else "i8"))
    result = writer.cast(writer.random.choice(["sitofp", "uitofp"]), value, type)
    if writer.chance(0.3) and writer.bits(value.type) < 15:  # so that rounding stays in range
        writer.keep(writer.cast("fptosi", result, type.of("i16")))
    writer.observe([result])
    writer.keep(writer.tame(result))


@statement("floats")
def float_to_integer(writer):
    value = writer.value(_float_type(writer))
    target = writer.number_type(lambda t: not t.is_float and t.element != "index" and writer.bits(t) >= 8)
    signed = writer.chance(0.5)
    spare_bits = min(writer.bits(target) - 7 - signed, 8 if value.type.element == "f16" else 64)
    exponent = writer.random.choice([spare_bits, writer.random.randint(0, spare_bits)])
    value = writer.arith("mulf", value, writer.constant(value.type, 2.0**exponent))
    if not signed:
        value = writer.op(f"math.absf {value} : {value.type}", value.type)
    writer.keep(writer.cast("fptosi" if signed else "fptoui", value, value.type.of(target.element)))


@statement("floats")
def bitcast(writer):
    type = _float_type(writer)
    integer = type.of(f"i{writer.bits(type)}")
    if writer.chance(0.5):
        writer.keep(writer.cast("bitcast", writer.value(type), integer))
    else:
        writer.keep(writer.tame(writer.cast("bitcast", writer.value(integer), type)))
