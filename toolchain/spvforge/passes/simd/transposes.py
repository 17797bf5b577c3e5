"""Turns a short row for each lane into a vector for each column, and back, by shuffles that every CPU has.

With rows of n elements, n vectors are cut into blocks of n. Block i of vector j holds the row of lane `i * n + j`, and
all blocks are transposed at once by log n perfect shuffles (Stone, 1971).
"""

from spvforge.ir.builder import Builder, Values
from spvforge.ir.nodes import Value


def columns_of(b: Builder, rows: Values) -> Values:
    """Transposes rows. Their length and their number are powers of two, and the length is not the greater."""
    length = rows[0].type.count
    return _transpose_blocks(b, [_joined(b, rows[start::length]) for start in range(length)])


def rows_of(b: Builder, columns: Values) -> Values:
    length, blocks = len(columns), _transpose_blocks(b, columns)
    starts = range(0, columns[0].type.count, length)
    return [b.permute([vector], range(start, start + length)) for start in starts for vector in blocks]


def _joined(b: Builder, parts: Values) -> Value:
    while len(parts) > 1:
        parts = [b.permute(pair, range(2 * pair[0].type.count)) for pair in zip(parts[::2], parts[1::2])]
    return parts[0]


def _transpose_blocks(b: Builder, vectors: Values) -> Values:
    length, lanes = len(vectors), vectors[0].type.count
    half = length // 2
    low = [start + i + second for start in range(0, lanes, length) for i in range(half) for second in (0, lanes)]
    high = [position + half for position in low]
    for _ in range(length.bit_length() - 1):
        vectors = [b.permute(pair, positions) for pair in zip(vectors, vectors[half:]) for positions in (low, high)]
    return vectors
