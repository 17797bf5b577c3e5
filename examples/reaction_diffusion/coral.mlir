module @jit_advance attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<144x216xf32>, %arg1: tensor<144x216xf32>) -> (tensor<144x216xf32> {jax.result_info = "result[0]"}, tensor<144x216xf32> {jax.result_info = "result[1]"}, tensor<144x216x3xui8> {jax.result_info = "result[2]"}) {
    %cst = stablehlo.constant dense<[2.550000e+02, 1.400000e+02, 1.000000e+02]> : tensor<3xf32>
    %cst_0 = stablehlo.constant dense<[1.000000e+01, 3.000000e+01, 7.000000e+01]> : tensor<3xf32>
    %c = stablehlo.constant dense<0> : tensor<i32>
    %0:3 = stablehlo.while(%iterArg = %c, %iterArg_4 = %arg0, %iterArg_5 = %arg1) : tensor<i32>, tensor<144x216xf32>, tensor<144x216xf32>
    cond {
      %c_6 = stablehlo.constant dense<100> : tensor<i32>
      %14 = stablehlo.compare LT, %iterArg, %c_6, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %14 : tensor<i1>
    } do {
      %14:2 = func.call @closed_call(%iterArg_4, %iterArg_5) : (tensor<144x216xf32>, tensor<144x216xf32>) -> (tensor<144x216xf32>, tensor<144x216xf32>)
      %c_6 = stablehlo.constant dense<1> : tensor<i32>
      %15 = stablehlo.add %iterArg, %c_6 : tensor<i32>
      stablehlo.return %15, %14#0, %14#1 : tensor<i32>, tensor<144x216xf32>, tensor<144x216xf32>
    }
    %cst_1 = stablehlo.constant dense<3.000000e+00> : tensor<f32>
    %1 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f32>) -> tensor<144x216xf32>
    %2 = stablehlo.multiply %1, %0#2 : tensor<144x216xf32>
    %c_2 = stablehlo.constant dense<0> : tensor<i32>
    %c_3 = stablehlo.constant dense<1> : tensor<i32>
    %3 = call @clip(%2, %c_2, %c_3) : (tensor<144x216xf32>, tensor<i32>, tensor<i32>) -> tensor<144x216xf32>
    %4 = stablehlo.broadcast_in_dim %3, dims = [0, 1] : (tensor<144x216xf32>) -> tensor<144x216x1xf32>
    %5 = stablehlo.subtract %cst, %cst_0 : tensor<3xf32>
    %6 = stablehlo.broadcast_in_dim %5, dims = [2] : (tensor<3xf32>) -> tensor<1x1x3xf32>
    %7 = stablehlo.broadcast_in_dim %4, dims = [0, 1, 2] : (tensor<144x216x1xf32>) -> tensor<144x216x3xf32>
    %8 = stablehlo.broadcast_in_dim %6, dims = [0, 1, 2] : (tensor<1x1x3xf32>) -> tensor<144x216x3xf32>
    %9 = stablehlo.multiply %7, %8 : tensor<144x216x3xf32>
    %10 = stablehlo.broadcast_in_dim %cst_0, dims = [2] : (tensor<3xf32>) -> tensor<1x1x3xf32>
    %11 = stablehlo.broadcast_in_dim %10, dims = [0, 1, 2] : (tensor<1x1x3xf32>) -> tensor<144x216x3xf32>
    %12 = stablehlo.add %11, %9 : tensor<144x216x3xf32>
    %13 = stablehlo.convert %12 : (tensor<144x216x3xf32>) -> tensor<144x216x3xui8>
    return %0#1, %0#2, %13 : tensor<144x216xf32>, tensor<144x216xf32>, tensor<144x216x3xui8>
  }
  func.func private @closed_call(%arg0: tensor<144x216xf32>, %arg1: tensor<144x216xf32>) -> (tensor<144x216xf32>, tensor<144x216xf32>) {
    %0 = stablehlo.multiply %arg0, %arg1 : tensor<144x216xf32>
    %1 = stablehlo.multiply %0, %arg1 : tensor<144x216xf32>
    %2 = call @_roll_static(%arg0) : (tensor<144x216xf32>) -> tensor<144x216xf32>
    %3 = call @_roll_static_0(%arg0) : (tensor<144x216xf32>) -> tensor<144x216xf32>
    %4 = stablehlo.add %2, %3 : tensor<144x216xf32>
    %5 = call @_roll_static_1(%arg0) : (tensor<144x216xf32>) -> tensor<144x216xf32>
    %6 = stablehlo.add %4, %5 : tensor<144x216xf32>
    %7 = call @_roll_static_2(%arg0) : (tensor<144x216xf32>) -> tensor<144x216xf32>
    %8 = stablehlo.add %6, %7 : tensor<144x216xf32>
    %cst = stablehlo.constant dense<4.000000e+00> : tensor<f32>
    %9 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<144x216xf32>
    %10 = stablehlo.multiply %9, %arg0 : tensor<144x216xf32>
    %11 = stablehlo.subtract %8, %10 : tensor<144x216xf32>
    %cst_0 = stablehlo.constant dense<2.000000e-01> : tensor<f32>
    %12 = stablehlo.broadcast_in_dim %cst_0, dims = [] : (tensor<f32>) -> tensor<144x216xf32>
    %13 = stablehlo.multiply %12, %11 : tensor<144x216xf32>
    %14 = stablehlo.add %arg0, %13 : tensor<144x216xf32>
    %15 = stablehlo.subtract %14, %1 : tensor<144x216xf32>
    %cst_1 = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %16 = stablehlo.broadcast_in_dim %cst_1, dims = [] : (tensor<f32>) -> tensor<144x216xf32>
    %17 = stablehlo.subtract %16, %arg0 : tensor<144x216xf32>
    %cst_2 = stablehlo.constant dense<5.450000e-02> : tensor<f32>
    %18 = stablehlo.broadcast_in_dim %cst_2, dims = [] : (tensor<f32>) -> tensor<144x216xf32>
    %19 = stablehlo.multiply %18, %17 : tensor<144x216xf32>
    %20 = stablehlo.add %15, %19 : tensor<144x216xf32>
    %21 = call @_roll_static(%arg1) : (tensor<144x216xf32>) -> tensor<144x216xf32>
    %22 = call @_roll_static_0(%arg1) : (tensor<144x216xf32>) -> tensor<144x216xf32>
    %23 = stablehlo.add %21, %22 : tensor<144x216xf32>
    %24 = call @_roll_static_1(%arg1) : (tensor<144x216xf32>) -> tensor<144x216xf32>
    %25 = stablehlo.add %23, %24 : tensor<144x216xf32>
    %26 = call @_roll_static_2(%arg1) : (tensor<144x216xf32>) -> tensor<144x216xf32>
    %27 = stablehlo.add %25, %26 : tensor<144x216xf32>
    %cst_3 = stablehlo.constant dense<4.000000e+00> : tensor<f32>
    %28 = stablehlo.broadcast_in_dim %cst_3, dims = [] : (tensor<f32>) -> tensor<144x216xf32>
    %29 = stablehlo.multiply %28, %arg1 : tensor<144x216xf32>
    %30 = stablehlo.subtract %27, %29 : tensor<144x216xf32>
    %cst_4 = stablehlo.constant dense<1.000000e-01> : tensor<f32>
    %31 = stablehlo.broadcast_in_dim %cst_4, dims = [] : (tensor<f32>) -> tensor<144x216xf32>
    %32 = stablehlo.multiply %31, %30 : tensor<144x216xf32>
    %33 = stablehlo.add %arg1, %32 : tensor<144x216xf32>
    %34 = stablehlo.add %33, %1 : tensor<144x216xf32>
    %cst_5 = stablehlo.constant dense<1.165000e-01> : tensor<f32>
    %35 = stablehlo.broadcast_in_dim %cst_5, dims = [] : (tensor<f32>) -> tensor<144x216xf32>
    %36 = stablehlo.multiply %35, %arg1 : tensor<144x216xf32>
    %37 = stablehlo.subtract %34, %36 : tensor<144x216xf32>
    return %20, %37 : tensor<144x216xf32>, tensor<144x216xf32>
  }
  func.func private @_roll_static(%arg0: tensor<144x216xf32>) -> tensor<144x216xf32> {
    %0 = stablehlo.slice %arg0 [143:144, 0:216] : (tensor<144x216xf32>) -> tensor<1x216xf32>
    %1 = stablehlo.slice %arg0 [0:143, 0:216] : (tensor<144x216xf32>) -> tensor<143x216xf32>
    %2 = stablehlo.concatenate %0, %1, dim = 0 : (tensor<1x216xf32>, tensor<143x216xf32>) -> tensor<144x216xf32>
    return %2 : tensor<144x216xf32>
  }
  func.func private @_roll_static_0(%arg0: tensor<144x216xf32>) -> tensor<144x216xf32> {
    %0 = stablehlo.slice %arg0 [1:144, 0:216] : (tensor<144x216xf32>) -> tensor<143x216xf32>
    %1 = stablehlo.slice %arg0 [0:1, 0:216] : (tensor<144x216xf32>) -> tensor<1x216xf32>
    %2 = stablehlo.concatenate %0, %1, dim = 0 : (tensor<143x216xf32>, tensor<1x216xf32>) -> tensor<144x216xf32>
    return %2 : tensor<144x216xf32>
  }
  func.func private @_roll_static_1(%arg0: tensor<144x216xf32>) -> tensor<144x216xf32> {
    %0 = stablehlo.slice %arg0 [0:144, 215:216] : (tensor<144x216xf32>) -> tensor<144x1xf32>
    %1 = stablehlo.slice %arg0 [0:144, 0:215] : (tensor<144x216xf32>) -> tensor<144x215xf32>
    %2 = stablehlo.concatenate %0, %1, dim = 1 : (tensor<144x1xf32>, tensor<144x215xf32>) -> tensor<144x216xf32>
    return %2 : tensor<144x216xf32>
  }
  func.func private @_roll_static_2(%arg0: tensor<144x216xf32>) -> tensor<144x216xf32> {
    %0 = stablehlo.slice %arg0 [0:144, 1:216] : (tensor<144x216xf32>) -> tensor<144x215xf32>
    %1 = stablehlo.slice %arg0 [0:144, 0:1] : (tensor<144x216xf32>) -> tensor<144x1xf32>
    %2 = stablehlo.concatenate %0, %1, dim = 1 : (tensor<144x215xf32>, tensor<144x1xf32>) -> tensor<144x216xf32>
    return %2 : tensor<144x216xf32>
  }
  func.func private @clip(%arg0: tensor<144x216xf32>, %arg1: tensor<i32>, %arg2: tensor<i32>) -> tensor<144x216xf32> {
    %0 = stablehlo.convert %arg1 : (tensor<i32>) -> tensor<f32>
    %1 = stablehlo.broadcast_in_dim %0, dims = [] : (tensor<f32>) -> tensor<144x216xf32>
    %2 = stablehlo.maximum %1, %arg0 : tensor<144x216xf32>
    %3 = stablehlo.convert %arg2 : (tensor<i32>) -> tensor<f32>
    %4 = stablehlo.broadcast_in_dim %3, dims = [] : (tensor<f32>) -> tensor<144x216xf32>
    %5 = stablehlo.minimum %4, %2 : tensor<144x216xf32>
    return %5 : tensor<144x216xf32>
  }
}
