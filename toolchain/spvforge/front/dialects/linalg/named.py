"""The named structured ops, each as its maps and its payload. In generic form the op's own region is the payload."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from spvforge.front.dialects.linalg.regions import region_payload
from spvforge.front.dialects.linalg.scalars import ARITIES, Arithmetic
from spvforge.front.dialects.linalg.schedule import lower_structured
from spvforge.front.dialects.linalg.structured import (
    element_type,
    parse_operands,
    parse_results,
    projection,
    rank_of,
    stated_maps,
    structured,
)
from spvforge.front.lower import destinations, tensor_checks
from spvforge.front.lower.lowering import Lowering
from spvforge.front.syntax import forms
from spvforge.front.syntax.affine import AffineMap, Binary, Expression, Input
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import ANY, Operation, Rule
from spvforge.front.syntax.types import F64, I1, I32
from spvforge.ir import types as ir
from spvforge.ir.nodes import Value

Maps = Callable[[Operation], Sequence[AffineMap]]
Formula = Callable[[Lowering, Operation, list[Value], list[Any]], Any]  # from the loops' indices and the elements


def _parse(p: Parser, op: Operation) -> forms.Types:
    if p.peek() == "<" and p.peek(2) == ">":  # the kind, as releases after LLVM 22 print it
        (op.attrs["kind"],) = p.bracketed("<", p.identifier)
    while p.peek() in ("kind", "indexing_maps"):
        name = p.take()
        p.expect("=")
        op.attrs[name] = p.attribute()
    parse_operands(p, op)
    p.attribute_dictionary(op.attrs)
    results = parse_results(p)
    if p.accept("indexing_maps"):  # where LLVM 20 prints them
        p.expect("=")
        op.attrs["indexing_maps"] = p.attribute()
    return results


def _named(maps: Maps, formula: Formula, parse: Callable[[Parser, Operation], forms.Types] = _parse) -> Rule:
    def lower(lowering: Lowering, op: Operation, args: list[Any]) -> None:
        inputs = len(args) - 1
        op.require(inputs > 0, "needs inputs and an output")
        op.require(op.integers("operandSegmentSizes", (inputs, 1)) == (inputs, 1), "needs one output")

        def payload(indices: list[Value], elements: list[Any]) -> list[Any]:
            return [formula(lowering, op, indices, elements)]

        chosen = region_payload(lowering, op, inputs) if op.regions else payload
        lower_structured(lowering, structured(op, inputs, maps(op), chosen))

    return Rule(parse, lower, ANY, ANY, regions=ANY)


def _require_inputs(op: Operation, count: int) -> None:
    op.require(len(op.operands) == count + 1, f"has {len(op.operands) - 1} inputs, but takes {count}")


def _converted(
    lowering: Lowering, op: Operation, elements: list[Any], first: int = 0, count: int | None = None
) -> tuple[Arithmetic, list[Any]]:
    """The arithmetic of the output's type, and `count` inputs in that type; by default, all from `first` on."""
    arithmetic = Arithmetic(lowering, op, element_type(op.operands[-1].type))
    if "cast" in op.attrs:
        is_unsigned = op.choice("cast", ("cast_signed", "cast_unsigned")) == "cast_unsigned"
    else:
        is_unsigned = op.name.endswith("_unsigned")
    inputs = list(zip(elements, op.operands[:-1]))[first:][:count]
    return arithmetic, [arithmetic.cast(value, element_type(each.type), is_unsigned) for value, each in inputs]


# Elementwise ops, and those that only move data


def _pointwise_maps(op: Operation) -> Sequence[AffineMap]:
    """An input of rank 0 stands for all elements."""
    rank = rank_of(op.operands[-1])
    if "indexing_maps" in op.attrs:
        return stated_maps(op)
    return [projection(rank, range(rank if rank_of(operand) else 0)) for operand in op.operands]


def _copy(lowering: Lowering, op: Operation, indices: list[Value], elements: list[Any]) -> Any:
    _require_inputs(op, 1)
    return _converted(lowering, op, elements)[1][0]


def _function(name: str, lowering: Lowering, op: Operation, indices: list[Value], elements: list[Any]) -> Any:
    _require_inputs(op, ARITIES[name])
    if name == "select":
        op.require(element_type(op.operands[0].type) is I1, "needs i1 as its condition")
        choices = _converted(lowering, op, elements, first=1)[1]
        return lowering.select(elements[0], element_type(op.operands[-1].type), *choices)
    arithmetic, operands = _converted(lowering, op, elements)
    return arithmetic(name, *operands)


def _chosen_function(attribute: str, default: str | None = None) -> Formula:
    def formula(lowering: Lowering, op: Operation, indices: list[Value], elements: list[Any]) -> Any:
        name = op.attribute(attribute, str, default)
        op.require(name in ARITIES, f"does not know the function '{name}'")
        return _function(name, lowering, op, indices, elements)

    return formula


