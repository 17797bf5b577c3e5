"""A binary of compute shaders for Vulkan: its instructions, its entry points and the values of its constants."""

import struct
from contextlib import suppress
from typing import NamedTuple

from spvforge.diagnostics import SourceError
from spvforge.front.lower.specialization import with_ids
from spvforge.front.spirv.binary.definitions import Definitions
from spvforge.front.spirv.binary.instructions import SPECIALIZATIONS, Translator, default_of, unwrapped
from spvforge.front.spirv.binary.module import declare
from spvforge.front.spirv.binary.sections import Sections, for_each
from spvforge.front.spirv.binary.words import Binary, Instruction, corrupt
from spvforge.front.syntax.attributes import Number
from spvforge.front.syntax.lexer import check_size
from spvforge.ir.interface import SIZE_NAMES
from spvforge.options import Options
from spvforge.spec.opcodes import OPCODES
from spvforge.target import canonical_capability

_SIZE_MODES = ("LocalSize", "LocalSizeId")


class EntryPoint(NamedTuple):
    name: str
    at: int
    function: int
    interface: list[int]
    modes: list[Instruction]


class Shader:
    """Checks only that the binary is whole, so it may hold any instruction of Khronos's grammar."""

    def __init__(self, data: bytes) -> None:
        check_size(data)
        self.binary = Binary(data)
        self.known = Definitions()
        self.instructions = self.binary.instructions()
        self.sections = Sections(self.instructions, self.known)
        header = self.sections.header
        self.capabilities: list[str] = sorted(set(map(canonical_capability, self.sections.listed("Capability"))))
        self.extensions: list[str] = sorted(set(self.sections.listed("Extension")))
        self.is_for_vulkan = {entry.values[0] for entry in header["EntryPoint"]} == {"GLCompute"}
        modes = header["ExecutionMode"] + header["ExecutionModeId"]
        self.entries = []
        for entry in header["EntryPoint"]:
            _, function, name, *interface = entry.values
            own = [mode for mode in modes if mode.values[0] == function]
            self.entries.append(EntryPoint(name, entry.at, function, interface, own))

    def check_ids(self) -> None:
        def check(instruction: Instruction) -> None:
            for id in (*ids_in(instruction), *([instruction.type] if instruction.type else [])):
                self.known.defining(id)

        for_each(check, self.instructions)
        for entry in self.entries:
            if not self.sections.bodies.get(entry.function):
                raise corrupt(f"%{entry.function} is not a function with a body", entry.at)

    def with_ids(self, options: Options, warnings: list[SourceError]) -> Options:
        """`options` with only ids in `spec`, and only those of this binary."""
        known = self.known
        constants = [(known.symbol(each.id), id) for id, each in self.specializations()]
        for sizes in filter(None, map(self.size_operands, self.entries)):
            for name, (kind, value) in zip(SIZE_NAMES, sizes.operands[-3:]):
                constants += ((name, id) for id in known.decorated(value).get("SpecId", []) if kind == "IdRef")
        options = with_ids(options, constants, lambda message, at: warnings.append(SourceError(message, at)))
        if not constants and all(map(self.size_operands, self.entries)):
            message = "this file has no specialisation constant with that id"
            warnings += (SourceError(f"--spec {id}: {message}") for id, _ in options.spec)
        ids = {id for _, id in constants}
        return options._replace(spec=tuple(pair for pair in options.spec if pair[0] in ids or not ids))

    def declare_constants(self) -> None:
        """Lets `Constants` work them out. What only a GPU can have stays unknown, with all that is made from it."""
        translator = Translator(self.known, Options())
        for instruction in self.sections.globals:
            if instruction.name != "Variable" and not instruction.name.startswith("TypePointer"):
                with suppress(SourceError):
                    declare(translator, instruction)

    def specializations(self) -> list[tuple[int, Instruction]]:
        """Each constant that a host can set, after its id."""
        defined = (each for each in self.sections.globals if each.name in SPECIALIZATIONS)
        return [(id, each) for each in defined for id in self.known.decorated(each.id).get("SpecId", [])]

    def size_operands(self, entry: EntryPoint) -> Instruction | None:
        """The instruction that gives the workgroup size, in its last three operands. The builtin overrides a mode."""
        composites = (each for each in self.sections.globals if each.name.endswith("ConstantComposite"))
        builtin = [each for each in composites if self.known.decorated(each.id).get("BuiltIn") == ["WorkgroupSize"]]
        return next(iter(builtin + [mode for mode in entry.modes if mode.values[1] in _SIZE_MODES]), None)


class Constants:
    """The values of a shader's constants, with the defaults that `options.spec` gives by id."""

    def __init__(self, shader: Shader, options: Options) -> None:
        self.shader = shader
        self.options = options
        self._integers: dict[int, int | None] = {}

    def integer(self, id: int) -> int | None:
        """None if it has no value with these defaults, as after a division by zero."""
        if id not in self._integers:
            self._integers[id] = None
            with suppress(SourceError):
                self._integers[id] = Translator(self.shader.known, self.options).integer(id)
        return self._integers[id]

    def default(self, constant: Instruction) -> Number:
        """Its `value` is the bits."""
        try:
            return default_of(self.shader.known, self.options, constant)
        except SourceError as error:
            raise error.locate(constant.at) from None

    def words(self) -> bytes:
        """The binary with these defaults, and with the low byte of each word first."""
        words = list(self.shader.binary.words)
        given = dict(self.options.spec)
        for constant in (each for id, each in self.shader.specializations() if id in given):
            default, at = self.default(constant), constant.at
            value, bits = int(default.value), default.type.bits
            if bits == 1:
                words[at] = words[at] & ~0xFFFF | OPCODES["SpecConstantTrue" if value else "SpecConstantFalse"]
                continue
            type = self.shader.known.defining(constant.type)
            if type.name == "TypeInt" and type.values[1] and value >> (bits - 1):
                value -= 1 << bits  # A signed literal fills its word with its sign.
            for i in range(len(constant.operands)):
                words[at + 3 + i] = value >> (32 * i) & 0xFFFFFFFF
        return struct.pack(f"<{len(words)}I", *words)

    def ids_behind(self, ids: list[int]) -> set[int]:
        """The ids of the specialisation constants that these constants are made from."""
        known = self.shader.known
        seen, pending = set(ids), list(ids)
        while pending:
            parts = set(_parts(known.defining(pending.pop()))) - seen
            seen |= parts
            pending += parts
        return {id for each in seen for id in known.decorated(each).get("SpecId", [])}


def ids_in(instruction: Instruction) -> list[int]:
    """The ids among its operands, but for those of OpPhi, OpSwitch and OpSpecConstantOp."""
    if instruction.name in ("ExtInst", "ExtInstWithForwardRefsKHR"):  # Its instruction set may take literals too.
        return instruction.values[:1]
    return [value for kind, value in instruction.operands if kind.startswith("Id")]


def _parts(constant: Instruction) -> list[int]:
    with suppress(SourceError):
        return ids_in(unwrapped(constant)) if "Constant" in constant.name else []
    return []
