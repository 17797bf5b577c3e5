"""Imports run one way, from the front ends down to the IR."""

import ast
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
PACKAGE = ROOT / "toolchain" / "spvforge"

# A module may import from its own folder, and from the layers before its own.
LAYERS = [
    "spec diagnostics limits",
    "target",
    "options",
    "ir",
    "passes",
    "front back",
    "compiler",
    "config",
    "build",
    "runtime",
    "api",
    "__init__",
    "cli scons",
    "__main__",
]
RANKS = {name: rank for rank, names in enumerate(LAYERS) for name in names.split()}


def imports(path):
    """The parts of spvforge that a file imports, anywhere in it."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            package, part, *_ = f"{prefix}{alias.name}.".split(".")
            if package == "spvforge":
                yield part if part in RANKS else "__init__"


def test_each_layer_imports_only_lower_ones():
    upward = [
        f"{path.relative_to(PACKAGE)} imports {part}"
        for path in sorted(PACKAGE.rglob("*.py"))
        for own in [path.relative_to(PACKAGE).parts[0].removesuffix(".py")]
        for part in set(imports(path))
        if part != own and RANKS[part] >= RANKS[own]
    ]
    assert not upward


def test_the_store_knows_nothing_of_the_compiler():
    assert not [part for path in (ROOT / "cache").rglob("*.py") for part in imports(path)]


def test_a_cache_hit_imports_none_of_the_compiler(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "spvforge", "compile", ROOT / "examples/quickstart"]
    environment = os.environ | {"SPVFORGE_CACHE_DIR": str(tmp_path / "cache")}
    cold, warm = (subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True) for _ in "12")
    assert "1 cached" in warm.stdout
    for layer in ("front", "ir", "passes", "compiler"):
        assert f"spvforge.{layer}" in cold.stderr
        assert f"spvforge.{layer}" not in warm.stderr
    assert not {"rich", "yaml", "urllib3", "numpy", "llvmlite"} & set(warm.stderr.split())
