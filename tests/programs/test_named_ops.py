"""Every named op of linalg agrees with upstream. Shapes come from the ops' names, not from the compiler's tables."""

import re

import pytest

from harness.program_oracle import check_with_upstream
from harness.tools import mlir_opt
from spvforge.front import registry

NAMES = sorted(registry.load("linalg").rules)
SIZES = {"n": 2, "c": 3, "f": 4, "g": 2, "m": 2, "b": 2, "k": 5}
# For each direction: the size of the output and of the window, the stride and the dilation.
WINDOWS = {"d": (2, 2, 1, 3), "h": (3, 2, 2, 1), "w": (2, 3, 3, 2)}


def tensor(shape, element):
    return f"tensor<{''.join(f'{size}x' for size in shape)}{element}>"


def program(ops):
    """Each op is its text before `ins`, and the types of its operands. One of `i32` is a zero point."""
    parameters, lines, results = [], [], []
    for number, (head, *types) in enumerate(ops):
        names = [f"%v{number}_{k}" for k in range(len(types))]
        for k, (name, type) in enumerate(zip(names, types)):
            if type.startswith("tensor"):
                parameters.append(f"{name}: {type}")
            else:
                lines.append(f"{name} = arith.constant {k * 7 - 16}{'.0' if type[0] == 'f' else ''} : {type}")
        inputs, output = f"{', '.join(names[:-1])} : {', '.join(types[:-1])}", f"{names[-1]} : {types[-1]}"
        lines.append(f"%r{number} = linalg.{head} ins({inputs}) outs({output}) -> {types[-1]}")
        results.append(types[-1])
    returned = f"return {', '.join(f'%r{number}' for number in range(len(ops)))} : {', '.join(results)}"
    body = "\n".join([*lines, returned])
    return f"func.func @main({', '.join(parameters)}) -> ({', '.join(results)}) {{\n{body}\n}}"


def windowed(name):
    """A convolution or pooling. `conv_2d_nhwc_hwcf` has the layouts of its image and of its weights in its name."""
    layouts = [word for word in name.split("_") if re.fullmatch("[ncfgmdhw]{2,}", word)]
    image = layouts[0] if layouts else "dhw"[-int(name[-2]) :]
    directions = [letter for letter in image if letter in WINDOWS]
    windows = {letter: WINDOWS[letter] if layouts else (*WINDOWS[letter][:2], 1, 1) for letter in directions}
    weights = layouts[1] if len(layouts) > 1 else directions
    output = image.replace("c", "f") if name.startswith("conv") else image + ("m" if "m" in weights else "")
    reach = {
        letter: (out - 1) * stride + (size - 1) * step + 2 for letter, (out, size, stride, step) in windows.items()
    }
    outputs, sizes, strides, dilations = (dict(zip(windows, column)) for column in zip(*windows.values()))
    steps = [
        f"{attribute} = dense<{list(values.values())}> : tensor<{len(values)}xi64>"
        for attribute, values in (("strides", strides), ("dilations", dilations))
    ]
    return (
        f"{name} {{{', '.join(steps)}}}" if layouts else name,
        tensor(map((SIZES | reach).get, image), "i8"),
        tensor(map((SIZES | sizes).get, weights), "i8"),
        *(["i32", "i32"] if name.endswith("_q") else []),
        tensor(map((SIZES | outputs).get, output), "i32"),
    )


def contraction(name, *shapes):
    a, b, c = (tensor([int(size) for size in shape], element) for shape, element in zip(shapes, ("i8", "i16", "i32")))
    return (name, a, b, *(["i32", "i32"] if "quantized" in name else []), c)


CONTRACTIONS = [
    contraction("dot", "5", "5", ""),
    contraction("matvec", "35", "5", "3"),
    contraction("vecmat", "5", "54", "4"),
    contraction("matmul", "35", "54", "34"),
    contraction("quantized_matmul", "35", "54", "34"),
    contraction("matmul_transpose_a", "53", "54", "34"),
    contraction("matmul_transpose_b", "35", "45", "34"),
    contraction("mmt4d", "2536", "4526", "2432"),
    contraction("batch_matvec", "235", "25", "23"),
    contraction("batch_vecmat", "25", "254", "24"),
    contraction("batch_matmul", "235", "254", "234"),
    contraction("quantized_batch_matmul", "235", "254", "234"),
    contraction("batch_matmul_transpose_a", "253", "254", "234"),
    contraction("batch_matmul_transpose_b", "235", "245", "234"),
    contraction("batch_mmt4d", "22536", "24526", "22432"),
    contraction("batch_reduce_matmul", "235", "254", "34"),
]
FLOATS, INTEGERS = "tensor<9xf32>", "tensor<9xi32>"
BROADCASTING = "indexing_maps = [affine_map<(i, j) -> (j, i)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>]"
POINTWISE = [
    *((name, FLOATS, FLOATS) for name in "exp abs ceil floor negf round square tanh erf".split()),
    *((name, FLOATS, FLOATS) for name in "log sqrt rsqrt reciprocal".split()),
    *((name, FLOATS, FLOATS, FLOATS) for name in "add sub mul div max min powf".split()),
    *((name, INTEGERS, INTEGERS, INTEGERS) for name in "add sub mul div div_unsigned max min".split()),
    ("select", "tensor<9xi1>", FLOATS, FLOATS, FLOATS),
    ("elementwise kind=#linalg.elementwise_kind<min_unsigned>", INTEGERS, INTEGERS, INTEGERS),
    (f"elementwise kind=#linalg.elementwise_kind<sub> {BROADCASTING}", "tensor<2x9xf32>", FLOATS, "tensor<9x2xf32>"),
    ("fill_rng_2d", "f64", "f64", "i32", "tensor<3x4xf32>"),
]


@pytest.mark.parametrize("family", ["conv", "depthwise", "pooling"])
def test_windows(family):
    check_with_upstream(program([windowed(name) for name in NAMES if name.startswith(family)]))


def test_contractions():
    check_with_upstream(program(CONTRACTIONS))


def test_pointwise_ops():
    check_with_upstream(program(POINTWISE), rtol=1e-5)


def test_the_generic_form():
    ops = [windowed("conv_2d_nhwc_hwcf_q"), windowed("pooling_nwc_max_unsigned"), *CONTRACTIONS[:5], *POINTWISE[-4:]]
    check_with_upstream(program(ops), ours=mlir_opt(program(ops), "--mlir-print-op-generic"), rtol=1e-5)
