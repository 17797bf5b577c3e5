"""What cannot be compiled gets a located error that says why."""

import re

import pytest

from harness import kernel
from harness.compiling import attempt, refusal, rendered
from spvforge.diagnostics import SourceError
from spvforge.front import registry
from spvforge.spec import upstream_ops


def test_a_misspelt_op_shows_its_line_and_the_nearest_name():
    assert refusal(kernel("%x: f32", "\t%y = arith.adf %x, %x : f32")) == (
        "k.mlir:6:7: error: the op 'arith.adf' is not supported; did you mean 'arith.addf'?\n"
        "\t%y = arith.adf %x, %x : f32\n"
        "\t     ^"
    )


def test_a_wrong_type_shows_the_definition():
    assert refusal(kernel("", "%x = arith.constant 1 : i32\n%y = arith.negf %x : f32")) == (
        "k.mlir:7:17: error: '%x' has type i32, but is used as f32\n"
        "%y = arith.negf %x : f32\n"
        "                ^\n"
        "k.mlir:6:1: note: '%x' is defined here\n"
        "%x = arith.constant 1 : i32\n"
        "^"
    )


def test_each_broken_kernel_is_reported():
    bodies = ["%a = arith.nope", "%a = arith.constant 1.5 : i32", "", "%a = arith.addi %b, %b : i32"]
    functions = "".join(f"gpu.func @k{i}() kernel {{\n{body}\ngpu.return\n}}\n" for i, body in enumerate(bodies))
    assert re.findall(r"k.mlir:(\d+):\d+: error", refusal(f"gpu.module @m {{\n{functions}}}")) == ["3", "7", "15"]


def test_each_kernel_that_the_target_cannot_hold_is_reported():
    function = "gpu.func @k{}(%x: memref<f64>) kernel {{ gpu.return }}\n"
    source = f"gpu.module @m {{\n{function.format(1)}{function.format(2)}}}"
    assert re.findall(r"k.mlir:(\d+):\d+: error: f64 needs", refusal(source, "vulkan1.1")) == ["2", "3"]


ONE = "%one = arith.constant 1 : i32\n"
# Parameters, body, the line of the error within the body, and its message.
REFUSALS = [
    ("%count: i32", "%y = arith.addi %cuont, %count : i32", 1, "'%cuont' is not defined here; did you mean '%count'?"),
    ("", "%y = arith.constant 1 : f32", 1, "1 is not a value of f32; write 1.0"),
    ("", "%y = arith.constant dense<[0.5,\n2]> : vector<2xf16>", 2, "2 is not a value of f16; write 2.0"),
    ("", "%y = arith.constant dense<true> : vector<2xf32>", 1, "true is not a value of f32"),
    ("", "%y = complex.constant [1.0 : f32, 2 : f32] : complex<f32>", 1, "write 2.0"),
    ("", ONE + ONE, 2, "'%one' is defined twice"),
    ("", "%y = arith.addi %one, %one : i32\n" + ONE, 1, "definition does not dominate it"),
    ("%c: i1", f"cf.cond_br %c, ^a, ^b\n^a:\n{ONE}cf.br ^b\n^b:\n%y = arith.addi %one, %one : i32", 6, "not dominate"),
    ("%c: i1", f"scf.if %c {{\n{ONE}}}\n%y = arith.addi %one, %one : i32", 4, "'%one' is not defined here"),
    ("", "cf.br ^nxet\n^next:", 1, "the block '^nxet' is not defined in this region; did you mean '^next'?"),
    ("", "cf.br ^b\n^b(%x: i32):", 1, "has () as the arguments for a block, where (i32) is needed"),
    ("", f"{ONE}^b:", 1, "this block does not end in a terminator"),
    ("", "gpu.return", 1, "'gpu.return' must be the last op of its block"),
    ("%c: i1", "scf.if %c {\ngpu.return\n}", 2, "cannot end this region, which needs 'scf.yield'"),
    ("%c: i1", "%y = scf.if %c -> i1 {\nscf.yield %c : i1\n}", 1, "each of its regions must yield them"),
    ("%x: f32", "%y = arith.addi %x, %x : f32", 1, "'arith.addi' works on integers, not on f32"),
    ("%x: i32", '%y = "arith.addi"(%x, %i) : (i32, index) -> i32', 1, "has (i32, index) as its operands"),
    ("%x: i32", '%y = "arith.addi"(%x) : (i32) -> i32', 1, "has 1 operands, but takes 2"),
    ("%x: i32", "%y = arith.extsi %x : i32 to i8", 1, "cannot convert i32 to i8"),
    ("%x: i32", "%y = arith.cmpi lt, %x, %x : i32", 1, "expected a predicate, found 'lt'; did you mean"),
    ("%m: memref<4x4xf32>", "%y = memref.load %m[%i] : memref<4x4xf32>", 1, "has 1 indices, but memref<4x4xf32> has"),
    ("", "%y = arith.constant 256 : i8", 1, "256 does not fit in i8"),
    ("", "%y = arith.constant 5000000000 : index", 1, "does not fit in an index of 32 bits; pass --index-bits 64"),
    ("", "%y = arith.constant 1 : i128", 1, "integers have 1 to 64 bits"),
    ("", "%y = affine.apply #mpa(%i)", 1, "the alias '#mpa' is not defined"),
    ("", "%y = arith.constant 1\u00a0: i32", 1, "U+00A0"),
    ("%x: f32", 'gpu.printf "%s", %x : f32', 1, "cannot print '%s'"),
    ("%x: f32", 'gpu.printf "%d %d", %x : f32', 1, "cannot print f32 with '%d'"),
    ("", 'gpu.printf "%d"', 1, "has no value for '%d'"),
    ("", "linalg.fill", 1, "needs inputs and an output"),
    ("", "tosa.custom", 1, "TOSA leaves its meaning to the tool that wrote it"),
    ("%m: memref<4xi5>", "", -1, "i5 works as a value but not in memory; store it as i8"),
    ("%m: memref<4xf32, 3>", "", -1, "a host cannot pass memref<4xf32, 3>"),
    ("%m: memref<65536x65536xf32>", "", -1, "too many elements for an index of 32 bits; pass --index-bits 64"),
    ("%m: memref<600000000xvector<4xi8>>", "", -1, "too many elements for an index of 32 bits"),
    ("%m: memref<2000000000xcomplex<f32>>", "", -1, "too many elements for an index of 32 bits"),
    ("%m: memref<3xvector<4xi8>, strided<[300000000]>>", "", -1, "too many elements for an index of 32 bits"),
    ("%m: memref<3xvector<4xi8>, strided<[1], offset: 600000000>>", "", -1, "too many elements for an index"),
]


