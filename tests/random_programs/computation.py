"""Steps that compute: maps, reductions, contractions, scans, sorts and scatters."""

import numpy as np

from random_programs.operands import alike, converted, empty, filled, operand
from random_programs.scalars import accumulated, binary_op, less_than, unary_op
from random_programs.writer import ELEMENTS, INTEGERS, SIZES, exact, names, step, typed, types


def generic(rank, inputs, outputs, body):
    """Each operand is a tensor and its map's results, where a number is a loop. The body has %e0, %e1, ..."""
    loops = [f"d{i}" for i in range(rank)]
    maps = [names(loops[each] if isinstance(each, int) else each for each in map) for _, map in inputs + outputs]
    kinds = names('"parallel"' if loop in outputs[0][1] else '"reduction"' for loop in range(rank))
    ins, outs = ([tensor for tensor, _ in group] for group in (inputs, outputs))
    maps = names(f"affine_map<({names(loops)}) -> ({map})>" for map in maps)
    parameters = names(f"%e{number}: {tensor.element}" for number, tensor in enumerate(ins + outs))
    return f"""linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}
  ins({typed(ins)}) outs({typed(outs)}) {{
^bb0({parameters}):
  {body}
}} -> ({types(outs)})"""


def _initial(w, element, shape):
    return filled(w, element, shape) if w.chance(0.6) else operand(w, element, shape)


@step
def unary(w):
    x = w.pick()
    op, function = unary_op(w, x.element)
    w.define(w.like(x), f"{op} {x.typed}", lambda: function(x.data))


@step
def binary(w, x=None):
    x = x or w.pick()
    y, (op, function) = alike(w, x), binary_op(w, x.element)
    return w.define(w.like(x), f"{op} {x}, {y.typed}", lambda: function(x.data, y.data))


@step
def convert(w):
    converted(w, w.pick(), w.random.choice(ELEMENTS))


@step
def choose(w):
    x = w.pick()
    y, z = alike(w, x), alike(w, x)
    mask = w.define(w.like(x, "i1"), f"{less_than(x.element)}, {x}, {y.typed}", lambda: x.data < y.data)
    text = f"arith.select {mask}, {z}, {x} : {mask.type}, {x.type}"
    w.define(w.like(x), text, lambda: np.where(mask.data, z.data, x.data))


@step
def map_with_a_broadcast(w):
    """The second operand has some of the dimensions, in any order, and the result is transposed."""
    x = w.pick()
    used, order = (w.random.sample(range(x.rank), count) for count in (w.random.randint(0, x.rank), x.rank))
    broadcast_op(w, x, operand(w, x.element, [x.shape[i] for i in used]), used, order)


def broadcast_op(w, x, y, used, order):
    room, (op, function) = empty(w, x.element, [x.shape[i] for i in order]), binary_op(w, x.element)
    body = f"%r = {op} %e0, %e1 : {x.element}\n  linalg.yield %r : {x.element}"

    def meaning():
        aligned = y.data.transpose(np.argsort(used)).reshape([n if i in used else 1 for i, n in enumerate(x.shape)])
        return np.transpose(function(x.data, aligned), order)

    return w.define(w.like(room), generic(x.rank, [(x, range(x.rank)), (y, used)], [(room, order)], body), meaning)


@step
def add_an_index(w):
    x = w.pick(lambda tensor: tensor.rank and tensor.element in INTEGERS and tensor.element != "i1")
    loop, all = w.random.randrange(x.rank), range(x.rank)
    body = f"""%i = linalg.index {loop} : index
  %n = arith.index_cast %i : index to {x.element}
  %r = arith.addi %e0, %n : {x.element}
  linalg.yield %r, %n : {x.element}, {x.element}"""
    indices = np.indices(x.shape)[loop]
    w.define_all(
        [w.like(x), w.like(x)], generic(x.rank, [(x, all)], [(x, all)] * 2, body), lambda: [x.data + indices, indices]
    )


def reduced(element, function, initial, terms):
    """`terms` has the dimensions of `initial`, and then those that are reduced."""
    count = int(np.prod(terms.shape[initial.ndim :]))
    row = np.concatenate([initial[..., None], terms.reshape(*initial.shape, count)], -1)
    return accumulated(element, function, row, -1)[..., -1]


@step
@step
def reduce(w, x=None):
    """Often the result is used at once for each element of its row, as in a softmax."""
    x = x or w.pick(lambda tensor: tensor.rank)
    gone = [x.rank - 1] if w.chance(0.5) else sorted(w.random.sample(range(x.rank), w.random.randint(1, x.rank)))
    kept, all = [i for i in range(x.rank) if i not in gone], range(x.rank)
    map = [i if i in kept else "0" for i in all] if w.chance(0.5) else kept
    start = _initial(w, x.element, [1 if i == "0" else x.shape[i] for i in map])
    (op, function), (second_op, second) = binary_op(w, x.element), binary_op(w, x.element)

    def totals():
        initial = start.data.reshape([x.shape[i] for i in kept])
        return reduced(x.element, function, initial, x.data.transpose(kept + gone)).reshape(start.shape)

    body = f"%r = {op} %e1, %e0 : {x.element}\n  linalg.yield %r : {x.element}"
    total = w.define(w.like(start), generic(x.rank, [(x, all)], [(start, map)], body), totals)
    if w.chance(0.6):
        body, shape = body.replace(op, second_op), [n if i in kept else 1 for i, n in enumerate(x.shape)]
        text = generic(x.rank, [(x, all), (total, map)], [(x, all)], body)
        return w.define(w.like(x), text, lambda: second(total.data.reshape(shape), x.data))
    return total


