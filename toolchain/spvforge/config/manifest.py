"""Reads `spvforge.yaml`: its targets, and its sets of kernels."""

import os
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from yaml import Node

from spvforge.config.recipe import (
    PROGRAM_SETTINGS,
    SETTINGS,
    NamedTarget,
    Recipe,
    SettingError,
    make_recipe,
    read_choice,
    read_count,
    read_name,
    read_variant,
)
from spvforge.config.yaml_document import Document
from spvforge.diagnostics import Diagnostic, suggest
from spvforge.spec.capabilities import CAPABILITIES
from spvforge.target import LIMITS, canonical_capability, parse_target

_VERSIONS = {"vulkan": ("1.0", "1.1", "1.2", "1.3"), "opencl": ("1.2", "2.0", "3.0")}
_TARGET_KEYS = ("api", "version", "capabilities", "extensions", "limits", "index_bits")
_OPTION_KEYS = tuple(name for name in SETTINGS if name not in PROGRAM_SETTINGS)
_SET_KEYS = ("sources", "exclude", "targets", "variants", *_OPTION_KEYS)

# The extensions that bring no capability, so that the table of capabilities does not know them.
_PLAIN_EXTENSIONS = (
    "SPV_KHR_no_integer_wrap_decoration",
    "SPV_KHR_non_semantic_info",
    "SPV_KHR_storage_buffer_storage_class",
    "SPV_KHR_subgroup_uniform_control_flow",
    "SPV_KHR_maximal_reconvergence",
)


class Pattern(NamedTuple):
    glob: str
    unmatched: Diagnostic  # the error to give if it matches nothing


class KernelSet(NamedTuple):
    sources: list[Pattern]
    exclude: list[str]
    recipes: dict[str, Recipe]  # by the name of the target
    variants: dict[str, tuple[tuple[str, str], ...]]


class Manifest(NamedTuple):
    path: str
    output: str  # relative to the manifest's folder
    targets: dict[str, NamedTarget]
    kernels: list[KernelSet]


@cache
def read_manifest(path: str) -> Manifest:
    """Raises CompileError at the first thing that is wrong."""
    document = Document(path)
    top = document.mapping(document.root, ("version", "output", "targets", "kernels"))
    if "version" in top:
        document.scalar(top["version"], lambda text: read_choice(text, ("1",)))
    targets = {
        name: _read_target(document, node) for name, node in document.mapping(top.get("targets"), read_name).items()
    }
    kernels = [_read_set(document, node, targets) for node in document.sequence(top.get("kernels"))]
    output = document.scalar(top["output"], os.path.normpath) if "output" in top else "build"
    return Manifest(path, output, targets, kernels)


def find_target(name: str, targets: Mapping[str, NamedTarget]) -> NamedTarget:
    """One of a manifest's, or else a standard one. Raises ValueError."""
    if name in targets:
        return targets[name]
    try:
        return NamedTarget(parse_target(name))
    except ValueError as error:
        if hint := suggest(name, targets):
            raise ValueError(f"unknown target '{name}'{hint}") from None
        if targets and "+" not in name:
            raise ValueError(f"{error}, and the manifest's: {', '.join(targets)}") from None
        raise


def _read_target(document: Document, node: Node) -> NamedTarget:
    if document.is_scalar(node):
        return NamedTarget(document.scalar(node, parse_target))
    fields = document.mapping(node, _TARGET_KEYS, required=("api", "version"))
    api = document.scalar(fields["api"], lambda text: read_choice(text, tuple(_VERSIONS)))
    name = api + document.scalar(fields["version"], lambda text: read_choice(text, _VERSIONS[api]))

    def capability(text: str) -> str:
        parse_target(f"{name}+{canonical_capability(text)}")  # Not every version can have it.
        return text

    suffixes = [document.scalar(item, capability) for item in document.sequence(fields.get("capabilities"))]
    suffixes += [document.scalar(item, _extension) for item in document.sequence(fields.get("extensions"))]
    limits = {}
    for limit, value in document.mapping(fields.get("limits"), LIMITS).items():
        if limit != "max_compute_workgroup_size":
            limits[limit] = [document.scalar(value, lambda text: 0 if text == "0" else read_count(text))]
        elif len(sizes := document.sequence(value)) == 3:
            limits[limit] = [document.scalar(size, read_count) for size in sizes]
        else:
            raise document.error(value, "expected three sizes, such as [1024, 1024, 64]")
    target = parse_target("+".join([name, *suffixes]))
    target = target._replace(limits=tuple(sorted((limit, tuple(values)) for limit, values in limits.items())))
    bits = fields.get("index_bits")
    return NamedTarget(target, document.scalar(bits, SETTINGS["index_bits"]) if bits else None)


def _extension(name: str) -> str:
    known = {*_PLAIN_EXTENSIONS, *(each for _, _, extensions in CAPABILITIES.values() for each in extensions)}
    if name not in known:
        raise ValueError(f"unknown SPIR-V extension '{name}'{suggest(name, known)}")
    return name


def _read_set(document: Document, node: Node, targets: Mapping[str, NamedTarget]) -> KernelSet:
    fields = document.mapping(node, _SET_KEYS, required=("sources",))
    sources = []
    for item in document.sequence(fields["sources"]):
        glob = document.scalar(item, str)
        sources.append(Pattern(glob, document.diagnostic(item, f"no file matches '{glob}'")))
    exclude = [document.scalar(item, str) for item in document.sequence(fields.get("exclude"))]
    chosen = {
        document.scalar(item, str): document.scalar(item, lambda name: find_target(name, targets))
        for item in document.sequence(fields.get("targets"))
    }
    if "targets" not in fields:
        chosen = dict(targets) or {"default": NamedTarget(None)}
    settings = {name: _read_setting(document, name, fields[name]) for name in fields if name in _OPTION_KEYS}
    try:
        recipes = {name: make_recipe({**settings, "target": target}, "manifest") for name, target in chosen.items()}
    except SettingError as error:
        raise document.error(fields[error.setting], error.message) from None
    variants = {}
    for name, variant in document.mapping(fields.get("variants"), read_name).items():
        try:
            variants[name] = read_variant(_read_setting(document, "defines", variant))
        except ValueError as error:
            raise document.error(variant, str(error)) from None
    return KernelSet(sources, exclude, recipes, variants)


def _read_setting(document: Document, name: str, node: Node) -> object:
    if name in ("defines", "spec"):
        return {key: document.scalar(value, str) for key, value in document.mapping(node, str).items()}
    if name == "include_dirs":
        folders = [document.scalar(item, str) for item in document.sequence(node)]
        return [os.path.join(os.path.dirname(document.path), folder) for folder in folders]
    if name in ("emit", "workgroup_size", "programs", "cpu") and not document.is_scalar(node):
        return [document.scalar(item, str) for item in document.sequence(node)]
    return document.scalar(node, str)
