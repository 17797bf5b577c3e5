// The mean of each inner point of an n x n grid and its four neighbours.
!floats = memref<?xf32, #spirv.storage_class<StorageBuffer>>
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @stencil(%count: i32, %in: !floats, %out: !floats) kernel
        attributes {spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [16, 16, 1]>} {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %fifth = arith.constant 0.2 : f32
      %n = arith.index_cast %count : i32 to index
      %last = arith.subi %n, %c1 : index
      %x = gpu.global_id x
      %y = gpu.global_id y
      %has_left = arith.cmpi sgt, %x, %c0 : index
      %has_right = arith.cmpi slt, %x, %last : index
      %has_above = arith.cmpi sgt, %y, %c0 : index
      %has_below = arith.cmpi slt, %y, %last : index
      %in_row = arith.andi %has_left, %has_right : i1
      %in_column = arith.andi %has_above, %has_below : i1
      %inside = arith.andi %in_row, %in_column : i1
      scf.if %inside {
        %row = arith.muli %y, %n : index
        %at = arith.addi %row, %x : index
        %left = arith.subi %at, %c1 : index
        %right = arith.addi %at, %c1 : index
        %above = arith.subi %at, %n : index
        %below = arith.addi %at, %n : index
        %v0 = memref.load %in[%at] : !floats
        %v1 = memref.load %in[%left] : !floats
        %v2 = memref.load %in[%right] : !floats
        %v3 = memref.load %in[%above] : !floats
        %v4 = memref.load %in[%below] : !floats
        %s1 = arith.addf %v0, %v1 : f32
        %s2 = arith.addf %s1, %v2 : f32
        %s3 = arith.addf %s2, %v3 : f32
        %s4 = arith.addf %s3, %v4 : f32
        %mean = arith.mulf %s4, %fifth : f32
        memref.store %mean, %out[%at] : !floats
      }
      gpu.return
    }
  }
}
