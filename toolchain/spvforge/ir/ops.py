"""The table of the kernel IR's ops.

Arithmetic means what the op of that name means in LLVM or in C's libm. Of the integer ops, `i1` has only those in
LOGICAL; `Builder` widens it for the others. The ops in ELEMENTWISE also take vectors, all of one length.

A vector in memory is its elements in a row, each as it would lie there alone. Where an access has a mask, an element
whose bit is false touches no memory, and is loaded as zero. On Vulkan, an alignment counts from the start of the array.

These values stand in no block, and have no row:
  const      `literal` has its bits                 aggregate  args: its constant parts
  undef      nothing may depend on it               spec       args: (default,); attr: Specialization
  variable   a pointer to Function memory           global     args: () or (initial value,); attr: Global
  param      of a block                             result     of a nest
"""

from enum import Enum
from operator import gt, lt
from typing import NamedTuple

from spvforge.ir import matrix_rules as matrices
from spvforge.ir import program_rules as programs
from spvforge.ir import type_rules as rules
from spvforge.ir.attributes import (
    Alignment,
    Builtin,
    Cases,
    Conversion,
    FastMath,
    Global,
    Launch,
    Locality,
    Order,
    Part,
    Positions,
    Rank,
    Reduction,
    Scope,
    Signs,
    Span,
    Text,
    Unrolling,
    Update,
    Weights,
)
from spvforge.ir.nodes import Function
from spvforge.ir.types import BOOL, I32, I64, VOID, vector


class Effect(Enum):
    NONE = "its result depends on its operands alone, or on the invocation"
    READ = "it reads memory: it can be removed, but not shared or moved past a write"
    WRITE = "it writes memory, orders accesses or can be observed: it stays even if its result is unused"
    NESTED = "it does what its blocks do"
    CONTAINED = "what its blocks write is seen only through its results"


class Op(NamedTuple):
    type_rule: rules.TypeRule
    attribute: type | None = None
    effect: Effect = Effect.NONE
    speculatable: bool = True  # it may run where the source would not have run it
    convergent: bool = False  # invocations take part together, so the set of those that reach it must not change


def _effect(type_rule: rules.TypeRule, attribute: type | None = None, effect: Effect = Effect.WRITE) -> Op:
    return Op(type_rule, attribute, effect, speculatable=False)


def _collective(type_rule: rules.TypeRule, attribute: type | None = None, effect: Effect = Effect.NONE) -> Op:
    return Op(type_rule, attribute, effect, speculatable=False, convergent=True)


def _rows(names: str, op: Op) -> dict[str, Op]:
    return dict.fromkeys(names.split(), op)


