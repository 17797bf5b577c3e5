"""What some targets were declared to be: their source, and the way to their recipe."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any

from spvforge.build import sources
from spvforge.build.jobs import Job, read_text, read_whole
from spvforge.build.keys import make_key, recipe_digest
from spvforge.build.shaders.languages import language_of
from spvforge.build.siblings import Siblings
from spvforge.build.text import split_pieces
from spvforge.build.unit import compiler_kinds
from spvforge.config.recipe import Recipe
from spvforge.diagnostics import CompileError
from spvforge.scons.variables import find_program, follow_cc, include_nodes, read_recipe
from spvforge.weights.text import Text

# Makes a target's recipe from its environment's. It runs late, so that variables set after the call count.
Adapter = Callable[[Recipe], Recipe]


class Declaration:
    """How some targets are made from one source."""

    def __init__(
        self,
        env: Any,
        targets: list[Any],
        source: Any,
        adapt: Adapter,
        label: str,
        piece: int | None,
        siblings: Siblings,
    ) -> None:
        self.env = env
        self.targets = targets
        self.source = source
        self.adapt = adapt
        self.label = label
        self.piece = piece
        self.original = original_path(source)
        self.siblings = siblings
        siblings.add(self.original, self._job_unless_generated)

    def path(self) -> str:
        """The file that the user edits, and not its copy under a VariantDir."""
        own: str = self.source.get_internal_path()
        in_place = own == self.original or self.source.has_builder() or not os.path.exists(self.original)
        return own if in_place else self.original

    def include_folders(self) -> list[Any]:
        """A shader's, as nodes. A manifest has its own."""
        recipe = self.adapt(read_recipe(self.env))
        if recipe.front_end == "manifest":
            return [self.env.fs.Dir(folder) for folder in recipe.include_dirs]
        return include_nodes(self.env)

    def shader_signature(self) -> bytes:
        """Of a shader's includes and front compiler, as they are now."""
        if language_of(self.original):
            with suppress(OSError):  # Its action reports it.
                if shader := self.job(self.path()).shader:
                    return shader.digest().encode()
        return b""

    def recipe(self) -> Recipe:
        recipe = self.adapt(read_recipe(self.env))
        return follow_cc(self.env, recipe) if "o" in recipe.emit else recipe

    def signature(self) -> bytes:
        recipe = self.recipe()
        if recipe.debug:
            recipe = recipe._replace(options=recipe.options._replace(debug_path=self.path()))
        return _recipe_signature(recipe)

    def job(self, read_from: str) -> Job:
        """Raises OSError."""
        recipe = self.recipe()
        if recipe.validate:
            recipe = recipe._replace(
                spirv_val=find_program(self.env, "spirv_val", [recipe.spirv_val]) or recipe.spirv_val
            )
        text = read_piece(read_from, recipe, self.piece)
        outputs = tuple(target.get_internal_path() for target in self.targets)
        shader = None
        if language := language_of(self.original, text):
            found: dict[str, Any] = {language.setting: find_program(self.env, language.setting, language.programs)}
            recipe = recipe._replace(include_dirs=self._include_dirs(), **found)
            with suppress(CompileError, ValueError):  # The build meets it again, and reports it.
                shader = sources.snapshot_if_shader(self.path(), text, recipe)
        return Job(
            self.path(), recipe, outputs, text, self.label, self.piece, shader=shader, siblings_use=self.siblings.use
        )

    def _job_unless_generated(self) -> Job | None:
        """An include that is missing may be yet to be generated too. Raises OSError."""
        if self.source.has_builder():
            return None
        job = self.job(self.path())
        return None if job.shader and job.shader.lacks_includes() else job

    def _include_dirs(self) -> tuple[str, ...]:
        """Under a VariantDir a folder has two places: one for the user's files, and one for what is generated."""
        beside = [self.source.dir] if self.source.dir.srcnode() is not self.source.dir else []
        places = [place for folder in (*self.include_folders(), *beside) for place in (folder.srcnode(), folder)]
        return tuple(dict.fromkeys(place.get_internal_path() for place in places))


def read_piece(path: str, recipe: Recipe, piece: int | None) -> Text:
    """Raises OSError."""
    return read_text(path, recipe) if piece is None else b"".join(split_pieces(read_whole(path))[piece : piece + 1])


def peek(env: Any, source: Any, recipe: Recipe, piece: int | None) -> Text | None:
    """A source's text while targets are declared. None if it is generated, or if its action will fail to read it."""
    if not source.has_builder():
        with suppress(OSError):
            return read_piece(os.path.join(env.fs.Top.abspath, original_path(source)), recipe, piece)
    return None


def has_weights(env: Any, source: Any, recipe: Recipe, piece: int | None) -> bool:
    """SCons must know each target before it builds any."""
    text = None if language_of(source.name) else peek(env, source, recipe, piece)
    return text is not None and sources.has_weights(text, recipe)


def original_path(node: Any) -> str:
    """Like `node.srcnode()`, but it makes no node that a later Glob would find."""
    folder = node.dir.srcnode()
    if folder is node.dir:
        return str(node.get_internal_path())
    return str(os.path.normpath(os.path.join(folder.get_internal_path(), node.name)))


@lru_cache(maxsize=1024)
def _recipe_signature(recipe: Recipe) -> bytes:
    digests = [recipe_digest(recipe.options, kind) for kind in compiler_kinds(recipe.emit)]
    validator = recipe.spirv_val if recipe.validate else None
    return (
        make_key(*digests, ascii((recipe.emit, recipe.defines, recipe.variant, validator, recipe.werror)))
        .hex()
        .encode()
    )
