// The sum of each 256 elements, as a tree in workgroup memory.
!floats = memref<?xf32, #spirv.storage_class<StorageBuffer>>
!slots = memref<256xf32, #spirv.storage_class<Workgroup>>
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @reduction(%count: i32, %x: !floats, %sums: !floats) kernel
        attributes {spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [256, 1, 1]>} {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c8 = arith.constant 8 : index
      %c128 = arith.constant 128 : index
      %zero = arith.constant 0.0 : f32
      %slots = memref.alloc() : !slots
      %n = arith.index_cast %count : i32 to index
      %i = gpu.global_id x
      %t = gpu.thread_id x
      %inside = arith.cmpi slt, %i, %n : index
      %own = scf.if %inside -> f32 {
        %xi = memref.load %x[%i] : !floats
        scf.yield %xi : f32
      } else {
        scf.yield %zero : f32
      }
      memref.store %own, %slots[%t] : !slots
      gpu.barrier
      scf.for %step = %c0 to %c8 step %c1 {
        %half = arith.shrui %c128, %step : index
        %folds = arith.cmpi slt, %t, %half : index
        scf.if %folds {
          %partner = arith.addi %t, %half : index
          %mine = memref.load %slots[%t] : !slots
          %theirs = memref.load %slots[%partner] : !slots
          %both = arith.addf %mine, %theirs : f32
          memref.store %both, %slots[%t] : !slots
        }
        gpu.barrier
      }
      %is_first = arith.cmpi eq, %t, %c0 : index
      scf.if %is_first {
        %group = gpu.block_id x
        %sum = memref.load %slots[%c0] : !slots
        memref.store %sum, %sums[%group] : !floats
      }
      gpu.return
    }
  }
}
