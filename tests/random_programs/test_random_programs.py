"""A quick slice of what `./dev fuzz --programs` runs at length."""

from itertools import count

import pytest

from harness.programs import DEVICES
from random_programs.case import write_case


@pytest.mark.seeds(20)
def test_a_random_program_agrees_with_numpy(seed):
    failure = write_case(seed).failure(DEVICES)
    assert not failure, f"./dev fuzz --programs --seed {seed} -n 1 shrinks this: {failure}"


def test_a_wrong_value_is_found_and_shrunk():
    def has_fault(case):
        return "arith.addi" in case.source

    case = next(case for case in map(write_case, count()) if has_fault(case) and "scf." not in case.source)
    case = case.shrunk(has_fault, 10)
    assert len(case.results) == 1
    assert sum(line.startswith("  %v") for line in case.source.splitlines()) == 1
    case.statements[-1].text = case.statements[-1].text.replace("arith.addi", "arith.subi")
    assert "values are wrong" in case.failure(DEVICES[:1])
