// c = a * b for n x n matrices, one invocation an element.
!floats = memref<?xf32, #spirv.storage_class<StorageBuffer>>
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @matmul(%count: i32, %a: !floats, %b: !floats, %c: !floats) kernel
        attributes {spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [16, 16, 1]>} {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %zero = arith.constant 0.0 : f32
      %n = arith.index_cast %count : i32 to index
      %x = gpu.global_id x
      %y = gpu.global_id y
      %in_row = arith.cmpi slt, %x, %n : index
      %in_column = arith.cmpi slt, %y, %n : index
      %inside = arith.andi %in_row, %in_column : i1
      scf.if %inside {
        %row = arith.muli %y, %n : index
        %total = scf.for %k = %c0 to %n step %c1 iter_args(%sum = %zero) -> f32 {
          %in_a = arith.addi %row, %k : index
          %row_b = arith.muli %k, %n : index
          %in_b = arith.addi %row_b, %x : index
          %left = memref.load %a[%in_a] : !floats
          %right = memref.load %b[%in_b] : !floats
          %product = arith.mulf %left, %right : f32
          %next = arith.addf %sum, %product : f32
          scf.yield %next : f32
        }
        %at = arith.addi %row, %x : index
        memref.store %total, %c[%at] : !floats
      }
      gpu.return
    }
  }
}
