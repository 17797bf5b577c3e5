"""The runtime runs a kernel only on a device that has its execution modes, at the widths that it states."""

import numpy as np
import pytest

import spvforge
from values.test_float_controls import shader


def run_on_vulkan(folder, *modes):
    (folder / "k.spv").write_bytes(shader("float", "r[i] = a[i] * b[i];", *modes))
    product = np.zeros(1, np.float32)
    spvforge.load(folder / "k.spv", "vulkan").main(np.float32([3]), np.float32([5]), product, grid=1)
    return product[0]


def test_modes_that_lavapipe_has(tmp_path):
    modes = ["RoundingModeRTE 32", "SignedZeroInfNanPreserve 32", "MaximallyReconvergesKHR"]
    assert run_on_vulkan(tmp_path, *modes) == 15


@pytest.mark.parametrize(
    ("mode", "lacking"), [("RoundingModeRTZ 32", "RoundingModeRTZ"), ("DenormPreserve 32", "DenormPreserve")]
)
def test_a_mode_that_it_lacks_is_refused(tmp_path, mode, lacking):
    with pytest.raises(spvforge.DeviceError, match=f"needs {lacking}"):
        run_on_vulkan(tmp_path, mode)
