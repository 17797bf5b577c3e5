"""The custom calls whose meaning is known: those for symbolic sizes, and LAPACK routines that JAX calls on a CPU."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from spvforge.front.dialects.stablehlo import control, known, linear_algebra, random_bits, reductions, rules, windows
from spvforge.front.dialects.stablehlo.elementwise import by_cases
from spvforge.front.dialects.stablehlo.rules import Compute, indices_in
from spvforge.front.dialects.stablehlo.scalars import FLOAT
from spvforge.front.lower import tensor_checks
from spvforge.front.lower.functions import call_inline, function_type
from spvforge.front.lower.lowering import Lowering, set_results
from spvforge.front.lower.tensor_values import Tensor
from spvforge.front.syntax import forms
from spvforge.front.syntax.parser import Parser
from spvforge.front.syntax.tree import ANY, Operation, Rule
from spvforge.front.syntax.types import I1, SourceType, tensor_type
from spvforge.ir.nodes import signed
from spvforge.tensors import build


def _require_operands(op: Operation, count: int) -> None:
    op.require(len(op.operands) == count, f"has {len(op.operands)} operands, but its target takes {count}")


def _settings(op: Operation) -> Operation:
    """A copy of the op whose attributes are those for its target."""
    name = "mhlo.backend_config" if "mhlo.backend_config" in op.attrs else "backend_config"
    return rules.with_attributes(op, op.attribute(name, dict))


def _called(
    lowering: Lowering, op: Operation, inputs: Sequence[SourceType], outputs: Sequence[SourceType]
) -> Callable[[Sequence[Any]], list[Any]]:
    """The function that the op names, on elements of these types."""
    names = op.attribute("called_computations", list)
    op.require(len(names) == 1, "needs one function in 'called_computations'")
    callee, scope = control.function_named(lowering, op, names[0]), lowering.scope
    takes, gives = (tuple(tensor_type((), type) for type in types) for types in (inputs, outputs))
    signature = function_type(callee)
    op.require((signature.inputs, signature.outputs) == (takes, gives), f"cannot call a function of type {signature}")

    def on_elements(values: Sequence[Any]) -> list[Any]:
        arguments = [known.scalar(lowering, type, value) for type, value in zip(inputs, values)]
        return [known.only(lowering, result) for result in call_inline(lowering, op, scope, callee, arguments)]

    return on_elements


def _shape_assertion(lowering: Lowering, op: Operation, args: list[Tensor]) -> list[Tensor]:
    """In the message, `{0}` stands for the first operand after the condition. One that is no constant becomes `?`."""
    op.require_types(op.operands[:1], [tensor_type((), I1)], "its condition")
    op.require(lowering.on_host, "asserts a shape inside a kernel")
    texts = {
        str(position): str(signed(values[0]))
        for position, tensor in enumerate(args[1:])
        if tensor.element.kind == "int" and (values := known.elements(lowering, tensor)) and values[0].op == "const"
    }
    message = re.sub(r"\{(\d+)\}", lambda match: texts.get(match[1], "?"), op.attribute("error_message", str))
    build.require(lowering.b, known.only(lowering, args[0]), message)
    return []


def _unchanged(lowering: Lowering, op: Operation, args: list[Tensor]) -> list[Tensor]:
    return args


def _top_k(lowering: Lowering, op: Operation, args: list[Tensor]) -> list[Tensor]:
    settings = rules.with_attributes(op, op.attribute("mhlo.attributes", dict))
    op.require(settings.attribute("largest", int, 1), "can only find the largest")
    return reductions.static_top_k(lowering, settings, args)


def _erf(lowering: Lowering, op: Operation, args: list[Tensor]) -> Tensor | list[Tensor]:
    _require_operands(op, 1)
    return by_cases({FLOAT: "erf"})(lowering, op, args)


def _dynamic_top_k(lowering: Lowering, op: Operation, args: list[Tensor]) -> list[Tensor]:
    _require_operands(op, 2)
    return reductions.top_k(lowering, op, args[0], *indices_in(lowering, op, args, 1, 1))


def _approximate_top_k(lowering: Lowering, op: Operation, args: list[Tensor]) -> list[Tensor]:
    """It is exact. Without `aggregate_to_topk`, the result's type says how many it gives."""
    settings, count = _settings(op), len(op.results)
    operands = rules.one_shape(lowering, op, args[:count])
    along = tensor_checks.dimension(settings, "reduction_dim", min(len(args[0].sizes), len(op.results[0].type.shape)))
    if (size := op.results[0].type.shape[along]) is not None:
        k = lowering.types.index_constant(size)
    else:
        _require_operands(op, 2 * count + 1)
        op.require(settings.attribute("aggregate_to_topk", int, 1), "needs 'aggregate_to_topk' for a symbolic k")
        (k,) = indices_in(lowering, op, args, 2 * count, 1)
    compare = _called(lowering, op, [tensor.element for tensor in operands for _ in range(2)], [I1])
    return reductions.first_k(lowering, op, operands, along, k, reductions.comparator(compare))


