"""Writes a kernel's typed launch function, which passes its parameters on to `spvforge_launch`."""

from spvforge.back.c.kernel_table import Reflected, is_index, is_struct, push_block_size
from spvforge.back.c.text import braces, local_name
from spvforge.float_formats import FORMATS

SCALAR_TYPES = {
    "i1": "bool", "i8": "int8_t", "i16": "int16_t", "i32": "int32_t", "i64": "int64_t",
    "f16": "spvforge_f16", "bf16": "spvforge_bf16", "f32": "float", "f64": "double",
    **{name: f"spvforge_{name}" for name in FORMATS},
}  # fmt: skip


def define_launch(kernel: Reflected) -> list[str]:
    """The parameters are the device, the grid, the block if the host chooses it, and each argument with its `?`s."""
    symbol = kernel["symbol"]
    taken = {"device", "grid", "block", "push_constants", f"{symbol}_kernel"}
    names = [local_name(argument["name"], taken) for argument in kernel["arguments"]]
    block = "NULL" if kernel["workgroup_size"] else "block"
    rows = [["spvforge_device *device", "const uint32_t grid[3]"]]
    rows[0] += [] if kernel["workgroup_size"] else ["const uint32_t block[3]"]
    values, constants = [], []
    for name, argument in zip(names, kernel["arguments"]):
        parameter, value = declare_parameter(name, argument)
        rows.append([parameter] if parameter else [])
        values.append(value)
    for constant in kernel["constants"]:
        constants.append(constant_name(names[constant["argument"]], constant["role"], constant["dimension"], taken))
        rows[1 + constant["argument"]].append(f"int64_t {constants[-1]}")

    body = []
    passed_values, passed_constants = "NULL", "NULL"
    if values:
        passed_values = local_name("values", taken)
        body.append(f"    const void *const {passed_values}[] = {braces(values)};")
    if constants:
        passed_constants = local_name("constants", taken)
        body.append(f"    const int64_t {passed_constants}[] = {braces(constants)};")
    elif push_block_size(kernel):
        passed_constants = "push_constants"
        rows.append(["const void *push_constants"])
    return [
        f"static inline spvforge_status {symbol}_launch(",
        ",\n".join("    " + ", ".join(row) for row in rows if row) + ") {",
        *body,
        f"    return spvforge_launch(device, &{symbol}_kernel, grid, {block}, {passed_values}, {passed_constants});",
        "}",
    ]


def constant_name(argument: str, role: str, dimension: int, taken: set[str]) -> str:
    return local_name(f"{argument.rstrip('_')}_{role}{'' if role == 'offset' else dimension}", taken)


def declare_parameter(name: str, argument: Reflected) -> tuple[str, str]:
    """Its declaration, and what `spvforge_launch` takes for it."""
    element, count = argument["element"], argument["element_count"]
    if argument.get("storage") == "unused":
        return "", "NULL"
    if not element:
        return f"spvforge_buffer *{name}", name
    if argument["kind"] == "buffer":
        return f"spvforge_{element}_buffer {name}", f"{name}.buffer"
    if is_struct(argument):
        return f"const void *{name} /* {count} bytes */", name
    if count > 1:
        return f"const {SCALAR_TYPES[element]} {name}[{count}]", name
    return f"{'int64_t' if is_index(argument) else SCALAR_TYPES[element]} {name}", f"&{name}"
