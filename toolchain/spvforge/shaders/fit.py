"""Decides whether a shader can go to a target's GPU as it is."""

from collections.abc import Iterator
from typing import NamedTuple

from spvforge.diagnostics import SourceError
from spvforge.ir.interface import Kernel
from spvforge.ir.modes import FLOAT_CONTROLS, float_controls
from spvforge.options import Options
from spvforge.shaders.descriptors import blocks_in
from spvforge.shaders.layouts import Layouts, follows_standard_rules
from spvforge.shaders.shader import Constants, Shader
from spvforge.spec.capabilities import CAPABILITIES
from spvforge.target import Target, canonical_capability, make_target

# What every device has that takes some SPIR-V 1.x, and no kernel from MLIR needs. Both follow the appendix
# "Vulkan Environment for SPIR-V" of Vulkan's specification.
_CAPABILITIES_SINCE = {
    0: "Sampled1D Image1D SampledBuffer ImageBuffer ImageQuery StorageImageExtendedFormats",
    3: "DeviceGroup",
    5: "ShaderNonUniform",
    6: "StorageImageReadWithoutFormat StorageImageWriteWithoutFormat DotProductInput4x8Bit",
}
_EXTENSIONS_SINCE = {
    3: "SPV_KHR_storage_buffer_storage_class SPV_KHR_variable_pointers SPV_KHR_16bit_storage SPV_KHR_device_group",
    5: "SPV_KHR_8bit_storage SPV_KHR_float_controls SPV_KHR_vulkan_memory_model SPV_KHR_physical_storage_buffer "
    "SPV_EXT_descriptor_indexing SPV_KHR_no_integer_wrap_decoration",
    6: "SPV_KHR_non_semantic_info SPV_KHR_integer_dot_product",
}


class Change(NamedTuple):
    """A reason to rewrite a shader."""

    reason: str  # follows "since"
    at: int
    is_needed: bool = True  # or else a shader that cannot be rewritten stays as it is
    lacking: tuple[str, ...] | None = None  # the suffixes with which a recent target would take it, if any would


def target_for(shader: Shader, options: Options) -> Target:
    """The one that the options name, or else the binary's own."""
    return options.target or make_target("vulkan", shader.binary.minor_version, shader.capabilities, shader.extensions)


def find_changes(constants: Constants, options: Options) -> list[Change]:
    shader = constants.shader
    target = target_for(shader, options)
    if target.api != "vulkan":
        return [Change("the target is OpenCL", -1)]
    changes = [*_lacking(shader, target), *_asked_for(shader, options)]
    if at := unusual_layout(constants, target):
        changes.append(Change("this layout needs the device feature scalarBlockLayout", at, is_needed=False))
    for entry in shader.entries:
        if not shader.size_operands(entry):
            changes.append(Change("this entry point states no workgroup size", entry.at))
    for declared in shader.sections.header["Capability"]:
        if declared.values[0] in ("Linkage", "Kernel", "Addresses", "SubgroupDispatch"):
            changes.append(Change("Vulkan lacks this capability", declared.at))
    return changes


def explain(changes: list[Change], target: Target, minor: int) -> SourceError:
    """The note for an error that comes only from rewriting a shader of SPIR-V 1.`minor`."""
    needed = [change for change in changes if change.is_needed]
    if minor > target.spirv_minor:
        target = target._replace(name="", spirv_minor=minor)
    suitable = "+".join(dict.fromkeys([target.spelling(), *(name for each in needed for name in each.lacking or ())]))
    advice = (
        f"; to keep it as it is, pass --target {suitable}" if all(each.lacking is not None for each in needed) else ""
    )
    return SourceError(f"the shader is rewritten, since {needed[0].reason}{advice}", needed[0].at)


def unusual_layout(constants: Constants, target: Target) -> int:
    """The place of a block whose layout not every device takes, or 0."""
    layouts = Layouts(constants)
    for variable, block, is_uniform in blocks_in(constants.shader, layouts):
        if not follows_standard_rules(block, is_uniform, is_relaxed=target.spirv_minor > 0):
            return variable.at
    return 0


def _guaranteed(since: dict[int, str], target: Target) -> set[str]:
    return {name for minor, names in since.items() if minor <= target.spirv_minor for name in names.split()}


def _lacking(shader: Shader, target: Target) -> Iterator[Change]:
    minor, header = shader.binary.minor_version, shader.sections.header
    if minor > target.spirv_minor:
        yield Change(f"it is SPIR-V 1.{minor}, and the target takes 1.{target.spirv_minor}", -1, lacking=())
    capabilities = _guaranteed(_CAPABILITIES_SINCE, target)
    extensions = {*target.extensions, *_guaranteed(_EXTENSIONS_SINCE, target)}
    for declared in header["Capability"]:
        name = canonical_capability(declared.values[0])
        extensions.update(CAPABILITIES[name][2])  # The target has them, or will with the capability.
        is_offered = target.allows(name) or (not target.name and name in target.capabilities)
        if name not in capabilities and not is_offered:
            yield Change(f"the target lacks {name}", declared.at, lacking=(name,))
    for declared in header["Extension"]:
        if (name := declared.values[0]) not in extensions and not target.unrestricted:
            yield Change(f"the target lacks {name}", declared.at, lacking=(name,))


def _asked_for(shader: Shader, options: Options) -> Iterator[Change]:
    floats = [each for each in shader.sections.globals if each.name == "TypeFloat" and len(each.operands) == 1]
    for type in floats:
        (bits,) = type.values
        if options.demote_f64 and bits == 64:
            yield Change("--demote-f64 is given", type.at)
        if options.fast_math:
            yield Change("--fast-math is given", type.at, is_needed=False)
        for entry in shader.entries if options.target else ():
            stated = tuple((mode.values[1], mode.values[2]) for mode in entry.modes if mode.values[1] in FLOAT_CONTROLS)
            for control in float_controls(Kernel((), modes=stated), target_for(shader, options), bits):
                if (control, bits) not in stated:
                    yield Change(f"the target asks for the mode {control}", entry.at)
