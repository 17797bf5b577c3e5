"""The values of the spirv dialect's ops, against Python and NumPy, above all at the edges."""

import numpy as np

from harness import check, check_elementwise, kernel

TARGETS = ("vulkan", "vulkan1.1", "cpu", "object")
LOWEST, HIGHEST = -(2**31), 2**31 - 1
EDGES = [0, 1, -1, 2, -2, 7, -7, 0x12345678, -0x789ABCDE, LOWEST, HIGHEST]
A, B = (grid.ravel().astype(np.int32) for grid in np.meshgrid(EDGES, EDGES))
FLOATS = np.float32([0.3, -0.3, 1.0, -2.5, 1e-3, 65519.0, 65520.0, -1e6, 1e-7, 1.00048828125, 7.75])


def each(function, *arrays):
    """On Python's integers, wrapped to 32 bits."""
    return np.array([function(*map(int, row)) % 2**32 for row in zip(*arrays)], np.uint32).view(np.int32)


def check_table(inputs, rows, targets=TARGETS, **keywords):
    """A row is ops, of which the last makes the result, and the expected values. `$` starts a name of its own."""
    lines = []
    for i, text in enumerate(rows):
        *before, last = text.replace("$", f"%t{i}_").split("; ")
        lines += [*before, f"%r{i} = {last}"]
    check_elementwise("\n".join(lines), inputs, list(rows.values()), targets, **keywords)


def unsigned(n):
    return n % 2**32


