"""Weights have the right values in every form and type, and only a program's constants become weights."""

import json
import re
import struct
from random import Random

import ml_dtypes
import numpy as np
import pytest

import spvforge
from harness import check
from harness.compiling import attempt, compiled, refusal
from harness.devices.process import execute
from harness.programs import check_program
from harness.tools import mlir_opt
from spvforge.build.sources import prepare_source
from spvforge.compiler import compile_source
from spvforge.options import Options
from spvforge.weights import text

NUMBERS = np.arange(300, dtype=np.float32) / 8
TYPE = "tensor<300xf32>"
DTYPES = {
    **{f"i{bits}": np.dtype(f"i{bits // 8}") for bits in (8, 16, 32, 64)},
    **{f"f{bits}": np.dtype(f"f{bits // 8}") for bits in (16, 32, 64)},
    "bf16": np.dtype(ml_dtypes.bfloat16),
    "i1": np.dtype(bool),
    "complex<f32>": np.dtype("c8"),
    "complex<f64>": np.dtype("c16"),
}


def hexadecimal(data):
    return f'dense<"0x{bytes(data).hex().upper()}">'


def listed(array):
    def spell(value):
        if isinstance(value, list):
            return f"[{', '.join(map(spell, value))}]"
        if isinstance(value, complex):
            return f"({spell(value.real)},{spell(value.imag)})"
        return f"{value:.17e}" if isinstance(value, float) else str(value).lower()

    return f"dense<{spell(array.tolist())}>"


def trailer(**resources):
    lines = ",\n".join(f'    {name}: "0x10000000{bytes(data).hex()}"' for name, data in resources.items())
    return f"\n{{-#\n  dialect_resources: {{ builtin: {{\n{lines}\n  }} }}\n#-}}\n"


def returning(*constants):
    """A program that returns each `(attribute, type)`."""
    types = ", ".join(type for _, type in constants)
    lines = "".join(f"  %c{i} = arith.constant {value} : {type}\n" for i, (value, type) in enumerate(constants))
    results = ", ".join(f"%c{i}" for i in range(len(constants)))
    return f"func.func @main() -> ({types}) {{\n{lines}  return {results} : {types}\n}}"


def in_each_form(array, type, data=None):
    data = array.tobytes() if data is None else data
    return returning((hexadecimal(data), type), (listed(array), type), ("dense_resource<w>", type)) + trailer(w=data)


def prepared(source, defines=(), **options):
    return prepare_source(source.encode(), Options(**options), dict(defines))


def weights_of(source, **options):
    return b"".join(prepared(source, **options).weights.chunks())


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(text, "CHUNK_BYTES", 1680)
    monkeypatch.setattr(text, "_FIRST_CHUNK_BYTES", 7)


@pytest.mark.parametrize("element", DTYPES)
def test_each_type_in_each_form(element, small_chunks):
    random = np.random.default_rng(0)
    array = random.normal(0, 50, (3, 1, 401)) + (1j * random.normal(size=401) if "complex" in element else 0)
    array = array > 0 if element == "i1" else array.astype(DTYPES[element])
    source = in_each_form(array, f"tensor<3x1x401x{element}>")
    assert len(prepared(source).options.weights) == 3
    check_program(source, [], [array] * 3)


@pytest.mark.parametrize("bits", [1, 4, 12, 17, 33, 47, 56])
def test_odd_widths_as_upstream_prints_them(bits, small_chunks):
    values = np.random.default_rng(bits).integers(-(1 << bits - 1), 1 << bits - 1, 9001)
    type = f"tensor<9001xi{bits}>"
    lists = f"""func.func @main() -> tensor<9001xi64> {{
      %c = arith.constant {listed(values)} : {type}
      %r = arith.extsi %c : {type} to tensor<9001xi64>
      return %r : tensor<9001xi64>
    }}"""
    raw = mlir_opt(lists)
    assert 'dense<"0x' in raw and weights_of(raw) == weights_of(lists)
    check_program(raw, [], values)


