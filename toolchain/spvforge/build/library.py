"""What a library of kernels holds, how each part is compiled and where its files are, for any build system.

Paths start at the library's folder, and have `/` on every system.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from spvforge.back.c.header import Code, Module, library_texts
from spvforge.back.c.program_table import WeightsPlace
from spvforge.build.shaders.languages import language_of
from spvforge.build.sources import has_weights, may_have_programs
from spvforge.config.recipe import Recipe
from spvforge.options import c_identifier
from spvforge.weights.text import Text

Defines = tuple[tuple[str, str], ...]


class Part(NamedTuple):
    """A member as compiled for one target."""

    target: str
    label: str
    files: dict[str, str]  # by kind
    has_cpu: bool  # If not, its object has only programs' host functions, and is an empty file where there are none.
    stem: str
    defines: Defines
    options: dict[str, Any]

    def adapt(self, recipe: Recipe) -> Recipe:
        """Its recipe, from the one that the user gave for its target."""
        recipe = recipe.with_variant(self.stem, self.defines).emitting(tuple(self.files))
        return recipe._replace(options=recipe.options._replace(**self.options))

    def linked_object(self) -> str:
        """No linker takes an empty file, so without CPU code a copy or a blank object stands for the object."""
        return self.files["spv"].removesuffix("spv") + ("o" if self.has_cpu else "hosts.o")


class Member(NamedTuple):
    """One source, in one variant."""

    source: str  # for messages
    stem: str
    weights: WeightsPlace
    parts: list[Part]


class Library:
    """`targets` are names in order of preference. One empty name stands for the target of the recipe."""

    def __init__(self, name: str, prefix: str | None, targets: Sequence[str], cpu: bool, embeds_weights: bool) -> None:
        self.name = name
        self.prefix = prefix or f"{name}_"
        self.targets = tuple(targets)
        self.cpu = cpu
        self.embeds_weights = embeds_weights
        self.private = f"{name}.spvforge"  # for intermediate files
        self.c_files = (f"{name}.h", f"{self.private}/host/words.c", f"{self.private}/host/table.c")
        self.members: list[Member] = []
        self._taken: set[str] = set()

    def add(self, source: str, stem: str, label: str, defines: Defines, recipe: Recipe, text: Text | None) -> Member:
        """`recipe` is for the first target. A source whose `text` is not known gets every file that it could need."""
        file_stem = stem
        while file_stem.casefold() in self._taken:  # An archive has no folders to tell two members apart.
            file_stem += "+"
        self._taken.add(file_stem.casefold())
        recipe = recipe.with_variant(stem, defines)
        is_shader = language_of(source) is not None
        may_have_hosts = not is_shader and (not self.cpu or len(self.targets) > 1)
        needs_hosts = may_have_hosts and (text is None or may_have_programs(text, recipe.options))
        weights, place = "", WeightsPlace()
        if not is_shader and (text is None or has_weights(text, recipe)):
            weights, place = self._place_weights(file_stem)
        parts = []
        for number, target in enumerate(self.targets):
            has_cpu = self.cpu and not number
            base = f"{self.private}/target{number}/{file_stem}" if number else f"{self.private}/{file_stem}"
            files = {kind: f"{base}.{kind}" for kind in ("spv", "json", *(["o"] if has_cpu or needs_hosts else []))}
            files |= {"weights": weights} if weights and not number else {}
            options: dict[str, Any] = {"symbol_prefix": self.prefix, "omits_cpu_code": True}
            options |= {"devices": ("gpu",), "target_number": number} if needs_hosts and not has_cpu else {}
            own_label = f"target {target} {label}".strip() if target else label
            parts.append(Part(target, own_label, files, has_cpu, stem, defines, options))
        self.members.append(Member(f"{source} ({label})" if label else source, stem, place, parts))
        return self.members[-1]

    def parts(self) -> Iterator[Part]:
        return (part for member in self.members for part in member.parts)

    def c_texts(self, read: Callable[[str], bytes]) -> Sequence[str]:
        """Of the `c_files`, once the parts are compiled. Raises ValueError if their C names or their data clash."""
        modules = []
        for source, stem, weights, parts in self.members:
            codes = [Code(read(part.files["json"]), read(part.files["spv"]), part.target) for part in parts]
            modules.append(Module(source, self.prefix + stem, codes, weights))
        return library_texts(self.name, modules, ("cpu", "gpu") if self.cpu else ("gpu",))

    def _place_weights(self, file_stem: str) -> tuple[str, WeightsPlace]:
        """Their file, and where the programs find them."""
        if self.embeds_weights:
            symbol = c_identifier(f"{self.prefix}weights_{os.fsencode(file_stem).hex()}")  # for any two stems
            return f"{self.private}/{file_stem}.weights", WeightsPlace(symbol=symbol)
        name = f"{self.prefix}{file_stem}.weights"
        return name, WeightsPlace(file=name)
