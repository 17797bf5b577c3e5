// Passes a value through more workgroup memory than a GPU has, or a small stack.
!half = memref<125000xi64, #gpu.address_space<workgroup>>

gpu.module @kernels {
  gpu.func @roomy(%at: index, %value: memref<i64>) workgroup(%a: !half, %b: !half) kernel
      attributes {known_block_size = array<i32: 1, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %count = arith.constant 125000 : index
    %start = memref.load %value[] : memref<i64>
    scf.for %i = %c0 to %count step %c1 {
      %n = arith.index_cast %i : index to i64
      %sum = arith.addi %n, %start : i64
      memref.store %n, %a[%i] : !half
      memref.store %sum, %b[%i] : !half
    }
    %x = memref.load %a[%at] : !half
    %y = memref.load %b[%at] : !half
    %total = arith.addi %x, %y : i64
    memref.store %total, %value[] : memref<i64>
    gpu.return
  }
}
