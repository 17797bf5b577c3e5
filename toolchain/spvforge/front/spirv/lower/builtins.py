"""The values of SPIR-V's builtin variables, from the few that the IR has."""

from spvforge.diagnostics import SourceError
from spvforge.front.lower.lowering import Lowering
from spvforge.ir import types as ir
from spvforge.ir.builder import Builder
from spvforge.ir.formulas import workgroups
from spvforge.ir.nodes import Value, constant

_VECTORS = {
    **{name: name for name in "WorkgroupId NumWorkgroups WorkgroupSize LocalInvocationId GlobalInvocationId".split()},
    "GlobalSize": "GlobalSize",
    "EnqueuedWorkgroupSize": "WorkgroupSize",
}
_SCALARS = {
    **{name: name for name in ("SubgroupSize", "SubgroupId", "NumSubgroups", "SubgroupLocalInvocationId")},
    "SubgroupMaxSize": "SubgroupSize",
    "NumEnqueuedSubgroups": "NumSubgroups",
}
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
    counts = (b("smax", b("sub", end, start), 0) for start in range(0, 128, 32))
    return [b.select(b("sge", n, 32), -1, b("sub", b("shl", 1, b("and", n, 31)), 1)) for n in counts]


def builtin_values(lowering: Lowering, name: str) -> list[Value]:
    """One for each component, in the target's own width."""
    b, type = lowering.b, ir.I64 if lowering.target.api == "opencl" else ir.I32
    if type is ir.I64 and name in ("SubgroupSize", "SubgroupMaxSize"):
        # On OpenCL, the size of a workgroup's last subgroup counts only the invocations that are left for it.
        most = b.builtin("SubgroupMaxSize", None, ir.I32)
        left = b("sub", workgroups.invocation_count(b, type), b("mul", b.builtin("SubgroupId", None, ir.I32), most))
        return [b("umin", most, left) if name == "SubgroupSize" else most]
    if name in _SCALARS:
        return [b.builtin(_SCALARS[name], None, ir.I32)]
    if name == "GlobalSize" and type is ir.I32:
        groups, sizes = builtin_values(lowering, "NumWorkgroups"), builtin_values(lowering, "WorkgroupSize")
        return [b("mul", *pair) for pair in zip(groups, sizes)]
    if name in _VECTORS:
        return [b.builtin(_VECTORS[name], dimension, type) for dimension in range(3)]
    if name in _LINEAR:
        (x, y, z), (width, height, _) = (builtin_values(lowering, part) for part in _LINEAR[name])
        return [b("add", x, b("mul", width, b("add", y, b("mul", height, z))))]
    if bounds := _MASKS.get(name.removesuffix("KHR").removeprefix("Subgroup").removesuffix("Mask")):
        first = constant(ir.I32, 0) if bounds[0] is None else b("add", lane(b), bounds[0])
        end = lanes(b) if bounds[1] is None else b("add", lane(b), bounds[1])
        return [b("and", below, b.not_(before)) for below, before in zip(lanes_below(b, end), lanes_below(b, first))]
    raise SourceError(f"the builtin {name} is not supported")
