// Between them, these kernels and shader.comp use each field of the kernel table.
!view = memref<?x?xi32, strided<[?, ?], offset: ?>>

gpu.module @kernels {
  gpu.func @axpy(%x: memref<?xf32>, %y: memref<?xf32>, %a: f32) kernel
      attributes {known_block_size = array<i32: 4, 1, 1>} {
    %i = gpu.global_id x
    %xi = memref.load %x[%i] : memref<?xf32>
    %yi = memref.load %y[%i] : memref<?xf32>
    %product = arith.mulf %a, %xi : f32
    %sum = arith.addf %product, %yi : f32
    memref.store %sum, %y[%i] : memref<?xf32>
    gpu.return
  }

  // Mirrors each row of a view, through workgroup memory, and adds to it.
  gpu.func @mirror(%from: !view {llvm.noalias, spirv.interface_var_abi = #spirv.interface_var_abi<(1, 5)>},
                   %to: memref<2x3xi32>, %more: index)
      workgroup(%row: memref<3xi32, #gpu.address_space<workgroup>>) kernel
      attributes {known_block_size = array<i32: 3, 1, 1>, known_grid_size = array<i32: 1, 2, 1>} {
    %x = gpu.thread_id x
    %y = gpu.block_id y
    %own = memref.load %from[%y, %x] : !view
    memref.store %own, %row[%x] : memref<3xi32, #gpu.address_space<workgroup>>
    gpu.barrier
    %c2 = arith.constant 2 : index
    %opposite = arith.subi %c2, %x : index
    %other = memref.load %row[%opposite] : memref<3xi32, #gpu.address_space<workgroup>>
    %word = arith.index_cast %more : index to i32
    %sum = arith.addi %other, %word : i32
    memref.store %sum, %to[%y, %x] : memref<2x3xi32>
    gpu.return
  }
}
