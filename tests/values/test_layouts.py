"""Memrefs whose layout is any affine map. Each map is also a Python expression, which NumPy evaluates."""

import json
import re
from random import Random

import numpy as np
import pytest

import spvforge
from harness import check, kernel
from harness.compiling import compiled
from harness.tables import CONSTANTS, check_refusal, check_table
from harness.tools import mlir_opt

TILES = "i floordiv 4, j floordiv 2, i mod 4, j mod 2"
MAPS = [
    "j, i",
    TILES,
    "i, (i + j) mod 5",
    "i + 1, 4 - j",
    "j floordiv 2 * 20 + i * 2 + j mod 2",
    "j, i - i floordiv 4 * 4, i - i mod 4",
    "i ceildiv 4, i mod 4, (j * 2) mod 4, j floordiv 2",
]
X = np.arange(1, 31, dtype=np.int32).reshape(6, 5)
PLAIN = "memref<6x5xi32>"
SOME = ("vulkan1.1", "cpu")


def mapped(results, shape="6x5", element="i32", symbols="", space=""):
    return f"memref<{shape}x{element}, affine_map<(i, j){symbols} -> ({results})>{space}>"


def places(results, shape):
    """Where each element lies in memory."""
    python = re.sub(r"(\w+) ceildiv (\d+)", r"(-(-\1 // \2))", results).replace("floordiv", "//").replace("mod", "%")
    return tuple(np.broadcast_to(each, shape) for each in eval(f"({python},)", dict(zip("ij", np.indices(shape)))))


def stored(results, values, shape):
    memory = np.zeros(shape, values.dtype)
    memory[places(results, values.shape)] = values
    return memory


def reflected_shape(type):
    (described,) = json.loads(compiled(kernel(f"%m: {type}", ""), emit=("json",))["json"])["kernels"]
    return described["arguments"][0]["shape"]


def upstream_shape(type):
    normalized = mlir_opt(f"func.func @f(%m: {type}) {{ return }}", "--normalize-memrefs")
    sizes = re.search(r"memref<([\dx]+)xi32>", normalized)[1]
    return [int(size) for size in sizes.split("x")]


@pytest.mark.parametrize("type", [*map(mapped, MAPS), mapped(TILES, "3x1")])
def test_the_memory_is_that_of_upstream(type):
    assert reflected_shape(type) == upstream_shape(type)


def test_arguments():
    parameters, body, arguments, expected = [f"%x: {PLAIN}"], [CONSTANTS], [X], [X]
    for k, results in enumerate(MAPS):
        type = mapped(results)
        parameters += [f"%in{k}: {type}", f"%out{k}: {type}"]
        body.append(f"""affine.for %j = 0 to 5 {{
            %old = affine.load %in{k}[symbol(%i), %j] : {type}
            %plain = memref.load %x[%i, %j] : {PLAIN}
            %new = arith.muli %old, %plain : i32
            memref.store %new, %out{k}[%i, %j] : {type}
            %unused = memref.atomic_rmw addi %plain, %out{k}[%i, %j] : (i32, {type}) -> i32
        }}""")
        memory = stored(results, X + 7, reflected_shape(type))
        arguments += [memory, np.zeros_like(memory)]
        expected += [memory, stored(results, (X + 8) * X, memory.shape)]
    check(kernel(", ".join(parameters), "\n".join(body)), arguments, expected, 6, ("vulkan", "cpu", "object"))


def read_back(make, type, expected=X):
    body = f"{make}\n%r = vector.transfer_read %m[%c0, %c0], %pad : {type}, vector<6x5xi32>"
    return body, "vector<6x5xi32>", expected


def allocated(type, operands="()", before=""):
    return read_back(f"{before}\n%m = memref.alloca{operands} : {type}\nmemref.copy %x, %m : {PLAIN} to {type}", type)


