"""Every integer op at every width on edge values, native and emulated, against Python's integers."""

import itertools
import operator

import numpy as np
import pytest

from harness import EMULATED, TARGETS, assert_same, kernel, run


class Width:
    def __init__(self, name):
        self.type = "index" if name.startswith("index") else name
        self.bits = int(name.lstrip("index"))
        self.options = {"index_bits": self.bits} if self.type == "index" else {}

    def unsigned(self, value):
        return value % (1 << self.bits)

    def signed(self, value):
        return self.unsigned(value + (1 << self.bits - 1)) - (1 << self.bits - 1)

    def edges(self):
        top, half = 1 << self.bits - 1, 1 << self.bits // 2
        near = [0, 1, 2, 3, 7, self.bits - 1, half - 1, half, half + 1, half // 2, top - 1, top, top // 2 + 1]
        patterns = [0x5555555555555555, 0x9E3779B97F4A7C15, 0x00000001FFFFFFFF, 31, 32, 33]
        return sorted({self.signed(sign * value) for value in [*near, *patterns] for sign in (1, -1)})


def _truncated(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _ceiling(a, b):
    return -(-a // b)


# Name in arith, name in index, whether the operands are signed, and the result.
BINARY = [
    ("addi", "add", True, operator.add),
    ("subi", "sub", True, operator.sub),
    ("muli", "mul", True, operator.mul),
    ("andi", "and", True, operator.and_),
    ("ori", "or", True, operator.or_),
    ("xori", "xor", True, operator.xor),
    ("minsi", "mins", True, min),
    ("maxsi", "maxs", True, max),
    ("minui", "minu", False, min),
    ("maxui", "maxu", False, max),
    ("divsi", "divs", True, _truncated),
    ("remsi", "rems", True, lambda a, b: a - b * _truncated(a, b)),
    ("floordivsi", "floordivs", True, operator.floordiv),
    ("ceildivsi", "ceildivs", True, _ceiling),
    ("divui", "divu", False, operator.floordiv),
    ("remui", "remu", False, operator.mod),
    ("ceildivui", "ceildivu", False, _ceiling),
    ("shli", "shl", False, operator.lshift),
    ("shrsi", "shrs", True, operator.rshift),
    ("shrui", "shru", False, operator.rshift),
]
PREDICATES = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]
CAST_WIDTHS = [1, 5, 8, 16, 32, 40, 64]


def operations(width):
    """Rows of an op's text, the width of its result `%r`, the operand that it uses, and what it computes.

    `%d` is `%b` where that is a valid signed divisor, `%u` a valid unsigned one, and `%s` a valid shift.
    """
    type, bits, u = width.type, width.bits, width.unsigned

    def on(signed, function):
        return function if signed else lambda a, b: function(u(a), u(b))

    for name, index_name, signed, function in BINARY:
        right = "s" if name.startswith("sh") else "ud"[signed] if "div" in name or "rem" in name else "b"
        if bits > 1 or right != "d":  # the only i1 divisor is -1, and -1 / -1 overflows
            yield f"%r = arith.{name} %a, %{right} : {type}", width, right, on(signed, function)
        if type == "index":
            yield f"%r = index.{index_name} %a, %{right}", width, right, on(signed, function)
    for predicate in PREDICATES:
        function = on(predicate[0] != "u", getattr(operator, predicate[-2:]))
        yield f"%r = arith.cmpi {predicate}, %a, %b : {type}", Width("i1"), "b", function
        if type == "index":
            yield f"%r = index.cmp {predicate}(%a, %b)", Width("i1"), "b", function
    if type != "index":
        yield f"%r, %x = arith.addui_extended %a, %b : {type}, i1", width, "b", operator.add
        yield f"%x, %r = arith.addui_extended %a, %b : {type}, i1", Width("i1"), "b", lambda a, b: u(a) + u(b) >> bits
        for name, signed in [("mulsi", True), ("mului", False)]:
            yield f"%r, %x = arith.{name}_extended %a, %b : {type}", width, "b", operator.mul
            yield f"%x, %r = arith.{name}_extended %a, %b : {type}", width, "b", on(signed, lambda a, b: a * b >> bits)
    for other in CAST_WIDTHS:
        casts = ["arith.trunci"] if other < bits else ["arith.extsi", "arith.extui"] if other > bits else []
        if type == "index":
            casts = ["arith.index_cast", "arith.index_castui", "index.casts", "index.castu"]
        for cast in casts:
            function = on(not cast.endswith(("u", "ui")), lambda a, b: a)
            yield f"%r = {cast} %a : {type} to i{other}", Width(f"i{other}"), "b", function


def right_operands(width, a, b):
    is_undefined = b == 0 or (b == -1 and a == -1 << width.bits - 1)
    return {"b": b, "d": 1 if is_undefined else b, "u": b or 1, "s": width.unsigned(b) % width.bits}


def widened(name, value, width, signed):
    """Ops that make the `i64` `name` from `value`."""
    if width.type == "i64":
        return f"{name} = arith.bitcast {value} : i64 to i64"
    cast = ["index_castui", "index_cast"] if width.type == "index" else ["extui", "extsi"]
    return f"{name} = arith.{cast[signed]} {value} : {width.type} to i64"


def check_operations(width, pairs, constants, targets):
    """Runs all ops on `pairs`, one an invocation. Operands named in `constants` are literals; the rest are loaded."""
    rows = list(operations(width))
    operands = [{"a": a, **right_operands(width, a, b)} for a, b in pairs]
    inputs, outputs = f"memref<{len(pairs)}x5xi64>", f"memref<{len(pairs)}x{2 * len(rows)}xi64>"
    narrow = {"index": "index_cast", "i64": "bitcast"}.get(width.type, "trunci")
    body = [f"%c{k} = arith.constant {k} : index" for k in range(2 * len(rows))]

    def write_ops(tag, literals):
        for k, name in enumerate("abdus"):
            if name in literals:
                literal = str(bool(literals[name])).lower() if width.bits == 1 else f"{literals[name]} : {width.type}"
                body.append(f"%{name}{tag} = arith.constant {literal}")
            else:
                body.append(f"%wide_{name}{tag} = memref.load %inputs[%i, %c{k}] : {inputs}")
                body.append(f"%{name}{tag} = arith.{narrow} %wide_{name}{tag} : i64 to {width.type}")
        for k, (text, result, _, _) in enumerate(rows):
            for name in "abdus":
                text = text.replace(f"%{name}", f"%{name}{tag}")
            body.append(text.replace("%r", f"%r{k}{tag}").replace("%x", f"%x{k}{tag}"))
            # Both extensions, since an emulated value could be right for one and not the other.
            for signed in (0, 1):
                body.append(widened(f"%w{2 * k + signed}{tag}", f"%r{k}{tag}", result, signed))
                body.append(f"memref.store %w{2 * k + signed}{tag}, %outputs[%i, %c{2 * k + signed}] : {outputs}")

    if not constants:
        write_ops("", {})
    for number, values in enumerate(operands if constants else []):
        body += [f"%is{number} = arith.cmpi eq, %i, %c{number} : index", f"scf.if %is{number} {{"]
        write_ops(f"_{number}", {name: values[name] for name in constants})
        body.append("}")

    source = kernel(f"%inputs: {inputs}, %outputs: {outputs}", "\n".join(body))
    given = np.int64([[values[name] for name in "abdus"] for values in operands])
    for target in targets:
        arguments = [given, np.zeros((len(pairs), 2 * len(rows)), np.uint64)]
        actual = run(source, arguments, len(pairs), target, **width.options)[1]
        for k, (text, result, right, function) in enumerate(rows):
            exact = [int(function(values["a"], values[right])) for values in operands]
            shown = [given[:, 0], given[:, "abdus".index(right)]]
            for column, extend in enumerate([result.unsigned, result.signed], 2 * k):
                expected = np.uint64([extend(value) % 2**64 for value in exact])
                assert_same(actual[:, column], expected, f"on {target}: {text}", inputs=shown)


@pytest.mark.parametrize("name", ["i1", "i4", "i8", "i16", "i24", "i32", "i48", "i64", "index32", "index64"])
def test_every_op_on_edge_values(name):
    width = Width(name)
    check_operations(width, list(itertools.product(width.edges(), repeat=2)), "", TARGETS)


@pytest.mark.parametrize("constants", ["abdus", "bdus", "a"], ids=["both", "right", "left"])
@pytest.mark.parametrize("name", ["i1", "i8", "i64", "index32"])
def test_constant_operands_fold_to_the_same_values(name, constants):
    width = Width(name)
    lowest = -1 << width.bits - 1
    pairs = [(lowest, -1), (-7, 2), (7, -2), (0, lowest), (-1, 0), (1, 1), (-101, 64), (~lowest, ~lowest)]
    pairs = sorted({(width.signed(a), width.signed(b)) for a, b in pairs})
    check_operations(width, pairs, constants, ["cpu", EMULATED] if width.bits <= 8 else ["cpu"])
