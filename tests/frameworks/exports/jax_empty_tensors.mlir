module @jit_empty_tensors attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<0x40xf32>, %arg1: tensor<40x24xf32>, %arg2: tensor<9x0xf32>, %arg3: tensor<0xi32>) -> (tensor<0x24xf32> {jax.result_info = "result[0][0]"}, tensor<9x40xf32> {jax.result_info = "result[0][1]"}, tensor<5x24xf32> {jax.result_info = "result[0][2]"}, tensor<40x0xf32> {jax.result_info = "result[0][3]"}, tensor<1x1x2x38xf32> {jax.result_info = "result[1]"}, tensor<0x24xf32> {jax.result_info = "result[2][0]"}, tensor<40x24xf32> {jax.result_info = "result[2][1]"}, tensor<9x0xf32> {jax.result_info = "result[2][2]"}, tensor<0x40xf32> {jax.result_info = "result[2][3]"}, tensor<0x2xf32> {jax.result_info = "result[2][4][0]"}, tensor<0x2xi32> {jax.result_info = "result[2][4][1]"}, tensor<0x40xcomplex<f32>> {jax.result_info = "result[2][5]"}, tensor<9xf32> {jax.result_info = "result[3]"}, tensor<f32> {jax.result_info = "result[4]"}) {
    %0 = stablehlo.dot_general %arg0, %arg1, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<0x40xf32>, tensor<40x24xf32>) -> tensor<0x24xf32>
    %1 = stablehlo.dot_general %arg2, %arg0, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<9x0xf32>, tensor<0x40xf32>) -> tensor<9x40xf32>
    %c = stablehlo.constant dense<2> : tensor<i32>
    %2 = call @_pad(%arg0, %c) : (tensor<0x40xf32>, tensor<i32>) -> tensor<5x40xf32>
    %3 = stablehlo.dot_general %2, %arg1, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<5x40xf32>, tensor<40x24xf32>) -> tensor<5x24xf32>
    %cst = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %4 = stablehlo.reduce(%arg0 init: %cst) applies stablehlo.maximum across dimensions = [1] : (tensor<0x40xf32>, tensor<f32>) -> tensor<0xf32>
    %cst_0 = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %5 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<0xf32>
    %6 = stablehlo.maximum %5, %4 : tensor<0xf32>
    %7 = stablehlo.broadcast_in_dim %6, dims = [0] : (tensor<0xf32>) -> tensor<0x1xf32>
    %8 = stablehlo.broadcast_in_dim %7, dims = [0, 1] : (tensor<0x1xf32>) -> tensor<0x40xf32>
    %9 = stablehlo.subtract %arg0, %8 : tensor<0x40xf32>
    %10 = stablehlo.exponential %9 : tensor<0x40xf32>
    %cst_1 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %11 = stablehlo.reduce(%10 init: %cst_1) applies stablehlo.add across dimensions = [1] : (tensor<0x40xf32>, tensor<f32>) -> tensor<0xf32>
    %12 = stablehlo.broadcast_in_dim %11, dims = [0] : (tensor<0xf32>) -> tensor<0x1xf32>
    %13 = stablehlo.broadcast_in_dim %12, dims = [0, 1] : (tensor<0x1xf32>) -> tensor<0x40xf32>
    %14 = stablehlo.divide %10, %13 : tensor<0x40xf32>
    %15 = stablehlo.transpose %14, dims = [1, 0] : (tensor<0x40xf32>) -> tensor<40x0xf32>
    %16 = stablehlo.broadcast_in_dim %arg0, dims = [2, 3] : (tensor<0x40xf32>) -> tensor<1x1x0x40xf32>
    %17 = stablehlo.slice %arg1 [0:3, 0:3] : (tensor<40x24xf32>) -> tensor<3x3xf32>
    %18 = stablehlo.broadcast_in_dim %17, dims = [2, 3] : (tensor<3x3xf32>) -> tensor<1x1x3x3xf32>
    %19 = stablehlo.convolution(%16, %18) dim_numbers = [b, f, 0, 1]x[o, i, 0, 1]->[b, f, 0, 1], window = {stride = [1, 1], pad = [[2, 2], [0, 0]], lhs_dilate = [1, 1], rhs_dilate = [1, 1], reverse = [false, false]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64, precision_config = [#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>]} : (tensor<1x1x0x40xf32>, tensor<1x1x3x3xf32>) -> tensor<1x1x2x38xf32>
    %c_2 = stablehlo.constant dense<0> : tensor<i32>
    %20 = stablehlo.broadcast_in_dim %c_2, dims = [] : (tensor<i32>) -> tensor<0xi32>
    %21 = stablehlo.compare LT, %arg3, %20, SIGNED : (tensor<0xi32>, tensor<0xi32>) -> tensor<0xi1>
    %c_3 = stablehlo.constant dense<40> : tensor<i32>
    %22 = stablehlo.broadcast_in_dim %c_3, dims = [] : (tensor<i32>) -> tensor<0xi32>
    %23 = stablehlo.add %arg3, %22 : tensor<0xi32>
    %24 = stablehlo.select %21, %23, %arg3 : tensor<0xi1>, tensor<0xi32>
    %25 = stablehlo.broadcast_in_dim %24, dims = [0] : (tensor<0xi32>) -> tensor<0x1xi32>
    %cst_4 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %26 = stablehlo.broadcast_in_dim %cst_4, dims = [] : (tensor<f32>) -> tensor<0x24xf32>
    %c_5 = stablehlo.constant dense<0> : tensor<i32>
    %27 = stablehlo.broadcast_in_dim %c_5, dims = [] : (tensor<i32>) -> tensor<0xi32>
    %28 = stablehlo.compare LT, %arg3, %27, SIGNED : (tensor<0xi32>, tensor<0xi32>) -> tensor<0xi1>
    %c_6 = stablehlo.constant dense<40> : tensor<i32>
    %29 = stablehlo.broadcast_in_dim %c_6, dims = [] : (tensor<i32>) -> tensor<0xi32>
    %30 = stablehlo.add %arg3, %29 : tensor<0xi32>
    %31 = stablehlo.select %28, %30, %arg3 : tensor<0xi1>, tensor<0xi32>
    %32 = stablehlo.broadcast_in_dim %31, dims = [0] : (tensor<0xi32>) -> tensor<0x1xi32>
    %33 = call @sort(%arg2) : (tensor<9x0xf32>) -> tensor<9x0xf32>
    %34 = call @cumsum(%arg0) : (tensor<0x40xf32>) -> tensor<0x40xf32>
    %values, %indices = chlo.top_k(%arg0, k = 2) : tensor<0x40xf32> -> (tensor<0x2xf32>, tensor<0x2xi32>)
    %35 = call @fft(%arg0) : (tensor<0x40xf32>) -> tensor<0x40xcomplex<f32>>
    %cst_7 = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %36 = stablehlo.reduce(%arg2 init: %cst_7) applies stablehlo.maximum across dimensions = [1] : (tensor<9x0xf32>, tensor<f32>) -> tensor<9xf32>
    %cst_8 = stablehlo.constant dense<3.000000e+00> : tensor<f32>
    %37 = stablehlo.broadcast_in_dim %cst_8, dims = [] : (tensor<f32>) -> tensor<9xf32>
    %38 = stablehlo.maximum %37, %36 : tensor<9xf32>
    %cst_9 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %39 = stablehlo.reduce(%arg0 init: %cst_9) applies stablehlo.add across dimensions = [0, 1] : (tensor<0x40xf32>, tensor<f32>) -> tensor<f32>
    return %0, %1, %3, %15, %19, %26, %arg1, %33, %34, %values, %indices, %35, %38, %39 : tensor<0x24xf32>, tensor<9x40xf32>, tensor<5x24xf32>, tensor<40x0xf32>, tensor<1x1x2x38xf32>, tensor<0x24xf32>, tensor<40x24xf32>, tensor<9x0xf32>, tensor<0x40xf32>, tensor<0x2xf32>, tensor<0x2xi32>, tensor<0x40xcomplex<f32>>, tensor<9xf32>, tensor<f32>
  }
  func.func private @_pad(%arg0: tensor<0x40xf32>, %arg1: tensor<i32>) -> tensor<5x40xf32> {
    %0 = stablehlo.convert %arg1 : (tensor<i32>) -> tensor<f32>
    %1 = stablehlo.pad %arg0, %0, low = [3, 0], high = [2, 0], interior = [0, 0] : (tensor<0x40xf32>, tensor<f32>) -> tensor<5x40xf32>
    return %1 : tensor<5x40xf32>
  }
  func.func private @sort(%arg0: tensor<9x0xf32>) -> tensor<9x0xf32> {
    %0 = "stablehlo.sort"(%arg0) <{dimension = 1 : i64, is_stable = true}> ({
    ^bb0(%arg1: tensor<f32>, %arg2: tensor<f32>):
      %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
      %1 = stablehlo.compare EQ, %arg1, %cst, FLOAT : (tensor<f32>, tensor<f32>) -> tensor<i1>
      %cst_0 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
      %2 = stablehlo.select %1, %cst_0, %arg1 : tensor<i1>, tensor<f32>
      %3 = stablehlo.compare NE, %arg1, %arg1, FLOAT : (tensor<f32>, tensor<f32>) -> tensor<i1>
      %cst_1 = stablehlo.constant dense<0x7FC00000> : tensor<f32>
      %4 = stablehlo.select %3, %cst_1, %2 : tensor<i1>, tensor<f32>
      %cst_2 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
      %5 = stablehlo.compare EQ, %arg2, %cst_2, FLOAT : (tensor<f32>, tensor<f32>) -> tensor<i1>
      %cst_3 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
      %6 = stablehlo.select %5, %cst_3, %arg2 : tensor<i1>, tensor<f32>
      %7 = stablehlo.compare NE, %arg2, %arg2, FLOAT : (tensor<f32>, tensor<f32>) -> tensor<i1>
      %cst_4 = stablehlo.constant dense<0x7FC00000> : tensor<f32>
      %8 = stablehlo.select %7, %cst_4, %6 : tensor<i1>, tensor<f32>
      %9 = stablehlo.compare LT, %4, %8, TOTALORDER : (tensor<f32>, tensor<f32>) -> tensor<i1>
      stablehlo.return %9 : tensor<i1>
    }) : (tensor<9x0xf32>) -> tensor<9x0xf32>
    return %0 : tensor<9x0xf32>
  }
  func.func private @cumsum(%arg0: tensor<0x40xf32>) -> tensor<0x40xf32> {
    %0 = call @cumsum_0(%arg0) : (tensor<0x40xf32>) -> tensor<0x40xf32>
    return %0 : tensor<0x40xf32>
  }
  func.func private @cumsum_0(%arg0: tensor<0x40xf32>) -> tensor<0x40xf32> {
    return %arg0 : tensor<0x40xf32>
  }
  func.func private @fft(%arg0: tensor<0x40xf32>) -> tensor<0x40xcomplex<f32>> {
    %0 = stablehlo.convert %arg0 : (tensor<0x40xf32>) -> tensor<0x40xcomplex<f32>>
    %1 = stablehlo.fft %0, type = FFT, length = [40] : (tensor<0x40xcomplex<f32>>) -> tensor<0x40xcomplex<f32>>
    return %1 : tensor<0x40xcomplex<f32>>
  }
}