_INT_BINARY = {
    **_rows("add sub mul shl lshr ashr smin smax umin umax smulhi umulhi", Op(rules.arithmetic("int", 2))),
    **_rows("sdiv udiv urem", Op(rules.arithmetic("int", 2), speculatable=False)),  # a CPU traps on zero
    **_rows("and or xor", Op(rules.bitwise)),
}
_INT_UNARY = _rows("ctpop ctlz", Op(rules.arithmetic("int", 1)))  # ctlz of zero gives the width
_INT_COMPARE = {
    **_rows("eq ne", Op(rules.comparison("int", 2, takes_booleans=True))),
    **_rows("slt sle sgt sge ult ule ugt uge", Op(rules.comparison("int", 2))),
}
_FLOAT_ARITHMETIC = {
    **_rows(
        "fneg fabs floor ceil ftrunc round roundeven sqrt rsqrt cbrt exp exp2 expm1 log log2 log10 log1p "
        "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh erf erfc",
        Op(rules.arithmetic("float", 1), FastMath),
    ),
    **_rows("fadd fsub fmul fdiv frem pow atan2", Op(rules.arithmetic("float", 2), FastMath)),
    "fma": Op(rules.arithmetic("float", 3), FastMath),
}
_FLOAT_COMPARE = {
    **_rows("foeq fone folt fole fogt foge fueq fune fult fule fugt fuge", Op(rules.comparison("float", 2), FastMath)),
    "isnan": Op(rules.comparison("float", 1), FastMath),
}
_CONVERT = {
    **_rows("zext sext", Op(rules.conversion("int", "int", lt))),
    "trunc": Op(rules.conversion("int", "int", gt)),
    "fpext": Op(rules.conversion("float", "float", lt), FastMath),
    "fptrunc": Op(rules.conversion("float", "float", gt), FastMath),
    **_rows("sitofp uitofp", Op(rules.conversion("int", "float"))),
    **_rows("fptosi fptoui", Op(rules.conversion("float", "int"))),
    "bitcast": Op(rules.bitcast),  # of all the bits; a vector's first element has the lowest
}
_ATOMIC = {  # All are relaxed, and give the old value.
    "atomic": _effect(rules.reads(1), Update),  # (pointer, value)
    "atomic_load": _effect(rules.reads(0)),  # (pointer,)
    "cmpxchg": _effect(rules.reads(2)),  # (pointer, expected, new), compared by their bits
}
# An index counts the invocation's own elements of a matrix. A stride and an offset count elements in memory.
_MATRIX = {
    "matrix_splat": Op(matrices.splat),
    "matrix_length": Op(matrices.length),  # (any matrix of the type,): how many elements are the invocation's own
    "matrix_extract": Op(matrices.extract, speculatable=False),  # (matrix, index)
    "matrix_insert": Op(matrices.insert, speculatable=False),  # (matrix, index, element)
    "matrix_multiply": _collective(matrices.multiply, Signs),  # (a, b, c): a times b, plus c
    "matrix_map": _effect(matrices.mapped, None, Effect.NESTED),  # matrices; block: from their elements to the result's
    "matrix_read": _collective(matrices.read, Order, Effect.NESTED),  # (stride,); block: from an offset to its element
    # (matrix, stride); block: takes an offset and its element, and stores that
    "matrix_write": _collective(matrices.write, Order, Effect.NESTED),
    # What those three become for a target that has matrices
    "matrix_convert": Op(matrices.convert, Conversion),
    "matrix_load": _collective(matrices.load, Order, Effect.READ),  # (pointer to the first element, stride)
    "matrix_store": _collective(matrices.store, Order, Effect.WRITE),  # (pointer to the first element, matrix, stride)
}

