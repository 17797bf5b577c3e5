"""However a module is printed or saved, it gives the same bytes."""

from pathlib import Path

import pytest

from harness import kernel
from harness.compiling import compiled
from harness.tools import mlir_opt
from spvforge.front.syntax.canonical import canonical_text

EXAMPLES = sorted((Path(__file__).parents[2] / "examples" / "kernels").glob("*.mlir"))
FLOW = kernel(
    "%m: memref<4xi32, strided<[?], offset: ?>>, %c: i1, %n: i8",
    """%zero = index.constant 0
    %one = arith.constant {note = "é"} 1 : i32
    %a:2 = scf.while (%x = %one) : (i32) -> (i32, index) {
      %small = arith.cmpi slt, %x, %one : i32
      scf.condition(%small) %x, %i : i32, index
    } do {
    ^bb0(%y: i32, %unused: index):
      %z = arith.addi %y, %one overflow<nsw> : i32
      scf.yield %z : i32
    }
    %b = scf.index_switch %a#1 -> i32
    case 2 { scf.yield %one : i32 }
    default { scf.yield %a#0 : i32 }
    %r = scf.execute_region -> i32 {
      cf.switch %n : i8, [default: ^out(%one : i32), -1: ^out(%b : i32), 3: ^other]
    ^other:
      cf.cond_br %c weights([3, 1]), ^out(%b : i32), ^out(%a#0 : i32)
    ^out(%v: i32):
      scf.yield %v : i32
    }
    %less = index.cmp ult(%i, %zero)
    affine.for %k = 1 to 4 { affine.store %one, %m[%k] : memref<4xi32, strided<[?], offset: ?>> }
    %moved, %valid = gpu.shuffle xor %r, %one, %b : i32
    %sum = gpu.subgroup_reduce add %moved cluster(size = 4) : (i32) -> i32
    gpu.printf "%d %d\\n", %sum, %less : i32, i1
    memref.store %sum, %m[%zero] : memref<4xi32, strided<[?], offset: ?>>""",
)


def binaries(source):
    artifacts = compiled(source)
    return artifacts["spv"], artifacts["ll"]


@pytest.mark.parametrize("source", [FLOW, *EXAMPLES], ids=["flow", *(path.stem for path in EXAMPLES)])
@pytest.mark.parametrize("flags", ["", "op-generic", "debuginfo", "op-generic debuginfo local-scope"])
def test_upstream_prints_it_another_way(source, flags):
    printed = mlir_opt(source, *(f"--mlir-print-{flag}" for flag in flags.split()))
    assert binaries(printed) == binaries(source)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", " // x\r").encode(),
        lambda text: text.replace("  ", "\t").encode(),
        lambda text: "// déjà vu\n".encode("latin-1") + text.encode().rstrip() + b" // no line end",
    ],
    ids=["bom", "crlf", "cr", "tabs", "latin-1 comment"],
)
def test_an_editor_saves_it_another_way(save):
    assert compiled(save(FLOW)) == compiled(FLOW)
    assert canonical_text(save(FLOW)) == canonical_text(FLOW.encode())


def test_llvm_17_spellings():
    old = """
    "builtin.module"() ({ "gpu.module"() ({
      "gpu.func"() ({
      ^bb0(%m: memref<f32>, %x: f32, %c: i1):
        %y = "arith.maxf"(%x, %x) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
        "cf.cond_br"(%c, %y)[^bb1, ^bb2] {operand_segment_sizes = array<i32: 1, 1, 0>} : (i1, f32) -> ()
      ^bb1(%z: f32):
        "memref.store"(%z, %m) <{nontemporal = false}> : (f32, memref<f32>) -> ()
        "cf.br"()[^bb2] : () -> ()
      ^bb2:
        "gpu.return"() : () -> ()
      }) {function_type = (memref<f32>, f32, i1) -> (), gpu.kernel, gpu.known_block_size = array<i32: 1, 1, 1>,
          sym_name = "main", workgroup_attributions = 0 : i64} : () -> ()
      "gpu.module_end"() : () -> ()
    }) {sym_name = "kernels"} : () -> () }) : () -> ()"""
    body = """%y = arith.maximumf %x, %x : f32
    cf.cond_br %c, ^bb1(%y : f32), ^bb2
    ^bb1(%z: f32):
    memref.store %z, %m[] : memref<f32>
    cf.br ^bb2
    ^bb2:"""
    assert binaries(old) == binaries(kernel("%m: memref<f32>, %x: f32, %c: i1", body))


def test_llvm_23_spellings():
    template = """%v = vector.load %m[%i] ALIGNED : memref<8xf32>, vector<4xf32>
    %s = memref.alloca() ALIGNED : memref<4xf32>
    %g = memref.get_global @table : memref<8xf32>
    %x = memref.load %g[%i] HINTS : memref<8xf32>
    %y = func.call @same(%x) INLINE : (f32) -> f32
    memref.store %y, %s[%i] HINTS : memref<4xf32>
    %k = vector.create_mask %i : vector<4xi1>
    %w = vector.maskedload %s[%i], %k, %v ALIGNED : memref<4xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
    %p = vector.extract_strided_slice %w PART : vector<4xf32> to vector<2xf32>
    %q = vector.insert_strided_slice %p, %v PLACE : vector<2xf32> into vector<4xf32>
    %z = vector.broadcast %x : f32 to vector<f32>
    %r:2 = vector.scan <add>, %q, %z SCAN : vector<4xf32>, vector<f32>
    vector.store %r#0, %m[%i] ALIGNED : memref<8xf32>, vector<4xf32>"""
    declarations = """memref.global constant @table : memref<8xf32> = dense<2.0> ALIGNED
    func.func @same(%x: f32) -> f32 { return %x : f32 }"""
    spellings = {
        "ALIGNED": ("alignment = 16", "{alignment = 16}"),
        "HINTS": ("alignment(4) nontemporal(true)", "{alignment = 4, nontemporal = true}"),
        "INLINE": ("<arg_attrs = [{my.tag}], no_inline>", "{no_inline}"),
        "PART": ("offsets = [1], sizes = [2], strides = [1]", "{offsets = [1], sizes = [2], strides = [1]}"),
        "PLACE": ("offsets = [2], strides = [1]", "{offsets = [2], strides = [1]}"),
        "SCAN": ("reduction_dim = 0, inclusive = false", "{reduction_dim = 0, inclusive = false}"),
    }
    new = old = kernel("%m: memref<8xf32>", template, declarations=declarations)
    for name, (in_new, in_old) in spellings.items():
        new, old = new.replace(name, in_new), old.replace(name, in_old)
    assert binaries(new) == binaries(old)


def test_host_code_is_passed_over_whatever_its_dialects():
    host = """
    #set = affine_set<(d0) : (d0 >= 0)>
    !t = !my.type<"}", (a >= b) -> c>
    my.global @g : !t = #my.value<[1, 2]>
    func.func @main() { my.op "{" <%what> { "gpu.module" } }
    """
    assert binaries(host + FLOW + '\n{-# external_resources: { a: { b: "0x00" } } #-}') == binaries(FLOW)
