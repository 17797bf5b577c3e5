"""The values and statements of a program that is being written."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import Any

import numpy as np

COMPLEX = "complex<f32>"
INTEGERS = {"i1": np.bool_, "i8": np.int8, "i16": np.int16, "i32": np.int32, "i64": np.int64}
LARGEST_EXACT = {"bf16": 1 << 8, "f16": 1 << 11, "f32": 1 << 24, "f64": 1 << 50, COMPLEX: 1 << 24}
ELEMENTS = (*INTEGERS, *LARGEST_EXACT, "f32", "f32", "i32", "i32")
SIZES = (1, 1, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 12, 16, 17, 33, 64, 130)
LONG_SIZES = (600, 1031, 8200, 20_000, 70_001)
MOST_ELEMENTS = 150_000
STEPS = []


def step(function):
    """Used twice, it makes the step twice as likely."""
    STEPS.append(function)
    return function


class Unfit(Exception):
    """This step cannot be made from these values."""


def need(condition):
    if not condition:
        raise Unfit


def dtype_of(element):
    """What NumPy computes in."""
    return INTEGERS.get(element, np.complex128 if element == COMPLEX else np.float64)


def exact(element, magnitudes):
    need(element not in LARGEST_EXACT or np.all(abs(magnitudes) <= LARGEST_EXACT[element]))


@dataclass(eq=False)
class Value:
    """A tensor; or, without a shape, a scalar. `data` is what it held when its statement last ran."""

    name: str
    element: str
    shape: tuple | None = None
    dynamic: tuple = ()
    data: Any = None
    rounds: bool = False  # Then it is compared with a tolerance.

    def __str__(self):
        return self.name

    @property
    def type(self):
        if self.shape is None:
            return self.element
        sizes = "".join("?x" if is_dynamic else f"{size}x" for size, is_dynamic in zip(self.shape, self.dynamic))
        return f"tensor<{sizes}{self.element}>"

    @property
    def typed(self):
        return f"{self} : {self.type}"

    @property
    def rank(self):
        return len(self.shape)


def names(values):
    return ", ".join(map(str, values))


def types(values):
    return ", ".join(value.type for value in values)


def typed(values):
    return f"{names(values)} : {types(values)}"


@dataclass(eq=False)
class Statement:
    results: list
    text: str
    meaning: Callable  # gives the data of each result

    def run(self):
        with np.errstate(all="ignore"):
            arrays = [np.asarray(each) for each in self.meaning()]
        for result, array in zip(self.results, arrays, strict=True):
            exact(result.element, array)
            result.data = int(array) if result.element == "index" else array.astype(dtype_of(result.element))
            assert array.shape == (result.shape or ()), self.text


class Writer:
    def __init__(self, seed, steps):
        self.steps = steps
        self.random = Random(seed)
        self.dynamic_share = self.random.choice((0, 0, 0.25, 0.25, 0.5))  # of sizes
        self.arguments = []
        self.rounded = []  # results that no step may use
        self.statements = []  # of the block that is being written
        self.tensors = []  # that are visible there
        self.counters = []  # of the loops around it
        self.depth = 0
        self._count = 0
        self._indices = {}

    def chance(self, probability):
        return self.random.random() < probability

    def value(self, element, shape=None, dynamic=None):
        """A value that is not defined yet. By default, any of its sizes may be dynamic."""
        self._count += 1
        if shape is not None:
            need(math.prod(max(1, size) for size in shape) <= MOST_ELEMENTS and len(shape) <= 5)
            dynamic = [self.chance(self.dynamic_share) for _ in shape] if dynamic is None else dynamic
        return Value(f"%v{self._count}", element, None if shape is None else tuple(shape), tuple(dynamic or ()))

    def like(self, model, element=None):
        return self.value(element or model.element, model.shape, model.dynamic)

    def define_all(self, results, text, meaning):
        statement = Statement(results, f"{names(results)} = {text}", meaning)
        statement.run()
        self.statements.append(statement)
        self.tensors += [result for result in results if result.shape is not None]
        return results

    def define(self, result, text, meaning):
        return self.define_all([result], text, lambda: [meaning()])[0]

    def write_steps(self, count):
        while count:
            before = (len(self.statements), len(self.tensors))
            try:
                self.random.choice(self.steps)(self)
                count -= 1
            except Unfit:
                del self.statements[before[0] :], self.tensors[before[1] :]

    # Operands

    def shape(self):
        shape = [self.random.choice(SIZES) for _ in range(self.random.choice((0, 1, 1, 2, 2, 2, 3, 3, 4)))]
        while math.prod(shape) > 3000:
            shape[shape.index(max(shape))] = self.random.choice((2, 3))
        if shape and self.chance(0.04):
            shape[self.random.randrange(len(shape))] = 0
        if shape and self.chance(0.06):
            shape = self.random.sample([self.random.choice(LONG_SIZES), 2][: len(shape)], min(2, len(shape)))
        return shape

    def data(self, element, shape):
        numbers = np.random.default_rng(self.random.getrandbits(32))
        if element in INTEGERS and self.chance(0.3):
            values = numbers.integers(-(1 << 63), 1 << 63, shape)
        else:
            values = numbers.integers(-3, 4, shape) + (1j * numbers.integers(-3, 4, shape) if element == COMPLEX else 0)
        return np.asarray(values & 1 if element == "i1" else values).astype(dtype_of(element))

    def argument(self, element, shape=None, dynamic=None):
        argument = self.value(element, shape, dynamic)
        argument.data = self.data(element, shape or ())
        self.arguments.append(argument)
        return argument

    def pick(self, fits=lambda tensor: True):
        """Mostly a recent tensor, so that chains form. Many get several users."""
        candidates = [tensor for tensor in self.tensors if fits(tensor)]
        if not candidates or self.chance(0.05):
            argument = self.argument(self.random.choice(ELEMENTS), self.shape())
            need(fits(argument))
            self.tensors.append(argument)
            return argument
        return self.random.choice(candidates[-3:] if self.chance(0.7) else candidates)

    def index(self, number):
        """An index that the compiler may or may not know."""
        known = [(t, i) for t in self.tensors[-4:] for i, size in enumerate(t.shape) if size == number]
        if known and self.chance(0.6):
            tensor, dimension = self.random.choice(known)
            text = f"tensor.dim {tensor}, {self.constant_index(dimension)} : {tensor.type}"
            return self.define(self.value("index"), text, lambda: number)
        if self.chance(0.2):
            return self.constant_index(number)
        if number not in self._indices:
            self._indices[number] = self.value("index")
            self._indices[number].data = number
            self.arguments.append(self._indices[number])
        return self._indices[number]

    def constant_index(self, number):
        return self.define(self.value("index"), f"arith.constant {number} : index", lambda: number)

    def offset(self, most):
        """An index up to `most`. In a loop it often follows the counter."""
        if not self.counters or self.chance(0.3):
            return self.index(self.random.randint(0, most))
        counter = self.random.choice(self.counters)
        text = f"arith.remui {counter}, {self.constant_index(most + 1)} : index"
        return self.define(self.value("index"), text, lambda: counter.data % (most + 1))

    def size_list(self, tensor):
        """Its sizes, with an index for each dynamic one."""
        return [self.index(size) if is_dynamic else size for size, is_dynamic in zip(tensor.shape, tensor.dynamic)]

    def dynamic_sizes(self, tensor):
        return names(size for size in self.size_list(tensor) if isinstance(size, Value))
