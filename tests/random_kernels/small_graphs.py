"""Every control-flow graph of a few blocks, run so that each invocation records the path that it took.

A graph is a tuple of each block's successors; block 0 is its entry, and a block with none returns. An invocation
steers by a word of decisions, two bits for each branch.
"""

import itertools
from functools import cache
from random import Random

import numpy as np

from harness import build, check, kernel

TARGETS = ("vulkan1.1", "opencl", "cpu", "object")

_WALKS = 16
_BATCH = 40


def _is_connected(graph):
    reached = {0}
    for _ in graph:
        reached |= {successor for block in reached for successor in graph[block]}
    return len(reached) == len(graph)


def _renumberings(graph):
    for order in itertools.permutations(range(1, len(graph))):
        order = (0, *order)
        yield tuple(tuple(sorted(order.index(successor) for successor in graph[block])) for block in order)


@cache
def all_graphs(size):
    """One of each shape. A block branches to any set of blocks, or by both edges to one."""
    sets = [targets for count in range(size + 1) for targets in itertools.combinations(range(size), count)]
    graphs, seen = [], set()
    for graph in itertools.product([*sets, *((block, block) for block in range(size))], repeat=size):
        if graph not in seen and _is_connected(graph):
            graphs.append(graph)
            seen.update(_renumberings(graph))
    return graphs


def batches(graphs):
    graphs = sorted(graphs, key=lambda graph: () not in graph)
    return [graphs[start : start + _BATCH] for start in range(0, len(graphs), _BATCH)]


def _function(name, graph):
    """Each edge adds its own mark to the path, so two edges to one block can be told apart."""
    lines = [f"func.func private @{name}(%decisions: i32) -> i32 {{"]
    lines += [f"%c{number} = arith.constant {number} : i32" for number in range(18)]
    lines.append("cf.br ^b0(%decisions, %c1 : i32, i32)")
    for block, successors in enumerate(graph):
        lines += [f"^b{block}(%d{block}: i32, %p{block}: i32):", f"%s{block} = arith.muli %p{block}, %c17 : i32"]
        edges = []
        for k, successor in enumerate(successors or [None]):
            lines.append(f"%p{block}_{k} = arith.addi %s{block}, %c{4 * block + k} : i32")
            edges.append(f"^b{successor}(%{'rest' if len(successors) > 1 else 'd'}{block}, %p{block}_{k} : i32, i32)")
        if len(successors) < 2:
            lines.append(f"cf.br {edges[0]}" if successors else f"return %p{block}_0 : i32")
            continue
        lines += [f"%rest{block} = arith.shrui %d{block}, %c2 : i32", f"%k{block} = arith.andi %d{block}, %c3 : i32"]
        if len(successors) == 2:
            lines.append(f"%first{block} = arith.cmpi eq, %k{block}, %c0 : i32")
            lines.append(f"cf.cond_br %first{block}, {edges[0]}, {edges[1]}")
        else:
            cases = ", ".join(f"{k}: {edge}" for k, edge in enumerate(edges[:-1]))
            lines.append(f"cf.switch %k{block} : i32, [default: {edges[-1]}, {cases}]")
    return "\n".join([*lines, "}"])


def _walk(graph, decisions):
    """The path that `decisions` takes, or None if it does not soon return."""
    block, path = 0, 1
    for _ in range(40):
        successors = graph[block]
        edge = min(decisions & 3, max(len(successors) - 1, 0))
        path = (17 * path + 4 * block + edge) % 2**32
        if not successors:
            return path
        block = successors[edge]
        decisions >>= 2 * (len(successors) > 1)
    return None


def _walks(graph, random):
    """Pairs of decisions and the path that they take. Decisions of 0 skip a graph, since some never return."""
    found = {}
    for _ in range(10 * _WALKS if () in graph else 0):
        decisions = random.getrandbits(31) | 1 << 31
        if (path := _walk(graph, decisions)) is not None:
            found[path] = decisions
    return [*((decisions, path) for path, decisions in found.items()), *[(0, 0)] * _WALKS][:_WALKS]


def _check_batch(graphs, targets):
    buffer = f"memref<{len(graphs)}x{_WALKS}xi32>"
    functions, body, walks = [], ["%zero = arith.constant 0 : i32"], []
    for number, graph in enumerate(graphs):
        random = Random(str(graph))
        graph = [tuple(random.sample(successors, len(successors))) for successors in graph]
        walks.append(_walks(graph, random))
        functions.append(_function(f"graph{number}", graph))
        body.append(f"""%row{number} = arith.constant {number} : index
            %decisions{number} = memref.load %decisions[%row{number}, %i] : {buffer}
            %runs{number} = arith.cmpi ne, %decisions{number}, %zero : i32
            scf.if %runs{number} {{
              %path = func.call @graph{number}(%decisions{number}) : (i32) -> i32
              memref.store %path, %paths[%row{number}, %i] : {buffer}
            }}""")
    source = kernel(f"%decisions: {buffer}, %paths: {buffer}", "\n".join(body), _WALKS, "\n".join(functions))
    decisions, paths = np.uint32(walks).transpose(2, 0, 1).copy()
    if decisions.any():
        check(source, [decisions, np.zeros_like(paths)], paths, targets=targets, timeout=30)
    else:  # graphs that never return can only be validated
        for target in targets:
            build(source, target)


def check_graphs(graphs, targets=TARGETS):
    """Runs many graphs in one kernel. A failure names the first graph that fails alone."""
    try:
        _check_batch(graphs, targets)
    except AssertionError as failure:
        if len(graphs) > 1:
            check_graphs(graphs[: len(graphs) // 2], targets)
            check_graphs(graphs[len(graphs) // 2 :], targets)
        raise AssertionError(f"in the graphs {graphs}\n{failure}") from None
