"""What Mesa's RADV makes of a SPIR-V kernel for an AMD GPU. It compiles without the hardware, and runs nothing."""

import json
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from harness.devices import vulkan
from harness.devices.launch import Argument, Launch
from spvforge.spec.opcodes import ENUMS, OPCODES

FAMILY = "navi21"  # RDNA 2, as in a Radeon RX 6800

_PACKAGE = "mesa-vulkan-drivers"
_UNPACKED = Path(__file__).parents[1] / ".dev" / "radv"
_ADVICE = f"this needs Mesa's RADV; install the package {_PACKAGE}, or your system's counterpart"


class Statistics(NamedTuple):
    instructions: int
    vector_registers: int  # as allocated, which is in steps
    scalar_registers: int
    spilled: int  # registers of both kinds
    scratch: int  # bytes of private memory for a subgroup
    workgroup_memory: int
    subgroups: int  # that fit in one SIMD unit at a time
    reported: dict[str, int]  # all that the driver tells, under its own names


def _unpack_package() -> None:
    """Needs no root. The libraries that the driver links with must be installed."""
    if not shutil.which("apt-get"):
        sys.exit(_ADVICE)
    _UNPACKED.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=_UNPACKED.parent) as scratch:
        for command in (f"apt-get download {_PACKAGE}", f"dpkg -x {_PACKAGE}*.deb files"):
            done = subprocess.run(command, shell=True, cwd=scratch, capture_output=True, text=True)
            if done.returncode:
                sys.exit(f"{done.stderr}{_ADVICE}")
        library = next(Path(scratch, "files").rglob("libvulkan_radeon.so"))
        folder = Path(scratch, "radv")
        folder.mkdir()
        library.rename(folder / library.name)
        described = {"library_path": f"./{library.name}", "api_version": "1.3.0"}
        (folder / "radeon_icd.json").write_text(json.dumps({"file_format_version": "1.0.0", "ICD": described}))
        folder.rename(_UNPACKED)


def driver() -> Path:
    """The system's, or else that of Debian's or Ubuntu's package, which is unpacked under .dev/."""
    if installed := sorted(Path("/usr/share/vulkan/icd.d").glob("radeon_icd*.json")):
        return installed[-1]
    if not _UNPACKED.exists():
        _unpack_package()
    return _UNPACKED / "radeon_icd.json"


def _bindings(code: bytes) -> list[Argument]:
    """All buffers of the module. Each is taken for a storage buffer."""
    words, position = memoryview(code).cast("I"), 5
    decorations: dict[int, dict[int, int]] = {}
    while position < len(words):
        if words[position] == 4 << 16 | OPCODES["Decorate"]:
            decorations.setdefault(words[position + 1], {})[words[position + 2]] = words[position + 3]
        position += words[position] >> 16
    set, binding = (ENUMS["Decoration"][name] for name in ("DescriptorSet", "Binding"))
    places = sorted({(each.get(set, 0), each[binding]) for each in decorations.values() if binding in each})
    return [Argument(0, 0, 0, {"storage": "storage_buffer", "set": set, "binding": binding}) for set, binding in places]


def _compile(kernel: tuple[bytes, str]) -> Statistics:
    launch = Launch(*kernel, [], _bindings(kernel[0]), bytes(128), 32, (1, 1, 1), (1, 1, 1), False, {})
    with ExitStack() as cleanup:
        try:
            dispatch = vulkan.Dispatch(launch, cleanup)
        except RuntimeError as error:
            sys.exit(f"{error}: {_ADVICE}")
        found = dispatch.statistics()
    spilled = found["Spilled VGPRs"] + found["Spilled SGPRs"]
    sizes = (found[name] for name in ("Scratch size", "LDS size", "Subgroups per SIMD"))
    return Statistics(found["Instructions"], found["VGPRs"], found["SGPRs"], spilled, *sizes, found)


def _choose_driver(path: Path, family: str) -> None:
    os.environ.update(VK_DRIVER_FILES=str(path), RADV_FORCE_FAMILY=family, MESA_SHADER_CACHE_DISABLE="true")


def statistics(kernels: Iterable[tuple[bytes, str]], family: str = FAMILY) -> list[Statistics]:
    """For each module and entry point. With RADV_DEBUG=shaders, the driver also prints the machine code."""
    context = multiprocessing.get_context("spawn")  # this process may have another driver
    with ProcessPoolExecutor(1, context, _choose_driver, (driver(), family)) as process:
        return list(process.map(_compile, kernels))
