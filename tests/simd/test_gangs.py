"""Kernels give the same values in SIMD lanes as their invocations would one by one."""

import numpy as np
import pytest

from harness import kernel

INTS = "memref<?xi32>"
CONSTANTS = "\n".join(f"%c{n} = arith.constant {n} : index\n%k{n} = arith.constant {n} : i32" for n in range(9))
RANDOM = np.random.default_rng(1)


def on_ints(body, block=64, parameters=""):
    """`body` has `%a`, which is `%in[%i]`, and `%n`, the length of `%in`. It runs where `%i < %n`."""
    guarded = f"""{CONSTANTS}
        %n = memref.dim %in, %c0 : {INTS}
        %inside = arith.cmpi ult, %i, %n : index
        scf.if %inside {{
          %a = memref.load %in[%i] : {INTS}
          {body}
        }}"""
    return kernel(f"{parameters}%in: {INTS}, %out: {INTS}", guarded, block)


STORE = f"memref.store %r, %out[%i] : {INTS}"


@pytest.mark.parametrize(("block", "chosen"), [(64, None), (24, None), (1, None), (None, 1), (None, 50)])
def test_guard_with_any_workgroup_size(check, block, chosen):
    source = on_ints(f"%r = arith.muli %a, %k3 : i32\n{STORE}", block)
    for count in (1, 31, 64, 333):
        a = RANDOM.integers(-99, 99, count, np.int32)
        check(source, [a, np.zeros_like(a)], 3 * a, count // (block or chosen) + 2, block=chosen)


@pytest.mark.parametrize("block", [(1, 1, 1), (1, 8, 2), (12, 3, 1), None])
@pytest.mark.parametrize("ids", ["global_id", "block_id thread_id"])
def test_every_id_in_three_dimensions(check, block, ids):
    """The harness runs two ranges, which start and end inside a row."""
    grid, size = (7, 11, 30), block or (6, 2, 1)
    lines, names = [], []
    for axis in "xyz":
        for id in ids.split():
            lines.append(f"%{id}_{axis} = gpu.{id} {axis}")
            names.append(f"%{id}_{axis}")
    shape = np.multiply(grid, size) if ids == "global_id" else np.stack([grid, size], 1).ravel()
    type = f"memref<{'x'.join(map(str, shape))}xi32>"
    place = f"%out[{', '.join(names)}] : {type}"
    lines += [f"%old = memref.load {place}", "%new = arith.addi %old, %old : i32", f"memref.store %new, {place}"]
    before = RANDOM.integers(1, 99, shape, np.int32)
    check(kernel(f"%out: {type}", "\n".join(lines), block), [before], 2 * before, grid, block=None if block else size)


@pytest.mark.parametrize("type", ["i8", "i32", "i64"])
def test_inactive_lanes_do_not_divide(check, type):
    dtype = np.dtype(f"int{type[1:]}")
    limits, buffer = np.iinfo(dtype), f"memref<?x{type}>"
    a = np.resize(np.array([limits.min, limits.max, -7, 7, 0, limits.min + 1, 100], dtype), 128)
    b = np.resize(np.array([0, -1, 3, -3, limits.max, limits.min, 1, 2], dtype), 128)
    divisions = "\n".join(
        f"%r{k} = arith.{op} %x, %y : {type}\nmemref.store %r{k}, %out[%c{k}, %i] : memref<4x128x{type}>"
        for k, op in enumerate(["divsi", "remsi", "divui", "remui"])
    )
    body = f"""{CONSTANTS}
        %x = memref.load %a[%i] : {buffer}
        %y = memref.load %b[%i] : {buffer}
        %one = arith.constant 1 : {type}
        %next = arith.addi %y, %one : {type}
        %safe = arith.cmpi ugt, %next, %one : {type}
        scf.if %safe {{
          {divisions}
        }}"""
    safe, unsigned = (b != 0) & (b != -1), f"uint{type[1:]}"
    divisor = np.where(safe, b, 1).astype(dtype)
    rest = np.fmod(a, divisor)
    results = [(a - rest) // divisor, rest, *(r.view(dtype) for r in divmod(a.view(unsigned), divisor.view(unsigned)))]
    source = kernel(f"%a: {buffer}, %b: {buffer}, %out: memref<4x128x{type}>", body, 64)
    check(source, [a, b, np.zeros((4, 128), dtype)], np.where(safe, results, 0).astype(dtype), 2)


def test_inactive_lanes_do_not_follow_wild_indices(check):
    body = f"""%at = arith.index_cast %a : i32 to index
        %valid = arith.cmpi ult, %at, %n : index
        scf.if %valid {{
          %r = memref.load %in[%at] : {INTS}
          memref.store %r, %out[%at] : {INTS}
        }}"""
    a = np.where(RANDOM.random(200) < 0.5, RANDOM.permutation(200), 1 << 30).astype(np.int32)
    expected = np.zeros_like(a)
    expected[a[a < 200]] = a[a[a < 200]]
    check(on_ints(body), [a, np.zeros_like(a)], expected, 4)


def test_poison_of_inactive_lanes_stays_there(check):
    body = f"""%wide = arith.constant 32 : i32
        %small = arith.cmpi ult, %a, %wide : i32
        scf.if %small {{
          %bit = arith.shli %k1, %a : i32
          %low = arith.cmpi ult, %bit, %wide : i32
          scf.if %low {{ memref.store %bit, %out[%i] : {INTS} }}
        }}"""
    a = RANDOM.integers(0, 70, 300, np.int32)
    check(on_ints(body), [a, np.zeros_like(a)], np.where(a < 5, 1 << a % 8, 0).astype(np.int32), 5)


def test_lanes_leave_a_loop_at_different_times(check):
    body = f"""%last, %r = scf.while (%x = %a, %steps = %k0) : (i32, i32) -> (i32, i32) {{
          %more = arith.cmpi ne, %x, %k1 : i32
          scf.condition(%more) %x, %steps : i32, i32
        }} do {{
        ^bb0(%x: i32, %steps: i32):
          %odd = arith.trunci %x : i32 to i1
          %next = scf.if %odd -> i32 {{
            %triple = arith.muli %x, %k3 : i32
            %up = arith.addi %triple, %k1 : i32
            scf.yield %up : i32
          }} else {{
            %down = arith.divui %x, %k2 : i32
            scf.yield %down : i32
          }}
          %later = arith.addi %steps, %k1 : i32
          scf.yield %next, %later : i32, i32
        }}
        {STORE}"""

    def collatz(x):
        return 0 if x == 1 else 1 + collatz(3 * x + 1 if x % 2 else x // 2)

    a = np.arange(1, 151, dtype=np.int32)
    check(on_ints(body), [a, np.zeros_like(a)], np.int32([collatz(int(x)) for x in a]), 3)


def test_switch(check):
    body = f"""%case = arith.index_cast %a : i32 to index
        %r = scf.index_switch %case -> i32
        case 1 {{ scf.yield %k7 : i32 }}
        case 3 {{ %x = arith.muli %a, %a : i32  scf.yield %x : i32 }}
        default {{ scf.yield %a : i32 }}
        {STORE}"""
    a = RANDOM.integers(0, 5, 100, np.int32)
    check(on_ints(body), [a, np.zeros_like(a)], np.int32([0, 7, 2, 9, 4])[a], 2)


def test_each_lane_has_its_own_variables(check):
    body = f"""%own = memref.alloca() : memref<8xi32>
        scf.for %j = %c0 to %c8 step %c1 {{
          %number = arith.index_cast %j : index to i32
          %sum = arith.addi %number, %a : i32
          memref.store %sum, %own[%j] : memref<8xi32>
        }}
        %odd = arith.trunci %a : i32 to i1
        scf.if %odd {{ memref.store %k0, %own[%c3] : memref<8xi32> }}
        %at = arith.remui %i, %c8 : index
        %r = memref.load %own[%at] : memref<8xi32>
        {STORE}"""
    a, at = RANDOM.integers(0, 99, 200, np.int32), np.arange(200, dtype=np.int32) % 8
    check(on_ints(body), [a, np.zeros_like(a)], np.where((at == 3) & (a % 2 == 1), 0, a + at), 4)


def test_lanes_choose_different_buffers(check):
    body = f"""%odd = arith.trunci %a : i32 to i1
        %from = arith.select %odd, %in, %other : {INTS}
        %r = memref.load %from[%i] : {INTS}
        {STORE}"""
    a, other = RANDOM.integers(0, 99, (2, 100), np.int32).copy()
    source = on_ints(body, parameters=f"%other: {INTS}, ")
    check(source, [other.copy(), a.copy(), np.zeros_like(a)], np.where(a % 2, a, other), 2)


@pytest.mark.parametrize("step", [1, 3, -1])
def test_stride_that_is_known_only_at_run_time(check, step):
    view = "memref<?xi32, strided<[?], offset: ?>>"
    body = f"%a = memref.load %in[%i] : {view}\nmemref.store %a, %out[%i] : {view}"
    a, out = np.arange(300, dtype=np.int32)[::step][:96], np.zeros(300, np.int32)[::step][:96]
    check(kernel(f"%in: {view}, %out: {view}", body, 32), [a, out], a, 3)


@pytest.mark.parametrize("element", ["i8", "i16", "f64"])
@pytest.mark.parametrize("columns", [2, 7])
def test_columns(check, element, columns):
    matrix, dtype = f"memref<70x{columns}x{element}>", {"i8": np.int8, "i16": np.int16, "f64": np.float64}[element]
    body = f"{CONSTANTS}\n%a = memref.load %in[%i, %c1] : {matrix}\nmemref.store %a, %out[%i, %c0] : {matrix}"
    a = RANDOM.integers(1, 99, (70, columns)).astype(dtype)
    expected = np.zeros_like(a)
    expected[:, 0] = a[:, 1]
    check(kernel(f"%in: {matrix}, %out: {matrix}", body), [a, np.zeros_like(a)], expected, 70)


@pytest.mark.parametrize(
    ("dtype", "length", "columns", "is_permuted"),
    [(np.int32, 2, 2, False), (np.int8, 3, 3, False), (np.int32, 7, 9, False), (np.int16, 8, 8, True)],
)
def test_neighbours_of_each_lane(check, dtype, length, columns, is_permuted):
    """Each invocation with an odd first element reverses the start of a row, in place."""
    element = f"i{np.iinfo(dtype).bits}"
    matrix, vector = f"memref<75x{columns}x{element}>", f"vector<{length}x{element}>"
    body = f"""{CONSTANTS}
        %number = memref.load %rows[%i] : {INTS}
        %row = {"arith.index_cast %number : i32 to index" if is_permuted else "arith.addi %i, %c0 : index"}
        %a = vector.load %m[%row, %c0] : {matrix}, {vector}
        %r = vector.shuffle %a, %a {[*range(length)][::-1]} : {vector}, {vector}
        %first = vector.extract %a[0] : {element} from {vector}
        %is_odd = arith.trunci %first : {element} to i1
        scf.if %is_odd {{
          vector.store %r, %m[%row, %c0] : {matrix}, {vector}
        }}"""
    m = RANDOM.integers(-99, 99, (75, columns)).astype(dtype)
    m[:40, 0] |= 1
    expected = m.copy()
    expected[:, :length] = np.where(m[:, :1] % 2, m[:, length - 1 :: -1], m[:, :length])
    check(kernel(f"%rows: {INTS}, %m: {matrix}", body), [RANDOM.permutation(75).astype(np.int32), m], expected, 75)


@pytest.mark.parametrize(("dtype", "start", "stop", "step"), [(np.int16, 3, 19, 1), (np.int32, 1, 12, 2)])
def test_each_lane_walks_along_its_row(check, dtype, start, stop, step):
    element = f"i{np.iinfo(dtype).bits}"
    matrix, column = f"memref<45x19x{element}>", f"memref<45x{element}>"
    bounds = {"start": start, "stop": stop, "step": step}
    body = "\n".join(f"%{name} = arith.constant {number} : index" for name, number in bounds.items())
    body += f"""
        %three = arith.constant 3 : {element}
        %r = scf.for %k = %start to %stop step %step iter_args(%sum = %three) -> {element} {{
          %a = memref.load %m[%i, %k] : {matrix}
          %scaled = arith.muli %sum, %three : {element}
          %next = arith.addi %scaled, %a : {element}
          scf.yield %next : {element}
        }}
        memref.store %r, %out[%i] : {column}"""
    m, expected = RANDOM.integers(-99, 99, (45, 19)).astype(dtype), np.full(45, 3, dtype)
    for k in range(start, stop, step):
        expected = 3 * expected + m[:, k]
    check(kernel(f"%m: {matrix}, %out: {column}", body), [m, np.zeros_like(expected)], expected, 45)


def test_math_matches_numpy(check):
    names = {"exp": np.exp, "sqrt": np.sqrt, "floor": np.floor, "roundeven": np.rint, "tanh": np.tanh, "ceil": np.ceil}
    body = f"{CONSTANTS}\n%a = memref.load %in[%i] : memref<?xf32>\n" + "\n".join(
        f"%r{k} = math.{name} %a : f32\nmemref.store %r{k}, %out[%c{k}, %i] : memref<6x90xf32>"
        for k, name in enumerate(names)
    )
    a = np.arange(90, dtype=np.float32) / 4
    expected = np.float32([function(np.float64(a)) for function in names.values()])
    check(kernel("%in: memref<?xf32>, %out: memref<6x90xf32>", body), [a, expected * 0], expected, 90, ulps=2)


@pytest.mark.parametrize(("kind", "type", "dtype"), [("addi", "i32", np.int32), ("addf", "f32", np.float32)])
def test_atomics_of_one_gang_all_count(check, kind, type, dtype):
    body = f"""%bin = arith.index_cast %a : i32 to index
        %one = arith.constant {dtype(1)} : {type}
        memref.atomic_rmw {kind} %one, %bins[%bin] : ({type}, memref<4x{type}>) -> {type}"""
    a = RANDOM.integers(0, 4, 300, np.int32)
    source = on_ints(body, parameters=f"%bins: memref<4x{type}>, ")
    check(source, [np.zeros(4, dtype), a, np.zeros_like(a)], {0: np.bincount(a).astype(dtype)}, 5)


SHARED = "memref<128xi32, #gpu.address_space<workgroup>>"


def test_atomics_on_workgroup_memory_stay_scalar(check):
    body = f"""{CONSTANTS}
        %shared = memref.alloc() : {SHARED}
        memref.store %k0, %shared[%i] : {SHARED}
        gpu.barrier
        %a = memref.load %in[%i] : {INTS}
        %bin = arith.index_cast %a : i32 to index
        memref.atomic_rmw addi %k1, %shared[%bin] : (i32, {SHARED}) -> i32
        gpu.barrier
        %r = memref.load %shared[%i] : {SHARED}
        {STORE}"""
    a = RANDOM.integers(0, 4, 128, np.int32)
    source = kernel(f"%in: {INTS}, %out: {INTS}", body, 128)
    check(source, [a, np.zeros_like(a)], np.int32(np.bincount(a, minlength=128)), gangs=False)


@pytest.mark.parametrize(("block", "chosen"), [(128, None), (100, None), (None, 100), (None, 3)])
def test_prefix_sum_across_barriers(check, block, chosen):
    body = f"""{CONSTANTS}
        %shared = memref.alloc() : {SHARED}
        %t = gpu.thread_id x
        %a = memref.load %in[%i] : {INTS}
        %r = scf.for %step = %c0 to %c7 step %c1 iter_args(%sum = %a) -> i32 {{
          memref.store %sum, %shared[%t] : {SHARED}
          gpu.barrier
          %distance = arith.shli %c1, %step : index
          %has = arith.cmpi uge, %t, %distance : index
          %next = scf.if %has -> i32 {{
            %at = arith.subi %t, %distance : index
            %other = memref.load %shared[%at] : {SHARED}
            %both = arith.addi %sum, %other : i32
            scf.yield %both : i32
          }} else {{ scf.yield %sum : i32 }}
          gpu.barrier
          scf.yield %next : i32
        }}
        {STORE}"""
    a = RANDOM.integers(0, 99, (3, block or chosen), np.int32)
    source = kernel(f"%in: {INTS}, %out: {INTS}", body, block)
    check(source, [a.ravel(), np.zeros(a.size, np.int32)], a.cumsum(1, np.int32).ravel(), 3, block=chosen)


@pytest.mark.parametrize("block", [64, 50])
@pytest.mark.parametrize("predicate", ["slt", "ule", "eq"])
def test_workgroup_that_stops_at_a_guard(check, block, predicate):
    body = f"""%t = gpu.thread_id x
        %seven = arith.constant 7 : i32
        gpu.barrier
        %passes = arith.cmpi {predicate}, %t, %bound : index
        scf.if %passes {{ memref.store %seven, %out[%t] : {INTS} }}"""
    source, t = kernel(f"%bound: index, %out: {INTS}", body, block), np.arange(block)
    for bound in (-1, 0, 1, 16, 37, block - 1, block, 1000):
        passes = {"slt": t < bound, "ule": t <= bound % 2**32, "eq": t == bound}[predicate]
        check(source, [np.int32(bound), np.zeros(block, np.int32)], np.int32(7 * passes))


def test_assertion_fails_only_for_an_active_lane(check):
    source = on_ints(
        f'%ok = arith.cmpi sgt, %a, %k0 : i32\ncf.assert %ok, "too low"\n%r = arith.addi %a, %a : i32\n{STORE}'
    )
    a = np.arange(1, 41, dtype=np.int32)
    check(source, [a, np.zeros_like(a)], 2 * a)
    with pytest.raises(AssertionError, match="too low"):
        check(source, [a - 1, np.zeros_like(a)], 2 * a - 2)


def test_debug_information(check):
    source = on_ints(
        f"%f = arith.sitofp %a : i32 to f32\n%e = math.exp2 %f : f32\n%r = arith.fptosi %e : f32 to i32\n{STORE}"
    )
    a = RANDOM.integers(0, 20, 70, np.int32)
    check(source, [a, np.zeros_like(a)], 1 << a, 2, debug_path="k.mlir")


@pytest.mark.parametrize(("block", "chosen"), [(24, None), (None, 24)])
def test_a_gang_of_wide_ids_crosses_32_bits(check, block, chosen):
    size = block or chosen
    first = 2**32 // size - 2
    body = f"""%start = arith.constant {first * size} : index
        %place = arith.subi %i, %start : index
        memref.store %i, %out[%place] : memref<120xindex>"""
    source, groups = kernel("%out: memref<120xindex>", body, block), (first, first + 120 // size)
    expected = first * size + np.arange(120)
    check(source, [np.zeros_like(expected)], expected, 2**32 - 1, block=chosen, groups=groups, index_bits=64)


def test_every_half_float_is_widened_and_rounded_back(check):
    """A CPU may do this with its own instructions. The factor gives ties, subnormals and overflows."""
    halves = "memref<?xf16>"
    body = f"""%a = memref.load %in[%i] : {halves}
        %wide = arith.extf %a : f16 to f32
        %factor = arith.constant 1.25 : f32
        %product = arith.mulf %wide, %factor : f32
        %narrow = arith.truncf %product : f32 to f16
        %r = arith.addf %narrow, %a : f16
        memref.store %r, %out[%i] : {halves}"""
    a = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    with np.errstate(over="ignore", invalid="ignore"):
        expected = np.float16(np.float32(a) * np.float32(1.25)) + a
    check(kernel(f"%in: {halves}, %out: {halves}", body, 64), [a, np.zeros_like(a)], expected, 1 << 10)
