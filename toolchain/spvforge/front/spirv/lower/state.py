"""What the lowering of SPIR-V remembers from one op to the next."""

from dataclasses import dataclass, field

from spvforge.front.spirv.lower.pointers import AnyPointer
from spvforge.front.syntax.tree import Operation
from spvforge.ir.nodes import Value


@dataclass
class FileState:
    """In `FileLowering.states`."""

    # By function: the global variables and specialisation constants that it or its callees refer to.
    symbols_used: dict[Operation, list[Operation]] = field(default_factory=dict)
    # The functions whose bodies have been prepared for lowering.
    prepared: set[Operation] = field(default_factory=set)
    # By variable, for those that only ever hold one constant: the op of that constant.
    table_constants: dict[Operation, Operation] = field(default_factory=dict)
    # By content: the global that such variables share.
    tables: dict[Value, Value] = field(default_factory=dict)
    specializations: dict[Operation, Value] = field(default_factory=dict)
    specializations_by_id: dict[int, Value] = field(default_factory=dict)
    # The pointers to the global variables of a library.
    library_variables: dict[Operation, AnyPointer] = field(default_factory=dict)


@dataclass
class FunctionState:
    """In `Lowering.states`."""

    # The pointers to the function's variables and, in a kernel, to the global ones.
    variables: dict[Operation, AnyPointer] = field(default_factory=dict)
