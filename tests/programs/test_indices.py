"""Simplified index expressions keep their values, and reshapes cancel."""

import itertools
import random

from spvforge.tensors.indices import Division, Indices, Sum


def value(indices, index, variables):
    def atom(number):
        meaning = indices.key_of(number)
        if not isinstance(meaning, Division):
            return variables[meaning]
        quotient, remainder = divmod(value(indices, meaning.dividend, variables), meaning.divisor)
        return quotient if meaning.op == "index_div" else remainder

    return index.offset + sum(factor * atom(number) for number, factor in index.terms)


def test_random_expressions():
    generator = random.Random(0)
    for _ in range(400):
        indices, extents = Indices(), [generator.choice([1, 2, 3, 4, 6]) for _ in range(3)]
        points = list(itertools.product(*map(range, extents)))
        pool = [(indices.variable(i, n), [point[i] for point in points]) for i, n in enumerate(extents)]
        for _ in range(10):
            (x, xs), (y, ys), k = *generator.choices(pool[-5:], k=2), generator.choice([1, 2, 3, 4, 6, 12, -1])
            if k > 0 and min(xs) >= 0 and generator.random() < 0.5:
                pool += [(indices.divide(x, k), [v // k for v in xs]), (indices.modulo(x, k), [v % k for v in xs])]
            else:
                shift = generator.choice([0, 0, 0, 5, -2])
                pool.append((indices.add(x, y, k).plus(Sum((), shift)), [u + k * v + shift for u, v in zip(xs, ys)]))
        for index, expected in pool:
            assert [value(indices, index, point) for point in points] == expected
            low, high = indices.bounds(index)
            assert low <= min(expected) <= max(expected) <= high


def test_a_chain_of_reshapes_cancels():
    indices = Indices()
    start = position = indices.variable("i", 720)
    for shape in [(2, 3, 4, 30), (6, 120), (10, 9, 8), (720,)]:
        parts = []
        for size in reversed(shape):
            parts.insert(0, indices.modulo(position, size))
            position = indices.divide(position, size)
        for part, size in zip(parts, shape):
            position = indices.add(part, position, size)
        assert position == start
