"""Runs a kernel or a program on .npy files, and saves what it writes or compares two devices."""

import argparse
import io
import operator
import os
import re
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from typing import IO, Any, NamedTuple

import numpy as np

from spvforge.back.c.kernel_table import is_struct, passed_arguments
from spvforge.build.outputs import write_file
from spvforge.cli.flags import UsageError
from spvforge.cli.profile import profile_table, profile_trace
from spvforge.cli.progress import ProgressBars
from spvforge.config.recipe import Recipe
from spvforge.diagnostics import suggest
from spvforge.runtime.arrays import PACKED_BITS, decoded, small_scalar
from spvforge.runtime.call import bind
from spvforge.runtime.comparison import differences, printed_differences
from spvforge.runtime.devices import DEVICES
from spvforge.runtime.loading import Kernel, Module, Program, load_with_recipe, prepare_run
from spvforge.runtime.recording import Recorder

# What `numpy.save` writes for float8_e5m2, and then cannot read.
_FLOAT8_HEADER = re.compile(rb"\A(.{10,12}\{'descr': )'[<>|]f1'", re.DOTALL)


class _Output(NamedTuple):
    element: str | None
    array: Any


class _RunFailed(Exception):
    """A program was called rightly, and ended with a message."""


def run_function(recipe: Recipe, arguments: argparse.Namespace) -> int:
    """Returns the exit status. Raises OSError or DeviceError."""
    outputs: dict[str, dict[str, _Output]] = {}
    printed: dict[str, bytes] = {}
    if is_profiled := bool(arguments.profile or arguments.trace):
        if arguments.compare:
            raise UsageError("a profile is of one device, so it cannot go with --compare")
        recipe = recipe._replace(debug=True)
    for device in DEVICES if arguments.compare else [arguments.device]:
        with warnings.catch_warnings(record=True) as caught, closing(ProgressBars(1)) as bars:
            module = load_with_recipe(arguments.source, device, recipe, arguments.threads, bars.watch)
        if not outputs:  # The second device has the same warnings.
            for warning in caught:
                print(warning.message, file=sys.stderr)
        function = _choose(module, arguments)
        try:
            if is_profiled:
                outputs[device] = _profile(function, arguments)
            elif arguments.compare and isinstance(function, Program):
                with _captured(printed, device):
                    outputs[device] = _call(function, arguments)
            else:
                outputs[device] = _call(function, arguments)
        except _RunFailed as error:
            print(f"spvforge: error: {error}", file=sys.stderr)
            return 1
    if arguments.output or not arguments.compare:
        _save(outputs[arguments.device], arguments)
    return _compare(outputs, printed, arguments) if arguments.compare else 0


def _profile(function: Kernel | Program, arguments: argparse.Namespace) -> dict[str, _Output]:
    """Gives the outputs of the first run. The later ones print nothing."""
    if isinstance(function, Kernel):
        raise UsageError("a profile lists the kernels of a program, and this is a lone kernel")
    recorder = Recorder(arguments.device)
    outputs = _call(function, arguments, recorder.record)
    with open(os.devnull, "wb") as nowhere, _printing_to(nowhere):
        for _ in range(arguments.runs):
            _call(function, arguments, recorder.record)
    print("\n".join(profile_table(recorder.runs, arguments.source)))
    if arguments.trace:
        _write(arguments.trace, profile_trace(recorder.runs, arguments.source))
    return outputs


@contextmanager
def _printing_to(file: IO[bytes]) -> Iterator[None]:
    usual = os.dup(1)
    os.dup2(file.fileno(), 1)
    try:
        yield
    finally:
        os.dup2(usual, 1)
        os.close(usual)


@contextmanager
def _captured(printed: dict[str, bytes], device: str) -> Iterator[None]:
    """Keeps what compiled code prints. That of the first device is also shown."""
    with tempfile.TemporaryFile() as file:
        try:
            with _printing_to(file):
                yield
        finally:
            file.seek(0)
            printed[device] = file.read()
            if len(printed) == 1:
                sys.stdout.buffer.write(printed[device])
                sys.stdout.flush()


def _choose(module: Module, arguments: argparse.Namespace) -> Kernel | Program:
    """A file has programs beside kernels only if they were named."""
    programs = [name for name in module if isinstance(module[name], Program)]
    kind, wanted = "program" if programs and not arguments.kernel else "kernel", arguments.kernel
    names = programs if kind == "program" else [name for name in module if name not in programs]
    if not names:
        advice = "" if wanted else "; to run a function on the host, name it with --program"
        raise UsageError(f"{arguments.source} has no kernel{advice}")
    if wanted is None and len(names) > 1:
        raise UsageError(f"choose one with --{kind}: {', '.join(names)}")
    if wanted is not None and wanted not in names:
        raise UsageError(
            f"there is no kernel '{wanted}'{suggest(wanted, names) or '; choose from ' + ', '.join(names)}"
        )
    function: Kernel | Program = module[wanted or names[0]]
    return function


