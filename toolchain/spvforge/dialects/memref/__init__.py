"""The memref dialect."""

from spvforge.dialects.memref import access, allocation, atomics, views

RULES = access.RULES | allocation.RULES | atomics.RULES | views.RULES
