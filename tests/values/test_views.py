"""Views of memrefs, copies, allocations and globals."""

import numpy as np
import pytest

from harness import DTYPES, TARGETS, build, check, kernel
from harness.tables import CONSTANTS, check_printed_forms, check_refusal, check_table

X = np.arange(100, 148, dtype=np.int32).reshape(6, 8)
TX, TD, ANY = "memref<6x8xi32>", "memref<?x?xi32>", "memref<?x?xi32, strided<[?, ?], offset: ?>>"
PROLOGUE = f"%pad = arith.constant -1 : i32\n%any = memref.cast %d : {TD} to {ANY}"


def table(cases, **keywords):
    check_table(f"%x: {TX}, %d: {TD}", [X, X.copy()], PROLOGUE, cases, grid=3, **keywords)


def viewed(body, type, expected):
    """A case that reads all of the view `%v`."""
    shape = np.shape(expected(0) if callable(expected) else expected)
    vector = f"vector<{''.join(f'{size}x' for size in shape)}i32>"
    read = f"%r = vector.transfer_read %v[{', '.join(['%c0'] * len(shape))}], %pad : {type}, {vector}"
    return f"{body.replace('@T', type)}\n{read}", vector, expected


def test_views():
    stepped = "memref<2x3xi32, strided<[16, 2], offset: ?>>"
    inner = f"%p = memref.subview %x[%i, 1] [2, 3] [2, 2] : {TX} to {stepped}\n"
    column = "memref<?x?xi32, strided<[?, 1], offset: ?>>"
    table([
        viewed(inner.replace("%p", "%v"), stepped, lambda i: X[i : i + 3 : 2, 1:6:2]),
        viewed(f"{inner}%v = memref.subview %p[0, 2] [2, 1] [1, 1] : {stepped} to @T",
               "memref<2xi32, strided<[16], offset: ?>>", lambda i: X[i : i + 3 : 2, 5]),
        viewed(f"%v = memref.subview %x[2, 3] [1, 1] [1, 1] : {TX} to @T", "memref<i32, strided<[], offset: 19>>",
               X[2, 3]),
        viewed(f"%v = memref.subview %x[5, 7] [3, 2] [-2, -1] : {TX} to @T",
               "memref<3x2xi32, strided<[-16, -1], offset: 47>>", X[::-2, :5:-1]),
        viewed(f"%v = memref.subview %any[%i, %c1] [%c2, %c2] [%c1, %c3] : {ANY} to @T",
               ANY, lambda i: X[i : i + 2, 1:5:3]),
        viewed(f"%v = memref.cast %any : {ANY} to @T", TX, X),
        viewed(f"%v = memref.collapse_shape %d [[0, 1]] : {TD} into @T", "memref<?xi32>", X.ravel()),
        viewed(f"""%one = arith.minui %c1, %c1 : index
            %p = memref.subview %d[0, %i] [%c4, %one] [1, 1] : {TD} to {column}
            %v = memref.collapse_shape %p [[0, 1]] : {column} into @T""",
               "memref<?xi32, strided<[?], offset: ?>>", lambda i: X[:4, i]),
        viewed(f"%v = memref.expand_shape %d [[0, 1], [2]] output_shape [%c2, 3, %c8] : {TD} into @T",
               "memref<?x3x?xi32>", X.reshape(2, 3, 8)),
        viewed(f"{inner}%v = memref.expand_shape %p [[0], [1, 2]] output_shape [2, 3, 1] : {stepped} into @T",
               "memref<2x3x1xi32, strided<[16, 2, 2], offset: ?>>", lambda i: X[i : i + 3 : 2, 1:6:2, None]),
        viewed(f"%v = memref.transpose %x (a, b) -> (b, a) : {TX} to @T", "memref<8x6xi32, strided<[1, 8]>>", X.T),
        viewed(f"""%shape = memref.alloca() : memref<2xindex>
            memref.store %c8, %shape[%c0] : memref<2xindex>
            memref.store %c6, %shape[%c1] : memref<2xindex>
            %v = memref.reshape %x(%shape) : ({TX}, memref<2xindex>) -> @T""", TD, X.reshape(8, 6)),
        viewed(f"%v = memref.memory_space_cast %x : {TX} to @T", "memref<6x8xi32, 1>", X),
        viewed(f"""%v = memref.assume_alignment %x, 16 : {TX}
            memref.prefetch %x[%i, %i], read, locality<3>, data : {TX}""", TX, X),
        viewed(f"""{inner}%b, %o, %n:2, %s:2 = memref.extract_strided_metadata %p
              : {stepped} -> memref<i32>{", index" * 5}
            %v = memref.reinterpret_cast %b to offset: [%o], sizes: [%n#1, %n#0], strides: [%s#1, %s#0]
              : memref<i32> to @T""",
               ANY, lambda i: X[i : i + 3 : 2, 1:6:2].T),
        (f"%r = memref.rank %d : {TD}", "index", 2),
    ])  # fmt: skip


