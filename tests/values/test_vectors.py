"""Vector ops that do not touch memory: shapes, reductions and products."""

import numpy as np
import pytest

from harness import check, kernel
from harness.tables import check_refusal, check_table

A = np.random.default_rng(0).integers(-99, 99, (2, 3, 4)).astype(np.int32)
M, V, W = A[0], A[0, 0], A[1, 2]
TA, TM, TV, TF = "vector<2x3x4xi32>", "vector<3x4xi32>", "vector<4xi32>", "vector<4xf32>"
S = A[1, 1, 1]
PROLOGUE = f"""%a = memref.load %input[] : memref<{TA}>
    %m = vector.extract %a[0] : {TM} from {TA}
    %v = vector.extract %a[0, 0] : {TV} from {TA}
    %w = vector.extract %a[1, 2] : {TV} from {TA}
    %s = vector.extract %a[1, 1, 1] : i32 from {TA}
    %z = vector.broadcast %s : i32 to vector<i32>
    %f = arith.sitofp %v : {TV} to {TF}
    %g = arith.sitofp %w : {TV} to {TF}
    %first = vector.create_mask %i : vector<4xi1>"""


def table(cases, **keywords):
    check_table(f"%input: memref<{TA}>", [A], PROLOGUE, cases, grid=3, **keywords)


def replaced(array, where, part):
    array = array.copy()
    array[where] = part
    return array


def first(i):
    return np.arange(4) < i


def test_parts():
    slices = "offsets = [1, 1], sizes = [1, 2], strides = [1, 1]"
    table([
        (f"%r = vector.extract %a[1, %i] : {TV} from {TA}", TV, lambda i: A[1, i]),
        (f"%r = vector.extract %m[%i, %i] : i32 from {TM}", "i32", lambda i: M[i, i]),
        ("%r = vector.extract %z[] : i32 from vector<i32>", "i32", S),
        (f"%r = vector.insert %w, %a[1, %i] : {TV} into {TA}", TA, lambda i: replaced(A, (1, i), W)),
        (f"%r = vector.insert %s, %m[%i, 3] : i32 into {TM}", TM, lambda i: replaced(M, (i, 3), S)),
        (f"%k = index.castu %i : index to i8\n%r = vector.extractelement %v[%k : i8] : {TV}", "i32", V.__getitem__),
        ("%r = vector.extractelement %z[] : vector<i32>", "i32", S),
        (f"%r = vector.insertelement %s, %v[%i : index] : {TV}", TV, lambda i: replaced(V, i, S)),
        (f"%r = vector.extract_strided_slice %a {{{slices}}} : {TA} to vector<1x2x4xi32>", "vector<1x2x4xi32>",
         A[1, 1:]),
        (f"""%p = vector.shuffle %v, %w [7, 0] : {TV}, {TV}
            %r = vector.insert_strided_slice %p, %a {{offsets = [1, 0, 2], strides = [1]}} : vector<2xi32> into {TA}""",
         TA, replaced(A, np.s_[1, 0, 2:], [W[3], V[0]])),
        (f"%e:4 = vector.to_elements %v : {TV}\n%r = vector.from_elements %e#3, %s, %e#0, %e#1 : vector<2x2xi32>",
         "vector<2x2xi32>", [V[3], S, V[0], V[1]]),
        (f"%r = vector.splat %s : {TM}", TM, [S] * 12),
        ("%r = vector.step : vector<5xindex>", "vector<5xindex>", range(5)),
        (f"%r = vector.broadcast %v : {TV} to {TA}", TA, np.broadcast_to(V, A.shape)),
        (f"""%p = vector.shape_cast %v : {TV} to vector<4x1xi32>
            %r = vector.broadcast %p : vector<4x1xi32> to vector<2x4x3xi32>""",
         "vector<2x4x3xi32>", np.broadcast_to(V[:, None], (2, 4, 3))),
        (f"""%p = ub.poison : {TV}
            %q = vector.insert %s, %p[%i] : i32 into {TV}
            %r = vector.extract %q[%i] : i32 from {TV}""", "i32", S),
        ("%r = vector.constant_mask [2, 3] : vector<3x4xi1>", "vector<3x4xi1>", np.outer([1, 1, 0], first(3))),
        ("%n = arith.subi %i, %c1 : index\n%r = vector.create_mask %n, %c9 : vector<3x4xi1>", "vector<3x4xi1>",
         lambda i: np.outer(np.arange(3) < i - 1, first(9))),
    ])  # fmt: skip


