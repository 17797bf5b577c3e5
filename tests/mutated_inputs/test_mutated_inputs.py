"""A quick, seeded slice of `./dev mutate`."""

from itertools import islice
from random import Random

import pytest

from mutated_inputs.readers import READERS, mutants


@pytest.mark.parametrize("name", READERS)
def test_any_input_gives_valid_output_or_a_located_error(name):
    reader = READERS[name]
    samples = reader.samples(())
    assert samples
    for data in islice(mutants(reader, samples, Random(0)), 600):
        reader.check(data)
