"""The op `rng_bit_generator`, with the bits that XLA gives on the CPU.

Both generators are from Salmon, Moraes, Dror and Shaw, "Parallel Random Numbers: As Easy as 1, 2, 3" (2011). They work
on words of 32 bits, the lowest first. A state is a key of 64 bits, and then a counter.
"""

import math
from collections.abc import Callable

from spvforge.front.dialects.stablehlo import known, syntax
from spvforge.front.dialects.stablehlo.rules import rule
from spvforge.front.lower import slices, tensors
from spvforge.front.lower.lowering import Lowering
from spvforge.front.lower.tensor_values import Tensor, sizes_for
from spvforge.front.syntax.tree import Operation
from spvforge.ir import types as ir
from spvforge.ir.builder import Builder, Values
from spvforge.ir.formulas import compound
from spvforge.ir.nodes import Value, constant
from spvforge.tensors import build

_ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24))


def _threefry(b: Builder, key: Values, counter: Values) -> list[Value]:
    """Threefry-2x32-20"""
    keys = [*key, b("xor", b("xor", *key), 0x1BD11BDA)]
    x, y = (b("add", *pair) for pair in zip(counter, keys))
    for group in range(1, 6):
        for rotation in _ROTATIONS[(group - 1) % 2]:
            x = b("add", x, y)
            y = b("xor", x, b("or", b("shl", y, rotation), b("lshr", y, 32 - rotation)))
        x, y = b("add", x, keys[group % 3]), b("add", b("add", y, keys[(group + 1) % 3]), group)
    return [x, y]


def _philox(b: Builder, key: Values, counter: Values) -> list[Value]:
    """Philox-4x32-10"""
    x = list(counter)
    for _ in range(10):
        high, low = ([b(op, x[0], 0xD2511F53), b(op, x[2], 0xCD9E8D57)] for op in ("umulhi", "mul"))
        x = [b("xor", b("xor", high[1], x[1]), key[0]), low[1], b("xor", b("xor", high[0], x[3]), key[1]), low[0]]
        key = [b("add", key[0], 0x9E3779B9), b("add", key[1], 0xBB67AE85)]
    return x


def _words(b: Builder, x: Value) -> list[Value]:
    high = b.resize(b("lshr", x, 32), ir.I32) if x.type.bits > 32 else constant(ir.I32, 0)
    return [b.resize(x, ir.I32), high]


def _joined(b: Builder, words: Values) -> Value:
    return b("or", b.resize(words[0], ir.I64), b("shl", b.resize(words[1], ir.I64), 32))


def _advanced(b: Builder, counter: Values, steps: Value) -> list[Value]:
    zero = constant(ir.I32, 0)
    total, carry = [], zero
    for word, added in zip(counter, [*_words(b, steps), zero, zero]):
        partial_sum = b("add", word, added)
        total.append(b("add", partial_sum, carry))
        carry = b.resize(b("or", b("ult", partial_sum, word), b("ult", total[-1], partial_sum)), ir.I32)
    return total


Places = Callable[[list[Value]], tuple[Value, Value]]  # for an element: the number of its block, and its place in that


def _in_rows(lowering: Lowering, sizes: Values, block_size: int) -> tuple[Value, Places]:
    """The number of blocks, and their places, if each has the next elements in row-major order."""
    b, index, size = lowering.b, lowering.types.index, lowering.types.index_constant(block_size)

    def place(at: list[Value]) -> tuple[Value, Value]:
        position = build.linearize(b, at, sizes, index)
        return build.divide(b, position, size), build.modulo(b, position, size)

    return compound.ceil_divide_unsigned(b, build.product(b, sizes, index), size), place


def _in_pairs(lowering: Lowering, op: Operation, sizes: Values) -> tuple[Value, Places]:
    """Like `_in_rows`, for blocks of two neighbours in the first dimension of even size, or else in the largest."""
    op.require(all(size.op == "const" for size in sizes), "needs a static shape for THREE_FRY")
    b, index, shape = lowering.b, lowering.types.index_constant, [size.literal for size in sizes]
    along = next((d for d, size in enumerate(shape) if size % 2 == 0), shape.index(max(shape)))
    halved = [(size + 1) // 2 if d == along else size for d, size in enumerate(shape)]

    def place(at: list[Value]) -> tuple[Value, Value]:
        pair = build.replaced(at, along, build.divide(b, at[along], index(2)))
        number = build.linearize(b, pair, list(map(index, halved)), lowering.types.index)
        return number, build.modulo(b, at[along], index(2))

    return index(math.prod(halved)), place


def generate(lowering: Lowering, op: Operation, state: Tensor, sizes: Values) -> list[Tensor]:
    """The next state, and the bits."""
    b, index, type, stated = lowering.b, lowering.types.index_constant, op.results[1].type.element, op.operands[0].type
    is_threefry = op.choice("rng_algorithm", ("DEFAULT", "THREE_FRY", "PHILOX")) == "THREE_FRY"
    is_valid = stated.element.name == "ui64" and stated.shape in ([(2,)] if is_threefry else [(2,), (3,)])
    op.require(is_valid, f"cannot have a state of type {stated}")
    op.require(type.bits in (8, 16, 32, 64), f"cannot make elements of type {type}")
    is_wide, scalar = type.bits == 64, lowering.types.scalar(type)
    if is_threefry and not is_wide and sizes:
        blocks, place = _in_pairs(lowering, op, sizes)
    elif is_threefry:
        blocks, place = _in_rows(lowering, sizes, 1)
    else:
        blocks, place = _in_rows(lowering, sizes, 2 if is_wide else 4)

    def key_and_counter() -> tuple[Values, Values]:
        """The counter of Philox has 128 bits. A short state has the key as its upper half."""
        key, low, *rest = (_words(b, each) for each in known.read_all(lowering, state, stated))
        high = rest[0] if rest else key
        return key, (low if is_threefry else low + high)

    def element(at: list[Value]) -> Value:
        (key, counter), (number, position) = key_and_counter(), place(at)
        words = (_threefry if is_threefry else _philox)(b, key, _advanced(b, counter, number))
        if is_wide:
            words = [_joined(b, words[i : i + 2]) for i in range(0, len(words), 2)]
        chosen = compound.choose(b, position, words)
        return b.convert("bitcast", b.resize(chosen, ir.integer(type.bits)), scalar)

    def following(at: list[Value]) -> Value:
        key, counter = key_and_counter()
        words = [*key, *_advanced(b, counter, blocks)]
        values = [_joined(b, words[2 * i : 2 * i + 2]) for i in range(stated.element_count)]
        chosen: Value = slices.from_elements(lowering, state.element, state.sizes, values).read(b, at)
        return chosen

    next_state = tensors.make(lowering, state.element, [index(stated.element_count)], following)
    return [next_state, tensors.make(lowering, type, sizes, element)]


def _rng_bit_generator(lowering: Lowering, op: Operation, args: list[Tensor]) -> list[Tensor]:
    type = op.results[1].type
    op.require(None not in type.shape, f"needs a static shape, which {type} is not")
    return generate(lowering, op, args[0], sizes_for(lowering.types, type, iter(())))


RULES = {
    "rng_bit_generator": rule(_rng_bit_generator, 1, syntax.form(algorithm="rng_algorithm"), 2).reading("rng_algorithm")
}
