"""Builds a reduction over clusters of consecutive lanes from other subgroup ops. Only active lanes take part."""

from spvforge.ir.attributes import Reduction
from spvforge.ir.builder import Builder, Values
from spvforge.ir.formulas import compound
from spvforge.ir.nodes import Value, constant
from spvforge.ir.types import BOOL, I32, vector


def _lane(b: Builder) -> Value:
    return b.builtin("SubgroupLocalInvocationId", None, I32)


def _steps(size: int) -> list[int]:
    return [1 << bit for bit in range(size.bit_length() - 1)]


def by_shuffles(b: Builder, value: Value, combiner: str, size: int) -> Value:
    """A butterfly, for clusters whose lanes are all active."""
    for step in _steps(size):
        other = b.effect("shuffle", value.type, (value, b("xor", _lane(b), step)))
        value = compound.combine(b, combiner, value, other)
    return value


def by_shuffles_and_a_ballot(b: Builder, value: Value, combiner: str, size: int) -> Value:
    """A butterfly that reads any active lane of the other half, since all of those hold that half's result."""
    lane, ballot = _lane(b), b.effect("ballot", vector(I32, 4), (constant(BOOL, 1),))
    for step in _steps(size):
        source = lane
        for offset in range(0, step, 32):
            first = b("add", b("and", b("xor", lane, step), -step), offset)
            word = b.extract(ballot, 0)
            for i in range(1, 4):
                word = b.select(b("uge", first, 32 * i), b.extract(ballot, i), word)
            active = b("and", b("lshr", word, b("and", first, 31)), (1 << step) - 1)
            source = b.select(b("ne", active, 0), b("add", first, b("sub", 31, b("ctlz", active))), source)
        other = b.effect("shuffle", value.type, (value, source))
        value = b.select(b("eq", source, lane), value, compound.combine(b, combiner, value, other))
    return value


def by_turns(b: Builder, value: Value, combiner: str, size: int) -> Value:
    """A reduction over the whole subgroup for each cluster, to which the others give the identity."""
    own = b("and", _lane(b), -size)

    def turn(first: Value, results: Values) -> Values:
        is_own = b("eq", first, own)
        given = b.select(is_own, value, compound.identity(combiner, value.type))
        return [b.select(is_own, b.effect("reduce", value.type, (given,), Reduction("Subgroup", combiner)), results[0])]

    return b.for_((constant(I32, 0), b.builtin("SubgroupSize", None, I32), constant(I32, size)), [value], turn)[0]
