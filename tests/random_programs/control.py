"""Loops and branches that carry tensors."""

import textwrap

from random_programs.computation import binary
from random_programs.movement import extract, insert_slice
from random_programs.operands import alike
from random_programs.scalars import less_than
from random_programs.writer import names, need, step, typed, types

_MOST_DEPTH = 2


def _block(w, parameters, models, counters=()):
    """Writes a few steps, and then a value like each model. Gives the text, and a function that runs them."""
    need(w.depth < _MOST_DEPTH)
    outer = (w.statements, w.tensors, w.counters, w.depth)
    w.statements, w.tensors, w.counters, w.depth = [], w.tensors + parameters, [*w.counters, *counters], w.depth + 1
    try:
        w.write_steps(w.random.randint(0, 3))
        yielded = [_successor(w, model) for model in models]
        statements = w.statements
    finally:
        w.statements, w.tensors, w.counters, w.depth = outer

    def run():
        for statement in statements:
            statement.run()
        return [value.data for value in yielded]

    text = "\n".join([*(statement.text for statement in statements), f"scf.yield {typed(yielded)}"])
    return f"{{\n{textwrap.indent(text, '  ')}\n}}", run


def _successor(w, model):
    if model.rank and w.chance(0.4):
        return insert_slice(w, model)
    return binary(w, model) if w.chance(0.5) else alike(w, model)


@step
def loop(w):
    initial = [w.pick() for _ in range(w.random.randint(1, 3))]
    trips, counter, carried = w.random.choice((0, 1, 2, 3, 5)), w.value("index"), list(map(w.like, initial))
    bounds = f"{w.constant_index(0)} to {w.index(trips)} step {w.constant_index(1)}"

    def enter(number, data):
        counter.data = number
        for value, each in zip(carried, data):
            value.data = each

    def meaning():
        data = [value.data for value in initial]
        for number in range(trips):
            enter(number, data)
            data = run()
        return data

    enter(0, [value.data for value in initial])
    text, run = _block(w, carried, carried, [counter])
    pairs = names(f"{value} = {first}" for value, first in zip(carried, initial))
    text = f"scf.for {counter} = {bounds} iter_args({pairs}) -> ({types(initial)}) {text}"
    w.define_all(list(map(w.like, initial)), text, meaning)


@step
def branch(w):
    x, models = w.pick(lambda tensor: tensor.data.size), [w.pick() for _ in range(w.random.randint(1, 2))]
    a, b = extract(w, x), extract(w, x)
    condition = w.define(w.value("i1"), f"{less_than(x.element)}, {a}, {b.typed}", lambda: a.data < b.data)
    (then, run_then), (otherwise, run_otherwise) = (_block(w, [], models) for _ in range(2))
    text = f"scf.if {condition} -> ({types(models)}) {then} else {otherwise}"
    w.define_all(list(map(w.like, models)), text, lambda: run_then() if condition.data else run_otherwise())
