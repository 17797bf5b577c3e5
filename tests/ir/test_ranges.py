"""The bounds from which a dynamic allocation gets its size."""

from random import Random

import pytest

from spvforge.ir.analysis.ranges import Ranges
from spvforge.ir.builder import Builder
from spvforge.ir.formulas import compound
from spvforge.ir.nodes import Function, constant, signed
from spvforge.ir.types import I8, I32, I64

STEPS = [
    *(lambda b, x, y, k, op=op: b(op, x, y) for op in "add sub sub sub smin smin smax umin and".split()),
    *(lambda b, x, y, k, op=op: b(op, x, k) for op in "add mul shl sdiv udiv urem ashr lshr smin smax umin".split()),
    *(lambda b, x, y, k, op=op: b.select(b(op, x, y), y, x) for op in "slt sge ugt ult".split()),
    lambda b, x, y, k: b("sub", b("smin", b("add", x, k), y), x),
    lambda b, x, y, k: b("sub", x, b("mul", b("ashr", x, k), 1 << k)),
    lambda b, x, y, k: compound.modulo(b, x, constant(I32, k)),
    lambda b, x, y, k: compound.ceil_divide(b, x, constant(I32, k)),
    lambda b, x, y, k: b.resize(b("add", b.resize(x, I8), 100), I32, signed=k % 2),
    lambda b, x, y, k: b.resize(b("add", b.resize(x, I64, signed=True), k), I32),
]


def built(seed, inputs):
    """The same random steps on any inputs. On constants, the builder folds each."""
    random, b, values = Random(seed), Builder(Function("f", [], [])), list(inputs)
    for _ in range(8):
        values.append(random.choice(STEPS)(b, random.choice(values[-3:]), random.choice(values), random.randint(1, 5)))
    return values


@pytest.mark.seeds(4)
def test_every_value_is_within_its_range(seed):
    random, bounded = Random(seed), 0
    for number in range(100 * seed, 100 * seed + 100):
        start, stop, counter = inputs = Function("f", [I32] * 3, []).block.params
        ranges = list(map(Ranges({counter: (start, stop)}).of, built(number, inputs)))
        bounded += sum(isinstance(high, int) for _, high in ranges)
        for _ in range(10):
            first = random.randint(-40, 40)
            end = first + random.randint(1, 40)
            values = built(number, [constant(I32, n) for n in (first, end, random.randrange(first, end))])
            for step, (value, (low, high)) in enumerate(zip(values, ranges)):
                if abs(signed(value)) > 1 << 20:  # later steps may wrap
                    break
                assert low <= signed(value) <= high, (number, step)
    assert bounded > 200