def test_allocations_and_globals():
    tiled, dynamic = mapped(TILES), mapped(TILES, "?x5")
    by_symbol = mapped("i floordiv s, j + t, i mod s", "?x5", symbols="[s, t]")
    layouts = [*map(mapped, MAPS), "memref<6x5xi32, strided<[-1, 7], offset: 9>>", mapped("i * 8 + j")]
    cases = [allocated(type) for type in layouts]
    cases += [read_back(f"%m = memref.get_global @g{k} : {type}", type) for k, type in enumerate(layouts)]
    cases += [
        allocated(mapped(TILES, space=", #gpu.address_space<private>")),
        allocated(dynamic, "(%six)"),
        allocated(by_symbol, "(%six)[%small, %small]"),
        allocated(mapped("i * s + j + t", symbols="[s, t]"), "()[%six, %small]"),
        allocated("memref<?x5xi32, strided<[1, ?], offset: ?>>", "(%six)[%small, %six]"),
        allocated("memref<?x5xi32, strided<[9, 1], offset: 2>>", "(%six)"),
        read_back(
            f"""%a = memref.get_global @g1 : {tiled}
            %cast = memref.cast %a : {tiled} to {dynamic}
            %b = memref.alloca(%six) : {dynamic}
            memref.copy %cast, %b : {dynamic} to {dynamic}
            %is = arith.cmpi eq, %i, %c0 : index
            %chosen = arith.select %is, %cast, %b : {dynamic}
            %m = func.call @same(%chosen) : ({dynamic}) -> {dynamic}""",
            dynamic,
        ),
        (
            f"""%m = memref.get_global @g1 : {tiled}
            %r = vector.transfer_read %m[%c3, %c3], %pad {{permutation_map = affine_map<(i, j) -> (j, i)>}}
                : {tiled}, vector<3x4xi32>""",
            "vector<3x4xi32>",
            np.pad(X, 2, constant_values=-1)[5:9, 5:8].T,
        ),
        (
            f"""%m = memref.get_global @g1 : {tiled}
            %all = arith.constant dense<true> : vector<3xi1>
            %steps = arith.constant dense<[3, 0, 1]> : vector<3xi32>
            %r = vector.gather %m[%c5, %c1][%steps], %all, %steps
                : {tiled}, vector<3xi32>, vector<3xi1>, vector<3xi32> into vector<3xi32>""",
            "vector<3xi32>",
            X[5, [4, 1, 2]],
        ),
    ]
    declarations = [f"memref.global constant @g{k} : {type} = dense<{X.tolist()}>" for k, type in enumerate(layouts)]
    declarations.append(f"func.func @same(%m: {dynamic}) -> {dynamic} {{ return %m : {dynamic} }}")
    prologue = """%pad = arith.constant -1 : i32
        %six = arith.minui %n, %c9 : index
        %small = affine.min affine_map<(i) -> (i + 2, 4)>(%i)"""
    parameters, declared = f"%x: {PLAIN}, %n: index", "\n".join(declarations)
    # Upstream has no vector op on such a memref.
    check_table(parameters, [X, 6], prologue, cases, grid=2, declarations=declared, targets=SOME, upstream=False)


def test_workgroup_memory_with_a_swizzle():
    type = mapped("i, (i + j) mod 4", "4x4", space=", #gpu.address_space<workgroup>")
    body = f"""%j = gpu.thread_id y
        %v = memref.load %m[%i, %j] : memref<4x4xi32>
        memref.store %v, %tile[%i, %j] : {type}
        gpu.barrier
        %w = memref.load %tile[%j, %i] : {type}
        memref.store %w, %m[%i, %j] : memref<4x4xi32>"""
    x = X[:4, :4].copy()
    check(kernel("%m: memref<4x4xi32>", body, (4, 4, 1), attributions=f"workgroup(%tile: {type})"), [x], x.T, 1, SOME)


