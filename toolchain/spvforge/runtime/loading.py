"""`spvforge.load`: a file's kernels and programs as functions of arrays."""

import json
import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from spvforge.back.c.kernel_table import Reflected, is_index, passed_arguments, public_kernels
from spvforge.build.in_memory import Built, build_file, read_sparingly
from spvforge.build.shaders.languages import language_of
from spvforge.build.sources import may_have_programs
from spvforge.build.watching import Watcher, unwatched
from spvforge.config.recipe import FrontEnd, Recipe, make_recipe, read_choice
from spvforge.diagnostics import DeviceError, suggest
from spvforge.runtime import cpu, vulkan
from spvforge.runtime.arrays import Passed
from spvforge.runtime.c_runtime import Tables, runtime
from spvforge.runtime.call import Call, Geometry, Signature
from spvforge.runtime.devices import DEVICES, read_threads
from spvforge.runtime.programs import CpuProgram, VulkanProgram, Weights
from spvforge.runtime.vulkan_device import locked_device
from spvforge.target import default_target

_OPTIONS = (
    "target defines index_bits workgroup_size subgroup_size restrict fast_math demote_f64 scalars spec programs "
    "debug threads cpu include_dirs werror".split()
)

Size = int | Sequence[int] | None
_Launch = Callable[[Call], None]
_Run = Callable[[list[Passed], list[int]], Any]


class Kernel:
    """Call it with the kernel's arguments, by position or name. It writes its results into the arrays."""

    def __init__(self, reflection: Reflected, signature: Signature, launch: _Launch) -> None:
        self.reflection = reflection
        self._signature = signature
        self._geometry = Geometry(reflection)
        self._launch = launch

    def __call__(
        self, /, *positional: Any, grid: Size = None, block: Size = None, push_constants: bytes = b"", **named: Any
    ) -> None:
        pushed = push_constants if type(push_constants) is bytes else memoryview(push_constants).tobytes()
        arguments, constants = self._signature.take(positional, named)
        self._launch(self._geometry.call(arguments, constants, grid, block, pushed))
        self._signature.write_back(arguments)

    def __repr__(self) -> str:
        return f"<kernel {_heading(self.reflection)}>"


class Program:
    """Call it with the program's arguments, by position or name. It gives its result, or a tuple of several."""

    def __init__(self, reflection: Reflected, signature: Signature, run: _Run) -> None:
        self.reflection = reflection
        self._signature = signature
        self._run = run

    def __call__(self, /, *positional: Any, **named: Any) -> Any:
        arguments, constants = self._signature.take(positional, named)
        results = self._run(arguments, constants)
        self._signature.write_back(arguments)
        return results

    def __repr__(self) -> str:
        results = ", ".join(each["type"] for each in self.reflection["results"])
        return f"<program {_heading(self.reflection)} -> ({results})>"


def prepare_run(program: Program, arguments: Sequence[object]) -> Callable[[], Any]:
    """Checks the call now, so that whatever the result raises is a failure of the run."""
    return partial(program._run, *program._signature.take(arguments, {}))


def _heading(function: Reflected) -> str:
    arguments = ", ".join(f"{each['name']}: {each['type']}" for each in passed_arguments(function))
    return f"{function['name']}({arguments})"


class Module:
    """A file's kernels and programs, as attributes and as items. It has no public names that could hide one."""

    def __init__(self, functions: Mapping[str, Kernel | Program]) -> None:
        self.__functions = functions

    def __getitem__(self, name: str) -> Any:
        return self.__functions[name]

    def __getattr__(self, name: str) -> Any:
        functions: dict[str, Kernel | Program] = vars(self).get("_Module__functions", {})
        if name not in functions:
            hint = suggest(name, functions) or f"; the file has {', '.join(functions) or 'none'}"
            raise AttributeError(f"there is no kernel or program '{name}'{hint}")
        return functions[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.__functions)

    def __dir__(self) -> list[str]:
        return list(self.__functions)


def load_file(path: str | os.PathLike[str], device: str, options: Mapping[str, object]) -> Module:
    for name in options:
        if name not in _OPTIONS:
            raise TypeError(f"load() has no option '{name}'{suggest(name, _OPTIONS)}")
    try:
        threads = 0 if options.get("threads") is None else read_threads(options["threads"])
    except ValueError as error:
        raise ValueError(f"threads: {error}") from None
    return load_with_recipe(os.fspath(path), read_choice(device, DEVICES), make_recipe(options, "python"), threads)


