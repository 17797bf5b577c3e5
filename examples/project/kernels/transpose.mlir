// A template: transposes a 256 x 256 matrix of TYPE, in workgroups of TILE x TILE.
!matrix = memref<256x256x${TYPE}>

module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @transpose(%input: !matrix, %output: !matrix) kernel
        attributes {known_block_size = array<i32: ${TILE}, ${TILE}, 1>} {
      %column = gpu.global_id x
      %row = gpu.global_id y
      %value = memref.load %input[%row, %column] : !matrix
      memref.store %value, %output[%column, %row] : !matrix
      gpu.return
    }
  }
}
