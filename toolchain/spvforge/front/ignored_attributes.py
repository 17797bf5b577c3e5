"""The attributes that are safe to pass over, and the warning for any that is neither among those nor honoured.

A name with a dot belongs to the dialect before the dot. MLIR lets any pass discard those, so they get no warning.
"""

from collections.abc import Iterable

from spvforge.diagnostics import SourceError, suggest
from spvforge.front import registry
from spvforge.front.syntax.tree import Operation

# For the ops of all dialects: the names for each reason. `Dialect.ignored` has those of one dialect.
REASONS = {
    "Allows a rougher result, or promises something about the values. The exact result is always allowed.": (
        "fastmath overflowFlags isExact nonNeg disjoint uniform upper_bound known_cluster_size"
    ),
    "Promises something about memory. An access needs only the alignment of its scalars.": "alignment invariant",
    "A hint for speed.": "nontemporal no_inline isDataCache isWrite localityHint",
    "Repeats what the operands' types say.": "operandSegmentSizes operand_segment_sizes",
    "Holds only attributes of other dialects.": "arg_attrs res_attrs workgroup_attrib_attrs private_attrib_attrs",
    "The kernel ABI decides what is visible, and how data is laid out.": "sym_visibility dlti",
    "Meant for upstream's own lowering.": "offloadingHandler mapping",
}
IGNORED = {name: reason for reason, names in REASONS.items() for name in names.split()}


def unknown_attributes(ops: Iterable[Operation]) -> list[SourceError]:
    """A warning at the first op of each name that has each unknown attribute."""
    first: dict[tuple[str, str], Operation] = {}
    for op in ops:
        for name in op.attrs:
            if name not in IGNORED and name not in op.rule.attributes and "." not in name:
                first.setdefault((op.name, name), op)
    return [
        SourceError(f"ignoring the unknown attribute '{name}' of '{op.name}'{suggest(name, op.rule.attributes)}", op.at)
        for (_, name), op in first.items()
        if name not in registry.load(op.name.partition(".")[0]).ignored
    ]
