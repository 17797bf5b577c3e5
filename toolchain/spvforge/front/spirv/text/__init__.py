"""The spirv dialect: the text of SPIR-V. What its ops mean is in `lower.spirv`, and serves binaries too."""

from spvforge.front.spirv.lower import (
    arithmetic,
    calls,
    composites,
    constants,
    extended,
    groups,
    matrices,
    memory,
    synchronization,
    variables,
)
from spvforge.front.spirv.lower.features import why_unsupported
from spvforge.front.spirv.text import printf, structure
from spvforge.front.spirv.text.instructions import instruction_parser
from spvforge.front.spirv.text.types import parse_type
from spvforge.front.syntax.tree import Rule

__all__ = ["MEANINGS", "RULES", "parse_type", "why_unsupported"]

_TABLES = (
    arithmetic.MEANINGS, calls.MEANINGS, composites.MEANINGS, constants.MEANINGS, extended.MEANINGS, groups.MEANINGS,
    matrices.MEANINGS, memory.MEANINGS, printf.MEANINGS, synchronization.MEANINGS, variables.MEANINGS,
)  # fmt: skip
MEANINGS = {name: meaning for table in _TABLES for name, meaning in table.items()}
RULES = structure.RULES | {
    name: Rule(
        structure.PARSERS.get(name) or instruction_parser(name, meaning),
        meaning.lower,
        meaning.operands,
        meaning.results,
        regions=int(name == "SpecConstantOperation"),
    )
    for name, meaning in MEANINGS.items()
}
