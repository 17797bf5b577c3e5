"""Loads an export for a device, with the least that a user would have to ask for."""

import multiprocessing
import tempfile
from concurrent.futures import ProcessPoolExecutor

import numpy as np

import spvforge
from frameworks.checking import read_arrays
from frameworks.from_c import Caller

DEVICES = ("cpu", "vulkan")


def load(source, device, arrays, **options):
    """Vulkan means plain `vulkan1.1`, with `f64` demoted unless the caller sees it."""
    if device == "cpu":
        return spvforge.load(source, device, **options).main
    if any(each.dtype in (np.float64, np.complex128) for each in arrays.inputs + arrays.results):
        return spvforge.load(source, device, target="vulkan1.1+Float64", **options).main
    try:
        return spvforge.load(source, device, target="vulkan1.1", **options).main
    except spvforge.CompileError as error:
        if "demote_f64" not in str(error):
            raise
    return spvforge.load(source, device, target="vulkan1.1", demote_f64=True, **options).main


def check(source, device, c_runtime=None):
    """Gives the error. The second run finds what the first left behind. With the runtime's objects, C calls it."""
    if c_runtime:
        with tempfile.TemporaryDirectory() as folder:
            return Caller(source, folder, c_runtime).run(device)[0]
    arrays = read_arrays(source)
    main = load(source, device, arrays)
    return max(arrays.compare(main(*arrays.inputs), f"the {run} run") for run in ("first", "second"))


def _verdict(*arguments):
    try:
        return True, f"right to {check(*arguments):.0e}"
    except Exception as error:
        return False, f"FAILED: {type(error).__name__}: {str(error)[:2000]}"


def verdict(source, device, c_runtime=None):
    """Whether it is right, and a few words. It runs in a process of its own, so that a crash fails one case."""
    multiprocessing.set_forkserver_preload([__name__, "spvforge.compiler", "spvforge.runtime.loading"])
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        future = pool.submit(_verdict, source, device, c_runtime)
        return (False, "FAILED: it crashed") if future.exception() else future.result()
