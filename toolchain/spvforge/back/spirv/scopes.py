"""The scopes and orders of atomics, barriers and fences, as each API allows them.

OpenCL's are in "Validation Rules" of its SPIR-V environment specification. 1.2 fixes them all, and 2.0 has them all.
3.0 promises only the workgroup's scope, and no order past acquire and release; more is used where a kernel needs it.
"""

from spvforge.diagnostics import SourceError
from spvforge.ir.attributes import Scope
from spvforge.ir.types import WORKGROUP
from spvforge.spec.opcodes import ENUMS
from spvforge.target import Target

_SEMANTICS = ENUMS["MemorySemantics"]


def _may_be_opencl_1_2(target: Target) -> bool:
    """Whether the code may run on OpenCL 1.2. A source's own target names no version, but 1.2 takes only SPIR-V 1.0."""
    return target.name == "opencl1.2" or (target.api == "opencl" and not target.name and target.spirv_minor == 0)


def atomic_scope(target: Target, space: str) -> int:
    return ENUMS["Scope"]["Workgroup" if space == WORKGROUP and not _may_be_opencl_1_2(target) else "Device"]


def barrier_scope(target: Target, scope: Scope) -> int:
    name = "Workgroup" if scope.name == "Invocation" else scope.name
    has_subgroups = target.allows("Groups") or target.allows("GroupNonUniform")
    needs_more = name == "Device" or (name == "Subgroup" and not has_subgroups)
    if needs_more and target.name == "opencl1.2" and not target.unrestricted:
        raise SourceError(f"OpenCL 1.2 has no barrier or fence for a {name.lower()}; pass --target opencl2.0")
    return ENUMS["Scope"][name]


def barrier_semantics(target: Target, scope: Scope, in_vulkan_model: bool) -> int:
    is_opencl = target.api == "opencl"
    memory = _SEMANTICS["WorkgroupMemory"] if scope.workgroup_memory else 0
    if scope.buffers:
        memory |= _SEMANTICS["CrossWorkgroupMemory" if is_opencl else "UniformMemory"]
    if _may_be_opencl_1_2(target) or (is_opencl and scope.sequential):
        return memory | _SEMANTICS["SequentiallyConsistent"]
    if memory and in_vulkan_model:
        memory |= _SEMANTICS["MakeAvailable"] | _SEMANTICS["MakeVisible"]
    return memory | _SEMANTICS["AcquireRelease"] if memory else 0