@pytest.mark.parametrize("index_bits", [32, 64])
def test_indices_serve_both_widths(index_bits):
    values = np.arange(-100, 101) * 1_000_003
    source = in_each_form(values, "tensor<201xindex>")
    check_program(source, [], [values.astype(f"i{index_bits // 8}")] * 3, index_bits=index_bits)
    assert weights_of(source, index_bits=index_bits) == weights_of(source)


def test_an_index_must_fit():
    source = returning((listed(np.arange(200) << 31), "tensor<200xindex>"))
    assert "2:30: error: 4294967296 does not fit in an index of 32 bits; pass --index-bits 64" in refusal(source)
    check_program(source, [], np.arange(200) << 31, index_bits=64)


@pytest.mark.parametrize("element", ["f16", "bf16", "f32", "f64"])
def test_lists_round_as_upstream_does(element):
    one = {"f16": "0x3C00", "bf16": "0x3F80", "f32": "0x3F800000", "f64": "0x3FF0000000000000"}[element]
    odd = ["1.0e39", "-1.0e39", "65520.0", "1.e-45", "- 0.0", "1.00390625", "1.01171875", "2049.", "6.0E-8", one]
    numbers = [*odd, *(f"{Random(i).uniform(-9, 9):.12f}" for i in range(600))]
    source = returning((f"dense<[{', '.join(numbers)}]>", f"tensor<610x{element}>"))
    raw = re.search(r'"0x(\w+)"', mlir_opt(source))[1]
    assert weights_of(source)[64:].startswith(bytes.fromhex(raw))


def test_splats_and_small_constants_stay_in_the_code():
    one = np.float32(1.5).tobytes()
    constants = [(hexadecimal(one), "tensor<70000xf32>"), ("dense_resource<one>", "tensor<70000xf32>")]
    constants += [(hexadecimal(NUMBERS[:256]), "tensor<256xf32>"), (listed(NUMBERS[:256]), "tensor<256xf32>")]
    source = returning(*constants) + trailer(one=one)
    assert prepared(source).weights is None
    check_program(source, [], [np.full(70000, 1.5, "f4")] * 2 + [NUMBERS[:256]] * 2)


def test_resources_of_any_size_are_weights_once():
    constants = [("a", "tensor<f32>"), ("b", "tensor<2x3xi1>"), ("b", "tensor<6xi1>"), ("a", "tensor<4xi8>")]
    source = returning(*((f"dense_resource<{name}>", type) for name, type in constants))
    source += trailer(unused=NUMBERS, b=[0b100110], a=[0, 0, 0xC0, 0x3F])
    bits = np.bool_([0, 1, 1, 0, 0, 1])
    check_program(source, [], [np.float32(1.5), bits.reshape(2, 3), bits, np.int8([0, 0, -0x40, 0x3F])])
    assert len(weights_of(source)) == 4 * 64


def test_the_file_and_the_reflection_agree():
    source = in_each_form(NUMBERS, TYPE)
    made = spvforge.compile(source)
    magic, version, size, layout, zeros = struct.unpack_from("<4sIQ32s16s", made.weights)
    assert (magic, version, size, zeros) == (b"SPFW", 1, len(made.weights), bytes(16))
    assert made.reflection["weights"] == {"size": 64 + 3 * 1216, "layout": layout.hex()}
    assert made.weights[64:] == (NUMBERS.tobytes() + bytes(16)) * 3
    assert spvforge.compile(source, emit=["weights"]).weights == made.weights

    retrained = spvforge.compile(in_each_form(NUMBERS * 1000, TYPE), "vulkan1.1")
    assert (retrained.spv, retrained.ll, retrained.reflection) == (made.spv, made.ll, made.reflection)
    reshaped = spvforge.compile(in_each_form(NUMBERS.reshape(2, 150), "tensor<2x150xf32>"))
    assert reshaped.weights[64:] == made.weights[64:] and reshaped.reflection["weights"]["layout"] != layout.hex()


