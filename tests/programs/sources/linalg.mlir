// Each program is compared with upstream. Its first line has its name, and the sizes that each `?` and index takes.

// -----
// reductions: 0 1 6
#trait = {
  indexing_maps = [affine_map<(i, j) -> (j, i)>, affine_map<(i, j) -> (i, 0)>, affine_map<(i, j) -> (i)>],
  iterator_types = ["parallel", "reduction"], doc = "the last maximum of each column"
}
func.func @main(%x: tensor<?x3xf32>, %best: tensor<3x1xf32>, %where: tensor<3xi32>, %s: tensor<f32>) -> (tensor<3x1xf32>, tensor<3xi32>, tensor<f32>, tensor<f32>) {
  %r:2 = linalg.generic #trait ins(%x : tensor<?x3xf32>) outs(%best, %where : tensor<3x1xf32>, tensor<3xi32>) {
  ^bb0(%v: f32, %most: f32, %at: i32):
    %j = linalg.index 1 : index
    %k = arith.index_cast %j : index to i32
    %wins = arith.cmpf oge, %v, %most : f32
    %a = arith.select %wins, %v, %most : f32
    %b = arith.select %wins, %k, %at : i32
    linalg.yield %a, %b : f32, i32
  } -> (tensor<3x1xf32>, tensor<3xi32>)
  %short = linalg.reduce { arith.subf } ins(%x : tensor<?x3xf32>) outs(%s : tensor<f32>) dimensions = [0, 1]
  %long = linalg.reduce ins(%x : tensor<?x3xf32>) outs(%s : tensor<f32>) dimensions = [0, 1] (%v: f32, %total: f32) {
    %next = arith.subf %v, %total : f32
    linalg.yield %next : f32
  }
  return %r#0, %r#1, %short, %long : tensor<3x1xf32>, tensor<3xi32>, tensor<f32>, tensor<f32>
}