def test_older_spellings():
    expand = f"memref.assume_alignment %d, 16 : {TD}\n%v = memref.expand_shape %d [[0], [1, 2]] : {TD} into @T"
    refine = f"""%n = memref.dim %d, %c1 : {TD}
        %v = memref.reinterpret_cast %d to offset: [0], sizes: [2, %n], strides: [%n, 1] : {TD} to @T"""
    cases = [viewed(expand, "memref<?x?x2xi32>", X.reshape(6, 4, 2)), viewed(refine, "memref<2x8xi32>", X[:2])]
    table(cases, targets=["cpu"], upstream=False)


def test_a_corner_keeps_its_strides_under_a_row_major_type():
    corner = f"%p = memref.subview %d[0, 0] [%c2, %c3] [1, 1] : {TD} to {TD}\n"
    rows = f"%p = memref.reinterpret_cast %x to offset: [0], sizes: [%c2, %c3], strides: [%c8, 1] : {TX} to {TD}\n"
    uses = [
        f"%v = memref.cast %p : {TD} to {TD}",
        f"%v = func.call @same(%p) : ({TD}) -> {TD}",
        f"%v = scf.for %k = %c0 to %i step %c1 iter_args(%q = %p) -> {TD} {{ scf.yield %q : {TD} }}",
    ]
    same = f"func.func @same(%m: {TD}) -> {TD} {{ return %m : {TD} }}"
    table([viewed(view + use, TD, X[:2, :3]) for view in (corner, rows) for use in uses], declarations=same)


def sized(size, expected):
    """A case that fills `%n` elements of each of two allocations, and adds up their products."""

    def total(i):
        return sum(np.arange(expected(k, min(3, 7 - k), min(2, i + 1))).sum() for k in (0, 3, 6)) - 1

    body = f"""%r = scf.for %k = %c0 to %c7 step %c3 iter_args(%total = %pad) -> i32 {{
        %tile = affine.min affine_map<(d0) -> (3, 7 - d0)>(%k)
        %rest = affine.min affine_map<(d0) -> (2, d0 + 1)>(%i)
        {size}
        %v = memref.alloca(%n) : memref<?xi32>
        %w = memref.alloca(%n) : memref<?xi32>
        scf.for %j = %c0 to %n step %c1 {{
          %e = arith.index_cast %j : index to i32
          memref.store %e, %v[%j] : memref<?xi32>
          memref.store %pad, %w[%j] : memref<?xi32>
        }}
        %sum = scf.for %j = %c0 to %n step %c1 iter_args(%old = %total) -> i32 {{
          %e = memref.load %v[%j] : memref<?xi32>
          %f = memref.load %w[%j] : memref<?xi32>
          %product = arith.muli %e, %f : i32
          %new = arith.subi %old, %product : i32
          scf.yield %new : i32
        }}
        scf.yield %sum : i32
    }}"""
    return body, "i32", total


