"""The ops of the spirv dialect that make up a module: functions, entry points, variables, constants and regions."""

from typing import Any

from spvforge.front.abi.kernels import FUNCTION_ATTRIBUTES, KERNEL_MARKS
from spvforge.front.dialects import cf
from spvforge.front.dialects.builtin import RETURN, UNREACHABLE, YIELD, misplaced
from spvforge.front.lower.elementwise import Parse
from spvforge.front.lower.lowering import Lowering, set_results, types_of
from spvforge.front.spirv.lower.bodies import begin_body
from spvforge.front.spirv.lower.types import details, is_pointer
from spvforge.front.syntax import forms
from spvforge.front.syntax.attributes import Dense, Number, Sparse, Symbol
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import ANY, FunctionRule, Operation, Role, Rule, SourceBlock
from spvforge.front.syntax.types import SourceType


def _symbol(p: Parser) -> Symbol:
    return Symbol((p.symbol(),))


def _enumerant(p: Parser) -> str:
    return p.string() if p.peek()[:1] == '"' else p.identifier("an enumerant")


def _in_parentheses(p: Parser, op: Operation, keyword: str, names: tuple[str, ...]) -> None:
    """Reads `keyword(a, b)`, if that comes next, into the attributes `names`."""
    if p.accept(keyword):
        values = p.bracketed("(", p.attribute)
        op.require(len(values) == len(names), f"needs {' and '.join(names)} after '{keyword}'")
        op.attrs.update(zip(names, values))


def _parse_module(p: Parser, op: Operation) -> forms.Types:
    if p.peek()[:1] == "@":
        op.attrs["sym_name"] = p.symbol()
    op.attrs["addressing_model"] = _enumerant(p)
    op.attrs["memory_model"] = _enumerant(p)
    if p.accept("requires"):
        op.attrs["vce_triple"] = p.attribute()
    return forms.module_body(p, op)


def _parse_function(p: Parser, op: Operation) -> forms.Types:
    parameters = forms.signature(p, op)
    op.attrs["function_control"] = p.string()
    return forms.function_body(p, op, parameters)


def _parse_entry_point(p: Parser, op: Operation) -> forms.Types:
    op.attrs["execution_model"] = _enumerant(p)
    function, *interface = p.separated(lambda: _symbol(p))
    op.attrs |= {"fn": function, "interface": interface}
    return ()


def _parse_execution_mode(p: Parser, op: Operation) -> forms.Types:
    op.attrs["fn"] = _symbol(p)
    op.attrs["execution_mode"] = _enumerant(p)
    op.attrs["values"] = p.separated(p.attribute) if p.accept(",") or p.peek()[:1] == "@" else []
    return ()


def _parse_global(p: Parser, op: Operation) -> forms.Types:
    op.attrs["sym_name"] = p.symbol()
    _in_parentheses(p, op, "initializer", ("initializer",))
    _in_parentheses(p, op, "bind", ("descriptor_set", "binding"))
    _in_parentheses(p, op, "built_in", ("built_in",))
    op.attrs["type"] = p.trailing_type(op)
    return ()


def _parse_spec_constant(p: Parser, op: Operation) -> forms.Types:
    op.attrs["sym_name"] = p.symbol()
    _in_parentheses(p, op, "spec_id", ("spec_id",))
    p.expect("=")
    op.attrs["default_value"] = p.attribute()
    return ()


def _parse_spec_composite(p: Parser, op: Operation) -> forms.Types:
    op.attrs["sym_name"] = p.symbol()
    op.attrs["constituents"] = p.bracketed("(", lambda: _symbol(p))
    op.attrs["type"] = p.trailing_type(op)
    return ()


def _parse_constant(p: Parser, op: Operation) -> forms.Types:
    value = op.attrs["value"] = p.attribute()
    if p.peek() == ":" or not isinstance(value, Number | Dense | Sparse):
        return (p.trailing_type(op),)
    return (value.type,)


def _parse_variable(p: Parser, op: Operation) -> forms.Types:
    uses = p.uses_in("(") if p.accept("init") else []
    type = p.trailing_type(op)
    op.require(is_pointer(type), f"needs a pointer type, not {type}")
    op.operands = p.resolve_all(uses, details(type).element)
    return (type,)


def _reference(attribute: str) -> Parse:
    def parse(p: Parser, op: Operation) -> forms.Types:
        op.attrs[attribute] = _symbol(p)
        return (p.trailing_type(op),)

    return parse


