"""Cache keys. A key holds what changes an artifact's bytes, and nothing else: never a path or a time."""

import os
import re
import sys
from functools import cache, lru_cache

from spvforge.options import Options
from spvforge_cache.digests import digest


def make_key(*parts: str) -> bytes:
    return digest("\0".join(("spvforge 1", *parts)).encode())


@cache
def compiler_digest() -> str:
    """A digest of spvforge's own source, the same wherever it is installed."""
    package = os.path.dirname(os.path.dirname(__file__))
    parts = []
    for folder, subfolders, names in os.walk(package):
        subfolders[:] = sorted(name for name in subfolders if name.isidentifier() and name != "__pycache__")
        place = folder.removeprefix(package).replace(os.sep, "/")
        for name in sorted(names):
            if name.endswith((".py", "spvforge.h")) and not name.startswith("."):
                with open(os.path.join(folder, name), "rb", buffering=0) as file:
                    parts.append(digest(f"{place}/{name}\n".encode(), file.read()))
    return digest(*parts).hex()


@cache
def llvm_version() -> str:
    """llvmlite's version, which fixes LLVM's and is known without loading it. Empty if it is not installed."""
    try:
        import llvmlite
    except ImportError:
        return ""
    return str(llvmlite.__version__)


def program_identity(program: str) -> tuple[str, str]:
    """A digest that changes when the program does, wherever it is installed, and its `--version`. Raises OSError."""
    from spvforge.children import run_child  # Most cache hits start no process.

    # The program may be a wrapper, or do its work in a library, so its bytes alone do not identify it.
    done = run_child([program, "--version"])
    version = (done.stdout + done.stderr).decode(errors="replace")
    placeless = re.sub(r"(?m)^(InstalledDir|Configuration file): .*", "", version)
    with open(program, "rb") as file:
        return make_key(digest(file.read()).hex(), placeless).hex(), version


@lru_cache(maxsize=1024)
def recipe_digest(options: Options, kind: str) -> str:
    """A digest of all but the source that decides the artifact of that kind."""
    toolchain = [compiler_digest()]
    if kind == "o":
        import platform  # Other cache hits do without it.

        toolchain += [llvm_version(), options.triple or f"{platform.machine()} {sys.platform}"]
    else:
        options = options._replace(cpu=None, cpu_features="", triple=None)
    if kind in ("spv", "json"):
        options = options._replace(omits_cpu_code=False)
    if kind == "spv":
        options = options._replace(symbol_prefix="", symbol_stem="")
    return make_key(kind, ascii(options), *toolchain).hex()
