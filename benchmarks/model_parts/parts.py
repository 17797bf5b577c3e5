"""Each part prints one table, and then its goals."""

import argparse
import math
import statistics
from contextlib import ExitStack
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from measuring import CORES, at_least, at_most, print_ratio

from frameworks.exporting import exported
from frameworks.from_c import Caller, build_runtime
from model_parts import chart, memory
from model_parts.iree import Iree
from model_parts.spills import spilled_registers
from model_parts.timing import Key, Timer, geometric_mean, in_turns, print_heading, print_row, ratios
from model_parts.torch_client import Torch
from model_parts.workspace import Workspace

OURS, TORCH, ONNX, IREE = ENGINES = "spvforge", "PyTorch", "ONNX Runtime", "IREE"

_SMALL = "torch_small_models:perceptron,digits,recurrence"
_TRIVIAL = """func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {
  %y = arith.negf %x : tensor<8xf32>
  return %y : tensor<8xf32>
}
"""


class Run:
    """What the parts share: the options, and each model with what has been compiled of it."""

    def __init__(self, options: argparse.Namespace, scratch: Path, cleanup: ExitStack) -> None:
        self.options, self.scratch = options, scratch
        self.torch = Torch(options.python, cleanup)

    def exports(self, choice: str) -> list[Path]:
        return exported(self.options.python, self.options.exports, choice)

    def _with_iree(self, sources: list[Path], folder: str) -> dict[Workspace, Iree]:
        models = [Workspace(source, self.scratch / folder) for source in sources]
        return {model: Iree(self.options.python, model, self.options.limit) for model in models}

    @cached_property
    def models(self) -> dict[Workspace, Iree]:
        return self._with_iree(self.exports(f"pretrained:{','.join(self.options.models)}"), "models")

    @cached_property
    def small_programs(self) -> dict[Workspace, Iree]:
        folder = self.options.programs
        return self._with_iree(sorted(folder.glob("*.mlir")) if folder else self.exports(_SMALL), "small")

    @cached_property
    def trivial(self) -> Workspace:
        source, values = self.scratch / "trivial.mlir", np.arange(8, dtype=np.float32)
        source.write_text(_TRIVIAL)
        np.savez(source.with_suffix(".npz"), in0=values, out0=-values)
        return Workspace(source, self.scratch)

    def times(self, timers: dict[Key, Timer | None], rounds: int | None = None) -> dict[Key, float]:
        working = {key: timer for key, timer in timers.items() if timer}
        return in_turns(working, rounds or self.options.rounds, self.options.seconds)


def first_result(run: Run) -> None:
    print_heading("From the file to the first result, in seconds", [OURS, IREE])
    rows = []
    for model, iree in run.models.items():
        row = {OURS: model.measure_first_result(), IREE: iree.first_result(CORES)}
        print_row(model.name, row.values())
        rows += [row] if row[IREE] else []
    print_ratio("speed against IREE, at its lowest", min(ratios(rows, IREE, OURS), default=math.nan))
    at_least("speed against IREE", geometric_mean(ratios(rows, IREE, OURS)), 2)


def speed(run: Run) -> None:
    keys = [(engine, threads) for threads in (1, 2) for engine in ENGINES]
    print_heading("A run on the CPU, in milliseconds: on one thread, and then on two", [engine for engine, _ in keys])
    rows = {}
    for model, iree in run.models.items():
        makers = {engine: partial(run.torch.timer, model, engine) for engine in (TORCH, ONNX)}
        makers |= {OURS: partial(model.timer, "cpu"), IREE: partial(iree.timer, "cpu")}
        row = rows[model.name] = run.times({key: makers[key[0]](threads=key[1]) for key in keys})
        print_row(model.name, map(row.get, keys), 1000)

    def against(engine: str, threads: int = 1) -> list[float]:
        return ratios(rows.values(), (engine, threads), (OURS, threads))

    at_least("speed against PyTorch, on one thread", geometric_mean(against(TORCH)), 1)
    at_least("speed against IREE", geometric_mean(against(IREE)), 2)
    at_least("speed against IREE, at its lowest", min(against(IREE), default=math.nan), 1)
    print_ratio("speed against ONNX Runtime", geometric_mean(against(ONNX)))
    at_least("two threads against one", geometric_mean(ratios(rows.values(), (OURS, 1), (OURS, 2))), 1.7)
    for engine in ENGINES[1:]:
        print_ratio(f"speed against {engine}, on two threads", geometric_mean(against(engine, 2)))
    if run.options.chart:
        alone = {name: {key[0]: time for key, time in row.items() if key[1] == 1} for name, row in rows.items()}
        run.options.chart.write_text(chart.draw(alone, "Speed on one CPU thread: longer is faster"), encoding="utf-8")


