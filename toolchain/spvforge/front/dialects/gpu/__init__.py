"""The gpu dialect."""

from spvforge.front.dialects.gpu import collectives, host, kernels, launches, mma, printf, values
from spvforge.front.lower.dialect import Dialect

_COLLECTIVES = {
    name: rule if rule.terminator else host.for_kernels(rule) for name, rule in (collectives.RULES | mma.RULES).items()
}

DIALECT = Dialect(
    kernels.RULES | _COLLECTIVES | printf.RULES | host.RULES | launches.RULES,
    parse_type=values.parse_type,
    representation=values.GpuValues,
)
