"""Target environments: which API a module is for, and what it may use there."""

from collections.abc import Iterable
from typing import NamedTuple

from spvforge.diagnostics import suggest
from spvforge.spec.capabilities import ALIASES, CAPABILITIES

_VULKAN_1_1 = ("Shader", "GroupNonUniform")
_OPENCL = ("Kernel", "Addresses", "Linkage", "Int8", "Int16", "Int64", "Float16Buffer", "Vector16")

# Name: the SPIR-V 1.x that it takes, and the capabilities that it guarantees to compute kernels.
_NAMED = {
    "vulkan1.0": (0, ("Shader",)),
    "vulkan1.1": (3, _VULKAN_1_1),
    "vulkan1.2": (5, _VULKAN_1_1),
    "vulkan1.3": (6, (*_VULKAN_1_1, "DotProduct", "DotProductInputAll", "DotProductInput4x8BitPacked")),
    "opencl1.2": (0, _OPENCL),
    "opencl2.0": (0, (*_OPENCL, "GenericPointer", "Groups")),
    "opencl3.0": (0, _OPENCL),
}

# The oldest Vulkan that takes each SPIR-V 1.x, as spirv-val names it.
_VULKAN_FOR_SPIRV = ("vulkan1.0", "vulkan1.1", "vulkan1.1", "vulkan1.1", "vulkan1.1spv1.4", "vulkan1.2", "vulkan1.3")

# What spirv-val's OpenCL environments accept beyond the guaranteed capabilities.
_OPENCL_OPTIONAL = ("Float16", "Float64")

LIMITS = (
    "max_compute_workgroup_invocations",
    "max_compute_workgroup_size",
    "max_compute_shared_memory_size",
    "max_storage_buffers",
    "max_push_constants_size",
    "subgroup_size",
)

SUBGROUP_SIZES = (1, 2, 4, 8, 16, 32, 64, 128)  # a ballot has 128 bits
USUAL_SUBGROUP_SIZE = 32  # what MLIR assumes where a target does not say


class Target(NamedTuple):
    """An immutable target. Its collections are sorted, so its `repr` is fit for a cache key."""

    api: str  # "vulkan" or "opencl"
    spirv_minor: int
    capabilities: tuple[str, ...]
    extensions: tuple[str, ...]
    name: str = ""  # such as "vulkan1.2"; empty if the source stated the target
    limits: tuple[tuple[str, tuple[int, ...]], ...] = ()  # only those of LIMITS that the user stated
    unrestricted: bool = False  # nobody stated a target, so any capability is allowed

    def allows(self, capability: str) -> bool:
        """Whether a module may declare `capability`, with the extension that it needs, if any."""
        if self.unrestricted:
            return True
        core_since, _, extensions = CAPABILITIES[capability]
        return capability in self.capabilities and (
            self.spirv_minor >= core_since or any(extension in self.extensions for extension in extensions)
        )

    def states(self, capability: str) -> bool:
        """Like `allows`, for a capability that a kernel can do without: it is used only where the user names it."""
        return not self.unrestricted and self.allows(capability)

    @property
    def storage_buffer_extension(self) -> str:
        """The target's extension that gives the StorageBuffer class before SPIR-V 1.3, or "" if it has none."""
        offered_by = ("SPV_KHR_storage_buffer_storage_class", "SPV_KHR_variable_pointers")
        return next((extension for extension in offered_by if extension in self.extensions), "")

    @property
    def has_storage_buffer_class(self) -> bool:
        """Without it, buffers are BufferBlocks in the Uniform class."""
        return self.spirv_minor >= 3 or bool(self.storage_buffer_extension)

    def spelling(self) -> str:
        """The nearest that `--target` can name."""
        oldest = _VULKAN_FOR_SPIRV[self.spirv_minor].replace("1.1spv1.4", "1.2")
        name = self.name or (oldest if self.api == "vulkan" else "opencl3.0")
        added = sorted(set(self.capabilities).difference(parse_target(name).capabilities))
        implied = {other for capability in added for other in CAPABILITIES[capability][1]}
        return "+".join([name, *(capability for capability in added if capability not in implied)])

    def limit(self, name: str) -> tuple[int, ...] | None:
        return dict(self.limits).get(name)

    def with_limit(self, name: str, *numbers: int) -> "Target":
        return self._replace(limits=tuple(sorted({**dict(self.limits), name: numbers}.items())))


def make_target(
    api: str,
    spirv_minor: int,
    capabilities: Iterable[str],
    extensions: Iterable[str] = (),
    name: str = "",
    limits: Iterable[tuple[str, tuple[int, ...]]] = (),
) -> Target:
    """A target with all that its API and capabilities imply. Raises ValueError for an unknown capability."""
    pending = [*capabilities, *(("Kernel", "Addresses") if api == "opencl" else ("Shader",))]
    closed = set()
    while pending:
        capability = canonical_capability(pending.pop())
        if capability not in closed:
            closed.add(capability)
            pending += CAPABILITIES[capability][1]
    return Target(api, spirv_minor, tuple(sorted(closed)), tuple(sorted(set(extensions))), name, tuple(sorted(limits)))


def canonical_capability(name: str) -> str:
    name = ALIASES.get(name, name)
    if name not in CAPABILITIES:
        raise ValueError(f"unknown capability '{name}'{suggest(name, CAPABILITIES)}")
    return name


def parse_target(text: str) -> Target:
    """Reads `vulkan1.2+Int64+SPV_KHR_8bit_storage`. Raises ValueError with a message for the user."""
    name, *suffixes = text.split("+")
    if name not in _NAMED:
        raise ValueError(f"unknown target '{name}'{suggest(name, _NAMED) or '.'} The targets are {', '.join(_NAMED)}")
    minor, guaranteed = _NAMED[name]
    extensions = [suffix for suffix in suffixes if suffix.startswith("SPV_")]
    added = [suffix for suffix in suffixes if suffix not in extensions]
    capabilities = make_target(name[:6], minor, [*guaranteed, *added]).capabilities
    for capability in capabilities:
        core_since, _, offered_by = CAPABILITIES[capability]
        if core_since <= minor:
            continue
        if offered_by:
            extensions.append(offered_by[0])
        elif name == "vulkan1.0" or core_since > 6:
            raise ValueError(f"{name} cannot have the capability {capability}, which needs a later SPIR-V")
        else:
            minor = core_since
    return make_target(name[:6], minor, capabilities, extensions, name)


def default_target() -> Target:
    return parse_target("vulkan1.1")._replace(unrestricted=True)


def validator_environment(target: Target, capabilities: Iterable[str]) -> str:
    """spirv-val's `--target-env` for a module that declares `capabilities`."""
    declared = set(capabilities)
    plain = f"spv1.{target.spirv_minor}"
    if "Linkage" in declared:
        return plain
    if target.api == "vulkan":
        return _VULKAN_FOR_SPIRV[target.spirv_minor]
    name = target.name or "opencl1.2"
    known = declared <= {*_NAMED[name][1], *_OPENCL_OPTIONAL}
    return name if known and name != "opencl3.0" and target.spirv_minor == 0 else plain