def test_the_entry_refuses_other_weights():
    made = spvforge.compile(returning((hexadecimal(NUMBERS), TYPE)))
    other = spvforge.compile(returning((hexadecimal(NUMBERS), "tensor<300xi32>"))).weights
    for weights in (None, other, made.weights.replace(b"SPFW\1", b"SPFW\2")):
        artifacts = {"ll": made.ll.encode(), "weights": weights}
        answer, _ = execute("standalone", (artifacts, made.reflection["programs"][0], [], "standalone"), 60)
        assert answer == "the weights are missing, or were written for another program"


@pytest.mark.parametrize(("element", "values"), [("f32", NUMBERS), ("complex<f32>", NUMBERS + np.complex64(1j))])
def test_a_weight_inside_a_body(element, values):
    type = f"tensor<300x{element}>"
    source = f"""func.func @main() -> {type} {{
      %r = tensor.generate {{
      ^bb0(%i: index):
        %table = arith.constant {hexadecimal(values)} : {type}
        %v = tensor.extract %table[%i] : {type}
        tensor.yield %v : {element}
      }} : {type}
      return %r : {type}
    }}"""
    check_program(source, [], values)


def test_aliases_templates_calls_and_the_generic_form():
    source = f"""!w = tensor<${{N}}x${{T}}>
    #w = {listed(NUMBERS)} : !w
    func.func private @inner() -> !w {{
      %c = "arith.constant"() <{{value = #w}}> : () -> !w
      return %c : !w
    }}
    func.func private @unused() -> !w {{
      %c = arith.constant {hexadecimal(-NUMBERS)} : !w
      return %c : !w
    }}
    func.func @main() -> !w {{
      %c = call @inner() : () -> !w
      return %c : !w
    }}"""
    assert weights_of(source, defines={"N": "300", "T": "f32"})[64:] == NUMBERS.tobytes() + bytes(16)
    assert weights_of(source, defines={"N": "300", "T": "f64"})[64:] == NUMBERS.astype("f8").tobytes() + bytes(32)


def test_data_with_a_name_of_a_template_is_code():
    for value in (listed(NUMBERS).replace("]", ", ${X}.0]"), hexadecimal(NUMBERS).replace('">', '0000000${X}">')):
        assert spvforge.compile(returning((value, "tensor<301xf32>")), defines={"X": 1}).weights == b""


LOOKUP = """%table = memref.get_global @table : memref<300xf32>
%v = memref.load %table[%i] : memref<300xf32>
memref.store %v, %out[%i] : memref<300xf32>"""
KERNEL = f"""func.func @k(%out: memref<300xf32>) attributes {{gpu.kernel}} {{
%i = gpu.global_id x\n{LOOKUP}\nreturn\n}}\n"""
FUNCTION = f"func.func @f(%out: memref<300xf32>, %i: index) {{\n{LOOKUP}\nreturn\n}}\n"


@pytest.mark.parametrize("value", [hexadecimal(NUMBERS), listed(NUMBERS), "dense_resource<w>"], ids="hlr")
def test_kernels_and_libraries_keep_their_constants(value):
    table, end = f"memref.global constant @table : memref<300xf32> = {value}\n", trailer(w=NUMBERS)
    for source in (table + KERNEL + end, table + FUNCTION + end):
        assert prepared(source).weights is None
        assert attempt(source).artifacts == compile_source(source.encode(), Options(), ("spv", "ll", "json")).artifacts

    program = returning((hexadecimal(-NUMBERS), TYPE), ("dense_resource<w>", TYPE))
    gpu_kernel = KERNEL.replace("func.func", "gpu.func").replace("attributes {gpu.kernel}", "kernel")
    in_module = f"gpu.module @m {{\n{table}{gpu_kernel.replace('return', 'gpu.return')}}}\n"
    for device_code in (table + KERNEL, in_module):
        source = device_code + program + end
        assert prepared(source).weights is None
        assert len(prepared(source, programs=("main",)).options.weights) == (1 if "resource" in value else 2)
        check_program(source, [], [-NUMBERS, NUMBERS], programs=("main",))
    check(source, [np.zeros(300, "f4")], NUMBERS, grid=300, targets=["cpu"], programs=("main",), kernel="k")


