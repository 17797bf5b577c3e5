"""Ctrl-C, and memory that runs out."""

import os
import resource
import signal
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest
from workspace import COMMAND, SCONS, kernel, wait_until

import spvforge

LARGE = kernel(additions=4000)  # enough IR for LLVM to get a process of its own
LOAD = "import spvforge\ntry:\n    spvforge.load('k.mlir')\nexcept KeyboardInterrupt:\n    raise SystemExit('caught')"
ENDLESS = """gpu.module @m {
  gpu.func @k(%x: memref<i32>) kernel {
    %zero = arith.constant 0 : i32
    gpu.printf "started\\n"
    scf.while : () -> () {
      %found = memref.atomic_rmw addi %zero, %x[] : (i32, memref<i32>) -> i32
      %again = arith.cmpi eq, %found, %zero : i32
      scf.condition(%again)
    } do {
      scf.yield
    }
    gpu.return
  }
}"""


@contextmanager
def session(work, words):
    """A process in a group of its own, as under a terminal. A shell's background job would ignore Ctrl-C."""

    def heed_interrupts():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with work.start(words, start_new_session=True, preexec_fn=heed_interrupts) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def members(process, text):
    """The running processes of its group that have `text` in their command."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.getpgid(int(folder.name)) == process.pid and text in (folder / "cmdline").read_bytes():
                found.append(int(folder.name))
    return found


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ([*COMMAND, "compile", "k.mlir", "--emit", "o"], 130, "spvforge: interrupted\n"),
        ([sys.executable, "-c", LOAD], 1, "caught\n"),
    ],
)
def test_ctrl_c_does_not_wait_for_llvm(work, words, status, message):
    work.write("k.mlir", LARGE)
    with session(work, words) as process:
        wait_until(lambda: members(process, b"serve_one_object"))
        (llvm,) = members(process, b"serve_one_object")
        # A child that the parent is still starting ends itself, which a stopped one cannot. So let it get to work.
        wait_until(lambda: b"llvmlite" in Path(f"/proc/{llvm}/maps").read_bytes())
        os.kill(llvm, signal.SIGSTOP)  # Now it takes for ever.
        process.send_signal(signal.SIGINT)
        assert (process.communicate(timeout=20)[1], process.returncode) == (message, status)
        wait_until(lambda: not members(process, b"serve_one_object"))


def test_a_large_object_is_right(work):
    x = np.ones(8, np.float32)
    spvforge.load(work.write("k.mlir", LARGE)).scale(x, grid=8)
    assert set(x) == {2 + 2 * 4000}


@pytest.mark.parametrize("child", [b"serve_standard_streams", b"serve_one_object"])
def test_ctrl_c_under_scons_as_a_child_starts(work, child):
    work.write("k.mlir", LARGE)
    work.sconstruct(f'env.Kernels("k.mlir", SPVFORGE_EMIT="o", SPVFORGE_JOBS={2 if b"streams" in child else 1})')
    with session(work, SCONS) as process:
        wait_until(lambda: members(process, child))
        time.sleep(0.02)  # Python is then likely to be importing, with its own handler.
        os.killpg(process.pid, signal.SIGINT)
        printed = process.communicate(timeout=20)[1]
    assert process.returncode == 2 and "interrupted" in printed
    assert "Traceback" not in printed and "error:" not in printed


def test_ctrl_c_ends_a_kernel_that_the_command_runs(work):
    work.write("k.mlir", ENDLESS)
    np.save(work / "x.npy", np.int32(0))
    words = ["stdbuf", "-oL", *COMMAND, "run", "k.mlir", "x.npy", "--grid", "1", "--target", "opencl2.0"]
    with session(work, words) as process:
        assert process.stdout.readline() == "started\n"
        process.send_signal(signal.SIGINT)
        assert (process.communicate(timeout=20)[1], process.returncode) == ("spvforge: interrupted\n", 130)


@pytest.mark.parametrize(
    ("additions", "flags"),
    [(200_000, ["-j1"]), (1, ["--emit", "o"]), (1000, ["-j2", "other.mlir"])],
    ids=["in the compiler", "loading LLVM", "starting a worker"],
)
def test_running_out_of_memory(work, additions, flags):
    work.write("k.mlir", kernel(additions=additions))
    work.write("other.mlir", kernel(additions=additions))

    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (110 << 20, 110 << 20))

    done = work.spvforge("compile", "k.mlir", "--no-cache", *flags, status=1, preexec_fn=limit)
    assert {line.partition(": ")[2] for line in done.stderr.splitlines()} == {"error: out of memory"}
