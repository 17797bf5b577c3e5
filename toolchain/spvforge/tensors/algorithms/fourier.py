"""Discrete Fourier transforms of any length, in O(n log n) work.

A length with small factors takes one launch for each, in Stockham's order, which needs no shuffle at the end. Any other
becomes a convolution, as in Bluestein, "A Linear Filtering Approach to the Computation of Discrete Fourier Transform"
(1970). The tables of roots depend on no argument, so they are made once, at set-up.
"""

import cmath
import math
from functools import partial, reduce

from spvforge.ir.builder import Builder, Values
from spvforge.ir.formulas import complex_numbers
from spvforge.ir.formulas.complex_numbers import Complex
from spvforge.ir.formulas.terms import Term
from spvforge.ir.nodes import Value, constant, number
from spvforge.ir.types import I32, I64, Type
from spvforge.tensors import build
from spvforge.tensors.build import Mutable, replaced

LONGEST = 1 << 27  # with which no index overflows
_RADICES = (8, 4, 2, 3, 5, 7, 11, 13)


def transform(b: Builder, parts: Values, dimension: int, length: int, sign: int) -> list[Value]:
    """Element k is the sum over j of x[j] * exp(sign * 2 pi i j k / length). `parts` are x's real and imaginary."""
    radices, rest = [], length
    for radix in _RADICES:
        while rest > 1 and rest % radix == 0:
            radices.append(radix)
            rest //= radix
    if rest > 1:
        return _by_convolution(b, parts, dimension, length, sign)
    index = partial(constant, build.sizes_of(parts[0])[dimension].type)
    roots = build.generate(b, [index(length)], lambda at: _values(_root(b, at[0], length, sign, parts[0].type.element)))
    done = 1
    for radix in radices:
        parts = _merged(b, parts, dimension, roots, (done, radix, length // done // radix), sign)
        done *= radix
    return list(parts)


def _read(b: Builder, parts: Values, indices: Values) -> Complex:
    return Complex(*(Term(b, part) for part in build.elements(b, parts, indices)))


def _values(z: Complex) -> Values:
    return [z.re.value, z.im.value]


def _root(b: Builder, steps: Value, count: int, sign: int, type: Type) -> Complex:
    """exp(sign * 2 pi i steps / count). Whole quarter turns are taken off in integers, where that is exact."""
    quarters = b("udiv", b("add", b("mul", steps, 4), count // 2), count)
    rest = Term(b, b("sub", b("mul", steps, 4), b("mul", quarters, count))).convert("sitofp", type)
    angle, turns = rest * (math.pi / 2 / count), Term(b, quarters)
    cos, sin = angle.op("cos"), angle.op("sin")
    is_odd, is_behind = (turns & 1) > 0, (turns & 2) > 0
    re, im = is_odd.select(-sin, cos), is_odd.select(cos, sin)
    return Complex(is_behind.select(-re, re), is_behind.select(-im, im) * sign)


def _turned(z: Complex, steps: int, count: int) -> Complex:
    """z * exp(2 pi i steps / count)"""
    quarters, rest = divmod(4 * steps, count)
    if rest:
        root = cmath.exp(2j * math.pi * steps / count)
        return complex_numbers.multiply(z, Complex(z.re.constant(root.real), z.re.constant(root.imag)))
    for _ in range(quarters % 4):
        z = Complex(-z.im, z.re)
    return z


def _butterfly(row: list[Complex], sign: int) -> list[Complex]:
    """The transform of a few numbers, in straight code."""
    count = len(row)
    if count % 2:
        terms = [[_turned(z, sign * j * k, count) for j, z in enumerate(row)] for k in range(count)]
        return [reduce(complex_numbers.add, each) for each in terms]
    even = _butterfly(row[::2], sign)
    odd = [_turned(z, sign * k, count) for k, z in enumerate(_butterfly(row[1::2], sign))]
    return [*map(complex_numbers.add, even, odd), *map(complex_numbers.subtract, even, odd)]


def _merged(
    b: Builder, parts: Values, dimension: int, roots: Values, shape: tuple[int, int, int], sign: int
) -> list[Value]:
    """Joins each `radix` transforms of the length `done` into one, of which there then are `groups`."""
    (done, radix, groups), sizes = shape, build.sizes_of(parts[0])
    index = partial(constant, sizes[dimension].type)

    def join(outputs: list[Mutable], at: list[Value]) -> None:
        group, k = at[dimension : dimension + 2]

        def place(block: Value) -> Values:
            return [*at[:dimension], b("add", b("mul", block, done), k), *at[dimension + 2 :]]

        row = [_read(b, parts, place(b("add", group, j * groups))) for j in range(radix)]
        if done > 1:  # in the first pass, each twiddle factor is 1
            for j in range(1, radix):
                row[j] = complex_numbers.multiply(row[j], _read(b, roots, [b("mul", k, j * groups)]))
        for j, z in enumerate(_butterfly(row, sign)):
            for output, value in zip(outputs, _values(z)):
                output.store(place(b("add", b("mul", group, radix), j)), value)

    extents = [*sizes[:dimension], index(groups), index(done), *sizes[dimension + 1 :]]
    return build.filled(b, parts, lambda outputs: build.parallel(b, extents, partial(join, outputs)))


def _by_convolution(b: Builder, parts: Values, dimension: int, length: int, sign: int) -> list[Value]:
    """With w[j] = exp(sign * pi i j^2 / length), the transform is w times the convolution of x w with conj(w)."""
    sizes, type, size = build.sizes_of(parts[0]), parts[0].type.element, 1 << (2 * length - 2).bit_length()
    index, zeros = partial(constant, sizes[dimension].type), [number(type, 0)] * 2

    def chirp_at(at: list[Value]) -> Values:
        j = b.resize(at[0], I32 if length < 1 << 16 else I64)
        return _values(_root(b, b.resize(b("urem", b("mul", j, j), 2 * length), I32), 2 * length, sign, type))

    chirp = build.generate(b, [index(length)], chirp_at)

    def filter_at(at: list[Value]) -> Values:
        j = b("umin", at[0], b("sub", size, at[0]))
        return b.if_(
            b("ult", j, length), lambda: _values(complex_numbers.conjugate(_read(b, chirp, [j]))), lambda: zeros
        )

    def times(left: Values, right: Values, at: list[Value]) -> Values:
        return _values(complex_numbers.multiply(_read(b, left, at), _read(b, right, [at[dimension]])))

    def signal_at(at: list[Value]) -> Values:
        return b.if_(b("ult", at[dimension], length), partial(times, parts, chirp, at), lambda: zeros)

    longer = replaced(sizes, dimension, index(size))
    response = transform(b, build.generate(b, [index(size)], filter_at), 0, size, -1)
    spectrum = transform(b, build.generate(b, longer, signal_at), dimension, size, -1)
    convolved = transform(b, build.generate(b, longer, partial(times, spectrum, response)), dimension, size, 1)
    return build.generate(b, sizes, lambda at: [b("fmul", part, 1 / size) for part in times(convolved, chirp, at)])
