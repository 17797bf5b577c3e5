"""The memref dialect."""

from spvforge.front.dialects.memref import access, allocation, atomics, globals, views
from spvforge.front.lower.dialect import Dialect
from spvforge.front.lower.unranked import UnrankedValues

DIALECT = Dialect(
    access.RULES | allocation.RULES | atomics.RULES | globals.RULES | views.RULES, representation=UnrankedValues
)
