"""Turns the sections of a SPIR-V binary into a `spirv.module`."""

from functools import cached_property
from typing import Any, NamedTuple

from spvforge.diagnostics import Diagnostic, SourceError
from spvforge.front.spirv.binary.definitions import Definitions, operation, unsupported
from spvforge.front.spirv.binary.functions import FunctionReader, signature
from spvforge.front.spirv.binary.instructions import SPECIALIZATIONS, Translator, default_of, number, unwrapped
from spvforge.front.spirv.binary.sections import Sections, for_each
from spvforge.front.spirv.binary.source_lines import SUFFIXES, SourceLines
from spvforge.front.spirv.binary.types import read_type
from spvforge.front.spirv.binary.words import Binary, Instruction, corrupt
from spvforge.front.syntax.attributes import DialectAttribute, Symbol
from spvforge.front.syntax.lexer import check_size
from spvforge.front.syntax.source import ParsedFile
from spvforge.front.syntax.tree import Operation, SourceBlock
from spvforge.options import Options
from spvforge.spec.capabilities import CAPABILITIES
from spvforge.spec.opcodes import ENUMS
from spvforge.spec.operands import INSTRUCTIONS

_READ_WHERE_USED = ("ExtInstImport", "TypeVoid", "TypeFunction")
# All subgroup instructions are built from these, so a module that has any kind may be written with another.
_SUBGROUP_CAPABILITIES = [f"GroupNonUniform{kind}" for kind in ("Arithmetic", "Ballot", "Shuffle", "Clustered")]
_VARIABLE_ATTRIBUTES = {"DescriptorSet": "descriptor_set", "Binding": "binding", "BuiltIn": "built_in"}

_FLAGS = "FloatControls2"  # the capability for fast-math flags on Vulkan
_PRESERVE = "SignedZeroInfNanPreserve"  # the mode that stands for those flags, and its capability
_NO_SPECIAL_VALUES = sum(ENUMS["FPFastMathMode"][flag] for flag in ("NotNaN", "NotInf", "NSZ"))
_ALL_FUNCTIONS = 0  # no id is 0


class _Mode(NamedTuple):
    at: int
    name: str
    values: list[Any]


class FixedConstant(SourceError):
    """The warning that no host can change a specialisation constant of what was lowered."""


class BinarySource:
    """A `Source` that is a SPIR-V binary."""

    def __init__(self, data: bytes, options: Options) -> None:
        self._binary = Binary(data)
        self._options = options

    def parse(self, errors: list[SourceError], warnings: list[SourceError]) -> ParsedFile:
        check_size(self._binary.data)
        reader = ModuleReader(self._binary, self._options, warnings)
        module = reader.read()
        return ParsedFile([module], reader.names())

    def position(self, at: int) -> tuple[int, int]:
        if (self._options.debug_path or "").endswith(SUFFIXES):
            return self._source_lines.line(at), 1
        return self._binary.position(at)

    @cached_property
    def _source_lines(self) -> SourceLines:
        return SourceLines(Binary(self._binary.data).instructions())

    def diagnostic(self, severity: str, message: str, at: int) -> Diagnostic:
        return self._binary.diagnostic(severity, message, at)


def declare(translator: Translator, instruction: Instruction) -> None:
    """Notes a type, constant or variable from outside the functions."""
    name, known = instruction.name, translator.known
    if name in _READ_WHERE_USED:
        return
    if name.startswith("Type"):
        known.types[instruction.id] = read_type(translator, instruction)
    elif name in ("Variable", "Undef") or ("Constant" in name and "Sampler" not in name and instruction.type):
        known.add_global(instruction, [id for kind, id in unwrapped(instruction).operands if kind == "IdRef"])
    elif INSTRUCTIONS[name][1] in ("Constant-Creation", "Reserved", "@exclude"):
        raise unsupported(name)
    else:
        raise corrupt("this instruction must be inside a function")


