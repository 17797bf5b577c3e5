module @jit__lambda attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<5x2x4xf32>, %arg1: tensor<16x13x1xi32>, %arg2: tensor<16x13x3x1x1xf32>, %arg3: tensor<3x4x2x2xf32>, %arg4: tensor<11x16x2xi32>, %arg5: tensor<11x16x1x1xf32>, %arg6: tensor<2x5x4x3xf32>, %arg7: tensor<11x3x2xi32>, %arg8: tensor<11x3x2x5x4x1xf32>, %arg9: tensor<4x3x4x5xf32>, %arg10: tensor<2xi32>, %arg11: tensor<3x2x1x1xf32>, %arg12: tensor<5x4x3x3xf32>, %arg13: tensor<3x14x2xi32>, %arg14: tensor<2x3x1x14x3xf32>, %arg15: tensor<3x4x5xf32>, %arg16: tensor<1xi32>, %arg17: tensor<1xf32>, %arg18: tensor<2x5xf32>, %arg19: tensor<1xi32>, %arg20: tensor<1x1xf32>, %arg21: tensor<2x5xf32>, %arg22: tensor<4x2x1xi32>, %arg23: tensor<4x2x1xf32>, %arg24: tensor<2x5xf32>, %arg25: tensor<2xi32>, %arg26: tensor<1x2xf32>, %arg27: tensor<5x3x2x5xf32>, %arg28: tensor<14x19x3xi32>, %arg29: tensor<14x3x19xf32>, %arg30: tensor<5x4xf32>, %arg31: tensor<10x5x1xi32>, %arg32: tensor<3x10x5xf32>, %arg33: tensor<5x5xf32>, %arg34: tensor<19x14x2xi32>, %arg35: tensor<19x14x3xf32>) -> (tensor<5x2x4xf32> {jax.result_info = "result[0]"}, tensor<3x4x2x2xf32> {jax.result_info = "result[1]"}, tensor<2x5x4x3xf32> {jax.result_info = "result[2]"}, tensor<4x3x4x5xf32> {jax.result_info = "result[3]"}, tensor<5x4x3x3xf32> {jax.result_info = "result[4]"}, tensor<3x4x5xf32> {jax.result_info = "result[5]"}, tensor<2x5xf32> {jax.result_info = "result[6]"}, tensor<2x5xf32> {jax.result_info = "result[7]"}, tensor<2x5xf32> {jax.result_info = "result[8]"}, tensor<5x3x2x5xf32> {jax.result_info = "result[9]"}, tensor<5x4xf32> {jax.result_info = "result[10]"}, tensor<5x5xf32> {jax.result_info = "result[11]"}) {
    %0 = "stablehlo.scatter"(%arg0, %arg1, %arg2) <{indices_are_sorted = false, scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [2, 3, 4], scatter_dims_to_operand_dims = [0], index_vector_dim = 2>, unique_indices = false}> ({
    ^bb0(%arg36: tensor<f32>, %arg37: tensor<f32>):
      stablehlo.return %arg37 : tensor<f32>
    }) : (tensor<5x2x4xf32>, tensor<16x13x1xi32>, tensor<16x13x3x1x1xf32>) -> tensor<5x2x4xf32>
    %1 = "stablehlo.scatter"(%arg3, %arg4, %arg5) <{indices_are_sorted = false, scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [2, 3], inserted_window_dims = [0, 2], scatter_dims_to_operand_dims = [3, 1], index_vector_dim = 2>, unique_indices = false}> ({
    ^bb0(%arg36: tensor<f32>, %arg37: tensor<f32>):
      stablehlo.return %arg37 : tensor<f32>
    }) : (tensor<3x4x2x2xf32>, tensor<11x16x2xi32>, tensor<11x16x1x1xf32>) -> tensor<3x4x2x2xf32>
    %2 = "stablehlo.scatter"(%arg6, %arg7, %arg8) <{indices_are_sorted = false, scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [2, 3, 4, 5], scatter_dims_to_operand_dims = [3, 1], index_vector_dim = 2>, unique_indices = false}> ({
    ^bb0(%arg36: tensor<f32>, %arg37: tensor<f32>):
      %12 = stablehlo.add %arg36, %arg37 : tensor<f32>
      stablehlo.return %12 : tensor<f32>
    }) : (tensor<2x5x4x3xf32>, tensor<11x3x2xi32>, tensor<11x3x2x5x4x1xf32>) -> tensor<2x5x4x3xf32>
    %3 = "stablehlo.scatter"(%arg9, %arg10, %arg11) <{indices_are_sorted = false, scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [0, 1, 2, 3], scatter_dims_to_operand_dims = [1, 3]>, unique_indices = false}> ({
    ^bb0(%arg36: tensor<f32>, %arg37: tensor<f32>):
      stablehlo.return %arg37 : tensor<f32>
    }) : (tensor<4x3x4x5xf32>, tensor<2xi32>, tensor<3x2x1x1xf32>) -> tensor<4x3x4x5xf32>
    %4 = "stablehlo.scatter"(%arg12, %arg13, %arg14) <{indices_are_sorted = false, scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [0, 2, 4], input_batching_dims = [2], scatter_indices_batching_dims = [0], scatter_dims_to_operand_dims = [0, 3], index_vector_dim = 2>, unique_indices = false}> ({
    ^bb0(%arg36: tensor<f32>, %arg37: tensor<f32>):
      %12 = stablehlo.add %arg36, %arg37 : tensor<f32>
      stablehlo.return %12 : tensor<f32>
    }) : (tensor<5x4x3x3xf32>, tensor<3x14x2xi32>, tensor<2x3x1x14x3xf32>) -> tensor<5x4x3x3xf32>
    %5 = "stablehlo.scatter"(%arg15, %arg16, %arg17) <{indices_are_sorted = false, scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [0], inserted_window_dims = [0, 1], scatter_dims_to_operand_dims = [1]>, unique_indices = false}> ({
    ^bb0(%arg36: tensor<f32>, %arg37: tensor<f32>):
      stablehlo.return %arg37 : tensor<f32>
    }) : (tensor<3x4x5xf32>, tensor<1xi32>, tensor<1xf32>) -> tensor<3x4x5xf32>
    %6 = "stablehlo.scatter"(%arg18, %arg19, %arg20) <{indices_are_sorted = false, scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [0, 1], scatter_dims_to_operand_dims = [1]>, unique_indices = false}> ({
    ^bb0(%arg36: tensor<f32>, %arg37: tensor<f32>):
      stablehlo.return %arg37 : tensor<f32>
    }) : (tensor<2x5xf32>, tensor<1xi32>, tensor<1x1xf32>) -> tensor<2x5xf32>
    %7 = "stablehlo.scatter"(%arg21, %arg22, %arg23) <{indices_are_sorted = false, scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [2], input_batching_dims = [0], scatter_indices_batching_dims = [1], scatter_dims_to_operand_dims = [1], index_vector_dim = 2>, unique_indices = false}> ({
    ^bb0(%arg36: tensor<f32>, %arg37: tensor<f32>):
      %12 = stablehlo.maximum %arg36, %arg37 : tensor<f32>
      stablehlo.return %12 : tensor<f32>
    }) : (tensor<2x5xf32>, tensor<4x2x1xi32>, tensor<4x2x1xf32>) -> tensor<2x5xf32>
    %8 = "stablehlo.scatter"(%arg24, %arg25, %arg26) <{indices_are_sorted = false, scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [0, 1], scatter_dims_to_operand_dims = [1, 0]>, unique_indices = false}> ({
    ^bb0(%arg36: tensor<f32>, %arg37: tensor<f32>):
      %12 = stablehlo.add %arg36, %arg37 : tensor<f32>
      stablehlo.return %12 : tensor<f32>
    }) : (tensor<2x5xf32>, tensor<2xi32>, tensor<1x2xf32>) -> tensor<2x5xf32>
    %9 = "stablehlo.scatter"(%arg27, %arg28, %arg29) <{indices_are_sorted = false, scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0, 2, 3], scatter_dims_to_operand_dims = [3, 1, 2], index_vector_dim = 2>, unique_indices = false}> ({
    ^bb0(%arg36: tensor<f32>, %arg37: tensor<f32>):
      %12 = stablehlo.add %arg36, %arg37 : tensor<f32>
      stablehlo.return %12 : tensor<f32>
    }) : (tensor<5x3x2x5xf32>, tensor<14x19x3xi32>, tensor<14x3x19xf32>) -> tensor<5x3x2x5xf32>
    %10 = "stablehlo.scatter"(%arg30, %arg31, %arg32) <{indices_are_sorted = false, scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [0], input_batching_dims = [0], scatter_indices_batching_dims = [1], scatter_dims_to_operand_dims = [1], index_vector_dim = 2>, unique_indices = false}> ({
    ^bb0(%arg36: tensor<f32>, %arg37: tensor<f32>):
      %12 = stablehlo.add %arg36, %arg37 : tensor<f32>
      stablehlo.return %12 : tensor<f32>
    }) : (tensor<5x4xf32>, tensor<10x5x1xi32>, tensor<3x10x5xf32>) -> tensor<5x4xf32>
    %11 = "stablehlo.scatter"(%arg33, %arg34, %arg35) <{indices_are_sorted = false, scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [2], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0, 1], index_vector_dim = 2>, unique_indices = false}> ({
    ^bb0(%arg36: tensor<f32>, %arg37: tensor<f32>):
      %12 = stablehlo.add %arg36, %arg37 : tensor<f32>
      stablehlo.return %12 : tensor<f32>
    }) : (tensor<5x5xf32>, tensor<19x14x2xi32>, tensor<19x14x3xf32>) -> tensor<5x5xf32>
    return %0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11 : tensor<5x2x4xf32>, tensor<3x4x2x2xf32>, tensor<2x5x4x3xf32>, tensor<4x3x4x5xf32>, tensor<5x4x3x3xf32>, tensor<3x4x5xf32>, tensor<2x5xf32>, tensor<2x5xf32>, tensor<2x5xf32>, tensor<5x3x2x5xf32>, tensor<5x4xf32>, tensor<5x5xf32>
  }
}
