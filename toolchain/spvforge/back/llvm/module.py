"""What the functions of one LLVM module share: globals, declarations and metadata."""

from spvforge.back.llvm.types import image, quote, symbol
from spvforge.diagnostics import SourceError
from spvforge.ir import types
from spvforge.ir.attributes import Global
from spvforge.ir.nodes import DebugInfo, Function, Value

ALIGNMENT = 16  # of all memory that a kernel declares
MARK = ";at "  # under -g, starts a line that gives the place of the instructions after it


class ModuleText:
    """A module in the making. Names that the compiler makes start with `spvforge.`, so that they meet no C name."""

    def __init__(self, debug: DebugInfo | None, is_for_object: bool) -> None:
        self.debug = debug
        self.is_for_object = is_for_object
        self.globals: list[str] = []
        self.functions: list[str] = []
        self.declarations: dict[str, str] = {}
        self.metadata: dict[str, int] = {}
        self.named_metadata: list[str] = []
        self.symbols: dict[Function | Value | bytes, str] = {}
        self.linked: dict[str, int] = {}  # the names that others see, and where the source defines them

    def link(self, name: str, at: int) -> str:
        """The symbol of a name that is exported or imported."""
        if name.startswith(("llvm.", "spvforge.")):
            raise SourceError(f"the name '{name}' is reserved in LLVM IR", at)
        if name in self.linked:
            raise SourceError(
                f"two functions would have the symbol '{name}'", at, [("the other is here", self.linked[name])]
            )
        self.linked[name] = at
        return symbol(name)

    def internal(self, what: Function | Value | bytes, kind: str) -> str:
        return self.symbols.setdefault(what, f"@spvforge.{kind}.{len(self.symbols)}")

    def declare(self, name: str, result: str, parameters: str) -> str:
        """The symbol of an intrinsic, or of a function of the C library."""
        if name in self.linked:
            raise SourceError(f"this needs the C library's '{name}', but the file has a function of that name")
        self.declarations[name] = f"declare {result} @{name}({parameters})"
        return f"@{name}"

    def node(self, text: str) -> str:
        return f"!{self.metadata.setdefault(text, len(self.metadata))}"

    def string(self, data: bytes) -> str:
        if data not in self.symbols:
            text = quote(data + b"\0")
            self.globals.append(
                f"{self.internal(data, 'text')} = private unnamed_addr constant [{len(data) + 1} x i8] c{text}"
            )
        return self.symbols[data]

    def aligned_bytes(self, data: bytes) -> str:
        name = f"@spvforge.data.{len(self.globals)}"
        self.globals.append(
            f"{name} = private unnamed_addr constant [{len(data)} x i8] c{quote(data)}, align {ALIGNMENT}"
        )
        return name

    def variable(self, value: Value) -> str:
        """The symbol of a global of the kernel IR, which is defined when it is first asked for."""
        if value not in self.symbols:
            name, linkage, *_ = value.attribute(Global)
            self.symbols[value] = self.internal(value, "global") if linkage == "internal" else self.link(name, value.at)
            self.globals.append(f"{self.symbols[value]} = {_definition(value, linkage)}, align {ALIGNMENT}")
        return self.symbols[value]

    def text(self) -> str:
        nodes = [f"!{number} = {text}" for text, number in self.metadata.items()]
        parts = (
            "\n".join(self.globals),
            *self.functions,
            "\n".join(self.declarations.values()),
            "\n".join(self.named_metadata + nodes),
        )
        return "\n\n".join(filter(None, parts)) + "\n"


def _definition(variable: Value, linkage: str) -> str:
    """A global as an array of bytes. Each thread has its own Workgroup and Private ones."""
    words = {"internal": ["private"], "import": ["external"], "export": []}[linkage]
    if variable.type.space in (types.WORKGROUP, types.PRIVATE):
        words.append("thread_local")
    words.append("constant" if variable.type.space == types.CONSTANT else "global")
    words.append(f"[{types.size_of(variable.type.element)} x i8]")
    if linkage != "import":
        words.append(f"c{quote(image(variable.args[0]))}" if variable.args else "zeroinitializer")
    return " ".join(words)
