"""The execution modes of SPIR-V that a kernel may have, and which float controls a target adds to them."""

from spvforge.ir.interface import Kernel
from spvforge.target import Target

# Each is named like its capability. Of each kind, one at most holds for a width.
ROUNDINGS = ("RoundingModeRTE", "RoundingModeRTZ")
SUBNORMALS = ("DenormPreserve", "DenormFlushToZero")
SPECIAL_VALUES = ("SignedZeroInfNanPreserve",)
FLOAT_CONTROLS = (*ROUNDINGS, *SUBNORMALS, *SPECIAL_VALUES)
# Each with its extension. Structured code meets them as it is, and so does the CPU.
RECONVERGENCE = {
    "MaximallyReconvergesKHR": "SPV_KHR_maximal_reconvergence",
    "SubgroupUniformControlFlowKHR": "SPV_KHR_subgroup_uniform_control_flow",
}


def float_controls(kernel: Kernel | None, target: Target, bits: int) -> list[str]:
    """The controls that hold for floats of a width: the kernel's, and the target's of each kind that it leaves open."""
    if kernel is None:
        return []
    controls = [name for name, width in kernel.modes if width == bits]
    for kind in (ROUNDINGS, SUBNORMALS, SPECIAL_VALUES) if target.api == "vulkan" else ():
        if not any(name in kind for name, _ in kernel.modes):
            controls += [name for name in kind if _is_asked_for(name, target)][:1]
    return controls


def _is_asked_for(control: str, target: Target) -> bool:
    """Whether a target adds a control to its kernels.

    Rounding toward zero would give wrong results. Flushing is allowed, but only the user can want it.
    """
    return (
        target.states(control)
        and control != "RoundingModeRTZ"
        and (control != "DenormFlushToZero" or bool(target.name))
    )
