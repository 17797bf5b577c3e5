"""A sample of what `./dev fuzz --opencl` runs."""

import pytest

from random_opencl.case import Verdict, judge
from random_opencl.writer import Writer


@pytest.mark.parametrize(("seed", "level"), [(0, 0), (2, 2), (3, 3)])
def test_random_kernels_give_what_pocl_gives(seed, level):
    writer = Writer(seed)
    assert judge(writer.source(writer.statements), level, ("object", "vulkan")) == Verdict("")
