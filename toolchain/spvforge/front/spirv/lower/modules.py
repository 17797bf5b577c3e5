"""Finds the entry points of a file's SPIR-V modules, and refuses the modules that are not for compute."""

from collections.abc import Sequence

from spvforge.diagnostics import SourceError
from spvforge.front.abi.libraries import linkage
from spvforge.front.lower.outline import Outline
from spvforge.front.lower.scopes import Member, Scope
from spvforge.front.spirv.lower.entry_points import ENTRY_POINT
from spvforge.front.spirv.lower.enumerants import enumerants
from spvforge.front.spirv.lower.features import COOPERATIVE_MATRICES, IMAGES, stage_refusal
from spvforge.front.spirv.lower.variables import declared
from spvforge.front.syntax.attributes import plain


def find_entry_points(outline: Outline) -> None:
    """Makes a root of each `spirv.EntryPoint`, in place of its function, and of each other `spirv.func` kernel."""
    _refuse_features(outline.members)
    outline.address_bits = _address_bits(outline.members)
    constants = [(op.attrs.get("sym_name"), plain(op.attrs.get("spec_id"))) for _, op in outline.members]
    outline.constants += ((str(name), id) for name, id in constants if isinstance(id, int))
    outline.roots |= {op: ENTRY_POINT for op in outline.roots if op.name == "spirv.func"}
    entries = [(scope, op) for scope, op in outline.members if op.name == "spirv.EntryPoint"]
    for scope, entry in entries:
        outline.roots.pop(scope.lookup(entry, entry.symbol("fn")), None)
    outline.roots |= {entry: ENTRY_POINT for _, entry in entries}
    if not outline.roots:
        _rename_clashes(outline)


def _address_bits(members: Sequence[Member]) -> int:
    """0 unless all modules have OpenCL's pointers, which the dialect also uses under the model Logical."""
    modules = {op for scope, _ in members for op in scope.enclosing() if op.name == "spirv.module"}
    models = [{*enumerants(op, "addressing_model"), *enumerants(op, "memory_model")} for op in modules]
    return min(
        (32 if "Physical32" in each else 64 if each & {"Physical64", "OpenCL"} else 0 for each in models), default=0
    )


def _refuse_features(members: Sequence[Member]) -> None:
    for _, op in members:
        if op.name == "spirv.EntryPoint" and (refusal := stage_refusal("|".join(enumerants(op, "execution_model")))):
            raise SourceError(refusal, op.at)
        if op.name == "spirv.GlobalVariable" and declared(op).refusal in (IMAGES, COOPERATIVE_MATRICES):
            raise SourceError(declared(op).refusal, op.at)


def _rename_clashes(outline: Outline) -> None:
    """Keeps a library's symbols apart. SPIR-V's modules stand alone, so two may use one name for different things."""
    modules = dict.fromkeys(scope for scope, _ in outline.members)
    prefixes = {scope: scope.name or f"module{number}" for number, scope in enumerate(modules)}
    owners: dict[str, Scope] = {}
    for scope, op in outline.members:
        if op.name == "spirv.GlobalVariable" or (op.name == "spirv.func" and op.regions[0]):
            name, stated = linkage(op)
            if owners.setdefault(name, scope) is not scope and not stated:
                outline.renamed[op] = new_name = f"{prefixes[scope]}_{name}"
                outline.warn(f"an earlier module has '{name}' too, so this one is named '{new_name}'", op.at)
