"""Generates the kernels that the build benchmarks compile.

Each is a fused pipeline of stages from image and neural-network code, in the ops that upstream MLIR can also take to
Vulkan. Every op feeds the stored result, so no compiler can drop any.
"""

import random
from pathlib import Path

SIDE = 256
IMAGE = f"memref<{SIDE}x{SIDE}xf32, #spirv.storage_class<StorageBuffer>>"
TARGET = (
    "#spirv.target_env<#spirv.vce<v1.3, [Shader], [SPV_KHR_storage_buffer_storage_class]>, #spirv.resource_limits<>>"
)


class _Body:
    """The ops of a kernel so far. Constants stand once at its top, as they do after upstream's canonicaliser."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.constants: dict[str, str] = {}
        self.lines: list[str] = []
        self.count = 0
        self.depth = 3
        self.column = self.op("gpu.global_id x")
        self.row = self.op("gpu.global_id y")

    def size(self) -> int:
        return self.count + len(self.constants)

    def statement(self, text: str) -> None:
        self.count += 1
        self.lines.append("  " * self.depth + text)
        self.depth += text.endswith("{")

    def op(self, text: str) -> str:
        name = f"%{self.count}"
        self.statement(f"{name} = {text}")
        return name

    def close(self, value: str, then: str = "") -> None:
        self.statement(f"scf.yield {value} : f32")
        self.lines.append("  " * (self.depth - 1) + "}" + then)
        self.depth -= not then

    def constant(self, value: float, kind: str = "f32") -> str:
        text = f"{value:e} : f32" if kind == "f32" else f"{value} : {kind}"
        return self.constants.setdefault(text, f"%cst_{len(self.constants)}")

    def weight(self) -> str:
        return self.constant(self.random.uniform(0.05, 1.0))

    def arith(self, name: str, left: str, right: str, kind: str = "f32") -> str:
        return self.op(f"arith.{name} {left}, {right} : {kind}")

    def load(self, image: str, row: str, column: str) -> str:
        return self.op(f"memref.load %{image}[{row}, {column}] : {IMAGE}")

    def wrapped(self, position: str, shift: str) -> str:
        return self.arith("remui", self.arith("addi", position, shift, "index"), self.constant(SIDE, "index"), "index")

    def loop(self, trips: int, start: str) -> tuple[str, str, str]:
        """Opens an `scf.for`, and gives its result, its counter and the value that it carries."""
        zero, one, end = (self.constant(bound, "index") for bound in (0, 1, trips))
        counter, carried = f"%k{self.count}", f"%acc{self.count}"
        header = f"scf.for {counter} = {zero} to {end} step {one} iter_args({carried} = {start}) -> (f32) {{"
        return self.op(header), counter, carried


def _stencil(body: _Body, value: str) -> str:
    rows, columns = (
        [body.wrapped(position, body.constant(shift, "index")) for shift in body.random.sample(range(1, 32), 2)]
        for position in (body.row, body.column)
    )
    for row in rows:
        for column in columns:
            value = body.arith("addf", value, body.arith("mulf", body.load("input", row, column), body.weight()))
    return value


def _matmul(body: _Body, value: str) -> str:
    result, k, total = body.loop(body.random.choice([32, 64, 128, 256]), value)
    product = body.arith("mulf", body.load("input", body.row, k), body.load("weights", k, body.column))
    body.close(body.arith("addf", total, product))
    return result


def _convolution(body: _Body, value: str) -> str:
    width = body.random.choice([3, 5, 7])
    result, dy, outer = body.loop(width, value)
    row = body.wrapped(body.row, dy)
    row_sum, dx, total = body.loop(width, outer)
    pixel = body.load("input", row, body.wrapped(body.column, dx))
    body.close(body.arith("addf", total, body.arith("mulf", pixel, body.load("weights", dy, dx))))
    body.close(row_sum)
    return result


def _normalise(body: _Body, value: str) -> str:
    squares, k, total = body.loop(SIDE, body.constant(1e-5))
    deviation = body.arith("subf", body.load("input", body.row, k), value)
    body.close(body.arith("addf", total, body.arith("mulf", deviation, deviation)))
    variance = body.arith("divf", squares, body.constant(SIDE))
    return body.arith("mulf", value, body.op(f"math.rsqrt {variance} : f32"))


def _polynomial(body: _Body, value: str) -> str:
    total = body.weight()
    for _ in range(body.random.randint(3, 5)):
        total = body.arith("addf", body.arith("mulf", total, value), body.weight())
    return total


def _activation(body: _Body, value: str) -> str:
    one = body.constant(1.0)
    result = body.op(f"scf.if {body.arith('cmpf olt,', value, body.constant(0.0))} -> (f32) {{")
    below = body.arith("subf", body.op(f"math.exp {value} : f32"), one)
    body.close(body.arith("mulf", below, body.weight()), " else {")
    body.close(body.arith("divf", value, body.arith("addf", one, body.op(f"math.sqrt {value} : f32"))))
    return result


def _dropout(body: _Body, value: str) -> str:
    offset = body.arith("muli", body.row, body.constant(SIDE, "index"), "index")
    state = body.op(f"arith.index_cast {body.arith('addi', offset, body.column, 'index')} : index to i32")
    for shift in (16, 13):
        state = body.arith("muli", state, body.constant(body.random.getrandbits(31) | 1, "i32"), "i32")
        state = body.arith("xori", state, body.arith("shrui", state, body.constant(shift, "i32"), "i32"), "i32")
    keep = body.arith("cmpi ugt,", state, body.constant(2**28, "i32"), "i32")
    return body.op(f"arith.select {keep}, {value}, {body.constant(0.0)} : f32")


_STAGES = (_stencil, _matmul, _convolution, _normalise, _polynomial, _activation, _dropout)


def function(seed: int, ops: int = 220) -> str:
    """A `gpu.func` of about `ops` ops."""
    body = _Body(seed)
    value = body.load("input", body.row, body.column)
    while body.size() < ops - 8:
        value = body.random.choice(_STAGES)(body, value)
    body.statement(f"memref.store {value}, %output[{body.row}, {body.column}] : {IMAGE}")
    parameters = ", ".join(f"%{name}: {IMAGE}" for name in ("input", "weights", "output"))
    abi = "spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [8, 8, 1]>"
    constants = [f"      {name} = arith.constant {text}" for text, name in body.constants.items()]
    header = f"    gpu.func @fused_{seed}({parameters}) kernel attributes {{{abi}}} {{"
    return "\n".join([header, *constants, *body.lines, "      gpu.return", "    }"])


def module(*functions: str) -> str:
    header = f"module attributes {{gpu.container_module, spirv.target_env = {TARGET}}} {{"
    return "\n".join([header, "  gpu.module @kernels {", *functions, "  }", "}", ""])


def write(folder: Path, count: int = 100, ops: int = 220) -> list[Path]:
    """Writes `count` files of one kernel each. They are the same on every call."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"fused_{seed}.mlir" for seed in range(count)]
    for seed, path in enumerate(paths):
        path.write_text(module(function(seed, ops)))
    return paths
