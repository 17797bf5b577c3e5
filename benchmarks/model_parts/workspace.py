"""An export with a scratch folder, and spvforge's ways to run it there."""

import os
import sys
from functools import partial
from pathlib import Path

import numpy as np
from measuring import Command, measure

from frameworks.checking import read_arrays
from frameworks.running import load
from model_parts.timing import Timer, mean_time


class Workspace:
    """The folder has the inputs as `.npy` files, and spvforge's cache."""

    def __init__(self, source: Path, scratch: Path) -> None:
        self.source, self.name, self.arrays = source.resolve(), source.stem, read_arrays(source)
        self.folder = scratch / self.name
        self.folder.mkdir(parents=True)
        self.inputs = [f"in{number}.npy" for number in range(len(self.arrays.inputs))]
        for name, array in zip(self.inputs, self.arrays.inputs):
            np.save(self.folder / name, array)

    def check_files(self, names: list[str], what: str) -> None:
        """Raises AssertionError unless those `.npy` files hold the right results. It deletes them."""
        self.arrays.compare([np.load(self.folder / name) for name in names], f"{self.name}, by {what}")
        for name in names:
            (self.folder / name).unlink()

    def use_cache(self) -> None:
        """For this process and its children."""
        os.environ["SPVFORGE_CACHE_DIR"] = str(self.folder / "cache")
        os.environ.pop("SPVFORGE_REMOTE_CACHE", None)

    def measure_first_result(self) -> float:
        """The seconds of `spvforge run` from an empty cache, in which it also builds its C runtime."""
        command = [sys.executable, "-m", "spvforge", "run", self.source, *self.inputs]
        cost = measure(Command(command, self.folder, ["cache"]))
        self.check_files([f"result{number}.out.npy" for number in range(len(self.arrays.results))], "spvforge run")
        return cost.seconds

    def timer(self, device: str, **options: object) -> Timer:
        self.use_cache()
        call = partial(load(self.source, device, self.arrays, **options), *self.arrays.inputs)
        for _ in range(2):
            self.arrays.compare(call(), f"{self.name}, by spvforge on {device}")
        return partial(mean_time, call)
