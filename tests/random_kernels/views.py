"""Statements that make new memrefs: views of others, and private arrays."""

from random_kernels.buffers import columns
from random_kernels.plan import statement
from random_kernels.types import ANY_LAYOUT, INDEX, Memref, Number


def _general(type):
    return Memref(type.element, "?", "?", ANY_LAYOUT)


@statement("views")
def memref_cast(writer):
    if memref := writer.memref():
        writer.keep(writer.cast("memref.cast", memref, _general(memref.type)))


@statement("views", weight=2)
def subview(writer):
    """Every column, or every second one, from some column on."""
    if memref := writer.memref():
        zero, one = writer.constant(INDEX, 0), writer.constant(INDEX, 1)
        rows, width = writer.constant(INDEX, writer.setup.invocations), columns(writer, memref)
        start = writer.arith("remui", writer.below(64, INDEX), width)
        step = writer.arith("addi", writer.below(2, INDEX), one)
        size = writer.arith("ceildivui", writer.arith("subi", width, start), step)
        type = _general(memref.type)
        text = f"memref.subview {memref}[{zero}, {start}] [{rows}, {size}] [{one}, {step}] : {memref.type} to {type}"
        writer.keep(writer.op(text, type))


@statement("views")
def row_view(writer):
    """Loads through a view of lower rank: one row, or the whole matrix collapsed."""
    if memref := writer.memref(lambda type: not type.layout and "?" not in (type.rows, type.columns)):
        element, rows, width, _ = memref.type
        position = writer.below(width, INDEX)
        if writer.chance(0.5):
            type = f"memref<{width}x{element}, strided<[1], offset: ?>>"
            view = writer.op(
                f"memref.subview {memref}[{writer.row}, 0] [1, {width}] [1, 1] : {memref.type} to {type}", type
            )
        else:
            type = f"memref<{rows * width}x{element}>"
            view = writer.op(f"memref.collapse_shape {memref} [[0, 1]] : {memref.type} into {type}", type)
            position = writer.arith("addi", writer.arith("muli", writer.row, writer.constant(INDEX, width)), position)
            shape = f"[[0, 1]] output_shape [{rows}, {width}]"
            writer.keep(writer.op(f"memref.expand_shape {view} {shape} : {type} into {memref.type}", memref.type))
        writer.keep(writer.op(f"memref.load {view}[{position}] : {type}", Number(element)))


@statement("views")
def rebuilt_view(writer):
    if memref := writer.memref():
        base_type, type = f"memref<{memref.type.element}>", _general(memref.type)
        text = f"memref.extract_strided_metadata {memref} : {memref.type} -> {base_type}{', index' * 5}"
        base, offset, rows, width, *strides = writer.ops(text, [base_type, *[INDEX] * 5])
        layout = f"offset: [{offset}], sizes: [{rows}, {width}], strides: [{strides[0]}, {strides[1]}]"
        writer.keep(writer.op(f"memref.reinterpret_cast {base} to {layout} : {base_type} to {type}", type))


@statement("views")
def private_array(writer):
    """Only in the kernel's own region, so that it outlives every use."""
    element = writer.random.choice(writer.setup.stored_elements)
    if writer.is_kernel and not writer.depth:
        type = Memref(element, writer.setup.invocations, writer.random.randint(1, 3))
        array = writer.op(f"memref.alloca() : {type}", type)
        for column in range(type.columns):
            place = f"{array}[{writer.row}, {writer.constant(INDEX, column)}] : {type}"
            writer.line(f"memref.store {writer.operand(Number(element))}, {place}")
        writer.keep(array)