@pytest.mark.parametrize("value", [hexadecimal(NUMBERS), listed(NUMBERS), "dense_resource<w>"], ids="hlr")
def test_globals_of_a_program(value):
    plain, strided = "memref<300xf32>", "memref<300xf32, strided<[2]>>"
    source = f"""memref.global "private" constant @fixed : {plain} = {value}
    memref.global "private" @changed : {plain} = {value}
    memref.global "private" constant @spaced : {strided} = {value.replace("<w>", "<v>")}
    func.func @main() -> ({plain}, {plain}) {{
      %a = memref.get_global @fixed : {plain}
      %b = memref.get_global @changed : {plain}
      %c = memref.get_global @spaced : {strided}
      linalg.add ins(%a, %c : {plain}, {strided}) outs(%b : {plain})
      return %a, %b : {plain}, {plain}
    }}{trailer(w=NUMBERS, v=NUMBERS)}"""
    assert len(prepared(source).options.weights) == (1 if "resource" in value else 2)
    check_program(source, [], [NUMBERS, 2 * NUMBERS])


def test_demoting_f64_leaves_the_file_as_it_is():
    source = f"""func.func @main(%x: {TYPE}) -> {TYPE} {{
      %w = arith.constant {hexadecimal(NUMBERS.astype("f8"))} : tensor<300xf64>
      %wide = arith.extf %x : {TYPE} to tensor<300xf64>
      %sum = arith.addf %wide, %w : tensor<300xf64>
      %r = arith.truncf %sum : tensor<300xf64> to {TYPE}
      return %r : {TYPE}
    }}"""
    assert weights_of(source, demote_f64=True) == weights_of(source)
    check_program(source, [NUMBERS], 2 * NUMBERS, target="vulkan1.1", demote_f64=True)


def test_a_vector_in_a_program_is_code():
    source = f"""func.func @main(%i: index) -> f32 {{
      %v = arith.constant {listed(NUMBERS)} : vector<300xf32>
      %r = vector.extract %v[17] : f32 from vector<300xf32>
      return %r : f32
    }}"""
    check_program(source, [0], NUMBERS[17], programs=("main",))


COMMENTS = ['"', "{-#", "#-}", "gpu.module @m", "> , ]", '"0x00", ${X}', hexadecimal(NUMBERS), 'w: "0x00000000"', "é"]


@pytest.mark.seeds(10)
def test_comments_strings_and_spaces_do_not_change_the_split(seed, small_chunks):
    random = Random(seed)
    note = (listed(NUMBERS) + '{-# // \\" dense<\\"0x' + "00" * 2000 + "\\\\").replace("\n", "")
    plain = in_each_form(NUMBERS.reshape(150, 2), "tensor<150x2xf32>")
    plain = plain.replace(") {\n", f') attributes {{my.note = "{note}"}} {{\n', 1)
    end = random.choice(["\n", "\r\n", "\r"])

    def change(match):
        if match["gap"] is None or random.random() > [0.02, 0.3, 1][seed % 3]:
            return match[0]
        return match[0] + random.choice(["\t", "\n", " " * 9000, f"//{random.choice(COMMENTS)}\n"])

    gaps = r'"(?:[^"\\]|\\.)*"|(?P<gap>\s|(?<=dense)(?=<)|(?<=dense<)|(?<=[\[\]]))'
    source = "\ufeff" + re.sub(gaps, change, plain).replace("\n", end)
    assert weights_of(source) == weights_of(plain)
    assert prepared(source).code.count(end.encode()) == source.count(end)
    assert json.loads(compiled(source, emit=["json"])["json"]) == json.loads(compiled(plain, emit=["json"])["json"])


