"""Names the feature of SPIR-V that an unsupported instruction, type or stage belongs to."""

import re

from spvforge.spec.opcodes import EXTENDED, OPCODES

IMAGES = "images and samplers are not supported; pass the data in a buffer"
COOPERATIVE_MATRICES = "of the cooperative matrices, only those of SPV_KHR_cooperative_matrix are supported"
_GRAPHICS = r"Kill|TerminateInvocation|Demote|IsHelper|Emit|End(Stream)?Primitive|SetMesh|DPd|Fwidth|Interpolate"
_FEATURES = {
    r"Image|Sample|Sparse": IMAGES,
    "CooperativeMatrix": COOPERATIVE_MATRICES,
    r"Ray|AccelerationStructure|Intersection|Callable": "ray tracing is not supported",
    _GRAPHICS: "graphics stages are not supported, only compute kernels",
    "ForwardPointer": "a struct that refers to itself, and buffer device addresses, are not supported",
    r"Pipe|Event|Enqueue|Queue|NDRange": "OpenCL's pipes, events and device queues are not supported",
}


_INSTRUCTION_SETS = {"GL": "GLSL.std.450", "CL": "OpenCL.std"}


def why_unsupported(name: str) -> str | None:
    """For an op of the dialect without its `spirv.`, or an instruction without its `Op`. None if SPIR-V has none."""
    prefix, _, bare = name.rpartition(".")
    in_grammar = bare + prefix  # the dialect's `KHR.Name` is SPIR-V's `NameKHR`
    exists = bare in EXTENDED[_INSTRUCTION_SETS[prefix]] if prefix in _INSTRUCTION_SETS else in_grammar in OPCODES
    if not exists:
        return None
    if vendor := re.search(r"(AMD|AMDX|ARM|GOOGLE|INTEL|NV|QCOM)$", in_grammar):
        return f"it belongs to a vendor extension of {vendor[0]}, and those are not supported"
    found = (why for pattern, why in _FEATURES.items() if re.search(pattern, bare))
    return next(found, "it is outside the subset of SPIR-V that is supported")


def stage_refusal(model: str) -> str | None:
    if model in ("GLCompute", "Kernel"):
        return None
    return f"the {model} stage is not supported; of SPIR-V's stages, only GLCompute and Kernel are compiled"
