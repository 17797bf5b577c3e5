"""A program's weights, which are never tokenised and never part of the code.

    source ─ blobs.cut ─┬─ code, with a marker for each blob ─ front/weights.py ─ plan ─ compiler
                        └─ blobs: places in the source ─────── file.py, by the plan ──── x.weights

`blobs` knows no more of MLIR than its strings and comments. The front end then reads the small text that is left, and
says which blobs are weights. The others, such as a kernel's tables, go back into the code. `build/sources.py` takes a
source through these steps. Only `file` decodes, a chunk at a time.
"""
