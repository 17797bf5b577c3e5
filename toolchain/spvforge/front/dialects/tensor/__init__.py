"""The tensor dialect."""

from spvforge.front.dialects.tensor import elements, gathering, packing, shapes, slicing
from spvforge.front.lower.dialect import Dialect
from spvforge.front.lower.tensor_values import TensorValues

_RULES = elements.RULES | shapes.RULES | slicing.RULES | gathering.RULES | packing.RULES

DIALECT = Dialect(
    {name: rule._replace(makes_a_program=True) for name, rule in _RULES.items()},
    representation=TensorValues,
    ignored={"nofold": "Meant for upstream's own lowering."},
)
