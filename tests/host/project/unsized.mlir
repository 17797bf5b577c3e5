gpu.module @kernels {
  gpu.func @unsized(%out: memref<?xi32>) kernel {
    %i = gpu.global_id x
    %thread = gpu.thread_id x
    %word = arith.index_cast %thread : index to i32
    memref.store %word, %out[%i] : memref<?xi32>
    gpu.return
  }
}
