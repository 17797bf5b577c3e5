// Multiplies 256 floats by a factor, in place.
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @scale(%values: memref<256xf32>, %factor: f32) kernel
        attributes {spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [64, 1, 1]>} {
      %i = gpu.global_id x
      %value = memref.load %values[%i] : memref<256xf32>
      %scaled = arith.mulf %value, %factor : f32
      memref.store %scaled, %values[%i] : memref<256xf32>
      gpu.return
    }
  }
}
