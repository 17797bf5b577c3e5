"""Launches from Python among the caller's threads, forks and Ctrl-C."""

import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hosts import PROJECT, run

import spvforge
from spvforge.runtime import pool, vulkan

KERNELS = """
!view = memref<?x?xi32, strided<[?, ?], offset: ?>>
gpu.module @m {
  // Each workgroup adds 3 to its element, `steps` times.
  gpu.func @slow(%x: memref<?xi32>, %steps: index) kernel {
    %zero = arith.constant 0 : index
    %one = arith.constant 1 : index
    %i = gpu.block_id x
    %three = arith.constant 3 : i32
    scf.for %step = %zero to %steps step %one {
      %old = memref.atomic_rmw addi %three, %x[%i] : (i32, memref<?xi32>) -> i32
    }
    gpu.return
  }
  gpu.func @negate(%from: !view, %to: !view) kernel {
    %i = gpu.block_id x
    %j = gpu.block_id y
    %zero = arith.constant 0 : i32
    %value = memref.load %from[%i, %j] : !view
    %negative = arith.subi %zero, %value : i32
    memref.store %negative, %to[%i, %j] : !view
    gpu.return
  }
}
"""
PRELUDE = """
import os, signal, threading, time
import numpy as np
import spvforge
"""


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("threads") / "k.mlir"
    path.write_text(KERNELS)
    return path


def script(source, text, **variables):
    return run(source.parent, sys.executable, "-W", "ignore::DeprecationWarning", "-c", PRELUDE + text, **variables)


@pytest.mark.parametrize("view", [np.s_[:, ::2], np.s_[::-2, 4:1:-1], np.s_[1:3, 1:4]])
def test_vulkan_leaves_the_gaps_of_a_view_alone(source, monkeypatch, view):
    whole, launch = np.zeros((4, 6), np.int32), vulkan._launch
    gaps, to = np.ones(whole.shape, bool), whole[view]
    gaps[view] = False

    def launch_as_another_thread_writes(*arguments):
        whole[gaps] = 99
        launch(*arguments)

    monkeypatch.setattr(vulkan, "_launch", launch_as_another_thread_writes)
    given = np.arange(to.size, dtype=np.int32).reshape(to.shape)
    spvforge.load(source, "vulkan").negate(given, to, grid=to.shape)
    assert np.array_equal(to, -given) and set(whole[gaps]) == {99}


def test_vulkan_takes_a_view_that_lies_in_the_gaps_of_another(source):
    whole = np.arange(8, dtype=np.int32).reshape(2, 4)
    spvforge.load(source, "vulkan").negate(whole[:, ::2], whole[:, 1::2], grid=(2, 2))
    assert whole.tolist() == [[0, 0, 2, -2], [4, -4, 6, -6]]


def test_launches_from_several_threads_share_one_pool(source):
    slow = spvforge.load(source).slow

    def launches(count):
        x = np.zeros(count, np.int32)
        for steps in (1, 1, 1, 3000, 1):
            slow(x, steps, grid=count)
        return set(x)

    with ThreadPoolExecutor(4) as callers:
        assert list(callers.map(launches, [1, 17, 300, 1000] * 4)) == [{3 * 3004}] * 16
    threads, x = set(threading.enumerate()), np.zeros(300, np.int32)
    slow(x, 3000, grid=300)
    assert set(threading.enumerate()) <= threads
    array = weakref.ref(x)
    del x
    assert array() is None


@pytest.mark.parametrize("count", [1, 2, 17, 18, 5000])
@pytest.mark.parametrize(("seconds", "stack_bytes", "here"), [(0, 0, True), (0, 1 << 20, False), (1, 0, False)])
def test_each_workgroup_runs_once_and_a_short_launch_starts_on_its_caller(count, seconds, stack_bytes, here):
    ranges = []
    pool.run_workgroups(
        lambda *ends: ranges.append((*ends, threading.get_ident())), count, pool.Pace(seconds), stack_bytes
    )
    assert sorted(group for first, last, _ in ranges for group in range(first, last)) == list(range(count))
    assert (ranges[0][2] == threading.get_ident()) == here


def test_a_thread_with_a_small_stack_and_no_c_compiler(source):
    printed = script(
        source,
        f"""
roomy, value = spvforge.load({str(PROJECT / "roomy.mlir")!r}).roomy, np.array(5, np.int64)
threading.stack_size(256 << 10)
thread = threading.Thread(target=lambda: [roomy(100_000, value) for _ in range(50)])
thread.start(), thread.join()
print(value)""",
        CC="no-such-compiler",
    )
    assert printed == f"{5 + 50 * 200_000}\n"


FORKS = """
slow = spvforge.load("k.mlir", DEVICE).slow
def keep_launching():
    while True:
        slow(np.zeros(64, np.int32), 2000, grid=64)
threading.Thread(target=keep_launching, daemon=True).start()
for turn in range(10):
    time.sleep(0.002)
    if not os.fork():
        signal.alarm(20)
        x = np.zeros(64, np.int32)
        try:
            (slow if turn else spvforge.load("k.mlir", DEVICE).slow)(x, 2000, grid=64)
            print(set(x.tolist()), flush=True)
        except spvforge.DeviceError as error:
            print(error, flush=True)
        os._exit(0)
    os.wait()
os._exit(0)
"""


@pytest.mark.parametrize(("device", "line"), [("cpu", "{6000}\n"), ("vulkan", "forked from one that had used Vulkan")])
def test_a_fork_while_another_thread_launches(source, device, line):
    assert script(source, FORKS.replace("DEVICE", repr(device))).count(line) == 10


def test_after_ctrl_c_the_kernel_no_longer_writes(source):
    printed = script(
        source,
        """
signal.signal(signal.SIGINT, signal.default_int_handler)
slow, x = spvforge.load("k.mlir").slow, np.zeros(100_000, np.int32)
for _ in range(5):
    slow(x, 0, grid=100)
def interrupt():
    while not x.any():
        time.sleep(0.001)
    os.kill(os.getpid(), signal.SIGINT)
threading.Thread(target=interrupt).start()
try:
    slow(x, 3_000_000, grid=len(x))
except KeyboardInterrupt:
    left = x.copy()
    time.sleep(0.2)
    print(np.array_equal(x, left), sorted(set(x.tolist())), np.count_nonzero(x) < 1000)
slow(x, 1, grid=len(x))
print(np.array_equal(x, left + 3))""",
    )
    assert printed == "True [0, 9000000] True\nTrue\n"
