"""Checks a table of small cases in one kernel, and the same kernel as upstream prints it."""

import math
import re

import numpy as np
import pytest

from harness.checking import TARGETS, compare, run
from harness.comparison import assert_same
from harness.compiling import vectors_as_loops
from harness.program import build
from harness.sources import kernel
from harness.tools import mlir_opt
from spvforge.diagnostics import CompileError

CONSTANTS = "\n".join(f"%c{n} = arith.constant {n} : index" for n in range(10))
_AS_I32 = {"index": "arith.index_cast", "i1": "arith.extui", "i8": "arith.extsi", "i16": "arith.extsi"}
_AS_I32 |= {"i64": "arith.trunci", "f32": "arith.fptosi", "f16": "arith.fptosi", "i32": "arith.bitcast"}


def check_printed_forms(source):
    """Upstream accepts the source, and its custom and generic spellings give the same code."""
    for flags in ([], ["--mlir-print-op-generic"]):
        assert build(mlir_opt(source, *flags), "cpu").code == build(source, "cpu").code


def _stored(body, type, start):
    shape, element = re.fullmatch(r"(?:vector<((?:\d+x)*))?(\w+)>?", type).groups("")
    count = math.prod(map(int, shape.split("x")[:-1]))
    row = f"vector<{count}x{element}>"
    return f"""scf.execute_region {{
        {body}
        %row = vector.{"shape_cast" if shape else "broadcast"} %r : {type} to {row}
        %words = {_AS_I32[element]} %row : {row} to vector<{count}xi32>
        %start = arith.constant {start} : index
        vector.store %words, %results[%i, %start] : memref<?x?xi32>, vector<{count}xi32>
        scf.yield
    }}"""


def check_table(parameters, arguments, prologue, cases, *, grid=1, declarations="", targets=TARGETS, upstream=True):
    """Each case is a body that makes `%r`, the type of that, and its whole-numbered value.

    The value may be a function of the invocation `%i`. Bodies see `%c0` to `%c9`, and what the prologue makes.
    """
    __tracebackhide__ = True
    values = [np.array([np.ravel(v(i) if callable(v) else v) for i in range(grid)]) for _, _, v in cases]
    starts = np.cumsum([0, *(value.shape[1] for value in values)])
    bodies = [_stored(body, type, start) for (body, type, _), start in zip(cases, starts)]
    parameters = ", ".join(filter(None, [parameters, "%results: memref<?x?xi32>"]))
    source = kernel(parameters, "\n".join([CONSTANTS, prologue, *bodies]), declarations=declarations)
    arguments = [*arguments, np.full((grid, starts[-1]), 0x5A5A, np.int32)]
    results = {target: run(source, arguments, grid, target) for target in targets}
    if any("vector." in body for body, _, _ in cases):
        with vectors_as_loops():
            results["cpu, in loops"] = run(f"{source}// in loops", arguments, grid, "cpu")
    for target, outputs in results.items():
        for (body, _, _), value, start, stop in zip(cases, values, starts, starts[1:]):
            assert_same(outputs[-1][:, start:stop], value.astype(np.int32), f"on {target}: {body}")
        compare(outputs[:-1], arguments[:-1], {}, f"on {target}")
    if upstream:
        check_printed_forms(source)


def check_refusal(parameters, body, message, declarations="", target="vulkan"):
    """The error has `message`, and points at the line that ends in `// here`, or else at the body's last line."""
    __tracebackhide__ = True
    source = kernel(parameters, f"{CONSTANTS}\n{body}", declarations=declarations)
    with pytest.raises(CompileError) as refusal:
        build(source, target)
    line = next((line for line in source.splitlines() if line.endswith("// here")), body.splitlines()[-1])
    error = refusal.value.diagnostics[0]
    assert message in error.message, error.message
    assert error.source_line == line, error.source_line
