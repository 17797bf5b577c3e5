"""Says which of a source's blobs are weights, and gives each its place in the file.

A weight is the tensor of a constant or a global that a program reaches, and that no kernel or library function does.
What those reach goes back into the code, and so does what a lowering needs the values of, such as a vector.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from spvforge import limits
from spvforge.diagnostics import SourceError
from spvforge.front.abi.programs import PROGRAM
from spvforge.front.lower.converter import Converter
from spvforge.front.lower.scopes import Member
from spvforge.front.lower.weights import describe, identity
from spvforge.front.roots import find_outline, target_and_index
from spvforge.front.syntax.attributes import Blob, Dense, Symbol
from spvforge.front.syntax.source import ParsedFile
from spvforge.front.syntax.tree import Operation
from spvforge.front.syntax.types import SourceType
from spvforge.ir import types as ir
from spvforge.options import Options, Weight
from spvforge.weights.format import end_of
from spvforge.weights.plan import MOST_BYTES_IN_CODE, Extent, Plan

_WIDE = Converter(ir.I64)


class _Use(NamedTuple):
    op: Operation
    dense: Dense
    blob: int
    extent: Extent


def plan_weights(parsed: ParsedFile, options: Options, extents: Sequence[Extent], errors: list[SourceError]) -> Plan:
    """Adds to `errors` what is wrong with the weights. Raises any other error."""
    outline = find_outline(parsed.ops, options)
    programs, others = [], []
    for scope, op in outline.members:
        if outline.roots.get(op) is PROGRAM:
            programs.append((scope, op))
        elif op in outline.roots or any(module.name != "builtin.module" for module in scope.enclosing()):
            others.append((scope, op))
    on_host = sorted(_uses_reached(programs, extents), key=lambda use: use.op.at)
    needed = [*_uses_reached(others, extents), *(use for use in on_host if not _may_be_weight(use))]
    # A constant past the limit is an error in any case, and its data might not fit in the code.
    kept = {use.blob for use in needed if use.dense.type.element_count <= limits.CONSTANT_ELEMENTS}
    described = [(use, weight) for use in on_host if _may_be_weight(use) and (weight := _described(use))]
    kept |= {use.blob for use, weight in described if _stays_in_code(weight, use.extent)}
    weights: list[Weight] = []
    placed = set()
    for use, weight in described:
        if use.blob in kept or identity(weight) in placed:
            continue
        placed.add(identity(weight))
        if complaint := _mismatch(use, weight):
            errors.append(SourceError(complaint, use.op.at))
        weights.append(weight._replace(offset=end_of(weights)))
        if weight.scalar == "index":  # at both widths, so that the file is the same for every target
            weights.append(weight._replace(offset=end_of(weights), width=4))
        if end_of(weights) > limits.WEIGHTS_BYTES:
            message = f"with this constant, the weights are larger than the limit of {limits.WEIGHTS_BYTES >> 30} GiB"
            errors.append(SourceError(message, use.op.at))
            break
    return Plan(tuple(weights), tuple(sorted(kept)), target_and_index(outline)[1].bits)


def _uses_reached(roots: list[Member], extents: Sequence[Extent]) -> Iterator[_Use]:
    """In `roots`, and in the symbols that they name."""
    pending, seen = list(roots), {op for _, op in roots}
    for scope, op in pending:
        pending += ((scope, inner) for region in op.regions for block in region for inner in block.ops)
        for attribute in _leaves(op.attrs, set()):
            if isinstance(attribute, Symbol):
                if (
                    (named := scope.symbols.get(attribute.path[0]))
                    and named not in seen
                    and named not in scope.children
                ):
                    seen.add(named)
                    pending.append((scope, named))
            elif isinstance(attribute.values, Blob) and attribute.values.number < len(extents):
                yield _Use(op, attribute, attribute.values.number, extents[attribute.values.number])


def _leaves(attribute: Any, seen: set[int]) -> Iterator[Symbol | Dense]:
    """Through aliases, one list may be in an attribute very many times."""
    if isinstance(attribute, Symbol | Dense):
        yield attribute
    elif isinstance(attribute, list | tuple | dict) and id(attribute) not in seen:
        seen.add(id(attribute))
        for part in attribute.values() if isinstance(attribute, dict) else attribute:
            yield from _leaves(part, seen)


def _may_be_weight(use: _Use) -> bool:
    """Whether it is the tensor of an op that has nothing else to work on, as a constant or a global of any dialect.

    The lowering must rearrange the elements of a global that has a layout.
    """
    op = use.op
    if any(isinstance(attribute, SourceType) and attribute.layout for attribute in op.attrs.values()):
        return False
    is_own = any(attribute is use.dense for attribute in op.attrs.values())
    return is_own and use.dense.type.kind == "tensor" and not op.operands and not op.regions


def _described(use: _Use) -> Weight | None:
    """None for a type that the lowering will refuse."""
    try:
        return describe(_WIDE, use.dense, use.blob)
    except SourceError:
        return None


def _stays_in_code(weight: Weight, extent: Extent) -> bool:
    if extent.form == "list":
        return weight.size <= MOST_BYTES_IN_CODE and weight.scalars in (0, extent.size)
    is_splat = extent.size == 2 * weight.parts * _raw_size(weight) and weight.scalars > weight.parts
    return is_splat and not (weight.bits == 1 and weight.scalars <= 8)


def _raw_size(weight: Weight) -> int:
    return (weight.bits + 7) // 8


def _mismatch(use: _Use, weight: Weight) -> str | None:
    form, size = use.extent
    if form == "unclosed":
        return "the data of this constant has no closing quote; is the file cut short?"
    if form == "list":
        wrong = size != weight.scalars
        return f"this constant has {size} numbers, but {use.dense.type} needs {weight.scalars}" if wrong else None
    if size < 0 or size % 2:
        start = "'0x' and four bytes of alignment" if form == "resource" else "'0x'"
        return f"expected this constant's data as pairs of hexadecimal digits after {start}"
    needed = weight.scalars * _raw_size(weight)
    is_packed = weight.bits == 1 and size // 2 == (needed + 7) // 8
    if size // 2 != needed and not is_packed:
        return f"this constant has {size // 2:,} bytes of data, but {use.dense.type} needs {needed:,}"
    return None
