"""The StableHLO dialect, which JAX exports. Ops and attributes have the meanings and names of its specification."""

from spvforge.front.dialects.stablehlo import (
    control,
    custom_calls,
    elementwise,
    fourier,
    indexing,
    linear_algebra,
    normalization,
    products,
    random_bits,
    reductions,
    shapes,
    tuples,
    windows,
)
from spvforge.front.lower.dialect import Dialect

_MODULES = (
    control, custom_calls, elementwise, fourier, indexing, linear_algebra,
    normalization, products, random_bits, reductions, shapes, tuples, windows,
)  # fmt: skip
_REFUSALS = {
    "it is a collective, and a program runs on one device; export the function without pmap or shard_map": (
        "all_gather all_reduce all_to_all collective_broadcast collective_permute reduce_scatter "
        "async_start async_done partition_id replica_id"
    ),
    "a program has only its arguments and results": "after_all create_token infeed outfeed recv send",
    "it has no defined values; use stablehlo.rng_bit_generator, as jax.random does": "rng",
    "quantised types are not supported": "uniform_quantize uniform_dequantize",
    "bounded sizes are not supported": "set_dimension_size",
    "it is deprecated; use stablehlo.dot_general": "einsum unary_einsum",
    "it is deprecated; use stablehlo.gather": "torch_index_select",
}
_IGNORED = {
    "Allows a rougher result. Products are never rounded below their type.": "precision_config",
    "Functions have one accuracy, which [Math](math.md) states.": "result_accuracy",
    "A hint for speed.": "indices_are_sorted known_expanding_dimensions known_nonexpanding_dimensions",
    "Every sort is stable.": "is_stable",
    "Says how XLA would call foreign code. None is called.": (
        "api_version has_side_effect operand_layouts result_layouts output_operand_aliases"
    ),
}


def _by_name(reasons: dict[str, str]) -> dict[str, str]:
    return {name: reason for reason, names in reasons.items() for name in names.split()}


DIALECT = Dialect(
    {name: rule for module in _MODULES for name, rule in module.RULES.items()},
    why_unsupported=_by_name(_REFUSALS).get,
    ignored=_by_name(_IGNORED),
)
