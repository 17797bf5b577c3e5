"""Respells the MLIR of 2020 and 2021 as today's, token for token, so that diagnostics keep their places."""

_OLD_PREFIXES = ("spv.", "!spv.", "#spv.", '"spv.')
_RENAMED = {
    "spirv.constant": "spirv.Constant",
    "spirv.globalVariable": "spirv.GlobalVariable",
    "spirv.specConstant": "spirv.SpecConstant",
    "spirv.undef": "spirv.Undef",
    "spirv._address_of": "spirv.mlir.addressof",
    "spirv._reference_of": "spirv.mlir.referenceof",
    "spirv._merge": "spirv.mlir.merge",
    "spirv.selection": "spirv.mlir.selection",
    "spirv.loop": "spirv.mlir.loop",
}
# The ops of the `std` dialect had no prefix.
_AFTER_RESULT = {
    **{name: f"arith.{name}" for name in "constant addf subf mulf divf addi subi muli select index_cast".split()},
    "load": "memref.load",
}


def respelled(source: bytes, tokens: list[str]) -> list[str]:
    """The source's `tokens`, in today's spelling if it shows its age."""
    # The bytes only spare most sources the search, since a comment must not decide.
    has_old_prefix = b"spv." in source and any(token.startswith(_OLD_PREFIXES) for token in set(tokens))
    if not has_old_prefix and "func" not in tokens:
        return tokens
    return [_respell(tokens, at) for at in range(len(tokens))]


def _respell(tokens: list[str], at: int) -> str:
    token = tokens[at]
    sigil = token[0] if token.startswith(("!", "#", '"')) else ""
    name = token.removeprefix(sigil)
    if name.startswith("spv."):
        name = "spirv" + name.removeprefix("spv").replace(".GLSL.", ".GL.").replace(".OCL.", ".CL.")
        return sigil + _RENAMED.get(name, name)
    if token == "func" and (tokens[at + 1].startswith("@") or tokens[at + 1] == "private"):
        return "func.func"
    if token == "store" and tokens[at + 1].startswith("%"):
        return "memref.store"
    if token in _AFTER_RESULT and tokens[at - 1] == "=" and tokens[at - 2].startswith("%"):
        return _AFTER_RESULT[token]
    if token == "local_size" and tokens[at - 3] in ("spv.entry_point_abi", "spirv.entry_point_abi"):
        return "workgroup_size"
    return token
