module @jit_cumulative attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<3x37xf32>, %arg1: tensor<1500xi32>) -> (tensor<1500xi32> {jax.result_info = "result[0]"}, tensor<3x37xf32> {jax.result_info = "result[1]"}, tensor<3x37xf32> {jax.result_info = "result[2]"}, tensor<3x37xf32> {jax.result_info = "result[3]"}, tensor<9xf32> {jax.result_info = "result[4][0]"}, tensor<9xf32> {jax.result_info = "result[4][1]"}) {
    %0 = stablehlo.slice %arg0 [0:1, 0:9] : (tensor<3x37xf32>) -> tensor<1x9xf32>
    %1 = stablehlo.reshape %0 : (tensor<1x9xf32>) -> tensor<9xf32>
    %2 = stablehlo.slice %arg0 [1:2, 0:9] : (tensor<3x37xf32>) -> tensor<1x9xf32>
    %3 = stablehlo.reshape %2 : (tensor<1x9xf32>) -> tensor<9xf32>
    %4 = stablehlo.slice %1 [0:8:2] : (tensor<9xf32>) -> tensor<4xf32>
    %5 = stablehlo.slice %3 [0:8:2] : (tensor<9xf32>) -> tensor<4xf32>
    %6 = stablehlo.slice %1 [1:9:2] : (tensor<9xf32>) -> tensor<4xf32>
    %7 = stablehlo.slice %3 [1:9:2] : (tensor<9xf32>) -> tensor<4xf32>
    %8 = stablehlo.multiply %4, %6 : tensor<4xf32>
    %9 = stablehlo.multiply %5, %6 : tensor<4xf32>
    %10 = stablehlo.add %9, %7 : tensor<4xf32>
    %11 = stablehlo.slice %8 [0:3:2] : (tensor<4xf32>) -> tensor<2xf32>
    %12 = stablehlo.slice %10 [0:3:2] : (tensor<4xf32>) -> tensor<2xf32>
    %13 = stablehlo.slice %8 [1:4:2] : (tensor<4xf32>) -> tensor<2xf32>
    %14 = stablehlo.slice %10 [1:4:2] : (tensor<4xf32>) -> tensor<2xf32>
    %15 = stablehlo.multiply %11, %13 : tensor<2xf32>
    %16 = stablehlo.multiply %12, %13 : tensor<2xf32>
    %17 = stablehlo.add %16, %14 : tensor<2xf32>
    %18 = stablehlo.slice %15 [0:1:2] : (tensor<2xf32>) -> tensor<1xf32>
    %19 = stablehlo.slice %17 [0:1:2] : (tensor<2xf32>) -> tensor<1xf32>
    %20 = stablehlo.slice %15 [1:2:2] : (tensor<2xf32>) -> tensor<1xf32>
    %21 = stablehlo.slice %17 [1:2:2] : (tensor<2xf32>) -> tensor<1xf32>
    %22 = stablehlo.multiply %18, %20 : tensor<1xf32>
    %23 = stablehlo.multiply %19, %20 : tensor<1xf32>
    %24 = stablehlo.add %23, %21 : tensor<1xf32>
    %25 = stablehlo.slice %22 [0:0] : (tensor<1xf32>) -> tensor<0xf32>
    %26 = stablehlo.slice %24 [0:0] : (tensor<1xf32>) -> tensor<0xf32>
    %27 = stablehlo.slice %15 [2:2:2] : (tensor<2xf32>) -> tensor<0xf32>
    %28 = stablehlo.slice %17 [2:2:2] : (tensor<2xf32>) -> tensor<0xf32>
    %29 = stablehlo.multiply %25, %27 : tensor<0xf32>
    %30 = stablehlo.multiply %26, %27 : tensor<0xf32>
    %31 = stablehlo.add %30, %28 : tensor<0xf32>
    %32 = stablehlo.slice %15 [0:1] : (tensor<2xf32>) -> tensor<1xf32>
    %33 = stablehlo.concatenate %32, %29, dim = 0 : (tensor<1xf32>, tensor<0xf32>) -> tensor<1xf32>
    %34 = stablehlo.slice %17 [0:1] : (tensor<2xf32>) -> tensor<1xf32>
    %35 = stablehlo.concatenate %34, %31, dim = 0 : (tensor<1xf32>, tensor<0xf32>) -> tensor<1xf32>
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %36 = stablehlo.pad %33, %cst, low = [0], high = [1], interior = [1] : (tensor<1xf32>, tensor<f32>) -> tensor<2xf32>
    %cst_0 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %37 = stablehlo.pad %22, %cst_0, low = [1], high = [0], interior = [1] : (tensor<1xf32>, tensor<f32>) -> tensor<2xf32>
    %38 = stablehlo.add %36, %37 : tensor<2xf32>
    %cst_1 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %39 = stablehlo.pad %35, %cst_1, low = [0], high = [1], interior = [1] : (tensor<1xf32>, tensor<f32>) -> tensor<2xf32>
    %cst_2 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %40 = stablehlo.pad %24, %cst_2, low = [1], high = [0], interior = [1] : (tensor<1xf32>, tensor<f32>) -> tensor<2xf32>
    %41 = stablehlo.add %39, %40 : tensor<2xf32>
    %42 = stablehlo.slice %38 [0:1] : (tensor<2xf32>) -> tensor<1xf32>
    %43 = stablehlo.slice %41 [0:1] : (tensor<2xf32>) -> tensor<1xf32>
    %44 = stablehlo.slice %8 [2:4:2] : (tensor<4xf32>) -> tensor<1xf32>
    %45 = stablehlo.slice %10 [2:4:2] : (tensor<4xf32>) -> tensor<1xf32>
    %46 = stablehlo.multiply %42, %44 : tensor<1xf32>
    %47 = stablehlo.multiply %43, %44 : tensor<1xf32>
    %48 = stablehlo.add %47, %45 : tensor<1xf32>
    %49 = stablehlo.slice %8 [0:1] : (tensor<4xf32>) -> tensor<1xf32>
    %50 = stablehlo.concatenate %49, %46, dim = 0 : (tensor<1xf32>, tensor<1xf32>) -> tensor<2xf32>
    %51 = stablehlo.slice %10 [0:1] : (tensor<4xf32>) -> tensor<1xf32>
    %52 = stablehlo.concatenate %51, %48, dim = 0 : (tensor<1xf32>, tensor<1xf32>) -> tensor<2xf32>
    %cst_3 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %53 = stablehlo.pad %50, %cst_3, low = [0], high = [1], interior = [1] : (tensor<2xf32>, tensor<f32>) -> tensor<4xf32>
    %cst_4 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %54 = stablehlo.pad %38, %cst_4, low = [1], high = [0], interior = [1] : (tensor<2xf32>, tensor<f32>) -> tensor<4xf32>
    %55 = stablehlo.add %53, %54 : tensor<4xf32>
    %cst_5 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %56 = stablehlo.pad %52, %cst_5, low = [0], high = [1], interior = [1] : (tensor<2xf32>, tensor<f32>) -> tensor<4xf32>
    %cst_6 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %57 = stablehlo.pad %41, %cst_6, low = [1], high = [0], interior = [1] : (tensor<2xf32>, tensor<f32>) -> tensor<4xf32>
    %58 = stablehlo.add %56, %57 : tensor<4xf32>
    %59 = stablehlo.slice %1 [2:9:2] : (tensor<9xf32>) -> tensor<4xf32>
    %60 = stablehlo.slice %3 [2:9:2] : (tensor<9xf32>) -> tensor<4xf32>
    %61 = stablehlo.multiply %55, %59 : tensor<4xf32>
    %62 = stablehlo.multiply %58, %59 : tensor<4xf32>
    %63 = stablehlo.add %62, %60 : tensor<4xf32>
    %64 = stablehlo.slice %1 [0:1] : (tensor<9xf32>) -> tensor<1xf32>
    %65 = stablehlo.concatenate %64, %61, dim = 0 : (tensor<1xf32>, tensor<4xf32>) -> tensor<5xf32>
    %66 = stablehlo.slice %3 [0:1] : (tensor<9xf32>) -> tensor<1xf32>
    %67 = stablehlo.concatenate %66, %63, dim = 0 : (tensor<1xf32>, tensor<4xf32>) -> tensor<5xf32>
    %cst_7 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %68 = stablehlo.pad %65, %cst_7, low = [0], high = [0], interior = [1] : (tensor<5xf32>, tensor<f32>) -> tensor<9xf32>
    %cst_8 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %69 = stablehlo.pad %55, %cst_8, low = [1], high = [1], interior = [1] : (tensor<4xf32>, tensor<f32>) -> tensor<9xf32>
    %70 = stablehlo.add %68, %69 : tensor<9xf32>
    %cst_9 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %71 = stablehlo.pad %67, %cst_9, low = [0], high = [0], interior = [1] : (tensor<5xf32>, tensor<f32>) -> tensor<9xf32>
    %cst_10 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %72 = stablehlo.pad %58, %cst_10, low = [1], high = [1], interior = [1] : (tensor<4xf32>, tensor<f32>) -> tensor<9xf32>
    %73 = stablehlo.add %71, %72 : tensor<9xf32>
    %74 = call @cumsum(%arg1) : (tensor<1500xi32>) -> tensor<1500xi32>
    %75 = call @cumprod(%arg0) : (tensor<3x37xf32>) -> tensor<3x37xf32>
    %76 = call @cummax(%arg0) : (tensor<3x37xf32>) -> tensor<3x37xf32>
    %77 = call @cumlogsumexp(%arg0) : (tensor<3x37xf32>) -> tensor<3x37xf32>
    return %74, %75, %76, %77, %70, %73 : tensor<1500xi32>, tensor<3x37xf32>, tensor<3x37xf32>, tensor<3x37xf32>, tensor<9xf32>, tensor<9xf32>
  }
  func.func private @cumsum(%arg0: tensor<1500xi32>) -> tensor<1500xi32> {
    %0 = call @cumsum_0(%arg0) : (tensor<1500xi32>) -> tensor<1500xi32>
    return %0 : tensor<1500xi32>
  }
  func.func private @cumsum_0(%arg0: tensor<1500xi32>) -> tensor<1500xi32> {
    %c = stablehlo.constant dense<0> : tensor<i32>
    %0 = stablehlo.broadcast_in_dim %c, dims = [] : (tensor<i32>) -> tensor<i32>
    %1 = "stablehlo.reduce_window"(%arg0, %0) <{base_dilations = array<i64: 1>, padding = dense<[[1499, 0]]> : tensor<1x2xi64>, window_dilations = array<i64: 1>, window_dimensions = array<i64: 1500>, window_strides = array<i64: 1>}> ({
    ^bb0(%arg1: tensor<i32>, %arg2: tensor<i32>):
      %2 = stablehlo.add %arg1, %arg2 : tensor<i32>
      stablehlo.return %2 : tensor<i32>
    }) : (tensor<1500xi32>, tensor<i32>) -> tensor<1500xi32>
    return %1 : tensor<1500xi32>
  }
  func.func private @cumprod(%arg0: tensor<3x37xf32>) -> tensor<3x37xf32> {
    %0 = call @cumprod_1(%arg0) : (tensor<3x37xf32>) -> tensor<3x37xf32>
    return %0 : tensor<3x37xf32>
  }
  func.func private @cumprod_1(%arg0: tensor<3x37xf32>) -> tensor<3x37xf32> {
    %cst = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %0 = "stablehlo.reduce_window"(%arg0, %cst) <{base_dilations = array<i64: 1, 1>, padding = dense<[[2, 0], [0, 0]]> : tensor<2x2xi64>, window_dilations = array<i64: 1, 1>, window_dimensions = array<i64: 3, 1>, window_strides = array<i64: 1, 1>}> ({
    ^bb0(%arg1: tensor<f32>, %arg2: tensor<f32>):
      %1 = stablehlo.multiply %arg1, %arg2 : tensor<f32>
      stablehlo.return %1 : tensor<f32>
    }) : (tensor<3x37xf32>, tensor<f32>) -> tensor<3x37xf32>
    return %0 : tensor<3x37xf32>
  }
  func.func private @cummax(%arg0: tensor<3x37xf32>) -> tensor<3x37xf32> {
    %cst = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %0 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<f32>
    %1 = "stablehlo.reduce_window"(%arg0, %0) <{base_dilations = array<i64: 1, 1>, padding = dense<[[0, 0], [0, 36]]> : tensor<2x2xi64>, window_dilations = array<i64: 1, 1>, window_dimensions = array<i64: 1, 37>, window_strides = array<i64: 1, 1>}> ({
    ^bb0(%arg1: tensor<f32>, %arg2: tensor<f32>):
      %2 = stablehlo.maximum %arg1, %arg2 : tensor<f32>
      stablehlo.return %2 : tensor<f32>
    }) : (tensor<3x37xf32>, tensor<f32>) -> tensor<3x37xf32>
    return %1 : tensor<3x37xf32>
  }
  func.func private @cumlogsumexp(%arg0: tensor<3x37xf32>) -> tensor<3x37xf32> {
    %cst = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %0 = "stablehlo.reduce_window"(%arg0, %cst) <{base_dilations = array<i64: 1, 1>, padding = dense<[[0, 0], [36, 0]]> : tensor<2x2xi64>, window_dilations = array<i64: 1, 1>, window_dimensions = array<i64: 1, 37>, window_strides = array<i64: 1, 1>}> ({
    ^bb0(%arg1: tensor<f32>, %arg2: tensor<f32>):
      %1 = stablehlo.maximum %arg1, %arg2 : tensor<f32>
      %2 = stablehlo.subtract %arg1, %arg2 : tensor<f32>
      %3 = stablehlo.compare NE, %2, %2, FLOAT : (tensor<f32>, tensor<f32>) -> tensor<i1>
      %4 = stablehlo.add %arg1, %arg2 : tensor<f32>
      %5 = stablehlo.abs %2 : tensor<f32>
      %6 = stablehlo.negate %5 : tensor<f32>
      %7 = stablehlo.exponential %6 : tensor<f32>
      %8 = stablehlo.log_plus_one %7 : tensor<f32>
      %9 = stablehlo.add %1, %8 : tensor<f32>
      %10 = stablehlo.select %3, %4, %9 : tensor<i1>, tensor<f32>
      stablehlo.return %10 : tensor<f32>
    }) : (tensor<3x37xf32>, tensor<f32>) -> tensor<3x37xf32>
    return %0 : tensor<3x37xf32>
  }
}
