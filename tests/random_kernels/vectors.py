"""Statements that rearrange, reduce, load and store vectors. Elementwise ops are in arithmetic.py."""

import itertools
import math

from random_kernels.buffers import columns
from random_kernels.plan import statement
from random_kernels.types import INDEX, Number, names

SHAPES = [(1,), (2,), (3,), (4,), (5,), (8,), (17,), (2, 3), (3, 2), (4, 4), (1, 5), (2, 1, 3)]


def assemble(writer, type):
    scalars = [writer.operand(Number(type.element)) for _ in range(math.prod(type.shape))]
    flat = Number(type.element, (len(scalars),))
    vector = writer.op(f"vector.from_elements {names(scalars)} : {flat}", flat)
    return vector if flat == type else writer.cast("vector.shape_cast", vector, type)


def _extract(writer, vector, position):
    type = Number(vector.type.element, vector.type.shape[len(position) :])
    return writer.op(f"vector.extract {vector}[{names(position)}] : {type} from {vector.type}", type)


def lanes(writer, vector):
    return [_extract(writer, vector, position) for position in itertools.product(*map(range, vector.type.shape))]


def _vector(writer, accept=lambda type: True):
    """A vector of one of the kernel's types. One of `vector<4xi32>` is always accepted."""
    return writer.value(writer.number_type(lambda type: type.shape and accept(type)) or Number("i32", (4,)))


def _flat(writer):
    return _vector(writer, lambda type: len(type.shape) == 1)


def _position(writer, shape):
    position = [writer.random.randrange(size) for size in shape[: writer.random.randint(1, len(shape))]]
    if len(position) == len(shape) and writer.chance(0.4):
        position[-1] = writer.below(shape[-1], INDEX)
    return position


@statement("vectors")
def broadcast(writer):
    type = writer.number_type(lambda type: type.shape)
    shape = [1 if writer.chance(0.3) else size for size in type.shape[writer.random.randint(0, len(type.shape)) :]]
    writer.keep(writer.cast("vector.broadcast", writer.value(Number(type.element, tuple(shape))), type))


@statement("vectors", weight=2)
def extract(writer):
    vector = _vector(writer)
    writer.keep(_extract(writer, vector, _position(writer, vector.type.shape)))


@statement("vectors")
def insert(writer):
    vector = _vector(writer)
    position = _position(writer, vector.type.shape)
    part = writer.operand(Number(vector.type.element, vector.type.shape[len(position) :]))
    text = f"vector.insert {part}, {vector}[{names(position)}] : {part.type} into {vector.type}"
    writer.keep(writer.op(text, vector.type))


@statement("vectors")
def strided_slice(writer):
    vector = _vector(writer)
    whole = vector.type
    sizes = [writer.random.randint(1, size) for size in whole.shape]
    offsets = [writer.random.randint(0, size - part) for size, part in zip(whole.shape, sizes)]
    part, where = Number(whole.element, tuple(sizes)), f"offsets = {offsets}, strides = {[1] * len(sizes)}"
    if writer.chance(0.5):
        text = f"vector.extract_strided_slice {vector} {{{where}, sizes = {sizes}}} : {whole} to {part}"
        writer.keep(writer.op(text, part))
    else:
        text = f"vector.insert_strided_slice {writer.operand(part)}, {vector} {{{where}}} : {part} into {whole}"
        writer.keep(writer.op(text, whole))


@statement("vectors")
def shuffle(writer):
    left = _vector(writer)
    type, right = left.type, writer.operand(left.type)
    mask = [writer.random.randrange(2 * type.shape[0]) for _ in range(type.shape[0])]
    writer.keep(writer.op(f"vector.shuffle {left}, {right} {mask} : {type}, {type}", type))


@statement("vectors", weight=0.5)
def interleave(writer):
    left = _flat(writer)
    type = Number(left.type.element, (2 * left.type.shape[0],))
    writer.keep(writer.op(f"vector.interleave {left}, {writer.operand(left.type)} : {left.type} -> {type}", type))


@statement("vectors")
def transpose(writer):
    vector = _vector(writer, lambda type: len(type.shape) > 1)
    order = writer.random.sample(range(len(vector.type.shape)), len(vector.type.shape))
    type = Number(vector.type.element, tuple(vector.type.shape[axis] for axis in order))
    transposed = writer.op(f"vector.transpose {vector}, {order} : {vector.type} to {type}", type)
    writer.keep(writer.cast("vector.shape_cast", transposed, vector.type))


