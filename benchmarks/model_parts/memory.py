"""How far a fresh process grows when it loads a compiled model and runs it."""

import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import spvforge
from frameworks.checking import read_arrays
from model_parts.workspace import Workspace

_RUNS = 3


def _resident(field: str) -> int:
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def _growth(source: Path, trivial: Path) -> int:
    arrays = read_arrays(source)
    spvforge.load(trivial, "cpu").main(*read_arrays(trivial).inputs)
    Path("/proc/self/clear_refs").write_text("5")  # restarts this process's own peak
    before, main = _resident("VmRSS"), spvforge.load(source, "cpu").main
    for _ in range(_RUNS - 1):
        main(*arrays.inputs)
    results = main(*arrays.inputs)
    growth = _resident("VmHWM") - before
    arrays.compare(results, source.stem)
    return growth


def peak_bytes(model: Workspace, trivial: Workspace) -> int:
    """Beyond those of Python and spvforge after a trivial program."""
    model.use_cache()
    for each in (trivial, model):
        spvforge.load(each.source, "cpu")  # so that the other process compiles nothing
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_growth, model.source, trivial.source).result()