// -----
// movement: 0 3
func.func @main(%x: tensor<?x2x4xi16>, %t: tensor<2x4x?xi16>, %v: tensor<4xi16>, %wide: tensor<4xf64>, %flags: tensor<4xi1>) -> (tensor<2x4x?xi16>, tensor<2x4x?xi16>, tensor<4xf64>, tensor<4xf64>, tensor<4xi16>, tensor<4xi1>) {
  %moved = linalg.transpose ins(%x : tensor<?x2x4xi16>) outs(%t : tensor<2x4x?xi16>) permutation = [1, 2, 0]
  %spread = linalg.broadcast ins(%v : tensor<4xi16>) outs(%t : tensor<2x4x?xi16>) dimensions = [0, 2]
  %unsigned = linalg.copy {cast = #linalg.type_fn<cast_unsigned>} ins(%v : tensor<4xi16>) outs(%wide : tensor<4xf64>) -> tensor<4xf64>
  %c = arith.constant -3 : i8
  %filled = linalg.fill ins(%c : i8) outs(%wide : tensor<4xf64>) -> tensor<4xf64>
  %mapped = linalg.map ins(%v, %flags : tensor<4xi16>, tensor<4xi1>) outs(%v : tensor<4xi16>) (%a: i16, %b: i1) {
    %e = arith.extsi %b : i1 to i16
    %d = arith.subi %a, %e : i16
    linalg.yield %d : i16
  }
  %compared = linalg.map { arith.cmpi {predicate = 2 : i64} } ins(%v, %mapped : tensor<4xi16>, tensor<4xi16>) outs(%flags : tensor<4xi1>)
  return %moved, %spread, %unsigned, %filled, %mapped, %compared : tensor<2x4x?xi16>, tensor<2x4x?xi16>, tensor<4xf64>, tensor<4xf64>, tensor<4xi16>, tensor<4xi1>
}

// -----
// constant_and_diagonal_outputs: 0 2 4
#all = affine_map<(i, j) -> (i, j)>
func.func @main(%x: tensor<3x?xi32>, %y: tensor<3x4xi32>, %z: tensor<3x3xi32>) -> (tensor<3x4xi32>, tensor<3x3xi32>, tensor<3x4xi32>) {
  %r:2 = linalg.generic {indexing_maps = [#all, affine_map<(i, j) -> (i, 2)>, affine_map<(i, j) -> (i, i)>], iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<3x?xi32>) outs(%y, %z : tensor<3x4xi32>, tensor<3x3xi32>) {
  ^bb0(%v: i32, %a: i32, %b: i32):
    %c = arith.addi %v, %a : i32
    %d = arith.subi %c, %b : i32
    linalg.yield %c, %d : i32, i32
  } -> (tensor<3x4xi32>, tensor<3x3xi32>)
  %last = linalg.generic {indexing_maps = [#all, affine_map<(i, j) -> (1, 3)>], iterator_types = ["parallel", "parallel"]}
      ins(%x : tensor<3x?xi32>) outs(%y : tensor<3x4xi32>) {
  ^bb0(%v: i32, %a: i32):
    %c = arith.subi %v, %a : i32
    linalg.yield %c : i32
  } -> tensor<3x4xi32>
  return %r#0, %r#1, %last : tensor<3x4xi32>, tensor<3x3xi32>, tensor<3x4xi32>
}

// -----
// computed_indices: 0 1 4
#all = affine_map<(i, j) -> (i, j)>
func.func @main(%x: tensor<?x3xi32>, %y: tensor<16xi32>) -> (tensor<16xi32>, tensor<16xi32>, tensor<16xi32>, tensor<?x3xi32>) {
  %overlapping = linalg.generic {indexing_maps = [#all, affine_map<(i, j) -> (i * 2 + j)>], iterator_types = ["reduction", "reduction"]}
      ins(%x : tensor<?x3xi32>) outs(%y : tensor<16xi32>) {
  ^bb0(%v: i32, %a: i32):
    %twice = arith.addi %a, %a : i32
    %c = arith.subi %v, %twice : i32
    linalg.yield %c : i32
  } -> tensor<16xi32>
  %apart = linalg.generic {indexing_maps = [#all, affine_map<(i, j) -> (15 - i * 4 - j)>], iterator_types = ["parallel", "parallel"]}
      ins(%x : tensor<?x3xi32>) outs(%y : tensor<16xi32>) {
  ^bb0(%v: i32, %a: i32):
    %c = arith.muli %v, %a : i32
    linalg.yield %c : i32
  } -> tensor<16xi32>
  %divided = linalg.generic {indexing_maps = [#all, affine_map<(i, j) -> ((i - j) mod 3 + i floordiv 2)>], iterator_types = ["reduction", "reduction"]}
      ins(%x : tensor<?x3xi32>) outs(%y : tensor<16xi32>) {
  ^bb0(%v: i32, %a: i32):
    %c = arith.subi %v, %a : i32
    linalg.yield %c : i32
  } -> tensor<16xi32>
  %read = linalg.generic {indexing_maps = [affine_map<(i, j) -> ((i * 5 + j) mod 7 + j ceildiv 2)>, #all], iterator_types = ["parallel", "parallel"]}
      ins(%y : tensor<16xi32>) outs(%x : tensor<?x3xi32>) {
  ^bb0(%v: i32, %a: i32):
    linalg.yield %v : i32
  } -> tensor<?x3xi32>
  return %overlapping, %apart, %divided, %read : tensor<16xi32>, tensor<16xi32>, tensor<16xi32>, tensor<?x3xi32>
}

// -----
// outputs_of_different_ranks: 0 5
#maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j, i)>, affine_map<(i, j) -> (i)>]
func.func @main(%x: tensor<2x?xi64>, %y: tensor<?x2xi64>, %s: tensor<2xi64>) -> (tensor<?x2xi64>, tensor<2xi64>, tensor<?x2xi64>, tensor<2xi64>) {
  %squares:2 = linalg.generic {indexing_maps = #maps, iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<2x?xi64>) outs(%y, %s : tensor<?x2xi64>, tensor<2xi64>) {
  ^bb0(%v: i64, %a: i64, %total: i64):
    %c = arith.muli %v, %a : i64
    %d = arith.addi %c, %total : i64
    linalg.yield %c, %d : i64, i64
  } -> (tensor<?x2xi64>, tensor<2xi64>)
  %running:2 = linalg.generic {indexing_maps = #maps, iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<2x?xi64>) outs(%y, %s : tensor<?x2xi64>, tensor<2xi64>) {
  ^bb0(%v: i64, %a: i64, %total: i64):
    %d = arith.addi %v, %total : i64
    linalg.yield %d, %d : i64, i64
  } -> (tensor<?x2xi64>, tensor<2xi64>)
  return %squares#0, %squares#1, %running#0, %running#1 : tensor<?x2xi64>, tensor<2xi64>, tensor<?x2xi64>, tensor<2xi64>
}

// -----
// contractions: 0 3
#m = affine_map<(m, n, k) -> (k, m)>
#n = affine_map<(m, n, k) -> (k)>
#o = affine_map<(m, n, k) -> (m, n)>
func.func @main(%a: tensor<?x2xi8>, %v: tensor<?xi8>, %c: tensor<2x4xi32>, %z: tensor<2x2xcomplex<f32>>, %p: tensor<2x2xi1>, %q: tensor<2x2xi1>) -> (tensor<2x4xi32>, tensor<2x4xi32>, tensor<2x2xcomplex<f32>>, tensor<2x2xi1>) {
  %signed = linalg.matmul indexing_maps = [#m, #n, #o] ins(%a, %v : tensor<?x2xi8>, tensor<?xi8>) outs(%c : tensor<2x4xi32>) -> tensor<2x4xi32>
  %unsigned = linalg.contract indexing_maps = [#m, #n, #o] {cast = #linalg.type_fn<cast_unsigned>} ins(%a, %v : tensor<?x2xi8>, tensor<?xi8>) outs(%c : tensor<2x4xi32>) -> tensor<2x4xi32>
  %complex = linalg.matmul ins(%z, %z : tensor<2x2xcomplex<f32>>, tensor<2x2xcomplex<f32>>) outs(%z : tensor<2x2xcomplex<f32>>) -> tensor<2x2xcomplex<f32>>
  %boolean = linalg.matmul ins(%p, %q : tensor<2x2xi1>, tensor<2x2xi1>) outs(%p : tensor<2x2xi1>) -> tensor<2x2xi1>
  return %signed, %unsigned, %complex, %boolean : tensor<2x4xi32>, tensor<2x4xi32>, tensor<2x2xcomplex<f32>>, tensor<2x2xi1>
}

// -----
// memrefs: 0 4
func.func @main(%a: memref<?x3xf32>, %b: memref<3x?xf32>, %c: memref<?x?xf32>, %s: memref<3x2xf32>) {
  linalg.matmul ins(%a, %b : memref<?x3xf32>, memref<3x?xf32>) outs(%c : memref<?x?xf32>)
  linalg.transpose ins(%a : memref<?x3xf32>) outs(%b : memref<3x?xf32>) permutation = [1, 0]
  linalg.mul ins(%b, %b : memref<3x?xf32>, memref<3x?xf32>) outs(%b : memref<3x?xf32>)
  linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, 1)>], iterator_types = ["parallel", "reduction"]}
      ins(%b : memref<3x?xf32>) outs(%s : memref<3x2xf32>) {
  ^bb0(%v: f32, %total: f32):
    %d = arith.addf %v, %total : f32
    linalg.yield %d : f32
  }
  return
}

// -----
// views_of_one_memref: 1
!early = memref<299xi32, strided<[1]>>
!late = memref<299xi32, strided<[1], offset: 1>>
#same = affine_map<(i) -> (i)>
func.func @main(%x: memref<300xi32>, %y: memref<300xi32>, %m: memref<5x5xi32>, %counts: memref<4xi32>) {
  %x0 = memref.subview %x[0] [299] [1] : memref<300xi32> to !early
  %x1 = memref.subview %x[1] [299] [1] : memref<300xi32> to !late
  linalg.copy ins(%x1 : !late) outs(%x0 : !early)
  %y0 = memref.subview %y[0] [299] [1] : memref<300xi32> to !early
  %y1 = memref.subview %y[1] [299] [1] : memref<300xi32> to !late
  linalg.generic {indexing_maps = [#same, #same], iterator_types = ["reduction"]} ins(%y0 : !early) outs(%y1 : !late) {
  ^bb0(%before: i32, %v: i32):
    %d = arith.addi %before, %v : i32
    linalg.yield %d : i32
  }
  %left = memref.subview %m[2, 0] [3, 2] [1, 1] : memref<5x5xi32> to memref<3x2xi32, strided<[5, 1], offset: 10>>
  %top = memref.subview %m[0, 2] [2, 3] [1, 1] : memref<5x5xi32> to memref<2x3xi32, strided<[5, 1], offset: 2>>
  %rest = memref.subview %m[2, 2] [3, 3] [1, 1] : memref<5x5xi32> to memref<3x3xi32, strided<[5, 1], offset: 12>>
  linalg.matmul ins(%left, %top : memref<3x2xi32, strided<[5, 1], offset: 10>>, memref<2x3xi32, strided<[5, 1], offset: 2>>) outs(%rest : memref<3x3xi32, strided<[5, 1], offset: 12>>)
  %c3 = arith.constant 3 : i32
  linalg.generic {indexing_maps = [#same], iterator_types = ["reduction"]} ins(%x : memref<300xi32>) {
  ^bb0(%v: i32):
    %low = arith.andi %v, %c3 : i32
    %bin = arith.index_cast %low : i32 to index
    %old = memref.load %counts[%bin] : memref<4xi32>
    %new = arith.addi %old, %c3 : i32
    memref.store %new, %counts[%bin] : memref<4xi32>
    linalg.yield
  }
  return
}
