"""The stated limits on input. Each is far above real use; past it, a source is refused at once."""

SOURCE_BYTES = 64 << 20  # without the weights
FILE_BYTES = 32 << 30  # with them, which take twice their size in hexadecimal
WEIGHTS_BYTES = 16 << 30
NESTING = 1000  # of regions, types, attributes, expressions and calls; SPIR-V allows 1,023 levels of control flow
ALIAS_USES = 100_000  # in one alias, when it is written out
INTEGER_BITS = 64
RANK = 64
CHOSEN_RANK = 8  # of an unranked memref that passes through a branch, a loop or a kernel's call
LAYOUT_OPERATORS = 100  # in the affine map of a memref that is not strided
VECTOR_ELEMENTS = 16_384
CONSTANT_ELEMENTS = 65_000  # a SPIR-V instruction holds at most 65,535 words
INSTRUCTIONS = 1_000_000  # in one function, once vectors are split and calls inlined
NAME_BYTES = 4096
STRUCT_ARGUMENT_BYTES = 16 << 10
WORKGROUP_ARGUMENTS = 16  # of one kernel; the C runtime has room for as many
LOCAL_MEMORY_BYTES = 1 << 20  # of one workgroup or private variable; on the CPU these live on the stack
BARRIER_STATE_BYTES = 4 << 20  # that a workgroup's invocations keep across barriers, also on the stack
WORKGROUP_INVOCATIONS = 65_536
BLOCK_MEMBERS = 65_000  # in a block of push constants or uniforms, with those of its structs
BLOCK_NESTING = 63  # of those structs; as much as C promises
BINDING = 4095  # and descriptor set, of SPIR-V input; on the CPU each binding below it has a place in `args`
