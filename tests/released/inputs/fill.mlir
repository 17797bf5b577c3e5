// A template in two pieces, whose kernels state no workgroup size.
gpu.module @first {
  gpu.func @fill(%out: memref<?x${TYPE}>, %value: ${TYPE}) kernel {
    %i = gpu.global_id x
    memref.store %value, %out[%i] : memref<?x${TYPE}>
    gpu.return
  }
}
// -----
gpu.module @second {
  gpu.func @nothing() kernel {
    gpu.return
  }
}
