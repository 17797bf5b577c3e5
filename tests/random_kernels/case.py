"""Turns a seed into a setup and a plan, and those into a kernel with its arguments."""

import re
from collections import defaultdict
from itertools import count
from random import Random
from typing import NamedTuple

import numpy as np

from harness import DTYPES
from random_kernels import arithmetic, buffers, graphs, structured, vectors, views
from random_kernels.plan import Node, Statement, grow
from random_kernels.types import ANY_LAYOUT, FLOAT_BITS, I32, INDEX, Memref, Number, declared
from random_kernels.writer import TRACE_COLUMNS, Writer, edge_integer

STATEMENTS = [
    item
    for module in (arithmetic, buffers, structured, graphs, vectors, views)
    for item in vars(module).values()
    if isinstance(item, Statement)
]

# The share of kernels that have each feature. Leaving some out lets the rest meet more often.
FEATURES = {"floats": 0.6, "scf": 0.8, "cf": 0.7, "calls": 0.4, "choices": 0.4, "vectors": 0.45, "views": 0.3}

_CAPABILITIES = (
    "Int8", "Int16", "Int64", "Float16", "StorageBuffer8BitAccess", "StorageBuffer16BitAccess", "VariablePointers",
)  # fmt: skip
_MOST_CONSTANTS = 20  # they and the scalars must fit in lavapipe's 256 bytes of push constants


class Setup:
    """What holds for a whole kernel, however its plan is pruned."""

    def __init__(self, seed, allowed=FEATURES):
        random = Random(seed)
        self.seed = seed
        self.features = {"integers", *(name for name, share in FEATURES.items() if random.random() < share)}
        self.features &= {"integers", *allowed}
        self.index_bits = random.choice([32, 64])
        self.block, self.grid = random.choice([(8, 2), (4, 3), (16, 1), (5, 3), (1, 9)])
        self.invocations = self.block * self.grid
        self.scalars = random.choice(["buffers", "buffers", "push-constants"])

        elements = ["i32", *random.sample(["i1", "i8", "i16", "i64", "index"], random.randint(1, 3))]
        if random.random() < 0.3:
            elements.append(f"i{random.choice([2, 4, 7, 12, 24, 31, 33, 48, 63])}")
        if "floats" in self.features:
            elements += random.sample(list(FLOAT_BITS), random.randint(1, 3))
        self.oracle_index_bits = self.index_bits
        if self.features & {"vectors", "views"}:
            # Upstream lowers these only with 64-bit indices, so no index may come near wrapping.
            self.oracle_index_bits = 64
            elements = [element for element in elements if element != "index" or self.index_bits == 64]
        self.stored_elements = [element for element in elements if element in DTYPES or element == "index"]
        self.types = [Number(element) for element in elements]
        if "vectors" in self.features:
            shapes = random.sample(vectors.SHAPES, 2)
            self.types += [Number(element, random.choice(shapes)) for element in elements]
        self.has_long_vectors = "vectors" in self.features and seed % 3 == 0

        needed = "+Float64" * ("f64" in elements)
        some = "".join(f"+{name}" for name in _CAPABILITIES if random.random() < 0.5)
        some += "+DotProductInput4x8BitPacked+DotProduct" * (seed % 2)
        self.targets = (
            "vulkan",
            f"vulkan1.{random.randint(0, 1)}{needed}",
            f"vulkan1.{random.randint(0, 3)}{needed}{some}",
            f"{random.choice(['opencl1.2', 'opencl2.0', 'opencl3.0'])}{needed}",  # PoCL has no f16 built-ins
            "cpu",
            "object",
        )

    def plan(self):
        random = Random(f"plan {self.seed}")
        statements = [kind for kind in STATEMENTS if kind.feature in self.features]
        loads = tuple(Node(buffers.load, random.getrandbits(40)) for _ in range(5))
        body = grow(random, statements, random.randint(8, 40), depth=3)
        return body._replace(children=loads + body.children)


