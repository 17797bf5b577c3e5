"""Shows the timed runs of a program: as a table of its kernels, and as a trace."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby

from spvforge.diagnostics import printable
from spvforge.runtime.recording import TimedLaunch, TimedRun

_OP = re.compile(rb'\s*(?:%[^=]*=\s*)?"?([a-z_]+\.[\w.]+)')
_SCALAR_OP = re.compile(r"(arith|math|complex|index|affine)\.|.*\.(yield|index|return)$")
_READ_OF_A_LINE = 1 << 12  # The rest may be weights.
_MOST_RANGES = 8


def profile_table(runs: Sequence[TimedRun], source: str) -> list[str]:
    """The first run sets the program up. Each kernel gets its least time in any other, since noise only adds."""
    first, *later = runs
    ops = _ops_by_line(source)
    totals = [_times_by_kernel(run.launches) for run in later]
    times = {kernel: min(each[kernel] for each in totals if kernel in each) for kernel in totals[-1]}
    whole = sum(times.values())
    rows = [("time", "share", "launches", "kernel", "grid", "block", "lines", "ops")]
    for kernel in sorted(times, key=times.__getitem__, reverse=True):
        launches = [each for each in later[-1].launches if each.kernel == kernel]
        places = list(dict.fromkeys(each.lines for each in launches))
        lines = _ranges(places[0]) + (f" (first of {len(places)} places)" if len(places) > 1 else "")
        numbers = (_milliseconds(times[kernel]), f"{times[kernel] / (whole or 1):.1%}", str(len(launches)))
        shape = (_sizes(launches[0].grid), _sizes(launches[0].block))
        rows.append((*numbers, printable(kernel), *shape, lines, _names(places[0], ops)))
    widths = [max(map(len, column)) for column in zip(*rows)]
    table = [
        "  ".join(f"{cell:{'>' if i < 3 else '<'}{widths[i]}}" for i, cell in enumerate(row)).rstrip() for row in rows
    ]
    count = len(later[-1].launches)
    set_up = sum(each.duration for each in first.launches if each.is_set_up)
    return [
        *table,
        f"kernels: {_milliseconds(whole)} in {count} {'launch' if count == 1 else 'launches'}",
        f"fastest of {len(later)} run{'s' * (len(later) > 1)}: {_milliseconds(min(run.duration for run in later))}",
        f"first run: {_milliseconds(first.duration)}, with {_milliseconds(set_up)} in the kernels of set-up",
    ]


def profile_trace(runs: Sequence[TimedRun], source: str) -> bytes:
    """In the Trace Event Format, which counts microseconds."""
    ops = _ops_by_line(source)
    origin = min((each.start for run in runs for each in run.launches), default=0)

    def event(name: str, start: int, duration: int, **details: str) -> dict[str, object]:
        times = {"ts": (start - origin) / 1000, "dur": duration / 1000}
        return {"name": name, "ph": "X", "pid": 1, "tid": 1, **times, "args": details}

    events = []
    for number, run in enumerate(runs):
        for is_set_up, group in groupby(run.launches, lambda each: each.is_set_up):
            launches = list(group)
            start, end = launches[0].start, launches[-1].start + launches[-1].duration
            events.append(event("set-up" if is_set_up else f"run {number + 1}", start, end - start))
            for each in launches:
                details = {"grid": _sizes(each.grid), "block": _sizes(each.block), "ops": _names(each.lines, ops)}
                events.append(event(each.kernel, each.start, each.duration, lines=_ranges(each.lines, None), **details))
    return json.dumps({"traceEvents": events}).encode()


def _times_by_kernel(launches: Iterable[TimedLaunch]) -> Counter[str]:
    times: Counter[str] = Counter()
    for each in launches:
        times[each.kernel] += each.duration
    return times


def _ops_by_line(source: str) -> dict[int, str]:
    ops, number, starts_line = {}, 0, True
    with open(source, "rb") as file:
        while part := file.readline(_READ_OF_A_LINE):
            number += starts_line
            if starts_line and (found := _OP.match(part)):
                ops[number] = found[1].decode()
            starts_line = part.endswith(b"\n")
    return ops


def _names(lines: Iterable[int], ops: dict[int, str]) -> str:
    """Those of ops that work on scalars are left out if there are others."""
    names = list(dict.fromkeys(ops[line] for line in lines if line in ops))
    return " ".join([name for name in names if not _SCALAR_OP.match(name)] or names)


def _ranges(lines: Sequence[int], most: int | None = _MOST_RANGES) -> str:
    runs = [[line for _, line in run] for _, run in groupby(enumerate(lines), lambda each: each[1] - each[0])]
    spelled = [str(run[0]) if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs]
    return ",".join(spelled if most is None or len(spelled) <= most else [*spelled[: most - 2], "...", spelled[-1]])


def _sizes(sizes: Sequence[int]) -> str:
    return "x".join(map(str, sizes)).removesuffix("x1").removesuffix("x1")


def _milliseconds(nanoseconds: int) -> str:
    return f"{nanoseconds / 1e6:.3f} ms"
