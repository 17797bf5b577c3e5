"""Imports run one way, from the front ends down to the IR, and no modules import each other."""

import ast
import os
import subprocess
import sys
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

from spvforge.front.registry import DIALECTS

ROOT = Path(__file__).parent.parent

# For each package, its layers. A module may import from its own part, and from the layers before its own.
LAYERS = {
    "spvforge": [
        "spec diagnostics limits children float_formats",
        "target interning recursion",
        "options",
        "ir",
        "weights",
        "passes",
        "tensors",
        "front back",
        "shaders",
        "compiler",
        "config",
        "build",
        "runtime",
        "api",
        "__init__",
        "cli scons",
        "__main__",
    ],
    "spvforge.front": [
        "__init__ syntax old_spellings",
        "lower",
        "abi",
        "dialects",
        "spirv",
        "registry",
        "program_roots ignored_attributes",
        "roots",
        "weights",
        "reader",
    ],
    "spvforge.front.spirv": ["__init__ lower", "text", "dialect", "binary"],
}


def find_modules(*packages):
    """The file of each module, by its full name. That of a package ends in `.__init__`."""
    return {
        ".".join(path.relative_to(package.parent).with_suffix("").parts): path
        for package in packages
        for path in sorted(package.rglob("*.py"))
    }


def named_in_imports(module, path):
    """The dotted names in all import statements of a file, also those in functions or only for type checking."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            relative_to = module.split(".")[: -node.level] if node.level else []
            source = ".".join([*relative_to, node.module] if node.module else relative_to)
            yield from (f"{source}.{alias.name}" for alias in node.names)


def loaded_by(name, importer, modules):
    """The modules that importing `name` runs: the one that defines it, and the packages on the way there."""
    parts = name.split(".")
    prefixes = [".".join(parts[:length]) for length in range(1, len(parts) + 1)]
    found = [module for prefix in prefixes for module in (prefix, f"{prefix}.__init__") if module in modules]
    on_the_way = [package for package in found[:-1] if not importer.startswith(package.removesuffix("__init__"))]
    return on_the_way + found[-1:]


def import_graph(modules):
    return {
        module: {loaded for name in named_in_imports(module, path) for loaded in loaded_by(name, module, modules)}
        for module, path in modules.items()
    }


def find_cycle(graph):
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1]
    return None


MODULES = find_modules(ROOT / "toolchain" / "spvforge", ROOT / "cache" / "spvforge_cache")
IMPORTS = import_graph(MODULES)
# The registry imports these by their names, when a source needs them.
IMPORTS["spvforge.front.registry"] |= {
    loaded for name in DIALECTS.values() for loaded in loaded_by(name, "spvforge.front.registry", MODULES)
}


def test_no_modules_import_each_other():
    cycle = find_cycle(IMPORTS)
    assert not cycle, " is imported by ".join(cycle)


@pytest.mark.parametrize(
    "back",
    [
        "import p.a",
        "from p import a",
        "from .a import name",
        "def late():\n    from p.a import name",
        "if TYPE_CHECKING:\n    from p.a import Name",
        "import p.inner.innocent",
    ],
)
def test_a_cycle_is_found_however_it_is_written(tmp_path, back):
    files = {"__init__": "", "a": "import p.b", "b": "", "inner/__init__": "import p.a", "inner/innocent": ""}
    (tmp_path / "p" / "inner").mkdir(parents=True)
    for name, text in files.items():
        (tmp_path / "p" / f"{name}.py").write_text(text)
    assert not find_cycle(import_graph(find_modules(tmp_path / "p")))
    (tmp_path / "p" / "b.py").write_text(back)
    assert {"p.a", "p.b"} <= set(find_cycle(import_graph(find_modules(tmp_path / "p"))))


@pytest.mark.parametrize("package", LAYERS)
def test_each_layer_imports_only_lower_ones(package):
    ranks = {part: rank for rank, layer in enumerate(LAYERS[package]) for part in layer.split()}
    prefix = f"{package}."
    parts = {module: module.removeprefix(prefix).split(".")[0] for module in MODULES if module.startswith(prefix)}
    assert set(parts.values()) == set(ranks)
    upward = [
        f"{module} imports {imported}"
        for module, part in parts.items()
        for imported in sorted(IMPORTS[module] & parts.keys())
        if parts[imported] != part and ranks[parts[imported]] >= ranks[part]
    ]
    assert not upward


def test_the_shared_lowering_names_no_op_or_attribute_of_a_dialect():
    prefixes = tuple(f"{dialect}." for dialect in DIALECTS)
    named = [
        f"{module}: {node.value}"
        for module, path in MODULES.items()
        if module.startswith("spvforge.front.lower.")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Constant) and str(node.value).startswith(prefixes)
    ]
    assert not named


def test_the_store_knows_nothing_of_the_compiler():
    imported = {other for module in MODULES if module.startswith("spvforge_cache.") for other in IMPORTS[module]}
    assert not [module for module in imported if module.startswith("spvforge.")]


def test_a_cache_hit_imports_none_of_the_compiler(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "spvforge", "compile", ROOT / "examples/quickstart"]
    environment = os.environ | {"SPVFORGE_CACHE_DIR": str(tmp_path / "cache")}
    cold, warm = (subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True) for _ in "12")
    assert "1 cached" in warm.stdout
    for layer in ("front", "ir", "passes", "compiler"):
        assert f"spvforge.{layer}" in cold.stderr
        assert f"spvforge.{layer}" not in warm.stderr
    assert not {"rich", "yaml", "urllib3", "numpy", "llvmlite"} & set(warm.stderr.split())
