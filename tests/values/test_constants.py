"""Each form in which MLIR writes a constant."""

import numpy as np
import pytest

from harness import check, kernel
from harness.tables import check_refusal, check_table

VECTORS = [
    ("sparse<[[0, 1], [1, 2]], [3, -5]>", "2x3xi32", [0, 3, 0, 0, 0, -5]),
    ("sparse<[3, 0], [1.0, 0x40000000]>", "4xf32", [2, 0, 0, 1]),
    ("sparse<1, 7>", "2x2xi8", [0, 0, 0, 7]),
    ("sparse<[[0], [2]], -7>", "3xindex", [-7, 0, -7]),
    ('sparse<[[2], [0]], "0x01000201">', "3xi16", [258, 0, 1]),
    ("sparse<[[1]], [true]>", "3xi1", [0, 1, 0]),
    ("sparse<[[1], [1]], [7, 8]>", "2xi32", [0, 7]),
    ("sparse<>", "2xf16", [0, 0]),
    ("sparse<[], []>", "2xi64", [0, 0]),
    ('dense<"0x05">', "3xi1", [1, 0, 1]),
    ('dense<"0xFF">', "9xi1", [1] * 9),
    ("dense<[-0x10, 0x10]>", "2xi32", [-16, 16]),
    ("dense<[1.e1, 0x4000]>", "2xf16", [10, 2]),
]


def test_vectors_and_memrefs():
    cases, declarations = [], []
    for k, (literal, shaped, values) in enumerate(VECTORS):
        vector, memref = f"vector<{shaped}>", f"memref<{shaped}>"
        load = f"%r = vector.load %m[{', '.join(['%c0'] * len(shaped.replace('index', '').split('x')[1:]))}]"
        declarations.append(f"memref.global constant @g{k} : {memref} = {literal}")
        cases += [
            (f"%r = arith.constant {literal} : {vector}", vector, values),
            (f"%m = arith.constant {literal} : {memref}\n{load} : {memref}, {vector}", vector, values),
            (f"%m = memref.get_global @g{k} : {memref}\n{load} : {memref}, {vector}", vector, values),
        ]
    nibbles = '%n = arith.constant dense<"0xFF07"> : vector<2xi4>\n%r = arith.extsi %n : vector<2xi4> to vector<2xi8>'
    notes = 'my.a = dense<"text"> : tensor<2x!my.string>, my.b = sparse<[[1]], ["a"]> : tensor<2x!my.string>'
    cases += [(nibbles, "vector<2xi8>", [-1, 7]), (f"%r = arith.constant {{{notes}}} 3 : i32", "i32", 3)]
    check_table("", [], "", cases, declarations="\n".join(declarations), targets=("vulkan1.1", "cpu"), upstream=False)


def copied(type, literal):
    body = f"%g = memref.get_global @g : {type}\nmemref.copy %g, %out : {type} to {type}"
    return kernel(f"%out: {type}", body, declarations=f"memref.global constant @g : {type} = {literal}")


def test_sparse_complex_numbers():
    source = copied("memref<3xcomplex<f32>>", "sparse<[[2], [0]], [(1.0, -2.0), (0.5, 4.0)]>")
    expected = np.float32([[0.5, 4], [0, 0], [1, -2]])
    check(source, [np.ones_like(expected)], expected, 1, ("vulkan", "cpu"))


@pytest.mark.parametrize(("name", "values"), [("blob", [3, 4]), ('"blob"', [3, 4]), ('"my blob"', [1, 2])])
def test_resources(name, values):
    trailer = """{-# dialect_resources: { builtin: { // blob: "0x040000000900000009000000" #-}
        "my blob": "0x040000000100000002000000", blob: "0x040000000300000004000000" } } #-}"""
    source = copied("memref<2xi32>", f"dense_resource<{name}>") + trailer
    check(source, [np.zeros(2, np.int32)], np.int32(values), 1, "cpu")


def test_sparse_elements_in_spirv():
    body = """%v = spirv.Constant sparse<[[1]], [5]> : vector<2xi32>
        memref.store %v, %out[] : memref<vector<2xi32>>"""
    check(kernel("%out: memref<vector<2xi32>>", body), [np.ones(2, np.int32)], np.int32([0, 5]), 1, "vulkan")


@pytest.mark.parametrize(
    ("constant", "message"),
    [
        ("sparse<[[4]], [1]> : vector<4xi32>", "not within vector<4xi32>"),
        ("sparse<[[-1]], [1]> : vector<4xi32>", "not within vector<4xi32>"),
        ("sparse<[1, 2], 7> : vector<4x4xi32>", "needs 2 indices"),
        ("sparse<[[0], [1]], [1, 2, 3]> : vector<4xi32>", "have the shape [3]"),
        ("sparse<[[0]], [1]> : vector<4xf32>", "write 1.0"),
        ("sparse<[[0]], [1]> : memref<1000000000000xi32>", "larger than the limit"),
        ("dense<1> : memref<?xi32>", "needs a static shape"),
    ],
)
def test_refusals(constant, message):
    check_refusal("", f"%c = arith.constant {constant}", message)
