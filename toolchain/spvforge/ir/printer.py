"""Shows the kernel IR as text, which `reader` reads back.

    $0: ptr<[4 x f32], Workgroup> = global
    kernel @twice(%0: ptr<[? x f32, stride 4], Buffer>) Kernel(...) {
      %1: i32 = builtin('GlobalInvocationId', 0)
      %2: i1 = ult %1, 8:i32
      if %2 {
        ...
        yield
      } {
        yield
      }
      yield
    }

An attribute is its record's fields, in Python's notation, after the op's name. A constant vector is its elements in
brackets, or one number for all of them, as in `0:<4 x i32>`.
"""

import math
from collections.abc import Iterable

from spvforge.ir.floats import float_value
from spvforge.ir.nodes import Block, Exit, Function, Module, Nest, Value, all_functions, results_of, signed, splatted
from spvforge.ir.types import BOOL, VOID


def print_module(module: Module) -> str:
    printer = _Printer()
    functions = [printer.function(function) for function in all_functions(module)]
    return "\n".join([*printer.global_lines, *functions])


def _fields(record: tuple[object, ...]) -> str:
    """A record's fields as text, without those that have their default.

    Fields with a default are named if that leaves a gap, or if they are flags.
    """
    names: tuple[str, ...] = getattr(record, "_fields")  # noqa: B009
    defaults: dict[str, object] = getattr(record, "_field_defaults")  # noqa: B009
    stated = [(name, value) for name, value in zip(names, record) if name not in defaults or value != defaults[name]]
    in_order = [name for name, _ in stated] == list(names[: len(stated)]) and not isinstance(record[0], bool)
    return ", ".join(
        _datum(value) if in_order or name not in defaults else f"{name}={_datum(value)}" for name, value in stated
    )


def _datum(value: object) -> str:
    if not isinstance(value, tuple):
        return repr(value)
    if hasattr(value, "_fields"):
        return f"{type(value).__name__}({_fields(value)})"
    return f"({', '.join(map(_datum, value))}{',' if len(value) == 1 else ''})"


def _scalar(value: Value) -> str:
    if value.type is BOOL:
        return "true" if value.literal else "false"
    if value.type.kind == "int":
        return f"{signed(value)}:{value.type}"
    number = float_value(value.literal, value.type)
    return f"{hex(value.literal) if math.isnan(number) else number}:{value.type}"


class _Printer:
    def __init__(self) -> None:
        self.global_lines: list[str] = []
        self._symbols: dict[Function, str] = {}
        self._globals: dict[Value, str] = {}
        self._locals: dict[Value, str] = {}
        self._labels: dict[Block, str] = {}
        self._variable_lines: list[str] = []

    def function(self, function: Function) -> str:
        self._locals, self._labels, self._variable_lines = {}, {}, []
        symbol = f"@{function.name if function.name.isidentifier() else repr(function.name)}"
        if symbol in self._symbols.values():  # internal functions may share a name
            symbol = f"@{f'{function.name}.{len(self._symbols)}'!r}"
        self._symbols[function] = symbol
        heading = f"{function.linkage} {symbol}({self._defined(function.block.params)})"
        if function.result_types:
            heading += f" -> {', '.join(map(str, function.result_types))}"
        if interface := function.kernel or function.program:
            heading += f" {_datum(interface)}"
        if function.linkage == "import":
            return f"{heading}\n"
        body = self._block(function.block, "  ")
        return "\n".join([f"{heading} {{", *self._variable_lines, *body, "}", ""])

    def _defined(self, values: Iterable[Value]) -> str:
        return ", ".join(f"{self._locals.setdefault(value, f'%{len(self._locals)}')}: {value.type}" for value in values)

    def _label(self, block: Block) -> str:
        return self._labels.setdefault(block, f"^{len(self._labels)}")

    def _operands(self, values: Iterable[Value]) -> str:
        return ", ".join(map(self._operand, values))

    def _operand(self, value: Value) -> str:
        if value.op == "const":
            return _scalar(value)
        if value.op == "undef":
            return f"undef:{value.type}"
        if value.op == "aggregate" and (each := splatted(value)) and each.op == "const":
            return f"{_scalar(each).partition(':')[0]}:{value.type}"
        if value.op == "aggregate":
            return f"[{self._operands(value.args)}]:{value.type}"
        if value.op in ("global", "spec"):
            if value not in self._globals:
                definition = self._operation(value)
                self._globals[value] = f"${len(self._globals)}"
                self.global_lines.append(f"{self._globals[value]}: {value.type} = {definition}")
            return self._globals[value]
        if value.op == "variable" and value not in self._locals:
            self._variable_lines.append(f"  {self._defined([value])} = variable")
        return self._locals.get(value, "%?")

    def _operation(self, value: Value) -> str:
        attr, name = value.attr, value.op
        if isinstance(attr, Function):
            name = f"{name} {self._symbols[attr]}"
        elif attr is not None and (fields := _fields(attr)):
            name = f"{name}({fields})"
        return f"{name} {self._operands(value.args)}".rstrip()

    def _block(self, block: Block, indent: str) -> list[str]:
        lines = []
        for value in block.body:
            operation = self._operation(value)
            results = [result for result in results_of(value) if result.type is not VOID]
            lines.append(indent + (f"{self._defined(results)} = {operation}" if results else operation))
            for nested in value.blocks if isinstance(value, Nest) else ():
                label = f" {self._label(nested)}" if value.op == "graph" else ""
                params = f" ({self._defined(nested.params)})" if nested.params else ""
                lines[-1] += f" {{{label}{params}"
                lines += [*self._block(nested, indent + "  "), indent + "}"]
        return [*lines, indent + self._exit(block.exit)]

    def _exit(self, exit: Exit) -> str:
        numbers = exit.cases or exit.weights
        name = f"{exit.op}({', '.join(map(str, numbers))})" if numbers else exit.op
        operands = list(map(self._operand, [exit.selector, *exit.args] if exit.selector else exit.args))
        operands += [f"{self._label(edge.target)}({self._operands(edge.args)})" for edge in exit.edges]
        return f"{name} {', '.join(operands)}".rstrip()
