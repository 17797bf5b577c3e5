"""Respells the MLIR of 2020 and 2021 as today's, token for token, so that diagnostics keep their places."""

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


def respell(tokens: list[str]) -> None:
    for i, token in enumerate(tokens):
        sigil = token[:1] if token[:1] in '!#"' else ""
        if token.startswith("spv.", len(sigil)):
            name = "spirv" + token[len(sigil) + 3 :].replace(".GLSL.", ".GL.").replace(".OCL.", ".CL.")
            tokens[i] = sigil + _RENAMED.get(name, name)
        elif token == "func" and (tokens[i + 1][:1] == "@" or tokens[i + 1] == "private"):
            tokens[i] = "func.func"
        elif token == "store" and tokens[i + 1][:1] == "%":
            tokens[i] = "memref.store"
        elif token in _AFTER_RESULT and tokens[i - 1] == "=" and tokens[i - 2][:1] == "%":
            tokens[i] = _AFTER_RESULT[token]
        elif token == "local_size" and tokens[i - 3] == "spirv.entry_point_abi":
            tokens[i] = "workgroup_size"
