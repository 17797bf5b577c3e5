"""Vector loads and stores: permuted, masked, gathered, and partly out of bounds."""

import numpy as np

from harness import build, check, kernel
from harness.tables import CONSTANTS, check_printed_forms, check_table

X = np.arange(100, 135, dtype=np.int32).reshape(5, 7)
PADDED = np.pad(X, (0, 9), constant_values=-1)
TX, TV, TK = "memref<?x?xi32>", "vector<4xi32>", "vector<4xi1>"
ODD = np.arange(4) % 2 == 1
PROLOGUE = f"""%pad = arith.constant -1 : i32
    %pass = arith.constant dense<[-1, -2, -3, -4]> : {TV}
    %odd = arith.constant dense<[false, true, false, true]> : {TK}
    %first = vector.create_mask %i : {TK}
    %far = arith.constant 400000000 : index
    %none = vector.create_mask %c0 : {TK}"""
PASS = -np.arange(1, 5)


def first(i):
    return np.arange(4) < i


def read(place, type, attributes="", mask=""):
    return f"vector.transfer_read %x[{place}], %pad{mask} {{{attributes}}} : {TX}, {type}"


def permuted(results):
    return f"permutation_map = affine_map<(d0, d1) -> ({results})>"


def test_loads():
    tile, turned, cube = "vector<2x4xi32>", "vector<4x2xi32>", "vector<4x3x2xi32>"
    mask = "%k = vector.create_mask %c1, %i : vector<2x4xi1>\n"
    masked = f"{TX}, {TK}, {TV} into {TV}"
    gather = f"vector.gather %x[%c1, %c2][%at], %first, %pass : {TX}, {TV}, {TK}, {TV} into {TV}"
    # A lane that touched memory this far away would crash the CPU.
    offsets = f"%at = arith.constant dense<[3, -2, 0, 400000000]> : {TV}\n"
    cases = [
        (f"%r = vector.load %x[%i, %c2] : {TX}, {tile}", tile, lambda i: X[i : i + 2, 2:6]),
        (f"%r = vector.load %x[%i, %c2] : {TX}, vector<i32>", "vector<i32>", lambda i: X[i, 2]),
        (f"%r = {read('%i, %c2', 'vector<i32>')}", "vector<i32>", lambda i: X[i, 2]),
        (f"%r = {read('%i, %i', tile, 'in_bounds = [true, true]')}", tile, lambda i: X[i : i + 2, i : i + 4]),
        (f"%r = {read('%i, %c5', 'vector<4x4xi32>')}", "vector<4x4xi32>", lambda i: PADDED[i : i + 4, 5:9]),
        (f"%r = {read('%i, %far', TV)}", TV, [-1] * 4),
        (f"%r = {read('%i, %c6', TV, permuted('d0'))}", TV, lambda i: PADDED[i : i + 4, 6]),
        (f"%r = {read('%i, %i', TV, permuted('0') + ', in_bounds = [true]')}", TV, lambda i: [X[i, i]] * 4),
        (f"%r = {read('%i, %c4', TV, mask=', %odd')}", TV, lambda i: np.where(ODD, PADDED[i, 4:8], -1)),
        (f"{mask}%r = {read('%c4, %c5', turned, permuted('d1, d0'), ', %k')}", turned,
         lambda i: np.where(np.outer([1, 0], first(i)), PADDED[4:6, 5:9], -1).T),
        (f"{mask}%r = {read('%c1, %c5', cube, permuted('d1, 0, d0') + ', in_bounds = [false, true, true]', ', %k')}",
         cube, lambda i: np.where(np.outer([1, 0], first(i)), PADDED[1:3, 5:9], -1).T[:, None].repeat(3, 1)),
        (f"%r = vector.mask %first {{ {read('%c1, %c1', TV, 'in_bounds = [true]')} }} : {TK} -> {TV}", TV,
         lambda i: np.where(first(i), X[1, 1:5], -1)),
        (f"%r = vector.maskedload %x[%c4, %c4], %first, %pass : {masked}", TV,
         lambda i: np.where(first(i), PADDED[4, 4:8], PASS)),
        (f"%r = vector.maskedload %x[%c0, %far], %none, %pass : {masked}", TV, PASS),
        (f"%r = vector.expandload %x[%i, %c1], %odd, %pass : {masked}", TV, lambda i: [-1, X[i, 1], -3, X[i, 2]]),
        (f"{offsets}%r = {gather}", TV, lambda i: np.where(first(i), X[1, [5, 0, 2, 0]], PASS)),
        (f"%r = affine.vector_load %x[1, 2 + 1] : {TX}, {TV}", TV, X[1, 3:]),
        ("""%p = vector.broadcast %pad : i32 to vector<7xi32>
            %r = vector.transfer_read %rows[%i], %p : memref<5xvector<7xi32>>, vector<3x7xi32>""",
         "vector<3x7xi32>", lambda i: PADDED[i : i + 3, :7]),
        ("%r = vector.load %rows[%i] : memref<5xvector<7xi32>>, vector<7xi32>", "vector<7xi32>", X.__getitem__),
        (f"""%p = memref.alloca() : memref<{tile}>
            %q = vector.load %x[%i, %c0] : {TX}, {tile}
            memref.store %q, %p[] : memref<{tile}>
            %t = vector.type_cast %p : memref<{tile}> to memref<2x{TV}>
            %r = memref.load %t[%c1] : memref<2x{TV}>""", TV, lambda i: X[i + 1, :4]),
    ]  # fmt: skip
    check_table(f"%x: {TX}, %rows: memref<5xvector<7xi32>>", [X, X.copy()], PROLOGUE, cases, grid=4)


