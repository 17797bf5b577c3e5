!view = memref<?x?xi32, strided<[?, ?], offset: ?>>

gpu.module @kernels {
  gpu.func @saxpy(%x: memref<?xf32>, %y: memref<?xf32>, %a: f32) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %i = gpu.global_id x
    %n = memref.dim %y, %c0 : memref<?xf32>
    %inside = arith.cmpi ult, %i, %n : index
    scf.if %inside {
      %xi = memref.load %x[%i] : memref<?xf32>
      %yi = memref.load %y[%i] : memref<?xf32>
      %product = arith.mulf %a, %xi : f32
      %sum = arith.addf %product, %yi : f32
      memref.store %sum, %y[%i] : memref<?xf32>
    }
    gpu.return
  }

  gpu.func @gather(%from: !view {llvm.noalias, spirv.interface_var_abi = #spirv.interface_var_abi<(2, 5)>},
                   %to: memref<2x3xi32>) kernel
      attributes {known_block_size = array<i32: 1, 1, 1>, known_grid_size = array<i32: 3, 2, 1>} {
    %x = gpu.block_id x
    %y = gpu.block_id y
    %value = memref.load %from[%y, %x] : !view
    memref.store %value, %to[%y, %x] : memref<2x3xi32>
    gpu.return
  }

  // The last result is n * n / n, which shows the width of index.
  gpu.func @scalars(%flag: i1, %byte: i8, %n: index, %short: i16, %long: i64, %half: f16, %brain: bf16,
                    %out: memref<?xf32>) kernel
      attributes {known_block_size = array<i32: 1, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c3 = arith.constant 3 : index
    %c4 = arith.constant 4 : index
    %c5 = arith.constant 5 : index
    %c6 = arith.constant 6 : index
    %square = arith.muli %n, %n : index
    %back = arith.divsi %square, %n : index
    %word = arith.index_cast %back : index to i32
    %r0 = arith.uitofp %flag : i1 to f32
    %r1 = arith.sitofp %byte : i8 to f32
    %r2 = arith.sitofp %short : i16 to f32
    %r3 = arith.sitofp %long : i64 to f32
    %r4 = arith.extf %half : f16 to f32
    %r5 = arith.extf %brain : bf16 to f32
    %r6 = arith.sitofp %word : i32 to f32
    memref.store %r0, %out[%c0] : memref<?xf32>
    memref.store %r1, %out[%c1] : memref<?xf32>
    memref.store %r2, %out[%c2] : memref<?xf32>
    memref.store %r3, %out[%c3] : memref<?xf32>
    memref.store %r4, %out[%c4] : memref<?xf32>
    memref.store %r5, %out[%c5] : memref<?xf32>
    memref.store %r6, %out[%c6] : memref<?xf32>
    gpu.return
  }
}
