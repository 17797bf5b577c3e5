"""Shows the kernel IR as text, for `--print-ir-after`."""

from collections.abc import Iterable

from spvforge.ir.floats import float_value
from spvforge.ir.nodes import Block, Function, Module, Nest, Value, all_functions, signed


def print_module(module: Module) -> str:
    return "\n".join(_Printer(function).text() for function in all_functions(module))


class _Printer:
    def __init__(self, function: Function) -> None:
        self.function = function
        self.numbers: dict[Value | Block, int] = {}
        self.lines: list[str] = []
        self.unplaced: list[str] = []

    def text(self) -> str:
        function = self.function
        results = f" -> {', '.join(map(str, function.result_types))}" if function.result_types else ""
        heading = f"{function.linkage} @{function.name}({self.defined(function.block.params)}){results}"
        if function.linkage != "import":
            self.block(function.block, "  ")
        return "\n".join([heading, *self.unplaced, *self.lines, ""])

    def number(self, node: Value | Block) -> int:
        return self.numbers.setdefault(node, len(self.numbers))

    def name(self, value: Value) -> str:
        if value.op == "const":
            return str(float_value(value.attr, value.type) if value.type.kind == "float" else signed(value))
        if value.op in ("aggregate", "undef"):
            return f"[{self.names(value.args)}]" if value.args else "undef"
        if value.op in ("variable", "global", "spec") and value not in self.numbers:
            self.unplaced.append(f"  {self.defined([value])} = {value.op} {self.names(value.args)}".rstrip())
        return f"%{self.number(value)}"

    def names(self, values: Iterable[Value]) -> str:
        return ", ".join(map(self.name, values))

    def defined(self, values: Iterable[Value]) -> str:
        return ", ".join(f"%{self.number(value)}: {value.type}" for value in values)

    def block(self, block: Block, indent: str) -> None:
        for value in block.body:
            results = value.results if isinstance(value, Nest) else [value] if value.type.kind != "void" else []
            attr = f"@{value.attr.name}" if value.op == "call" else "" if value.attr is None else f"{{{value.attr}}}"
            words = (f"{self.defined(results)} =" if results else "", value.op, attr, self.names(value.args))
            self.lines.append(indent + " ".join(filter(None, words)))
            for nested in value.blocks if isinstance(value, Nest) else ():
                self.lines.append(f"{indent}^{self.number(nested)}({self.defined(nested.params)}):")
                self.block(nested, indent + "  ")
        exit = block.exit
        edges = " ".join(f"^{self.number(edge.target)}({self.names(edge.args)})" for edge in exit.edges)
        selector = self.name(exit.selector) + ":" if exit.selector else ""
        words = (exit.op, selector, str(exit.cases or ""), self.names(exit.args) + edges)
        self.lines.append(indent + " ".join(filter(None, words)))
