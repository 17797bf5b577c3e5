"""The calls that tests make: run a kernel on several targets and compare its outputs."""

import numpy as np

from harness.comparison import assert_same
from harness.program import build
from harness.sources import elementwise, type_of

NATIVE = "vulkan"
EMULATED = "vulkan1.1+Float64"
TARGETS = (NATIVE, EMULATED, "opencl", "cpu")

_LAUNCH_KEYWORDS = ("kernel", "block", "constants", "specialization", "groups", "timeout")


def run(source, arguments, grid=1, target=NATIVE, **keywords):
    """Every argument after one run. The keywords are those of `Program.run`, and the fields of `Options`."""
    launch = {name: keywords.pop(name) for name in _LAUNCH_KEYWORDS if name in keywords}
    return build(source, target, **keywords).run(arguments, grid, **launch)


def compare(outputs, arguments, expected, what, **tolerance):
    """`expected` is the last argument's value, a dict by position, or a list of all. The rest must be unchanged."""
    if not isinstance(expected, dict):
        is_all = isinstance(expected, list) and all(isinstance(value, np.ndarray) for value in expected)
        expected = dict(enumerate(expected)) if is_all else {-1: expected}
    expected = {position % len(arguments): value for position, value in expected.items()}
    inputs = [argument for position, argument in enumerate(arguments) if position not in expected]
    for position, output in enumerate(outputs):
        label = f"{what}, argument {position}"
        if position in expected:
            assert_same(output, expected[position], label, inputs=inputs, **tolerance)
        elif not any(np.may_share_memory(arguments[position], arguments[other]) for other in expected):
            assert_same(output, arguments[position], f"{label}, which should be unchanged")


def check(source, arguments, expected, grid=1, targets=TARGETS, *, ulps=0, rtol=0, atol=0, **keywords):
    """Runs a kernel on each target, and fails with what went wrong on all of them."""
    __tracebackhide__ = True
    failures = []
    for target in [targets] if isinstance(targets, str) else targets:
        try:
            outputs = run(source, arguments, grid, target, **keywords)
            compare(outputs, arguments, expected, "wrong result", ulps=ulps, rtol=rtol, atol=atol)
        except AssertionError as failure:
            failures.append(f"on {target}: {failure}")
    if failures:
        raise AssertionError("\n".join(failures))


def check_elementwise(body, inputs, expected, targets=TARGETS, *, declarations="", **keywords):
    """Checks a body that makes `%r` from `%a`, `%b`, ...; or `%r0`, `%r1`, ... if `expected` is a list of arrays.

    Types come from the arrays' dtypes.
    """
    __tracebackhide__ = True
    results = expected if isinstance(expected, list) else [expected]
    size = len(inputs[0])
    source = elementwise(
        body,
        [type_of(array) for array in inputs],
        [type_of(array) for array in expected] if isinstance(expected, list) else type_of(expected),
        size,
        declarations,
    )
    outputs = [np.frombuffer(b"\x5a" * size * array.itemsize, array.dtype).copy() for array in results]
    positions = dict(enumerate(results, len(inputs)))
    check(source, [*map(np.array, inputs), *outputs], positions, size, targets, **keywords)
