"""How one shader is built: the values of its constants, and whether it stays as it is."""

from typing import Any

from spvforge.back.reflection import describe_module, encode
from spvforge.diagnostics import SourceError
from spvforge.front.spirv.binary.module import FixedConstant
from spvforge.ir.nodes import Module
from spvforge.options import Options
from spvforge.passes.workgroups.device_limits import check_kernel
from spvforge.shaders import fit, subgroup_constants
from spvforge.shaders.interface import Interface, differing_defaults, find_interface
from spvforge.shaders.reflection import describe_entry, with_blocks
from spvforge.shaders.shader import Constants, Shader
from spvforge.target import USUAL_SUBGROUP_SIZE, validator_environment


class ShaderPlan:
    """`options` are those to lower it with: constants go by id, and each has a number."""

    def __init__(self, data: bytes, options: Options, warnings: list[SourceError]) -> None:
        self._shader = shader = Shader(data)
        self._given = self.options = shader.with_ids(options, warnings)
        if not shader.is_for_vulkan:  # a library, or for OpenCL
            self.changes = [fit.Change("it is no shader for Vulkan", -1)]
            return
        shader.check_ids()
        shader.declare_constants()
        self.target = fit.target_for(shader, options)
        self.stated_size = options.subgroup_size or next(iter(self.target.limit("subgroup_size") or ()), None)
        self._tied = subgroup_constants.tied_ids(shader, self._given)
        if self._tied:
            self.options = subgroup_constants.with_size(self._given, self.stated_size or USUAL_SUBGROUP_SIZE)
        self.constants = Constants(shader, self.options)
        self.changes = fit.find_changes(self.constants, options)
        if self._tied and (self.stated_size or not subgroup_constants.may_vary(self.constants, self._tied)):
            self.stated_size, self._tied = self.options.subgroup_size, []

    def why_rewritten(self) -> list[SourceError]:
        """Notes for the errors of rewriting."""
        if not self._shader.is_for_vulkan:
            return []
        return [fit.explain(self.changes, self.target, self._shader.binary.minor_version)]

    def with_blocks(self, reflection: bytes) -> bytes:
        """Completes the reflection of a binary that was rewritten."""
        return with_blocks(reflection, self.constants) if self._shader.is_for_vulkan else reflection

    def interfaces(self) -> list[Interface]:
        """Raises SourceError for one that is past the target's limits."""
        found = [find_interface(self.constants, entry, self.stated_size) for entry in self._shader.entries]
        for each in found:
            check_kernel(each.entry.name, each.kernel, each.workgroup_memory, self.target, each.entry.at)
        return found

    def environment(self) -> str:
        """For the validator."""
        environment = validator_environment(self.target, ())
        return f"{environment} --scalar-block-layout" if self._has_scalar_layout() else environment

    def warnings_for_cpu(self, of_lowering: list[SourceError]) -> list[SourceError]:
        """CPU code has all its constants built in, so it is no news that one is fixed. Two defaults for one id are."""
        warnings = [each for each in of_lowering if not isinstance(each, FixedConstant)]
        for id, constant in differing_defaults(self.constants).items():
            message = (
                f"the specialisation constants with the id {id} differ in default; set them with --spec {id}=VALUE"
            )
            warnings.append(SourceError(message, constant.at))
        return warnings

    def reflection(self, interfaces: list[Interface], lowered: Module | str) -> bytes:
        """`lowered` has the kernels for the CPU, or says why there are none."""
        shader = self._shader
        kernels = [self._kernel(interface, lowered) for interface in interfaces]
        document = describe_module(
            self.target, self.options.index_bits or 32, shader.capabilities, shader.extensions, kernels
        )
        return encode(document | ({"features": ["scalarBlockLayout"]} if self._has_scalar_layout() else {}))

    def _has_scalar_layout(self) -> bool:
        return bool(fit.unusual_layout(self.constants, self.target))

    def _kernel(self, interface: Interface, lowered: Module | str) -> dict[str, Any]:
        more: dict[str, Any] = {}
        if isinstance(lowered, str):
            more["gpu_only"] = lowered
        else:  # A launch passes the same arguments to both devices.
            kernel = next(each.kernel for each in lowered.functions if each.name == interface.entry.name)
            assert kernel
            least = kernel.least_subgroup_size or min(interface.kernel.least_subgroup_size, 1)
            kernel = kernel._replace(subgroup_size=self.stated_size, least_subgroup_size=least)
            interface = interface._replace(kernel=kernel)
        if self._tied:
            memory = subgroup_constants.memory_by_size(self._shader, self._given, interface)
            more["subgroup_sizes"] = [{"size": size, "workgroup_memory": used} for size, used in memory.items()]
        return describe_entry(self.constants, interface, self.options, self._tied) | more
