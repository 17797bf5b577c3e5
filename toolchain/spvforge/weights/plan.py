"""What the front end is told of a source's blobs, and what it answers."""

import json
from typing import Literal, NamedTuple

from spvforge.options import Weight

MARKER = "#blob ([0-9]{1,9})"  # the string that stands for one
MOST_BYTES_IN_CODE = 1024  # of a program's constant, unless it is a resource

Form = Literal["hex", "resource", "list", "unclosed"]  # the last is a string without its closing quote


class Extent(NamedTuple):
    """All that is known of a blob without its values."""

    form: Form
    size: int  # digits of data, or numbers in a list


class Plan(NamedTuple):
    """A blob that is neither a weight nor kept is one that nothing reads."""

    weights: tuple[Weight, ...] = ()
    kept: tuple[int, ...] = ()  # the blobs that go back into the code
    index_bits: int = 64


def encode_plan(plan: Plan) -> bytes:
    return json.dumps(plan).encode()


def decode_plan(record: bytes) -> Plan:
    weights, kept, index_bits = json.loads(record)
    return Plan(tuple(Weight._make([*fields, tuple(shape)]) for *fields, shape in weights), tuple(kept), index_bits)
