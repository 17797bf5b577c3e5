#map = affine_map<(d0) -> (d0, 0)>
#map1 = affine_map<(d0) -> (d0)>
module {
  func.func @main(%arg0: tensor<5x4xf32>, %arg1: tensor<9x4xf32>, %arg2: tensor<9x4xi64>, %arg3: tensor<5x4xi64>) -> (tensor<5x4xf32>, tensor<5x4xf32>, tensor<5x4xf32>, tensor<5x4xf32>) {
    %c5 = arith.constant 5 : index
    %cst = arith.constant 0.000000e+00 : f32
    %c0_i64 = arith.constant 0 : i64
    %c4 = arith.constant 4 : index
    %c9 = arith.constant 9 : index
    %0 = tensor.empty() : tensor<36x1xi64>
    %1 = linalg.fill ins(%c0_i64 : i64) outs(%0 : tensor<36x1xi64>) -> tensor<36x1xi64>
    %2 = tensor.empty() : tensor<36xf32>
    %3 = linalg.fill ins(%cst : f32) outs(%2 : tensor<36xf32>) -> tensor<36xf32>
    %4:3 = linalg.generic {indexing_maps = [#map, #map, #map1], iterator_types = ["parallel"]} outs(%1, %1, %3 : tensor<36x1xi64>, tensor<36x1xi64>, tensor<36xf32>) {
    ^bb0(%out: i64, %out_4: i64, %out_5: f32):
      %18 = linalg.index 0 : index
      %19 = arith.remsi %18, %c4 : index
      %20 = arith.divsi %18, %c4 : index
      %21 = arith.remsi %20, %c9 : index
      %extracted = tensor.extract %arg2[%21, %19] : tensor<9x4xi64>
      %extracted_6 = tensor.extract %arg1[%21, %19] : tensor<9x4xf32>
      %22 = arith.index_cast %19 : index to i64
      linalg.yield %extracted, %22, %extracted_6 : i64, i64, f32
    } -> (tensor<36x1xi64>, tensor<36x1xi64>, tensor<36xf32>)
    %5 = tensor.empty() : tensor<36x2xi64>
    %6 = linalg.fill ins(%c0_i64 : i64) outs(%5 : tensor<36x2xi64>) -> tensor<36x2xi64>
    %inserted_slice = tensor.insert_slice %4#0 into %6[0, 0] [36, 1] [1, 1] : tensor<36x1xi64> into tensor<36x2xi64>
    %inserted_slice_0 = tensor.insert_slice %4#1 into %inserted_slice[0, 1] [36, 1] [1, 1] : tensor<36x1xi64> into tensor<36x2xi64>
    %7 = tm_tensor.scatter {dimension_map = array<i64: 0, 1>} unique_indices(false) ins(%4#2, %inserted_slice_0 : tensor<36xf32>, tensor<36x2xi64>) outs(%arg0 : tensor<5x4xf32>) {
    ^bb0(%arg4: f32, %arg5: f32):
      %18 = arith.maximumf %arg4, %arg5 : f32
      tm_tensor.yield %18 : f32
    } -> tensor<5x4xf32>
    %8 = tm_tensor.scatter {dimension_map = array<i64: 0, 1>} unique_indices(false) ins(%4#2, %inserted_slice_0 : tensor<36xf32>, tensor<36x2xi64>) outs(%arg0 : tensor<5x4xf32>) {
    ^bb0(%arg4: f32, %arg5: f32):
      %18 = arith.addf %arg5, %arg4 : f32
      tm_tensor.yield %18 : f32
    } -> tensor<5x4xf32>
    %extracted_slice = tensor.extract_slice %arg1[0, 0] [5, 4] [1, 1] : tensor<9x4xf32> to tensor<5x4xf32>
    %9 = tensor.empty() : tensor<20x1xi64>
    %10 = linalg.fill ins(%c0_i64 : i64) outs(%9 : tensor<20x1xi64>) -> tensor<20x1xi64>
    %11 = tensor.empty() : tensor<20xf32>
    %12 = linalg.fill ins(%cst : f32) outs(%11 : tensor<20xf32>) -> tensor<20xf32>
    %13:3 = linalg.generic {indexing_maps = [#map, #map, #map1], iterator_types = ["parallel"]} outs(%10, %10, %12 : tensor<20x1xi64>, tensor<20x1xi64>, tensor<20xf32>) {
    ^bb0(%out: i64, %out_4: i64, %out_5: f32):
      %18 = linalg.index 0 : index
      %19 = arith.remsi %18, %c4 : index
      %20 = arith.divsi %18, %c4 : index
      %21 = arith.remsi %20, %c5 : index
      %extracted = tensor.extract %arg3[%21, %19] : tensor<5x4xi64>
      %extracted_6 = tensor.extract %extracted_slice[%21, %19] : tensor<5x4xf32>
      %22 = arith.index_cast %21 : index to i64
      linalg.yield %22, %extracted, %extracted_6 : i64, i64, f32
    } -> (tensor<20x1xi64>, tensor<20x1xi64>, tensor<20xf32>)
    %14 = tensor.empty() : tensor<20x2xi64>
    %15 = linalg.fill ins(%c0_i64 : i64) outs(%14 : tensor<20x2xi64>) -> tensor<20x2xi64>
    %inserted_slice_1 = tensor.insert_slice %13#0 into %15[0, 0] [20, 1] [1, 1] : tensor<20x1xi64> into tensor<20x2xi64>
    %inserted_slice_2 = tensor.insert_slice %13#1 into %inserted_slice_1[0, 1] [20, 1] [1, 1] : tensor<20x1xi64> into tensor<20x2xi64>
    %16 = tm_tensor.scatter {dimension_map = array<i64: 0, 1>} unique_indices(false) ins(%13#2, %inserted_slice_2 : tensor<20xf32>, tensor<20x2xi64>) outs(%arg0 : tensor<5x4xf32>) {
    ^bb0(%arg4: f32, %arg5: f32):
      tm_tensor.yield %arg4 : f32
    } -> tensor<5x4xf32>
    %extracted_slice_3 = tensor.extract_slice %arg2[0, 0] [9, 1] [1, 1] : tensor<9x4xi64> to tensor<9x1xi64>
    %expanded = tensor.expand_shape %arg1 [[0], [1, 2]] output_shape [9, 1, 4] : tensor<9x4xf32> into tensor<9x1x4xf32>
    %17 = tm_tensor.scatter {dimension_map = array<i64: 0>} unique_indices(false) ins(%expanded, %extracted_slice_3 : tensor<9x1x4xf32>, tensor<9x1xi64>) outs(%arg0 : tensor<5x4xf32>) {
    ^bb0(%arg4: f32, %arg5: f32):
      %18 = arith.addf %arg5, %arg4 : f32
      tm_tensor.yield %18 : f32
    } -> tensor<5x4xf32>
    return %8, %7, %16, %17 : tensor<5x4xf32>, tensor<5x4xf32>, tensor<5x4xf32>, tensor<5x4xf32>
  }
}