def peak_memory(run: Run) -> None:
    print_heading("Memory of a run, in megabytes", ["peak", "weights", "live tensors"])
    shares = []
    for model in run.models:
        peak, (weights, live) = memory.peak_bytes(model, run.trivial), run.torch.sizes(model)
        print_row(model.name, (peak, weights, live), 1e-6)
        shares.append((peak - live) / weights)
    at_most("peak without live tensors over weights, at its highest", max(shares), 2.2)


def small_programs(run: Run) -> None:
    runtime, rows = build_runtime(run.scratch), []
    print_heading("Small programs, called from C on one thread, in microseconds", [OURS, IREE])
    for model, iree in run.small_programs.items():
        model.use_cache()
        caller = Caller(model.source, model.folder, runtime)
        rows.append(run.times({OURS: partial(_time_from_c, caller), IREE: iree.timer("cpu")}))
        print_row(model.name, map(rows[-1].get, (OURS, IREE)), 1e6)
    at_least("speed against IREE", geometric_mean(ratios(rows, IREE, OURS)), 1)


def _time_from_c(caller: Caller, seconds: float) -> float:
    return caller.run("cpu", 1, seconds)[1]


def layers(run: Run) -> None:
    sources = run.exports("torch_small_models:encoder_6,encoder_60")
    models = [run.trivial, *(Workspace(source, run.scratch) for source in sources)]
    print_heading("From the file to the first result as layers grow, in seconds", [model.name for model in models])
    rounds = [[model.measure_first_result() for model in models] for _ in range(min(run.options.rounds, 3))]
    trivial, few, many = times = list(map(statistics.median, zip(*rounds)))
    print_row(OURS, times)
    print_ratio("ten times the layers", many / few)
    at_most("ten times the layers, net of the trivial program", (many - trivial) / (few - trivial), 12)


def vulkan(run: Run) -> None:
    print_heading("A run on Vulkan, in milliseconds", [OURS, IREE])
    for kind, models in (("models", run.models), ("small programs", run.small_programs)):
        rows = []
        for model, iree in models.items():
            rows.append(run.times({OURS: model.timer("vulkan"), IREE: iree.timer("vulkan")}, run.options.vulkan_rounds))
            print_row(model.name, map(rows[-1].get, (OURS, IREE)), 1000)
        if speeds := ratios(rows, IREE, OURS):
            at_least(f"speed against IREE, which runs {len(speeds)} of {len(rows)} {kind}", geometric_mean(speeds), 1)
        else:
            print(f"  IREE runs none of the {kind}, so there is no ratio")


def spills(run: Run) -> None:
    print("\nKernels that spill registers on an AMD GPU")
    counts = []
    for model in run.models:
        spilled = spilled_registers(model)
        counts.append(sum(map(bool, spilled)))
        print(f"  {model.name:<14}{counts[-1]:>7} of {len(spilled)}", flush=True)
    at_most("kernels that spill", sum(counts), 0, "")


PARTS = {
    "first": first_result,
    "speed": speed,
    "memory": peak_memory,
    "small": small_programs,
    "layers": layers,
    "vulkan": vulkan,
    "spills": spills,
}
