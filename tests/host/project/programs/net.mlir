#all = affine_map<(i, j) -> (i, j)>
#column = affine_map<(i, j) -> (j)>

// x * [1, 2, 3, 4] + bias, and the number of rows.
func.func @scale(%x: tensor<?x4xf32>, %bias: f32) -> (tensor<?x4xf32>, index) {
  %c0 = arith.constant 0 : index
  %c13 = arith.constant 13 : index
  %rows = tensor.dim %x, %c0 : tensor<?x4xf32>
  %lucky = arith.cmpi ne, %rows, %c13 : index
  cf.assert %lucky, "100% \"unlucky\""
  %w = arith.constant dense_resource<w> : tensor<4xf32>
  %y = linalg.generic {indexing_maps = [#column, #all], iterator_types = ["parallel", "parallel"]}
      ins(%w : tensor<4xf32>) outs(%x : tensor<?x4xf32>) {
  ^bb0(%factor: f32, %old: f32):
    %product = arith.mulf %old, %factor : f32
    %sum = arith.addf %product, %bias : f32
    linalg.yield %sum : f32
  } -> tensor<?x4xf32>
  return %y, %rows : tensor<?x4xf32>, index
}

// The first x[0] elements.
func.func @head(%x: tensor<8xi32>) -> tensor<?xi32> {
  %c0 = arith.constant 0 : index
  %first = tensor.extract %x[%c0] : tensor<8xi32>
  %length = arith.index_cast %first : i32 to index
  %part = tensor.extract_slice %x[0] [%length] [1] : tensor<8xi32> to tensor<?xi32>
  return %part : tensor<?xi32>
}

memref.global "private" @runs : memref<i32> = dense<0>

// Adds the number of its runs so far to each element, and then clears the first from the host.
func.func @bump(%x: memref<4xi32>) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %runs = memref.get_global @runs : memref<i32>
  %before = memref.load %runs[] : memref<i32>
  %now = arith.addi %before, %one : i32
  memref.store %now, %runs[] : memref<i32>
  scf.forall (%i) in (4) {
    %old = memref.load %x[%i] : memref<4xi32>
    %new = arith.addi %old, %now : i32
    memref.store %new, %x[%i] : memref<4xi32>
  }
  memref.store %zero, %x[%c0] : memref<4xi32>
  return
}

{-# dialect_resources: { builtin: { w: "0x040000000000803F000000400000404000008040" } } #-}
