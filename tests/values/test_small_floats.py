"""The floats of 8, 6 and 4 bits, against ml_dtypes. One kernel has all the types, since a driver's build is slow."""

import ml_dtypes
import numpy as np
import pytest

from harness import EMULATED, check, kernel, run
from harness.comparison import assert_same
from harness.compiling import refusal
from harness.memory import SMALL_FLOATS
from harness.programs import check_program
from spvforge.float_formats import FORMATS

SCALE = "f8E8M0FNU"
ALL = ("vulkan", EMULATED, "opencl", "cpu")
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def bits_of(name):
    return int(name[1])


def decoded(codes, name):
    return (np.asarray(codes) & (1 << bits_of(name)) - 1).astype(np.uint8).view(SMALL_FLOATS[name])


def rounded(numbers, name):
    """As ml_dtypes rounds, but MLIR takes a zero to the least scale."""
    numbers = np.asarray(numbers)
    return (np.where(numbers == 0, 2.0**-127, numbers) if name == SCALE else numbers).astype(SMALL_FLOATS[name])


class Rows:
    """A kernel with a row of results for each case. Small floats go in and out as bytes, f4 too."""

    def __init__(self, **inputs):
        self.inputs, self.lines, self.expected = inputs, [], {}

    def operand(self, input, name):
        value, bits = f"%{input}_{name}", bits_of(name)
        cut = f"arith.trunci %{input} : i8 to i{bits}" if bits < 8 else f"arith.bitcast %{input} : i8 to i8"
        lines = f"{value}_bits = {cut}\n{value} = arith.bitcast {value}_bits : i{bits} to {name}"
        self.lines += [] if lines in self.lines else [lines]
        return value

    def case(self, text, type, expected):
        value = f"%v{len(self.lines)}"
        self.lines.append(f"{value} = {text}")
        held = "i8" if type in SMALL_FLOATS else type
        if type in SMALL_FLOATS:
            bits = bits_of(type)
            self.lines.append(f"{value}_ = arith.bitcast {value} : {type} to i{bits}")
            self.lines.append(f"{value}__ = arith.{'extui' if bits < 8 else 'bitcast'} {value}_ : i{bits} to i8")
            value += "__"
        rows = self.expected.setdefault(held, [])
        self.lines.append(f"{value}row = arith.constant {len(rows)} : index")
        self.lines.append(f"memref.store {value}, %out_{held}[{value}row, %i] : memref<?x?x{held}>")
        rows.append((text, expected))

    def check(self, targets=ALL):
        types = {
            name: f"memref<?x{'i' if a.dtype.kind in 'iu' else 'f'}{8 * a.itemsize}>" for name, a in self.inputs.items()
        }
        parameters = [f"%in_{name}: {type}" for name, type in types.items()]
        parameters += [f"%out_{held}: memref<?x?x{held}>" for held in self.expected]
        loads = [f"%{name} = memref.load %in_{name}[%i] : {type}" for name, type in types.items()]
        source = kernel(", ".join(parameters), "\n".join(loads + self.lines), block=64)
        size = len(next(iter(self.inputs.values())))
        outputs = [
            np.zeros((len(rows), size), np.uint8 if held == "i8" else rows[0][1].dtype)
            for held, rows in self.expected.items()
        ]
        for target in targets:
            results = run(source, [*self.inputs.values(), *outputs], size // 64, target)[len(self.inputs) :]
            for result, rows in zip(results, self.expected.values()):
                for row, (text, expected) in zip(result, rows):
                    assert_same(row.view(expected.dtype), expected, f"{text} on {target}", inputs=self.inputs.values())


def unless_subnormal(expected, *floats):
    """A GPU may flush an f32, as which the least scale is subnormal."""
    tiny = [(abs(each) > 0) & (abs(each) < 2.0**-126) for each in floats]
    return np.ma.masked_array(expected, np.logical_or.reduce(tiny))


def around_every_number():
    """Each number and each tie of any of the types, with the f32s next to them."""
    numbers = [np.sort(abs(decoded(range(256), name).astype(np.float64))) for name in SMALL_FLOATS]
    ties = [(each[1:] + each[:-1]) / 2 for each in numbers] + [
        each[np.isfinite(each)][-1:] * steps for each in numbers for steps in [1 + 2.0 ** -np.arange(1, 7)]
    ]
    sizes = np.unique(np.concatenate([*numbers, *ties, [np.inf, np.nan, 3e38, 1e-45]]).astype(np.float32))
    sizes = np.concatenate([sizes, np.nextafter(sizes, np.float32(0)), np.nextafter(sizes, np.float32(np.inf))])
    return np.resize(np.concatenate([sizes, -sizes]), -(-len(sizes) // 32) * 64)


@pytest.mark.parametrize("name", SMALL_FLOATS)
def test_the_compilers_own_conversions(name):
    format, numbers = FORMATS[name], around_every_number()
    codes = range(1 << bits_of(name))
    assert_same(np.float64([format.value(code) for code in codes]), decoded(codes, name).astype(np.float64))
    numbers = numbers[~np.isnan(numbers)]
    assert_same(decoded([format.nearest(float(each)) for each in numbers], name), rounded(numbers, name))


def test_every_bit_pattern_widens_and_is_classified():
    codes = np.arange(256, dtype=np.uint8)
    rows = Rows(a=codes)
    for name, dtype in SMALL_FLOATS.items():
        a, x = rows.operand("a", name), decoded(codes, name).astype(np.float32)
        rows.case(f"arith.extf {a} : {name} to f32", "f32", x)
        rows.case(f"arith.extf {a} : {name} to f64", "f64", unless_subnormal(x.astype(np.float64), x))
        rows.case(f"arith.extf {a} : {name} to bf16", "bf16", x.astype(ml_dtypes.bfloat16))
        rows.case(f"arith.extf {a} : {name} to f16", "f16", x.astype(np.float16))
        rows.case(f"arith.fptosi {a} : {name} to i32", "i32", np.ma.masked_array(x.astype(np.int32), ~(abs(x) < 2e9)))
        rows.case(f"arith.negf {a} : {name}", name, -decoded(codes, name))
        rows.case(f"math.absf {a} : {name}", name, abs(decoded(codes, name)))
        is_normal = np.isfinite(x) & (abs(x) >= float(ml_dtypes.finfo(dtype).smallest_normal))
        for op, expected in {
            "isnan": np.isnan(x),
            "isinf": np.isinf(x),
            "isfinite": np.isfinite(x),
            "isnormal": is_normal,
        }.items():
            rows.case(f"math.{op} {a} : {name}", "i1", expected)
        flushed = np.where(np.isfinite(x) & ~is_normal, np.copysign(0, x), x)
        rows.case(f"arith.flush_denormals {a} : {name}", name, rounded(flushed, name))
        op = "convertf" if bits_of(name) == 8 else "extf"
        other = "f8E4M3FN" if name == "f8E5M2" else "f8E5M2"
        rows.case(f"arith.{op} {a} : {name} to {other}", other, rounded(x, other))
    rows.check([EMULATED, "cpu"])  # PoCL takes long over a kernel of this size


def test_narrowing_at_every_number_and_tie():
    x = around_every_number()
    nudged = np.where(abs(x) < 1e-37, 1, x.astype(np.float64) * (1 + np.resize([2.0**-40, -(2.0**-40), 0], len(x))))
    whole = np.resize(np.r_[-300:600, (3 << 28) + np.arange(-2, 3)], len(x)).astype(np.int32)
    rows = Rows(a=x, d=nudged, n=whole)
    for name in SMALL_FLOATS:
        rows.case(f"arith.truncf %a : f32 to {name}", name, rounded(x, name))
        rows.case(f"arith.truncf %d : f64 to {name}", name, rounded(nudged, name))
        rows.case(f"arith.sitofp %n : i32 to {name}", name, rounded(whole.astype(np.float64), name))
    rows.check()


def test_narrowing_every_f16():
    x = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    rows = Rows(a=x)
    for name in SMALL_FLOATS:
        expected = rounded(x.astype(np.float32), name)
        rows.case(
            f"arith.truncf %a : f16 to {name}", name, np.ma.masked_array(expected, np.isnan(x) & (name[1] != "8"))
        )
    rows.check(["vulkan", "cpu"])


@pytest.mark.parametrize("names", [list(SMALL_FLOATS)[start::2] for start in range(2)], ids=["even", "odd"])
def test_arithmetic_on_every_pair(names):
    first, second = (each.ravel().astype(np.uint8) for each in np.mgrid[:256, :256])
    rows = Rows(a=first, b=second)
    for name in names:
        a, b = rows.operand("a", name), rows.operand("b", name)
        x, y = (decoded(codes, name).astype(np.float64) for codes in (first, second))
        differences = {"subf": x - y} if name == SCALE else {}
        for op, exact in {"addf": x + y, "mulf": x * y, "divf": x / y, **differences}.items():
            expected = np.ma.masked_array(rounded(exact, name))
            expected[np.isnan(exact) & (bits_of(name) < 8)] = np.ma.masked  # a zero of either sign
            rows.case(f"arith.{op} {a}, {b} : {name}", name, expected)
        least = np.where(x == y, np.where(np.signbit(x), x, y), np.minimum(x, y))
        rows.case(f"arith.minimumf {a}, {b} : {name}", name, unless_subnormal(rounded(least, name), x, y))
        rows.case(f"arith.cmpf ule, {a}, {b} : {name}", "i1", unless_subnormal(~(x > y), x, y))
    rows.check(["vulkan", "opencl", "cpu"])


def by_mode(x, name, mode):
    """Picks between the neighbours of each finite number, among all that the type has."""
    numbers = np.unique(decoded(range(256), name).astype(np.float64))
    numbers = numbers[np.isfinite(numbers)]
    x = np.clip(x, numbers[0], numbers[-1])
    below, above = numbers[np.searchsorted(numbers, x, "right") - 1], numbers[np.searchsorted(numbers, x)]
    goes_up = {
        "upward": True,
        "downward": False,
        "toward_zero": x < 0,
        "to_nearest_away": (2 * x > below + above) | ((2 * x == below + above) & (x > 0)),
    }[mode]
    return np.copysign(np.where(goes_up, above, below), x)


def test_rounding_modes():
    x = around_every_number()
    rows = Rows(a=x, d=x.astype(np.float64) * (1 - 2.0**-40))
    for name in ("f8E5M2", "f8E4M3FN", "f8E4M3FNUZ", SCALE, "f4E2M1FN"):
        largest = float(ml_dtypes.finfo(SMALL_FLOATS[name]).max)
        for mode in ("upward", "downward", "toward_zero", "to_nearest_away"):
            for input, type in (("a", "f32"), ("d", "f64"))[: 1 + (name == "f8E5M2")]:
                given = rows.inputs[input].astype(np.float64)
                inwards = {"upward": given < 0, "downward": given > 0, "toward_zero": True}.get(mode, False)
                known = np.isfinite(given) & ((abs(given) <= largest) | inwards) & ((given > 0) | (name != SCALE))
                expected = np.ma.masked_array(rounded(by_mode(np.where(known, given, 1), name, mode), name), ~known)
                rows.case(f"arith.truncf %{input} {mode} : {type} to {name}", name, expected)
    rows.check(["vulkan", "cpu"])


def test_a_fused_sum_rounds_once():
    codes = np.random.default_rng(0).integers(0, 256, (3, 1024), np.uint8)
    codes[:, 0] = np.float32([1.5, 12288, -(2.0**-16)]).astype(ml_dtypes.float8_e5m2).view(np.uint8)  # just off a tie
    codes[:, 1] = np.float32([1.5, 12288, 2.0**-16]).astype(ml_dtypes.float8_e5m2).view(np.uint8)
    rows, name = Rows(a=codes[0], b=codes[1], c=codes[2]), "f8E5M2"
    x, y, z = decoded(codes, name).astype(np.float64)
    rows.case(
        f"math.fma {', '.join(rows.operand(each, name) for each in 'abc')} : {name}", name, rounded(x * y + z, name)
    )
    rows.check(["cpu", "opencl"])


def test_scaling():
    codes, fields = (each.ravel().astype(np.uint8) for each in np.mgrid[:256, :256])
    scale = decoded(fields, SCALE).astype(np.float64)
    x = (decoded(codes, "f8E5M2").astype(np.float64) * 1.3 * np.nan_to_num(scale, nan=1)).astype(np.float32)
    x[abs(x) < 2.0**-126] = 0
    rows = Rows(a=codes, e=fields, x=x, s=(scale * 1.9).astype(np.float32))
    e = rows.operand("e", SCALE)
    for name in ("f4E2M1FN", "f8E4M3FN"):
        a, small = rows.operand("a", name), decoded(codes, name).astype(np.float64)
        exact = small * scale
        rows.case(
            f"arith.scaling_extf {a}, {e} : {name}, {SCALE} to f32", "f32", unless_subnormal(np.float32(exact), exact)
        )
        rows.case(f"arith.scaling_extf {a}, %s : {name}, f32 to f32", "f32", unless_subnormal(np.float32(exact), exact))
        rows.case(f"arith.scaling_extf {a}, {e} : {name}, {SCALE} to f16", "f16", np.float16(small) * np.float16(scale))
        expected = np.ma.masked_array(rounded(x / scale, name), np.isnan(x / scale) & (bits_of(name) < 8))
        rows.case(f"arith.scaling_truncf %x, {e} : f32, {SCALE} to {name}", name, expected)
    rows.check()


def test_constants_vectors_and_arguments():
    source = kernel(
        "%in: memref<8xf8E4M3FN>, %s: f8E5M2, %t: f4E2M1FN, %six: memref<4xf6E3M2FN>, %out: memref<4xf8E4M3FN>",
        """
        %v = vector.load %in[%i] : memref<8xf8E4M3FN>, vector<4xf8E4M3FN>
        %k = arith.constant dense<[0.3, -1000.0, 0x38, 0.001]> : vector<4xf8E4M3FN>
        %p = arith.mulf %v, %k : vector<4xf8E4M3FN>
        %true = arith.constant dense<[true, false, true, true]> : vector<4xi1>
        %most = vector.mask %true { vector.reduction <maximumf>, %p : vector<4xf8E4M3FN> into f8E4M3FN }
          : vector<4xi1> -> f8E4M3FN
        %s4 = arith.convertf %s : f8E5M2 to f8E4M3FN
        %t4 = arith.extf %t : f4E2M1FN to f8E4M3FN
        %sum = arith.addf %s4, %t4 : f8E4M3FN
        %q = vector.insert %most, %p[1] : f8E4M3FN into vector<4xf8E4M3FN>
        %r = vector.insert %sum, %q[2] : f8E4M3FN into vector<4xf8E4M3FN>
        vector.store %r, %out[%i] : memref<4xf8E4M3FN>, vector<4xf8E4M3FN>
        %n = arith.truncf %r : vector<4xf8E4M3FN> to vector<4xf6E3M2FN>
        vector.store %n, %six[%i] : memref<4xf6E3M2FN>, vector<4xf6E3M2FN>""",
    )
    e4m3, six = ml_dtypes.float8_e4m3fn, ml_dtypes.float6_e3m2fn
    x = np.arange(3, 11).astype(e4m3)
    expected = x[:4] * np.float32([0.3, 0, 1, 0.001]).astype(e4m3)
    expected[1:3] = 5, 1.25 - 3
    arguments = [
        x,
        ml_dtypes.float8_e5m2(1.25),
        decoded([13], "f4E2M1FN").view(np.uint8)[0],
        np.zeros(4, six),
        x[:4] * 0,
    ]
    results = {3: expected.astype(np.float32).astype(six), 4: expected}
    check(source, arguments, results)
    check(source, arguments, results, targets=[EMULATED, "object"], scalars="push-constants")


def test_atomics_and_reductions_over_invocations():
    source = kernel(
        "%in: memref<8xf8E5M2>, %out: memref<3xf8E5M2>",
        """
        %x = memref.load %in[%i] : memref<8xf8E5M2>
        %c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %c2 = arith.constant 2 : index
        %one = arith.constant 0.5 : f8E5M2
        %a = memref.atomic_rmw addf %one, %out[%c0] : (f8E5M2, memref<3xf8E5M2>) -> f8E5M2
        %b = memref.atomic_rmw minimumf %x, %out[%c1] : (f8E5M2, memref<3xf8E5M2>) -> f8E5M2
        %most = gpu.all_reduce maximumf %x uniform {} : (f8E5M2) -> f8E5M2
        memref.store %most, %out[%c2] : memref<3xf8E5M2>""",
        block=8,
    )
    x = np.float32([1, -6, 3, 96, 0.25, 2, -1, 7]).astype(ml_dtypes.float8_e5m2)
    check(source, [x, x[:3] * 0], np.float32([4, -6, 96]))


def test_tensors_and_weights():
    numbers = np.random.default_rng(0).uniform(-7, 7, (40, 30)).round(3)
    source = f"""
    func.func @main(%x: tensor<?x40xf8E4M3FN>, %e: tensor<?x30xf8E8M0FNU>)
        -> (tensor<?x30xf32>, tensor<?x30xf4E2M1FN>) {{
      %w = arith.constant dense<{numbers.tolist()}> : tensor<40x30xf4E2M1FN>
      %c0 = arith.constant 0 : index
      %zero = arith.constant 0.0 : f32
      %n = tensor.dim %x, %c0 : tensor<?x40xf8E4M3FN>
      %empty = tensor.empty(%n) : tensor<?x30xf32>
      %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x30xf32>) -> tensor<?x30xf32>
      %p = linalg.matmul ins(%x, %w : tensor<?x40xf8E4M3FN>, tensor<40x30xf4E2M1FN>) outs(%zeros : tensor<?x30xf32>)
        -> tensor<?x30xf32>
      %q = arith.scaling_truncf %p, %e : tensor<?x30xf32>, tensor<?x30xf8E8M0FNU> to tensor<?x30xf4E2M1FN>
      return %p, %q : tensor<?x30xf32>, tensor<?x30xf4E2M1FN>
    }}"""
    x = rounded(np.random.default_rng(1).integers(-8, 8, (3, 40)) / 4, "f8E4M3FN")
    product = x.astype(np.float32) @ rounded(numbers, "f4E2M1FN").astype(np.float32)
    check_program(source, [x, rounded(np.full((3, 30), 8.0), SCALE)], [product, rounded(product / 8, "f4E2M1FN")])


def test_a_sum_of_scales_is_refused_where_it_needs_a_zero():
    body = """
        %v = vector.load %m[%i] : memref<4xf8E8M0FNU>, vector<4xf8E8M0FNU>
        %k = vector.create_mask %i : vector<4xi1>
        %r = vector.mask %k { vector.reduction <add>, %v : vector<4xf8E8M0FNU> into f8E8M0FNU }
          : vector<4xi1> -> f8E8M0FNU
        memref.store %r, %m[%i] : memref<4xf8E8M0FNU>"""
    assert "has no zero" in refusal(kernel("%m: memref<4xf8E8M0FNU>", body))