def test_stores():
    """Each invocation has its own 5 by 7 block for each case."""
    tile = np.arange(8).reshape(4, 2)
    type = "memref<?x?x5x7xi32>"
    turned = "{permutation_map = affine_map<(d0, d1, d2, d3) -> (d3, d2)>}"
    masked, tiled = f"{type}, {TK}, {TV}", f"vector<4x2xi32>, {type}"
    cases = [
        (f"vector.store %tile, @[%c1, %c2] : {type}, vector<4x2xi32>", lambda i: (np.s_[1:5, 2:4], tile)),
        (f"vector.transfer_write %tile, @[%c3, %c6] : {tiled}", lambda i: (np.s_[3:, 6:], tile[:2, :1])),
        (f"vector.transfer_write %tile, @[%c1, %c4] {turned} : {tiled}", lambda i: (np.s_[1:3, 4:], tile.T[:, :3])),
        (f"vector.transfer_write %tile, @[%c1, %c1], %k {turned} : {tiled}",
         lambda i: (np.s_[1, 1 : 1 + i], tile[:i, 0])),
        (f"vector.transfer_write %pass, @[%c1, %far] : {TV}, {type}", lambda i: (np.s_[:0], 0)),
        (f"""vector.mask %first {{ vector.transfer_write %pass, @[%c4, %c4] {{in_bounds = [true]}} : {TV}, {type} }}
            : {TK}""", lambda i: (np.s_[4, 4 : 4 + i], PASS[:i])),
        (f"vector.maskedstore @[%c2, %c1], %odd, %pass : {masked}", lambda i: (np.s_[2, 2:5:2], PASS[ODD])),
        (f"vector.compressstore @[%c2, %c1], %odd, %pass : {masked}", lambda i: (np.s_[2, 1:3], PASS[ODD])),
        (f"vector.scatter @[%c2, %c1][%at], %first, %pass : {type}, {TV}, {TK}, {TV}",
         lambda i: (np.s_[2, [4, 0, 4][:i]], PASS[:i])),
    ]  # fmt: skip
    body = f"""{CONSTANTS}\n{PROLOGUE}
        %tile = arith.constant dense<{tile.tolist()}> : vector<4x2xi32>
        %k = vector.create_mask %c1, %i : vector<2x4xi1>
        %at = arith.constant dense<[3, -1, 3, 400000000]> : {TV}\n"""
    body += "\n".join(text.replace("@[", f"%out[%i, %c{n}, ") for n, (text, _) in enumerate(cases))
    before = np.full((4, len(cases), 5, 7), 77, np.int32)
    expected = before.copy()
    for i, n in np.ndindex(4, len(cases)):
        where, values = cases[n][1](i)
        expected[i, n][where] = values
    source = kernel(f"%out: {type}", body)
    check(source, [before], expected, grid=4)
    check_printed_forms(source)


def test_a_transfer_that_is_in_bounds_has_no_branch():
    def branches(body):
        source = kernel("%x: memref<?x8xi32>", f"{CONSTANTS}\n%pad = arith.constant 0 : i32\n{body}")
        return build(source, "cpu").code.count(b"br i1")

    def copy(attributes):
        return f"""%v = vector.transfer_read %x[%i, %c0], %pad {attributes} : memref<?x8xi32>, vector<2x4xi32>
            vector.transfer_write %v, %x[%i, %c4] {attributes} : vector<2x4xi32>, memref<?x8xi32>"""

    assert branches(copy("{in_bounds = [true, false]}")) == branches("")
    assert branches(copy("")) == branches("") + 4  # one for each row