def test_orders():
    bits = np.unpackbits(V.view(np.uint8), bitorder="little")
    table([
        (f"%r = vector.transpose %a, [2, 0, 1] : {TA} to vector<4x2x3xi32>", "vector<4x2x3xi32>", A.transpose(2, 0, 1)),
        (f"%p = vector.extract %a[1] : {TM} from {TA}\n%r = vector.shuffle %m, %p [4, 0] : {TM}, {TM}",
         "vector<2x4xi32>", [A[1, 1], A[0, 0]]),
        (f"%p = vector.shuffle %v, %w [-1, 5] : {TV}, {TV}\n%r = vector.extract %p[1] : i32 from vector<2xi32>", "i32",
         W[1]),
        ("%r = vector.shuffle %z, %z [1, 0] : vector<i32>, vector<i32>", "vector<2xi32>", [S, S]),
        (f"%r = vector.interleave %v, %w : {TV} -> vector<8xi32>", "vector<8xi32>", np.stack([V, W], 1)),
        (f"%p, %r = vector.deinterleave %m : {TM} -> vector<3x2xi32>", "vector<3x2xi32>", M[:, 1::2]),
        (f"%r = vector.bitcast %m : {TM} to vector<3x16xi8>", "vector<3x16xi8>", M.view(np.int8)),
        (f"%r = vector.bitcast %v : {TV} to vector<128xi1>", "vector<128xi1>", bits),
        (f"%p = vector.bitcast %v : {TV} to vector<2xi64>\n%r = vector.bitcast %p : vector<2xi64> to vector<8xi16>",
         "vector<8xi16>", V.view(np.int16)),
        (f"%p = vector.bitcast %f : {TF} to vector<8xf16>\n%r = vector.bitcast %p : vector<8xf16> to {TV}",
         TV, np.float32(V).view(np.int32)),
        ("""%p = vector.shuffle %v, %w [0, 1, 2] : vector<4xi32>, vector<4xi32>
            %q = vector.bitcast %p : vector<3xi32> to vector<4xi24>
            %r = arith.extui %q : vector<4xi24> to vector<4xi32>""", TV,
         bits[:96].reshape(4, 24) @ (1 << np.arange(24))),
    ])  # fmt: skip


