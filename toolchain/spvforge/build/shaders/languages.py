"""Tells which sources are shaders, and finds the front compiler of each language."""

import os
import re
import shutil
from functools import cache
from typing import NamedTuple

from spvforge.build.keys import program_identity
from spvforge.build.text import SPIRV_MAGICS
from spvforge.config.recipe import Recipe
from spvforge.config.settings import variable_name
from spvforge.weights.text import Text


class Language(NamedTuple):
    name: str
    setting: str  # the field of Recipe that names its compiler
    programs: tuple[str, ...]  # sought in this order
    packages: str


GLSL = Language("GLSL", "glsl_compiler", ("glslc", "glslang", "glslangValidator"), "shaderc, glslang or the Vulkan SDK")
OPENCL_C = Language("OpenCL C", "clang", ("clang",), "clang 20 or later")
BY_SUFFIX = {".comp": GLSL, ".cl": OPENCL_C}


class FrontCompiler(NamedTuple):
    family: str  # "glslc", "glslang" or "clang", which decides its flags
    identity: str  # changes when the program does
    program: str


def language_of(path: str, text: Text = b"") -> Language | None:
    """None for MLIR and SPIR-V. A binary may have been given the name of its source, for messages."""
    is_binary = isinstance(text, bytes) and text.startswith(SPIRV_MAGICS)
    return None if is_binary else BY_SUFFIX.get(os.path.splitext(path)[1])


def find_front_compiler(language: Language, recipe: Recipe) -> FrontCompiler:
    """Raises ValueError."""
    variable = variable_name(language.setting)
    named = getattr(recipe, language.setting) or os.environ.get(variable)
    names = (named,) if named else language.programs
    if compiler := _find(language, names, os.environ.get("PATH")):
        return compiler
    listed = " or ".join(f"'{name}'" for name in names)
    raise ValueError(
        f"{language.name} needs {listed}, which was not found. Install {language.packages}, "
        f"or name the program in {variable}"
    )


@cache
def _find(language: Language, names: tuple[str, ...], search_path: str | None) -> FrontCompiler | None:
    program = next(filter(None, (shutil.which(name, path=search_path) for name in names)), None)
    if not program:
        return None
    try:
        identity, version = program_identity(program)
    except OSError as error:
        raise ValueError(f"cannot run {program}: {error.strerror}") from None
    family = "clang" if language == OPENCL_C else "glslang" if re.search("(?m)^Glslang Version", version) else "glslc"
    return FrontCompiler(family, identity, os.path.abspath(program))
