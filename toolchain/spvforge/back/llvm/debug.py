"""Adds debug locations, and a kernel's arguments, to the text of a function."""

from spvforge.back.llvm.module import MARK, ModuleText
from spvforge.back.llvm.types import quote, spell
from spvforge.ir.interface import Argument
from spvforge.ir.nodes import Function
from spvforge.ir.types import FLOATS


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
    # A kernel's entries have no locations, so inlining into them would drop these.
    result = [f"{lines[0][:-1]}!dbg {scope} {{", lines[1]]
    for line in [*_name_arguments(module, function, f"scope: {scope}, file: {file}, line: {first}"), *lines[2:]]:
        if not line.startswith(MARK):
            result.append(f"{line}, !dbg {location}" if line.startswith(" ") else line)
        elif (at := int(line.removeprefix(MARK))) >= 0:
            location = module.node("!DILocation(line: {}, column: {}, scope: {})".format(*position(at), scope))
    return result


def _name_arguments(module: ModuleText, function: Function, place: str) -> list[str]:
    """The lines that show a kernel's arguments: a buffer as a pointer to its scalars, a lone scalar as its value."""
    lines, arguments = [], function.kernel.arguments if function.kernel else ()
    for i, (param, argument) in enumerate(zip(function.block.params, arguments)):
        type, expression = _scalar_type(module, argument), ""
        if param.type.kind == "vector":
            continue
        if argument.kind == "buffer" or argument.element_count > 1 or not argument.element:
            type = module.node(f"!DIDerivedType(tag: DW_TAG_pointer_type, baseType: {type}, size: 64)")
        elif param.type.kind == "pointer":
            expression = "DW_OP_deref"
        variable = module.node(f"!DILocalVariable(name: {quote(argument.name)}, arg: {i + 1}, {place}, type: {type})")
        intrinsic = module.declare("llvm.dbg.value", "void", "metadata, metadata, metadata")
        operands = (f"{spell(param.type)} %arg{i}", variable, f"!DIExpression({expression})")
        lines.append(f"  call void {intrinsic}({', '.join(f'metadata {each}' for each in operands)})")
    return lines


def _scalar_type(module: ModuleText, argument: Argument) -> str:
    """The node of an argument's scalar type. Debuggers differ on floats of 16 bits or fewer, so those show as bits."""
    name = argument.element or "i8"
    encoding = {"i1": "boolean", "f32": "float", "f64": "float"}.get(name, "unsigned" if name in FLOATS else "signed")
    bits = max(FLOATS[name].bits if name in FLOATS else int(name[1:]), 8)
    return module.node(f'!DIBasicType(name: "{name}", size: {bits}, encoding: DW_ATE_{encoding})')
