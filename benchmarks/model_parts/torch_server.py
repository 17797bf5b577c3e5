"""Runs models in PyTorch and ONNX Runtime, in the frameworks' Python. A line of JSON asks, and one answers."""

import contextlib
import json
import sys
import weakref
from collections.abc import Callable
from functools import partial
from pathlib import Path

import onnxruntime
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from frameworks.checking import read_arrays
from frameworks.export import chosen_cases, make_case
from model_parts.timing import mean_time


class LiveBytes(TorchDispatchMode):
    """Follows the bytes of the tensors that ops make, for as long as something holds them."""

    def __init__(self, others: list[torch.Tensor]) -> None:
        super().__init__()
        self.peak = 0
        self._others = {id(each.untyped_storage()) for each in others}
        self._live: weakref.WeakSet[torch.UntypedStorage] = weakref.WeakSet()

    def __torch_dispatch__(self, op: Callable, _types: object, arguments: tuple = (), keywords: dict | None = None):
        results = op(*arguments, **keywords or {})
        storages = [each.untyped_storage() for each in tree_leaves(results) if isinstance(each, torch.Tensor)]
        self._live.update(each for each in storages if id(each) not in self._others)
        self.peak = max(self.peak, sum(each.nbytes() for each in self._live))
        return results


class Model:
    def __init__(self, choice: str, source: str) -> None:
        family, (name,) = chosen_cases(choice)
        self._module, self._arrays = make_case(family, name).module.eval(), read_arrays(source)
        self._inputs = tuple(map(torch.from_numpy, self._arrays.inputs))
        self._source = Path(source)
        self._calls: dict[tuple[str, int], Callable[[], object]] = {}

    def _in_torch(self, threads: int) -> list[torch.Tensor]:
        if torch.get_num_threads() != threads:
            torch.set_num_threads(threads)
        with torch.inference_mode():
            return tree_leaves(self._module(*self._inputs))

    def _in_onnx(self, threads: int) -> Callable[[], object]:
        """The ONNX file is kept beside the export."""
        path = self._source.with_suffix(".onnx")
        if not path.exists() or path.stat().st_mtime < self._source.stat().st_mtime:
            unfinished = path.with_suffix(".unfinished")
            torch.onnx.export(self._module, self._inputs, unfinished, external_data=False, verbose=False)
            unfinished.replace(path)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        return partial(session.run, None, {each.name: x for each, x in zip(session.get_inputs(), self._arrays.inputs)})

    def prepare(self, engine: str, threads: int) -> None:
        call = partial(self._in_torch, threads) if engine == "PyTorch" else self._in_onnx(threads)
        for _ in range(2):
            self._arrays.compare(call(), f"{self._source.stem}, by {engine}")
        self._calls[engine, threads] = call

    def time(self, engine: str, threads: int, seconds: float) -> float:
        return mean_time(self._calls[engine, threads], seconds)

    def sizes(self) -> tuple[int, int]:
        """The bytes of the weights, and the most that other tensors hold at once."""
        weights = [*self._module.parameters(), *self._module.buffers()]
        with torch.no_grad(), LiveBytes([*weights, *self._inputs]) as live:
            self._module(*self._inputs)
        return sum(each.nbytes for each in weights), live.peak + sum(each.nbytes for each in self._inputs)


def main() -> None:
    model, current = None, None
    for line in sys.stdin:
        wanted, method, arguments = json.loads(line)
        with contextlib.redirect_stdout(sys.stderr):
            if wanted != current:
                model, current = Model(*wanted), wanted
            answer = getattr(model, method)(*arguments)
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
