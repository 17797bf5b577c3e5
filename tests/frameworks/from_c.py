"""Builds an export into a C program with the command and `cc`, runs that, and compares its results."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

from frameworks.checking import read_arrays
from spvforge.back.c.runtime_files import c_sources


def _run(folder, *words):
    done = subprocess.run(list(map(str, words)), cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{words[0]} ended with {done.returncode}: {done.stderr}")
    return done.stdout


def build_runtime(folder, level="-O2"):
    """Gives its objects."""
    _run(folder, "cc", level, "-c", *c_sources(True))
    return sorted(Path(folder).glob("*.o"))


class Caller:
    """`runtime` is from `build_runtime`. The program keeps its files in `folder`."""

    def __init__(self, source, folder, runtime):
        self.folder, self.arrays = Path(folder), read_arrays(source)
        (self.folder / "net.mlir").symlink_to(Path(source).resolve())
        outputs = "--emit", "h,o,json,weights", "--cpu", "native"
        _run(folder, sys.executable, "-m", "spvforge", "compile", "net.mlir", *outputs)
        files = Path(__file__).with_name("caller.c"), "net.o", *runtime
        _run(folder, "cc", "-I.", "-o", "caller", *files, "-lm", "-lpthread", "-ldl")
        (self.program,) = json.loads((self.folder / "net.json").read_bytes())["programs"]

    def run(self, device, threads=0, seconds=0):
        """Gives the error, and the seconds of one run."""
        inputs, expected, _ = self.arrays
        unwritten = [np.full(each.nbytes, 0xA5, np.uint8) for each in expected]
        for number, array in enumerate(inputs + unwritten):
            array.tofile(self.folder / f"{number}.bin")
        constants = [inputs[each["argument"]].shape[each["dimension"]] for each in self.program["constants"]]
        time, *sizes = _run(self.folder, self.folder / "caller", device, threads, seconds, *constants).split()
        results = []
        for number, (result, wanted) in enumerate(zip(self.program["results"], expected, strict=True), len(inputs)):
            shape = [int(sizes.pop(0)) if size is None else size for size in result["shape"]]
            results.append(np.fromfile(self.folder / f"{number}.bin", wanted.dtype).reshape(shape))
        return self.arrays.compare(results, f"from C on {device}"), float(time)