def test_sizes_that_tiling_and_fusion_give():
    def applied(expression):
        return f"%n = affine.apply affine_map<(d0) -> ({expression})>(%rest)"

    table([
        sized(applied("d0 * 2 + 1"), lambda k, tile, rest: rest * 2 + 1),
        sized(applied("(d0 * 5) ceildiv 3"), lambda k, tile, rest: -(rest * 5 // -3)),
        sized(applied("(d0 * 9) floordiv 4"), lambda k, tile, rest: rest * 9 // 4),
        sized("%n = arith.maxsi %rest, %c0 : index", lambda k, tile, rest: rest),
        sized("%n = arith.muli %tile, %tile : index", lambda k, tile, rest: tile * tile),
        sized("%n = arith.subi %c7, %k : index", lambda k, tile, rest: 7 - k),
        sized("""%more = arith.addi %i, %c2 : index
            %less = arith.cmpi slt, %more, %c3 : index
            %n = arith.select %less, %more, %c3 : index""", lambda k, tile, rest: rest + 1),
    ])  # fmt: skip


def test_sizes_that_are_an_end_less_a_start():
    def less_start(end, start="%k"):
        return f"""%rows = memref.dim %d, %c0 : {TD}
            %from = arith.muli %rest, %rows : index
            %end = {end}
            %n = arith.subi %end, {start} : index"""

    rows = len(X)
    table([
        sized(less_start("affine.min affine_map<(j)[n] -> (j + 2, n + 3)>(%k)[%rows]"),
              lambda k, tile, rest: min(2, rows + 3 - k)),
        sized(less_start("affine.min affine_map<(j)[n] -> (j + 4, n + 8)>(%from)[%rows]", "%from"),
              lambda k, tile, rest: 4 if rest == 1 else 2),
        sized(less_start("affine.apply affine_map<(j) -> (j floordiv 5 * 5 + 5)>(%from)", "%from"),
              lambda k, tile, rest: 5 - rest * rows % 5),
        sized(f"%rows = memref.dim %d, %c0 : {TD}\n%n = affine.apply affine_map<(n) -> (n mod 7)>(%rows)",
              lambda k, tile, rest: rows % 7),
    ], targets=("vulkan", "cpu"))  # fmt: skip


def test_allocations():
    rows = "memref<?x8xi32, strided<[8, 1]>>"
    declarations = """func.func @boxed(%value: i32) -> memref<i32> {
        %box = memref.alloc() : memref<i32>
        memref.store %value, %box[] : memref<i32>
        return %box : memref<i32>
    }"""
    cases = [
        viewed(f"%v = memref.alloca() : @T\nmemref.copy %d, %v : {TD} to @T", TX, X),
        viewed(f"""%v = memref.alloc() {{alignment = 64}} : @T
            %p = memref.transpose %any (a, b) -> (b, a) : {ANY} to {ANY}
            memref.copy %p, %v : {ANY} to @T""", "memref<8x6xi32, #gpu.address_space<workgroup>>", X.T),
        (f"""%n = affine.min affine_map<(d0) -> (2, d0 + 1)>(%i)
            %v = memref.alloc(%n) : memref<?x8xi32>
            %p = memref.subview %x[0, 0] [%n, 8] [1, 1] : {TX} to {rows}
            memref.copy %p, %v : {rows} to memref<?x8xi32>
            %r = vector.transfer_read %v[%c0, %c7], %pad : memref<?x8xi32>, vector<3x1xi32>
            memref.dealloc %v : memref<?x8xi32>""", "vector<3x1xi32>", lambda i: [X[0, 7], X[1, 7] if i else -1, -1]),
        (f"""%r = scf.for %k = %c0 to %c4 step %c1 iter_args(%sum = %pad) -> i32 {{
              %e = memref.alloca_scope -> (i32) {{
                %v = memref.alloca() : {TX}
                memref.copy %x, %v : {TX} to {TX}
                %e = memref.load %v[%k, %i] : {TX}
                memref.alloca_scope.return %e : i32
              }}
              memref.alloca_scope {{ %unused = memref.alloca() : {TX} }}
              %next = arith.addi %sum, %e : i32
              scf.yield %next : i32
            }}""", "i32", lambda i: X[:4, i].sum() - 1),
        (f"""%e = memref.load %x[%i, %i] : {TX}
            %p = func.call @boxed(%e) : (i32) -> memref<i32>
            %q = func.call @boxed(%pad) : (i32) -> memref<i32>
            %r = memref.load %p[] : memref<i32>""", "i32", lambda i: X[i, i]),
    ]  # fmt: skip
    table(cases, declarations=declarations)


def test_a_copy_is_a_loop_and_may_be_empty():
    type = "memref<?x?xi8, strided<[?, ?], offset: ?>>"
    source = kernel(f"%from: {type}, %to: {type}", f"memref.copy %from, %to : {type} to {type}")
    data = np.arange(60, dtype=np.int8).reshape(6, 10)[1:, ::3]
    check(source, [data, np.zeros((4, 5), np.int8).T], data)
    check(source, [data[:, :0], np.zeros((5, 4), np.int8)[:, :0]], data[:, :0])
    large = "memref<1000x1000xf32>"
    assert len(build(kernel(f"%a: {large}, %b: {large}", f"memref.copy %a, %b : {large} to {large}")).code) < 2000


@pytest.mark.parametrize("space", ["", ", 3"])
def test_bytes_viewed_as_other_types(space):
    row = f"memref<32xi8{space}>"

    def view(name, shift, type, source="%bytes", source_type=row):
        return f"{name} = memref.view {source}[{shift}][] : {source_type} to memref<{type}{space}>\n"

    def filled(type):
        return f"""%bytes = memref.alloc() : {row}
            {view("%p", "%c8", f"4x{type}")}
            %e = vector.load %x[%i, %c0] : {TX}, vector<4xi32>
            %f = arith.{"sitofp" if type == "f32" else "bitcast"} %e : vector<4xi32> to vector<4x{type}>
            vector.store %f, %p[%c0] : memref<4x{type}{space}>, vector<4x{type}>\n"""

    def load(type):
        return f"%r = vector.load %q[%c0] : memref<{type}{space}>, vector<{type}>", f"vector<{type}>"

    cases = [
        (filled(stored) + view("%q", "%c8", type) + load(type)[0], load(type)[1], expected)
        for stored, type, expected in [
            ("f32", "4xf32", lambda i: X[i, :4]),
            ("f32", "4xi32", lambda i: np.float32(X[i, :4]).view(np.int32)),
            ("f32", "8xi16", lambda i: np.float32(X[i, :4]).view(np.int16)),
            ("f32", "16xi8", lambda i: np.float32(X[i, :4]).view(np.int8)),
            ("i32", "2xi64", lambda i: X[i, :4:2]),
        ]
    ]
    whole, half = f"memref<4xi32{space}>", f"memref<2xi32, strided<[1], offset: 1>{space}>"
    recast = f"%v = memref.reinterpret_cast %p to offset: [1], sizes: [2], strides: [1] : {whole} to @T"
    twice = view("%h", "%c4", "16xi8") + view("%v", "%c8", "2xi32", "%h", f"memref<16xi8{space}>")
    shifted = "%shift = affine.apply affine_map<(d0) -> (8 + 4 * d0)>(%i)\n" + view("%v", "%shift", "2xi32")
    cases += [
        viewed(filled("i32") + recast, half, lambda i: X[i, 1:3]),
        viewed(filled("i32") + twice, f"memref<2xi32{space}>", lambda i: X[i, 1:3]),
        viewed(filled("i32") + shifted, f"memref<2xi32{space}>", lambda i: X[i, i : i + 2]),
    ]
    for type in ("i32", "f32"):
        update = f"""%one = arith.constant 1.0 : f32
            {view("%q", "%c8", "4xf32")}
            %old = memref.atomic_rmw addf %one, %q[%c0] : (f32, memref<4xf32{space}>) -> f32
            {view("%w", "%c8", f"1x{type}")}
            %r = memref.load %w[%c0] : memref<1x{type}{space}>"""
        cases.append((filled("f32") + update, type, lambda i, t=type: np.float32(X[i, 0] + 1).view(DTYPES[t])))
    table(cases)


def test_a_buffer_of_bytes_viewed_as_floats():
    body = f"""{CONSTANTS}
        %v = memref.view %bytes[%c4][%c3] : memref<20xi8> to memref<?xf32>
        %x = memref.load %v[%i] : memref<?xf32>
        %y = arith.negf %x : f32
        memref.store %y, %v[%i] : memref<?xf32>"""
    data = np.float32([1.1, 2.2, 3.3, 4.4, 5.5])
    expected = data * np.float32([1, -1, -1, -1, 1])
    check(kernel("%bytes: memref<20xi8>", body), [data.view(np.int8)], expected.view(np.int8), grid=3)


def test_constant_globals_of_every_type():
    names = ["i1", "i8", "i16", "i32", "i64", "f16", "bf16", "f32", "f64"]
    tables = [np.array([[1, 0, 3], [-4, 5, 0]]).astype(DTYPES[name]) for name in names]
    declarations, body = [], [CONSTANTS]
    for name, values in zip(names, tables):
        literal = str((values.astype(float) if "f" in name else values).tolist()).lower()
        type = f"memref<2x3x{name}>"
        declarations.append(f'memref.global "private" constant @{name} : {type} = dense<{literal}> {{alignment = 64}}')
        body += [f"%t{name} = memref.get_global @{name} : {type}", f"memref.copy %t{name}, %{name} : {type} to {type}"]
    parameters = ", ".join(f"%{name}: memref<2x3x{name}>" for name in names)
    source = kernel(parameters, "\n".join(body), declarations="\n".join(declarations))
    check(source, [np.zeros_like(values) for values in tables], tables, targets=(*TARGETS, "object"))
    check_printed_forms(source)


def test_other_globals():
    declarations = """memref.global constant @splat : memref<6x8xi32> = dense<7>
        memref.global @never_written : memref<i32> = dense<0x10>
        memref.global constant @hex : memref<2xi32> = dense<"0x0100000002010000">
        memref.global "private" @shared : memref<6x8xi32, 3>"""
    get = "%v = memref.get_global @{} : @T".format
    cases = [
        viewed(get("never_written"), "memref<i32>", 16),
        viewed(get("hex"), "memref<2xi32>", [1, 258]),
        viewed(f"%p = memref.get_global @shared : @T\nmemref.copy %x, %p : {TX} to @T\n{get('shared')}",
               "memref<6x8xi32, 3>", X),
        viewed(f"""%p = memref.get_global @splat : {TX}
            %is_first = arith.cmpi eq, %i, %c0 : index
            %v = arith.select %is_first, %p, %x : {TX}""", TX, lambda i: X if i else np.full_like(X, 7)),
    ]  # fmt: skip
    table(cases, declarations=declarations)


def test_a_global_from_a_resource():
    type = "memref<2xf32>"
    body = f"%t = memref.get_global @t : {type}\nmemref.copy %t, %out : {type} to {type}"
    source = kernel(f"%out: {type}", body, declarations=f"memref.global constant @t : {type} = dense_resource<blob>")
    source += '{-# dialect_resources: { builtin: { blob: "0x040000000000803F00000040" } } #-}\n'
    check(source, [np.zeros(2, np.float32)], np.float32([1, 2]), targets=["cpu"])
    check_printed_forms(source)


COPY = f"memref.copy %old, %new : {TX} to {TX}"
CARRIED = "carried into a later iteration"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (f"""%r = scf.for %k = %c0 to %i step %c1 iter_args(%old = %x) -> {TX} {{
            %new = memref.alloc() : {TX} // here
            {COPY}
            scf.yield %new : {TX} }}""", CARRIED),
        (f"""cf.br ^head(%x : {TX})
            ^head(%old: {TX}):
            cf.br ^body
            ^body:
            %new = memref.alloca() : {TX} // here
            {COPY}
            %again = arith.cmpi eq, %i, %c0 : index
            cf.cond_br %again, ^head(%new : {TX}), ^end
            ^end:""", CARRIED),
        ("%v = memref.alloca(%i) : memref<?xi32>", "a size that is known when compiling"),
        *((f"%s = arith.subi %c9, %i : index\n%m = arith.minsi %s, %c4 : index\n%n = {size} : index\n"
           "%v = memref.alloca(%n) : memref<?xi32>",
           "a size that is known when compiling") for size in ("arith.muli %m, %m", "arith.subi %c9, %m")),
        (f"%t = memref.get_global @table : {TX}\nmemref.copy %x, %t : {TX} to {TX}", "may write to a global"),
        (f"%v = memref.cast %x : {TX} to memref<8x?xi32>", "cannot convert"),
        (f"%v = memref.subview %x[0, 0] [2, 2] [1, 1] : {TX} to memref<2x2xi32>", "contradicts"),
        (f"%v = memref.subview %d[1, 1] [2, 2] [1, 1] : {TD} to memref<2x2xi32>", "are not static"),
        (f"%v = memref.subview %x[0, 0] [%i, 8] [1, 1] : {TX} to memref<2x8xi32>", "are not static"),
        (f"%v = memref.transpose %d (a, b) -> (b, a) : {TD} to {TD}", "strides that"),
        (f"%v = memref.collapse_shape %any [[0, 1]] : {ANY} into memref<?xi32>", "are not static"),
        (f"%v = memref.collapse_shape %x [[1, 0]] : {TX} into memref<48xi32>", "in order"),
        ("%b = memref.alloca() : memref<9xi8>\n%v = memref.view %b[%c1][] : memref<9xi8> to memref<2xi32>",
         "multiple of 4"),
        ("""%b = memref.alloca() : memref<999xi8>
            %p = memref.view %b[%c4][] : memref<999xi8> to memref<6x8xi32> // here
            %is_first = arith.cmpi eq, %i, %c0 : index
            %v = arith.select %is_first, %p, %x : memref<6x8xi32>
            memref.copy %v, %x : memref<6x8xi32> to memref<6x8xi32>""", "cannot be chosen at run time"),
    ],
)  # fmt: skip
def test_refusals(body, message):
    check_refusal(f"%x: {TX}, %d: {TD}, %any: {ANY}", body, message, f"memref.global @table : {TX} = dense<0>")
