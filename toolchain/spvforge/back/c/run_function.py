"""Writes a program's typed functions, which pass their parameters on to `spvforge_run` and `spvforge_result_sizes`."""

from typing import NamedTuple

from spvforge.back.c.kernel_table import Reflected, is_index
from spvforge.back.c.launch_function import SCALAR_TYPES, constant_name, declare_parameter
from spvforge.back.c.text import braces, local_name


class _Passed(NamedTuple):
    """An argument or a result, as a function takes it."""

    parameter: str  # empty if the function does not take the value itself
    value: str  # for the runtime
    constants: list[str]  # the names of an argument's `?`s
    sizes: list[str]  # and of a result's


def define_run(program: Reflected) -> list[str]:
    """`_run` takes the device, each argument with its `?`s, and each result.

    `_sizes` takes the same without device and buffers, and a place for each `?` of the results. Where those depend on
    data, `_run` takes the places instead.
    """
    symbol = program["symbol"]
    taken = {"device", "values", "constants", "sizes", "status", f"{symbol}_program"}
    described = program["arguments"] + program["results"]
    names = [local_name(each["name"], taken) for each in described]
    arguments = [_Passed(*declare_parameter(name, each), [], []) for name, each in zip(names, program["arguments"])]
    for constant in program["constants"]:
        i = constant["argument"]
        arguments[i].constants.append(constant_name(names[i], constant["role"], constant["dimension"], taken))
    results = [_result(name, each, taken) for name, each in zip(names[len(arguments) :], program["results"])]
    if not (program["has_sizes"] and any(result.sizes for result in results)):
        return _function(symbol, "run", arguments + results)
    scalars = [
        each if argument["kind"] == "scalar" else each._replace(parameter="", value="NULL")
        for each, argument in zip(arguments, described)
    ]
    return [
        *_function(symbol, "run", arguments + [each._replace(sizes=[]) for each in results]),
        *_function(symbol, "sizes", scalars + [each._replace(parameter="", value="NULL") for each in results]),
    ]


def _result(name: str, result: Reflected, taken: set[str]) -> _Passed:
    if result["kind"] == "buffer":
        sizes = [constant_name(name, "size", d, taken) for d, size in enumerate(result["shape"]) if size is None]
        return _Passed(*declare_parameter(name, result), [], sizes)
    type, count = "int64_t" if is_index(result) else SCALAR_TYPES[result["element"]], result["element_count"]
    return _Passed(f"{type} {name}[{count}]" if count > 1 else f"{type} *{name}", name, [], [])


def _function(symbol: str, ending: str, passed: list[_Passed]) -> list[str]:
    rows = [["spvforge_device *device"]] if ending == "run" else []
    for parameter, _, own_constants, own_sizes in passed:
        numbers = [*(f"int64_t {name}" for name in own_constants), *(f"int64_t *{name}" for name in own_sizes)]
        rows.append([parameter, *numbers] if parameter else numbers)
    constants = [name for each in passed for name in each.constants]
    sizes = [name for each in passed for name in each.sizes]
    arrays = {
        "values": passed and f"const void *const values[] = {braces(each.value for each in passed)};",
        "constants": constants and f"const int64_t constants[] = {braces(constants)};",
        "sizes": sizes and f"int64_t sizes[{len(sizes)}] = {{0}};",
    }
    callee = "spvforge_run(device, " if ending == "run" else "spvforge_result_sizes("
    call = f"{callee}&{symbol}_program, {', '.join(name if line else 'NULL' for name, line in arrays.items())})"
    given_back = [f"if ({name}) *{name} = sizes[{i}];" for i, name in enumerate(sizes)]
    end = [f"spvforge_status status = {call};", *given_back, "return status;"] if sizes else [f"return {call};"]
    return [
        f"static inline spvforge_status {symbol}_{ending}(",
        ",\n".join("    " + ", ".join(row) for row in rows if row) + ") {",
        *(f"    {line}" for line in (*arrays.values(), *end) if line),
        "}",
    ]
