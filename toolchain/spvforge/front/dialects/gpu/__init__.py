"""The gpu dialect."""

from spvforge.front.dialects.gpu import collectives, host, kernels, launches, printf
from spvforge.front.lower.dialect import Dialect

_COLLECTIVES = {name: rule if rule.terminator else host.for_kernels(rule) for name, rule in collectives.RULES.items()}

DIALECT = Dialect(
    kernels.RULES | _COLLECTIVES | printf.RULES | host.RULES | launches.RULES,
    parse_type=lambda parser, name: host.TOKEN if name == "gpu.async.token" else None,
    representation=lambda types: host.Tokens(),
)
