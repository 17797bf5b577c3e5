"""Finds the entry points of a file's SPIR-V modules, and refuses the modules that are not for compute."""

from collections.abc import Sequence

from spvforge.diagnostics import SourceError
from spvforge.front.lower.environments import Warn
from spvforge.front.lower.program import Member
from spvforge.front.spirv.lower.features import COOPERATIVE_MATRICES, IMAGES, stage_refusal
from spvforge.front.spirv.lower.meanings import words
from spvforge.front.spirv.lower.variables import declared
from spvforge.front.syntax.attributes import plain
from spvforge.options import Options


def with_entry_points(
    members: Sequence[Member], kernels: Sequence[Member], options: Options, warn: Warn
) -> list[Member]:
    """`kernels` and the entry points, in the order of the text."""
    _refuse_features(members)
    _warn_of_unknown_ids(members, options, warn)
    entries = [(scope, op) for scope, op in members if op.name == "spirv.EntryPoint"]
    named = {scope.lookup(op, op.symbol("fn")) for scope, op in entries}
    chosen = {op for _, op in entries} | {op for _, op in kernels if op not in named}
    return [(scope, op) for scope, op in members if op in chosen]


def _refuse_features(members: Sequence[Member]) -> None:
    for _, op in members:
        if op.name == "spirv.EntryPoint" and (refusal := stage_refusal("|".join(words(op, "execution_model")))):
            raise SourceError(refusal, op.at)
        if op.name == "spirv.GlobalVariable" and declared(op).refusal in (IMAGES, COOPERATIVE_MATRICES):
            raise SourceError(declared(op).refusal, op.at)


def _warn_of_unknown_ids(members: Sequence[Member], options: Options, warn: Warn) -> None:
    ids = [plain(op.attrs.get("spec_id")) for _, op in members if op.name == "spirv.SpecConstant"]
    for id, _ in options.spec:
        if ids and id not in ids:
            warn(f"--spec {id}: this file has no specialisation constant with that id", -1)
