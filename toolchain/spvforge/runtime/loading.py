"""`spvforge.load`: a file's kernels as functions of NumPy arrays."""

import json
import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from spvforge.back.c.kernel_table import Reflected, passed_arguments
from spvforge.build.in_memory import build_file
from spvforge.config.recipe import Recipe, make_recipe, read_choice
from spvforge.diagnostics import DeviceError, suggest
from spvforge.runtime import cpu
from spvforge.runtime.call import Call, Signature
from spvforge.runtime.devices import DEVICES
from spvforge.runtime.vulkan import VulkanCode

_OPTIONS = (
    "target defines index_bits workgroup_size subgroup_size restrict fast_math demote_f64 scalars spec programs "
    "debug".split()
)

Size = int | Sequence[int] | None


class Kernel:
    """Call it with the kernel's arguments, by position or name. It writes its results into the arrays."""

    def __init__(self, reflection: Reflected, signature: Signature, launch: Callable[[Call], None]) -> None:
        self.reflection = reflection
        self._signature = signature
        self._launch = launch

    def __call__(
        self, /, *positional: Any, grid: Size = None, block: Size = None, push_constants: bytes = b"", **named: Any
    ) -> None:
        pushed = push_constants if type(push_constants) is bytes else memoryview(push_constants).tobytes()
        self._launch(self._signature.call(positional, named, grid, block, pushed))

    def __repr__(self) -> str:
        arguments = ", ".join(f"{each['name']}: {each['type']}" for each in passed_arguments(self.reflection))
        return f"<kernel {self.reflection['name']}({arguments})>"


class Module:
    """A file's kernels, as attributes and as items. It has no public names of its own, so none hides a kernel."""

    def __init__(self, kernels: dict[str, Kernel]) -> None:
        self.__kernels = kernels

    def __getitem__(self, name: str) -> Kernel:
        return self.__kernels[name]

    def __getattr__(self, name: str) -> Kernel:
        kernels: dict[str, Kernel] = vars(self).get("_Module__kernels", {})
        if name not in kernels:
            hint = suggest(name, kernels) or f"; the kernels are {', '.join(kernels) or 'none'}"
            raise AttributeError(f"there is no kernel '{name}'{hint}")
        return kernels[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.__kernels)

    def __dir__(self) -> list[str]:
        return list(self.__kernels)


def load_file(path: str | os.PathLike[str], device: str, options: Mapping[str, object]) -> Module:
    for name in options:
        if name not in _OPTIONS:
            raise TypeError(f"load() has no option '{name}'{suggest(name, _OPTIONS)}")
    return load_with_recipe(os.fspath(path), read_choice(device, DEVICES), make_recipe(options, "python"))


def load_with_recipe(path: str, device: str, recipe: Recipe) -> Module:
    """Raises OSError, CompileError or DeviceError."""
    options = recipe.options._replace(triple=None)
    if device == "cpu" and not options.cpu:
        native = make_recipe({"cpu": "native"}).options
        options = options._replace(cpu=native.cpu, cpu_features=native.cpu_features)
    kinds = ("spv", "json", "o") if device == "cpu" else ("spv", "json")
    artifacts, diagnostics, _ = build_file(path, recipe._replace(options=options), kinds)
    for diagnostic in diagnostics:
        warnings.warn(diagnostic.render(path), stacklevel=4)
    reflection = json.loads(artifacts["json"])
    if not reflection["kernels"]:
        return Module({})
    if device == "vulkan" and reflection["api"] != "vulkan":
        raise DeviceError(f"{path} is compiled for OpenCL; to run it on Vulkan, give a target such as vulkan1.2")
    kernels, bits = reflection["kernels"], reflection["index_bits"]
    if device == "cpu":
        symbols = cpu.link(artifacts["o"], [name for each in kernels for name in cpu.kernel_symbols(each)])
        launches = [cpu.CpuKernel(each, bits, symbols).launch for each in kernels]
    else:
        launches = [VulkanCode(path, artifacts).launch] * len(kernels)
    return Module(
        {
            each["name"]: Kernel(each, Signature(each, bits, recipe.front_end), launch)
            for each, launch in zip(kernels, launches)
        }
    )