def test_reductions():
    unsigned = V.view(np.uint32)
    totals = {"add": V.sum(), "mul": V.prod(), "minsi": V.min(), "maxsi": V.max(), "minui": unsigned.min()}
    totals |= {"maxui": unsigned.max(), **{k: getattr(np, f"bitwise_{k}").reduce(V) for k in ("and", "or", "xor")}}
    floats = {"add": V.sum(), "minimumf": V.min(), "maximumf": V.max(), "minnumf": V.min(), "maxnumf": V.max()}
    before = np.cumsum(np.vstack([W, M[:-1]]), 0)
    scan = f"vector.scan <add>, %m, %w {{inclusive = false, reduction_dim = 0}} : {TM}, {TV}"
    table([
        *((f"%r = vector.reduction <{kind}>, %v : {TV} into i32", "i32", total) for kind, total in totals.items()),
        *((f"%r = vector.reduction <{kind}>, %f : {TF} into f32", "f32", total) for kind, total in floats.items()),
        (f"%r = vector.reduction <add>, %f fastmath<reassoc> : {TF} into f32", "f32", V.sum()),
        (f"%r = vector.mask %first {{ vector.reduction <add>, %v, %s : {TV} into i32 }} : vector<4xi1> -> i32",
         "i32", lambda i: S + V[:i].sum()),
        (f"%r = vector.mask %first {{ vector.reduction <minsi>, %w : {TV} into i32 }} : vector<4xi1> -> i32",
         "i32", lambda i: W[:i].min(initial=2**31 - 1)),
        (f"%r = vector.multi_reduction <add>, %a, %w [0, 1] : {TA} to {TV}", TV, W + A.sum((0, 1))),
        (f"%r = vector.multi_reduction <maxsi>, %m, %s [0, 1] : {TM} to i32", "i32", max(S, M.max())),
        (f"""%k = vector.create_mask %i, %c3 : vector<3x4xi1>
            %r = vector.mask %k {{ vector.multi_reduction <add>, %m, %w [0] : {TM} to {TV} }}
              : vector<3x4xi1> -> {TV}""", TV, lambda i: W + M[:i].sum(0) * first(3)),
        (f"%r = vector.mask %first, %w {{ vector.yield %v : {TV} }} : vector<4xi1> -> {TV}", TV,
         lambda i: np.where(first(i), V, W)),
        (f"%r, %p = {scan}", TM, before),
        (f"%p, %r = {scan}", TV, before[-1]),
        (f"%r, %p = {scan.replace('false', 'true')}", TM, np.cumsum(M, 0)),
    ])  # fmt: skip


def test_float_reductions_keep_their_order_and_their_nans():
    kinds = ["add", "minimumf", "minnumf", "maximumf", "maxnumf"]
    body = f"%v = memref.load %in[%i] : memref<2x{TF}>\n"
    body += "".join(f"%{kind} = vector.reduction <{kind}>, %v : {TF} into f32\n" for kind in kinds)
    body += f"%r = vector.from_elements {', '.join(f'%{kind}' for kind in kinds)} : vector<5xf32>\n"
    body += "memref.store %r, %out[%i] : memref<2xvector<5xf32>>"
    given, nan = np.float32([[1e8, 1, -1e8, 1], [np.nan, 2, -3, np.nan]]), np.nan
    expected = np.float32([[1, -1e8, -1e8, 1e8, 1e8], [nan, nan, -3, nan, 2]])
    source = kernel(f"%in: memref<2x{TF}>, %out: memref<2xvector<5xf32>>", body)
    check(source, [given, np.zeros_like(expected)], expected, grid=2)


def traits(loops, *operands, kind="add"):
    maps = ", ".join(f"affine_map<({', '.join(loops)}) -> ({', '.join(operand)})>" for operand in operands)
    types = ", ".join('"parallel"' if loop in operands[2] else '"reduction"' for loop in loops)
    return f"{{indexing_maps = [{maps}], iterator_types = [{types}], kind = #vector.kind<{kind}>}}"


