"""What an entry point does, over all functions that it may call: the variables it reads and writes, and subgroups.

It holds for any values of the specialisation constants, since no branch is left out.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from spvforge.front.spirv.binary.words import Instruction
from spvforge.shaders.shader import Constants, EntryPoint, Shader, ids_in
from spvforge.spec.opcodes import ENUMS

# Their results lead to the same memory as their operands do. So does a load of a pointer or of an image.
_DERIVING = frozenset(
    "AccessChain InBoundsAccessChain PtrAccessChain InBoundsPtrAccessChain CopyObject Select Phi Bitcast "
    "SampledImage Image ImageTexelPointer".split()
)
_HANDLES = ("TypePointer", "TypeImage", "TypeSampledImage", "TypeSampler")
_READING = ("Load", "AtomicLoad", "CooperativeMatrixLoad", "Image")  # how their names start
_WRITING = ("Store", "AtomicStore", "CooperativeMatrixStore", "ImageWrite")
_ON_SUBGROUPS = ("Group", "Subgroup", "CooperativeMatrix")
_VARIABLES = ("Variable", "UntypedVariableKHR")
_SUBGROUP = ENUMS["Scope"]["Subgroup"]


class Usage(NamedTuple):
    variables: list[Instruction]  # from outside the functions
    read: set[int]
    written: set[int]
    least_subgroup_size: int  # 0 without subgroup ops


def find_usage(constants: Constants, entry: EntryPoint) -> Usage:
    shader = constants.shader
    code = _reachable(shader, entry.function)
    named = {id for instruction in code for id in _operands(instruction)}
    variables = [each for each in shader.sections.globals if each.name in _VARIABLES and each.id in named]
    flows, read, written = _accesses(shader, code)
    builtins = (name for each in variables for name in shader.known.decorated(each.id).get("BuiltIn", []))
    lanes = max([0, *(1 for name in builtins if "Subgroup" in name), *(_lanes(constants, each) for each in code)])
    return Usage(variables, _sources(flows, read), _sources(flows, written), lanes)


def _operands(instruction: Instruction) -> list[int]:
    if instruction.name == "Phi":
        return instruction.values[0::2]
    return instruction.values[2:] if instruction.name == "ExtInst" else ids_in(instruction)


def _reachable(shader: Shader, start: int) -> list[Instruction]:
    """Some vendors' instructions name a function too."""
    bodies = shader.sections.bodies
    functions = [start]
    seen = {start}
    for function in functions:
        named = {id for instruction in bodies[function] for id in ids_in(instruction) if id in bodies} - seen
        seen |= named
        functions += sorted(named)
    return [instruction for function in functions for instruction in bodies[function]]


def _accesses(shader: Shader, code: list[Instruction]) -> tuple[dict[int, list[int]], set[int], set[int]]:
    """For each value, those that it may be derived from; and the values through which memory is read, and written."""
    flows: dict[int, list[int]] = defaultdict(list)
    read: set[int] = set()
    written: set[int] = set()
    definitions = shader.known.instructions

    def is_handle(id: int) -> bool:
        type = definitions[id].type if id in definitions else 0
        return bool(type) and definitions[type].name in _HANDLES

    for instruction in code:
        name = instruction.name
        handles = list(filter(is_handle, _operands(instruction)))
        if name == "FunctionCall":
            callee, *arguments = instruction.values
            for parameter, argument in zip(shader.sections.bodies.get(callee, ()), arguments):
                flows[parameter.id].append(argument)
            flows[instruction.id] += handles if is_handle(instruction.id) else []
        elif not handles or name == "ArrayLength" or name.startswith("ImageQuery"):
            continue
        elif name in _DERIVING or (name == "Load" and is_handle(instruction.id) and _is_bound(shader, handles[0])):
            flows[instruction.id] += handles
        elif name.startswith("CopyMemory"):
            written.add(handles[0])
            read.update(handles[1:])
        elif name.startswith(_WRITING):  # A pointer that is itself stored may then be used in any way.
            written.update(handles)
            read.update(handles[1:])
        else:
            read.update(handles)
            written.update([] if name.startswith(_READING) else handles)
    return flows, read, written


def _is_bound(shader: Shader, pointer: int) -> bool:
    """Whether it leads to a descriptor, such as an image, and not to memory."""
    return shader.known.defining(shader.known.defining(pointer).type).values[:1] == ["UniformConstant"]


def _sources(flows: dict[int, list[int]], values: Iterable[int]) -> set[int]:
    found = set(values)
    pending = list(found)
    while pending:
        sources = set(flows.get(pending.pop(), ())) - found
        found |= sources
        pending += sources
    return found


def _lanes(constants: Constants, instruction: Instruction) -> int:
    """The least subgroup size that it needs, or 0 if it has nothing to do with subgroups."""
    name, values = instruction.name, instruction.values
    if name == "ControlBarrier":
        return int(constants.integer(values[0]) == _SUBGROUP)
    if not name.startswith(_ON_SUBGROUPS):
        return 0
    if "ClusteredReduce" in values or (name == "GroupNonUniformRotateKHR" and len(values) > 3):
        return constants.integer(values[-1]) or 1
    return 4 if "Quad" in name else 1
