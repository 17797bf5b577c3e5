gpu.module @kernels {
  gpu.func @count(%out: memref<i32>) kernel {
    %one = arith.constant 1 : i32
    %old = memref.atomic_rmw addi %one, %out[] : (i32, memref<i32>) -> i32
    gpu.return
  }
  gpu.func @any(%out: memref<i32>) kernel {
    %one = arith.constant 1 : i32
    %sum = gpu.subgroup_reduce add %one : (i32) -> i32
    %old = memref.atomic_rmw maxs %sum, %out[] : (i32, memref<i32>) -> i32
    gpu.return
  }
  gpu.func @exactly32(%out: memref<i32>) kernel
      attributes {spirv.entry_point_abi = #spirv.entry_point_abi<subgroup_size = 32>} {
    %one = arith.constant 1 : i32
    %sum = gpu.subgroup_reduce add %one : (i32) -> i32
    %old = memref.atomic_rmw maxs %sum, %out[] : (i32, memref<i32>) -> i32
    gpu.return
  }
  gpu.func @least4(%out: memref<i32>) kernel {
    %one = arith.constant 1 : i32
    %sum = gpu.subgroup_reduce add %one cluster(size = 4) : (i32) -> i32
    memref.store %sum, %out[] : memref<i32>
    gpu.return
  }
  gpu.func @least64(%out: memref<i32>) kernel {
    %one = arith.constant 1 : i32
    %width = arith.constant 64 : i32
    %moved, %valid = gpu.shuffle idx %width, %one, %width : i32
    memref.store %moved, %out[] : memref<i32>
    gpu.return
  }
  // Passes the size of its memory through the last word of that memory.
  gpu.func @dynamic(%out: memref<i32>) kernel attributes {known_block_size = array<i32: 2, 1, 1>} {
    %zero = arith.constant 0 : index
    %four = arith.constant 4 : index
    %bytes = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
    %size = memref.dim %bytes, %zero : memref<?xi8, #gpu.address_space<workgroup>>
    %shift = arith.subi %size, %four : index
    %last = memref.view %bytes[%shift][]
        : memref<?xi8, #gpu.address_space<workgroup>> to memref<i32, #gpu.address_space<workgroup>>
    %t = gpu.thread_id x
    %writes = arith.cmpi ne, %t, %zero : index
    scf.if %writes {
      %word = index.castu %size : index to i32
      memref.store %word, %last[] : memref<i32, #gpu.address_space<workgroup>>
    }
    gpu.barrier
    %found = memref.load %last[] : memref<i32, #gpu.address_space<workgroup>>
    memref.store %found, %out[] : memref<i32>
    gpu.return
  }
}
