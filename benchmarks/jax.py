"""JAX programs against `jax.jit` on one thread: five models, and algorithms on a million elements."""

import argparse
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from measuring import at_least
from model_parts.timing import geometric_mean, in_turns, print_heading, print_row
from model_parts.workspace import Workspace

from frameworks.exporting import add_options, exported, frameworks_environment

MODELS = ["perceptron", "convnet", "attention", "stencil", "training"]
ALGORITHMS = ["sort", "top_k", "scatter_add", "cumsum", "argmax", "small_steps"]


def _start_jax(python: str) -> subprocess.Popen[str]:
    environment = frameworks_environment() | {"XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false"}
    on_one_core = partial(os.sched_setaffinity, 0, [max(os.sched_getaffinity(0))])
    command, pipe = [python, "-P", "-m", "frameworks.jax_server"], subprocess.PIPE
    return subprocess.Popen(command, env=environment, stdin=pipe, stdout=pipe, text=True, preexec_fn=on_one_core)


def _time_jax(server: subprocess.Popen[str], name: str, seconds: float) -> float:
    print(f"jax_workloads:{name} {seconds}", file=server.stdin, flush=True)
    return float(server.stdout.readline() or sys.exit(f"JAX failed on {name}"))


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench jax", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"some of {', '.join(MODELS + ALGORITHMS)}")
    parser.add_argument("--rounds", type=int, default=5, help="the turns that each engine gets (5)")
    parser.add_argument("--seconds", type=float, default=0.15, help="the least time of a turn (0.15)")
    add_options(parser)
    options = parser.parse_args()
    names = options.names or MODELS + ALGORITHMS
    sources = exported(options.python, options.exports, f"jax_workloads:{','.join(f'jax_{name}' for name in names)}")
    print_heading("A run, in milliseconds", ["spvforge", "jax.jit", "speed", "on Vulkan"])
    speeds = {}
    with tempfile.TemporaryDirectory() as scratch, _start_jax(options.python) as server:
        for name, source in zip(names, sources):
            program = Workspace(source, Path(scratch))
            timers = {"cpu": program.timer("cpu", threads=1), "jax": partial(_time_jax, server, source.stem)}
            ours, theirs = in_turns(timers, options.rounds, options.seconds).values()
            on_vulkan = program.timer("vulkan")(options.seconds) * 1000 if name in ALGORITHMS else None
            speeds[name] = theirs / ours
            print_row(name, [ours * 1000, theirs * 1000, speeds[name], *filter(None, [on_vulkan])])
    if speeds.keys() >= set(MODELS):
        at_least("speed of the models against jax.jit", geometric_mean([speeds[name] for name in MODELS]), 1)


if __name__ == "__main__":
    main()
