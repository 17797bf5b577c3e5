// Adds to %counts how often each byte occurs. Launch any number of workgroups.
// Each counts in its own memory first, so that few atomics reach the buffer.
!bins = memref<256xi32, #gpu.address_space<workgroup>>

gpu.module @kernels {
  gpu.func @histogram(%bytes: memref<?xi8>, %counts: memref<256xi32>) workgroup(%bins: !bins) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c256 = arith.constant 256 : index
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %t = gpu.thread_id x
    %size = gpu.block_dim x

    scf.for %bin = %t to %c256 step %size {
      memref.store %zero, %bins[%bin] : !bins
    }
    gpu.barrier

    %first = gpu.global_id x
    %groups = gpu.grid_dim x
    %step = arith.muli %groups, %size : index
    %length = memref.dim %bytes, %c0 : memref<?xi8>
    scf.for %i = %first to %length step %step {
      %byte = memref.load %bytes[%i] : memref<?xi8>
      %bin = arith.index_castui %byte : i8 to index
      %before = memref.atomic_rmw addi %one, %bins[%bin] : (i32, !bins) -> i32
    }
    gpu.barrier

    scf.for %bin = %t to %c256 step %size {
      %count = memref.load %bins[%bin] : !bins
      %before = memref.atomic_rmw addi %count, %counts[%bin] : (i32, memref<256xi32>) -> i32
    }
    gpu.return
  }
}
