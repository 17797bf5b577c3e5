"""Launches a kernel on .npy files, and saves what it writes or compares two devices."""

import argparse
import io
import os
import re
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np

from spvforge.back.c.kernel_table import passed_arguments
from spvforge.build.outputs import write_file
from spvforge.cli.flags import UsageError
from spvforge.config.recipe import Recipe
from spvforge.diagnostics import suggest
from spvforge.runtime.call import bind
from spvforge.runtime.comparison import differences
from spvforge.runtime.devices import DEVICES
from spvforge.runtime.loading import Kernel, Module, load_with_recipe


def run_kernel(recipe: Recipe, arguments: argparse.Namespace) -> int:
    """Returns the exit status. Raises OSError or DeviceError."""
    results: dict[str, dict[str, Any]] = {}
    for device in DEVICES if arguments.compare else [arguments.device]:
        with warnings.catch_warnings(record=True) as caught:
            kernel = _choose(load_with_recipe(arguments.source, device, recipe), arguments)
        if not results:  # The second device has the same warnings.
            for warning in caught:
                print(warning.message, file=sys.stderr)
        results[device] = _launch(kernel, arguments)
    if arguments.output or not arguments.compare:
        _save(results[arguments.device], arguments)
    return _compare(kernel, results, arguments) if arguments.compare else 0


def _choose(module: Module, arguments: argparse.Namespace) -> Kernel:
    names, wanted = list(module), arguments.kernel
    if not names:
        raise UsageError(f"{arguments.source} has no kernel")
    if wanted is None and len(names) > 1:
        raise UsageError(f"choose one with --kernel: {', '.join(names)}")
    if wanted is not None and wanted not in names:
        raise UsageError(
            f"there is no kernel '{wanted}'{suggest(wanted, names) or '; choose from ' + ', '.join(names)}"
        )
    return module[wanted or names[0]]


def _launch(kernel: Kernel, arguments: argparse.Namespace) -> dict[str, Any]:
    """The buffers that the kernel wrote, by name."""
    described = passed_arguments(kernel.reflection)
    positional, named = [], {}
    for text in arguments.values:
        name, equals, value = text.partition("=")
        if not equals or os.path.exists(text):
            positional.append(text)
        elif name in named:
            raise UsageError(f"'{name}' is given twice")
        else:
            named[name] = value
    try:
        texts = map(str, bind(kernel.reflection, positional, named))
        values = [_read_value(argument, text) for argument, text in zip(described, texts)]
        pushed = _read_array(arguments.push_constants).tobytes() if arguments.push_constants else b""
        # On another thread, since one that is in a driver does not notice Ctrl-C.
        launch = partial(kernel, *values, grid=arguments.grid, block=arguments.block, push_constants=pushed)
        ThreadPoolExecutor(1).submit(launch).result()
    except (TypeError, ValueError) as error:
        raise UsageError(error) from None
    return {argument["name"]: value for argument, value in zip(described, values) if "write" in argument["access"]}


def _read_value(argument: dict[str, Any], text: str) -> Any:
    if argument["kind"] == "buffer" or text.endswith(".npy"):
        array = _read_array(text)
        # A file keeps only the size of a bfloat16.
        return array.view("uint16") if argument["element"] == "bf16" and array.dtype.str == "|V2" else array
    try:
        if argument["element"][0] != "i":
            return [float(part) for part in text.split(",")]
        return [int(part == "true") if part in ("true", "false") else int(part, 0) for part in text.split(",")]
    except ValueError:
        raise ValueError(f"'{argument['name']}' is {argument['type']}, which '{text}' is not") from None


def _read_array(path: str) -> Any:
    """Order and byte order are how a file was saved, not what it means."""
    with open(path, "rb") as file:
        try:
            array = np.lib.format.read_array(io.BytesIO(file.read()), allow_pickle=False)
        except (ValueError, MemoryError) as error:
            raise ValueError(f"{path} is not a .npy file of numbers: {error}") from None
    return array.astype(array.dtype.newbyteorder("="), order="C")


def _save(written: dict[str, Any], arguments: argparse.Namespace) -> None:
    for name, array in written.items():
        file_name = re.sub(r"[^\w$.-]", "_", name)
        path = os.path.join(arguments.output or "", f"{file_name}.out.npy")
        content = io.BytesIO()
        np.save(content, array)
        try:
            write_file(path, content.getvalue())
        except OSError as error:
            raise OSError(error.errno, error.strerror, path) from None
        print(f"{name}: {path}")


def _compare(kernel: Kernel, results: dict[str, dict[str, Any]], arguments: argparse.Namespace) -> int:
    elements = {argument["name"]: argument["element"] for argument in kernel.reflection["arguments"]}
    agree = True
    for name, cpu in results["cpu"].items():
        lines = differences(name, elements[name], cpu, results["vulkan"][name], arguments.rtol, arguments.atol)
        print("\n".join(lines) or f"{name}: all {cpu.size} elements agree")
        agree = agree and not lines
    return 0 if agree else 1
