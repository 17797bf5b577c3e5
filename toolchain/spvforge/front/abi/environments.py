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
    nests = [(op, *scope.enclosing()) for scope, op in functions]
    holders = dict.fromkeys(next(filter(_environment, nest), None) for nest in nests)
    found = [(_read(holder, warn), holder) for holder in holders if holder]
    if not found:
        return _implied_target(op for nest in nests for op in nest)
    first, first_holder = found[0]
    targets = [target for target, _ in found]
    limits: dict[str, tuple[int, ...]] = {}
    for target, holder in found:
        if target.api != first.api:
            message = (
                f"this is for {target.api}, but the file also has code for {first.api}; split it, or pass --target"
            )
            raise SourceError(message, holder.at, [(f"{first.api} is stated here", first_holder.at)])
        limits |= {name: tuple(map(min, value, limits.get(name, value))) for name, value in target.limits}
    return make_target(
        first.api,
        min(target.spirv_minor for target in targets),
        set(first.capabilities).intersection(*(target.capabilities for target in targets)),
        set(first.extensions).intersection(*(target.extensions for target in targets)),
        limits=limits.items(),
    )


def _implied_target(ops: Iterable[Operation]) -> Target:
    """SPIR-V that states no target may still say that it is for OpenCL."""
    models = [plain(op.attrs.get(name)) for op in ops if op.name[:6] == "spirv." for name in _MODELS]
    is_opencl = "OpenCL" in models or "Kernel" in models
    return parse_target("opencl1.2")._replace(unrestricted=True) if is_opencl else default_target()


def _environment(op: Operation) -> Any:
    targets = op.attrs.get("targets")
    listed = [t for t in targets if getattr(t, "name", "") == "spirv.target_env"] if isinstance(targets, list) else []
    return op.attrs.get("spirv.target_env") or op.attrs.get("vce_triple") or next(iter(listed), None)


def _read(op: Operation, warn: Warn) -> Target:
    environment = _environment(op)
    parts = [environment, *getattr(environment, "items", ())] if isinstance(environment, DialectAttribute) else []
    named = {part.name.partition(".")[2]: part for part in parts if isinstance(part, DialectAttribute)}
    match named["vce"].items if "vce" in named else None:
        case [str(version), list(names), list(extensions)] if re.fullmatch(r"v1\.[0-6]", version):
            pass
        case _:
            raise op.error("needs a target such as #spirv.vce<v1.3, [Shader], []>, for SPIR-V 1.0 to 1.6")
    capabilities = []
    for name in names:
        try:
            capabilities.append(canonical_capability(str(name)))
        except ValueError as error:
            warn(f"ignoring {error}", op.at)
    limits = []
    stated = named["resource_limits"].fields if "resource_limits" in named else parts[-1]
    for name, attribute in stated.items() if isinstance(stated, dict) else ():
        value = plain(attribute)
        numbers = value if isinstance(value, tuple) else (value,)
        if name in LIMITS:
            op.require(
                numbers and all(isinstance(n, int) and n > 0 for n in numbers), f"needs positive integers as '{name}'"
            )
            limits.append((name, numbers))
    api = "opencl" if "Kernel" in capabilities else "vulkan"
    return make_target(api, int(version[3]), capabilities, map(str, extensions), limits=limits)