def _parse_spec_operation(p: Parser, op: Operation) -> forms.Types:
    p.expect("wraps")
    block = SourceBlock(p.at)
    end = Operation("spirv.mlir.yield", YIELD, op.at)
    p.descend()
    block.ops = [p.operation(), end]
    p.depth -= 1
    op.regions = [[block]]
    op.require(len(block.ops[0].results) == 1, "needs an op with one result")
    return types_of(block.ops[0].results)


def _parse_construct(p: Parser, op: Operation) -> forms.Types:
    """A selection or a loop. Its control is only a hint."""
    if p.accept("control"):
        if p.peek() != "(":
            raise p.expected("'('")
        p.skip_brackets()
    results: list[SourceType] = p.separated(p.type) if p.accept("->") else []
    op.regions = [p.region()]
    return results


def _lower_construct(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    """In a `spirv.func`, only an empty one is left."""
    if op.regions[0] or op.results:
        set_results(op, lowering.region(op, op.regions[0], [], [], "spirv.mlir.merge", types_of(op.results)))


def _lower_switch(lowering: Lowering, op: Operation, args: list[Any]) -> Any:
    if "literals" in op.attrs:
        op.attrs["case_values"] = op.attrs["literals"]
    return cf.RULES["switch"].lower(lowering, op, args)


def _declaration(parse: Parse, role: Role = Role.ORDINARY, regions: int = 0) -> Rule:
    return Rule(parse, misplaced, operands=0, results=0, regions=regions, role=role)


_CONSTRUCT = Rule(_parse_construct, _lower_construct, 0, ANY, regions=1)
_FUNCTION = FunctionRule("spirv.Return", KERNEL_MARKS, begin_body)

# For the instructions whose custom form is not the common one.
PARSERS: dict[str, Parse] = {
    "Constant": _parse_constant,
    "EXT.ConstantCompositeReplicate": _parse_constant,
    "Variable": _parse_variable,
    "mlir.addressof": _reference("variable"),
    "mlir.referenceof": _reference("spec_const"),
    "SpecConstantOperation": _parse_spec_operation,
    "FunctionCall": forms.call,
}
# The attributes of instructions that are no operands in a binary.
ATTRIBUTES = {
    "Constant": "value",
    "EXT.ConstantCompositeReplicate": "value",
    "mlir.addressof": "variable",
    "mlir.referenceof": "spec_const",
    "FunctionCall": "callee",
    "DebugPrintf": "format",
}
RULES = {
    "module": _declaration(_parse_module, Role.MODULE, regions=1).reading(
        "sym_name addressing_model memory_model vce_triple"
    ),
    "func": _declaration(_parse_function, regions=1)
    ._replace(isolated=True, function=_FUNCTION)
    .reading(FUNCTION_ATTRIBUTES),
    "EntryPoint": _declaration(_parse_entry_point, Role.DIRECTIVE).reading("execution_model fn interface"),
    "ExecutionMode": _declaration(_parse_execution_mode, Role.DIRECTIVE).reading("fn execution_mode values"),
    "ExecutionModeId": _declaration(_parse_execution_mode, Role.DIRECTIVE).reading("fn execution_mode values"),
    "GlobalVariable": _declaration(_parse_global).reading(
        "sym_name type initializer descriptor_set binding built_in linkage_attributes restrict volatile coherent"
    ),
    "SpecConstant": _declaration(_parse_spec_constant).reading("sym_name spec_id default_value"),
    "SpecConstantComposite": _declaration(_parse_spec_composite).reading("sym_name type constituents"),
    "EXT.SpecConstantCompositeReplicate": _declaration(_parse_spec_composite).reading(
        "sym_name type constituent constituents"
    ),
    "mlir.selection": _CONSTRUCT,
    "mlir.loop": _CONSTRUCT,
    "mlir.merge": YIELD,
    "mlir.yield": YIELD,
    "Branch": cf.RULES["br"],
    "BranchConditional": cf.RULES["cond_br"],
    "Switch": cf.RULES["switch"]._replace(lower=_lower_switch).reading("literals"),
    "Return": RETURN._replace(parse=forms.nothing, operands=0),
    "ReturnValue": RETURN._replace(operands=1),
    "Unreachable": UNREACHABLE,
}
