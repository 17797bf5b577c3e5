"""The functions of MLIR's runner libraries, and vector.print."""

import pytest

from harness.compiling import refusal
from harness.program_oracle import printed_by_upstream
from harness.programs import DEVICES, run_program
from harness.tools import mlir_opt


def calls(*cases):
    """Each case is a function, the type that it takes, and the type and the elements of a constant."""
    declared, lines = {}, []
    for number, (name, taken, type, elements) in enumerate(cases):
        declared[f"func.func private @{name}({taken}) attributes {{llvm.emit_c_interface}}"] = None
        if taken.startswith("tensor"):
            own = f"tensor<{type}>"
            lines += [f"%m{number} = arith.constant dense<{elements}> : {own}"]
        else:
            own = f"memref<{type}>"
            declared[f"memref.global constant @g{number} : {own} = dense<{elements}>"] = None
            lines += [f"%m{number} = memref.get_global @g{number} : {own}"]
        lines += [f"%u{number} = {taken[:6]}.cast %m{number} : {own} to {taken}"]
        lines += [f"call @{name}(%u{number}) : ({taken}) -> ()"]
    return "\n".join([*declared, "func.func @main() {", *lines, "return }"])


ARRAYS = calls(
    ("printMemrefF32", "memref<*xf32>", "2x1x3xf32", "[[[1.0, 2.5, -0.0]], [[1.0e20, 0x7F800000, 0.1234567]]]"),
    ("printMemrefF32", "memref<*xf32>", "f32", "4.0"),
    ("printMemrefF64", "tensor<*xf64>", "3x2xf64", "[[1.0e300, 2.0], [3.0, 4.0], [5.0, 6.0]]"),
    ("printMemrefF16", "memref<*xf16>", "2xf16", "[0.1, 65504.0]"),
    ("printMemrefBF16", "memref<*xbf16>", "1xbf16", "0.1"),
    ("printMemrefI8", "memref<*xi8>", "2xi8", "[72, 37]"),
    ("printMemrefI16", "memref<*xi16>", "2xi16", "[-1, 300]"),
    ("printMemrefI32", "tensor<*xi32>", "2x2x2x2xi32", "-5"),
    ("printMemrefI64", "memref<*xi64>", "2xi64", "[-9000000000, 1]"),
    ("printMemrefInd", "memref<*xindex>", "2xindex", "[-1, 7]"),
    ("printMemrefC32", "memref<*xcomplex<f32>>", "2xcomplex<f32>", "[(1.0, 2.0), (3.0, -4.5)]"),
    ("printMemrefShapeF32", "memref<*xf32>", "2x5xf32", "0.0"),
    ("printMemref2dF32", "memref<?x?xf32>", "1x2xf32", "[[1.0, 2.0]]"),
)

VIEWS = """func.func private @printMemrefI32(memref<*xi32>)
func.func private @printMemrefVector4x4xf32(memref<?x?xvector<4x4xf32>>) attributes {llvm.emit_c_interface}
memref.global constant @g : memref<3x4xi32> = dense<[[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11]]>
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %g = memref.get_global @g : memref<3x4xi32>
  %part = memref.subview %g[1, 1] [2, 2] [1, 2] : memref<3x4xi32> to memref<2x2xi32, strided<[4, 2], offset: 5>>
  %row = memref.collapse_shape %g [[0, 1]] : memref<3x4xi32> into memref<12xi32>
  %a = memref.cast %part : memref<2x2xi32, strided<[4, 2], offset: 5>> to memref<*xi32>
  %b = memref.cast %row : memref<12xi32> to memref<*xi32>
  scf.for %i = %c0 to %c2 step %c1 {
    %first = arith.cmpi eq, %i, %c0 : index
    %any = arith.select %first, %a, %b : memref<*xi32>
    func.call @printMemrefI32(%any) : (memref<*xi32>) -> ()
  }
  %v = arith.constant dense<1.5> : vector<4x4xf32>
  %vectors = memref.alloc(%c1, %c1) : memref<?x?xvector<4x4xf32>>
  memref.store %v, %vectors[%c0, %c0] : memref<?x?xvector<4x4xf32>>
  call @printMemrefVector4x4xf32(%vectors) : (memref<?x?xvector<4x4xf32>>) -> ()
  return
}"""

VALUES = r"""func.func private @printI64(i64)
func.func private @printU64(i64)
func.func private @printF32(f32)
func.func private @printComma()
func.func private @printNewline()
func.func @main() {
  %v = arith.constant dense<[[1.0, 2.5], [-3.0, 1.0e-7]]> : vector<2x2xf32>
  vector.print %v : vector<2x2xf32>
  %bits = arith.constant dense<[true, false]> : vector<2xi1>
  vector.print %bits : vector<2xi1> punctuation <comma>
  %one = arith.constant dense<-3> : vector<i8>
  vector.print %one : vector<i8>
  vector.print str "100%d \"sure\"\n"
  vector.print punctuation <open>
  %i = arith.constant -2 : index
  vector.print %i : index punctuation <no_punctuation>
  vector.print punctuation <close>
  vector.print punctuation <newline>
  %x = arith.constant 0.1 : f32
  %wide = arith.constant -1 : i64
  call @printF32(%x) : (f32) -> ()
  call @printComma() : () -> ()
  call @printI64(%wide) : (i64) -> ()
  call @printU64(%wide) : (i64) -> ()
  call @printNewline() : () -> ()
  return
}"""


@pytest.mark.parametrize("source", [ARRAYS, VIEWS, VALUES], ids=["arrays", "views", "values"])
def test_the_output_is_mlir_runners(source):
    expected = printed_by_upstream(source)
    for device in DEVICES:
        assert run_program(source, (), device, programs=("main",)).printed == expected
    assert run_program(mlir_opt(source, "--mlir-print-op-generic"), programs=("main",)).printed == expected


@pytest.mark.parametrize("device", DEVICES)
def test_fills_and_an_empty_memref(device):
    source = """func.func private @fillResource2DInt(memref<?x?xi32>, i32)
    func.func private @printMemrefI32(memref<*xi32>)
    func.func @main(%n: index) {
      %m = memref.alloc(%n, %n) : memref<?x?xi32>
      %seven = arith.constant 7 : i32
      call @fillResource2DInt(%m, %seven) : (memref<?x?xi32>, i32) -> ()
      %any = memref.cast %m : memref<?x?xi32> to memref<*xi32>
      call @printMemrefI32(%any) : (memref<*xi32>) -> ()
      return
    }"""
    for size, elements in ((2, "[[7,   7], \n [7,   7]]"), (0, "[]")):
        assert run_program(source, [size], device, programs=("main",)).printed.endswith(f"data = \n{elements}\n")


@pytest.mark.parametrize(
    ("name", "message"),
    [("printMemrefF64", "which takes a memref or tensor of f64"), ("printMemref", "which has no body")],
)
def test_a_wrong_declaration_is_refused(name, message):
    assert message in refusal(calls((name, "memref<*xf32>", "2xf32", "1.0")), programs=("main",))