@pytest.mark.parametrize(
    ("results", "memory", "shape"),
    [
        ("j, i", (5, 6), (6, 5)),
        (TILES, (2, 3, 4, 2), (8, 6)),
        ("i * 2 + 1, j floordiv 2 * 3 + j mod 2", (7, 9), (3, 6)),
    ],
)
def test_a_dynamic_size_follows_from_the_memory(results, memory, shape):
    type = mapped(results, "?x?")
    body = f"""{CONSTANTS}
        memref.copy %m, %out : {type} to memref<?x?xi32>
        scf.for %d = %c0 to %c2 step %c1 {{
          %size = memref.dim %m, %d : {type}
          memref.store %size, %sizes[%d] : memref<2xindex>
        }}"""
    x = np.arange(1, 1 + np.prod(shape), dtype=np.int32).reshape(shape)
    source = kernel(f"%m: {type}, %out: memref<?x?xi32>, %sizes: memref<2xindex>", body)
    check(source, [stored(results, x, memory), 0 * x, np.zeros(2, int)], {1: x, 2: np.array(shape)}, 1, SOME)


@pytest.mark.parametrize("device", ["cpu", "vulkan"])
def test_the_runtime_asks_for_the_whole_memory(tmp_path, device):
    type, path = mapped(TILES), tmp_path / "k.mlir"
    path.write_text(kernel(f"%x: {PLAIN}, %m: {type}", f"memref.copy %x, %m : {PLAIN} to {type}"))
    main, memory = spvforge.load(path, device).main, np.zeros((2, 3, 4, 2), np.int32)
    main(X, memory, grid=1)
    assert np.array_equal(memory, stored(TILES, X, memory.shape))
    with pytest.raises(ValueError, match=r"expected the shape \(2, 3, 4, 2\)"):
        main(X, X.copy(), grid=1)


def random_result(random, depth):
    if not depth:
        return random.choice(["i", "j", "i", "j", "2"])
    left, number = random_result(random, depth - 1), random.randint(2, 5)
    right = random_result(random, random.randrange(depth))
    rests = [f"+ {right}", f"+ {right}", f"* {number}", f"floordiv {number}", f"mod {number}", f"- {left} mod {number}"]
    return f"({left} {random.choice(rests)})"


@pytest.mark.seeds(3)
def test_memory_has_room_for_every_element_of_a_random_map(seed):
    random = Random(seed)
    for _ in range(25):
        results = f"{random_result(random, 3)}, {random_result(random, 2)}"
        shape = random.randint(1, 13), random.randint(1, 13)
        extents = reflected_shape(mapped(results, "{}x{}".format(*shape)))
        assert all(each.max() < extent for each, extent in zip(places(results, shape), extents)), results


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (f"%m = memref.alloca() : {mapped('i, i - j')}", "reaches before the start"),
        (f"%m = memref.alloca() : {mapped('i mod 0, j')}", "a positive number after 'mod'"),
        (f"%m = memref.alloca() : {mapped('i * j, j')}", "not affine"),
        (f"%m = memref.alloca() : {mapped('(i * 1000000007) mod 7, j')}", "overflows an index of 32 bits"),
        (f"%m = memref.alloca() : {mapped('j, ' + ' + '.join('i' * 200))}", "past the limit"),
        (f"%m = memref.alloca()[%i] : {mapped('i + s, j', symbols='[s]')}", "a size that is known when compiling"),
        (f"%m = memref.subview %t[0, 0][2, 2][1, 1] : {mapped(TILES)} to memref<2x2xi32>", "needs a strided layout"),
        (f"%m = memref.cast %t : {mapped(TILES)} to {mapped('j, i')}", "cannot convert"),
    ],
)
def test_refusals(body, message):
    check_refusal(f"%t: {mapped(TILES)}", body, message)


@pytest.mark.parametrize(
    ("type", "message"),
    [
        (mapped("i + s, j", symbols="[s]"), "nothing here gives the symbols"),
        (mapped("i mod 4, j", "?x5"), "do not follow from those of its memory"),
        (mapped("i + j, j", "?x?"), "do not follow from those of its memory"),
    ],
)
def test_an_argument_that_no_host_could_describe(type, message):
    with pytest.raises(spvforge.CompileError, match=message):
        spvforge.compile(kernel(f"%m: {type}", ""))


def test_a_global_cannot_have_two_values_in_one_place():
    type = mapped("i floordiv 2, j")
    declaration = f"memref.global constant @g : {type} = dense<{X.tolist()}> // here"
    check_refusal("", f"%g = memref.get_global @g : {type}", "where another value is", declaration)