def _random(lowering: Lowering, op: Operation, indices: list[Value], elements: list[Any]) -> Any:
    """Two steps of the C standard's linear congruential generator, scaled to lie between the two bounds."""
    b = lowering.b
    op.require_types(op.operands[:-1], [F64, F64, I32], "its bounds and seed")
    low, high, state, _ = elements
    for index in indices:
        state = b("add", b("mul", b("add", b.resize(index, ir.I32), state), 1103515245), 12345)
    scale = b("fmul", b("fsub", high, low), 2.3283064e-10)
    value = b("fadd", b("fmul", b("fadd", b.convert("sitofp", state, ir.F64), 2147483647.0), scale), low)
    return Arithmetic(lowering, op, element_type(op.operands[-1].type)).cast(value, F64)


def _moving(attribute: str, source_loops: Callable[[Operation, tuple[int, ...], int], list[int]]) -> Rule:
    """`source_loops(op, attribute, rank)` gives the output's dimension for each of the input's."""

    def parse(p: Parser, op: Operation) -> forms.Types:
        outputs = parse_operands(p, op)
        op.attrs[attribute] = forms.keyword_list(p, attribute)
        p.attribute_dictionary(op.attrs)
        return destinations.result_types(outputs)

    def maps(op: Operation) -> Sequence[AffineMap]:
        rank = rank_of(op.operands[-1])
        loops = source_loops(op, tensor_checks.dimensions(op, attribute, rank), rank)
        return [projection(rank, loops), projection(rank, range(rank))]

    return _named(maps, _copy, parse).reading(attribute)


def _inverse(op: Operation, permutation: tuple[int, ...], rank: int) -> list[int]:
    op.require(len(permutation) == rank, f"needs a permutation of {rank} dimensions")
    return [permutation.index(dimension) for dimension in range(rank)]


# Contractions, convolutions and poolings. A letter is a loop. Where an input has D, H or W, the output's d, h or w
# steps by the stride, and the window's D, H or W by the dilation.

# A row has the two inputs and the output, so that of `dot` ends with an empty word.
_CONTRACTIONS = {
    "dot": "k k ",
    "matvec": "mk k m",
    "vecmat": "k kn n",
    "matmul": "mk kn mn",
    "matmul_transpose_a": "km kn mn",
    "matmul_transpose_b": "mk nk mn",
    "mmt4d": "mkMK nkNK mnMN",
    "batch_matvec": "bmk bk bm",
    "batch_vecmat": "bk bkn bn",
    "batch_matmul": "bmk bkn bmn",
    "batch_matmul_transpose_a": "bkm bkn bmn",
    "batch_matmul_transpose_b": "bmk bnk bmn",
    "batch_mmt4d": "bmkMK bnkNK bmnMN",
    "batch_reduce_matmul": "bmk bkn mn",
}
_CONVOLUTIONS = {
    "conv_1d": "W W w",
    "conv_2d": "HW HW hw",
    "conv_3d": "DHW DHW dhw",
    "conv_1d_nwc_wcf": "nWc Wcf nwf",
    "conv_1d_ncw_fcw": "ncW fcW nfw",
    "conv_2d_nhwc_hwcf": "nHWc HWcf nhwf",
    "conv_2d_nhwc_fhwc": "nHWc fHWc nhwf",
    "conv_2d_nchw_fchw": "ncHW fcHW nfhw",
    "conv_2d_ngchw_fgchw": "ngcHW fgcHW ngfhw",
    "conv_2d_ngchw_gfchw": "ngcHW gfcHW ngfhw",
    "conv_2d_nhwgc_gfhwc": "nHWgc gfHWc nhwgf",
    "conv_3d_ndhwc_dhwcf": "nDHWc DHWcf ndhwf",
    "conv_3d_ncdhw_fcdhw": "ncDHW fcDHW nfdhw",
    "depthwise_conv_1d_nwc_wc": "nWc Wc nwc",
    "depthwise_conv_1d_ncw_cw": "ncW cW ncw",
    "depthwise_conv_1d_nwc_wcm": "nWc Wcm nwcm",
    "depthwise_conv_2d_nhwc_hwc": "nHWc HWc nhwc",
    "depthwise_conv_2d_nchw_chw": "ncHW cHW nchw",
    "depthwise_conv_2d_nhwc_hwcm": "nHWc HWcm nhwcm",
    "depthwise_conv_3d_ndhwc_dhwc": "nDHWc DHWc ndhwc",
    "depthwise_conv_3d_ncdhw_cdhw": "ncDHW cDHW ncdhw",
    "depthwise_conv_3d_ndhwc_dhwcm": "nDHWc DHWcm ndhwcm",
}
_QUANTIZED_CONVOLUTIONS = (
    "conv_2d_nhwc_hwcf conv_2d_nhwc_fhwc conv_2d_nchw_fchw conv_2d_ngchw_gfchw conv_2d_nhwgc_gfhwc conv_3d_ndhwc_dhwcf "
    "depthwise_conv_2d_nhwc_hwc depthwise_conv_2d_nhwc_hwcm"
)
_POOLINGS = {
    "nwc": "sum max min max_unsigned min_unsigned",
    "ncw": "sum max",
    "nhwc": "sum max min max_unsigned min_unsigned",
    "nchw": "sum max",
    "ndhwc": "sum max min",
}
_FUNCTIONS = {"sum": "add", "max": "max_signed", "min": "min_signed"}  # where an op's name is not its function's
_WINDOW = "DHW"


