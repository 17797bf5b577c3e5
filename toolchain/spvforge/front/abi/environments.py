"""The target that a source states."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from spvforge.diagnostics import SourceError
from spvforge.front.lower.scopes import Member
from spvforge.front.syntax.attributes import DialectAttribute, plain
from spvforge.front.syntax.tree import Operation
from spvforge.target import LIMITS, Target, canonical_capability, default_target, make_target, parse_target

Warn = Callable[[str, int], None]
_MODELS = ("memory_model", "execution_model")


def stated_target(functions: Iterable[Member], warn: Warn) -> Target:
    """What the innermost environments of all `functions` have in common."""
    nests = [(op, *scope.enclosing()) for scope, op in functions]  # each function, and the modules around it
    innermost = [next((op for op in nest if _environment(op)), None) for nest in nests]
    targets = {holder: _read(holder, warn) for holder in dict.fromkeys(innermost) if holder}
    if not targets:
        return _implied_target(op for nest in nests for op in nest)
    first_holder, first = next(iter(targets.items()))
    for holder, target in targets.items():
        if target.api != first.api:
            message = (
                f"this is for {target.api}, but the file also has code for {first.api}; split it, or pass --target"
            )
            raise SourceError(message, holder.at, [(f"{first.api} is stated here", first_holder.at)])
    return _in_common(list(targets.values()))


def warn_of_idle_rounding(target: Target, members: Iterable[Member], warn: Warn) -> None:
    """A user who names the other float controls gets their modes, and may expect this one too."""
    is_named = target.name and target.states("RoundingModeRTZ") and not target.states("RoundingModeRTE")
    if is_named and not any(op.name == "spirv.ExecutionMode" for _, op in members):
        warn("RoundingModeRTZ in a target only lets SPIR-V input keep that mode; MLIR rounds to nearest", -1)


def _in_common(targets: list[Target]) -> Target:
    limits: dict[str, tuple[int, ...]] = {}
    for target in targets:
        for name, numbers in target.limits:
            limits[name] = tuple(min(pair) for pair in zip(numbers, limits.get(name, numbers)))
    return make_target(
        targets[0].api,
        min(target.spirv_minor for target in targets),
        set.intersection(*(set(target.capabilities) for target in targets)),
        set.intersection(*(set(target.extensions) for target in targets)),
        limits=limits.items(),
    )


def _implied_target(ops: Iterable[Operation]) -> Target:
    """SPIR-V that states no target may still say that it is for OpenCL."""
    models = [plain(op.attrs.get(name)) for op in ops if op.name.startswith("spirv.") for name in _MODELS]
    is_opencl = "OpenCL" in models or "Kernel" in models
    return parse_target("opencl1.2")._replace(unrestricted=True) if is_opencl else default_target()


def _environment(op: Operation) -> Any:
    """The attribute by which an op states a target, if it has one."""
    if stated := op.attrs.get("spirv.target_env") or op.attrs.get("vce_triple"):
        return stated
    targets = op.attrs.get("targets")  # of a gpu.module
    if not isinstance(targets, list):
        return None
    return next((t for t in targets if isinstance(t, DialectAttribute) and t.name == "spirv.target_env"), None)


def _read(op: Operation, warn: Warn) -> Target:
    """The target in an op's `#spirv.target_env<#spirv.vce<...>, limits>`, or in a `#spirv.vce<...>` alone."""
    environment = _environment(op)
    parts = [environment, *environment.items] if isinstance(environment, DialectAttribute) else []
    named = {part.name.partition(".")[2]: part for part in parts if isinstance(part, DialectAttribute)}
    match named["vce"].items if "vce" in named else None:
        case [str(version), list(names), list(extensions)] if re.fullmatch(r"v1\.[0-6]", version):
            minor = int(version.removeprefix("v1."))
        case _:
            raise op.error("needs a target such as #spirv.vce<v1.3, [Shader], []>, for SPIR-V 1.0 to 1.6")
    capabilities = []
    for name in names:
        try:
            capabilities.append(canonical_capability(str(name)))
        except ValueError as error:
            warn(f"ignoring {error}", op.at)
    stated = named["resource_limits"].fields if "resource_limits" in named else parts[-1]  # once a bare dictionary
    limits = _limits(op, stated) if isinstance(stated, dict) else []
    api = "opencl" if "Kernel" in capabilities else "vulkan"
    return make_target(api, minor, capabilities, map(str, extensions), limits=limits)


def _limits(op: Operation, stated: dict[str, Any]) -> list[tuple[str, tuple[int, ...]]]:
    limits = []
    for name, attribute in stated.items():
        if name in LIMITS:
            value = plain(attribute)
            numbers = value if isinstance(value, tuple) else (value,)
            are_positive = numbers and all(isinstance(n, int) and n > 0 for n in numbers)
            op.require(are_positive, f"needs positive integers as '{name}'")
            limits.append((name, numbers))
    return limits