class Case(NamedTuple):
    setup: Setup
    source: str
    arguments: list


def _data(random, element, size, index_bits):
    if element in FLOAT_BITS:
        values = [random.choice([-1, 1]) * 2 ** random.uniform(-5, 6) for _ in range(size)]
        return np.array(values).astype(DTYPES[element])
    bits = index_bits if element == "index" else int(element[1:])
    return np.array([edge_integer(random, bits) for _ in range(size)]).astype(DTYPES.get(element, np.int64))


def _matrix(random, type, setup):
    rows, columns = setup.invocations, random.randint(1, 7) if type.columns == "?" else type.columns
    data = _data(random, type.element, 3 + 2 * (rows + 1) * (columns + 1), setup.index_bits)
    if not type.layout:
        return data[: rows * columns].reshape(rows, columns)
    if type.layout == ANY_LAYOUT and random.random() < 0.6:
        padded = data[random.randrange(4) :][: 2 * (rows + 1) * columns].reshape(rows + 1, 2 * columns)
        return padded[:rows, :: random.choice([2, -2])]
    return data[3:][: rows * columns].reshape(columns, rows).T


def _parameters(writer, random):
    """The kernel's parameters, each with its argument. Those of one type sometimes share an array."""
    setup, rows = writer.setup, writer.setup.invocations
    parameters, constants = {}, 0
    for element in setup.stored_elements:
        width, copies = random.randint(1, 7), 2 if "choices" in setup.features else 1
        width = 8 if "vectors" in setup.features and width % 2 and width > 1 else width  # so that rows are aligned
        layouts = [(rows, width), (rows, width), ("?", width), ("?", "?"), ("?", "?", ANY_LAYOUT)]
        type = Memref(element, *random.choice([*layouts, (rows, width, f"strided<[1, {rows}], offset: 3>")]))
        # The runner copies index arrays to change their width, which loses their layout and overlap.
        if constants + copies * str(type).count("?") > _MOST_CONSTANTS or (element == "index" and type.layout):
            type = Memref(element, rows, width)
        constants += copies * str(type).count("?")
        array = None
        for _ in range(copies):
            if random.random() < 0.8 or array is None or element == "index":
                array = _matrix(random, type, setup)
            parameters[writer.fresh(type)] = array
        if random.random() < 0.3:
            parameters[writer.fresh(Number(element))] = _data(random, element, 1, setup.index_bits)[0]
    return parameters


def _renumbered(text):
    numbers = defaultdict(lambda: defaultdict(count().__next__))
    return re.sub(r"(%v|\^b|@f)(\d+)", lambda name: f"{name[1]}{numbers[name[1]][name[2]]}", text)


def write_case(setup, plan):
    functions = []
    writer = Writer(setup, functions)
    writer.is_kernel = True
    writer.write_return = lambda: writer.line("gpu.return")
    with writer.seeded(1):
        parameters = _parameters(writer, Random(f"data {setup.seed}"))
        writer.trace = writer.fresh(Memref("i32", setup.invocations, TRACE_COLUMNS))
        writer.row = writer.op("gpu.global_id x", INDEX)
        place = f"{writer.trace}[{writer.row}, {writer.constant(INDEX, 0)}] : {writer.trace.type}"
        writer.keep(*parameters, writer.op(f"memref.load {place}", I32))
        with writer.block(plan, depth=0):
            pass
    noise = np.random.default_rng(setup.seed).integers(-(2**31), 2**31, (setup.invocations, TRACE_COLUMNS), np.int32)
    parameters = {value: argument for value, argument in parameters.items() if value in writer.used}
    parameters[writer.trace] = noise
    size = f"known_block_size = array<i32: {setup.block}, 1, 1>"
    header = f"gpu.func @main({declared(parameters)}) kernel attributes {{{size}}} {{"
    lines = ["gpu.module @kernels {", header, *writer.lines, "  gpu.return", "}", *functions, "}", ""]
    return Case(setup, _renumbered("\n".join(lines)), list(parameters.values()))
