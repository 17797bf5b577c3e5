"""Starts a device's process, and trades launches for results with it."""

import atexit
import os
import socket
import subprocess
import sys
import tempfile
from multiprocessing.connection import Connection
from pathlib import Path


class DeviceError(AssertionError):
    """A device refused a kernel, crashed or hung."""


class _Process:
    def __init__(self, device):
        ours, theirs = socket.socketpair()
        self.output = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        self.process = subprocess.Popen(
            [sys.executable, "-m", "harness.devices", device, str(theirs.fileno())],
            cwd=Path(__file__).parents[2],
            pass_fds=[theirs.fileno()],
            stdin=subprocess.DEVNULL,
            stdout=self.output,
            stderr=self.output,
        )
        theirs.close()
        self.connection = Connection(ours.detach())

    def take_output(self):
        self.output.seek(0)
        text = self.output.read().decode(errors="replace")
        self.output.seek(0)  # the device writes at this position too
        self.output.truncate()
        return text

    def stop(self):
        self.process.kill()
        self.process.wait()
        self.connection.close()
        self.output.close()


_running = {}


def execute(device, launch, timeout):
    """The memory after `launch`, and what the kernel printed."""
    key = (os.getpid(), device)
    if key not in _running:
        _running[key] = _Process(device)
    running = _running[key]
    try:
        running.connection.send(launch)
        if running.connection.poll(timeout):
            memory, failure = running.connection.recv()
        else:
            failure = f"hung for {timeout} s"
    except (EOFError, OSError):
        failure = f"crashed with status {running.process.wait()}"
    printed = running.take_output()
    if failure:
        _running.pop(key).stop()
        raise DeviceError(f"{device} {failure}\n{printed[-4000:]}")
    return memory, printed


@atexit.register
def stop_devices():
    for key in [key for key in _running if key[0] == os.getpid()]:
        _running.pop(key).stop()
