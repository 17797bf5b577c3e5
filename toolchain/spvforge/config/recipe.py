"""How a source is to be built, read alike from the command's flags, SCons variables, a manifest or Python."""

import re
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

from spvforge.diagnostics import suggest
from spvforge.options import Options
from spvforge.target import SUBGROUP_SIZES, Target, parse_target

KINDS = ("spv", "ll", "json", "h", "o", "weights")
MANIFEST_NAME = "spvforge.yaml"
_ID = r"[0-9]{1,10}"  # of a specialisation constant

FrontEnd = Literal["command", "python", "manifest", "scons", "scons targets"]  # the last is KernelLibrary(targets=...)


class Recipe(NamedTuple):
    options: Options = Options()  # without `debug_path`, which each job fills in
    emit: tuple[str, ...] = ("spv", "ll")
    debug: bool = False
    defines: tuple[tuple[str, str], ...] = ()
    variant: tuple[tuple[str, str], ...] = ()  # its own values, which may also set specialisation constants
    validate: bool = False
    spirv_val: str = "spirv-val"
    split_input_file: bool = False
    werror: bool = False
    include_dirs: tuple[str, ...] = ()
    glsl_compiler: str = ""  # empty: the environment's, or else the first that is found
    clang: str = ""
    front_end: FrontEnd = "command"  # where the user gave the settings, for hints
    adds_weights: bool = False  # to `emit`, for a source that has any; so it is unless the user names the kinds

    def emitting(self, kinds: tuple[str, ...]) -> "Recipe":
        return self._replace(emit=kinds, adds_weights=False)

    def with_variant(self, name: str, values: tuple[tuple[str, str], ...]) -> "Recipe":
        """The variant's name goes into the C names, so that one program can link several."""
        named = {key: text for key, text in values if not key.isdigit()}
        return self._replace(
            options=self.options._replace(symbol_stem=name),
            defines=tuple(sorted({**dict(self.defines), **named}.items())),
            variant=values,
        )


class NamedTarget(NamedTuple):
    """A target as a manifest describes it."""

    target: Target | None
    index_bits: int | None = None


class SettingError(ValueError):
    """A setting has a wrong value. Each caller spells `setting` in its own way."""

    def __init__(self, setting: str, message: str) -> None:
        super().__init__(f"{setting}: {message}")
        self.setting = setting
        self.message = message


def read_flag(value: object) -> bool:
    text = str(value).lower()
    if text not in ("1", "true", "yes", "on", "0", "false", "no", "off", ""):
        raise ValueError(f"expected true or false, not '{value}'")
    return text in ("1", "true", "yes", "on")


def read_count(value: object) -> int:
    if not re.fullmatch(r"[0-9]{1,10}", str(value).strip()) or not 0 < int(str(value)) < 1 << 32:
        raise ValueError(f"expected a positive whole number, not '{value}'")
    return int(str(value))


def read_choice(value: object, choices: tuple[str, ...]) -> str:
    if str(value) not in choices:
        raise ValueError(f"'{value}' is not one of {', '.join(choices)}{suggest(str(value), choices)}")
    return str(value)


def read_name(value: object) -> str:
    """The name of a variant or a target, which becomes part of a file's name."""
    if not re.fullmatch(r"\w[\w.+-]*", str(value)):
        raise ValueError(f"'{value}' cannot be part of a file's name; use letters, digits, '_', '.' and '-'")
    return str(value)


def read_defines(value: object) -> tuple[tuple[str, str], ...]:
    defines = _with_values(value)
    for name, text in defines.items():
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            raise ValueError(f"'{name}' is not a name; use letters, digits and '_'")
        if "\n" in text or "\r" in text:
            raise ValueError(f"the value of {name} must be one line")
    return tuple(sorted(defines.items()))


def read_variant(value: object) -> tuple[tuple[str, str], ...]:
    """Like `read_defines`, but the id of a specialisation constant may stand for a name."""
    pairs = _with_values(value)
    by_id = {key: pairs.pop(key) for key in sorted(pairs) if re.fullmatch(_ID, key)}
    return (*by_id.items(), *read_defines(pairs))


def _with_values(value: object) -> dict[str, str]:
    """A name without a value is 1, as for a C compiler."""
    if not isinstance(value, Mapping):
        items = value if isinstance(value, list | tuple) else [value]
        value = [item if "=" in str(item) else f"{item}=1" for item in items]
    return _pairs(value, "NAME=VALUE")


def _items(value: object) -> list[object]:
    return list(value) if isinstance(value, list | tuple) else [item.strip() for item in str(value).split(",")]


