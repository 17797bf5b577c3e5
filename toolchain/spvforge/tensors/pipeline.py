"""The passes from a program's tensors down to its kernels and its host function, for a GPU and for the CPU."""

from collections.abc import Collection
from functools import partial

from spvforge.ir.nodes import Module
from spvforge.passes import pipeline as passes
from spvforge.passes.control.structure import Structure
from spvforge.passes.memory.promote import Promote
from spvforge.passes.pipeline import Observer, Pass, rewrite, run
from spvforge.tensors.bufferize import Bufferize
from spvforge.tensors.carried import UnchangedValues
from spvforge.tensors.checks import Checks
from spvforge.tensors.doubles import DemotedTensors
from spvforge.tensors.fuse import Fuse
from spvforge.tensors.graphs import TensorsInGraphs
from spvforge.tensors.host.grids import Boxes
from spvforge.tensors.host.mapping import Mapping
from spvforge.tensors.host.outline import Outline
from spvforge.tensors.host.references import References
from spvforge.tensors.host.results import Results
from spvforge.tensors.host.sizes import Sizes
from spvforge.tensors.launches import Launches
from spvforge.tensors.long_folds import LongFolds
from spvforge.tensors.loops.distribute import Distribute
from spvforge.tensors.loops.long_loops import unless_too_long
from spvforge.tensors.loops.parallelize import Parallelize
from spvforge.tensors.schedules.invocations import by_invocations
from spvforge.tensors.schedules.workgroups import for_gpus
from spvforge.tensors.setup import Setup
from spvforge.tensors.views import Views

_TENSOR_OPS = ("generate", "fold", "element", "stored", "buffer_of", "update", "parallel")

COMMON = (
    Pass("tensors", lambda module: module),  # stands for the front end
    rewrite("graph-tensors", TensorsInGraphs),
    rewrite("host-structure", Structure, removes=("graph",)),
    rewrite("host-promote", Promote),
    rewrite("carried", UnchangedValues),
    rewrite("views", Views),
    rewrite("views-promote", Promote),
    rewrite("demote-tensors", DemotedTensors),
    rewrite("launches", Launches),
    rewrite("parallelize", Parallelize),
    rewrite("distribute", Distribute, removes=("forall",)),
    rewrite("checks", Checks),
)


def _host_passes(device: str) -> tuple[Pass, ...]:
    return (
        rewrite(f"{device}-outline", Outline, removes=("launch", "needs_memory", "index_div", "index_mod")),
        rewrite(f"{device}-results", Results, removes=("deliver",)),
        rewrite(f"{device}-mapping", Mapping),
        rewrite(f"{device}-sizes", Sizes),
        rewrite(f"{device}-references", References),
    )


GPU = (
    rewrite("gpu-long-folds", partial(LongFolds, limits_loops=True)),
    rewrite("gpu-fuse", Fuse),
    rewrite("gpu-setup", Setup, removes=("state",)),
    rewrite("gpu-bufferize", partial(Bufferize, schedule=partial(unless_too_long, for_gpus)), removes=_TENSOR_OPS),
    rewrite("gpu-boxes", Boxes),
    *_host_passes("gpu"),
)
CPU = (
    rewrite("cpu-long-folds", partial(LongFolds, limits_loops=False)),
    rewrite("cpu-fuse", Fuse),
    rewrite("cpu-setup", Setup, removes=("state",)),
    rewrite("cpu-bufferize", partial(Bufferize, schedule=by_invocations), removes=_TENSOR_OPS),
    *_host_passes("cpu"),
)


def lower_programs(module: Module, devices: Collection[str], observe: Observer | None) -> tuple[Module, Module]:
    """For a GPU: the kernels and host functions. For LLVM: the CPU's kernels, and the host functions of both."""
    written = [function for function in module.functions if not function.program]
    programs = run(module._replace(functions=[each for each in module.functions if each.program]), COMMON, observe)

    def lowered(steps: tuple[Pass, ...]) -> Module:
        made = run(programs, steps, observe).functions
        return run(module._replace(functions=written + made), passes.COMMON, observe)

    on_cpu = lowered(CPU).functions if "cpu" in devices else []
    if "gpu" not in devices:
        hosts = [function for function in on_cpu if function.program]
        return run(module._replace(functions=written + hosts), passes.COMMON), module._replace(functions=on_cpu)
    on_gpu = lowered(GPU)
    kernels = tuple(function.name for function in on_gpu.functions if function.kernel)
    hosts = [function for function in on_gpu.functions if function.program]
    for host in hosts:
        host.program = host.program and host.program._replace(gpu_kernels=kernels)
    return on_gpu, module._replace(functions=on_cpu + hosts)
