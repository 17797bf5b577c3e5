"""Random kernels on cooperative matrices. Upstream cannot run those on a CPU, so NumPy follows each step."""

from random import Random
from typing import NamedTuple

import numpy as np

from harness import check, kernel

NATIVE = "vulkan1.3+CooperativeMatrixKHR+Float16+StorageBuffer16BitAccess"
_SIDE = 24  # of the square that each subgroup has to itself in a buffer
_LANES = 8  # lavapipe's, whose own matrices have that many rows and columns
_ELEMENTWISE = {"addf": np.add, "subf": np.subtract, "maxf": np.maximum, "minf": np.minimum}


class Matrix(NamedTuple):
    name: str
    use: str
    value: np.ndarray  # for each subgroup; whole numbers that stay small, so every order of a sum gives the same


class Case:
    def __init__(self, seed):
        self.random = random = Random(seed)
        self.is_native = random.random() < 0.4
        m, n, k = (_LANES if self.is_native else random.choice([1, 3, 4, 8, 16]) for _ in range(3))
        self.shapes = {"A": (m, k), "B": (k, n), "C": (m, n)}
        self.block = random.choice([_LANES, 2 * _LANES] if self.is_native else [1, 5, _LANES, 13, 2 * _LANES])
        self.options = {"subgroup_size": _LANES} if self.block > _LANES or random.random() < 0.5 else {}
        numbers = np.random.default_rng(seed).integers(-4, 5, (2, -(-self.block // _LANES), _SIDE, _SIDE))
        self.arguments = [np.float16(numbers[0]), np.float32(numbers[1])]
        self.memory = [array.copy() for array in self.arguments]
        self.lines = [f"%c{i} = arith.constant {i} : index" for i in range(_SIDE)] + ["%own = gpu.subgroup_id : index"]
        self.matrices = []
        steps = [self.load, self.elementwise, self.product, self.product, self.choice, self.store]
        for use in "ABC":
            self.load(use)
        for _ in range(random.randint(3, 8)):
            random.choice(steps)(random.choice("ABCC"))
        self.product("C")
        self.store("C", self.matrices[-1])

    def type(self, use):
        rows, columns = self.shapes[use]
        return f'!gpu.mma_matrix<{rows}x{columns}x{"f32" if use == "C" else "f16"}, "{use}Op">'

    def memref(self, use):
        return f"memref<{len(self.memory[0])}x{_SIDE}x{_SIDE}x{'f32' if use == 'C' else 'f16'}>"

    def some(self, use):
        return self.random.choice([matrix for matrix in self.matrices if matrix.use == use])

    def define(self, use, text, value):
        self.matrices.append(Matrix(f"%m{len(self.matrices)}", use, value.copy()))
        self.lines.append(f"{self.matrices[-1].name} = {text}")

    def place(self, use):
        """The text of an access, and a view of what it reaches."""
        is_transposed = self.random.random() < 0.4
        rows, columns = self.shapes[use][:: -1 if is_transposed else 1]
        step = _LANES if self.is_native else 1  # Vulkan wants rows aligned
        top, left = (self.random.randrange(0, _SIDE - size + 1, step) for size in (rows, columns))
        view = self.memory[use == "C"][:, top : top + rows, left : left + columns]
        attributes = f"{{leadDimension = {_SIDE} : index{', transpose' * is_transposed}}}"
        text = f"%{'c' if use == 'C' else 'a'}[%own, %c{top}, %c{left}] {attributes}"
        return text, view.swapaxes(1, 2) if is_transposed else view

    def load(self, use):
        text, view = self.place(use)
        self.define(use, f"gpu.subgroup_mma_load_matrix {text} : {self.memref(use)} -> {self.type(use)}", view)

    def store(self, use, matrix=None):
        matrix, (text, view) = matrix or self.some(use), self.place(use)
        view[...] = matrix.value
        stored = f"gpu.subgroup_mma_store_matrix {matrix.name}, {text} : {self.type(use)}, {self.memref(use)}"
        self.lines += ["gpu.barrier", stored, "gpu.barrier"]

    def elementwise(self, use):
        name = self.random.choice(list(_ELEMENTWISE)[0 if use == "C" else 2 :])
        x, y, type = self.some(use), self.some(use), self.type(use)
        text = f"gpu.subgroup_mma_elementwise {name} {x.name}, {y.name} : ({type}, {type}) -> {type}"
        self.define(use, text, _ELEMENTWISE[name](x.value, y.value))

    def product(self, _):
        a, b, c = map(self.some, "ABC")
        steps, type = self.random.randint(1, 3), self.type("C")
        text = f"""scf.for %k = %c0 to %c{steps} step %c1 iter_args(%sum = {c.name}) -> {type} {{
            %more = gpu.subgroup_mma_compute {a.name}, {b.name}, %sum : {self.type("A")}, {self.type("B")} -> {type}
            scf.yield %more : {type} }}"""
        self.define("C", text, c.value + steps * (np.float32(a.value) @ np.float32(b.value)))

    def choice(self, use):
        x, y, type, condition = self.some(use), self.some(use), self.type(use), f"%first{len(self.lines)}"
        self.lines.append(f"{condition} = arith.cmpi eq, %own, %c0 : index")
        text = f"scf.if {condition} -> {type} {{ scf.yield {x.name} : {type} }} else {{ scf.yield {y.name} : {type} }}"
        self.define(use, text, np.concatenate([x.value[:1], y.value[1:]]))


def check_seed(seed, devices=("vulkan", "cpu", "object")):
    case = Case(seed)
    source = kernel(f"%a: {case.memref('A')}, %c: {case.memref('C')}", "\n".join(case.lines), case.block)
    targets = [NATIVE if case.is_native else "vulkan1.1", "cpu", "object"]
    chosen = [target for target in targets if target.startswith(tuple(devices))]
    check(source, case.arguments, case.memory, 1, chosen, **case.options)
