"""The tensor dialect."""

from spvforge.front.lower.dialect import Dialect
from spvforge.front.lower.tensor_values import TensorValues

DIALECT = Dialect({}, representation=TensorValues)
