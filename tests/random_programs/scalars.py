"""The scalar ops that programs use, each with its meaning in NumPy."""

import numpy as np

from random_programs.writer import COMPLEX, INTEGERS, LARGEST_EXACT, exact, need

_BOOLEAN = {"arith.andi": np.bitwise_and, "arith.ori": np.bitwise_or, "arith.xori": np.bitwise_xor}
_INTEGER = {
    **_BOOLEAN,
    **{"arith.addi": np.add, "arith.subi": np.subtract, "arith.muli": np.multiply},
    **{"arith.maxsi": np.maximum, "arith.minsi": np.minimum},
}
_FLOAT = {
    **{"arith.addf": np.add, "arith.subf": np.subtract, "arith.mulf": np.multiply},
    **{"arith.maximumf": np.maximum, "arith.minnumf": np.minimum},
}
_COMPLEX = {"complex.add": np.add, "complex.sub": np.subtract, "complex.mul": np.multiply}


def binary_ops(element):
    return {"i1": _BOOLEAN, COMPLEX: _COMPLEX}.get(element, _INTEGER if element in INTEGERS else _FLOAT)


def binary_op(w, element):
    return w.random.choice(list(binary_ops(element).items()))


def unary_op(w, element):
    """Rounding changes no whole number, but fusion takes it for a costly op."""
    if element in INTEGERS:
        return "math.absi", np.abs
    if element == COMPLEX:
        return w.random.choice([("complex.neg", np.negative), ("complex.conj", np.conj)])
    return w.random.choice([("arith.negf", np.negative), ("math.absf", np.abs), ("math.floor", np.floor)])


def less_than(element):
    need(element != COMPLEX)
    return "arith.cmpi ult" if element == "i1" else "arith.cmpi slt" if element in INTEGERS else "arith.cmpf olt"


def accumulated(element, function, terms, axis):
    """`function.accumulate`, if no grouping of the terms can round."""
    if function is np.multiply:
        exact(element, np.maximum(abs(terms), 1.0).prod(axis))
    elif function in (np.add, np.subtract):
        exact(element, abs(terms).sum(axis, float))
    return function.accumulate(terms, axis, terms.dtype)


def literal(element, number):
    if element == COMPLEX:
        return f"({number.real:.1f}, {number.imag:.1f})"
    return str(number).lower() if element in INTEGERS else f"{number:.1f}"


def _bits(element):
    return int(element.lstrip("bfi"))


def conversion(x, result):
    """The text and the meaning of an op that converts `x`."""
    source, target = x.element, result.element
    need(COMPLEX not in (source, target))
    if source in INTEGERS and target in INTEGERS:
        op = "trunci" if _bits(target) < _bits(source) else "extui" if source == "i1" else "extsi"
    elif source in INTEGERS:
        op = "uitofp" if source == "i1" else "sitofp"
    elif target in INTEGERS:
        op = "fptosi"
    else:
        need(_bits(source) != _bits(target))
        op = "truncf" if _bits(target) < _bits(source) else "extf"

    def meaning():
        need(op != "fptosi" or (target != "i1" and np.all(abs(x.data) < 2 ** (_bits(target) - 1))))
        return x.data.astype(float) if target in LARGEST_EXACT else x.data & 1 if target == "i1" else x.data

    return f"arith.{op} {x.typed} to {result.type}", meaning
