"""The one action that compiles, and the targets that are declared to use it."""

from typing import Any

from SCons.Action import FunctionAction
from SCons.Builder import Builder
from SCons.Errors import BuildError, UserError

from spvforge.build.shaders.languages import language_of
from spvforge.build.siblings import Siblings
from spvforge.diagnostics import OUT_OF_MEMORY
from spvforge.scons.declaration import Adapter, Declaration
from spvforge.scons.run import current_run
from spvforge.scons.scanner import include_scanner

_declarations: dict[Any, Declaration] = {}  # by first target


def _compile(target: list[Any], source: list[Any], env: Any) -> Any:
    try:
        run = current_run(env, _declarations.values())
        return 0 if run.build(_declarations[target[0]], source[0]) else 1
    except UserError as error:
        return BuildError(errstr=str(error))  # An exception would print a traceback.
    except KeyboardInterrupt:
        return BuildError(errstr="interrupted")
    except MemoryError:
        return BuildError(errstr=OUT_OF_MEMORY)


class _CompileAction(FunctionAction):  # type: ignore[misc]
    def get_presig(self, target: list[Any], source: list[Any], env: Any, executor: Any = None) -> bytes:
        declaration = _declarations[target[0]]
        return declaration.signature() + declaration.shader_signature()

    def strfunction(self, target: list[Any], source: list[Any], env: Any, executor: Any = None) -> str:
        if template := env.get("SPVFORGE_COMSTR"):
            return str(env.subst(template, target=target, source=source))
        declaration = _declarations[target[0]]
        return f"spvforge {declaration.path()} -> {' '.join(node.get_internal_path() for node in target)}"


_BUILDER = Builder(action=_CompileAction(_compile, {}), name="Kernels")
_SHADER_BUILDER = Builder(
    action=_BUILDER.action,
    source_scanner=include_scanner(lambda target: _declarations[target]),
    name="Kernels",
)


def declare(
    env: Any, targets: list[Any], source: Any, adapt: Adapter, label: str, piece: int | None, siblings: Siblings
) -> list[Any]:
    """Has `source` compiled to `targets`, which has a File for each kind that the adapted recipe emits."""
    declaration = Declaration(env, targets, source, adapt, label, piece, siblings)
    for target in targets:
        if target is source or target.get_internal_path() == declaration.original:
            raise UserError(f"{source} would be overwritten by its own output; name another target")
    earlier = _declarations.setdefault(targets[0], declaration)
    if earlier is declaration:
        for target in targets:
            if target.has_explicit_builder():
                raise UserError(f"Multiple ways to build the same target were specified for: {target}")
        return list((_SHADER_BUILDER if language_of(source.name) else _BUILDER)(env, targets, [source]))
    if earlier.source is not source:
        raise UserError(f"{earlier.path()} and {declaration.path()} would both write {targets[0]}")
    if earlier.targets != targets or earlier.signature() != declaration.signature():
        raise UserError(f"{targets[0]} is declared twice, with different options; name another target for one")
    return targets