def _call(
    function: Kernel | Program, arguments: argparse.Namespace, make: Callable[[Callable[[], Any]], Any] = operator.call
) -> dict[str, _Output]:
    """The buffers that it wrote and its results, by name. `make` makes the call, once it is prepared."""
    described, results = passed_arguments(function.reflection), function.reflection.get("results", [])
    try:
        texts = map(str, bind(function.reflection, *_split_values(arguments)))
        values = [_read_value(argument, text) for argument, text in zip(described, texts)]
        if isinstance(function, Kernel):
            pushed = _read_array(arguments.push_constants).tobytes() if arguments.push_constants else b""
            call = partial(function, *values, grid=arguments.grid, block=arguments.block, push_constants=pushed)
        elif arguments.grid or arguments.block or arguments.push_constants:
            raise ValueError("--grid, --block and --push-constants are for kernels; a program sizes its own launches")
        else:
            call = partial(_run_program, prepare_run(function, values))
        # On another thread, since one that is in a driver does not notice Ctrl-C.
        returned = ThreadPoolExecutor(1).submit(make, call).result()
    except (TypeError, ValueError) as error:
        raise UsageError(error) from None
    outputs: dict[str, _Output] = {}
    for each, value in zip([*results, *described], [*([returned] if len(results) == 1 else returned or ()), *values]):
        if "write" in each["access"]:
            outputs[each["name"] + "_" * (each["name"] in outputs)] = _Output(each["element"], value)
    return outputs


def _run_program(run: Callable[[], Any]) -> Any:
    try:
        return run()
    except ValueError as error:
        raise _RunFailed(error) from None


def _split_values(arguments: argparse.Namespace) -> tuple[list[str], dict[str, str]]:
    """Those given by position, and by name."""
    positional, named = [], {}
    for text in arguments.values:
        name, equals, value = text.partition("=")
        if not equals or os.path.exists(text):
            positional.append(text)
        elif name in named:
            raise UsageError(f"'{name}' is given twice")
        else:
            named[name] = value
    return positional, named


def _read_value(argument: dict[str, Any], text: str) -> Any:
    if argument["kind"] == "buffer" or is_struct(argument) or text.endswith(".npy"):
        array = _read_array(text)
        # A file keeps only the size of a type of ml_dtypes.
        name = "bf16" if argument["element"] == "bf16" else small_scalar(argument)
        if array.dtype.str != ("|V2" if name == "bf16" else "|V1"):
            return array
        if name and argument["kind"] == "scalar":
            return decoded(array, name)
        return array if argument["element"] in PACKED_BITS else array.view(f"u{array.itemsize}")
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
            content = _FLOAT8_HEADER.sub(rb"\1'|V1'", file.read())
            array = np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
        except (ValueError, MemoryError) as error:
            raise ValueError(f"{path} is not a .npy file of numbers: {error}") from None
    return array.astype(array.dtype.newbyteorder("="), order="C")


def _save(outputs: dict[str, _Output], arguments: argparse.Namespace) -> None:
    for name, (_, array) in outputs.items():
        file_name = re.sub(r"[^\w$.-]", "_", name)
        path = os.path.join(arguments.output or "", f"{file_name}.out.npy")
        content = io.BytesIO()
        np.save(content, array.view("uint8") if array.dtype.name == "float8_e5m2" else array)
        _write(path, content.getvalue())
        print(f"{name}: {path}")


def _write(path: str, content: bytes) -> None:
    try:
        write_file(path, content)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None


def _compare(outputs: dict[str, dict[str, _Output]], printed: dict[str, bytes], arguments: argparse.Namespace) -> int:
    agree, tolerances = True, (arguments.rtol, arguments.atol)
    for name, (element, cpu) in outputs["cpu"].items():
        lines = differences(name, element, cpu, outputs["vulkan"][name].array, *tolerances)
        print("\n".join(lines) or f"{name}: all {cpu.size} elements agree")
        agree = agree and not lines
    if any(printed.values()):
        lines = printed_differences(printed["cpu"], printed["vulkan"], *tolerances)
        print("\n".join(lines) or "printed: both devices agree")
        agree = agree and not lines
    return 0 if agree else 1