@statement("vectors", weight=0.5)
def vector_bitcast(writer):
    vector = _vector(writer, lambda type: len(type.shape) == 1 and type.element in ("i8", "i16", "i32", "i64"))
    total = vector.type.shape[0] * writer.bits(vector.type)
    bits = writer.random.choice([bits for bits in (8, 16, 32, 64) if total % bits == 0 and total // bits <= 32] or [64])
    writer.keep(writer.cast("vector.bitcast", vector, Number(f"i{bits}", (total // bits,))))


@statement("vectors")
def reduction(writer):
    """Floats are never summed, since the order of a sum is free."""
    vector = _flat(writer)
    scalar = Number(vector.type.element)
    kinds = "minnumf maximumf" if scalar.is_float else "add mul and or xor minsi minui maxsi maxui"
    if str(scalar) == "bf16":  # Upstream can give 0 as the maximum of negative numbers.
        kinds = "minnumf"
    start = f", {writer.operand(scalar)}" if writer.chance(0.5) else ""
    text = f"vector.reduction <{writer.random.choice(kinds.split())}>, {vector}{start} : {vector.type} into {scalar}"
    writer.keep(writer.op(text, scalar))


@statement("vectors")
def product(writer):
    element = writer.number_type(lambda type: type.element in ("i8", "i16", "i32", "i64")).element
    m, n, k = (writer.random.randint(1, 3) for _ in range(3))
    total = writer.operand(Number(element, (m, n)))
    if writer.chance(0.5):
        left, right = writer.value(Number(element, (m,))), writer.value(Number(element, (n,)))
        text = f"vector.outerproduct {left}, {right}, {total} : {left.type}, {right.type}"
    else:
        left, right = writer.value(Number(element, (m, k))), writer.value(Number(element, (k, n)))
        maps = names(f"affine_map<(m, n, k) -> ({axes})>" for axes in ("m, k", "k, n", "m, n"))
        traits = f'{{indexing_maps = [{maps}], iterator_types = ["parallel", "parallel", "reduction"]}}'
        text = f"vector.contract {traits} {left}, {right}, {total} : {left.type}, {right.type} into {total.type}"
    writer.keep(writer.op(text, total.type))


@statement("vectors")
def dot_product(writer):
    """Extends, multiplies and adds up, which some targets have an instruction for."""
    narrow = Number(writer.random.choice(["i8", "i8", "i8", "i4", "i12"]), (writer.random.choice([3, 4, 4, 6, 8, 9]),))
    wide, factors = narrow.of(writer.random.choice(["i32", "i32", "i16", "i64"])), []
    for _ in range(2):
        if narrow.element == "i8" and narrow.shape[0] % 4 == 0 and writer.chance(0.5):
            bytes = writer.cast("vector.bitcast", assemble(writer, Number("i32", (narrow.shape[0] // 4,))), narrow)
        else:
            bytes = writer.cast("arith.trunci", assemble(writer, narrow.of("i32")), narrow)
        factors.append(writer.cast(writer.random.choice(["arith.extsi", "arith.extui"]), bytes, wide))
    products, scalar = writer.op(f"arith.muli {names(factors)} : {wide}", wide), Number(wide.element)
    start = f", {writer.operand(scalar)}" if writer.chance(0.5) else ""
    writer.keep(writer.op(f"vector.reduction <add>, {products}{start} : {wide} into {scalar}", scalar))


def _mask(writer, length):
    type = Number("i1", (length,))
    if writer.chance(0.5):
        return writer.value(type)
    return writer.op(f"vector.create_mask {writer.below(length + 2, INDEX)} : {type}", type)


def _contiguous(writer, accept=lambda type: True):
    """Upstream packs vectors of `i1` into bits, and our ABI does not."""
    return writer.memref(lambda type: not type.layout and type.element != "i1" and accept(type))


@statement("vectors", weight=2)
def transfer(writer):
    """It may run past the end of the row."""
    if memref := _contiguous(writer):
        type = Number(memref.type.element, (writer.random.choice([2, 3, 4, 5, 8]),))
        start = writer.arith("remui", writer.below(64, INDEX), columns(writer, memref))
        place = f"{memref}[{writer.row}, {start}]"
        mask = f", {_mask(writer, type.shape[0])}" if writer.chance(0.4) else ""
        if writer.chance(0.5):
            padding = writer.operand(Number(type.element))
            writer.keep(writer.op(f"vector.transfer_read {place}, {padding}{mask} : {memref.type}, {type}", type))
        else:
            writer.line(f"vector.transfer_write {writer.value(type)}, {place}{mask} : {type}, {memref.type}")


@statement("vectors", weight=3)
def aligned_update(writer):
    """Loads a vector at a multiple of its length, and stores another at such a place."""
    if memref := _contiguous(writer, lambda type: type.columns in (2, 4, 6, 8)):
        length = writer.random.choice([n for n in (2, 4, 8) if memref.type.columns % n == 0])
        type = Number(memref.type.element, (length,))

        def place():
            part = writer.below(memref.type.columns // length, INDEX)
            start = writer.arith("muli", part, writer.constant(INDEX, length))
            return f"{memref}[{writer.row}, {start}] : {memref.type}, {type}"

        loaded = writer.op(f"vector.load {place()}", type)
        writer.keep(loaded)
        stored = writer.value(type) if type.is_float else writer.arith("addi", loaded, writer.operand(type))
        writer.line(f"vector.store {stored}, {place()}")


@statement("vectors", weight=2)
def vector_access(writer):
    if memref := _contiguous(writer, lambda type: type.columns != "?"):
        length = writer.random.randint(1, memref.type.columns)
        type = Number(memref.type.element, (length,))
        place = f"{memref}[{writer.row}, {writer.below(memref.type.columns - length + 1, INDEX)}]"
        kind = writer.random.choice(["load", "store", "maskedload", "maskedstore"])
        if kind == "load":
            writer.keep(writer.op(f"vector.load {place} : {memref.type}, {type}", type))
        elif kind == "store":
            writer.line(f"vector.store {writer.value(type)}, {place} : {memref.type}, {type}")
        else:
            mask = _mask(writer, length)
            text = f"vector.{kind} {place}, {mask}, {writer.operand(type)} : {memref.type}, {mask.type}, {type}"
            if kind == "maskedload":
                writer.keep(writer.op(f"{text} into {type}", type))
            else:
                writer.line(text)