@pytest.mark.parametrize(("parameters", "body", "line", "message"), REFUSALS)
def test_refusal(parameters, body, line, message):
    first = refusal(kernel(parameters, body)).splitlines()[0]
    assert first.startswith(f"k.mlir:{line + 5}:")
    assert message in first


def test_recursion_names_its_cycle():
    helpers = "".join(f"func.func @{a}() {{\ncall @{b}() : () -> ()\nreturn\n}}\n" for a, b in ("fg", "gf"))
    text = refusal(kernel("", "func.call @f() : () -> ()", declarations=helpers))
    assert text.startswith(
        "k.mlir:8:1: error: 'func.call' makes a recursion, which SPIR-V does not allow: @f -> @g -> @f"
    )


def test_a_missing_capability_names_the_flag_that_adds_it():
    source = kernel(
        "%m: memref<f32>, %x: f64", "%y = arith.truncf %x : f64 to f32\nmemref.store %y, %m[] : memref<f32>"
    )
    first = refusal(source, "vulkan1.2+VariablePointers+Int64").splitlines()[0]
    assert "f64 needs the capability Float64, which the target lacks" in first
    assert "pass --target vulkan1.2+Int64+VariablePointers+Float64;" in first


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (kernel("", "").replace(") kernel", ")"), "no gpu.func is marked 'kernel'"),
        (kernel("", "%big = arith.constant 3000000000 : index"), "fits in an index of 32 bits only without a sign"),
    ],
    ids=["no kernel", "index"],
)
def test_a_likely_mistake_is_a_warning(source, message):
    compilation = attempt(source)
    assert compilation.artifacts
    assert message in rendered(compilation)


def test_an_unknown_capability_in_the_source_is_a_warning():
    environment = "#spirv.target_env<#spirv.vce<v1.0, [Int46], []>, {}>"
    compilation = attempt(f"module attributes {{spirv.target_env = {environment}}} {{ func.func private @f() }}")
    assert compilation.artifacts
    assert rendered(compilation).startswith("k.mlir:1:1: warning: ignoring unknown capability 'Int46'; did you mean")


