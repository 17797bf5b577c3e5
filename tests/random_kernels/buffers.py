"""Statements that load from, store to and choose between memrefs."""

from random_kernels.plan import statement
from random_kernels.types import INDEX, Number


def columns(writer, memref):
    return writer.op(f"memref.dim {memref}, {writer.constant(INDEX, 1)} : {memref.type}", INDEX)


def place(writer, memref):
    """An element of this invocation's row, as a load or a store names it."""
    if memref.type.columns == "?":
        column = writer.arith("remui", writer.below(64, INDEX), columns(writer, memref))
    elif writer.chance(0.4):
        column = writer.constant(INDEX, writer.random.randrange(memref.type.columns))
    else:
        column = writer.below(memref.type.columns, INDEX)
    return f"{memref}[{writer.row}, {column}] : {memref.type}"


@statement("integers", weight=5)
def load(writer):
    if memref := writer.memref():
        writer.keep(writer.op(f"memref.load {place(writer, memref)}", Number(memref.type.element)))


@statement("integers", weight=3)
def store(writer):
    if memref := writer.memref():
        writer.line(f"memref.store {writer.operand(Number(memref.type.element))}, {place(writer, memref)}")


@statement("choices")
def memref_selection(writer):
    if memref := writer.memref():
        writer.keep(writer.select(writer.condition(), memref, writer.value(memref.type)))
