"""Sorts a binary's instructions into the sections of a module, and refuses what is no whole compute module."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from spvforge.diagnostics import SourceError
from spvforge.front.spirv.binary.definitions import Definitions
from spvforge.front.spirv.binary.words import Instruction, corrupt
from spvforge.front.spirv.lower import decorations
from spvforge.front.spirv.lower.features import stage_refusal
from spvforge.spec.operands import INSTRUCTIONS

Result = TypeVar("Result")
_HEADER = ("Capability", "Extension", "MemoryModel", "EntryPoint", "ExecutionMode", "ExecutionModeId")
_REFUSED_CAPABILITIES = {
    "PhysicalStorageBufferAddresses": "buffer device addresses are not supported; bind the buffer instead",
    "WorkgroupMemoryExplicitLayoutKHR": "workgroup blocks that overlay each other are not supported",
}


def for_each(read: Callable[[Instruction], Result], instructions: Iterable[Instruction]) -> list[Result]:
    """An error without a place gets that of its instruction."""
    results = []
    for instruction in instructions:
        try:
            results.append(read(instruction))
        except SourceError as error:
            raise error.locate(instruction.at) from None
    return results


class Sections:
    def __init__(self, instructions: list[Instruction], known: Definitions) -> None:
        """Notes each id's definition, name and decorations in `known`."""
        self.header: dict[str, list[Instruction]] = {name: [] for name in _HEADER}
        self.globals: list[Instruction] = []
        self.functions: list[Instruction] = []
        self.bodies: dict[int, list[Instruction]] = {}
        self.unknown_decorations: dict[str, int] = {}  # the first place of each
        self.refusals: list[SourceError] = []  # of what cannot be lowered
        self._known = known
        self._body: list[Instruction] | None = None  # of the function that has not ended yet
        for instruction in instructions:
            if instruction.id and known.instructions.setdefault(instruction.id, instruction) is not instruction:
                raise corrupt(f"%{instruction.id} is defined twice", instruction.at)
        for_each(self._add, instructions)
        self._check()

    def listed(self, name: str) -> list[str]:
        """The capabilities or the extensions."""
        return [instruction.values[0] for instruction in self.header[name]]

    def _add(self, instruction: Instruction) -> None:
        name = instruction.name
        body = self._body
        if name == "Function" and body is None:
            self.functions.append(instruction)
            self._body = self.bodies[instruction.id] = []
        elif name == "FunctionEnd" and body is not None:
            self._body = None
        elif name in ("Function", "FunctionEnd"):
            raise corrupt("a function starts inside another, or ends outside one")
        elif INSTRUCTIONS[name][1] in ("Debug", "Annotation") or name == "Nop":
            self._note(instruction)
        elif name.startswith("ExtInst") and self._is_for_tools(instruction):
            return
        elif body is not None:
            body.append(instruction)
        elif name in self.header:
            self.header[name].append(instruction)
        else:
            self.globals.append(instruction)

    def _is_for_tools(self, extended: Instruction) -> bool:
        """Whether an extended instruction only informs debuggers and the like."""
        imported = self._known.instructions.get(extended.values[0])
        name = imported.values[0] if imported and imported.name == "ExtInstImport" else ""
        return name.startswith(("NonSemantic.", "OpenCL.DebugInfo", "DebugInfo")) and name != "NonSemantic.DebugPrintf"

    def _note(self, instruction: Instruction) -> None:
        """Notes a name or a decoration."""
        known = self._known
        name = instruction.name
        values = instruction.values
        if name == "Name":
            known.names[known.defining(values[0]).id] = values[1]
        elif name == "MemberName":
            known.member_names[values[0], values[1]] = values[2]
        elif name.startswith(("Decorate", "MemberDecorate")):
            member = values.pop(1) if name.startswith("Member") else None
            # A parameter may have several attributes, so each counts as a decoration of its own.
            decoration, *parameters = values[2:] if values[1] == "FuncParamAttr" else values[1:]
            if decoration in decorations.REFUSED:
                self.refusals.append(SourceError(f"the decoration {decoration} is not supported", instruction.at))
            elif decoration not in decorations.HONOURED and decoration not in decorations.IGNORED:
                self.unknown_decorations.setdefault(decoration, instruction.at)
            known.decorations.setdefault((known.defining(values[0]).id, member), {})[decoration] = parameters
        elif name in ("GroupDecorate", "GroupMemberDecorate"):
            targets = [(id, None) for id in values[1:]] if name == "GroupDecorate" else zip(values[1::2], values[2::2])
            for target in targets:
                known.decorations.setdefault(target, {}).update(known.decorated(values[0]))

    def _check(self) -> None:
        if self._body is not None:
            raise SourceError("the binary is truncated: this function has no end", self.functions[-1].at)
        if len(self.header["MemoryModel"]) != 1:
            raise SourceError("the binary is truncated, or corrupt: it needs one OpMemoryModel")
        for capability in self.header["Capability"]:
            if refusal := _REFUSED_CAPABILITIES.get(capability.values[0]):
                self.refusals.append(SourceError(refusal, capability.at))
        if not self.header["EntryPoint"] and "Linkage" not in self.listed("Capability"):
            raise SourceError("the binary is truncated, or corrupt: it has no entry point, and is not a library")
        for entry in self.header["EntryPoint"]:
            if refusal := stage_refusal(entry.values[0]):
                raise SourceError(refusal, entry.at)