def _dynamic_reduce_window(lowering: Lowering, op: Operation, args: list[Tensor]) -> list[Tensor]:
    count = len(op.results)
    _require_operands(op, 2 * count + 5)
    types, rank = [result.type.element for result in op.results], len(args[0].sizes)
    body = _called(lowering, op, types * 2, types)
    operands = reductions.inputs_and_initials(lowering, op, args[: 2 * count], types)
    window, *steps = (indices_in(lowering, op, args, 2 * count + i, rank) for i in range(4))
    axes = windows.axes_of(lowering, op, window, steps, indices_in(lowering, op, args, 2 * count + 4, 2 * rank))
    return windows.reduce_window(lowering, op, windows.Reduction(*operands, types, lambda x, y: body([*x, *y])), axes)


def _dynamic_random_bits(lowering: Lowering, op: Operation, args: list[Tensor]) -> list[Tensor]:
    _require_operands(op, 2)
    op.require(len(op.results) == 2, "needs a state and bits as its results")
    sizes = indices_in(lowering, op, args, 1, len(op.results[1].type.shape))
    tensor_checks.require_sizes(lowering, op, sizes)
    return random_bits.generate(lowering, op, args[0], sizes)


# LAPACK


def _letter(op: Operation, name: str, letters: str) -> str:
    code = _settings(op).attribute(name, int)
    op.require(code in letters.encode(), f"needs the code of one of the letters {letters} as '{name}'")
    return chr(code)


def _potrf(lowering: Lowering, op: Operation, args: list[Tensor]) -> list[Tensor]:
    _require_operands(op, 1)
    factor = linear_algebra.cholesky(lowering, op, args[0], _letter(op, "uplo", "LU") == "L", keeps_rest=True)
    return [factor, linear_algebra.first_failure(lowering, factor, must_be_positive=True)]


def _getrf(lowering: Lowering, op: Operation, args: list[Tensor]) -> list[Tensor]:
    _require_operands(op, 1)
    factors, pivots = linear_algebra.lu(lowering, op, args[0])
    return [factors, pivots, linear_algebra.first_failure(lowering, factors, must_be_positive=False)]


def _trsm(lowering: Lowering, op: Operation, args: list[Tensor]) -> Tensor:
    _require_operands(op, 2)
    side, triangle, diagonal = _letter(op, "side", "LR"), _letter(op, "uplo", "LU"), _letter(op, "diag", "NU")
    form = {"N": "NO_TRANSPOSE", "T": "TRANSPOSE", "C": "ADJOINT"}[_letter(op, "trans_x", "NTC")]
    return linear_algebra.solve(lowering, op, args, side == "L", triangle == "L", diagonal == "U", form)


_TARGETS: dict[str, Compute] = {
    "shape_assertion": _shape_assertion,
    "Sharding": _unchanged,
    "LayoutConstraint": _unchanged,
    "annotate_device_placement": _unchanged,
    "mhlo.erf": _erf,
    "mhlo.topk": _top_k,
    "ApproxTopK": _approximate_top_k,
    "stablehlo.dynamic_approx_top_k": _approximate_top_k,
    "stablehlo.dynamic_top_k": _dynamic_top_k,
    "stablehlo.dynamic_reduce_window": _dynamic_reduce_window,
    "stablehlo.dynamic_rng_bit_generator": _dynamic_random_bits,
    **{
        f"lapack_{letter}{name}_ffi": compute
        for name, compute in (("potrf", _potrf), ("getrf", _getrf), ("trsm", _trsm))
        for letter in "sdcz"
    },
}


def _parse(p: Parser, op: Operation) -> forms.Types:
    op.attrs["call_target_name"] = p.symbol()
    return forms.functional_type(p, op, p.uses_in("("))


def _lower(lowering: Lowering, op: Operation, args: list[Any]) -> None:
    """The operands that give the shapes of dynamic results are left out, since each target works those out."""
    target = op.attribute("call_target_name", str)
    op.require(target in _TARGETS, f"calls '@{target}', which is outside the file and not a target that is known")
    rules.require_tensors(lowering, op, [*op.operands, *op.results])
    kept = rules.others(len(args), op.integers("indices_of_shape_operands", ()))
    call = rules.with_attributes(op, op.attrs)
    call.operands = [op.operands[position] for position in kept]
    set_results(op, rules.stated(lowering, op, _TARGETS[target](lowering, call, [args[i] for i in kept])))


RULES = {
    "custom_call": Rule(_parse, _lower, ANY, ANY).reading(
        "call_target_name called_computations backend_config indices_of_shape_operands error_message rng_algorithm"
    )
}
