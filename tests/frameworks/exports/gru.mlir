#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d1)>
#map2 = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map3 = affine_map<(d0, d1, d2) -> (d1, d2)>
module {
  func.func @main(%arg0: tensor<3x2x5xf32>, %arg1: tensor<1x2x7xf32>) -> (tensor<3x2x7xf32>, tensor<1x2x7xf32>) {
    %cst = arith.constant 0.000000e+00 : f32
    %cst_0 = arith.constant 1.000000e+00 : f32
    %cst_1 = arith.constant dense_resource<torch_tensor_21_torch.float32_1> : tensor<21xf32>
    %cst_2 = arith.constant dense_resource<torch_tensor_21_7_torch.float32> : tensor<21x7xf32>
    %cst_3 = arith.constant dense_resource<torch_tensor_21_torch.float32> : tensor<21xf32>
    %cst_4 = arith.constant dense_resource<torch_tensor_21_5_torch.float32> : tensor<21x5xf32>
    %collapsed = tensor.collapse_shape %arg0 [[0, 1], [2]] : tensor<3x2x5xf32> into tensor<6x5xf32>
    %0 = tensor.empty() : tensor<5x21xf32>
    %transposed = linalg.transpose ins(%cst_4 : tensor<21x5xf32>) outs(%0 : tensor<5x21xf32>) permutation = [1, 0] 
    %1 = tensor.empty() : tensor<6x21xf32>
    %2 = linalg.fill ins(%cst : f32) outs(%1 : tensor<6x21xf32>) -> tensor<6x21xf32>
    %3 = linalg.matmul ins(%collapsed, %transposed : tensor<6x5xf32>, tensor<5x21xf32>) outs(%2 : tensor<6x21xf32>) -> tensor<6x21xf32>
    %4 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel"]} ins(%3, %cst_3 : tensor<6x21xf32>, tensor<21xf32>) outs(%1 : tensor<6x21xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %45 = arith.addf %in, %in_35 : f32
      linalg.yield %45 : f32
    } -> tensor<6x21xf32>
    %expanded = tensor.expand_shape %4 [[0, 1], [2]] output_shape [3, 2, 21] : tensor<6x21xf32> into tensor<3x2x21xf32>
    %extracted_slice = tensor.extract_slice %expanded[0, 0, 0] [1, 2, 21] [1, 1, 1] : tensor<3x2x21xf32> to tensor<1x2x21xf32>
    %extracted_slice_5 = tensor.extract_slice %expanded[1, 0, 0] [1, 2, 21] [1, 1, 1] : tensor<3x2x21xf32> to tensor<1x2x21xf32>
    %extracted_slice_6 = tensor.extract_slice %expanded[2, 0, 0] [1, 2, 21] [1, 1, 1] : tensor<3x2x21xf32> to tensor<1x2x21xf32>
    %collapsed_7 = tensor.collapse_shape %extracted_slice [[0, 1], [2]] : tensor<1x2x21xf32> into tensor<2x21xf32>
    %collapsed_8 = tensor.collapse_shape %extracted_slice_5 [[0, 1], [2]] : tensor<1x2x21xf32> into tensor<2x21xf32>
    %collapsed_9 = tensor.collapse_shape %extracted_slice_6 [[0, 1], [2]] : tensor<1x2x21xf32> into tensor<2x21xf32>
    %extracted_slice_10 = tensor.extract_slice %collapsed_7[0, 0] [2, 7] [1, 1] : tensor<2x21xf32> to tensor<2x7xf32>
    %extracted_slice_11 = tensor.extract_slice %collapsed_7[0, 7] [2, 7] [1, 1] : tensor<2x21xf32> to tensor<2x7xf32>
    %extracted_slice_12 = tensor.extract_slice %collapsed_7[0, 14] [2, 7] [1, 1] : tensor<2x21xf32> to tensor<2x7xf32>
    %collapsed_13 = tensor.collapse_shape %arg1 [[0, 1], [2]] : tensor<1x2x7xf32> into tensor<2x7xf32>
    %5 = tensor.empty() : tensor<7x21xf32>
    %transposed_14 = linalg.transpose ins(%cst_2 : tensor<21x7xf32>) outs(%5 : tensor<7x21xf32>) permutation = [1, 0] 
    %6 = tensor.empty() : tensor<2x21xf32>
    %7 = linalg.fill ins(%cst : f32) outs(%6 : tensor<2x21xf32>) -> tensor<2x21xf32>
    %8 = linalg.matmul ins(%collapsed_13, %transposed_14 : tensor<2x7xf32>, tensor<7x21xf32>) outs(%7 : tensor<2x21xf32>) -> tensor<2x21xf32>
    %9 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel"]} ins(%8, %cst_1 : tensor<2x21xf32>, tensor<21xf32>) outs(%6 : tensor<2x21xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %45 = arith.addf %in, %in_35 : f32
      linalg.yield %45 : f32
    } -> tensor<2x21xf32>
    %expanded_15 = tensor.expand_shape %9 [[0, 1], [2]] output_shape [1, 2, 21] : tensor<2x21xf32> into tensor<1x2x21xf32>
    %extracted_slice_16 = tensor.extract_slice %expanded_15[0, 0, 0] [1, 2, 7] [1, 1, 1] : tensor<1x2x21xf32> to tensor<1x2x7xf32>
    %extracted_slice_17 = tensor.extract_slice %expanded_15[0, 0, 7] [1, 2, 7] [1, 1, 1] : tensor<1x2x21xf32> to tensor<1x2x7xf32>
    %extracted_slice_18 = tensor.extract_slice %expanded_15[0, 0, 14] [1, 2, 7] [1, 1, 1] : tensor<1x2x21xf32> to tensor<1x2x7xf32>
    %10 = tensor.empty() : tensor<1x2x7xf32>
    %11 = linalg.generic {indexing_maps = [#map2, #map3, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%extracted_slice_16, %extracted_slice_10 : tensor<1x2x7xf32>, tensor<2x7xf32>) outs(%10 : tensor<1x2x7xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %45 = arith.addf %in, %in_35 : f32
      linalg.yield %45 : f32
    } -> tensor<1x2x7xf32>
    %12 = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%11 : tensor<1x2x7xf32>) outs(%10 : tensor<1x2x7xf32>) {
    ^bb0(%in: f32, %out: f32):
      %45 = arith.negf %in : f32
      %46 = math.exp %45 : f32
      %47 = arith.addf %46, %cst_0 : f32
      %48 = arith.divf %cst_0, %47 : f32
      linalg.yield %48 : f32
    } -> tensor<1x2x7xf32>
    %13 = linalg.generic {indexing_maps = [#map2, #map3, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%extracted_slice_17, %extracted_slice_11 : tensor<1x2x7xf32>, tensor<2x7xf32>) outs(%10 : tensor<1x2x7xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %45 = arith.addf %in, %in_35 : f32
      linalg.yield %45 : f32
    } -> tensor<1x2x7xf32>
    %14 = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%13 : tensor<1x2x7xf32>) outs(%10 : tensor<1x2x7xf32>) {
    ^bb0(%in: f32, %out: f32):
      %45 = arith.negf %in : f32
      %46 = math.exp %45 : f32
      %47 = arith.addf %46, %cst_0 : f32
      %48 = arith.divf %cst_0, %47 : f32
      linalg.yield %48 : f32
    } -> tensor<1x2x7xf32>
    %15 = linalg.generic {indexing_maps = [#map2, #map2, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%extracted_slice_18, %12 : tensor<1x2x7xf32>, tensor<1x2x7xf32>) outs(%10 : tensor<1x2x7xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %45 = arith.mulf %in, %in_35 : f32
      linalg.yield %45 : f32
    } -> tensor<1x2x7xf32>
    %16 = linalg.generic {indexing_maps = [#map3, #map2, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%extracted_slice_12, %15 : tensor<2x7xf32>, tensor<1x2x7xf32>) outs(%10 : tensor<1x2x7xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %45 = arith.addf %in, %in_35 : f32
      linalg.yield %45 : f32
    } -> tensor<1x2x7xf32>
    %17 = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%16 : tensor<1x2x7xf32>) outs(%10 : tensor<1x2x7xf32>) {
    ^bb0(%in: f32, %out: f32):
      %45 = math.tanh %in : f32
      linalg.yield %45 : f32
    } -> tensor<1x2x7xf32>
    %18 = linalg.generic {indexing_maps = [#map2, #map2, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%arg1, %17 : tensor<1x2x7xf32>, tensor<1x2x7xf32>) outs(%10 : tensor<1x2x7xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %45 = arith.subf %in, %in_35 : f32
      linalg.yield %45 : f32
    } -> tensor<1x2x7xf32>
    %19 = linalg.generic {indexing_maps = [#map2, #map2, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%18, %14 : tensor<1x2x7xf32>, tensor<1x2x7xf32>) outs(%10 : tensor<1x2x7xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %45 = arith.mulf %in, %in_35 : f32
      linalg.yield %45 : f32
    } -> tensor<1x2x7xf32>
    %20 = linalg.generic {indexing_maps = [#map2, #map2, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%19, %17 : tensor<1x2x7xf32>, tensor<1x2x7xf32>) outs(%10 : tensor<1x2x7xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %45 = arith.addf %in, %in_35 : f32
      linalg.yield %45 : f32
    } -> tensor<1x2x7xf32>
    %extracted_slice_19 = tensor.extract_slice %collapsed_8[0, 0] [2, 7] [1, 1] : tensor<2x21xf32> to tensor<2x7xf32>
    %extracted_slice_20 = tensor.extract_slice %collapsed_8[0, 7] [2, 7] [1, 1] : tensor<2x21xf32> to tensor<2x7xf32>
    %extracted_slice_21 = tensor.extract_slice %collapsed_8[0, 14] [2, 7] [1, 1] : tensor<2x21xf32> to tensor<2x7xf32>
    %collapsed_22 = tensor.collapse_shape %20 [[0, 1], [2]] : tensor<1x2x7xf32> into tensor<2x7xf32>
    %21 = linalg.matmul ins(%collapsed_22, %transposed_14 : tensor<2x7xf32>, tensor<7x21xf32>) outs(%7 : tensor<2x21xf32>) -> tensor<2x21xf32>
    %22 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel"]} ins(%21, %cst_1 : tensor<2x21xf32>, tensor<21xf32>) outs(%6 : tensor<2x21xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %45 = arith.addf %in, %in_35 : f32
      linalg.yield %45 : f32
    } -> tensor<2x21xf32>
    %expanded_23 = tensor.expand_shape %22 [[0, 1], [2]] output_shape [1, 2, 21] : tensor<2x21xf32> into tensor<1x2x21xf32>
    %extracted_slice_24 = tensor.extract_slice %expanded_23[0, 0, 0] [1, 2, 7] [1, 1, 1] : tensor<1x2x21xf32> to tensor<1x2x7xf32>
    %extracted_slice_25 = tensor.extract_slice %expanded_23[0, 0, 7] [1, 2, 7] [1, 1, 1] : tensor<1x2x21xf32> to tensor<1x2x7xf32>
    %extracted_slice_26 = tensor.extract_slice %expanded_23[0, 0, 14] [1, 2, 7] [1, 1, 1] : tensor<1x2x21xf32> to tensor<1x2x7xf32>
    %23 = linalg.generic {indexing_maps = [#map2, #map3, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%extracted_slice_24, %extracted_slice_19 : tensor<1x2x7xf32>, tensor<2x7xf32>) outs(%10 : tensor<1x2x7xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %45 = arith.addf %in, %in_35 : f32
      linalg.yield %45 : f32
    } -> tensor<1x2x7xf32>
    %24 = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%23 : tensor<1x2x7xf32>) outs(%10 : tensor<1x2x7xf32>) {
    ^bb0(%in: f32, %out: f32):
      %45 = arith.negf %in : f32
      %46 = math.exp %45 : f32
      %47 = arith.addf %46, %cst_0 : f32
      %48 = arith.divf %cst_0, %47 : f32
      linalg.yield %48 : f32
    } -> tensor<1x2x7xf32>
    %25 = linalg.generic {indexing_maps = [#map2, #map3, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%extracted_slice_25, %extracted_slice_20 : tensor<1x2x7xf32>, tensor<2x7xf32>) outs(%10 : tensor<1x2x7xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %45 = arith.addf %in, %in_35 : f32
      linalg.yield %45 : f32
    } -> tensor<1x2x7xf32>
    %26 = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%25 : tensor<1x2x7xf32>) outs(%10 : tensor<1x2x7xf32>) {
    ^bb0(%in: f32, %out: f32):
      %45 = arith.negf %in : f32
      %46 = math.exp %45 : f32
      %47 = arith.addf %46, %cst_0 : f32
      %48 = arith.divf %cst_0, %47 : f32
      linalg.yield %48 : f32
    } -> tensor<1x2x7xf32>
    %27 = linalg.generic {indexing_maps = [#map2, #map2, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%extracted_slice_26, %24 : tensor<1x2x7xf32>, tensor<1x2x7xf32>) outs(%10 : tensor<1x2x7xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %45 = arith.mulf %in, %in_35 : f32
      linalg.yield %45 : f32
    } -> tensor<1x2x7xf32>
    %28 = linalg.generic {indexing_maps = [#map3, #map2, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%extracted_slice_21, %27 : tensor<2x7xf32>, tensor<1x2x7xf32>) outs(%10 : tensor<1x2x7xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %45 = arith.addf %in, %in_35 : f32
      linalg.yield %45 : f32
    } -> tensor<1x2x7xf32>
    %29 = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%28 : tensor<1x2x7xf32>) outs(%10 : tensor<1x2x7xf32>) {
    ^bb0(%in: f32, %out: f32):
      %45 = math.tanh %in : f32
      linalg.yield %45 : f32
    } -> tensor<1x2x7xf32>
    %30 = linalg.generic {indexing_maps = [#map2, #map2, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%20, %29 : tensor<1x2x7xf32>, tensor<1x2x7xf32>) outs(%10 : tensor<1x2x7xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %45 = arith.subf %in, %in_35 : f32
      linalg.yield %45 : f32
    } -> tensor<1x2x7xf32>
    %31 = linalg.generic {indexing_maps = [#map2, #map2, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%30, %26 : tensor<1x2x7xf32>, tensor<1x2x7xf32>) outs(%10 : tensor<1x2x7xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %45 = arith.mulf %in, %in_35 : f32
      linalg.yield %45 : f32
    } -> tensor<1x2x7xf32>
    %32 = linalg.generic {indexing_maps = [#map2, #map2, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%31, %29 : tensor<1x2x7xf32>, tensor<1x2x7xf32>) outs(%10 : tensor<1x2x7xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %45 = arith.addf %in, %in_35 : f32
      linalg.yield %45 : f32
    } -> tensor<1x2x7xf32>
    %extracted_slice_27 = tensor.extract_slice %collapsed_9[0, 0] [2, 7] [1, 1] : tensor<2x21xf32> to tensor<2x7xf32>
    %extracted_slice_28 = tensor.extract_slice %collapsed_9[0, 7] [2, 7] [1, 1] : tensor<2x21xf32> to tensor<2x7xf32>
    %extracted_slice_29 = tensor.extract_slice %collapsed_9[0, 14] [2, 7] [1, 1] : tensor<2x21xf32> to tensor<2x7xf32>
    %collapsed_30 = tensor.collapse_shape %32 [[0, 1], [2]] : tensor<1x2x7xf32> into tensor<2x7xf32>
    %33 = linalg.matmul ins(%collapsed_30, %transposed_14 : tensor<2x7xf32>, tensor<7x21xf32>) outs(%7 : tensor<2x21xf32>) -> tensor<2x21xf32>
    %34 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel"]} ins(%33, %cst_1 : tensor<2x21xf32>, tensor<21xf32>) outs(%6 : tensor<2x21xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %45 = arith.addf %in, %in_35 : f32
      linalg.yield %45 : f32
    } -> tensor<2x21xf32>
    %expanded_31 = tensor.expand_shape %34 [[0, 1], [2]] output_shape [1, 2, 21] : tensor<2x21xf32> into tensor<1x2x21xf32>
    %extracted_slice_32 = tensor.extract_slice %expanded_31[0, 0, 0] [1, 2, 7] [1, 1, 1] : tensor<1x2x21xf32> to tensor<1x2x7xf32>
    %extracted_slice_33 = tensor.extract_slice %expanded_31[0, 0, 7] [1, 2, 7] [1, 1, 1] : tensor<1x2x21xf32> to tensor<1x2x7xf32>
    %extracted_slice_34 = tensor.extract_slice %expanded_31[0, 0, 14] [1, 2, 7] [1, 1, 1] : tensor<1x2x21xf32> to tensor<1x2x7xf32>
    %35 = linalg.generic {indexing_maps = [#map2, #map3, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%extracted_slice_32, %extracted_slice_27 : tensor<1x2x7xf32>, tensor<2x7xf32>) outs(%10 : tensor<1x2x7xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %45 = arith.addf %in, %in_35 : f32
      linalg.yield %45 : f32
    } -> tensor<1x2x7xf32>
    %36 = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%35 : tensor<1x2x7xf32>) outs(%10 : tensor<1x2x7xf32>) {
    ^bb0(%in: f32, %out: f32):
      %45 = arith.negf %in : f32
      %46 = math.exp %45 : f32
      %47 = arith.addf %46, %cst_0 : f32
      %48 = arith.divf %cst_0, %47 : f32
      linalg.yield %48 : f32
    } -> tensor<1x2x7xf32>
    %37 = linalg.generic {indexing_maps = [#map2, #map3, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%extracted_slice_33, %extracted_slice_28 : tensor<1x2x7xf32>, tensor<2x7xf32>) outs(%10 : tensor<1x2x7xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %45 = arith.addf %in, %in_35 : f32
      linalg.yield %45 : f32
    } -> tensor<1x2x7xf32>
    %38 = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%37 : tensor<1x2x7xf32>) outs(%10 : tensor<1x2x7xf32>) {
    ^bb0(%in: f32, %out: f32):
      %45 = arith.negf %in : f32
      %46 = math.exp %45 : f32
      %47 = arith.addf %46, %cst_0 : f32
      %48 = arith.divf %cst_0, %47 : f32
      linalg.yield %48 : f32
    } -> tensor<1x2x7xf32>
    %39 = linalg.generic {indexing_maps = [#map2, #map2, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%extracted_slice_34, %36 : tensor<1x2x7xf32>, tensor<1x2x7xf32>) outs(%10 : tensor<1x2x7xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %45 = arith.mulf %in, %in_35 : f32
      linalg.yield %45 : f32
    } -> tensor<1x2x7xf32>
    %40 = linalg.generic {indexing_maps = [#map3, #map2, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%extracted_slice_29, %39 : tensor<2x7xf32>, tensor<1x2x7xf32>) outs(%10 : tensor<1x2x7xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %45 = arith.addf %in, %in_35 : f32
      linalg.yield %45 : f32
    } -> tensor<1x2x7xf32>
    %41 = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%40 : tensor<1x2x7xf32>) outs(%10 : tensor<1x2x7xf32>) {
    ^bb0(%in: f32, %out: f32):
      %45 = math.tanh %in : f32
      linalg.yield %45 : f32
    } -> tensor<1x2x7xf32>
    %42 = linalg.generic {indexing_maps = [#map2, #map2, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%32, %41 : tensor<1x2x7xf32>, tensor<1x2x7xf32>) outs(%10 : tensor<1x2x7xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %45 = arith.subf %in, %in_35 : f32
      linalg.yield %45 : f32
    } -> tensor<1x2x7xf32>
    %43 = linalg.generic {indexing_maps = [#map2, #map2, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%42, %38 : tensor<1x2x7xf32>, tensor<1x2x7xf32>) outs(%10 : tensor<1x2x7xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %45 = arith.mulf %in, %in_35 : f32
      linalg.yield %45 : f32
    } -> tensor<1x2x7xf32>
    %44 = linalg.generic {indexing_maps = [#map2, #map2, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%43, %41 : tensor<1x2x7xf32>, tensor<1x2x7xf32>) outs(%10 : tensor<1x2x7xf32>) {
    ^bb0(%in: f32, %in_35: f32, %out: f32):
      %45 = arith.addf %in, %in_35 : f32
      linalg.yield %45 : f32
    } -> tensor<1x2x7xf32>
    %concat = tensor.concat dim(0) %20, %32, %44 : (tensor<1x2x7xf32>, tensor<1x2x7xf32>, tensor<1x2x7xf32>) -> tensor<3x2x7xf32>
    return %concat, %44 : tensor<3x2x7xf32>, tensor<1x2x7xf32>
  }
}

{-#
  dialect_resources: {
    builtin: {
      torch_tensor_21_torch.float32_1: "0x040000008E3CA73D973259BE2A89ACBEF3B0A93E63587BBE7C1E30BD33C4DD3DEF48453CF03682BEB66C9CBEE93F9A3EF6187C3D108CA03E03C001BEC301E43DFD02B1BD01B289BCC7B86BBE53E5023E25BCF43DDC7CFFBB",
      torch_tensor_21_7_torch.float32: "0x04000000BA9CDEBBF6BA91BE714595BEA59AAABC2972683DB8801EBE84A8653EBC866BBE9F97AF3E239E843EB530A3BE79A7C0BD66B68B3C2BE0613DFC96B73D3BE2173ECD77B93C87D83CBE1824373EBAA1B9BE0A6665BEECC5C1BDBC873CBEE26507BE849C9EBE1CA8A4BD7476A53DF5237CBE3DE69EBCA6878A3E41261FBDF11A2C3C7A8E05BD58A89C3DAF17763E1B4FB73E0CCA753E7ABAB73EAFEDDFBC59D7ADBE1A7C37BE6DC4833EA99220BBE85F40BE834B94BEA21AB5BEA354A3BE95029DBDAE40543E523F513E7FA2BABE056D713EF46D97BE89A5A3BDAFEE1CBE131995BDB6FB97BD38A7ADBE3217A7BEA54072BDB82AA03B10D22FBEC7CB113E652DAEBEB0F5D0BCEE2EAA3E65DE1DBE47BFAE3E9A2A0C3E6BA4AEBE5CE0743EA7A532BD7DC62CBE45BF9A3E7D619CBE921F263DF810A2BD8A318A3EE713D83D02F9393E62AF083E0125BABD99CAA2BD74799FBE86B6513E1EA6993EE268843ED68088BE0E188A3CD56A88BE960E55BE1D8761BE7A44043EBEA366BEC61A07BC4141823CF97D793EB44892BE33DA84BE98BC60BE1873873E32200BBEE73AA33E7BF40B3EFD08443DFB6338BB040599BD623D423D4BC1B0BDF70B2EBB3E88453DE15E97BE87DB4ABEA4439C3E7A0C9DBE1A55DEBC716FBF3EC5CF0B3E9A542F3C57B4A7BE98BA3F3EC9D689BE2DBBDBBD55DB01BEA74265BDE378873B6D9D9F3EAF44413D1F55AD3E27C16C3E77B074BE49962D3E07CC88BE120924BE03ACE33D9A97FF3DB72E913E912FF9BD7B9D1E3A4B41473E4926BBBEDDE88B3E3306A0BEBDB2AA3BE79A83BD58D74BBE9D9E4C3D",
      torch_tensor_21_torch.float32: "0x040000000406A03EB146E2BDE0C765BE0B240FBE0BCEBFBE9EB42E3E11E139BE692481BEC6F85EBE4A875E3EC0F64C3E7687943E03630C3E1A4101BE1250D8BD0FAFE43D0F149F3EC476D23DC51F37BECBEF35BE10F7B6BE",
      torch_tensor_21_5_torch.float32: "0x040000005C7339BB6E9F4F3E1E469FBED56A8EBE861115BEAA92CF3D9663F5BB3070993E706309BD37D4CC3D38EFE9BDD62798BD7FE0B8BED32980BE868B1FBE1865653C4102193EEE3A683E943183BE258A28BEF5930C3EE2B1A03ED34D9FBDC8CF903EE98879BDB7D0233DCC39AF3E4F85B3BE53A773BECAF7C3BDD1DD16BE1533A73E5DDE7ABE4C2A32BE0A3387BEC13DB5BEA8ED61BEF858A63ED1B32C3EE6953B3EA5D6A23C416D46BE04F6823DC2AFB4BE56D48BBE4A8747BE0932743E5DED623EFCA52BBE55715FBC6388773EE961C03E889B193E9B24513D44C0813E32E363BE593E903D110996BEE01F86BEADEF47BE891F2F3E81A61B3EF34265BE38DAE93DC378543E086743BD1F716C3C205BB33D9B1B703E8DD0B93E1F2195BE3BD60DBEDC1B183ECD56A03E8E66A83E72C0AA3E2B0D9A3D9C47A8BEE16A0E3DAD2172BE8759B4BE6AF0AB3EA624933E180AC1BE6FE2903D6A6682BD9CC37EBD102B31BE41D6143E183E65BE47E20D3E20BA433EAD888A3E89B7103E0988BFBE9D117BBEB140413EA003A23DCCF596BED7DC5EBE3F0DB63E5065823EDCC128BE6BD2C2BD3E58B8BE"
    }
  }
#-}
