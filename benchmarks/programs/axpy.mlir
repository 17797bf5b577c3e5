// y = a * x + y, behind a bounds guard.
!floats = memref<?xf32, #spirv.storage_class<StorageBuffer>>
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @axpy(%count: i32, %a: f32, %x: !floats, %y: !floats) kernel
        attributes {spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [64, 1, 1]>} {
      %n = arith.index_cast %count : i32 to index
      %group = gpu.block_id x
      %size = gpu.block_dim x
      %local = gpu.thread_id x
      %first = arith.muli %group, %size : index
      %i = arith.addi %first, %local : index
      %inside = arith.cmpi slt, %i, %n : index
      scf.if %inside {
        %xi = memref.load %x[%i] : !floats
        %yi = memref.load %y[%i] : !floats
        %product = arith.mulf %a, %xi : f32
        %sum = arith.addf %product, %yi : f32
        memref.store %sum, %y[%i] : !floats
      }
      gpu.return
    }
  }
}
