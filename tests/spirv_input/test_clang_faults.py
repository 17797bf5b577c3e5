"""The built-in functions that clang miscompiles are right when spvforge runs it."""

from itertools import product

import numpy as np
import pytest

import spvforge

INTEGERS = {"char": "i1", "short": "i2", "int": "i4", "long": "i8"}
INTEGERS |= {f"u{name}": dtype.replace("i", "u") for name, dtype in INTEGERS.items()}
NUMBERS = [-(2**63), -70_000, -129, -1, 0, 200, 2**31 + 5, 2**63 - 1]


def load(tmp_path, device, text):
    (tmp_path / "k.cl").write_text(text)
    options = {"target": "vulkan1.2+Int64"} if device == "vulkan" else {}
    return spvforge.load(tmp_path / "k.cl", device, **options)["k"]


@pytest.mark.parametrize(("device", "length", "rounding"), [("cpu", "", ""), ("vulkan", "2", "_rtz")])
def test_saturation_between_all_integers(tmp_path, device, length, rounding):
    pairs, count = list(product(INTEGERS, INTEGERS)), len(NUMBERS) // int(length or 1)
    parameters = "".join(f"global const {name}{length} *{name}s, " for name in INTEGERS)
    lines = [
        f"out[{n * count} + i] = convert_long{length}(convert_{to}{length}_sat{rounding}({source}s[i]));"
        for n, (source, to) in enumerate(pairs)
    ]
    text = f"kernel void k({parameters}global long{length} *out) {{ int i = get_global_id(0); {' '.join(lines)} }}"
    inputs = {name: np.int64(NUMBERS).astype(dtype) for name, dtype in INTEGERS.items()}
    out = np.zeros((len(pairs), len(NUMBERS)), np.int64)
    load(tmp_path, device, text)(*inputs.values(), out, grid=1, block=count)
    for row, (source, to) in zip(out, pairs):
        limits = np.iinfo(INTEGERS[to])
        expected = [min(max(number, limits.min), limits.max) for number in inputs[source].tolist()]
        assert row.astype(INTEGERS[to]).tolist() == expected, (source, to)


def test_aligned_triples_of_halves_and_floats_that_saturate(tmp_path):
    text = """kernel void k(global const half *in, global char *out) {
        vstore3(convert_char3_sat_rtp(vloada_half3(1, in)), 0, out);
    }"""
    out = np.zeros(3, np.int8)
    load(tmp_path, "cpu", text)(np.float16([0, 1, 2, 3, -300, 5.25, 300, 7]), out, grid=1, block=1)
    assert out.tolist() == [-128, 6, 127]