OPS: dict[str, Op] = {
    **_INT_BINARY,
    **_INT_UNARY,
    **_INT_COMPARE,
    **_FLOAT_ARITHMETIC,
    **_FLOAT_COMPARE,
    **_CONVERT,
    "dot": Op(rules.dot, Signs),  # (vector, vector, total): adds their products to that; an i32 stands for four bytes
    "select": Op(rules.select),  # (condition, if true, if false); a mask chooses element by element
    "freeze": Op(rules.freeze),  # CPU: its operand, or some fixed value where LLVM takes that for poison
    "construct": Op(rules.construct),  # a vector, array or struct from its parts
    "extract": Op(rules.extract, Part),
    "splat": Op(rules.splat),  # a vector with the operand in each element
    "permute": Op(rules.permute, Positions),  # a vector of any length, from the elements of one or two of a type
    "pick": Op(rules.pick, speculatable=False),  # (long vector, index)
    "replace": Op(rules.replace, speculatable=False),  # (long vector, index, element): a copy that has it there
    "builtin": Op(rules.builtin, Builtin),
    # Memory
    "access": Op(rules.access),  # (pointer, signed index, ...): a pointer to a part. Its operand is never an access.
    "generic": Op(rules.generic),  # (pointer to an array,): the same address, for an array of unknown length
    "view": Op(rules.view),  # (pointer to a byte of an array,): a Generic pointer to other scalars that start there
    "address": Op(rules.address),  # (pointer to a whole parameter's memory, variable or global,): as an i64
    "at": Op(rules.at),  # (address, bytes): a pointer into the memory of that address; a scalar there is aligned
    "cast": Op(rules.cast),  # (pointer,): to another type there. With a stride of 1, an index counts bytes.
    "array_length": Op(rules.array_length),  # (buffer,): of its array, or of its struct's last member
    "load": _effect(rules.reads(0), effect=Effect.READ),
    "store": _effect(rules.store),  # (pointer, value)
    "vector_load": _effect(rules.vector_load, Alignment, Effect.READ),  # (pointer to the first element[, mask])
    "vector_store": _effect(rules.vector_store, Alignment),  # (pointer to the first element, vector[, mask])
    # CPU: an `access` gives a vector of pointers if any of its operands is a vector, and so does `generic`.
    "gather": _effect(rules.gather, Alignment, Effect.READ),  # (pointers[, mask])
    "scatter": _effect(rules.scatter, Alignment),  # (pointers, vector[, mask]), from the first element to the last
    "prefetch": _effect(rules.takes_pointer, Locality),  # (pointer,): a hint, for any address
    **_ATOMIC,
    "allocate": _effect(rules.takes_pointer),  # (variable or global,): marks where its memory begins a new life
    "fence": _effect(rules.fixed(VOID), Scope),
    # Groups of invocations
    "barrier": _collective(rules.fixed(VOID), Scope, Effect.WRITE),  # also a fence of that scope
    "reduce": _collective(rules.reduce, Reduction),
    "shuffle": _collective(rules.shuffle),  # (value, lane): the value of that lane of the subgroup
    "ballot": _collective(rules.fixed(vector(I32, 4), BOOL)),  # a bit for each active lane where the operand is true
    "elect": _collective(rules.fixed(BOOL)),  # true in the first active lane of the subgroup
    "needs_lanes": _effect(rules.fixed(VOID, I32)),  # if the operand is a constant, a subgroup must be that large
    **_MATRIX,
    # Output
    "printf": _effect(rules.printf, Text),  # the values, for that format
    "assert": _effect(rules.fixed(VOID, BOOL), Text),
    # Nests
    "if": _effect(rules.if_, Weights, Effect.NESTED),  # (condition,); blocks: then, else
    "switch": _effect(rules.switch, Cases, Effect.NESTED),  # (selector,); blocks: the default, then one for each case
    "loop": _effect(rules.loop, Unrolling, Effect.NESTED),  # the head's first params; blocks: head, body
    "graph": _effect(rules.graph, None, Effect.NESTED),  # blocks that branch to each other, entry first
    # (count, first carried values); block: from an index and those to the next, and an element of each further result
    "sweep": _effect(rules.sweep, Rank, Effect.NESTED),
    "call": _effect(rules.call, Function),
    "invocations": _effect(rules.invocations, None, Effect.NESTED),  # CPU: runs for each of a workgroup, in any order
    # Tensors, which only programs have. `tensors` explains these, and removes them.
    "generate": _effect(programs.generate, None, Effect.NESTED),  # sizes; block: from indices to each result's element
    # extents, first totals; block: from indices and totals to the next totals
    "fold": _effect(programs.fold, Rank, Effect.NESTED),
    "element": Op(programs.element, speculatable=False),  # (tensor, index, ...)
    **_rows("index_div index_mod", Op(rules.arithmetic("int", 2), speculatable=False)),  # of a sum that never wrapped
    "pair_dot": Op(rules.arithmetic("int", 2)),  # of two i32: the sum of the products of their signed halves
    "stored": Op(programs.stored),  # (buffer that nothing writes any more, size, ...): its row-major contents
    "buffer_of": Op(programs.buffer_of),  # (tensor,): the other way
    "update": _effect(programs.update, None, Effect.CONTAINED),  # buffers, lengths; block: changes their copies
    "parallel": _effect(programs.parallel, None, Effect.NESTED),  # extents; block: runs for all indices, in any order
    "forall": _effect(programs.fold, Rank, Effect.NESTED),  # a fold of host code, whose steps may run in any order
    "on_cpu": Op(rules.fixed(BOOL)),  # whether the program's kernels run on the CPU
    "weights": Op(programs.makes_buffer(), Span),
    "data": Op(programs.makes_buffer(), Text),  # a constant that is part of the code
    # (buffer, elements): a copy of it that lasts from run to run, one for each name
    "state": Op(programs.copied, Global),
    # The host's side of a program. There a pointer to Buffer memory is a handle, with a count of references.
    "argument": Op(programs.argument, Part),  # see interface.Program
    "new_buffer": _effect(programs.makes_buffer(I64), effect=Effect.READ),  # (elements,)
    "result_buffer": _effect(programs.makes_buffer(I64), Part),  # (elements,): the caller's, at that position
    "reinterpret": Op(programs.alias),  # (buffer,): the same one, with other elements; also in a kernel for Vulkan
    "identity": Op(programs.identity),  # (buffer,): a number that no other live buffer has
    "distance": Op(programs.distance),  # (argument, argument): the bytes from the first's start to the second's
    "deliver": _effect(programs.deliver, Part),  # (buffer, elements): it is the result at that position
    "copy": _effect(programs.copy),  # (target, source, elements)
    "launch": _effect(programs.launch, Launch, Effect.NESTED),  # (grid, workgroup size, work); block: a kernel's body
    "needs_memory": _effect(rules.fixed(VOID, I32)),  # in a launch: the bytes of its dynamic workgroup memory
    "dispatch": _effect(programs.dispatch, Launch),  # the same operands, and then the named kernel's arguments
    "once": _effect(programs.once, None, Effect.NESTED),  # block: runs at set-up; the buffers that it gives are kept
    "unique": _effect(programs.copied, effect=Effect.READ),  # (buffer, elements): the only reference, or else a copy
    # (buffer, whether it is written): Host memory, until a dispatch
    "map": _effect(programs.mapped, effect=Effect.READ),
    **_rows("retain release", _effect(rules.takes_pointer)),
}
OPTIONAL_ATTRIBUTES = (FastMath, Weights, Unrolling)