WIDE_ALIAS = b"#a0 = [1]" + b"".join(b" #a%d = [#a%d, #a%d]" % (k + 1, k, k) for k in range(60))
DEEP_ALIAS = b"#a0 = [1]" + b"".join(b" #a%d = [#a%d]" % (k + 1, k) for k in range(2000))
UNREADABLE = {
    "StableHLO bytecode": (b"ML\xefR\x0dStableHLO_v1.9.0", "write the text instead, as JAX's mlir_module() gives it"),
    "bytecode": (b"ML\xefR\x0dMLIR", "this is MLIR bytecode; turn it into text with: mlir-opt"),
    "utf-16": (kernel("", "").encode("utf-16"), "if it was saved as UTF-16, save it as UTF-8"),
    "latin-1": (b"module \xe9 {}", "the byte 0xE9, which is not UTF-8"),
    "glsl": (b"#version 450\n", "this is GLSL; a compute shader is read only from a file"),
    "wide alias": (WIDE_ALIAS, "100,000 other aliases"),
    "deep alias": (DEEP_ALIAS, "or 1,000 levels"),
    "modules": (b"module {" * 2000, "nested deeper than the limit of 1,000 levels"),
    "attributes": (b"#a = " + b"[" * 100_000, "nested deeper than the limit"),
    "expression": (b"#a = affine_map<(x) -> (" + b"x + " * 100_000, "nested deeper than the limit"),
    "vector": (kernel("", "%v = arith.constant dense<0> : vector<99999999999xi8>"), "longer than the limit"),
}


@pytest.mark.parametrize("name", UNREADABLE)
def test_input_in_another_format_or_past_a_limit(name):
    data, message = UNREADABLE[name]
    assert message in refusal(data)


def test_a_file_past_the_size_limit():
    assert "larger than the limit of 64 MiB" in refusal(b" " * (65 << 20))


def test_calls_that_would_inline_without_end_are_refused():
    def helper(n):
        call = f"call @f{n + 1}(%m) : (memref<i32>) -> ()\n"
        body = call * 2 if n < 40 else f"{ONE}memref.store %one, %m[] : memref<i32>\n" + "gpu.barrier\n" * 100
        return f"func.func @f{n}(%m: memref<i32>) {{\n{body}return\n}}\n"

    source = kernel("%m: memref<i32>", "func.call @f0(%m) : (memref<i32>) -> ()", 1, "".join(map(helper, range(41))))
    assert "grows past the limit of" in refusal(source)


def test_a_unit_attribute_is_not_the_number_one():
    sized = "gpu.module @m { gpu.func @k() kernel attributes {known_block_size = [16, 1, unit]} { gpu.return } }"
    assert "needs up to three positive integers" in refusal(sized)
    compared = kernel("%x: i32", '%y = "arith.cmpi"(%x, %x) <{predicate}> : (i32, i32) -> i1')
    assert "needs one of eq, ne" in refusal(compared)


def test_a_file_that_is_cut_short_anywhere_gets_a_located_error():
    table = 'memref.global "private" constant @table : memref<2xi32> = dense<[1, 2]> {alignment = 4 : i64}'
    body = "%t = memref.get_global @table : memref<2xi32>\nmemref.copy %t, %x : memref<2xi32> to memref<2xi32>"
    source = kernel("%x: memref<2xi32>", body, declarations=table).rstrip()
    for length in range(source.index("{") + 1, len(source)):
        assert re.match(r"k.mlir:\d+:\d+: error", refusal(source[:length])), source[:length]


def test_an_op_of_upstream_is_never_taken_for_a_misspelling():
    lacking = []
    for dialect, names in upstream_ops.OPS.items():
        for name in names.split():
            try:
                registry.find_rule(f"{dialect}.{name}")
            except SourceError as error:
                lacking.append(error.message)
    assert lacking and not [message for message in lacking if "did you mean" in message]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("memref.dma_start", "the op 'memref.dma_start' exists in MLIR, but is not supported\n"),
        ("memref.dma_strat", "is not supported; did you mean 'memref.dma_start'?"),
        ("nvvm.barrier0", "nor is any other of the dialect 'nvvm'\n"),
        ("llvm.fadd", "nor is any other of the dialect 'llvm'\n"),
    ],
)
def test_what_is_said_of_an_op_that_we_lack(name, message):
    assert message in refusal(kernel("", f'"{name}"() : () -> ()'))
