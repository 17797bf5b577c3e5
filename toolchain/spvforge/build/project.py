"""Turns a manifest into jobs: each source of each set, for each of its targets and variants."""

import os
from collections.abc import Collection
from glob import escape, glob

from spvforge.build.jobs import Job, plan_jobs
from spvforge.build.siblings import as_siblings
from spvforge.config.manifest import KernelSet, Manifest, Pattern
from spvforge.config.recipe import PROGRAM_SETTINGS, Recipe
from spvforge.diagnostics import CompileError, Diagnostic


def plan_project(manifest: Manifest, output: str, outer: Recipe, only: Collection[str] | None = None) -> list[Job]:
    """Outputs are `<output>/<target>/<the source's path>[.<variant>].<kind>`. Raises CompileError."""
    if not manifest.kernels:
        message = "it lists nothing to build; add 'kernels:', with an item such as '- sources: \"*.mlir\"'"
        raise CompileError([Diagnostic("error", message)], manifest.path)
    root = os.path.dirname(manifest.path)
    jobs = []
    for kernels in manifest.kernels:
        sources = _find_sources(manifest, kernels, output)
        own = []
        for target, common in kernels.recipes.items():
            if only and target not in only:
                continue
            common = with_checks_and_programs(common, outer)
            for variant, defines in (kernels.variants or {"": ()}).items():
                recipe = common.with_variant(variant, defines)
                label = f"target {target}" + (f", variant {variant}" if variant else "")
                for source in sources:
                    inside = [part for part in os.path.splitext(source)[0].split(os.sep) if part != os.pardir]
                    base = os.path.normpath(os.path.join(output, target, *inside)) + (f".{variant}" if variant else "")
                    own += plan_jobs(os.path.normpath(os.path.join(root, source)), recipe, base, label)
        jobs += as_siblings(own)
    return jobs


def with_checks_and_programs(stated: Recipe, outer: Recipe) -> Recipe:
    """All that a manifest's recipe takes from the flags or the variables."""
    return stated._replace(
        validate=stated.validate or outer.validate,
        werror=stated.werror or outer.werror,
        **{setting: getattr(outer, setting) for setting in PROGRAM_SETTINGS},
    )


def _paths(root: str, pattern: str) -> set[str]:
    return {os.path.normpath(os.path.join(root, name)) for name in glob(pattern, root_dir=root, recursive=True)}


def _find_sources(manifest: Manifest, kernels: KernelSet, output: str) -> list[str]:
    """Relative to the manifest's folder. What an earlier build wrote is not a source."""
    root = os.path.abspath(os.path.dirname(manifest.path))
    written = tuple(
        os.path.join(os.path.abspath(output), target, "") for each in manifest.kernels for target in each.recipes
    )

    def matches(pattern: str) -> set[str]:
        return {
            os.path.relpath(path, root)
            for path in _paths(root, pattern)
            if not os.path.isdir(path) and (path.endswith(".mlir") or not path.startswith(written))
        }

    found: set[str] = set()
    for pattern in kernels.sources:
        _check_folders(manifest, root, pattern, kernels.exclude)
        if not (names := matches(pattern.glob)):
            raise CompileError([pattern.unmatched], manifest.path)
        found |= names
    return sorted(found.difference(*map(matches, kernels.exclude)))


def _check_folders(manifest: Manifest, root: str, pattern: Pattern, exclude: list[str]) -> None:
    """`glob` passes over a folder that it cannot list, and the build would then succeed without its kernels."""
    parts = pattern.glob.split("/")
    for count, part in enumerate(parts):
        if escape(part) == part:  # It has no wildcard.
            continue
        listed = parts[: count + 1] if part == "**" else parts[:count]  # the folders in which this wildcard looks
        for folder in sorted(_paths(root, "".join(f"{each}/" for each in listed))):
            if not os.access(folder, os.R_OK | os.X_OK) and not any(folder in _paths(root, each) for each in exclude):
                name = os.path.relpath(folder, root)
                message = f"cannot list the folder '{name}'; make it readable, or name it under 'exclude'"
                raise CompileError([pattern.unmatched._replace(message=message)], manifest.path)
