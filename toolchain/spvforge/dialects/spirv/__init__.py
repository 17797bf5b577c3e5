"""The spirv dialect: the text of SPIR-V. What its ops mean is in `lower.spirv`, and serves binaries too."""

from spvforge.dialects.spirv import printf, structure
from spvforge.dialects.spirv.instructions import instruction_parser
from spvforge.dialects.spirv.types import parse_type
from spvforge.lower.spirv import (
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
from spvforge.lower.spirv.features import why_unsupported
from spvforge.syntax.tree import Rule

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
