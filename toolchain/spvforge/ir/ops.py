"""The kernel IR's ops. All arithmetic is scalar, and means what the op of that name means in LLVM or in C's libm.

Values that stand in no block:
  const      attr: its bits, unsigned               aggregate  args: its constant parts
  undef      nothing may depend on it               spec       args: (default,); attr: Specialization
  variable   a pointer to Function memory           global     args: () or (initial value,); attr: Global
  param      of a block                             result     of a nest

Nests:
  if           args: (condition,); blocks: then, else; attr: branch weights or None
  switch       args: (selector,); blocks: the default, then one for each case; attr: the cases' bits
  loop         args: the first values of the head's params; blocks: head (ends in `while`), body (yields the next)
  graph        blocks that branch to each other, entry first; each `yield` gives the results
  call         attr: the Function
  invocations  CPU only: runs its block once for each invocation of the workgroup, in any order

Of the integer ops, `i1` has only those in LOGICAL; `Builder` widens it for the others.
A float op's `attr` is its fastmath flags in LLVM's spelling, or None.
"""

INT_BINARY = frozenset("add sub mul sdiv udiv urem and or xor shl lshr ashr smin smax umin umax smulhi umulhi".split())
INT_UNARY = frozenset({"ctpop", "ctlz"})  # ctlz of zero gives the width
INT_COMPARE = frozenset("eq ne slt sle sgt sge ult ule ugt uge".split())
FLOAT_BINARY = frozenset("fadd fsub fmul fdiv frem pow atan2".split())
FLOAT_UNARY = frozenset(
    "fneg fabs floor ceil ftrunc round roundeven sqrt rsqrt cbrt exp exp2 expm1 log log2 log10 log1p "
    "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh erf erfc".split()
)
FLOAT_COMPARE = frozenset("foeq fone folt fole fogt foge fueq fune fult fule fugt fuge isnan".split())  # isnan is unary
FLOAT_ARITHMETIC = FLOAT_BINARY | FLOAT_UNARY | {"fma"}
COMPARE = INT_COMPARE | FLOAT_COMPARE
CONVERT = frozenset("zext sext trunc fpext fptrunc sitofp uitofp fptosi fptoui bitcast".split())

# Ops whose result depends on their operands alone (for a builtin: on the invocation).
PURE = (
    INT_BINARY | INT_UNARY | FLOAT_ARITHMETIC | COMPARE | CONVERT
) | {
    "select",  # (condition, if true, if false)
    "construct",  # a vector, array or struct from its parts
    "extract",  # (composite,); attr: the part's index
    "builtin",  # attr: (SPIR-V's name for it, dimension or None)
    "access",  # (pointer, index, ...): a pointer to a part. Its operand is never an access. Indices are signed.
    "generic",  # (pointer to an array,): the same address as a Generic pointer to an array of unknown length
    "view",  # (pointer to a byte of an array,): a Generic pointer to an array of other scalars that starts there
    "array_length",  # (buffer,): the i32 length of its array, or of its struct's last member
}  # fmt: skip

# Ops in which the invocations of a group take part together. `scope` is "Workgroup" or "Subgroup".
COLLECTIVE = frozenset(
    {
        "barrier",  # attr: scope. Also orders the group's accesses to workgroup memory and buffers.
        # (value,); attr: (scope, a name in REDUCTIONS, "Reduce" | "InclusiveScan" | "ExclusiveScan", cluster size or 0)
        "reduce",
        "shuffle",  # (value, i32 lane): the value of that lane of the subgroup
        "ballot",  # (condition,): a <4 x i32> with a bit for each active lane of the subgroup where it is true
        "elect",  # true in the first active lane of the subgroup
    }
)
REDUCTIONS = frozenset("add mul and or xor smin smax umin umax fadd fmul minnum maxnum minimum maximum".split())

# Ops that are kept even if their result is not used. With `load` (pointer,) these are all the remaining ops.
EFFECTS = frozenset(
    {
        "store",  # (pointer, value)
        "atomic",  # (pointer, value); attr: "exchange" or a name in REDUCTIONS. Relaxed; gives the old value.
        "atomic_load",  # (pointer,)
        "cmpxchg",  # (pointer, expected, new), compared by their bits. Relaxed; gives the old value.
        "allocate",  # (variable or global,): marks where its memory begins a new life
        "fence",  # attr: "Device", "Workgroup" or "Subgroup"
        "barrier",
        "printf",  # args: the values; attr: the format, as bytes
        "assert",  # (condition,); attr: the message, as bytes
        "call",
    }
)
ATOMIC = frozenset({"atomic", "atomic_load", "cmpxchg"})
MEMORY_ACCESS = ATOMIC | {"load", "store"}
LOGICAL = frozenset({"and", "or", "xor", "eq", "ne"})
SIGNED = frozenset("sdiv ashr smin smax smulhi slt sle sgt sge sext sitofp fptosi".split())
COMMUTATIVE = frozenset("add mul and or xor smin smax umin umax eq ne".split())
