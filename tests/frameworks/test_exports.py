"""The small exports that are kept in `exports/`, against the results that their frameworks gave."""

from pathlib import Path

import numpy as np
import pytest

from frameworks.checking import Arrays
from frameworks.from_c import Caller, build_runtime
from frameworks.running import DEVICES, verdict

EXPORTS = Path(__file__).with_name("exports")


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", sorted(path.stem for path in EXPORTS.glob("*.mlir")))
def test_an_export_from_python(name, device):
    is_right, text = verdict(EXPORTS / f"{name}.mlir", device)
    assert is_right, text


def test_an_export_with_weights_and_dynamic_sizes_from_c(tmp_path):
    caller = Caller(EXPORTS / "dynamic_convolutions.mlir", tmp_path, build_runtime(tmp_path, "-O0"))
    for device in DEVICES:
        caller.run(device)
    caller.arrays.results[0].flat[-1] += 1
    with pytest.raises(AssertionError, match="result 0 is off"):
        caller.run("cpu")


@pytest.mark.parametrize(
    ("result", "expected"),
    [([1.0, 2.001], [1.0, 2.0]), ([np.nan], [1.0]), ([1.0], [np.nan]), ([[1.0]], [1.0]), ([10**9 + 1], [10**9])],
)
def test_a_wrong_result_is_found(result, expected):
    with pytest.raises(AssertionError):
        Arrays([], [np.array(expected)], 1e-4).compare(np.array(result), "it")
