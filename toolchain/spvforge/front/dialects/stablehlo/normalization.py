"""Batch normalisation. Half floats are computed in `f32`."""

from collections.abc import Callable

from spvforge.front.dialects.stablehlo import rules, syntax
from spvforge.front.dialects.stablehlo.rules import rule
from spvforge.front.lower import tensor_checks, tensors
from spvforge.front.lower.lowering import Lowering
from spvforge.front.lower.tensor_checks import one_element_type
from spvforge.front.lower.tensor_values import Tensor
from spvforge.front.syntax.attributes import Number
from spvforge.front.syntax.tree import Operation
from spvforge.front.syntax.types import F32, F64
from spvforge.ir.formulas.terms import Term
from spvforge.ir.nodes import Value, number
from spvforge.tensors import build

Formula = Callable[..., Term]  # of an element of each operand


class _Features:
    """Works on tensors that have the shape of the first operand, or one element for each of its features."""

    def __init__(self, lowering: Lowering, op: Operation, args: list[Tensor], whole: int = 1) -> None:
        """The first `whole` operands have all dimensions."""
        self._lowering, self._result = lowering, one_element_type(op, args)
        op.require(self._result.kind == "float", "works on floats")
        self._type = F64 if self._result is F64 else F32
        self._sizes = rules.one_shape(lowering, op, args[:whole])[0].sizes
        self._feature = tensor_checks.dimension(op, "feature_index", len(self._sizes))
        shapes = [[self._sizes[self._feature]], *(tensor.sizes for tensor in args[whole:])]
        tensor_checks.agreed_shape(lowering, op, shapes, "needs one number for each feature")
        self.operands = [rules.converted(lowering, tensor, self._type) for tensor in args]
        self._epsilon = op.attribute("epsilon", Number).value
        op.require(isinstance(self._epsilon, float), "needs a float as its 'epsilon'")

    def _terms(self, operands: tuple[Tensor, ...], at: list[Value]) -> list[Term]:
        b = self._lowering.b
        return [Term(b, x.read(b, at if len(x.sizes) == len(at) else [at[self._feature]])) for x in operands]

    def map(self, formula: Formula, *operands: Tensor) -> Tensor:
        """The result has the shape of the first operand."""
        sizes = operands[0].sizes
        return tensors.make(self._lowering, self._type, sizes, lambda at: formula(*self._terms(operands, at)).value)

    def sum(self, formula: Formula, *operands: Tensor) -> Tensor:
        lowering, summed = self._lowering, rules.others(len(self._sizes), [self._feature])

        def total(feature: list[Value]) -> Value:
            def step(at: list[Value], totals: list[Value]) -> list[Value]:
                term = formula(*self._terms(operands, rules.placed([self._feature, *summed], feature + at)))
                return [lowering.b("fadd", totals[0], term.value)]

            zero = number(lowering.types.scalar(self._type), 0)
            result: Value = tensors.fold(lowering, rules.picked(self._sizes, summed), [self._type], [zero], step)[0]
            return result

        return tensors.make(lowering, self._type, [self._sizes[self._feature]], total)

    def average(self, total: Term) -> Term:
        sizes = rules.picked(self._sizes, rules.others(len(self._sizes), [self._feature]))
        count = build.product(total.b, sizes, self._lowering.types.index)
        return total / Term(total.b, count).convert("sitofp", total.type)

    def deviation(self, variance: Tensor) -> Tensor:
        return self.map(lambda variance: (variance + self._epsilon).op("sqrt"), variance)

    def normalized(self, x: Tensor, scale: Tensor, offset: Tensor, mean: Tensor, variance: Tensor) -> Tensor:
        factor = self.map(lambda scale, deviation: scale / deviation, scale, self.deviation(variance))
        return self.map(lambda x, mean, factor, offset: (x - mean) * factor + offset, x, mean, factor, offset)

    def results(self, *computed: Tensor) -> list[Tensor]:
        return [rules.converted(self._lowering, tensor, self._result) for tensor in computed]


def _inference(lowering: Lowering, op: Operation, args: list[Tensor]) -> list[Tensor]:
    features = _Features(lowering, op, args)
    return features.results(features.normalized(*features.operands))


def _training(lowering: Lowering, op: Operation, args: list[Tensor]) -> list[Tensor]:
    features = _Features(lowering, op, args)
    x, scale, offset = features.operands
    mean = features.map(features.average, features.sum(lambda x: x, x))
    variance = features.map(features.average, features.sum(lambda x, mean: (x - mean) * (x - mean), x, mean))
    return features.results(features.normalized(x, scale, offset, mean, variance), mean, variance)


def _gradient(lowering: Lowering, op: Operation, args: list[Tensor]) -> list[Tensor]:
    features = _Features(lowering, op, [args[0], args[4], *args[1:4]], whole=2)
    x, of_output, scale, mean, variance = features.operands
    deviation = features.deviation(variance)
    standard = features.map(lambda x, mean, deviation: (x - mean) / deviation, x, mean, deviation)
    of_scale, of_offset = features.sum(lambda g, x: g * x, of_output, standard), features.sum(lambda g: g, of_output)

    def of_operand(g: Term, x: Term, scale: Term, deviation: Term, of_scale: Term, of_offset: Term) -> Term:
        return scale / deviation * (g - features.average(of_offset + x * of_scale))

    operands = (of_output, standard, scale, deviation, of_scale, of_offset)
    return features.results(features.map(of_operand, *operands), of_scale, of_offset)


RULES = {
    name: rule(compute, operands, syntax.generic_only, results).reading("epsilon feature_index")
    for name, compute, operands, results in (
        ("batch_norm_inference", _inference, 5, 1),
        ("batch_norm_training", _training, 3, 3),
        ("batch_norm_grad", _gradient, 5, 3),
    )
}
