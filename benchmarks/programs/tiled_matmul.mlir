// c = a * b through 16 x 16 tiles in workgroup memory. n is a multiple of 16.
!floats = memref<?xf32, #spirv.storage_class<StorageBuffer>>
!tile = memref<16x16xf32, #spirv.storage_class<Workgroup>>
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @tiled_matmul(%count: i32, %a: !floats, %b: !floats, %c: !floats) kernel
        attributes {spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [16, 16, 1]>} {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c16 = arith.constant 16 : index
      %zero = arith.constant 0.0 : f32
      %tile_a = memref.alloc() : !tile
      %tile_b = memref.alloc() : !tile
      %n = arith.index_cast %count : i32 to index
      %x = gpu.global_id x
      %y = gpu.global_id y
      %tx = gpu.thread_id x
      %ty = gpu.thread_id y
      %row = arith.muli %y, %n : index
      %total = scf.for %t = %c0 to %n step %c16 iter_args(%before = %zero) -> f32 {
        %column_a = arith.addi %t, %tx : index
        %in_a = arith.addi %row, %column_a : index
        %line_b = arith.addi %t, %ty : index
        %row_b = arith.muli %line_b, %n : index
        %in_b = arith.addi %row_b, %x : index
        %from_a = memref.load %a[%in_a] : !floats
        %from_b = memref.load %b[%in_b] : !floats
        memref.store %from_a, %tile_a[%ty, %tx] : !tile
        memref.store %from_b, %tile_b[%ty, %tx] : !tile
        gpu.barrier
        %after = scf.for %k = %c0 to %c16 step %c1 iter_args(%sum = %before) -> f32 {
          %left = memref.load %tile_a[%ty, %k] : !tile
          %right = memref.load %tile_b[%k, %tx] : !tile
          %product = arith.mulf %left, %right : f32
          %next = arith.addf %sum, %product : f32
          scf.yield %next : f32
        }
        gpu.barrier
        scf.yield %after : f32
      }
      %at = arith.addi %row, %x : index
      memref.store %total, %c[%at] : !floats
      gpu.return
    }
  }
}
