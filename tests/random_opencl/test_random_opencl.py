"""A sample of what `./dev fuzz --opencl` runs."""

import pytest

from random_opencl.case import Verdict, judge
from random_opencl.writer import Writer


@pytest.mark.parametrize(("level", "device"), [(0, "cpu"), (1, "vulkan"), (2, "object"), (3, "cpu")])
def test_a_random_kernel_gives_what_pocl_gives(level, device):
    writer = Writer(2)
    assert judge(writer.source(writer.statements), level, [device]) == Verdict("")
