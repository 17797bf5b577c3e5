"""Adds debug locations to the text of a function."""

from spvforge.ir.nodes import Function
from spvforge.llvm.module import ModuleText
from spvforge.llvm.types import quote

MARK = ";at "  # starts a line that gives the place of the instructions after it


def attach_locations(module: ModuleText, function: Function, lines: list[str]) -> list[str]:
    assert module.debug
    position = module.debug.position
    file = module.node(f'!DIFile(filename: {quote(module.debug.path)}, directory: "")')
    unit = module.node(
        f'distinct !DICompileUnit(language: DW_LANG_C, file: {file}, producer: "spvforge", emissionKind: FullDebug)'
    )
    version = module.node('!{i32 2, !"Debug Info Version", i32 3}')
    module.named_metadata = [f"!llvm.dbg.cu = !{{{unit}}}", f"!llvm.module.flags = !{{{version}}}"]
    first = position(max(function.at, 0))[0]
    scope = module.node(
        f"distinct !DISubprogram(name: {quote(function.name)}, file: {file}, line: {first}, unit: {unit}, "
        f"type: !DISubroutineType(types: !{{}}), spFlags: DISPFlagDefinition) ; {len(module.functions)}"
    )
    location = module.node(f"!DILocation(line: {first}, scope: {scope})")
    result = [f"{lines[0][:-1]}!dbg {scope} {{"]
    for line in lines[1:]:
        if not line.startswith(MARK):
            result.append(f"{line}, !dbg {location}" if line.startswith(" ") else line)
        elif (at := int(line.removeprefix(MARK))) >= 0:
            location = module.node("!DILocation(line: {}, column: {}, scope: {})".format(*position(at), scope))
    return result