def _pairs(value: object, form: str) -> dict[str, str]:
    if isinstance(value, Mapping):
        return {str(name): _mlir_text(item) for name, item in value.items()}
    pairs = {}
    for item in value if isinstance(value, list | tuple) else [value]:
        name, equals, text = str(item).partition("=")
        if not equals:
            raise ValueError(f"expected {form}, not '{item}'")
        pairs[name] = text
    return pairs


def _mlir_text(value: object) -> str:
    if isinstance(value, float):  # MLIR wants a point in every float, and Python writes 1e-05.
        return re.sub(r"^(-?[0-9]+)e", r"\1.0e", str(value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _emit(value: object) -> tuple[str, ...]:
    if not (kinds := [read_choice(kind, KINDS) for kind in _items(value)]):
        raise ValueError(f"expected some of {', '.join(KINDS)}")
    return tuple(dict.fromkeys(kinds))


def _workgroup_size(value: object) -> tuple[int, ...]:
    sizes = [read_count(size) for size in _items(value.replace("x", ",") if isinstance(value, str) else value)]
    if not 1 <= len(sizes) <= 3:
        raise ValueError("expected one to three sizes, such as 8,8")
    return (*sizes, 1, 1)[:3]


def _spec(value: object) -> tuple[tuple[int | str, str], ...]:
    """By id, and then by name."""
    pairs = _pairs(value, "NAME=VALUE or ID=VALUE")
    by_id = {int(key): pairs.pop(key) for key in list(pairs) if re.fullmatch(_ID, key)}
    for name in pairs:
        if not re.fullmatch(r"[^\W0-9][\w.$]*", name):
            raise ValueError(f"'{name}' is not the name or the number of a specialisation constant")
    return (*sorted(by_id.items()), *sorted(pairs.items()))


def _programs(value: object) -> tuple[str, ...]:
    names = {str(name).removeprefix("@") for name in _items(value)}
    if "" in names:
        raise ValueError("expected the name of a function")
    return tuple(sorted(names))


def _folders(value: object) -> tuple[str, ...]:
    return tuple(map(str, value if isinstance(value, list | tuple) else [value]))


def _cpus(value: object) -> str:
    """With commas, and `native` first. The order means nothing, so it must not change a cache key."""
    names = {str(name) for item in _items(value) for name in _items(item)}
    if "" in names or not names:
        raise ValueError("expected 'native' or the names of CPUs, such as x86-64,x86-64-v3")
    return ",".join(sorted(names, key=lambda name: (name != "native", name)))


# Each setting but `target`, with its reader. A setting has the name of its field in Options or Recipe.
SETTINGS: dict[str, Callable[[Any], Any]] = {
    "index_bits": lambda value: int(read_choice(value, ("32", "64"))),
    "workgroup_size": _workgroup_size,
    "subgroup_size": lambda value: int(read_choice(value, tuple(map(str, SUBGROUP_SIZES)))),
    "restrict": read_flag,
    "demote_f64": read_flag,
    "fast_math": read_flag,
    "scalars": lambda value: read_choice(value, ("buffers", "push-constants")),
    "spec": _spec,
    "programs": _programs,
    "symbol_prefix": str,
    "cpu": _cpus,
    "triple": str,
    "emit": _emit,
    "debug": read_flag,
    "defines": read_defines,
    "validate": read_flag,
    "spirv_val": str,
    "split_input_file": read_flag,
    "werror": read_flag,
    "include_dirs": _folders,
    "glsl_compiler": str,
    "clang": str,
}
PROGRAM_SETTINGS = ("spirv_val", "glsl_compiler", "clang")  # They belong to the machine, so no manifest has them.


def make_recipe(settings: Mapping[str, object], front_end: FrontEnd = "command") -> Recipe:
    """Reads `target` and the SETTINGS; one that is missing, None or empty keeps its default.

    The target is a standard name or a NamedTarget. Raises SettingError.
    """
    values: dict[str, Any] = {}
    name = "target"
    try:
        if isinstance(target := settings.get(name), NamedTarget):
            values["target"], values["index_bits"] = target
        elif target:
            values["target"] = parse_target(str(target))
        for name, read in SETTINGS.items():
            if settings.get(name) not in (None, ""):
                values[name] = read(settings[name])
        name = "cpu"
        first, *others = values.get(name, "").split(",")
        if first == "native":
            host, values["cpu_features"] = _host_cpu()
            values["cpu"] = ",".join([host, *others])
    except ValueError as error:
        raise SettingError(name, str(error)) from None
    options = Options(**{name: values.pop(name) for name in Options._fields if name in values})
    return Recipe(options, **values, front_end=front_end, adds_weights="emit" not in values)


def _host_cpu() -> tuple[str, str]:
    try:
        from spvforge.back.llvm.native import host_cpu  # llvmlite is optional.

        return host_cpu()
    except ImportError:
        raise ValueError("'native' needs llvmlite; install spvforge with its extra 'host'") from None
