"""Writes a module as LLVM IR text, which names no target and needs only libc and libm."""

from spvforge.back.llvm.control_flow import BodyWriter, result_type
from spvforge.back.llvm.heap import HeapWriter
from spvforge.back.llvm.host import HostWriter
from spvforge.back.llvm.kernels import KernelWriter
from spvforge.back.llvm.module import ModuleText
from spvforge.back.llvm.standalone import write_call
from spvforge.back.llvm.types import spell
from spvforge.diagnostics import SourceError
from spvforge.ir.interface import Program
from spvforge.ir.nodes import DebugInfo, Function, Module, all_functions
from spvforge.options import Options, host_symbol, kernel_symbol
from spvforge.weights.format import header


def write_llvm(module: Module, options: Options, debug: DebugInfo | None = None, is_for_object: bool = False) -> str:
    text = ModuleText(debug, is_for_object)
    kernel_writer = HeapWriter if is_for_object else KernelWriter
    functions = all_functions(module)
    for function in functions:
        if function.linkage in ("export", "import"):
            text.symbols[function] = text.link(function.name, function.at)
    for function in functions:
        try:
            if function.kernel:
                kernel_writer(text, function, function.kernel).write(kernel_symbol(options, function.name))
            elif function.program:
                _write_program(text, function, function.program, options)
            else:
                _write_function(text, function)
        except SourceError as error:
            raise error.locate(function.at) from None
    return text.text()


def _write_program(text: ModuleText, function: Function, program: Program, options: Options) -> None:
    prefix = kernel_symbol(options, function.name)
    if program.gpu_kernels is not None:
        numbers = {name: number for number, name in enumerate(program.gpu_kernels)}
        entry = text.link(host_symbol(prefix, "gpu", options.target_number), function.at)
        HostWriter(text, function, numbers).write(entry)
        return
    entry = text.link(host_symbol(prefix, "cpu"), function.at)
    HostWriter(text, function, None).write(entry)
    weights_header = header(options.weights) if "weights" in function.ops else None
    write_call(text, program, entry, text.link(f"{prefix}_call", function.at), weights_header)


def _write_function(text: ModuleText, function: Function) -> None:
    params = function.block.params
    start = f"{result_type(function)} {text.internal(function, 'function')}"
    if function.linkage == "import":
        text.declarations[function.name] = f"declare {start}({', '.join(spell(param.type) for param in params)})"
        return
    writer = BodyWriter(text, function)
    writer.names.update((param, f"%arg{i}") for i, param in enumerate(params))
    linkage = "internal " if function.linkage == "internal" else ""
    writer.define(f"{linkage}{start}({', '.join(map(writer.typed, params))})", writer.block(function.block))
