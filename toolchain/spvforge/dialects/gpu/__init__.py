"""The gpu dialect."""

from spvforge.dialects.gpu import collectives, kernels, printf

RULES = kernels.RULES | collectives.RULES | printf.RULES
