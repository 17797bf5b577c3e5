"""The op `fft`, for complex and for real signals."""

import math
from collections.abc import Sequence

from spvforge.front.dialects.stablehlo import rules, scalars, syntax
from spvforge.front.dialects.stablehlo.rules import rule
from spvforge.front.lower import tensor_checks, tensors
from spvforge.front.lower.lowering import Lowering
from spvforge.front.lower.tensor_values import Tensor
from spvforge.front.syntax.tree import Operation
from spvforge.front.syntax.types import F32, F64, complex_type
from spvforge.ir.nodes import Value
from spvforge.tensors.algorithms import fourier


def _transformed(lowering: Lowering, source: Tensor, dimensions: Sequence[int], sign: int) -> Tensor:
    """Transforms along each of `dimensions`, whose sizes must be constants."""
    tensors.require_host(lowering)
    b, sizes = lowering.b, source.sizes
    parts = tensors.rearranged(lowering, source, sizes, lambda at: at).parts  # whose own sizes are the constants
    for dimension in dimensions:
        parts = tuple(fourier.transform(b, parts, dimension, sizes[dimension].literal, sign))
    return source._replace(parts=parts)


def _mirrored(lowering: Lowering, half: Tensor, length: Value) -> Tensor:
    """The whole spectrum of a real signal."""
    b = lowering.b

    def element(at: list[Value]) -> list[Value]:
        mirror = b("sub", length, at[-1])
        re, im = half.read(b, [*at[:-1], b("umin", at[-1], mirror)])
        return [re, b.select(b("ult", mirror, at[-1]), b("fneg", im), im)]

    return tensors.make(lowering, half.element, [*half.sizes[:-1], length], element)


def _fft(lowering: Lowering, op: Operation, args: list[Tensor]) -> Tensor:
    b, index, (source,) = lowering.b, lowering.types.index_constant, args
    kind, lengths = op.choice("fft_type", ("FFT", "IFFT", "RFFT", "IRFFT")), op.integers("fft_length")
    real, rank = scalars.real_type(source.element), len(source.sizes)
    is_valid = real in (F32, F64) and (source.element is real) == (kind == "RFFT")
    op.require(is_valid, f"cannot take {source.element} for an {kind}")
    op.require(1 <= len(lengths) <= rank, f"needs 1 to {rank} lengths")
    op.require(all(0 <= n <= fourier.LONGEST for n in lengths), f"needs lengths from 0 to {fourier.LONGEST:,}")
    whole = [*source.sizes[: rank - len(lengths)], *map(index, lengths)]
    half = [*whole[:-1], index(lengths[-1] // 2 + 1 if lengths[-1] else 0)]
    message = "has an operand whose last sizes are not its lengths"
    sizes = tensor_checks.agreed_shape(lowering, op, [half if kind == "IRFFT" else whole, source.sizes], message)
    source, outer, last = source._replace(sizes=sizes), range(rank - len(lengths), rank - 1), [rank - 1]
    if not all(lengths):
        return tensors.empty(
            lowering, real if kind == "IRFFT" else complex_type(real), half if kind == "RFFT" else whole
        )
    if kind == "FFT":
        return _transformed(lowering, source, [*last, *outer], -1)
    if kind == "RFFT":
        rows = _transformed(lowering, rules.converted(lowering, source, complex_type(real)), last, -1)
        return _transformed(lowering, tensors.rearranged(lowering, rows, half, lambda at: at), outer, -1)
    columns = _transformed(lowering, source, outer, 1)
    signal = _transformed(lowering, _mirrored(lowering, columns, whole[-1]) if kind == "IRFFT" else columns, last, 1)
    scale = 1 / math.prod(lengths)
    scaled = tensors.make(lowering, signal.element, whole, lambda at: [b("fmul", x, scale) for x in signal.read(b, at)])
    return rules.converted(lowering, scaled, real) if kind == "IRFFT" else scaled


RULES = {"fft": rule(_fft, 1, syntax.form(type="fft_type", length="fft_length")).reading("fft_type fft_length")}
