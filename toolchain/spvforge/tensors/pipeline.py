"""The passes from a program's tensors down to its kernels and its host function, for a GPU and for the CPU."""

from collections.abc import Callable, Collection
from functools import partial

from spvforge.ir.nodes import Function, Module
from spvforge.passes import pipeline as passes
from spvforge.passes.control.structure import Structure
from spvforge.passes.memory.promote import Promote
from spvforge.passes.pipeline import Observer, Pass, rewrite, run
from spvforge.passes.vectors.long_vectors import LongVectors
from spvforge.passes.vectors.sweeps import Sweeps
from spvforge.tensors.bufferize import Bufferize
from spvforge.tensors.carried import UnchangedValues
from spvforge.tensors.checks import Checks
from spvforge.tensors.devices import OneDevice
from spvforge.tensors.doubles import DemotedTensors
from spvforge.tensors.dynamic_sizes import DynamicSizes
from spvforge.tensors.fold_order import FoldOrder
from spvforge.tensors.fuse import Fuse
from spvforge.tensors.graphs import TensorsInGraphs
from spvforge.tensors.host.grids import Boxes
from spvforge.tensors.host.mapping import Mapping
from spvforge.tensors.host.outline import Outline
from spvforge.tensors.host.references import References
from spvforge.tensors.host.results import Results
from spvforge.tensors.host.sizes import Sizes
from spvforge.tensors.integer_pairs import IntegerPairs
from spvforge.tensors.large_tensors import LargeTensors
from spvforge.tensors.launches import Launches
from spvforge.tensors.layouts import Layouts
from spvforge.tensors.long_folds import LongFolds
from spvforge.tensors.loops.distribute import Distribute
from spvforge.tensors.loops.long_loops import unless_too_long
from spvforge.tensors.loops.parallelize import Parallelize
from spvforge.tensors.schedules.cpu import plans
from spvforge.tensors.schedules.cpu.packing import Packing
from spvforge.tensors.schedules.cpu.registers import Registers
from spvforge.tensors.schedules.cpu.strips import Strips
from spvforge.tensors.schedules.gpu.choice import for_gpus
from spvforge.tensors.setup import Setup
from spvforge.tensors.views import Views
from spvforge.tensors.wide_totals import WideTotals

_TENSOR_OPS = ("generate", "fold", "element", "stored", "buffer_of", "update", "parallel")

COMMON = (
    Pass("tensors", lambda module: module),  # stands for the front end
    rewrite("launch-sweeps", Sweeps, removes=("sweep",)),
    rewrite("launch-long-vectors", LongVectors, removes=("pick", "replace")),
    rewrite("graph-tensors", TensorsInGraphs),
    rewrite("host-structure", Structure, removes=("graph",)),
    rewrite("host-promote", Promote),
    rewrite("dynamic-sizes", DynamicSizes),
    rewrite("carried", UnchangedValues),
    rewrite("views", Views),
    rewrite("views-promote", Promote),
    rewrite("demote-tensors", DemotedTensors),
    rewrite("launches", Launches),
    rewrite("parallelize", Parallelize),
    rewrite("distribute", Distribute, removes=("forall",)),
    rewrite("checks", Checks),
    rewrite("wide-totals", WideTotals),
)


def _host_passes(device: str) -> tuple[Pass, ...]:
    return (
        rewrite(f"{device}-outline", Outline, removes=("launch", "needs_memory", "index_div", "index_mod", "pair_dot")),
        rewrite(f"{device}-results", Results, removes=("deliver",)),
        rewrite(f"{device}-mapping", Mapping),
        rewrite(f"{device}-sizes", Sizes),
        rewrite(f"{device}-references", References),
    )


GPU = (
    rewrite("gpu-only", partial(OneDevice, is_cpu=False), removes=("on_cpu",)),
    rewrite("gpu-long-folds", partial(LongFolds, limits_loops=True)),
    rewrite("gpu-fuse", Fuse),
    rewrite("gpu-fold-order", FoldOrder),
    rewrite("gpu-large-tensors", LargeTensors),
    rewrite("gpu-setup", Setup, removes=("state",)),
    rewrite("gpu-bufferize", partial(Bufferize, schedule=partial(unless_too_long, for_gpus)), removes=_TENSOR_OPS),
    rewrite("gpu-boxes", Boxes),
    *_host_passes("gpu"),
)


def for_cpu(registers: Registers) -> tuple[Pass, ...]:
    return (
        rewrite("cpu-only", partial(OneDevice, is_cpu=True), removes=("on_cpu",)),
        rewrite("cpu-long-folds", partial(LongFolds, limits_loops=False)),
        rewrite("cpu-fuse", Fuse),
        rewrite("cpu-integer-pairs", IntegerPairs),
        rewrite("cpu-layouts", partial(Layouts, estimate=partial(plans.estimate, registers))),
        rewrite("cpu-fold-order", FoldOrder),
        rewrite("cpu-packing", partial(Packing, registers=registers)),
        rewrite("cpu-setup", Setup, removes=("state",)),
        rewrite("cpu-bufferize", partial(Strips, registers=registers), removes=_TENSOR_OPS),
        *_host_passes("cpu"),
    )


class Programs:
    """Lowers a module's programs for `devices`. Those for the CPU are lowered once for each kind of CPU."""

    def __init__(self, module: Module, devices: Collection[str], observe: Observer | None) -> None:
        self._module, self._devices, self._observe = module, devices, observe
        self._written = [function for function in module.functions if not function.program]
        self._programs = run(module._replace(functions=_hosts(module)), COMMON, observe)
        self._on_cpu: dict[Registers, Module] = {}
        self._on_gpu = self._lowered(GPU) if "gpu" in devices else module._replace(functions=[])
        kernels = tuple(function.name for function in self._on_gpu.functions if function.kernel)
        for host in _hosts(self._on_gpu):
            host.program = host.program and host.program._replace(gpu_kernels=kernels)

    def _lowered(self, steps: tuple[Pass, ...]) -> Module:
        made = run(self._programs, steps, self._observe).functions
        return run(self._module._replace(functions=self._written + made), passes.COMMON, self._observe)

    def for_llvm(self, registers: Registers) -> Module:
        """The CPU's kernels, and the host functions of both devices."""
        if registers not in self._on_cpu:
            own = self._lowered(for_cpu(registers)).functions if "cpu" in self._devices else []
            self._on_cpu[registers] = self._module._replace(functions=own + _hosts(self._on_gpu))
        return self._on_cpu[registers]

    def for_spirv(self, registers: Callable[[], Registers]) -> Module:
        """A GPU's kernels and host functions. Without a GPU, the host functions of a CPU stand in for reflection."""
        if "gpu" in self._devices:
            return self._on_gpu
        hosts = _hosts(self.for_llvm(registers()))
        return run(self._module._replace(functions=self._written + hosts), passes.COMMON)


def _hosts(module: Module) -> list[Function]:
    return [function for function in module.functions if function.program]