class ModuleReader:
    def __init__(self, binary: Binary, options: Options, warnings: list[SourceError]) -> None:
        self.binary = binary
        self.options = options
        self.known = Definitions()
        self.warnings = warnings
        self._modes: dict[int, list[_Mode]] = {}  # by function

    def read(self) -> Operation:
        sections = Sections(self.binary.instructions(), self.known)
        header = sections.header
        if sections.refusals:
            raise sections.refusals[0]
        for name, at in sections.unknown_decorations.items():
            self.warnings.append(SourceError(f"ignoring the unknown decoration {name}", at))
        for_each(lambda instruction: declare(self._translator(), instruction), sections.globals)
        for_each(self._note_mode, header["ExecutionMode"] + header["ExecutionModeId"] + sections.globals)
        self._note_special_values(sections)
        ops = [op for group in for_each(self._entry_point, header["EntryPoint"]) for op in group]
        ops += for_each(lambda function: self._function(function, sections.bodies[function.id]), sections.functions)
        specializations = [found for found in sections.globals if found.name in SPECIALIZATIONS]
        symbols = [found for found in sections.globals if found.name in ("Variable", *SPECIALIZATIONS)]
        ops += for_each(self._symbol, symbols)
        self._fix_specializations(specializations, ops)
        module = self._module(sections)
        block = SourceBlock(-1)
        block.ops = ops
        module.regions = [[block]]
        return module

    def names(self) -> list[str]:
        """For each word, as a token would have it, the name of the value that is defined there."""
        names = ["-"] * len(self.binary.words)
        for id, instruction in self.known.instructions.items():
            if id in self.known.names or instruction.name == "FunctionParameter":
                names[instruction.at] = f"%{self.known.names.get(id) or id}"
        return names

    def _module(self, sections: Sections) -> Operation:
        """The binary's own version, capabilities and extensions are its target."""
        capabilities = sections.listed("Capability")
        extensions = sections.listed("Extension")
        (model,) = sections.header["MemoryModel"]
        minor = self.binary.minor_version
        if any(name.startswith(("Group", "Subgroup")) and name != "GroupNonUniform" for name in capabilities):
            capabilities = capabilities + _SUBGROUP_CAPABILITIES
            minor = max(minor, 3)
        if _FLAGS in capabilities:
            capabilities.append(_PRESERVE)
            extensions.append("SPV_KHR_float_controls")
        if "Kernel" in capabilities:
            capabilities += ["Int8", "Int16", "Int64"]  # OpenCL's full profile has these, and addresses need them
        known = [name for name in capabilities if name in CAPABILITIES]
        target = DialectAttribute("spirv.vce", [f"v1.{minor}", known, extensions], {}, "")
        return operation("module", model.at, vce_triple=target, addressing_model=model.values[0])

    def _translator(self) -> Translator:
        return Translator(self.known, self.options)

    def _linkage(self, id: int) -> dict[str, Any]:
        """The attributes that state an id's linkage, if it has any."""
        stated = self.known.decorated(id).get("LinkageAttributes")
        if not stated:
            return {}
        fields = dict(zip(("linkage_name", "linkage_type"), stated))
        return {"linkage_attributes": DialectAttribute("spirv.linkage_attributes", [], fields, "")}

    def _symbol(self, instruction: Instruction) -> Operation:
        """The op that declares a global variable or a specialisation constant."""
        known = self.known
        id = instruction.id
        decorations = known.decorated(id)
        attrs = {"sym_name": known.symbol(id), **self._linkage(id)}
        if instruction.name in SPECIALIZATIONS:
            if "SpecId" in decorations:
                attrs["spec_id"] = decorations["SpecId"][0]
            return operation("SpecConstant", instruction.at, default_value=number(known, instruction), **attrs)
        attrs |= {name: decorations[key][0] for key, name in _VARIABLE_ATTRIBUTES.items() if key in decorations}
        attrs |= {key.lower(): True for key in ("Restrict", "Volatile", "Coherent") if key in decorations}
        if self._has_coherent_member(instruction):
            attrs["coherent"] = True
        if len(instruction.values) > 1:  # after the storage class
            translator = self._translator()
            translator.value(instruction.values[1])
            attrs["initializer"] = translator.prologue
        return operation("GlobalVariable", instruction.at, type=known.type(instruction.type), **attrs)

    def _has_coherent_member(self, variable: Instruction) -> bool:
        known = self.known
        block = known.defining(known.defining(variable.type, "TypePointer").values[1])
        members = range(len(block.operands)) if block.name == "TypeStruct" else ()
        return any(key in known.decorated(block.id, i) for i in members for key in ("Coherent", "Volatile"))

    def _fix_specializations(self, defined: list[Instruction], ops: list[Operation]) -> None:
        """Marks those that size an array, and those that share an id but not a value. No host can change them."""
        known = self.known
        values: dict[int, object] = {}
        for instruction in defined:
            for id in known.decorated(instruction.id).get("SpecId", []):
                try:
                    default = default_of(known, self.options, instruction)
                except SourceError as error:
                    raise error.locate(instruction.at) from None
                if values.setdefault(id, (default.value, default.type)) != (default.value, default.type):
                    known.fixed.add(id)
        warned = {id for id, _ in self.options.spec}
        for op in ops:
            if (id := op.attrs.get("spec_id")) in known.fixed:
                op.attrs["fixed"] = True
                if id not in warned:
                    warned.add(id)
                    message = f"the specialisation constant {id} is fixed when compiling; set it with --spec {id}=VALUE"
                    self.warnings.append(FixedConstant(message, op.at))

    def _function(self, instruction: Instruction, body: list[Instruction]) -> Operation:
        known = self.known
        id = instruction.id
        attrs = {"sym_name": known.symbol(id), "function_type": signature(known, instruction)}
        op = operation("func", instruction.at, **attrs, **(self._linkage(id) or {"internal": True}))
        parameters = [found.id for found in body if found.name == "FunctionParameter"]
        restricted = ["NoAlias" in known.decorated(parameter) for parameter in parameters]
        op.attrs["arg_attrs"] = [{"spirv.decoration": "Restrict"} if flag else {} for flag in restricted]
        for parameter, attributes in zip(parameters, op.attrs["arg_attrs"]):
            attributes |= {"by_value": True} if "ByVal" in known.decorated(parameter) else {}
        reader = FunctionReader(self._translator(), body)
        op.regions = [reader.read()]
        op.attrs["loops"] = reader.loops
        return op

    def _entry_point(self, entry: Instruction) -> list[Operation]:
        """The `spirv.EntryPoint`, and its execution modes."""
        known = self.known
        model, id, name, *interface = entry.values
        function = known.reference(id, "Function")
        listed = [known.reference(used, "Variable") for used in interface]
        ops = [operation("EntryPoint", entry.at, execution_model=model, fn=function, interface=listed, name=name)]
        return ops + [
            operation("ExecutionMode", at, fn=function, execution_mode=kind, values=values)
            for at, kind, values in self._modes.get(id, []) + self._modes.get(_ALL_FUNCTIONS, [])
        ]

    def _note_mode(self, instruction: Instruction) -> None:
        """An execution mode; or the WorkgroupSize builtin, which overrides the modes of all entry points."""
        known = self.known
        if instruction.name.startswith("ExecutionMode"):
            target, kind, *values = instruction.values
            known.defining(target, "Function")
            if kind == "FPFastMathDefault":
                if self._translator().integer(values[1]) & _NO_SPECIAL_VALUES == _NO_SPECIAL_VALUES:
                    return
                kind, values = _PRESERVE, [known.type(values[0]).bits]
        elif known.decorated(instruction.id).get("BuiltIn") == ["WorkgroupSize"] and instruction.name != "Variable":
            target = _ALL_FUNCTIONS
            kind = "LocalSizeId"
            values = known.defining(instruction.id, "ConstantComposite", "SpecConstantComposite").values
        else:
            return
        values = list(map(self._size, values)) if kind == "LocalSizeId" else values
        self._modes.setdefault(target, []).append(_Mode(instruction.at, kind, values))

    def _note_special_values(self, sections: Sections) -> None:
        """Flags that rule out less than NaN, infinity and signed zero need those kept. One mode does so for all."""
        known = self.known
        if _FLAGS not in sections.listed("Capability"):
            return
        for (id, _), decorations in known.decorations.items():
            if (stated := decorations.get("FPFastMathMode")) and not {"NotNaN", "NotInf", "NSZ"} <= set(stated[0]):
                instruction = known.defining(id)
                operands = [known.defining(value) for kind, value in instruction.operands if kind == "IdRef"]
                types = [known.types[each.type].scalar for each in (instruction, *operands) if each.type in known.types]
                modes = [_Mode(instruction.at, _PRESERVE, [type.bits]) for type in types if type.kind == "float"]
                self._modes.setdefault(_ALL_FUNCTIONS, []).extend(modes)

    def _size(self, id: int) -> int | Symbol:
        is_specializable = self.known.defining(id).name == "SpecConstant"
        return self.known.reference(id) if is_specializable else self._translator().integer(id)
