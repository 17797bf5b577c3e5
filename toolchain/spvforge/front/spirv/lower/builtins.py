"""The values of SPIR-V's builtin variables, from the few that the IR has."""

from spvforge.diagnostics import SourceError
from spvforge.front.lower.lowering import Lowering
from spvforge.ir import types as ir
from spvforge.ir.builder import Builder
from spvforge.ir.formulas import workgroups
from spvforge.ir.nodes import Value, constant

# The IR's name for each builtin that it has.
_VECTORS = {
    "WorkgroupId": "WorkgroupId",
    "NumWorkgroups": "NumWorkgroups",
    "WorkgroupSize": "WorkgroupSize",
    "EnqueuedWorkgroupSize": "WorkgroupSize",
    "LocalInvocationId": "LocalInvocationId",
    "GlobalInvocationId": "GlobalInvocationId",
    "GlobalSize": "GlobalSize",
}
_SCALARS = {
    "SubgroupSize": "SubgroupSize",
    "SubgroupMaxSize": "SubgroupSize",
    "SubgroupId": "SubgroupId",
    "NumSubgroups": "NumSubgroups",
    "NumEnqueuedSubgroups": "NumSubgroups",
    "SubgroupLocalInvocationId": "SubgroupLocalInvocationId",
}
# The id that each one numbers, and the size of the grid that it counts in.
_LINEAR = {
    "LocalInvocationIndex": ("LocalInvocationId", "WorkgroupSize"),
    "GlobalLinearId": ("GlobalInvocationId", "GlobalSize"),
}
# The first lane of each mask and the one after its last, counted from the own lane. None is an end of the subgroup.
_MASKS = {"Eq": (0, 1), "Ge": (0, None), "Gt": (1, None), "Le": (None, 1), "Lt": (None, 0)}


def lane(b: Builder) -> Value:
    return b.builtin("SubgroupLocalInvocationId", None, ir.I32)


def lanes(b: Builder) -> Value:
    return b.builtin("SubgroupSize", None, ir.I32)


def lanes_below(b: Builder, end: Value) -> list[Value]:
    """A ballot's four words, with the first `end` bits set."""
    words = []
    for start in range(0, 128, 32):
        count = b("smax", b("sub", end, start), 0)
        is_full = b("sge", count, 32)
        words.append(b.select(is_full, -1, b("sub", b("shl", 1, b("and", count, 31)), 1)))
    return words


def builtin_values(lowering: Lowering, name: str, is_wide: bool = False) -> list[Value]:
    """A value for each component of a builtin, in the target's own width. With `is_wide`, none wraps at 32 bits."""
    b = lowering.b
    is_opencl = lowering.target.api == "opencl"
    type = ir.I64 if is_opencl or is_wide else ir.I32
    if is_opencl and name in ("SubgroupSize", "SubgroupMaxSize"):
        # On OpenCL, the size of a workgroup's last subgroup counts only the invocations that are left for it.
        most = b.builtin("SubgroupMaxSize", None, ir.I32)
        left = b("sub", workgroups.invocation_count(b, type), b("mul", b.builtin("SubgroupId", None, ir.I32), most))
        return [b("umin", most, left) if name == "SubgroupSize" else most]
    if name in _SCALARS:
        return [b.builtin(_SCALARS[name], None, ir.I32)]
    if name == "GlobalSize" and not is_opencl:
        groups = builtin_values(lowering, "NumWorkgroups", is_wide)
        sizes = builtin_values(lowering, "WorkgroupSize", is_wide)
        return [b("mul", *pair) for pair in zip(groups, sizes)]
    if name in _VECTORS:
        return [b.builtin(_VECTORS[name], dimension, type) for dimension in range(3)]
    if name in _LINEAR:
        id, size = _LINEAR[name]
        x, y, z = builtin_values(lowering, id, is_wide)
        width, height, _ = builtin_values(lowering, size, is_wide)
        return [b("add", x, b("mul", width, b("add", y, b("mul", height, z))))]
    if bounds := _MASKS.get(name.removesuffix("KHR").removeprefix("Subgroup").removesuffix("Mask")):
        first = constant(ir.I32, 0) if bounds[0] is None else b("add", lane(b), bounds[0])
        end = lanes(b) if bounds[1] is None else b("add", lane(b), bounds[1])
        return [b("and", below, b.not_(before)) for below, before in zip(lanes_below(b, end), lanes_below(b, first))]
    raise SourceError(f"the builtin {name} is not supported")
