"""The gpu dialect."""

from spvforge.front.dialects.gpu import collectives, kernels, printf
from spvforge.front.lower.dialect import Dialect

DIALECT = Dialect(kernels.RULES | collectives.RULES | printf.RULES)