def test_products():
    square = "vector<4x4xi32>"
    rows = f"%t = vector.broadcast %w : {TV} to {square}\n"
    gram = f"vector.contract {traits('ijk', 'ki', 'kj', 'ji')} %m, %m, %t : {TM}, {TM} into {square}"
    table([
        (f"%r = vector.fma %f, %g, %f : {TF}", TF, V * W + V),
        (f"%r = vector.outerproduct %v, %w : {TV}, {TV}", square, np.outer(V, W)),
        (f"%r = vector.outerproduct %v, %s, %w : {TV}, i32", TV, V * S + W),
        (f"%t = vector.broadcast %g : {TF} to vector<4x4xf32>\n%r = vector.outerproduct %f, %g, %t : {TF}, {TF}",
         "vector<4x4xf32>", np.outer(V, W) + W),
        (f"{rows}%r = vector.outerproduct %v, %w, %t {{kind = #vector.kind<maxsi>}} : {TV}, {TV}", square,
         np.maximum(np.outer(V, W), W)),
        (f"%r = vector.mask %first {{ vector.outerproduct %v, %s, %w : {TV}, i32 }} : vector<4xi1> -> {TV}", TV,
         lambda i: V * S * first(i) + W),
        (f"{rows}%r = {gram}", square, M.T @ M + W),
        (f"""{rows}%k = vector.create_mask %c3, %c4, %i : vector<4x4x3xi1>
            %r = vector.mask %k {{ {gram} }} : vector<4x4x3xi1> -> {square}""", square,
         lambda i: M[:i].T @ M[:i] * first(3) + W),
        (f"""%p = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : vector<2x3xi32>
            %r = vector.contract {traits("bij", "bij", "bi", "j")} %a, %p, %w : {TA}, vector<2x3xi32> into {TV}""",
         TV, np.einsum("bij,bi", A, np.arange(1, 7).reshape(2, 3)) + W),
        (f"%r = vector.contract {traits('k', 'k', 'k', '', kind='minsi')} %v, %w, %s : {TV}, {TV} into i32", "i32",
         min(S, (V * W).min())),
        (f"""%p = arith.trunci %v : {TV} to vector<4xi8>
            %r = vector.contract {traits("k", "k", "k", "")} %p, %p, %s : vector<4xi8>, vector<4xi8> into i32""",
         "i32", V @ V + S),
        (f"""%p = arith.truncf %f : {TF} to vector<4xf16>
            %t = arith.constant 0.0 : f32
            %r = vector.contract {traits("k", "k", "k", "")} %p, %p, %t : vector<4xf16>, vector<4xf16> into f32""",
         "f32", V @ V),
    ])  # fmt: skip


def test_older_spellings():
    cases = [
        (f"%r = vector.extract %a[1, 2] : {TA}", TV, W),
        (f"%r = vector.extract %v[3] : {TV}", "i32", V[3]),
        (f'%r = "vector.extract"(%m) <{{position = [2, 1]}}> : ({TM}) -> i32', "i32", M[2, 1]),
        (f"%r = vector.extract %v[1] : vector<1xi32> from {TV}", "vector<1xi32>", V[1]),
        (f'%r = "vector.transpose"(%m) <{{transp = [1, 0]}}> : ({TM}) -> vector<4x3xi32>', "vector<4x3xi32>", M.T),
        (f'%r = "vector.shuffle"(%v, %w) <{{mask = [4]}}> : ({TV}, {TV}) -> vector<1xi32>', "vector<1xi32>", W[0]),
        (f"%r = vector.interleave %v, %w : {TV}", "vector<8xi32>", np.stack([V, W], 1)),
        (f"%r = vector.reduction <maxf>, %f : {TF} into f32", "f32", V.max()),
    ]
    table(cases, targets=["cpu"], upstream=False)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (f"%r = vector.extract %v[4] : i32 from {TV}", "has a position outside its vector"),
        (f"%r = vector.extract %m[1] : i32 from {TM}", "does not fit its position"),
        (f"%r = vector.shuffle %v, %w [8] : {TV}, {TV}", "reaches outside its vectors"),
        (f"%r = vector.broadcast %v : {TV} to vector<4x3xi32>", "cannot broadcast"),
        (f"%r = vector.broadcast %v : {TV} to vector<100000000x4xi32>", "longer than the limit"),
        (f"%r = vector.reduction <xor>, %f : {TF} into f32", "as its kind, for f32"),
        (f"%r = vector.mask %first {{ arith.addi %v, %w : {TV} }} : vector<4xi1> -> {TV}", "cannot be masked"),
        (f"%r = vector.contract {traits('k', 'k', 'k', '')} %v, %f, %s : {TV}, {TF} into i32", "cannot accumulate"),
    ],
)
def test_refusals(body, message):
    check_refusal(f"%input: memref<{TA}>", f"{PROLOGUE}\n{body}", message)
