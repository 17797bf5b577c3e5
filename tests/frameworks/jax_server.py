"""Times `jax.jit` on one thread. Each line that it reads is `FAMILY:NAME SECONDS`, and it answers with a run's mean.

It runs in the frameworks' Python, which must start on one core: XLA sizes its thread pools by those that it may use.
"""

import sys
import time
from functools import cache, partial

import jax

from frameworks.export import chosen_cases, make_case


@cache
def _call(choice):
    family, (name,) = chosen_cases(choice)
    case = make_case(family, name)
    call = partial(case.jitted(), *jax.device_put(case.inputs))
    jax.block_until_ready(call())
    return call


def main():
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    for choice, seconds in map(str.split, sys.stdin):
        call = _call(choice)
        start, runs = time.perf_counter(), 0
        while not runs or time.perf_counter() - start < float(seconds):
            jax.block_until_ready(call())
            runs += 1
        print((time.perf_counter() - start) / runs, flush=True)


if __name__ == "__main__":
    main()
