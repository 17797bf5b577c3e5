"""Programs from Python and from the command."""

import ctypes
import json
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
from hosts import COMMAND, PROJECT, run

import spvforge

NET = PROJECT / "programs/net.mlir"
STEPS = PROJECT.with_name("watched") / "steps.mlir"
FACTORS = np.float32([1, 2, 3, 4])

IN_PLACE = """func.func @main(%x: memref<?xbf16>) {
  %one = arith.constant 1.0 : bf16
  linalg.fill ins(%one : bf16) outs(%x : memref<?xbf16>)
  return
}"""


class Foreign:
    """As the arrays of torch and JAX are to us: they only speak DLPack."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.fixture(scope="module", params=["cpu", "vulkan"])
def net(request):
    return spvforge.load(NET, request.param)


def rows(count):
    return np.arange(4 * count, dtype=np.float32).reshape(count, 4)


def command(folder, *words, **keywords):
    """With the cache that `spvforge.load` has here, which holds the runtime."""
    return run(folder, *words, SPVFORGE_CACHE_DIR=os.environ["SPVFORGE_CACHE_DIR"], **keywords)


@pytest.mark.parametrize("count", [0, 3, 70_000])
def test_results_are_new_arrays(net, count):
    x = rows(count)
    x.flags.writeable = False
    (y, counted), (again, _) = net.scale(x, 0.5), net.scale(bias=2, x=Foreign(x))
    assert np.array_equal(y, x * FACTORS + 0.5) and np.array_equal(again, x * FACTORS + 2)
    assert counted == count and isinstance(counted, np.int64)


def test_a_size_that_depends_on_data(net):
    assert [net.head(np.int32([n, *range(7)])).tolist() for n in (3, 0, 1)] == [[3, 0, 1], [], [1]]


@pytest.mark.parametrize("device", ["cpu", "vulkan"])
def test_a_memref_changes_in_place_and_each_load_has_its_own_globals(device):
    first, second, x = spvforge.load(NET, device), spvforge.load(NET, device), np.int32([10, 20, 30, 40])
    assert [first.bump(x), first.bump(Foreign(x)), second.bump(x)] == [None] * 3
    assert x.tolist() == [0, 24, 34, 44]


def test_bfloat16_through_dlpack(tmp_path):
    (tmp_path / "fill.mlir").write_text(IN_PLACE)
    bits = np.zeros(3, np.uint16)

    class Marked(Foreign):
        def __init__(self):
            self.__dlpack_device__ = bits.__dlpack_device__

        def __dlpack__(self, **_):
            capsule = bits.__dlpack__(max_version=(1, 0))
            address = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
                ("PyCapsule_GetPointer", ctypes.pythonapi)
            )(capsule, b"dltensor_versioned")
            ctypes.c_uint8.from_address(address + 52).value = 4  # dl_tensor.dtype.code = kDLBfloat
            return capsule

    spvforge.load(tmp_path / "fill.mlir").main(Marked())
    assert bits.view(ml_dtypes.bfloat16).tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda net: net.scale(rows(13), 0), ValueError, 'scale: 100% "unlucky"'),
        (lambda net: net.scale(rows(1)), TypeError, "scale(x, bias) was not given bias"),
        (lambda net: net.scale(rows(1), 0, grid=1), TypeError, "has no argument 'grid'"),
        (lambda net: net.scale(rows(1).astype("f8"), 0), TypeError, "expected the dtype float32, not float64"),
        (lambda net: net.scale(rows(4)[0], 0), ValueError, "expected the shape (any, 4), not (4,)"),
        (lambda net: net.scale(Foreign(rows(4).T), 0), ValueError, "must be C-contiguous"),
        (lambda net: net.scale([[1, 2, 3, 4]], 0), TypeError, "not list"),
        (lambda net: net.scale(rows(1), "0"), TypeError, "expected a number, not str"),
        (lambda net: net.bump(np.frombuffer(bytes(16), np.int32)), ValueError, "the array is read-only"),
        (lambda net: net.head(np.full(8, 9, np.int32)), ValueError, "tensor.extract_slice"),
        (lambda net: net.scales, AttributeError, "did you mean 'scale'"),
    ],
)
def test_wrong_calls_leave_the_program_usable(net, call, error, message):
    with pytest.raises(error, match=re.escape(message)):
        call(net)
    assert np.array_equal(net.scale(rows(2), 0)[0], rows(2) * FACTORS)


def test_threads_share_a_program(net):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda n: net.scale(rows(1000 * n), n)[0], range(40)))
    assert all(np.array_equal(y, rows(1000 * n) * FACTORS + n) for n, y in enumerate(results))


def test_arrays_stay_on_the_device():
    net, first = spvforge.load(NET, "vulkan"), spvforge.to_device(Foreign(rows(5)))
    steps = [first]
    for _ in range(3):
        steps.append(net.scale(steps[-1], 0)[0])
    assert not isinstance(steps[-1], np.ndarray) and (steps[-1].shape, steps[-1].dtype) == ((5, 4), np.float32)
    assert all(np.array_equal(each.numpy(), rows(5) * FACTORS**n) for n, each in enumerate(steps))

    x = spvforge.to_device(np.int32([10, 20, 30, 40]))
    net.bump(x)
    assert np.asarray(x).tolist() == [0, 21, 31, 41]
    with pytest.raises(TypeError, match="expected the dtype float32, not int32"):
        net.scale(x, 0)
    with pytest.raises(TypeError, match="expected an array on the host"):
        spvforge.load(NET).bump(x)


def test_a_kernel_takes_arrays_on_the_device_beside_others():
    saxpy, y = spvforge.load(PROJECT / "kernels.mlir", "vulkan").saxpy, spvforge.to_device(np.ones(5, np.float32))
    for a in range(30):
        saxpy(np.arange(5, dtype=np.float32), y, a, grid=1)
    assert y.numpy().tolist() == [1 + 435 * i for i in range(5)]


def test_a_second_process_needs_neither_compiler_even_for_new_weights(tmp_path):
    spvforge.load(NET)
    (tmp_path / "net.mlir").write_text(NET.read_text().replace("0000803F", "000080BF"))
    script = """import subprocess, sys, numpy, spvforge
