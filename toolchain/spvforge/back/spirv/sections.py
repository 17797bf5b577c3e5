"""A SPIR-V module in the making: its sections, its ids, and the capabilities that it has asked for."""

import struct
from collections.abc import Iterable

from spvforge.diagnostics import SourceError
from spvforge.spec.capabilities import CAPABILITIES
from spvforge.spec.opcodes import ENUMS, OPCODES
from spvforge.target import Target

MAGIC = 0x07230203
_MOST_WORDS = 0xFFFF
_HIGHEST_ID = 4_194_303  # SPIR-V 2.17, Universal Limits

Words = list[int]


def put(words: Words, name: str, *operands: int) -> None:
    """Appends an instruction to a section."""
    if len(operands) >= _MOST_WORDS:
        raise SourceError(f"this needs an Op{name} above SPIR-V's limit of {_MOST_WORDS:,} words")
    words.append(len(operands) + 1 << 16 | OPCODES[name])
    words += operands


def string(text: str | bytes) -> tuple[int, ...]:
    """The words of a literal string, with its closing zero."""
    data = text if isinstance(text, bytes) else text.encode("utf-8", "replace")
    count = len(data) // 4 + 1
    return struct.unpack(f"<{count}I", data.ljust(count * 4, b"\0"))


class Sections:
    def __init__(self, target: Target) -> None:
        self.target = target
        self.bound = 1
        self.has_vulkan_memory_model = False
        self.capabilities: dict[str, None] = {}
        self.extensions: dict[str, None] = {}
        self.imports: Words = []
        self.entry_points: Words = []
        self.modes: Words = []
        self.strings: Words = []
        self.names: Words = []
        self.annotations: Words = []
        self.globals: Words = []
        self.declarations: Words = []
        self.definitions: Words = []
        self._sets: dict[str, int] = {}

    def id(self) -> int:
        self.bound += 1
        return self.bound - 1

    def require(self, capability: str, reason: str) -> None:
        """Declares a capability. `reason` is the subject of the error if the target lacks it."""
        if capability in self.capabilities:
            return
        target = self.target
        core_since, _, offered_by = CAPABILITIES[capability]
        extension = next((e for e in offered_by if e in target.extensions), offered_by[0] if offered_by else None)
        if capability != "Linkage" and not target.allows(capability):
            if capability not in target.capabilities:
                raise self._lacks(f"{reason} needs the capability {capability}", capability)
            raise self._lacks(f"{reason} needs {extension or f'SPIR-V 1.{core_since}'}", capability)
        self.capabilities[capability] = None
        if extension and target.spirv_minor < core_since:
            self.extensions[extension] = None

    def use_vulkan_memory_model(self) -> None:
        """Turns the model on, before any code is written. It comes with matrices, so the target need not say so."""
        self.has_vulkan_memory_model = True
        self.capabilities["VulkanMemoryModel"] = None
        if self.target.spirv_minor < 5:
            self.extensions["SPV_KHR_vulkan_memory_model"] = None

    def scope(self, number: int) -> int:
        """A scope in this module's memory model. In Vulkan's, the queue family's stands for the device's."""
        is_renamed = self.has_vulkan_memory_model and number == ENUMS["Scope"]["Device"]
        return ENUMS["Scope"]["QueueFamily"] if is_renamed else number

    def require_extension(self, extension: str, reason: str) -> None:
        if not self.target.unrestricted and extension not in self.target.extensions:
            raise self._lacks(f"{reason} needs the extension {extension}", extension)
        self.extensions[extension] = None

    def _lacks(self, message: str, suffix: str) -> SourceError:
        flag = f"--target {self.target.spelling()}+{suffix}"
        advice = f"add it where the target is stated, or pass {flag}"
        advice += "; to compute in f32 instead, pass --demote-f64" if suffix == "Float64" else ""
        return SourceError(f"{message}, which the target lacks; {advice}")

    def instruction_set(self, name: str) -> int:
        if name not in self._sets:
            self._sets[name] = self.id()
            put(self.imports, "ExtInstImport", self._sets[name], *string(name))
        return self._sets[name]

    def string_id(self, text: str | bytes) -> int:
        id = self.id()
        put(self.strings, "String", id, *string(text))
        return id

    def decorate(self, id: int, decoration: str, *operands: int) -> None:
        put(self.annotations, "Decorate", id, ENUMS["Decoration"][decoration], *operands)

    def make_coherent(self, buffer: int) -> None:
        if not self.has_vulkan_memory_model:  # there, each access says so
            self.decorate(buffer, "Coherent")

    def link(self, id: int, name: str, linkage: str) -> None:
        self.require("Linkage", "a library")
        self.decorate(id, "LinkageAttributes", *string(name), ENUMS["LinkageType"][linkage.title()])

    def binary(self) -> bytes:
        if self.bound > _HIGHEST_ID:
            raise SourceError(f"this file needs more than SPIR-V's limit of {_HIGHEST_ID:,} ids")
        words = [MAGIC, 0x10000 | self.target.spirv_minor << 8, 0, self.bound, 0]
        for capability in sorted(self.capabilities):
            put(words, "Capability", ENUMS["Capability"][capability])
        for extension in sorted(self.extensions):
            put(words, "Extension", *string(extension))
        words += self.imports
        addressing, memory = ("Physical64", "OpenCL") if self.target.api == "opencl" else ("Logical", "GLSL450")
        memory = "Vulkan" if self.has_vulkan_memory_model else memory
        put(words, "MemoryModel", ENUMS["AddressingModel"][addressing], ENUMS["MemoryModel"][memory])
        sections: Iterable[Words] = (
            self.entry_points,
            self.modes,
            self.strings,
            self.names,
            self.annotations,
            self.globals,
            self.declarations,
            self.definitions,
        )
        for section in sections:
            words += section
        return struct.pack(f"<{len(words)}I", *words)
