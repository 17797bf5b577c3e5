// How many steps each of n x n points takes to escape, up to 256.
!counts = memref<?xi32, #spirv.storage_class<StorageBuffer>>
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @mandelbrot(%count: i32, %pitch: f32, %steps: !counts) kernel
        attributes {spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [16, 16, 1]>} {
      %none = arith.constant 0 : i32
      %one = arith.constant 1 : i32
      %most = arith.constant 256 : i32
      %zero = arith.constant 0.0 : f32
      %four = arith.constant 4.0 : f32
      %left = arith.constant -2.0 : f32
      %top = arith.constant -1.25 : f32
      %n = arith.index_cast %count : i32 to index
      %x = gpu.global_id x
      %y = gpu.global_id y
      %in_row = arith.cmpi slt, %x, %n : index
      %in_column = arith.cmpi slt, %y, %n : index
      %inside = arith.andi %in_row, %in_column : i1
      scf.if %inside {
        %xi = arith.index_cast %x : index to i32
        %yi = arith.index_cast %y : index to i32
        %xf = arith.sitofp %xi : i32 to f32
        %yf = arith.sitofp %yi : i32 to f32
        %across = arith.mulf %xf, %pitch : f32
        %down = arith.mulf %yf, %pitch : f32
        %cr = arith.addf %across, %left : f32
        %ci = arith.addf %down, %top : f32
        %end:3 = scf.while (%k = %none, %zr = %zero, %zi = %zero) : (i32, f32, f32) -> (i32, f32, f32) {
          %rr = arith.mulf %zr, %zr : f32
          %ii = arith.mulf %zi, %zi : f32
          %norm = arith.addf %rr, %ii : f32
          %near = arith.cmpf ole, %norm, %four : f32
          %early = arith.cmpi slt, %k, %most : i32
          %go = arith.andi %near, %early : i1
          scf.condition(%go) %k, %zr, %zi : i32, f32, f32
        } do {
        ^bb0(%k: i32, %zr: f32, %zi: f32):
          %rr = arith.mulf %zr, %zr : f32
          %ii = arith.mulf %zi, %zi : f32
          %ri = arith.mulf %zr, %zi : f32
          %real = arith.subf %rr, %ii : f32
          %imaginary = arith.addf %ri, %ri : f32
          %next_r = arith.addf %real, %cr : f32
          %next_i = arith.addf %imaginary, %ci : f32
          %next_k = arith.addi %k, %one : i32
          scf.yield %next_k, %next_r, %next_i : i32, f32, f32
        }
        %row = arith.muli %y, %n : index
        %at = arith.addi %row, %x : index
        memref.store %end#0, %steps[%at] : !counts
      }
      gpu.return
    }
  }
}