@pytest.mark.parametrize(
    "value", [hexadecimal(NUMBERS), listed(NUMBERS), listed(NUMBERS).replace(" ", "\n")], ids="hlm"
)
def test_an_error_after_a_weight_has_its_line_and_column(value):
    source = returning((value, f"{TYPE} %d = arith.constant {value} : {TYPE} arith.nope"))
    source = f"func.func @main() {{{source.partition('{')[2].partition('  return')[0]}return }}"
    before = source.partition("arith.nope")[0].split("\n")
    heading, shown, caret = refusal(source).split("\n")
    assert heading.startswith(f"k.mlir:{len(before)}:{len(before[-1]) + 1}: error: the op 'arith.nope'")
    assert shown[len(caret) - 1 :] == "arith.nope" and "blob" not in shown


ROWS = listed(NUMBERS.reshape(3, 100))
INTEGERS = listed(np.arange(2000) % 100)


@pytest.mark.parametrize(
    ("value", "type", "message"),
    [
        (hexadecimal(NUMBERS), "tensor<301xf32>", "2:9: error: this constant has 1,200 bytes of data, but tensor<301"),
        (hexadecimal(NUMBERS), "tensor<2xf32>", "has 1,200 bytes of data, but tensor<2xf32> needs 8"),
        (hexadecimal(NUMBERS), "tensor<?xf32>", "needs a static shape"),
        (hexadecimal(NUMBERS), "tensor<75xi128>", "integers have 1 to 64 bits"),
        (hexadecimal(NUMBERS).replace('">', '0">'), TYPE, "pairs of hexadecimal digits"),
        (hexadecimal(NUMBERS).replace("3E", "3G"), TYPE, "2:30: error: this data has 'G', which is no hexadecimal"),
        (hexadecimal(NUMBERS).replace("3E", "é"), TYPE, "this data has 'é'"),
        ("dense_resource<w>", "tensor<100000xf32>", "has 1,200 bytes of data"),
        ("dense_resource<__elided__>", "tensor<100000xf32>", "the data of this constant is not in the file"),
        ("dense_resource<other>", TYPE, "the data of this constant is not in the file"),
        ('dense<"#blob 7">', TYPE, "the data of this constant is not in the file"),
        (ROWS, "tensor<4x100xf32>", "has 300 numbers, but tensor<4x100xf32> needs 400"),
        (ROWS, "tensor<100x3xf32>", "do not have the shape [100, 3]"),
        (ROWS, "tensor<3x50xcomplex<f32>>", "with a pair in parentheses"),
        (ROWS.replace("]]", "]"), "tensor<3x100xf32>", "do not have the shape"),
        (ROWS.replace("]]", "]]]"), "tensor<3x100xf32>", "do not have the shape"),
        (ROWS, "tensor<3x100xi32>", "'0.00000000000000000e+00', which is not a value of i32"),
        (INTEGERS, "tensor<2000xf32>", "'0', which is not a value of f32"),
        (INTEGERS.replace("7, 8", "7 7, 8"), "tensor<2000xi32>", "'7 7', which is not a value of i32"),
        (INTEGERS.replace("7, 8", ", 8", 1), "tensor<2000xi32>", "'', which is not a value of i32"),
        (INTEGERS.replace("7, 8", "1_0, 8"), "tensor<2000xi32>", "'1_0', which is not a value of i32"),
        (INTEGERS.replace("7, 8", "256, 8"), "tensor<2000xi8>", "256, which does not fit in i8"),
        (INTEGERS.replace(" 7,", " -129,"), "tensor<2000xi8>", "-129, which does not fit in i8"),
    ],
    ids=lambda value: value[:20],
)
def test_wrong_weights(value, type, message):
    assert message in refusal(returning((value, type)) + trailer(w=NUMBERS))


def test_a_file_that_is_cut_short():
    source = returning(("dense_resource<w>", TYPE)) + trailer(w=NUMBERS)
    assert "2:9: error: the data of this constant has no closing quote" in refusal(source[:-100])
    assert "found the end of the file" in refusal(returning((hexadecimal(NUMBERS), TYPE))[:2300])
