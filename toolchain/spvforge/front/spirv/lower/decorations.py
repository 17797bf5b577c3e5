"""What becomes of each of SPIR-V's decorations: it is honoured, refused or safe to ignore. Any other gets a warning."""

import re

HONOURED = frozenset(
    "SpecId BufferBlock RowMajor ArrayStride MatrixStride CPacked BuiltIn Restrict Volatile Coherent Binding "
    "DescriptorSet Offset FPRoundingMode SaturatedConversion NoContraction FPFastMathMode LinkageAttributes "
    "NoAlias ByVal".split()  # the last two are attributes of parameters
)
# These would change a result or a layout.
REFUSED = frozenset(
    "FunctionRoundingModeINTEL FunctionDenormModeINTEL FunctionFloatingPointModeINTEL FPMaxErrorDecorationINTEL "
    "ConditionalINTEL ArrayStrideIdEXT OffsetIdEXT MemberOffsetNV".split()
)
_REASONS = {
    "Allows a rougher result, or promises something about the values. The exact result is always allowed.": (
        "RelaxedPrecision NoSignedWrap NoUnsignedWrap Uniform UniformId Invariant"
    ),
    "Promises something about memory. What a kernel reads and writes is worked out anew.": (
        "NonWritable NonReadable Constant Alignment AlignmentId MaxByteOffset MaxByteOffsetId RestrictPointer "
        "NoCapture NoWrite NoReadWrite Sret AliasScopeINTEL NoAliasINTEL"
    ),
    "Holds anyway.": "Aliased AliasedPointer Block ColMajor NonUniform",
    "A narrow integer is passed and read at its own width.": "Zext Sext",
    "Offsets and strides give the layout.": "GLSLShared GLSLPacked",
    "Concerns only graphics stages, which are refused.": (
        "Location Component Index Flat NoPerspective Patch Centroid Sample Stream XfbBuffer XfbStride "
        "InputAttachmentIndex"
    ),
    "A note for tools, or a hint for one vendor's driver.": (
        "UserSemantic UserTypeGOOGLE CounterBuffer UTFEncodedKHR VectorComputeFunctionINTEL CacheControlLoadINTEL "
        "CacheControlStoreINTEL"
    ),
}
IGNORED = {name: reason for reason, names in _REASONS.items() for name in names.split()}


def attribute_name(decoration: str) -> str:
    """As MLIR spells it: `FPRoundingMode` is `fp_rounding_mode`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", decoration).lower()
