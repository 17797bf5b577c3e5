"""The verifier refuses what the table of ops does not allow."""

import pytest

from spvforge.ir.printer import print_module
from spvforge.ir.reader import read_module
from spvforge.ir.verify import VerifyError, verify
from spvforge.target import parse_target

PARAMETERS = "%i: i32, %f: f32, %b: i1, %p: ptr<[4 x f32], Function>, %q: ptr<f32, Function>, %v: <2 x i32>"
PARAMETERS += ", %w: <2 x f32>, %m: <2 x i1>, %u: <3 x i1>, %pp: <2 x ptr<f32, Function>>"

# The type of %r, code that is right, and a change that makes it wrong.
CASES = [
    ("i64", "%r: i64 = zext %i", ("%i", "%f")),
    ("i64", "%r: i64 = zext %i", ("zext", "trunc")),
    ("f64", "%r: f64 = fpext %f", ("fpext", "fptrunc")),
    ("f32", "%r: f32 = sitofp %i", ("%i", "%f")),
    ("i64", "%r: i64 = bitcast %v", ("%v", "%i")),
    ("i32", "%r: i32 = add %i, %i", ("%i, %i", "%i")),
    ("i32", "%r: i32 = add %i, 1:i32", ("1:i32", "1:i64")),
    ("i1", "%r: i1 = xor %b, %b", ("xor", "add")),
    ("f32", "%r: f32 = fadd %f, %f", ("fadd", "add")),
    ("i1", "%r: i1 = slt %i, %i", ("slt", "folt")),
    ("i32", "%r: i32 = select %b, %i, %i", ("%b", "%i")),
    ("i32", "%r: i32 = extract(1) %v", ("(1)", "(2)")),
    ("<2 x i32>", "%r: <2 x i32> = construct %i, %i", (", %i", ", %f")),
    ("ptr<f32, Function>", "%r: ptr<f32, Function> = access %p, %i", ("%i", "%f")),
    ("ptr<f32, Function>", "%r: ptr<f32, Function> = access %p, %i", ("%p", "%q")),
    ("f32", "%r: f32 = load %q", ("%q", "%p")),
    ("<2 x i32>", "%r: <2 x i32> = add %v, 1:<2 x i32>", ("1:<2 x i32>", "1:i32")),
    ("<2 x i1>", "%r: <2 x i1> = xor %m, %m", ("xor", "add")),
    ("<2 x i1>", "%r: <2 x i1> = folt %w, %w", ("%w", "%f")),
    ("<2 x i32>", "%r: <2 x i32> = zext %m", ("%m", "%u")),
    ("<2 x f32>", "%r: <2 x f32> = select %m, %w, %w", ("%m", "%u")),
    ("<2 x f32>", "%r: <2 x f32> = splat %f", ("%f", "%i")),
    ("<3 x i32>", "%r: <3 x i32> = permute((0, 3, 1)) %v, %v", (", %v", "")),
    ("<2 x f32>", "%r: <2 x f32> = vector_load(8) %q, %m", ("%m", "%u")),
    ("<2 x f32>", "%r: <2 x f32> = gather(4) %pp", ("%pp", "%q")),
    ("<2 x f32>", "%a: <2 x ptr<f32, Function>> = access %p, %v\n%r: <2 x f32> = gather(4) %a", ("%v", "%i")),
    ("f32", "vector_store(4) %q, %w, %m\n%r: f32 = load %q", ("%w", "%v")),
    ("f32", "scatter(4) %pp, %w\n%r: f32 = load %q", ("%pp", "%q")),
    ("f32", "prefetch %q\n%r: f32 = load %q", ("prefetch %q", "prefetch %f")),
    ("f32", "store %q, %f\n%r: f32 = load %q", ("%f", "%i")),
    ("f32", "%r: f32 = atomic('fadd') %q, %f", ("fadd", "add")),
    ("f32", "%r: f32 = reduce('Subgroup', 'minnum') %f", ("minnum", "median")),
    ("f32", "%r: f32 = shuffle %f, %i", ("%i", "%b")),
    ("i32", "assert(b'') %b\n%r: i32 = ctpop %i", ("%b", "%i")),
    ("i32", "%r: i32 = if %b {\nyield %i\n} {\nyield 0:i32\n}", ("%b", "%f")),
    ("i32", "%r: i32 = if %b {\nyield %i\n} {\nyield 0:i32\n}", ("%i", "%f")),
    ("i32", "%r: i32 = switch((1,)) %i {\nyield %i\n} {\nyield 0:i32\n}", ("(1,)", "(1, 2)")),
    ("i32", "%r: i32 = loop %i { (%n: i32)\nwhile %b, %n\n} {\nyield 0:i32\n}", ("%b", "%i")),
    ("i32", "%r: i32 = loop %i { (%n: i32)\nwhile %b, %n\n} {\nyield 0:i32\n}", ("0:i32", "%f")),
    ("i32", "%r: i32 = graph { ^0\ngoto ^1(%i)\n} { ^1 (%n: i32)\nyield %n\n}", ("%i", "%f")),
    ("i32", "%r: i32 = if %b {\n%n: i32 = ctpop %i\nyield %n\n} {\nyield 0:i32\n}", ("0:i32", "%n")),
]


def function(result, code):
    return read_module(f"export @f({PARAMETERS}) -> {result} {{\n{code}\nyield %r\n}}", parse_target("vulkan1.1"))


@pytest.mark.parametrize(("result", "code", "change"), CASES)
def test_a_wrong_instruction(result, code, change):
    verify(function(result, code))
    wrong = function(result, code.replace(*change))
    with pytest.raises(VerifyError):
        verify(wrong)
        pytest.fail(print_module(wrong))


def test_a_wrong_attribute():
    module = function("i32", "%r: i32 = extract(1) %v")
    module.functions[0].block.body[0].attr = (1,)
    with pytest.raises(VerifyError, match="as its attribute"):
        verify(module)
