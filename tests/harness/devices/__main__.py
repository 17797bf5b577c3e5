"""A device's process: runs the launches that arrive on a socket, until it closes."""

import ctypes
import os
import sys
import threading
import time
from importlib import import_module
from multiprocessing.connection import Connection

MODULES = {
    "vulkan": "vulkan",
    "opencl": "opencl",
    "cpu": "cpu",
    "object": "cpu",
    "upstream": "cpu",
    "standalone": "programs",
    "loaded": "programs",
    "upstream_program": "upstream_programs",
}


def exit_with(parent):
    """A kernel that never ends must not outlive a test run that was killed."""
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def serve(device, connection):
    run = getattr(import_module(f"harness.devices.{MODULES[device]}"), f"run_{device}")
    while True:
        try:
            launch = connection.recv()
        except EOFError:
            return
        try:
            answer = run(launch), None
        except RuntimeError as error:
            answer = None, f"failed: {error}"
        ctypes.CDLL(None).fflush(None)
        connection.send(answer)


threading.Thread(target=exit_with, args=[os.getppid()], daemon=True).start()
serve(sys.argv[1], Connection(int(sys.argv[2])))
