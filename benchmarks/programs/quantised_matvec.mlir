// y = W x for weights of 4 bits, one workgroup a row. A block is 32 weights in four words, with one f16 scale.
!blocks = memref<?xvector<4xi32>, #spirv.storage_class<StorageBuffer>>
!halves = memref<?xf16, #spirv.storage_class<StorageBuffer>>
!quads = memref<?xvector<4xf16>, #spirv.storage_class<StorageBuffer>>
!floats = memref<?xf32, #spirv.storage_class<StorageBuffer>>
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @quantised_matvec(%count: i32, %weights: !blocks, %scales: !halves, %x: !quads, %y: !floats) kernel
        attributes {spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [32, 1, 1]>} {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c4 = arith.constant 4 : index
      %c8 = arith.constant 8 : index
      %c32 = arith.constant 32 : index
      %zero = arith.constant 0.0 : f32
      %zeros = arith.constant dense<0.0> : vector<4xf32>
      %nibble = arith.constant dense<15> : vector<4xi32>
      %middle = arith.constant dense<8> : vector<4xi32>
      %blocks = arith.index_cast %count : i32 to index
      %t = gpu.thread_id x
      %row = gpu.block_id x
      %start = arith.muli %row, %blocks : index
      %own = scf.for %block = %t to %blocks step %c32 iter_args(%sum = %zero) -> f32 {
        %at = arith.addi %start, %block : index
        %words = memref.load %weights[%at] : !blocks
        %first = arith.muli %block, %c8 : index
        // Nibble k of the four words holds the weights from 4k on.
        %parts = scf.for %k = %c0 to %c8 step %c1 iter_args(%partial = %zeros) -> vector<4xf32> {
          %bit = arith.muli %k, %c4 : index
          %shift = arith.index_cast %bit : index to i32
          %shifts = vector.broadcast %shift : i32 to vector<4xi32>
          %shifted = arith.shrui %words, %shifts : vector<4xi32>
          %codes = arith.andi %shifted, %nibble : vector<4xi32>
          %centred = arith.subi %codes, %middle : vector<4xi32>
          %levels = arith.sitofp %centred : vector<4xi32> to vector<4xf32>
          %column = arith.addi %first, %k : index
          %narrow = memref.load %x[%column] : !quads
          %inputs = arith.extf %narrow : vector<4xf16> to vector<4xf32>
          %more = vector.fma %levels, %inputs, %partial : vector<4xf32>
          scf.yield %more : vector<4xf32>
        }
        %dot = vector.reduction <add>, %parts : vector<4xf32> into f32
        %half = memref.load %scales[%at] : !halves
        %scale = arith.extf %half : f16 to f32
        %next = math.fma %dot, %scale, %sum : f32
        scf.yield %next : f32
      }
      %total = gpu.all_reduce add %own uniform {} : (f32) -> f32
      %is_first = arith.cmpi eq, %t, %c0 : index
      scf.if %is_first {
        memref.store %total, %y[%row] : !floats
      }
      gpu.return
    }
  }
}
