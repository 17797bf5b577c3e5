"""Reads the SPVFORGE_* construction variables."""

import os
import shlex
from collections.abc import Iterable
from typing import Any

from SCons.Errors import UserError
from SCons.Util import flatten

from spvforge.build.c_compiler import follow_compiler
from spvforge.build.summary import warn
from spvforge.config.recipe import MANIFEST_NAME, SETTINGS, Recipe, SettingError
from spvforge.config.settings import CacheSettings, make_cache_settings, variable_name
from spvforge.config.targets import make_recipe_with_manifest
from spvforge.diagnostics import CompileError, suggest

_RECIPE_SETTINGS = ("target", "manifest", *(name for name in SETTINGS if name != "include_dirs"))
_RECIPE_VARIABLES = tuple(map(variable_name, _RECIPE_SETTINGS))
_OTHER_SETTINGS = ("output_dir", "jobs", "explain", "report", "comstr")
_VARIABLES = {*_RECIPE_VARIABLES, *map(variable_name, (*SETTINGS, *CacheSettings._fields, *_OTHER_SETTINGS))}

# SCons takes any other keyword for a construction variable, so these would silently do nothing.
_LIBRARY_KEYWORDS = ("targets", "cpu", "vulkan", "embed_weights")
_VARIABLE_FOR_KEYWORD = {
    "variant": "variants",
    "program": "SPVFORGE_PROGRAMS",
    **{setting: variable_name(setting) for setting in (*SETTINGS, *_OTHER_SETTINGS)},
}

_recipes: dict[str, Recipe] = {}
_checked: dict[int, Any] = {}  # environments, by id
_warned: set[str] = set()


def with_overrides(env: Any, overrides: dict[str, Any]) -> Any:
    """The environment of one call of a builder."""
    for name in overrides:
        if name.startswith("SPVFORGE_") and name not in _VARIABLES:
            raise UserError(f"unknown variable {name}{suggest(name, _VARIABLES)}")
        if name in _LIBRARY_KEYWORDS and not (name == "cpu" and isinstance(overrides[name], str | list | tuple)):
            raise UserError(f"only KernelLibrary takes {name}=")
        if name == "variants":
            raise UserError("KernelProject takes its variants from the manifest")
        if meant := _VARIABLE_FOR_KEYWORD.get(name):
            raise UserError(f"unknown keyword {name}=; did you mean {meant}=?")
    if id(env) not in _checked:
        _checked[id(env)] = env
        _warn_of_unknown_variables(env)
    return env.Override(overrides)


def _warn_of_unknown_variables(env: Any) -> None:
    """Not an error, because an environment may hold the project's own variables."""
    for name in env.Dictionary():
        if name.startswith("SPVFORGE_") and name not in _VARIABLES and name not in _warned:
            _warned.add(name)
            warn(f"unknown variable {name}{suggest(name, _VARIABLES)}")


def variable(env: Any, setting: str) -> Any:
    return _expand(env, env.get(variable_name(setting)))


def path_variable(env: Any, setting: str) -> str | None:
    """An absolute path. A relative one starts at the top folder, as does one that starts with '#'."""
    value = variable(env, setting)
    return _absolute(env, value) if value else None


def include_nodes(env: Any) -> list[Any]:
    """The folders of SPVFORGE_INCLUDE_DIRS. A relative one starts at the top folder."""
    folders = [_expand(env, each) for each in flatten(env.get(variable_name("include_dirs")) or [])]
    return [each if hasattr(each, "srcnode") else env.fs.Dir(_absolute(env, each)) for each in folders]


def _absolute(env: Any, value: Any) -> str:
    if hasattr(value, "srcnode"):
        return str(value.srcnode().abspath)
    text = os.path.expanduser(value)
    return str(os.path.join(env.fs.Top.abspath, text[1:].lstrip("/") if text.startswith("#") else text))


def read_recipe(env: Any) -> Recipe:
    """Raises UserError. This runs for each target of a no-op build, so equal values are read only once."""
    values = [_expand(env, value) for value in map(env.get, _RECIPE_VARIABLES)]
    key = repr(values)
    if key not in _recipes:
        settings = dict(zip(_RECIPE_SETTINGS, values))
        manifest = path_variable(env, "manifest") or os.path.join(env.fs.Top.abspath, MANIFEST_NAME)
        try:
            _recipes[key] = make_recipe_with_manifest(settings, manifest, "scons")
        except SettingError as error:
            raise _user_error(error) from None
        except CompileError as error:
            raise UserError(str(error)) from None
    return _recipes[key]


def follow_cc(env: Any, recipe: Recipe) -> Recipe:
    """Objects are for the platform of $CC, unless the recipe has a triple."""
    try:
        compiler = shlex.split(env.subst("$CC").replace(os.sep, "/"))
    except ValueError as error:
        raise UserError(f"CC: {error}") from None
    flags = env.subst("$CFLAGS $CCFLAGS").split()
    path = env["ENV"].get("PATH", os.defpath)
    return follow_compiler(recipe, compiler, flags, path if isinstance(path, str) else os.pathsep.join(map(str, path)))


def find_program(env: Any, setting: str, usual_names: Iterable[str]) -> str:
    """SCons keeps the user's PATH out of ENV, so a name that is not found is returned for a search there."""
    name = str(variable(env, setting) or os.environ.get(variable_name(setting), ""))
    if os.path.dirname(name) or name.startswith("#"):
        return path_variable(env, setting) or name
    return str(next(filter(None, map(env.WhereIs, [name] if name else usual_names)), name))


def read_cache_settings(env: Any) -> CacheSettings:
    given = {name: variable(env, name) for name in CacheSettings._fields}
    try:
        return make_cache_settings({**given, "cache_dir": path_variable(env, "cache_dir")})
    except SettingError as error:
        raise _user_error(error) from None


def _expand(env: Any, value: Any) -> Any:
    return env.subst(value) if isinstance(value, str) and "$" in value else value


def _user_error(error: SettingError) -> Any:
    return UserError(f"{error.setting if error.setting.isupper() else variable_name(error.setting)}: {error.message}")
