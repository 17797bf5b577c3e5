// sum = a + b, for 1,024 floats.
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @add(%a: memref<1024xf32>, %b: memref<1024xf32>, %sum: memref<1024xf32>) kernel
        attributes {known_block_size = array<i32: 64, 1, 1>} {
      %i = gpu.global_id x
      %left = memref.load %a[%i] : memref<1024xf32>
      %right = memref.load %b[%i] : memref<1024xf32>
      %total = arith.addf %left, %right : f32
      memref.store %total, %sum[%i] : memref<1024xf32>
      gpu.return
    }
  }
}
