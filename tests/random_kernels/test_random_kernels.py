"""A quick slice of what `./dev fuzz` runs at length."""

from itertools import count, islice
from random import Random

import pytest

from random_kernels import matrices, small_graphs
from random_kernels.case import Setup, write_case
from random_kernels.plan import count_statements, shrink
from random_kernels.verdict import failures


def short_cases():
    """Drivers take seconds over the longest kernels."""
    cases = (write_case(setup, setup.plan()) for setup in map(Setup, count()))
    return (case for case in cases if case.source.count("\n") < 300)


@pytest.mark.parametrize("number", range(8))
def test_a_random_kernel_agrees_with_upstream(number):
    case = next(islice(short_cases(), number, None))
    seed, found = case.setup.seed, failures(case)
    assert not found, f"./dev fuzz --seed {seed} -n 1 shrinks this: {found[0].target}: {found[0].message}"


@pytest.mark.parametrize("seed", range(2))
def test_random_matrices_agree_with_numpy(seed):
    matrices.check_seed(seed, ["vulkan", "cpu"])


def test_every_graph_of_up_to_three_blocks():
    graphs = [graph for size in (1, 2, 3) for graph in small_graphs.all_graphs(size)]
    for batch in small_graphs.batches(graphs):
        small_graphs.check_graphs(batch, ["vulkan1.1"])


def test_some_graphs_of_four_blocks():
    returning = [graph for graph in small_graphs.all_graphs(4) if () in graph]
    small_graphs.check_graphs(Random(0).sample(returning, 40))


def test_the_graphs_of_two_blocks_are_all_there():
    entries, others = [(1,), (0, 1), (1, 1)], [(), (0,), (1,), (0, 1), (0, 0), (1, 1)]
    assert sorted(small_graphs.all_graphs(2)) == sorted((entry, other) for entry in entries for other in others)


def test_shrinking_keeps_only_what_the_failure_needs():
    def has_loop(plan):
        return "scf.while" in write_case(setup, plan).source

    setup = next(s for s in map(Setup, range(100)) if "scf.while" in write_case(s, s.plan()).source)
    shrunk = shrink(setup.plan(), has_loop)
    assert has_loop(shrunk)
    assert count_statements(shrunk) == 1