def load_with_recipe(path: str, device: str, recipe: Recipe, threads: int = 0, watch: Watcher = unwatched) -> Module:
    """With 0 `threads`, the CPU uses all usable cores. Raises OSError, CompileError or DeviceError."""
    built = _build(path, device, recipe, watch)
    for diagnostic in built.warnings:
        warnings.warn(diagnostic.render(path), stacklevel=4)
    return link_module(path, built, device, threads, recipe.front_end)


def link_module(path: str, built: Built, device: str, threads: int, front_end: FrontEnd) -> Module:
    reflection = json.loads(built.artifacts["json"])
    kernels, programs = public_kernels(reflection), reflection.get("programs", [])
    if not kernels and not programs:
        return Module({})
    if device == "vulkan" and reflection["api"] != "vulkan":
        raise DeviceError(f"{path} is compiled for OpenCL; to run it on Vulkan, give a target such as vulkan1.2")
    if reasons := [kernel["gpu_only"] for kernel in kernels if "gpu_only" in kernel]:
        raise DeviceError(f"only your own Vulkan code can launch {path}: {reasons[0]}")
    bits = reflection["index_bits"]
    launches, runs = (
        _on_cpu(path, built, reflection, threads) if device == "cpu" else _on_vulkan(path, built, reflection)
    )
    functions: dict[str, Kernel | Program] = {}
    for kernel, launch in zip(kernels, launches):
        functions[kernel["name"]] = Kernel(kernel, Signature(kernel, bits, device, front_end), launch)
    for program, run in zip(programs, runs):
        wide = [{**each, "element": "i64"} if is_index(each) else each for each in program["arguments"]]
        signature = Signature({**program, "arguments": wide}, bits, device, front_end)
        functions[program["name"]] = Program(program, signature, run)
    return Module(functions)


def _build(path: str, device: str, recipe: Recipe, watch: Watcher) -> Built:
    """A file of kernels keeps the options that the command has, so that each finds what the other cached."""
    text, options = read_sparingly(path, recipe), recipe.options._replace(triple=None)
    needs_object = device == "cpu"
    if has_programs := not language_of(path) and may_have_programs(text, options):
        options, needs_object = options._replace(devices=("cpu" if device == "cpu" else "gpu",)), True
    if device == "cpu" and not options.cpu:
        native = make_recipe({"cpu": "native"}).options
        options = options._replace(cpu=native.cpu, cpu_features=native.cpu_features)
    kinds = ("spv", "json", "o") if needs_object else ("spv", "json")
    with ThreadPoolExecutor(1) as beside:
        if has_programs or device == "vulkan":
            beside.submit(runtime, device == "vulkan")  # Its first build takes seconds. Linking meets any error again.
        built = build_file(path, recipe._replace(options=options), kinds, text, watch)
    if device == "vulkan" and not options.target:
        reflection = json.loads(built.artifacts["json"])
        if reflection["api"] != "vulkan" and "programs" in reflection:  # Its callers do not see a program's target.
            options = options._replace(target=default_target(), index_bits=reflection["index_bits"])
            return build_file(path, recipe._replace(options=options), kinds, text, watch)
    return built


def _weights(built: Built, reflection: Reflected) -> Weights:
    return Weights(built.weights, sum(each["has_weights"] for each in reflection.get("programs", ())) > 1)


def _on_cpu(path: str, built: Built, reflection: Reflected, threads: int) -> tuple[list[_Launch], list[_Run]]:
    """Only programs need the C runtime."""
    launches: list[_Launch] = []
    if kernels := public_kernels(reflection):
        symbols = cpu.link(built.artifacts["o"], [name for each in kernels for name in cpu.kernel_symbols(each)])
        launches = [cpu.CpuKernel(each, reflection["index_bits"], symbols, threads).launch for each in kernels]
    if "programs" not in reflection:
        return launches, []
    tables = Tables(path, built.artifacts, "cpu")
    weights = _weights(built, reflection)
    return launches, [CpuProgram(each, tables, weights, threads).run for each in reflection["programs"]]


def _on_vulkan(path: str, built: Built, reflection: Reflected) -> tuple[list[_Launch], list[_Run]]:
    with locked_device():
        pass  # A missing device is an error when loading.
    tables = Tables(path, built.artifacts, "gpu")
    launches: list[_Launch] = [partial(vulkan.launch, tables)] * len(public_kernels(reflection))
    weights = _weights(built, reflection)
    return launches, [VulkanProgram(each, tables, weights).run for each in reflection.get("programs", ())]
