"""A quick slice of what `./dev fuzz --programs` runs at length."""

from itertools import count

import pytest

from harness.programs import DEVICES
from random_programs.case import write_case


@pytest.mark.seeds(20)
def test_a_random_program_agrees_with_numpy(seed):
    failure = write_case(seed).failure(DEVICES)
    assert not failure, f"./dev fuzz --programs --seed {seed} -n 1 shrinks this: {failure}"


def test_shrinking_keeps_only_what_the_failure_needs():
    def has_fault(case):
        return "tensor.pad" in case.source

    case = next(case for case in map(write_case, count()) if has_fault(case) and "scf." not in case.source)
    shrunk = case.shrunk(has_fault, 10)
    assert sum(line.startswith("  %v") for line in shrunk.source.splitlines()) == 1
    assert shrunk.failure(DEVICES[:1]) is None


def test_a_wrong_value_is_found():
    case = next(case for case in map(write_case, count()) if case.results[0].data.size)
    case.results[0].data = case.results[0].data == 0
    assert "values are wrong" in case.failure(DEVICES[:1])