def truncated(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def saturated(n):
    return max(LOWEST, min(n, HIGHEST))


def test_division_by_any_number_gives_a_value():
    def defined(function):
        return np.ma.array(each(lambda a, b: function(a, b or 1), A, B), mask=B == 0)

    rows = {
        "spirv.SDiv %a, %b : i32": defined(truncated),
        "spirv.SRem %a, %b : i32": defined(lambda a, b: a - b * truncated(a, b)),
        "spirv.SMod %a, %b : i32": defined(lambda a, b: a % b),
        "spirv.UDiv %a, %b : i32": defined(lambda a, b: unsigned(a) // unsigned(b)),
        "spirv.UMod %a, %b : i32": defined(lambda a, b: unsigned(a) % unsigned(b)),
    }
    check_table([A, B], rows)


def test_bit_fields_of_every_width():
    places = [(offset, count) for offset in (0, 1, 13, 31, 32) for count in (0, 1, 7, 19, 32) if offset + count <= 32]
    offsets, counts = np.int32(places).T
    bases = np.full(len(places), -0x789ABCDF, np.int32)

    def field(base, offset, count):
        return base >> offset & (1 << count) - 1

    def signed_field(base, offset, count):
        return field(base, offset, count) - (field(base, offset, count) >> count - 1 << count) if count else 0

    rows = {
        "spirv.BitFieldUExtract %a, %b, %c : i32, i32, i32": each(field, bases, offsets, counts),
        "spirv.BitFieldSExtract %a, %b, %c : i32, i32, i32": each(signed_field, bases, offsets, counts),
        "$n = spirv.Not %a : i32; spirv.BitFieldInsert %a, $n, %b, %c : i32, i32, i32": each(
            lambda a, offset, count: a & ~((1 << count) - 1 << offset) | field(~a, 0, count) << offset,
            *(bases, offsets, counts),
        ),
    }
    check_table([bases, offsets, counts], rows)


def test_integer_functions():
    def dot(a, b, signs):
        lanes = (np.int32([n]).view(np.int8 if sign else np.uint8).astype(int) for n, sign in zip((a, b), signs))
        return int(np.dot(*lanes))

    def pair(op, member):
        both = "!spirv.struct<(i32, i32)>"
        return f"$p = spirv.{op} %a, %b : {both}; spirv.CompositeExtract $p[{member} : i32] : {both}"

    packed = "<PackedVectorFormat4x8Bit> : i32 -> i32"
    rows = {
        pair("IAddCarry", 1): lambda a, b: unsigned(a) + unsigned(b) >> 32,
        pair("ISubBorrow", 1): lambda a, b: unsigned(a) < unsigned(b),
        pair("SMulExtended", 1): lambda a, b: a * b >> 32,
        pair("UMulExtended", 0): lambda a, b: a * b,
        f"spirv.SDot %a, %b, {packed}": lambda a, b: dot(a, b, (1, 1)),
        f"spirv.SUDot %a, %b, {packed}": lambda a, b: dot(a, b, (1, 0)),
        f"spirv.SDotAccSat %a, %b, %a, {packed}": lambda a, b: saturated(dot(a, b, (1, 1)) + a),
        f"spirv.UDotAccSat %a, %b, %b, {packed}": lambda a, b: min(dot(a, b, (0, 0)) + unsigned(b), 2**32 - 1),
        "spirv.BitReverse %a : i32": lambda a, b: int(f"{unsigned(a):032b}"[::-1], 2),
        "spirv.CL.s_add_sat %a, %b : i32": lambda a, b: saturated(a + b),
        "spirv.CL.s_sub_sat %a, %b : i32": lambda a, b: saturated(a - b),
        "spirv.CL.u_sub_sat %a, %b : i32": lambda a, b: max(0, unsigned(a) - unsigned(b)),
        "spirv.CL.s_abs_diff %a, %b : i32": lambda a, b: abs(a - b),
        "spirv.CL.s_hadd %a, %b : i32": lambda a, b: a + b >> 1,
        "spirv.CL.u_rhadd %a, %b : i32": lambda a, b: unsigned(a) + unsigned(b) + 1 >> 1,
        "spirv.CL.s_mad_hi %a, %b, %a : i32": lambda a, b: (a * b >> 32) + a,
        "spirv.CL.rotate %a, %b : i32": lambda a, b: unsigned(a) * (2**32 + 1) << b % 32 >> 32,
        "spirv.CL.clz %a : i32": lambda a, b: 32 - unsigned(a).bit_length(),
        "$n = spirv.Not %b : i32; spirv.CL.bitselect %b, $n, %a : i32": lambda a, b: a ^ b,
        "$v = spirv.Bitcast %a : i32 to vector<2xi16>; "
        "$s = spirv.VectorShuffle [1 : i32, 2 : i32] $v, $v : vector<2xi16>, vector<2xi16> -> vector<2xi16>; "
        "spirv.Bitcast $s : vector<2xi16> to i32": lambda a, b: unsigned(a) >> 16 | a << 16,
    }
    check_table([A, B], {text: each(function, A, B) for text, function in rows.items()})


def test_rounding_modes():
    with np.errstate(over="ignore"):
        nearest = FLOATS.astype(np.float16)
        down = np.where(nearest > FLOATS, np.nextafter(nearest, np.float16(-np.inf)), nearest)
        up = np.where(nearest < FLOATS, np.nextafter(nearest, np.float16(np.inf)), nearest)
    modes = {"RTE": nearest, "RTN": down, "RTP": up, "RTZ": np.where(FLOATS < 0, up, down)}
    stated = "{{fp_rounding_mode = #spirv.fp_rounding_mode<{}>}}".format
    rows = {f"spirv.FConvert %a {stated(mode)} : f32 to f16": expected for mode, expected in modes.items()}
    rows[f"spirv.ConvertFToS %a {stated('RTN')} : f32 to i32"] = np.floor(FLOATS).astype(np.int32)
    check_table([FLOATS], rows, ("vulkan1.1", "cpu"))


def test_exponents_down_to_subnormal_numbers():
    for dtype, name in ((np.float16, "f16"), (np.float32, "f32"), (np.float64, "f64")):
        info, both = np.finfo(dtype), f"!spirv.struct<({name}, i32)>"
        values = [0, 1.5, -0.7, info.max, info.tiny, info.smallest_subnormal * 3, -info.tiny / 3]
        powers = [0, 3, info.maxexp, info.minexp - 3, 2 * info.maxexp + 5, -2 * info.maxexp - 9, HIGHEST, LOWEST]
        x, n = (grid.ravel() for grid in np.meshgrid(np.array(values, dtype), np.int32(powers)))
        split = f"$s = spirv.GL.FrexpStruct %a : {name} -> {both}; spirv.CompositeExtract $s[{{}} : i32] : {both}"
        with np.errstate(over="ignore"):
            rows = {f"spirv.GL.Ldexp %a : {name}, %b : i32 -> {name}": np.ldexp(x, n)}
        check_table([x, n], rows | {split.format(i): part for i, part in enumerate(np.frexp(x))}, ["cpu"])


def test_the_two_remainders_of_floats():
    x, y = np.float32([5.5, -5.5, 5.5, -5.5]), np.float32([2, 2, -2, -2])
    rows = {"spirv.FMod %a, %b : f32": np.mod(x, y), "spirv.FRem %a, %b : f32": np.fmod(x, y)}
    check_table([x, y], rows, ("vulkan", "cpu", "cpu:opencl1.2"))


def test_comparisons_with_nan():
    x, y = (grid.ravel() for grid in np.meshgrid(*[np.float32([1, -1, np.nan, np.inf])] * 2))
    unordered = np.isnan(x) | np.isnan(y)
    relations = {"Equal": x == y, "NotEqual": x != y, "LessThan": x < y, "GreaterThanEqual": x >= y}
    rows = {f"spirv.FOrd{name} %a, %b : f32": holds & ~unordered for name, holds in relations.items()}
    rows |= {f"spirv.FUnord{name} %a, %b : f32": holds | unordered for name, holds in relations.items()}
    rows |= {"spirv.Ordered %a, %b : f32": ~unordered, "spirv.IsInf %a : f32": np.isinf(x)}
    check_table([x, y], rows, ["cpu"])


def test_functions_of_opencl():
    x, y = np.float32([0.25, 1.5, 2.5, 7]), np.float32([-2, 0.5, 3, -0.125])
    rows = {
        "spirv.CL.exp10 %a : f32": 10**x,
        "spirv.CL.round %a : f32": np.floor(x + 0.5),
        "spirv.CL.rint %a : f32": np.rint(x),
        "spirv.CL.native_recip %a : f32": 1 / x,
        "spirv.CL.fdim %a, %b : f32": np.maximum(x - y, 0),
        "spirv.CL.copysign %a, %b : f32": np.copysign(x, y),
        "spirv.CL.powr %a, %b : f32": x**y,
        "spirv.CL.mix %a, %b, %b : f32": x + (y - x) * y,
        "spirv.CL.mad %a, %b, %a : f32": x * y + x,
    }
    check_table([x, y], rows, ("opencl", "cpu"), ulps=4)


def test_group_ops_in_a_gpu_kernel():
    body = """
    %x = memref.load %data[%i] : memref<?xi32>
    %one = spirv.Constant 1 : i32
    %two = spirv.Constant 2 : i32
    %sum = spirv.GroupIAdd <Workgroup> <Reduce> %x : i32
    %third = spirv.GroupBroadcast <Workgroup> %x, %two : i32, i32
    %partner = spirv.GroupNonUniformRotateKHR <Subgroup> %x, %one, cluster_size(%two) : i32, i32, i32 -> i32
    %product = spirv.IMul %sum, %third : i32
    %r = spirv.IAdd %product, %partner : i32
    memref.store %r, %data[%i] : memref<?xi32>"""
    data = np.int32([[3, 1, 4, 1], [5, 9, 2, 6]])
    expected = data.sum(1, keepdims=True, dtype=np.int32) * data[:, 2:3] + data[:, [1, 0, 3, 2]]
    check(kernel("%data: memref<?xi32>", body, block=4), [data.ravel()], expected.ravel(), 2, ("vulkan", "cpu"))
