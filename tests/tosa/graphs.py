"""Writes TOSA programs, and compares what they give with upstream's lowering or with given arrays."""

from typing import NamedTuple

import numpy as np

from harness.comparison import assert_same
from harness.devices.process import execute
from harness.memory import DTYPES
from harness.program_oracle import lower_upstream
from harness.programs import run_program
from harness.tools import mlir_opt

_TO_LINALG = (
    "--pass-pipeline=builtin.module(func.func(tosa-to-scf,tosa-to-linalg-named,tosa-to-linalg,"
    "tosa-to-tensor,tosa-to-arith{include-apply-rescale=true},canonicalize))"
)
_ELEMENTS = {dtype: name for name, dtype in DTYPES.items() if name != "index"}
_ARRAYS = {"perms": "i32"}
RUNS = (("standalone", None), ("vulkan", "vulkan1.1"))  # which has no integers but those of 32 bits


class Named(NamedTuple):
    name: str
    shape: tuple
    element: str | None  # None for a shape

    @property
    def type(self):
        sizes = "".join("?x" if size is None else f"{size}x" for size in self.shape)
        return f"tensor<{sizes}{self.element}>" if self.element else f"!tosa.shape<{self.shape[0]}>"


def _attribute(name, value):
    match value:
        case bool():
            return str(value).lower()
        case int():
            return f"{value} : i32"
        case list():
            return f"array<{_ARRAYS.get(name, 'i64')}: {', '.join(map(str, value))}>"
    return f'"{value}"' if value.isupper() else value


class Graph:
    """As an operand, a list is a shape and an array is a constant."""

    def __init__(self, seed=0):
        self.generator = np.random.default_rng(seed)
        self.parameters, self.arguments, self.lines, self.results, self.expected = [], [], [], [], []

    def random(self, shape, dtype, low=None, high=None):
        """By default integers have their whole range, and floats are multiples of 1/8, whose sums are exact."""
        if np.dtype(dtype).kind == "f":
            return (self.generator.integers(8 * (low or -4), 8 * (high or 4), shape) / 8).astype(dtype)
        limits = np.iinfo(dtype)
        low, high = limits.min if low is None else low, limits.max if high is None else high
        return self.generator.integers(low, high, shape, dtype, endpoint=True)

    def input(self, array, shape=None):
        self.parameters.append(Named(f"%a{len(self.parameters)}", shape or array.shape, _ELEMENTS[array.dtype]))
        self.arguments.append(array)
        return self.parameters[-1]

    def _line(self, text, shape, element):
        value = Named(f"%{len(self.lines)}", tuple(shape), element)
        self.lines.append(f"{value.name} = {text} -> {value.type}")
        return value

    def const(self, array, element=None):
        """An `element` that NumPy lacks is written as a list."""
        data = array.tolist() if element else f'"0x{array.tobytes().hex()}"'
        type = Named("", array.shape, element or _ELEMENTS[array.dtype])
        return self._line(f'"tosa.const"() <{{values = dense<{data}> : {type.type}}}> : ()', *type[1:])

    def _operand(self, given):
        if isinstance(given, list):
            values = f"dense<{given or ''}> : tensor<{len(given)}xindex>"
            return self._line(f"tosa.const_shape {{values = {values}}} : ()", [len(given)], None)
        return given if isinstance(given, Named) else self.const(given)

    def op(self, name, *operands, shape=None, to=None, **attributes):
        """By default the result has the shape and the element type of the first operand."""
        values = list(map(self._operand, operands))
        entries = ", ".join(f"{key} = {_attribute(key, value)}" for key, value in attributes.items())
        names, types = (", ".join(getattr(value, part) for value in values) for part in ("name", "type"))
        shape = values[0].shape if shape is None else shape
        return self._line(f"tosa.{name} {names} {{{entries}}} : ({types})", shape, to or values[0].element)

    def out(self, name, *operands, gives=None, **keywords):
        """An op whose result is returned. If it `gives` an array, that has its type."""
        if gives is not None:
            keywords = {"shape": gives.shape, "to": _ELEMENTS[gives.dtype], **keywords}
            self.expected.append(gives)
        self.results.append(self.op(name, *operands, **keywords))
        return self.results[-1]

    def source(self):
        parameters = ", ".join(f"{each.name}: {each.type}" for each in self.parameters)
        names, types = (", ".join(getattr(value, part) for value in self.results) for part in ("name", "type"))
        return "\n".join(
            [f"func.func @main({parameters}) -> ({types}) {{", *self.lines, f"return {names} : {types}", "}"]
        )

    def by_upstream(self):
        code = lower_upstream(mlir_opt(self.source(), _TO_LINALG))
        types = [(DTYPES[each.element], len(each.shape)) for each in self.results]
        (results, _), _ = execute("upstream_program", (code, self.arguments, types), 60)
        return results

    def check(self, source=None, runs=RUNS, tolerance=0):
        """Against what the results were said to give, or else against upstream. Gives those arrays."""
        expected = self.expected or self.by_upstream()
        for device, target in runs:
            results = run_program(source or self.source(), self.arguments, device, target=target).results
            for value, result, wanted in zip(self.results, results, expected, strict=True):
                what = f"on {device}, {self.lines[int(value.name[1:])]}"
                assert result.shape == wanted.shape, what
                assert_same(result, wanted, what, rtol=tolerance, atol=tolerance)
        return expected


def one(value, dtype):
    """A zero point, a shift or the like."""
    return np.array([value]).astype(dtype)


def rescale(make, x, multipliers, shifts, before, after, mode="SINGLE_ROUND", **keywords):
    """`make` is a graph's `op` or `out`. The type of `after` is that of the result."""
    attributes = {
        "scale32": multipliers.dtype == np.int32,
        "per_channel": len(multipliers) > 1,
        "input_unsigned": False,
        "output_unsigned": False,
        "to": _ELEMENTS[after.dtype],
    }
    return make("rescale", x, multipliers, shifts, before, after, rounding_mode=mode, **attributes | keywords)