subprocess.run = None
print(spvforge.load("net.mlir").scale(numpy.ones((1, 4), "f4"), 0)[0], "spvforge.front" in sys.modules)"""
    assert command(tmp_path, sys.executable, "-c", script) == "[[-1.  2.  3.  4.]] False\n"


def test_ctrl_c_ends_a_long_run(tmp_path):
    script = f"""import signal, numpy, spvforge
turn, x = spvforge.load({str(STEPS)!r}, defines={{"N": 64}}).turn, numpy.zeros(64, "i4")
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.05)
try:
    turn(x, 2**31 - 1)
except KeyboardInterrupt:
    print(turn(x, 3)[0])"""
    assert command(tmp_path, sys.executable, "-c", script) == "3\n"


def test_the_command_saves_results_and_changed_memrefs(tmp_path):
    np.save(tmp_path / "x.npy", rows(2))
    np.save(tmp_path / "i.npy", np.int32([10, 20, 30, 40]))
    printed = command(tmp_path, *COMMAND, "run", NET, "--program", "scale", "x.npy", "bias=-1", "--compare", "-o", "o")
    assert printed.splitlines()[1:3] == ["result1: o/result1.out.npy", "result0: all 8 elements agree"]
    assert np.array_equal(np.load(tmp_path / "o/result0.out.npy"), rows(2) * FACTORS - 1)
    assert np.load(tmp_path / "o/result1.out.npy") == 2
    assert command(tmp_path, *COMMAND, "run", NET, "--program", "bump", "i.npy") == "x: x.out.npy\n"
    assert np.load(tmp_path / "x.out.npy").tolist() == [0, 21, 31, 41]


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ([], 2, "choose one with --program: scale, head, bump"),
        (["--program", "scale", "x.npy", "0"], 1, 'error: scale: 100% "unlucky"'),
        (["--program", "scale", "x.npy", "0", "--grid", "1"], 2, "a program sizes its own launches"),
        (["--profile", "--compare"], 2, "cannot go with --compare"),
    ],
)
def test_errors_of_the_command(tmp_path, words, status, message):
    np.save(tmp_path / "x.npy", rows(13))
    assert message in command(tmp_path, *COMMAND, "run", NET, *words, status=status)


@pytest.mark.parametrize("device", ["cpu", "vulkan"])
def test_a_profile_and_its_trace(tmp_path, device):
    np.save(tmp_path / "x.npy", np.zeros(64, np.int32))
    words = ["run", STEPS, "x.npy", "7", "-DN=64", "--device", device, "--trace", "t.json", "--runs", "2"]
    heading, row, *_, totals, fastest, _, _ = command(tmp_path, *COMMAND, *words).splitlines()
    assert heading.split() == ["time", "share", "launches", "kernel", "grid", "block", "lines", "ops"]
    assert fastest.startswith("fastest of 2 runs") and np.load(tmp_path / "result0.out.npy")[0] == 7

    events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    runs = [each for each in events if each["name"].startswith("run ")]
    steps = [each for each in events if "tensor.generate" in each["args"].get("ops", "")]
    assert len(runs) == 3 and len(steps) == 21 and f"in {(len(events) - 3) // 3} launches" in totals
    assert all(
        each["ph"] == "X" and 0 <= each["ts"] - runs[i // 7]["ts"] <= runs[i // 7]["dur"]
        for i, each in enumerate(steps)
    )
    assert steps[0]["args"]["lines"].startswith("10,12-15")
    assert re.fullmatch(rf" *[\d.]+ ms +[\d.]+% +7 +{steps[0]['name']} .* 10,12-15.*tensor.generate.*", row)


SUM = """func.func @main(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %r = stablehlo.add %x, %y : tensor<?xf32>
  return %r : tensor<?xf32>
}"""


def test_a_profile_has_the_lines_of_stablehlo(tmp_path):
    (tmp_path / "sum.mlir").write_text(SUM)
    np.save(tmp_path / "x.npy", FACTORS)
    _, row, *_ = command(tmp_path, *COMMAND, "run", "sum.mlir", "x.npy", "x.npy", "--profile").splitlines()
    assert row.split()[-2:] == ["2", "stablehlo.add"]


def test_a_failed_check_has_its_line_when_debugging(tmp_path):
    (tmp_path / "sum.mlir").write_text(SUM)
    with pytest.raises(ValueError, match=r"'stablehlo.add' has operands whose shapes do not match \(line 2\)"):
        spvforge.load(tmp_path / "sum.mlir", "cpu", debug=True).main(FACTORS, FACTORS[:3])
