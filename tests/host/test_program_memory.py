"""What a program keeps in memory on the CPU, in a process of its own."""

import os
import sys

import numpy as np
from hosts import run

MEGABYTE = 1 << 20

PRELUDE = """import os, re, threading, time, numpy as np, spvforge
def resident():
    return int(re.search(r"VmRSS:\\s*(\\d+)", open("/proc/self/status").read())[1]) << 10
"""

# Each step divides the size by `shrink`, and doubles the elements.
STEPS = """func.func @main(%first: index, %shrink: index, %steps: index) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  %ones = tensor.splat %one[%first] : tensor<?xi32>
  %last = scf.for %step = %c0 to %steps step %c1 iter_args(%old = %ones) -> tensor<?xi32> {
    %had = tensor.dim %old, %c0 : tensor<?xi32>
    %size = arith.divui %had, %shrink : index
    %end = arith.subi %had, %c1 : index
    %new = tensor.generate %size {
    ^bb0(%i: index):
      %j = arith.subi %end, %i : index
      %a = tensor.extract %old[%i] : tensor<?xi32>
      %b = tensor.extract %old[%j] : tensor<?xi32>
      %sum = arith.addi %a, %b : i32
      tensor.yield %sum : i32
    } : tensor<?xi32>
    scf.yield %new : tensor<?xi32>
  }
  %value = tensor.extract %last[%c0] : tensor<?xi32>
  return %value : i32
}"""

# Set-up squares `w`, and needs it no more. The run reads `v` as it is.
SQUARES = """!t = tensor<1048576xi32>
func.func @main(%steps: index, %x: !t) -> !t {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %v = arith.constant dense_resource<v> : !t
  %w = arith.constant dense_resource<w> : !t
  %squares = arith.muli %w, %w : !t
  %y = scf.for %step = %c0 to %steps step %c1 iter_args(%old = %x) -> !t {
    %sum = arith.addi %old, %squares : !t
    %new = arith.addi %sum, %v : !t
    scf.yield %new : !t
  }
  return %y : !t
}
{-# dialect_resources: { builtin: { v: "0x04000000DATA", w: "0x04000000DATA" } } #-}"""


def script(folder, source, text):
    (folder / "net.mlir").write_text(source)
    return run(
        folder,
        sys.executable,
        "-c",
        PRELUDE + text,
        MALLOC_MMAP_THRESHOLD_="65536",
        SPVFORGE_CACHE_DIR=os.environ["SPVFORGE_CACHE_DIR"],
    )


def test_buffers_of_all_sizes_share_memory(tmp_path):
    text = """main = spvforge.load("net.mlir", threads=1).main
main(4, 2, 1)
before = resident()
print([int(main(count, shrink, 6)) for count, shrink in [(1 << 20, 1), (1 << 21, 2), (1 << 19, 1), (10**6, 3)]])
print(resident() - before)"""
    values, growth = script(tmp_path, STEPS, text).splitlines()
    assert values == "[64, 64, 64, 64]"
    assert 12 * MEGABYTE <= int(growth) + MEGABYTE < 14 * MEGABYTE  # At most 8 and 4 are live together.


def test_what_only_set_up_reads_is_given_up_and_a_fork_does_without_it(tmp_path):
    text = """main, w = spvforge.load("net.mlir", threads=1).main, np.arange(1 << 20, dtype="i4")
before = resident()
main(0, w)
print(resident() - before, np.array_equal(main(1, w), w * w + 2 * w), flush=True)
threading.Thread(target=main, args=(10**9, w), daemon=True).start()
time.sleep(0.05)
if not os.fork():
    print(np.array_equal(main(2, w), 2 * w * w + 3 * w), flush=True)
    os._exit(0)
os.wait()
os._exit(0)"""
    source = SQUARES.replace("DATA", np.arange(1 << 20, dtype="i4").tobytes().hex())
    growth, *are_right = script(tmp_path, source, text).split()
    assert are_right == ["True", "True"] and int(growth) < 2 * MEGABYTE
