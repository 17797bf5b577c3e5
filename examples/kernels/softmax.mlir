// The softmax of each row. Launch one workgroup for each row.
!rows = memref<?x?xf32>

gpu.module @kernels {
  gpu.func @softmax(%x: !rows, %y: !rows) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c1 = arith.constant 1 : index
    %zero = arith.constant 0.0 : f32
    %lowest = arith.constant 0xFF800000 : f32
    %row = gpu.block_id x
    %first = gpu.thread_id x
    %step = gpu.block_dim x
    %length = memref.dim %x, %c1 : !rows

    %own_peak = scf.for %i = %first to %length step %step iter_args(%highest = %lowest) -> f32 {
      %element = memref.load %x[%row, %i] : !rows
      %higher = arith.maxnumf %highest, %element : f32
      scf.yield %higher : f32
    }
    %peak = gpu.all_reduce maxnumf %own_peak uniform {} : (f32) -> f32

    %own_total = scf.for %i = %first to %length step %step iter_args(%sum = %zero) -> f32 {
      %element = memref.load %x[%row, %i] : !rows
      %below = arith.subf %element, %peak : f32
      %weight = math.exp %below : f32
      memref.store %weight, %y[%row, %i] : !rows
      %more = arith.addf %sum, %weight : f32
      scf.yield %more : f32
    }
    %total = gpu.all_reduce add %own_total uniform {} : (f32) -> f32

    scf.for %i = %first to %length step %step {
      %weight = memref.load %y[%row, %i] : !rows
      %share = arith.divf %weight, %total : f32
      memref.store %share, %y[%row, %i] : !rows
    }
    gpu.return
  }
}
