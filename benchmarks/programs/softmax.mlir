// The softmax of rows of n elements, one workgroup a row.
!floats = memref<?xf32, #spirv.storage_class<StorageBuffer>>
!slots = memref<64xf32, #spirv.storage_class<Workgroup>>
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @softmax(%count: i32, %x: !floats, %y: !floats) kernel
        attributes {spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [64, 1, 1]>} {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c6 = arith.constant 6 : index
      %c32 = arith.constant 32 : index
      %c64 = arith.constant 64 : index
      %zero = arith.constant 0.0 : f32
      %lowest = arith.constant -3.0e38 : f32
      %peaks = memref.alloc() : !slots
      %sums = memref.alloc() : !slots
      %n = arith.index_cast %count : i32 to index
      %t = gpu.thread_id x
      %group = gpu.block_id x
      %row = arith.muli %group, %n : index
      %own_peak = scf.for %j = %t to %n step %c64 iter_args(%most = %lowest) -> f32 {
        %at = arith.addi %row, %j : index
        %value = memref.load %x[%at] : !floats
        %greater = arith.cmpf ogt, %value, %most : f32
        %next = arith.select %greater, %value, %most : f32
        scf.yield %next : f32
      }
      memref.store %own_peak, %peaks[%t] : !slots
      gpu.barrier
      scf.for %step = %c0 to %c6 step %c1 {
        %half = arith.shrui %c32, %step : index
        %folds = arith.cmpi slt, %t, %half : index
        scf.if %folds {
          %partner = arith.addi %t, %half : index
          %mine = memref.load %peaks[%t] : !slots
          %theirs = memref.load %peaks[%partner] : !slots
          %greater = arith.cmpf ogt, %theirs, %mine : f32
          %both = arith.select %greater, %theirs, %mine : f32
          memref.store %both, %peaks[%t] : !slots
        }
        gpu.barrier
      }
      %peak = memref.load %peaks[%c0] : !slots
      %own_sum = scf.for %j = %t to %n step %c64 iter_args(%sum = %zero) -> f32 {
        %at = arith.addi %row, %j : index
        %value = memref.load %x[%at] : !floats
        %shifted = arith.subf %value, %peak : f32
        %power = math.exp %shifted : f32
        memref.store %power, %y[%at] : !floats
        %next = arith.addf %sum, %power : f32
        scf.yield %next : f32
      }
      memref.store %own_sum, %sums[%t] : !slots
      gpu.barrier
      scf.for %step = %c0 to %c6 step %c1 {
        %half = arith.shrui %c32, %step : index
        %folds = arith.cmpi slt, %t, %half : index
        scf.if %folds {
          %partner = arith.addi %t, %half : index
          %mine = memref.load %sums[%t] : !slots
          %theirs = memref.load %sums[%partner] : !slots
          %both = arith.addf %mine, %theirs : f32
          memref.store %both, %sums[%t] : !slots
        }
        gpu.barrier
      }
      %total = memref.load %sums[%c0] : !slots
      scf.for %j = %t to %n step %c64 {
        %at = arith.addi %row, %j : index
        %power = memref.load %y[%at] : !floats
        %share = arith.divf %power, %total : f32
        memref.store %share, %y[%at] : !floats
      }
      gpu.return
    }
  }
}
