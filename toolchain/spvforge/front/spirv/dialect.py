"""The spirv dialect: a rule for each op, from its text and its lowering. The reader of binaries makes the same ops."""

from spvforge.front.lower.dialect import Dialect
from spvforge.front.spirv.lower import (
    address_numbers,
    arithmetic,
    calls,
    composites,
    constants,
    conversions,
    cooperative,
    decorations,
    extended,
    groups,
    matrices,
    memory,
    printf,
    synchronization,
    variables,
    vector_memory,
)
from spvforge.front.spirv.lower.features import why_unsupported
from spvforge.front.spirv.lower.modules import find_entry_points
from spvforge.front.spirv.lower.rules import InstructionRule, keeping_precise
from spvforge.front.spirv.lower.values import SpirvValues
from spvforge.front.spirv.text import structure
from spvforge.front.spirv.text.instructions import instruction_parser
from spvforge.front.spirv.text.types import parse_type
from spvforge.front.syntax.tree import Rule

INSTRUCTION_RULES = {
    **address_numbers.RULES,
    **arithmetic.RULES,
    **calls.RULES,
    **composites.RULES,
    **constants.RULES,
    **conversions.RULES,
    **extended.RULES,
    **groups.RULES,
    **matrices.RULES,
    **memory.RULES,
    **printf.RULES,
    **synchronization.RULES,
    **variables.RULES,
    **vector_memory.RULES,
}
INSTRUCTION_RULES |= cooperative.RULES | cooperative.extended(INSTRUCTION_RULES)


def _rule(name: str, instruction: InstructionRule) -> Rule:
    parse = structure.PARSERS.get(name) or instruction_parser(name, instruction)
    regions = 1 if name == "SpecConstantOperation" else 0
    rule = Rule(parse, keeping_precise(instruction.lower), instruction.operands, instruction.results, regions)
    names = [*instruction.attributes, instruction.decorations, structure.ATTRIBUTES.get(name, ""), "no_contraction"]
    return rule.reading(" ".join(names))


RULES = structure.RULES | {name: _rule(name, instruction) for name, instruction in INSTRUCTION_RULES.items()}

_IGNORED = {
    **{decorations.attribute_name(name): reason for name, reason in decorations.IGNORED.items()},
    "fp_fast_math_mode": decorations.IGNORED["RelaxedPrecision"],
    **dict.fromkeys(("function_control", "selection_control", "loop_control"), "A hint for speed."),
    "storage_class": "Repeats what the operands' types say.",
    "workgroup_attributions": "Repeats what the operands' types say.",  # upstream leaves it on a converted gpu.func
}

DIALECT = Dialect(RULES, parse_type, SpirvValues, find_entry_points, why_unsupported, ignored=_IGNORED)