@step
def first_maximum(w):
    x = w.pick(lambda tensor: tensor.rank)
    along, all = w.random.randrange(x.rank), range(x.rank)
    kept = [i for i in all if i != along]
    most, where = (_initial(w, element, [x.shape[i] for i in kept]) for element in (x.element, "i64"))
    body = f"""%i = linalg.index {along} : index
  %n = arith.index_cast %i : index to i64
  %wins = {less_than(x.element)}, %e1, %e0 : {x.element}
  %a = arith.select %wins, %e0, %e1 : {x.element}
  %b = arith.select %wins, %n, %e2 : i64
  linalg.yield %a, %b : {x.element}, i64"""

    def meaning():
        row = np.concatenate([np.expand_dims(most.data, along), x.data], along)
        return [row.max(along), np.where(row.argmax(along), row.argmax(along) - 1, where.data)]

    w.define_all(
        [w.like(most), w.like(where)], generic(x.rank, [(x, all)], [(most, kept), (where, kept)], body), meaning
    )


def _contracted(formula, start, x, y):
    exact(start.element, abs(start.data) + np.einsum(formula, abs(x) * 1.0, abs(y) * 1.0))
    return start.data + np.einsum(formula, x, y)


_CONTRACTIONS = {
    1: [("dot", "k,k->"), ("vecmat", "k,kn->n")],
    2: [
        ("matmul", "mk,kn->mn"),
        ("matmul_transpose_a", "km,kn->mn"),
        ("matmul_transpose_b", "mk,nk->mn"),
        ("matvec", "mk,k->m"),
    ],
    3: [("batch_matmul", "bmk,bkn->bmn"), ("batch_reduce_matmul", "bmk,bkn->mn")],
}


@step
def contract(w):
    """Of any tensor at hand; `layers` makes its own."""
    x = w.pick(lambda tensor: tensor.rank in _CONTRACTIONS)
    name, formula = w.random.choice(_CONTRACTIONS[x.rank])
    own, other, result = formula.replace("->", ",").split(",")
    sizes = {"n": w.random.choice(SIZES)} | dict(zip(own, x.shape))
    y, start = operand(w, x.element, [*map(sizes.get, other)]), _initial(w, x.element, [*map(sizes.get, result)])
    text = f"linalg.{name} ins({typed([x, y])}) outs({start.typed}) -> {start.type}"
    w.define(w.like(start), text, lambda: _contracted(formula, start, x.data, y.data))


@step
def in_place_on_a_memref(w):
    x = w.pick(lambda tensor: tensor.rank)
    y, (op, function), result = alike(w, x), binary_op(w, x.element), w.like(x)
    buffer, type = f"{result}_buffer", x.type.replace("tensor", "memref")
    w.define(result, f"bufferization.to_tensor {buffer} : {type} to {x.type}", lambda: function(x.data, y.data))
    w.statements[-1].text = f"""{buffer} = bufferization.to_buffer {x.typed} to {type}
linalg.map {{ {op} }} ins({buffer}, {y} : {type}, {y.type}) outs({buffer} : {type})
{w.statements[-1].text}"""


def _region(op, element, first="%a", second="%b"):
    return f"""{{
^bb0(%a: {element}, %b: {element}):
  %r = {op} {first}, {second} : {element}
  tm_tensor.yield %r : {element}
}}"""


@step
def scan(w):
    x = w.pick(lambda tensor: tensor.rank)
    along, (op, function) = w.random.randrange(x.rank), binary_op(w, x.element)
    outputs = [empty(w, x.element, x.shape), filled(w, x.element, x.shape[:along] + x.shape[along + 1 :])]
    text = f"tm_tensor.scan dimension({along}) inclusive(true) ins({x.typed}) outs({typed(outputs)})"

    def meaning():
        totals = accumulated(x.element, function, x.data, along)
        return [totals, totals.take(-1, along) if x.shape[along] > 1 else outputs[1].data]

    w.define_all(list(map(w.like, outputs)), f"{text} {_region(op, x.element)} -> {types(outputs)}", meaning)


@step
def sort(w):
    x = w.pick(lambda tensor: tensor.rank)
    along, pair = w.random.randrange(x.rank), [x, alike(w, x, w.random.choice(ELEMENTS))]
    text = f"""tm_tensor.sort dimension({along}) outs({typed(pair)}) {{
^bb0(%a: {x.element}, %b: {x.element}, %c: {pair[1].element}, %d: {pair[1].element}):
  %r = {less_than(x.element)}, %a, %b : {x.element}
  tm_tensor.yield %r : i1
}} -> {types(pair)}"""

    def meaning():
        return [np.take_along_axis(each.data, np.argsort(x.data, along, kind="stable"), along) for each in pair]

    w.define_all(list(map(w.like, pair)), text, meaning)


@step
def scatter(w):
    x = w.pick(lambda tensor: tensor.rank)
    count, (op, function), replaces = w.random.choice((0, 1, 5, 300, 1100)), binary_op(w, x.element), w.chance(0.3)
    updates, rows = (
        operand(w, x.element, [count, *x.shape[1:]]),
        operand(w, w.random.choice(("i32", "i64")), [count, 1]),
    )
    region = _region(op, x.element, "%b", "%a").replace("yield %r", "yield %a" if replaces else "yield %r")

    def meaning():
        whole = x.data.copy()
        for row in set(rows.data.ravel().tolist()).intersection(range(len(whole))):
            terms = np.concatenate([whole[row : row + 1], updates.data[rows.data[:, 0] == row]])
            whole[row] = (terms if replaces else accumulated(x.element, function, terms, 0))[-1]
        return whole

    text = f"tm_tensor.scatter {{dimension_map = array<i64: 0>}} unique_indices(false) ins({typed([updates, rows])})"
    w.define(w.like(x), f"{text} outs({x.typed}) {region} -> {x.type}", meaning)
