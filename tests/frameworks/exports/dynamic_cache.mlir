#map = affine_map<()[s0] -> (s0 + 1)>
#map1 = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map2 = affine_map<(d0, d1, d2) -> (d0, d1)>
#map3 = affine_map<(d0, d1, d2) -> (d0, d1, 0)>
#map4 = affine_map<(d0, d1, d2) -> (d0, d2)>
#map5 = affine_map<(d0, d1) -> (d0, d1)>
module {
  func.func @main(%arg0: tensor<2x1x6xf32>, %arg1: tensor<2x?x6xf32>) -> (tensor<2x1x6xf32>, tensor<2x?x6xf32>, tensor<2x?x6xf32>, tensor<2x6xf32>) {
    %cst = arith.constant 0.000000e+00 : f32
    %c1 = arith.constant 1 : index
    %c0_i64 = arith.constant 0 : i64
    %c0 = arith.constant 0 : index
    %cst_0 = arith.constant 0xFF800000 : f32
    %c1_i64 = arith.constant 1 : i64
    %dim = tensor.dim %arg1, %c1 : tensor<2x?x6xf32>
    %0 = arith.index_cast %dim : index to i64
    %concat = tensor.concat dim(1) %arg1, %arg0 : (tensor<2x?x6xf32>, tensor<2x1x6xf32>) -> tensor<2x?x6xf32>
    %1 = arith.addi %0, %c1_i64 : i64
    %2 = affine.apply #map()[%dim]
    %3 = tensor.empty(%2) : tensor<2x6x?xf32>
    %transposed = linalg.transpose ins(%concat : tensor<2x?x6xf32>) outs(%3 : tensor<2x6x?xf32>) permutation = [0, 2, 1] 
    %4 = arith.index_cast %1 : i64 to index
    %5 = arith.cmpi sge, %1, %c0_i64 : i64
    cf.assert %5, "unimplemented: dynamic negative broadcast sizes"
    %6 = tensor.empty(%4) : tensor<2x6x?xf32>
    %7 = linalg.generic {indexing_maps = [#map1], iterator_types = ["parallel", "parallel", "parallel"]} outs(%6 : tensor<2x6x?xf32>) {
    ^bb0(%out: f32):
      %40 = linalg.index 0 : index
      %41 = linalg.index 1 : index
      %42 = linalg.index 2 : index
      %43 = arith.cmpi eq, %2, %c1 : index
      %44 = arith.select %43, %c0, %42 : index
      %extracted = tensor.extract %transposed[%40, %41, %44] : tensor<2x6x?xf32>
      linalg.yield %extracted : f32
    } -> tensor<2x6x?xf32>
    %8 = tensor.empty(%4) : tensor<2x1x?xf32>
    %9 = linalg.fill ins(%cst : f32) outs(%8 : tensor<2x1x?xf32>) -> tensor<2x1x?xf32>
    %10 = linalg.batch_matmul ins(%arg0, %7 : tensor<2x1x6xf32>, tensor<2x6x?xf32>) outs(%9 : tensor<2x1x?xf32>) -> tensor<2x1x?xf32>
    %11 = tensor.empty() : tensor<2x1xi64>
    %12 = linalg.fill ins(%c0_i64 : i64) outs(%11 : tensor<2x1xi64>) -> tensor<2x1xi64>
    %13 = tensor.empty() : tensor<2x1xf32>
    %14 = linalg.fill ins(%cst_0 : f32) outs(%13 : tensor<2x1xf32>) -> tensor<2x1xf32>
    %15:2 = linalg.generic {indexing_maps = [#map1, #map2, #map2], iterator_types = ["parallel", "parallel", "reduction"]} ins(%10 : tensor<2x1x?xf32>) outs(%14, %12 : tensor<2x1xf32>, tensor<2x1xi64>) {
    ^bb0(%in: f32, %out: f32, %out_1: i64):
      %40 = linalg.index 2 : index
      %41 = arith.index_cast %40 : index to i64
      %42 = arith.maximumf %in, %out : f32
      %43 = arith.cmpf ogt, %in, %out : f32
      %44 = arith.select %43, %41, %out_1 : i64
      linalg.yield %42, %44 : f32, i64
    } -> (tensor<2x1xf32>, tensor<2x1xi64>)
    %expanded = tensor.expand_shape %15#0 [[0], [1, 2]] output_shape [2, 1, 1] : tensor<2x1xf32> into tensor<2x1x1xf32>
    %16 = linalg.generic {indexing_maps = [#map1, #map3, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%10, %expanded : tensor<2x1x?xf32>, tensor<2x1x1xf32>) outs(%8 : tensor<2x1x?xf32>) {
    ^bb0(%in: f32, %in_1: f32, %out: f32):
      %40 = arith.subf %in, %in_1 : f32
      linalg.yield %40 : f32
    } -> tensor<2x1x?xf32>
    %17 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%16 : tensor<2x1x?xf32>) outs(%8 : tensor<2x1x?xf32>) {
    ^bb0(%in: f32, %out: f32):
      %40 = math.exp %in : f32
      linalg.yield %40 : f32
    } -> tensor<2x1x?xf32>
    %18 = tensor.empty() : tensor<2x1x1xf32>
    %19 = linalg.fill ins(%cst : f32) outs(%18 : tensor<2x1x1xf32>) -> tensor<2x1x1xf32>
    %20 = linalg.generic {indexing_maps = [#map1, #map3], iterator_types = ["parallel", "parallel", "reduction"]} ins(%17 : tensor<2x1x?xf32>) outs(%19 : tensor<2x1x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %40 = arith.addf %in, %out : f32
      linalg.yield %40 : f32
    } -> tensor<2x1x1xf32>
    %21 = linalg.generic {indexing_maps = [#map1, #map3, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%17, %20 : tensor<2x1x?xf32>, tensor<2x1x1xf32>) outs(%8 : tensor<2x1x?xf32>) {
    ^bb0(%in: f32, %in_1: f32, %out: f32):
      %40 = arith.divf %in, %in_1 : f32
      linalg.yield %40 : f32
    } -> tensor<2x1x?xf32>
    cf.assert %5, "unimplemented: dynamic negative broadcast sizes"
    %22 = linalg.generic {indexing_maps = [#map1], iterator_types = ["parallel", "parallel", "parallel"]} outs(%8 : tensor<2x1x?xf32>) {
    ^bb0(%out: f32):
      %40 = linalg.index 0 : index
      %41 = linalg.index 2 : index
      %42 = arith.cmpi eq, %4, %c1 : index
      %43 = arith.select %42, %c0, %41 : index
      %extracted = tensor.extract %21[%40, %c0, %43] : tensor<2x1x?xf32>
      linalg.yield %extracted : f32
    } -> tensor<2x1x?xf32>
    cf.assert %5, "unimplemented: dynamic negative broadcast sizes"
    %23 = tensor.empty(%4) : tensor<2x?x6xf32>
    %24 = linalg.generic {indexing_maps = [#map1], iterator_types = ["parallel", "parallel", "parallel"]} outs(%23 : tensor<2x?x6xf32>) {
    ^bb0(%out: f32):
      %40 = linalg.index 0 : index
      %41 = linalg.index 1 : index
      %42 = linalg.index 2 : index
      %43 = arith.cmpi eq, %2, %c1 : index
      %44 = arith.select %43, %c0, %41 : index
      %extracted = tensor.extract %concat[%40, %44, %42] : tensor<2x?x6xf32>
      linalg.yield %extracted : f32
    } -> tensor<2x?x6xf32>
    %25 = tensor.empty() : tensor<2x1x6xf32>
    %26 = linalg.fill ins(%cst : f32) outs(%25 : tensor<2x1x6xf32>) -> tensor<2x1x6xf32>
    %27 = linalg.batch_matmul ins(%22, %24 : tensor<2x1x?xf32>, tensor<2x?x6xf32>) outs(%26 : tensor<2x1x6xf32>) -> tensor<2x1x6xf32>
    %28 = arith.index_cast %2 : index to i64
    %29 = arith.minsi %28, %c1_i64 : i64
    %30 = arith.index_cast %29 : i64 to index
    %31 = arith.subi %2, %30 : index
    %32 = arith.maxsi %31, %c0 : index
    %extracted_slice = tensor.extract_slice %concat[0, %30, 0] [2, %32, 6] [1, 1, 1] : tensor<2x?x6xf32> to tensor<2x?x6xf32>
    %33 = tensor.empty(%32) : tensor<2x?x6xf32>
    %34 = linalg.fill ins(%cst : f32) outs(%33 : tensor<2x?x6xf32>) -> tensor<2x?x6xf32>
    %35 = tensor.empty() : tensor<2x6xf32>
    %36 = linalg.fill ins(%cst : f32) outs(%35 : tensor<2x6xf32>) -> tensor<2x6xf32>
    %37:2 = tm_tensor.scan dimension(1) inclusive(true) ins(%extracted_slice : tensor<2x?x6xf32>) outs(%34, %36 : tensor<2x?x6xf32>, tensor<2x6xf32>) {
    ^bb0(%arg2: f32, %arg3: f32):
      %40 = arith.addf %arg2, %arg3 : f32
      tm_tensor.yield %40 : f32
    } -> tensor<2x?x6xf32>, tensor<2x6xf32>
    %38 = linalg.generic {indexing_maps = [#map1, #map4], iterator_types = ["parallel", "reduction", "parallel"]} ins(%concat : tensor<2x?x6xf32>) outs(%36 : tensor<2x6xf32>) {
    ^bb0(%in: f32, %out: f32):
      %40 = arith.addf %in, %out : f32
      linalg.yield %40 : f32
    } -> tensor<2x6xf32>
    %39 = linalg.generic {indexing_maps = [#map5, #map5], iterator_types = ["parallel", "parallel"]} ins(%38 : tensor<2x6xf32>) outs(%35 : tensor<2x6xf32>) {
    ^bb0(%in: f32, %out: f32):
      %40 = arith.sitofp %28 : i64 to f32
      %41 = arith.divf %in, %40 : f32
      linalg.yield %41 : f32
    } -> tensor<2x6xf32>
    return %27, %concat, %37#0, %39 : tensor<2x1x6xf32>, tensor<2x?x6xf32>, tensor<2x?x6xf32>, tensor<2x6xf32>
  }
}
