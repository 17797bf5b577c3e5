// C = A * B for matrices of any size, through 16 x 16 tiles in workgroup memory.
// Launch ceil(columns / 16) x ceil(rows / 16) workgroups.
!matrix = memref<?x?xf32>
!tile = memref<16x16xf32, #gpu.address_space<workgroup>>

gpu.module @kernels {
  // An element, or zero past the edge.
  func.func @padded(%m: !matrix, %row: index, %column: index) -> f32 {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %rows = memref.dim %m, %c0 : !matrix
    %columns = memref.dim %m, %c1 : !matrix
    %row_inside = arith.cmpi ult, %row, %rows : index
    %column_inside = arith.cmpi ult, %column, %columns : index
    %inside = arith.andi %row_inside, %column_inside : i1
    %element = scf.if %inside -> f32 {
      %loaded = memref.load %m[%row, %column] : !matrix
      scf.yield %loaded : f32
    } else {
      %zero = arith.constant 0.0 : f32
      scf.yield %zero : f32
    }
    return %element : f32
  }

  gpu.func @matmul(%a: !matrix, %b: !matrix, %c: !matrix) workgroup(%a_tile: !tile, %b_tile: !tile) kernel
      attributes {known_block_size = array<i32: 16, 16, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c16 = arith.constant 16 : index
    %zero = arith.constant 0.0 : f32
    %x = gpu.thread_id x
    %y = gpu.thread_id y
    %column = gpu.global_id x
    %row = gpu.global_id y
    %depth = memref.dim %a, %c1 : !matrix

    %sum = scf.for %start = %c0 to %depth step %c16 iter_args(%so_far = %zero) -> f32 {
      %a_column = arith.addi %start, %x : index
      %b_row = arith.addi %start, %y : index
      %from_a = func.call @padded(%a, %row, %a_column) : (!matrix, index, index) -> f32
      %from_b = func.call @padded(%b, %b_row, %column) : (!matrix, index, index) -> f32
      memref.store %from_a, %a_tile[%y, %x] : !tile
      memref.store %from_b, %b_tile[%y, %x] : !tile
      gpu.barrier
      %more = scf.for %k = %c0 to %c16 step %c1 iter_args(%partial = %so_far) -> f32 {
        %left = memref.load %a_tile[%y, %k] : !tile
        %right = memref.load %b_tile[%k, %x] : !tile
        %product = arith.mulf %left, %right : f32
        %next = arith.addf %partial, %product : f32
        scf.yield %next : f32
      }
      gpu.barrier
      scf.yield %more : f32
    }

    %rows = memref.dim %c, %c0 : !matrix
    %columns = memref.dim %c, %c1 : !matrix
    %row_inside = arith.cmpi ult, %row, %rows : index
    %column_inside = arith.cmpi ult, %column, %columns : index
    %inside = arith.andi %row_inside, %column_inside : i1
    scf.if %inside {
      memref.store %sum, %c[%row, %column] : !matrix
    }
    gpu.return
  }
}
