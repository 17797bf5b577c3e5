"""Parses the types of the spirv dialect."""

import re

from spvforge.diagnostics import SourceError
from spvforge.front.spirv.lower import features, types
from spvforge.front.spirv.lower.layouts import checked
from spvforge.front.syntax.cursor import is_number
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.types import SourceType

_ONE_TOKEN_TYPE = re.compile(r"[subif]*\d+|!.*")  # such as si32, bf16 or an alias

_USES = {"MatrixA": "A", "MatrixB": "B", "MatrixAcc": "Accumulator"}
_REFUSED = {
    **dict.fromkeys(("image", "sampled_image", "sampler"), features.IMAGES),
    **dict.fromkeys(("NV.coopmatrix", "jointmatrix"), features.COOPERATIVE_MATRICES),
    "arm.tensor": "tensors belong to a vendor extension of ARM, and those are not supported",
}


def parse_type(p: Parser, name: str) -> SourceType | None:
    """Reads the rest of the type `!name`. Each of `_PARSERS` stops before the closing bracket."""
    at = p.at - 1
    kind = name.removeprefix("spirv.")
    if kind in _REFUSED:
        if p.peek()[:1] == "<":
            p.skip_brackets()
        return types.refused_type("".join(p.tokens[at : p.at]), _REFUSED[kind])
    if kind not in _PARSERS:
        return None
    try:
        type = _PARSERS[kind](p)
        p.expect(">")
        return checked(type)
    except SourceError as error:
        raise error.locate(at) from None


def _length(p: Parser) -> int:
    at = p.at
    sizes = p.dimensions()
    if len(sizes) != 1 or not sizes[0].isdigit():
        raise SourceError("expected one length, as in <4 x f32>", at)
    return int(sizes[0])


def _array(p: Parser, length: int | None) -> SourceType:
    element = p.type()
    stride = 0
    if p.accept(","):
        p.expect("stride")
        p.expect("=")
        stride = p.integer()
    return types.array_type(element, length, stride)


def _runtime_array(p: Parser) -> SourceType:
    p.expect("<")
    return _array(p, None)


def _matrix(p: Parser) -> SourceType:
    columns = _length(p)
    return types.matrix_type(p.type(), columns)


def _cooperative_matrix(p: Parser) -> SourceType:
    at, sizes, element = p.at, p.dimensions(), p.type()
    if len(sizes) != 2 or not all(map(str.isdigit, sizes)):
        raise SourceError("expected two sizes, as in <8x16xf32, Subgroup, MatrixA>", at)
    p.expect(",")
    scope = p.identifier("a scope")
    if not p.accept(","):  # up to LLVM 16, this name was NVIDIA's type
        name = f"!spirv.coopmatrix<{'x'.join(sizes)}x{element}, {scope}>"
        return types.refused_type(name, features.COOPERATIVE_MATRICES)
    use = _USES[p.keyword(_USES, "a use")]
    return types.cooperative_type(element, scope, int(sizes[0]), int(sizes[1]), use)


def _pointer(p: Parser) -> SourceType:
    p.expect("<")
    pointee = p.type()
    p.expect(",")
    return types.pointer_type(pointee, p.identifier("a storage class"))


def _decoration(p: Parser) -> tuple[str, int]:
    if is_number(p.peek()):
        return "Offset", p.integer()
    name = p.identifier("an offset or a decoration")
    value = 0
    if p.accept("="):
        value = p.integer()
        if p.accept(":"):
            p.type()
    return name, value


def _member(p: Parser) -> types.Member:
    type = p.type()
    stated = dict(p.bracketed("[", lambda: _decoration(p))) if p.peek() == "[" else {}
    layout = stated.get("Offset"), "RowMajor" in stated, stated.get("MatrixStride", 0)
    return types.Member(type, *layout, "Volatile" in stated, "Coherent" in stated or "Volatile" in stated)


def _struct(p: Parser) -> SourceType:
    p.expect("<")
    if p.peek(1) == "," and p.peek(2) == "(":  # its name
        p.at += 2
    elif p.peek(1) == ">" and not _ONE_TOKEN_TYPE.fullmatch(p.peek()):  # only a name
        return types.refused_type(f"!spirv.struct<{p.identifier()}>", "a struct that refers to itself is not supported")
    # Up to LLVM 11 the members had no parentheses.
    members = p.bracketed("(", lambda: _member(p)) if p.peek() == "(" else p.separated(lambda: _member(p))
    decorations = p.separated(lambda: _decoration(p)[0]) if p.accept(",") else []
    return types.struct_type(members, decorations)


_PARSERS = {
    "array": lambda p: _array(p, _length(p)),
    "rtarray": _runtime_array,
    "matrix": _matrix,
    "coopmatrix": _cooperative_matrix,
    "ptr": _pointer,
    "struct": _struct,
}
