"""Lowers a file from its roots: the functions that the outside can start. What they call is lowered on the way.

The roots are the file's kernels and programs. A file without any is a library, whose roots are its other functions.
"""

from collections.abc import Sequence
from typing import NamedTuple

from spvforge import limits
from spvforge.diagnostics import SourceError
from spvforge.front import registry
from spvforge.front.abi.environments import stated_target, warn_of_idle_rounding
from spvforge.front.abi.kernels import KERNEL, warn_of_shared_sizes
from spvforge.front.abi.libraries import LIBRARY_FUNCTION
from spvforge.front.abi.programs import PROGRAM
from spvforge.front.lower.converter import Converter
from spvforge.front.lower.file import CallsBrokenFunction, FileLowering
from spvforge.front.lower.functions import is_kernel
from spvforge.front.lower.outline import Outline
from spvforge.front.lower.scopes import Member, Scope
from spvforge.front.lower.specialization import with_ids
from spvforge.front.program_roots import find_programs
from spvforge.front.syntax.source import ParsedFile
from spvforge.front.syntax.tree import Operation, Role
from spvforge.ir.nodes import Module
from spvforge.ir.types import Type, integer
from spvforge.options import Options
from spvforge.target import Target


class LoweredFile(NamedTuple):
    module: Module  # without the roots that have errors, or that reach a function which could not be parsed
    errors: list[SourceError]
    warnings: list[SourceError]


def lower_roots(parsed: ParsedFile, options: Options) -> LoweredFile:
    outline = find_outline(parsed.ops, options)
    options = outline.options
    roots = [(scope, op) for scope, op in outline.members if op in outline.roots]
    target, index = target_and_index(outline)
    has_kernels = any(outline.roots[op].is_kernel for _, op in roots)
    warn_of_idle_rounding(target, outline.members, outline.warn)
    types = Converter(index, target.api, has_kernels, registry.representation, outline.address_bits)
    file = FileLowering(parsed, options, target, types, outline.renamed)
    functions = []
    errors = []
    for (scope, op), name in zip(roots, _names(file, outline, roots)):
        if op in parsed.broken:
            continue
        types.has_long_vectors = outline.roots[op] is not PROGRAM
        try:
            functions.append(outline.roots[op].lower(file, scope, op, name))
        except CallsBrokenFunction:
            continue
        except SourceError as error:
            errors.append(error.locate(op.at))
    warn_of_shared_sizes(file, functions)
    keeps_places = options.debug_path is not None
    module = Module(functions, target, index, options.demote_f64, options.fast_math, types.has_vectors, keeps_places)
    return LoweredFile(module, errors, outline.warnings + file.warnings)


def target_and_index(outline: Outline) -> tuple[Target, Type]:
    options = outline.options
    roots = [(scope, op) for scope, op in outline.members if op in outline.roots]
    kernels = [(scope, op) for scope, op in roots if outline.roots[op].is_kernel]
    target = options.target or stated_target(kernels or roots or outline.members, outline.warn)
    if options.subgroup_size:
        target = target.with_limit("subgroup_size", options.subgroup_size)
    return target, integer(options.index_bits or (64 if target.api == "opencl" else 32))


def find_outline(ops: Sequence[Operation], options: Options) -> Outline:
    """Finds the roots: the functions that are marked as kernels, and what the dialects add; or else a library's."""
    outline = Outline(list(Scope(ops).members()), options)
    members = [op for _, op in outline.members]
    for op in members:
        op.require("sym_name" in op.attrs or op.rule.role is Role.DIRECTIVE, "must be inside a function")
    functions = [op for op in members if op.rule.function]
    outline.roots = {op: KERNEL for op in functions if is_kernel(op)}
    for dialect in sorted({op.name.partition(".")[0] for op in members}):
        registry.load(dialect).find_roots(outline)
    outline.options = with_ids(options, outline.constants, outline.warn)
    outline.roots |= dict.fromkeys(find_programs(outline), PROGRAM)
    if not outline.roots:
        outline.roots = {op: LIBRARY_FUNCTION for op in functions if "internal" not in op.attrs}
        if unmarked := next((op for op in functions if op.name == "gpu.func"), None):
            message = "no gpu.func is marked 'kernel', so this file is a library, without an entry point"
            outline.warn(message, unmarked.at)
    return outline


def _names(file: FileLowering, outline: Outline, roots: Sequence[Member]) -> list[str]:
    """A distinct name for each root. If two kernels have the same, all are prefixed with the names of their modules."""
    names = [outline.roots[op].name(file, op) for _, op in roots]
    are_kernels = [outline.roots[op].is_kernel for _, op in roots]
    if len(set(names)) < len(names):
        names = [
            f"{scope.name}_{name}" if scope.name and is_kernel else name
            for (scope, _), name, is_kernel in zip(roots, names, are_kernels)
        ]
    named: dict[str, Operation] = {}
    for (_, op), name in zip(roots, names):
        valid = name and name.isprintable() and len(name.encode()) <= limits.NAME_BYTES
        op.require(valid, f"needs a name of 1 to {limits.NAME_BYTES:,} bytes of printable UTF-8")
        if name in named:
            message = f"two functions of this file are named '{name}'"
            raise SourceError(message, op.at, [("the other is here", named[name].at)])
        named[name] = op
    return names