PURE = frozenset(name for name, op in OPS.items() if op.effect is Effect.NONE and not op.convergent)
SPECULATABLE = frozenset(name for name, op in OPS.items() if op.speculatable)
EFFECTS = frozenset(name for name, op in OPS.items() if op.effect is Effect.WRITE)
COLLECTIVE = frozenset(name for name, op in OPS.items() if op.convergent)

INT_BINARY = frozenset(_INT_BINARY)
INT_UNARY = frozenset(_INT_UNARY)
INT_COMPARE = frozenset(_INT_COMPARE)
FLOAT_ARITHMETIC = frozenset(_FLOAT_ARITHMETIC)
FLOAT_COMPARE = frozenset(_FLOAT_COMPARE)
TAKES_FAST_MATH = FLOAT_ARITHMETIC | {"fpext", "fptrunc"}
COMPARE = INT_COMPARE | FLOAT_COMPARE
CONVERT = frozenset(_CONVERT)
ELEMENTWISE = INT_BINARY | INT_UNARY | FLOAT_ARITHMETIC | COMPARE | CONVERT | {"select", "freeze"}
DIVISIONS = INT_BINARY - SPECULATABLE
ATOMIC = frozenset(_ATOMIC)
MATRIX = frozenset(_MATRIX)
MEMORY_ACCESS = ATOMIC | {"load", "store"}  # of just what the pointer points to
VECTOR_LOADS = frozenset({"vector_load", "gather"})
VECTOR_STORES = frozenset({"vector_store", "scatter"})
READS = ATOMIC | VECTOR_LOADS | {"load", "matrix_load"}  # through the first operand
WRITES = ATOMIC - {"atomic_load"} | VECTOR_STORES | {"store", "matrix_store"}

LOGICAL = frozenset({"and", "or", "xor", "eq", "ne"})
SIGNED = frozenset("sdiv ashr smin smax smulhi slt sle sgt sge sext sitofp fptosi".split())
COMMUTATIVE = frozenset("add mul and or xor smin smax umin umax eq ne".split())
FLOAT_CHOICES = frozenset("minnum maxnum minimum maximum minimumnum maximumnum".split())
REDUCTIONS = FLOAT_CHOICES.union("add mul and or xor smin smax umin umax fadd fmul".split())