def _steps(op: Operation, name: str, window: str) -> dict[str, int]:
    steps = op.integers(name, (1,) * len(window))
    op.require(len(steps) == len(window), f"needs {len(window)} numbers as '{name}'")
    return dict(zip(window, steps))


def _lettered_maps(letters: str, zero_points: int, op: Operation) -> Sequence[AffineMap]:
    _require_inputs(op, 2 + zero_points)
    if "indexing_maps" in op.attrs:
        return stated_maps(op)
    image, weights, output = letters.split(" ")
    loops = list(dict.fromkeys(output + weights + image))
    window = "".join(letter for letter in image if letter in _WINDOW)
    strides, dilations = _steps(op, "strides", window), _steps(op, "dilations", window)

    def image_index(letter: str) -> Expression:
        own = Input(loops.index(letter))
        if letter not in window:
            return own
        start = Binary("*", Input(loops.index(letter.lower())), strides[letter])
        return Binary("+", start, Binary("*", own, dilations[letter]))

    others = [weights, *[""] * zero_points, output]
    return [
        AffineMap(len(loops), 0, tuple(map(image_index, image))),
        *(projection(len(loops), [loops.index(letter) for letter in each]) for each in others),
    ]


def _multiply_add(lowering: Lowering, op: Operation, indices: list[Value], elements: list[Any]) -> Any:
    arithmetic, (x, y, *zero_points) = _converted(lowering, op, elements)
    if zero_points:
        x, y = (arithmetic("sub", *pair) for pair in zip((x, y), zero_points))
    return arithmetic("add", elements[-1], arithmetic("mul", x, y))


def _pool(function: str, lowering: Lowering, op: Operation, indices: list[Value], elements: list[Any]) -> Any:
    """The window has only a shape."""
    arithmetic, (x,) = _converted(lowering, op, elements, count=1)
    return arithmetic(function, elements[-1], x)


def _contraction(letters: str, attributes: str, zero_points: int = 0) -> Rule:
    return _named(partial(_lettered_maps, letters, zero_points), _multiply_add).reading(attributes)


def _pooling(layout: str, kind: str) -> Rule:
    image = re.sub("[dhw]", lambda letter: letter[0].upper(), layout)
    letters = f"{image} {image.replace('n', '').replace('c', '')} {layout}"
    formula = partial(_pool, _FUNCTIONS.get(kind, kind))
    return _named(partial(_lettered_maps, letters, 0), formula).reading("strides dilations")


def _contract_maps(op: Operation) -> Sequence[AffineMap]:
    _require_inputs(op, 2)
    return stated_maps(op)


_POINTWISE = (
    "exp log abs ceil floor negf reciprocal round sqrt rsqrt square tanh erf "
    "add sub mul div div_unsigned max min powf select"
)
RULES = {
    **{name: _named(_pointwise_maps, partial(_function, _FUNCTIONS.get(name, name))) for name in _POINTWISE.split()},
    "elementwise": _named(_pointwise_maps, _chosen_function("kind")).reading("kind indexing_maps"),
    "elemwise_unary": _named(_pointwise_maps, _chosen_function("fun", "exp")).reading("fun cast"),  # until LLVM 20
    "elemwise_binary": _named(_pointwise_maps, _chosen_function("fun", "add")).reading("fun cast"),
    "copy": _named(_pointwise_maps, _copy).reading("cast"),
    "fill": _named(_pointwise_maps, _copy),
    "fill_rng_2d": _named(_pointwise_maps, _random),
    "transpose": _moving("permutation", _inverse),
    "broadcast": _moving("dimensions", lambda op, added, rank: [loop for loop in range(rank) if loop not in added]),
    "contract": _named(_contract_maps, _multiply_add).reading("indexing_maps cast"),
    **{name: _contraction(letters, "indexing_maps cast") for name, letters in _CONTRACTIONS.items()},
    "matmul_unsigned": _contraction(_CONTRACTIONS["matmul"], ""),  # until LLVM 19
    **{f"quantized_{name}": _contraction(_CONTRACTIONS[name], "", 2) for name in ("matmul", "batch_matmul")},
    **{name: _contraction(letters, "strides dilations") for name, letters in _CONVOLUTIONS.items()},
    **{
        f"{name}_q": _contraction(_CONVOLUTIONS[name], "strides dilations", 2)
        for name in _QUANTIZED_CONVOLUTIONS.split()
    },
    **{f"pooling_{form}_{kind}": _pooling(form, kind) for form, kinds in _POOLINGS.items() for kind in kinds.split()},
}
